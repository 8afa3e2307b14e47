"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from trueup.core.errors import InputError
from trueup.core.numbers import TWO_WAYS
from trueup.data.tables.grid import Cells, Grid, grid
from trueup.data.values import safe

_ROWS = 1_048_576  # the most that Excel has


def read(path: Path) -> Grid:
    return grid(_rows(path), padded=True)


def _rows(path: Path) -> Iterator[Cells]:
    try:
        with ExitStack() as stack:
            sheet = _only_table(_open(path, stack, values=False))
            results = None  # the same sheet with formulas' results, opened only if there is one
            for number, row in enumerate(sheet.iter_rows(), 1):
                if number > _ROWS:
                    raise InputError(f"it has over the limit of {_ROWS:,} rows. Save it as CSV.")
                if any(cell.data_type == "f" for cell in row):
                    if results is None:
                        twin = _open(path, stack, values=True)[sheet.title]
                        results = enumerate(twin.iter_rows(), 1)
                    found = next(cells for at, cells in results if at == number)
                    row = [_result(*pair) for pair in zip(row, found, strict=True)]
                yield [_typed(cell) for cell in row]
    except InputError:
        raise
    except Exception as error:  # openpyxl reports damage by whatever happens to break
        raise InputError(f"the workbook is damaged ({error}). Save it again.") from None


def _open(path: Path, stack: ExitStack, *, values: bool) -> Any:
    file = stack.enter_context(path.open("rb"))  # by name, openpyxl would insist on the suffix
    with warnings.catch_warnings(action="ignore"):  # about styles and the like
        book = openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # many programs state them wrongly
    return stack.enter_context(closing(book))


def _only_table(book: Any) -> Any:
    """The visible sheet that holds a table, beside any that are empty or hold only notes."""

    def rank(sheet: Any) -> int:
        rows = islice(sheet.iter_rows(values_only=True), 100)
        widths = [sum(cell is not None for cell in row) for row in rows]
        return any(widths) + (sum(width > 1 for width in widths) > 1)

    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    ranks = [rank(sheet) for sheet in sheets]
    best = [sheet for sheet, at in zip(sheets, ranks, strict=True) if at == max(ranks)]
    if len(best) > 1 and max(ranks):
        titles = ", ".join(repr(sheet.title) for sheet in best)
        raise InputError(f"the sheets {titles} each hold a table. Hide or delete all but one.")
    return best[0]


def _result(formula: Any, cell: Any) -> Any:
    if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
        raise InputError(
            f"row {cell.row} has a formula with no saved result, in {cell.coordinate}. "
            "Open the workbook in a spreadsheet and save it."
        )
    return cell


def _typed(cell: Any) -> str | float:
    """The cell as its CSV would have it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return str(safe(unescape(value).replace("\r\n", "\n")))
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return str(safe(value))
    if abs(value) < 1e15 and value == int(value):  # 7 under the format 000 shows as 007
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    # As text, 1.234 could be taken for thousands.
    return value if re.fullmatch(TWO_WAYS, str(value)) else str(value)
