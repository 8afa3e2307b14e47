"""The allowance for an error not yet seen, against theory and by listing every possible sample."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import brentq
from scipy.stats import binom
from support.frames import counted, width

import trueup
from trueup import validate
from trueup.validation.engine.analysis import analyse_tables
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


def test_with_no_positive_on_either_verdict_the_bound_allows_for_one_on_both_at_once():
    # Each half has an exponential error in half the draws: P(sum > x) = (3 + x) exp(-x) / 4.
    x = brentq(lambda x: (3 + x) * np.exp(-x) / 4 - 0.025, 0, 10)
    assert rate(halves(100)).high == approx(x / 200, rel=0.08)


@pytest.mark.parametrize("labels", [1, 2])
def test_with_few_labels_the_bound_allows_for_one_on_each(labels):
    assert (1 - rate(halves(labels)).high) ** (2 * labels) <= 0.06


def test_evidence_that_predicts_the_truth_is_doubted_as_much_as_a_verdict():
    truth = np.arange(20_000) % 2
    frame = pd.DataFrame({"judge": np.arange(20_000) // 2 % 2, "helper": truth})
    frame["human"] = pd.Series(truth).where(frame.index < 200)
    helped = validate(frame, **BY_VERDICT, evidence=["helper"]).rate
    direct = validate(frame.assign(judge=truth), **BY_VERDICT).rate
    assert width(direct) < width(helped)


@pytest.mark.slow
def test_exact_coverage_with_ten_labels_on_each_verdict():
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


def test_tpr_allows_for_misses_where_a_sample_aimed_at_the_cost_has_few_labels():
    """Nine in ten misses have the decision yes, whose mistakes are cheap: it gets 7 labels."""
    cells = [{"decision": 1 - y, "truth": y, "cost": 20_000 if y else 200} for y in (0, 1)]
    options = {"judge": "judge", "costs": {"decision": "agent", "cell": cells}}
    held = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth = rng.random(5000) < 0.1
        judge, agent = truth ^ (rng.random((2, 5000)) < np.where(truth, 0.1, 0.05))
        frame = pd.DataFrame({"judge": judge, "agent": agent}).astype(int)
        frame = trueup.sample(frame, 400, seed=seed, **options)
        frame["human"] = np.where(frame["selected"], truth, np.nan)
        tpr = trueup.validate(frame, human="human", **options).tpr
        held += tpr.low <= 0.9 <= tpr.high
    assert held >= 29
