"""A figure's bootstrap draws, and arithmetic on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from trueup.core.results import LEVEL, Estimate
from trueup.validation.table.columns import Floats

# The rows of `Draws.paths`.
LOW, HIGH, SETTLED_LOW, SETTLED_HIGH = range(4)
_MIRROR = [HIGH, LOW, SETTLED_HIGH, SETTLED_LOW]


@dataclass(frozen=True, eq=False)
class Draws:
    """A figure, drawn once for each set of bootstrap weights.

    Whatever is unknown (a skip, the error not yet seen) is pushed down in `low` and up in `high`.
    Draws made with the same weights line up, so that sums and differences keep their correlation.
    """

    value: float  # NaN where the labels cannot support one
    # 4 x draws: LOW and HIGH, then the figure as it would be drawn if labels were no longer
    # scarce: with only the traffic, the skips and the items outside the sample left unknown.
    paths: Floats
    least: float = 0.0  # what is possible at all
    most: float = 1.0

    @staticmethod
    def unknown(count: int, least: float = 0.0, most: float = 1.0) -> Draws:
        return Draws(nan, np.full((4, count), nan), least, most)

    @property
    def low(self) -> Floats:
        return np.asarray(self.paths[LOW])

    @property
    def high(self) -> Floats:
        return np.asarray(self.paths[HIGH])

    @property
    def supported(self) -> bool:
        return not isnan(self.value)

    def bounds(self, tail: float) -> tuple[float, float]:
        """Two one-sided bounds, each wrong with probability `tail`."""
        return self._bounds(LOW, HIGH, tail)

    def estimate(self, level: float = LEVEL) -> Estimate:
        return Estimate(self.value, *self.bounds((1 - level) / 2))

    def floor(self, tail: float = (1 - LEVEL) / 2) -> tuple[float, float]:
        """The bounds that would remain however many more labels were given, at this skip rate."""
        return self._bounds(SETTLED_LOW, SETTLED_HIGH, tail)

    def _bounds(self, low: int, high: int, tail: float) -> tuple[float, float]:
        if not self.supported:
            return self.least, self.most
        count = self.paths.shape[1]
        rank = max(int(tail * (count + 1)) - 1, 0)
        # A draw that is undefined (0/0) could be anything, so it counts against each bound.
        bottom = np.partition(np.fmax(self.paths[low], self.least), rank)[rank]
        top = np.partition(np.fmin(self.paths[high], self.most), -1 - rank)[-1 - rank]
        return min(float(bottom), self.value), max(float(top), self.value)

    def unsupported(self) -> Draws:
        return Draws(nan, self.paths, self.least, self.most)

    def clipped(self) -> Draws:
        ends = self.least, self.most
        return Draws(float(np.clip(self.value, *ends)), np.clip(self.paths, *ends), *ends)

    def __add__(self, other: Draws) -> Draws:
        least, most = self.least + other.least, self.most + other.most
        return Draws(self.value + other.value, self.paths + other.paths, least, most)

    def __neg__(self) -> Draws:
        return Draws(-self.value, -self.paths[_MIRROR], -self.most, -self.least)

    def __sub__(self, other: Draws) -> Draws:
        return self + -other

    def __mul__(self, factor: float) -> Draws:
        if factor < 0:
            return -self * -factor
        return Draws(
            self.value * factor, self.paths * factor, self.least * factor, self.most * factor
        )


def combine(
    formula: Callable[..., Floats],
    rising: Sequence[Draws],
    falling: Sequence[Draws] = (),
    least: float = 0.0,
    most: float = 1.0,
) -> Draws:
    """`formula(*rising, *falling)`, which must rise with the first and fall with the second."""
    with np.errstate(divide="ignore", invalid="ignore"):
        value = formula(*(np.float64(draws.value) for draws in (*rising, *falling)))
        paths = formula(*(d.paths for d in rising), *(d.paths[_MIRROR] for d in falling))
    return Draws(float(np.clip(value, least, most)), np.clip(paths, least, most), least, most)


def share(part: Draws, rest: Draws) -> Draws:
    """part / (part + rest), for totals that cannot be negative."""
    return combine(lambda a, b: a / (a + b), [part], [rest])


def ratio(top: Draws, bottom: Draws, least: float, most: float) -> Draws:
    """top / bottom, where `top` may have either sign and `bottom` is positive."""
    with np.errstate(divide="ignore", invalid="ignore"):
        value = np.float64(top.value) / bottom.value
        paths = top.paths / np.where(top.paths < 0, bottom.paths, bottom.paths[_MIRROR])
    return Draws(float(np.clip(value, least, most)), np.clip(paths, least, most), least, most)


@dataclass(frozen=True, eq=False)
class CostDraws:
    """A cost at the low and the high end of its range. Without a range, the two are the same."""

    low: Draws
    high: Draws
    # Of a difference: the prices with the lowest and the highest bound may be other than those.
    widest: tuple[Draws, ...] = ()

    @classmethod
    def of(cls, ends: Sequence[Draws]) -> CostDraws:
        return cls(ends[0], ends[-1])

    def span(self) -> Estimate:
        """One estimate that covers both ends. A range is never averaged."""
        low, high = self.ends()
        value = low.value if low.value == high.value else nan
        return Estimate(value, min(low.low, high.low), max(low.high, high.high))

    def ends(self) -> tuple[Estimate, Estimate]:
        low, high = self.low.estimate(), self.high.estimate()
        # Which prices are best and worst is itself an estimate, so the outer bounds allow for any.
        every = [draws.estimate() for draws in self.widest]
        return (
            Estimate(low.value, min(each.low for each in (low, *every)), low.high),
            Estimate(high.value, high.low, max(each.high for each in (high, *every))),
        )

    def per_1000(self, items: int) -> CostDraws:
        return self * (1000 / max(items, 1))

    def __add__(self, other: CostDraws) -> CostDraws:
        return CostDraws(self.low + other.low, self.high + other.high)

    def __mul__(self, factor: float) -> CostDraws:
        return CostDraws(self.low * factor, self.high * factor)
