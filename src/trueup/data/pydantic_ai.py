"""Pydantic AI's messages. One of them may hold the parts of several speakers."""

from collections.abc import Iterable, Iterator
from typing import Any

_SPEAKERS = {"system-prompt": "system", "user-prompt": "user", "text": "assistant"}


def is_message(entry: Any) -> bool:
    parts = entry.get("parts") if isinstance(entry, dict) else None
    listed = type(parts) is list and entry.get("kind") in ("request", "response")
    return listed and all(isinstance(part, dict) and "part_kind" in part for part in parts or ())


def split(entries: Iterable[Any]) -> Iterator[Any]:
    """The entries, with a message in OpenAI's shape for each part of one of Pydantic AI's."""
    rules = None
    for entry in entries:
        if not is_message(entry):
            yield entry
            continue
        if entry.get("instructions") not in (None, "", rules):  # every request repeats them
            yield {"role": "system", "content": (rules := entry["instructions"])}
        speaker = "user" if entry["kind"] == "request" else "assistant"
        yield from (_message(part, speaker) for part in entry["parts"])


def _message(part: dict[str, Any], speaker: str) -> dict[str, Any]:
    kind, content, id = str(part["part_kind"]), part.get("content"), part.get("tool_call_id")
    if kind in _SPEAKERS:
        return {"role": _SPEAKERS[kind], "content": content}
    if kind.endswith("tool-call"):
        call = {"id": id, "name": part.get("tool_name"), "args": part.get("args") or {}}
        return {"role": speaker, "tool_calls": [call]}
    if part.get("tool_name"):
        failed = kind == "retry-prompt" or part.get("outcome") == "failed"
        result = {"tool_call_id": id, "content": content, "is_error": failed}
        return {"role": "tool", "tool_results": [result]}
    if kind == "retry-prompt":
        return {"role": speaker, "content": content}
    return {"role": speaker, "content": [part | {"type": kind}]}
