"""The one engine: joint draws of any total Σ f_i(y_i), where y is the truth and f is known.

    T = Σ_items E f_i + Σ_labels w_i (f_i(y_i) − E f_i)

E is taken under a model that never saw the item's own label, so T is unbiased however poor the
model is (Särndal, Swensson and Wretman 1992, chapter 6). The draws are a Bayesian bootstrap of it
within each verdict, with one pseudo-label: toward the bound in half the draws, for the error not
yet seen, and away from it in the rest. On a plain count, that is the mid-p binomial interval.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trueup.validation.engine import score_errors
from trueup.validation.engine.bootstrap import Bootstrap
from trueup.validation.engine.draws import HIGH, Draws, ratio
from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.table.weights import Design

SIDES = 3  # a negative verdict, a positive one, neither
_OUT = np.array([-1, 1])[:, None, None]  # the way that each bound lies


@dataclass(frozen=True)
class _Sums:
    """A total's ingredients, by side. An item's span is its most less its least."""

    value: Floats
    least: Floats  # over these very items, given their labels
    most: Floats
    supported: bool
    reach: tuple[float, float]  # over any items like them
    parts: "_Parts"


class _Parts(NamedTuple):
    """What the draws are made of. Each is ... x sides x draws (or 1), and adds up over sides."""

    items: Floats  # expected, least and most, where labels cover the items
    outside: Floats  # least and most, where they do not
    labels: Floats  # weighted residuals low and high, and weighted spans
    settled: Floats  # the same, undrawn
    squares: Floats  # Σ span and Σ weight span² over items; Σ w span² and Σ (w span)² over labels
    gaps: Floats  # how far the items are expected to lie from their least, and from their most
    surprises: Floats  # Σ weight gap², for each of those
    seen: Floats  # the gaps that the weighted labels show
    largest: Floats  # the largest span, times Σ span
    unusual: Floats  # Σ span² (least − the run's mean least), likewise for the most, and Σ span²
    errors: Floats  # of a score: the moments of the labels' weighted errors


@dataclass(frozen=True)
class Totals:
    design: Design
    bootstrap: Bootstrap
    truth: Ints  # for each item; negative if it has no settled label
    belief: Floats  # answers x items: the model's chances, which add up to 1 for each item
    side: Ints  # for each item, 0 to SIDES − 1
    clusters: Ints | None = None
    holdout_weight: Floats | None = None  # how many items each one counts as, if not 1
    # Of a score: how far each item's truth lies from the first answer toward the second.
    fraction: Floats | None = None
    # If the judge graded a random sample: how many items each one stands for, 0 outside it. The sum
    # over items is then an estimate too. The design's weights are for the whole run all the same.
    expansion: Floats | None = None
    # If some evidence is known only on a smaller sample: what to add to `belief` in the sum over
    # items, so that it estimates the sum as if every item had that evidence.
    shift: Floats | None = None

    def total(self, table: ArrayLike, rows: Ints | None = None, *, grows: bool = False) -> Draws:
        """The total of `table` (answers x items, or one value an answer) over `rows`, or all.

        If it `grows`, the error not yet seen may be on a further item at stake. That does not suit
        the top of a ratio, whose bottom would lack the item.
        """
        return self.split(table, rows, grows=grows)[0]

    def split(
        self, table: ArrayLike, rows: Ints | None = None, *, grows: bool = False
    ) -> tuple[Draws, list[Draws]]:
        """The total, and its part on each side."""
        table = np.asarray(table, float).reshape(len(self.belief), -1)
        table = table if self.holdout_weight is None else table * self.holdout_weight
        if self.expansion is None:
            sums = self._sums(table, rows, grows)
        else:
            sums = self._expanded(table, self.expansion, rows, grows)
        # Ratios such as TPR are made of the parts, and would lose coverage to the full mid-p rule.
        apart, paths = self._paths(sums.parts)
        parts = [
            Draws(
                float(np.clip(sums.value[side], sums.least[side], sums.most[side])),
                np.clip(apart[:, side], *sums.reach),
                *sums.reach,
            )
            for side in range(SIDES)
        ]
        if self.design.scheme == "all" and self.design.shown is None:
            # The judge adds nothing to a full set of labels.
            _, paths = self._paths(_Parts(*(a.sum(axis=1, keepdims=True) for a in sums.parts)))
        least, most = float(sums.least.sum()), float(sums.most.sum())
        value = min(max(float(sums.value.sum()), least), most) if sums.supported else nan
        reach = sums.reach if sums.supported else (least, most)
        paths, ends = paths.sum(axis=1), (sums.parts.items[1:] + sums.parts.outside).sum(axis=1)
        for bound, further in enumerate((np.minimum, np.maximum)):
            # Where every label lies at one end, only the model's guess would rule that end out.
            if not sums.parts.seen[bound].any():
                paths[bound] = further(paths[bound], ends[bound])
        return Draws(value, np.clip(paths, *sums.reach), *reach), parts

    def mean(self, table: Floats, among: ArrayLike) -> Draws:
        """The mean of `table` over the items whose true answer is one of `among`."""
        among = np.asarray(among, float)[:, None]
        count = self.total(among)
        reach = float(table.min()), float(table.max())
        if not among[self.truth[self._settled], 0].any() or not count.value > 0:
            return Draws(nan, count.paths, *reach)
        value = float(np.clip(self.total(table * among).value / count.value, *reach))
        if np.isnan(value):
            return Draws(nan, count.paths, *reach)
        # Centred first, so that an unseen error moves the top and the bottom together.
        drift = ratio(self.total((table - value) * among), count, -np.inf, np.inf)
        return Draws(value, np.clip(value + drift.paths, *reach), *reach)

    def known(
        self, values: Floats | None, rows: Ints | None, unseen: float = 1.0, *, each: bool = True
    ) -> Draws:
        """A total that needs no label, of `values` (or of 1).

        Other traffic may hold `unseen` more: on `each` item of a cluster, or else once.
        """
        boot = self.bootstrap
        pool = boot.pool if rows is None else boot.pool[rows]
        for weights in (self.holdout_weight, self.expansion):
            if weights is not None:
                own = weights if rows is None else weights[rows]
                values = own if values is None else own * values
        if self.expansion is not None:
            unseen *= float(self.expansion @ self.expansion) / len(self.expansion)
        sums = np.bincount(pool, values, len(boot.weights)).astype(float)
        paths = np.tile(boot.draw(sums[None]) * boot.scale, (4, 1))
        paths[HIGH::2] += unseen * (self._cluster_size if each else 1) * boot.pseudo[-1]
        return Draws(float(sums.sum()), paths, 0.0, np.inf)

    def alone(self, hit: Mask, maybe: Mask | bool, among: Mask | bool = True) -> Draws:
        """How many items are like the labels in `hit`, by the weighted labels `among` alone.

        The arguments are masks over `design.rows`; `maybe` marks unresolved ones that might hit.
        """
        design, boot = self.design, self.bootstrap
        weights = (
            design.weights
            * among
            * (1 if self.holdout_weight is None else self.holdout_weight[design.rows])
        )
        size, covered = len(self.side), np.count_nonzero(design.typical)
        pool = boot.pool[design.rows]
        terms = np.array([weights * hit, weights * np.logical_or(hit, maybe), weights])
        settled = (weights * (self.truth[design.rows] >= 0)).sum()
        if not settled:
            return Draws(nan, np.zeros((4, len(boot.scale))) * nan, 0.0, size)
        low, high, whole = boot.draw(np.array([np.bincount(pool, t, boot.labelled) for t in terms]))
        unseen = boot.pseudo[-1] * (design.typical.sum() / covered + self.companions)
        fixed = np.tile(terms[:2].sum(axis=1, keepdims=True) / weights.sum(), len(unseen))
        paths = np.vstack([np.array([low, high + unseen]) / (whole + unseen), fixed]) * covered
        paths[HIGH::2] += size - covered
        return Draws(float(terms[0].sum() / settled) * size, paths, 0.0, size)

    def matrix(self, codes: Ints, count: int, rows: Ints | None = None) -> tuple[Ints, Floats]:
        """Labels and corrected items for each code (rows) and true answer (columns)."""
        inside = (
            np.ones(len(codes), bool) if rows is None else np.bincount(rows, None, len(codes)) > 0
        )
        used = inside[self.design.rows] & (self.truth[self.design.rows] >= 0)
        at, weights = self.design.rows[used], self.design.weights[used]
        answers = len(self.belief)
        if self.holdout_weight is not None:
            inside, weights = inside * self.holdout_weight, weights * self.holdout_weight[at]
        if self.expansion is not None:
            inside = inside * self.expansion
        cells = codes[at] * answers + self.truth[at]
        labels = np.bincount(cells, None, count * answers).reshape(count, answers)
        items = np.bincount(cells, weights, count * answers).reshape(count, answers).astype(float)
        for answer, belief in enumerate(self.belief):
            items[:, answer] += np.bincount(codes, self._summed[answer] * inside, count)
            items[:, answer] -= np.bincount(codes[at], weights * belief[at], count)
        if self.design.scheme == "all" and used.all():
            return labels, labels.astype(float)
        items = np.maximum(items, 0)
        sizes = np.where(labels.any(axis=1), np.bincount(codes, inside, count), nan)
        return labels, items * (sizes / np.maximum(items.sum(axis=1), 1e-300))[:, None]

    @cached_property
    def _summed(self) -> Floats:
        return self.belief if self.shift is None else self.belief + self.shift

    @cached_property
    def _settled(self) -> Ints:
        return np.asarray(self.design.rows[self.truth[self.design.rows] >= 0])

    @cached_property
    def _cluster_size(self) -> float:
        """Of the cluster that a typical item is in."""
        if self.clusters is None:
            return 1.0
        return float((np.bincount(self.clusters) ** 2).sum() / len(self.clusters))

    @property
    def companions(self) -> float:
        """The weight that the rest of its cluster adds to a label's, if they all err together."""
        return self._together * (self._cluster_size - 1)

    @cached_property
    def _together(self) -> float:
        return 1.0 if self.clusters is None else self.design.together(self.clusters)

    @cached_property
    def _weight(self) -> Floats:
        weight = np.zeros(len(self.side))
        weight[self.design.rows] = self.design.weights
        return self._within_sample(weight)

    @cached_property
    def _typical(self) -> Floats:
        return self._within_sample(self.design.typical)

    def _within_sample(self, weights: Floats) -> Floats:
        return weights if self.expansion is None else _over(weights, self.expansion)

    @cached_property
    def _group(self) -> Ints:
        """Each item's side, plus SIDES if no label covers it."""
        return np.asarray(self.side + SIDES * (self.design.typical == 0))

    @cached_property
    def _key(self) -> Ints:
        return np.asarray(self._group * len(self.bootstrap.weights) + self.bootstrap.pool)

    def _expanded(self, table: Floats, expansion: Floats, rows: Ints | None, grows: bool) -> _Sums:
        """The sums over the judge's sample. What is possible at all is known from every item."""
        sums, size = self._sums(table * expansion, rows, grows), len(expansion)
        pick = slice(None) if rows is None else rows
        least, most = (
            np.broadcast_to(end, size)[pick] for end in (table.min(axis=0), table.max(axis=0))
        )
        reach = size * float(least.min(initial=0)), size * float(most.max(initial=0))
        varies = most > least
        if sums.supported and (not varies.any() or expansion[pick] @ varies > 1e-3):
            return replace(sums, reach=reach)
        low, high = (np.full(SIDES, end.sum() / SIDES) for end in (least, most))
        return _Sums(np.full(SIDES, nan), low, high, False, reach, sums.parts)

    def _sums(self, table: Floats, rows: Ints | None, grows: bool) -> _Sums:
        boot, pools = self.bootstrap, len(self.bootstrap.weights)
        pick = slice(None) if rows is None else rows
        flat = table.shape[1] == 1
        table = table if flat else table[:, pick]
        key, group, belief = self._key[pick], self._group[pick], self.belief[:, pick]
        least, most = table.min(axis=0), table.max(axis=0)
        span = most - least
        expected = np.einsum("ki,ki->i", np.broadcast_to(table, belief.shape), belief)

        def by_pool(values: Floats | None) -> Floats:
            return np.bincount(key, values, 2 * SIDES * pools).reshape(-1, pools).astype(float)

        def by_side(values: Floats) -> Floats:
            return np.bincount(group, values, 2 * SIDES)[:SIDES].astype(float)

        ends = by_pool(None) * np.array([least, most])[..., None] if flat else None
        ends = np.array([by_pool(least), by_pool(most)]) if ends is None else ends
        items, moved = np.array([by_pool(expected), *ends]), np.zeros(2 * SIDES)
        if self.shift is not None:
            shift = by_pool(np.einsum("ki,ki->i", *np.broadcast_arrays(table, self.shift[:, pick])))
            items[0], moved = items[0] + shift, shift.sum(axis=1)
        typical = self._typical[pick]
        squares = by_side(typical * span**2)
        largest = np.zeros(2 * SIDES)
        np.maximum.at(largest, np.arange(2 * SIDES) if flat else group, span)
        surprises = [by_side(typical * (expected - end) ** 2) for end in (least, most)]
        stake = span  # of each item, or of its cluster
        if self.clusters is not None:
            # Errors may come a cluster at a time, so the one not yet seen is that large.
            count = int(self.clusters.max()) + 1
            spans = np.broadcast_to(span, len(key))
            unit = group * count + self.clusters[pick]
            shared = np.bincount(unit, spans, 2 * SIDES * count)
            pairs = (shared.reshape(-1, count)[:SIDES] ** 2).sum(axis=1) - by_side(spans**2)
            squares += self._together * pairs
            stake = shared[unit]
        unusual = np.zeros((3, SIDES))
        if grows and not flat:
            beyond = (stake * (end - end.sum() / len(self.side)) for end in (least, most))
            unusual[:] = [by_side(stake * term) for term in (*beyond, span)]

        at = self.design.rows if rows is None else np.flatnonzero(self._weight[rows])
        source = at if rows is None else rows[at]
        weight, truth, side = self._weight[source], self.truth[source], self.side[source]
        own = np.zeros_like(at) if flat else at
        settled, guess = truth >= 0, expected[at]
        actual = np.where(settled, table[np.maximum(truth, 0), own], guess)
        errors = np.zeros((4, SIDES))
        if self.fraction is not None:
            actual += self.fraction[source] * (table[1, own] - table[0, own])
            stakes = weight * span[own] * settled
            errors = score_errors.moments(weight * (actual - guess), stakes, side, SIDES)
        low, high = (np.where(settled, actual, end[own]) - guess for end in (least, most))
        terms = weight * np.array([low, high, span[own]])
        slot = side.astype(np.intp) * boot.labelled + boot.pool[source]
        labels = np.array([np.bincount(slot, term, SIDES * boot.labelled) for term in terms], float)
        labels = labels.reshape(3, SIDES, boot.labelled)
        # Arranged so that a label of weight 1 counts exactly as itself, with no rounding.
        expected[at] = actual + (weight - 1) * (actual - guess)

        drawn = self._draw(items)
        extent = items[1:].sum(axis=2).reshape(2, 2, SIDES)
        room, rise = extent[1, 0] - extent[0, 0], items[0, :SIDES].sum(axis=1) - extent[0, 0]
        gaps = settled * np.array([actual - least[own], most[own] - actual])

        def of_labels(*terms: Floats) -> Floats:
            return np.array([np.bincount(side, term, SIDES) for term in terms], float)

        size, known = len(self.side), of_labels(*gaps)
        heavy = of_labels(terms[2] * span[own], terms[2] ** 2)
        return _Sums(
            value=np.bincount(self.side[pick], expected, SIDES) + moved[:SIDES] + moved[SIDES:],
            least=extent[0].sum(axis=0) + known[0],
            most=extent[1].sum(axis=0) - known[1],
            supported=bool(span[own][settled].any() or not (len(key) and span.any())),
            reach=(size * float(least.min(initial=0)), size * float(most.max(initial=0))),
            parts=_Parts(
                items=drawn[:, :SIDES] * boot.scale,
                outside=drawn[1:, SIDES:] * boot.scale,
                labels=self._draw(labels),
                settled=labels.sum(axis=2, keepdims=True),
                squares=np.array([room, squares, *heavy])[..., None],
                gaps=np.maximum([rise, room - rise], 0)[..., None],
                seen=of_labels(*weight * gaps)[..., None],
                surprises=np.array(surprises)[..., None],
                largest=(room * largest[:SIDES])[None, :, None],
                unusual=unusual[..., None],
                errors=errors[..., None],
            ),
        )

    def _draw(self, sums: Floats) -> Floats:
        """Sums by pool -> by draw, without paying for the many that are empty."""
        drawn = np.zeros((*sums.shape[:-1], len(self.bootstrap.scale)))
        filled = sums.any(axis=-1)
        drawn[filled] = self.bootstrap.draw(sums[filled])
        return drawn

    def _paths(self, parts: _Parts) -> tuple[Floats, Floats]:
        """4 x sides x draws, as `Draws.paths`: for each side alone, and to be added up."""
        items, outside, labels, settled, squares, gaps, surprises, seen, largest, unusual, _ = parts
        boot = self.bootstrap
        expected, ends, room = items[0], items[1:], items[2] - items[1]
        drawn = expected + room * _over(labels[:2], labels[2])

        def pull(weight: Floats) -> Floats:
            return _over(weight, weight + labels[2])

        # The pseudo-label weighs what a label would, on the item where an error is likeliest to
        # hide, and no less than the item with most at stake: other traffic may hold one more such.
        # On a side with no label it takes the whole of the room.
        typical = _over(squares[1], squares[0])
        heavy = np.maximum(typical, _over(largest[0], squares[0]))
        # The model may be wrong about items unlike any that has a label. So the pseudo-label falls
        # on an item in proportion to its gap, which can make it worth more than at the mean gap.
        excess = np.clip(_over(surprises, gaps) - heavy * _over(gaps, squares[0]), 0, heavy)
        further = room * _over(excess, heavy)
        # Where few items carry the stakes, turning one of them is too little: other traffic may
        # hold one more, in place of an average item.
        one_more, left = _OUT * _over(unusual[:2], unusual[2]), _OUT * (ends - drawn)

        toward, back = np.ones((2, 1))
        if self.fraction is not None:
            toward, back = score_errors.sizes(parts.errors, heavy * _over(left + further, room))

        pseudo = boot.pseudo[: len(room)]
        share = pull(pseudo * heavy * toward)
        push = left * share
        push += np.minimum(further * share, np.maximum(left - push, 0))
        push = np.where(unusual[2] > 0, np.maximum(push, pseudo * one_more), push)
        apart = drawn + _OUT * push + outside
        # The one that pulls back is never heavier than the labels that point that way.
        repeat = boot.repeat[: len(room)] * np.minimum(typical * back, seen)
        together = apart + (ends[::-1] - drawn) * pull(repeat)
        # With every item labelled, the labels' noise would fall by the root of their weight.
        centre = expected + room * _over(settled[:2], settled[2])
        floor = centre + (drawn - centre) * np.sqrt(_over(squares[2], squares[3])) + outside
        return np.concatenate([apart, floor]), np.concatenate([together, floor])


def _over(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, or 0 where `bottom` is 0: there `top` is 0 too, but for rounding."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))
