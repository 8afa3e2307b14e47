"""What acting on a score costs: as it is, recalibrated, and at every threshold."""

from dataclasses import dataclass

import numpy as np

from trueup.core.results import Estimate
from trueup.validation.calibration_maps import Folds
from trueup.validation.decisions import cheapest
from trueup.validation.decisions_matrix import Matrix
from trueup.validation.decisions_problem import Problem
from trueup.validation.decisions_scoring import Scorer, chance_of_positive, restricted
from trueup.validation.decisions_thresholds import Threshold, ranges, thresholds
from trueup.validation.inputs import Floats

RAW, TUNED = "raw", "threshold"
_CUTS = 40


@dataclass(frozen=True)
class Point:
    """Flagging the items whose score is at least `threshold`."""

    threshold: float
    precision: Estimate
    recall: Estimate


@dataclass(frozen=True)
class Cut:
    """Acting as if sure of a positive from `threshold` up, and of a negative below it."""

    threshold: float
    cost: Estimate


@dataclass(frozen=True)
class Unreachable:
    """An action that some score would choose, but none that a map can give."""

    action: str
    low: float  # it is the cheapest, for some item, only from here...
    high: float  # ...to here


@dataclass(frozen=True)
class HeldOut:
    cost: Estimate
    change: Estimate  # against the raw score, paired
    unreachable: tuple[Unreachable, ...] = ()


@dataclass(frozen=True)
class DecisionCosts:
    """Mean costs for an item."""

    end: str | None  # "low" or "high", where a cost is a range
    thresholds: tuple[Threshold, ...]  # that the costs imply for a calibrated score
    cost: Estimate  # of acting on the score as it is
    curve: tuple[Cut, ...]
    cheapest: float  # the curve's lowest point; `held_out["threshold"]` is its fair cost
    held_out: dict[str, HeldOut]  # by method: raw, isotonic, platt, threshold


def cuts(problem: Problem) -> Floats:
    """Thresholds between the scores, from one that flags every item to one that flags none."""
    scores = np.unique(problem.score[problem.scored])
    between = (scores[1:] + scores[:-1]) / 2
    if len(between) > _CUTS:  # both where the items are, and along the whole scale
        even = np.linspace(0, 1, _CUTS + 1)
        wanted = [*np.nanquantile(problem.score, even[::2]), *even]
        between = between[np.searchsorted(between, wanted).clip(0, len(between) - 1)]
    return np.unique([0, *between, np.nextafter(1, 2)])


def precision_recall(problem: Problem, scorer: Scorer, grid: Floats) -> tuple[Point, ...]:
    p, y = chance_of_positive(problem, scorer)
    return tuple(
        Point(cut, scorer.mean(y, p >= cut).estimate(), scorer.mean(p >= cut, y).estimate())
        for cut in grid[:-1].tolist()
    )


def decision_costs(
    problem: Problem,
    end: str | None,
    scorer: Scorer,
    grid: Floats,
    folds: Folds,
    mapped: dict[str, tuple[Floats, tuple[float, float]]],
) -> DecisionCosts:
    """`mapped` holds each method's held-out scores, and the range of its final map."""
    matrix = problem.matrices[end]
    sure = [matrix.expected(problem.rescored(p).joint()) for p in (0.0, 1.0)]
    below, above = (matrix.paid(cheapest(expected)) for expected in sure)
    rows = scorer.rows

    def paid(score: Floats) -> Floats:
        return matrix.paid(cheapest(matrix.expected(problem.rescored(score).joint())))[rows]

    def cut_at(threshold: Floats | float) -> Floats:
        return np.where((problem.score >= threshold)[rows, None], above[rows], below[rows])

    raw, tested = paid(problem.score), restricted(scorer, folds.tested)

    def scored(table: Floats, lost: tuple[Unreachable, ...] = ()) -> HeldOut:
        return HeldOut(tested.cost(table).estimate(), tested.cost(table, raw).estimate(), lost)

    held_out = {RAW: scored(raw)}
    spans = ranges(sure[0][problem.scored], sure[1][problem.scored])
    for method, (scores, reach) in mapped.items():
        held_out[method] = scored(paid(scores), _unreachable(matrix, *spans, *reach))
    if mapped:
        held_out[TUNED] = scored(cut_at(_tuned(problem, folds, grid, above - below)))
    curve = tuple(Cut(cut, scorer.cost(cut_at(cut)).estimate()) for cut in grid.tolist())
    best = curve[int(cheapest(np.nan_to_num([cut.cost.value for cut in curve], nan=np.inf)))]
    derived = thresholds(matrix, problem.focus)
    return DecisionCosts(end, derived, scorer.cost(raw).estimate(), curve, best.threshold, held_out)


def _tuned(problem: Problem, folds: Folds, grid: Floats, extra: Floats) -> Floats:
    """For each item, the threshold that is cheapest on the labels outside its fold."""
    tuned = np.zeros(len(problem.score))
    for items, rows in folds.parts():
        flagging = folds.weights[rows] * extra[rows, problem.truth[rows]]
        tuned[items] = grid[cheapest((problem.score[rows] >= grid[:, None]) @ flagging)]
    return tuned


def _unreachable(
    matrix: Matrix, low: Floats, high: Floats, floor: float, ceiling: float
) -> tuple[Unreachable, ...]:
    """`low` and `high` are items x actions: the scores between which each action is cheapest."""
    lost = ~np.isnan(low).all(axis=0) & ~((low <= ceiling) & (high >= floor)).any(axis=0)
    return tuple(
        Unreachable(str(matrix.actions[a]), np.nanmin(low[:, a]), np.nanmax(high[:, a]))
        for a in np.flatnonzero(lost)
    )
