"""Second opinions in a real Label Studio."""

import json
import re

import pytest
from support.studies import add, items, make_study
from support.studio import Annotator, project_id

pytestmark = pytest.mark.real
FRAME = items(400, tpr=1, tnr=1)
TRUTH = FRAME.set_index("id")["truth"]
OTHER = {"yes": "no", "no": "yes"}


def work(person, sent, wrong=(), most=None):
    """Press "Label All Tasks", and answer what comes. Gives the ids."""
    done = []
    for project in (project_id(each.place) for each in sent.deliveries):
        while len(done) != most:
            reply = person.http.get(f"/api/projects/{project}/next")
            if reply.status_code == 404:
                break
            task = reply.json()
            assert not any(each["result"] for each in task["annotations"])
            done.append(id := re.search(r"i\d+", task["data"]["transcript"][0]["content"])[0])
            person.answer(task, {"bad": OTHER[TRUTH[id]] if id in wrong else TRUTH[id]})
    return done


def started(tmp_path, studio, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_URL", studio.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.token)
    study = make_study(tmp_path, second_opinions=True)
    add(study, FRAME, judge="gpt")
    return study, study.sample(40).ids


def test_a_check_goes_to_someone_else_and_a_tie_to_a_third(tmp_path, studio, monkeypatch):
    study, ids = started(tmp_path, studio, monkeypatch)
    ann, bob, cy = (Annotator(studio) for _ in range(3))
    sent = study.push()
    work(bob, sent, most=1), work(cy, sent, most=1)
    own = set(work(ann, sent, wrong=ids[::4]))
    due = study.pull().checks
    sent = study.push()
    assert not own & set(work(ann, sent))
    pulled = study.pull()
    assert not pulled.skips and not pulled.counts
    (tmp_path / "export.json").write_text(
        json.dumps(ann.export(project_id(sent.deliveries[0].place)))
    )
    assert not study.pull(tmp_path / "export.json").new
    seconds = set(work(bob, sent))
    assert 0 < len(seconds) <= due
    work(cy, sent), study.pull()
    assert study.status().questions[0].ties == len(slips := seconds & set(ids[::4]) & own) > 0
    sent = study.push()
    assert not slips & {*work(ann, sent), *work(bob, sent)}
    assert slips <= set(work(cy, sent))
    study.pull()
    truths = study.table(with_test=True).set_index("id")["bad.truth"]
    assert truths[list(slips)].tolist() == TRUTH[list(slips)].tolist()


def test_a_check_that_nobody_else_takes_can_be_answered_from_the_list(
    tmp_path, studio, monkeypatch
):
    study, _ = started(tmp_path, studio, monkeypatch)
    ann, gone = Annotator(studio), Annotator(studio)
    work(gone, sent := study.push(), most=1), work(ann, sent), study.pull()
    sent = study.push()
    task = next(t for t in ann.tasks(project_id(sent.deliveries[0].place)) if t["annotations"])
    ann.edit(task["annotations"][0]["id"], {"bad": "yes"})
    assert sent.for_others and study.pull().answers == 1


def test_someone_who_works_alone_gets_their_own_checks(tmp_path, studio, monkeypatch):
    study, ids = started(tmp_path, studio, monkeypatch)
    ann, answers = Annotator(studio), []
    while study.status().step.command == "push":
        answers += work(ann, study.push(), wrong=() if answers else ids[::4])
        assert study.status().step.command == "pull"
        study.pull()
    assert study.status().step.command == "report"
    assert {id for id in ids if answers.count(id) == 3} <= set(ids[::4])
    assert max(map(answers.count, ids)) == 3
