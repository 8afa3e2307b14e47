"""Message logs, Inspect, promptfoo and Label Studio."""

import json

import pytest

from trueup.core.errors import InputError
from trueup.data import archives, limits
from trueup.data.fields import field
from trueup.data.files import read_rows, read_table
from trueup.data.spreadsheets import write_table
from trueup.data.transcripts import turns

HI, YES = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}
COMPLETION = {"id": "chatcmpl-1", "choices": [{"message": YES}]}
MESSAGE = {"role": "assistant", "content": [{"type": "text", "text": "Yes"}], "stop_reason": "x"}
RESPONSE = {"object": "response", "output": [{"type": "message", **YES}]}
HEADER = {"task": "quiz", "model": "mock"}
ZSTANDARD = 93


@pytest.mark.parametrize(
    "entry",
    [
        [HI, YES],
        {"messages": [HI, YES]},
        {"messages": [HI], "response": COMPLETION},
        {"request": {"messages": [HI]}, "response": COMPLETION},
        {"request": {"messages": [HI]}, "response": MESSAGE},
        {"request": {"model": "m", "input": "Hi"}, "response": RESPONSE},
    ],
)
def test_message_logs(items, entry):
    for found in (items(entry), items(entry, entry), items([entry, entry])):
        assert turns(found[0], ["messages"]) == [("user", "Hi"), ("assistant", "Yes")]
        assert found[0]["id"]


def test_a_system_prompt_beside_the_messages_is_shown(items):
    [item] = items({"system": [{"type": "text", "text": "Be brief"}], "messages": [HI]})
    assert turns(item, ["messages"]) == [("system", "Be brief"), ("user", "Hi")]


def test_made_ids_follow_the_transcript_and_keep_twins_apart(items):
    first, second, third = (item["id"] for item in items([HI], [HI, YES], [HI]))
    assert len({first, second, third}) == 3
    assert items([HI, YES])[0]["id"] == second
    assert items({"ID": "007", "messages": [HI]}) == [{"ID": "007", "messages": [HI]}]


@pytest.mark.parametrize(
    "done", [{"id": "b", "response": {"body": COMPLETION}}, {"result": {"message": MESSAGE}}]
)
def test_batch_results(items, done):
    failed, worked = items({"custom_id": "1", "result": {}}, {"custom_id": "007", **done})
    assert (failed["id"], failed.get("messages")) == ("1", None)
    assert (worked["id"], turns(worked, ["messages"])) == ("007", [("assistant", "Yes")])


def sample(id, epoch=1, value="C"):
    return {
        "id": id,
        "epoch": epoch,
        "messages": [{"role": "user", "content": "attachment://abc"}, YES],
        "scores": {"fact": {"value": value, "explanation": "Matches"}},
        "attachments": {"abc": "A long question"},
    }


def archive(path, samples, header="header.json", **more):
    with archives.ZipFile(path, "w", ZSTANDARD) as file:
        file.writestr(header, json.dumps({"eval": HEADER}))
        for one in samples:
            file.writestr(f"samples/{one['id']}_epoch_{one['epoch']}.json", json.dumps(one))
        for name, content in more.items():
            file.writestr(name, content)
    return path


@pytest.mark.parametrize("header", ["header.json", "_journal/start.json"])
def test_inspect_json_and_archive_agree(items, tmp_path, header):
    samples = [sample(2), sample(10, value=float("nan")), sample(2, 2, "I")]
    found = items({"eval": HEADER, "samples": samples})
    assert [(item["id"], field(item, "scores.fact.value")) for item in found] == [
        (2, "C"),
        (10, None),
        ("2_epoch_2", "I"),
    ]
    assert turns(found[0], ["messages"])[0] == ("user", "A long question")
    assert field(found[0], "scores.fact.reason") == "Matches"
    path = archive(tmp_path / "log.eval", samples[::-1], header)
    assert [item for _, item in read_rows(path)] == found


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_retried_sample_counts_once(tmp_path):
    [(_, item)] = read_rows(archive(tmp_path / "log.eval", [sample(1, value="I"), sample(1)]))
    assert field(item, "scores.fact.value") == "C"


