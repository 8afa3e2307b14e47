"""Finding a named field in a record."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from trueup.core.errors import InputError
from trueup.data.values import embedded

MISSING: Any = object()
# An item that came from record/ has only some of its columns. This key holds what else is known.
NO_TEXT = "\0no text"


@lru_cache(maxsize=4096)
def loose(name: str) -> str:
    """What two spellings of one header share.

    >>> loose(" Deal Value "), loose("deal_value")
    ('deal value', 'deal value')
    """
    return " ".join(normalize("NFKC", name).replace("_", " ").split()).casefold()


def snake(name: str) -> str:
    """A header as a setting's key: `deal_value`."""
    return loose(name).replace(" ", "_")


def camel(record: Mapping[str, Any]) -> dict[str, Any]:
    """A record with its keys in camel case. Some tools spell them both ways."""
    return {_camel(key): value for key, value in record.items()}


@lru_cache(maxsize=4096)
def _camel(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def field(record: Mapping[str, Any], name: str, default: Any = None) -> Any:
    """The value under an exact key, else a dotted path, else a recased or padded header.

    >>> record = {"Title ": "CFO", "scores": {"gpt-4.1": {"value": "C"}}, "tags": ["a", "b"]}
    >>> field(record, "title"), field(record, "scores.gpt-4.1.value"), field(record, "tags.-1")
    ('CFO', 'C', 'b')
    """
    if name in record:
        return record[name]
    possible = type(record) is not dict or _may_hold(tuple(record), name)
    for exact in (True, False) if possible else ():
        if (value := _find(record, name, exact)) is not MISSING:
            return value
    if NO_TEXT in record:
        raise InputError(
            f"This needs the items' {name!r}, which record/ does not hold. Add the run's data "
            "file with `trueup add FILE --run RUN`; `trueup sync` names the files. For a cost or "
            "evidence column, `trueup sync` in a clone that has the file adds it to record/."
        )
    return default


@lru_cache(maxsize=1024)
def _may_hold(keys: tuple[str, ...], name: str) -> bool:
    """Readers of logs try many names on each message, and few are there."""
    start = loose(name.partition(".")[0])
    return any(loose(str(key)).startswith(start) for key in keys)


def _find(value: Any, name: str, exact: bool) -> Any:
    # Keys may hold dots themselves, so each dot is tried as the end of this step, longest first.
    end = len(name)
    while end > 0:
        child = _child(value, name[:end], exact)
        if child is not MISSING and end < len(name):
            child = _find(embedded(child), name[end + 1 :], exact)
        if child is not MISSING:
            return child
        end = name.rfind(".", 0, end)
    return MISSING


def _child(value: Any, key: str, exact: bool) -> Any:
    if isinstance(value, list):
        inside = key.removeprefix("-").isdecimal() and -len(value) <= int(key) < len(value)
        return value[int(key)] if inside else MISSING
    if not isinstance(value, dict | Mapping):
        return MISSING
    if exact or key in value:
        return value.get(key, MISSING)
    wanted = loose(key)
    matches = [child for name, child in value.items() if loose(name) == wanted]
    return matches[0] if len(matches) == 1 else MISSING


def names(record: Mapping[str, Any]) -> Iterator[str]:
    """Every name that `field` finds in a record, lists' positions aside.

    >>> list(names({"id": 1, "scores": {"fact": "C"}}))
    ['id', 'scores', 'scores.fact']
    """
    for key, value in record.items():
        if key.startswith("\0"):  # trueup's own
            continue
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{name}" for name in names(value))
