"""Writing tables, in a form that a spreadsheet neither runs nor alters."""

from __future__ import annotations

import codecs
import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory
from types import NoneType
from typing import TYPE_CHECKING, Any

from trueup.core.errors import InputError, suggest
from trueup.core.numbers import TWO_WAYS
from trueup.data import limits
from trueup.data.drafts import replacing
from trueup.data.tables.delimited import FORMULA
from trueup.data.text import StrPath
from trueup.data.transcripts import text

if TYPE_CHECKING:
    import pandas as pd

    Column = list[Any] | pd.Series  # a list holds only `safe` values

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
_EXCEL_ROWS, _EXCEL_CELL = 1_048_575, 32_767


@dataclass(frozen=True)
class Parts:
    """A table that is made some rows at a time, and can be made again."""

    names: list[str]
    length: int
    columns: Callable[[], Iterator[list[Column]]]  # of each part
    numeric: Collection[str] = ()  # columns that are numbers even when empty

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Parts:
        from trueup.data.frames import header, parts

        numeric = set(header(frame.select_dtypes("number")))
        return cls(header(frame), len(frame), lambda: map(list, parts(frame)), numeric)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for columns in self.columns():
            yield from zip(*map(_cells, columns), strict=True)


def _cells(column: Column) -> list[Any]:
    from trueup.data.frames import cells

    return column if isinstance(column, list) else cells(column)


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
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # without it, Excel does not take a file for UTF-8
        file.write(_lines([[name] for name in table.names], separator))
        for columns in table.columns():
            for name in ids:
                given = map(text, _cells(columns[table.names.index(name)]))
                if (changed := next(filterfalse(survives_excel, given), None)) is not None:
                    raise InputError(
                        f"Excel would change the {name} {changed!r} in a {path.suffix} file. "
                        "Write .xlsx, .jsonl or .parquet instead."
                    )
            file.write(_lines(columns, separator))


def _lines(columns: list[Column], separator: str) -> Any:
    """CSV, a column at a time. `csv.writer` is too slow, and Arrow's writer quotes every text."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def quoted(cells: Any) -> Any:
        marks, whole = f'"\r\n{separator}', bytes(cells.buffers()[2] or b"")
        if not any(mark in whole for mark in marks.encode()):
            return cells
        needed = pc.match_substring_regex(cells, f"[{marks}]")
        inner = pc.replace_substring(cells, '"', '""')
        return pc.if_else(needed, pc.binary_join_element_wise('"', inner, '"', ""), cells)

    cells = [quoted(_texts(column)) for column in columns]
    rows = pc.binary_join_element_wise(*cells, separator, null_handling="replace")
    ended = pc.binary_join_element_wise(rows, "\r\n", "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), "")[0].as_buffer()


def _texts(column: Column) -> Any:
    """A column as Arrow text, in which no cell can run as a formula."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not isinstance(column, list) and column.dtype in (float, bool):
        shown = pa.array(column.replace([math.inf, -math.inf], math.nan)).cast(pa.string())
        return pc.replace_substring_regex(shown, f"^{TWO_WAYS}$", r"\00")  # see `_text`
    cells = _cells(column)
    kinds = set(map(type, cells))
    shown = pa.array(cells if kinds <= {str, NoneType} else map(_text, cells), pa.string())
    if str not in kinds:
        return shown
    risky = pc.match_substring_regex(shown, r"^[^0-9A-Za-z{\[]")
    if risky.true_count:
        guarded = [_guarded(cell) for cell in shown.filter(risky).to_pylist()]
        shown = pc.replace_with_mask(shown, risky, pa.array(guarded, pa.string()))
    return shown


def _text(cell: Any) -> str:
    if type(cell) is int or (type(cell) is float and not cell.is_integer()):
        shown = repr(cell)
        return shown + "0" if _TWO_WAYS.fullmatch(shown) else shown  # 1.2340 is never thousands
    return text(cell)


def _guarded(cell: str) -> str:
    return "'" + cell if FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _workbook(table: Parts, path: Path, ids: tuple[str, ...]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if table.length > _EXCEL_ROWS or len(table.names) > limits.COLUMNS:
        raise InputError(
            f"Excel holds {_EXCEL_ROWS:,} rows and {limits.COLUMNS:,} columns. "
            "Write .csv or .parquet instead."
        )

    def plain(value: str) -> bool:
        return value[:1].isalnum() and 2 * len(value) <= _EXCEL_CELL

    def write(row: int, at: int, value: Any) -> None:
        name = table.names[at]
        exact = isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e11)
        if exact and name not in ids:
            (sheet.write_boolean if type(value) is bool else sheet.write_number)(row, at, value)
            return
        shown = text(value)
        if 2 * len(shown) > _EXCEL_CELL and len(shown.encode("utf-16-le")) > 2 * _EXCEL_CELL:
            raise InputError(
                f"row {row + 1}, column {name!r} is over the {_EXCEL_CELL:,} characters that an "
                "Excel cell holds. Write .csv or .jsonl instead."
            )
        if shown.startswith("<r>"):  # as one string, XlsxWriter would take it for its own XML
            sheet.write_rich_string(row, at, *shown[:2], shown[2:])
        elif shown:
            sheet.write_string(
                row, at, shown, as_text if name in ids or FORMULA.match(shown) else None
            )

    # The rows pass through a temporary file, which must not be left behind.
    with TemporaryDirectory() as folder, path.open("wb") as file:
        book = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet("trueup")
        sheet.freeze_panes(1, 0)
        as_text = book.add_format({"num_format": "@"})  # it stays text when edited, too
        try:
            for row, values in enumerate(chain([table.names], table.rows())):
                for at, value in enumerate(values):
                    if type(value) is str and plain(value) and table.names[at] not in ids:
                        sheet.write_string(row, at, value)
                    elif value is not None:
                        write(row, at, value)
        finally:
            try:
                book.close()
            except FileCreateError as error:
                raise error.args[0] from None  # the OSError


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
        for at, cells in enumerate(map(_cells, columns)):
            kinds[at].update(map(type, cells))
            if int in kinds[at]:
                largest[at] = max([largest[at], *(abs(c) for c in cells if type(c) is int)])

    def arrow_type(name: str, found: set[type], largest: int) -> Any:
        found = found - {NoneType} or {float if name in table.numeric else str}
        if found == {bool}:
            return pa.bool_()
        if found <= {int, float} and largest < (2**53 if float in found else 2**63):
            return pa.float64() if float in found else pa.int64()
        return pa.large_string()  # transcripts and mixed cells are stored as text

    def array(cells: list[Any], kind: Any, found: set[type]) -> Any:
        as_text = kind == pa.large_string() and not found <= {str, NoneType}
        return pa.array([c if c is None else text(c) for c in cells] if as_text else cells, kind)

    types = list(map(arrow_type, table.names, kinds, largest))
    with pq.ParquetWriter(path, pa.schema(zip(table.names, types, strict=True))) as writer:
        for columns in table.columns():
            arrays = map(array, map(_cells, columns), types, kinds)
            writer.write_table(pa.table(list(arrays), table.names))
