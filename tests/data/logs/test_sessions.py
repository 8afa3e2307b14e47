from trueup.data.transcripts import turns

USE = {"type": "tool_use", "id": "c1", "name": "f", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": "R"}
WHOLE = "user: Q | tool call: f({}) | tool result: R | assistant: A"


def shown(item):
    return " | ".join(f"{role}: {words}" for role, words in turns(item, ["messages"]))


def line(id, parent, kind, content, **more):
    ids = {"uuid": str(id), "parentUuid": parent and str(parent), "sessionId": "s"}
    message = {"role": kind, "content": content}
    return ids | {"type": kind, "timestamp": f"T{id:02}", "message": message} | more


SESSION = [
    line(1, None, "user", "Q"),
    line(2, 1, "assistant", [USE]),
    line(5, 2, "user", [RESULT]),
    line(6, 5, "assistant", "A"),
]


def test_joined_claude_sessions_are_one_item_each(items):
    other = [one | {"sessionId": "t"} for one in SESSION]
    found = items({"type": "file-history-snapshot"}, *SESSION, *other, *SESSION)
    assert [(item["id"], shown(item)) for item in found] == [("s", WHOLE), ("t", WHOLE)]


def test_a_claude_sub_agent_stands_between_its_call_and_its_result(items):
    inner = [line(3, None, "user", "Sub"), line(4, 3, "assistant", "S")]
    inner = [one | {"isSidechain": True} for one in inner]
    aside = WHOLE.replace("tool result", "sub-agent input: Sub | sub-agent reply: S | tool result")
    for lines in (SESSION + inner, inner + SESSION, SESSION[:2] + inner + SESSION[2:]):
        assert [*map(shown, items(*lines))] == [aside]
    assert shown(items(*inner)[0]) == "user: Sub | assistant: S"


def test_a_claude_prompt_that_was_edited_is_shown_as_it_stands(items):
    more = [line(7, 6, "user", "Old"), line(8, 7, "assistant", "B"), line(9, 6, "user", "New")]
    more.append(line(10, None, "user", "So far", isCompactSummary=True))
    assert shown(items(*SESSION, *more)[0]) == f"{WHOLE} | user: New | system: So far"


def test_parallel_claude_tools_are_no_edit(items):
    results = [line(3, 2, "user", [RESULT]), line(4, 2, "user", [RESULT])]
    assert shown(items(*SESSION[:2], *results)[0]).count("tool result") == 2


def codex(id, *more):
    payloads = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Q"}]},
        {"type": "function_call", "call_id": "c1", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": "R"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "A"}]},
        *more,
    ]
    return [
        {"type": "session_meta", "payload": {"id": id}},
        {"type": "turn_context", "payload": {"model": "m"}},
        *({"type": "response_item", "payload": one} for one in payloads),
        {"type": "event_msg", "payload": {"type": "agent_message", "message": "A"}},
    ]


def test_joined_codex_sessions_are_one_item_each(items):
    undone = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    fork = {"type": "session_meta", "payload": {"id": "c", "forked_from_id": "a"}}
    second = codex("b", {"type": "message", "role": "user", "content": "Old"})
    found = items(*codex("a"), *second, undone, fork, *codex("a"))
    assert [(i["id"], i["model"], shown(i)) for i in found] == [(id, "m", WHOLE) for id in "abc"]


def test_an_atif_trajectory_with_a_sub_agent(items):
    inner = {"trajectory_id": "t", "steps": [{"source": "agent", "message": "S"}]}
    result = {"content": "R", "subagent_trajectory_ref": [{"trajectory_id": "t"}]}
    uses = {"tool_calls": [{"function_name": "f", "arguments": {}}], "reasoning_content": "Look"}
    steps = [
        {"source": "user", "message": [{"type": "text", "text": "Q"}]},
        {"source": "agent", "message": "", "observation": {"results": [result]}} | uses,
        {"source": "agent", "message": "A"},
    ]
    log = {"schema_version": "ATIF-v1.7", "session_id": "s", "steps": steps}
    first, second = items(log | {"subagent_trajectories": [inner]}, log)
    assert (first["id"], second["id"]) == ("s", "s-2")
    assert shown(first) == (
        "user: Q | reasoning: Look | tool call: f({}) | sub-agent reply: S | tool result: R | "
        "assistant: A"
    )
