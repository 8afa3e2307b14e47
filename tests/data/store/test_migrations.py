"""Studies that releases made, with the figures that they gave. See each folder's make.py."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.clones import clone, commit, contents, figures
from support.studies import SETTLED, edit

from trueup import Study
from trueup.data.store.events import Migration

FORMAT_1, FORMAT_2 = (Path(__file__).parent / name for name in ("format1", "format2"))
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())


def copied(fixture, folder, *, store=True):
    shutil.copytree(fixture, folder, ignore=shutil.ignore_patterns("make.py", "store.sql"))
    settings = folder / "trueup.toml"
    settings.write_text(SETTLED + settings.read_text())  # as the releases took their labels
    if store:
        (folder / ".trueup").mkdir()
        with closing(sqlite3.connect(folder / ".trueup" / "store.sqlite")) as db:
            db.executescript((fixture / "store.sql").read_text())
    return Study(folder)


@pytest.fixture
def old(tmp_path):
    return copied(FORMAT_1, tmp_path / "study")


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
    assert old.store.db.value("PRAGMA user_version") == 3
    assert [e.name for e in old.store.db.events(Migration)][1:] == ["sharing", "branches"]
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


def released_rows(table):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript((FORMAT_2 / "store.sql").read_text())
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(f"SELECT * FROM {table} ORDER BY rowid")]


def has_format_2_figures(study):
    for run, expected in json.loads((FORMAT_2 / "expected.json").read_text()).items():
        (status,) = study.status(run=run).questions
        assert {name: getattr(status, name) for name in expected["status"]} == expected["status"]
        (now,) = figures(study, run)
        for name in ("raw_rate", "rate", "tpr", "tnr"):
            assert now[name]["value"] == pytest.approx(expected[name]["value"], abs=1e-6), name


@pytest.mark.parametrize("record", [True, False])
def test_format_2_opens_whole(tmp_path, record):
    study = copied(FORMAT_2, tmp_path / "study")
    if not record:
        shutil.rmtree(study.path / "record")
    has_format_2_figures(study)
    assert not study.sync().written
    for table in ("runs", "items", "records", "verdicts", "members", "queues", "tasks", "labels"):
        assert study.store.sharing.rows(table) == released_rows(table), table
    assert len(list((study.path / "record").glob("*/index.jsonl"))) == len(
        study.store.sharing.names()
    )


@pytest.mark.parametrize("fixture", [FORMAT_1, FORMAT_2])
def test_a_released_study_gets_its_second_opinions(tmp_path, fixture):
    study = copied(fixture, tmp_path / "study")
    edit(study, SETTLED, "")
    before = study.store.sharing.rows("labels")
    assert study.status().next == "trueup push"
    assert study.push(sheet=tmp_path / "checks.csv").deliveries[0].added
    assert study.store.sharing.rows("labels") == before


def test_a_record_of_format_2_merges_to_the_same_rows(tmp_path):
    study = copied(FORMAT_2, tmp_path / "study", store=False)
    record = contents(study.path / "record")
    assert not study.sync().written

    def shared(rows):
        """Reasons are not in the record, and times count this store's own migrations."""
        own = ("reason", "made", "id", "definition")
        rows = (row for row in rows if row.get("kind") not in ("migration", "unordered"))
        return [{k: v for k, v in row.items() if k not in own or "file" in row} for row in rows]

    tables = ("runs", "items", "judges", "verdicts", "batches", "members", "parts", "queues")
    for table in (*tables, "tasks", "labels", "events"):
        assert shared(study.store.sharing.rows(table)) == shared(released_rows(table)), table
    has_format_2_figures(study)
    assert "are the same" in str(study.sync())
    assert contents(study.path / "record") == record


def test_a_removal_of_format_2_can_be_undone(tmp_path):
    study = copied(FORMAT_2, tmp_path / "study")
    back = study.remove(undo=True)
    assert (back.runs, back.items, back.labels) == (("wrong",), 5, 2)
