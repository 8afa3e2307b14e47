"""The columns in which a frame remembers how it was sampled."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.numbers import numbers
from trueup.validation.inputs import Floats, Ints, Mask, at, categories, column, flags

KEEP = "Keep every column that `sample` adds, as it wrote them."


@dataclass(frozen=True)
class Rounds:
    """The rounds drawn so far. What they stored is never recomputed."""

    inclusions: tuple[Floats, ...]  # for each round; NaN where an item was not eligible
    drawn_in: Floats  # each item's round, from 1; NaN if it is not selected
    order: Floats

    @property
    def selected(self) -> Mask:
        return ~np.isnan(self.drawn_in)

    def reliance(self, n: int) -> Floats:
        """How far each item's estimate will rest on a next round of `n`: wholly, if it is new."""
        planned: Floats = np.full(len(self.drawn_in), float(n))
        for number, chances in enumerate(self.inclusions, 1):
            planned += np.count_nonzero(self.drawn_in == number) * ~np.isnan(chances)
        return n / planned

    def add(self, frame: pd.DataFrame, chances: Floats, drawn: Ints) -> pd.DataFrame:
        """A copy of `frame` that records these rounds and one more."""
        rounds = (*self.inclusions, chances)
        drawn_in, order, latest = self.drawn_in.copy(), self.order.copy(), chances.copy()
        drawn_in[drawn], order[drawn] = len(rounds), np.arange(1, len(drawn) + 1)
        for number, earlier in enumerate(self.inclusions, 1):
            np.copyto(latest, earlier, where=drawn_in == number)
        return frame.assign(
            selected=~np.isnan(drawn_in),
            inclusion=latest,
            sample_round=_whole(drawn_in),
            sample_order=_whole(order),
            **{f"inclusion_{number}": each for number, each in enumerate(rounds, 1)},
        )


def read_rounds(frame: pd.DataFrame, labels: Iterable[str]) -> Rounds:
    """A frame with only `inclusion` is one round: its selected rows, or else its labelled ones."""
    names = list(takewhile(lambda name: name in frame, (f"inclusion_{r}" for r in count(1))))
    nothing = np.full(len(frame), np.nan)

    def read(name: str) -> Floats:
        return numbers(column(frame, name)) if name in frame else nothing

    drawn_in = read("sample_round")
    if "selected" in frame:
        selected = flags(frame, "selected")
    else:
        selected = ~np.isnan(drawn_in)
        for name in labels if "inclusion" in frame and not names else ():
            selected |= categories(frame, name).codes >= 0
    if not names and (selected.any() or not np.isnan(read("inclusion")).all()):
        if "inclusion" not in frame or not selected.any():
            raise InputError(
                "the table has one of the columns 'selected' and 'inclusion' but not the other. "
                f"If it is your own, rename it. {KEEP}"
            )
        names = ["inclusion"]
    if len(names) == 1 and "sample_round" not in frame:
        drawn_in = np.where(selected, 1, np.nan)

    inclusions = tuple(map(read, names))
    recorded = np.zeros(len(frame), bool)
    for number, chances in enumerate(inclusions, 1):
        recorded |= (drawn_in == number) & (chances > 0) & (chances <= 1)
    if (odd := (recorded != selected) | (np.isnan(drawn_in) == selected)).any():
        where = at(frame, "selected", odd)
        raise InputError(f"{where}: it does not agree with the round and inclusion. {KEEP}")
    return Rounds(inclusions, drawn_in, read("sample_order"))


def _whole(values: Floats) -> pd.arrays.IntegerArray:
    empty = np.isnan(values)
    return pd.arrays.IntegerArray(np.where(empty, 0, values).astype(np.int32), empty)
