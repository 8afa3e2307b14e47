"""Pricing the agent's mistakes, and limits on the forbidden ones."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from support.frames import counted, simulated, unknown

from trueup import InputError, validate

COLUMNS = {"judge": "judge", "human": "human"}
ALARM = {"decision": "yes", "truth": "no", "cost": 200}
MISS = {"decision": "no", "truth": "yes", "cost": 20_000}


def contacts(found=90, wrong=45):
    hits = (found, "yes", "yes"), (100 - found, "no", "yes")
    frame = counted("says human", *hits, (wrong, "yes", "no"), (900 - wrong, "no", "no"))
    stage = np.where(frame.index % 2, "late", "early")
    return frame.assign(judge=frame.says, deal=1000.0, stage=stage)


def price(frame, *cells, **options):
    costs = {"decision": "says", "cell": list(cells)}
    return validate(frame, **COLUMNS, positive="yes", costs=costs, **options)


@pytest.mark.parametrize(("found", "wrong", "cost"), [(90, 45, 209_000), (50, 5, 1_001_000)])
def test_equally_accurate_agents_cost_very_different_amounts(found, wrong, cost):
    result = price(contacts(found, wrong), ALARM, MISS)
    assert result.cost.value == result.cost_per_1000.value == cost
    assert [cell.cost.value for cell in result.cells] == [200 * wrong, 20_000 * (100 - found)]
    assert result.agent.accuracy.value == approx(0.945)
    assert result.agent.recall.value == approx(found / 100)
    assert result.agent.confusion.labels == ((900 - wrong, 100 - found), (wrong, found))
    assert result.raw_cost.value == 0 < result.raw_cost.high  # this judge echoes the agent


@pytest.mark.parametrize("at_stake", [1, 3, 10])
def test_a_cost_on_few_items_allows_for_one_more_in_other_traffic(at_stake):
    """No mistake among them is a Poisson count of 0, whose mid-p bound is −ln 0.05."""
    frame = counted("says human", (at_stake, "no", "no"), (2000, "yes", "yes"))
    result = price(frame.assign(judge=frame.human), MISS, {**ALARM, "cost": 1}, by="says")
    assert result.cost.value == result.cost.low == 0
    for cost in (result.cost, result.cells[0].cost, result.segments[1].cost):
        assert cost.high == approx(-np.log(0.05) * 20_000, rel=0.05)


def test_many_cheap_mistakes_do_not_hide_a_few_dear_items():
    frame = counted("says human", (2, "no", "no"), (300, "yes", "no"), (700, "yes", "yes"))
    cost = price(frame.assign(judge=frame.human), MISS, {**ALARM, "cost": 60}).cost
    assert cost.high - cost.value == approx(-np.log(0.05) * 20_000, rel=0.05)


def test_per_where_and_caught():
    cell = {**MISS, "cost": 0.2, "per": "deal", "caught": 0.25, "caught_cost": 40}
    late, early = ({**cell, "where": {"stage": stage}} for stage in ("LATE", "early"))
    result = price(contacts(), late, {**early, "caught": 0, "caught_cost": 0})
    assert [cell.cost.value for cell in result.cells] == approx([5 * (150 + 10), 5 * 200])
    assert result.cells[0].items.value == 5


def test_a_range_is_never_averaged():
    result = price(contacts(), ALARM, {**MISS, "cost": [10_000, 30_000]})
    low, high = result.cost_ends
    assert (low.value, high.value) == (109_000, 309_000)
    assert np.isnan(result.cost.value) and result.contested
    assert (result.cost.low, result.cost.high) == (low.low, high.high)
    assert result.cells[0].cost.value == 9000


def test_what_if_for_another_prevalence():
    result = price(contacts(), ALARM, MISS, prevalence=[0.1, 0.02])
    assert [mix.agent_precision.value for mix in result.what_if] == approx(
        [2 / 3, 0.2687], abs=1e-4
    )
    assert [mix.cost_per_1000.value for mix in result.what_if] == approx([209_000, 49_800])


def test_decisions_that_are_actions():
    frame = contacts().replace({"says": {"yes": "call", "no": "ignore"}})
    costs = {"decision": "says", "free": "call", "cell": [{**MISS, "decision": "ignore"}]}
    assert validate(frame, **COLUMNS, positive="yes", costs=costs).agent.tpr is None
    agent = validate(frame, **COLUMNS, positive="yes", costs={**costs, "positive": "call"}).agent
    assert (agent.tpr.value, agent.confusion.rows) == (0.9, ("call", "ignore"))


def test_huge_amounts_scale_exactly():
    small, large = (price(contacts(), {**MISS, "cost": cost}).cost for cost in (1, 1e60))
    assert (large.low, large.high) == approx((small.low * 1e60, small.high * 1e60))


@pytest.mark.parametrize(
    ("cells", "deal", "message"),
    [
        ([MISS, {"truth": "yes", "cost": 1}], 1, r"cell\[1\].*cell\[2\].*overlap: row 90"),
        ([{**MISS, "truth": "yess"}], 1, "truth 'yess' is not an answer. Did you mean 'yes'"),
        ([{**MISS, "decision": ["no", "maybe"]}], 1, "'maybe' is not any item's decision"),
        ([{**MISS, "where": {"stage": "lat"}}], 1, "Did you mean 'late'"),
        ([{**MISS, "per": "deals"}], 1, "Did you mean 'deal'"),
        ([{**MISS, "per": "deal"}], -1, "'deal', row 95: -1"),
        ([{**MISS, "per": "deal"}], np.nan, "'deal', row 95: empty"),
    ],
)
def test_bad_costs_are_refused(cells, deal, message):
    frame = contacts()
    frame.loc[95, "deal"] = deal
    with pytest.raises(InputError, match=message):
        price(frame, *cells)


def limit(frame, most=0.01):
    costs = {"cell": [{"truth": 1, "limit": most}]}
    return validate(frame, **COLUMNS, costs=costs, sampling="random").limits[0]


def test_under_one_percent_takes_299_clean_labels():
    none, few, almost, enough = (limit(simulated(rate=0, labels=n)) for n in (0, 100, 298, 299))
    assert unknown(none.rate)
    assert [found.labels_needed for found in (none, few, almost, enough)] == [299, 199, 1, None]
    assert (almost.status, enough.status) == ("not yet shown", "met")


def test_a_limit_has_the_clopper_pearson_bounds():
    frame = simulated(rate=0.05)
    exact = stats.binomtest(int(frame.human.sum()), 200).proportion_ci(0.9)
    found = limit(frame)
    assert (found.rate.low, found.rate.high) == approx(tuple(exact))
    assert found.status == "broken"


def test_skips_can_keep_a_limit_from_ever_being_shown():
    found = limit(counted("judge human", (980, 0, 0), (20, 0, "skipped")))
    assert (found.status, found.labels_needed) == ("not yet shown", None)


def test_any_number_of_decisions_and_answers():
    answers, routes = ["spam", "question", "outage"], ["drop", "reply", "page", "park"]
    groups = [(5 + i + 3 * j, r, a) for i, r in enumerate(routes) for j, a in enumerate(answers)]
    frame = counted("route human", *groups)
    cells = [
        {"decision": ["drop", "park"], "truth": "outage", "cost": 1000},
        {"decision": "page", "truth": ["spam", "question"], "cost": 50},
    ]
    costs = {"decision": "route", "free": "reply", "cell": cells}
    result = validate(frame.assign(judge="spam"), **COLUMNS, positive="outage", costs=costs)
    assert [cell.cost.value for cell in result.cells] == [1000 * (11 + 14), 50 * (7 + 10)]
    assert np.shape(result.agent.confusion.labels) == (4, 3)


def test_costs_add_up_over_cells_and_segments():
    frame = simulated().assign(says=lambda f: f.index % 2, part=lambda f: f.index % 3)
    cells = [
        {"decision": 1, "truth": 0, "cost": 3},
        {"decision": 0, "truth": 1, "cost": 2, "per": "stakes"},
    ]
    costs = {"decision": "says", "cell": cells}
    result = validate(frame, **COLUMNS, costs=costs, sampling="random", by="part")
    for parts in (result.cells, result.segments):
        assert sum(part.cost.value for part in parts) == approx(result.cost.value)
    assert result.cost_per_1000.value == approx(result.cost.value / 2)


def test_a_cell_and_a_limit_say_who_pays_and_who_said_so():
    told = {"absorbed_by": "Field sales", "source": "Last year's losses"}
    banned = {"decision": "yes", "truth": "no", "limit": 0.01, "absorbed_by": "Legal"}
    page = price(contacts(), {**MISS, **told}, {**banned, "source": "Clause 7"}).to_markdown()
    assert all(words in page for words in ("Field sales", "losses", "Legal", "Clause 7"))


def test_a_limit_has_no_price_and_no_price_moves_it():
    banned = {"decision": "yes", "truth": "no", "limit": 0.01}
    cheap, dear = (price(contacts(), {**MISS, "cost": cost}, banned) for cost in (1, 1e9))
    assert cheap.cost.value == 10
    assert cheap.limits == dear.limits and cheap.limits[0].status == "broken"
    with pytest.raises(InputError, match="either a `cost` or a `limit`"):
        price(contacts(), {**banned, "cost": 1})


def test_doubt_about_a_dear_cell_does_not_erase_a_cheap_one():
    frame = simulated(3000, rate=0.15, error=0.07)
    frame["says"] = frame.truth ^ (frame.index % 8 == 0)
    cells = [
        {"decision": 1, "truth": 0, "cost": 1},
        {"decision": 0, "truth": 1, "cost": 20, "per": "stakes"},
    ]
    costs = {"decision": "says", "cell": cells}
    result = validate(frame, **COLUMNS, costs=costs, sampling="random")
    assert result.cost.low > 0.9 * result.cells[0].cost.low
