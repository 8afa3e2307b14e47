"""Sharing a gate's 5% risk of a wrong pass among all the times that a team may check.

Every finished batch of labels is a look, whether or not anyone checked then, so the bound depends
on the labels alone and a CI job has nothing to remember. By the time the labels are t times the
first batch, LAST − (LAST − FIRST)/√t of the risk is spent (Lan and DeMets 1983). Looks share most
of their labels, so each may use a far larger tail than its part of the risk.

An audit looks after any label. It spends the risk that is left on one constant tail, which holds
from its first look until every item has a label.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import exp, log, pi, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

FIRST = 0.025  # spent on the first batch
LAST = 0.045  # spent on all batches, however many
# Within a batch a team could check after every label. At this tail, doing so from 10 labels to
# 10,000 adds under 0.5% to the risk.
MIDWAY = 1e-4
_PATHS = 200_000
FIRST_LOOK, _LAST_LOOK = 40, 10_000  # a run's labels, between which an audit spends the risk


class Look(NamedTuple):
    """A finished batch."""

    made: int  # puts the batches of several runs in order
    growth: float  # all the labels given so far, over those at the look before
    shared: float  # the part of the figure's labels that the look before rested on too


class Audited(NamedTuple):
    """A run whose labels may be looked at after each one."""

    made: int  # when that began
    had: int  # its labels then
    most: int  # that it could get
    labels: int  # now


@dataclass(frozen=True)
class Looks:
    past: tuple[Look, ...] = ()
    waiting: int = 0  # labels that a half-done batch still lacks
    since: float = 1.0  # the growth since the last look
    audited: Audited | None = None
    sides: int = 1  # 2 where either result is wrong if the figure is on the threshold

    @classmethod
    def at(cls, *designs: Sequence[int]) -> "Looks":
        """From the labels at each look. Each further design sets aside the labels before it.

        >>> [round(Looks.at(counts).tail, 3) for counts in ([100], [100, 200], [100, 200, 400])]
        [0.025, 0.011, 0.007]
        """
        past: list[Look] = []
        given = 0
        for counts in designs:
            for before, now in pairwise([0, *counts]):
                growth = (given + now - before) / given if given else 1.0
                past.append(Look(len(past), growth, before / now))
                given += now - before
        return cls(tuple(past))

    @classmethod
    def together(cls, parts: Iterable["Looks"]) -> "Looks":
        """For a figure that rests on several sets of labels: any one's batch is a look.

        The checked run comes last, and only its audit counts.
        """
        parts = list(parts)
        start = max((part.past[0].made for part in parts if part.past), default=0)
        looks = sorted(look for part in parts for look in part.past if look.made >= start)
        past = {look.made: look for look in looks}  # one batch may serve several questions
        waiting, since = max(part.waiting for part in parts), max(part.since for part in parts)
        if (audited := parts[-1].audited) and not all(part.past for part in parts):
            past = {}  # no look could have settled anything
        return cls(tuple(past.values()), waiting, since, audited)

    @property
    def tail(self) -> float:
        """The chance that each one-sided bound may have of being wrong, as the labels now stand."""
        if self.audited:
            first, last = self._audited_range
            return self._audit_tail if first <= self.audited.labels <= last else MIDWAY
        later = tuple(look[1:] for look in self.past[1:])
        return MIDWAY if self.waiting else _tail(later) / self.sides

    @property
    def _audited_range(self) -> tuple[int, int]:
        assert self.audited
        _, had, most, _ = self.audited
        return max(had, min(FIRST_LOOK, most)), min(most, had + _LAST_LOOK)

    @property
    def _audit_tail(self) -> float:
        assert self.audited
        before = [look.growth for look in self.past if look.made < self.audited.made]
        left = (LAST - FIRST) / sqrt(np.prod(before[1:])) if before else LAST
        first, last = self._audited_range
        return min(constant_tail(left / self.sides, last / max(first, 1)), FIRST / self.sides)

    def tail_after(self, growth: float) -> float:
        """The tail at the next look, with `growth` times today's labels."""
        if self.audited:
            return self._audit_tail
        growth *= self.since
        return Looks((*self.past, Look(0, growth, 1 / growth)), sides=self.sides).tail


def constant_tail(risk: float, growth: float) -> float:
    """The tail at which a z-score passes with this `risk`, if it is looked at all the time while
    the labels grow by this factor (Miller and Siegmund 1982, halved for one side).

    >>> round(constant_tail(0.045, 50), 4)
    0.0027
    """
    for z in np.arange(1.7, 6, 0.002).tolist():
        density = exp(-z * z / 2) / sqrt(2 * pi)
        if density * ((z - 1 / z) * log(max(growth, 1)) / 2 + 2 / z) <= risk:
            break
    return float(ndtr(-z)) if growth > 1 else risk


@lru_cache(maxsize=1024)
def _tail(later: tuple[tuple[float, float], ...]) -> float:
    """Follow the z-scores of systems on the threshold, and at each look pass the highest ones."""
    if not later:
        return FIRST
    rng = np.random.default_rng(0)
    scores = np.sort(rng.standard_normal(_PATHS))[: round(_PATHS * (1 - FIRST))]
    labels = 1.0
    for growth, shared in later:
        labels *= growth
        scores = sqrt(shared) * scores + sqrt(1 - shared) * rng.standard_normal(len(scores))
        left = round(_PATHS * (1 - LAST + (LAST - FIRST) / sqrt(labels)))
        scores = np.partition(scores, left - 1)[:left]
    return float(ndtr(-scores[-1]))
