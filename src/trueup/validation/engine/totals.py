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
from trueup.validation.engine.paths import SIDES, over
from trueup.validation.engine.slips import Slips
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
        return self.sums(table, rows, grows).total

    def sums(self, table: ArrayLike, rows: Ints | None, grows: bool = False) -> Sums:
        table = np.asarray(table, float).reshape(len(self.belief), -1)
        table = table if self.holdout_weight is None else table * self.holdout_weight
        if self.expansion is None:
            return Summing(self, table, rows).sums(grows)
        # The sums are over the judge's sample. What is possible at all is known from every item.
        sums, size = Summing(self, table * self.expansion, rows).sums(grows), len(self.side)
        pick = slice(None) if rows is None else rows
        least, most = (np.broadcast_to(end, size)[pick] for end in (table.min(0), table.max(0)))
        reach = size * float(least.min(initial=0)), size * float(most.max(initial=0))
        varies = most > least
        if sums.supported and (not varies.any() or self.expansion[pick] @ varies > 1e-3):
            return replace(sums, reach=reach)
        low, high = (np.full(SIDES, end.sum() / SIDES) for end in (least, most))
        return Sums(self, low * nan, low, high, False, reach, sums.parts, 0 * sums.slips)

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
        boot, pick = self.bootstrap, slice(None) if rows is None else rows
        weights = self.item_weights[pick] * (1.0 if values is None else values)
        if self.expansion is not None:
            unseen *= float(self.expansion @ self.expansion) / len(self.expansion)
        paths = np.tile(boot.resample([weights], pick) * boot.rescale, (4, 1))
        paths[HIGH::2] += unseen * (self._cluster_size if each else 1) * boot.pseudo[-1]
        return Draws(float(weights.sum()), paths, 0.0, np.inf)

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
        truth = self.truth[design.rows]
        sure = hit if kind is None else hit & (truth >= 0) & kind[truth]
        terms = np.array([weights * sure, weights * (sure | maybe), weights])
        settled = (weights * (truth >= 0)).sum()
        if not settled:
            return Draws.unknown(boot.count, 0.0, size)
        low, high, whole = boot.resample(terms, design.rows)
        unseen = boot.pseudo[-1] * (design.typical.sum() / covered + self.companions)
        fixed = np.tile(terms[:2].sum(axis=1, keepdims=True) / weights.sum(), len(unseen))
        paths = np.vstack([np.array([low, high + unseen]) / (whole + unseen), fixed]) * covered
        paths[HIGH::2] += size - covered
        found = Draws(float(terms[0].sum() / settled) * size, paths, 0.0, size)
        if kind is None or not self.slips:
            return found
        slips, side = self.slips.take(design.rows), self.side[design.rows]
        now = np.where(truth >= 0, kind[truth], nan)
        moved = slips.added(weights * hit, now, kind[slips.first], side, design.rows, boot)
        return (found + moved * float(covered / weights.sum())).clipped()

    def matrix(self, codes: Ints, count: int, among: Mask) -> tuple[Ints, Floats]:
        """Labels and corrected items for each code (rows) and true answer (columns)."""
        at, weights = self._settled(among)
        answers, inside = len(self.belief), among * self.item_weights
        cells = codes[at] * answers + self.truth[at]
        labels = np.bincount(cells, None, count * answers).reshape(count, answers)
        if self.design.scheme == "all" and len(at) == len(codes) and not self.slips:
            return labels, labels.astype(float)
        items = self.cells(codes, count, among)
        summed = self.belief if self.shift is None else self.belief + self.shift
        for answer, belief in enumerate(self.belief):
            items[:, answer] += np.bincount(codes, summed[answer] * inside, count)
            items[:, answer] -= np.bincount(codes[at], weights * belief[at], count)
        items = np.maximum(items, 0)
        sizes = np.where(labels.any(axis=1), np.bincount(codes, inside, count), nan)
        return labels, items * (sizes / np.maximum(items.sum(axis=1), 1e-300))[:, None]

    def cells(self, codes: Ints, count: int, among: Mask) -> Floats:
        """The weight of the settled labels, for each code (rows) and true answer (columns)."""
        (rows, weights), found = self._settled(among), np.zeros((count, len(self.belief)))
        moved = weights * (self.slips.extra[rows] if self.slips else 0)
        np.add.at(found, (codes[rows], self.truth[rows]), weights + moved)
        if self.slips:
            np.add.at(found, (codes[rows], self.slips.first[rows]), -moved)
        return found

    def _settled(self, among: Mask) -> tuple[Ints, Floats]:
        used = among[self.design.rows] & (self.truth[self.design.rows] >= 0)
        return self.design.rows[used], self.label_weights[used]

    @cached_property
    def label_weights(self) -> Floats:
        """For each of `design.rows`: how many items it counts as."""
        weights, held_out = self.design.weights, self.holdout_weight
        return weights if held_out is None else weights * held_out[self.design.rows]

    @cached_property
    def item_weights(self) -> Floats:
        """How many of the run's items each one counts as, in a sum over items."""
        weights = self.stands_for
        return weights if self.holdout_weight is None else weights * self.holdout_weight

    @property
    def stands_for(self) -> Floats:
        """`expansion`, or 1 for every item."""
        return np.broadcast_to(1.0, len(self.side)) if self.expansion is None else self.expansion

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

    def heaviest(self, strata: Ints, rows: Ints | None) -> Floats:
        """Sides x 1: the most items that a typical label of one stratum counts as."""
        pick, count = slice(None) if rows is None else rows, int(strata.max()) + 1
        cell = self.group[pick].astype(np.intp) * count + strata[pick]
        size, weight = (
            np.bincount(cell, each, 2 * SIDES * count).reshape(-1, count)[:SIDES].astype(float)
            for each in (None, self.design.typical[pick])
        )
        return np.asarray(np.minimum(over(weight, size), size).max(axis=1, keepdims=True))

    def _within_sample(self, weights: Floats) -> Floats:
        return weights if self.expansion is None else over(weights, self.expansion)

    @cached_property
    def group(self) -> Ints:
        """Each item's side, plus SIDES if no label covers it."""
        return np.asarray(self.side + SIDES * (self.design.typical == 0))

    @cached_property
    def key(self) -> Ints:
        return np.asarray(self.group * len(self.bootstrap.weights) + self.bootstrap.pool)
