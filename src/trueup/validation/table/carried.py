"""Carrying a sample's rounds from one version of a run to another.

An item with the same id and shown content has the same truth in both. So a round of one run is
also a round of the other, for which only the unchanged items were eligible.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import nan, sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.table.rounds import Carried, Rounds, even_share, odds

Identities = NDArray[np.uint64]  # for each item; equal in two runs if the item is unchanged

# A version that differs in a share q of the items moves an estimate by about √q of its standard
# error. Keeping only versions that look better adds 0.4 of that as bias each time. So labels are
# worn out once Σ√q passes this, which holds the bias to half a standard error.
WORN_OUT = 1.25
LAST_RESORT = 1e-9  # scales the share of a round that must count only where no other does
NOT_CARRIED = (
    "No label is carried from {}: items that show the same content there have clearly different "
    "verdicts or labels. Check that `show` names the agent's output itself, and not a path or a "
    "link to it. If the judge has changed, add its verdicts under another name."
)
_BY_CHANCE = 0.002
_FEWEST_PAIRS, _LEAST_KAPPA, _SHIFT_BY_CHANCE = 20, 0.4, 0.01


def identities(*columns: pd.Series) -> Identities:
    """Of the items with these values. Repeats within a run are told apart by their order."""
    values = pd.DataFrame({place: each.to_numpy() for place, each in enumerate(columns)})
    first = pd.util.hash_pandas_object(values, index=False, categorize=False)
    if not first.is_unique:
        first += first.groupby(first).cumcount().astype(np.uint64)
    return np.asarray(first, np.uint64)


def twins(own: Identities, other: Identities) -> Ints:
    """For each of a run's items, its row in the other run, or -1 if it is changed or new."""
    return pd.Index(other).get_indexer(pd.Index(own))


