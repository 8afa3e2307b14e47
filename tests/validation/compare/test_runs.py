import json
import runpy

import comparing as benchmark
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from support import ROOT
from support.frames import counted, holds, simulated, width

import trueup
from trueup import InputError
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import LabelSource, labels_by_source, labels_to_settle

COLUMNS = {"judge": "judge", "human": "human"}
RANDOM = {**COLUMNS, "sampling": "random"}
FLAT = {"cell": [{"truth": 1, "cost": 10}]}


def full(positives, size):
    return counted("judge human", (positives, 1, 1), (size - positives, 0, 0))


def priced(missed, alarm, decision="agent"):
    return {
        "decision": decision,
        "cell": [
            {"name": "miss", "decision": 0, "truth": 1, "cost": missed},
            {"name": "alarm", "decision": 1, "truth": 0, "cost": alarm},
        ],
    }


@pytest.fixture
def agents():
    """In 1,000 items, `agent` misses 100 that `bold` finds, and `bold` raises 200 false alarms."""
    groups = (100, 1, 1, 0, 1), (200, 0, 0, 0, 1), (100, 1, 1, 1, 1), (600, 0, 0, 0, 0)
    return counted("judge human agent bold", *groups)


def test_fully_labelled_runs_get_the_textbook_interval():
    found = trueup.compare(full(300, 1000), full(800, 4000), **COLUMNS).rate
    assert found.value == pytest.approx(-0.1)
    assert width(found) == pytest.approx(3.92 * np.sqrt(0.21 / 1000 + 0.16 / 4000), rel=0.08)


def test_costs_are_per_1000_items_so_a_larger_run_is_not_worse():
    result = trueup.compare(full(150, 500), full(1000, 5000), **COLUMNS, costs=FLAT)
    assert result.cost_per_1000.value == pytest.approx(-1000)
    assert (result.on, result.verdict) == ("cost", "better")


@pytest.mark.parametrize(
    ("better", "verdict"), [(None, "higher"), ("lower", "worse"), ("higher", "better")]
)
def test_no_rate_is_called_better_unless_the_user_says_which(better, verdict):
    result = trueup.compare(full(50, 500), full(200, 500), **COLUMNS, better=better)
    assert result.verdict == verdict and verdict in str(result)


def test_shared_inputs_are_paired_whatever_their_order():
    old, new = (full(n, 2000).assign(id=range(2000)) for n in (1000, 970))
    new = new.sample(frac=1, random_state=0)
    paired, apart = (trueup.compare(old, new, **COLUMNS, pair=pair) for pair in (None, False))
    assert width(paired.rate) == pytest.approx(3.92 * np.sqrt(30) / 2000, rel=0.2)  # McNemar's
    assert (paired.verdict, paired.difference.paired) == ("lower", 2000)
    assert (apart.verdict, apart.difference.paired) == ("not yet known", 0)


def test_each_run_is_corrected_with_its_own_labels():
    old = simulated(4000, 0.2, 0.02, 400, seed=1)
    new = simulated(4000, 0.4, 0.0, 400, seed=2)
    new["judge"] &= np.arange(4000) % 4 == 0  # the judge misses most of this agent's failures
    result = trueup.compare({"old": old, "new": new}, **RANDOM, better="lower")
    before, after = result.sides
    assert after.raw_rate.value < before.raw_rate.value and after.tpr.high < before.tpr.low
    assert result.verdict == "worse" and holds(result.rate, 0.2)


def test_a_run_without_labels_borrows_nothing():
    result = trueup.compare(simulated(), simulated(rate=0.05, labels=0), **RANDOM, costs=FLAT)
    assert result.verdict == "not yet known" and result.difference.labels_needed is None
    assert np.isnan(result.rate.value) and "Label a sample of b first" in str(result)


def test_a_column_can_name_several_runs():
    runs = {"x": full(100, 400), "y": full(10, 400), "z": full(105, 400)}
    long = pd.concat([frame.assign(system=name) for name, frame in runs.items()])
    result = trueup.compare(long, by="system", **COLUMNS, better="lower")
    assert [(d.name, d.verdict) for d in result.differences] == [
        ("y", "better"),
        ("z", "not yet known"),
    ]
    assert "too close" in str(result)


def test_further_labels_go_to_the_run_that_has_few():
    old, new = simulated(9000, 0.3, 0.1, 2000, seed=1), simulated(9000, 0.27, 0.1, 50, seed=2)
    result = trueup.compare(old, new, **RANDOM)
    needed = result.difference.labels_needed
    assert needed["a"] == 0 < needed["b"] and "chosen as the others were (random)" in " ".join(
        str(result).split()
    )


