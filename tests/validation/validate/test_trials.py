"""pass@k and pass^k, on frames."""

from itertools import combinations
from math import comb, isnan

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import trueup
from trueup.validation.table.checks import Checks

COLUMNS = {"judge": "judge", "human": "human", "cluster": "task"}


def trials(tasks=200, seed=0, sizes=(4,), skill=2.0):
    rng = np.random.default_rng(seed)
    task = np.repeat(np.arange(tasks), rng.choice(sizes, tasks))
    truth = (rng.random(len(task)) < rng.beta(skill, 1, tasks)[task]) * 1
    judge = truth ^ (rng.random(len(task)) < 0.1)
    return pd.DataFrame({"task": task, "truth": truth, "judge": judge, "human": truth})


def pass_all(frame, k, column="truth"):
    counts = frame.groupby("task")[column].agg(["size", "sum"]).to_numpy()
    return pd.Series([comb(c, k) / comb(n, k) for n, c in counts if n >= k])


def labelled(frame, n, seed=0, **options):
    options = {"trials": [2, 4]} | options
    frame = trueup.sample(frame.assign(human=None), n, **COLUMNS, **options, seed=seed)
    return frame.assign(human=frame.truth.where(frame.selected))


def test_each_k_is_the_unbiased_estimate_over_the_tasks_that_have_k_trials():
    frame = trials(sizes=(1, 3, 5, 8))
    result = trueup.validate(frame, **COLUMNS, trials=[1, 2, 5, 8])
    for k in (1, 2, 5, 8):
        assert result.pass_all[k].value == approx(pass_all(frame, k).mean())
        failing = frame.assign(truth=1 - frame.truth)
        assert result.pass_any[k].value == approx(1 - pass_all(failing, k).mean())
        assert result.trials.raw_all[k] == approx(pass_all(frame, k, "judge").mean())
        assert result.trials.tasks[k] == len(pass_all(frame, k))
    assert "leaves out the tasks with fewer trials" in " ".join(str(result).split())


def test_scores_give_the_highest_and_the_lowest_of_k():
    frame = trials(30, sizes=(3, 5))
    frame["human"] = frame["judge"] = np.random.default_rng(0).uniform(1, 5, len(frame))
    result = trueup.validate(frame, **COLUMNS, scale=(1, 5), trials=3)
    for found, pick in ((result.pass_any, max), (result.pass_all, min)):
        each = frame.groupby("task").human.agg(
            lambda x, f=pick: np.mean([*map(f, combinations(x, 3))])
        )
        assert found[3].value == approx(each.mean())
    assert "the lowest of 3" in str(result)


def test_a_trial_that_is_not_applicable_is_left_out_of_its_task():
    frame = trials()
    kept = np.random.default_rng(1).random(len(frame)) < 0.8
    frame["human"] = frame.truth.astype(object).where(kept, "not applicable")
    found = trueup.validate(frame, **COLUMNS, positive=1, trials=[3]).pass_all[3]
    assert found.value == approx(pass_all(frame[kept], 3).mean())


def test_each_bound_gives_a_skipped_trial_its_worst_answer():
    frame = trials(2000)
    skipped = frame.index % 20 == 0
    frame["human"] = frame.truth.astype(object).mask(skipped, "skipped")
    found = trueup.validate(frame, **COLUMNS, trials=[4]).pass_all[4]
    low, high = (pass_all(frame.assign(truth=frame.truth.mask(skipped, x)), 4) for x in (0, 1))
    assert found.low == approx(low.mean() - 1.96 * low.sem(), abs=0.004)
    assert found.high == approx(high.mean() + 1.96 * high.sem(), abs=0.004)


def test_with_equal_numbers_of_trials_pass_1_is_the_rate():
    result = trueup.validate(labelled(trials(), 100), **COLUMNS, trials=True)
    assert list(result.pass_all) == [1, 2, 3, 4] and list(result.figures) == ["pass@4", "pass^4"]
    assert result.pass_all[1] == result.pass_any[1] == result.rate


def test_trials_are_sampled_whole_and_single_labels_give_no_figure():
    frame = labelled(trials(), 100)
    assert frame.groupby("task").selected.sum().value_counts().to_dict() == {0: 175, 4: 25}
    singles = trueup.validate(labelled(trials(), 100, trials=None), **COLUMNS, trials=[4])
    assert isnan(singles.pass_all[4].value) and "--whole-clusters" in str(singles)


