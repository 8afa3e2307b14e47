import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from support.frames import holds, width

import trueup
from trueup import InputError
from trueup.validation.decisions.recalibration import isotonic, platt

COSTS = {"answer": [0, 10], "notify": [3, 0]}


def scored(size, slope=1.0, seed=0):
    rng = np.random.default_rng(seed)
    odds = rng.normal(-0.5, 1.5, size)
    return expit(slope * odds), (rng.random(size) < expit(odds)) * 1


@pytest.mark.slow
def test_weighted_figures_match_their_definitions():
    p, y = scored(120, 2)
    inclusion = np.random.default_rng(1).uniform(0.05, 1, 120)
    w = 1 / inclusion / (1 / inclusion).sum()
    result = trueup.calibration(p, y, inclusion=inclusion)
    bins = np.minimum(p * 10, 9).astype(int)
    assert result.ece.value == pytest.approx(np.abs(np.bincount(bins, w * (y - p))).sum())
    assert result.brier.value == pytest.approx(w @ (p - y) ** 2)
    given = np.where(y, p, 1 - p).clip(0.001, 0.999)
    assert result.cross_entropy.value == pytest.approx(-w @ np.log2(given))
    assert sum(b.share * abs(b.rate.value - b.score) for b in result.bins) == pytest.approx(
        result.ece.value
    )
    for point in result.precision_recall:
        flagged = p >= point.threshold
        assert point.precision.value == pytest.approx(w @ (y * flagged) / (w @ flagged))
        assert point.recall.value == pytest.approx(w @ (y * flagged) / (w @ y))

    # Rows with neither a label nor an inclusion change none of it.
    gap = [np.nan] * 50
    longer = np.append(p, [0.9] * 50), np.append(y, gap)
    same = trueup.calibration(*longer, inclusion=np.append(inclusion, gap))
    assert same.brier.value == pytest.approx(result.brier.value)


@pytest.mark.slow
def test_the_brier_interval_has_the_textbook_width():
    p, y = scored(2000)
    error = ((p - y) ** 2).std() / np.sqrt(2000)
    assert width(trueup.calibration(p, y).brier) == pytest.approx(2 * 1.96 * error, rel=0.08)


@pytest.mark.slow
def test_noise_is_not_called_miscalibration():
    fine, sure = (trueup.calibration(*scored(600, slope)) for slope in (1, 4))
    assert fine.ece.value > 0.02 and fine.ece.low == 0
    assert "the true error may be 0" in " ".join(str(fine).split())
    assert sure.ece.low > 0.05
    assert sure.held_out["platt"].brier_change.high < 0


@pytest.mark.slow
def test_the_cheapest_threshold_is_the_cheapest_of_all():
    p, y = scored(300, 3)
    (costs,) = trueup.calibration(p, y, costs=COSTS).decisions

    def cost(cut):
        return np.where(p >= cut, 3 * (1 - y), 10 * y).mean()

    assert cost(costs.cheapest) == pytest.approx(min(map(cost, [*p, 2])))
    assert [c.cost.value for c in costs.curve] == pytest.approx(
        [cost(c.threshold) for c in costs.curve]
    )
    assert costs.thresholds[0].value == pytest.approx(3 / 13)
    assert costs.cost.value == pytest.approx(cost(3 / 13))


def test_platt_recovers_a_logistic_distortion():
    p, y = scored(20_000, 3)
    grid = expit(np.linspace(-4, 4, 9))
    assert platt(p, y, np.ones(len(p)))(grid) == pytest.approx(expit(logit(grid) / 3), abs=0.02)


def test_a_few_certain_scores_do_not_flatten_platt():
    p, y = scored(500)
    p[:6], y[:6] = 0, [0, 0, 0, 0, 1, 1]
    assert platt(p, y, np.ones(500))(np.array([0.1, 0.9])) == pytest.approx([0.1, 0.9], abs=0.08)


def test_a_weight_counts_as_repeats_in_isotonic():
    p, y = scored(40)
    times, grid = np.arange(40) % 3 + 1, np.linspace(0, 1, 21)
    repeated = isotonic(p.repeat(times), y.repeat(times), np.ones(times.sum()))
    assert isotonic(p, y, times * 1.0)(grid) == pytest.approx(repeated(grid))


