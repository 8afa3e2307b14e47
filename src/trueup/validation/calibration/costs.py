"""What acting on a score costs: as it is, recalibrated, and at every threshold."""

from dataclasses import dataclass

import numpy as np

from trueup.core.results import Estimate
from trueup.validation.decisions.problem import Problem
from trueup.validation.decisions.recalibration import Folds
from trueup.validation.decisions.rule import cheapest
from trueup.validation.decisions.scoring import (
    ScoredLabels,
    StateScorer,
    chance_of_positive,
    restricted,
)
from trueup.validation.decisions.thresholds import Threshold, Unreachable, thresholds, unreachable
from trueup.validation.table.columns import Floats, Ints

RAW, TUNED = "raw", "threshold"
NEVER = float(np.nextafter(1, 2))  # the threshold that no score reaches
_CUTS = 40


@dataclass(frozen=True)
class PrecisionRecall:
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
class HeldOut:
    """One method's mean cost for an item, on labels that it was not fitted on.

    Attributes:
        change: against the raw score, paired.
        unreachable: the actions that its map can never choose.
    """

    cost: Estimate
    change: Estimate
    unreachable: tuple[Unreachable, ...] = ()


@dataclass(frozen=True)
class DecisionCosts:
    """Mean costs for an item.

    Attributes:
        end: "low" or "high", where a cost is a range.
        thresholds: those that the costs imply for a calibrated score.
        cost: of acting on the score as it is.
        curve: the cost at each threshold.
        cheapest: the threshold at the curve's lowest point; `held_out["threshold"]` is its fair
            cost.
        held_out: by method: raw, isotonic, platt, threshold.
    """

    end: str | None
    thresholds: tuple[Threshold, ...]
    cost: Estimate
    curve: tuple[Cut, ...]
    cheapest: float
    held_out: dict[str, HeldOut]


def cuts(scores: Floats, most: int | None = _CUTS) -> Floats:
    """Thresholds between the scores, from one that flags every item to one that flags none."""
    distinct = np.unique(scores)
    # Between two floats that are neighbours, the middle would round onto the lower one.
    between = np.maximum((distinct[1:] + distinct[:-1]) / 2, np.nextafter(distinct[:-1], 2))
    if most and len(between) > most:  # both where the items are, and along the whole scale
        even = np.linspace(0, 1, most + 1)
        wanted = [*np.quantile(scores, even[::2]), *even]
        between = between[np.searchsorted(between, wanted).clip(0, len(between) - 1)]
    return np.unique([0, *between, NEVER])


def precision_recall(
    problem: Problem, scorer: StateScorer, also: list[float]
) -> tuple[PrecisionRecall, ...]:
    p, y = chance_of_positive(problem, scorer)
    return tuple(
        PrecisionRecall(
            cut, scorer.mean(y, p >= cut).estimate(), scorer.mean(p >= cut, y).estimate()
        )
        for cut in np.union1d(cuts(p[:, 0]), also)[:-1].tolist()
    )


def decision_costs(
    problem: Problem,
    end: str | None,
    labels: ScoredLabels,
    folds: Folds,
    mapped: dict[str, tuple[Floats, tuple[float, float]]],
) -> DecisionCosts:
    """`mapped` holds each method's held-out scores, and the range of its final map."""
    matrix, alone, scorer = problem.matrices[end], labels.alone, labels.assisted
    below, above = (matrix.paid(cheapest(expected)) for expected in problem.if_sure(matrix))

    def paid(score: Floats) -> Floats:
        return matrix.paid(cheapest(matrix.expected(problem.rescored(score).joint())))[scorer.rows]

    def cut_at(threshold: Floats | float, rows: Ints) -> Floats:
        return np.where((problem.score >= threshold)[rows, None], above[rows], below[rows])

    def best_cut(rows: Ints) -> float:
        rows = rows[np.argsort(problem.score[rows])]
        scores, truth = problem.score[rows], problem.truth[rows]
        low, high = (
            np.append(0, np.cumsum(folds.weights[rows] * side[rows, truth]))
            for side in (below, above)
        )
        grid = cuts(scores, None)
        return float(grid[cheapest((low + high[-1] - high)[np.searchsorted(scores, grid)])])

    raw, tested = paid(problem.score), folds.testing(scorer)

    def scored(table: Floats, lost: tuple[Unreachable, ...] = ()) -> HeldOut:
        return HeldOut(tested.cost(table).estimate(), tested.cost(table, raw).estimate(), lost)

    as_it_is = restricted(scorer, folds.tested).cost(raw).estimate()
    held_out = {RAW: HeldOut(as_it_is, Estimate(0.0, 0.0, 0.0))}
    for method, (scores, reach) in mapped.items():
        held_out[method] = scored(paid(scores), unreachable(problem, matrix, *reach))
    if mapped:
        tuned = np.zeros(len(problem.score))
        for items, rows in folds.parts():
            tuned[items] = best_cut(rows)
        held_out[TUNED] = scored(cut_at(tuned, scorer.rows))
    best = best_cut(np.flatnonzero(folds.weights))
    grid = np.union1d(cuts(problem.score[alone.rows]), best).tolist()
    curve = tuple(Cut(cut, alone.cost(cut_at(cut, alone.rows)).estimate()) for cut in grid)
    derived = thresholds(matrix, problem.focus)
    return DecisionCosts(end, derived, scorer.cost(raw).estimate(), curve, best, held_out)
