"""One checkout with several branches."""

import shutil

import pytest
from support.clones import clone, commit, figures, files_with, git
from support.studies import add, edit, invoke, items, label, make_study, printed

from trueup.study.state.leakage.seen import leakage
from trueup.study.state.question_data import QuestionData

pytestmark = pytest.mark.slow
FRAME, OTHER = items(60), items(40, first=100, seed=1)
SECRET = "Zebulon Quackenbush"


@pytest.fixture
def study(tmp_path):
    """It has v1 on main, and is on a new branch."""
    study = make_study(tmp_path / "ann")
    add(study, FRAME, "v1", judge="gpt")
    label(study, FRAME, study.sample(20).ids)
    commit(study)
    git(study.path, "checkout", "-qb", "side")
    return study


def checkout(study, *branch):
    git(study.path, "checkout", "-q", *branch)


def labels(study):
    return {run: study.status(run=run).questions[0].labels for run in study.status().runs}


def sync_writes_nothing(study):
    assert (study.sync().written, git(study.path, "status", "--porcelain")) == ({}, "")


def test_each_branch_shows_its_own_work_with_its_text_and_reasons(study):
    on_main = figures(study)
    add(study, OTHER.assign(why="It is so."), "v2", judge="gpt", reason="why")
    ids = study.sample(10).ids
    label(study, OTHER, ids, reasons=dict.fromkeys(ids, "I read it."))
    commit(study)
    on_side, rows = figures(study), [study.store.sharing.rows(t) for t in ("labels", "verdicts")]
    checkout(study, "main")
    assert list(printed(study.path, "status")["runs"]) == ["v1"]  # with no sync
    assert figures(study) == on_main
    assert "--restore" in study.sync().notes[0]
    sync_writes_nothing(study)
    checkout(study, "side")
    assert study.table()["text"].tolist() == OTHER["text"].tolist()
    assert [study.store.sharing.rows(table) for table in ("labels", "verdicts")] == rows
    assert figures(study) == on_side


def test_a_second_branch_does_not_follow_the_first(study):
    add(study, OTHER, "bad", judge="gpt")
    commit(study)
    checkout(study, "-b", "good", "main")
    add(study, items(30, first=200), "good", judge="gpt")
    commit(study)
    assert list(clone(study, "ci").status().runs) == ["v1", "good"]
    checkout(study, "side")
    sync_writes_nothing(study)
    assert list(study.status().runs) == ["v1", "bad"]
    git(study.path, "merge", "-q", "--no-edit", "good")
    assert set(study.status().runs) == {"v1", "bad", "good"}


@pytest.mark.parametrize("synced", [False, True])
def test_new_work_goes_along_if_it_can_and_else_waits(study, synced):
    """A change that is not committed stays in record/ through a checkout."""
    waiting = study.sample(5).ids
    commit(study)
    git(study.path, "branch", "-f", "main")
    add(study, OTHER.assign(second=OTHER["gpt"]), "v2", judge="second")
    commit(study)
    label(study, OTHER, study.sample(10).ids)
    label(study, FRAME, waiting, run="v1")
    add(study, (third := items(30, first=200)).assign(second=third["gpt"]), "v3", judge="second")
    label(study, third, study.sample(8).ids)
    before = figures(study)
    if synced:
        study.sync()
    checkout(study, "main")
    assert labels(study) == {"v1": 25, "v3": 8}
    assert study.status().unrecorded_labels == 13
    assert commit(study).written["labels"] == 13
    assert figures(clone(study, "ci")) == figures(study) == before
    checkout(study, "side")
    assert labels(study) == {"v1": 25, "v2": 10, "v3": 8}
    commit(study)
    git(study.path, "merge", "-q", "--no-edit", "main")
    assert labels(study) == labels(clone(study, "merged")) == {"v1": 25, "v2": 10, "v3": 8}


def test_a_sample_of_items_that_only_one_branch_has_stays_there(study):
    add(study, OTHER, "more", run="v1", judge="gpt")
    commit(study)
    study.sample(30)
    checkout(study, "main")
    assert (study.status().items, study.status().sampled) == (60, 20)
    checkout(study, "side")
    assert (study.status().items, study.status().sampled) == (100, 50)


def test_the_samples_of_two_branches_both_count(study):
    label(study, FRAME, study.sample(10).ids)
    commit(study)
    checkout(study, "main")
    label(study, FRAME, study.sample(12).ids)
    commit(study)
    git(study.path, "merge", "-q", "--no-edit", "side")
    study.sync()
    assert [batch.sampling for batch in study.store.batches.of(study.run())] == ["sample"] * 3


def test_a_removal_and_a_rename_stay_on_their_branch(study):
    before = figures(study)
    study.rename("v1", "first")
    study.remove(run="first", yes=True)
    commit(study)
    checkout(study, "main")
    git(study.path, "branch", "-D", "side")
    sync_writes_nothing(study)
    assert figures(study, "v1") == before
    assert study.table()["text"].tolist() == FRAME["text"].tolist()


def test_the_settings_of_one_branch_are_not_applied_to_another(study):
    edit(study, 'show = ["text"]', 'show = ["said"]')
    study.remove(run="v1", yes=True)
    add(study, OTHER.rename(columns={"text": "said"}), "v2", judge="gpt")
    commit(study)
    for branch in ("main", "side"):
        checkout(study, branch)
        sync_writes_nothing(study)


def test_an_erasure_holds_on_every_branch(study):
    frame = OTHER.assign(text=OTHER["text"].mask(OTHER["id"] == "i107", f"I am {SECRET}"))
    study.add(frame, run="v2", judge="gpt")
    commit(study, with_text=True)
    checkout(study, "main")
    study.remove(item="i107")  # which only the other branch has
    assert files_with(study.path, SECRET) == []
    commit(study)
    checkout(study, "side")
    assert study.status().runs == {"v1": 60, "v2": 39}
    commit(study)
    assert files_with(study.path, SECRET) == []
    assert clone(study, "ci").status().runs == {"v1": 60, "v2": 39}


def test_labels_seen_on_one_branch_are_seen_on_all(study):
    study.disagreements()
    commit(study)
    checkout(study, "main")
    sync_writes_nothing(study)
    add(study, FRAME.assign(tuned=FRAME["truth"]), "v1", judge="tuned")
    commit(study)
    for each in (study, clone(study, "ci")):
        record = QuestionData(each, each.question(), each.run())
        assert [bool(leakage(record, judge).items) for judge in record.versions] == [False, True]


def test_restore_brings_back_a_deleted_branch(study):
    add(study, OTHER, "v2", judge="gpt")
    commit(study)
    checkout(study, "main")
    git(study.path, "branch", "-D", "side")
    assert invoke(study.path, "sync", "--restore").returncode == 0
    commit(study)
    assert list(clone(study, "ci").status().runs) == ["v1", "v2"]


@pytest.mark.parametrize("deleted", [["record"], ["record", ".git"]])
def test_a_deleted_record_is_written_again(study, deleted):
    for name in deleted:
        shutil.rmtree(study.path / name)
    assert labels(study) == {"v1": 20}
    assert study.sync().rewritten == 1
