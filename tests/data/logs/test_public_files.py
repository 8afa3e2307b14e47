import pytest

from trueup.data.files import read_rows, read_table
from trueup.data.spreadsheets import write_table
from trueup.data.transcripts import turns


@pytest.mark.parametrize(
    ("name", "count", "calls", "column", "values"),
    [
        ("openai_chat_tool_calls.jsonl", 20, 123, "trial", {0}),
        ("inspect_model_graded.json", 3, 0, "scores.model_graded_fact.value", {"C"}),
        ("inspect_tool_calls.json", 1, 4, "scores.includes.value", {"C"}),
        ("inspect_popularity.eval", 10, 0, "target", {" Yes", " No"}),
        ("promptfoo_results.json", 4, 0, "scores.llm-rubric.value", {True}),
        ("langfuse_trace.json", 1, 1, "scores.toxicity.value", {0.8}),
        ("langsmith_runs.jsonl", 1, 3, "name", {"LangGraph"}),
        ("otel_genai_tempo.json", 1, 1, "model", {"gpt-4.1-mini-2025-04-14"}),
    ],
)
def test_real_logs(shared, tmp_path, name, count, calls, column, values):
    path = shared / "formats" / name
    found = [item for _, item in read_rows(path)]
    shown = [turns(item, ["messages"]) for item in found]
    roles = [turn.role for chat in shown for turn in chat]
    assert len({item["id"] for item in found}) == len(found) == count
    assert roles.count("tool call") == roles.count("tool result") == calls
    assert "messages" not in roles and "assistant" in roles
    assert set(read_table(path, [column])[column]) == values
    for suffix in ("jsonl", "csv", "parquet"):  # an export of a log is a plain table
        write_table(read_table(path), export := tmp_path / f"export.{suffix}")
        assert [turns(item, ["messages"]) for _, item in read_rows(export)] == shown
