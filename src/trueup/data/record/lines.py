"""Lines of JSON that each end in a checksum, so that damage can be traced to its line."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zlib import crc32

from trueup.core.errors import InputError
from trueup.data.store.items import encode

Line = dict[str, Any]
_END = b',"check":"%08x"}'
_SIZE = len(_END % 0)
RESTORE = "Restore it with git, as in `git checkout COMMIT -- record`. The study was not changed."


def dumped(lines: Iterable[Line], *, chained: bool = True) -> bytes:
    """A `chained` checksum covers all lines so far, so it also shows a deleted or moved line."""
    out, check = [], 0
    for line in lines:
        body = encode(line).encode()[:-1]
        check = crc32(body, check * chained)
        out.append(body + _END % check + b"\n")
    return b"".join(out)


def parsed(body: bytes) -> list[Line]:
    """The lines of a file that was checked."""
    lines: list[Line] = json.loads(b"[%b]" % b",".join(body.splitlines()))
    return lines


def read(path: Path) -> bytes:
    """A file as it was written, whatever git or an editor did to its line ends and its start."""
    body = path.read_bytes().removeprefix(BOM_UTF8).replace(b"\r\n", b"\n").rstrip()
    return body and body + b"\n"


def check(path: Path, body: bytes, *, chained: bool = True) -> None:
    running = 0
    for number, line in enumerate(body.splitlines(), 1):
        running = crc32(line[:-_SIZE], running * chained)
        if line[-_SIZE:] != _END % running:
            moved = ", or the line before it was deleted" * chained
            raise InputError(
                f"{path}, line {number}: this line was edited or damaged{moved}. Only "
                f"`trueup sync` may write record/. {RESTORE}"
            )
