"""A run's figures as joint draws. `validate`, comparisons, plans and gates are built on these."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from trueup.core.combinations import Refused
from trueup.core.errors import InputError
from trueup.core.results import LEVEL, Estimate
from trueup.validation.engine import points, rogan_gladen
from trueup.validation.engine.accuracy import Accuracy, accuracy
from trueup.validation.engine.bootstrap import DRAWS, Bootstrap, bootstraps
from trueup.validation.engine.draws import CostDraws, Draws, share
from trueup.validation.engine.figures import Figure
from trueup.validation.engine.labels_needed import labels_to_settle
from trueup.validation.engine.limits import Limit, check_limit, verdict
from trueup.validation.engine.outcomes import Beliefs, Outcome, beliefs, read_as_score
from trueup.validation.engine.question import Reading, read, shared_units
from trueup.validation.engine.ratings import WIN_RATE, Ratings
from trueup.validation.engine.slips import Slips
from trueup.validation.engine.sums import Sums
from trueup.validation.engine.totals import Totals
from trueup.validation.engine.trials import Tasks
from trueup.validation.table.columns import EMPTY, Answers, Floats, Ints, Mask
from trueup.validation.table.costs import Placed
from trueup.validation.table.spec import LabelledTable
from trueup.validation.table.weights import Design

_Kept = TypeVar("_Kept")


class Analysis:
    """One question on one run, where the judge's verdicts assist the labels. `analyse` makes one.

    `rows` are item positions, and mean every item when None.
    """

    labels_alone = False  # only the sampled items were judged
    known_accuracy = False  # the judge was measured on items that are no part of this run
    population: Ints | None = None  # the run's own rows, if the table holds others

    def __init__(
        self, reading: Reading, bootstrap: Bootstrap, source: "Analysis | None" = None
    ) -> None:
        self._beliefs: dict[tuple[int, int], Beliefs] = source._beliefs if source else {}
        self._kept: dict[tuple[object, bool], tuple[Ints | None, Any]] = {}
        if reading.expansion is not None:
            bootstrap = bootstrap.expanded(reading.expansion)
        self.reading, self.bootstrap = reading, bootstrap
        self.answers, self.prices, self.design = reading.answers, reading.prices, reading.design
        self.priced = bool(self.prices and self.prices.priced)
        self.unit = self.prices.costs.unit if self.prices and self.priced else None  # of the costs
        self.outcome = outcome = Outcome.of(self.answers)
        self.points = None if self.known_accuracy else reading.points
        # The figure that sums the question up, and the same by the judge's word alone.
        self.main, self.raw = points.NAMES if self.points else (outcome.main, outcome.raw)
        self.scheme = "borrowed" if reading.borrow else self.design.scheme
        self.items = len(reading.frame) - (len(self.design.rows) if self.known_accuracy else 0)
        self.labelled = self.design.rows[self.answers.truth[self.design.rows] >= 0]  # their rows
        self.labels = len(self.labelled)
        checks = None if self.known_accuracy else reading.sample.checks
        self.slips = checks and Slips.of(checks, self.answers)
        self.shown = self.design.held_out.shown if self.design.held_out else None

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Every figure that this question has."""
        found = [*self.outcome.figures(self), *points.figures(self)]
        return {f.name: f for f in (*found, *(self.tasks.figures() if self.tasks else ()))}

    @cached_property
    def tasks(self) -> Tasks | None:
        """Where a cluster's items are trials of one task."""
        return Tasks(self, analyse) if self.reading.trials and not self.known_accuracy else None

    @property
    def targets(self) -> list[str]:
        """The figures that a margin must hold for: the main one, and trials that were named.

        Where systems are rated, they are every system's win rate.
        """
        if rated := [name for name in self.figures if name.startswith(WIN_RATE)]:
            return rated
        named = self.tasks.figures() if self.tasks and self.tasks.trials.asked else []
        return [self.main, *(figure.name for figure in named if figure.name != "pass@1")]

    def draws(self, name: str, rows: Ints | None = None) -> Draws:
        return self.once(name, rows, lambda: self.figures[name].draws(self, rows))

    def estimates(self, names: Iterable[str], rows: Ints | None = None) -> dict[str, Any]:
        """Those of the named figures that this question has, to fill a result's fields."""
        return {n: self.figures[n].estimate(self, rows) for n in names if n in self.figures}

    def once_checked(self) -> "Analysis":
        """Without the room for slips that the open checks will remove. Further labels do not."""
        reading, slips = self.reading, self.slips
        checks = reading.sample.checks
        if not (slips and checks and (slips.to_come * slips.rate)[self.design.rows].any()):
            return self
        checks = checks._replace(slip_rate=checks.slip_rate * (slips.to_come == 0))
        reading = replace(reading, known_sample=replace(reading.sample, checks=checks))
        return analyse(reading, self.bootstrap, self)

    def rate(self) -> Draws:
        """The question's rate or, for a score, its mean."""
        return self.draws(self.outcome.main)

    @cached_property
    def as_score(self) -> "Analysis | None":
        """The analysis of the mean: for a score, or for answers that are numbers."""
        if self.answers.scores:
            return self
        reading = None if self.known_accuracy else read_as_score(self.reading)
        return analyse(reading, self.bootstrap) if reading else None

    def share(self, counted: Mask, rows: Ints | None) -> Draws:
        """The share of items with a `counted` truth, among those that the question applies to."""
        applies, truth = self.answers.applies, self.answers.truth[self._sampled(self.design, rows)]
        kinds = counted, applies & ~counted
        found = share(*(self._sums(self.totals, kind, rows).total for kind in kinds))
        return found if applies.all() or applies[truth[truth >= 0]].any() else found.unsupported()

    def ratings(self, rows: Ints | None) -> Ratings:
        return self.once("ratings", rows, lambda: Ratings(self, rows))

    def verdict_counts(self, rows: Ints | None) -> list[Draws]:
        """How many items have a negative verdict, and a positive one."""
        side = self.answers.side if rows is None else self.answers.side[rows]
        found = (np.flatnonzero(side == s) for s in (0, 1))
        return [self.totals.known(None, own if rows is None else rows[own]) for own in found]

    def accuracy(self, rows: Ints | None) -> Accuracy:
        """TPR and the like, from the corrected totals within each verdict."""
        totals, fresh, sizes = self.judged, self.unshown(rows), self.verdict_counts(rows)
        # A sample that is aimed at the cost has few labels where the decision makes errors cheap,
        # and most of the judge's may be there.
        decision = self.prices and self.prices.decision
        lightest = totals.heaviest(decision.codes, fresh) if decision else 0.0

        def cells(kind: Mask) -> list[Draws]:
            # A verdict that no item has may still turn up in other traffic.
            found = self._sums(totals, kind, fresh).sides(lightest)
            return [cell if size.value else size for cell, size in zip(found, sizes, strict=False)]

        return accuracy(cells, self.answers, self.answers.side, self._sampled(totals.design, fresh))

    def cost_table(self, end: int = 0) -> Floats:
        """Answers x items, at the low (0) or high (1) end of the ranges."""
        if self.prices is None or not self.prices.priced:
            raise InputError("there is no cost to estimate. Give `costs` with a priced cell.")
        return self.prices.table(end)

    def cost(self, end: int = 0) -> Draws:
        """The total cost."""
        end *= bool(self.prices and self.prices.contested)
        return self.once(("cost", end), None, lambda: self.total(self.cost_table(end)))

    def costs(self) -> CostDraws | None:
        """The total cost, if any cell is priced."""
        ends = self.prices.ends if self.prices else ()
        return CostDraws.of([self.cost(end) for end in ends]) if ends else None

    def total(self, table: ArrayLike, rows: Ints | None = None) -> Draws:
        """The total of `table`: answers x items, or one value for each answer."""
        return self.totals.total(table, rows, grows=True)

    def mean(self, table: Floats, rows: Ints) -> Draws:
        """The mean of `table` over `rows`. How many items are like them does not add noise."""
        reach = float(table[:, rows].min()), float(table[:, rows].max())
        found = self.totals.ratio(table, 1.0, self.totals.known(None, rows, 0), reach, rows)
        if found.supported or (total := self.total(table, rows)).supported:
            return found
        return total * (1 / len(rows))

    def limits(self, tail: float = 1 - LEVEL) -> tuple[Limit, ...]:
        return tuple(
            self._limit(placed, tail) for placed in (self.prices.limits if self.prices else ())
        )

    @cached_property
    def totals(self) -> Totals:
        """The engine for the rate and costs."""
        untuned, held_out = self.reading.untuned_judge, self.design.held_out
        if untuned and (held_out or self.reading.trial):
            return self._engine(self.design, untuned)
        if self.reading.trial or (held_out and (self.scheme == "all" or not held_out.whole)):
            return self._engine(self.design, None)
        if self.judged.holdout_weight is None:
            return self.judged
        return replace(self.judged, holdout_weight=None)

    @cached_property
    def judged(self) -> Totals:
        """The engine for the judge's accuracy, to be used on `unshown` rows."""
        return self._engine(
            self.design.held_out or self.design, None if self.reading.trial else self.answers
        )

    def unshown(self, rows: Ints | None) -> Ints | None:
        if self.shown is None:
            return rows
        return np.flatnonzero(~self.shown) if rows is None else rows[~self.shown[rows]]

    def measuring(self, rows: Ints | None) -> Mask:
        """The items that the judge is measured on: judged, and not shown while it was tuned."""
        return np.asarray((self.answers.verdict >= 0) & self.mask(self.unshown(rows)))

    def mask(self, rows: Ints | None) -> Mask:
        size = len(self.answers.truth)
        return np.ones(size, bool) if rows is None else np.bincount(rows, minlength=size) > 0

    def within(self, rows: Ints | None) -> Ints | None:
        """Those of `rows` that belong to the run, which a by-truth set does not."""
        if self.population is None or rows is None:
            return self.population if rows is None else rows
        return np.asarray(rows[self.answers.truth[rows] == EMPTY])

    def once(self, key: object, rows: Ints | None, make: Callable[[], _Kept]) -> _Kept:
        """Kept for the whole run and for the latest rows, since figures share their totals."""
        kept = self._kept.get((key, rows is None))
        if kept is None or kept[0] is not rows:
            kept = self._kept[key, rows is None] = rows, make()
        found: _Kept = kept[1]
        return found

    def _sums(self, totals: Totals, kind: Mask, rows: Ints | None) -> Sums:
        return self.once((id(totals), kind.tobytes()), rows, lambda: totals.sums(kind, rows))

    def graded(self) -> tuple[Ints, Floats]:
        """The rows that the judge was asked about, and their weights in `Totals.known`."""
        rows = self.within(None)
        return np.arange(self.items) if rows is None else rows, np.ones(self.items)

    def among(self, design: Design, rows: Ints | None) -> Mask:
        """Which of the design's labels are among `rows`."""
        if rows is None:
            return np.ones(len(design.rows), bool)
        return np.isin(design.rows, rows, kind="table")

    def _sampled(self, design: Design, rows: Ints | None) -> Ints:
        return np.asarray(design.rows[self.among(design, rows)])

    def _limit(self, placed: Placed, tail: float) -> Limit:
        return check_limit(placed, replace(self.totals, design=self.design), tail)

    def _engine(self, design: Design, judge: Answers | None) -> Totals:
        truth, clusters = self.answers.truth, self.reading.clusters
        side = judge.side if judge else np.zeros(len(truth), np.int8)
        if (key := (id(design), id(judge))) not in self._beliefs:
            self._beliefs[key] = beliefs(self.reading, design, judge)
        belief, shift = self._beliefs[key]
        weights = design.holdout_weight, self.outcome.fraction, self.reading.expansion, shift
        return Totals(design, self.bootstrap, truth, belief, side, clusters, *weights, self.slips)


