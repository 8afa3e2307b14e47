"""Parquet."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from trueup.core.errors import InputError
from trueup.data import limits
from trueup.data.values import Row, safe


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path, buffer_size=limits.MB, pre_buffer=False) as file:
            for name, count in Counter(file.schema_arrow.names).items():
                if count > 1:
                    raise InputError(f"it has {count} columns named {name!r}. Rename all but one.")
            yield file
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise InputError(f"the Parquet file is damaged ({error}). Write it again.") from None


def columns(file: Any) -> list[str]:
    """The columns, without the nameless index that pandas saves."""
    return [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]


def _batch_rows(file: Any) -> int:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    row: int = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
    return min(256, limits.BATCH // 4 // max(row, 1) + 1)  # a batch is held in several forms


def rows(path: Path) -> Iterator[Row]:
    with opened(path) as file:
        number = 0
        for batch in file.iter_batches(_batch_rows(file), columns=columns(file), use_threads=False):
            for record in batch.to_pylist(maps_as_pydicts="strict"):
                number += 1
                try:
                    yield number, safe(record)
                except InputError as error:
                    raise InputError(f"row {number}: {error}") from None
