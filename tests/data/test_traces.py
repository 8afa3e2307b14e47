"""Langfuse, LangSmith and OpenTelemetry: many steps, one item."""

import json

import pandas as pd
import pytest

from trueup.core.questions import fold
from trueup.data.fields import field
from trueup.data.files import read_table
from trueup.data.spreadsheets import write_table
from trueup.data.transcripts import turns

HI, YES = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}
SHOWN = [("user", "Hi"), ("assistant", "Yes")]
TRACE = {"id": "t1", "timestamp": "1", "bookmarked": False, "public": False}


def step(start, sent, said):
    ids = {"id": f"o{start}", "traceId": "t1", "type": "GENERATION", "startTime": start}
    return ids | {"input": json.dumps(sent), "output": said}


def score(value, **more):
    return {"name": "ok", "value": value, "traceId": "t1", "dataType": "NUMERIC", **more}


def snake(entry):
    renamed = {"traceId": "trace_id", "startTime": "start_time", "dataType": "data_type"}
    return {renamed.get(key, key): value for key, value in entry.items()}


STEP = step("1", [HI], YES)


@pytest.mark.parametrize(
    "documents",
    [
        [{"trace": TRACE | {"scores": [score(0)]}, "observations": [STEP]}],
        [{"scores": [score(0)], "observations": [STEP]}],
        [TRACE | {"observations": [STEP], "scores": [score(0)]}],
        [{"id": "s", "traces": [TRACE | {"input": "Hi", "output": "Yes", "scores": [score(0)]}]}],
        [[TRACE | {"input": {"messages": [HI]}, "output": "Yes", "ok": [0], "tags": ["x"]}]],
        [{"data": [STEP], "meta": {}}, {"data": [score(0)], "meta": {}}],
        [snake(STEP), snake(score(0))],
    ],
)
def test_langfuse_exports(items, documents):
    [item] = items(*documents)
    assert (item["id"], turns(item, ["messages"])) == ("t1", SHOWN)
    assert item["scores"] == {"ok": {"value": 0, "reason": None}}


def test_people_and_judges_stay_apart(items):
    worded = {"dataType": "CATEGORICAL", "stringValue": "pass", "comment": "Fine"}
    people = [score(n, source="ANNOTATION", authorUserId=str(n)) for n in (0, 1)]
    [item] = items(TRACE | {"scores": [score(0, source="EVAL", **worded), *people]})
    assert item["scores"] == {"ok": {"value": "pass", "reason": "Fine"}}
    assert field(item, "labels.ok.value") == "unsettled"


def test_verdicts_that_differ_leave_an_item_unjudged(items):
    [item] = items(TRACE | {"scores": [score(0), score(1)]})
    assert item["scores"]["ok"] == {"value": None, "reason": None, "values": [0, 1]}


def test_replayed_calls_are_shown_once_and_side_calls_are_kept(items):
    more = {"role": "user", "content": "More"}
    steps = [step("3", [more], "Title"), step("2", [HI, YES, more], "No"), STEP]
    [item] = items(TRACE | {"observations": steps})
    said = [turn.content for turn in turns(item, ["messages"])]
    assert said == ["Hi", "Yes", "More", "No", "More", "Title"]


ROOT = {"id": "r", "run_type": "chain", "start_time": "1", "inputs": {"question": "Hi"}}
CHILD = {"id": "c", "run_type": "llm", "start_time": "2", "parent_run_id": "r"}
CHILD |= {"inputs": {"messages": [HI]}, "outputs": {"choices": [{"message": YES}]}}


@pytest.mark.parametrize(
    "documents",
    [
        [CHILD, ROOT],
        [{"runs": [ROOT | {"child_runs": [CHILD]}]}],
        [{"post": [ROOT], "patch": [{"id": "r", "outputs": {"answer": "Yes"}}]}],
        [ROOT | {"inputs": {"messages": [["user", "Hi"]]}, "outputs": {"messages": [HI, YES]}}],
    ],
)
def test_langsmith_exports(items, documents):
    [item] = items(*documents)
    assert (item["id"], turns(item, ["messages"])) == ("r", SHOWN)


def test_langsmith_feedback_in_a_bulk_export(tmp_path):
    feedback = {
        "one": {"n": 1, "avg": 0.0, "comments": ["Wrong"]},
        "split": {"n": 2, "avg": 0.5, "stdev": 0.5},
        "worded": {"n": 2, "values": {"pass": 2}},
        "failed": {"n": 0, "avg": None, "errors": 1},
    }
    runs = [ROOT | {"feedback_stats": feedback}, CHILD]
    cells = [{k: json.dumps(v) if isinstance(v, dict) else v for k, v in r.items()} for r in runs]
    pd.DataFrame(cells).to_parquet(path := tmp_path / "runs.parquet")
    frame = read_table(path, [*(f"scores.{name}.value" for name in feedback), "scores.one.reason"])
    assert frame.to_numpy().tolist() == [[0.0, None, "pass", None, "Wrong"]]
    assert list(read_table(path, ["id"])["id"]) == ["r"]


