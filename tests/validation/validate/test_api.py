"""The engine against theory, and its figures where the labels run out."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats
from support.frames import counted, holds, simulated, unknown, width

from trueup import InputError, sample, validate
from trueup.validation.engine.analysis import analyse_table, analyse_tables
from trueup.validation.engine.labels_needed import labels_to_settle
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.validate.api import validate_tables

COLUMNS = {"judge": "judge", "human": "human"}
RANDOM = {**COLUMNS, "sampling": "random"}
STAKES = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}
FIGURES = ("raw_rate", "labels_rate", "rate", "tpr", "tnr", "precision", "f1", "accuracy", "kappa")


def table(frame, spec):
    return LabelledTable(frame, TableSpec(**spec | {"costs": parse_costs(spec.get("costs"))}))


def analyse(frame, **spec):
    return analyse_table(table(frame, spec))


def analyse_together(runs, **drawing):
    return analyse_tables([table(*run) for run in runs], **drawing)


def validate_questions(questions):
    return validate_tables({name: table(*each) for name, each in questions.items()})


def test_a_full_set_of_labels_is_counted():
    frame = counted("judge human", (40, 1, 1), (10, 0, 1), (20, 1, 0), (130, 0, 0))
    result = validate(frame, **COLUMNS)
    found = [getattr(result, name).value for name in FIGURES]
    assert found == approx([0.3, 0.25, 0.25, 0.8, 13 / 15, 2 / 3, 8 / 11, 0.85, 0.625])
    assert result.confusion.labels == result.confusion.corrected == ((130, 10), (20, 40))
    assert (result.sampling, result.effective_sample_size) == ("all", 200)


def test_none_of_fifty_is_zero_to_six_percent():
    result = validate(counted("judge human", (45, 0, 0), (5, 1, 0)), **COLUMNS)
    assert astuple(result.rate) == approx((0, 0, 1 - 0.05 ** (1 / 50)), abs=0.004)
    assert unknown(result.tpr) and unknown(result.f1)


@pytest.mark.parametrize(("hits", "size"), [(3, 40), (30, 100), (4000, 5000)])
def test_a_full_set_gives_the_mid_p_interval(hits, size):
    def root(tail):
        def gap(p):
            return stats.binom.cdf(hits, size, p) - stats.binom.pmf(hits, size, p) / 2 - tail

        return optimize.brentq(gap, 0, 1)

    rate = validate(counted("judge human", (hits, 1, 1), (size - hits, 0, 0)), **COLUMNS).rate
    assert (rate.low, rate.high) == approx((root(0.975), root(0.025)), abs=0.06 * width(rate))


def test_labels_by_verdict_give_the_stratified_estimate_and_its_variance():
    labelled = (160, 1, 1), (40, 1, 0), (20, 0, 1), (180, 0, 0)
    frame = counted("judge human", *labelled, (9800, 1, None), (39800, 0, None))
    result = validate(frame, **COLUMNS, sampling="by-verdict")
    assert result.rate.value == approx(0.2 * 0.8 + 0.8 * 0.1, abs=1e-3)
    assert result.tpr.value == approx(0.16 / 0.24, abs=3e-3)
    error = np.sqrt((0.2**2 * 0.16 + 0.8**2 * 0.09) / 200)
    assert width(result.rate) == approx(2 * 1.96 * error, rel=0.1)
    assert result.effective_sample_size == approx(0.24 * 0.76 / error**2, rel=0.2)


def test_the_raw_rate_has_the_binomial_width():
    frame = simulated(size=20_000)
    raw = validate(frame, **RANDOM).raw_rate
    assert width(raw) == approx(3.92 * frame.judge.std() / np.sqrt(20_000), rel=0.15)


def test_an_inverted_judge_is_as_useful_as_a_good_one():
    frame = simulated(size=20_000, labels=1000)
    good, inverted = (validate(f, **RANDOM) for f in (frame, frame.assign(judge=1 - frame.judge)))
    assert astuple(inverted.rate) == approx(astuple(good.rate), abs=0.005)
    assert width(good.rate) < 0.85 * width(good.labels_rate)


def test_results_repeat_and_the_seed_moves_only_the_interval():
    frame = simulated()
    first, again, other = (validate(frame, **RANDOM, seed=seed) for seed in (0, 0, 1))
    assert first == again
    assert first.rate.value == other.rate.value and first.rate != other.rate


def test_no_labels_give_the_raw_figures_only():
    frame = simulated(labels=0)
    result = validate(frame, **COLUMNS, costs=STAKES)
    assert result.raw_rate.value == approx(frame.judge.mean())
    assert result.raw_cost.value == approx((frame.judge * frame.stakes).sum())
    assert all(unknown(getattr(result, name)) for name in FIGURES[1:-1])
    assert astuple(result.cost) == approx((np.nan, 0, frame.stakes.sum()), nan_ok=True)


def test_hand_picked_labels_support_nothing():
    result = validate(simulated(), **COLUMNS, sampling="hand-picked")
    assert unknown(result.rate) and unknown(result.tpr) and result.counts.unused == 200


def test_a_judge_that_never_says_yes_has_a_tpr_with_some_width():
    result = validate(counted("judge human", (10, 0, 1), (40, 0, 0)), **COLUMNS)
    assert result.tpr.value == 0 and 0.15 < result.tpr.high < 0.4
    assert unknown(result.precision)


def test_unjudged_items_stay_in_the_population():
    frame = counted("judge truth", (500, 0, 0), (300, 1, 1), (200, None, 1))
    result = validate(frame.assign(human=frame.truth.where(frame.index % 10 == 0)), **RANDOM)
    assert (result.raw_rate.value, result.counts.unjudged) == (3 / 8, 200)
    assert result.rate.value == approx(0.5, abs=0.005)
    assert result.tpr.value == approx(1) and result.confusion.rows[-1] == "unjudged"


def test_not_applicable_leaves_the_rate_and_costs_nothing():
    frame = counted("judge human", (20, 1, 1), (60, 0, 0), (20, 1, "N/A"))
    result = validate(frame, **COLUMNS, costs={"cell": [{"truth": 1, "cost": 3}]})
    assert (result.rate.value, result.tnr.value, result.cost.value) == (0.25, 1, 60)
    assert result.counts.not_applicable == 20


def test_skips_go_either_way_and_set_a_floor():
    frame = counted("judge human", (3000, 1, 1), (6000, 0, 0), (1000, 0, "skipped"))
    rate = analyse(frame, **COLUMNS).rate()
    assert rate.bounds(0.025) == approx((0.291, 0.41), abs=0.003)
    assert labels_to_settle(rate, 9000, threshold=0.35) is None


def test_labels_needed_follows_the_root_law():
    rate = analyse(simulated(size=200_000, labels=400), **RANDOM).rate()
    gap = rate.value - rate.estimate().low
    near, far = (400 + labels_to_settle(rate, 400, rate.value - gap / k) for k in (6, 3))
    assert 4 < near / far < 6.5  # a little over 4, as the traffic's own noise stays


def test_repeating_each_item_in_a_cluster_adds_no_certainty():
    frame = simulated(size=200, labels=200)
    repeated = frame.loc[frame.index.repeat(10)].reset_index()
    plain, clustered = validate(frame, **COLUMNS), validate(repeated, **COLUMNS, cluster="index")
    assert astuple(clustered.rate) == approx(astuple(plain.rate), abs=0.008)
    assert astuple(clustered.tpr) == approx(astuple(plain.tpr), abs=0.02)
    assert clustered.counts.clusters == 200


def test_a_segment_without_labels_gets_no_figure():
    frame = simulated()
    frame["region"] = np.where(frame.human.isna() & (frame.index < 30), "far", "near")
    near, far = validate(frame, **RANDOM, by="region", costs=STAKES).segments
    assert (near.labels, far.labels, near.items + far.items) == (200, 0, 2000)
    assert unknown(far.rate) and np.isnan(far.cost.value) and far.raw_rate.value > 0


def test_segments_and_the_confusion_matrix_add_up():
    frame = simulated(labels=400).assign(region=np.arange(2000) % 3)
    result = validate(frame, **RANDOM, by="region", costs=STAKES)
    assert sum(segment.cost.value for segment in result.segments) == approx(result.cost.value)
    assert np.sum(result.confusion.corrected, axis=0)[1] == approx(2000 * result.rate.value)


def test_a_scale_has_its_full_matrix_and_weighted_kappa():
    frame = counted("judge human", (30, 1, 1), (10, 2, 1), (20, 2, 2), (10, 1, 3), (30, 3, 3))
    result = validate(frame, **COLUMNS, positive=[2, 3])
    assert result.confusion.labels == ((30, 0, 10), (10, 20, 0), (0, 0, 30))
    chance = ((frame.judge.to_numpy()[:, None] - frame.human.to_numpy()) ** 2).mean()
    assert result.weighted_kappa.value == approx(1 - 0.5 / chance)
    assert result.rate.value == approx(0.6)


def test_questions_sum_with_their_correlation():
    frame = simulated(labels=600)
    options = {**RANDOM, "costs": STAKES}
    both = validate_questions({"a": (frame, options), "b": (frame[::-1], options)})
    one = both.questions["a"]
    assert both.cost.value == approx(2 * one.cost.value)
    assert width(both.cost) == approx(2 * width(one.cost), rel=0.05)  # independent: 1.41 times
    assert both.overlaps[0].rate.value == approx(frame.human.mean())


def test_costs_in_different_units_have_no_sum():
    asked = {u: (simulated(), {**RANDOM, "costs": {**STAKES, "unit": u}}) for u in ("USD", "hours")}
    both = validate_questions(asked)
    assert both.cost is None and "different units" in both.notes[0]


def test_runs_paired_by_id_differ_by_less_than_independent_ones():
    frame = simulated(labels=2000).reset_index()
    runs = [(frame, COLUMNS), (frame[::-1], COLUMNS)]
    paired, apart = (analyse_together(runs, pair=pair) for pair in ("index", None))
    gaps = [width((a.rate() - b.rate()).estimate()) for a, b in (paired, apart)]
    assert gaps[0] < gaps[1] / 5


def test_by_truth_is_rogan_gladen():
    labelled = (90, 1, 1), (10, 0, 1), (20, 1, 0), (80, 0, 0)
    frame = counted("judge human", *labelled, (410, 1, None), (590, 0, None))
    flat = {"cell": [{"truth": 1, "cost": 10}]}
    result = validate(frame, **COLUMNS, sampling="by-truth", costs=flat)
    found = result.rate.value, result.tpr.value, result.tnr.value, result.cost.value
    assert found == approx((0.3, 0.9, 0.8, 3000))
    assert result.counts.items == 1000 and holds(result.precision, 27 / 41)
    with pytest.raises(InputError, match="vary by item"):
        validate(frame.assign(stakes=frame.index), **COLUMNS, sampling="by-truth", costs=STAKES)


@pytest.mark.parametrize(("right", "flagged"), [(27, 500), (40, 0)], ids=["chance", "misfit"])
def test_by_truth_opens_up_when_it_cannot_correct(right, flagged):
    labelled = (right, 1, 1), (50 - right, 0, 1), (50 - right, 1, 0), (right, 0, 0)
    frame = counted("judge human", *labelled, (flagged, 1, None), (1000 - flagged, 0, None))
    result = validate(frame, **COLUMNS, sampling="by-truth")
    assert unknown(result.rate) and result.tpr.value == right / 50
    assert "cannot be corrected" in result.notes[0]


def test_borrowing_is_explicit_and_says_what_it_assumes():
    lender, frame = validate(simulated(labels=800), **RANDOM), simulated(rate=0.6, labels=0, seed=1)
    result = validate(frame, **COLUMNS, borrow=lender)
    assert result.sampling == "borrowed" and "assumes" in result.notes[0]
    assert holds(result.rate, frame.truth.mean()) and width(result.rate) < 0.2
    with pytest.raises(InputError, match="other answers as positive"):
        validate(frame, **COLUMNS, borrow=lender, positive=0)


def test_a_judge_of_the_sample_only_does_not_bend_the_rate():
    frame = sample(simulated().drop(columns="human"), 300, judge="judge")
    frame["human"] = frame.truth.where(frame.selected)
    frame["new"] = frame.judge.where(frame.selected)
    result = validate(frame, judge="new", human="human", earlier="judge")
    assert result.rate == validate(frame, **COLUMNS).rate
    assert holds(result.tpr, 0.9) and width(result.tpr) < 0.2
    assert "Only sampled items" in result.notes[0]


cells = st.tuples(st.sampled_from([0, 1, None]), st.sampled_from([0, 1, None, "skipped", "n/a"]))


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    st.lists(cells, min_size=1, max_size=12),
    st.sampled_from(["random", "by-verdict", "by-truth"]),
    st.sampled_from([None, "group"]),
)
def test_every_figure_has_width_and_holds_its_value(rows, sampling, cluster):
    frame = pd.DataFrame(rows, columns=["judge", "human"]).assign(group=lambda f: f.index % 2)
    costs = {"cell": [{"truth": 1, "cost": 2}]}
    options = {"sampling": sampling, "cluster": cluster, "by": "group", "prevalence": 0.1}
    if sampling == "by-verdict" and frame.human.notna().all():
        options["sampling"] = "random"  # else refused: the unlabelled items are missing
    result = validate(frame, **COLUMNS, costs=costs, **options)
    found = [getattr(result, name) for name in FIGURES]
    found += [getattr(part, name) for part in result.segments for name in ("rate", "tpr", "tnr")]
    for estimate in found:
        assert -1 <= estimate.low < estimate.high <= 1
        assert np.isnan(estimate.value) or holds(estimate, estimate.value)
    assert result.cost.low < result.cost.high or not result.counts.items


def test_doubt_that_no_label_bears_out_does_not_exclude_a_perfect_tnr():
    # The model doubts the flagged items with a low score. None has a label, and all are right.
    rng = np.random.default_rng(0)
    score = np.concatenate([rng.normal(size=1800), np.full(180, 3.0), np.full(20, -3.0)])
    frame = pd.DataFrame({"judge": [0] * 1800 + [1] * 200, "score": score})
    truth = (frame.judge == 1) | (score > 0.5)
    frame["human"] = truth.astype(float).where(
        (frame.index < 80) | frame.index.isin(range(1800, 1815))
    )
    result = validate(
        frame, judge="judge", human="human", evidence=["score"], sampling="by-verdict"
    )
    assert result.tnr.value < result.tnr.high == approx(1)


def test_a_total_that_no_answer_moves_has_no_width():
    frame = pd.DataFrame({"judge": np.arange(600) % 6, "human": np.arange(600) // 100})
    frame["human"] = frame.human.where(frame.index % 7 == 0)
    analysis = analyse(frame, judge="judge", human="human", positive=5, sampling="random")
    found = analysis.total(np.ones((6, 600))).estimate()
    assert (found.low, found.high) == approx((600, 600), rel=1e-4)


def test_paired_runs_keep_their_own_clusters():
    fine = simulated(1000, labels=1000).assign(group=np.arange(1000))
    coarse = fine.sort_values("truth", ignore_index=True).assign(group=np.arange(1000) // 50)
    options = {**COLUMNS, "cluster": "group"}
    _, paired = analyse_together([(fine, options), (coarse, options)], pair=True)
    alone = analyse(coarse, **options)
    assert width(paired.rate().estimate()) == approx(width(alone.rate().estimate()), rel=0.15)


def test_three_clusters_labelled_whole_are_worth_three_labels():
    frame = pd.DataFrame({"judge": 0, "human": np.nan, "group": np.arange(2000) // 20})
    frame.loc[:59, "human"] = 0
    result = validate(frame, **RANDOM, cluster="group")
    assert result.rate.high == approx(1 - 0.05 ** (1 / 3), abs=0.05)
    assert result.raw_rate.high == approx(1 - 0.05 ** (1 / 100), abs=0.005)
