"""Import files out and export files in, with no server."""

import json
from dataclasses import replace

import pytest
from support.queues import SIGNER, make_queue
from support.studio import result

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.labeling import Queue, Task, read_labels, settle, write_sheet

NOON = "2026-03-02T12:00:00Z"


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
    assert [found.counts[kind] for kind in ("double labels", "edits", "empty results")] == [2, 1, 1]


def test_a_snapshot_names_the_same_annotator_and_source(tmp_path):
    queue = make_queue(1)
    plain = read_labels(export(tmp_path, queue, {}), [queue])
    expanded = {"completed_by": {"id": 2, "email": "a@example.com"}}
    zoned = {"created_at": "2026-03-02T13:00:00.000000+01:00"}
    assert read_labels(export(tmp_path, queue, expanded | zoned), [queue]) == plain
    assert plain.labels[0].answer == "yes"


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
        ('[{"id": 1, "da', "line 1: this is not whole JSON"),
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
