"""The allowance for an error not yet seen, against theory and by listing every possible sample."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binom
from support.frames import counted, width

from trueup import validate
from trueup.validation.engine.analysis import analyse_tables
from trueup.validation.engine.bootstrap import IN_TURN, bootstraps
from trueup.validation.table.spec import LabelledTable, TableSpec

BY_VERDICT = {"judge": "judge", "human": "human", "sampling": "by-verdict"}


def halves(labels, found=(0, 0), size=4000):
    """Each verdict has half of the items and `labels` labels, of which `found` are positive."""
    groups = [
        group
        for said, k in enumerate(found)
        for group in ((k, said, 1), (labels - k, said, 0), (size // 2 - labels, said, None))
    ]
    return counted("judge human", *groups)


def rate(frame):
    return analyse_tables([LabelledTable(frame, TableSpec(**BY_VERDICT))])[0].rate().estimate()


def test_the_verdicts_take_turns_and_each_keeps_the_mid_p_weights():
    (boot,) = bootstraps([np.arange(10)], [np.arange(3)], seed=0)
    assert ((boot.pseudo[0] > 0) != (boot.pseudo[IN_TURN] > 0)).all()
    assert ((boot.pseudo[IN_TURN] > 0) != (boot.repeat[IN_TURN] > 0)).all()
    assert np.array_equal(np.sort(boot.pseudo[IN_TURN]), np.sort(boot.pseudo[0]))


def test_with_no_positive_on_either_verdict_the_bound_allows_for_one():
    # Clopper and Pearson's bound on one half. An error on each at once would add an eighth.
    assert rate(halves(100)).high == approx((1 - 0.025 ** (1 / 100)) / 2, rel=0.06)


@pytest.mark.parametrize("labels", [1, 2])
def test_with_few_labels_the_bound_allows_for_one_on_each(labels):
    assert (1 - rate(halves(labels)).high) ** (2 * labels) <= 0.06


def test_evidence_that_predicts_the_truth_is_doubted_as_much_as_a_verdict():
    truth = np.arange(20_000) % 2
    frame = pd.DataFrame({"judge": np.arange(20_000) // 2 % 2, "helper": truth})
    frame["human"] = pd.Series(truth).where(frame.index < 200)
    helped = validate(frame, **BY_VERDICT, evidence=["helper"]).rate
    direct = validate(frame.assign(judge=truth), **BY_VERDICT).rate
    assert width(direct) < width(helped) < 1.2 * width(direct)


@pytest.mark.slow
def test_exact_coverage_with_the_fewest_labels_that_take_turns():
    counts = np.arange(11)
    found = [[rate(halves(10, (a, b))) for b in counts] for a in counts]
    low, high = (
        np.array([[getattr(e, end) for e in row] for row in found]) for end in ("low", "high")
    )
    shares = np.linspace(0.005, 0.995, 45)
    covered = np.array(
        [
            binom.pmf(counts, 10, p)
            @ ((2 * low <= p + q) & (p + q <= 2 * high))
            @ binom.pmf(counts, 10, q)
            for p in shares
            for q in shares
        ]
    )
    # A count is discrete, so the mid-p interval itself falls to 92% at a few true rates.
    assert covered.min() >= 0.92 and np.quantile(covered, 0.01) >= 0.93
    assert covered.mean() <= 0.975
