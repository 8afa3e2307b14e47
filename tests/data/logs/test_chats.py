import json

import pytest

from trueup.data.logs.empty import nothing_to_show
from trueup.data.transcripts import turns

HI, YES = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}
SHOWN = [("user", "Hi"), ("assistant", "Yes")]
COMPLETION = {"id": "chatcmpl-1", "choices": [{"message": YES}]}
MESSAGE = {"role": "assistant", "content": [{"type": "text", "text": "Yes"}], "stop_reason": "x"}
RESPONSE = {"object": "response", "output": [{"type": "message", **YES}]}


@pytest.mark.parametrize(
    "entry",
    [
        [HI, YES],
        {"messages": [HI, YES]},
        {"messages": [HI], "response": COMPLETION},
        {"request": {"messages": [HI]}, "response": COMPLETION},
        {"request": {"messages": [HI]}, "response": MESSAGE},
        {"request": {"model": "m", "input": "Hi"}, "response": RESPONSE},
        {"kwargs": {"messages": [HI]}, "response_obj": COMPLETION},
        {"req": {"json": {"messages": [HI]}}, "rawResponse": {"status": 200, "data": COMPLETION}},
        {
            "recordId": 1,
            "modelInput": {"inputText": "Hi"},
            "modelOutput": {"results": [{"outputText": "Yes"}]},
        },
        {"request": {"inputs": "Hi", "parameters": {}}, "response": [{"generated_text": "Yes"}]},
        {"messages": [{"type": "user", "message": HI}, {"type": "assistant", "message": MESSAGE}]},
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


PARTS = [{"role": "user", "parts": [{"text": "Hi"}]}]
CANDIDATES = {"candidates": [{"content": {"role": "model", "parts": [{"text": "Yes"}]}}]}
CONVERSE = {"system": [{"text": "Be brief"}], "messages": [HI | {"content": [{"text": "Hi"}]}]}
CONVERSED = {"output": {"message": YES | {"content": [{"text": "Yes"}]}}, "stopReason": "end_turn"}
CHAT = {"messages": [{"role": "system", "content": "Be brief"}, HI]}
PROMPT = {"model": "m", "system": "Be brief", "prompt": "Hi"}
PAIRS = {
    "responses": ({"model": "m", "instructions": "Be brief", "input": "Hi"}, RESPONSE),
    "completions": (PROMPT, {"choices": [{"text": "Yes", "finish_reason": "stop"}]}),
    "anthropic": ({"system": "Be brief", "messages": [HI]}, MESSAGE),
    "gemini": (
        {"systemInstruction": {"parts": [{"text": "Be brief"}]}, "contents": PARTS},
        CANDIDATES,
    ),
    "gemini text": ({"config": {"system_instruction": "Be brief"}, "contents": "Hi"}, CANDIDATES),
    "bedrock": (CONVERSE, CONVERSED),
    "cohere 1": ({"preamble": "Be brief", "message": "Hi"}, {"text": "Yes", "generation_id": "g"}),
    "cohere 2": (CHAT, {"finish_reason": "COMPLETE", "message": YES}),
    "mistral": (
        {"instructions": "Be brief", "inputs": "Hi"},
        {"outputs": [{"type": "message.output", **YES}]},
    ),
    "ollama chat": (CHAT, {"message": YES, "done": True}),
    "ollama generate": (PROMPT, {"response": "Yes", "done": True, "context": [1, 2]}),
    "vercel": (PROMPT, {"text": "Yes", "finishReason": "stop"}),
    "vercel messages": (PROMPT, {"text": "Yes", "response": {"messages": [YES]}}),
    "plain reply": (CHAT, "Yes"),
    "whole state": ({"messages": [HI]}, {"messages": [*CHAT["messages"], YES]}),
}


def shown(item):
    return [
        (role.replace("model", "assistant"), words) for role, words in turns(item, ["messages"])
    ]


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("encodings", range(3))
def test_each_providers_request_and_response(items, name, encodings):
    request, response = PAIRS[name]
    for _ in range(encodings):
        request, response = json.dumps(request), json.dumps(response)
    [item] = items({"request": request, "response": response})
    assert shown(item) == [("system", "Be brief"), *SHOWN]
    assert shown(items(item)[0]) == shown(item)  # as when an export is added


def test_bedrocks_invocation_log(items):
    [item] = items({"input": {"inputBodyJson": CONVERSE}, "output": {"outputBodyJson": CONVERSED}})
    assert shown(item)[1:] == SHOWN


@pytest.mark.parametrize(
    ("more", "rest"),
    [
        ({"response": {"novel": [1], "a": 2}}, [("assistant", '{"novel": [1], "a": 2}')]),
        ({"error": {"message": "Overloaded"}}, [("assistant", "Error: Overloaded")]),
        (
            {"response": {"choices": [{"message": YES}, {"message": YES | {"content": "No"}}]}},
            [("assistant", "Yes"), ("other choice", "No")],
        ),
        ({"response": None}, [("assistant", "Error: no reply was logged")]),
        (
            {"response": {"messages": [HI, YES, HI | {"content": "Thanks"}]}},
            [("assistant", "Yes"), ("user", "Thanks")],
        ),
        (
            {
                "response": {
                    "steps": [
                        {
                            "toolCalls": [{"toolName": "f", "input": {}}],
                            "toolResults": [{"output": "R"}],
                        },
                        {"text": "Yes"},
                    ]
                }
            },
            [("tool call", "f({})"), ("tool result", "R"), ("assistant", "Yes")],
        ),
        ({"response": YES | {"content": "Hi"}}, [("assistant", "Hi")]),
    ],
)
def test_no_reply_is_dropped(items, more, rest):
    [item] = items({"request": {"messages": [HI]}, **more})
    assert shown(item) == [("user", "Hi"), *rest]


@pytest.mark.parametrize(
    "row",
    [
        {"input": "Hi", "output": "Yes"},
        {"request": "Hi", "response": "Yes", "done": True},
        {"question": "Which?", "choices": [{"text": "A"}], "candidates": [{"name": "B"}]},
        {"key": "a", "response": "Yes"},
        {"id": 1, "messages": [HI, YES], "response": "Yes"},
        {"id": 1, "messages": [HI], "result": "pass", "judge_response": COMPLETION},
    ],
)
def test_a_tables_own_columns_stay_as_they_are(items, row):
    assert items(row, row) == [row, row]


@pytest.mark.parametrize("column", ["response", "output", "completion"])
def test_a_reply_in_a_column_is_shown_once_whether_or_not_the_column_is_shown(items, column):
    [item] = items({"messages": [HI], column: "Yes", "id": 1})
    assert shown(items({"messages": [HI], "response": "Yes", "id": 1, "scores": {}})[0]) == SHOWN
    assert shown(item) == SHOWN
    assert turns(item, ["messages", column]) == [("user", "Hi"), (column, "Yes")]


def test_lines_and_blocks_that_were_encoded_twice(items):
    line = json.dumps({"messages": [HI, YES | {"content": json.dumps(MESSAGE["content"])}]})
    assert list(map(shown, items(line, line))) == [SHOWN, SHOWN]


def test_a_history_under_any_name_is_one_item(items):
    history = {"history": [HI | {"agent": "main"}, YES | {"agent": "main"}]}
    assert items(history) == [history]


BATCHES = {
    "openai": (
        "custom_id",
        {"body": {"messages": [HI]}},
        {"id": "b", "response": {"body": COMPLETION}, "error": None},
    ),
    "anthropic": ("custom_id", {"params": {"messages": [HI]}}, {"result": {"message": MESSAGE}}),
    "gemini": ("key", {"request": {"contents": PARTS}}, {"response": CANDIDATES}),
    "bedrock": ("recordId", {"modelInput": {"messages": [HI]}}, {"modelOutput": MESSAGE}),
}


@pytest.mark.parametrize("name", BATCHES)
def test_a_batchs_results_are_paired_with_its_requests(items, name):
    key, request, result = BATCHES[name]
    a, b = {key: "007"}, {key: "8"}
    found = items(a | request, b | request, b | result, a | result)
    assert [(item["id"], shown(item)) for item in found] == [("8", SHOWN), ("007", SHOWN)]
    [alone] = items(a | result)
    assert "cat requests.jsonl results.jsonl" in nothing_to_show(alone, ["messages"])
    _, unanswered = items(a | request, b | request, a | result)
    assert "it has no result" in nothing_to_show(unanswered, ["messages"])


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ({"result": {"type": "expired"}}, "expired"),
        ({"response": None, "error": {"code": "batch_expired", "message": "Too late"}}, "Too late"),
        ({"response": {"status_code": 400, "body": {"error": {"message": "Long"}}}}, "Long"),
    ],
)
def test_a_failed_batch_request_has_nothing_to_show(items, result, cause):
    [item] = items({"custom_id": "1", "body": {"messages": [HI]}}, {"custom_id": "1", **result})
    assert f"its request failed ({cause})" in nothing_to_show(item, ["messages"])


def test_a_message_loses_no_call_and_nothing_that_it_holds_in_place_of_text():
    used = {"type": "tool_use", "name": "f", "input": {"a": 1}}
    calls = [{"name": "f", "args": {"a": a}} for a in (1, 2)]
    chat = [YES | {"content": [used], "tool_calls": calls}, YES | {"content": "", "cards": ["A"]}]
    assert shown({"messages": chat}) == [
        ("tool call", 'f({"a": 1})'),
        ("tool call", 'f({"a": 2})'),
        ("assistant", '{"cards": ["A"]}'),
    ]


def test_two_results_in_one_tool_message_stay_two():
    results = [{"toolResult": {"toolUseId": id, "content": [{"text": id}]}} for id in "ab"]
    chat = [{"role": "tool", "content": results}]
    assert shown({"messages": chat}) == [("tool result", "a"), ("tool result", "b")]
