"""Logs of agents and of the tools that test them, recognised by what they hold.

Each reader has `fits(entry)` and `read(entries)`, and gives one record an item: its `id`, its
`messages`, and each verdict already in the log as `scores.NAME.value` and `scores.NAME.reason`.
"""

import itertools
from collections.abc import Iterator
from typing import Any

from trueup.core.errors import InputError
from trueup.data import pydantic_ai
from trueup.data.fields import field
from trueup.data.logs import (
    chats,
    deepeval,
    inspect,
    label_studio,
    langfuse,
    langsmith,
    otel,
    promptfoo,
)
from trueup.data.transcripts import decoded, messages, text
from trueup.data.values import Record, Row

_READERS = {
    "an Inspect log": (inspect.fits, inspect.read),
    "promptfoo results": (promptfoo.fits, promptfoo.read),
    "a DeepEval run": (deepeval.fits, deepeval.read),
    "a Label Studio export": (label_studio.fits, label_studio.read),
    "a Langfuse export": (langfuse.fits, langfuse.read),
    "a LangSmith export": (langsmith.fits, langsmith.read),
    "OpenTelemetry spans": (otel.fits, otel.read),
    "a message log": (chats.fits, chats.read),
}
# Where exports and APIs keep their list of items.
_ENVELOPES = (
    *("data", "items", "records", "rows", "results", "results.results"),
    *("examples", "samples", "conversations", "runs", "traces", "spans", "requests"),
)


def entries(documents: Iterator[tuple[int, Any]]) -> Iterator[Row]:
    """The objects in a file's JSON values, numbered by line, or by place in a list."""
    first = list(itertools.islice(documents, 2))
    # In JSONL a line is an item whatever lists it holds, unless it is a page of a known log.
    paged = len(first) == 1 or any(
        recognise(_listed(page)[0]) for _, page in first if _listed(page)
    )
    number = 0
    for line, document in itertools.chain(first, documents):
        document = decoded(document)  # a line that was encoded twice
        if isinstance(document, dict) and not (paged and _listed(document)):
            number = max(number + 1, line if len(first) > 1 else 1)
            yield number, document
            continue
        for entry in [document] if _is_chat(document) else _listed(document, [document]):
            number, entry = number + 1, decoded(entry)
            if isinstance(entry, list) and messages(entry):
                entry = {"messages": entry}
            if not isinstance(entry, dict):
                raise InputError(
                    f"row {number} is {text(entry)[:40] or 'null'}, not an object. "
                    'Write each item as {"column": value}.'
                )
            yield number, entry


def _listed(document: Any, otherwise: list[Any] | None = None) -> list[Any]:
    if isinstance(document, list):
        return document
    if isinstance(document, dict) and not recognise(document):
        # An item can hold such a list too, but beside its id or its text.
        item = "id" in document and "traces" not in document
        for name in (*_ENVELOPES, *(document if len(document) == 1 else ())):
            inner = field(document, name)
            if isinstance(inner, list) and inner and isinstance(inner[0], dict) and not item:
                return [document] if _is_chat(inner) or _is_history(name, inner) else inner
    return otherwise or []


def _is_chat(value: Any) -> bool:
    """A bare list of messages is one transcript. With further columns, it is a table."""
    opening = value[0] if isinstance(value, list) and value else None
    bare = isinstance(opening, dict) and opening.keys() <= {"role", "content", "parts", "name"}
    return (bare or pydantic_ai.is_message(opening)) and bool(messages(value))


def _is_history(name: str, value: list[Any]) -> bool:
    """Messages of several speakers, under a name that is not one for a table's rows."""
    if name in _ENVELOPES and name != "conversations":
        return False
    return len({message["role"] for message in messages(value)}) > 1


def recognise(entry: Any) -> str | None:
    """The kind of log that an entry belongs to, if any."""
    if not isinstance(entry, dict) or _converted(entry):
        return None
    return next((name for name, (fits, _) in _READERS.items() if fits(entry)), None)


def spans_rows(row: Record) -> bool:
    """Whether a table is a log in which an item takes several rows. Any other stays a table."""
    return label_studio.fits(row) or langfuse.is_part(row) or otel.is_row(row)


def _converted(entry: Record) -> bool:
    """Whether this was read from a log before, as the rows of an export were."""
    return entry.keys() >= {"id", "messages", "scores"} and not entry.keys() & {
        "attachments",
        "response",
    }


def items(rows: Iterator[Row]) -> Iterator[Row]:
    """The items of the log that the first row belongs to. A plain table passes through."""
    first = list(itertools.islice(rows, 1))
    rows = itertools.chain(first, rows)
    name = recognise(first[0][1]) if first else None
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
        yield from _READERS[name][1](watched())
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        if isinstance(error, InputError | UnicodeError):
            raise
        cause = f"lacks {error}" if isinstance(error, KeyError) else f"has another shape ({error})"
        raise InputError(
            f"it starts as {name}, but {f'row {at}' if at else 'an entry'} {cause}. "
            "Export it again, with one kind of log in a file."
        ) from None
