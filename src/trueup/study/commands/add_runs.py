"""`add --runs-by`: the rows of one file, split into a run for each value of a column."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryFile

from pydantic_core import from_json, to_json

from trueup.core.errors import InputError, naming, suggest
from trueup.core.run_order import in_order
from trueup.data.fields import field, loose, names
from trueup.data.transcripts import text
from trueup.data.values import Record, Row
from trueup.study.workspace import Workspace

MOST_RUNS = 1000
_PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_UNIX = re.compile(r"\d{9,19}(\.\d*)?|\d\.\d+e\+1\d")


def period_of(runs_by: str | None) -> tuple[str, str] | None:
    """The column and the period, if `runs_by` names both.

    >>> period_of("created:Week"), period_of("week")
    (('created', 'week'), None)
    """
    column, _, period = (runs_by or "").rpartition(":")
    return (column, period.lower()) if column and period.lower() in _PERIODS else None


@contextmanager
def rows_by_run(
    study: Workspace, file: Path, rows: Iterable[Row], column: str
) -> Iterator[dict[str, Callable[[], Iterator[Row]]]]:
    """Each run's rows, earliest run first. They wait on disk, not in memory."""
    column, period = period_of(column) or (column, "")
    if loose(column) in map(loose, study.settings.items.show):
        raise InputError(
            f"{column!r} would tell judges and annotators which run an item is from: "
            "take it out of `show` in trueup.toml."
        )
    places: dict[str, list[int]] = defaultdict(list)
    with TemporaryFile(dir=study.private) as waiting:
        end = 0
        for number, record in rows:
            name = _run_name(file, number, record, column)
            try:
                name = _period(name, period) if period else name
            except (ValueError, OverflowError):
                raise InputError(
                    f"{file}, row {number}: {column!r} holds {name!r:.60}, which is no ISO time. "
                    "Write it as 2026-03-16 14:05, or as a Unix time."
                ) from None
            places[name].append(end)
            end += waiting.write(to_json((number, record)) + b"\n")
            if len(places) > MOST_RUNS:
                raise InputError(
                    f"{file}, row {number}: {column!r} has over {MOST_RUNS:,} values. "
                    "Give --runs-by the column that names each system or version, or a "
                    f"longer period, as in {column}:week."
                )

        def read(own: list[int]) -> Iterator[Row]:
            for place in own:
                waiting.seek(place)
                number, record = from_json(waiting.readline())
                yield number, record

        with naming(f"{file}, column {column!r}"):
            ordered = in_order(list(places))
        yield {name: partial(read, places[name]) for name in ordered}


def _period(time: str, period: str) -> str:
    """The day, ISO week or month in UTC. A time with no zone is taken as it is written.

    >>> _period("2027-01-03T23:30:00-05:00", "week"), _period("1798761600000", "day")
    ('2027-W01', '2027-01-01')
    """
    if _UNIX.fullmatch(time):
        seconds = float(time)
        while seconds > 1e10:  # it counts thousandths, millionths or billionths
            seconds /= 1000
        at = datetime.fromtimestamp(seconds, UTC)
    else:
        at = datetime.fromisoformat(time.removesuffix(" UTC").replace("/", "-"))
    return _named((at.astimezone(UTC) if at.tzinfo else at).date(), period)


@lru_cache(MOST_RUNS)
def _named(day: date, period: str) -> str:
    return day.strftime(_PERIODS[period])


def out_of_order(before: list[str], added: list[str]) -> str | None:
    """A warning, if the first new run is earlier than one that the study had."""
    first = next((name for name in added if name not in before), None)
    for name in reversed(before) if first else ():
        with suppress(InputError):
            if in_order([name, str(first)]) == [first, name]:
                return (
                    f"{first} now counts as later than {name}, since runs keep the order in which "
                    "they were added. For `history`, add the oldest export first."
                )
    return None


def _run_name(file: Path, number: int, record: Record, column: str) -> str:
    value = field(record, column)
    if not (name := text(value).strip()) or isinstance(value, (list, dict)):
        known = set(names(record))
        fix = "Give every row one." if column in {*known, *record} else suggest(column, known)
        raise InputError(f"{file}, row {number}: no run name in {column!r}. {fix}")
    return name