def test_archives_that_cannot_be_read_in_full(tmp_path, monkeypatch):
    path = tmp_path / "log.eval"
    for more, cause in [
        ({"samples/2_epoch_1/sample.json": "{}"}, "a layout that trueup does not know"),
        ({"samples/2_epoch_1.json": "{"}, "in the archive cannot be read"),
        ({"big": " " * 2 * limits.MB}, "once unpacked, it is over the limit of 1 MB"),
    ]:
        monkeypatch.setattr(limits, "ARCHIVE", limits.MB)
        with pytest.raises(InputError, match=cause):
            list(read_rows(archive(path, [sample(1)], **more)))


def result(test, *parts, **more):
    graded = {"gradingResult": {"componentResults": list(parts)}, "response": {"output": "Yes"}}
    prompt = {"raw": json.dumps([HI]), "label": "short"}
    return {"testIdx": test, "promptIdx": 0, "prompt": prompt, "success": False, **graded, **more}


def part(passed, kind="llm-rubric", **more):
    return {"pass": passed, "reason": "Why", "assertion": {"type": kind, **more}}


def test_promptfoo_assertions_are_told_apart(items):
    member = part(True, metric="Tone")
    group = {"pass": True, "componentResults": [member]}
    row = result(0, part(False, "latency"), part(True), part(False), group, member)
    [item] = items({"results": {"version": 3, "results": [row]}})
    assert {name: score["value"] for name, score in item["scores"].items()} == {
        "latency": False,
        "llm-rubric": True,
        "llm-rubric-2": False,
        "Tone": True,
    }
    assert turns(item, ["messages"]) == [("user", "Hi"), ("assistant", "Yes")]
    assert items(row, result(1))[0] == item


def test_promptfoo_errors_are_not_fails(items):
    broken = part(False) | {"metadata": {"graderError": True}}
    grader, provider = items(result(0, broken), result(1, failureReason=2, error="429"))
    assert [field(grader, "scores.llm-rubric.value"), grader["success"]] == [None, None]
    assert [provider["success"], provider["error"]] == [None, "429"]


def test_a_foreign_row_in_a_log_is_named(items):
    with pytest.raises(InputError, match="starts as promptfoo results, but row 2 lacks 'success'"):
        items(result(0, part(True)), {"response": {"output": "x"}})


def annotation(person, choice, at="1", **more):
    chosen = [{"from_name": "ok", "type": "choices", "value": {"choices": [choice]}}]
    return {"completed_by": person, "result": chosen, "updated_at": at, **more}


@pytest.mark.parametrize(
    ("annotations", "answer"),
    [
        ([], None),
        ([annotation(1, "yes", was_cancelled=True)], "skipped"),
        ([annotation(1, "yes"), annotation(2, "no", was_cancelled=True)], "yes"),
        ([annotation(1, "yes"), annotation(2, "no")], "unsettled"),
        ([annotation(1, "yes"), annotation(2, "no"), annotation({"id": 3}, "no")], "no"),
        ([annotation(1, "no", at="2"), annotation(1, "yes"), annotation(1, "yes")], "no"),
    ],
)
def test_label_studio_answers_are_settled(items, annotations, answer):
    task = {"id": 1, "data": {"ok": "shown"}, "drafts": [annotation(1, "yes")]}
    other = {"id": 2, "data": {}, "annotations": [annotation(1, "yes")]}
    item, _ = items([task | {"annotations": annotations}, other])
    assert (item["ok"], field(item, "data.ok")) == (answer, "shown")


