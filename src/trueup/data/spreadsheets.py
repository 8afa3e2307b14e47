"""Tables out, in a form that a spreadsheet neither runs nor alters."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trueup.core.errors import InputError, suggest
from trueup.core.numbers import TWO_WAYS
from trueup.data.drafts import replacing
from trueup.data.tables.delimited import FORMULA
from trueup.data.text import StrPath
from trueup.data.transcripts import text
from trueup.data.values import safe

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
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{2}")
_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_EXCEL_ROWS, _EXCEL_CELL = 1_048_575, 32_767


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
    path, ids = Path(path), tuple(ids)
    if (suffix := path.suffix.lower()) not in _SUFFIXES:
        raise InputError(f"{path}: cannot write {suffix!r} files. {suggest(suffix, _SUFFIXES)}")
    with replacing(path) as draft:
        if suffix == ".parquet":
            _parquet(frame, draft)
        elif suffix == ".xlsx":
            _workbook(frame, draft, ids)
        elif suffix in (".csv", ".tsv"):
            _delimited(frame, draft, ids)
        else:
            _json(frame, draft)


def _cells(column: pd.Series) -> list[Any]:
    cells = column.astype(object).where(column.notna(), None).tolist()
    return [safe(cell.tolist() if hasattr(cell, "tolist") else cell) for cell in cells]


def _rows(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(frame), 10_000):
        part = frame.iloc[start : start + 10_000]
        yield from zip(*(_cells(column) for _, column in part.items()), strict=True)


def _header(frame: pd.DataFrame) -> list[str]:
    return [safe(str(name)) for name in frame.columns]


def _delimited(frame: pd.DataFrame, path: Path, ids: tuple[str, ...]) -> None:
    for name in ids:
        for identifier in map(text, _cells(frame[name])):
            if not survives_excel(identifier):
                raise InputError(
                    f"Excel would change the {name} {identifier!r} in a {path.suffix} file. "
                    "Write .xlsx, .jsonl or .parquet instead."
                )
    # Excel takes a file for UTF-8 only if it has a byte-order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerow(map(_guarded, _header(frame)))
        writer.writerows(map(_guarded, cells) for cells in _rows(frame))


def _guarded(cell: Any) -> str:
    shown = text(cell)
    if isinstance(cell, float) and re.fullmatch(TWO_WAYS, shown):
        return shown + "0"  # 1.2340 cannot be taken for thousands
    return "'" + shown if FORMULA.match(shown) and not _NUMBER.fullmatch(shown) else shown


def _workbook(frame: pd.DataFrame, path: Path, ids: tuple[str, ...]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) > _EXCEL_ROWS:
        raise InputError(f"Excel holds {_EXCEL_ROWS:,} rows. Write .csv or .parquet instead.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("trueup")
    sheet.freeze_panes = "A2"
    header = _header(frame)

    def cell(value: Any, name: str, number: int) -> Any:
        exact = isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e11)
        if value is None or (exact and name not in ids):
            return value
        escaped = _XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text(value))
        if len(escaped.encode("utf-16-le")) > 2 * _EXCEL_CELL:
            raise InputError(
                f"row {number}, column {name!r} is over the {_EXCEL_CELL:,} characters that an "
                "Excel cell holds. Write .csv or .jsonl instead."
            )
        made = WriteOnlyCell(sheet, escaped)
        made.data_type = "s"  # openpyxl would take a leading = for a formula
        if name in ids or FORMULA.match(escaped):
            made.number_format = "@"  # it stays text when edited, too
        return made

    try:
        sheet.append([cell(name, name, 1) for name in header])
        for number, values in enumerate(_rows(frame), 2):
            sheet.append([cell(*pair, number) for pair in zip(values, header, strict=True)])
    finally:
        book.save(path)  # which also removes openpyxl's own temporary file


def _json(frame: pd.DataFrame, path: Path) -> None:
    header = _header(frame)
    encode = json.JSONEncoder(ensure_ascii=False).encode
    lines = (encode(dict(zip(header, cells, strict=True))) for cells in _rows(frame))
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix.lower() == ".jsonl":
            file.writelines(f"{line}\n" for line in lines)
        else:
            file.write("[")
            file.writelines(f"{',' if at else ''}\n{line}" for at, line in enumerate(lines))
            file.write("\n]\n")


def _parquet(frame: pd.DataFrame, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def array(column: pd.Series) -> Any:
        if column.dtype != object:
            return pa.array(column)
        cells = _cells(column)
        kinds = set(map(type, cells)) - {type(None)}
        largest = 2**53 if float in kinds else 2**63
        fits = all(abs(cell) < largest for cell in cells if isinstance(cell, int))
        if fits and (kinds <= {int, float} or kinds == {bool}):
            return pa.array(cells)
        # A Parquet column has one type, so transcripts and mixed cells are stored as text.
        return pa.array([None if cell is None else text(cell) for cell in cells], pa.large_string())

    pq.write_table(pa.table([array(column) for _, column in frame.items()], _header(frame)), path)
