"""Studies that are shared through a real git repository."""

import json
import subprocess

from trueup import Study

_WHO = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]


def git(folder, *arguments):
    ended = subprocess.run(["git", *_WHO, *arguments], cwd=folder, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def commit(study, **options):
    """Sync, and commit all but the data files."""
    synced = study.sync(**options)
    if not (study.path / ".git").exists():
        git(study.path, "init", "-q", "-b", "main")
        (study.path / ".gitignore").write_text("*.csv\n*.jsonl\n")
    git(study.path, "add", "-A")
    git(study.path, "commit", "-q", "--allow-empty", "-m", "Sync")
    return synced


def clone(study, name, *options):
    git(study.path.parent, "clone", "-q", *options, str(study.path), name)
    copy = Study(study.path.parent / name)
    copy.sync()
    return copy


def exchange(first, second):
    """Both commit, and pull from each other. Gives the notes of the first's merge."""
    commit(first), commit(second)
    git(first.path, "pull", "-q", "--no-rebase", "--no-edit", str(second.path), "main")
    notes = commit(first).notes
    git(second.path, "pull", "-q", "--no-rebase", "--no-edit", str(first.path), "main")
    second.sync()
    return notes


def figures(study, run=None):
    """Every figure of the report, without showing a label."""
    from trueup.study.state.question_data import read_question_data
    from trueup.study.state.question_table import question_tables
    from trueup.validation.validate.api import validate_table

    tables = question_tables(read_question_data(study, study.run(run), study.questions()))
    return [json.loads(validate_table(each.table, seed=0).to_json()) for each in tables]


def files_with(folder, text):
    """The files under the folder, git's own aside, whose bytes hold the text."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return sorted(str(p.relative_to(folder)) for p in files if text.encode() in p.read_bytes())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
