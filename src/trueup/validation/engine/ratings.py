"""Win rates and Bradley-Terry ratings of the systems that a pair question compares.

The ratings are those at which each system's expected wins equal its corrected wins. To first order,
the error of a contrast c'θ is one more total, with H the information and p the fitted chance:

    T = Σ (t_first − t_second) (won − p),   t = H⁻¹ c

Each draw of T becomes a draw of c'θ by moving θ along t until the model expects that total. For two
systems this is exactly the log-odds of the win rate, so it holds when one wins every label too.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from math import inf, log
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from trueup.validation.engine import bradley_terry
from trueup.validation.engine.draws import Draws, share
from trueup.validation.engine.figures import Figure
from trueup.validation.table.columns import Floats, Ints
from trueup.validation.table.systems import Systems

if TYPE_CHECKING:
    from trueup.validation.engine.analysis import Analysis

RATING, WIN_RATE = "rating:", "win_rate:"  # before a system's name, in that of its figure
AVERAGE, ELO = 1000.0, 400 / log(10)  # 400 points are odds of 10 to 1
FURTHEST = 4000 / ELO  # no bound goes further from its estimate
MOST_DIRECT = 10  # with more systems, a pair's total is the difference of its two systems' totals
_STEPS = np.sinh(np.linspace(-6, 6, 241)) / np.sinh(6) * FURTHEST


def figures(systems: Systems) -> Iterator[Figure]:
    for place, name in enumerate(systems.names):
        rating, win_rate = partial(_rating, place), partial(_win_rate, place)
        yield Figure(RATING + name, "truth", "rating", rating, f"rating of {name}")
        yield Figure(WIN_RATE + name, "truth", "share", win_rate, f"win rate of {name}")


def _rating(system: int, run: Analysis, rows: Ints | None) -> Draws:
    own = run.ratings(rows)
    # A segment's ratings compare with the run's only if they average the same systems.
    alike = rows is None or (own.rated == run.ratings(None).rated).all()
    return own.rating(system) if alike else own.rating(system).unsupported()


def _win_rate(system: int, run: Analysis, rows: Ints | None) -> Draws:
    systems = run.answers.systems
    assert systems
    if not len(games := np.flatnonzero(systems.plays(system) & run.mask(rows))):
        return Draws.unknown(run.bootstrap.count)
    return share(*_wins_and_losses(run, systems.won_by(system), games))


def _wins_and_losses(run: Analysis, won: Floats, rows: Ints) -> list[Draws]:
    """The answer "not applicable" is neither."""
    return [run.totals.total(each * run.answers.applies[:, None], rows) for each in (won, 1 - won)]


class Ratings:
    """Over `rows` of a run, or all. A system that meets itself neither wins nor loses."""

    def __init__(self, run: Analysis, rows: Ints | None) -> None:
        assert run.answers.systems
        self.run, self.systems = run, run.answers.systems
        systems, totals, count = self.systems, run.totals, len(self.systems.names)
        self.counted = run.mask(rows) & (systems.first != systems.second)
        self.labelled = self.counted & (totals.weight > 0) & (totals.truth >= 0)
        decided = self.labelled & run.answers.applies[np.maximum(totals.truth, 0)]
        # Only labels link systems. What a judge says of a gap that no label spans is not checked.
        self.group = bradley_terry.groups(systems.between(decided * 1.0))
        sizes = np.bincount(self.group)
        self.rated = (self.group == sizes.argmax()) & (sizes.max() > 1)
        self.within = self.counted & (systems.gaps(np.asarray(self.group, np.float64)) == 0)
        weights = self.within * totals.item_weights
        found = (
            _wins_and_losses(run, systems.won_by(i), np.flatnonzero(systems.plays(i) & self.within))
            for i in range(count)
        )
        wins, losses = np.nan_to_num([[each.value for each in own] for own in found]).T
        self.games = bradley_terry.scaled(systems.between(weights), wins + losses)
        prior = bradley_terry.PRIOR * max(weights.sum(), 1) / max(self.labelled.sum(), 1)
        self.theta, self.inverse = bradley_terry.fit(self.games, wins, prior)
        self._own_total = cache(lambda system: self._total(self._from_average(system)))

    def rating(self, system: int) -> Draws:
        """Those of the largest group that labels link average 1000. The others have none."""
        if not self.rated[system]:
            return Draws.unknown(self.run.bootstrap.count, -inf, inf)
        return self._on_scale(self._from_average(system), self._own_total(system), AVERAGE)

    def gap(self, system: int, other: int) -> Draws:
        """One system's rating minus another's."""
        if self.group[system] != self.group[other]:
            return Draws.unknown(self.run.bootstrap.count, -inf, inf)
        contrast = self._from_average(system) - self._from_average(other)
        if len(contrast) <= MOST_DIRECT:
            return self._on_scale(contrast, self._total(contrast))
        return self._on_scale(contrast, self._own_total(system) - self._own_total(other))

    def _from_average(self, system: int) -> Floats:
        fellows = self.group == self.group[system]
        return np.asarray((np.arange(len(fellows)) == system) - fellows / fellows.sum())

    def _total(self, contrast: Floats) -> Draws:
        systems = self.systems
        surprise = systems.won[:, None] - expit(systems.gaps(self.theta))
        stakes = systems.gaps(self.inverse @ contrast) * self.within
        return self.run.totals.total(surprise * stakes * self.run.answers.applies[:, None])

    def _on_scale(self, contrast: Floats, total: Draws, start: float = 0.0) -> Draws:
        a, b = np.nonzero(np.triu(self.games, 1))
        way = self.inverse @ contrast
        stakes, odds = way[a] - way[b], self.theta[a] - self.theta[b]
        moved = expit(odds + np.outer(_STEPS, stakes / (contrast @ way)))
        expected = (moved - expit(odds)) @ (self.games[a, b] * stakes)
        value = float(contrast @ self.theta)
        paths = value + np.interp(total.paths, expected, _STEPS)
        return Draws(start + ELO * value, start + ELO * paths, -inf, inf)
