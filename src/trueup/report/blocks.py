"""The parts that a result is described with. Every string in them is plain text, never markup."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trueup.data.images import Attachment

Tone = Literal["plain", "strong", "muted", "good", "warn", "bad"]


@dataclass(frozen=True)
class Block:
    detail: bool = field(default=False, kw_only=True)  # left out of the terminal's summary
    recap: bool = field(default=False, kw_only=True)  # only in the summary: the detail repeats it


@dataclass(frozen=True)
class Title(Block):
    """What the page is about. It comes first."""

    text: str
    aside: str = ""
    about: Sequence[str] = ()  # lines that name the study, its questions and its runs


@dataclass(frozen=True)
class Heading(Block):
    text: str
    level: int = 1


@dataclass(frozen=True)
class Lead(Block):
    """The finding, in a sentence or two."""

    text: str


@dataclass(frozen=True)
class Text(Block):
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Note(Block):
    """Something that the reader must not miss."""

    text: str
    tone: Tone = "warn"


@dataclass(frozen=True)
class Code(Block):
    """A command or settings to copy. The terminal never wraps it."""

    text: str


@dataclass(frozen=True)
class Quote(Block):
    """Someone's own words, with their line breaks."""

    speaker: str
    text: str
    attachments: Sequence[Attachment] = ()  # only the HTML page shows them


@dataclass(frozen=True)
class Mark:
    """A table's cell with a tone, or with a smaller second part."""

    text: str
    tone: Tone = "plain"
    aside: str = ""

    @property
    def bracketed(self) -> str:
        """The aside where it shares a line with the text."""
        return f"({self.aside})" if self.aside and self.aside[0] != "(" else self.aside


@dataclass(frozen=True)
class Table(Block):
    header: Sequence[str]  # empty for a list of names and values
    rows: Sequence[Sequence[str | Mark]]
    title: str = ""
    caption: str = ""
    align: str = ""  # "l" or "r" for each column; by default, the first left and the rest right
    grid: bool = False  # a matrix, whose cells are drawn as tiles

    @property
    def marks(self) -> list[list[Mark]]:
        return [[c if isinstance(c, Mark) else Mark(c) for c in row] for row in self.rows]

    @property
    def sides(self) -> list[Literal["left", "right"]]:
        columns = len(self.header or self.rows[0])
        align = (self.align or "l").ljust(columns, "r" if self.header else "l")
        return ["left" if side == "l" else "right" for side in align[:columns]]


@dataclass(frozen=True)
class Plot(Block):
    """A plot, drawn only for HTML. Plots that follow each other are placed side by side."""

    title: str
    draw: Callable[[Axes], object]
    caption: str = ""
    height: float = 2.6  # inches
    wide: bool = False  # takes the page's whole width, and scrolls on a phone


@dataclass(frozen=True)
class Fold(Block):
    """Blocks that the reader can open and close."""

    summary: str
    blocks: Sequence[Block]
    open: bool = False  # not every browser searches the text of a closed fold
    tags: Sequence[tuple[str, str]] = ()  # in `Cards`: a filter's name, and a value that it has


@dataclass(frozen=True)
class Cards(Block):
    """Folds with a filter for each name among their tags. Only the HTML page can show them."""

    folds: Sequence[Fold]
    first: int | None = None  # the rest are folded together


class Tile(NamedTuple):
    label: str
    value: str
    after: str = ""  # what follows the value in a sentence
    range: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Tiles(Block):
    """A few large figures. Only the HTML page can show them."""

    tiles: Sequence[Tile]
    caption: str = ""


@dataclass(frozen=True)
class Long(Block):
    """Blocks that only the HTML page has room for. Other forms show `short` instead."""

    blocks: Sequence[Block]
    short: Sequence[Block] = ()


@singledispatch
def described(result: object) -> Iterable[Block]:
    raise TypeError(f"no page describes a {type(result).__name__}")


describes = described.register


def expanded(blocks: Iterable[Block], *, page: bool) -> Iterator[Block]:
    """The same blocks, with each `Long` replaced by its form for the page or for elsewhere."""
    for block in blocks:
        if isinstance(block, Long):
            inner = expanded(block.blocks if page else block.short, page=page)
            yield from detail(inner) if block.detail else inner
        else:
            yield block


def detail(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same blocks, left out of the terminal's summary."""
    return (replace(block, detail=True) for block in blocks if not block.recap)


def nested(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same blocks as a section of a larger page: no title, and headings one level down."""
    for block in blocks:
        if isinstance(block, Heading):
            yield replace(block, level=block.level + 1)
        elif isinstance(block, Long):
            yield replace(block, blocks=[*nested(block.blocks)], short=[*nested(block.short)])
        elif not isinstance(block, Title):
            yield block
