import json
from itertools import pairwise

import numpy as np
import pandas as pd
import planning as benchmark
import pytest
from support.frames import counted, simulated, width

import trueup
from trueup import InputError
from trueup.validation.engine.draws import Draws
from trueup.validation.plan.curves import Curve
from trueup.validation.plan.forecasts import _forecast
from trueup.validation.plan.options import PlanOptions

COLUMNS = {"judge": "judge", "human": "human"}


def said(plan):
    return " ".join(str(plan).split())


def population(size=4000, **options):
    return simulated(size, **options).drop(columns="human")


def labelled(frame, n, seed=0, **options):
    return benchmark.labelled(frame, n, seed, {"judge": "judge", **options})


@pytest.mark.slow
@pytest.mark.parametrize("size", [5000, 200_000])
def test_with_no_judge_it_is_the_textbook_sample_size(size):
    plan = trueup.plan(pd.DataFrame({"judge": [None] * size}), judge="judge", margin=0.05)
    assert plan.labels_needed == pytest.approx(1.96**2 / 4 / 0.05**2, rel=0.12)
    assert plan.rate.floor == pytest.approx(1.96 / 2 / np.sqrt(size), rel=0.15)
    assert plan.rate.labels_needed_with_better_judge is None and "labels alone" in said(plan)


@pytest.mark.slow
@pytest.mark.parametrize("figure", ["rate", "cost"])
def test_predicted_margins_are_near_those_obtained(figure):
    found = benchmark.errors(population(rate=0.25, error=0.12, seed=5), figure, repeats=4)
    del found["No label, nothing known"]
    assert max(np.median(abs(errors)) for errors in found.values()) < benchmark.TARGET


@pytest.mark.slow
def test_the_labels_planned_reach_about_the_margin():
    pilot = labelled(population(), 100)
    plan = trueup.plan(pilot, **COLUMNS, margin=0.03, seconds=36)
    now, *later = plan.rate.curve
    assert now.margin == pytest.approx(width(trueup.validate(pilot, **COLUMNS).rate) / 2)
    assert all(a.margin > b.margin > plan.rate.floor for a, b in pairwise([now, *later]))
    assert plan.hours == pytest.approx(plan.labels_needed / 100)
    then = (trueup.validate(labelled(pilot, plan.labels_needed, s), **COLUMNS) for s in range(5))
    assert np.median([width(result.rate) / 2 for result in then]) == pytest.approx(0.03, rel=0.2)
    assert json.loads(plan.to_json())["labels_needed"] == plan.labels_needed
    assert "<svg" in plan.to_html()


@pytest.mark.slow
def test_a_margin_already_met_needs_no_label():
    plan = trueup.plan(labelled(population(), 300), **COLUMNS, margin=0.1)
    assert plan.labels_needed == 0 and "already within ±10 points" in said(plan)


@pytest.mark.slow
def test_skips_set_a_floor():
    pilot = labelled(population(), 400)
    pilot["human"] = pilot.human.astype(object).mask(
        pilot.selected & (pilot.index % 8 == 0), "skipped"
    )
    plan = trueup.plan(pilot, **COLUMNS, margin=0.04)
    assert plan.rate.skip_floor == pytest.approx(1 / 16, rel=0.3)
    assert plan.labels_needed is None and plan.rate.helps_most == "settling the skips"
    assert "Resolve the skips first" in said(plan)
    guessed = trueup.plan(population(), judge="judge", skips=0.1)
    assert guessed.rate.skip_floor == pytest.approx(0.05, rel=0.15)


@pytest.mark.slow
def test_too_few_items_set_a_floor():
    plan = trueup.plan(population(300), judge="judge", margin=0.01)
    assert plan.labels_needed is None and "needs more items" in said(plan)
    assert plan.rate.curve[-1].labels == 300


@pytest.mark.slow
def test_a_better_judge_saves_the_labels_that_theory_says():
    """With errors e on even classes, the labels needed go as e(1 - e)."""
    frame = population(10_000, rate=0.5)
    for error in (0.1, 0.4):
        rate = trueup.plan(frame, judge="judge", tpr=1 - error, tnr=1 - error, margin=0.03).rate
        expected = error / 2 * (1 - error / 2) / (error * (1 - error))
        found = rate.labels_needed_with_better_judge / rate.labels_needed
        assert found == pytest.approx(expected, rel=0.2)
        assert rate.helps_most == "more labels"


