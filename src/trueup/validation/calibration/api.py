"""Whether a judge's or an agent's probabilities mean what they say, and what it costs if not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trueup.core.errors import InputError
from trueup.core.options import build
from trueup.core.results import Estimate, Rendered
from trueup.validation.calibration.costs import (
    RAW,
    DecisionCosts,
    PrecisionRecall,
    decision_costs,
    precision_recall,
)
from trueup.validation.calibration.error import Bin, ece, losses, reliability
from trueup.validation.decisions.problem import (
    BeliefSpec,
    ByFactor,
    Problem,
    read_problem,
    split_specs,
)
from trueup.validation.decisions.recalibration import METHODS, Map, deal_folds, reach
from trueup.validation.decisions.scoring import Basis, StateScorer, read_labels
from trueup.validation.table.columns import column
from trueup.validation.table.spec import LabelledTable

MOST_BINS = 100


@dataclass(frozen=True)
class CalibrationOptions:
    """The keywords of `calibrate` that do not describe the table."""

    split: str | None = None
    id: str | None = None
    bins: int = 10
    clip: float = 0.001
    seed: int = 0


@dataclass(frozen=True)
class Recalibration:
    """A map of the score, on labels it was not fitted on. Changes are against the raw score.

    Attributes:
        ece, brier, cross_entropy: as in `Calibration`, for the mapped score.
        floor, ceiling: the least and the most that the final map can give.
        curve: the final map, as (score, probability).
    """

    ece: Estimate
    brier: Estimate
    cross_entropy: Estimate
    brier_change: Estimate
    cross_entropy_change: Estimate
    floor: float
    ceiling: float
    curve: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Calibration(Rendered):
    """How well a score's probabilities match the labels.

    Attributes:
        score, positive: the score that was measured, and what it is the probability of.
        factor: the factor of the costs that the score is about.
        basis: the items and labels that the figures rest on.
        ece: the gap between a bin's mean score and its true rate, averaged over the items. This and
            the next two are for the raw score, on all the labels.
        brier: the mean squared error.
        cross_entropy: the log loss, in bits.
        bins: the points of the reliability diagram.
        precision_recall: at each threshold.
        split: the column whose test rows were held out; if None, each tenth was, in turn.
        held_out_labels: how many labels the maps were scored on.
        held_out: a `Recalibration` for "raw" and, given enough labels, "isotonic" and "platt".
        unit: of the costs.
        decisions: one `DecisionCosts`, or one for each end of a cost range.
        origin: in a study: the run, the question and whose scores these are.
        notes: what qualifies the figures.
        table: each item's score, raw and through each final map. `--out` writes it; it is not in
            the JSON.
    """

    score: str
    factor: str
    positive: str
    basis: Basis
    ece: Estimate
    brier: Estimate
    cross_entropy: Estimate
    bins: tuple[Bin, ...]
    precision_recall: tuple[PrecisionRecall, ...]
    split: str | None
    held_out_labels: int
    held_out: dict[str, Recalibration]
    unit: str
    decisions: tuple[DecisionCosts, ...]
    origin: str = ""
    notes: tuple[str, ...] = ()
    table: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False, compare=False)


def calibration(
    score: ArrayLike,
    truth: ArrayLike,
    *,
    inclusion: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    split: ArrayLike | None = None,
    costs: Any = None,
    sampling: str | None = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
    review_cost: float | None = None,
    unit: str | None = None,
    bins: int = 10,
    clip: float = 0.001,
    seed: int = 0,
) -> Calibration:
    """ECE, Brier score and cross-entropy (bits) of `score`, the probability of a positive `truth`.

    The arrays are matched by position. `inclusion` weighs each label by its inverse; where truths
    are missing, give it or `sampling`. The other keywords are those of `calibrate`.

    >>> result = calibration([0.2] * 10 + [0.9] * 10, [1, 1] + [0] * 8 + [1] * 6 + [0] * 4)
    >>> round(result.ece.value, 3), round(result.brier.value, 3)
    (0.15, 0.245)
    """
    given = locals()
    optional = {"inclusion": inclusion, "cluster": cluster, "split": split}
    arrays = {"score": score, "truth": truth} | {k: v for k, v in optional.items() if v is not None}
    shapes = {name: np.asarray(values, dtype=object).shape for name, values in arrays.items()}
    if len(set(shapes.values())) > 1 or len(shapes["score"]) != 1:
        raise InputError(f"give one score and one truth for each item, not the shapes {shapes}.")
    indexes = [values.index for values in arrays.values() if isinstance(values, pd.Series)]
    if any(not index.equals(indexes[0]) for index in indexes):
        raise InputError("the Series have different indexes. Take them from one frame.")
    frame = pd.DataFrame(arrays, index=indexes[0] if indexes else None)
    named = {name: name for name in optional if name in frame}
    return build(calibrate, given, frame=frame, score="score", human="truth", **named)


def calibrate(
    frame: pd.DataFrame,
    *,
    score: str,
    human: ByFactor,
    costs: Any = None,
    sampling: str | None = None,
    inclusion: str | None = None,
    cluster: str | None = None,
    split: str | None = None,
    id: str | None = None,
    bins: int = 10,
    clip: float = 0.001,
    seed: int = 0,
    belief: ByFactor = None,
    review_cost: float | None = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
    forbid: Mapping[str, str] | None = None,
    judge: str | None = None,
    evidence: Sequence[str] = (),
    unit: str | None = None,
) -> Calibration:
    """`calibration` on a table, whose columns may record a sample drawn by `trueup.sample`.

    split: a column; maps are fitted outside its "test" rows and scored on them.
    clip: cross-entropy keeps probabilities this far from 0 and 1.
    The other keywords are those of `score_policy`. Without costs, each wrong call costs one error.
    """
    spec, beliefs = split_specs(given := locals())
    return calibrate_table(LabelledTable(frame, spec), beliefs, build(CalibrationOptions, given))


def calibrate_table(
    labelled: LabelledTable, beliefs: BeliefSpec, options: CalibrationOptions
) -> Calibration:
    split, id, bins, clip = options.split, options.id, options.bins, options.clip
    frame, spec, score = labelled.frame, labelled.spec, beliefs.score
    if not (isinstance(bins, int | np.integer) and 1 <= bins <= MOST_BINS and 0 < clip < 0.5):
        raise InputError(f"give `bins` from 1 to {MOST_BINS}, and a `clip` between 0 and 0.5.")
    if not (score and (spec.human or beliefs.truths)):
        raise InputError("name the probabilities (--score COL) and the labels (--human COL).")
    problem = read_problem(labelled, beliefs)
    labels = read_labels(problem, spec.sampling, beliefs.inclusion, spec.cluster, options.seed)
    folds = deal_folds(problem, labels, split, options.seed)
    alone, tested = labels.alone, folds.testing(labels.alone)
    unfitted = replace(tested, doubt=1)
    held_out = {RAW: _assessed(problem, problem, unfitted, bins, clip, lambda given: given)}
    mapped, table = {}, {RAW: problem.score}
    for method, fit in METHODS.items() if folds.enough else ():
        scores, final = folds.held_out(fit), folds.final(fit)
        held_out[method] = _assessed(problem, problem.rescored(scores), tested, bins, clip, final)
        mapped[method], table[method] = (scores, reach(final)), final(problem.score)
    brier, surprise = (alone.mean(loss).estimate() for loss in losses(problem, alone, clip))
    decisions = [decision_costs(problem, end, labels, folds, mapped) for end in problem.matrices]
    return Calibration(
        score=score,
        factor=problem.focus,
        positive=problem.factors[problem.focus][1],
        basis=labels.basis,
        ece=ece(problem, alone, bins),
        brier=brier,
        cross_entropy=surprise,
        bins=reliability(problem, alone, bins),
        precision_recall=precision_recall(problem, alone, [each.cheapest for each in decisions]),
        split=split,
        held_out_labels=int(np.count_nonzero(labels.weights[folds.tested])),
        held_out=held_out,
        unit=problem.unit,
        decisions=tuple(decisions),
        table=pd.DataFrame(table, frame.index if id is None else pd.Index(column(frame, id))),
    )


def _assessed(
    raw: Problem, after: Problem, scorer: StateScorer, bins: int, clip: float, final: Map
) -> Recalibration:
    old, new = losses(raw, scorer, clip), losses(after, scorer, clip)
    brier, surprise = (scorer.mean(loss).estimate() for loss in new)
    changes = (scorer.mean(b - a).estimate() for a, b in zip(old, new, strict=True))
    scale = np.linspace(0, 1, 101)
    curve = tuple(zip(scale.tolist(), final(scale).tolist(), strict=True))
    brier_change, surprise_change = changes
    error = ece(after, replace(scorer, doubt=1), bins)  # its interval is cautious already
    return Recalibration(
        error, brier, surprise, brier_change, surprise_change, *reach(final), curve
    )
