"""Blocks in the terminal, and as plain text."""

from collections.abc import Iterable, Iterator
from io import StringIO

import rich.box
import rich.table
import rich.text
from rich.console import Console, RenderableType
from rich.padding import Padding

from trueup.report.blocks import (
    Block,
    Code,
    Fold,
    Heading,
    Lead,
    Mark,
    Note,
    Plot,
    Quote,
    Table,
    Text,
    Title,
    Tone,
)
from trueup.report.renderers.controls import visible

_STYLES: dict[Tone, str] = {
    "plain": "",
    "strong": "bold",
    "muted": "dim",
    "good": "green",
    "warn": "yellow",
    "bad": "red",
}


def to_text(blocks: Iterable[Block]) -> str:
    written = StringIO()
    print_blocks(blocks, Console(file=written, width=80, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines())


def print_blocks(blocks: Iterable[Block], console: Console, *, full: bool = False) -> None:
    previous: Block | None = None
    for block in _shown(blocks, full):
        continues = isinstance(block, Note | Quote | Code) and type(block) is type(previous)
        if previous and not continues and not isinstance(previous, Heading):
            console.print()
        for part in _parts(block):
            console.print(part, soft_wrap=isinstance(block, Code))
        previous = block


def _shown(blocks: Iterable[Block], full: bool) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Plot) or (block.recap if full else block.detail):
            continue
        if isinstance(block, Fold):
            yield Heading(block.summary, 3)
            yield from _shown(block.blocks, full)
        elif not isinstance(block, Table) or block.rows:
            yield block


def _parts(block: Block) -> Iterator[RenderableType]:
    match block:
        case Title(text, aside, about):
            yield _words(text, "bold") + _words(aside and f"  {aside}", "dim")
            yield from (_words(line, "dim") for line in about)
        case Heading(text, level):
            yield _words(text, "bold underline" if level == 1 else "bold")
        case Lead(text):
            yield _words(text, "bold")
        case Text(text, tone):
            yield _words(text, _STYLES[tone])
        case Note(text, tone):
            yield _words(f"{'!' if tone in ('warn', 'bad') else '*'} {text}", _STYLES[tone])
        case Code(text):
            yield _words("\n".join(f"  {line}" for line in text.splitlines()), "cyan")
        case Quote(speaker, text):
            yield Padding(_words(f"{speaker}: ", "dim") + _words(text), (0, 0, 0, 2), expand=False)
        case Table():
            if block.title:
                yield _words(block.title, "bold")
            yield _table(block)
            if block.caption:
                yield _words(block.caption, "dim")


def _table(block: Table) -> rich.table.Table:
    table = rich.table.Table(
        box=rich.box.SIMPLE_HEAD if block.header else None,
        show_header=bool(block.header),
        show_edge=False,
        pad_edge=False,
        collapse_padding=bool(block.header),
        header_style="dim",
        border_style="dim",
    )
    for name, side in zip(block.header or [""] * len(block.sides), block.sides, strict=True):
        table.add_column(_words(name), justify=side, overflow="fold")  # never cut a figure short
    for row in block.marks:
        table.add_row(*map(_cell, row))
    return table


def _cell(mark: Mark) -> rich.text.Text:
    aside = mark.aside and f" {mark.bracketed}"
    return _words(mark.text, _STYLES[mark.tone]) + _words(aside, "dim")


def _words(text: str, style: str = "") -> rich.text.Text:
    """Rich reads no markup or emoji codes in a Text."""
    return rich.text.Text.assemble((visible(text), style))
