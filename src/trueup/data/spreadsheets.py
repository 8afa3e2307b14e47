"""Tables out, in a form that a spreadsheet neither runs nor alters."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trueup.core.errors import InputError, suggest
from trueup.core.numbers import TWO_WAYS
from trueup.data.drafts import replacing
from trueup.data.tables.delimited import FORMULA
from trueup.data.text import StrPath
from trueup.data.transcripts import text

if TYPE_CHECKING:
    import pandas as pd

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".parquet")
_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?")
_KEPT_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,10}")  # from 12 digits, Excel saves 1.23457E+11
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH += r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_CONVERTED = re.compile(
    r"[-+($€£ ]*[0-9.,]+(?:e[+-]?[0-9]+)?[%) ]*|true|false"  # numbers
    r"|[0-9]{1,4}(?:[-/.:][0-9]{1,4}){1,2}(?: [0-9:.]+)?(?: ?[ap]m)?|[0-9]{1,2} [ap]m?"  # dates
    rf"|{_MONTH}[-/ ]?[0-9]{{1,4}}|[0-9]{{1,2}}[-/ ]?{_MONTH}(?:[-/ ]?[0-9]{{2,4}})?",
    re.IGNORECASE,
)
_TWO_WAYS = re.compile(TWO_WAYS)
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{2}")
_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_EXCEL_ROWS, _EXCEL_CELL = 1_048_575, 32_767


@dataclass(frozen=True)
class Parts:
    """A table that is made some rows at a time, and can be made again."""

    names: list[str]
    length: int
    columns: Callable[[], Iterator[list[list[Any]]]]  # each part's columns, of `safe` values
    numeric: Collection[str] = ()  # columns that are numbers even when empty

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Parts:
        from trueup.data.frames import header, parts

        numeric = set(header(frame.select_dtypes("number")))
        return cls(header(frame), len(frame), lambda: parts(frame), numeric)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for columns in self.columns():
            yield from zip(*columns, strict=True)


def survives_excel(identifier: str) -> bool:
    """Whether an id in a CSV file is the same once Excel has opened and saved it.

    >>> [survives_excel(text) for text in ("42", "nq-7", "007", "1e5", "3-4", "MARCH1")]
    [True, True, False, False, False, False]
    """
    return bool(_KEPT_NUMBER.fullmatch(identifier)) or not _CONVERTED.fullmatch(identifier)


def rounded_by_excel(identifier: str) -> bool:
    """Whether an id is what Excel leaves of a long number, such as 1.23457E+15."""
    return bool(_ROUNDED.fullmatch(identifier))


def write_table(frame: pd.DataFrame, path: StrPath, *, ids: Iterable[str] = ()) -> None:
    """Write the columns in the format that the suffix names: the whole file, or nothing.

    `ids` are columns that must come back from Excel unchanged. A CSV that cannot do so is refused.
    """
    write_parts(Parts.of(frame), path, ids=ids)


def write_parts(table: Parts, path: StrPath, *, ids: Iterable[str] = ()) -> None:
    """As `write_table`, with only one part of the rows in memory at a time."""
    path, ids = Path(path), tuple(ids)
    if (suffix := path.suffix.lower()) not in _SUFFIXES:
        raise InputError(f"{path}: cannot write {suffix!r} files. {suggest(suffix, _SUFFIXES)}")
    with replacing(path) as draft:
        if suffix == ".parquet":
            _parquet(table, draft)
        elif suffix == ".xlsx":
            _workbook(table, draft, ids)
        elif suffix in (".csv", ".tsv"):
            _delimited(table, draft, ids)
        else:
            _json(table, draft)


def _delimited(table: Parts, path: Path, ids: tuple[str, ...]) -> None:
    # Excel takes a file for UTF-8 only if it has a byte-order mark.
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\ufeff")
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerow(map(_guarded, table.names))
        for columns in table.columns():
            for name in ids:
                given = map(text, columns[table.names.index(name)])
                if (changed := next(filterfalse(survives_excel, given), None)) is not None:
                    raise InputError(
                        f"Excel would change the {name} {changed!r} in a {path.suffix} file. "
                        "Write .xlsx, .jsonl or .parquet instead."
                    )
            writer.writerows(zip(*map(_guarded_column, columns), strict=True))


def _guarded_column(cells: list[Any]) -> list[Any]:
    """Most cells are empty or start with a letter or digit, and need no call."""
    return [c if c is None or (type(c) is str and c[:1].isalnum()) else _guarded(c) for c in cells]


def _guarded(cell: Any) -> str:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and not cell.is_integer():
        shown = repr(float(cell))
        return shown + "0" if _TWO_WAYS.fullmatch(shown) else shown  # 1.2340 is never thousands
    shown = text(cell)
    return "'" + shown if FORMULA.match(shown) and not _NUMBER.fullmatch(shown) else shown


def _workbook(table: Parts, path: Path, ids: tuple[str, ...]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if table.length > _EXCEL_ROWS:
        raise InputError(f"Excel holds {_EXCEL_ROWS:,} rows. Write .csv or .parquet instead.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("trueup")
    sheet.freeze_panes = "A2"

    def cell(value: Any, name: str, number: int) -> Any:
        exact = isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e11)
        if value is None or (exact and name not in ids):
            return value
        escaped = _XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text(value))
        if 2 * len(escaped) > _EXCEL_CELL and len(escaped.encode("utf-16-le")) > 2 * _EXCEL_CELL:
            raise InputError(
                f"row {number}, column {name!r} is over the {_EXCEL_CELL:,} characters that an "
                "Excel cell holds. Write .csv or .jsonl instead."
            )
        if name not in ids and escaped[:1].isalnum():
            return escaped
        made = WriteOnlyCell(sheet, escaped)
        made.data_type = "s"  # openpyxl would take a leading = for a formula
        if name in ids or FORMULA.match(escaped):
            made.number_format = "@"  # it stays text when edited, too
        return made

    try:
        sheet.append([cell(name, name, 1) for name in table.names])
        for number, values in enumerate(table.rows(), 2):
            sheet.append([cell(*pair, number) for pair in zip(values, table.names, strict=True)])
    finally:
        book.save(path)  # which also removes openpyxl's own temporary file


def _json(table: Parts, path: Path) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    lines = (encode(dict(zip(table.names, cells, strict=True))) for cells in table.rows())
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix.lower() == ".jsonl":
            file.writelines(f"{line}\n" for line in lines)
        else:
            file.write("[")
            file.writelines(f"{',' if at else ''}\n{line}" for at, line in enumerate(lines))
            file.write("\n]\n")


def _parquet(table: Parts, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds: list[set[type]] = [set() for _ in table.names]
    largest = [0] * len(table.names)
    for columns in table.columns():  # a column has one type, which its last row can change
        for at, cells in enumerate(columns):
            kinds[at].update(map(type, cells))
            if int in kinds[at]:
                largest[at] = max([largest[at], *(abs(c) for c in cells if type(c) is int)])

    def arrow_type(name: str, found: set[type], largest: int) -> Any:
        found = found - {type(None)} or {float if name in table.numeric else str}
        if found == {bool}:
            return pa.bool_()
        if found <= {int, float} and largest < (2**53 if float in found else 2**63):
            return pa.float64() if float in found else pa.int64()
        return pa.large_string()  # transcripts and mixed cells are stored as text

    def array(cells: list[Any], kind: Any) -> Any:
        as_text = kind == pa.large_string()
        return pa.array([c if c is None else text(c) for c in cells] if as_text else cells, kind)

    types = list(map(arrow_type, table.names, kinds, largest))
    with pq.ParquetWriter(path, pa.schema(zip(table.names, types, strict=True))) as writer:
        for columns in table.columns():
            writer.write_table(pa.table(list(map(array, columns, types)), table.names))
