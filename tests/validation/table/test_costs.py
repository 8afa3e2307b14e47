"""No spelling of a decision, and no stray value, is ever silently free."""

import numpy as np
import pandas as pd
import pytest

import trueup
from trueup.core.costs import Costs
from trueup.core.questions import Question
from trueup.validation.table.agent_errors import agent_errors

CELLS = [
    {"decision": "yes", "truth": "no", "cost": 10},
    {"decision": "no", "truth": "yes", "cost": 100},
]
COSTS = {"decision": "agent", "cell": CELLS}
ASKED = {"judge": "judge", "human": "human", "positive": "yes"}
SPELLINGS = [(True, False), ("True", "FALSE"), ("Y", "N"), (1, 0), (1.0, 0.0), (" Yes ", "no\t")]


def table(yes="yes", no="no"):
    """Ten items of each kind, so the cost is 10 * 10 + 10 * 100."""
    truth = ["yes", "no"] * 20
    return pd.DataFrame({"judge": truth, "human": truth, "agent": [yes] * 20 + [no] * 20})


def cost(frame, costs=COSTS):
    return trueup.validate(frame, costs=costs, **ASKED).cost.value


@pytest.mark.parametrize("spelled", SPELLINGS)
def test_other_spellings_of_yes_and_no_give_the_same_result(spelled):
    clean, other = (trueup.validate(f, costs=COSTS, **ASKED) for f in (table(), table(*spelled)))
    assert other.cost.value == 1100
    assert (other.cost, other.agent.tpr) == (clean.cost, clean.agent.tpr)


def test_mixed_spellings_reach_limits_comparisons_and_cases():
    frame = table().assign(other=["Y", "true"] * 10 + ["0", "N"] * 10)
    assert trueup.compare(frame, decisions="other", costs=COSTS, **ASKED).verdict == "same"
    assert trueup.compare(frame, decisions=["agent", "other"], **ASKED).verdict == "same"
    limited = {"decision": "other", "cell": [{"decision": "no", "truth": "yes", "limit": 0.01}]}
    assert trueup.validate(frame, costs=limited, **ASKED).limits[0].status == "broken"
    asked = Question("q", "?", ("yes", "no"), ("yes",))
    wrong = agent_errors(frame, frame.human, asked, Costs(decision="other", cell=CELLS))
    assert (wrong == (frame.agent != frame.human)).all()


@pytest.mark.parametrize("stray", ["yse", "ERROR", "escalate", "2", "n/a", " ", None])
@pytest.mark.parametrize(
    "call",
    [
        cost,
        lambda frame: trueup.sample(frame, 5, judge="judge", positive="yes", costs=COSTS),
        lambda frame: trueup.plan(frame, costs=COSTS, **ASKED),
        lambda frame: trueup.compare(table(), frame, costs=COSTS, **ASKED),
        lambda frame: trueup.compare(
            table().assign(other=frame.agent), decisions="other", costs=COSTS, **ASKED
        ),
        lambda frame: trueup.score_policy(frame, costs=COSTS, review_cost=1, **ASKED),
    ],
)
def test_an_unknown_decision_is_an_error_that_names_its_row(call, stray):
    frame = table()
    frame.loc[7, "agent"] = stray
    with pytest.raises(trueup.InputError, match="row 7: (empty|the costs do not know)"):
        call(frame)


def test_a_decision_with_no_cell_is_free_only_if_it_is_known():
    assert cost(table(), {"decision": "agent", "cell": CELLS[:1]}) == 100  # "no" is an answer
    frame, cell = table("reply", "escalate"), {"decision": "reply", "truth": "yes", "cost": 3}
    with pytest.raises(trueup.InputError, match=r'row 20.*free = \["escalate"\]'):
        cost(frame, {"decision": "agent", "cell": [cell]})
    assert cost(frame, {"decision": "agent", "cell": [cell], "free": "escalate"}) == 30
    zero = {"decision": "escalate", "truth": ["yes", "no"], "cost": 0}
    assert cost(frame, {"decision": "agent", "cell": [cell, zero]}) == 30


def test_no_is_known_where_only_yes_is_priced():
    frame = table("Y", "N").replace({"judge": {"yes": "bad"}, "human": {"yes": "bad"}})
    frame = frame.replace({"judge": {"no": "good"}, "human": {"no": "good"}})
    costs = {"decision": "agent", "cell": [{"decision": "yes", "truth": "bad", "cost": 2}]}
    assert trueup.validate(frame, costs=costs, **ASKED | {"positive": "bad"}).cost.value == 20


def where(values, named):
    costs = {"cell": [{"truth": "yes", "cost": 1, "where": {"kind": named}}]}
    return cost(table().assign(kind=values), costs)


def test_conditions_take_other_spellings_and_values_that_no_cell_names():
    assert where(["yes"] * 10 + ["TRUE"] * 10 + ["N"] * 20, "yes") == 10
    assert where(["tier 1"] * 38 + ["tier 2", "silver"], "tier 1") == 19
    assert where([1] * 20 + [2] * 18 + [0, 3], 1) == 10


@pytest.mark.parametrize(
    ("named", "stray"), [("gold", "glod"), ("high risk", "high_risk"), ("yes", "unknown")]
)
def test_a_misspelt_condition_is_an_error(named, stray):
    with pytest.raises(trueup.InputError, match=f"row 39.*{stray}"):
        where([named] * 39 + [stray], named)


def test_labels_in_other_words_than_the_verdicts_are_not_all_negative():
    frame = table().assign(human=np.array([True, False] * 20))
    assert cost(frame) == 1100
    with pytest.raises(trueup.InputError, match="row 0: 'fail' is not one of the judge's"):
        cost(table().assign(human=["fail", "pass"] * 20))
