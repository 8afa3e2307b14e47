"""Blocks as one self-contained page, or as a fragment for a notebook."""

import re
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from trueup.report.blocks import Block, Fold, Plot, Title
from trueup.report.forms.controls import visible

_FIGURE = re.compile(r"(.*\d.*|not known) (\([^()]*\d[^()]*\))")


def to_html(blocks: Sequence[Block], *, page: bool) -> str:
    title = next((block.text for block in blocks if isinstance(block, Title)), "Report")
    if not page and any(block.detail and not isinstance(block, Plot) for block in blocks):
        # A notebook's cell shows the summary and the first plots; the rest is a click away.
        first = next(i for i, b in enumerate(blocks) if b.detail and not isinstance(b, Plot))
        rest = blocks[first:]
        blocks = [
            *blocks[:first],
            *(b for b in rest if not b.detail),
            Fold("Details", [b for b in rest if b.detail]),
        ]
    return visible(_template().render(blocks=blocks, title=title, page=page))


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("trueup.report.forms", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(kind=_kind, svg=_svg, figure=_figure)
    return environment.get_template("page.html")


def _kind(block: Block) -> str:
    return type(block).__name__


def _svg(plot: Plot) -> str:
    from trueup.report.forms.svg import to_svg

    return to_svg(plot)


def _figure(text: str) -> tuple[str, str]:
    """A figure apart from its interval, so that each can be kept on one line."""
    found = _FIGURE.fullmatch(text) if len(text) < 60 else None
    return (found[1], found[2]) if found else (text, "")
