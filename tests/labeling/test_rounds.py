"""A study's rounds on their way to people and back."""

import json

import pandas as pd
import pytest
from support.studies import add, items, make_study
from support.studio import Annotator, project_id

from trueup.core.errors import InputError

FRAME = items(100).assign(secret="hidden column", why="the judge's reason")


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    made = make_study(tmp_path)
    add(made, FRAME.drop(columns="truth"), judge="gpt", reason="why")
    return made


def wanted(study, **options):
    """How many annotators each task on a fresh sheet wants."""
    study.push(sheet=(sheet := study.path / "sheet.csv"), **options)
    table = pd.read_csv(sheet)
    return list(table.get("annotators wanted", [1] * len(table)))


def test_a_push_with_no_server_leaves_the_round_unsent(study):
    study.sample(5)
    with pytest.raises(InputError, match="no Label Studio to use yet"):
        study.push()
    assert study.status().next == "trueup push"


def test_overlap_reaches_open_rounds_and_otherwise_the_latest(study):
    first = study.sample(4).ids
    assert wanted(study) == [1, 1, 1, 1]
    study.label(dict.fromkeys(first, "yes"), annotator="simulated-a")
    assert wanted(study, overlap=0.1) == [2]
    study.label({first[0]: "yes"}, annotator="simulated-b")
    study.sample(4)
    assert wanted(study, overlap=0.5) == wanted(study) == [2, 2, 1, 1]
    with pytest.raises(InputError, match="from 0 to 1"):
        wanted(study, overlap=20)


def test_tasks_passed_over_are_counted(study):
    study.sample(6)
    study.push(sheet=(sheet := study.path / "sheet.csv"))
    pd.read_csv(sheet).assign(bad=["yes", "", "", "no", "", ""]).to_csv(sheet, index=False)
    pulled = study.pull(sheet)
    assert (pulled.waiting, pulled.counts) == (4, {"tasks passed over": 2})


def test_a_row_left_half_done_is_named_and_an_export_keeps_the_ambiguous_tick(study):
    ids = study.sample(3).ids
    study.push(sheet=(sheet := study.path / "sheet.csv"))
    cells = {"bad": ["yes", "no", ""], "bad (ambiguous)": ["", "x", ""], "bad (reason)": "hm"}
    pd.read_csv(sheet).assign(**cells).to_csv(sheet, index=False)
    assert "not submitted do not count: row 4 of 'sheet.csv'" in " ".join(
        str(study.pull(sheet)).split()
    )
    assert study.table().set_index("id")["bad.ambiguous"].dropna().to_dict() == {ids[1]: "yes"}


@pytest.mark.real
def test_a_round_goes_out_blind_is_doubled_late_and_is_reviewed(study, studio):
    server = {"url": studio.url, "token": studio.token}
    ann, bo = Annotator(studio), Annotator(studio)
    ids = study.sample(4).ids
    project = project_id(study.push(**server).deliveries[0].place)
    tasks = ann.tasks(project)
    texts = FRAME.set_index("id").loc[list(ids), "text"]
    assert [task["data"]["transcript"] for task in tasks] == [
        [{"role": "text", "content": text}] for text in texts
    ]
    known = json.dumps([tasks, ann.call("GET", f"/api/projects/{project}/")])
    assert not any(word in known for word in ("hidden column", "judge's reason", "gpt"))
    for task in tasks[:3]:
        ann.answer(task, {"bad": "yes"})
    ann.skip(tasks[3])
    assert study.pull(**server).new == 4

    study.push(overlap=0.25, **server)
    offered = bo.call("GET", f"/api/projects/{project}/next")
    assert offered["id"] == tasks[0]["id"]
    bo.answer(offered, {"bad": "no"})
    assert study.pull(**server).counts == {"double labels": 1}

    reviewed = study.review()
    assert (reviewed.ties, reviewed.skips) == (1, 1)
    (review,) = study.push(**server).deliveries
    for task in bo.tasks(project_id(review.place)):
        bo.answer(task, {"bad": "no"})
    assert study.pull(**server).waiting == 0
    truths = study.table().set_index("id").loc[list(ids), "bad.truth"]
    assert list(truths) == ["no", "yes", "yes", "no"]
