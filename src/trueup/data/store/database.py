"""The connection: migrations, transactions, recorded events, and SQLite's errors in plain words."""

import json
import os
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from trueup.core.errors import InputError, TrueupError
from trueup.data import limits
from trueup.data.store.events import Event, Migration
from trueup.data.store.migrations import MIGRATIONS, had_binary_as_text, has_attachment

PATIENCE = 120  # seconds to wait for another command's write; adding a million items takes fewer
_FIXES = {
    sqlite3.SQLITE_BUSY: "Another trueup command is writing to it; run this again when it ends.",
    sqlite3.SQLITE_FULL: "Free some disk space and run this again; what was stored is safe.",
    sqlite3.SQLITE_IOERR: "Check the disk's free space and run this again.",
    sqlite3.SQLITE_CANTOPEN: "Check the folder's permissions and the disk's free space.",
    sqlite3.SQLITE_READONLY: "This command changes the study: run it on a writable copy.",
    sqlite3.SQLITE_CORRUPT: "The file is damaged; restore it from a backup.",
    sqlite3.SQLITE_NOTADB: "The file is damaged; restore it from a backup.",
}

E = TypeVar("E", bound=Event)


def is_read_only(path: Path) -> bool:
    """Whether this user cannot write the store, or the files that SQLite keeps beside it."""
    folder = next(parent for parent in path.parents if parent.exists())
    return not all(os.access(each, os.W_OK) for each in (folder, path) if each.exists())


def _connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(
        address, timeout=PATIENCE, isolation_level=None, check_same_thread=False, uri=True
    )


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.read_only = is_read_only(path)
        with self._explained():
            self._connection = self._open_read_only() if self.read_only else _connect(path.as_uri())
        weakref.finalize(self, self._connection.close)
        self.run("PRAGMA foreign_keys = ON")
        if self._version() < len(MIGRATIONS):
            self._migrate()
        self.run("PRAGMA cache_size = -65536")  # in KB, which needs the final page size
        self.run(f"PRAGMA query_only = {self.read_only}")

    def _open_read_only(self) -> sqlite3.Connection:
        """The store itself, or a temporary copy if its format must first be upgraded."""
        if not self.path.exists():
            return _connect("")
        # With no log, nobody is writing. SQLite would have to create one unless told so.
        logged = Path(f"{self.path}-wal").exists()
        stored = _connect(f"{self.path.as_uri()}?{'mode=ro' if logged else 'immutable=1'}")
        if stored.execute("PRAGMA user_version").fetchone()[0] >= len(MIGRATIONS):
            return stored
        with closing(stored):
            stored.backup(copy := _connect(""))
        return copy

    def _version(self) -> int:
        version: int = self.value("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise InputError(
                f"{self.path} has format {version}, from a newer trueup; this one reads up to "
                f"format {len(MIGRATIONS)}. Upgrade trueup. The study was not changed."
            )
        return version

    def _migrate(self) -> None:
        self.run("PRAGMA page_size = 16384")  # for a new store; it then takes fewer system calls
        self.run("PRAGMA journal_mode = WAL")  # so that reading never waits for `judge`
        self._connection.create_function("has_attachment", 2, has_attachment)
        self._connection.create_function("had_binary_as_text", 2, had_binary_as_text)
        with self.writing():
            for name in list(MIGRATIONS)[self._version() :]:
                for statement in MIGRATIONS[name]:
                    self.run(statement)
                self.record(Migration(name))
            self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            fix = _FIXES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if fix is None:
                raise
            raise TrueupError(f"{self.path}: {error}. {fix}") from None

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        self.run(f"BEGIN {mode}")
        with self._explained(), self._connection:
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing, and no other writer meanwhile. If read-only, the first write fails."""
        with self._transaction("DEFERRED" if self.read_only else "IMMEDIATE"):
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One view of the store, whatever other commands write meanwhile."""
        with self._transaction("DEFERRED"):
            yield

    def run(self, sql: str, *values: object) -> int:
        """Run one statement; gives the key of the row that it inserted."""
        with self._explained():
            return self._connection.execute(sql, values).lastrowid or 0

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.writing():
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def each(self, sql: str, *values: object) -> Iterator[Any]:
        """The rows one at a time. The caller must not write meanwhile."""
        with self._explained():
            yield from self._connection.execute(sql, values)

    def page(self, sql: str, *values: object, count: int) -> list[Any]:
        """The first rows: up to `count`, and fewer if their last column's text is long."""
        with self._explained(), closing(self._connection.execute(sql, values)) as rows:
            return next(limits.batches(rows, size=lambda row: len(row[-1]), count=count), [])

    def value(self, sql: str, *values: object) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def record(self, event: Event) -> int:
        """Record a step permanently; gives its time on the study's clock."""
        sql = "INSERT INTO events (kind, detail) VALUES (?, ?)"
        return self.run(sql, event.kind, json.dumps(event.detail))

    def events(self, *kinds: type[E]) -> list[E]:
        """Oldest first."""
        sql = "SELECT id, at, detail FROM events WHERE kind = ?"
        found = (
            kind(**json.loads(detail), clock=clock, at=at)
            for kind in kinds
            for clock, at, detail in self.rows(sql, kind.kind)
        )
        return sorted(found, key=lambda event: event.clock)
