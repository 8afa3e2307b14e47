"""JSON and JSONL, told apart by what they hold."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trueup.core.errors import InputError
from trueup.data import limits, text
from trueup.data.values import decode

_VISIBLE = re.compile(r"[^\s\ufeff]")  # joined files keep their byte-order marks
_LIST_OF_ITEMS = re.compile(r'\[\s*\{\s*"(?!(?:role|content|parts)")')  # not one transcript
_LONGEST_TOKEN = len("-Infinity")


def documents(path: Path, encoding: str | None = None) -> Iterator[tuple[int, Any]]:
    """Each JSON value in a file, after the line it starts on.

    JSONL is streamed. So is a long list of items, which comes as several shorter lists.
    """
    reader = _Reader(text.chunks(path, encoding or text.json_encoding(path)))
    while reader.peek():
        line = reader.line
        if (value := reader.value(partly=True)) is not _LONG_LIST:
            yield line, value
        else:
            yield from ((line, [item]) for item in reader.elements())


_LONG_LIST = object()


class _Reader:
    """A place in the text, which holds only as much of it as the next value needs."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self.chunks, self.text, self.at, self.line = chunks, "", 0, 1

    def peek(self) -> str:
        """Skip white space, and give the next character, or "" at the end."""
        while not (visible := _VISIBLE.search(self.text, self.at)):
            if not self._read_more():
                return ""
        self._move(visible.start())
        return visible[0]

    def value(self, *, partly: bool = False) -> Any:
        while True:
            try:
                value, end = decode(self.text, self.at)
            except json.JSONDecodeError as error:
                cut = "Unterminated" in error.msg or len(self.text) - error.pos <= _LONGEST_TOKEN
                long = len(self.text) - self.at > limits.BATCH
                if cut and partly and long and _LIST_OF_ITEMS.match(self.text, self.at):
                    return _LONG_LIST
                if not (cut and self._read_more()):
                    raise self._invalid(error.msg, error.pos) from None
            except ValueError as error:
                raise InputError(f"the JSON from line {self.line}: {error}") from None
            else:
                self._check_size(end)
                self._move(end)
                return value

    def elements(self) -> Iterator[Any]:
        """The values of the list that starts here."""
        while True:
            self.at += 1  # the bracket or a comma
            self.peek()
            yield self.value()
            if (mark := self.peek()) == "]":
                self.at += 1
                return
            if mark != ",":
                raise self._invalid("Expecting ',' delimiter", self.at)

    def _move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def _read_more(self) -> bool:
        """Hold at least twice as much, so that a long value is parsed only a few times."""
        self._check_size(len(self.text))
        parts = [self.text[self.at :]]
        wanted = max(len(parts[0]), limits.BATCH // 4)
        while wanted > 0 and (chunk := next(self.chunks, "")):
            parts.append(chunk)
            wanted -= len(chunk)
        if len(parts) > 1:
            self.text, self.at = "".join(parts), 0
        return len(parts) > 1

    def _check_size(self, end: int) -> None:
        fix = "Save it as JSONL, one item a line."
        limits.check_size(end - self.at, limits.DOCUMENT, "the JSON", fix)

    def _invalid(self, message: str, at: int) -> InputError:
        line = self.line + self.text.count("\n", self.at, min(at, len(self.text.rstrip())))
        cause = message.removesuffix(" at").removesuffix(" starting")
        return InputError(
            f"line {line} is not valid JSON ({cause}). If the file was cut short, export it "
            "again; otherwise fix that line."
        )
