"""A study that commit b25ff30 made, with the figures that it gave. See format1/make.py."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.clones import clone, commit, figures

from trueup import Study
from trueup.data.store.events import Migration

FIXTURE = Path(__file__).parent / "format1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


@pytest.fixture
def old(tmp_path):
    folder = tmp_path / "study"
    shutil.copytree(FIXTURE, folder, ignore=shutil.ignore_patterns("make.py", "store.sql"))
    (folder / ".trueup").mkdir()
    with closing(sqlite3.connect(folder / ".trueup" / "store.sqlite")) as db:
        db.executescript((FIXTURE / "store.sql").read_text())
    return Study(folder)


def has_the_released_figures(study):
    for run, expected in EXPECTED.items():
        (status,) = json.loads(study.status(run=run).to_json())["questions"]
        (released,) = expected["status"]
        for judge in status["judges"]:
            assert judge.pop("sample") is None
        assert {name: status[name] for name in released} == released
        (now,) = figures(study, run)
        for name in ("raw_rate", "rate", "tpr", "tnr"):
            assert now[name]["value"] == pytest.approx(expected[name]["value"], abs=1e-6), name


def test_format_1_opens_whole(old):
    has_the_released_figures(old)
    assert old.store.db.value("PRAGMA user_version") == 2
    assert [e.name for e in old.store.db.events(Migration)][1:] == ["sharing"]
    with pytest.raises(sqlite3.IntegrityError, match="never deleted"):
        old.store.db.run("DELETE FROM labels")


@pytest.mark.slow
def test_format_1_can_be_shared_and_corrected(old):
    tables = ("runs", "items", "records", "judges", "members", "queues", "tasks", "labels")
    before = {table: old.store.sharing.rows(table) for table in tables}
    commit(old)
    for table in set(tables) - {"judges"}:  # whose times move up by the new step
        assert old.store.sharing.rows(table) == before[table], table
    fresh = clone(old, "fresh")
    for study in (old, fresh):
        has_the_released_figures(study)
    week2 = figures(old, "week2")
    old.remove(run="week1", yes=True)
    assert figures(old, "week2") == week2