def unrelated(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Whether two sets of answers cannot be about the same items: they agree too little (kappa), or
    one answer clearly became more common (an exact sign test). Numbers are compared by distance.

    >>> old = np.array([0, 1] * 50)
    >>> unrelated(old, np.array([0, 0, 1, 1] * 25)), unrelated(old, np.append([1] * 20, old[20:]))
    (True, True)
    >>> unrelated(old, np.append(1 - old[:20], old[20:]))
    False
    """
    differ = first != second
    if not (pd.notna(first[differ]) & pd.notna(second[differ])).any():
        return False
    known = pd.notna(first) & pd.notna(second)
    codes, answers = pd.factorize(np.append(first[known], second[known]))
    levels = pd.to_numeric(answers, errors="coerce").astype(float)[:, None]
    # A row for each answer: its number, or else a 1 in a column of its own.
    before, after = (np.eye(len(answers)) if np.isnan(levels).any() else levels)[
        codes.reshape(2, -1)
    ]
    lost, gained = (before > after).sum(axis=0), (before < after).sum(axis=0)
    chances = scipy.special.bdtr(np.minimum(lost, gained), lost + gained, 0.5)
    if max(len(chances), 2) * chances.min() < _SHIFT_BY_CHANCE:
        return True
    by_chance = before.var(axis=0) + after.var(axis=0) + (before - after).mean(axis=0) ** 2
    distance = ((before - after) ** 2).mean(axis=0).sum()
    return len(before) >= _FEWEST_PAIRS and bool(distance > (1 - _LEAST_KAPPA) * by_chance.sum())


def wear_of(differing: float) -> float:
    """What one version adds to the wear of the labels that it is judged on."""
    return sqrt(differing)


class History(NamedTuple):
    """What happened between the draw of a round and a later version."""

    seen: Mask | bool  # for each of its labels: someone was shown it
    changed: Mask  # for each item of its run
    wear: Floats | float  # for each of its labels


@dataclass(frozen=True)
class Round:
    inclusion: Floats  # for each item
    share: Floats  # for each item
    rows: Ints  # those drawn; `order`, `unshown` and `wear` have a value for each
    order: Floats
    unshown: Floats
    wear: Floats

    @classmethod
    def against(cls, inclusion: Floats, rows: Ints) -> "Round":
        """A round among the items where two runs differ. Any drawn before has an inclusion too."""
        places, each = np.arange(1.0, len(rows) + 1), np.ones(len(rows))
        return cls(inclusion, odds(inclusion), rows, places, each, each * nan)

    def carried_to(self, twin: Ints | None, history: History | None) -> "Round":
        """The round as a run has it: its own, or one whose items `twin` gives a row here.

        Without a `history`, the version that it is to serve was made before the draw.
        """
        held = self._held_out(*history) if history else self
        return held if twin is None else held._moved(twin, history.wear if history else 0.0)

    def _moved(self, twin: Ints, wear: Floats | float) -> "Round":
        places = np.full(len(self.inclusion) + 1, -1)
        places[self.rows] = np.arange(len(self.rows))
        places = places[twin]
        rows = np.flatnonzero(places >= 0)
        inclusion, share = (np.append(each, 0)[twin] for each in (self.inclusion, self.share))
        drawn = self.order, self.unshown, np.broadcast_to(wear, len(self.rows))
        return Round(inclusion, share, rows, *(each[places[rows]] for each in drawn))

    def _held_out(self, seen: Mask | bool, changed: Mask, wear: Floats | float) -> "Round":
        """The round for a version that `changed` these items, after these labels were `seen`.

        All count as seen if they are worn out, or if clearly too many of the others changed: then
        someone has read them and fixed those items.
        """
        unseen = (self.unshown > 0) & ~np.broadcast_to(seen, len(self.rows))
        expected = self.inclusion[changed].sum() / self.inclusion.sum()
        hit = np.count_nonzero(changed[self.rows] & unseen)
        chance = scipy.special.bdtrc(hit - 1, int(unseen.sum()), min(expected, 1))
        chosen = hit and chance < _BY_CHANCE
        if np.max(wear, initial=0) > WORN_OUT or (chosen and self.inclusion[self.rows].min() < 1):
            unseen[:] = False
        part = unseen.sum() / max(np.count_nonzero(self.unshown), 1)
        return replace(self, unshown=self.unshown * unseen * part)

    def only(self, items: Mask) -> "Round":
        """As if it had drawn only these items."""
        own = items[self.rows]
        drawn = (each[own] for each in (self.rows, self.order, self.unshown, self.wear))
        return Round(self.inclusion * own.mean(), self.share * own.mean(), *drawn)  # type: ignore[arg-type]

    def last_resort(self) -> "Round":
        return replace(self, share=self.share * LAST_RESORT)


def apart(rounds: Rounds) -> list[Round]:
    size, found = len(rounds.number), []
    order = np.ones(size) if rounds.order is None else rounds.order
    shares = rounds.carried.share if rounds.carried else map(even_share, rounds.inclusion)
    for number, each in enumerate(zip(rounds.inclusion, shares, strict=True), 1):
        rows = np.flatnonzero(rounds.number == number)
        found.append(Round(*each, rows, order[rows], rounds.unshown[rows], rounds.wear[rows]))
    return found


def joined(size: int, rounds: Iterable[Round]) -> Rounds:
    """An item belongs to the first round that holds it. A round left with none is dropped."""
    number, order, inclusions = np.zeros(size, np.int32), np.zeros(size), []
    carried = Carried([], np.ones(size), np.full(size, nan))
    again = np.zeros(size, bool)  # the items that an earlier round applies to
    for each in rounds:
        if (own := number[each.rows] == 0).any():
            left, scale = number == 0, np.ones(size)
            if not own.all():
                # Teams often label the same ids in both runs. So where an earlier round applies,
                # this one counts only for the labels that it really adds.
                added = np.count_nonzero(again[each.rows[own]])
                scale[again] = added / max(each.inclusion[again & left].sum(), 1e-300)
            inclusions.append(np.minimum(each.inclusion * scale, 1) * left)
            carried.share.append(each.share * np.minimum(scale, 1) * (~left | (inclusions[-1] > 0)))
            again |= carried.share[-1] > 0
            rows = each.rows[own]
            number[rows], order[rows] = len(inclusions), each.order[own]
            carried.unshown[rows], carried.wear[rows] = each.unshown[own], each.wear[own]
    return Rounds(number, order, inclusions, carried if inclusions else None)
