"""`add --runs-by`: the rows of one file, split into a run for each value of a column."""

import pickle
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from trueup.core.errors import InputError, suggest
from trueup.data.fields import field, loose, names
from trueup.data.logs.tree import moment
from trueup.data.transcripts import text
from trueup.data.values import Record, Row
from trueup.study.workspace import Workspace

MOST_RUNS = 1000
_DATES = [  # with a space for each mark
    form.replace("M", month) + time
    for form in ("%d M %Y", "M %d %Y", "%d M %y", "M %d %y", "M %Y")
    for month in ("%m", "%b", "%B")
    for time in ("", " %H %M", " %H %M %S", " %I %M %p", " %I %M %S %p")
]
# 1.2.10 is no date, and 1.10 follows 1.9.
_VERSION = re.compile(r"\d+(\.\d+)+\.\d\d?|[1-9]\d*\.[1-9]0")


@contextmanager
def rows_by_run(
    study: Workspace, file: Path, rows: Iterable[Row], column: str
) -> Iterator[dict[str, Callable[[], Iterator[Row]]]]:
    """Each run's rows, earliest run first. They wait on disk, not in memory."""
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

        yield {name: partial(read, places[name]) for name in _in_order(file, column, [*places])}


def _in_order(file: Path, column: str, names: list[str]) -> list[str]:
    """By date or number. Other names stay in the order of first appearance."""
    versions = any(map(_VERSION.fullmatch, names))
    if not versions:
        with suppress(ValueError):
            return sorted(names, key=moment)  # numbers, and dates in ISO 8601
    orders = set()
    spaced = {name: re.sub(r"\W+", " ", name) for name in names}
    if all(re.fullmatch(r"\w{1,2} \w{1,2}|\D+ \d\d?|\d\d? \D+", one) for one in spaced.values()):
        spaced = {name: f"{one} 2000" for name, one in spaced.items()}  # "Mar 16" has no year
    for form in () if versions else _DATES:
        with suppress(ValueError):
            dates = {name: datetime.strptime(spaced[name], form) for name in names}
            orders.add(tuple(sorted(names, key=dates.__getitem__)))
    if len(orders) > 1:
        raise InputError(
            f"{file}: the dates in {column!r}, such as {names[0]!r}, have one order if the day "
            "comes first and another if the month does. Write them as 2026-03-16."
        )
    if orders:
        return list(orders.pop())
    if len({re.sub(r"\d+(\.\d+)*", "0", name).casefold() for name in names}) > 1:
        return names
    # Such as "week 9" and "v1.10". A year counts first, as in "Q4 2025".
    return sorted(
        names,
        key=lambda name: [*map(int, re.findall(r"\b20\d\d$", name) + re.findall(r"\d+", name))],
    )


def _run_name(file: Path, number: int, record: Record, column: str) -> str:
    value = field(record, column)
    if value is None or isinstance(value, list | dict) or not text(value).strip():
        known = set(names(record))
        fix = "Give every row one." if column in {*known, *record} else suggest(column, known)
        raise InputError(f"{file}, row {number}: no run name in {column!r}. {fix}")
    return text(value).strip()
