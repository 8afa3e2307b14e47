"""Whether a judge's or an agent's probabilities mean what they say, and what it costs if not."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trueup.core.errors import InputError
from trueup.core.numbers import numbers
from trueup.core.results import Estimate, Rendered
from trueup.validation.calibration_costs import (
    RAW,
    DecisionCosts,
    Point,
    cuts,
    decision_costs,
    precision_recall,
)
from trueup.validation.calibration_error import Bin, ece, losses, reliability
from trueup.validation.calibration_maps import METHODS, deal_folds
from trueup.validation.decisions_problem import ByFactor, Problem, read_problem
from trueup.validation.decisions_scoring import Basis, Scorer, read_labels, restricted
from trueup.validation.inputs import Floats, at, column

MOST_BINS = 100


@dataclass(frozen=True)
class Recalibration:
    """A map of the score, on labels that it was not fitted on. Changes are against the raw score."""

    ece: Estimate
    brier: Estimate
    cross_entropy: Estimate
    brier_change: Estimate
    cross_entropy_change: Estimate
    floor: float  # the least and the most that the final map can give
    ceiling: float
    curve: tuple[tuple[float, float], ...]  # the final map, as (score, probability)


@dataclass(frozen=True)
class Calibration(Rendered):
    score: str
    positive: str
    basis: Basis
    ece: Estimate
    brier: Estimate
    cross_entropy: Estimate  # bits
    bins: tuple[Bin, ...]
    precision_recall: tuple[Point, ...]
    split: str | None  # the column whose test rows were held out; else each tenth was, in turn
    held_out_labels: int
    held_out: dict[str, Recalibration]  # raw and, given enough labels, isotonic and platt
    unit: str
    decisions: tuple[DecisionCosts, ...]  # one, or one for each end of a contested cost
    notes: tuple[str, ...] = ()
    # Each item's score, raw and recalibrated. No label had a part in its own item's.
    table: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False, compare=False)


def calibration(
    score: ArrayLike,
    truth: ArrayLike,
    *,
    inclusion: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    split: ArrayLike | None = None,
    **options: Any,
) -> Calibration:
    """ECE, Brier score and cross-entropy (bits) of `score`, the probability of a positive `truth`.

    The arrays are matched by position. Where truths are missing, give `inclusion` or `sampling`.
    Where none is, `inclusion` weighs each row by its inverse. `options` are those of `calibrate`.

    >>> result = calibration([0.2] * 10 + [0.9] * 10, [1, 1] + [0] * 8 + [1] * 6 + [0] * 4)
    >>> round(result.ece.value, 3), round(result.brier.value, 3)
    (0.15, 0.245)
    """
    optional = {"inclusion": inclusion, "cluster": cluster, "split": split}
    arrays = {"score": score, "truth": truth} | {k: v for k, v in optional.items() if v is not None}
    shapes = {name: np.asarray(values, dtype=object).shape for name, values in arrays.items()}
    if len(set(shapes.values())) > 1 or len(shapes["score"]) != 1:
        raise InputError(f"give one score and one truth for each item, not the shapes {shapes}.")
    indexes = [values.index for values in arrays.values() if isinstance(values, pd.Series)]
    if any(not index.equals(indexes[0]) for index in indexes):
        raise InputError("the Series have different indexes. Take them from one frame.")
    frame = pd.DataFrame(arrays, index=indexes[0] if indexes else None)
    named = {name: name for name in ("cluster", "split") if name in frame}
    if inclusion is not None and frame["truth"].notna().all():
        named["sampled_with"] = "inclusion"
    return calibrate(frame, score="score", human="truth", **named, **options)


def calibrate(
    frame: pd.DataFrame,
    *,
    score: str,
    human: ByFactor,
    sampling: str | None = None,
    sampled_with: str | None = None,
    cluster: str | None = None,
    split: str | None = None,
    bins: int = 10,
    clip: float = 0.001,
    seed: int = 0,
    **options: Any,
) -> Calibration:
    """`calibration` on a table, whose columns may record a sample drawn by `trueup.sample`.

    sampled_with: for a table of only the labelled rows, the column of their inclusions.
    split: a column; maps are fitted outside its "test" rows and scored on them.
    clip: cross-entropy keeps probabilities this far from 0 and 1.
    options: costs, belief, positive, answers, forbid, review_cost, judge and unit, as for
        `score_policy`. Without costs, each wrong call costs one error.
    """
    if not (isinstance(bins, int | np.integer) and 1 <= bins <= MOST_BINS and 0 < clip < 0.5):
        raise InputError(f"give `bins` from 1 to {MOST_BINS}, and a `clip` between 0 and 0.5.")
    mass = _mass(frame, sampled_with)
    frame = frame if sampled_with is None else frame.drop(columns=sampled_with)
    problem = read_problem(frame, score=score, human=human, **options)
    labels = read_labels(problem, sampling, cluster, seed, mass)
    folds = deal_folds(problem, labels, split, seed)
    alone, tested = labels.alone, restricted(labels.alone, folds.tested)
    scale = np.linspace(0, 1, 101)
    held_out = {RAW: _assessed(problem, problem, tested, bins, clip, scale[::100], scale[::100])}
    mapped, table = {}, {RAW: problem.score}
    for method, fit in METHODS.items() if folds.enough else ():
        scores, final = folds.held_out(fit), folds.final(fit)
        after = problem.rescored(scores)
        made = held_out[method] = _assessed(problem, after, tested, bins, clip, scale, final(scale))
        mapped[method] = scores, (made.floor, made.ceiling)
        table[method] = np.where(folds.tested & (labels.weights > 0), scores, final(problem.score))
    grid = cuts(problem)
    brier, surprise = (alone.mean(loss).estimate() for loss in losses(problem, alone, clip))
    return Calibration(
        score=score,
        positive=problem.factors[problem.focus][1],
        basis=labels.basis,
        ece=ece(problem, alone, bins),
        brier=brier,
        cross_entropy=surprise,
        bins=reliability(problem, alone, bins),
        precision_recall=precision_recall(problem, alone, grid),
        split=split,
        held_out_labels=int(np.count_nonzero(labels.weights[folds.tested])),
        held_out=held_out,
        unit=problem.unit,
        decisions=tuple(
            decision_costs(problem, end, labels.assisted, grid, folds, mapped)
            for end in problem.matrices
        ),
        table=pd.DataFrame(table, index=frame.index),
    )


def _mass(frame: pd.DataFrame, name: str | None) -> Floats | None:
    if name is None:
        return None
    inclusion = numbers(column(frame, name))
    if (bad := ~((inclusion > 0) & (inclusion <= 1))).any():
        raise InputError(f"{at(frame, name, bad)}: give an inclusion above 0 and at most 1.")
    return 1 / inclusion


def _assessed(
    raw: Problem, after: Problem, scorer: Scorer, bins: int, clip: float, x: Floats, y: Floats
) -> Recalibration:
    old, new = losses(raw, scorer, clip), losses(after, scorer, clip)
    brier, surprise = (scorer.mean(loss).estimate() for loss in new)
    first, second = (scorer.mean(b - a).estimate() for a, b in zip(old, new, strict=True))
    curve = tuple(zip(x.tolist(), y.tolist(), strict=True))
    reach = float(y.min()), float(y.max())
    return Recalibration(ece(after, scorer, bins), brier, surprise, first, second, *reach, curve)
