"""A plot as SVG to place inside a page."""

import warnings
from io import StringIO
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from trueup.report.blocks import Plot
from trueup.report.plots import COLOURS, GREY, INK
from trueup.report.renderers.controls import visible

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


def to_svg(plot: Plot) -> str:
    written = StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has the fonts
        figure = Figure((9.2 if plot.wide else 4.5, plot.height), layout="constrained")
        axes = figure.subplots()
        plot.draw(axes)
        handles, labels = axes.get_legend_handles_labels()
        if labels and not axes.get_legend():
            fits = (110 if plot.wide else 54) // (max(map(len, labels)) + 5)
            figure.legend(handles, labels, loc="outside lower center", ncols=max(1, fits))
        for text in figure.findobj(Text):
            text.set_text(visible(text.get_text()))
        figure.savefig(written, format="svg", transparent=True)
    return _inline(visible(written.getvalue()), visible(plot.title))


def _inline(document: str, title: str) -> str:
    """Drop what belongs to a file of its own, and take the font and ink from the page."""
    root = ElementTree.fromstring(document)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        if element.tag == "g":
            element.attrib.pop("id", None)
        if style := element.get("style"):
            element.set("style", style.replace(INK, "currentColor"))
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": title}
    return ElementTree.tostring(root, encoding="unicode")
