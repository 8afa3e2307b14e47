"""Taking a removed item out of the sheets and Label Studio files in a folder."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from trueup.core.errors import InputError
from trueup.core.questions import fold
from trueup.data import archives
from trueup.data.drafts import replacing, write_text
from trueup.data.fields import field
from trueup.data.files import read_rows, read_text
from trueup.data.spreadsheets import write_table
from trueup.labeling import form
from trueup.labeling.annotators import named_in
from trueup.labeling.columns import TASK, TEXT


def erase_rows(files: Iterable[Path], tasks: Collection[str]) -> list[Path]:
    """Empty these tasks' rows. A name stays, because it also holds for the rows below it.

    Gives the files that name one of the tasks, but cannot be read.
    """
    keys = {str(fold(task)) for task in tasks}
    erasers = {".csv": _table, ".tsv": _table, ".xlsx": _workbook, ".json": _tasks}
    unread = []
    for path in files if keys else ():
        try:
            if erase := erasers.get(path.suffix.lower()):
                erase(path, keys)
        except (InputError, json.JSONDecodeError):
            unread += [path] if _names_any(path, keys) else []
    return unread


def _names_any(path: Path, keys: set[str]) -> bool:
    with suppress(InputError, OSError):
        if path.suffix.lower() == ".xlsx":
            with archives.opened(path) as book:
                held = b"".join(map(book.read, book.namelist()))
        else:
            held = path.read_bytes().replace(b"\0", b"")  # as UTF-16 has them
        return any(key.encode() in held for key in keys)
    return False


def _rows(path: Path, keys: set[str]) -> list[Mapping[str, object]]:
    """All rows, if it is a sheet that has one of the tasks."""
    first = next(read_rows(path))[1]
    ours = all(isinstance(field(first, name), str) for name in (TASK, TEXT))
    if ours and any(fold(field(row, TASK)) in keys for _, row in read_rows(path)):
        return [row for _, row in read_rows(path)]
    return []


def _table(path: Path, keys: set[str]) -> None:
    import pandas as pd

    def emptied(row: Mapping[str, object]) -> Mapping[str, object]:
        return {header: value for header, value in row.items() if named_in({header: value})}

    if rows := _rows(path, keys):
        kept = [emptied(row) if fold(field(row, TASK)) in keys else row for row in rows]
        write_table(pd.DataFrame(kept, columns=list(rows[0]), dtype=object), path)


def _workbook(path: Path, keys: set[str]) -> None:
    """Cell by cell, which keeps the layout and the lists of answers."""
    from openpyxl import load_workbook

    if not (rows := _rows(path, keys)):
        return
    names, book = {named_in(row) for row in rows}, load_workbook(path)
    for cells in (cells for sheet in book for cells in sheet.iter_rows()):
        if any(fold(cell.value) in keys for cell in cells):
            for cell in (cell for cell in cells if cell.value is not None):
                cell.comment, cell.value = None, cell.value if fold(cell.value) in names else None
    with replacing(path) as draft:
        book.save(draft)


def _tasks(path: Path, keys: set[str]) -> None:
    """A file to import into Label Studio, or an export from it."""
    named = re.compile(rf'"{form.KEY}":\s*"[\w+]*?\b({"|".join(map(re.escape, keys))})\b')
    if named.search(text := read_text(path)) and isinstance(tasks := json.loads(text), list):
        kept = [task for task in tasks if not named.search(json.dumps(task))]
        write_text(path, json.dumps(kept, ensure_ascii=False))