def test_label_studio_predictions_keep_their_versions_apart(items):
    old, new = (annotation(0, c, model_version=v) for c, v in [("no", "v1"), ("yes", "v2")])
    [item] = items([{"id": 1, "data": {"id": "007"}, "predictions": [old]}])
    assert (item["id"], field(item, "scores.ok.value")) == ("007", "no")
    [item] = items([{"id": 1, "data": {}, "predictions": [old, new]}])
    assert [field(item, f"scores.ok.{version}.value") for version in ("v1", "v2")] == ["no", "yes"]


def test_json_min_ratings(items):
    row = {"id": 1, "annotation_id": 1, "annotator": 1, "lead_time": 2, "stars": [{"rating": 4}]}
    assert items([row]) == [{"id": 1, "stars": 4}]


@pytest.mark.parametrize(
    ("name", "count", "calls", "column", "values"),
    [
        ("openai_chat_tool_calls.jsonl", 20, 123, "trial", {0}),
        ("inspect_model_graded.json", 3, 0, "scores.model_graded_fact.value", {"C"}),
        ("inspect_tool_calls.json", 1, 4, "scores.includes.value", {"C"}),
        ("inspect_popularity.eval", 10, 0, "target", {" Yes", " No"}),
        ("promptfoo_results.json", 4, 0, "scores.llm-rubric.value", {True}),
        ("langfuse_trace.json", 1, 1, "scores.toxicity.value", {0.8}),
        ("langsmith_runs.jsonl", 1, 3, "name", {"LangGraph"}),
        ("otel_genai_tempo.json", 1, 1, "model", {"gpt-4.1-mini-2025-04-14"}),
    ],
)
def test_real_logs(shared, tmp_path, name, count, calls, column, values):
    path = shared / "formats" / name
    found = [item for _, item in read_rows(path)]
    shown = [turns(item, ["messages"]) for item in found]
    roles = [turn.role for chat in shown for turn in chat]
    assert len({item["id"] for item in found}) == len(found) == count
    assert roles.count("tool call") == roles.count("tool result") == calls
    assert "messages" not in roles and "assistant" in roles
    assert set(read_table(path, [column])[column]) == values
    for suffix in ("jsonl", "csv", "parquet"):  # an export of a log is a plain table
        write_table(read_table(path), export := tmp_path / f"export.{suffix}")
        assert [turns(item, ["messages"]) for _, item in read_rows(export)] == shown


def test_real_label_studio_exports(shared):
    def read(name):
        rows = read_rows(shared / "formats" / f"label_studio_{name}.json")
        return {
            r["id"]: {k: v for k, v in r.items() if v not in (None, "skipped")} for _, r in rows
        }

    assert read("chat") == read("chat.min")
    assert all(item["answer"] for item in read("qa").values())
    frame = read_table(shared / "formats" / "label_studio_edge_cases.json", ["verdict"])
    expected = "pass fail skipped pass skipped unsettled fail - skipped fail - -"
    assert " ".join(frame["verdict"].fillna("-")) == expected
    full = read("edge_cases")
    assert all(item == full[key] for key, item in read("edge_cases.min").items())


def test_an_inspect_grader_that_gave_no_grade_leaves_the_item_unjudged(items):
    score = {"value": "I", "explanation": "Grade not found in model output: Hmm"}
    [item] = items({"eval": HEADER, "samples": [sample(1) | {"scores": {"fact": score}}]})
    assert item["scores"]["fact"] == {"value": None, "reason": score["explanation"], "answer": None}


def test_a_label_studio_csv_has_a_row_for_each_annotation_not_each_item(save):
    rows = ["id,annotation_id,annotator,lead_time,ok", "1,1,1,2,yes", "1,2,2,2,no", "2,3,1,2,no"]
    frame = read_table(save("\n".join([*rows, "3,,,,"])), ["id", "ok"]).fillna("")
    assert frame.to_numpy().tolist() == [["1", "unsettled"], ["2", "no"], ["3", ""]]
