"""A plot as SVG to place inside a page."""

from io import StringIO
from xml.etree import ElementTree

from matplotlib.figure import Figure

from trueup.report.blocks import Plot
from trueup.report.plots import INK
from trueup.report.renderers.controls import visible
from trueup.report.renderers.drawing import WIDTH, draw, styled


def to_svg(plot: Plot) -> str:
    written = StringIO()
    with styled():
        figure = Figure((WIDTH * (1 + plot.wide), plot.height), layout="constrained")
        draw(plot, figure)
        figure.savefig(written, format="svg", transparent=True)
    return _inline(visible(written.getvalue()), visible(plot.title))


def _inline(document: str, title: str) -> str:
    """Drop what belongs to a file of its own, and take the font and text colour from the page."""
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
