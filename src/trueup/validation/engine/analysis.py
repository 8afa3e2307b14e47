"""A run's figures as joint draws. `validate`, comparisons, plans and gates are built on these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from trueup.core.errors import InputError
from trueup.core.results import LEVEL, Estimate
from trueup.validation.engine import model, rogan_gladen, scored
from trueup.validation.engine.accuracy import Accuracy, Confusion, count_labels
from trueup.validation.engine.bootstrap import DRAWS, Bootstrap, bootstraps
from trueup.validation.engine.draws import CostDraws, Draws, combine, ratio, share
from trueup.validation.engine.labels_needed import labels_to_settle
from trueup.validation.engine.limits import Limit, check_limit, verdict
from trueup.validation.engine.question import Reading, read, shared_units
from trueup.validation.engine.totals import Totals
from trueup.validation.table.columns import EMPTY, Answers, Floats, Ints, Mask
from trueup.validation.table.costs import Placed
from trueup.validation.table.scores import as_score
from trueup.validation.table.spec import LabelledTable
from trueup.validation.table.weights import Design

_Beliefs = tuple[Floats, Floats | None]  # the `belief` and `shift` of `Totals`


@dataclass(frozen=True)
class Figures:
    """The rates of a run, or of a segment.

    For a score they are its means, on its own scale, and `accuracy` has the judge's bias,
    mean_error and correlation.
    """

    raw_rate: Draws
    rate: Draws
    accuracy: Accuracy


class Analysis:
    """One question on one run. `rows` are item positions, and mean every item when None."""

    def __init__(
        self, reading: Reading, bootstrap: Bootstrap, source: "Analysis | None" = None
    ) -> None:
        """`source` is an analysis of the same labels, whose predictions are reused."""
        self._beliefs: dict[tuple[int, int], _Beliefs] = source._beliefs if source else {}
        if reading.expansion is not None:
            bootstrap = bootstrap.expanded(reading.expansion)
        self.reading, self.bootstrap = reading, bootstrap
        self.answers, self.prices, self.design = reading.answers, reading.prices, reading.design
        self.scheme = "borrowed" if reading.borrow else self.design.scheme
        # Whether the judge's accuracy was measured on items that are no part of this run.
        self.apart = self.scheme in ("by-truth", "borrowed")
        self.population: Ints | None = None
        if self.scheme == "by-truth":
            self.population = np.flatnonzero(self.answers.truth == EMPTY)
        self.items = len(reading.frame) - (len(self.design.rows) if self.apart else 0)
        self.labels = int(np.count_nonzero(self.answers.truth[self.design.rows] >= 0))
        self.shown = self.design.held_out.shown if self.design.held_out else None

    def rate(self) -> Draws:
        """The question's main figure: its rate or, for a score, its mean."""
        return self.overall.rate

    @cached_property
    def as_score(self) -> "Analysis | None":
        """The analysis of the mean: for a score, or for answers that are numbers."""
        if self.answers.scores:
            return self
        if self.apart or (answers := as_score(self.answers)) is None:  # TPR and TNR give no mean
            return None
        earlier = self.reading.untuned_judge and as_score(self.reading.untuned_judge)
        return Analysis(
            replace(self.reading, answers=answers, untuned_judge=earlier, prices=None),
            self.bootstrap,
        )

    def tpr(self) -> Draws:
        return self.overall.accuracy["tpr"]

    def tnr(self) -> Draws:
        return self.overall.accuracy["tnr"]

    def precision(self) -> Draws:
        return self.overall.accuracy["precision"]

    def f1(self) -> Draws:
        return self.overall.accuracy["f1"]

    def accuracy(self) -> Draws:
        return self.overall.accuracy["accuracy"]

    def kappa(self) -> Draws:
        return self.overall.accuracy["kappa"]

    def cost(self, end: int = 0) -> Draws:
        """The total cost, at the low (0) or high (1) end of the ranges."""
        if self.prices is None or not self.prices.priced:
            raise InputError("there is no cost to estimate. Give `costs` with a priced cell.")
        return self.total(self.prices.table(end))

    def costs(self) -> CostDraws | None:
        """The total cost, if any cell is priced."""
        ends = self.prices.ends if self.prices else ()
        return CostDraws.of([self.cost(end) for end in ends]) if ends else None

    def cost_per_1000(self, end: int = 0) -> Draws:
        return self.cost(end) * (1000 / max(self.items, 1))

    def total(self, table: ArrayLike, rows: Ints | None = None) -> Draws:
        """The total of `table`: answers x items, or one value for each answer."""
        if not self.apart:
            return self.totals.total(table, rows, grows=True)
        table = np.asarray(table, float).reshape(len(self.answers.names), -1)
        ours = self.within(rows)
        table = table[:, ours] if table.shape[1] > 1 and ours is not None and len(ours) else table
        kinds = table[self.answers.positive], table[self.answers.negative]
        if any(kind.min() != kind.max() for kind in kinds):
            raise InputError(
                f"{self.scheme} accuracy gives the rate, but not which items are wrong, so it "
                "cannot support costs or limits that vary by item, decision or answer. "
                "Use one flat cost, or draw labels with `sample`."
            )
        size = self.items if ours is None else len(ours)
        yes, no = (size * float(kind[0, 0]) for kind in kinds)
        part = (self.overall if rows is None else self.figures(rows)).rate * (yes - no)
        return Draws(part.value + no, part.paths + no, part.least + no, part.most + no)

    def mean(self, table: Floats, rows: Ints) -> Draws:
        """The mean of `table` over `rows`. How many items are like them does not add noise."""
        total, ours = self.total(table, rows), self.within(rows)
        if self.apart:
            return total * (1 / max(0 if ours is None else len(ours), 1))
        if not total.supported:
            return total * (1 / len(rows))
        count = self.totals.known(None, rows, 0)
        if not count.value:  # the judge's sample holds none of them
            return Draws(np.nan, total.paths, table[:, rows].min(), table[:, rows].max())
        value, reach = total.value / count.value, (table[:, rows].min(), table[:, rows].max())
        # Centred first, so that an unseen error moves the top and the bottom together.
        drift = ratio(self.totals.total(table - value, rows), count, -np.inf, np.inf)
        return Draws(value, np.clip(value + drift.paths, *reach), *map(float, reach))

    def limits(self, tail: float = 1 - LEVEL) -> tuple[Limit, ...]:
        return tuple(
            self._limit(placed, tail) for placed in (self.prices.limits if self.prices else ())
        )

    @cached_property
    def overall(self) -> Figures:
        return self.figures(None)

    def figures(self, rows: Ints | None) -> Figures:
        answers, reading = self.answers, self.reading
        if self.apart:
            return self._from_known_accuracy(rows)
        if answers.scores:
            raw, mean = scored.raw_mean(self, rows), scored.true_mean(self, rows)
            return Figures(raw, mean, scored.JudgeFigures(self, rows))
        positives, negatives = (
            self.totals.split(kind, rows) for kind in (answers.positive, answers.negative)
        )
        rate = share(positives[0], negatives[0])
        if not (answers.positive | answers.negative).all():
            truth = answers.truth[self._labelled(self.design, rows)]
            applies = (answers.positive | answers.negative)[truth[truth >= 0]].any()
            rate = rate if applies else rate.unsupported()
        if reading.trial:
            return Figures(self._raw_rate_on_trial(rows), rate, self._on_trial(rows).figures())
        if self.judged is not self.totals or self.shown is not None:
            fresh = self.unshown(rows)
            positives, negatives = (
                self.judged.split(k, fresh) for k in (answers.positive, answers.negative)
            )
        labels = count_labels(
            answers, answers.side, self._labelled(self.judged.design, self.unshown(rows))
        )
        sizes = self._sides(rows)
        cells = [positives[1][1], negatives[1][0], negatives[1][1], positives[1][0]]
        # A verdict that no item has may still turn up in other traffic.
        cells = [
            cell if sizes[s].value else sizes[s]
            for cell, s in zip(cells, (1, 0, 1, 0), strict=True)
        ]
        tp, tn, fp, fn = cells
        return Figures(share(sizes[1], sizes[0]), rate, Confusion(tp, tn, fp, fn, labels).figures())

    def raw_total(self, table: Floats) -> Draws:
        """The total if the judge were always right, scaled up from the items that it judged."""
        verdicts = self.answers.verdict
        if self.reading.trial:
            rows, weights = self.design.rows, self.design.weights
            if self.reading.expansion is not None:  # `known` applies it, and these hold it already
                weights = weights / self.reading.expansion[rows]
        else:
            rows, weights = (
                np.arange(len(verdicts)) if self.population is None else self.population,
                None,
            )
        judged = verdicts[rows] >= 0
        rows, weights = rows[judged], None if weights is None else weights[judged]
        said, worst = table[verdicts[rows], rows], table.max(axis=0)
        unseen = float(worst @ worst / max(worst.sum(), 1e-300))
        if weights is not None and len(rows):
            said, unseen = said * weights, unseen * float(weights.mean())
        total, count = self.totals.known(said, rows, unseen), self.totals.known(weights, rows, 0)
        most = self.items * float(worst.max()) if len(rows) else float(worst.sum())
        return combine(lambda a, b: a * self.items / b, [total], [count], 0.0, most)

    @cached_property
    def totals(self) -> Totals:
        """The engine for the rate and costs."""
        reading, held_out = self.reading, self.design.held_out
        if reading.untuned_judge and (held_out or reading.trial):
            return self._engine(self.design, reading.untuned_judge)
        if reading.trial or (held_out and (self.scheme == "all" or not held_out.whole)):
            return self._engine(self.design, None)
        return (
            self.judged
            if self.judged.holdout_weight is None
            else replace(self.judged, holdout_weight=None)
        )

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

    def within(self, rows: Ints | None) -> Ints | None:
        """Those of `rows` that belong to the run, which a by-truth set does not."""
        if self.population is None or rows is None:
            return self.population if rows is None else rows
        return np.asarray(rows[self.answers.truth[rows] == EMPTY])

    def _engine(self, design: Design, judge: Answers | None) -> Totals:
        truth, clusters = self.answers.truth, self.reading.clusters
        side = judge.side if judge else np.zeros(len(truth), np.int8)
        if (key := (id(design), id(judge))) not in self._beliefs:
            self._beliefs[key] = self._with_sampled(design, judge, side)
        (belief, shift), scores = self._beliefs[key], self.answers.scores
        fraction = np.nan_to_num(scores.truth) if scores else None
        weights = design.holdout_weight, fraction, self.reading.expansion, shift
        return Totals(design, self.bootstrap, truth, belief, side, clusters, *weights)

    def _with_sampled(self, design: Design, judge: Answers | None, side: Ints) -> _Beliefs:
        """The change that sampled evidence makes to a belief is estimated from its sample."""
        reading = self.reading
        plain = self._predict(reading, design, judge, side)
        # That sample lacks more of its items to tuning than the run does.
        if reading.sampled is None or design.shown is not None:
            return plain, None
        names, stands = reading.sampled
        known = stands > 0
        known[design.rows] = True
        judge = judge and replace(judge, verdict=np.where(known, judge.verdict, EMPTY))
        fuller = replace(reading, evidence=[*reading.evidence, *names])
        change = (self._predict(fuller, design, judge, side) - plain) * known
        if reading.expansion is not None:
            stands = stands / np.maximum(reading.expansion, 1e-12)
        return plain + change, change * (stands - 1)

    def _predict(
        self, reading: Reading, design: Design, judge: Answers | None, side: Ints
    ) -> Floats:
        """Answers x items: the model's chance of each true answer."""
        answers, clusters = self.answers, self.reading.clusters
        size, count = len(answers.truth), len(answers.names)
        fit = answers.truth[design.rows] >= 0
        if design.shown is not None:
            fit &= ~design.shown[design.rows]
        rows = design.rows[fit]
        if self.apart or not len(rows) or len(rows) == size:  # nothing to learn or to predict
            return np.broadcast_to(1 / count, (count, size))
        if answers.scores:
            return scored.beliefs(reading, judge, rows)
        verdicts = judge.verdict if judge else np.full(size, EMPTY)
        features = model.encode(reading.frame, reading.evidence, verdicts, side == 1)
        # With two answers, one chance gives the other.
        targets = np.flatnonzero(answers.positive) if count == 2 else np.arange(count)
        groups = None if clusters is None else clusters[rows]
        belief = model.predict(
            features, rows, answers.truth[rows, None] == targets, clusters=groups
        ).T
        if count == 2:
            return np.concatenate([belief if yes else 1 - belief for yes in answers.positive])
        return np.ascontiguousarray(belief + (1 - belief.sum(axis=0)) / count)

    def _sides(self, rows: Ints | None) -> list[Draws]:
        """How many items have a negative verdict, and a positive one."""
        side = self.answers.side if rows is None else self.answers.side[rows]
        found = (np.flatnonzero(side == s) for s in (0, 1))
        return [self.totals.known(None, own if rows is None else rows[own]) for own in found]

    def _among(self, design: Design, rows: Ints | None) -> Mask:
        return (
            np.ones(len(design.rows), bool)
            if rows is None
            else np.isin(design.rows, rows, kind="table")
        )

    def _labelled(self, design: Design, rows: Ints | None) -> Ints:
        return np.asarray(design.rows[self._among(design, rows)])

    def _on_trial(self, rows: Ints | None) -> Confusion:
        answers, design = self.answers, self.judged.design
        among = self._among(design, self.unshown(rows))
        truth, side = answers.truth[design.rows], answers.side[design.rows]
        kinds = answers.positive, answers.negative, answers.negative, answers.positive
        tp, tn, fp, fn = (
            self.judged.alone(
                (side == s) & (truth >= 0) & kind[truth], (side == s) & (truth < 0), among
            )
            for s, kind in zip((1, 0, 1, 0), kinds, strict=True)
        )
        return Confusion(tp, tn, fp, fn, count_labels(answers, answers.side, design.rows[among]))

    def _raw_rate_on_trial(self, rows: Ints | None) -> Draws:
        side, among = self.answers.side[self.design.rows], self._among(self.design, rows)
        return share(*(self.totals.alone(side == s, False, among) for s in (1, 0)))

    def _from_known_accuracy(self, rows: Ints | None) -> Figures:
        ours = self.within(rows)
        negatives, positives = self._sides(ours)
        raw = share(positives, negatives)
        if (borrow := self.reading.borrow) is not None:
            count = len(self.bootstrap.scale)
            tpr, tnr = (rogan_gladen.unlinked(each, count) for each in (borrow.tpr, borrow.tnr))
        else:
            among = self._among(self.design, self.unshown(rows))
            tpr, tnr = rogan_gladen.measure(self.totals, self.answers, among)
        size = self.totals.known(None, ours, 0).value
        unjudged = 1 - (negatives.value + positives.value) / max(size, 1)
        return Figures(raw, *rogan_gladen.correct(raw, tpr, tnr, unjudged))

    def _limit(self, placed: Placed, tail: float) -> Limit:
        if not self.apart:
            return check_limit(placed, self.design, self.answers.truth, self.reading.clusters, tail)
        rate = self.total(placed.truths[:, None] & placed.rows) * (1 / max(self.items, 1))
        needed = labels_to_settle(rate, self.labels, placed.cell.limit or 0, tail)
        return verdict(placed, Estimate(rate.value, *rate.bounds(tail)), needed)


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
    return [Analysis(reading, boot) for reading, boot in zip(readings, made, strict=True)]


def redrawn(analyses: Sequence[Analysis]) -> list[Analysis]:
    """One run's questions, with the weights that they get when analysed by themselves."""
    readings, seed = [each.reading for each in analyses], analyses[0].bootstrap.seed
    fresh = analyse_readings(readings, pair=True, seed=seed)
    return [
        Analysis(new.reading, new.bootstrap, old) for new, old in zip(fresh, analyses, strict=True)
    ]
