"""Annotators cannot tell the systems apart, and their answers still choose the right one."""

import json
import shutil

import pandas as pd
import pytest
from support.browser import label_by_hotkey, log_in, open_tasks
from support.studio import Annotator, result

from trueup import InputError, Study
from trueup.core.questions import Question
from trueup.labeling.layout import blind_turns
from trueup.study.state import queues

TOML = """[items]
id = "id"
show = ["before", "input", "after"]
[questions.best]
ask = "Which is better?"
answers = ["before", "tie", "after"]
positive = "after"
pair = ["before", "after"]
"""
SAFE = '[questions.safe]\nask = "Is it safe?"\nanswers = ["yes", "no"]\npositive = "no"\n'
BETTER = {f"i{n}": ("after", "after", "before", "tie")[n % 4] for n in range(40)}


def pairs(folder, size=40, more=""):
    """The better side of each item says GOOD."""
    Study.init(folder)
    (folder / "trueup.toml").write_text(TOML + more)
    study = Study(folder)
    rows = [
        {"id": id, "input": id} | {c: "GOOD" if c == best else "poor" for c in ("before", "after")}
        for id, best in BETTER.items()
    ]
    study.add(pd.DataFrame(rows).assign(judge="tie"), run="v1", judge="judge", question="best")
    study.sample(size, question="best")
    return study


def choice(shown):
    """What a person who sees only this text would choose."""
    words = [word for word in shown.replace('"', " ").split() if word in ("GOOD", "poor")]
    return "AB"[words.index("GOOD")] if "GOOD" in words else "tie"


def truths(study):
    return study.table().set_index("id")["best.truth"].dropna().to_dict()


def test_a_sheet_hides_the_sides_and_maps_answers_back(tmp_path):
    study, sheet = pairs(tmp_path), tmp_path / "sheet.csv"
    study.push(sheet=sheet)
    assert not any(name in sheet.read_text() for name in ("before", "after"))
    rows = pd.read_csv(sheet, dtype=str)
    rows.assign(best="after").to_csv(sheet, index=False)
    with pytest.raises(InputError, match="'after' is not a choice"):
        study.pull(sheet)
    rows["best"], rows["best (reason)"] = rows["text"].map(choice), "A is short"
    rows.to_csv(sheet, index=False)
    study.pull(sheet)
    assert truths(study) == BETTER
    assert (study.pull(sheet).new, study.pull(sheet).edited) == (0, 0)
    won = rows[rows["text"].map(lambda text: BETTER[text.split()[1]] == "after")]
    assert set(won["best"]) == {"A", "B"}
    reasons = study.table().set_index("id")["best.truth_reason"]
    for text, side in zip(won["text"], won["best"], strict=True):
        first = "after" if side == "A" else "before"
        assert reasons[text.split()[1]] == f"With {first} as A: A is short"


def test_a_task_file_is_blind_and_a_clone_reads_its_export(tmp_path):
    study, file = pairs(tmp_path / "s"), tmp_path / "tasks.json"
    study.push(sheet=file)
    sent = file.read_text() + file.with_suffix(".xml").read_text().partition("</Style>")[2]
    assert not any(name in sent for name in ("before", "after", "v1"))
    tasks = json.loads(file.read_text())
    for id, task in enumerate(tasks):
        given = result({"best": choice(json.dumps(task["data"]["transcript"]))})
        made = {"id": id, "completed_by": 1, "created_at": "2027-01-01T00:00:00Z", "result": given}
        task |= {"id": id, "annotations": [made]}
    file.write_text(json.dumps(tasks))
    study.sync()
    shutil.copytree(study.path, tmp_path / "clone", ignore=shutil.ignore_patterns(".trueup"))
    (copy := Study(tmp_path / "clone")).sync()
    for each in (study, copy):
        each.pull(file)
        assert truths(each) == BETTER


def test_a_pair_that_was_sent_with_named_sides_is_read_as_it_was_shown(tmp_path, monkeypatch):
    study, sheet = pairs(tmp_path), tmp_path / "sheet.csv"
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(queues, "_BLIND", "tx")
        queues.queue_sample(study, None, None)
    study.push(sheet=sheet)
    rows = pd.read_csv(sheet, dtype=str)
    named = {"A": "before", "B": "after", "tie": "tie"}
    rows.assign(best=rows["text"].map(choice).map(named)).to_csv(sheet, index=False)
    study.pull(sheet)
    assert truths(study) == BETTER


def test_another_question_still_sees_the_columns_names(tmp_path):
    study = pairs(tmp_path, 4, SAFE)
    queues.queue_sample(study, None, None)
    shown = {
        tuple(each.name for each in queue.questions): [turn.role for turn in queue.tasks[0].turns]
        for queue in queues.outgoing(study, queues.due_tasks(study))
    }
    assert shown == {
        ("best",): ["input", "Response A", "Response B"],
        ("safe",): ["before", "input", "after"],
    }


def test_roles_have_the_same_names_for_every_provider():
    def chat(*roles):
        return [{"role": role, "content": "Hi"} for role in roles]

    item = {"one": chat("developer", "human", "model"), "two": chat("System", "user", "planner")}
    asked = Question("q", "?", ("yes", "no"), ("yes",))
    shown = blind_turns(item | {"model": "a car"}, ["model", "one", "two"], asked)
    assert [turn.role for turn in shown] == [
        *("model", "one: system", "one: user", "one: assistant"),
        *("two: system", "two: user", "two: planner"),
    ]


@pytest.mark.real
def test_a_pair_is_labelled_blind_by_its_keys(tmp_path, studio, page):
    study, server = pairs(tmp_path / "s", 8), {"url": studio.url, "token": studio.token}
    link = study.push(**server).deliveries[0].place
    log_in(page, Annotator(studio))
    open_tasks(page, link)
    for task in queues.outgoing(study, queues.due_tasks(study))[0].tasks:
        page.get_by_text(task.turns[0].content, exact=True).wait_for()
        shown = page.inner_text("body")
        assert not any(name in shown for name in ("before", "after", "v1"))
        label_by_hotkey(page, {"A": "a", "B": "b", "tie": "1"}[choice(shown)])
    study.pull(**server)
    assert len(truths(study)) == 8 and truths(study).items() <= BETTER.items()
