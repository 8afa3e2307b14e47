"""The sums that a total T = Σ_items m_i + Σ_labels w_i (f_i(y_i) − m_i) is made of, by side.

m_i is the model's expectation of f_i. `least` and `most` are f_i's smallest and largest values over
the answers, and an item's span is their difference. `paths` turns these sums into draws.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING

import numpy as np

from trueup.validation.engine.draws import Draws
from trueup.validation.engine.paths import SIDES, Parts, by_side, draw_paths, over
from trueup.validation.engine.slips import moves
from trueup.validation.table.columns import Floats, Ints

if TYPE_CHECKING:
    from trueup.validation.engine.totals import Totals


@dataclass(frozen=True)
class Sums:
    totals: Totals
    value: Floats
    least: Floats  # over these very items, given their labels
    most: Floats
    supported: bool
    reach: tuple[float, float]  # over any items like them
    parts: Parts
    slips: Floats  # as `Slips.room`

    @cached_property
    def total(self) -> Draws:
        totals, parts = self.totals, self.parts
        if totals.design.scheme == "all" and totals.design.shown is None:
            # The judge adds nothing to a full set of labels.
            parts = Parts(*(part.sum(axis=1, keepdims=True) for part in parts))
        paths = draw_paths(parts, totals.bootstrap, totals.fraction is not None, True).sum(axis=1)
        paths += moves(self.slips.sum(axis=1))
        ends = (parts.items[1:] + parts.outside).sum(axis=1)
        for bound, further in enumerate((np.minimum, np.maximum)):
            # Where every label lies at one end, only the model's guess would rule that end out.
            if not parts.seen_gaps[bound].any():
                paths[bound] = further(paths[bound], ends[bound])
        paths = np.clip(paths, *self.reach)
        least, most = float(self.least.sum()), float(self.most.sum())
        if not self.supported:
            return Draws(nan, paths, least, most)
        return Draws(min(max(float(self.value.sum()), least), most), paths, *self.reach)

    def sides(self, lightest: Floats | float) -> list[Draws]:
        """The total's part on each side, whose unseen error weighs at least `lightest`.

        Ratios such as TPR are made of the parts, and would lose coverage to the full mid-p rule.
        """
        boot, scored = self.totals.bootstrap, self.totals.fraction is not None
        paths = draw_paths(self.parts, boot, scored, False, lightest) + moves(self.slips)
        values, paths = np.clip(self.value, self.least, self.most), np.clip(paths, *self.reach)
        return [Draws(float(values[side]), paths[:, side], *self.reach) for side in range(SIDES)]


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
        (items, shifted), labels = self._items(), _Labels(self)
        spread, gap_squares, largest, unusual = self._unseen_error(grows)
        # The least and most: ends x (covered by labels, or not) x sides.
        ends = items[1:].sum(axis=2).reshape(2, 2, SIDES)
        room, rise = ends[1, 0] - ends[0, 0], items[0, :SIDES].sum(axis=1) - ends[0, 0]
        corrected, drawn = self.expected.copy(), self._draw(items) * totals.bootstrap.rescale
        corrected[labels.at] = labels.corrected
        value = np.bincount(totals.side[self.pick], corrected, SIDES)
        return Sums(
            totals,
            value=value + shifted[:SIDES] + shifted[SIDES:],
            least=ends[0].sum(axis=0) + labels.sure_gaps[0],
            most=ends[1].sum(axis=0) - labels.sure_gaps[1],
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

    def _unseen_error(self, grows: bool) -> tuple[Floats, Floats, Floats, Floats]:
        """What sizes the error that no label has shown. With v the weight of an item's label:

        Σ v span²; Σ v (m − end)² for each end; the largest span; and `Parts.unusual`.
        """
        totals, group, span = self.totals, self.group, self.span
        typical, ends = totals.typical[self.pick], (self.least, self.most)
        (spread,) = by_side(group, [typical * span**2])
        gap_squares = by_side(group, (typical * (self.expected - end) ** 2 for end in ends))
        largest = np.zeros(2 * SIDES)
        np.maximum.at(largest, np.arange(2 * SIDES) if self.flat else group, span)
        stake = span  # of each item, or of its cluster
        if totals.clusters is not None:
            # Errors may come a cluster at a time, so the one not yet seen is that large.
            count = int(totals.clusters.max()) + 1
            unit = group * count + totals.clusters[self.pick]
            stake = np.bincount(unit, np.broadcast_to(span, len(group)))[unit]
            spread += totals.together * by_side(group, [span * (stake - span)])[0]
        unusual = np.zeros((3, SIDES))
        if grows and not self.flat:
            beyond = (stake * (end - end.sum() / len(totals.side)) for end in ends)
            unusual = by_side(group, (stake * term for term in (*beyond, span)))
        return spread, gap_squares, largest[:SIDES], unusual

    def _expectation(self, chances: Floats) -> Floats:
        return np.asarray(
            np.einsum("ki,ki->i", *np.broadcast_arrays(self.table, chances[:, self.pick]))
        )

    def _by_pool(self, values: Floats | None) -> Floats:
        pools = len(self.totals.bootstrap.weights)
        return np.bincount(self.key, values, 2 * SIDES * pools).reshape(-1, pools).astype(float)

    def _draw(self, sums: Floats) -> Floats:
        """Sums by pool -> by draw, without paying for the many that are empty."""
        boot = self.totals.bootstrap
        drawn = np.zeros((*sums.shape[:-1], boot.count))
        filled = sums.any(axis=-1)
        drawn[filled] = boot.draw(sums[filled])
        return drawn


class _Labels:
    """Σ w (f(y) − m), and how large the labels show errors to be. `Parts` has the formulas."""

    def __init__(self, of: Summing) -> None:
        totals, rows, boot = of.totals, of.rows, of.totals.bootstrap
        # Their places among the total's items.
        self.at = at = totals.design.rows if rows is None else np.flatnonzero(totals.weight[rows])
        source, own = at if rows is None else rows[at], np.zeros_like(at) if of.flat else at
        weight, truth, side = totals.weight[source], totals.truth[source], totals.side[source]
        table, least, most, span = of.table[:, own], of.least[own], of.most[own], of.span[own]
        settled, guess = truth >= 0, of.expected[at]
        self.informative = bool(span[settled].any())  # some are on items whose truth matters
        fraction = None if totals.fraction is None else totals.fraction[source]
        actual = np.where(settled, values_at(table, truth, fraction), guess)
        self.score_errors, self.slips = np.zeros((4, SIDES)), np.zeros((3, SIDES, 1))
        if fraction is not None:
            self.score_errors = _moments(weight * (actual - guess), weight * span * settled, side)
        low, high = (np.where(settled, actual, end) for end in (least, most))
        sure = gaps = settled * np.array([actual - least, most - actual])
        if totals.slips:
            slips = totals.slips.take(source)
            first = values_at(table, slips.first, slips.fraction)
            moved = None if fraction is None else weight * slips.extra * (actual - first)
            place, top = over(first - least, span), table.argmax(axis=0)
            self.slips = slips.room(weight * span, place, side, boot, top, moved)
            low, high, actual = (slips.corrected(now, first) for now in (low, high, actual))
            sure = gaps * ~slips.unsure
        # m + w (f(y) − m), arranged so that a label of weight 1 counts exactly as itself.
        self.corrected = actual + (weight - 1) * (actual - guess)
        terms = weight * np.array([low - guess, high - guess, span])
        slot = side.astype(np.intp) * boot.labelled + boot.pool[source]
        by_pool = np.array([np.bincount(slot, t, SIDES * boot.labelled) for t in terms], float)
        self.by_pool = by_pool.reshape(3, SIDES, boot.labelled)
        self.squares = by_side(side, [terms[2] * span, terms[2] ** 2])
        self.sure_gaps, self.weighted_gaps = by_side(side, sure), by_side(side, weight * gaps)


def _moments(errors: Floats, stakes: Floats, side: Ints) -> Floats:
    """What a score's errors share is corrected for, and so is no part of how they vary."""
    errors = errors - stakes * over(*by_side(side, [errors, stakes]))[side]
    return by_side(side, (way**p for p in (2, 3) for way in np.maximum([-errors, errors], 0)))
