"""Drawing exactly n items, each with a set probability, spread evenly over a sorted list."""

from collections.abc import Iterable

import numpy as np

from trueup.validation.table.columns import Floats, Ints

SURE = 1 - 1e-9


def inclusions(need: Floats, n: int) -> Floats:
    """Probabilities in proportion to `need` that sum to `n`, where none may pass 1.

    >>> inclusions(np.array([1.0, 1, 2, 100]), 2)
    array([0.25, 0.25, 0.5 , 1.  ])
    """
    if np.count_nonzero(need) <= n:
        return (need > 0).astype(float)
    split = np.partition(need, -n)
    largest = np.sort(split[-n:])
    # If all above largest[k] are sure to be drawn, k + 1 draws are left for it and those below.
    scales = np.arange(1, n + 1) / (split[:-n].sum() + np.cumsum(largest))
    chances: Floats = need * scales[np.flatnonzero(largest * scales <= 1)[-1]]
    chances[chances > SURE] = 1
    return chances


def compromise(figures: Iterable[tuple[float, Floats]], n: int) -> Floats:
    """Inclusions that serve several figures, each given by its weight and its need.

    The root of the summed squares minimises the weighted sum of their relative variances.
    """
    squares: Floats = np.zeros(1)
    for weight, need in figures:
        suited = inclusions(need, n)
        # What one figure cannot do without stays sure, unless that would use up the sample.
        sure = suited == 1
        suited[sure] = n / (sure.sum() or 1)
        squares = squares + weight * suited**2
    return inclusions(np.sqrt(squares), n)


def line_up(keys: Iterable[Ints], size: int, rng: np.random.Generator) -> Ints:
    """Positions sorted by the first key, then the next, as far as 63 bits go, then at random."""
    packed, room = np.zeros(size, np.int64), 2**63 // size
    for key in keys:
        levels = int(key.max()) + 1
        if levels <= room:
            packed *= levels
            packed += key
            room //= levels
    return np.argsort(packed * size + rng.permutation(size))


def draw(chances: Floats, rng: np.random.Generator, clocks: Floats | None = None) -> Ints:
    """Lay the chances end to end and take one item from each unit of length.

    This is Deville's systematic sampling. With one start for all units, a pattern in the list
    could fall in step with the draws; with a fresh point in each, the sample is never noisier
    than independent draws, which is what the intervals assume.

    `clocks` are independent standard exponential numbers, one for each item. Draws that share them
    tend to take the same items, and each keeps its exact chances (Ohlsson's exponential sampling).
    """
    sure = chances >= 1
    ends = np.cumsum(np.where(sure, 0, chances))
    n = round(ends[-1])
    ends *= n / (ends[-1] or 1)  # undo the sum's rounding
    # The item that lies across the start of each unit, with its length before and after it.
    units = np.arange(n)
    across = np.searchsorted(ends, units, side="right")
    before = units - np.where(across > 0, ends[across - 1], 0)
    after = ends[across] - units
    if clocks is None or not n:
        within = np.searchsorted(ends, units + after + (1 - after) * rng.random(n))
    else:
        within = _first_in_each_unit(ends, across, clocks)
    taken = np.clip(within, across + 1, np.append(across[1:], np.flatnonzero(chances * ~sure)[-1:]))
    for unit in np.flatnonzero(rng.random(n) * (1 - before) < after):
        if unit == 0 or taken[unit - 1] != across[unit]:
            taken[unit] = across[unit]
    return np.concatenate([np.flatnonzero(sure), taken])


def _first_in_each_unit(ends: Floats, across: Ints, clocks: Floats) -> Ints:
    """The item with the least clock / length, which is each item in proportion to its length."""
    unit = np.searchsorted(across, np.arange(len(ends))) - 1  # in which the item starts
    length = np.minimum(ends, unit + 1) - np.append(0, ends[:-1])
    times = np.divide(clocks, length, out=np.full(len(ends), np.inf), where=length > 0)
    return np.asarray(np.lexsort((times, unit))[across + 1])
