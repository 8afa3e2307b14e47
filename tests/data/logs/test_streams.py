import json

import pytest

from trueup.data.logs.calls import reply_messages
from trueup.data.transcripts import turns


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def piece(arguments, **named):
    return {"function": {"arguments": arguments, **named}}


WORDS, ARGUMENTS = ("On ", "it"), ('{"a"', ": 1}")
STREAMS = {
    "openai": [
        *(delta(content=word) for word in WORDS),
        delta(tool_calls=[piece("", name="f") | {"index": 0}]),
        *(delta(tool_calls=[piece(part) | {"index": 0}]) for part in ARGUMENTS),
        {"choices": [], "usage": {}},
    ],
    "responses": [
        *({"type": "response.output_text.delta", "delta": word} for word in WORDS),
        {
            "type": "response.output_item.done",
            "item": {"type": "function_call", "name": "f", "arguments": '{"a": 1}'},
        },
    ],
    "anthropic": [
        {"type": "message_start", "message": {"role": "assistant", "content": []}},
        *({"type": "content_block_delta", "index": 0, "delta": {"text": word}} for word in WORDS),
        {"index": 1, "content_block": {"type": "tool_use", "name": "f", "input": {}}},
        *({"index": 1, "delta": {"partial_json": part}} for part in ARGUMENTS),
    ],
    "gemini": [
        {"candidates": [{"content": {"parts": [part]}}]}
        for part in [
            *({"text": w} for w in WORDS),
            {"functionCall": {"name": "f", "args": {"a": 1}}},
        ]
    ],
    "bedrock": [
        *({"contentBlockDelta": {"delta": {"text": word}}} for word in WORDS),
        {"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": {"name": "f"}}}},
        *(
            {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"toolUse": {"input": part}}}}
            for part in ARGUMENTS
        ),
    ],
    "cohere": [
        *({"delta": {"message": {"content": {"text": word}}}} for word in WORDS),
        *(
            {"index": 0, "delta": {"message": {"tool_calls": piece(p, name="f")}}}
            for p in ARGUMENTS
        ),
    ],
    "ollama": [
        *({"message": {"role": "assistant", "content": word}, "done": False} for word in WORDS),
        {"message": {"tool_calls": [piece({"a": 1}, name="f")]}, "done": True},
    ],
    "vercel": [
        *({"type": "text-delta", "delta": word} for word in WORDS),
        {"type": "tool-call", "toolName": "f", "input": {"a": 1}},
    ],
    "langchain": [
        {"type": "AIMessageChunk", "content": w, "tool_call_chunks": [{"name": "f", "args": part}]}
        for w, part in zip(WORDS, ARGUMENTS, strict=True)
    ],
}


def events(chunks):
    return "".join(f"event: x\ndata: {json.dumps(one)}\n\n" for one in chunks) + "data: [DONE]\n"


def lines(chunks):
    return "\n".join(map(json.dumps, chunks))


@pytest.mark.parametrize("name", STREAMS)
@pytest.mark.parametrize("logged", [list, events, lines])
def test_chunks_become_one_reply(items, name, logged):
    [item] = items(
        {"messages": [{"role": "user", "content": "Hi"}], "response": logged(STREAMS[name])}
    )
    assert turns(item, ["messages"])[1:] == [("assistant", "On it"), ("tool call", 'f({"a": 1})')]


def test_an_error_in_a_stream_is_shown():
    reply = reply_messages([delta(content="On"), {"error": {"message": "Overloaded"}}])
    assert turns({"chat": reply}, ["chat"]) == [("assistant", "On\nError: Overloaded")]
