"""Adding a file whose items the study already knows: from record/, or because they were removed."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from trueup.core.questions import digest
from trueup.data.contents import content_hash, has_text
from trueup.data.fields import NO_TEXT, field
from trueup.data.record.columns import hashed
from trueup.data.store.items import Run
from trueup.data.transcripts import text
from trueup.data.values import Record, Row
from trueup.study.state.without_text import data_files, record_columns
from trueup.study.workspace import Workspace

ERASED = "erased"  # the kind of event that keeps a removed item out of its run


def run_awaiting(study: Workspace, file: Path) -> str | None:
    """The run that lacks the text of a file of this name, if only one does."""
    runs = study.store.items.runs() if study.store.sharing.lacks_text() else []
    found = [run for run in runs if file.name in (Path(f).name for f in data_files(study, run))]
    return found[0].name if len(found) == 1 else None


def erased_name(id: str | None, content: str) -> str:
    """Knows an item again, without its id, which may itself be personal."""
    return digest("erased", id, content)


def without_erased(
    study: Workspace, run: str, rows: Callable[[], Iterator[Row]]
) -> Callable[[], Iterator[Row]]:
    """The rows, less those of items that `remove --item` took out of the run."""
    events = [e.detail for e in study.store.db.events(ERASED) if e.detail["run"] == run]
    names, shows = {e["name"] for e in events}, {tuple(e["show"]) for e in events}
    column = study.settings.items.id

    def is_erased(record: Record) -> bool:
        id = text(field(record, column)).strip() if column else None
        return any(erased_name(id, content_hash(record, show)) in names for show in shows)

    return (lambda: (row for row in rows() if not is_erased(row[1]))) if events else rows


def recorded_hash(study: Workspace, run: Run) -> Callable[[Record], bytes] | None:
    """If the run lacks text, what matches rows that have no id to its items."""
    if not (lacking := study.store.items.without_text(run)):
        return None
    stored = study.store.items.get([key := max(lacking)])[key].record
    show = json.loads(list(stored[NO_TEXT]["content"])[-1])
    return lambda record: content_hash(record, show).encode()


class TextCheck:
    """Checks that a row is the item that record/ describes."""

    def __init__(self, study: Workspace) -> None:
        self.columns = record_columns(study)

    def difference(self, stored: Record, given: Record) -> str | None:
        """The columns that differ, if any."""
        assert not has_text(stored)
        for key, content in stored[NO_TEXT]["content"].items():
            if content_hash(given, show := json.loads(key)) != content:
                return ", ".join(show)
        for name in stored.keys() - {NO_TEXT}:
            value = field(given, name)
            forms = (text(value), text(self.columns.value(name, value)), hashed(value))
            if text(stored[name]) not in forms:
                return name
        return None
