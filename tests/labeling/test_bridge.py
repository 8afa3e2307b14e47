"""Push and pull against a real Label Studio."""

import json
from dataclasses import replace

import pytest
from support.queues import GROUNDED, SIGNER, make_queue
from support.studio import Annotator, project_id, result

from trueup.core.errors import InputError
from trueup.core.questions import NOT_APPLICABLE
from trueup.data.transcripts import Turn
from trueup.labeling import Bridge, form, read_labels, settle, write_sheet

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def bridge(studio):
    with Bridge(studio.url, f" {studio.token}\n") as connected:
        yield connected


@pytest.fixture(scope="module")
def ann(studio):
    return Annotator(studio)


@pytest.fixture(scope="module")
def bo(studio):
    return Annotator(studio)


def keys(tasks):
    return [task["data"]["task_key"] for task in tasks]


def answers(found, queue, question="signer"):
    """The settled answer or state of each task that has labels, by its place in the queue."""
    truths = {}
    for place, task in enumerate(queue.tasks):
        if own := [x for x in found if (x.task, x.question) == (task.key, question)]:
            truths[place] = settle(own).answer or settle(own).state
    return truths


def test_a_push_keeps_the_order_and_repeats_harmlessly(bridge, ann):
    queue = replace(make_queue(30), title="A title far too long for Label Studio to take " * 3)
    assert bridge.pull(queue) is None
    first = bridge.push(replace(queue, tasks=queue.tasks[:10]))
    project = project_id(first.url)
    ann.call("PATCH", f"/api/projects/{project}/", json={"title": "Mine", "description": ""})
    second, third = bridge.push(queue), bridge.push(queue)
    assert [(p.added, p.present) for p in (first, second, third)] == [(10, 0), (20, 10), (0, 30)]
    assert first.url == third.url
    assert keys(ann.tasks(project)) == [task.key for task in queue.tasks]


def test_the_server_gets_the_turns_and_the_rubric_and_nothing_else(bridge, ann):
    queue = make_queue(1, turns=[Turn("user", "nul \x00, half a pair \ud83d, \x1b[31m")])
    (task,) = ann.tasks(project_id(bridge.push(replace(queue, title="")).url))
    shown = "nul ␀, half a pair \ufffd, ␛[31m"
    assert task["data"] == {
        "task_key": queue.tasks[0].key,
        "transcript": [{"role": "user", "content": shown}],
        "screen": [{"heading": "1. user", "text": shown}, {"heading": "", "text": ""}],
        "images": [],
        "ask_signer": SIGNER.ask,
    }
    assert (task["predictions"], task["meta"]) == ([], {"task_key": queue.tasks[0].key})


def test_every_kind_of_annotation_is_handled_and_counted(bridge, ann, bo, tmp_path):
    queue = make_queue(14, (SIGNER, GROUNDED))
    project = project_id(bridge.push(queue).url)
    tasks = ann.tasks(project)
    yes, no = {"signer": "yes", "grounded": "pass"}, {"signer": "no", "grounded": "fail"}
    ann.answer(tasks[0], yes, reason="Signs <b>all</b> deals", ambiguous=True, seconds=7.5)
    ann.skip(tasks[1])
    ann.answer(tasks[2], yes, skip=True)
    ann.draft(tasks[3], yes)
    ann.answer(tasks[4], {})
    ann.answer(tasks[5], {"grounded": "fail"}, category="wrong amount")
    ann.answer(tasks[6], {"signer": "maybe", "grounded": "pass"})
    edited = ann.answer(tasks[7], yes)
    ann.answer(tasks[8], yes), bo.answer(tasks[8], no)
    ann.answer(tasks[9], yes), ann.answer(tasks[9], no)
    ann.answer(tasks[10], {"signer": NOT_APPLICABLE, "grounded": "skip"})
    ann.skip(tasks[11]), bo.answer(tasks[11], no)
    bo.edit(edited, no)
    ann.call("DELETE", f"/api/tasks/{tasks[13]['id']}/")
    foreign = tasks[0]["data"] | {"task_key": "someone else's"}
    ann.call("POST", f"/api/projects/{project}/import", json=[foreign])

    found = bridge.pull(queue)
    assert answers(found.labels, queue) == {
        **dict.fromkeys([1, 2, 4, 5, 6], "skipped"),
        **{0: "yes", 7: "no", 8: "tie", 9: "no", 10: NOT_APPLICABLE, 11: "no"},
    }
    grounded = answers(found.labels, queue, "grounded")
    assert [grounded[place] for place in (5, 6, 10)] == ["fail", "pass", "skipped"]
    assert dict(found.counts) == {
        "drafts": 1,
        "empty results": 1,
        "partly answered tasks": 1,
        "unknown choices": 1,
        "foreign tasks": 1,
        "missing tasks": 1,
    }
    assert found.unsaved == [f"task {tasks[3]['id']}"]
    assert found.refused == [f"'maybe' in task {tasks[6]['id']}"]
    last = {(label.task, label.question): label for label in found.labels}
    first = last[queue.tasks[0].key, "signer"]
    assert (first.reason, first.ambiguous, first.seconds) == ("Signs <b>all</b> deals", True, 7.5)
    assert last[queue.tasks[5].key, "grounded"].category == "wrong amount"
    assert last[queue.tasks[7].key, "signer"].annotator == bo.login
    again = bridge.pull(queue, found.labels)
    assert again.labels == found.labels
    assert set(again.counts) == {"drafts", "foreign tasks", "missing tasks"}

    export = tmp_path / "export.json"
    export.write_text(json.dumps(ann.export(project)))
    assert read_labels(export, [queue], found.labels).labels == found.labels
    numbered = read_labels(export, [queue]).labels
    # JSON-MIN leaves out whole-task skips, and credits an edit to the first annotator.
    export.write_text(json.dumps(ann.export(project, "JSON_MIN")))
    skips = {(queue.tasks[place].key, f"user {ann.id}") for place in (1, 2, 11)}
    assert read_labels(export, [queue]).labels == [
        replace(label, annotator=f"user {ann.id}") if label.task == queue.tasks[7].key else label
        for label in numbered
        if (label.task, label.annotator) not in skips
    ]


