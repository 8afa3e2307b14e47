"""Runs and their items. A run's items keep the order in which they were added."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic_core import from_json, to_json

from trueup.data.contents import content_hash
from trueup.data.store.database import Database

Record = dict[str, Any]
K = TypeVar("K")
_PAGE = 5000
_ITEM = "SELECT key, id, file, record FROM items JOIN records ON item = key"
encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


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


class Page(NamedTuple):
    keys: Sequence[int]
    ids: Sequence[str]
    records: list[Record]


def as_stored(record: Record) -> str:
    """In a quarter of the time of `encode`, which spells some numbers differently."""
    return to_json(record).decode()


def _parsed(rows: Iterable[Any]) -> Iterator[Item]:
    return (Item(key, id, file, from_json(record)) for key, id, file, record in rows)


class StoredItems(Mapping[K, Item]):
    """Items that are read from the store one at a time, since together they may not fit memory."""

    def __init__(self, db: Database, keys: dict[K, int]) -> None:
        self._db, self._keys = db, keys

    def __getitem__(self, name: K) -> Item:
        return next(_parsed(self._db.rows(f"{_ITEM} WHERE key = ?", self._keys[name])))

    def __contains__(self, name: object) -> bool:
        return name in self._keys

    def __iter__(self) -> Iterator[K]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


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

    def add(self, run: Run, items: Sequence[tuple[int, str, str]]) -> None:
        """Each item is its key, its id and its encoded record. `run` is as before their file."""
        with self.db.writing():
            rows = [(key, run.key, id, run.items) for key, id, _ in items]
            self.db.run_many("INSERT INTO items VALUES (?, ?, ?, ?)", rows)
            records = [(key, record) for key, _, record in items]
            self.db.run_many("INSERT INTO records VALUES (?, ?)", records)
            self.db.run("UPDATE runs SET items = items + ? WHERE key = ?", len(items), run.key)

    def without_text(self, run: Run) -> set[int]:
        """The keys of the items that came from record/, and whose data file was not added yet."""
        sql = "SELECT key FROM items_without_text CROSS JOIN items ON key = item WHERE run = ?"
        return {key for (key,) in self.db.rows(sql, run.key)}

    def restore(self, records: Sequence[tuple[int, str]]) -> None:
        """Give items their text. Each is its key and its encoded record."""
        self.db.run_many("UPDATE records SET record = ?2 WHERE item = ?1", records)
        self.db.run_many("DELETE FROM items_without_text WHERE item = ?", [r[:1] for r in records])

    def update(self, records: Sequence[tuple[int, str]]) -> None:
        """As `restore`, where the items' content has changed, so that `sync` records it again."""
        self.restore(records)
        sql = "UPDATE uids SET recorded = '' WHERE kind = 'items' AND key = ?"
        self.db.run_many(sql, [record[:1] for record in records])

    def ids(self, run: Run) -> dict[int, str]:
        """Each item's id by its key."""
        sql = "SELECT key, id FROM items WHERE run = ? ORDER BY key LIMIT ?"
        return dict(self.db.rows(sql, run.key, run.items))

    def get(self, keys: Iterable[int]) -> Mapping[int, Item]:
        sql = "SELECT key, key FROM items WHERE key IN (SELECT value FROM json_each(?))"
        return StoredItems(self.db, dict(self.db.rows(sql, encode([int(key) for key in keys]))))

    def find(self, run: Run, ids: Iterable[str]) -> Mapping[str, Item]:
        sql = "SELECT id, key FROM items WHERE run = ? AND id IN (SELECT value FROM json_each(?))"
        return StoredItems(self.db, dict(self.db.rows(sql, run.key, encode(list(ids)))))

    def stream(self, run: Run, *, unjudged_by: int | None = None) -> Iterator[Item]:
        """The run's items in order. The caller may write to the store in between."""
        for rows in self._rows(run, unjudged_by):
            yield from _parsed(rows)

    def records(self, run: Run) -> Iterator[Record]:
        """The quickest way through a run, for a caller that does not write meanwhile."""
        sql = """SELECT CAST(record AS BLOB) FROM items JOIN records ON item = key
            WHERE run = ? ORDER BY key LIMIT ?"""
        return (from_json(record) for (record,) in self.db.each(sql, run.key, run.items))

    def pages(self, run: Run) -> Iterator[Page]:
        """The run's items in order, many at once, which is quicker than `stream`."""
        for rows in self._rows(run, None):
            keys, ids, _, records = zip(*rows, strict=True)
            yield Page(keys, ids, list(map(from_json, records)))

    def contents(self, run: Run, show: Sequence[str]) -> dict[int, str]:
        """The hash of what each item shows, by item key, in order. It needs no text."""
        return {item.key: content_hash(item.record, show) for item in self.stream(run)}

    def reasons(self, run: Run, judge: int, keys: Sequence[int]) -> list[Any]:
        """The judge's (reason, category, cause) for each item of a page."""
        sql = """SELECT reason, category, cause FROM items i
            LEFT JOIN verdicts v ON v.judge = ? AND v.run = i.run AND v.item = i.key
            WHERE i.run = ? AND i.key BETWEEN ? AND ? ORDER BY i.key"""
        return self.db.rows(sql, judge, run.key, keys[0], keys[-1])

    def _rows(self, run: Run, unjudged_by: int | None) -> Iterator[list[Any]]:
        sql = f"""{_ITEM} WHERE run = ?1 AND key > ?2 AND (?3 IS NULL OR NOT EXISTS (
            SELECT 1 FROM verdicts v
            WHERE v.judge = ?3 AND v.run = ?1 AND v.item = key AND answer IS NOT NULL
        )) ORDER BY key"""
        last = 0
        while rows := self.db.page(sql, run.key, last, unjudged_by, count=_PAGE):
            yield rows
            last = rows[-1][0]
