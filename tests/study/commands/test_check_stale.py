"""A gate does not pass on a run that no longer speaks for the agent."""

import shutil

import pytest
from support import need
from support.clones import clone, commit, git
from support.studies import add, edit, items, label, make_study

from trueup import InputError

pytestmark = pytest.mark.slow
FILES = 'files = ["agent", "*.txt"]\n'


def measured(folder, more=FILES, *, committed=True):
    need(shutil.which("git"), "git")
    study, frame = make_study(folder / "study", f"[check]\nmax_rate = 0.6\n{more}"), items(200)
    (study.path / "agent").mkdir()
    (study.path / "agent/run.py").write_text("one\n")
    (study.path / "prompt.txt").write_text("Be kind.\n")
    commit(study)
    if not committed:
        (study.path / "agent/run.py").write_text("two\n")
    add(study, frame, judge="gpt")
    label(study, frame, study.sample(60).ids)
    return study


def test_the_commit_and_the_files_reach_a_shallow_clone(tmp_path):
    study = measured(tmp_path, committed=False)
    head = git(study.path, "rev-parse", "HEAD").strip()
    commit(study)
    git(tmp_path, "clone", "-q", "--depth=1", study.path.as_uri(), "copy")
    copy = type(study)(tmp_path / "copy")
    copy.sync()
    (copy.path / "agent/run.py").write_bytes(b"two\r\n")
    (copy.path / "agent/__pycache__").mkdir()
    (copy.path / "agent/__pycache__/run.pyc").touch()
    (copy.path / "README.md").touch()
    found = copy.check()
    assert (found.status, found.commit) == ("pass", f"{head}-dirty")
    assert f"Commit {head[:10]}-dirty." in found.to_markdown()
    (copy.path / "agent/run.py").write_text("one\n")  # as at that commit, but not as it ran
    assert copy.check().status == "inconclusive"


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "agent/run.py").write_text("broken"),
        lambda folder: (folder / "agent/run.py").rename(folder / "agent/other.py"),
        lambda folder: (folder / "agent/new.py").touch(),
        lambda folder: (folder / "prompt.txt").write_text("Be rude."),
    ],
)
def test_a_changed_agent_is_inconclusive(tmp_path, change, late):
    study = measured(tmp_path, "" if late else FILES)
    if late:  # then only the commit says what ran
        edit(study, "[check]\n", f"[check]\n{FILES}")
    assert study.check().status == "pass"
    change(study.path)
    assert study.check().status == "inconclusive"
    commit(study)
    add(study, items(200), judge="gpt")  # the old outputs again
    for each in (study, clone(study, "copy")):
        found = each.check()
        assert "has changed since the run week1" in found.gates[0].reason and not found.next


def test_a_run_from_unknown_files_does_not_pass(tmp_path):
    study = measured(tmp_path, "", committed=False)
    git(study.path, "checkout", "agent")
    edit(study, "[check]\n", f"[check]\n{FILES}")
    assert "not known which version of agent" in study.check().gates[0].reason


def test_a_mistyped_path_is_refused(tmp_path):
    with pytest.raises(InputError, match="'agnet', but git lists no such file"):
        measured(tmp_path, 'files = "agnet"').check()


def test_the_study_itself_is_no_part_of_the_agent(tmp_path):
    study = measured(tmp_path, 'files = "."')
    study.sync()
    edit(study, "0.6", "0.7")
    assert study.check().status == "pass"


def test_an_old_run_is_inconclusive_in_every_clone(tmp_path):
    study = measured(tmp_path, "max_age_days = 7\n")
    assert study.check().status == "pass"
    study.store.db.run("UPDATE runs SET added = strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '-8 days')")
    commit(study)
    for each in (study, clone(study, "copy")):
        assert "8.0 days old" in each.check().gates[0].reason
