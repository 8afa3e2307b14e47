import pytest
from support.clones import clone, commit, exchange, figures
from support.studies import add, invoke, items, label, make_study

from trueup import InputError


def test_a_rename_keeps_everything_and_merges(tmp_path):
    ann, frame = make_study(tmp_path / "ann"), items(100)
    add(ann, frame, "wek1", judge="gpt")
    add(ann, items(10), "week2")
    ids = ann.sample(30, run="wek1").ids
    commit(ann)
    bo = clone(ann, "bo")
    label(bo, frame, ids, run="wek1")
    before = figures(bo, "wek1")
    assert invoke(ann.path, "rename", "wek1", "week1").stdout.startswith("Renamed the run wek1")
    for name, cause in (("week2", "already a run"), (" ", "not empty")):
        with pytest.raises(InputError, match=cause):
            ann.rename("week1", name)
    add(ann, frame, "wek1")  # the old name is free, even for the same items
    exchange(ann, bo)
    for study in (ann, bo):
        assert list(study.status().runs) == ["week1", "week2", "wek1"]
        assert figures(study, "week1") == before
    assert bo.remove(file="wek1.csv", run="week1", dry_run=True).labels == 30