def test_deleting_takes_an_answer_back_and_skipping_does_not(bridge, ann, tmp_path):
    queue = make_queue(3)
    project = project_id(bridge.push(queue).url)
    stale = tmp_path / "stale.json"
    stale.write_text(json.dumps(ann.export(project)))
    given = [ann.answer(task, {"signer": "yes"}) for task in ann.tasks(project)]
    known = bridge.pull(queue).labels
    assert read_labels(stale, [queue], known).labels == []
    ann.delete(given[0])
    ann.edit(given[1], {"signer": "yes"}, skip=True)
    found = bridge.pull(queue, known)
    assert answers(known + found.labels, queue) == {0: "skipped", 1: "yes", 2: "yes"}
    assert found.counts["deleted annotations"] == 1
    assert "deleted annotations" not in bridge.pull(queue, known + found.labels).counts


def test_a_deleted_project_takes_no_label_with_it(bridge, ann):
    queue = make_queue(2)
    project = project_id(bridge.push(queue).url)
    ann.answer(ann.tasks(project)[0], {"signer": "yes"})
    known = bridge.pull(queue).labels
    ann.call("DELETE", f"/api/projects/{project}/")
    assert bridge.pull(queue, known) is None
    again = bridge.push(queue)
    assert again.added == 2
    ann.answer(ann.tasks(project_id(again.url))[1], {"signer": "no"})
    assert answers(known + bridge.pull(queue, known).labels, queue) == {0: "yes", 1: "no"}


def test_copies_are_removed_unless_someone_worked_on_them(bridge, ann, bo):
    queue = make_queue(4)
    project = project_id(bridge.push(queue).url)
    ann.call(
        "POST", f"/api/projects/{project}/import", json=[t["data"] for t in ann.tasks(project)]
    )
    tasks = ann.tasks(project)
    ann.answer(tasks[5], {"signer": "yes"})
    ann.answer(tasks[2], {"signer": "yes"}), bo.answer(tasks[6], {"signer": "no"})
    bo.draft(tasks[7], {"signer": "no"})
    assert bridge.push(queue).removed == 3
    assert [task["id"] for task in ann.tasks(project)] == [tasks[n]["id"] for n in (0, 2, 5, 6, 7)]
    assert answers(bridge.pull(queue).labels, queue) == {1: "yes", 2: "tie"}


def test_a_personal_access_token_works_until_it_is_revoked(studio):
    owner = Annotator(studio)
    token = owner.call("POST", "/api/token/")["token"]
    queue = make_queue(2)
    with Bridge(studio.url, token) as personal:
        assert personal.push(queue).added == 2
    owner.call("POST", "/api/token/blacklist/", json={"refresh": token})
    with Bridge(studio.url, token) as revoked, pytest.raises(InputError) as refused:
        revoked.pull(queue)
    assert "refused the token" in str(refused.value)
    assert token not in str(refused.value)


def test_a_wrong_token_or_address_is_explained(studio):
    with pytest.raises(InputError, match=r"refused the token.*LABEL_STUDIO_API_KEY"):
        Bridge(studio.url, "0" * 40).push(make_queue(1))
    with pytest.raises(InputError, match="does not answer as Label Studio does"):
        Bridge(f"{studio.url}/organization/x", studio.token).push(make_queue(1))


def test_an_import_file_serves_a_team_with_no_api_access(bridge, ann, tmp_path):
    queue = make_queue(3)
    tasks, config = write_sheet(tmp_path / "tasks.json", [queue])
    made = ann.call(
        "POST", "/api/projects/", json={"title": "Own", "label_config": config.read_text()}
    )
    ann.call(
        "POST",
        f"/api/projects/{made['id']}/import",
        files={"file": (tasks.name, tasks.read_bytes())},
    )
    ann.answer(ann.tasks(made["id"])[1], {"signer": "no"})
    export = tmp_path / "export.json"
    export.write_text(json.dumps(ann.export(made["id"])))
    assert answers(read_labels(export, [queue]).labels, queue) == {1: "no"}
    assert bridge.push(queue).added == 0  # should they get a token later


def test_two_choices_at_once_are_no_answer(bridge, ann):
    queue = make_queue(1)
    (task,) = ann.tasks(project_id(bridge.push(queue).url))
    both = result({"signer": "yes"}) + result({"signer": "no"})
    ann.call("POST", f"/api/tasks/{task['id']}/annotations/", json={"result": both})
    found = bridge.pull(queue)
    assert (found.labels[0].answer, dict(found.counts)) == (None, {"unknown choices": 1})


def test_more_tasks_than_fit_in_one_import_listing_or_export(bridge, ann):
    queue = make_queue(1_100, doubles=3)
    pushed = bridge.push(queue)
    assert (pushed.added, bridge.push(queue).present) == (1_100, 1_100)
    page = {"project": project_id(pushed.url), "page": 550, "page_size": 2}
    last = ann.call("GET", "/api/tasks/", params=page)["tasks"][-1]
    assert last["data"][form.KEY] == queue.tasks[-1].key
    ann.answer(last, {"signer": "yes"})
    found = bridge.pull(queue)
    assert (answers(found.labels, queue), dict(found.counts)) == ({1099: "yes"}, {})
