"""Columns of scores. A score is read as a fraction of the way from the lowest to the highest."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import NOT_APPLICABLE, fold
from trueup.core.records import SKIPPED, UNSETTLED
from trueup.core.scales import Scale, numeric_answers, spell
from trueup.validation.table.answers import check_columns
from trueup.validation.table.columns import (
    EMPTY,
    UNRESOLVED,
    Answers,
    Floats,
    Ints,
    Mask,
    at,
    column,
    factorized,
    refuse_withheld,
)

SCORED, INAPPLICABLE = 0, 2  # the codes of a cell; the answers are the two ends, and then this one
_BAD = -3
_MARKS = {None: EMPTY, SKIPPED: UNRESOLVED, UNSETTLED: UNRESOLVED, NOT_APPLICABLE: INAPPLICABLE}


@dataclass(frozen=True)
class Scores:
    """Each row's scores as fractions of the scale, from 0 to 1. NaN where there is none."""

    scale: Scale
    verdict: Floats
    truth: Floats

    @classmethod
    def of(cls, answers: Answers, numbers: list[float] | None = None) -> "Scores":
        """Answers count as these `numbers`, or else as 1 if they are positive and 0 if not."""
        if answers.scores:
            return answers.scores
        scale = Scale(min(numbers), max(numbers)) if numbers else Scale(0, 1)
        given = np.array(numbers or answers.positive[answers.applies], float)
        fractions = np.full(len(answers.names) + 2, np.nan)  # the last are for EMPTY and UNRESOLVED
        fractions[np.flatnonzero(answers.applies)] = (given - scale.low) / scale.span
        return cls(scale, fractions[answers.verdict], fractions[answers.truth])

    @property
    def span(self) -> float:
        return self.scale.span

    def amounts(self, fractions: Floats | Mask | float) -> Floats:
        return np.asarray(self.scale.low + self.span * fractions)

    def read(self, cell: object) -> tuple[int, float] | None:
        score = self.scale.read(cell)
        return None if score is None else (SCORED, (score - self.scale.low) / self.span)


def read_scores(
    frame: pd.DataFrame, *, judge: str | None, human: str | None, scale: Scale
) -> Answers:
    check_columns(frame, judge, human)
    if judge is not None:
        refuse_withheld(frame, judge)
    (_, said), (truth, given) = (_read(frame, name, scale) for name in (judge, human))
    return between_ends(Scores(scale, said, given), truth)


def as_score(answers: Answers) -> Answers | None:
    """Answers that are numbers, read as a score from the lowest to the highest."""
    if (numbers := numeric_answers(compress(answers.names, answers.applies))) is None:
        return None
    scores = Scores.of(answers, numbers)
    truth = np.where(np.isnan(scores.truth), INAPPLICABLE, SCORED)
    return between_ends(scores, np.where(answers.truth < 0, answers.truth, truth))


def between_ends(scores: Scores, truth: Ints) -> Answers:
    """A question whose answers are the scale's two ends, with each truth some way between them.

    The rate of the upper end is then the mean score, as a fraction of the range.
    """
    names = (
        *map(spell, scores.scale),
        *([NOT_APPLICABLE] if (truth == INAPPLICABLE).any() else []),
    )
    return Answers(
        names=names,
        positive=np.arange(len(names)) == 1,
        ordered=True,
        verdict=np.where(np.isnan(scores.verdict), EMPTY, SCORED),
        truth=truth,
        scores=scores,
    )


def _read(frame: pd.DataFrame, name: str | None, scale: Scale) -> tuple[Ints, Floats]:
    """Each row's code, and its fraction: NaN where it has no score."""
    if name is None:
        return np.full(len(frame), EMPTY), np.full(len(frame), np.nan)
    values = column(frame, name)
    if values.dtype.kind in "iuf":
        scores, (least, most) = values.to_numpy(dtype=float, na_value=np.nan), scale.limits
        inside = (scores >= least) & (scores <= most)
        codes = np.where(inside, SCORED, np.where(np.isnan(scores), EMPTY, _BAD))
    else:
        # As text, because True and 1 would count as one value.
        rows, distinct = factorized(values.astype("str") if values.dtype == object else values)
        cells = [*distinct.tolist(), None]
        found = np.array([scale.read(cell) for cell in cells], float)
        marks = np.array([_MARKS.get(fold(cell), _BAD) for cell in cells])
        codes, scores = np.where(np.isnan(found), marks, SCORED)[rows], found[rows]
    if (bad := codes == _BAD).any():
        raise InputError(
            f"{at(frame, name, bad)}: {str(values.iloc[int(bad.argmax())])[:80]!r} is not a score "
            f"from {scale}. Write one number in that range, or change `scale` (--scale)."
        )
    return codes, np.clip((scores - scale.low) / scale.span, 0, 1)
