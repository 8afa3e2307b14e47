"""The difference between two agents as joint draws. Comparisons and gates are built on these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Literal

import numpy as np

from trueup.core.errors import InputError
from trueup.validation.compare.unchanged import Part, Versions, added
from trueup.validation.engine.analysis import Analysis, analyse, analyse_tables, redrawn
from trueup.validation.engine.bootstrap import DRAWS
from trueup.validation.engine.draws import CostDraws, Draws
from trueup.validation.engine.labels_needed import (
    TAIL,
    LabelSource,
    labels_by_source,
    labels_left,
    noise,
)
from trueup.validation.engine.limits import Limit
from trueup.validation.engine.question import shared_units
from trueup.validation.table.columns import Floats, Ints
from trueup.validation.table.costs import ItemCosts, Placed
from trueup.validation.table.spec import LabelledTable

Corner = tuple[int, ...]  # for each cell with a range, the low (0) or high (1) end of its range
FIRST_LABELS = 100


@dataclass(frozen=True, eq=False)
class ComparedRun:
    """A run or a decision column, with an analysis and prices for each question."""

    name: str
    analyses: Sequence[Analysis]
    prices: Sequence[ItemCosts | None]
    wrong: Floats | None = None  # of a decision column, answers x items: 1 where it would be wrong
    units: Ints | None = None  # of a run: each item's id or cluster, numbered in common
    # For differences: the analyses in which labels seen before the last run was made weigh 1.
    held: Sequence[Analysis] | None = None
    _costs: dict[Corner, Draws] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def run(cls, name: str, analyses: Sequence[Analysis]) -> "ComparedRun":
        return cls(name, analyses, [analysis.prices for analysis in analyses])

    def question(self, place: int) -> "ComparedRun":
        own, held = [self.analyses[place]], self.held and [self.held[place]]
        return replace(self, analyses=own, prices=[self.prices[place]], held=held)

    @cached_property
    def alone(self) -> "ComparedRun":
        """The run as `validate` draws it, so that its own figures are the same everywhere."""
        return replace(self, analyses=redrawn(self.analyses))

    @cached_property
    def as_score(self) -> "ComparedRun | None":
        """The first question with its mean as the main figure, if it has a mean."""
        own, held = self.analyses[0].as_score, self.held and self.held[0].as_score
        if own is None or self.wrong is not None:
            return None
        return replace(self, analyses=[own], prices=[None], held=[held] if held else None)

    def rate(self) -> Draws:
        """Of the first question: a run's rate or mean score, or a decision column's mistakes."""
        first = self.analyses[0]
        return first.rate() if self.wrong is None else first.total(self.wrong) * (1 / self.items)

    @property
    def items(self) -> int:
        return max(1, *(analysis.items for analysis in self.analyses))

    @property
    def labels(self) -> int:
        return min(analysis.labels for analysis in self.analyses)

    @cached_property
    def priced(self) -> list[tuple[Analysis, ItemCosts]]:
        pairs = zip(self.analyses, self.prices, strict=True)
        return [(analysis, prices) for analysis, prices in pairs if prices and prices.priced]

    @property
    def unit(self) -> str | None:
        """None if nothing is priced, or in units that have no sum."""
        units = {prices.costs.unit for _, prices in self.priced}
        return units.pop() if len(units) == 1 else None

    @property
    def contested(self) -> list[Placed]:
        return [cell for _, prices in self.priced for cell in prices.priced if _ranged(cell)]

    def tables(self, corner: Corner) -> list[Floats]:
        """For each priced question, answers x items: the cost that each item would add."""
        ends, tables = iter(corner), []
        for _, prices in self.priced:
            cells = (prices.table(next(ends) if _ranged(c) else 0, c) for c in prices.priced)
            tables.append(sum(cells, np.zeros(())))
        return tables

    def per_1000(self, tables: Sequence[Floats]) -> Draws:
        if self.unit is None:
            raise InputError("there is no cost to compare. Price a cell, and use one unit.")
        first, *rest = (
            analysis.total(table) * (1000 / max(analysis.items, 1))
            for (analysis, _), table in zip(self.priced, tables, strict=True)
        )
        return sum(rest, first)

    def cost(self, corner: Corner) -> Draws:
        """Per 1,000 items, summed over the questions."""
        if corner not in self._costs:
            self._costs[corner] = self.per_1000(self.tables(corner))
        return self._costs[corner]

    def costs(self) -> CostDraws:
        """Per 1,000 items, with every price at its low end and at its high end."""
        corners = dict.fromkeys((end,) * len(self.contested) for end in (0, 1))
        return CostDraws.of([self.cost(corner) for corner in corners])

    @cached_property
    def limits(self) -> tuple[Limit, ...]:
        found: list[Limit] = []
        for analysis, prices in zip(self.analyses, self.prices, strict=True):
            if prices and prices.limits:
                reading = replace(analysis.reading, prices=prices)
                found += analyse(reading, analysis.bootstrap).limits()
        return tuple(found)


def compared_runs(
    given: Mapping[str, Sequence[LabelledTable]],
    pair: str | Literal[True] | None,
    *,
    held: Mapping[str, Sequence[LabelledTable]] | None = None,
    seed: int = 0,
    draws: int = DRAWS,
) -> list[ComparedRun]:
    """Named runs, each with a table for every question, analysed together.

    `held` has a run's tables again, if its labels were seen before a later version was made.
    """
    held = held or {}
    tables = [table for questions in (*given.values(), *held.values()) for table in questions]
    analyses = iter(analyse_tables(tables, pair=pair, seed=seed, draws=draws))
    made = [ComparedRun.run(name, [next(analyses) for _ in own]) for name, own in given.items()]
    units = shared_units([each.analyses[0].reading for each in made], pair)
    again = {name: [next(analyses) for _ in own] for name, own in held.items()}
    return [
        replace(each, units=own, held=again.get(each.name))
        for each, own in zip(made, units, strict=True)
    ]


class Contrast:
    """`other` minus `baseline`, whose analyses were made together."""

    def __init__(self, baseline: ComparedRun, other: ComparedRun) -> None:
        self.baseline, self.other = baseline, other
        # Decision columns share their items' truth, so only items where they differ can count.
        self.same_items = baseline.analyses[0] is other.analyses[0]
        self.cost, self._parts = cache(self._cost), cache(self._read_parts)

    @cached_property
    def versions(self) -> list[Versions]:
        """For each question, if unchanged items cancel. Else each run is corrected by itself."""
        if self.same_items:
            return []
        pairs = zip(*(run.held or run.analyses for run in (self.baseline, self.other)), strict=True)
        found = [each for pair in pairs if (each := Versions.of(*pair))]
        if len(found) < len(self.other.analyses):
            return []
        # Where nearly all changed, it costs more to hold labels out than cancelling gains.
        own = self.baseline.analyses[0], self.other.analyses[0]
        whole = sum(_noise(each, slice(None)) for each in own)
        paired = sum(map(_noise, (found[0].old, found[0].new), found[0].changed))
        return found if paired <= whole else []

    @cached_property
    def as_score(self) -> "Contrast | None":
        """The difference in the first question's mean, if it has one."""
        if self.other.analyses[0].answers.scores:
            return self
        base, other = self.baseline.as_score, self.other.as_score
        return Contrast(base, other) if base and other else None

    @property
    def unchanged(self) -> int:
        """How many items have the same id and shown content in both, and so cancel."""
        return int(np.count_nonzero(self.versions[0].twin >= 0)) if self.versions else 0

    @property
    def stakes_differ(self) -> bool:
        """Of two versions: whether any unchanged item counts in the cost."""
        parts = self._parts((0,) * len(self.baseline.contested)) if self.versions else []
        return any(len(new.rows) > self.other.items - self.unchanged for _, new in parts)

    def uncovered(self, corner: Corner | None = None) -> int:
        """Of two versions: the items that count in the cost at `corner`, or else in the rate, but
        that no label covers. Each bound gives them the worst answer."""
        parts = self._parts(corner)
        return max((a.uncovered + b.uncovered for a, b in parts), default=0)

    def guessed(self, corner: Corner | None = None) -> bool:
        """Whether a term of the difference has no label, so that only its bounds can be shown."""
        return any(
            part.uncovered and not part.labels for own in self._parts(corner) for part in own
        )

    def _read_parts(self, corner: Corner | None) -> list[list[Part]]:
        """Of two versions: for each question that counts, the old run's term and the new one's."""
        if corner is None or not self.versions:
            return [each.rate() for each in self.versions[:1]]
        base, other = self.baseline, self.other
        priced = [
            v for v, own in zip(self.versions, other.prices, strict=True) if own and own.priced
        ]
        tables = zip(priced, base.tables(corner), other.tables(corner), strict=True)
        return [each.mean(1000 * before, 1000 * after) for each, before, after in tables]

    @property
    def paired(self) -> int:
        """How many of `other`'s items are resampled together with one of the baseline's."""
        own, base = self.other.units, self.baseline.units
        return self.other.items if own is None or base is None else int(np.isin(own, base).sum())

    def rate(self) -> Draws:
        """Of the first question."""
        base, other = self.baseline, self.other
        if self.versions:
            scale = other.analyses[0].answers.scale
            return added(self._parts(None)[0], scale.span if scale else 1.0)
        if base.wrong is None or other.wrong is None:
            return other.rate() - base.rate()
        return replace(other, wrong=other.wrong - base.wrong).rate()

    def _cost(self, corner: Corner) -> Draws:
        """Per 1,000 items, summed over the questions."""
        if self.versions and self.other.unit is not None:
            return added([part for own in self._parts(corner) for part in own])
        if not self.same_items:
            return self.other.cost(corner) - self.baseline.cost(corner)
        pairs = zip(self.other.tables(corner), self.baseline.tables(corner), strict=True)
        return self.other.per_1000([own - base for own, base in pairs])

    def corners(self, tail: float | None = TAIL) -> tuple[Corner, Corner]:
        return extremes(self.cost, len(self.baseline.contested), tail)

    def costs(self) -> CostDraws:
        """The difference at the prices that suit `other` best, and at those that suit it worst."""
        return cost_range(self.cost, len(self.baseline.contested))

    def labels_needed(
        self,
        corner: Corner | None = None,
        threshold: float = 0.0,
        tail: float = TAIL,
        *,
        or_all: bool = False,
    ) -> dict[str, int] | None:
        """Further labels, by run, to settle the cost at `corner` or, without one, the rate.

        `or_all`: where no count is likely to settle it, ask for every label that still could.
        """
        if self.versions:
            return self._labels_against(corner, threshold, tail, or_all)
        sides = [self.baseline] if self.same_items else [self.baseline, self.other]
        sources = []
        for side in sides:
            own = side.rate() if corner is None else side.cost(corner)
            labels = side.labels if corner is None else min(a.labels for a, _ in side.priced)
            sources.append(LabelSource(labels, side.items, 1 if self.same_items else noise(own)[1]))
        draws = self.rate() if corner is None else self.cost(corner)
        needed = labels_by_source(draws, sources, threshold, tail)
        if needed is None and or_all:
            needed = labels_left(draws, sources, threshold, tail)
        return {side.name: n for side, n in zip(sides, needed, strict=True)} if needed else None

    def left(self, corner: Corner | None = None) -> dict[str, int]:
        """Of two versions: by run, the labels that could still tell them apart."""
        old, new = max(self._parts(corner), key=lambda own: own[0].left + own[1].left)
        return {self.baseline.name: old.left, self.other.name: new.left}

    def _labels_against(
        self, corner: Corner | None, threshold: float, tail: float, or_all: bool
    ) -> dict[str, int] | None:
        """`sample --against` draws their sum."""
        old, new = max(self._parts(corner), key=lambda own: own[0].left + own[1].left)
        labels, left = old.labels + new.labels, old.left + new.left
        draws = self.rate() if corner is None else self.cost(corner)
        needed: list[int] | None = [min(FIRST_LABELS, left)]
        if labels and not self.uncovered(corner):
            sources = [LabelSource(labels, labels + left)]
            needed = labels_by_source(draws, sources, threshold, tail)
            if needed is None and or_all:
                needed = labels_left(draws, sources, threshold, tail)
        if needed is None or not left:
            return None
        before = needed[0] * old.left // left
        return {self.baseline.name: before, self.other.name: needed[0] - before}


