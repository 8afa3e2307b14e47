"""Forbidden mistakes: one-sided bounds on their rates, from the weighted labels alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, nan
from typing import Literal

import numpy as np
from scipy.special import betaincinv

from trueup.core.results import Estimate
from trueup.validation.engine.totals import Totals
from trueup.validation.table.columns import Floats
from trueup.validation.table.costs import Placed

MOST_LABELS = 10**9


@dataclass(frozen=True)
class Limit:
    """A forbidden mistake. Each end of `rate` is a one-sided 95% bound on its share of items.

    Attributes:
        decision, truth, where: the items that fall in the cell.
        limit: the largest share of all items that may fall in it.
        status: "met" if the upper bound is at or under the limit, "broken" if the lower bound is
            over it, else "not yet shown".
        labels_needed: further labels; None if settled, or if no number would do.
        absorbed_by, source: who pays, and where the number came from.
    """

    name: str
    decision: tuple[str, ...]
    truth: tuple[str, ...]
    where: dict[str, tuple[str, ...]]
    limit: float
    rate: Estimate
    status: Literal["met", "broken", "not yet shown"]
    labels_needed: int | None
    absorbed_by: str = ""
    source: str = ""


def check_limit(placed: Placed, totals: Totals, tail: float) -> Limit:
    """Clopper-Pearson at the labels' effective size (Korn and Graubard 1998), with one unseen
    mistake at the largest weight (Fay and Feuer 1997). With equal weights it is exact."""
    design, truth, clusters = totals.design, totals.truth, totals.clusters
    rows, weights = design.rows, design.weights
    settled = truth[rows] >= 0
    hit = placed.rows[rows] & settled & placed.truths[truth[rows]]
    maybe = hit | (placed.rows[rows] & ~settled)
    covered = design.typical > 0
    inside, outside = float(covered.mean()), float((placed.rows & ~covered).mean())
    assert placed.cell.limit is not None
    limit = placed.cell.limit
    if not settled.any():
        needed = _search(lambda n: (1 - limit) ** n <= tail)
        return verdict(placed, Estimate(nan, 0.0, 1.0), needed)

    unit = np.arange(len(rows)) if clusters is None else clusters[rows]
    unseen = design.largest.max(initial=1, where=placed.rows)
    if clusters is not None:
        sizes = np.bincount(clusters, placed.rows)
        unseen += design.together(clusters) * max((sizes**2).sum() / max(sizes.sum(), 1) - 1, 0)

    def upper(hits: Floats, others: Floats) -> tuple[float, float]:
        """The bound on the share of `hits`, and the effective sample size."""
        x, y = np.append(np.bincount(unit, hits), unseen), np.append(np.bincount(unit, others), 0)
        if not y.any():
            return 1.0, float(len(rows))
        whole = x.sum() + y.sum()
        mean = x.sum() / whole
        effective = mean * (1 - mean) * whole**2 / ((x * (1 - mean) - y * mean) ** 2).sum()
        return float(betaincinv(mean * effective, (1 - mean) * effective, 1 - tail)), effective - 1

    top, effective = upper(weights * maybe, weights * ~maybe)
    bottom = 1 - upper(weights * ~hit, weights * hit)[0]
    value = float((weights * hit).sum() / weights[settled].sum())
    if totals.slips:  # the checks move the rate, and each bound as far as they move a bootstrap's
        own = placed.rows[rows], maybe & ~hit, True, placed.truths
        plain = replace(totals, holdout_weight=None)
        before, after = (
            np.array([each.value, *each.bounds(tail)]) / len(truth)
            for each in (replace(plain, slips=None).alone(*own), plain.alone(*own))
        )
        value, bottom, top = np.clip(after - before + [value, bottom, top], 0, 1).tolist()
    rate = Estimate(value, min(bottom * inside, value), max(top * inside + outside, value))
    # Further labels are taken to show the same rates, and the same share of skips, as these.
    low, high = (float((weights * mask).sum() / weights.sum()) for mask in (hit, maybe))
    each = max(effective, 1e-9) / len(rows)

    def shown(labels: int) -> bool:
        n = labels * each
        top = betaincinv(high * n + 1, (1 - high) * n, 1 - tail) * inside + outside
        return bool(top <= limit or betaincinv(low * n, (1 - low) * n + 1, tail) * inside > limit)

    total = _search(shown)
    return verdict(placed, rate, None if total is None else max(total - len(rows), 1))


def verdict(placed: Placed, rate: Estimate, needed: int | None) -> Limit:
    cell = placed.cell
    assert cell.limit is not None
    status: Literal["met", "broken", "not yet shown"] = "not yet shown"
    if rate.high <= cell.limit:
        status, needed = "met", None
    elif rate.low > cell.limit:
        status, needed = "broken", None
    return Limit(
        placed.name,
        cell.decision,
        cell.truth,
        cell.where,
        cell.limit,
        rate,
        status,
        needed,
        cell.absorbed_by,
        cell.source,
    )


def _search(enough: Callable[[int], bool]) -> int | None:
    """The fewest labels that are enough."""
    low, high = 0, MOST_LABELS
    if not enough(high):
        return None
    while high - low > 1:
        middle = ceil((low + high) / 2)
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
