"""A file as a frame, read by the column where that is faster, and a frame as records."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trueup.core.errors import InputError, suggest
from trueup.data import formats, logs
from trueup.data.fields import MISSING, field, names, snake
from trueup.data.tables import delimited, parquet
from trueup.data.values import Row, safe

_ROWS = 2000  # converted at a time


@dataclass(frozen=True)
class Wanted:
    """The columns asked for: None for all. Those that match `optional` come too, if present."""

    columns: list[str] | None = None
    optional: re.Pattern[str] | None = None

    def among(self, known: Iterable[str]) -> dict[str, Any]:
        """Each name in the frame, and the known column that it stands for, or else None."""
        own = {name: name for name in known}
        if self.columns is None:
            return own
        return {name: field(own, name) for name in [*self.columns, *self.further(own)]}

    def further(self, known: Iterable[str]) -> list[str]:
        return list(filter(self.optional.fullmatch, map(snake, known))) if self.optional else []


def read(path: Path, wanted: Wanted, encoding: str | None) -> pd.DataFrame:
    form = formats.recognise(path)
    frame = None
    if form == "delimited":
        frame = _delimited(path, wanted, encoding)
    elif form == "parquet":
        frame = _parquet(path, wanted)
    if frame is None:
        frame = _records(formats.rows(path, encoding, wanted.columns or ()), wanted)
    if not len(frame):
        raise InputError(formats.NO_ITEMS)
    return frame.rename_axis("row")


def records(frame: pd.DataFrame) -> Iterator[Row]:
    """A frame's rows, numbered from 1, as if read from a file. A named index is a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    named = header(frame)
    for name, count in Counter(named).items():
        if count > 1:
            raise InputError(f"it has {count} columns named {name!r}. Rename all but one.")
    rows = (row for columns in parts(frame) for row in zip(*map(cells, columns), strict=True))
    return enumerate((dict(zip(named, row, strict=True)) for row in rows), 1)


def header(frame: pd.DataFrame) -> list[str]:
    return [safe(str(name)) for name in frame.columns]


def parts(frame: pd.DataFrame) -> Iterator[list[pd.Series]]:
    """The frame's columns, some rows at a time."""
    for start in range(0, len(frame), _ROWS):
        yield [column for _, column in frame.iloc[start : start + _ROWS].items()]


def cells(column: pd.Series) -> list[Any]:
    """A column's values in JSON's types, with None where one is missing."""
    values = np.full(len(column), None)
    if (filled := column.notna().to_numpy()).any():
        found = column[filled]
        plain = found.dtype.kind in "biu" or (found.dtype == float and np.isfinite(found).all())
        values[filled] = np.fromiter(found.tolist() if plain else map(safe, found.tolist()), object)
    return list(values.tolist())


def _delimited(path: Path, asked: Wanted, encoding: str | None) -> pd.DataFrame | None:
    """None for a log, or where a column lies inside a cell's JSON: those are read by the record."""
    grid = delimited.read(path, encoding)
    found = asked.among(grid.names)
    if not grid.names or logs.export_names(grid.first) or not _whole(found, grid.names):
        return None
    wanted = {name: grid.names.index(source) for name, source in found.items()}
    chunks: dict[str, list[Any]] = {name: [] for name in wanted}
    index = [np.empty(0, dtype=np.int64)]
    for numbers, rows in grid.batches:
        columns = list(zip(*rows, strict=True))
        if not all(map(str.strip, columns[0])):  # only then can a row be blank
            kept = {n: row for n, row in zip(numbers, rows, strict=True) if "".join(row).strip()}
            numbers, columns = list(kept), list(zip(*kept.values(), strict=True))
        if numbers:
            index.append(np.array(numbers))
            for name, place in wanted.items():
                chunks[name].append(pa.array(columns[place], pa.large_string()))
    arrays = {name: pa.chunked_array(parts, pa.large_string()) for name, parts in chunks.items()}
    return _frame(arrays, np.concatenate(index))


def _parquet(path: Path, asked: Wanted) -> pd.DataFrame | None:
    """None where a column is not plain numbers or text, and so is read record by record."""
    with parquet.opened(path) as file:
        known = parquet.columns(file)
        wanted = asked.among(known)
        is_log = any(logs.recognise(first) for _, first in islice(parquet.rows(path), 1))
        if is_log or not _whole(wanted, known):
            return None
        table = file.read(list(dict.fromkeys(wanted.values())))
        arrays = {name: _plain(table[source]) for name, source in wanted.items()}
        if any(array is None for array in arrays.values()):
            return None
        return _frame(arrays, np.arange(1, file.metadata.num_rows + 1))


def _whole(wanted: dict[str, Any], known: list[str]) -> bool:
    """Whether each wanted name is a whole column, rather than a path into one."""
    paths = [name for name, found in wanted.items() if found is None]
    for name in paths:
        heads = (name[:end] for end, mark in enumerate(name) if mark == ".")
        if not set(map(snake, heads)) & set(map(snake, known)):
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


def _records(rows: Iterator[Row], wanted: Wanted) -> pd.DataFrame:
    index: list[int] = []
    columns: dict[str, list[Any]] = {name: [] for name in wanted.columns or ()}
    unseen = dict.fromkeys(columns)
    keys: set[str] = set()
    known: dict[str, None] = {}
    for number, record in rows:
        if not keys.issuperset(record):
            keys.update(record)
            more = record if wanted.columns is None else wanted.further(record)
            columns |= {name: [None] * len(index) for name in more if name not in columns}
        index.append(number)
        for name, column in columns.items():
            value = record.get(name) if wanted.columns is None else field(record, name, MISSING)
            if value is not MISSING:
                unseen.pop(name, None)
            column.append(None if value is MISSING else value)
        if unseen and len(index) <= 1000:
            known |= dict.fromkeys(names(record))
    if unseen:
        raise _unknown(next(iter(unseen)), known)
    return pd.DataFrame({name: _series(columns[name], index) for name in columns}, index=index)


def _series(values: list[Any], index: list[int]) -> pd.Series:
    kinds = set(map(type, values))
    exact = int in kinds and len(kinds) > 1  # floats would round long ids
    return pd.Series(values, index=index, dtype=object if exact else None)


def _unknown(name: str, known: Iterable[str]) -> InputError:
    return InputError(f"it has no column {name!r}. {suggest(name, known)}")
