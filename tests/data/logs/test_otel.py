import json

import pytest

from trueup.data.transcripts import turns

SHOWN = [("user", "Hi"), ("assistant", "Yes")]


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
    assert [turn.content for turn in turns(item, ["messages"])[:-1]] == list(map(str, range(12)))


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


@pytest.mark.parametrize(
    "tool",
    [
        {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "f",
            "gen_ai.tool.call.arguments": {"a": "b"},
            "gen_ai.tool.call.result": "Done",
        },
        {"ai.toolCall.name": "f", "ai.toolCall.args": '{"a":"b"}', "ai.toolCall.result": '"Done"'},
    ],
)
def test_tool_spans(items, tool):
    [item] = items(span(CURRENT), span(tool, id="s2"))
    used = [("tool call", 'f({"a": "b"})'), ("tool result", "Done")]
    assert turns(item, ["messages"]) == [*SHOWN, *used]


def test_the_vercel_sdks_spans_and_whole_number_ids(items):
    own = {"ai.prompt.messages": json.dumps([["user", "Hi"]]), "ai.response.text": "Yes"}
    [item] = items(
        {"context": {"trace_id": 10**30, "span_id": 4}, "start_time": 1, "attributes": own}
    )
    assert (item["id"], turns(item, ["messages"])) == (str(10**30), SHOWN)


def test_a_reply_under_an_unknown_name_is_shown(items):
    [item] = items(span({"gen_ai.prompt.0.content": "Hi", "app.response": "Yes"}))
    assert turns(item, ["messages"]) == [("user", "Hi"), ("assistant", '{"app.response": "Yes"}')]


def test_a_calls_id_and_model_are_no_reply(items):
    noted = {"openinference.span.kind": "LLM", "output.value": '{"id": "m1", "model": "claude"}'}
    assert items(span(noted))[0]["messages"] is None


def test_spans_that_only_set_up_a_call_are_no_turn_and_no_item(items):
    created = span({"gen_ai.operation.name": "create_agent"}, trace="t2")
    prepared = span(
        {"openinference.span.kind": "LLM", "input.value": "x", "output.value": "y"}, id="s0"
    )
    prepared["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["name"] = "OpenAI._prepare_chat"
    blocks = {"gen_ai.prompt.0.content": '[{"text": "Hi"}]', "gen_ai.completion.0.content": "Yes"}
    [item] = items(created, prepared, span(blocks))
    assert turns(item, ["messages"]) == [("user", "Hi"), ("assistant", "Yes")]
