"""The one place where bytes become text."""

import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import chardet

from trueup.core.errors import InputError
from trueup.data import limits

StrPath = str | PathLike[str]

_SAMPLE = 8 * limits.MB
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"]
_WINDOWS = ["cp1252", "cp1250", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "cp950"]
_NOT_TEXT = "it is not text in one known encoding. Save it as UTF-8."


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Put the file's name before whatever goes wrong in reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(f"{path}: {_NOT_TEXT}") from None
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: cannot be read ({cause}). Check the path.") from None


def read_text(path: StrPath) -> str:
    """A whole file's text, with `\\n` line ends and no byte-order mark."""
    with naming(path):
        size = Path(path).stat().st_size
        limits.check_size(size, limits.DOCUMENT, "the file", "Check that it is the right one.")
        return "".join(blocks(Path(path), limits.DOCUMENT))


def lines(path: Path) -> Iterator[str]:
    """A file's lines, streamed, with U+FFFD for NUL."""
    return itertools.chain.from_iterable(map(io.StringIO, blocks(path, limits.ITEM)))


def blocks(path: Path, longest: int) -> Iterator[str]:
    """A file's text in runs of whole lines, none of which is over `longest`."""
    with path.open(encoding=_encoding(path)) as file:
        while block := file.read(limits.MB // 4):
            rest = file.readline(longest)
            size = len(block) - block.rfind("\n") - 1 + len(rest)
            limits.check_size(size, longest, "a line", "Shorten it, or put one item on a line.")
            yield (block + rest).replace("\0", "\ufffd")


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        found = chardet.detect(
            file.read(_SAMPLE + 1),
            max_bytes=_SAMPLE,
            include_encodings=_UNICODE + _WINDOWS,
            no_match_encoding=None,
        )["encoding"]
    return "utf-8" if found in (None, "ascii") else found  # the rest of the file is yet unread
