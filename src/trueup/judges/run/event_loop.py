"""The thread on which a process makes its calls."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
_starting = threading.Lock()


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Run `work` on a loop of our own, apart from a notebook's or a Dask worker's."""
    with _starting:
        loop = _loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(work, loop)


@cache
def _loop(_process: int) -> asyncio.AbstractEventLoop:
    """One for the life of the process, since LiteLLM ties its connections to the loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="trueup-judges", daemon=True).start()
    return loop
