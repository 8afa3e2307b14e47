"""CSV and TSV."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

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
_COLUMN_NAME = re.compile(r"[a-z][a-z0-9_.]*\n.")  # alone on the first line, with a row under it
_SHORT_LINE = re.compile(r"[^\s\d:]+( [^\s\d:]+){0,2}\n.")  # a column's name, or a title
_HEADER_CELL = re.compile(r"\S+( \S+){0,3}|")
_QUOTE_FIX = 'Put that cell in quotes and write each quote inside it as "", or save as JSONL.'


def read(path: Path, encoding: str | None) -> Grid:
    return grid(_rows(path, encoding))


def _rows(path: Path, encoding: str | None) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ITEM))
    lines = text.lines(path, encoding)
    top = list(itertools.islice(lines, 20))
    number = line = 0
    own = False
    try:
        separator, spaced = _separator(top)
        lines = itertools.chain(top, lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
        for number, cells in enumerate(reader, 1):
            if own:
                cells = list(map(_without_guard, cells))
            elif number <= len(top) and any(map(set(cells).issuperset, _OWN_FILES)):
                own, cells = True, list(map(_without_guard, cells))
            elif reader.line_num > line + 1 and _holds_rows(cells, separator, spaced):
                raise InputError(
                    f"row {number} has a quote that would join lines {line + 1} to "
                    f"{reader.line_num} into one row, though each looks like a row. {_QUOTE_FIX}"
                )
            line = reader.line_num
            yield cells
    except csv.Error as error:
        if "limit" in str(error):
            limits.check_item(limits.ITEM + 1, f"a cell in row {number + 1}")
        raise InputError(
            f"row {number + 1} has a quote that is not closed, or text after it. {_QUOTE_FIX} "
            "If the file was cut short, save it again."
        ) from None


def _separator(top: list[str]) -> tuple[str, bool]:
    """The separator, and whether a space follows it."""
    untitled = _TITLE.sub("", start := "".join(top)).splitlines(keepends=True)
    filled = [line for line in untitled if line.strip()]
    at = next((i for i, line in enumerate(filled) if set(line[:1000]) & set(_SEPARATORS)), None)
    if at is None:
        return _NO_SEPARATOR, False
    # This is the sniffer of pandas' `sep=None`, which would show it a title in place of a header.
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    dialect = sniffer.sniff(filled[at][:1000].rstrip("\n").replace("'", ""), _SEPARATORS)
    header, *rows = csv.reader(filled[at:], delimiter=dialect.delimiter)
    if at:  # the lines above are a title only if a table follows
        fitting = sum(len(row) >= len(header) or "\n" in row[-1] for row in rows)  # or it goes on
        named = len([name for name in header if name.strip()]) > 1
        if _SHORT_LINE.match(
            start
        ):  # the next line must then look like a header, and not like text
            named = named and all(map(_HEADER_CELL.fullmatch, header))
        if _COLUMN_NAME.match(start) or not named or not fitting or 2 * fitting < len(rows):
            return _NO_SEPARATOR, False
    return dialect.delimiter, dialect.skipinitialspace


def _without_guard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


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
