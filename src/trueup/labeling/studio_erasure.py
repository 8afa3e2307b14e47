"""Erasing tasks from the study's own Label Studio, whether or not it is running.

Its API would leave the text in the database's free pages and in saved exports.
"""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from trueup.core.errors import TrueupError
from trueup.labeling.bundles import keys_in
from trueup.labeling.form import KEY
from trueup.labeling.studio_files import StudioFiles

_IN = "IN (SELECT value FROM json_each(?))"
_REFERRING = """SELECT t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k
    WHERE t.type = 'table' AND k."table" = ?"""


def erase_tasks(folder: Path, keys: Sequence[str]) -> None:
    """Delete the tasks with their annotations and drafts."""
    data = StudioFiles(folder).data
    if not keys or not (path := data / "label_studio.sqlite3").exists():
        return
    try:
        with closing(sqlite3.connect(path, timeout=60)) as db:
            with db:
                listed, gone = (
                    db.execute(f"SELECT id, json_extract(data, '$.{KEY}') FROM task"),
                    set(keys),
                )
                _delete(
                    db, "task", [id for id, key in listed if gone.intersection(keys_in(str(key)))]
                )
            db.execute("VACUUM")
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("it is in use")
    except sqlite3.Error as error:
        raise TrueupError(
            f"{path} still holds the removed text: {error}. Stop `trueup studio`, and run this "
            "command again."
        ) from None
    for export in (data / "export").glob("*.json"):  # the server keeps a copy of each export
        export.unlink()


def _delete(db: sqlite3.Connection, table: str, ids: list[int]) -> None:
    """Rows, and all rows that refer to them. Django does this in Python, not in the schema."""
    listed = [json.dumps(ids)]
    db.execute(f'DELETE FROM "{table}" WHERE rowid {_IN}', listed)
    for child, column in db.execute(_REFERRING, [table]).fetchall():
        if rows := db.execute(
            f'SELECT rowid FROM "{child}" WHERE "{column}" {_IN}', listed
        ).fetchall():
            _delete(db, child, [id for (id,) in rows])
