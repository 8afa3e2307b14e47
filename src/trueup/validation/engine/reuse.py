"""Results that a simulation would compute many times from the same arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")
_KEPT: ContextVar[dict[tuple[str, bytes], Any] | None] = ContextVar("kept", default=None)


@contextmanager
def reusing() -> Iterator[None]:
    """Keep the results of `reused` until this block ends."""
    token = _KEPT.set({})
    try:
        yield
    finally:
        _KEPT.reset(token)


def reused(name: str, compute: Callable[[], _T], *inputs: NDArray[Any]) -> _T:
    """`compute()`, which depends only on these numeric arrays. Do not change what it gives."""
    if (kept := _KEPT.get()) is None:
        return compute()
    digest = sha256()
    for array in inputs:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    if (key := (name, digest.digest())) not in kept:
        kept[key] = compute()
    found: _T = kept[key]
    return found
