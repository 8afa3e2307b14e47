"""How many items each label represents."""

from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from support.frames import counted, simulated, unknown, width

from trueup import InputError, sample, validate
from trueup.validation.calibration.api import calibrate
from trueup.validation.table.rounds import Rounds
from trueup.validation.table.sample_columns import SampleColumns

COLUMNS = {"judge": "judge", "human": "human"}


def drawn(n=100, **options):
    frame = sample(simulated(**options).drop(columns="human"), n, judge="judge")
    return frame.assign(human=frame.truth.where(frame.selected))


@pytest.mark.parametrize("done", [0, 1, 2])
def test_weights_are_exactly_unbiased_when_a_round_is_left_unfinished(done):
    """Over every way to draw 2 of 5, label `done` of them, add an item and draw 2 more."""
    weights = []
    for first in combinations(range(5), 2):
        rest = [item for item in range(6) if item not in first]
        chances = [np.array([0.4] * 5 + [0]), np.isin(range(6), rest) / 2]
        for reached in combinations(first, done):
            for second in combinations(rest, 2):
                number = np.isin(range(6), first) + 2 * np.isin(range(6), second)
                mask = np.isin(range(6), reached + second)
                weights.append(Rounds(number, None, chances).weigh(mask)[0] * mask)
    assert np.mean(weights, axis=0) == approx(np.ones(6))


def test_items_held_for_certain_by_an_untouched_round_are_spoken_for_by_no_one():
    chances = [np.array([1, 0.1, 0.1, 0.1]), np.array([0, 0.3, 0.3, 0.3])]
    _, typical, _ = Rounds(np.array([1, 2, 0, 0]), None, chances).weigh(np.arange(4) == 1)
    assert (typical > 0).tolist() == [False, True, True, True]


def test_gaps_before_the_last_answer_are_skips_and_the_rest_are_not_reached():
    frame = drawn()
    blank = frame.sample_order.isin([3, 7]) | (frame.sample_order > 60).fillna(False)
    counts = validate(frame.assign(human=frame.human.mask(blank)), **COLUMNS).counts
    assert (counts.labels, counts.unresolved, counts.not_reached) == (58, 2, 40)


def test_without_an_order_every_gap_is_a_skip():
    frame = drawn()
    frame["human"] = frame.human.mask((frame.sample_order > 60).fillna(False))
    assert validate(frame.drop(columns="sample_order"), **COLUMNS).counts.unresolved == 40


def test_inclusion_alone_is_one_round():
    frame = drawn()
    bare = validate(frame[["judge", "human", "inclusion"]], **COLUMNS)
    assert bare.rate == validate(frame, **COLUMNS).rate


def test_labels_outside_the_sample_are_not_used():
    frame = drawn()
    extra = frame.assign(human=frame.human.mask(~frame.selected & (frame.truth == 1), 1))
    result = validate(extra, **COLUMNS)
    assert result.rate == validate(frame, **COLUMNS).rate and result.counts.unused > 500


def test_items_added_later_could_be_anything():
    frame = drawn()
    before = validate(frame, **COLUMNS).rate
    grown = frame.reindex(range(4000)).fillna({"judge": 0})
    result = validate(grown, **COLUMNS)
    assert result.counts.not_sampled == 2000
    assert width(result.rate) == approx(0.5 + width(before) / 2, abs=0.03)


def test_a_verdict_without_labels_could_be_anything():
    frame = counted("judge human", (30, 1, 1), (470, 1, None), (500, 0, None))
    rate = validate(frame, **COLUMNS, sampling="by-verdict").rate
    assert rate.low < 0.5 and rate.high > 0.99


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f[f.selected], "Pass the whole table"),
        (lambda f: f.assign(inclusion=f.inclusion * 100), "row 0: an inclusion is a probability"),
        (lambda f: f.assign(inclusion=f.inclusion.mask(f.selected)), "Restore what `sample` wrote"),
        (lambda f: f.assign(sample_round=2), "no column 'inclusion_2'"),
        (lambda f: f.assign(selected="perhaps"), "write true or false"),
    ],
)
def test_a_damaged_sample_is_refused(spoil, message):
    with pytest.raises(InputError, match=message):
        validate(spoil(drawn()), **COLUMNS)


def test_sampling_must_be_stated_and_known():
    with pytest.raises(InputError, match=r"random.*by-verdict.*by-truth.*hand-picked"):
        validate(simulated(), **COLUMNS)
    with pytest.raises(InputError, match="Did you mean 'by-verdict'"):
        validate(simulated(), **COLUMNS, sampling="by_verdict")


