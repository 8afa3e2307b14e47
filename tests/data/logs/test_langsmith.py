import json

import pandas as pd
import pytest

from trueup.data.files import read_table
from trueup.data.transcripts import turns

HI, YES = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}
SHOWN = [("user", "Hi"), ("assistant", "Yes")]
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


def test_a_tool_run_and_the_roots_answer(items):
    tool = {"id": "t", "run_type": "tool", "name": "f", "start_time": "3", "parent_run_id": "r"}
    tool |= {"inputs": {"a": 1}, "outputs": {"output": {"type": "tool", "content": "Done"}}}
    [item] = items(ROOT | {"outputs": {"answer": "Booked"}}, CHILD, tool)
    used = [("tool call", 'f({"a": 1})'), ("tool result", "Done")]
    assert turns(item, ["messages"]) == [*SHOWN, *used, ("assistant", "Booked")]


def test_runs_from_the_query_api_keep_their_tree(items):
    steps = [
        ("agent", [], "CHAIN", "Q", "A"),
        ("chat", ["agent"], "LLM", "Q", "A"),
        ("policy_judge", ["agent"], "CHAIN", "?", "FAIL"),
        ("check", ["agent", "policy_judge"], "LLM", "Allowed?", "FAIL"),
    ]
    runs = [
        {"id": name, "name": name, "parent_run_ids": above, "run_type": kind, "start_time": n}
        | {"inputs": {"input": given}, "outputs": {"output": made}, "metadata": {"tier": name}}
        for n, (name, above, kind, given, made) in enumerate(steps)
    ]
    [item] = items({"items": runs[::-1], "next_cursor": None})
    assert [message["content"] for message in item["messages"]] == ["Q", "A"]
    assert (item["id"], item["metadata"]) == ("agent", {"tier": "agent"})
