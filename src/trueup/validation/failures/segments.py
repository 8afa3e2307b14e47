"""Where the agent fails: the verdicts suggest segments, and the labels confirm them.

The verdicts are fixed before any label is drawn, so a test on the labels need only allow for the
few suspects (Holm's method, weighted by their order). Every other segment is tested on the labels
alone, allowing for all of them, which finds what the judge cannot see.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import betainc, ndtr, ndtri

from trueup.core.questions import fold
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws, combine
from trueup.validation.engine.figures import wrong_share
from trueup.validation.engine.labels_needed import TAIL, roughly, side_of
from trueup.validation.failures.results import SegmentGap, Worsened
from trueup.validation.table.bins import binned
from trueup.validation.table.columns import Floats, Ints, factorized, spelling
from trueup.validation.table.scores import SCORED
from trueup.validation.table.spec import LabelledTable
from trueup.validation.validate.reasons import recoded

# The chance of any false finding among the suspects, and among the other segments.
FOR_SUSPECTS, FOR_OTHERS = 0.025, 0.015
SUSPICION = 0.05  # the chance that a judge which treats all segments alike suspects one
MOST_SUSPECTS = 12
_FEWEST = 10  # items in a segment, and outside it
_MOST_VALUES = 200  # of one column
_SAME = 0.8  # two segments that share this part of their items are one
_POWER = 0.9
NOT_WORST = "not among the worst"


class Candidates(NamedTuple):
    names: list[tuple[str, str]]  # a column and a value
    members: csr_array  # candidates x items

    @classmethod
    def of(cls, frame: pd.DataFrame, amounts: Collection[str] = ()) -> "Candidates":
        """Each common value and each bin of each column. A cell may hold a tuple of values.

        A number may be a code, so it is a candidate too, unless its column is among `amounts`.
        """
        found = {
            (str(name), value): rows.astype(np.int32)
            for name, cells in frame.reset_index(drop=True).items()
            for value, rows in _values(cells, name not in amounts)
            if _FEWEST <= len(rows) <= len(frame) - _FEWEST
        }
        rows = np.concatenate([np.zeros(0, np.int32), *found.values()])
        starts = np.cumsum([0, *map(len, found.values())])
        shape = len(found), len(frame)
        return cls(list(found), csr_array((np.ones(len(rows), np.float32), rows, starts), shape))

    def rows(self, place: int) -> Ints:
        start, end = self.members.indptr[place : place + 2]
        return np.asarray(self.members.indices[start:end])

    def sides(self, place: int) -> tuple[Ints, Ints]:
        """Its rows, and all the others."""
        return self.rows(place), np.delete(np.arange(self.members.shape[1]), self.rows(place))

    def strongest(self, chances: Floats, limit: float, taken: Sequence[int] = ()) -> list[int]:
        """Those whose chance is under the limit, least first, without repeats of the same items."""
        kept: list[int] = []
        for place in np.argsort(chances, kind="stable")[: np.count_nonzero(chances < limit)]:
            if len(kept) < MOST_SUSPECTS and not any(self._same(place, k) for k in (*taken, *kept)):
                kept.append(int(place))
        return kept

    def _same(self, one: int, other: int) -> bool:
        a, b = self.rows(one), self.rows(other)
        both = int(np.isin(a, b, kind="table").sum())
        return both >= _SAME * (len(a) + len(b) - both)


def _values(cells: pd.Series, coded: bool) -> Iterator[tuple[str, Ints]]:
    if many := cells.dtype == object and any(isinstance(cell, tuple) for cell in cells):
        cells = cells.explode()
    rows, ranges = cells.index.to_numpy(), None if many else binned(cells)
    if ranges:
        yield from ((name, rows[ranges.codes == code]) for code, name in enumerate(ranges.names))
    codes, distinct = factorized(cells)
    groups: dict[str | None, tuple[str, list[int]]] = {None: ("(empty)", [-1])}
    if not ranges or (coded and len(distinct) <= _MOST_VALUES):
        counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
        for code in np.argsort(-counts, kind="stable")[:_MOST_VALUES].tolist():
            if counts[code] > 1:
                value = distinct[code]
                groups.setdefault(fold(value), (spelling(value), []))[1].append(code)
    order = np.argsort(codes.astype(np.int16) if len(distinct) < 2**15 else codes, kind="stable")
    ends = np.append(0, np.cumsum(np.bincount(codes + 1, minlength=len(distinct) + 1)))
    for name, own in groups.values():
        members = rows[np.concatenate([order[ends[code + 1] : ends[code + 2]] for code in own])]
        yield name, np.unique(members) if own[1:] else members


class Tally(NamedTuple):
    """A value from 0 to 1 in each candidate, against its mean over all items."""

    here: Floats
    elsewhere: Floats
    mean: float
    size: Floats  # independent yes-or-no answers that would measure the gap as well

    @classmethod
    def of(cls, found: Candidates, values: Floats, weights: Floats, groups: Ints | None) -> "Tally":
        """A cluster counts as one item at most. An item with no value or weight does not count."""
        rows = np.flatnonzero((weights > 0) & ~np.isnan(values))
        members = found.members if len(rows) == len(values) else found.members[:, rows]
        values, weights = values[rows], weights[rows]
        inside, sums, total = members @ weights, members @ (weights * values), weights.sum()
        if groups is None or not len(rows):
            squares = members @ weights**2
        else:
            by_group = members @ csr_array((weights, (np.arange(len(rows)), groups[rows])))
            squares = by_group.power(2).sum(axis=1)
        with np.errstate(all="ignore"):
            mean = weights @ values / total
            spread = mean * (1 - mean) / (weights @ (values - mean) ** 2 / total)
            size = inside**2 / squares / (1 - inside / total) * spread
            rest = (mean * total - sums) / (total - inside)
            usable = np.isfinite(size) & (total - inside > 1e-9 * total)
            return cls(sums / inside, rest, float(mean), np.where(usable, size, 0))

    @property
    def chances(self) -> Floats:
        """Of so high a value by chance: a binomial's upper tail."""
        count = self.size * np.nan_to_num(self.here).clip(0, 1)
        tail = betainc(np.maximum(count, 1e-9), self.size - count + 1, self.mean)
        return np.where((self.size > 0) & (self.here > self.mean), tail, 1.0)


