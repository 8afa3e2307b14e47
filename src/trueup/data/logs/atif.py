"""Trajectories in ATIF, as Harbor writes them. An item is one trajectory."""

from collections import Counter
from collections.abc import Iterator

from trueup.data.fields import field
from trueup.data.logs.scores import numbered
from trueup.data.logs.steps import as_aside
from trueup.data.messages import Message
from trueup.data.values import Record, Row, first, text

_IDS = ("trajectory_id", "session_id")
_READ = ("steps", "subagent_trajectories")


def fits(entry: Record) -> bool:
    return "steps" in entry and text(entry.get("schema_version")).startswith("ATIF")


def read(entries: Iterator[Row]) -> Iterator[Row]:
    seen: Counter[str] = Counter()
    for number, entry in entries:
        id = numbered(text(first(entry, "id", *_IDS)) or "trajectory", seen)
        own = {name: value for name, value in entry.items() if name not in _READ}
        yield number, own | {"id": id, "messages": _messages(entry) or None}


def _messages(trajectory: Record) -> list[Message]:
    inner = {first(one, *_IDS): one for one in trajectory.get("subagent_trajectories") or ()}
    chat: list[Message] = []
    for step in trajectory["steps"]:
        calls = [
            {"id": one.get("tool_call_id"), "name": one["function_name"]}
            | {"arguments": one.get("arguments")}
            for one in step.get("tool_calls") or ()
        ]
        spoken = {"content": step.get("message"), "reasoning": step.get("reasoning_content")}
        spoken = {key: value for key, value in (spoken | {"tool_calls": calls}).items() if value}
        speaker = "assistant" if step["source"] == "agent" else step["source"]
        said = [{"role": speaker, "content": None, **spoken}] if spoken else []
        for result in field(step, "observation.results") or ():
            for reference in result.get("subagent_trajectory_ref") or ():
                if found := inner.pop(first(reference, *_IDS), None):
                    said += as_aside("sub-agent", _messages(found))
            if (content := result.get("content")) is not None:
                call = result.get("source_call_id")
                said.append({"role": "tool", "tool_call_id": call, "content": content or "[empty]"})
        chat += as_aside("sub-agent", said) if field(step, "extra.is_sidechain") else said
    return chat
