"""Figures by the judge's word alone, and their change between two runs. They need no label."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan

import numpy as np
import pandas as pd

from trueup.validation.compare.paired import ComparedRun, Contrast, Target
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws, ratio
from trueup.validation.engine.figures import Figure
from trueup.validation.engine.labels_needed import TAIL
from trueup.validation.engine.points import POINTS, per_task
from trueup.validation.engine.rogan_gladen import unlinked
from trueup.validation.table.columns import Answers, Floats, Mask


class _EveryAnswer(Answers):
    """For these, a figure's table has its plain values, which depend on no label."""

    @property
    def applies(self) -> Mask:
        return np.ones(len(self.names), bool)


@dataclass(frozen=True)
class Said:
    """Each item's part in a figure, if the judge were always right."""

    analysis: Analysis
    table: Floats  # answers x items
    values: Floats  # NaN where the item is unjudged
    counted: Mask
    part: Floats | float = 1.0  # each item's weight

    @classmethod
    def of(cls, analysis: Analysis, table: Floats, among: Mask | None = None) -> "Said":
        """Only items with a verdict `among` these answers count, and those with none."""
        answers, size = analysis.answers, len(analysis.answers.verdict)
        # A by-truth set is in the frame but not in the run, so a flat table can be shorter.
        table = table if table.shape[1] == size else np.repeat(table[:, :1], size, axis=1)
        values = analysis.outcome.by_verdict(table)
        counted, judged = analysis.mask(analysis.within(None)), answers.verdict >= 0
        if among is not None:
            counted &= among[answers.verdict] | ~judged
            values, table = np.where(counted, values, nan), table[among]
        return cls(analysis, table, np.where(judged, values, nan), counted)

    @classmethod
    def figure(cls, analysis: Analysis, figure: Figure) -> "Said":
        """Of a figure that has a `table`."""
        basis = figure.basis(analysis)
        assert figure.table
        own = basis.answers
        if figure.name == POINTS and basis.points:  # what does not apply is still on offer
            return replace(cls.of(basis, per_task(basis.points, own)), part=basis.points.part)
        every = _EveryAnswer(
            own.names, own.positive, own.ordered, own.verdict, own.truth, own.scores
        )
        return cls.of(basis, figure.table(basis, every), own.applies)

    def mean(self, rows: Mask | bool = True) -> Draws:
        """Each bound gives an unjudged item its worst answer."""
        boot, expansion = self.analysis.bootstrap, self.analysis.reading.expansion
        weights = (self.counted & rows) * self.part * (1.0 if expansion is None else expansion)
        least, most, known = self.table.min(axis=0), self.table.max(axis=0), ~np.isnan(self.values)
        reach = float(least.min()), float(most.max())
        if not weights[known].any():
            return Draws.unknown(boot.count, *reach)
        ends = [np.where(known, self.values, end) for end in (least, most)]
        terms = weights * ends[0], weights * ends[1], weights
        sums = [np.bincount(boot.pool, each, len(boot.weights)) for each in terms]
        low, high, size = boot.draw(np.array(sums))
        # Other inputs may hold one more mistake, of the size that a mistake's stake usually has.
        gaps = weights * (most - least)
        if (clusters := self.analysis.reading.clusters) is not None:
            gaps = np.bincount(clusters, gaps)
        unseen = gaps @ gaps / max(gaps.sum(), 1e-300)
        paths = np.array([low, high + unseen * boot.pseudo[-1]] * 2) / size
        value = float(np.average(self.values[known], weights=weights[known]))
        return Draws(value, np.clip(paths, *reach), *reach)


def skill(analysis: Analysis) -> Draws:
    """0 for a judge that is no better than chance: TPR + TNR − 1 or, for a score, correlation."""
    if "correlation" in analysis.figures:
        return analysis.draws("correlation")
    both = analysis.draws("tpr") + analysis.draws("tnr")
    return Draws(both.value - 1, both.paths - 1, -1.0, 1.0)


