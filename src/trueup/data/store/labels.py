"""Labels. They are only ever added: an edit is a new row with the same source."""

import json
from collections.abc import Collection, Iterable
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any, NamedTuple

from trueup.core.records import Label
from trueup.data.store.database import Database
from trueup.data.store.items import Run

_FIELDS = [field.name for field in fields(Label)]
_COLUMNS = f"item, wording, batch, {', '.join(_FIELDS)}"
_values = attrgetter(*_FIELDS)
_content = attrgetter("answer", "reason", "category", "ambiguous")


class StoredLabel(NamedTuple):
    item: int
    wording: str
    batch: int | None  # None for a review
    label: Label


def _stored(row: tuple[Any, ...]) -> StoredLabel:
    label = Label(*row[3:])
    label = replace(label, ambiguous=bool(label.ambiguous), review=bool(label.review))
    return StoredLabel(row[0], row[1], row[2], label)


class Labels:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, labels: Iterable[StoredLabel]) -> tuple[int, int]:
        """Store what is news; gives the counts of new labels and of edits."""
        latest = f"""SELECT {_COLUMNS} FROM labels WHERE source = ? AND wording = ?
            ORDER BY key DESC LIMIT 1"""
        insert = f"INSERT INTO labels ({_COLUMNS}) VALUES (?, ?, ?{', ?' * len(_FIELDS)})"
        new = edited = 0
        with self.db.writing():
            for item, wording, batch, label in labels:
                if rows := self.db.rows(latest, label.source, wording):
                    known = _stored(rows[0]).label
                    # An old export must not undo an edit that was pulled since.
                    if _content(label) == _content(known) or "" < label.at < known.at:
                        continue
                self.db.run(insert, item, wording, batch, *_values(label))
                new, edited = new + (not rows), edited + bool(rows)
        return new, edited

    def history(self, run: Run, wordings: Collection[str] | None = None) -> list[StoredLabel]:
        """Every version of the run's labels, in the order stored."""
        sql = f"""SELECT {_COLUMNS} FROM labels CROSS JOIN items ON items.key = item
            WHERE run = ?1 AND (?2 IS NULL OR wording IN (SELECT value FROM json_each(?2)))
            ORDER BY labels.key"""
        wanted = None if wordings is None else json.dumps(list(wordings))
        return [_stored(row) for row in self.db.rows(sql, run.key, wanted)]

    def current(self, run: Run, wordings: Collection[str] | None = None) -> list[StoredLabel]:
        """Each label as last edited, oldest first."""
        latest: dict[tuple[str, str], StoredLabel] = {}
        for stored in self.history(run, wordings):
            latest.pop((stored.label.source, stored.wording), None)
            latest[stored.label.source, stored.wording] = stored
        return list(latest.values())