def test_labels_that_are_plainly_not_random_are_refused():
    frame = simulated(rate=0.1)
    balanced = frame.index.isin(frame.groupby("truth").head(50).index)
    with pytest.raises(InputError, match="declared random, but 'judge'"):
        validate(frame.assign(human=frame.truth.where(balanced)), **COLUMNS, sampling="random")
    dearest = frame.assign(human=frame.truth.where(frame.stakes > 5))
    costs = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}
    with pytest.raises(InputError, match="declared random, but 'stakes'"):
        validate(dearest, **COLUMNS, sampling="random", costs=costs)


def tuned(parts):
    frame = drawn(300, error=0.3)
    frame["sample_part"] = np.resize(parts, len(frame))
    shown = frame.selected & (frame.sample_part != "test")
    memorised = frame.judge.mask(shown, frame.truth)
    return frame.assign(sample_tuned=frame.selected, before=frame.judge, judge=memorised), shown


def test_shown_labels_never_count_toward_accuracy():
    frame, shown = tuned(["train", "dev", "test", "test"])
    result = validate(frame, **COLUMNS)
    flipped = validate(frame.assign(human=frame.human.mask(shown, 1 - frame.truth)), **COLUMNS)
    assert (flipped.tpr, flipped.tnr) == (result.tpr, result.tnr)
    assert flipped.confusion == result.confusion
    assert result.counts.shown == shown.sum()
    naive = validate(frame.drop(columns="sample_tuned"), **COLUMNS)
    assert result.accuracy.low < 0.7 < result.accuracy.high and naive.accuracy.low > 0.75


def test_the_earlier_judge_gives_the_rate_from_all_the_labels():
    frame, _ = tuned(["train", "test"])
    untuned = validate(frame.drop(columns="sample_tuned"), judge="before", human="human")
    assert validate(frame, **COLUMNS, earlier="before").rate == untuned.rate


def test_with_every_label_shown_there_is_a_rate_but_no_accuracy():
    frame, _ = tuned(["dev"])
    result = validate(frame, **COLUMNS)
    assert unknown(result.tpr) and unknown(result.tnr)
    assert width(result.rate) == approx(width(result.labels_rate), rel=0.15)


def design_of(frame):
    labelled = frame.selected.to_numpy()
    return SampleColumns(frame).read(labelled).design(np.where(labelled, 0, -1), None)


@pytest.mark.parametrize("marked", [False, True])
def test_a_seen_item_keeps_its_weight_but_is_no_part_of_accuracy(marked):
    frame = tuned(["test"])[0].assign(sample_tuned=False)
    seen = frame.index.isin(frame.index[frame.selected][::3])
    plain = design_of(frame)
    frame = frame.assign(
        sample_part=frame.sample_part.mask(seen, "seen"), sample_tuned=seen & marked
    )
    held_out = design_of(frame).held_out
    assert held_out.whole and np.array_equal(held_out.weights, plain.weights)
    result = validate(frame, **COLUMNS)
    flipped = validate(frame.assign(human=frame.human.mask(seen, 1 - frame.truth)), **COLUMNS)
    assert (flipped.tpr, flipped.tnr) == (result.tpr, result.tnr)
    assert flipped.rate != result.rate
    assert result.counts.shown == seen.sum()
    assert np.sum(result.confusion.labels) == frame.selected.sum() - seen.sum()


@pytest.mark.slow
def test_showing_labels_does_not_thin_out_the_verdict_that_the_sample_favours():
    items = counted("judge truth", (100, 1, 0), (50, 1, 1), (850, 0, 0))
    found = []
    for seed in range(20):
        frame = sample(items, 400, judge="judge", seed=seed)
        frame = frame.assign(human=frame.truth.where(frame.selected), sample_tuned=frame.selected)
        frame["sample_part"] = np.where(frame.sample_order.fillna(0) % 2, "dev", "test")
        scored = calibrate(frame.assign(score=frame.judge * 1.0), score="score", human="human")
        found.append((validate(frame, **COLUMNS).tnr.value, scored.brier.value))
    assert np.mean(found, axis=0) == approx([850 / 950, 100 / 1000], abs=0.008)


@pytest.mark.parametrize("empty", [np.nan, ""])
def test_evidence_known_only_for_sampled_items_is_left_out(empty):
    frame = drawn()
    frame["second"] = frame.truth.map({0: "no", 1: "yes"}).where(frame.selected, empty)
    assert validate(frame, **COLUMNS, evidence=["second"]).rate == validate(frame, **COLUMNS).rate


def test_the_labelled_rows_alone_are_no_census():
    frame = drawn(150, size=200)
    with pytest.raises(InputError, match="Pass the whole table"):
        validate(frame[frame.selected], **COLUMNS)
    with pytest.raises(InputError, match="Add the unlabelled items"):
        validate(counted("judge human", (50, 1, 1), (50, 0, 0)), **COLUMNS, sampling="by-verdict")
    everything = drawn(200, size=200)
    assert validate(everything, **COLUMNS).rate.value == approx(everything.truth.mean())
