"""The store's format, as named steps. A released step is never edited: add another.

The format version is the number of steps applied.
"""

import json

from trueup.data import binary
from trueup.data.transcripts import turns


def has_attachment(record: str, definition: str) -> bool:
    """For SQL: whether a judge's columns of an item hold an image, sound or file."""
    shown = turns(json.loads(record), json.loads(definition).get("show", ()))
    return any(turn.attachments for turn in shown)


def had_binary_as_text(record: str, definition: str) -> bool:
    """For SQL: whether a judge's columns of an item hold binary data outside a content block."""
    if not binary.in_text(record):
        return False
    item, show = json.loads(record), json.loads(definition).get("show", ())
    return turns(item, show) != turns(item, show, binary_as_text=True)


MIGRATIONS: dict[str, tuple[str, ...]] = {
    "first-format": (
        # Steps that are recorded. Their ids are also the study's clock.
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY, kind TEXT NOT NULL, detail TEXT NOT NULL,
            at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')))""",
        """CREATE TABLE runs (
            key INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, items INTEGER NOT NULL DEFAULT 0,
            added TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')))""",
        """CREATE TABLE items (
            key INTEGER PRIMARY KEY, run INTEGER NOT NULL, id TEXT NOT NULL,
            file INTEGER NOT NULL, UNIQUE (run, id))""",
        "CREATE INDEX items_in_order ON items (run)",
        # Apart from `items`, so that listing a run does not read its text.
        "CREATE TABLE records (item INTEGER PRIMARY KEY, record TEXT NOT NULL)",
        """CREATE TABLE judges (
            key INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE, question TEXT NOT NULL,
            wording TEXT NOT NULL, name TEXT NOT NULL, model TEXT, definition TEXT NOT NULL,
            made INTEGER NOT NULL REFERENCES events)""",
        """CREATE TABLE verdicts (
            judge INTEGER NOT NULL, run INTEGER NOT NULL, item INTEGER NOT NULL, answer TEXT,
            probabilities TEXT, category TEXT, cause TEXT, price REAL, paid REAL,
            reason TEXT NOT NULL, UNIQUE (judge, run, item))""",
        "CREATE INDEX unjudged ON verdicts (judge, run, cause) WHERE answer IS NULL",
        """CREATE TABLE batches (
            key INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, sampling TEXT NOT NULL,
            items INTEGER NOT NULL, judges TEXT NOT NULL, made INTEGER NOT NULL REFERENCES events,
            inclusions BLOB)""",
        """CREATE TABLE members (
            batch INTEGER NOT NULL REFERENCES batches, item INTEGER NOT NULL REFERENCES items,
            place INTEGER NOT NULL, PRIMARY KEY (batch, item))""",
        "CREATE TABLE parts (item INTEGER PRIMARY KEY REFERENCES items, part TEXT NOT NULL)",
        """CREATE TABLE queues (
            key TEXT PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs,
            batch INTEGER REFERENCES batches, title TEXT NOT NULL, questions TEXT NOT NULL)""",
        """CREATE TABLE tasks (
            key TEXT PRIMARY KEY, queue TEXT NOT NULL REFERENCES queues,
            item INTEGER NOT NULL REFERENCES items, annotators INTEGER NOT NULL)""",
        """CREATE TABLE labels (
            key INTEGER PRIMARY KEY, item INTEGER NOT NULL REFERENCES items,
            wording TEXT NOT NULL, batch INTEGER REFERENCES batches, task TEXT NOT NULL,
            question TEXT NOT NULL, annotator TEXT NOT NULL, answer TEXT, source TEXT NOT NULL,
            reason TEXT NOT NULL, category TEXT, ambiguous INTEGER NOT NULL, seconds REAL,
            at TEXT NOT NULL, review INTEGER NOT NULL)""",
        "CREATE INDEX labels_by_source ON labels (source, wording)",
        """CREATE TRIGGER labels_are_never_changed BEFORE UPDATE ON labels
            BEGIN SELECT raise(ABORT, 'labels are never changed'); END""",
        """CREATE TRIGGER labels_are_never_deleted BEFORE DELETE ON labels
            BEGIN SELECT raise(ABORT, 'labels are never deleted'); END""",
    ),
    "sharing": (
        # A compressed copy of each file of record/ that the store has merged.
        """CREATE TABLE changes (
            name TEXT NOT NULL, file TEXT NOT NULL, body BLOB NOT NULL,
            PRIMARY KEY (name, file))""",
        # What every clone calls a row of a table. `recorded` is empty until record/ has the row.
        """CREATE TABLE uids (
            kind TEXT NOT NULL, key NOT NULL, uid TEXT NOT NULL, recorded TEXT NOT NULL,
            PRIMARY KEY (kind, key)) WITHOUT ROWID""",
        "ALTER TABLE verdicts ADD COLUMN recorded INTEGER NOT NULL DEFAULT 0",
        "CREATE TABLE items_without_text (item INTEGER PRIMARY KEY)",
        "CREATE INDEX events_by_kind ON events (kind)",
        # Values that belong to this copy of the study alone.
        "CREATE TABLE local (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "DROP TRIGGER labels_are_never_deleted",
        """CREATE TRIGGER labels_are_never_deleted BEFORE DELETE ON labels
            WHEN NOT EXISTS (SELECT 1 FROM local WHERE name = 'deleting')
            BEGIN SELECT raise(ABORT, 'labels are never deleted'); END""",
        # Earlier judges were given the text "[image]" or "[audio]", and not the thing itself.
        """WITH held (item, record) AS MATERIALIZED (SELECT item, record FROM records
            WHERE record LIKE '%image%' OR record LIKE '%audio%' OR record LIKE '%video%'
            OR record LIKE '%file%' OR record LIKE '%document%' OR record LIKE '%blob%'
            OR record LIKE '%uri%' OR record LIKE '%inline%' OR record LIKE '%;base64,%')
        UPDATE verdicts SET answer = NULL, probabilities = NULL, category = NULL, reason = '',
            cause = 'judged without its image or file'
        WHERE answer IS NOT NULL AND (judge, item) IN (
            SELECT key, item FROM judges, held
            WHERE model IS NOT NULL AND has_attachment(record, definition))""",
    ),
    "branches": (
        # Text and reasons of rows that were removed, or that only another branch has.
        "CREATE TABLE kept_records (uid TEXT PRIMARY KEY, record TEXT NOT NULL)",
        "CREATE TABLE kept_values (pair TEXT NOT NULL)",
        """INSERT INTO local SELECT 'record', coalesce(group_concat(name, ' '), '')
            FROM (SELECT DISTINCT name FROM changes)""",
        # Models were given such data as text. A verdict in record/ stands, as it does in clones.
        """UPDATE verdicts SET answer = NULL, probabilities = NULL, category = NULL, reason = '',
            cause = 'judged without its image or file'
        WHERE answer IS NOT NULL AND NOT recorded AND EXISTS (
            SELECT 1 FROM judges, records WHERE key = judge AND records.item = verdicts.item
            AND model NOT LIKE 'python:%' AND model NOT LIKE '%.py:%'
            AND had_binary_as_text(record, definition))""",
    ),
}
