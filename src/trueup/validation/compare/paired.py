"""The difference between two agents as joint draws. Comparisons and gates are built on these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from math import nan
from typing import Literal

import numpy as np

from trueup.core.errors import InputError
from trueup.core.results import ABSENT, Estimate, FigureEstimate
from trueup.validation.compare.unchanged import Part, Versions, added
from trueup.validation.engine.analysis import Analysis, analyse, analyse_tables, redrawn
from trueup.validation.engine.bootstrap import DRAWS
from trueup.validation.engine.draws import CostDraws, Draws
from trueup.validation.engine.figures import Figure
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
from trueup.validation.validate import all_any

Corner = tuple[int, ...]  # for each cell with a range, the low (0) or high (1) end of its range
Target = str | Corner  # a figure's name, or the prices at which the cost is taken
COST = "cost_per_1000"  # summed over the questions, and taken at the corners of any price range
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
    decides: bool = False  # it is a decision column
    joint: bool = True  # its draws line up with those of the other runs
    _draws: dict[Target, Draws] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def run(cls, name: str, analyses: Sequence[Analysis]) -> "ComparedRun":
        return cls(name, analyses, [analysis.prices for analysis in analyses])

    def question(self, place: int) -> "ComparedRun":
        own, held = [self.analyses[place]], self.held and [self.held[place]]
        return replace(self, analyses=own, prices=[self.prices[place]], held=held)

    @cached_property
    def alone(self) -> "ComparedRun":
        """The run as `validate` draws it, so that its own figures are the same everywhere."""
        return replace(self, analyses=redrawn(self.analyses), joint=False)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """All but the cost. Several questions have only the figures that are about all of them."""
        if self.decides:
            return {} if self.wrong is None else {"rate": _mistakes(self.wrong)}
        own = self.analyses[0].figures if len(self.analyses) == 1 else {}
        shares = all_any.figures(self.analyses, self.joint)
        return {name: figure for name, figure in own.items() if name != COST} | shares

    @property
    def main(self) -> str | None:
        """The figure that sums the run up, cost aside."""
        name = self.analyses[0].main
        return name if name in self.figures else None

    @property
    def positive(self) -> tuple[str, ...]:
        return self.analyses[0].answers.positives if "rate" in self.figures else ()

    def described(self, name: str) -> FigureEstimate:
        """A figure's label, unit and scale, with no value."""
        return self.figures[name].described(ABSENT, self.analyses[0])

    def draws(self, target: Target) -> Draws:
        if target not in self._draws:
            self._draws[target] = (
                self.figures[target].draws(self.analyses[0], None)
                if isinstance(target, str)
                else self.per_1000(self.tables(target))
            )
        return self._draws[target]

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

    def costs(self) -> CostDraws:
        """Per 1,000 items, with every price at its low end and at its high end."""
        corners = dict.fromkeys((end,) * len(self.contested) for end in (0, 1))
        return CostDraws.of([self.draws(corner) for corner in corners])

    @cached_property
    def limits(self) -> tuple[Limit, ...]:
        found: list[Limit] = []
        for analysis, prices in zip(self.analyses, self.prices, strict=True):
            if prices and prices.limits:
                reading = replace(analysis.reading, prices=prices)
                found += analyse(reading, analysis.bootstrap).limits()
        return tuple(found)


