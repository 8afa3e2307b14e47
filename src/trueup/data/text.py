"""The one place where bytes become text."""

import codecs
import io
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import cast

import chardet

from trueup.core.errors import InputError, naming
from trueup.data import limits

StrPath = str | PathLike[str]

_SAMPLE = 8 * limits.MB
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"]
_WINDOWS = [*(f"cp{page}" for page in (*range(1250, 1258), 932, 949, 950)), "gb18030"]
_MAC = "MacRoman"  # too like cp1252 to be told from it, so it is never chosen
_SURE = 0.1  # chardet's confidence is under 0.04 on its wrong guesses, and over 0.12 on clear prose
_LEAD = 1.3  # times the next code page's, which English with a few foreign words does not reach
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
    encoding = encoding or _detected(path)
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


def _detected(path: Path) -> str:
    """chardet's answer where it is sure. Any other file must be valid UTF-8."""
    with path.open("rb") as file:
        sample, cut = file.read(_SAMPLE), file.read(1)
    if b"\0" not in sample:  # lines in plain ASCII would make chardet sure without any evidence
        sample = b"".join(line for line in sample.splitlines(keepends=True) if not line.isascii())
    best, *others = chardet.detect_all(
        sample + cut,
        ignore_threshold=True,
        max_bytes=len(sample) or 1,
        include_encodings=[*_UNICODE, *_WINDOWS, _MAC],
        no_match_encoding=None,
    )
    name = best["encoding"]
    if name is None or name in ("ascii", _MAC) or best["confidence"] < _SURE:
        return "utf-8"
    if name.lower() in _UNICODE:
        return name
    close = [one["encoding"] for one in others if _LEAD * one["confidence"] > best["confidence"]]
    texts = {sample.decode(page, "replace") for page in (name, *close) if page and page != _MAC}
    return name if len(texts) == 1 and not _holds_utf8(path) else "utf-8"


def _holds_utf8(path: Path) -> bool:
    """One stray byte rules UTF-8 out for chardet, and English prose then makes it sure of cp1252.

    By chance, under a third of a code page's characters outside ASCII are valid UTF-8.
    """
    outside = invalid = 0
    with path.open(encoding="utf-8", errors="replace") as file:
        while chunk := file.read(_CHUNK):
            outside += len(chunk) - len(chunk.encode("ascii", "ignore"))
            invalid += chunk.count("\ufffd")
    return outside - invalid >= outside / 3
