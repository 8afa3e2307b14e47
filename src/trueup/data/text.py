"""The one place where bytes become text."""

import io
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from charset_normalizer import from_bytes

from trueup.core.errors import InputError
from trueup.data import limits

StrPath = str | PathLike[str]

_SAMPLE = 8 * limits.MB
_UNICODE = {"utf_8", "utf_16", "utf_32"}
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "cp950"]
_NOISE = 0.2  # the share of odd characters at which charset-normalizer gives up by default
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
        sample = file.read(_SAMPLE)
    end = len(sample)
    while end > _SAMPLE // 2 and len(sample) == _SAMPLE and sample[end - 1] > 127:
        end -= 4  # so that the cut falls between characters
    # Items hold noise, such as terminal codes and web pages that declare a charset, and none of
    # it may count against Unicode. Among code pages that fit equally, Western is far the likeliest.
    matches = from_bytes(
        sample[:end],
        cp_isolation=[*_UNICODE, *_LEGACY],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    fits = [m.encoding for m in matches if m.encoding in _UNICODE or m.chaos < _NOISE]
    if not fits:
        raise InputError(_NOT_TEXT)
    best = max(fits, key=lambda name: (name in _UNICODE, name == "cp1252"))
    return "utf_8_sig" if best == "utf_8" else best
