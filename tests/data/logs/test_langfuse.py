import json

import pytest

from trueup.data.fields import field
from trueup.data.files import read_rows
from trueup.data.logs.empty import nothing_to_show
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


def test_version_3_scores_name_a_subject(items):
    def about(name, **subject):
        return {
            "name": name,
            "value": True,
            "dataType": "BOOLEAN",
            "source": "EVAL",
            "subject": subject,
        }

    scores = [
        about("a", kind="trace", id="t1"),
        about("b", kind="observation", id="o9", traceId="t1"),
        about("c", kind="observation", id="o1"),
        about("d", kind="session", id="t1"),
    ]
    assert [list(item["scores"]) for item in items({"data": scores})] == [["a", "b"]]
    assert [list(item["scores"]) for item in items(STEP, *scores)] == [["a", "b", "c"]]


def test_graders_and_replaced_drafts_are_not_shown(items):
    grader = step("3", None, "FAIL") | {"type": "EVALUATOR"}
    grading = step("4", "Grade it", "FAIL") | {"parentObservationId": "o3"}
    guard = step("2", "Yes", "blocked") | {"type": "GUARDRAIL"}
    trace = TRACE | {"output": json.dumps("Sorry"), "observations": [STEP, guard, grader, grading]}
    [item] = items(trace, grader | {"traceId": "t2"})
    assert turns(item, ["messages"]) == [("user", "Hi"), ("assistant", "Sorry")]


def test_a_trace_of_embeddings_has_nothing_to_show(items):
    [item] = items(step("1", "Hi", [0.1]) | {"type": "EMBEDDING"})
    assert "no prompt or reply for the id 't1'" in nothing_to_show(item, ["messages"])


@pytest.mark.parametrize("spell", [str, str.upper, lambda name: name.replace("Id", " id")])
def test_a_table_of_observations_is_read_whatever_the_case_of_its_headers(save, spell):
    header = spell("id,traceId,type,startTime,input,output")
    [(_, item)] = read_rows(save(f"{header}\no,t,GENERATION,2026-03-16,Q,A"))
    assert (item["id"], [one["content"] for one in item["messages"]]) == ("t", ["Q", "A"])
