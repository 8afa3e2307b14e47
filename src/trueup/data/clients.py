"""Items given in Python: dicts, or what the clients of tracing tools return. None is imported."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from trueup.core.errors import InputError
from trueup.data.values import Record, safe

LIST = "The list"  # where an error would name a file
_DEFAULT_LIMITS = (100, 1000)  # of Phoenix's client, which does not say that there is more


def records(given: Any) -> list[Record]:
    """The entries of an object, a page, or any nesting of lists of them."""
    more: dict[object, bool] = {}  # for each kind of page, whether the last one had a successor
    found = [safe(entry) for entry in _entries(given, more)]
    if any(more.values()):
        raise InputError(
            "its last page says that the server has more, so the figures would leave those out. "
            "Give a list of all the pages. In MLflow, `mlflow.search_traces` fetches them."
        )
    return found


def _entries(given: Any, more: dict[object, bool]) -> Iterator[Any]:
    if isinstance(given, Mapping):
        yield dict(given)
    elif (page := _page(given)) is not None:
        entries, more[type(given)] = page
        for entry in entries:
            yield from _entries(entry, more)
    elif hasattr(given, "model_dump"):  # Langfuse and LangSmith
        yield given.model_dump()
    elif hasattr(given, "to_dict"):  # MLflow's trace, or a frame among other things
        yield from given.to_dict("records") if hasattr(given, "columns") else [given.to_dict()]
    elif hasattr(given, "__aiter__"):
        raise InputError("it is still to be fetched. Give `[run async for run in query]`.")
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes):
        for entry in given:
            yield from _entries(entry, more)
    else:
        raise InputError(f"it holds {given!r:.40}, which is no item. Give dicts or traces.")


def _page(given: Any) -> tuple[list[Any], bool] | None:
    """A page's entries, and whether another page follows it."""
    if isinstance(given, list):
        return (given, bool(given.token)) if hasattr(given, "token") else None  # MLflow
    if hasattr(given, "meta") and isinstance(getattr(given, "data", None), list):  # Langfuse
        numbered = getattr(given.meta, "page", 0) < getattr(given.meta, "total_pages", 0)
        return given.data, numbered or bool(getattr(given.meta, "cursor", None))
    if hasattr(given, "next_cursor") and isinstance(getattr(given, "items", None), list):
        return given.items, bool(given.next_cursor)  # LangSmith
    return None


def cut_short(entries: Iterable[Record]) -> str | None:
    """A warning, if there are just as many spans as Phoenix gives by default."""
    spans = sum("span_kind" in entry for entry in entries)
    if spans not in _DEFAULT_LIMITS:
        return None
    return f"These are exactly {spans:,} spans, a default limit of Phoenix. Set a larger `limit`."
