"""The items in a file's JSON values: its lines, a bare list, or a list under some key."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from trueup.core.errors import InputError
from trueup.data import pydantic_ai
from trueup.data.fields import MISSING, field
from trueup.data.logs import recognise
from trueup.data.messages import messages
from trueup.data.values import Record, Row, decoded, text

# Where exports and APIs keep their list of items.
_ENVELOPES = (
    *("data", "items", "records", "rows", "results", "results.results"),
    *("examples", "samples", "conversations", "runs", "traces", "spans", "requests"),
)


def entries(documents: Iterator[tuple[int, Any]], columns: Sequence[str] = ()) -> Iterator[Row]:
    """The objects in a file's JSON values, numbered by line, or by place in a list.

    `columns` are those that will be read. They tell which of an object's lists holds the items.
    """
    first = list(itertools.islice(documents, 2))
    # In JSONL a line is an item whatever lists it holds, unless it is a page of a known log.
    alone = len(first) == 1
    pages = (_listed(page, columns, alone=False) for _, page in first)
    paged = alone or any(recognise(page[0]) for page in pages if page)
    number = 0
    for line, document in itertools.chain(first, documents):
        document = decoded(document)  # a line that was encoded twice
        opened = paged or not isinstance(document, dict)
        listed = _listed(document, columns, alone=alone) if opened else None
        if isinstance(document, dict) and not listed:
            number = max(number + 1, 1 if alone else line)
            yield number, document
            continue
        for entry in [document] if listed is None or _is_chat(document) else listed:
            number, entry = number + 1, decoded(entry)
            if isinstance(entry, list) and messages(entry):
                entry = {"messages": entry}
            if not isinstance(entry, dict):
                raise InputError(
                    f"row {number} is {text(entry)[:40] or 'null'}, not an object. "
                    'Write each item as {"column": value}.'
                )
            yield number, entry


def _listed(document: Any, columns: Sequence[str], *, alone: bool) -> list[Any] | None:
    """The items that a JSON value lists. None if it is one item itself."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or recognise(document):
        return None
    lists = dict(_lists(document))
    logs = [name for name, found in lists.items() if recognise(found[0])]
    # An item can hold such a list too, but beside its id or its text.
    is_item = "id" in document and "traces" not in document
    names = (*_ENVELOPES, *(document if len(document) == 1 else ()))
    usual = [name for name in names if name in lists and not is_item]
    if known := [name for name in usual if name in logs]:
        return lists[known[0]]
    read = {"id": None, "messages": None}  # a log's entry has these once it is read
    fits = {
        name: (_held(read | found[0] if name in logs else found[0], columns), name in logs)
        for name, found in lists.items()
    }
    best = [name for name in lists if fits[name] == max(fits.values())]
    if known := [name for name in usual if name in best]:
        return lists[known[0]]
    own = _held(document, columns)
    if best and fits[best[0]][0] > own and best[1:]:
        raise InputError(f"it has items under {best[0]!r} and {best[1]!r}. Keep one list a file.")
    only = alone and len(best) == 1 and not own and not is_item
    return lists[best[0]] if best and (fits[best[0]][0] > own or only) else None


def _lists(holder: Record, start: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The lists of objects in an object, and in the objects that it holds. A transcript is none."""
    for key, value in holder.items():
        name = start + key
        if isinstance(value, dict):
            yield from _lists(value, f"{name}.")
        objects = isinstance(value, list) and value and isinstance(value[0], dict)
        if objects and not _is_chat(value) and not _is_history(name, value):
            yield name, value


def _held(entry: Record, columns: Sequence[str]) -> int:
    return sum(field(entry, name, MISSING) is not MISSING for name in columns)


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
