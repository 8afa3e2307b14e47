"""The beliefs at which the cheapest action changes."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from trueup.validation.decisions.matrix import CostMatrix
from trueup.validation.decisions.problem import Problem
from trueup.validation.decisions.rule import cheapest
from trueup.validation.table.columns import Floats

_THIN = 1e-9  # an action that is cheapest only at a single point has no range


@dataclass(frozen=True)
class Threshold:
    """As the belief in `state` rises past `value`, the action `above` replaces `below`.

    Attributes:
        against: the state that holds the rest of the belief.
        given: the other factors' levels, taken as certain; empty if there are none.
        value, low, high: where costs vary by item, the median, least and greatest over the items.
    """

    state: str
    against: str
    given: str
    below: str
    above: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Unreachable:
    """An action that some score would choose, but none that a map can give.

    Attributes:
        low, high: it is the cheapest, for some item, only between these scores.
    """

    action: str
    low: float
    high: float


def ranges(start: Floats, end: Floats) -> tuple[Floats, Floats]:
    """Where from 0 to 1 each action is the cheapest, as expected costs run from start to end.

    Both are items × actions, infinite where forbidden. NaN marks an action that never is.

    >>> low, high = ranges(np.array([[0.0, 3, 6]]), np.array([[9.0, 0, 1]]))
    >>> low.tolist(), high.tolist()
    ([[0.0, 0.25, nan]], [[0.25, 1.0, nan]])
    """
    low, high = np.zeros(start.shape), np.where(np.isfinite(start), 1.0, 0.0)
    later = np.arange(start.shape[1])
    for rival in later:
        with np.errstate(invalid="ignore", divide="ignore"):
            first, last = (np.subtract(c, c[:, [rival]]) for c in (start, end))
            for gap, costs in ((first, start), (last, end)):
                gap[np.isclose(costs, costs[:, [rival]], rtol=1e-9, atol=0)] = 0
            crossing = first / (first - last)
        low = np.where((first > 0) & (last < 0), np.maximum(low, crossing), low)
        high = np.where((first < 0) & (last > 0), np.minimum(high, crossing), high)
        beaten = (first >= 0) & (last >= 0) & ((first + last > 0) | (later > rival))
        high = np.where(beaten, 0, high)
    never = high - low < _THIN
    return np.where(never, np.nan, low), np.where(never, np.nan, high)


def thresholds(matrix: CostMatrix, factor: str) -> tuple[Threshold, ...]:
    """Every switch as belief moves between two levels of `factor`, with all actions allowed."""
    names = [name for name in matrix.factors if name != factor]
    levels, cost = matrix.factors[factor], matrix.along(factor)
    found = []
    for others in np.ndindex(cost.shape[2:-1]):
        held = zip(names, others, strict=True)
        given = ", ".join(f"{name} = {matrix.factors[name][i]}" for name, i in held)
        for a, b in combinations(range(len(levels)), 2):
            start, end = (cost[(slice(None), slice(None), *others, level)] for level in (a, b))
            for below, above, at in _switches(start, end):
                pair = str(matrix.actions[below]), str(matrix.actions[above])
                spread = map(float, np.quantile(at, [0.5, 0, 1]))
                found.append(Threshold(str(levels[b]), str(levels[a]), given, *pair, *spread))
    return tuple(found)


def unreachable(
    problem: Problem, matrix: CostMatrix, floor: float, ceiling: float
) -> tuple[Unreachable, ...]:
    """The actions that no item can get once its score is held between `floor` and `ceiling`."""
    low, high = ranges(*(expected[problem.scored] for expected in problem.if_sure(matrix)))
    lost = ~np.isnan(low).all(axis=0) & ~((low <= ceiling) & (high >= floor)).any(axis=0)
    return tuple(
        Unreachable(
            str(matrix.actions[a]), float(np.nanmin(low[:, a])), float(np.nanmax(high[:, a]))
        )
        for a in np.flatnonzero(lost)
    )


def _switches(start: Floats, end: Floats) -> list[tuple[int, int, Floats]]:
    """Each pair of neighbouring actions, with the point between them for the items that have it."""
    low, high = ranges(start, end)
    found = []
    for below in range(start.shape[1]):
        inner = high[:, below] < 1 - _THIN
        at = high[inner, below]
        above = cheapest(np.nan_to_num(np.abs(low[inner] - at[:, None]), nan=np.inf))
        found += [(below, int(a), at[above == a]) for a in np.unique(above)]
    return sorted(found, key=lambda switch: float(np.median(switch[2])))