def test_a_segment_has_the_figures_only_if_it_holds_whole_tasks():
    frame = trials().assign(half=lambda f: f.task % 2, first=lambda f: f.index % 4 == 0)
    even, _ = trueup.validate(frame, **COLUMNS, trials=[2], by="half").segments
    assert even.figures["pass^2"].value == approx(pass_all(frame[frame.half == 0], 2).mean())
    split = trueup.validate(frame, **COLUMNS, trials=[2], by="first").segments
    assert all(isnan(each.figures["pass^2"].value) for each in split)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": [5]}, "no task has more than 4"),
        ({"trials": [0]}, "whole numbers"),
        ({"trials": "2"}, "whole numbers"),
        ({"trials": range(1, 99)}, "at most 50"),
        ({"trials": [2], "cluster": None}, "`cluster`"),
    ],
)
def test_bad_trials_are_refused(options, message):
    with pytest.raises(trueup.InputError, match=message):
        trueup.validate(trials(), **COLUMNS | options)


def test_the_same_tasks_pair_two_runs_and_a_pool_keeps_their_trials_apart():
    old = trials(600)
    new = old.assign(truth=old.truth.mask(old.task % 10 == 0, 1)).assign(human=lambda f: f.truth)
    found = trueup.compare(old, new, **COLUMNS, trials=[4], on="pass^4", better="higher")
    gap, each = found.difference.figures["pass^4"], pass_all(new, 4) - pass_all(old, 4)
    assert found.verdict == "better" and gap.value == approx(each.mean())
    assert 1 < (gap.high - gap.low) / (3.92 * each.sem()) < 1.4
    pooled = trueup.validate(trueup.pool([old, new]), **COLUMNS, trials=True)
    assert pooled.trials.tasks == dict.fromkeys([1, 2, 3, 4], 1200)


def test_several_runs_share_a_sample_of_whole_tasks():
    frame = pd.concat([trials(seed=s).assign(run=s) for s in (0, 1, 2)], ignore_index=True)
    drawn = labelled(frame, 120, by="run").groupby(["run", "task"]).selected.sum()
    assert drawn[drawn > 0].groupby("run").agg(list).tolist() == [[4] * 10] * 3


@pytest.mark.slow
def test_the_interval_is_as_wide_as_the_estimates_vary():
    found = [
        trueup.validate(labelled(trials(600, seed), 600, seed), **COLUMNS, trials=2).pass_all[2]
        for seed in range(100)
    ]
    values = np.array([each.value for each in found])
    assert values.mean() == approx(0.5, abs=3 * values.std() / 10)  # E p² under Beta(2, 1)
    assert np.mean([e.high - e.low for e in found]) == approx(3.92 * values.std(), rel=0.17)


@pytest.mark.slow
def test_the_plan_s_labels_give_every_figure_its_margin():
    frame = labelled(trials(2000), 200)
    plan = trueup.plan(frame, **COLUMNS, trials=[4], margin=0.06)
    assert [each.figure for each in plan.forecasts] == ["rate", "pass@4", "pass^4"]
    frame = trueup.sample(frame, plan.labels_needed, **COLUMNS, trials=[4])
    result = trueup.validate(
        frame.assign(human=frame.truth.where(frame.selected)), **COLUMNS, trials=4
    )
    assert (result.pass_all[4].high - result.pass_all[4].low) / 2 == approx(0.06, rel=0.25)


def with_slips(frame, rate, chance, seed):
    """First answers slip at this rate, and each is checked with this chance."""
    rng = np.random.default_rng([seed, 1])
    first = (frame.truth ^ (rng.random(len(frame)) < rate)).where(frame.selected)
    done = frame.selected & (rng.random(len(frame)) < chance)
    checks = Checks(
        first.to_numpy(object),
        np.where(frame.selected, chance, np.nan),
        *[done.to_numpy()] * 2,
        np.full(len(frame), rate),
    )
    return frame.assign(human=frame.truth.where(done, first), **checks.columns("human"))


@pytest.mark.slow
def test_second_opinions_remove_the_bias_that_slips_give_pass_k():
    frames = [
        with_slips(labelled(trials(600, s, skill=8), 600, s), 0.04, 0.3, s) for s in range(60)
    ]
    found = [trueup.validate(f, **COLUMNS, trials=4).pass_all[4] for f in frames]
    naive = [
        trueup.validate(f, **COLUMNS, trials=4, slips=0).pass_all[4].value for f in frames[:20]
    ]
    real = 8 / 12  # E p⁴ under Beta(8, 1)
    assert np.mean(naive) < real - 0.05
    assert np.mean([e.value for e in found]) == approx(real, abs=0.02)
    assert np.mean([e.low <= real <= e.high for e in found]) >= 0.9


def test_until_there_are_second_opinions_the_interval_allows_for_slips():
    frame = labelled(trials(2000, skill=8), 4000)
    frame = with_slips(frame, 0.03, 1e-9, 0)[[*frame.columns]]
    settled, open_ = (
        trueup.validate(frame, **COLUMNS, trials=4, slips=s).pass_all[4] for s in (0, 0.03)
    )
    assert settled.high < 8 / 12 < open_.high
