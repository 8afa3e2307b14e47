import os
import subprocess
from pathlib import Path

import pytest
from support.studies import add, items, make_study

from trueup import InputError, Study, TrueupError
from trueup.data.store.migrations import MIGRATIONS


def untracked(folder):
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    command = ["git", "ls-files", "--others", "--exclude-standard"]
    listed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return {name for name in listed.stdout.splitlines() if not name.endswith(".gitignore")}


@pytest.mark.slow
def test_the_store_and_pages_stay_out_of_git(tmp_path):
    (tmp_path / ".gitignore").write_text("*.pyc")
    (tmp_path / "a.pyc").touch()
    (tmp_path / "pages").mkdir()
    study = make_study(tmp_path)
    add(study, items(40), judge="gpt", human="truth")
    for page in ("report.html", "report.html", "pages/week [1].html"):
        study.report(html=tmp_path / page)
    assert untracked(tmp_path) == {"trueup.toml", "week1.csv"}
    assert (tmp_path / ".gitignore").read_text().count("report.html") == 1


def test_a_study_from_an_earlier_version_leaves_git_too(tmp_path):
    add(study := make_study(tmp_path), items(5))
    (study.private / ".gitignore").unlink()
    (tmp_path / "report.html").touch()
    Study(tmp_path).status()
    assert untracked(tmp_path) == {"trueup.toml", "week1.csv"}


def test_a_study_is_found_from_a_folder_inside_it(tmp_path, monkeypatch):
    make_study(tmp_path)
    (inner := tmp_path / "data" / "march").mkdir(parents=True)
    monkeypatch.chdir(inner)
    items(5).to_csv("week.csv", index=False)
    Study().add("week.csv")
    Study().export("all.csv")
    assert Study().path == tmp_path and (inner / "all.csv").exists()
    with pytest.raises(InputError, match="is not a study"):
        Study(inner)


@pytest.fixture
def read_only(tmp_path, monkeypatch):
    """A study that `os.access` calls read-only, since modes do not bind root. Nothing changes."""
    study = make_study(tmp_path / "study")
    add(study, items(60), judge="gpt", human="truth")
    study.store.db.run("PRAGMA wal_checkpoint(TRUNCATE)")
    monkeypatch.setattr(os, "access", lambda path, _: not Path(path).is_relative_to(study.path))

    def contents():
        files = (path for path in study.path.rglob("*") if not path.name.endswith("-shm"))
        return {path: path.read_bytes() for path in files if path.is_file()}

    before = contents()
    yield study.path
    assert contents() == before


@pytest.mark.parametrize("older", [False, True])
def test_a_read_only_study_can_be_read(read_only, tmp_path, monkeypatch, older):
    if older:
        monkeypatch.setitem(MIGRATIONS, "notes", ("ALTER TABLE runs ADD COLUMN note TEXT",))
    study = Study(read_only)
    assert study.read_only and list(study.status().runs) == ["week1"]
    assert study.export(tmp_path / "all.csv").withheld == 60  # showing them cannot be recorded
    with pytest.raises(InputError, match="read-only"):
        study.table(with_test=True)
    with pytest.raises(TrueupError, match="writable copy") as refused:
        study.add(items(3), run="week2")
    assert refused.value.exit_code == 4
