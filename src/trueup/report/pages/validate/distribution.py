"""The plot of a cost's distribution."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan
from typing import TYPE_CHECKING

import numpy as np

from trueup.core.results import LEVEL
from trueup.report.blocks import Plot
from trueup.report.plots import BLUE, GREEN, ORANGE, PURPLE, money_ticks, rule, ticks
from trueup.validation.engine.draws import Draws
from trueup.validation.table.columns import Floats
from trueup.validation.validate.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def distribution(result: Result, known: Sequence[float]) -> Plot:
    """`known` is the real cost of all the items, at each end of its range."""
    scale, unit = 1000 / result.counts.items, result.unit or ""

    def draw(axes: Axes) -> None:
        low = "Low price" if result.contested else "Corrected"
        _density(axes, result.draws["cost_low"] * scale, low, BLUE)
        if result.contested:
            _density(axes, result.draws["cost_high"] * scale, "High price", PURPLE)
        raw = [end.value for end in result.raw_cost_ends or ()]
        for marks, name, colour in ((raw, "Judge alone", ORANGE), (known, "Known truth", GREEN)):
            for i, x in enumerate(x for x in dict.fromkeys(marks) if not isnan(x)):
                rule(axes, x * scale, "" if i else name, colour)
        axes.set_yticks([])
        axes.set_ylim(0, 1.08)
        ticks(axes, x=money_ticks(unit))

    title = f"Cost per 1,000 items{f', in {unit}' if unit else ''}"
    caption = "A higher curve means a more likely cost. The darker area is the 95% interval."
    return Plot(title, draw, caption, height=2.5)


def blended(draws: Draws) -> Floats:
    """One sorted set of draws that has the interval's two bounds.

    Each bound has its own draws, shifted toward it. Joining half of each would leave a false dip
    at the estimate, so the quantiles pass gradually from one set to the other.
    """
    low = np.sort(np.fmax(draws.low, draws.least))
    high = np.sort(np.fmin(draws.high, draws.most))
    tail = (1 - LEVEL) / 2
    toward_high = np.interp(np.linspace(0, 1, len(low)), [tail, 1 - tail], [0, 1])
    return np.asarray(low + toward_high * (high - low))


def _density(axes: Axes, draws: Draws, name: str, colour: str) -> None:
    """A smoothed histogram, one unit high and darker within the interval."""
    found, figure = blended(draws), draws.estimate()
    first, last = np.quantile(found, [0.001, 0.997])
    top = 1.0
    if last > first:
        x = np.union1d(np.linspace(first, last, 120), [figure.low, figure.high])
        y = np.exp(-0.5 * ((x[:, None] - found) / ((last - first) / 25)) ** 2).sum(axis=1)
        y /= y.max()
        inside = (x >= figure.low) & (x <= figure.high)
        axes.fill_between(x, y, color=colour, alpha=0.15, linewidth=0)
        axes.fill_between(x[inside], y[inside], color=colour, alpha=0.3, linewidth=0)
        top = float(np.interp(figure.value, x, y))
    axes.vlines(figure.value, 0, top, color=colour, label=name)
