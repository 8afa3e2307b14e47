import pytest

from trueup.core.costs import Costs
from trueup.core.errors import InputError
from trueup.data.files import read_costs

CELLS = [
    {"decision": "yes", "truth": "no", "cost": 1200},
    {
        "decision": "no",
        "truth": "yes",
        "cost": [0.1, 0.3],
        "per": "Deal",
        "where": {"Stage": "late"},
    },
]
MATRIX = {"decision": "agent_says", "cell": CELLS}
TOML = """\
decision = "agent_says"
cell = [
  {decision = "yes", truth = "no", cost = "$1,200"},
  {decision = "no", truth = "yes", cost = [0.1, 0.3], per = "Deal", where.Stage = "late"},
]
"""
TABLE = """\
Costs of mistakes

 Decision ;TRUTH;Cost;Cost high;per;where.Stage;Decision column
yes;no;1.200;;;;agent_says
no;yes;0,1;30%;Deal;late;
"""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("costs.toml", TOML.replace("\n", "\r\n")),
        ("costs.toml", "[costs]\n" + TOML),
        ("costs.json", MATRIX),
        ("costs.json", [cell | {"decision_column": "agent_says"} for cell in CELLS]),
        ("costs.csv", TABLE),
    ],
)
def test_every_form_gives_the_same_matrix(save, name, content, encoding):
    assert read_costs(save(content, name, encoding)) == Costs.parse(MATRIX, "test")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("costs.toml", "cell = [", "not valid TOML"),
        ("costs.csv", 'truth,cost\nfail,"1,200"\n', "row 2: '1,200' could mean 1200 or 1.2"),
        ("costs.csv", "truth,cost\nfail,5\npass,\n", "row 3: give a cell either"),
        ("costs.csv", "truth,costs\nfail,5\n", "row 2: unknown key 'costs'. Did you mean 'cost'"),
        ("costs.csv", "truth,cost,unit\nfail,5,USD\npass,5,EUR\n", "row 3: `unit` differs"),
        ("costs.csv", "decision,truth,cost\nyes,no,5\n", "Add a column `decision_column`"),
    ],
)
def test_refusals(save, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_costs(save(content, name))


def test_a_table_may_hold_remarks_but_no_other_unknown_column(save):
    table = "truth,cost,unit,Notes\nyes,5,USD,ask Sales\nno,1,usd,\n"
    assert read_costs(save(table)) == read_costs(save("truth,cost,unit\nyes,5,USD\nno,1,\n"))
    with pytest.raises(InputError, match="row 2: unknown key 'pre'"):
        read_costs(save(table.replace("Notes", "pre")))
