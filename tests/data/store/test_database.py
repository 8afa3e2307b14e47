import json
import sqlite3

import pytest
from support.studies import add, items, make_study

from trueup import InputError, Study, TrueupError
from trueup.data.store import Store
from trueup.data.store.events import Migration
from trueup.data.store.items import as_stored, encode
from trueup.data.store.migrations import MIGRATIONS


@pytest.fixture
def study(tmp_path):
    made = make_study(tmp_path)
    add(made, items(5))
    return made


def test_a_later_migration_runs_once_and_keeps_the_study(study, monkeypatch):
    monkeypatch.setitem(MIGRATIONS, "notes", ("ALTER TABLE runs ADD COLUMN note TEXT",))
    assert [Study(study.path).run().items for _ in range(2)] == [5, 5]
    assert [event.name for event in study.store.db.events(Migration)] == [*MIGRATIONS]


def test_a_failed_migration_changes_nothing(study, monkeypatch):
    monkeypatch.setitem(MIGRATIONS, "broken", ("DROP TABLE records", "NOT SQL"))
    with pytest.raises(sqlite3.OperationalError):
        Study(study.path).run()
    monkeypatch.undo()
    assert len(Study(study.path).table()) == 5


def test_a_store_from_a_newer_version_is_refused(study):
    study.store.db.run(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    with pytest.raises(InputError, match="newer trueup"):
        Study(study.path).status()


def test_a_damaged_store_gives_the_fix(tmp_path):
    study = make_study(tmp_path)
    (study.private / "store.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(TrueupError, match="damaged"):
        study.status()


def test_a_record_is_read_as_it_was_given(tmp_path):
    deep = json.loads("[" * 150 + "]" * 150)
    numbers = [10**40 + 1, -(2**63) - 1, 1e-7, 0.1 + 0.2, 5e-324, 1.7e308, 3.0, True]
    record = {"\0own": '\x1f\u2028é😀"\\', "": None, "numbers": numbers, "deep": deep}
    items = Store(tmp_path / "store.sqlite").items
    items.add(items.open_run("week"), [(1, "a", as_stored(record)), (2, "b", encode(record))])
    (run,) = items.runs()
    found = [*items.records(run), *(item.record for item in items.stream(run))]
    assert list(map(repr, found)) == [repr(record)] * 4
