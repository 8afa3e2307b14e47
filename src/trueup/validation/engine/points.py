"""Rubric points as figures: the mean over tasks of the points earned, a ratio of two totals."""

from __future__ import annotations

from math import nan
from typing import TYPE_CHECKING

import numpy as np

from trueup.core.results import Unit
from trueup.validation.engine.draws import Draws, ratio
from trueup.validation.engine.figures import Figure
from trueup.validation.table.columns import Answers, Floats, Ints
from trueup.validation.table.points import Points

if TYPE_CHECKING:
    from trueup.validation.engine.analysis import Analysis

POINTS, RAW_POINTS = NAMES = "points", "raw_points"


def figures(analysis: Analysis) -> list[Figure]:
    if (points := analysis.points) is None:
        return []

    def table(run: Analysis, answers: Answers) -> Floats:
        # Two versions are centred on one value, or their unchanged items would not cancel.
        centre, own = np.nan_to_num(analysis.draws(POINTS).value), _within(run, None)
        return np.asarray(
            centre + (_earned(own, answers) - centre * own.part) / own.part.mean(), float
        )

    unit: Unit = "number" if points.summed else "share"
    label = "mean points" if points.summed else "share of points earned"
    return [
        Figure(RAW_POINTS, "judge", unit, _raw, f"judge's own {label}"),
        Figure(POINTS, "truth", unit, _corrected, label, table),
    ]


def _within(run: Analysis, rows: Ints | None) -> Points:
    assert run.points
    return run.points.within(rows)


def _earned(points: Points, answers: Answers) -> Floats:
    """Answers x items. A score earns its fraction of the points or, in a sum, their multiple."""
    gain = answers.worth * answers.applies if points.summed else answers.positive
    return np.outer(gain, points.weight)


def per_task(points: Points, answers: Answers) -> Floats:
    """Answers x items. Weighted by `points.part`, its mean over any whole tasks is their figure."""
    return _earned(points, answers) / np.where(points.part > 0, points.part, 1)


def _reach(points: Points, earned: Floats) -> tuple[float, float]:
    """The least and the most that a task can earn."""
    own = points.part > 0
    tasks = np.unique(points.tasks[own], return_inverse=True)[1]
    size = np.bincount(tasks, points.part[own])
    least, most = (np.bincount(tasks, end[own]) / size for end in (earned.min(0), earned.max(0)))
    return float(least.min().round(12)), float(most.max().round(12))


def _corrected(run: Analysis, rows: Ints | None) -> Draws:
    points, totals = _within(run, rows), run.totals
    count, earned = totals.known(points.part, None, 0), _earned(points, run.answers)
    if not points.part.any():
        return count.unsupported()
    each = per_task(points, run.answers)
    return totals.ratio(each, points.part, count, _reach(points, earned), rows)


def _raw(run: Analysis, rows: Ints | None) -> Draws:
    """By the verdicts, among the judged items."""
    points, answers = _within(run, rows), run.answers
    graded, weights = run.graded()
    earned = _earned(points, answers)
    said = np.nan_to_num(run.outcome.by_verdict(earned)[graded])
    counted = (answers.verdict[graded] >= 0) * weights

    def total(values: Floats) -> Draws:
        return run.totals.known(values * counted, graded, 0)

    count = total(part := points.part[graded])
    if not count.value > 0:
        return Draws(nan, count.paths)
    value = total(said).value / count.value
    drift = ratio(total(said - value * part), count, -np.inf, np.inf)
    return Draws(value, value + drift.paths, *_reach(points, earned))
