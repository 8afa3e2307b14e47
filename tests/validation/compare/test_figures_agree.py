"""Figures that are shown side by side, or in two places, agree."""

import numpy as np
import pandas as pd
import pytest

import trueup
from trueup.validation.compare.paired import ComparedRun
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.gates.repeated_checks import Looks
from trueup.validation.gates.thresholds import DRAWS, Gate, on_run
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.validate.agreement import agreement
from trueup.validation.validate.api import validate_table, validate_tables

ASKED = {"judge": "judge", "human": "human", "sampling": "random"}


def run(seed, labelled=0.15):
    rng = np.random.default_rng(seed)
    truth = rng.random(600) < 0.25
    wrong = {"judge": 0.05, "other": 0.2, "v1": 0.2, "v2": 0.2}
    columns = {name: (truth ^ (rng.random(600) < share)) * 1 for name, share in wrong.items()}
    human = np.where(rng.random(600) < labelled, truth, np.nan)
    return pd.DataFrame(columns).assign(human=human, id=range(600))


def test_a_run_has_the_same_figures_in_a_comparison():
    asked = ASKED | {"costs": {"cell": [{"truth": 1, "cost": [5, 9]}]}, "seed": 3}
    frames = run(0), run(1)
    for frame, side in zip(frames, trueup.compare(*frames, **asked).sides, strict=True):
        own = trueup.validate(frame, **asked)
        for name in ("rate", "raw_rate", "tpr", "tnr", "cost_per_1000_ends"):
            assert getattr(side, name) == getattr(own, name)


def test_a_question_has_the_same_figures_beside_another_and_in_a_first_check():
    tables = {name: LabelledTable(run(n), TableSpec(**ASKED)) for n, name in enumerate("ab")}
    own = validate_table(tables["b"])
    assert validate_tables(tables).questions["b"].rate == own.rate
    checked = ComparedRun.run("b", [analyse_table(tables["b"], draws=DRAWS)])
    assert on_run(Gate("b", "max_rate", 0.9), checked, Looks.at([90])).estimate == own.rate


@pytest.mark.parametrize("seed", range(3))
def test_a_difference_between_judges_is_the_subtraction_of_their_figures(seed):
    frame = run(seed, 0.08)
    frame.loc[:99, "other"] = np.nan
    ranking = trueup.compare(frame, judges=["other", "judge"], human="human", sampling="random")
    base, own = sorted(ranking.judges, key=lambda each: each.versus is not None)
    for name in ("tpr", "tnr"):
        gap = getattr(own.versus, name)
        assert gap.value == pytest.approx(getattr(own, name).value - getattr(base, name).value)
        assert gap.low <= gap.value <= gap.high


def test_best_and_worst_are_at_different_ends_of_a_range():
    cells = [{"decision": 0, "truth": 1, "cost": [10, 100]}]
    found = trueup.compare(run(0), decisions="v2", costs={"decision": "v1", "cell": cells}, **ASKED)
    best, worst = found.difference.cost_per_1000_ends
    assert best.value < worst.value
    small, large = sorted((best.value, worst.value), key=abs)
    assert large == pytest.approx(10 * small)
    assert np.isnan(found.cost_per_1000.value)


@pytest.mark.parametrize("flip", [False, True])
def test_best_and_worst_allow_for_the_price_favouring_either_side(flip):
    """At a price of 0 there is no difference, and at 100 its sign is not known."""
    frame = pd.DataFrame({"v1": [0] * 11 + [1] * 89, "v2": [1] * 89 + [0] * 10 + [1]})
    frame = frame.assign(judge=1, human=1).set_axis(
        ["v2", "v1", "judge", "human"] if flip else ["v1", "v2", "judge", "human"], axis=1
    )
    costs = {"decision": "v1", "cell": [{"decision": 0, "truth": 1, "cost": [0, 100]}]}
    best, worst = trueup.compare(
        frame, decisions="v2", costs=costs, **ASKED
    ).difference.cost_per_1000_ends
    assert 0 in (best.value, worst.value) and best.low < 0 < worst.high


def test_the_judge_is_measured_like_an_annotator_with_ties_included():
    """A judge that copies one of two annotators is perfect on settled items, but not on ties."""
    one, two = [*"yyyynnnnyn"], [*"yyyynnnnny"]
    labels = pd.DataFrame(
        {"item": [*range(10)] * 2, "annotator": [*"a" * 10, *"b" * 10], "answer": one + two}
    )
    found = agreement(labels.assign(verdict=one * 2))
    assert (found.kappa.value, found.judge_kappa.value) == pytest.approx((0.6, 0.8))
    assert agreement(labels).judge_kappa is None
