"""The text and reasons of rows that are not shown: removed ones, and those of other branches."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from trueup.data.store.database import Database
from trueup.data.store.items import Record

Key = tuple[str | None, ...]  # the uid of the value's item, if it has one, and then its own name
_IN = "IN (SELECT value FROM json_each(?))"


class Kept:
    def __init__(self, db: Database) -> None:
        self.db = db

    def items(self) -> set[str]:
        """The uids of the items whose text is kept."""
        return {uid for (uid,) in self.db.rows("SELECT uid FROM kept_records")}

    def records(self, uids: Iterable[str]) -> list[Record]:
        sql = f"SELECT record FROM kept_records WHERE uid {_IN}"
        return [json.loads(record) for (record,) in self.db.rows(sql, json.dumps(list(uids)))]

    def keep_records(self, keys: Mapping[str, int]) -> None:
        """Copy these items' records. Each is given by its uid and its key."""
        sql = "INSERT OR REPLACE INTO kept_records SELECT ?, record FROM records WHERE item = ?"
        self.db.run_many(sql, keys.items())

    def restore_records(self, keys: Mapping[str, int]) -> None:
        sql = "UPDATE records SET record = (SELECT record FROM kept_records WHERE uid = ?)"
        self.db.run_many(f"{sql} WHERE item = ?", keys.items())
        self.db.run_many("DELETE FROM items_without_text WHERE item = ?", zip(keys.values()))

    def drop_records(self, uids: Iterable[str]) -> None:
        self.db.run(f"DELETE FROM kept_records WHERE uid {_IN}", json.dumps(list(uids)))

    def values(self) -> dict[Key, Any]:
        rows = (json.loads(row) for (row,) in self.db.each("SELECT pair FROM kept_values"))
        return {tuple(key): value for key, value in rows}

    def set_values(self, values: Mapping[Key, Any]) -> None:
        self.db.run("DELETE FROM kept_values")
        self.db.run_many("INSERT INTO kept_values VALUES (?)", zip(map(json.dumps, values.items())))
