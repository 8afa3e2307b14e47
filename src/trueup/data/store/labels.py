"""Labels. They are only ever added: an edit is a new row with the same source."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

from trueup.core.records import Label
from trueup.data.store.database import Database
from trueup.data.store.events import AnnotatorRenamed
from trueup.data.store.items import Run

_FIELDS = (
    *("task", "question", "annotator", "answer", "source", "reason", "category"),
    *("ambiguous", "seconds", "at"),
)
_COLUMNS = f"item, wording, batch, review, {', '.join(_FIELDS)}"
_values = attrgetter(*_FIELDS)
_REVIEW, _GROUND_TRUTH, _FURTHER = 1, 2, 4  # the bits of the `review` column


class StoredLabel(NamedTuple):
    item: int
    wording: str
    batch: int | None  # None for a review or a further opinion
    label: Label


class Changes(NamedTuple):
    new: list[Label]
    edited: list[Label]


class Labels:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, labels: Iterable[StoredLabel]) -> Changes:
        """Store the labels that are new or changed."""
        latest = f"""SELECT key, {_COLUMNS} FROM labels WHERE source = ? AND wording = ?
            ORDER BY key DESC LIMIT 1"""
        insert = f"INSERT INTO labels ({_COLUMNS}) VALUES (?, ?, ?, ?{', ?' * len(_FIELDS)})"
        changes = Changes([], [])
        with self.db.writing():
            renames = self.db.events(AnnotatorRenamed)
            for item, wording, batch, label in labels:
                rows = self.db.rows(latest, label.source, wording)
                before = _stored(rows[0], renames).label if rows else None
                if not label.updates(before):
                    continue
                marks = _REVIEW * label.review + _GROUND_TRUTH * label.ground_truth
                marks += _FURTHER * label.further
                self.db.run(insert, item, wording, batch, marks, *_values(label))
                if before is None:
                    changes.new.append(label)
                elif before.content != label.content:
                    changes.edited.append(label)
        return changes

    def rename(self, names: Mapping[str, str]) -> None:
        """Credit the labels stored so far to their annotators' new names."""
        for old, new in names.items():
            last = self.db.value("SELECT max(key) FROM labels")
            self.db.record(AnnotatorRenamed(old, new, last))

    def annotators(self) -> list[str]:
        """Every name that a label has or had, in the order of first use."""
        names = self.db.rows("SELECT annotator FROM labels GROUP BY annotator ORDER BY min(key)")
        return [
            *(name for (name,) in names),
            *(each.new for each in self.db.events(AnnotatorRenamed)),
        ]

    def history(self, run: Run, wordings: Collection[str] | None = None) -> list[StoredLabel]:
        """Every version of the run's labels, in the order stored."""
        sql = f"""SELECT labels.key, {_COLUMNS} FROM labels CROSS JOIN items ON items.key = item
            WHERE run = ?1 AND (?2 IS NULL OR wording IN (SELECT value FROM json_each(?2)))
            ORDER BY labels.key"""
        wanted = None if wordings is None else json.dumps(list(wordings))
        renames = self.db.events(AnnotatorRenamed)
        return [_stored(row, renames) for row in self.db.rows(sql, run.key, wanted)]

    def current(self, run: Run, wordings: Collection[str] | None = None) -> list[StoredLabel]:
        """Each label as last edited, oldest first."""
        latest: dict[tuple[str, str], StoredLabel] = {}
        for stored in self.history(run, wordings):
            latest.pop((stored.label.source, stored.wording), None)
            latest[stored.label.source, stored.wording] = stored
        return list(latest.values())


def _stored(row: tuple[Any, ...], renames: list[AnnotatorRenamed]) -> StoredLabel:
    key, item, wording, batch, marks, *values = row
    label = Label(*values)
    name = label.annotator
    for rename in renames:
        if name == rename.old and key <= (rename.last_label or 0):
            name = rename.new
    label = replace(
        label,
        annotator=name,
        ambiguous=bool(label.ambiguous),
        review=bool(marks & _REVIEW),
        ground_truth=bool(marks & _GROUND_TRUTH),
        further=bool(marks & _FURTHER),
    )
    return StoredLabel(item, wording, batch, label)
