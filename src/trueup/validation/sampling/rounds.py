"""Adding a round to the columns in which a frame remembers how it was sampled."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.validation.table.columns import Floats, Ints, categories, flags
from trueup.validation.table.rounds import Rounds, read_rounds


def earlier_rounds(frame: pd.DataFrame, labels: Iterable[str]) -> Rounds:
    """The rounds drawn so far, if any. `labels` are the columns that hold people's answers."""
    answered = np.zeros(len(frame), bool)
    for name in labels:
        answered |= categories(frame, name).codes >= 0
    rounds = read_rounds(frame, answered)
    if rounds is not None and not rounds.number.any():
        raise InputError(
            "the table has a column 'inclusion', but no row is `selected`. If the column is your "
            "own, rename it; else keep every column that `sample` wrote."
        )
    if rounds is None and "selected" in frame.columns and flags(frame, "selected").any():
        raise InputError(
            "the table has a column 'selected', but no `inclusion`. If the column is your own, "
            "rename it; else keep every column that `sample` wrote."
        )
    return rounds or Rounds(np.zeros(len(frame), np.int32), None, [])


def reliance(rounds: Rounds, n: int) -> Floats:
    """How far each item's estimate will rest on a next round of `n`: wholly, if the item is new."""
    planned: Floats = np.full(len(rounds.number), float(n))
    for number, chances in enumerate(rounds.inclusion, 1):
        planned += np.count_nonzero(rounds.number == number) * (chances > 0)
    return n / planned


def add_round(frame: pd.DataFrame, rounds: Rounds, chances: Floats, drawn: Ints) -> pd.DataFrame:
    """A copy of `frame` that records one more round. What the others stored is kept as it is."""
    inclusion = [*(np.where(each > 0, each, np.nan) for each in rounds.inclusion), chances]
    number = rounds.number.astype(np.int32)
    # A round with no recorded order ties for first place, so none of it counts as not yet reached.
    order = np.ones_like(number)
    if rounds.order is not None:
        order = np.where(number > 0, rounds.order, 0).astype(np.int32)
    number[drawn], order[drawn] = len(inclusion), np.arange(1, len(drawn) + 1)
    latest = chances.copy()
    for earlier, each in enumerate(rounds.inclusion, 1):
        np.copyto(latest, each, where=number == earlier)
    return frame.assign(
        selected=number > 0,
        inclusion=latest,
        sample_round=pd.arrays.IntegerArray(number, number == 0),
        sample_order=pd.arrays.IntegerArray(order, number == 0),
        **{f"inclusion_{r}": each for r, each in enumerate(inclusion, 1)},
    )
