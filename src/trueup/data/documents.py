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
_AS_LINES = "Save it as JSONL, one item a line."


def documents(path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value in a file, after the line it starts on. JSONL is streamed."""
    blocks = text.blocks(path, limits.DOCUMENT)
    line = 1
    whole = False
    while block := next(blocks, ""):
        at = 0
        while visible := _VISIBLE.search(block, at):
            line += block.count("\n", at, visible.start())
            at = visible.start()
            try:
                value, end = decode(block, at)
            except json.JSONDecodeError as error:
                if not whole and not _VISIBLE.search(block, error.pos):  # it goes on past the block
                    limits.check_size(path.stat().st_size, limits.DOCUMENT, "the JSON", _AS_LINES)
                    block, at, whole = "".join([block[at:], *blocks]), 0, True
                    continue
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                line += block.count("\n", at, min(error.pos, len(block.rstrip())))
                raise InputError(
                    f"line {line} is not valid JSON ({cause}). If the file was cut short, export "
                    "it again; otherwise mend that line."
                ) from None
            except ValueError as error:
                raise InputError(f"the JSON from line {line}: {error}") from None
            yield line, value
            line += block.count("\n", at, end)
            at = end
        line += block.count("\n", at)