def _noise(analysis: Analysis, rows: Ints | slice) -> float:
    """In proportion to the variance of a total over `rows`, by the design alone."""
    typical = analysis.design.typical[rows]
    return float(np.where(typical > 0, typical, analysis.items).sum()) / analysis.items**2


def cost_range(figure: Callable[[Corner], Draws], cells: int) -> CostDraws:
    low, high = map(figure, extremes(figure, cells, None))
    return CostDraws(low, high, tuple(map(figure, extremes(figure, cells))))


def extremes(
    figure: Callable[[Corner], Draws], cells: int, tail: float | None = TAIL
) -> tuple[Corner, Corner]:
    """The corners with the lowest lower bound and the highest upper bound or, with no `tail`,
    with the lowest and the highest estimate.

    One cell's price may favour one side and another's the other, so "all low" and "all high" are
    not the extremes. The figure is linear in each price, so moving one at a time finds them.
    """

    def climb(height: Callable[[Corner], float], corner: Corner) -> Corner:
        while True:
            steps = [(*corner[:i], 1 - corner[i], *corner[i + 1 :]) for i in range(cells)]
            best = max([corner, *steps], key=height)
            if best == corner:
                return corner
            corner = best

    def extreme(sign: int) -> Corner:
        start = climb(lambda corner: sign * figure(corner).value, (int(sign > 0),) * cells)
        if tail is None:
            return start
        return climb(lambda corner: sign * figure(corner).bounds(tail)[sign > 0], start)

    return extreme(-1), extreme(1)


def _ranged(placed: Placed) -> bool:
    return placed.cell.cost[0] != placed.cell.cost[-1]
