"""Weights for labels that were drawn by `sample`, in one round or several."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.numbers import numbers
from trueup.validation.table.columns import Floats, Ints, Mask, at, column, flags

MOST_ROUNDS = 1000


@dataclass(frozen=True)
class Rounds:
    number: Ints  # for each item: the round that drew it, or 0
    order: Floats | None  # its place in that round's shuffled order
    inclusion: list[Floats]  # for each round; 0 where the item was not eligible

    def reached(self, answered: Mask) -> Mask:
        """The sampled items that someone has come to: all up to each round's last answer."""
        reached = np.zeros(len(answered), bool)
        for number in range(1, len(self.inclusion) + 1):
            rows = np.flatnonzero(self.number == number)
            done = rows[answered[rows]]
            if len(done) and self.order is not None:
                rows = rows[self.order[rows] <= self.order[done].max()]
            reached[rows] = len(done) > 0
        return reached

    def weigh(self, reached: Mask) -> tuple[Floats, Floats, Floats]:
        """For each item: its weight if reached, and the typical and largest weight it might get.

        Each round r gives an unbiased total: the items drawn before it count as themselves, and
        its own labels weigh 1/π. The rounds are averaged with c, their shares of the labels, so a
        label weighs c_r/π_r + Σ_{s>r} c_s. A half-done round is a random part of itself, which
        scales both terms. The last two arrays are 0 for an item that no label speaks for.
        """
        size = len(reached)
        done = np.bincount(self.number[reached], minlength=len(self.inclusion) + 1)[1:]
        drawn = np.bincount(self.number, minlength=len(self.inclusion) + 1)[1:]
        taken = self.number > 0
        stakes = [
            count * ((inclusion > 0) | (taken & (self.number <= r)))
            for r, (count, inclusion) in enumerate(zip(done, self.inclusion, strict=True))
        ]
        whole = later = sum(stakes[1:], stakes[0])
        weight, typical, largest = np.zeros(size), np.zeros(size), np.zeros(size)
        passed: Floats | float = 1.0  # the chance of not being held by an untouched round
        stranded = np.zeros(size, bool)
        for r, inclusion in enumerate(self.inclusion):
            own = self.number == r + 1
            later = later - stakes[r]
            if done[r]:
                chance = passed * done[r] / drawn[r] * inclusion
                top = stakes[r] + later * inclusion
                would = np.divide(top, whole * chance, out=np.zeros(size), where=inclusion > 0)
                weight[own] = would[own]
                typical += chance * would**2
                np.maximum(largest, would, out=largest)
            elif done[r:].any():
                # An untouched round hid its items from the later ones. Others like them can speak
                # for those drawn by luck, but not for those that were bound to be drawn.
                passed = passed * np.where(inclusion < 0.5, 1 - inclusion, 1)
                stranded |= own & (inclusion >= 0.5)
        covered = (whole > 0) & ~stranded
        return weight, np.maximum(typical, 1) * covered, np.maximum(largest, 1) * covered


def read_rounds(frame: pd.DataFrame, answered: Mask) -> Rounds | None:
    """The rounds that a frame's columns record, or None if it was never sampled."""
    if "inclusion" not in frame.columns:
        return None
    inclusion = _chances(frame, "inclusion")
    if not inclusion.any():
        return None
    selected = flags(frame, "selected") if "selected" in frame.columns else answered
    number: Ints = selected.astype(np.intp)
    if "sample_round" in frame.columns:
        given = np.where(selected, numbers(column(frame, "sample_round")), 0)
        if (bad := selected & ~((given >= 1) & (given <= MOST_ROUNDS))).any():
            raise InputError(f"{at(frame, 'sample_round', bad)}: {_RESTORE}")
        number = given.astype(np.intp)
    last = max(int(number.max()), 1)
    several = last > 1 or "inclusion_2" in frame.columns
    names = [f"inclusion_{r}" for r in range(1, last + 1)] if several else ["inclusion"]
    for name in names:
        if name not in frame.columns:
            raise InputError(f"the sample has several rounds, but no column {name!r}. Keep it.")
    chances = [_chances(frame, name) for name in names] if several else [inclusion]
    for r, (name, chance) in enumerate(zip(names, chances, strict=True), 1):
        own = number == r
        if (bad := own & (chance == 0)).any():
            raise InputError(f"{at(frame, name, bad)}: {_RESTORE}")
        expected, drawn = chance.sum(), int(own.sum())
        # If no row is left over, the last round had no choice.
        cut = r == last and selected.all() and expected < drawn - 0.5
        if answered.any() and (cut or abs(drawn - expected) > 6 * np.sqrt(expected) + 3):
            raise InputError(
                f"column {name!r} adds up to a sample of {expected:,.0f}, but {drawn:,} rows are "
                "in it. Pass the whole table as `sample` wrote it: every row, labelled or not, "
                "and the `selected` column."
            )
    order = None
    if "sample_order" in frame.columns:
        order = numbers(column(frame, "sample_order"))
        if (bad := selected & np.isnan(order)).any():
            raise InputError(f"{at(frame, 'sample_order', bad)}: {_RESTORE}")
    return Rounds(number, order, chances)


_RESTORE = "the row is in the sample, but this cell does not say how. Restore what `sample` wrote."


def _chances(frame: pd.DataFrame, name: str) -> Floats:
    chances = numbers(column(frame, name))
    if (bad := (chances < 0) | (chances > 1 + 1e-9)).any():
        raise InputError(f"{at(frame, name, bad)}: an inclusion is a probability, from 0 to 1.")
    return np.fmax(chances, 0)
