"""From the rows of a sheet, as people lay them out, to a header and the rows under it."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import length_hint
from typing import Any

from trueup.core.errors import InputError
from trueup.data import limits
from trueup.data.fields import loose
from trueup.data.values import Record, Row

Cells = list[Any]  # text; "" where empty
Batch = tuple[Sequence[int], list[Cells]]  # row numbers, and those rows

_LOOK = 50  # rows that are read to tell the header from a title
_BATCH = 500
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """Named columns, and batches of rows that each have one cell for every name."""

    names: list[str]
    batches: Iterator[Batch]
    first: Record  # a copy of the first row, which `batches` still holds

    def rows(self) -> Iterator[Row]:
        for numbers, rows in self.batches:
            for number, cells in zip(numbers, rows, strict=True):
                yield number, dict(zip(self.names, cells, strict=True))


def grid(rows: Iterator[Cells], *, padded: bool = False) -> Grid:
    """Find the header. `padded` rows may stop at their last filled cell, as a workbook's do."""
    top: list[Cells] = []
    filled: list[int] = []
    for cells in rows:
        if _extent(cells):
            filled.append(len(top))
        top.append(cells)
        if len(filled) == _LOOK:
            break
    if not filled:
        return Grid([], iter(()), {})
    start = filled[_header([top[index] for index in filled], filled)]
    header, body = top[start], top[start + 1 :]
    end = _extent(header)
    margin = min(_margin(top[index]) for index in filled if index >= start)
    named = header[:end]
    if header[0] in named[1:]:  # pandas writes an index that is also a column, as Phoenix's is
        twin = named.index(header[0], 1)
        if body and all(cells[:1] == cells[twin : twin + 1] for cells in body):
            named[0] = ""
    names = _names(named, start + 1)[margin:]
    layout = _Layout(header, margin, end, padded)
    batches = _without_total(layout.batches(itertools.chain(body, rows), start + 2))
    first = next(filter(_extent, body), [])[margin:]
    return Grid(names, batches, dict(zip(names, first, strict=False)))


def _header(rows: list[Cells], numbers: list[int]) -> int:
    """The first row that fills over half the table's width, which titles and dates do not."""
    margin = min(map(_margin, rows))
    if statistics.median_high(map(len, rows)) - margin == 1:
        return 0
    width = statistics.median_high(map(_extent, rows)) - margin
    for place, cells in enumerate(rows):
        count = sum(not _empty(cell) for cell in cells)
        unnamed = width == 2 and _extent(cells) == margin + 2  # as pandas leaves its index
        if count > max(width / 2, 1) or unnamed:
            # Above a note beside a single column are that column's rows, and not a long title.
            apart = place < 2 or numbers[place] > numbers[place - 1] + 1
            return place if width > 1 or apart else 0
    return 0


def _without_total(batches: Iterator[Batch]) -> Iterator[Batch]:
    """A row of sums would count as an item, and double every amount."""
    last: Batch = ([], [])
    for batch in batches:
        yield batch
        last = batch if any(map(_extent, batch[1])) else last
    filled = [
        (number, [str(cell).strip() for cell in cells if not _empty(cell)])
        for number, cells in zip(*last, strict=True)
        if _extent(cells)
    ]
    if filled:
        number, (label, *sums) = filled.pop()
        summed = sums and not any(re.search(r"[^\W\d]{4}", cell) for cell in sums)
        if summed and _TOTAL.fullmatch(label) and all(label != row[0] for _, row in filled):
            raise InputError(
                f"row {number} is a total, not an item. Delete it, or rename {label!r}."
            )


@dataclass(frozen=True)
class _Layout:
    header: Cells
    start: int
    end: int
    padded: bool

    def batches(self, rows: Iterator[Cells], first: int) -> Iterator[Batch]:
        for batch in limits.batches(rows, size=_size, count=_BATCH):
            numbers = range(first, first + len(batch))
            first += len(batch)
            regular = not self.start and set(map(len, batch)) == {self.end}
            if regular and self.header not in batch:
                yield numbers, batch
            elif kept := dict(self._fitted(zip(numbers, batch, strict=True))):
                yield list(kept), list(kept.values())

    def _fitted(self, rows: Iterable[tuple[int, Cells]]) -> Iterator[tuple[int, Cells]]:
        for number, cells in rows:
            extent = _extent(cells)
            # Joined files repeat their header. In a single column, that word is a cell like others.
            if not extent or (cells == self.header and self.end - self.start > 1):
                continue
            if extent > self.end or _margin(cells) < self.start:
                raise InputError(
                    f"row {number} has a cell with no header above it. Name that column, or put "
                    "quotes around any cell that holds the separator."
                )
            if len(cells) < self.end and not self.padded:
                raise InputError(
                    f"row {number} has {len(cells)} of the header's {self.end} cells. If the file "
                    "was cut short, save it again; otherwise complete the row or delete it."
                )
            yield number, (cells + [""] * (self.end - len(cells)))[self.start : self.end]


def _names(header: Cells, number: int) -> list[str]:
    names = [" ".join(str(cell).split()) or f"column {i}" for i, cell in enumerate(header, 1)]
    if len(names) > limits.COLUMNS:
        raise InputError(f"it has over the limit of {limits.COLUMNS:,} columns. Drop some.")
    seen: dict[str, str] = {}
    for name in names:
        if "\ufffd" in name:
            raise InputError(f"row {number}, the header, is not readable text. Save it as UTF-8.")
        if loose(name) in seen:
            raise InputError(
                f"row {number}, the header, has the columns {seen[loose(name)]!r} and {name!r}. "
                "Rename one."
            )
        seen[loose(name)] = name
    return names


def _size(cells: Cells) -> int:
    return sum(map(length_hint, cells))  # 0 for a number


def _empty(cell: object) -> bool:
    return cell == "" or (isinstance(cell, str) and cell.isspace())


def _margin(cells: Cells) -> int:
    """How many empty cells come before the first filled one."""
    return next((index for index, cell in enumerate(cells) if not _empty(cell)), len(cells))


def _extent(cells: Cells) -> int:
    """How far the filled cells reach."""
    return len(cells) - _margin(cells[::-1])