def test_skips_that_could_reverse_a_difference_keep_it_open():
    new = counted("judge human", (200, 1, 1), (650, 0, 0), (150, 0, "skipped"))
    result = trueup.compare(full(300, 1000), new, **COLUMNS)
    assert result.verdict == "not yet known" and result.difference.labels_needed is None
    assert result.rate.high > 0.05 and "Resolve the skips" in " ".join(str(result).split())


def test_the_break_even_price_and_its_interval(agents):
    result = trueup.compare(agents, decisions=["bold"], **COLUMNS, costs=priced([1, 50], 10))
    (even,) = result.difference.break_even
    assert result.verdict == "depends on the cost" and np.isnan(result.cost_per_1000.value)
    assert [end.value for end in result.difference.cost_per_1000_ends] == pytest.approx(
        [-3000, 1900]
    )
    assert (even.price.value, even.below, even.above) == (pytest.approx(20), "agent", "bold")
    # The log of a ratio of counts has the variance 1/100 + 1/200.
    spread = np.exp(1.96 * np.sqrt(0.015))
    assert (even.price.low, even.price.high) == pytest.approx((20 / spread, 20 * spread), rel=0.05)
    assert "Break-even for miss" in str(result) and "<svg" in result.to_html()


def test_a_winner_must_win_at_mixed_ends_of_two_ranges(agents):
    """With both prices low, or both high, `bold` wins. With cheap misses and dear alarms, not."""
    costs = priced([10, 100], [1, 10])
    result = trueup.compare(agents, decisions=["bold"], **COLUMNS, costs=costs)
    assert result.verdict == "depends on the cost"
    assert [end.value for end in result.difference.cost_per_1000_ends] == pytest.approx(
        [-9800, 1000]
    )
    found = {even.cell: (even.price.value, even.others) for even in result.difference.break_even}
    assert found == {
        "miss": (pytest.approx(20), {"alarm": 10}),
        "alarm": (pytest.approx(5), {"miss": 10}),
    }


def test_a_range_that_holds_one_winner_has_no_break_even(agents):
    result = trueup.compare(agents, decisions=["bold"], **COLUMNS, costs=priced([50, 90], 10))
    assert result.verdict == "better" and not result.difference.break_even


def test_without_costs_decision_columns_are_compared_by_their_mistakes(agents):
    result = trueup.compare(agents, decisions=["agent", "bold"], **COLUMNS)
    assert [side.rate.value for side in result.sides] == pytest.approx([0.1, 0.2])
    assert (result.on, result.verdict) == ("rate", "worse")


def test_equal_decisions_are_the_same_however_few_the_labels():
    frame = simulated(labels=20).assign(agent=lambda f: f.judge, twin=lambda f: f.judge)
    result = trueup.compare(frame, decisions=["twin"], **RANDOM, costs=priced(5, 1))
    assert result.verdict == "same" and width(result.cost_per_1000) == 0


def test_an_agent_that_never_takes_a_decision_can_still_be_priced(agents):
    agents = agents.assign(agent=agents.agent.map({0: "wait", 1: "call"}), idle="wait")
    costs = {
        "decision": "agent",
        "free": "wait",
        "cell": [{"decision": "call", "truth": 1, "cost": 3}],
    }
    columns = trueup.compare(agents, decisions=["idle"], **COLUMNS, costs=costs)
    runs = trueup.compare(agents, agents.assign(agent="wait"), **COLUMNS, costs=costs)
    assert columns.cost_per_1000.value == runs.cost_per_1000.value == pytest.approx(-300)
    assert columns.rate is None


def test_no_saving_offsets_a_broken_limit(agents):
    costs = priced(50, 10)
    costs["cell"][1] = {"name": "alarm", "decision": 1, "truth": 0, "limit": 0.05}
    result = trueup.compare(agents, decisions=["bold"], **COLUMNS, costs=costs)
    assert result.cost_per_1000.high < 0 and result.verdict == "worse"
    assert "bold breaks the limit on alarm" in " ".join(str(result).split())


def test_the_cheaper_run_does_not_win_until_its_limit_is_shown():
    costs = priced(50, 10)
    costs["cell"][1] = {"decision": 1, "truth": 0, "limit": 0.01}
    old, new = simulated(labels=100).assign(agent=0), simulated(labels=100, seed=1)
    result = trueup.compare(old, new.assign(agent=new.truth), **RANDOM, costs=costs)
    assert result.cost_per_1000.high < 0 and result.verdict == "not yet known"
    assert result.difference.labels_needed == {"b": 199}  # 299 clean labels show a rate under 1%