@pytest.mark.slow
def test_random_labels_are_topped_up_only_while_that_is_shorter():
    frame = simulated(4000, labels=400)
    now = width(trueup.validate(frame, **COLUMNS, sampling="random").rate) / 2
    plan = trueup.plan(frame, **COLUMNS, sampling="random", margin=0.9 * now)
    assert (plan.sampling, plan.labels) == ("random", 400) and 50 < plan.labels_needed < 200
    frame = simulated(4000, labels=30).assign(stakes=lambda f: f.stakes**1.5)
    costs = benchmark.COSTS
    plan = trueup.plan(frame, **COLUMNS, sampling="random", costs=costs, cost_margin=1300)
    assert (plan.sampling, plan.labels) == ("sample", 30)


@pytest.mark.slow
def test_a_half_done_batch_counts_only_what_is_done():
    pilot = labelled(population(), 100)
    pilot["human"] = pilot.human.where(pilot.sample_order.fillna(0) <= 60)
    plan = trueup.plan(pilot, **COLUMNS)
    assert plan.labels == 60 and "40 of the further labels are sampled already" in said(plan)


@pytest.mark.slow
@pytest.mark.parametrize("size", [2, 7, 200])
def test_a_fully_labelled_table_has_nothing_left_to_plan(size):
    frame = counted("judge human", (size // 2, 1, 1), (size - size // 2, 0, 0))
    plan = trueup.plan(frame, **COLUMNS, margin=0.01)
    assert plan.labels_needed is None and [point.more for point in plan.rate.curve] == [0]
    assert plan.rate.floor == pytest.approx(width(trueup.validate(frame, **COLUMNS).rate) / 2)


@pytest.mark.slow
def test_many_answers_and_clusters():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"judge": np.repeat(rng.integers(1, 6, 100), 20)})
    options = {"judge": "judge", "positive": [4, 5], "labels": 200}
    apart = trueup.plan(frame, **options)
    together = trueup.plan(frame.assign(task=frame.index // 20), **options, cluster="task")
    assert together.rate.floor > 2.5 * apart.rate.floor


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margin": 2}, "Write ±2 points as 0.02"),
        ({"margin": 0}, "margin is 0"),
        ({"cost_margin": 100}, "no cost to plan for"),
        ({"tpr": 90}, "Write 90% as 0.9"),
        ({"skips": 1}, "skips is 1"),
        ({"labels": [2.5]}, "whole number"),
        ({"seconds": float("nan")}, "seconds is nan"),
    ],
)
def test_bad_requests_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        trueup.plan(population(50), judge="judge", **options)


@pytest.mark.slow
def test_items_added_after_the_pilot_need_labels_of_their_own():
    frame = population()
    grown = pd.concat([labelled(frame[:2000], 300), frame[2000:]]).fillna({"selected": False})
    now, then = trueup.plan(grown, **COLUMNS, labels=60).rate.curve
    assert now.margin == pytest.approx(width(trueup.validate(grown, **COLUMNS).rate) / 2)
    obtained = (trueup.validate(labelled(grown, 60, seed), **COLUMNS) for seed in range(7))
    assert then.margin == pytest.approx(np.median([width(r.rate) / 2 for r in obtained]), rel=0.25)


@pytest.mark.parametrize(("margin", "needed"), [(0.045, 240), (0.03, None)])
def test_a_target_within_the_floors_own_error_is_not_called_out_of_reach(margin, needed):
    """The floor is ±5 points at a rate of 20%, but would be ±3.8 at the interval's low end."""
    curve = Curve(300, 0.0, 0.05**2, np.array([0.3, 0, 0]), (1, 300), have=60)
    rate = Draws(0.2, np.tile(np.linspace(0.1, 0.3, 2000), (4, 1)))
    found = _forecast(("", "rate"), rate, curve, None, None, None, PlanOptions(margin), ())
    assert (found.labels_needed, found.floor) == (needed, pytest.approx(0.05))
