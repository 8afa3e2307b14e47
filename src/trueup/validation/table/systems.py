"""Of a pair question: which two systems each item compares, and what each answer gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import NOT_APPLICABLE, fold, sides_among
from trueup.core.records import RESERVED
from trueup.validation.table.columns import MOST_ANSWERS, Floats, Ints, Mask, at, categories

MOST_SYSTEMS = 100


@dataclass(frozen=True)
class Systems:
    names: tuple[str, ...]
    first: Ints  # for each item, a place in `names`
    second: Ints
    won: Floats  # by the first system, for each answer: 1, 0, or else a half

    def take(self, rows: Ints) -> "Systems":
        return replace(self, first=self.first[rows], second=self.second[rows])

    def plays(self, system: int) -> Mask:
        """The items that set it against another."""
        return np.asarray((self.first == system) != (self.second == system))

    def won_by(self, system: int) -> Floats:
        """Answers x items, for the items that it `plays`."""
        return np.where(self.first == system, self.won[:, None], 1 - self.won[:, None])

    def between(self, weights: Floats) -> Floats:
        """Systems x systems: the items' summed weights, in either order of the two."""
        count = len(self.names)
        found = np.bincount(self.first * count + self.second, weights, count**2)
        return np.asarray(found.reshape(count, -1) + found.reshape(count, -1).T, float)

    def wins(self, won: Floats, weights: Floats) -> Floats:
        """Each system's weighted wins, if each item's first system `won` that share of it."""
        own, other = (weights * (self.first != self.second) * x for x in (won, 1 - won))
        count = len(self.names)
        return np.bincount(self.first, own, count) + np.bincount(self.second, other, count) * 1.0

    def gaps(self, values: Floats) -> Floats:
        """For each item, its first system's value minus its second's."""
        return np.asarray(values[self.first] - values[self.second])


def read_sides(
    frame: pd.DataFrame, systems: Sequence[str], votes: Sequence[str], answers: Sequence[object]
) -> tuple[str, ...]:
    """The answer that chooses each of the columns `systems`. `votes` are columns of answers."""
    given = [str(answer) for answer in answers if fold(answer) != NOT_APPLICABLE]
    seen = {k: v for name in votes for k, v in categories(frame, name, MOST_ANSWERS).names.items()}
    names = given or [name for key, name in seen.items() if key not in (*RESERVED, NOT_APPLICABLE)]
    if sides := sides_among(names, systems, ordered=bool(given)):
        return sides
    raise InputError(
        f"it is not clear which of the answers ({', '.join(names)}) chooses {systems[0]!r}, and "
        f"which {systems[1]!r}. List those two in that order in `answers` (--answers), and then "
        'any tie, with "tie" in its name.'
    )


def read_systems(
    frame: pd.DataFrame, columns: Sequence[str], sides: Sequence[str], answers: Sequence[str]
) -> Systems:
    found = [categories(frame, name) for name in columns]
    for name, own in zip(columns, found, strict=True):
        if (empty := own.codes < 0).any():
            raise InputError(f"{at(frame, name, empty)}: empty. Name the system of every item.")
    used = {k: v for own in found for k, v in own.names.items() if own.rows([k]).any()}
    if not 2 <= len(used) <= MOST_SYSTEMS:
        raise InputError(
            f"ratings need between 2 and {MOST_SYSTEMS} systems, and {columns[0]!r} and "
            f"{columns[1]!r} hold {len(used):,}. Name the columns with the systems' names."
        )
    places = {key: place for place, key in enumerate(sorted(used))}
    first, second = (own.recode(dict.fromkeys(own.names, 0) | places) for own in found)
    shares = dict(zip(map(fold, sides), (1.0, 0.0), strict=True))
    won = np.array([shares.get(fold(answer), 0.5) for answer in answers])
    return Systems(tuple(used[key] for key in places), first, second, won)
