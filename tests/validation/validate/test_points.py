"""Rubric points, on frames."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import trueup

COLUMNS = {"judge": "judge", "human": "human", "cluster": "task", "points": "points"}
RUBRIC = pd.DataFrame(
    {
        "task": [*"aaabbcc"],
        "axis": [*"xyyxyxx"],
        "points": [5, 3, -4, 2, -6, 1, 3],
        "human": [1, 0, 1, 1, 1, 0, 1],
        "judge": [1, 1, 0, 1, 0, 0, 1],
    }
)


def rubrics(tasks=300, seed=0, errors=0.1):
    rng = np.random.default_rng(seed)
    task = np.repeat(np.arange(tasks), rng.integers(3, 9, tasks))
    first = np.diff(task, prepend=-1) > 0
    points = np.where(first, 10, rng.choice([-5, -1, 1, 2], len(task)))
    truth = (rng.random(len(task)) < np.where(points > 0, 0.7, 0.2)) * 1
    judge = truth ^ (rng.random(len(task)) < errors)
    columns = {"task": task, "points": points, "truth": truth, "judge": judge, "human": None}
    return pd.DataFrame(columns).assign(id=lambda f: f.index, text=lambda f: f.index)


def by_task(frame, column="truth"):
    earned = (frame.points * frame[column]).groupby(frame.task).sum()
    return earned / frame.points.clip(0).groupby(frame.task).sum()


def labelled(frame, n, seed=0, **options):
    frame = trueup.sample(frame, n, **COLUMNS, **options, seed=seed)
    return frame.assign(human=frame.truth.where(frame.selected))


def test_points_are_the_mean_over_tasks_of_those_earned_over_those_on_offer():
    result = trueup.validate(RUBRIC, **COLUMNS, by="axis")
    assert result.points.value == approx((1 / 8 - 4 / 2 + 3 / 4) / 3)
    assert result.raw_points.value == approx((1 + 1 + 3 / 4) / 3)
    assert result.points.low >= -3 and result.points.high <= 1
    # In a segment, a task counts its own criteria, and only if some of them offer points.
    found = {each.name: each.points.value for each in result.segments}
    assert found == approx({"x": (1 + 1 + 3 / 4) / 3, "y": -4 / 3})


def test_without_the_division_scores_give_a_dcg():
    rank = np.tile(np.arange(1, 6), 40)
    grade = np.random.default_rng(0).integers(1, 5, 200)
    frame = pd.DataFrame({"task": np.arange(200) // 5, "points": 1 / np.log2(rank + 1)})
    frame = frame.assign(human=grade, judge=np.minimum(grade + 1, 4))
    result = trueup.validate(frame, **COLUMNS, scale=(1, 4), sum_points=True)
    assert result.points.value == approx((frame.points * frame.human).sum() / 40)
    assert result.raw_points.value == approx((frame.points * frame.judge).sum() / 40)
    assert "mean points" in str(result) and "cost" not in str(result)
    divided = trueup.validate(frame, **COLUMNS, scale=(1, 4)).points
    assert divided.value == approx(by_task(frame.assign(truth=(grade - 1) / 3)).mean())


def test_a_task_with_no_points_on_offer_is_left_out_and_the_page_says_so():
    result = trueup.validate(RUBRIC.assign(points=[5, 3, -4, 0, -6, 1, 3]), **COLUMNS)
    assert result.points.value == approx((1 / 8 + 3 / 4) / 2)
    assert "no positive points on offer: 1" in str(result.notes)


def test_an_unjudged_criterion_is_neither_met_nor_missed():
    frame = pd.DataFrame({"task": [*"aabb"], "points": 1, "judge": [1, None, 1, 1], "human": 1})
    assert trueup.validate(frame, **COLUMNS).raw_points.value == approx(1)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (RUBRIC.assign(points=[1, 2, None, 1, 1, 1, 1]), {}, "'points', row 2: empty"),
        (RUBRIC.assign(points=[1, 2, np.inf, 1, 1, 1, 1]), {}, "row 2"),
        (RUBRIC.assign(points="many"), {}, "many"),
        (RUBRIC.assign(points=-1), {}, "sum_points"),
        (RUBRIC, {"cluster": None}, "`cluster`"),
        (RUBRIC, {"points": None, "sum_points": True}, "needs `points`"),
    ],
)
def test_bad_points_are_refused(frame, options, message):
    with pytest.raises(trueup.InputError, match=message):
        trueup.validate(frame, **COLUMNS | options)


def test_labels_go_where_the_points_are():
    frame = labelled(rubrics(), 200)
    chance = frame.groupby("points").inclusion.mean()
    assert chance[10] > 3 * chance[1] > 0 and chance[-5] > 2 * chance[-1]


def test_with_every_label_the_interval_is_that_of_a_mean_over_tasks():
    frame = rubrics(1500).assign(human=lambda f: f.truth)
    found, each = trueup.validate(frame, **COLUMNS).points, by_task(frame)
    assert found.high - found.low == approx(2 * 1.96 * each.sem(), rel=0.08)


@pytest.mark.slow
def test_the_interval_is_as_wide_as_the_estimates_vary():
    found = [
        trueup.validate(labelled(rubrics(400, seed), 400, seed), **COLUMNS, seed=seed).points
        for seed in range(100)
    ]
    values, real = np.array([each.value for each in found]), by_task(rubrics(50_000, 999)).mean()
    assert values.mean() == approx(real, abs=3 * values.std() / 10)
    assert np.mean([e.high - e.low for e in found]) == approx(3.92 * values.std(), rel=0.17)


def test_a_pool_keeps_each_run_s_tasks_apart():
    runs = [rubrics(50, seed).assign(human=lambda f: f.truth) for seed in (0, 1)]
    expected = pd.concat(map(by_task, runs)).mean()
    assert trueup.validate(trueup.pool(runs), **COLUMNS).points.value == approx(expected)


def test_verdicts_and_ranks_rest_on_the_points_and_not_on_the_rate():
    good = rubrics().assign(human=lambda f: f.truth)
    # It meets more criteria, but they are those with negative points.
    bad = good.assign(human=good.truth | (good.points < 0))
    found = trueup.compare(good, bad, **COLUMNS)
    assert (found.on, found.verdict) == ("points", "worse") and found.rate.low > 0
    assert found.points.value == approx((by_task(bad, "human") - by_task(good)).mean())
    ranked = trueup.compare({"bad": bad, "good": good}, **COLUMNS, rank=True)
    assert [rank.name for rank in ranked.ranks] == ["good", "bad"]
    assert ranked.ranks[0].points.value == approx(by_task(good).mean())


def test_unchanged_criteria_cancel_between_versions():
    old = labelled(rubrics(), 150)
    new, changed = rubrics(), old.task < 12
    new.loc[changed, ["text", "truth", "judge"]] = [-1, 0, 0]
    old, new = trueup.sample(new, 2 * changed.sum(), against=old, show=["text"], **COLUMNS)
    old, new = (each.assign(human=each.truth.where(each.selected)) for each in (old, new))
    found = trueup.compare(old, new, show=["text"], **COLUMNS).difference
    assert (found.unchanged, found.uncovered) == ((~changed).sum(), 0)
    real = by_task(new) - by_task(old)
    assert found.points.value == approx(real.mean(), abs=0.003)
    assert found.points.high - found.points.low < 3 * 3.92 * real.sem()


@pytest.mark.slow
def test_the_plan_s_labels_give_the_points_their_margin():
    frame = labelled(rubrics(1000), 100)
    plan = trueup.plan(frame, **COLUMNS, margin=0.04)
    assert [each.figure for each in plan.forecasts] == ["points"]
    found = trueup.validate(labelled(frame, plan.labels_needed, 1), **COLUMNS).points
    assert (found.high - found.low) / 2 == approx(0.04, rel=0.25)
