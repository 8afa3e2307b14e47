"""`add --runs-by`: the rows of one file, split into a run for each value of a column."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from trueup.core.errors import InputError, suggest
from trueup.data.fields import field, loose, names
from trueup.data.transcripts import text
from trueup.data.values import Record, Row
from trueup.study.workspace import Workspace

MOST_RUNS = 1000


@contextmanager
def rows_by_run(
    study: Workspace, file: Path, rows: Iterable[Row], column: str
) -> Iterator[dict[str, Callable[[], Iterator[Row]]]]:
    """Each run's rows, in the order of first appearance. They wait on disk, not in memory."""
    if loose(column) in map(loose, study.settings.items.show):
        raise InputError(
            f"{column!r} would tell judges and annotators which run an item is from: "
            "take it out of `show` in trueup.toml."
        )
    places: dict[str, list[int]] = defaultdict(list)
    with TemporaryFile(dir=study.private) as waiting:
        for number, record in rows:
            places[_run_name(file, number, record, column)].append(waiting.tell())
            pickle.dump((number, record), waiting)
            if len(places) > MOST_RUNS:
                raise InputError(
                    f"{file}, row {number}: {column!r} has over {MOST_RUNS:,} values. "
                    "Give --runs-by the column that names each system, version or week."
                )

        def read(own: list[int]) -> Iterator[Row]:
            for place in own:
                waiting.seek(place)
                yield pickle.load(waiting)

        yield {name: partial(read, own) for name, own in places.items()}


def _run_name(file: Path, number: int, record: Record, column: str) -> str:
    value = field(record, column)
    if value is None or isinstance(value, list | dict) or not text(value).strip():
        known = set(names(record))
        fix = "Give every row one." if column in {*known, *record} else suggest(column, known)
        raise InputError(f"{file}, row {number}: no run name in {column!r}. {fix}")
    return text(value).strip()
