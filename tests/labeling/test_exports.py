"""Import files out and export files in, with no server."""

import json
from dataclasses import replace

import pytest
from support.queues import SIGNER, make_queue
from support.studio import result

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.data.files import read_rows
from trueup.labeling import Queue, Task, read_labels, settle, write_sheet

NOON = "2026-03-02T12:00:00Z"
LATER = "2026-03-02T15:00:00Z"


def export(tmp_path, queue, *annotations, **task):
    usual = {"id": 1, "completed_by": 2, "created_at": NOON, "result": result({"signer": "yes"})}
    task |= {"id": 1, "data": {"task_key": queue.tasks[0].key}}
    path = tmp_path / "export.json"
    path.write_text(json.dumps([task | {"annotations": [usual | given for given in annotations]}]))
    return path


@pytest.mark.parametrize(
    ("name", "skipped", "editor"),
    [("label_studio_edge_cases.json", [3, 5, 9], 3), ("label_studio_edge_cases.min.json", [9], 2)],
)
def test_exports_recorded_from_a_real_server(shared, tmp_path, name, skipped, editor):
    content = (shared / "formats" / name).read_text()
    for theirs, ours in {
        "item_id": "task_key",
        "verdict": "answer_q",
        "critique": "reason_q",
    }.items():
        content = content.replace(f'"{theirs}"', f'"{ours}"')
    path = tmp_path / name
    path.write_text(content, encoding="utf-16")
    tasks = [Task(f"item-{number:02}", []) for number in range(1, 13)]
    queue = Queue("q", "Edge cases", (Question("q", "?", ("pass", "fail"), ("fail",)),), tasks)
    found = read_labels(path, [queue])
    by_number = {int(label.task[-2:]): label for label in found.labels}
    assert sorted(by_number) == sorted([1, 2, 4, 6, 7, 10, *skipped])
    assert sorted(number for number, label in by_number.items() if not label.answer) == skipped
    assert (by_number[7].answer, by_number[7].annotator) == ("fail", f"user {editor}")
    assert by_number[2].reason.startswith("Promises an $80 refund")
    assert found.counts["empty results"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_json_min_export(tmp_path, encoding):
    queue = make_queue(3)
    usual = {"created_at": NOON, "updated_at": NOON, "lead_time": 2.5}
    rows = [
        {"id": 1, "annotation_id": 1, "annotator": 2, "answer_signer": "yes", "reason_signer": "é"},
        {"id": 1, "annotation_id": 2, "annotator": 3, "answer_signer": "no"},
        {"id": 2, "annotation_id": 3, "annotator": 2},
        {"id": 3, "annotation_id": "", "annotator": ""},
    ]
    rows = [row | usual | {"task_key": queue.tasks[row["id"] - 1].key} for row in rows]
    (path := tmp_path / "export.json").write_text(json.dumps(rows, ensure_ascii=False), encoding)
    found = read_labels(path, [queue])
    assert [(x.annotator, x.answer, x.reason) for x in found.labels] == [
        ("user 2", "yes", "é"),
        ("user 3", "no", ""),
        ("user 2", None, ""),
    ]
    assert dict(found.counts) == {"empty results": 1}


def test_a_snapshot_has_the_same_source_and_gives_the_annotators_name(tmp_path):
    queue = make_queue(1)
    (plain,) = read_labels(export(tmp_path, queue, {}), [queue]).labels
    expanded = {"completed_by": {"id": 2, "email": "a@example.com"}}
    zoned = {"created_at": "2026-03-02T13:00:00.000000+01:00"}
    found = read_labels(export(tmp_path, queue, expanded | zoned), [queue], [plain])
    assert found.labels == [replace(plain, annotator="a@example.com")]
    assert (plain.answer, found.renamed) == ("yes", {"user 2": "a@example.com"})


def vote(person, answer, **more):
    return {"id": person, "completed_by": person, "result": result({"signer": answer}), **more}


def reviews(*accepted):
    return [{"id": n, "accepted": it, "created_at": LATER} for n, it in enumerate(accepted)]


def both_truths(path, queue):
    """The truth by `pull`, and by `add`."""
    pulled = settle(read_labels(path, [queue]).labels)
    ((_, item),) = read_rows(path)
    return pulled.answer or pulled.state, item["answer_signer"].replace("unsettled", "tie")


SPLIT = [vote(1, "no"), vote(2, "no"), vote(3, "yes", updated_at=LATER)]


@pytest.mark.parametrize(
    ("annotations", "truth"),
    [
        ([vote(1, "yes", last_action="rejected")], "skipped"),
        ([vote(1, "yes", reviews=reviews(True, False), updated_at=LATER)], "skipped"),
        ([vote(1, "yes", reviews=reviews(False, True))], "yes"),
        ([vote(1, "yes", reviews=reviews(False), last_action="updated")], "yes"),
        ([vote(1, "yes", reviews=reviews(False), updated_at="2026-04-01T12:00:00Z")], "yes"),
        ([vote(1, "yes", last_action="rejected"), vote(2, "no")], "no"),
        ([each | {"updated_by": 9, "last_action": "accepted"} for each in SPLIT], "no"),
        ([each | {"updated_by": 9, "reviews": reviews(True)} for each in SPLIT], "no"),
        ([each | {"updated_by": 9} for each in SPLIT], "no"),
        ([*SPLIT[:2], vote(3, "yes", ground_truth=True)], "yes"),
        ([vote(1, "no", ground_truth=True), vote(2, "yes", ground_truth=True)], "tie"),
        ([vote(1, "no"), vote(2, "yes", ground_truth=True, last_action="rejected")], "no"),
        ([vote(1, "yes", was_cancelled=True)], "skipped"),
    ],
)
def test_reviews_and_ground_truth_count_in_pull_and_add_alike(tmp_path, annotations, truth):
    queue = make_queue(1)
    assert both_truths(export(tmp_path, queue, *annotations), queue) == (truth, truth)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("old", "new", "dated"),
    [
        ([vote(3, "yes")], SPLIT, False),
        ([vote(1, "yes")], [vote(1, "no", updated_at=LATER)], False),
        ([vote(1, "yes"), vote(2, "no")], [vote(2, "no")], True),
    ],
)
def test_a_task_that_is_in_an_export_twice_counts_as_it_is_now(tmp_path, old, new, dated, order):
    queue, tasks = make_queue(1), []
    for annotations, time in ((old, NOON), (new, LATER)):
        path = export(tmp_path, queue, *annotations, updated_at=time if dated else None)
        tasks += json.loads(path.read_text())
    path.write_text(json.dumps(tasks[::order]))
    assert both_truths(path, queue) == ("no", "no")


