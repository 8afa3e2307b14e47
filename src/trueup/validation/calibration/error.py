"""How far probabilities are from the truth."""

from dataclasses import dataclass, replace

import numpy as np

from trueup.core.results import Estimate
from trueup.validation.decisions.problem import Problem
from trueup.validation.decisions.scoring import StateScorer, chance_of_positive
from trueup.validation.table.columns import Floats, Ints


@dataclass(frozen=True)
class Bin:
    """One point of the reliability diagram.

    Attributes:
        low, high: the bin's edges. It holds its left edge.
        share: of the items.
        score: their mean score.
        rate: of true positives among them.
    """

    low: float
    high: float
    labels: int
    share: float
    score: float
    rate: Estimate


def losses(problem: Problem, scorer: StateScorer, clip: float) -> tuple[Floats, Floats]:
    """Rows x states: the squared error, and the surprise in bits."""
    p, y = chance_of_positive(problem, scorer)
    return (p - y) ** 2, -np.log2(np.where(y > 0, p, 1 - p).clip(clip, 1 - clip))


def reliability(problem: Problem, scorer: StateScorer, bins: int) -> tuple[Bin, ...]:
    p, y = chance_of_positive(problem, scorer)
    place, truth = _binned(p, bins), scorer.totals.truth
    mass = scorer.mass * (truth < scorer.states)
    found = []
    for b in np.unique(place[(mass > 0) & (truth >= 0)]).tolist():
        own = mass * (place == b)
        labels, share = int(np.count_nonzero(own[truth >= 0])), float(own.sum() / mass.sum())
        score, rate = float(np.average(p[:, 0], weights=own)), scorer.mean(y, own[:, None] > 0)
        found.append(Bin(b / bins, (b + 1) / bins, labels, share, score, rate.estimate()))
    return tuple(found)


def ece(problem: Problem, scorer: StateScorer, bins: int) -> Estimate:
    """Expected calibration error, Σ_b |g_b|, where g_b is the mean of (y − p) · [p in bin b].

    The value is the usual one, and noise inflates it: a gap near 0 adds |noise| whichever way the
    noise falls, so a plain bootstrap would never reach 0. The interval is that of the signed sum
    Σ sign(ĝ_b) · g_b, with that inflation taken off each draw of its low end.
    """
    p, y = chance_of_positive(problem, scorer)
    place = _binned(p, bins)
    signs, inflation = np.ones(bins), 0.0
    for b in np.unique(place[scorer.mass > 0]):
        gap = scorer.mean((y - p) * (place == b)[:, None])
        if gap.supported:
            signs[b] = 1 if gap.value >= 0 else -1
            noise = signs[b] * (gap.low + gap.high) / 2
            noise -= noise.mean()
            least = max(abs(gap.value) - 3 * noise.std(), 0)  # that the true gap is likely to be
            inflation += 2 * np.maximum(noise - least, 0)
    signed = scorer.mean((y - p) * signs[place, None])
    if not signed.supported:
        return Estimate(signed.value, 0.0, 1.0)
    plain, deflated = signed.estimate(), replace(signed, paths=signed.paths - inflation).estimate()
    # A sign may be wrong, so the error not yet seen counts upward whichever way it points.
    high = max(plain.high, 2 * plain.value - plain.low)
    return Estimate(plain.value, max(deflated.low, 0.0), min(high, 1.0))


def _binned(p: Floats, bins: int) -> Ints:
    """Bins hold their left edge, even where floating point puts 0.29 × 100 just under 29."""
    return np.minimum(p[:, 0] * bins + 1e-9, bins - 1).astype(np.intp)
