"""Second opinions: the last phase of a sample, drawn among its labels.

A slip is a first answer that is not the settled one.
"""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from trueup.core.errors import InputError
from trueup.core.numbers import numbers
from trueup.validation.table.columns import Floats, Ints, Mask, at, categories, column

CAUTIOUS = 0.03  # the slip rate until one is measured
_CAUTIOUS_LABELS = 100  # in a measured rate, the cautious one counts as this many labels
MOST_SLIPS = 0.5
_STATES = _WAITING, _UNASKED, _DONE = "waiting", "reviewed", "done"


class Checks(NamedTuple):
    """Each array has a value for every row. The labels' column has the truth as it now stands."""

    first: NDArray[Any]  # the first answer as a cell, where `done`
    chance: Floats  # of a check; NaN until the label is given one
    drawn: Mask
    done: Mask  # a second answer is in, even if the two tie, or no draw asked for it
    slip_rate: Floats  # to allow for; 0 if the label is taken as settled

    @classmethod
    def none(cls, size: int, rate: float = CAUTIOUS) -> "Checks":
        """Of labels that nobody has checked."""
        drawn, done = np.zeros((2, size), bool)
        return cls(np.full(size, None), np.full(size, np.nan), drawn, done, np.full(size, rate))

    @classmethod
    def read(cls, frame: pd.DataFrame, human: str) -> "Checks | None":
        """From the columns of an export. Rows that lack them, as in a pool, are settled."""
        names = first, chance, state, rate = column_names(human)
        if rate not in frame.columns and chance not in frame.columns:
            return None
        if missing := [name for name in names if name not in frame.columns]:
            raise InputError(f"the table has second opinions, but lacks {missing[0]!r}. Keep it.")
        states = categories(frame, state)
        chances, rates = numbers(column(frame, chance)), numbers(column(frame, rate))
        drawn, done = states.rows([_WAITING, _DONE]), states.rows([_UNASKED, _DONE])
        for name, bad in (
            (state, ~drawn & ~done & (states.codes >= 0)),
            (chance, (chances <= 0) | (chances > 1) | (drawn | done) & np.isnan(chances)),
            (rate, (rates < 0) | (rates > MOST_SLIPS)),
            (first, done & column(frame, first).isna().to_numpy()),
        ):
            if bad.any():
                raise InputError(f"{at(frame, name, bad)}: restore what `export` wrote.")
        return cls(column(frame, first).to_numpy(object), chances, drawn, done, np.fmax(rates, 0))

    def columns(self, human: str) -> dict[str, NDArray[Any]]:
        """For an export, beside the labels' column."""
        state = np.array([None, *_STATES])[self.drawn + 2 * self.done]
        first = np.where(self.done, self.first, np.array(None))
        values = first, self.chance, state, self.slip_rate
        return dict(zip(column_names(human), values, strict=True))

    def take(self, rows: Ints) -> "Checks":
        return Checks._make(each[rows] for each in self)


def checks_of(frame: pd.DataFrame, human: str | None, slips: float | None) -> Checks | None:
    """A frame's labels are settled, unless it has an export's columns or `slips` gives a rate."""
    if slips is None:
        return None if human is None else Checks.read(frame, human)
    if isinstance(slips, bool) or not (isinstance(slips, Real) and 0 <= slips <= MOST_SLIPS):
        raise InputError(f"slips {slips!r} is not between 0 and {MOST_SLIPS}. Write 3% as 0.03.")
    found = checks_of(frame, human, None) or Checks.none(len(frame))
    return found._replace(slip_rate=np.full(len(frame), float(slips))) if slips else None


def column_names(human: str) -> list[str]:
    return [f"{human}.{name}" for name in ("first", "check_chance", "check", "slip_rate")]


def slip_rate(gaps: ArrayLike, chances: ArrayLike, *, cautious: bool = True) -> float:
    """The share of first answers that are wrong, from finished checks and their `chances`.

    A gap is 1 for a slip or a tie, else 0. For a score it is the share of the scale between the
    first answer and the settled one. With few checks the rate stays near the `cautious` one.

    >>> slip_rate([], []), round(slip_rate([1, 0], [1, 1 / 99], cautious=False), 9)
    (0.03, 0.01)
    """
    weights, prior = 1 / np.asarray(chances, float), _CAUTIOUS_LABELS * cautious
    slips, labels = weights @ np.square(gaps) + prior * CAUTIOUS, weights.sum() + prior
    return min(float(slips / labels), MOST_SLIPS) if labels else np.nan