def wrap(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(wrap, value))}}
    return {"stringValue" if isinstance(value, str) else "doubleValue": value}


def pairs(attributes):
    return [{"key": key, "value": wrap(value)} for key, value in attributes.items()]


def span(attributes, events=(), trace="t1", id="s1"):
    events = [{"name": name, "attributes": pairs(event)} for name, event in events]
    one = {"traceId": trace, "spanId": id, "startTimeUnixNano": "1", "events": events}
    return {
        "resourceSpans": [{"scopeSpans": [{"spans": [one | {"attributes": pairs(attributes)}]}]}]
    }


def log(name, attributes=None, body=None, **ids):
    one = {
        "eventName": name,
        "attributes": pairs(attributes or {}),
        "body": wrap(body or {}),
        **ids,
    }
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [one]}]}]}


CURRENT = {
    f"gen_ai.{side}.messages": [{"role": role, "parts": [{"type": "text", "content": content}]}]
    for side, (role, content) in zip(("input", "output"), SHOWN, strict=True)
}
ENCODED = {name: json.dumps(value) for name, value in CURRENT.items()}
INDEXED = {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Hi"}
IDS = {"traceId": "t1", "spanId": "s1"}
CONSOLE = {"context": {"trace_id": "0xt1", "span_id": "0xs1"}, "start_time": "2026"}


@pytest.mark.parametrize(
    "documents",
    [
        [span(CURRENT)],
        [span(ENCODED), span({"http.route": "/health"}, trace="t2")],
        [span(INDEXED | {"gen_ai.completion.0.content": "Yes"})],
        [span(CURRENT | {"gen_ai.operation.name": "invoke_agent"}, id="s0"), span(CURRENT)],
        [span({}, [("gen_ai.client.inference.operation.details", ENCODED)])],
        [
            log("gen_ai.user.message", body={"content": "Hi"}, **IDS),
            log("gen_ai.choice", body={"index": 0, "message": {"content": "Yes"}}, **IDS),
            span({}),
        ],
        [CONSOLE | {"attributes": ENCODED}],
    ],
)
def test_otel_conventions(items, documents):
    [item] = items(*documents)
    assert (item["id"], turns(item, ["messages"])) == ("t1", SHOWN)


def test_otel_indexes_sort_as_numbers(items):
    [item] = items(span({f"gen_ai.prompt.{n}.content": str(n) for n in reversed(range(12))}))
    assert [turn.content for turn in turns(item, ["messages"])] == list(map(str, range(12)))


def test_otel_instructions_evaluations_and_headers(items):
    def result(name, **fields):
        fields = {key.replace("_", "."): value for key, value in fields.items()}
        return {f"gen_ai.evaluation.{k}": v for k, v in {"name": name, **fields}.items()}

    event, response = "gen_ai.evaluation.result", {"gen_ai.response.id": "r1"}
    own = {"gen_ai.system_instructions": [{"type": "text", "content": "Be brief"}], **response}
    own["llm.headers"] = "Authorization: made-up"
    labelled = result("ok", score_label="pass", score_value=0.9, explanation="Fine")
    later = log(event, result("tone", score_value=0.0) | response)
    [item] = items(span(CURRENT | own, [(event, labelled)]), later)
    assert turns(item, ["messages"]) == [("system", "Be brief"), *SHOWN]
    assert item["scores"] == {
        "ok": {"value": "pass", "reason": "Fine", "score": 0.9},
        "tone": {"value": 0.0, "reason": None, "score": 0.0},
    }
    assert item["attributes"] == response


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_a_file_of_langfuse_scores_gives_one_item_a_trace(tmp_path, suffix):
    scores = [
        score(1, source="EVAL", comment="Fine"),
        score(0, source="ANNOTATION"),
        score(0, source="EVAL", traceId="t2"),
        score(1, source="API", traceId=None),
    ]
    write_table(pd.DataFrame(map(snake, scores)), path := tmp_path / f"scores.{suffix}")
    frame = read_table(path, ["id", "scores.ok.value", "labels.ok.value"])
    assert frame.map(fold).fillna("").to_numpy().tolist() == [["t1", "1", "0"], ["t2", "0", ""]]
