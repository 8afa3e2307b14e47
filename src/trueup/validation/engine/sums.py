"""The sums that a total T = Σ_items m_i + Σ_labels w_i (f_i(y_i) − m_i) is made of, by side.

m_i is the model's expectation of f_i. `least` and `most` are f_i's smallest and largest values over
the answers, and an item's span is their difference. `paths` turns these sums into draws.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from trueup.validation.engine import score_errors
from trueup.validation.engine.paths import Parts, over
from trueup.validation.engine.slips import SIDES, Room
from trueup.validation.table.columns import Floats, Ints

if TYPE_CHECKING:
    from trueup.validation.engine.totals import Totals


@dataclass(frozen=True)
class Sums:
    value: Floats
    least: Floats  # over these very items, given their labels
    most: Floats
    supported: bool
    reach: tuple[float, float]  # over any items like them
    parts: Parts
    slips: Room | None = None


class _Labels(NamedTuple):
    at: Ints  # their places among the total's items
    corrected: Floats  # each one's m + w (f(y) − m)
    informative: bool  # some settled label is on an item whose truth matters
    by_pool: Floats  # Σ w (f(y) − m) with a skip at its least and at its most, and Σ w span
    squares: Floats  # Σ w span² and Σ (w span)²
    gaps: Floats  # Σ (f(y) − least) and Σ (most − f(y))
    weighted_gaps: Floats
    score_errors: Floats
    slips: Room | None


def values_at(table: Floats, truth: Ints, fraction: Floats | None) -> Floats:
    """f(y) for each column of `table`. It means nothing where the truth is not settled."""
    values = table[np.maximum(truth, 0), np.arange(len(truth))]
    return np.asarray(values if fraction is None else values + fraction * (table[1] - table[0]))


class Summing:
    """One total: of `table` (answers x items, or x 1) over `rows`, or all."""

    def __init__(self, totals: Totals, table: Floats, rows: Ints | None) -> None:
        self.totals, self.rows, self.flat = totals, rows, table.shape[1] == 1
        self.pick = pick = slice(None) if rows is None else rows
        self.table = table if self.flat else table[:, pick]
        self.key, self.group = totals.key[pick], totals.group[pick]
        self.least, self.most = self.table.min(axis=0), self.table.max(axis=0)
        self.span = self.most - self.least
        self.expected = self._expectation(totals.belief)

    def sums(self, grows: bool) -> Sums:
        totals, size = self.totals, len(self.totals.side)
        (items, shifted), labels = self._items(), self._labels()
        spread, gap_squares, largest, unusual = self._unseen_error(grows)
        # The least and most: ends x (covered by labels, or not) x sides.
        ends = items[1:].sum(axis=2).reshape(2, 2, SIDES)
        room, rise = ends[1, 0] - ends[0, 0], items[0, :SIDES].sum(axis=1) - ends[0, 0]
        corrected, drawn = self.expected.copy(), self._draw(items) * totals.bootstrap.scale
        corrected[labels.at] = labels.corrected
        value = np.bincount(totals.side[self.pick], corrected, SIDES)
        return Sums(
            value=value + shifted[:SIDES] + shifted[SIDES:],
            least=ends[0].sum(axis=0) + labels.gaps[0],
            most=ends[1].sum(axis=0) - labels.gaps[1],
            supported=labels.informative or not (len(self.key) and self.span.any()),
            reach=(size * float(self.least.min(initial=0)), size * float(self.most.max(initial=0))),
            parts=Parts(
                items=drawn[:, :SIDES],
                outside=drawn[1:, SIDES:],
                labels=self._draw(labels.by_pool),
                undrawn_labels=labels.by_pool.sum(axis=2, keepdims=True),
                label_squares=labels.squares[..., None],
                seen_gaps=labels.weighted_gaps[..., None],
                score_errors=labels.score_errors[..., None],
                spans=np.array([room, spread, room * largest])[..., None],
                gaps=np.maximum([rise, room - rise], 0)[..., None],
                gap_squares=gap_squares[..., None],
                unusual=unusual[..., None],
            ),
            slips=labels.slips,
        )

    def _items(self) -> tuple[Floats, Floats]:
        """Σ m, Σ least and Σ most, by group and pool. Then the part of Σ m due to `shift`."""
        if self.flat:
            ends = self._by_pool(None) * np.array([self.least, self.most])[..., None]
        else:
            ends = np.array([self._by_pool(self.least), self._by_pool(self.most)])
        items = np.array([self._by_pool(self.expected), *ends])
        if self.totals.shift is None:
            return items, np.zeros(2 * SIDES)
        shift = self._by_pool(self._expectation(self.totals.shift))
        items[0] += shift
        return items, shift.sum(axis=1)

    def _labels(self) -> _Labels:
        """Σ w (f(y) − m), and what the labels show of how large errors are."""
        totals, rows, table, boot = self.totals, self.rows, self.table, self.totals.bootstrap
        at = totals.design.rows if rows is None else np.flatnonzero(totals.weight[rows])
        source, own = at if rows is None else rows[at], np.zeros_like(at) if self.flat else at
        weight, truth, side = totals.weight[source], totals.truth[source], totals.side[source]
        least, most, span = self.least[own], self.most[own], self.span[own]
        settled, guess = truth >= 0, self.expected[at]
        fraction = None if totals.fraction is None else totals.fraction[source]
        actual = np.where(settled, values_at(table[:, own], truth, fraction), guess)
        errors = np.zeros((4, SIDES))
        if fraction is not None:
            stakes = weight * span * settled
            errors = score_errors.moments(weight * (actual - guess), stakes, side, SIDES)
        low, high = (np.where(settled, actual, end) for end in (least, most))
        gaps = settled * np.array([actual - least, most - actual])
        sure, room = gaps, None
        if totals.slips:
            slips = totals.slips.take(source)
            first = values_at(table[:, own], slips.first, slips.fraction)
            moved = None if fraction is None else weight * slips.extra * (actual - first)
            place, top = over(first - least, span), table[:, own].argmax(axis=0)
            room = slips.room(weight * span, place, side, boot, top, moved)
            low, high, actual = (slips.corrected(now, first) for now in (low, high, actual))
            sure = gaps * ~slips.unsure
        terms = weight * np.array([low - guess, high - guess, span])
        slot = side.astype(np.intp) * boot.labelled + boot.pool[source]
        by_pool = np.array([np.bincount(slot, t, SIDES * boot.labelled) for t in terms], float)

        def by_side(*terms: Floats) -> Floats:
            return np.array([np.bincount(side, term, SIDES) for term in terms], float)

        return _Labels(
            at=at,
            # Arranged so that a label of weight 1 counts exactly as itself, with no rounding.
            corrected=actual + (weight - 1) * (actual - guess),
            informative=bool(span[settled].any()),
            by_pool=by_pool.reshape(3, SIDES, boot.labelled),
            squares=by_side(terms[2] * span, terms[2] ** 2),
            gaps=by_side(*sure),
            weighted_gaps=by_side(*weight * gaps),
            score_errors=errors,
            slips=room,
        )

    def _unseen_error(self, grows: bool) -> tuple[Floats, Floats, Floats, Floats]:
        """What sizes the error that no label has shown. With v the weight of an item's label:

        Σ v span²; Σ v (m − end)² for each end; the largest span; and `Parts.unusual`.
        """
        totals, group, span = self.totals, self.group, self.span
        typical, ends = totals.typical[self.pick], (self.least, self.most)
        spread = self._by_side(typical * span**2)
        gap_squares = np.array([self._by_side(typical * (self.expected - e) ** 2) for e in ends])
        largest = np.zeros(2 * SIDES)
        np.maximum.at(largest, np.arange(2 * SIDES) if self.flat else group, span)
        stake = span  # of each item, or of its cluster
        if totals.clusters is not None:
            # Errors may come a cluster at a time, so the one not yet seen is that large.
            count = int(totals.clusters.max()) + 1
            spans = np.broadcast_to(span, len(group))
            unit = group * count + totals.clusters[self.pick]
            shared = np.bincount(unit, spans, 2 * SIDES * count)
            pairs = (shared.reshape(-1, count)[:SIDES] ** 2).sum(axis=1) - self._by_side(spans**2)
            spread += totals.together * pairs
            stake = shared[unit]
        unusual = np.zeros((3, SIDES))
        if grows and not self.flat:
            beyond = (stake * (end - end.sum() / len(totals.side)) for end in ends)
            unusual[:] = [self._by_side(stake * term) for term in (*beyond, span)]
        return spread, gap_squares, largest[:SIDES], unusual

    def _expectation(self, chances: Floats) -> Floats:
        return np.asarray(
            np.einsum("ki,ki->i", *np.broadcast_arrays(self.table, chances[:, self.pick]))
        )

    def _by_pool(self, values: Floats | None) -> Floats:
        pools = len(self.totals.bootstrap.weights)
        return np.bincount(self.key, values, 2 * SIDES * pools).reshape(-1, pools).astype(float)

    def _by_side(self, values: Floats) -> Floats:
        """Over the items that labels cover."""
        return np.bincount(self.group, values, 2 * SIDES)[:SIDES].astype(float)

    def _draw(self, sums: Floats) -> Floats:
        """Sums by pool -> by draw, without paying for the many that are empty."""
        boot = self.totals.bootstrap
        drawn = np.zeros((*sums.shape[:-1], len(boot.scale)))
        filled = sums.any(axis=-1)
        drawn[filled] = boot.draw(sums[filled])
        return drawn