class JudgeContrast(Contrast):
    """The judge's own change. Where most inputs recur, it is taken on those alone."""

    def __init__(self, baseline: ComparedRun, other: ComparedRun) -> None:
        super().__init__(baseline, other)
        self.versions = []

    @cached_property
    def rows(self) -> tuple[Mask, Mask]:
        """Of the baseline and of the other run: the items that are compared."""
        old, new = self.baseline.units, self.other.units
        assert old is not None and new is not None
        # Inputs that one run holds as a by-truth set are no part of it.
        own = [(a := run.analyses[0]).mask(a.within(None)) for run in (self.baseline, self.other)]
        shared = np.isin(old, new[own[1]]) & own[0], np.isin(new, old[own[0]]) & own[1]
        if max(each.mean() for each in shared) > 0.5:
            return shared
        return np.ones(len(old), bool), np.ones(len(new), bool)

    @property
    def missing(self) -> int:
        """Of paired runs: how many of the baseline's items have an input that the other lacks."""
        old, new = self.baseline.units, self.other.units
        assert old is not None and new is not None
        own = (first := self.baseline.analyses[0]).mask(first.within(None))
        absent = ~self.rows[0] & ~np.isin(old, new)
        kept = _ids(self.baseline).isin(_ids(self.other))
        if kept[own].mean() > 0.5:  # ids name the inputs, so a cluster may lack just some
            absent |= ~kept
        return int((own & absent).sum())

    def changes(self, target: Target) -> pd.Series:
        """By id, for the items that both runs have, and that the judge graded in both."""
        old, new = (
            pd.Series(np.sum([each.values for each in self._said(run, target)], 0), _ids(run))
            for run in (self.baseline, self.other)
        )
        old, new = (each[~each.index.duplicated(keep=False)] for each in (old, new))
        return new.sub(old.reindex(new.index)).dropna().round(9)

    def labels_needed(
        self, target: Target, threshold: float = 0.0, tail: float = TAIL, *, or_all: bool = False
    ) -> None:
        return None

    def _said(self, run: ComparedRun, target: Target) -> list[Said]:
        """One for each question that counts."""
        if isinstance(target, str):
            return [Said.figure(run.analyses[0], self.baseline.figures[target])]
        tables = zip(run.priced, run.tables(target), strict=True)
        return [Said.of(analysis, 1000 * table) for (analysis, _), table in tables]

    def _by_question(self, target: Target) -> list[Draws]:
        pairs = zip(self._said(self.baseline, target), self._said(self.other, target), strict=True)
        return [new.mean(self.rows[1]) - old.mean(self.rows[0]) for old, new in pairs]

    def _draws(self, target: Target) -> Draws:
        first, *rest = self._by_question(target)
        return sum(rest, first)


class BorrowedContrast(JudgeContrast):
    """If the judge has one TPR and TNR on both runs: true change = its own / (TPR + TNR − 1)."""

    def _draws(self, target: Target) -> Draws:
        """The judge's false alarms cancel only where both runs have the same stakes."""
        whole = self.other.draws(target)  # refuses a cost that TPR and TNR cannot give
        old, new = (map(_stakes, self._said(run, target)) for run in (self.baseline, self.other))
        if whole.supported and (isinstance(target, str) or list(old) == list(new)):
            return super()._draws(target)
        return whole - self.baseline.draws(target)

    def _by_question(self, target: Target) -> list[Draws]:
        whole = self.other.draws(target)
        reach, found = whole.most - whole.least, []
        for said, change in zip(
            self._said(self.other, target), super()._by_question(target), strict=True
        ):
            lent = unlinked(skill(said.analysis), change.paths.shape[1])
            lent = replace(lent, paths=np.where(lent.paths > 0, lent.paths, nan))
            own = ratio(change, lent, -reach, reach)
            found.append(own if lent.bounds(TAIL)[0] > 0 else own.unsupported())
        return found


def _stakes(said: Said) -> list[list[float]]:
    """The costs that a positive truth has among the items, and a negative one."""
    answers = said.analysis.answers
    return [np.unique(said.table[kind]).tolist() for kind in (answers.positive, answers.negative)]


def _ids(run: ComparedRun) -> pd.Index:
    return run.analyses[0].reading.frame.index
