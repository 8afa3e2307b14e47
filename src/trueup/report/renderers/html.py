"""Blocks as one self-contained page, or as a fragment for a notebook."""

import re
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from trueup.report.blocks import Block, Fold, Plot, Title
from trueup.report.renderers.controls import visible

_INTERVAL = re.compile(r"(\([-+$€£\d.,%]{1,20}(?: to |-)[-+$€£\d.,%]{1,20}\))")
_FIGURE = re.compile(rf"(.{{1,24}}) {_INTERVAL.pattern}")


def to_html(blocks: Sequence[Block], *, page: bool) -> str:
    title = next((block.text for block in blocks if isinstance(block, Title)), "Report")
    blocks = [block for block in blocks if not block.recap] if page else _brief(blocks)
    return visible(_template().render(blocks=blocks, title=title, page=page))


def _brief(blocks: Sequence[Block]) -> list[Block]:
    """A notebook's cell shows the summary and its plots. The detail is a click away."""
    rest = [block for block in blocks if block.detail and not isinstance(block, Title)]
    summary = [block for block in blocks if not block.detail]
    return [*summary, Fold("Details", rest)] if rest else summary


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("trueup.report.renderers", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        kind=_kind, svg=_svg, figure=_figure, around_intervals=_INTERVAL.split
    )
    return environment.get_template("page.html")


def _kind(block: Block) -> str:
    return type(block).__name__


def _svg(plot: Plot) -> str:
    from trueup.report.renderers.svg import to_svg

    return to_svg(plot)


def _figure(text: str) -> tuple[str, str]:
    """A figure apart from its interval, so that each can be kept on one line."""
    found = _FIGURE.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")
