"""Taking rows out of the store, and renaming a run."""

import json
import zlib
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, compress
from typing import Any

from trueup.core.errors import TrueupError
from trueup.data.store.database import Database
from trueup.data.store.events import LAST_LABEL, Detail, RowsRemoved, translated, without_reasons
from trueup.data.store.items import Run
from trueup.data.store.sharing import Sharing

_IN = "IN (SELECT value FROM json_each(?))"


@dataclass
class Selection:
    """What to remove, by key. All that belongs to these rows goes with them."""

    runs: set[int] = field(default_factory=set)
    items: set[int] = field(default_factory=set)  # with those of `runs`
    batches: set[int] = field(default_factory=set)
    labels: set[int] = field(default_factory=set)
    verdicts: set[tuple[int, int]] = field(default_factory=set)  # judge and item
    judged: set[tuple[int, int]] = field(default_factory=set)  # judge and run


def _json(keys: Iterable[Any]) -> str:
    return json.dumps(list(keys))


class Removal:
    def __init__(self, db: Database) -> None:
        self.db, self.sharing = db, Sharing(db)

    def _keys(self, sql: str, *values: object) -> set[Any]:
        return {key for (key,) in self.db.rows(sql, *values)}

    def runs_of(self, chosen: Selection) -> set[int]:
        sql = f"SELECT DISTINCT run FROM items WHERE key {_IN}"
        return self._keys(sql, _json({*self.labelled(chosen).values(), *chosen.items})) | (
            self._keys(sql, _json({item for _, item in chosen.verdicts}))
            | {run for _, run in chosen.judged}
        )

    def labelled(self, chosen: Selection) -> dict[int, int]:
        """The item of each label that would go."""
        sql = f"SELECT key, item FROM labels WHERE key {_IN} OR item {_IN} OR batch {_IN}"
        return dict(self.db.rows(sql, *map(_json, (chosen.labels, chosen.items, chosen.batches))))

    def count_labels(self, chosen: Selection) -> int:
        """An edited label counts once."""
        sql = f"SELECT DISTINCT source, wording FROM labels WHERE key {_IN}"
        return len(self.db.rows(sql, _json(self.labelled(chosen))))

    def verdicts(self, chosen: Selection) -> set[tuple[int, int]]:
        """The judge and item of each verdict that would go."""
        sql = "SELECT judge, item FROM verdicts WHERE"
        found = set(self.db.rows(f"{sql} item {_IN}", _json(chosen.items)))
        for pair in chosen.judged:
            found.update(self.db.rows(f"{sql} judge = ? AND run = ?", *pair))
        for judge in {judge for judge, _ in chosen.verdicts}:
            found |= chosen.verdicts.intersection(self.db.rows(f"{sql} judge = ?", judge))
        return found

    def erase(self, chosen: Selection, others: Iterable[str]) -> None:
        """Delete the items, and record an event that makes every clone do the same.

        `others` are the uids of further items, which the store does not show.
        """
        db, items, uids = self.db, _json(chosen.items), self.sharing.uids("items")
        with self.sharing.deleting():
            db.record(RowsRemoved(sorted({*others, *(uids[key] for key in chosen.items)}), True))
            labels, names = set(self.labelled(chosen)), self._run_names(chosen.runs)
            self._delete("labels", labels)
            db.run(f"DELETE FROM verdicts WHERE item {_IN}", items)
            batches = self._delete_sample(chosen)
            for run in self.runs_of(chosen) - chosen.runs:
                self._close_gaps(run, chosen.items)
            self._delete("parts", chosen.items, "item")
            db.run(f"DELETE FROM records WHERE item {_IN}", items)
            db.run(f"DELETE FROM items_without_text WHERE item {_IN}", items)
            self._delete("items", chosen.items)
            self._delete("runs", chosen.runs)
            gone: dict[str, Collection[Any]] = {"runs": names, "items": chosen.items}
            gone |= {"batches": batches, "labels": labels}
            last = db.value("SELECT coalesce(max(key), 0) FROM labels")

            def staying(table: str, key: Any) -> Any:
                if table == LAST_LABEL:
                    return min(key or 0, last)
                return None if key in gone[table] else key

            self._rewrite_events(partial(translated, translate=staying))

    def rename(self, run: Run, name: str) -> None:
        self.db.run("UPDATE runs SET name = ? WHERE key = ?", name, run.key)
        self._rewrite_events(
            partial(translated, translate=lambda _, key: name if key == run.name else key)
        )

    def _run_names(self, keys: Iterable[int]) -> set[str]:
        return self._keys(f"SELECT name FROM runs WHERE key {_IN}", _json(keys))

    def uids(self, chosen: Selection, uids: Mapping[str, Mapping[int, str]]) -> list[str]:
        """What an event must name to remove the rows. A run's uid stands for its items."""
        runs, items, batches, labels = (uids[t] for t in ("runs", "items", "batches", "labels"))
        judges = dict(self.db.rows("SELECT key, fingerprint FROM judges"))
        whole = self._keys(f"SELECT key FROM items WHERE run {_IN}", _json(chosen.runs))
        return sorted(
            {
                *(runs[key] for key in chosen.runs),
                *(items[key] for key in chosen.items - whole),
                *(batches[key] for key in chosen.batches),
                *(labels[key] for key in chosen.labels),
                *(f"{judges[judge]}/{items[item]}" for judge, item in chosen.verdicts),
                *(f"{judges[judge]}/{runs[run]}" for judge, run in chosen.judged),
            }
        )

    def _delete(self, table: str, keys: Iterable[Any], column: str = "key") -> None:
        """With their uids, because SQLite gives a freed key to the next row."""
        self.db.run(f"DELETE FROM {table} WHERE {column} {_IN}", listed := _json(keys))
        self.db.run(f"DELETE FROM uids WHERE kind = ? AND key {_IN}", table, listed)

    def _delete_sample(self, chosen: Selection) -> set[int]:
        """Take the items out of batches and queues. Gives the batches that went."""
        items = _json(chosen.items)
        self.db.run(f"DELETE FROM members WHERE item {_IN}", items)
        self._delete("tasks", self._keys(f"SELECT key FROM tasks WHERE item {_IN}", items))
        empty = "SELECT key FROM queues WHERE key NOT IN (SELECT queue FROM tasks)"
        self._delete("queues", self._keys(empty))
        gone = self._keys("SELECT key FROM batches WHERE key NOT IN (SELECT batch FROM members)")
        self._delete("batches", gone)
        return gone

    def _close_gaps(self, run: int, gone: set[int]) -> None:
        """Correct all that is stored by an item's position. Inclusions stay as they were."""
        db = self.db
        rows = db.rows("SELECT key, file FROM items WHERE run = ? ORDER BY key", run)
        stays = [key not in gone for key, _ in rows]
        before = [0, *accumulate(stays)]
        db.run("UPDATE runs SET items = ? WHERE key = ?", before[-1], run)
        moved = [(before[file], key) for key, file in rows if before[file] != file]
        db.run_many("UPDATE items SET file = ? WHERE key = ?", moved)
        sql = "SELECT key, items, inclusions FROM batches WHERE run = ?"
        for key, size, packed in db.rows(sql, run):
            kept = array("d", compress(array("d", zlib.decompress(packed)), stays))
            sql = "UPDATE batches SET items = ?, inclusions = ? WHERE key = ?"
            db.run(sql, before[size], zlib.compress(kept.tobytes(), 1), key)

    def _rewrite_events(self, rewrite: Callable[[str, Detail], Detail | None]) -> None:
        """From a kind and a detail, `rewrite` gives the new detail, or None to delete the event."""
        for key, kind, stored in self.db.rows("SELECT id, kind, detail FROM events"):
            if (detail := rewrite(kind, old := json.loads(stored))) is None:
                self._delete("events", [key], "id")
            elif detail != old:
                self.db.run("UPDATE events SET detail = ? WHERE id = ?", json.dumps(detail), key)

    def clear_reasons(self, judge: int, items: Iterable[int]) -> None:
        sql = f"UPDATE verdicts SET reason = '' WHERE judge = ? AND item {_IN}"
        self.db.run(sql, judge, _json(items))

    def clear_events(self, contents: Collection[str]) -> None:
        """Take out the reasons that events hold for items with these contents."""
        self._rewrite_events(partial(without_reasons, blank="", contents=contents))

    def compact(self) -> None:
        """Rewrite the file, so that no deleted text stays in its free pages or its log."""
        self.db.run("VACUUM")
        if self.db.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise TrueupError(
                f"{self.db.path} still holds deleted text, because another command is reading it. "
                "Run `trueup sync` or `trueup remove` again when that ends."
            )
