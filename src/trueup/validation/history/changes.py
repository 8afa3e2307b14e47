"""Whether a figure has changed in a series of runs, valid however often one looks.

Each run gives an estimate that is unbiased and nearly normal. For a possible first run k of a
change, take the mean of the runs from k on, less the mean of those before. Its Bayes factor, of a
normal change against none, is a test martingale while the figure is steady (Robbins 1970; for
estimated variances, Waudby-Smith et al. 2024). So is any mixture over k. By Ville's inequality,
the chance that it ever reaches 1/risk is at most `risk`.
"""

from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, logsumexp

from trueup.validation.engine.draws import HIGH, LOW, SETTLED_HIGH, SETTLED_LOW, Draws
from trueup.validation.engine.labels_needed import TAIL, skip_room
from trueup.validation.table.columns import Floats, Ints

SIZE = 0.5  # the prior spread of a change, in standard deviations of one label
# Where the judge suggests a size: the multiples of it that the change may be, and their chances.
NEAR = (0.25, 0.1), (0.5, 0.15), (0.75, 0.25), (1, 0.35), (1.5, 0.15)
HALF_BY = 8  # half of the prior's spread part is on a change within this many runs
# The part of the prior that goes to runs where the judge's own rate moved: half of it to the
# first, a quarter to the second, and so on. That depends on no label.
HINTED = 0.6
_Z = NormalDist().inv_cdf(1 - TAIL)


class Level(NamedTuple):
    """One run's estimate. Skips are at their worst in `least` and `most`, and never average out."""

    value: float
    least: float
    most: float
    down: float  # the standard error below `least`
    up: float  # and above `most`
    spread: float  # of the draws. It lacks their skew, and most of the error not yet seen
    weight: float  # its labels. A weight from the standard error would favour runs with no mistake

    @classmethod
    def of(cls, draws: Draws, weight: float, slips: Sequence[float] = (0, 0)) -> "Level":
        """`slips` is how far checks should move it, down and up. That does not average out."""
        value, room, (low, high) = draws.value, 2 * skip_room(draws), draws.bounds(TAIL)
        least, most = np.nanmedian(draws.paths[[SETTLED_LOW, SETTLED_HIGH]], axis=1)
        least = max(float(np.clip(least, value - room, value)) - slips[0], low)
        most = min(float(np.clip(most, value, value + room)) + slips[1], high)
        spread = float(np.sqrt(np.nanvar(draws.paths[[LOW, HIGH]], axis=1).mean()))
        return cls(value, least, most, (least - low) / _Z, (high - most) / _Z, spread, weight)

    @classmethod
    def pooled(cls, own: Floats) -> "Level":
        """Of independent runs, a row for each, as in `Series`."""
        shares = own[:, -1] / own[:, -1].sum()
        spread = np.sqrt(shares**2 @ own[:, 5] ** 2)
        errors = spread + shares**2 @ (own[:, 3:5] - own[:, 5:6])
        return cls._make([*shares @ own[:, :3], *errors, spread, own[:, -1].sum()])

    @property
    def variance(self) -> float:
        """That the estimate would have from one label."""
        return self.weight * (self.down**2 + self.up**2) / 2


class ChangePoint(NamedTuple):
    """Places in the series."""

    start: int  # the first run of the earlier level
    since: int  # the likeliest first run of the new level
    shown: int  # the run whose labels showed it
    sign: int


