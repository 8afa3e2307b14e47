"""Blocks as GitHub's Markdown: the summary, then all the detail in one closed section."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from trueup.report.blocks import (
    Block,
    Code,
    Fold,
    Heading,
    Lead,
    Mark,
    Note,
    Quote,
    Table,
    Text,
    Title,
)
from trueup.report.renderers.controls import visible

# Markup anywhere in a line; what starts a link or an emoji; what starts a list or a rule.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~$&#]|:(?=\S)|(?<=www)\.|^[-+=]")
_COMMAND = re.compile(r"(?<!\\)\\`(trueup [A-Za-z0-9 -]+)\\`")  # our own advice stays code
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def to_markdown(blocks: Sequence[Block]) -> str:
    summary = _joined(block for block in blocks if not block.detail or isinstance(block, Title))
    rest = _joined(block for block in blocks if block.detail and not isinstance(block, Title))
    return f"{summary}\n\n{_folded('Details', rest)}\n" if rest else f"{summary}\n"


def _joined(blocks: Iterable[Block]) -> str:
    return "\n\n".join(part for block in blocks for part in _parts(block))


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Title(text, aside, about):
            yield f"## {_words(text)}"
            yield from map(_words, filter(None, (*about, aside)))
        case Heading(text, level):
            yield f"{'#' * min(level + 2, 6)} {_words(text)}"
        case Lead(text):
            yield f"**{_words(text)}**"
        case Text(text):
            yield _words(text)
        case Note(text):
            yield f"> {_words(text)}"
        case Code(text):
            yield _fenced(text)
        case Quote(speaker, text):
            yield f"{_words(speaker)}:"
            yield _fenced(text)
        case Fold(summary, inner):
            yield _folded(summary, _joined(inner))
        case Table() if block.rows:
            if block.title:
                yield f"**{_words(block.title)}**"
            lines = [
                [_words(name) for name in block.header or [""] * len(block.sides)],
                [":--" if side == "left" else "--:" for side in block.sides],
                *([_cell(mark) for mark in row] for row in block.marks),
            ]
            yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
            if block.caption:
                yield _words(block.caption)


def _cell(mark: Mark) -> str:
    text = "; ".join(map(_words, mark.text.split("\n")))
    text = f"**{text}**" if text and mark.tone in ("strong", "bad") else text
    return f"{text} {_words(mark.bracketed)}".strip()


def _folded(summary: str, body: str) -> str:
    return (
        f"<details>\n<summary>{_unlinked(escape(_line(summary)))}</summary>\n\n{body}\n\n</details>"
    )


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{visible(text)}\n{fence}"


def _words(text: str) -> str:
    escaped = _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", _line(text)))
    return _unlinked(_COMMAND.sub(r"`\1`", escaped))


def _line(text: str) -> str:
    return " ".join(visible(text).split())


def _unlinked(text: str) -> str:
    """GitHub notifies an @name even when it is escaped. An invisible joiner stops that."""
    return text.replace("@", "@&#8288;")