def test_json_has_the_result_s_fields(agents):
    result = trueup.compare(agents, decisions=["bold"], **COLUMNS, costs=priced([19, 21], 10))
    (found,) = json.loads(result.to_json())["differences"]
    assert found["break_even"][0]["price"] == {
        "value": pytest.approx(20),
        "low": None,
        "high": None,
    }
    assert found["verdict"] == "not yet known" and found["cost_per_1000"]["value"] is None


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        ([full(5, 9)], {}, "say what to compare"),
        ([full(5, 9)] * 2, {"decisions": ["judge"]}, "say what to compare"),
        ([full(5, 9), "b.csv"], {}, "run b is a str"),
        ([full(5, 9), full(5, 9).drop(columns="human")], {}, "b: there is no column 'human'"),
        ([full(5, 9), full(5, 9)], {"pair": "prompt"}, "a: there is no column 'prompt'"),
        ([full(5, 9)] * 2, {"better": "less"}, "better is 'less'"),
        ([full(5, 9)] * 2, {"matters": "cost"}, "ranks judges"),
        ([full(5, 9).assign(x=1)], {"by": "x"}, "only one run"),
        ([full(5, 9).assign(x="go", y="stop")], {"decisions": ["x", "y"]}, "only `costs`"),
        ([full(5, 9).assign(x=1, y=None)], {"decisions": ["x", "y"]}, "column 'y', row 0: empty"),
        ([full(5, 9).assign(x=1)], {"decisions": ["x"]}, "two or more runs"),
        ([full(5, 9).assign(x=1)], {"decisions": ["x"], "costs": FLAT}, "do not depend"),
    ],
)
def test_bad_requests_are_explained(runs, options, message):
    with pytest.raises(InputError, match=message):
        trueup.compare(*runs, **COLUMNS, **options)


def normal(value, spread, floor=0.0, room=0.0):
    z = np.random.default_rng(0).standard_normal(100_000)
    paths = [value + side * room + sd * z for sd in (spread, floor) for side in (-1, 1)]
    return Draws(value, np.array(paths), -9, 9)


def test_labels_to_settle_follow_the_normal_theory():
    needed = labels_to_settle(normal(0.1, 1), 100)
    assert needed + 100 == pytest.approx(100 * ((1.96 + 0.84) / 0.1) ** 2, rel=0.1)
    assert labels_to_settle(normal(0.4, 1), 100, 0.5) == pytest.approx(needed, rel=0.15)
    assert labels_to_settle(normal(3, 1), 100) == 0
    assert labels_to_settle(normal(0.5, 1, floor=0.3), 100) is None
    assert labels_to_settle(normal(0.5, 1, room=0.6), 100) is None
    assert labels_to_settle(normal(0.1, 1), 100, items=500) <= 400


def test_labels_are_shared_in_proportion_to_each_run_s_noise():
    quiet, noisy = labels_by_source(
        normal(0.2, 1), [LabelSource(100, noise=1), LabelSource(100, noise=4)]
    )
    assert noisy + 100 == pytest.approx(2 * (quiet + 100), rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in benchmark.CASES if "anew" not in name])
def test_differences_are_covered(name, request):
    if "xstest" in name:
        request.getfixturevalue("shared")
    table = benchmark.simulate(name, 30)
    # So few repeats can only catch coverage that is clearly short of the target.
    assert table.coverage.min() >= binom.ppf(0.01, 30, benchmark.TARGET) / 30, table
    assert "xstest" not in name or table.coverage.mean() >= benchmark.TARGET


@pytest.mark.slow
def test_aiming_at_a_comparison_narrows_it():
    usual, aimed = (
        benchmark.decision_columns(np.random.default_rng(0), aimed)["cost at worst"][0]
        for aimed in (False, True)
    )
    assert width(aimed) < 0.7 * width(usual)


def test_the_example_s_winner_flips_where_the_truth_says(capsys):
    ran = runpy.run_path(str(ROOT / "examples" / "two_agents.py"))
    frame, signs = ran["frame"], ran["truth"] == "yes"
    more = (frame.by_notes == "yes") * 1 - (frame.by_title == "yes")
    (even,) = ran["result"].difference.break_even
    assert holds(even.price, 200 * more[~signs].sum() / (more * frame.deal_value)[signs].sum())
    assert (even.below, even.above) == ("by_title", "by_notes")
    assert "which is cheaper depends on the price" in capsys.readouterr().out
