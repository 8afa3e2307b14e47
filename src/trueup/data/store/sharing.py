"""The store's side of `sync`: which rows record/ has, and replacing all rows with a merge."""

import json
import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from trueup.core.questions import digest
from trueup.core.records import NO_REASON
from trueup.data.store.database import Database
from trueup.data.store.events import FileAdded, RowsRemoved, Shown, Unordered, VerdictsAdded
from trueup.data.store.items import Run

Row = dict[str, Any]
Files = dict[str, bytes]  # one change's files, by name

# Each table comes after those that it refers to. `records` is rewritten apart from them.
TABLES = (
    *("events", "runs", "items", "judges", "verdicts", "batches", "members", "parts"),
    *("queues", "tasks", "labels", "uids"),
)


class Sharing:
    def __init__(self, db: Database) -> None:
        self.db = db

    def clone(self) -> str:
        """A random name that this store gets at its first `sync`. Until then it is empty."""
        return self.local("clone")

    def name_clone(self) -> None:
        self.set_local("clone", secrets.token_hex(8))

    def local(self, name: str) -> str:
        return self.db.value("SELECT value FROM local WHERE name = ?", name) or ""

    def set_local(self, name: str, value: str) -> bool:
        """Gives whether the value is a new one."""
        if changed := self.local(name) != value:
            self.db.run("INSERT OR REPLACE INTO local VALUES (?, ?)", name, value)
        return changed

    def count(self, table: str) -> int:
        return int(self.db.value(f"SELECT count(*) FROM {table}"))

    def stream(self, run: Run) -> int:
        """A number for the seed of the run's draws, which must not repeat those of another run.

        Clones draw independently, so that their rounds can be combined. So do the times before and
        after a removal, which frees keys and the numbers of rounds.
        """
        removals = self.db.value("SELECT count(*) FROM events WHERE kind = ?", RowsRemoved.kind)
        if not (removals or self.clone()):
            return run.key - 1
        return int(digest(self.clone(), removals, self.uid("runs", run.key) or run.name), 16)

    def shown_before(self, clock: float) -> list[Shown]:
        """The events before that time, and those of other clones that may have been."""
        maybe = {shown for e in self.db.events(Unordered) if e.event == clock for shown in e.shown}
        return [e for e in self.db.events(Shown) if e.clock < clock or e.clock in maybe]

    def lacks_text(self) -> bool:
        return bool(self.db.value("SELECT 1 FROM items_without_text LIMIT 1"))

    def names(self) -> set[str]:
        """Those of the changes that the store holds, shown or not."""
        return {name for (name,) in self.db.rows("SELECT DISTINCT name FROM changes")}

    def files(self, name: str) -> Files:
        rows = self.db.rows("SELECT file, body FROM changes WHERE name = ?", name)
        return {file: zlib.decompress(body) for file, body in rows}

    def states(self) -> dict[str, str]:
        """That of each change which is not simply in record/."""
        return dict(json.loads(self.local("states") or "{}"))

    def hold(self, changes: Mapping[str, Files], states: Mapping[str, str]) -> None:
        """Hold these changes, and no others."""
        held = self.names()
        self.db.run_many("DELETE FROM changes WHERE name = ?", zip(held - changes.keys()))
        for name in changes.keys() - held:
            rows = [(name, file, zlib.compress(body, 1)) for file, body in changes[name].items()]
            self.db.run_many("INSERT INTO changes VALUES (?, ?, ?)", rows)
        self.set_local("states", json.dumps(states))

    def recorded_all(self, *, shared: bool) -> None:
        """Note that record/ has every row. If it is `shared`, it has any."""
        self.db.run("UPDATE uids SET recorded = 'yes' WHERE kind = 'labels' AND recorded = ''")
        if shared and not self.clone():
            self.name_clone()

    def uid(self, table: str, key: int) -> str | None:
        uid: str | None = self.db.value(
            "SELECT uid FROM uids WHERE kind = ? AND key = ?", table, key
        )
        return uid

    def uids(self, table: str) -> dict[Any, str]:
        return dict(self.db.rows("SELECT key, uid FROM uids WHERE kind = ?", table))

    def recorded(self, table: str) -> dict[Any, str]:
        """By key, a note of what record/ holds of each row that it has."""
        sql = "SELECT key, recorded FROM uids WHERE kind = ? AND recorded != ''"
        return dict(self.db.rows(sql, table))

    def identify(self, table: str, uids: Mapping[int, str]) -> None:
        rows = [(table, key, uid) for key, uid in uids.items()]
        self.db.run_many("INSERT OR IGNORE INTO uids VALUES (?, ?, ?, '')", rows)

    def unrecorded_labels(self) -> int:
        return int(
            self.db.value(
                """SELECT count(*) FROM (SELECT DISTINCT source, wording FROM labels WHERE key
                NOT IN (SELECT key FROM uids WHERE kind = 'labels' AND recorded != ''))"""
            )
        )

    def rows(self, table: str) -> list[Row]:
        """All rows of one of the small tables, in the order stored."""
        names = [name for _, name, *_ in self.db.rows(f"PRAGMA table_info({table})")]
        rows = self.db.rows(f"SELECT * FROM {table} ORDER BY rowid")
        return [dict(zip(names, row, strict=True)) for row in rows]

    def unrecorded_verdicts(self) -> list[tuple[Any, ...]]:
        return self.db.rows(
            """SELECT judge, item, answer, probabilities, category, cause, price, paid, reason != ''
            FROM verdicts WHERE NOT recorded ORDER BY judge, item"""
        )

    def verdict_reasons(self) -> list[tuple[str, int, str | None, str]]:
        """The judge's fingerprint, the item's key, the answer and the reason."""
        sql = """SELECT fingerprint, item, answer, reason FROM verdicts JOIN judges ON key = judge
            WHERE reason NOT IN ('', ?) ORDER BY judge, item"""
        return self.db.rows(sql, NO_REASON)

    def with_text(self) -> set[int]:
        sql = "SELECT key FROM items WHERE key NOT IN (SELECT item FROM items_without_text)"
        return {key for (key,) in self.db.rows(sql)}

    @contextmanager
    def deleting(self) -> Iterator[None]:
        """Allow labels to be deleted."""
        with self.db.writing():
            self.db.run("INSERT INTO local VALUES ('deleting', '')")
            yield
            self.db.run("DELETE FROM local WHERE name = 'deleting'")

    def replace(
        self,
        tables: Mapping[str, Sequence[Sequence[object]]],
        texts: Mapping[int, int],
        without_text: Mapping[int, str],
    ) -> None:
        """Replace every row. `texts` gives the new key of each item whose record stays, by its old
        key. `without_text` gives the record of each other item."""
        db = self.db
        with self.deleting():
            db.run("PRAGMA defer_foreign_keys = ON")
            for table in (*reversed(TABLES), "items_without_text"):
                db.run(f"DELETE FROM {table}")
            for table in TABLES:
                if rows := tables[table]:
                    marks = ", ".join("?" * len(rows[0]))
                    db.run_many(f"INSERT INTO {table} VALUES ({marks})", rows)
            kept = json.dumps(list(texts))
            db.run("DELETE FROM records WHERE item NOT IN (SELECT value FROM json_each(?))", kept)
            # In two steps, because a new key may still be another item's old one.
            moves = [(-new, old) for old, new in texts.items() if new != old]
            db.run_many("UPDATE records SET item = ? WHERE item = ?", moves)
            db.run("UPDATE records SET item = -item WHERE item < 0")
            db.run_many("INSERT INTO records VALUES (?, ?)", without_text.items())
            db.run_many("INSERT INTO items_without_text VALUES (?)", zip(without_text))

    @contextmanager
    def adding(self, run: Run, file: str, **more: Any) -> Iterator[None]:
        """Record what a file adds to the run inside the block, so that it can be removed again.

        `more` are further fields of `FileAdded`.
        """
        db = self.db
        items, labels, batches, verdicts = (
            db.value(f"SELECT coalesce(max(rowid), 0) FROM {table}")
            for table in ("items", "labels", "batches", "verdicts")
        )
        imported = "judge IN (SELECT key FROM judges WHERE model IS NULL) AND run = ?"
        empty = db.rows(f"SELECT rowid FROM verdicts WHERE {imported} AND answer IS NULL", run.key)
        yield
        added: dict[str, Any] = {
            table: _first(db.rows(f"SELECT key FROM {table} WHERE key > ? ORDER BY key", last))
            for table, last in (("items", items), ("labels", labels), ("batches", batches))
        }
        if any(added.values()):
            db.record(FileAdded(run.name, file, **added, **more))
        # A new item's verdicts go with it.
        sql = """SELECT fingerprint, item FROM verdicts v JOIN judges ON key = judge
            WHERE item <= ? AND (v.rowid > ? OR (answer IS NOT NULL
            AND v.rowid IN (SELECT value FROM json_each(?))))"""
        judged = defaultdict(list)
        for judge, item in db.rows(sql, items, verdicts, json.dumps(_first(empty))):
            judged[judge].append(item)
        for judge, keys in judged.items():
            db.record(VerdictsAdded(run.name, file, judge, keys))


def _first(rows: Iterable[Sequence[Any]]) -> list[Any]:
    return [row[0] for row in rows]
