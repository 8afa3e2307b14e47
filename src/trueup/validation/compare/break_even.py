"""The price, inside a cost's range, at which the winner changes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

import numpy as np

from trueup.core.results import Estimate
from trueup.validation.compare.paired import Contrast, Corner

STEPS = 200


@dataclass(frozen=True)
class BreakEven:
    """The price of one cell at which the cheaper side changes.

    Attributes:
        cell, per, range: the cell's name, the column that multiplies its price, and the price's
            range.
        price: an end that lies outside the range is infinite (null in JSON).
        below, above: who costs less under that price, and over it.
        others: the prices at which the other cells with a range are held.
        curve: the difference per 1,000 items, at even steps through the range.
    """

    cell: str
    per: str | None
    range: tuple[float, ...]
    price: Estimate
    below: str
    above: str
    others: dict[str, float]
    curve: tuple[Estimate, ...] = field(default=(), repr=False, compare=False)


def break_evens(contrast: Contrast) -> Iterator[BreakEven]:
    best, worst = contrast.corners(None)
    for i in range(len(best)):
        # The third setting walks from one extreme to the other, so it cannot miss the crossing.
        for before, after in dict.fromkeys(
            (a[:i], b[i + 1 :]) for a, b in ((best, best), (worst, worst), (worst, best))
        ):
            low, high = (*before, 0, *after), (*before, 1, *after)
            if contrast.draws(low).value * contrast.draws(high).value < 0:
                yield _crossing(contrast, i, low, high)


def _crossing(contrast: Contrast, place: int, low: Corner, high: Corner) -> BreakEven:
    """Its interval is every price at which the difference could be 0 (Fieller's method)."""
    cells = contrast.baseline.contested
    cell, first, last = cells[place].cell, contrast.draws(low), contrast.draws(high)
    steps = np.linspace(0, 1, STEPS + 1)
    curve = tuple((first * (1 - step) + last * step).estimate() for step in steps)
    crossing = first.value / (first.value - last.value)
    clear = steps[[not each.low <= 0 <= each.high for each in curve]]
    ends = clear[clear < crossing].max(initial=-inf), clear[clear > crossing].min(initial=inf)
    names = contrast.other.name, contrast.baseline.name
    below, above = names if first.value < 0 else names[::-1]
    least, most = cell.cost
    return BreakEven(
        cell=cells[place].name,
        per=cell.per,
        range=cell.cost,
        price=Estimate(*(float(least + (most - least) * step) for step in (crossing, *ends))),
        below=below,
        above=above,
        others={c.name: c.cell.cost[low[i]] for i, c in enumerate(cells) if i != place},
        curve=curve,
    )