def _mistakes(wrong: Floats) -> Figure:
    def draws(run: Analysis, rows: Ints | None) -> Draws:
        return run.total(wrong) * (1 / max(run.items, 1))

    return Figure("rate", "agent", "share", draws, "share of wrong decisions")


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
    """`other` minus `baseline`, whose analyses were made together.

    Unchanged items cancel only if they are the `least` share of the items.
    """

    def __init__(self, baseline: ComparedRun, other: ComparedRun, least: float = 0.0) -> None:
        self.baseline, self.other, self._least = baseline, other, least
        self.draws, self._parts = cache(self._draws), cache(self._read_parts)

    @cached_property
    def versions(self) -> list[Versions]:
        """For each question, if unchanged items cancel. Else each run is corrected by itself."""
        if self.other.decides:
            return []
        pairs = zip(*(run.held or run.analyses for run in (self.baseline, self.other)), strict=True)
        found = [each for pair in pairs if (each := Versions.of(*pair))]
        if len(found) < len(self.other.analyses) or (found[0].twin >= 0).mean() < self._least:
            return []
        # Where nearly all changed, it costs more to hold labels out than cancelling gains.
        own = self.baseline.analyses[0], self.other.analyses[0]
        whole = sum(_noise(each, slice(None)) for each in own)
        paired = sum(map(_noise, (found[0].old, found[0].new), found[0].changed))
        return found if paired <= whole else []

    @property
    def figures(self) -> list[Figure]:
        """The corrected figures that both sides have, cost aside."""
        own, base = self.other.figures.values(), self.baseline.figures
        return [figure for figure in own if figure.name in base and figure.of != "judge"]

    def cancels(self, target: Target) -> bool:
        """Whether unchanged items cancel in this difference. A figure needs a `table` for that."""
        if not self.versions or target == COST or not isinstance(target, str):
            return bool(self.versions)
        return any(figure.name == target and figure.table for figure in self.figures)

    @property
    def unchanged(self) -> int:
        """How many items have the same id and shown content in both, and so cancel."""
        return int(np.count_nonzero(self.versions[0].twin >= 0)) if self.versions else 0

    @property
    def stakes_differ(self) -> bool:
        """Of two versions: whether any unchanged item counts in the cost."""
        parts = self._parts((0,) * len(self.baseline.contested))
        return any(len(new.rows) > self.other.items - self.unchanged for _, new in parts)

    def uncovered(self, target: Target) -> int:
        """Of two versions: the items that count in the difference, but that no label covers.
        Each bound gives them the worst answer."""
        return max((a.uncovered + b.uncovered for a, b in self._parts(target)), default=0)

    def guessed(self, target: Target) -> bool:
        """Whether a term of the difference has no label, so that only its bounds can be shown."""
        return any(
            part.uncovered and not part.labels for own in self._parts(target) for part in own
        )

    def shown(self, estimate: Estimate, target: Target) -> Estimate:
        return replace(estimate, value=nan) if self.guessed(target) else estimate

    def _read_parts(self, target: Target) -> list[list[Part]]:
        """Of two versions: for each question that counts, the old run's term and the new one's."""
        base, other = self.baseline, self.other
        if not self.cancels(target):
            return []
        if isinstance(target, str):
            return [self.versions[0].parts(other.figures[target])]
        priced = [
            v for v, own in zip(self.versions, other.prices, strict=True) if own and own.priced
        ]
        tables = zip(priced, base.tables(target), other.tables(target), strict=True)
        return [each.mean(1000 * before, 1000 * after) for each, before, after in tables]

    @property
    def paired(self) -> int:
        """How many of `other`'s items are resampled together with one of the baseline's."""
        own, base = self.other.units, self.baseline.units
        return self.other.items if own is None or base is None else int(np.isin(own, base).sum())

    def _draws(self, target: Target) -> Draws:
        base, other = self.baseline, self.other
        parts = [part for own in self._parts(target) for part in own]
        if parts and isinstance(target, str):
            own = other.draws(target)
            return added(parts, own.most - own.least)
        if parts and other.unit is not None:
            return added(parts)
        if not other.decides:
            return other.draws(target) - base.draws(target)
        # Decision columns share their items' truth, so only items where they differ can count.
        if isinstance(target, str):
            assert other.wrong is not None and base.wrong is not None
            return replace(other, wrong=other.wrong - base.wrong).draws(target)
        pairs = zip(other.tables(target), base.tables(target), strict=True)
        return other.per_1000([own - theirs for own, theirs in pairs])

    def targets(self, name: str, tail: float | None = TAIL) -> Sequence[Target]:
        """All that a verdict on this figure must hold for, with the worst for `other` last."""
        return list(dict.fromkeys(self.corners(tail))) if name == COST else [name]

    def estimate(self, name: str) -> Estimate:
        target, ranged = self.targets(name)[-1], name == COST and self.baseline.contested
        return self.shown(self.costs().span() if ranged else self.draws(target).estimate(), target)

    def corners(self, tail: float | None = TAIL) -> tuple[Corner, Corner]:
        return extremes(self.draws, len(self.baseline.contested), tail)

    def costs(self) -> CostDraws:
        """The difference at the prices that suit `other` best, and at those that suit it worst."""
        return cost_range(self.draws, len(self.baseline.contested))

    def labels_needed(
        self, target: Target, threshold: float = 0.0, tail: float = TAIL, *, or_all: bool = False
    ) -> dict[str, int] | None:
        """Further labels, by run, to settle the difference.

        `or_all`: where no count is likely to settle it, ask for every label that still could.
        """

        def plan(sources: list[LabelSource]) -> list[int] | None:
            given = self.draws(target), sources, threshold, tail
            return labels_by_source(*given) or (labels_left(*given) if or_all else None)

        base, other = self.baseline, self.other
        if not self.cancels(target):
            sides = [base] if other.decides else [base, other]
            needed = plan([_source(side, target) for side in sides])
            return {s.name: n for s, n in zip(sides, needed, strict=True)} if needed else None
        # `sample --against` draws the sum for the two versions.
        old, new = self._most_open(target)
        labels, left = old.labels + new.labels, old.left + new.left
        needed = [min(FIRST_LABELS, left)]
        if labels and not self.uncovered(target):
            needed = plan([LabelSource(labels, labels + left)])
        if needed is None or not left:
            return None
        before = needed[0] * old.left // left
        return {base.name: before, other.name: needed[0] - before}

    def left(self, target: Target) -> dict[str, int]:
        """Of two versions: by run, the labels that could still tell them apart."""
        old, new = self._most_open(target)
        return {self.baseline.name: old.left, self.other.name: new.left}

    def _most_open(self, target: Target) -> list[Part]:
        return max(self._parts(target), key=lambda own: own[0].left + own[1].left)


def _source(run: ComparedRun, target: Target) -> LabelSource:
    labels = run.labels if isinstance(target, str) else min(a.labels for a, _ in run.priced)
    return LabelSource(labels, run.items, 1 if run.decides else noise(run.draws(target))[1])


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

    return (extreme(-1), extreme(1)) if cells else ((), ())


def _ranged(placed: Placed) -> bool:
    return placed.cell.cost[0] != placed.cell.cost[-1]
