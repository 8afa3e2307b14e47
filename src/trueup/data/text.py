"""The one place where bytes become text."""

import codecs
import io
import json
from collections.abc import Iterator
from itertools import dropwhile, islice
from os import PathLike
from pathlib import Path
from typing import cast

import chardet

from trueup.core.errors import InputError, naming
from trueup.data import limits

StrPath = str | PathLike[str]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_BLOCK = 100_000  # chardet looks at twice this
_CHUNK = limits.MB // 4
_EXAMPLES = "For example: --encoding cp1252 (Western European Windows), mac_roman or cp932."
_MARK = "\udcff"  # replaces bytes that cannot be decoded; no valid text holds it

codecs.register_error("trueup.mark", lambda error: (_MARK, cast(UnicodeDecodeError, error).end))


def read_text(path: StrPath, *, encoding: str | None = None) -> str:
    """A whole file's text, with `\\n` line ends and no byte-order mark."""
    with naming(path):
        size = Path(path).stat().st_size
        limits.check_size(size, limits.DOCUMENT, "the file", "Check that it is the right one.")
        return "".join(chunks(Path(path), encoding))


def lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """A file's lines, streamed, with U+FFFD for NUL."""
    parts: list[str] = []
    size = 0  # of the last line so far
    for chunk in chunks(path, encoding):
        first, end = chunk.find("\n") + 1, chunk.rfind("\n") + 1
        size += first or len(chunk)
        limits.check_size(size, limits.ITEM, "a line", "Shorten it, or put one item on a line.")
        if end:
            yield from io.StringIO("".join([*parts, chunk[:end]]))
            parts, size = [], len(chunk) - end
        parts.append(chunk[end:])
    if size:
        yield "".join(parts)


def chunks(path: Path, encoding: str | None = None) -> Iterator[str]:
    """A file's text in pieces. Bytes that the encoding lacks are an error that names the line."""
    encoding = encoding or detected(path)
    try:
        file = path.open(encoding=encoding, errors="trueup.mark")
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}. {_EXAMPLES}") from None
    with file:
        line = 1
        chunk = file.read(_CHUNK).removeprefix("\ufeff")
        while chunk:
            if (at := chunk.find(_MARK)) >= 0:
                line += chunk.count("\n", 0, at)
                raise InputError(
                    f"line {line} is not valid {encoding.upper()}. Fix that line, save the file "
                    f"as UTF-8, or name its encoding. {_EXAMPLES}"
                )
            yield chunk.replace("\0", "\ufffd")
            line += chunk.count("\n")
            chunk = file.read(_CHUNK)


def json_encoding(path: Path) -> str:
    """JSON is Unicode by its standard, and its first bytes say which form."""
    with path.open("rb") as file:
        return json.detect_encoding(file.read(4))


def detected(path: Path) -> str:
    """A text file's encoding. Plain ASCII tells nothing, so chardet gets what follows it."""
    if path.suffix.lower() in JSON_SUFFIXES:
        return json_encoding(path)
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(_BLOCK), b"")
        rest = dropwhile(lambda block: block.isascii() and b"\0" not in block, blocks)
        data = b"".join(islice(rest, 2))
    if not data:
        return "utf-8"
    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    return found["encoding"] or "utf-8"
