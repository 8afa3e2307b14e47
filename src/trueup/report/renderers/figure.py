"""A result's plots as one matplotlib figure."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from textwrap import fill

from matplotlib.figure import Figure

from trueup.report.blocks import Block, Fold, Heading, Plot, Title
from trueup.report.format import number
from trueup.report.plots import Interval, intervals
from trueup.report.renderers.controls import visible
from trueup.report.renderers.drawing import WIDTH, draw, styled
from trueup.report.renderers.frame import figures

_MOST_ROWS = 30  # in the plot of a result whose page has none
_TITLE_HEIGHT, _LINE_HEIGHT = 0.5, 0.17  # inches


class NotebookFigure(Figure):
    """Shows in a notebook even where pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        written = BytesIO()
        self.savefig(written, format="png")
        return written.getvalue()


def to_figure(result: object, blocks: Sequence[Block]) -> Figure:
    """The page's plots, two to a row. If it has none, the figures of `to_frame` are plotted."""
    plots = list(_plots(blocks)) or [("", _all_figures(result))]
    columns = min(len(plots), 2)
    rows = [plots[start : start + columns] for start in range(0, len(plots), columns)]
    heights = [max(plot.height for _, plot in row) + _TITLE_HEIGHT for row in rows]
    top = next(((b.text, *b.about) for b in blocks if isinstance(b, Title)), ())
    header = "\n".join(fill(visible(text), 55 * columns) for text in top)
    height = sum(heights) + _LINE_HEIGHT * len(header.splitlines())
    with styled():
        figure = NotebookFigure((WIDTH * columns, height), layout="constrained")
        parts = figure.subfigures(len(rows), columns, squeeze=False, height_ratios=heights)
        for (heading, plot), part in zip(plots, parts.flat, strict=False):
            title = "\n".join(fill(visible(text), 48) for text in (heading, plot.title) if text)
            draw(plot, part).set_title(title, fontsize=10)
        if header:
            figure.suptitle(header, fontsize=10)
        figure.draw_without_rendering()  # ticks are made here, and take the style
    return figure


def _plots(blocks: Iterable[Block], heading: str = "") -> Iterator[tuple[str, Plot]]:
    """Each with the heading of its section, which tells two questions' plots apart."""
    for block in blocks:
        if isinstance(block, Heading) and block.level == 1:
            heading = block.text
        elif isinstance(block, Fold):
            yield from _plots(block.blocks, heading)
        elif isinstance(block, Plot):
            yield "" if heading.startswith(block.title) else heading, block


def _all_figures(result: object) -> Plot:
    found = figures(result)
    rows = [
        Interval(" ".join([*map(str, each.keys.values()), each.name]), e, number(e, places))
        for each in found[:_MOST_ROWS]
        for e in [each.estimate]
        for places in [0 if each.plain and e.value.is_integer() else 2]
    ]
    title = f"The first {len(rows)} of {len(found):,} figures" if found[_MOST_ROWS:] else "Figures"
    return intervals(title if rows else "This result has no figures", rows, lambda x: f"{x:,g}")
