"""Keeping other commands out while the store's keys change."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from trueup.core.errors import TrueupError
from trueup.data.store.database import PATIENCE
from trueup.study.workspace import Workspace

_LONG_STEPS = ("judge", "push", "sync")
_WAIT = 10  # seconds, for any other command to end


class _Held(threading.local):
    lock: sqlite3.Connection | None = None


def _held(study: Workspace) -> _Held:
    held: _Held = vars(study).setdefault("_held", _Held())
    return held


def holds_keys(study: Workspace) -> bool:
    return _held(study).lock is not None


@contextmanager
def holding_keys(study: Workspace) -> Iterator[None]:
    """Rows keep their keys meanwhile. Many commands can hold them at once.

    The lock is an empty SQLite file, which can be shared or exclusive on every platform.
    """
    if holds_keys(study) or study.read_only:
        yield
        return
    held = _held(study)
    with closing(sqlite3.connect(study.private / "keys.lock", isolation_level=None)) as lock:
        _take(lock, "DEFERRED", PATIENCE)
        held.lock = lock
        try:
            yield
        finally:
            held.lock = None


@contextmanager
def changing_keys(study: Workspace) -> Iterator[None]:
    """No other command holds keys meanwhile. A caller that does must read them again afterwards."""
    with holding_keys(study):
        if (lock := _held(study).lock) is None:
            raise TrueupError(f"{study.path} is read-only. Run `trueup sync` on a writable copy.")
        try:
            _take(lock, "EXCLUSIVE", _WAIT)
            yield
        finally:
            _take(lock, "DEFERRED", PATIENCE)


@contextmanager
def renumbering(study: Workspace, step: str) -> Iterator[None]:
    """As `changing_keys`, but a long step that is running is named at once."""
    with ExitStack() as stack:
        for name in dict.fromkeys((step, *_LONG_STEPS)):
            stack.enter_context(study.alone(name))
        with changing_keys(study):
            yield


def _take(lock: sqlite3.Connection, mode: str, seconds: float) -> None:
    lock.rollback()
    lock.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
    try:
        lock.execute(f"BEGIN {mode}")
        lock.execute("SELECT * FROM sqlite_master")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise TrueupError(
            "Another trueup command is running on this study. Run this again when it ends."
        ) from None