class Series:
    """Means over any stretch of runs. `shared` is the correlation between two runs' estimates.

    The spread of a mean of k runs falls with √k. The rest of its standard error falls with k, as it
    would if the labels were of one run.
    """

    def __init__(self, levels: Sequence[Level], shared: Floats | None = None) -> None:
        self.size = len(levels)
        value, least, most, down, up, spread, weight = np.array(levels, float).reshape(-1, 7).T
        shared = np.eye(self.size) if shared is None else shared
        one_label = [level.variance for level in levels]
        terms = weight * np.array([np.ones(self.size), value, least, most, one_label])
        self._weight, self._value, *self._ends, self._noise = np.pad(
            terms, [(0, 0), (1, 0)]
        ).cumsum(1)
        pairs = np.outer(weight, weight) * shared
        self._squares, *self._rest = (
            np.pad(pairs * each, (1, 0)).cumsum(0).cumsum(1)
            for each in (np.outer(spread, spread), down - spread, up - spread)
        )

    def weight(self, start: int, stop: int) -> float:
        return float(self._weight[stop] - self._weight[start])

    def mean(self, start: int, stop: int) -> float:
        return float(self._mean(self._value, start, stop))

    def label_variance(self, start: ArrayLike, stop: ArrayLike) -> Floats:
        """The variance that the estimate would have from one label."""
        return self._mean(self._noise, start, stop)

    def errors(self, side: int, start: ArrayLike, stop: ArrayLike) -> tuple[Floats, Floats]:
        """The two parts of the standard error below (0) or above (1): the spread, and the rest."""
        a, b = np.asarray(start), np.asarray(stop)
        square, rest = (
            (x[b, b] - x[a, b] - x[b, a] + x[a, a]) / (self._weight[b] - self._weight[a]) ** 2
            for x in (self._squares, self._rest[side])
        )
        return np.sqrt(np.maximum(square, 0)), rest

    def gap(
        self, start: int, since: ArrayLike, stop: ArrayLike, sign: int
    ) -> tuple[Floats, Floats]:
        """How far at least the figure moved that way at `since`, and the variance of that."""
        old, new = (1, 0) if sign > 0 else (0, 1)
        moved = self._mean(self._ends[new], since, stop) - self._mean(self._ends[old], start, since)
        # Labels that the two stretches share only make them more alike, so that is left out.
        before, now = (
            np.add(*self.errors(old, start, since)),
            np.add(*self.errors(new, since, stop)),
        )
        return sign * moved, np.maximum(before**2 + now**2, 1e-300)

    def changes(self, risk: float, hints: Mapping[int, int]) -> Iterator[ChangePoint]:
        """Each change, in order. After one, the new level is the baseline.

        `hints` are the runs where the judge's rate moved, with the sign to expect, or else 0.
        """
        start = 0
        for shown in range(1, self.size):
            since = np.arange(start + 1, shown + 1)
            scores = np.empty((2, len(since)))
            for row, sign in enumerate((-1, 1)):
                moved, variance = self.gap(start, since, shown + 1, sign)
                factor = log_bayes_factor(moved, variance, self.label_variance(start, since))
                scores[row] = factor + np.log(prior(start, since, hints, sign))
            if logsumexp(scores) >= -np.log(risk):
                row, best = divmod(int(scores.argmax()), len(since))
                yield ChangePoint(start, int(since[best]), shown, 2 * row - 1)
                start = int(since[best])

    def _mean(self, sums: Floats, start: ArrayLike, stop: ArrayLike) -> Floats:
        a, b = np.asarray(start), np.asarray(stop)
        return np.asarray((sums[b] - sums[a]) / (self._weight[b] - self._weight[a]))


def log_bayes_factor(moved: Floats, variance: Floats, label_variance: Floats | float) -> Floats:
    """For a move upward of half-normal size, against none."""
    spread = SIZE**2 * label_variance
    z = moved * np.sqrt(spread / (variance + spread) / variance)
    return np.asarray(np.log(2) + log_ndtr(z) + (z**2 - np.log1p(spread / variance)) / 2)


def log_factor_near(moved: Floats, variance: Floats, size: float) -> Floats:
    """For a move upward of about this size, against none."""
    sizes, chances = np.array(NEAR).T[:, :, None] * np.array([size, 1])[:, None, None]
    return np.asarray(logsumexp(sizes * (moved - sizes / 2) / variance, axis=0, b=chances))


def prior(start: int, since: Ints, hints: Mapping[int, int], sign: int) -> Floats:
    """Over all later runs and both signs, it adds up to at most 1."""
    age = since - start + HALF_BY
    chance = (1 - HINTED) / 2 * HALF_BY / (age * (age - 1))
    for rank, place in enumerate(sorted(place for place in hints if place > start), 1):
        chance += (since == place) * HINTED / 2**rank * (1 + sign * hints[place]) / 2
    return np.asarray(chance)
