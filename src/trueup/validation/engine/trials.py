"""pass@k and pass^k: the chance that any, or all, of k trials of a task pass.

A task's own value is the mean of the best, or the worst, over all sets of k of its n trials. With c
passes that is 1 − C(n−c, k) / C(n, k), or C(c, k) / C(n, k), which are unbiased (Chen et al. 2021;
Yao et al. 2024). Tasks are the rows of a new table with that as a score, which the engine corrects.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from math import nan
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import gammaln

from trueup.core.results import Unit
from trueup.validation.engine.bootstrap import Bootstrap
from trueup.validation.engine.draws import HIGH, LOW, Draws
from trueup.validation.engine.figures import Figure
from trueup.validation.engine.question import Reading
from trueup.validation.engine.slips import moves
from trueup.validation.table.columns import EMPTY, UNRESOLVED, Floats, Ints
from trueup.validation.table.sample import Sample
from trueup.validation.table.scores import INAPPLICABLE, SCORED, Scores, between_ends
from trueup.validation.table.whole_clusters import cluster_design, recurring, units_of

if TYPE_CHECKING:
    from trueup.validation.engine.analysis import Analysis

ANY, ALL = "@", "^"
NAME = re.compile(r"pass([@^])([1-9]\d*)")


def over_trials(values: Floats, tasks: Ints, count: int, kind: str, k: int) -> Floats:
    """For each of `count` tasks. NaN values are left out, and a task with under k others is NaN.

    >>> passes = np.array([1.0, 1, 1, 0])
    >>> [over_trials(passes, np.zeros(4, int), 1, kind, 2).item() for kind in (ANY, ALL)]
    [1.0, 0.5]
    """
    values, tasks = values[known := ~np.isnan(values)], tasks[known]
    order = np.lexsort([values if kind == ANY else -values, tasks])
    values, tasks, sizes = values[order], tasks[order], np.bincount(tasks, minlength=count)
    # A trial decides the sets in which the k − 1 others are among those sorted before it.
    before, n = np.arange(len(tasks)) - (np.cumsum(sizes) - sizes)[tasks], sizes[tasks]
    log = gammaln(np.arange(sizes.max() + 1) + 1.0)
    own = before >= k - 1
    before, n = before[own], n[own]
    chance = k * np.exp(log[before] - log[before - k + 1] + log[n - k] - log[n])
    return np.where(sizes >= k, np.bincount(tasks[own], chance * values[own], count), nan).round(10)


class Tasks:
    """One question's tasks, with the design of those that were labelled whole."""

    def __init__(
        self, analysis: Analysis, analyse: Callable[[Reading, Bootstrap], Analysis]
    ) -> None:
        reading, design = analysis.reading, analysis.design
        assert reading.clusters is not None and reading.trials
        self.run, self.trials, self._analyse = analysis, reading.trials, analyse
        self.of_item = units_of(design, reading.clusters)
        self.sizes, self._scores = np.bincount(self.of_item), Scores.of(analysis.answers)
        none = Sample.of(len(self.sizes)).design(np.full(len(self.sizes), EMPTY), None)
        self.design = cluster_design(design, self.of_item) or none
        self._whole = np.isin(self.of_item, self.design.rows)
        self._unresolved = self._whole & (analysis.answers.truth < 0)
        self.analysis = cache(self._analysis)

    def figures(self) -> list[Figure]:
        return [
            self.figure(kind, k)
            for k in self.trials.compared
            for kind in ((ANY, ALL) if k > 1 else (ANY,))
        ]

    def figure(self, kind: str, k: int) -> Figure:
        name, scored = f"pass{kind}{k}", self.run.answers.scores
        label = f"{'highest' if kind == ANY else 'lowest'} of {k}" if scored else name
        unit: Unit = "score" if scored else "share"
        return Figure(
            name,
            "truth",
            unit,
            lambda _, rows: self.draws(kind, k, rows),
            label,
            alarms=k > 1 and self.trials.asked,
        )

    def draws(self, kind: str, k: int, rows: Ints | None = None) -> Draws:
        """Over the tasks with k trials or more. `rows` must hold whole tasks."""
        run, sizes = self.run, self.sizes
        if k == 1 and not np.ptp(sizes) and run.answers.applies.all():
            return run.draws(run.outcome.main, rows)
        inside = sizes if rows is None else np.bincount(self.of_item[rows], minlength=len(sizes))
        tasks = np.flatnonzero((inside == sizes) & (sizes >= k))
        found = self.analysis(kind, k, None).draws("mean", tasks)
        if not len(tasks) or ((inside > 0) & (inside < sizes)).any():
            return found.unsupported()
        if self._unresolved.any():  # each bound gives such a trial its worst answer
            paths = self.analysis(kind, k, 0.0).draws("mean", tasks).paths.copy()
            paths[HIGH::2] = self.analysis(kind, k, 1.0).draws("mean", tasks).paths[HIGH::2]
            paths[LOW::2] = np.minimum(paths[LOW::2], found.paths[LOW::2])
            found = replace(found, paths=paths)
        return self._with_slips(found, kind, k, tasks) if found.supported else found

    def _with_slips(self, found: Draws, kind: str, k: int, tasks: Ints) -> Draws:
        """As `Totals` does for a label, with how far each trial alone can move its task."""
        run, weight = self.run, np.zeros(len(self.sizes))
        if run.slips is None:
            return found
        weight[self.design.rows] = self.design.weights * np.isin(self.design.rows, tasks)
        rows = np.flatnonzero(weight[self.of_item])
        slips, now, task = run.slips.take(rows), self._truth(None)[rows], self.of_item[rows]
        known = (slips.first >= 0) & run.answers.applies[slips.first.clip(0)]
        first = np.where(known, run.answers.positive[slips.first] + slips.fraction, nan)
        place = pd.Series(task).groupby(task).cumcount().to_numpy()

        def if_each(values: Floats | float) -> Floats:
            """For each trial: its task's value, if that trial alone had one of `values`."""
            each = np.empty(len(rows))
            for own in (place == number for number in range(place.max() + 1)):
                changed = np.where(own, values, now)
                each[own] = over_trials(changed, task, len(weight), kind, k)[task[own]]
            return each

        value = over_trials(now, task, len(weight), kind, k)
        share = self._scores.span * weight[task] / (weight @ ~np.isnan(value))
        moved = np.nan_to_num(share * slips.extra * (value[task] - if_each(first)))
        stakes, boot = np.nan_to_num(share * (if_each(1) - if_each(0))), run.bootstrap
        room = slips.room(stakes, np.nan_to_num(first), run.answers.side[rows], boot)
        paths = boot.resample([moved], rows) + moves(room.sum(axis=1))
        return (found + Draws(float(moved.sum()), paths, 0, 0)).clipped()

    def raw(self, kind: str, k: int) -> float:
        """By the verdicts, if the judge was asked about every trial."""
        reading = self.run.reading
        said = self._over(self._scores.verdict, kind, k)
        if reading.trial or reading.sample.judged or np.isnan(said).all():
            return nan
        return float(self._scores.amounts(float(np.nanmean(said))))

    def _analysis(self, kind: str, k: int, unresolved: float | None) -> Analysis:
        run, design = self.run, self.design
        truth, codes = self._over(self._truth(unresolved), kind, k), np.full(len(self.sizes), EMPTY)
        # A task with too few trials is no part of the figure, and teaches the model nothing.
        few = np.where(self.sizes < k, UNRESOLVED, INAPPLICABLE)
        codes[design.rows] = np.where(np.isnan(truth), few, SCORED)[design.rows]
        scores = replace(self._scores, verdict=self._over(self._said, kind, k), truth=truth)
        frame = pd.DataFrame({"mean": self._over(self._said, ANY, 1)})
        clusters = recurring(self.of_item, run.reading.clusters)
        reading = Reading.of(frame, between_ends(scores, codes), design, clusters)
        return self._analyse(reading, run.bootstrap.grouped(self.of_item))

    def _truth(self, unresolved: float | None) -> Floats:
        """`unresolved` is the value of a trial that was skipped; by default, the expected one."""
        run = self.run
        truth = np.where(self._whole, self._scores.truth, nan)
        if self._unresolved.any():
            expected = run.answers.positive @ run.totals.belief
            truth[self._unresolved] = (
                expected[self._unresolved] if unresolved is None else unresolved
            )
        return truth

    def _over(self, values: Floats, kind: str, k: int) -> Floats:
        return over_trials(values, self.of_item, len(self.sizes), kind, k)

    @cached_property
    def _said(self) -> Floats:
        """The verdicts that may predict the truth. A judge's sample holds few tasks whole."""
        reading = self.run.reading
        answers = None if reading.sample.judged else reading.independent_judge
        return Scores.of(answers).verdict if answers else np.full(len(self.of_item), nan)
