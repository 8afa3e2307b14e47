import json

import pytest

from trueup.core.errors import InputError
from trueup.data.fields import field
from trueup.data.transcripts import turns

HI, YES = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}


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
        "llm-rubric": False,
        "llm-rubric-1": True,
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


@pytest.mark.parametrize(
    ("reason", "more", "value"),
    [
        ("No output", {}, None),
        ("Could not extract JSON from llm-rubric response", {}, None),
        ("llm-rubric produced malformed response: x", {"tokensUsed": {"completion": 5}}, None),
        ("API call error: Error: fetch failed", {}, None),
        ("Custom function threw error: x is not defined", {}, None),
        ("No output was given for the second city", {}, False),
        ("API error handling is not explained", {}, False),
        ("The answer has one error: the date", {"tokensUsed": {"completion": 5}}, False),
        ("The answer has one error: the date", {}, False),
        ("Error: the date is wrong", {"tokensUsed": {"completion": 5}}, False),
    ],
)
def test_a_graders_error_is_told_from_its_reason_for_a_fail(items, reason, more, value):
    [item] = items(result(0, part(False) | {"reason": reason, **more}))
    assert field(item, "scores.llm-rubric.value") is value


def test_a_scripts_result_is_named_by_its_place(items):
    declared = {"assert": [{"type": "llm-rubric"}, {"type": "python", "metric": "Tone"}]}
    script = {"pass": False, "reason": "Curt"}
    named, unnamed = items(result(0, part(True), script, testCase=declared), result(1, script))
    assert field(named, "scores.Tone.value") is field(unnamed, "scores.assertion.value") is False


def test_assertions_that_share_a_metric_pass_if_all_do(items):
    assertion = {"type": "llm-rubric", "metric": "style"}
    parts = [{"pass": bool(n), "score": n, "assertion": assertion} for n in (1, 0)]
    [item] = items({"success": False, "prompt": {}, "gradingResult": {"componentResults": parts}})
    assert {name: (one["value"], one["score"]) for name, one in item["scores"].items()} == {
        "style": (False, 0.5),
        "style-1": (True, 1),
        "style-2": (False, 0),
    }
