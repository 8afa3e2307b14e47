"""A file as a frame: the cells that its records hold, read by the column where that is faster."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trueup.core.errors import InputError, suggest
from trueup.data import formats, logs
from trueup.data.fields import MISSING, field, names
from trueup.data.tables import delimited, parquet
from trueup.data.values import Row


def read(path: Path, columns: list[str] | None) -> pd.DataFrame:
    form = formats.recognise(path)
    frame = None
    if form == "delimited":
        frame = _delimited(path, columns)
    elif form == "parquet":
        frame = _parquet(path, columns)
    if frame is None:
        frame = _records(formats.rows(path), columns)
    if not len(frame):
        raise InputError(formats.NO_ITEMS)
    return frame.rename_axis("row")


def _delimited(path: Path, columns: list[str] | None) -> pd.DataFrame | None:
    """None where a column lies inside a cell's JSON, and so is read record by record."""
    grid = delimited.read(path)
    places = {name: place for place, name in enumerate(grid.names)}
    wanted = {name: field(places, name) for name in (places if columns is None else columns)}
    if places and not _whole(wanted, places):
        return None
    chunks: dict[str, list[Any]] = {name: [] for name in wanted}
    index = [np.empty(0, dtype=np.int64)]
    for numbers, rows in grid.batches:
        cells = list(zip(*rows, strict=True))
        if not all(map(str.strip, cells[0])):  # only then can a row be blank
            kept = {n: row for n, row in zip(numbers, rows, strict=True) if "".join(row).strip()}
            numbers, cells = list(kept), list(zip(*kept.values(), strict=True))
        if numbers:
            index.append(np.array(numbers))
            for name, place in wanted.items():
                chunks[name].append(pa.array(cells[place], pa.large_string()))
    arrays = {name: pa.chunked_array(parts, pa.large_string()) for name, parts in chunks.items()}
    return _frame(arrays, np.concatenate(index))


def _parquet(path: Path, columns: list[str] | None) -> pd.DataFrame | None:
    """None where a column is not plain numbers or text, and so is read record by record."""
    with parquet.opened(path) as file:
        known = {name: name for name in parquet.columns(file)}
        wanted = {name: field(known, name) for name in (known if columns is None else columns)}
        is_log = any(logs.recognise(first) for _, first in islice(parquet.rows(path), 1))
        if is_log or not _whole(wanted, known):
            return None
        table = file.read(list(dict.fromkeys(wanted.values())))
        arrays = {name: _plain(table[source]) for name, source in wanted.items()}
        if any(array is None for array in arrays.values()):
            return None
        return _frame(arrays, np.arange(1, file.metadata.num_rows + 1))


def _whole(wanted: dict[str, Any], known: dict[str, Any]) -> bool:
    """Whether each wanted name is a whole column, rather than a path into one."""
    paths = [name for name, found in wanted.items() if found is None]
    for name in paths:
        heads = (name[:end] for end, mark in enumerate(name) if mark == ".")
        if all(field(known, head) is None for head in heads):
            raise _unknown(name, known)
    return not paths


def _plain(array: Any) -> Any:
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
        return pc.replace_substring(array, "\0", "\ufffd")
    if pa.types.is_floating(array.type):
        array = array.cast(pa.float64())
        return pc.if_else(pc.is_finite(array), array, None)
    return array if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type) else None


def _frame(arrays: dict[str, Any], index: Any) -> pd.DataFrame:
    columns = {}
    for name, array in arrays.items():
        if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
            blank = pc.or_(pc.equal(array, ""), pc.utf8_is_space(array))
            array = pc.if_else(blank, None, array).combine_chunks()
        columns[name] = array.to_pandas(integer_object_nulls=True)  # floats would round long ids
    return pd.DataFrame(columns, index=pd.RangeIndex(len(index))).set_axis(index)


def _records(rows: Iterator[Row], columns: list[str] | None) -> pd.DataFrame:
    index: list[int] = []
    cells: dict[str, list[Any]] = {name: [] for name in columns or ()}
    unseen = dict.fromkeys(cells)
    known: dict[str, None] = {}
    for number, record in rows:
        if columns is None:
            cells |= {name: [None] * len(index) for name in record if name not in cells}
        index.append(number)
        for name, column in cells.items():
            value = record.get(name) if columns is None else field(record, name, MISSING)
            if value is not MISSING:
                unseen.pop(name, None)
            column.append(None if value is MISSING else value)
        if unseen and len(index) <= 1000:
            known |= dict.fromkeys(names(record))
    if unseen:
        raise _unknown(next(iter(unseen)), known)
    return pd.DataFrame({name: _series(cells[name], index) for name in cells}, index=index)


def _series(cells: list[Any], index: list[int]) -> pd.Series:
    kinds = set(map(type, cells))
    exact = int in kinds and len(kinds) > 1  # floats would round long ids
    return pd.Series(cells, index=index, dtype=object if exact else None)


def _unknown(name: str, known: Iterable[str]) -> InputError:
    return InputError(f"it has no column {name!r}. {suggest(name, known)}")
