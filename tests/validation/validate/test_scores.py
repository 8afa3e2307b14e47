import json

import numpy as np
import pandas as pd
import pytest

import trueup
from trueup import InputError
from trueup.validation.engine.regression import Regression

SCALE = {"judge": "judge", "scale": (0, 4)}


def run(size=2000, seed=0, bias=0.5):
    rng = np.random.default_rng(seed)
    truth = rng.normal(2, 0.8, size).clip(0, 4)
    judge = (truth + bias + rng.normal(0, 0.5, size)).clip(0, 4)
    return pd.DataFrame({"truth": truth, "judge": judge, "segment": np.where(truth > 2, "a", "b")})


def labelled(frame, n=150, **options):
    frame = trueup.sample(frame, n, **SCALE | options)
    return frame.assign(human=frame.truth.where(frame.selected))


def validated(frame, **options):
    return trueup.validate(frame, human="human", **SCALE | options)


def holds(figure, value):
    return figure.low <= value <= figure.high


def test_the_mean_and_the_judges_figures_hold_the_real_ones():
    frame = labelled(run())
    result, gaps = validated(frame, by="segment"), frame.judge - frame.truth
    assert holds(result.mean, frame.truth.mean()) and not holds(result.mean, frame.judge.mean())
    assert result.raw_mean.value == pytest.approx(frame.judge.mean())
    assert result.bias.value == pytest.approx(result.raw_mean.value - result.mean.value, abs=0.01)
    assert holds(result.mean_error, gaps.abs().mean())
    assert holds(result.correlation, frame.judge.corr(frame.truth))
    assert result.effective_sample_size > 2 * 150
    for segment in result.segments:
        assert holds(segment.mean, frame.truth[frame.segment == segment.name].mean())


def test_with_every_label_the_interval_is_close_to_students():
    frame = run(200).assign(human=lambda f: f.truth)
    result = validated(frame)
    assert result.mean.value == pytest.approx(frame.truth.mean())
    assert result.mean.high - result.mean.low == pytest.approx(
        2 * 1.972 * frame.truth.sem(), rel=0.1
    )
    assert result.correlation.value == pytest.approx(frame.judge.corr(frame.truth))


def test_labels_all_at_the_top_leave_room_for_a_zero_as_a_count_would():
    frame = pd.DataFrame({"judge": [4] * 5000, "human": [4] * 50 + [None] * 4950})
    mean = validated(frame, sampling="random").mean
    assert mean.value == pytest.approx(4) and mean.high == 4
    assert mean.low == pytest.approx(4 * 0.05 ** (1 / 50), abs=0.02)  # the mid-p bound for 0 of 50


def test_a_change_of_units_changes_only_the_units():
    frame = labelled(run())
    moved = frame.assign(judge=frame.judge * 25 - 50, human=frame.human * 25 - 50)
    one, other = validated(frame), validated(moved, scale=(-50, 50))
    assert other.mean.low == pytest.approx(one.mean.low * 25 - 50, abs=1e-3)
    assert other.bias.high == pytest.approx(one.bias.high * 25, abs=1e-3)
    assert other.correlation.low == pytest.approx(one.correlation.low, abs=1e-4)