class LabelsAlone(Analysis):
    """Only the sampled items were judged, so the judge's figures are the weighted labels'."""

    labels_alone = True

    def verdict_counts(self, rows: Ints | None) -> list[Draws]:
        side, among = self.answers.side[self.design.rows], self.among(self.design, rows)
        return [self.totals.alone(side == s, False, among) for s in (0, 1)]

    def accuracy(self, rows: Ints | None) -> Accuracy:
        totals, answers = self.judged, self.answers
        labels, among = totals.design.rows, self.among(totals.design, self.unshown(rows))
        open_, sides = answers.truth[labels] < 0, [answers.side[labels] == s for s in (0, 1)]

        def cells(kind: Mask) -> list[Draws]:
            return [totals.alone(said, said & open_, among, kind) for said in sides]

        return accuracy(cells, answers, answers.side, labels[among])

    def graded(self) -> tuple[Ints, Floats]:
        rows = self.design.rows
        return rows, self.design.weights / self.totals.stands_for[rows]


class KnownAccuracy(Analysis):
    """The raw rate is corrected with a TPR and TNR from a by-truth set, or from another run."""

    known_accuracy = True

    def __init__(
        self, reading: Reading, bootstrap: Bootstrap, source: Analysis | None = None
    ) -> None:
        super().__init__(reading, bootstrap, source)
        if self.scheme == "by-truth":
            self.population = np.flatnonzero(self.answers.truth == EMPTY)

    def share(self, counted: Mask, rows: Ints | None) -> Draws:
        rate = self.once("corrected", rows, lambda: self._corrected(rows))[0]
        return rate if (counted == self.answers.positive).all() else rate.unsupported()

    def accuracy(self, rows: Ints | None) -> Accuracy:
        return self.once("corrected", rows, lambda: self._corrected(rows))[1]

    def verdict_counts(self, rows: Ints | None) -> list[Draws]:
        return super().verdict_counts(self.within(rows))

    def total(self, table: ArrayLike, rows: Ints | None = None) -> Draws:
        table = np.asarray(table, float).reshape(len(self.answers.names), -1)
        ours = self.within(rows)
        table = table[:, ours] if table.shape[1] > 1 and ours is not None and len(ours) else table
        kinds = table[self.answers.positive], table[self.answers.negative]
        if any(kind.min() != kind.max() for kind in kinds):
            raise Refused.KNOWN_ACCURACY_WITH_STAKES.error(self.scheme)
        size = self.items if ours is None else len(ours)
        yes, no = (size * float(kind[0, 0]) for kind in kinds)
        part = self.draws("rate", rows) * (yes - no)
        return Draws(part.value + no, part.paths + no, part.least + no, part.most + no)

    def mean(self, table: Floats, rows: Ints) -> Draws:
        ours = self.within(rows)
        return self.total(table, rows) * (1 / max(0 if ours is None else len(ours), 1))

    def _corrected(self, rows: Ints | None) -> tuple[Draws, Accuracy]:
        negatives, positives = self.verdict_counts(rows)
        if (borrow := self.reading.borrow) is not None:
            count = self.bootstrap.count
            tpr, tnr = (rogan_gladen.unlinked(each, count) for each in (borrow.tpr, borrow.tnr))
        else:
            among = self.among(self.design, self.unshown(rows))
            tpr, tnr = rogan_gladen.measure(self.totals, self.answers, among)
        size = self.totals.known(None, self.within(rows), 0).value
        unjudged = 1 - (negatives.value + positives.value) / max(size, 1)
        return rogan_gladen.correct(share(positives, negatives), tpr, tnr, unjudged)

    def _limit(self, placed: Placed, tail: float) -> Limit:
        rate = self.total(placed.truths[:, None] & placed.rows) * (1 / max(self.items, 1))
        needed = labels_to_settle(rate, self.labels, placed.cell.limit or 0, tail)
        return verdict(placed, Estimate(rate.value, *rate.bounds(tail)), needed)


