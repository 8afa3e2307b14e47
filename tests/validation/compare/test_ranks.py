"""Ranking runs: places that hold together."""

import json

import numpy as np
import pandas as pd
import pytest

import trueup
from trueup.validation.compare.places import settled_together
from trueup.validation.engine.draws import Draws

COLUMNS = {"judge": "judge", "human": "human", "rank": True}


def run(positives, size=400, **columns):
    """Fully labelled, by a judge that is always right."""
    truth = (np.arange(size) < positives) * 1
    return pd.DataFrame({"judge": truth, "human": truth, **columns})


def places(result):
    return [(each.name, each.low, each.high) for each in result.ranks]


def normal(means, seed=0):
    paths = np.random.default_rng(seed).normal(size=(len(means), 4000))
    return [Draws(m, np.tile(m + p, (4, 1)), -99, 99) for m, p in zip(means, paths, strict=True)]


def test_the_critical_value_is_sidaks_and_falls_as_pairs_are_settled():
    """Two-sided, it is 2.80 for ten independent differences, and 2.24 for two."""
    assert settled_together(normal([2.6] + [0] * 9), 0.05)[0].tolist() == [0] * 10
    assert settled_together(normal([-3.05] + [0] * 9), 0.05)[0].tolist() == [-1] + [0] * 9
    assert settled_together(normal([2.6, 0] + [9] * 8), 0.05)[0].tolist() == [1, 0] + [1] * 8


def test_close_runs_share_places_and_every_pair_has_a_verdict():
    runs = {"c": run(300), "b2": run(125), "a": run(20), "b1": run(120)}
    found = trueup.compare(runs, better="lower", **COLUMNS)
    assert places(found) == [("a", 1, 1), ("b1", 2, 3), ("b2", 2, 3), ("c", 4, 4)]
    verdicts = {(pair.name, pair.baseline): pair.verdict for pair in found.pairs}
    assert verdicts.pop(("b1", "b2")) == "not yet known"
    assert list(verdicts.values()) == ["better"] * 5
    assert places(trueup.compare(runs, better="higher", **COLUMNS))[0] == ("c", 1, 1)
    assert "The best is a." in str(found)
    assert json.loads(found.to_json())["ranks"][1]["high"] == 3
    assert found.to_frame().query("figure == 'ranks.place'").high.tolist() == [1, 3, 3, 4]


@pytest.mark.parametrize("second", range(112, 136, 4))
def test_two_runs_get_the_verdict_of_a_plain_comparison(second):
    runs = {"a": run(100), "b": run(second)}
    plain = trueup.compare(runs, judge="judge", human="human", better="lower").verdict
    (pair,) = trueup.compare(runs, better="lower", **COLUMNS).pairs
    assert pair.verdict == {"worse": "better"}.get(plain, plain)


def test_the_direction_is_never_guessed():
    with pytest.raises(trueup.InputError, match="is better, with"):
        trueup.compare(run(10), run(200), **COLUMNS)
    with pytest.raises(trueup.InputError, match="is for runs"):
        trueup.compare(run(10, other=1), judges=["other"], **COLUMNS)


def test_a_run_without_labels_could_have_any_place():
    runs = {"new": run(0).assign(human=np.nan), "a": run(20), "b": run(200)}
    found = trueup.compare(runs, better="lower", positive=1, **COLUMNS)
    assert places(found) == [("a", 1, 2), ("b", 2, 3), ("new", 1, 3)]
    assert "No labels support a figure for new" in str(found)


def test_an_order_must_hold_at_every_price():
    cells = [{"decision": 0, "truth": 1, "cost": 10}, {"decision": 1, "truth": 0, "cost": [1, 30]}]
    runs = {"never": run(200, act=0), "always": run(200, act=1)}
    runs["right"] = runs["never"].assign(act=lambda frame: frame.human)
    found = trueup.compare(runs, costs={"decision": "act", "cell": cells}, **COLUMNS)
    assert places(found) == [("right", 1, 1), ("never", 2, 3), ("always", 2, 3)]
    assert found.pairs[-1].verdict == "depends on the cost"


def test_a_saving_never_offsets_a_limit():
    cells = [
        {"truth": 1, "where": {"vip": 0}, "cost": 1},
        {"truth": 1, "where": {"vip": 1}, "limit": 0.02},
    ]
    rows = np.arange(400)
    runs = {
        "broken": run(40, vip=(rows < 40) * 1),
        "unsure": run(100, vip=(rows < 8) * 1),
        "safe": run(300, vip=(rows > 390) * 1),
    }
    found = trueup.compare(runs, costs={"cell": cells}, **COLUMNS)
    assert places(found) == [("unsure", 1, 3), ("safe", 1, 2), ("broken", 2, 3)]
    assert "A limit is broken by broken" in str(found)


def test_a_mean_score_is_ranked_as_a_rate_is():
    runs = {"low": run(40) * 4, "high": run(300) * 4}
    found = trueup.compare(runs, scale=(0, 4), better="higher", **COLUMNS)
    assert places(found) == [("high", 1, 1), ("low", 2, 2)] and found.on == "mean"
    assert found.pairs[0].mean.value == pytest.approx(2.6) and "3.00" in str(found)