@pytest.mark.parametrize("clusters", [None, np.arange(30) // 3])
def test_a_label_is_predicted_as_if_its_cluster_had_none(clusters):
    frame, rows = run(300), np.arange(30)
    model, truths = (
        Regression(frame, ["segment"], frame.judge.to_numpy() / 4),
        frame.truth.to_numpy() / 4,
    )
    rest = rows[1:] if clusters is None else rows[3:]
    held = model.predict(rows, truths[rows], clusters)[0]
    assert held == pytest.approx(model.predict(rest, truths[rest])[0])


def test_skips_widen_both_bounds_and_items_that_do_not_apply_leave_the_mean():
    frame = labelled(run())
    first = frame.index[frame.selected][:15]
    plain = validated(frame)
    skipped = validated(
        frame.assign(human=frame.human.astype(object).mask(frame.index.isin(first), "skipped"))
    )
    assert skipped.mean.low < plain.mean.low - 0.1 and skipped.mean.high > plain.mean.high + 0.1
    assert skipped.mean_error.high > plain.mean_error.high + 0.1
    high = frame.human.astype(object).mask(frame.human < 1.5, "not applicable")
    applies, result = frame[frame.truth >= 1.5], validated(frame.assign(human=high))
    assert holds(result.mean, applies.truth.mean())
    assert holds(result.bias, (applies.judge - applies.truth).mean())


def test_unjudged_items_stay_in_the_mean():
    frame = run()
    frame = labelled(frame.assign(judge=frame.judge.mask(frame.truth < 1.2)), 300)
    result = validated(frame)
    assert holds(result.mean, frame.truth.mean())
    assert result.counts.unjudged == frame.judge.isna().sum()


def test_scores_typed_with_decimal_commas_give_the_same_result():
    frame = labelled(run()).round({"human": 3})
    typed = frame.assign(
        human=frame.human.map(lambda x: f"{x}".replace(".", ","), na_action="ignore")
    )
    assert validated(typed).mean == validated(frame).mean


def test_answers_that_are_numbers_get_a_mean_beside_their_rate():
    frame = labelled(run().round({"truth": 0, "judge": 0}))
    result = validated(frame, scale=None, positive=[3, 4], answers=range(5))
    assert holds(result.rate, (frame.truth >= 3).mean())
    assert result.mean == validated(frame).mean
    assert "corrected mean answer" in result.to_markdown()
    flags = frame.assign(judge=frame.judge > 2, human=(frame.human > 2).where(frame.selected))
    assert validated(flags, scale=None).mean is None


@pytest.mark.parametrize("labels", [0, 1, 150])
def test_no_form_of_the_result_speaks_of_a_rate(labels):
    frame = labelled(run(), labels) if labels else run().assign(human=None)
    result = validated(frame, by="segment")
    text = result.to_markdown().replace("95%", "")
    assert "%" not in text and "TPR" not in text and "nan" not in text
    assert json.loads(result.to_json())["tpr"] is None
    assert {"mean", "bias", "segments.mean"} <= set(result.to_frame().figure)
    assert not result.to_frame().figure.str.contains("rate|tpr").any()


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        (4.5, {}, "column 'human', row 0: '4.5' is not a score from 0 to 4"),
        (True, {}, "'True' is not a score"),
        ("50%", {}, "'50%' is not a score"),
        (1, {"scale": (4, 0)}, "lowest score and then the highest"),
        (1, {"positive": 4}, "`positive` has no meaning for a score"),
        (1, {"prevalence": 0.1}, "prevalence.* has no meaning for a score"),
        (1, {"sampling": "by-truth"}, "by-truth sampling has no meaning for a score"),
    ],
)
def test_bad_input_is_refused(cell, options, message):
    frame = pd.DataFrame({"judge": [1, 2, 3], "human": pd.Series([cell, 1, 3], dtype=object)})
    with pytest.raises(InputError, match=message):
        validated(frame, **options)


def test_a_judge_on_trial_is_measured_by_the_weighted_labels():
    whole = labelled(run(), 300)
    result = validated(whole.assign(judge=whole.judge.where(whole.selected)), trial=True)
    assert holds(result.mean, whole.truth.mean()) and holds(result.raw_mean, whole.judge.mean())
    assert holds(result.bias, (whole.judge - whole.truth).mean())
    assert result.bias.high - result.bias.low < 0.2


def test_labels_seen_in_tuning_do_not_measure_the_judge():
    frame = labelled(run(), 300)
    part = pd.Series(np.resize(["dev", "test"], len(frame))).where(frame.selected)
    tuned = frame.assign(sample_part=part, sample_tuned=frame.selected)
    result = validated(tuned.assign(judge=frame.judge.mask(part == "dev", frame.truth)))
    gaps = frame.judge - frame.truth
    assert holds(result.bias, gaps.mean()) and holds(result.mean_error, gaps.abs().mean())
    assert holds(result.mean, frame.truth.mean()) and len(result.pairs) == (part == "test").sum()


def test_copies_in_a_cluster_count_once():
    frame = run(60).assign(human=lambda f: f.truth)
    copies = frame.loc[frame.index.repeat(10)].reset_index(names="task")
    once, clustered = validated(frame), validated(copies, cluster="task")
    for name in ("mean", "mean_error"):
        one, other = getattr(once, name), getattr(clustered, name)
        assert 0.9 < (other.high - other.low) / (one.high - one.low) < 1.5


@pytest.mark.slow
def test_a_plan_predicts_the_margin_of_a_top_up():
    pilot = labelled(run(), 60)
    step = trueup.plan(pilot, human="human", labels=240, **SCALE).mean.curve[-1]
    mean = validated(labelled(pilot, 240, human="human")).mean
    assert step.margin == pytest.approx((mean.high - mean.low) / 2, rel=0.2)
