"""Logs of agents and of the tools that test them, recognised by what they hold.

Each reader has `fits(entry)` and `read(entries)`, and gives one record an item: its `id`, its
`messages`, and each verdict already in the log as `scores.NAME.value` and `scores.NAME.reason`.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from trueup.core.errors import InputError
from trueup.data.fields import snake
from trueup.data.logs import (
    atif,
    chats,
    deepeval,
    inspect,
    label_studio,
    langfuse,
    langsmith,
    mlflow,
    otel,
    promptfoo,
    sessions,
)
from trueup.data.logs.graders import StepNames
from trueup.data.values import Record, Row

_TRACES = {
    "a Langfuse export": (langfuse.fits, langfuse.read),
    "a LangSmith export": (langsmith.fits, langsmith.read),
    "MLflow traces": (mlflow.fits, mlflow.read),
    "OpenTelemetry spans": (otel.fits, otel.read),
}
_READERS: dict[str, tuple[Callable[[Record], bool], Callable[..., Iterator[Row]]]] = {
    "an Inspect log": (inspect.fits, inspect.read),
    "promptfoo results": (promptfoo.fits, promptfoo.read),
    "a DeepEval run": (deepeval.fits, deepeval.read),
    "a Label Studio export": (label_studio.fits, label_studio.read),
    **_TRACES,
    "an ATIF trajectory": (atif.fits, atif.read),
    "a Claude Code session": (sessions.fits_claude, sessions.read_claude),
    "a Codex session": (sessions.fits_codex, sessions.read_codex),
    "a message log": (chats.fits, chats.read),
}
_TABLES = (label_studio.fits, langfuse.is_part, otel.is_row, mlflow.is_row)
_OPENING = 200  # lines of bookkeeping that may come before a session's first message


def recognise(entry: Any) -> str | None:
    """The kind of log that an entry belongs to, if any."""
    if not isinstance(entry, dict) or _converted(entry):
        return None
    return next((name for name, (fits, _) in _READERS.items() if fits(entry)), None)


def export_names(row: Record) -> dict[str, str]:
    """If a table is a log's export: the log's own name for each column, whatever its case.

    Any other stays a table, though it holds messages.
    """
    for spell in (str, snake, langfuse.spelled):
        own = {spell(name): value for name, value in row.items()}
        if any(fits(own) for fits in _TABLES):
            return {name: spell(name) for name in row}
    return {}


def is_trace(item: Record) -> bool:
    """Whether a tracing tool logged it, and so may add to it later."""
    return item.keys() >= {"id", "timestamp", "messages", "scores"}


def _converted(entry: Record) -> bool:
    """Whether this was read from a log before, as the rows of an export were."""
    return entry.keys() >= {"id", "messages", "scores"} and not entry.keys() & {
        "attachments",
        "response",
    }


def items(rows: Iterator[Row], steps: StepNames | None = None) -> Iterator[Row]:
    """The items of the log that the first row belongs to. A plain table passes through."""
    first = list(itertools.islice(rows, 1))
    name = recognise(first[0][1]) if first else None
    while first and not name and "type" in first[-1][1] and len(first) < _OPENING:
        if (row := next(rows, None)) is None:
            break
        first.append(row)
        name = (
            recognise(row[1])
            if sessions.fits_claude(row[1]) or sessions.fits_codex(row[1])
            else None
        )
    rows = itertools.chain(first, rows)
    if name is None:
        yield from rows
        return
    at = 0

    def watched() -> Iterator[Row]:
        nonlocal at
        for row in rows:
            at = row[0]
            if any(value is not None for value in row[1].values()):
                yield row
        at = 0

    try:
        read = _READERS[name][1]
        yield from read(watched(), steps or StepNames()) if name in _TRACES else read(watched())
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        if isinstance(error, InputError | UnicodeError):
            raise
        cause = f"lacks {error}" if isinstance(error, KeyError) else f"has another shape ({error})"
        raise InputError(
            f"it starts as {name}, but {f'row {at}' if at else 'an entry'} {cause}. "
            "Export it again, with one kind of log in a file."
        ) from None
