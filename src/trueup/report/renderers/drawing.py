"""Drawing a plot with matplotlib, in one style for pages and for figures."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from trueup.report.blocks import Plot
from trueup.report.plots import COLOURS, GREY, INK
from trueup.report.renderers.controls import visible

WIDTH = 4.6  # inches; a wide plot takes twice that
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # words stay words, in the page's font
    "svg.hashsalt": "trueup",  # the same result gives the same file
    "text.parse_math": False,  # a "$" is a dollar sign
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": GREY,
    "grid.alpha": 0.2,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "ytick.left": False,
    "lines.linewidth": 1.8,
    "lines.solid_capstyle": "butt",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
}


@contextmanager
def styled() -> Iterator[None]:
    """The user's own matplotlib settings are neither used nor changed."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has the fonts
        yield


def draw(plot: Plot, figure: Figure | SubFigure) -> Axes:
    """Fill the figure with the plot and its legend."""
    axes = figure.subplots()
    plot.draw(axes)
    handles, labels = axes.get_legend_handles_labels()
    if labels and not axes.get_legend():
        fits = (110 if plot.wide else 54) // (max(map(len, labels)) + 5)
        figure.legend(handles, labels, loc="outside lower center", ncols=max(1, fits))
    for text in figure.findobj(Text):
        text.set_text(visible(text.get_text()))
    return axes
