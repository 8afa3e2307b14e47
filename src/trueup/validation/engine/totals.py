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

import numpy as np
from numpy.typing import ArrayLike

from trueup.validation.engine.bootstrap import Bootstrap
from trueup.validation.engine.draws import HIGH, Draws, ratio
from trueup.validation.engine.paths import Parts, draw_paths, over
from trueup.validation.engine.slips import SIDES, Slips
from trueup.validation.engine.sums import Summing, Sums
from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.table.weights import Design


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
    slips: Slips | None = None  # None if every label is settled

    def total(self, table: ArrayLike, rows: Ints | None = None, *, grows: bool = False) -> Draws:
        """The total of `table` (answers x items, or one value an answer) over `rows`, or all.

        If it `grows`, the error not yet seen may be on a further item at stake. That does not suit
        the top of a ratio, whose bottom would lack the item.
        """
        return self.split(table, rows, grows=grows)[0]

    def split(
        self,
        table: ArrayLike,
        rows: Ints | None = None,
        *,
        grows: bool = False,
        strata: Ints | None = None,
    ) -> tuple[Draws, list[Draws]]:
        """The total, and its part on each side.

        In the parts of a count, the unseen error may lie in whichever of the `strata` has the
        fewest labels for its size.
        """
        table = np.asarray(table, float).reshape(len(self.belief), -1)
        table = table if self.holdout_weight is None else table * self.holdout_weight
        if self.expansion is None:
            sums = Summing(self, table, rows).sums(grows)
        else:
            sums = self._expanded(table, self.expansion, rows, grows)
        # Ratios such as TPR are made of the parts, and would lose coverage to the full mid-p rule.
        scored = self.fraction is not None
        by_side, paths = draw_paths(sums.parts, self.bootstrap, scored)
        if strata is not None:
            heavier = sums.parts.weighing(self._heaviest(strata, rows))
            by_side = draw_paths(heavier, self.bootstrap, scored)[0]
        if sums.slips:
            by_side += np.stack([sums.slips.moves(side) for side in range(SIDES)], axis=1)
        parts = [
            Draws(
                float(np.clip(sums.value[side], sums.least[side], sums.most[side])),
                np.clip(by_side[:, side], *sums.reach),
                *sums.reach,
            )
            for side in range(SIDES)
        ]
        if self.design.scheme == "all" and self.design.shown is None:
            # The judge adds nothing to a full set of labels.
            merged = Parts(*(part.sum(axis=1, keepdims=True) for part in sums.parts))
            _, paths = draw_paths(merged, self.bootstrap, scored)
        least, most = float(sums.least.sum()), float(sums.most.sum())
        value = min(max(float(sums.value.sum()), least), most) if sums.supported else nan
        reach = sums.reach if sums.supported else (least, most)
        paths, ends = paths.sum(axis=1), (sums.parts.items[1:] + sums.parts.outside).sum(axis=1)
        if sums.slips:
            paths += sums.slips.moves()
        for bound, further in enumerate((np.minimum, np.maximum)):
            # Where every label lies at one end, only the model's guess would rule that end out.
            if not sums.parts.seen_gaps[bound].any():
                paths[bound] = further(paths[bound], ends[bound])
        return Draws(value, np.clip(paths, *sums.reach), *reach), parts

    def mean(self, table: Floats, among: ArrayLike) -> Draws:
        """The mean of `table` over the items whose true answer is one of `among`."""
        among = np.asarray(among, float)[:, None]
        count = self.total(among)
        reach = float(table.min()), float(table.max())
        if not among[self.truth[self._settled], 0].any():
            return Draws(nan, count.paths, *reach)
        return self.ratio(table, among, count, reach)

    def ratio(
        self,
        table: Floats,
        among: Floats | Mask | float,
        count: Draws,
        reach: tuple[float, float],
        rows: Ints | None = None,
    ) -> Draws:
        """The mean of `table`, weighted by `among`, whose total is `count`.

        It is drawn as R + T((table − R) among) / count, so that an unseen error moves the top and
        the bottom together.
        """
        total = self.total(table * among, rows)
        if not (total.supported and count.value > 0):
            return Draws(nan, total.paths, *reach)
        value = float(np.clip(total.value / count.value, *reach))
        drift = ratio(self.total((table - value) * among, rows), count, -np.inf, np.inf)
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

    def alone(
        self, hit: Mask, maybe: Mask | bool, among: Mask | bool = True, kind: Mask | None = None
    ) -> Draws:
        """How many items are like the labels in `hit`, by the weighted labels `among` alone.

        These are masks over `design.rows`; `maybe` marks unresolved ones that might hit. With a
        `kind` of answer, only the labels whose truth is of that kind hit.
        """
        design, boot = self.design, self.bootstrap
        weights = self.label_weights * among
        size, covered = len(self.side), np.count_nonzero(design.typical)
        pool = boot.pool[design.rows]
        truth = self.truth[design.rows]
        sure = hit if kind is None else hit & (truth >= 0) & kind[truth]
        terms = np.array([weights * sure, weights * (sure | maybe), weights])
        settled = (weights * (truth >= 0)).sum()
        if not settled:
            return Draws.unknown(len(boot.scale), 0.0, size)
        low, high, whole = boot.draw(np.array([np.bincount(pool, t, boot.labelled) for t in terms]))
        unseen = boot.pseudo[-1] * (design.typical.sum() / covered + self.companions)
        fixed = np.tile(terms[:2].sum(axis=1, keepdims=True) / weights.sum(), len(unseen))
        paths = np.vstack([np.array([low, high + unseen]) / (whole + unseen), fixed]) * covered
        paths[HIGH::2] += size - covered
        found = Draws(float(terms[0].sum() / settled) * size, paths, 0.0, size)
        if kind is None or not self.slips:
            return found
        moved = self.slipped(weights * hit, kind) * float(covered / weights.sum())
        return (found + moved).clipped()

    def slipped(self, stakes: Floats, kind: Mask) -> Draws:
        """What slips add to the total of `stakes`, over the labels whose answer is of this kind."""
        assert self.slips
        rows, boot = self.design.rows, self.bootstrap
        slips, truth = self.slips.take(rows), self.truth[rows]
        now = np.where(truth >= 0, kind[truth], nan)
        return slips.added(stakes, now, kind[slips.first], self.side[rows], boot.pool[rows], boot)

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
        items = self.cells(codes, count, at, weights)
        for answer, belief in enumerate(self.belief):
            items[:, answer] += np.bincount(codes, self._summed[answer] * inside, count)
            items[:, answer] -= np.bincount(codes[at], weights * belief[at], count)
        if self.design.scheme == "all" and used.all() and not self.slips:
            return labels, labels.astype(float)
        items = np.maximum(items, 0)
        sizes = np.where(labels.any(axis=1), np.bincount(codes, inside, count), nan)
        return labels, items * (sizes / np.maximum(items.sum(axis=1), 1e-300))[:, None]

    def cells(self, codes: Ints, count: int, rows: Ints, weights: Floats) -> Floats:
        """The weight of these settled labels, for each code (rows) and true answer (columns)."""
        found = np.zeros((count, len(self.belief)))
        moved = weights * (self.slips.extra[rows] if self.slips else 0)
        np.add.at(found, (codes[rows], self.truth[rows]), weights + moved)
        if self.slips:
            np.add.at(found, (codes[rows], self.slips.first[rows]), -moved)
        return found

    @cached_property
    def label_weights(self) -> Floats:
        """For each of `design.rows`: how many items it counts as."""
        weights, held_out = self.design.weights, self.holdout_weight
        return weights if held_out is None else weights * held_out[self.design.rows]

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
        return self.together * (self._cluster_size - 1)

    @cached_property
    def together(self) -> float:
        return 1.0 if self.clusters is None else self.design.together(self.clusters)

    @cached_property
    def weight(self) -> Floats:
        weight = np.zeros(len(self.side))
        weight[self.design.rows] = self.design.weights
        return self._within_sample(weight)

    @cached_property
    def typical(self) -> Floats:
        return self._within_sample(self.design.typical)

    def _heaviest(self, strata: Ints, rows: Ints | None) -> Floats:
        """For each side, the most items that a typical label of one stratum counts as."""
        pick, count = slice(None) if rows is None else rows, int(strata.max()) + 1
        cell = self.group[pick].astype(np.intp) * count + strata[pick]
        size, weight = (
            np.bincount(cell, each, 2 * SIDES * count).reshape(-1, count)[:SIDES].astype(float)
            for each in (None, self.design.typical[pick])
        )
        return np.asarray(np.minimum(over(weight, size), size).max(axis=1))

    def _within_sample(self, weights: Floats) -> Floats:
        return weights if self.expansion is None else over(weights, self.expansion)

    @cached_property
    def group(self) -> Ints:
        """Each item's side, plus SIDES if no label covers it."""
        return np.asarray(self.side + SIDES * (self.design.typical == 0))

    @cached_property
    def key(self) -> Ints:
        return np.asarray(self.group * len(self.bootstrap.weights) + self.bootstrap.pool)

    def _expanded(self, table: Floats, expansion: Floats, rows: Ints | None, grows: bool) -> Sums:
        """The sums over the judge's sample. What is possible at all is known from every item."""
        sums, size = Summing(self, table * expansion, rows).sums(grows), len(expansion)
        pick = slice(None) if rows is None else rows
        least, most = (
            np.broadcast_to(end, size)[pick] for end in (table.min(axis=0), table.max(axis=0))
        )
        reach = size * float(least.min(initial=0)), size * float(most.max(initial=0))
        varies = most > least
        if sums.supported and (not varies.any() or expansion[pick] @ varies > 1e-3):
            return replace(sums, reach=reach)
        low, high = (np.full(SIDES, end.sum() / SIDES) for end in (least, most))
        return Sums(np.full(SIDES, nan), low, high, False, reach, sums.parts)
