"""What plots have in common. Nothing here loads matplotlib until a plot is drawn."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from trueup.core.results import Estimate
from trueup.report.blocks import Plot
from trueup.report.format import money, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Mid-tones, which show on white and dark backgrounds and that colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE, RED, GREY = COLOURS = (
    "#2f7ed8",
    "#d9822b",
    "#1b9e87",
    "#9a6fd0",
    "#d6504a",
    "#8a929c",
)
INK = "#010203"  # is replaced by the colour of the page's text
HATCHED = "A hatched bar covers both a price range and the 95% interval."

Ticks = Callable[[float], str]


def percent_ticks(x: float) -> str:
    return f"{round(100 * x, 6) + 0:g}%"


def plain_ticks(x: float) -> str:
    return f"{round(x, 9) + 0:g}"


def money_ticks(unit: str) -> Ticks:
    """Short amounts for an axis, such as $250k. A unit without a sign belongs in its label."""
    sign = money(0, unit).partition("0")[0]

    def short(x: float) -> str:
        scales = ((1e9, "B"), (1e6, "M"), (1e3, "k"))
        size, letter = next((scale for scale in scales if abs(x) >= scale[0]), (1, ""))
        return f"{'-' if x < -1e-9 else ''}{sign}{round(abs(x) / size, 9):g}{letter}"

    return short


def ticks(axes: Axes, *, x: Ticks | None = None, y: Ticks | None = None) -> None:
    """Format the axes' ticks."""
    if x:
        axes.xaxis.set_major_formatter(lambda value, _: x(value))
    if y:
        axes.yaxis.set_major_formatter(lambda value, _: y(value))
    if x and axes.get_xscale() == "linear":
        axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])


def rule(axes: Axes, x: float, label: str = "", colour: str = INK) -> None:
    """A dashed vertical line, such as a threshold, named in the legend."""
    axes.axvline(x, color=colour, linewidth=1, linestyle=(0, (4, 3)), label=label, zorder=1.8)


def line(
    axes: Axes,
    x: Sequence[Any],
    y: Sequence[Estimate],
    label: str = "",
    colour: str = BLUE,
    **style: Any,
) -> None:
    """A line within the band of its intervals."""
    lows, highs = [e.low for e in y], [e.high for e in y]
    axes.fill_between(x, lows, highs, color=colour, alpha=0.18, linewidth=0)
    axes.plot(x, [e.value for e in y], color=colour, label=label, **style)


def hatched(
    bar: Callable[..., object],
    at: Sequence[float],
    lows: Sequence[float],
    highs: Sequence[float],
    colour: str,
) -> None:
    """Bars that cover a price range, and must not look like intervals. `bar` is the axes' own."""
    sizes = [high - low for low, high in zip(lows, highs, strict=True)]
    bar(at, sizes, 0.24, lows, fill=False, hatch="////", edgecolor=colour, linewidth=0.8)


@dataclass(frozen=True)
class Interval:
    """One row of `intervals`."""

    name: str
    figure: Estimate | float
    text: str = ""  # written above it
    colour: str = BLUE
    span: bool = False  # it covers a price range too, and is drawn hatched


def intervals(
    title: str,
    rows: Sequence[Interval],
    format_tick: Ticks,
    *,
    rules: Sequence[tuple[float, str]] = (),
    caption: str = "",
) -> Plot:
    """Figures on one scale, each a dot on the bar of its interval."""

    def draw(axes: Axes) -> None:
        middles = []
        for place, row in enumerate(rows):
            e = row.figure if isinstance(row.figure, Estimate) else Estimate(*[row.figure] * 3)
            if row.span and math.isfinite(e.high - e.low):
                hatched(axes.barh, [place], [e.low], [e.high], row.colour)
                axes.use_sticky_edges = False
            else:
                axes.plot([e.low, e.high], [place] * 2, color=row.colour, linewidth=6, alpha=0.4)
            axes.plot(e.value, place, "o", color=row.colour, markersize=7, clip_on=False)
            middles.append(e.value if math.isfinite(e.value) else (e.low + e.high) / 2)
        for x, label in rules:
            rule(axes, x, label)
        axes.margins(x=0.08)
        left, right = axes.get_xlim()
        for place, (row, middle) in enumerate(zip(rows, middles, strict=True)):
            along = (middle - left) / (right - left) if math.isfinite(middle) else 0
            half = min(0.012 * len(row.text), 0.5)  # of the words, which stay inside the plot
            spot = (min(max(along, half), 1 - half), place)
            axes.annotate(
                row.text, spot, (0, 7), ("axes fraction", "data"), "offset points", ha="center"
            )
        axes.set_yticks(range(len(rows)), short_names([row.name for row in rows], 24))
        axes.set_ylim(len(rows) - 0.55, -0.75)
        axes.grid(False, axis="y")
        ticks(axes, x=format_tick)

    if any(row.span for row in rows):
        caption = f"{caption} {HATCHED}".strip()
    step = 0.42 if any(row.text for row in rows) else 0.26
    return Plot(title, draw, caption, height=max(1.6, 0.75 + step * len(rows)))
