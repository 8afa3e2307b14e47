"""Blocks as one self-contained page, or as a fragment for a notebook."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import takewhile

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from trueup.report.blocks import Block, Cards, Fold, Heading, Lead, Note, Plot, Text, Tiles, Title
from trueup.report.renderers.controls import visible

_HYPHENATED = re.compile(r"(?<!\S)(?=\S*-)(\S{1,30})(?!\S)")  # short words that stay on one line
_COMMAND = re.compile(r"`(trueup [^`]+)`")  # shown as code, and still escaped
_FEWEST_HEADINGS = 3  # for a list of contents


def to_html(blocks: Sequence[Block], *, page: bool) -> str:
    title = next((block.text for block in blocks if isinstance(block, Title)), "Report")
    blocks = [block for block in blocks if not block.recap] if page else _brief(blocks)
    headings = [block for block in blocks if isinstance(block, Heading) and block.level == 1]
    contents = headings if page and len(headings) >= _FEWEST_HEADINGS else []
    anchors = {id(heading): f"section-{n}" for n, heading in enumerate(contents, 1)}
    opening = list(takewhile(lambda b: isinstance(b, Title | Tiles | Lead | Text | Note), blocks))
    return visible(
        _template().render(
            opening=opening,
            blocks=blocks[len(opening) :],
            contents=contents,
            anchor=lambda heading: anchors.get(id(heading)),
            title=title,
            page=page,
        )
    )


def _brief(blocks: Sequence[Block]) -> list[Block]:
    """A notebook's cell shows the summary and its plots. The detail is folded."""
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
        kind=_kind, svg=_svg, around_hyphenated=_HYPHENATED.split, around_commands=_COMMAND.split
    )
    environment.filters.update(choices=_choices)
    return environment.get_template("page.html")


def _kind(block: Block) -> str:
    return type(block).__name__


def _choices(cards: Cards) -> dict[str, dict[str, int]]:
    """The values of each filter that tells the cards apart. CSS knows a value by its number."""
    counts = Counter(tag for fold in cards.folds for tag in dict.fromkeys(fold.tags))
    found: dict[str, dict[str, int]] = {}
    for number, ((name, value), count) in enumerate(sorted(counts.items())):
        if count < len(cards.folds):
            found.setdefault(name, {})[value] = number
    return found


def _svg(plot: Plot) -> str:
    from trueup.report.renderers.svg import to_svg

    return to_svg(plot)
