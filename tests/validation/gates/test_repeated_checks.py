import gates as benchmark
import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import multivariate_normal

from trueup.validation.gates.repeated_checks import FIRST, LAST, MIDWAY, Look, Looks


def bounds(counts):
    return np.array([-ndtri(Looks.at(counts[: k + 1]).tail) for k in range(len(counts))])


@pytest.mark.parametrize("counts", [[100, 200], [20, 500], [100, 110, 400], [50, 100, 200, 400]])
def test_the_risk_spent_is_that_of_the_joint_normal(counts):
    shared = np.sqrt(np.minimum.outer(counts, counts) / np.maximum.outer(counts, counts))
    risk = 1 - multivariate_normal(cov=shared, seed=0).cdf(bounds(counts))
    assert risk == pytest.approx(LAST - (LAST - FIRST) * (counts[0] / counts[-1]) ** 0.5, abs=1e-3)


@pytest.mark.slow
def test_checking_after_every_single_label_stays_under_five_percent():
    rng, counts = np.random.default_rng(1), [100, 150, 300, 600, 1200, 2500]
    limit = np.full(2500, -ndtri(MIDWAY))
    limit[np.array(counts) - 1] = bounds(counts)
    limit *= np.sqrt(np.arange(1, 2501))
    passed = [
        (rng.standard_normal((2000, 2500), np.float32).cumsum(axis=1) > limit)[:, 9:].any(axis=1)
        for _ in range(10)
    ]
    assert 0.035 < np.mean(passed) < 0.05


def test_a_fresh_sample_shares_nothing_with_the_labels_that_it_sets_aside():
    due = (LAST - FIRST) * (1 - 3**-0.5)
    assert Looks.at([100], [200]).tail == pytest.approx(due / (1 - FIRST), abs=5e-4)
    assert Looks.at([100], [200]).tail < Looks.at([100, 300]).tail


def test_two_runs_have_a_look_whenever_either_finishes_a_batch():
    old = Looks((Look(1, 1, 0), Look(2, 2, 0.5), Look(9, 1.5, 2 / 3)))
    new = Looks((Look(5, 1, 0),))
    assert [look.made for look in Looks.together([old, new]).past] == [5, 9]
    assert Looks.together([old, old]) == old


@pytest.mark.slow
def test_topping_up_until_it_passes_fools_a_plain_bound_and_not_the_gate():
    found = benchmark.simulate("Rate, 12 rounds of 50", 40)
    assert found["wrong"] <= 0.05 < found["unspent"]
    assert found["clear"] >= 0.8
