"""A time-out for each call of a user's function."""

import asyncio
import inspect
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

_AGAIN = 1.0  # seconds between interruptions of a function that catches them


class TimedOut(BaseException):
    """Not an Exception, so that the function's own `except Exception` lets it pass."""


def limited(function: Callable[[Any], Any], seconds: float) -> Callable[[Any], Any]:
    """The function, raising TimedOut after that long. An async one is cancelled."""
    message = f"It took over {seconds:g} seconds. To allow more, set `timeout` in `options`."

    async def awaited(pending: Awaitable[object]) -> object:
        try:
            async with asyncio.timeout(seconds) as limit:
                return await pending
        except TimeoutError:
            if limit.expired():
                raise TimedOut(message) from None
            raise

    def call(item: Any) -> Any:
        with _alarm(seconds, message):
            returned = function(item)
        return awaited(returned) if inspect.isawaitable(returned) else returned

    return call


@contextmanager
def _alarm(seconds: float, message: str) -> Iterator[None]:
    """A signal stops the work, which a second thread could only abandon. It also leaves the
    function on the thread that made its connections. Only Unix's main thread gets signals."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return
    rung, running, end = False, True, time.monotonic() + 0.99 * seconds

    def ring(number: int, frame: Any) -> None:
        nonlocal rung
        if time.monotonic() < end and callable(handler):  # the function set an alarm of its own
            handler(number, frame)
        elif running:
            rung = True
            raise TimedOut(message)

    handler = signal.signal(signal.SIGALRM, ring)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN)
    try:
        yield
    finally:
        running = False
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
    if rung:  # it caught the interruption, so its answer is a fallback
        raise TimedOut(message)
