"""Results that a simulation would compute many times from the same columns."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

_T = TypeVar("_T")
_KEPT: ContextVar[dict[Hashable, Any] | None] = ContextVar("kept", default=None)


@contextmanager
def reusing() -> Iterator[None]:
    """Keep the results of `reused` until this block ends."""
    token = _KEPT.set({})
    try:
        yield
    finally:
        _KEPT.reset(token)


def reused(source: object, key: Hashable, compute: Callable[[], _T]) -> _T:
    """`compute()`, which depends only on `source` and `key`. Change neither source nor result."""
    if (kept := _KEPT.get()) is None:
        return compute()
    if (id(source), key) not in kept:
        kept[id(source), key] = source, compute()  # so that no other object gets its id
    found: _T = kept[id(source), key][1]
    return found