@pytest.mark.slow
def test_maps_are_scored_only_on_labels_that_they_never_saw():
    rng = np.random.default_rng(0)
    # A cluster's items share a score and a label, and nothing else can be learnt.
    p, y = rng.random(15).repeat(8), (np.arange(15) % 2).repeat(8)
    leaky, fair = (
        trueup.calibration(p, y, cluster=cluster).held_out["isotonic"].brier.value
        for cluster in (None, np.arange(120) // 8)
    )
    assert leaky < fair - 0.03

    p, y = scored(100)
    split = np.where(np.arange(100) < 50, "dev", "Test")
    one, other = (
        trueup.calibration(p, truth, split=split)
        for truth in (y, np.where(split == "dev", y, 1 - y))
    )
    assert one.held_out["platt"].curve == other.held_out["platt"].curve
    assert one.held_out["raw"].brier.value == pytest.approx(((p - y) ** 2)[50:].mean())


@pytest.mark.parametrize(
    ("low", "high", "lost"), [(4, 9, ["answer"]), (0, 2, ["notify"]), (1, 9, [])]
)
def test_a_map_that_cannot_reach_a_threshold(low, high, lost):
    truth = np.tile(np.r_[np.arange(10) < low, np.arange(10) < high], 2)
    result = trueup.calibration(np.tile(np.repeat([0.1, 0.9], 10), 2), truth, costs=COSTS)
    found = result.decisions[0].held_out["isotonic"].unreachable
    assert [each.action for each in found] == lost
    assert ("can never choose" in " ".join(str(result).split())) == bool(lost)


@pytest.mark.slow
def test_a_contested_cost_is_shown_at_both_ends():
    p, y = scored(100)
    cells = [{"decision": 0, "truth": 1, "cost": [1, 9]}, {"decision": 1, "truth": 0, "cost": 1}]
    result = trueup.calibration(p, y, costs={"decision": "says", "cell": cells})
    assert {d.end: d.thresholds[0].value for d in result.decisions} == pytest.approx(
        {"low": 0.5, "high": 0.1}
    )
    assert "at the high price" in result.to_html()


@pytest.mark.slow
def test_skips_widen_and_missing_scores_are_counted():
    p, y = scored(200)
    clean = trueup.calibration(p, y)
    skipped = trueup.calibration(p, np.where(np.arange(200) < 30, "skipped", y))
    assert skipped.basis.unresolved == 30 and holds(skipped.brier, clean.brier.value)
    assert width(skipped.brier) > 2 * width(clean.brier)
    partial = trueup.calibration(np.where(np.arange(200) < 30, np.nan, p), y)
    assert partial.basis.unscored == 30
    assert partial.brier.value == pytest.approx(((p - y) ** 2)[30:].mean())


@pytest.mark.slow
@pytest.mark.parametrize(("p", "y"), [([0.5], [1]), ([0, 0, 1], [0, 0, 1]), ([0.3] * 40, [0] * 40)])
def test_tiny_and_one_sided_sets(p, y):
    result = trueup.calibration(p, y)
    assert list(result.held_out) == ["raw"] and result.ece.high > 0.3
    assert "too few" in result.to_html()


@pytest.mark.parametrize(
    ("score", "truth", "options", "message"),
    [
        ([0.1, 70], [0, 1], {}, "row 1: 70 is not a probability"),
        ([0.1, 0.7], [0], {}, "one score and one truth"),
        ([], [], {}, "no rows"),
        ([0.1, 0.7], ["no", "yes"], {}, "positive"),
        ([0.1, 0.7], [0, None], {}, "say how the labelled items were chosen"),
        ([0.1, 0.7], [None, None], {}, "no settled label"),
        ([0.1, 0.7], [0, 1], {"sampling": "by-truth"}, "real mix of cases"),
        ([0.1, 0.7], [0, 1], {"inclusion": [0, 1]}, "row 0: give an inclusion"),
        ([0.1, 0.7], [0, 1], {"split": ["a", "b"]}, 'both in "test"'),
        ([0.1, 0.7], [0, 1], {"split": ["a", "test"], "cluster": [1, 1]}, "Split by cluster"),
        ([0.1, 0.7], [0, 1], {"bins": 0}, "bins"),
        (pd.Series([0.1]), pd.Series([1], index=[5]), {}, "different indexes"),
        ([0.1] * 60 + [0.9] * 60, [None] * 60 + [1] * 60, {"sampling": "random"}, "cannot explain"),
    ],
)
def test_bad_input(score, truth, options, message):
    with pytest.raises(InputError, match=message):
        trueup.calibration(score, truth, **options)


@pytest.mark.parametrize("size", [3, 5, 10])
def test_a_small_bin_has_the_mid_p_binomial_bound(size):
    found = trueup.calibration([0.05] * size + [0.95] * 200, [0] * size + [1] * 190 + [0] * 10)
    assert found.bins[0].rate.high == pytest.approx(1 - 0.05 ** (1 / size), abs=0.02)