@pytest.mark.parametrize("pulled_between", [True, False])
def test_skip_on_a_submitted_task_keeps_its_answer(tmp_path, pulled_between):
    queue = make_queue(1)
    known = read_labels(export(tmp_path, queue, {}), [queue]).labels if pulled_between else []
    skip = {"was_cancelled": True, "updated_at": LATER} | ({"result": []} if known else {})
    found = read_labels(export(tmp_path, queue, skip), [queue], known)
    assert settle(known + found.labels).answer == "yes"


def test_a_fresh_server_that_reuses_ids_takes_nothing_back(tmp_path):
    queue = make_queue(1)
    known = read_labels(export(tmp_path, queue, {}), [queue]).labels
    later = "2026-03-09T12:00:00Z"
    second = {"created_at": later, "completed_by": 3, "result": result({"signer": "no"})}
    path = export(tmp_path, queue, second, created_at=later, updated_at=later)
    assert settle(known + read_labels(path, [queue], known).labels).state == "tie"


@pytest.mark.parametrize("odd", [None, [None, "yes"], [{"from_name": "answer_signer", "value": 1}]])
def test_a_result_of_any_other_shape_is_a_skip(tmp_path, odd):
    queue = make_queue(1)
    found = read_labels(export(tmp_path, queue, {"result": odd}), [queue])
    assert ([x.answer for x in found.labels], dict(found.counts)) == ([None], {"empty results": 1})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"id": 1, "da', "line 1: this is not valid JSON"),
        ('{"detail": "Not found"}', "not a list of Label Studio tasks"),
        ('[{"id": 1, "data": {"text": "x"}}]', "none of this study's tasks"),
        ('[{"id": 1, "data": {"task_key": "KEY"}, "annotations": [{}]}]', "lacks 'created_at'"),
        ('[{"id": 1, "data": {"task_key": "KEY"}, "annotations": 3}]', "is damaged"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_export_is_explained(tmp_path, content, message):
    queue = make_queue(1)
    path = tmp_path / "export.json"
    path.write_text(content.replace("KEY", queue.tasks[0].key))
    with pytest.raises(InputError, match=f"export.json.*{message}"):
        read_labels(path, [queue])


def test_each_queue_gets_an_import_file_and_a_config(tmp_path):
    queues = [make_queue(2), make_queue(1, (replace(SIGNER, name="buyer"),))]
    written = write_sheet(tmp_path / "tasks.json", queues)
    assert write_sheet(tmp_path / "tasks.json", queues) == written
    assert [x.name for x in written] == [
        "tasks-1.json",
        "tasks-1.xml",
        "tasks-2.json",
        "tasks-2.xml",
    ]
    keys = [task["data"]["task_key"] for task in json.loads(written[0].read_text())]
    assert keys == [task.key for task in queues[0].tasks]
    assert "answer_buyer" in written[3].read_text()
