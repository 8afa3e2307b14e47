"""Runs and their items. A run's items keep the order in which they were added."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from trueup.data.store.database import Database

Record = dict[str, Any]
_PAGE = 500
_ITEM = "SELECT key, id, file, record FROM items JOIN records ON item = key"
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Run(NamedTuple):
    key: int
    name: str
    items: int
    added: str


class Item(NamedTuple):
    key: int
    id: str
    file: int  # shared by the items of one file: the size of the run before they came
    record: Record


def _parsed(rows: Iterable[tuple[int, str, int, str]]) -> list[Item]:
    return [Item(key, id, file, json.loads(record)) for key, id, file, record in rows]


class Items:
    def __init__(self, db: Database) -> None:
        self.db = db

    def runs(self) -> list[Run]:
        """Oldest first."""
        rows = self.db.rows("SELECT key, name, items, added FROM runs ORDER BY key")
        return [Run(*row) for row in rows]

    def open_run(self, name: str) -> Run:
        self.db.run("INSERT OR IGNORE INTO runs (name) VALUES (?)", name)
        return next(run for run in self.runs() if run.name == name)

    def next_key(self) -> int:
        return int(self.db.value("SELECT coalesce(max(key), 0) + 1 FROM items"))

    def add(self, run: Run, items: Sequence[Item]) -> None:
        with self.db.writing():
            self.db.run_many(
                "INSERT INTO items VALUES (?, ?, ?, ?)",
                [(item.key, run.key, item.id, item.file) for item in items],
            )
            self.db.run_many(
                "INSERT INTO records VALUES (?, ?)",
                [(item.key, _encode(item.record)) for item in items],
            )
            self.db.run("UPDATE runs SET items = items + ? WHERE key = ?", len(items), run.key)

    def ids(self, run: Run) -> dict[int, str]:
        """Each item's id by its key."""
        sql = "SELECT key, id FROM items WHERE run = ? ORDER BY key LIMIT ?"
        return dict(self.db.rows(sql, run.key, run.items))

    def get(self, keys: Iterable[int]) -> dict[int, Item]:
        sql = f"{_ITEM} WHERE key IN (SELECT value FROM json_each(?))"
        found = _parsed(self.db.rows(sql, json.dumps([int(key) for key in keys])))
        return {item.key: item for item in found}

    def find(self, run: Run, ids: Iterable[str]) -> dict[str, Item]:
        sql = f"{_ITEM} WHERE run = ? AND id IN (SELECT value FROM json_each(?))"
        return {item.id: item for item in _parsed(self.db.rows(sql, run.key, _encode(list(ids))))}

    def stream(self, run: Run, *, unjudged_by: int | None = None) -> Iterator[Item]:
        """The run's items, a page at a time, so that the caller may write in between."""
        sql = f"""{_ITEM} WHERE run = ?1 AND key > ?2 AND NOT EXISTS (
            SELECT 1 FROM verdicts v
            WHERE v.judge = ?3 AND v.run = ?1 AND v.item = key AND answer IS NOT NULL
        ) ORDER BY key LIMIT {_PAGE}"""
        last = 0
        while page := _parsed(self.db.rows(sql, run.key, last, unjudged_by)):
            yield from page
            last = page[-1].key
