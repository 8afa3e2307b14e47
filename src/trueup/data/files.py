"""Reading any table or log: as streamed records, as a frame, or as a cost matrix."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.core.errors import naming
from trueup.data import formats, logs
from trueup.data.clients import LIST
from trueup.data.logs.graders import StepNames
from trueup.data.text import StrPath, read_text
from trueup.data.values import Record, Row

if TYPE_CHECKING:
    import pandas as pd

    from trueup.core.costs import Costs

__all__ = [
    "FRAME",
    "frame_rows",
    "listed_rows",
    "read_costs",
    "read_rows",
    "read_table",
    "read_text",
]

FRAME = "The DataFrame"  # where an error would name a file


def read_rows(
    path: StrPath,
    *,
    encoding: str | None = None,
    columns: Sequence[str] = (),
    steps: StepNames | None = None,
) -> Iterator[Row]:
    """Each item's row number, as the user sees it, and its record. An empty cell is None.

    `columns` are those that will be read, and `steps` chooses among a trace's steps.
    """
    with naming(path):
        yield from formats.rows(Path(path), encoding, columns, steps)


def frame_rows(frame: pd.DataFrame, steps: StepNames | None = None) -> Iterator[Row]:
    """What `read_rows` gives for the same data in a file."""
    from trueup.data import frames

    with naming(FRAME):
        yield from formats.filled(logs.items(frames.records(frame), steps))


def listed_rows(records: Iterable[Record], steps: StepNames | None = None) -> Iterator[Row]:
    """The same for a list."""
    with naming(LIST):
        yield from formats.filled(logs.items(enumerate(map(dict, records), 1), steps))


def read_table(
    path: StrPath,
    columns: Iterable[str] | None = None,
    *,
    optional: re.Pattern[str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The items as a frame, indexed by row number. `columns` are found as `field` finds them.

    Further columns are included, named in snake case, where that name matches `optional`.
    """
    from trueup.data import frames

    wanted = frames.Wanted(None if columns is None else list(columns), optional)
    with naming(path):
        return frames.read(Path(path), wanted, encoding)


def read_costs(path: StrPath, *, encoding: str | None = None) -> Costs:
    """A cost matrix from TOML, JSON, or a table with one cell a row."""
    from trueup.data import cost_files

    return cost_files.read(Path(path), encoding)
