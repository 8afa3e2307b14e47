import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.data.fields import MISSING, field
from trueup.data.files import read_rows
from trueup.data.transcripts import turns

CITY = {"city": "Oslo"}
SHOWN = [
    ("user", "Weather?"),
    ("tool call", 'weather({"city": "Oslo"})'),
    ("tool result", "Snow"),
    ("assistant", "It snows."),
]
ASKED, ANSWERED = ({"role": role, "content": content} for role, content in SHOWN[::3])
ENCODED = {"name": "weather", "arguments": json.dumps(CITY)}


def block(role, key="content", **fields):
    return {"role": role, key: [fields]}


SHAPES = {
    "openai": [
        {"role": "assistant", "content": None, "tool_calls": [{"function": ENCODED}]},
        {"role": "tool", "tool_call_id": "1", "content": "Snow"},
    ],
    "functions": [
        {"role": "assistant", "function_call": ENCODED},
        {"role": "function", "name": "weather", "content": "Snow"},
    ],
    "responses": [
        {"type": "function_call", **ENCODED},
        {"type": "function_call_output", "output": "Snow"},
    ],
    "anthropic": [
        block("assistant", type="tool_use", name="weather", input=CITY),
        block("user", type="tool_result", content=[{"type": "text", "text": "Snow"}]),
    ],
    "inspect": [
        block("assistant", "tool_calls", function="weather", arguments=CITY),
        {"role": "tool", "function": "weather", "content": "Snow"},
    ],
    "langchain": [
        {"type": "ai", "content": "", "tool_calls": [{"name": "weather", "args": CITY}]},
        {"type": "constructor", "id": ["schema", "ToolMessage"], "kwargs": {"content": "Snow"}},
    ],
    "langchain's own fields": [
        {"role": "assistant", "content": "", "additional_kwargs": {"function_call": ENCODED}},
        {"type": "function", "data": {"name": "weather", "content": "Snow"}},
    ],
    "bedrock": [
        block("assistant", toolUse={"name": "weather", "input": CITY}),
        block("user", toolResult={"content": [{"text": "Snow"}]}),
    ],
    "cohere": [
        {"role": "CHATBOT", "message": "", "tool_calls": [{"name": "weather", "parameters": CITY}]},
        block("tool", type="document", document={"data": "Snow"}),
    ],
    "vercel": [
        block("assistant", type="tool-call", toolName="weather", input=CITY),
        block("tool", type="tool-result", output={"type": "text", "value": "Snow"}),
    ],
    "vercel's interface": [
        block("assistant", "parts", type="tool-weather", state="done", input=CITY, output="Snow")
    ],
    "otel": [
        block("assistant", "parts", type="tool_call", name="weather", arguments=CITY),
        block("tool", "parts", type="tool_call_response", response="Snow"),
    ],
    "gemini": [
        block("model", "parts", functionCall={"name": "weather", "args": CITY}),
        block("user", "parts", functionResponse={"name": "weather", "response": "Snow"}),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("store", [list, json.dumps, lambda chat: json.dumps(json.dumps(chat))])
def test_every_provider_gives_the_same_turns(shape, store):
    assert turns({"chat": store([ASKED, *SHAPES[shape], ANSWERED])}, ["chat"]) == SHOWN


def test_no_block_is_hidden():
    blocks = [
        {"type": "thinking", "thinking": "Hmm", "signature": "AAAA"},
        {"type": "text", "text": "Look:"},
        {"type": "image", "source": {"type": "base64", "data": "AAAA"}},
        {"type": "document", "source": {"type": "text", "data": "Terms"}},
        {"type": "novel", "x": 1},
        {"type": "tool_result", "content": "No such city", "is_error": True},
    ]
    chat = [{"role": "assistant", "content": blocks}, {"role": "assistant", "refusal": "No."}]
    assert turns({"chat": chat}, ["chat"]) == [
        ("reasoning", "Hmm"),
        ("assistant", 'Look:\n[image]\nTerms\n{"type": "novel", "x": 1}'),
        ("tool result", "Error: No such city"),
        ("assistant", "No."),
    ]


def test_other_fields_are_one_turn_each():
    staff = [{"role": "CFO", "name": "A"}, {"type": "sales_call", "content": "x", "minutes": 5}]
    record = {"staff": staff, "value": 1200.0, "notes": "[urgent] call", "secret": "x"}
    assert turns(record, ["staff", "value", "notes", "gap"]) == [
        ("staff", json.dumps(staff)),
        ("value", "1200"),
        ("notes", "[urgent] call"),
        ("gap", ""),
    ]


def test_two_transcripts_stay_apart():
    shown = turns({"a": [ANSWERED], "b": [ANSWERED]}, ["a", "b"])
    assert [turn.role for turn in shown] == ["a: assistant", "b: assistant"]


WORDS = "role content parts type text tool_calls function name source data kwargs id user tool"
WORDS += " tool_use tool_result document constructor thinking error audio functionCall ai"
words = st.sampled_from(WORDS.split())
values = st.recursive(
    st.none() | st.integers(0, 1) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=8,
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.dictionaries(words, values, max_size=4), words)
def test_any_message_gives_text(odd, kind):
    odd = {"type": kind} | odd
    for message in (odd, odd | {"role": "user"}, {"role": "user", "content": [odd]}):
        shown = turns({"chat": [message]}, ["chat"])
        assert shown and all(isinstance(part, str) for turn in shown for part in turn)


def test_fields_prefer_the_exact_name():
    record = {"a.b": 1, "a": {"b": 2, "c": [3], "gap": None}, "A": 4, "x": 5, "X": 6, "Y ": 7}
    assert [field(record, name) for name in ("a.b", "a.c.0", "A", "y")] == [1, 3, 4, 7]
    assert field(record, "a.gap", MISSING) is None
    for unknown in ("a.c.1", "a.b.c", "", "x "):  # the last is as near to x as to X
        assert field(record, unknown, MISSING) is MISSING


def test_rows_and_turns_need_no_pandas(save):
    code = (
        "import sys; from trueup.data import files, transcripts; "
        f"list(files.read_rows({str(save('a,b' + chr(10) + '1,2'))!r})); "
        "assert not {'pandas', 'numpy', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_agent_with_a_role_of_its_own_keeps_the_transcript_readable():
    plan = {"role": "planner", "content": "Look it up", "tool_calls": [{"name": "f", "args": {}}]}
    shown = turns({"chat": [{"role": "user", "content": "Hi"}, plan]}, ["chat"])
    assert shown == [("user", "Hi"), ("planner", "Look it up"), ("tool call", "f({})")]


def test_an_unknown_entry_or_field_is_shown_among_the_turns():
    found = {"content": "Snow", "url": "u"}
    chat = [["user", "Hi"], {"type": "handoff", "to": "b"}, block("tool", **found)]
    assert turns({"chat": chat}, ["chat"]) == [
        ("user", "Hi"),
        ("other", '{"type": "handoff", "to": "b"}'),
        ("tool result", json.dumps(found)),
    ]


@pytest.mark.parametrize(
    ("message", "turn"),
    [
        (block("model", "parts", text="Hmm", thought=True), ("reasoning", "Hmm")),
        (
            block("assistant", reasoningContent={"reasoningText": {"text": "Hmm"}}),
            ("reasoning", "Hmm"),
        ),
        ({"role": "assistant", "content": "", "thinking": "Hmm"}, ("reasoning", "Hmm")),
        (block("user", image={"format": "png", "source": {"bytes": "AAAA"}}), ("user", "[image]")),
        (block("user", "parts", text=None, inline_data={"data": "AAAA"}), ("user", "[file]")),
        ({"role": "user", "content": "Look", "images": ["AAAA"]}, ("user", "Look\n[image]")),
    ],
)
def test_reasoning_and_attachments(message, turn):
    assert turns({"chat": [message]}, ["chat"]) == [turn]


def test_a_result_names_its_call_outside_the_turns_own_value():
    chat = [
        {"role": "assistant", "tool_calls": [{"id": id, "function": ENCODED} for id in "12"]},
        {"role": "tool", "tool_call_id": "2", "content": "Snow"},
        block("user", type="tool_result", tool_use_id="1", content="Snow"),
        ANSWERED,
    ]
    shown = turns({"chat": chat}, ["chat"])
    assert [turn.call for turn in shown] == ["1", "2", "2", "1", ""]
    assert json.dumps(shown[2]) == '["tool result", "Snow"]'


def test_pydantic_ai_messages(save):
    def part(kind, content=None, **more):
        return {"part_kind": kind, "content": content, **more}

    def request(*parts):
        return {"kind": "request", "instructions": "Be brief.", "parts": parts}

    tool = {"tool_name": "weather", "tool_call_id": "1"}
    asks = [part("thinking", "Hm."), part("tool-call", args=json.dumps(CITY), **tool)]
    chat = [
        request(part("user-prompt", "Weather?")),
        {"kind": "response", "parts": asks},
        request(part("tool-return", "Snow", **tool), part("retry-prompt", "No city", **tool)),
        {"kind": "response", "parts": [part("text", "It snows.")]},
    ]
    [(_, item)] = read_rows(save(json.dumps(chat), "chat.json"))
    assert turns(item, ["messages"]) == [
        *[("system", "Be brief."), SHOWN[0], ("reasoning", "Hm."), *SHOWN[1:3]],
        *[("tool result", "Error: No city"), SHOWN[3]],
    ]


def test_blocks_that_keep_their_words_under_value():
    blocks = [{"type": "reasoning", "value": "It is late."}, {"type": "text", "value": "No."}]
    chat = [{"role": "assistant", "content": blocks}]
    assert turns({"chat": chat}, ["chat"]) == [("reasoning", "It is late."), ("assistant", "No.")]
