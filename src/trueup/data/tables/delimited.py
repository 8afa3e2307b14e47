"""CSV and TSV."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trueup.core.errors import InputError
from trueup.data import limits, text
from trueup.data.tables.grid import Cells, Grid, grid

# trueup writes text that a spreadsheet would run with one more apostrophe in front.
FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
# It removes that apostrophe only from its own files. These columns tell them from others' files,
# also after a spreadsheet has saved them.
_OWN_FILES = (
    {"id", "sample_part"},  # an export
    {"task", "rubric", "text"},  # a label sheet
    {"question", "why", "wording"},  # cases
    {"id", "raw", "isotonic", "platt"},  # calibrate --out
    {"id", "action", "expected_cost"},  # decide --out
)
_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\0"  # for a file of one column; `text.lines` replaces every NUL
_TITLE = re.compile(r"\A(?:(?:[^\t;,|\n]|, | \| ){0,200}\n){1,5}\n")  # prose, then a blank line
_COLUMN_NAME = re.compile(r"\s*[a-z][a-z0-9_.]*\n")  # alone on the first line
_NAME = re.compile(r"(?![\d\s])(?:[^()\[\]{}\"]|\([^()]*\)|\[[^\[\]]*\])*")  # whole brackets only
_NUMBERED = re.compile(r"\S*\d\S*")
_SERIAL = re.compile(r"[0-9a-f]{4,}|\d+")
_QUOTE_FIX = 'Put that cell in quotes and write each quote inside it as "", or save as JSONL.'


class _Doubt(NamedTuple):
    """A cell's lines start with rising numbers. The next row tells whether they are rows."""

    error: InputError
    last: str


def read(path: Path, encoding: str | None) -> Grid:
    return grid(_rows(path, encoding))


def _rows(path: Path, encoding: str | None) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ITEM))
    lines = text.lines(path, encoding)
    top = list(itertools.islice(lines, 20))
    number = line = 0
    own = False
    doubt: _Doubt | None = None
    try:
        separator, spaced = _separator(top)
        lines = itertools.chain(top, lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
        for number, cells in enumerate(reader, 1):
            if own:
                cells = list(map(_without_guard, cells))
            elif number <= len(top) and any(map(set(cells).issuperset, _OWN_FILES)):
                own, cells = True, list(map(_without_guard, cells))
            elif doubt and cells:  # a table inside a cell is not numbered between its neighbours
                if _order(cells[0]) > _order(doubt.last):
                    raise doubt.error
                doubt = None
            if reader.line_num > line + 1 and not own:
                error = InputError(
                    f"row {number} has a quote that would join lines {line + 1} to "
                    f"{reader.line_num} into one row, though each looks like a row. {_QUOTE_FIX}"
                )
                ids = _line_ids(cells, separator)
                if _holds_rows(cells, separator, spaced) or (ids and ids[0].lower().islower()):
                    raise error
                doubt = _Doubt(error, ids[-1]) if ids and ids == sorted(ids, key=_order) else None
            line = reader.line_num
            yield cells
        if doubt:
            raise doubt.error
    except csv.Error as error:
        if "limit" in str(error):
            limits.check_item(limits.ITEM + 1, f"a cell in row {number + 1}")
        raise InputError(
            f"row {number + 1} has a quote that is not closed, or text after it. {_QUOTE_FIX} "
            "If the file was cut short, save it again."
        ) from None


def _separator(top: list[str]) -> tuple[str, bool]:
    """The separator, and whether a space follows it."""
    start = "".join(top)
    filled = [line for line in top if line.strip()]
    untitled = [line for line in io.StringIO(_TITLE.sub("", start)) if line.strip()]
    below = list(itertools.dropwhile(_is_single, untitled))
    if below and below != filled:
        found = _sniffed(below[0])
        if _is_table(list(csv.reader(below, delimiter=found[0])), bool(_COLUMN_NAME.match(start))):
            return found
    return (_NO_SEPARATOR, False) if not filled or _is_single(filled[0]) else _sniffed(filled[0])


def _is_single(line: str) -> bool:
    return set(line[:1000]).isdisjoint(_SEPARATORS)


def _sniffed(header: str) -> tuple[str, bool]:
    """This is the sniffer of pandas' `sep=None`, which would show it a title and not a header."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    dialect = sniffer.sniff(header[:1000].rstrip("\n").replace("'", ""), _SEPARATORS)
    return dialect.delimiter, dialect.skipinitialspace


def _is_table(lines: list[Cells], under_a_name: bool) -> bool:
    """Whether the lines under a title are a table, or else more cells of a single column."""
    header, *rows = lines
    names = [name for name in header if name.strip()]
    fitting = [row for row in rows if len(row) >= len(header) or "\n" in row[-1]]  # or it goes on
    if len(names) < 2 or not fitting or 2 * len(fitting) < len(rows):
        return False
    rows = [row for row in fitting if len(row) >= len(header) and any(row)]
    rows = rows[:1] + [row for row in rows[1:] if row != header]  # joined files repeat it
    numbered = len(rows) > 1 and any(
        not re.search(r"\d", name) and all(_NUMBERED.fullmatch(row[at].strip()) for row in rows)
        for at, name in enumerate(header)
    )
    repeated = {*names} & {cell for row in rows for cell in row}
    under_a_name &= "id" not in names
    return numbered or (all(map(_NAME.fullmatch, names)) and not repeated and not under_a_name)


def _without_guard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _line_ids(cells: Cells, separator: str) -> list[str]:
    """The first cell of each of a row's lines, if those are different ids of one form."""
    if len(cells) < 2 or "\n" in cells[0] or not _NUMBERED.fullmatch(cells[0]):
        return []
    lines = separator.join(cells).split("\n")
    ids = [line.partition(separator)[0] for line in lines if line]
    form = _SERIAL.sub("0", ids[0])
    alike = separator in lines[-1] and all(_SERIAL.sub("0", id) == form for id in ids)
    return ids if alike and len({*ids}) == len(ids) > 1 else []


def _order(id: str) -> tuple[int, str]:
    return len(id), id


def _holds_rows(cells: Cells, separator: str, spaced: bool) -> bool:
    """Whether a cell of several lines is really the rows between two stray quotes."""
    lines = separator.join(cells).split("\n")
    if len(cells) < 2 or any(line and line.count(separator) != len(cells) - 1 for line in lines):
        return False
    rows = [line.split(separator) for line in lines if line]
    if separator == "\t":
        return any(row[0] for row in rows[1:])  # or else it is indented text
    # Prose has commas too, but with a space after them, and no column of like values.
    long = next(at for at, cell in enumerate(cells) if "\n" in cell)
    if not spaced and re.search(rf"[{separator}] ", cells[long]):
        return False
    other = [row[-1 if long == 0 else 0].strip() for row in rows]
    return len({(not cell, " " in cell, any(map(str.isdigit, cell))) for cell in other}) == 1
