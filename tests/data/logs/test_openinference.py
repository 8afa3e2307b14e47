import json

import pandas as pd
import pytest

from trueup.data.fields import field
from trueup.data.files import read_rows
from trueup.data.logs.openinference import chat
from trueup.data.transcripts import turns

SHOWN = [
    ("user", "Weather?\n[image]"),
    ("tool call", 'weather({"city": "Oslo"})'),
    ("tool result", "Snow"),
    ("assistant", "It snows."),
]
ASKED = {
    "message.role": "user",
    "message.contents": [
        {"message_content.type": "text", "message_content.text": "Weather?"},
        {"message_content.type": "image", "message_content.image.image.url": "data:image/png;AAAA"},
    ],
}
CALL = {"tool_call.function.name": "weather", "tool_call.function.arguments": '{"city":"Oslo"}'}
SPANS = [
    ("AGENT", None, {"input.value": "Weather?", "output.value": "It snows."}),
    (
        "LLM",
        "s0",
        {
            "llm.model_name": "m",
            "llm.input_messages": [ASKED],
            "llm.output_messages": [{"message.role": "assistant", "message.tool_calls": [CALL]}],
        },
    ),
    (
        "TOOL",
        "s0",
        {"tool.name": "weather", "input.value": '{"city":"Oslo"}', "output.value": "Snow"},
    ),
    ("EVALUATOR", "s0", {"output.value": "FAIL"}),
    (
        "LLM",
        "s3",
        {"llm.model_name": "grader", "llm.output_messages": [{"message.content": "FAIL"}]},
    ),
]


def dotted(value, name=""):
    if not isinstance(value, dict | list):
        return {name[1:]: value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, child in children for k, v in dotted(child, f"{name}.{key}").items()}


def levels(value):
    if not isinstance(value, dict):
        return list(map(levels, value)) if isinstance(value, list) else value
    found = {}
    for key, child in value.items():
        *path, last = key.split(".")
        holder = found
        for name in path:
            holder = holder.setdefault(name, {})
        holder[last] = levels(child)
    return found


def exported(spell):
    return [
        {
            "context": {"trace_id": "t", "span_id": f"s{n}"},
            "parent_id": parent,
            "span_kind": kind,
            "start_time": f"2026-01-01T00:00:0{n}Z",
            "attributes": spell(own),
        }
        for n, (kind, parent, own) in enumerate(SPANS)
    ]


def otlp():
    def pairs(span):
        own = span["attributes"] | {"openinference.span.kind": span["span_kind"]}
        return [{"key": key, "value": {"stringValue": value}} for key, value in own.items()]

    spans = [
        {
            "traceId": "t",
            "spanId": f"s{n}",
            "parentSpanId": one["parent_id"],
            "startTimeUnixNano": n,
            "attributes": pairs(one),
        }
        for n, one in enumerate(exported(dotted))
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


@pytest.mark.parametrize(
    "documents",
    [
        [otlp()],
        exported(dotted)[::-1],
        [{"data": exported(levels)}],
        [[{"traceId": "t", "spans": exported(dotted)}]],
    ],
)
def test_span_exports(items, documents):
    [item] = items(*documents)
    assert (item["id"], item["model"], turns(item, ["messages"])) == ("t", "m", SHOWN)
    assert "FAIL" not in json.dumps(item) and "data:image/png;AAAA" in json.dumps(item)


@pytest.mark.parametrize("form", ["csv", "parquet", "json"])
def test_data_frames(tmp_path, form):
    frame = pd.json_normalize(exported(dict), max_level=1)
    frame.loc[0, "eval.Correct.label"] = "correct"
    options = {"orient": "records", "lines": True} if form == "json" else {}
    getattr(frame, f"to_{form}")(path := tmp_path / f"spans.{form}", **options)
    [(_, item)] = read_rows(path)
    assert (turns(item, ["messages"]), field(item, "scores.Correct.value")) == (SHOWN, "correct")


def test_a_span_of_an_unknown_kind_still_shows_its_messages(items):
    spans = exported(dotted)
    spans[1]["span_kind"] = "NOVEL"
    [item] = items(*spans, {})
    assert turns(item, ["messages"]) == SHOWN


def test_annotations(items):
    def note(name, kind, label):
        return {"name": name, "annotator_kind": kind, "result": {"label": label, "score": 0}}

    notes = [note("a", "LLM", "bad"), note("a", "HUMAN", "good"), note("b", "LLM", "NOT_PARSABLE")]
    [item] = items(exported(dotted)[0] | {"annotations": notes})
    found = [field(item, f"{name}.value") for name in ("scores.a", "labels.a", "scores.b")]
    assert (found, field(item, "scores.b.score")) == (["bad", "good", None], None)


def test_a_tool_call_that_is_also_a_content_block_is_shown_once():
    call = {"tool_call.function.name": "f", "tool_call.function.arguments": "{}"}
    known = {"contents.0.message_content.type": "tool_use"}
    known |= {f"{at}.0.{key}": v for at in ("contents", "tool_calls") for key, v in call.items()}
    said = chat({f"llm.output_messages.0.message.{key}": v for key, v in known.items()}, "output")
    assert turns({"said": said}, ["said"]) == [("tool call", "f({})")]


def test_a_prompts_template_is_no_call_to_a_model(items):
    asked = {"llm.input_messages.0.message.content": "Q"}
    known = [
        asked | {"openinference.span.kind": "UNKNOWN", "output.value": "messages=[Human('Q')]"},
        asked | {"openinference.span.kind": "LLM", "llm.output_messages.0.message.content": "A"},
    ]
    ids = ({"trace_id": "t", "span_id": str(n), "start_time": n} for n in (1, 2))
    [item] = items([one | {"attributes": own} for one, own in zip(ids, known, strict=True)])
    assert [message["content"] for message in item["messages"]] == ["Q", "A"]
