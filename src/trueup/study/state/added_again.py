"""Adding a file whose items the study already knows: from record/, or because they were removed."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from trueup.data.contents import content_hash, has_text
from trueup.data.fields import MISSING, NO_TEXT, field
from trueup.data.record.columns import hashed
from trueup.data.record.removals import erased_id
from trueup.data.store.events import ItemErased
from trueup.data.store.items import Run
from trueup.data.transcripts import text
from trueup.data.values import Record, Row
from trueup.report.format import count
from trueup.study.state.without_text import data_files, record_columns
from trueup.study.workspace import Workspace


def run_awaiting(study: Workspace, file: Path) -> str | None:
    """The run that lacks the text of a file of this name, if only one does."""
    runs = study.store.items.runs() if study.store.sharing.lacks_text() else []
    found = [run for run in runs if file.name in (Path(f).name for f in data_files(study, run))]
    return found[0].name if len(found) == 1 else None


class WithoutErased:
    """A file's rows, less those of items that `remove --item` erased."""

    def __init__(self, study: Workspace, run: str, rows: Callable[[], Iterator[Row]]) -> None:
        self.rows, self.settings, self.left_out = rows, study.settings.items, set[int]()
        self.erased: dict[str | None, list[ItemErased]] = defaultdict(list)
        for event in study.store.db.events(ItemErased):
            if event.run in (None, run):
                self.erased[event.id].append(event)

    def __call__(self) -> Iterator[Row]:
        return filter(self._stays, self.rows()) if self.erased else self.rows()

    @property
    def notes(self) -> tuple[str, ...]:
        note = f"Left out {count(len(self.left_out), 'row')} that `trueup remove --item` erased."
        return (note,) if self.left_out else ()

    def _stays(self, row: Row) -> bool:
        (number, record), column = row, self.settings.id
        id = erased_id(text(field(record, column)).strip()) if column else None
        by_content = self.erased.get(None, ())
        if (id and id in self.erased) or any(_shows(record, each) for each in by_content):
            self.left_out.add(number)
            return False
        return True


def _shows(record: Record, erased: ItemErased) -> bool:
    """A file of verdicts or labels may hold just the ids."""
    bare = all(field(record, name, MISSING) is MISSING for name in erased.show)
    return not bare and content_hash(record, erased.show) == erased.content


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
