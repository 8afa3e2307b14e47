"""Second opinions in a real Label Studio."""

import json
import re
from types import SimpleNamespace

import pytest
from support.studies import add, items, make_study
from support.studio import Annotator, project_id

from trueup.study.commands import audit

pytestmark = pytest.mark.real
FRAME = items(400, tpr=1, tnr=1)
TRUTH = FRAME.set_index("id")["truth"]
OTHER = {"yes": "no", "no": "yes"}


def work(person, sent, wrong=(), most=None):
    """Press "Label All Tasks" at a link or those of a push, and answer. Gives the ids."""
    done = []
    links = [sent] if isinstance(sent, str) else [each.place for each in sent.deliveries]
    for project in map(project_id, links):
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
    for counts in (False, True):  # by the second time, the colleague seems to have left
        sent = study.push()
        tasks = ann.tasks(project_id(sent.deliveries[-1].place))
        task = next(
            t for t in tasks if t["annotations"] and t["annotations"][0]["completed_by"] == ann.id
        )
        id = task["data"]["transcript"][0]["content"].split()[0]
        ann.edit(task["annotations"][0]["id"], {"bad": TRUTH[id]})
        assert sent.for_others and study.pull().answers == 1
        assert study.report(html=None).questions["bad"].result.second_opinions.checked == counts


def test_a_check_is_kept_from_its_annotator_once_a_colleague_has_come(
    tmp_path, studio, monkeypatch
):
    study, _ = started(tmp_path, studio, monkeypatch)
    ann, bob = Annotator(studio), Annotator(studio)
    own = work(ann, first := study.push(), most=38)
    assert study.pull().checks and not study.push().for_others
    work(bob, first), study.pull()
    assert not {*own} & {*work(ann, sent := study.push())}
    assert {*own} & {*work(bob, sent)}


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


def audited(study, monkeypatch, between_pulls, on_progress=lambda link, text: None, **options):
    """An audit whose annotators work while it waits, so that nothing depends on timing."""
    links = []

    def say(text):
        links.extend(re.findall(r"http\S+", text))
        if links and "new label" in text:
            on_progress(links[0], text)

    monkeypatch.setattr(audit, "time", SimpleNamespace(sleep=lambda _: between_pulls(links[0])))
    return study.audit(say=say, **options), project_id(links[0])


@pytest.mark.slow
def test_an_audit_asks_for_checks_soon_and_for_no_more_than_max_labels(
    tmp_path, studio, monkeypatch
):
    study, ids = started(tmp_path, studio, monkeypatch)
    study.sample(60)
    people, given, waiting = [Annotator(studio), Annotator(studio)], [], []

    def between_pulls(link):
        texts = [
            t["data"]["transcript"][0]["content"].split()[0]
            for t in people[0].tasks(project_id(link))
            if not t["total_annotations"]
        ]
        waiting.append(len({*texts} - {id for _, id in given}))
        assert len(given) + len(texts) <= 45
        given.extend((each, id) for each in people for id in work(each, link, ids[::3], most=2))

    done, project = audited(study, monkeypatch, between_pulls, max_labels=45)
    assert done.labels == len(given) == len(people[0].tasks(project)) == 45
    order = [id for _, id in given]
    assert len({*order[:30]}) < 30  # checks do not wait behind the 100 sampled items
    assert done.report.questions["bad"].result.second_opinions.checked == 45 - len({*order})
    assert max(waiting) <= 20 and waiting[5] <= 12


@pytest.mark.slow
def test_answers_that_come_during_the_last_look_keep_an_audit_open(tmp_path, studio, monkeypatch):
    study = make_study(tmp_path, "[check]\nmax_rate = 0.5\n")
    add(study, FRAME, judge="gpt")
    ann, late, after, tasks = Annotator(studio), [], [], set()

    def on_progress(link, text):
        if "to go" not in text and not late:
            late.extend(work(ann, link, wrong=TRUTH[TRUTH == "no"].index, most=8))

    def between_pulls(link):
        now = {task["id"] for task in ann.tasks(project_id(link))}
        assert now >= tasks  # none was taken back, so nobody had to open the page again
        tasks.update(now)
        given = work(ann, link, most=5)
        after.extend(given if late else ())

    server = {"url": studio.url, "token": studio.token}
    done, project = audited(study, monkeypatch, between_pulls, on_progress, **server)
    assert after and done.labels == len(ann.tasks(project))
    assert done.verdict == study.check().status == "pass"
    assert done.check.gates[0].estimate == study.check().gates[0].estimate
