"""A cost matrix from a file."""

import re
import tomllib
from pathlib import Path
from typing import Any

from trueup.core.costs import Cell, Costs
from trueup.core.errors import InputError, naming
from trueup.core.numbers import numbers
from trueup.core.questions import fold
from trueup.data import formats, frames
from trueup.data.documents import documents
from trueup.data.fields import snake
from trueup.data.text import read_text
from trueup.data.values import Record

_AMOUNTS = ("cost", "cost_high", "caught", "caught_cost", "limit")
_SHARED = {"unit": "unit", "decision_column": "decision"}  # a table's column -> the matrix's key
# Any other unknown column is an error: it may be a mistyped `per`.
_REMARKS = re.compile(r"(note|comment|remark)s?|description|owner|column_1")


def read(path: Path, encoding: str | None) -> Costs:
    source = read_text(path, encoding=encoding) if path.suffix.lower() == ".toml" else None
    with naming(path):
        if source is not None:
            given = _toml(source)
        elif formats.recognise(path) == "json":
            values = [value for _, value in documents(path, encoding)]
            whole = len(values) == 1 and isinstance(values[0], dict) and "truth" not in values[0]
            given = values[0] if whole else _table(path, encoding)
        else:
            given = _table(path, encoding)
    return Costs.parse(given, str(path))


def _toml(source: str) -> Any:
    try:
        given = tomllib.loads(source)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid TOML ({error}). Fix that line.") from None
    return given["costs"] if given.keys() == {"costs"} else given


def _table(path: Path, encoding: str | None) -> Record:
    """One cell a row. What the cells share, such as the unit, is stated on any of the rows."""
    frame = frames.read(path, frames.Wanted(), encoding).rename(columns=_key)
    frame = frame.drop(columns=[name for name in frame.columns if _REMARKS.fullmatch(name)])
    if frame.columns.has_duplicates:
        raise InputError("two columns have the same name. Rename one.")
    for name in frame.columns.intersection(list(_AMOUNTS)):
        single = frame[name].map(lambda cell: not isinstance(cell, list))
        frame[name] = frame[name].astype(object)
        frame.loc[single, name] = numbers(frame[name][single])
    matrix: Record = {"cell": []}
    for row, cells in frame.astype(object).where(frame.notna(), None).to_dict("index").items():
        cell = {str(name): value for name, value in cells.items() if value is not None}
        cell = {k: v.strip() if isinstance(v, str) else v for k, v in cell.items()}
        for name, key in _SHARED.items():
            if name in cell and fold(matrix.setdefault(key, cell[name])) != fold(cell.pop(name)):
                raise InputError(f"row {row}: `{name}` differs from the rows above. Use one.")
        if "cost_high" in cell:
            cell["cost"] = [cell.get("cost"), cell.pop("cost_high")]
        for name in [name for name in cell if name.startswith("where.")]:
            cell.setdefault("where", {})[name.removeprefix("where.")] = cell.pop(name)
        matrix["cell"].append(Cell.parse(cell, f"row {row}"))
    if "decision" not in matrix and any(cell.decision for cell in matrix["cell"]):
        raise InputError(
            "its rows name decisions. Add a column `decision_column` that says which of the "
            "items' columns holds the agent's decision."
        )
    return matrix


def _key(header: str) -> str:
    if where := re.fullmatch(r"where[. _](.+)", header, re.IGNORECASE):
        return f"where.{where[1]}"
    return "cost" if snake(header) == "cost_low" else snake(header)
