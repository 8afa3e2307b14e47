"""Where rows refer to each other by name or key, which record/ must replace with uids."""

import re
from collections.abc import Callable, Mapping
from typing import Any

Detail = dict[str, Any]
Translate = Callable[[str, Any], Any]  # from a table and a reference; None if the row is gone

_LISTS = ("runs", "items", "batches", "labels")
_FILE_SOURCE = re.compile(r"(?<=^file:)\w+(?=:)")  # the item, in an imported label's source


def translated(kind: str, detail: Mapping[str, Any], translate: Translate) -> Detail | None:
    """An event's detail with each reference translated, or None if the event's run is gone."""
    found = dict(detail)
    if "run" in found:
        found["run"] = translate("runs", found["run"])
        # The batches of several runs may share one event.
        if found["run"] is None and kind != "batch":
            return None
    for table in _LISTS:
        if isinstance(found.get(table), list):
            each = (translate(table, reference) for reference in found[table])
            found[table] = [reference for reference in each if reference is not None]
    return found


def with_item(source: str, item: object) -> str:
    """A label's source, with another name for its item.

    >>> with_item("file:7:ann", "9c1e"), with_item("direct:tx7:ann", "9c1e")
    ('file:9c1e:ann', 'direct:tx7:ann')
    """
    return _FILE_SOURCE.sub(str(item), source)