@dataclass(frozen=True)
class Loss:
    """What is bad about each item, from 0 to 1."""

    run: Analysis
    said: Floats  # by the judge; NaN without a verdict
    true: Floats  # by its label
    first: Floats  # by that label's first answer
    figure: Callable[[Ints], Draws]  # corrected, over some rows, in its own unit
    sign: int = 1  # -1 if a higher figure is better
    judges: bool = False  # it is the judge's own error

    @classmethod
    def of_agent(cls, run: Analysis, better: str) -> "Loss":
        answers, wrong, slips = run.answers, run.reading.wrong, run.slips
        if scores := answers.scores:
            sign = -1 if better == "higher" else 1
            first = scores.truth
            if slips and slips.fraction is not None:
                first = np.where(slips.first == SCORED, slips.fraction, nan)
            every = scores.verdict, scores.truth, first
            said, true, first = (x if sign > 0 else 1 - x for x in every)
            return cls(run, said, true, first, lambda rows: run.draws("mean", rows), sign)
        assert wrong is not None
        at = np.arange(len(answers.truth)) if wrong.shape[1] > 1 else 0
        said, true, first = (
            np.where((x >= 0) & answers.applies[x.clip(0)], wrong[x.clip(0), at], nan)
            for x in (answers.verdict, answers.truth, slips.first if slips else answers.truth)
        )
        return cls(run, said, true, first, lambda rows: wrong_share(run, wrong, rows))

    @classmethod
    def of_judge(cls, run: Analysis) -> "Loss":
        answers, truth = run.answers, run.answers.truth.clip(0)
        if scores := answers.scores:
            errors = abs(scores.verdict - scores.truth)
        else:
            known = (answers.truth >= 0) & answers.applies[truth] & (answers.side < 2)
            errors = np.where(known, answers.positive[truth] != (answers.side == 1), nan)

        def figure(rows: Ints) -> Draws:
            if scores:
                return run.draws("mean_error", rows)
            return combine(lambda right: 1 - right, [], [run.draws("accuracy", rows)])

        errors = np.where(run.measuring(None), errors, nan)
        return cls(run, errors * nan, errors, errors, figure, judges=True)

    def gap(self, one: Draws, other: Draws) -> Draws:
        """How much worse the first is."""
        return (one - other) * self.sign

    def by_judge(self, found: Candidates) -> Tally:
        run, judged = self.run, self.run.reading.sample.judged
        # A verdict that an item has because it was sampled for a label would mislead.
        weights = judged.selected * 1.0 if judged else np.ones(len(self.said))
        return Tally.of(found, self.said, weights * (not run.labels_alone), run.reading.clusters)

    def by_labels(self, found: Candidates) -> Tally:
        return Tally.of(found, self.true, self.weights, self.run.reading.clusters)

    @cached_property
    def weights(self) -> Floats:
        weights, totals = (
            np.zeros(len(self.true)),
            self.run.judged if self.judges else self.run.totals,
        )
        if not self.run.known_accuracy:
            weights[totals.design.rows] = totals.label_weights
        return weights * ~np.isnan(self.true)

    def in_unit(self, loss: float) -> float:
        outcome = self.run.outcome
        return float(outcome.reach[0] + outcome.span * (loss if self.sign > 0 else 1 - loss))

    def least_failure(self) -> float:
        """The loss from which an item has failed. A score's failures are its worst quarter."""
        if not self.run.answers.scores:
            return 1.0
        given = np.sort(self.true[~np.isnan(self.true)])[::-1]
        above_best = given[given > given[-1:]]
        return max(given[(len(given) - 1) // 4], above_best[-1]) if len(above_best) else nan

    def with_failures(self, table: LabelledTable, least: float) -> LabelledTable:
        """`table`, or a score as a question with two answers: a loss of `least` or more fails."""
        if not self.run.answers.scores:
            return table
        cutoff = round(self.in_unit(least), 9)
        worst = f"Scores of {cutoff:g} or {'more' if self.sign > 0 else 'less'}"

        def answer(cells: pd.Series, _: str) -> pd.Series:
            scores = pd.to_numeric(cells, errors="coerce")
            sides = np.where(self.sign * (scores - cutoff) >= -1e-9, worst, NOT_WORST)
            return cells.astype(object).mask(scores.notna(), pd.Series(sides, cells.index))

        return recoded(table, answer).with_spec(
            scale=None, answers=[worst, NOT_WORST], positive=worst, failing=[worst]
        )


class Where(NamedTuple):
    confirmed: dict[int, SegmentGap]  # by the candidate's place; the largest gap first
    suspects: dict[int, SegmentGap]
    judge_worse: dict[int, SegmentGap]


def suspected(found: Candidates, said: Tally) -> list[int]:
    return found.strongest(said.chances, SUSPICION / max(len(found.names), 1))


def search(found: Candidates, loss: Loss) -> Where:
    said, labelled = loss.by_judge(found), loss.by_labels(found)
    suspects = suspected(found, said)

    def described(place: int, of: Loss) -> SegmentGap:
        rows, rest = found.sides(place)
        raw, raw_rest = (nan if of.judges else of.in_unit(x[place]) for x in said[:2])
        here, elsewhere = (of.figure(side).estimate() for side in (rows, rest))
        labels = int(np.count_nonzero(of.weights[rows]))
        return SegmentGap(*found.names[place], len(rows), labels, here, elsewhere, raw, raw_rest)

    def confirmed(of: Loss, tally: Tally) -> dict[int, SegmentGap]:
        def gap(place: int) -> Draws:
            return of.gap(*map(of.figure, found.sides(place)))

        if not of.weights.any():
            return {}
        gaps = {place: gap(place) for place in suspects}
        shown = _confirmed(gaps)
        chance = FOR_OTHERS + (0 if suspects else FOR_SUSPECTS)
        for place in found.strongest(tally.chances, chance / max(len(found.names), 1), shown):
            gaps[place] = gap(place)
            shown += [place] if side_of(gaps[place]) > 0 else []
        return {p: described(p, of) for p in sorted(shown, key=lambda p: -gaps[p].value)}

    findings, judge, unsettled = confirmed(loss, labelled), Loss.of_judge(loss.run), {}
    for place in suspects:
        needed = _labels_needed(said, place, len(suspects))
        # With that many labels and no finding, the judge is mistaken.
        if place not in findings and needed > labelled.size[place]:
            own, run = described(place, loss), loss.run
            each = labelled.size[place] / run.labels if own.labels > 4 else own.items / run.items
            more = roughly(max(ceil((needed - labelled.size[place]) / each), 10))
            more_or_all = min(more, run.items - run.labels) if needed < own.items else None
            if run.labels < run.items:
                unsettled[place] = replace(own, labels_needed=more_or_all)
    return Where(findings, unsettled, confirmed(judge, judge.by_labels(found)))


def _confirmed(gaps: Mapping[int, Draws]) -> list[int]:
    """The gaps that are above 0. They come in order of suspicion, and the first weigh most."""
    weights, shown = {place: 1 / rank for rank, place in enumerate(gaps, 1)}, list[int]()
    while True:
        unit = FOR_SUSPECTS / (sum(weights.values()) or 1)
        if not (new := [p for p, w in weights.items() if side_of(gaps[p], tail=unit * w) > 0]):
            return shown
        shown += new
        weights = {place: weight for place, weight in weights.items() if place not in new}


def _labels_needed(said: Tally, place: int, suspects: int) -> float:
    """The `size` at which labels would confirm a gap as large as the judge's."""
    usual, high = said.mean, float(said.here[place])
    noise = ndtri(1 - FOR_SUSPECTS / suspects) * np.sqrt(usual * (1 - usual))
    noise += ndtri(_POWER) * np.sqrt(high * (1 - high))
    # Each verdict's bounds also allow for an error that no label has shown.
    return float((noise / (high - usual)) ** 2 + 2 / (high - usual))


def worsened(found: Candidates, old: Loss, new: Loss) -> list[Worsened]:
    """`found` has the old run's items and then the new one's. The runs have joint draws.

    Suspects are the segments that got worse by more than their run did.
    """
    size = len(old.said)
    runs = [found._replace(members=found.members[:, s]) for s in (np.s_[:size], np.s_[size:])]
    judged = [loss.by_judge(each) for loss, each in zip((old, new), runs, strict=True)]
    if not all(tally.size.any() for tally in judged):
        return []
    with np.errstate(all="ignore"):
        before, now = (tally.here - tally.mean for tally in judged)
        noise = np.sqrt(sum(tally.mean * (1 - tally.mean) / tally.size for tally in judged))
        chances = np.nan_to_num(ndtr((before - now) / noise), nan=1)
    figures = {
        place: (old.figure(runs[0].rows(place)), new.figure(runs[1].rows(place)))
        for place in found.strongest(chances, TAIL / len(chances))
    }
    on = new.run.outcome.main
    return [
        Worsened(" = ".join(found.names[place]), on, a.estimate(), b.estimate(), (b - a).estimate())
        for place in _confirmed({place: new.gap(b, a) for place, (a, b) in figures.items()})
        for a, b in [figures[place]]
    ]