def analyse(reading: Reading, bootstrap: Bootstrap, source: Analysis | None = None) -> Analysis:
    """`source` is an analysis of the same labels, whose predictions are reused."""
    if reading.borrow or reading.design.scheme == "by-truth":
        return KnownAccuracy(reading, bootstrap, source)
    return (LabelsAlone if reading.trial else Analysis)(reading, bootstrap, source)


def analyse_table(table: LabelledTable, *, seed: int = 0, draws: int = DRAWS) -> Analysis:
    return analyse_tables([table], seed=seed, draws=draws)[0]


def analyse_tables(
    tables: Sequence[LabelledTable],
    *,
    pair: str | Literal[True] | None = None,
    seed: int = 0,
    draws: int = DRAWS,
) -> list[Analysis]:
    return analyse_readings([read(table) for table in tables], pair=pair, seed=seed, draws=draws)


def analyse_readings(
    readings: Sequence[Reading],
    *,
    pair: str | Literal[True] | None = None,
    seed: int = 0,
    draws: int = DRAWS,
) -> list[Analysis]:
    """Analyses whose draws line up, so that their sums and differences are rightly paired.

    Items share a weight if they have the same cluster or, failing that, are the same row of the
    same frame or have the same id in the `pair` column (in the index, if `pair` is True).
    """
    labelled = [reading.design.rows for reading in readings]
    made = bootstraps(shared_units(readings, pair), labelled, seed, draws)
    return [analyse(reading, boot) for reading, boot in zip(readings, made, strict=True)]


def redrawn(analyses: Sequence[Analysis]) -> list[Analysis]:
    """One run's questions, with the weights that they get when analysed by themselves."""
    readings, seed = [each.reading for each in analyses], analyses[0].bootstrap.seed
    fresh = analyse_readings(readings, pair=True, seed=seed)
    return [
        analyse(new.reading, new.bootstrap, old) for new, old in zip(fresh, analyses, strict=True)
    ]
