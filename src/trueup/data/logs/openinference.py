"""OpenInference, the names that Phoenix and its instruments give to a span's attributes."""

from collections.abc import Iterator
from typing import Any

from trueup.data.fields import field
from trueup.data.logs.attributes import nested
from trueup.data.logs.calls import unpacked
from trueup.data.logs.scores import Score
from trueup.data.messages import Message
from trueup.data.values import Record, first

_NO_VERDICT = "NOT_PARSABLE"  # the label of a grader's reply that could not be read


def chat(known: Record, side: str) -> list[Message]:
    """The messages on the `input` or `output` side of a call to a model."""
    name = f"llm.{side}_messages"
    found = nested(known | {name: unpacked(known.get(name))}, name)
    speaker = "user" if side == "input" else "assistant"
    entries = found if isinstance(found, list) else [found] if found else []
    return [_message(speaker, entry) for entry in entries]


def _message(speaker: str, entry: Any) -> Message:
    if not isinstance(entry, dict):
        return {"role": speaker, "content": entry}
    own = entry["message"] if isinstance(entry.get("message"), dict) else entry
    content = own.get("content")
    blocks = [_block(block) for block in own.get("contents") or ()]
    if blocks and content and all(field(block, "text") != content for block in blocks):
        blocks.insert(0, content)
    calls = [_inner(one, "tool_call") for one in own.get("tool_calls") or ()]
    if name := own.get("function_call_name"):
        calls.append({"name": name, "arguments": own.get("function_call_arguments_json")})
    role = "tool" if own.get("tool_call_id") and not calls else own.get("role") or speaker
    message = {"role": role, "content": blocks or content}
    message |= {"tool_call_id": own["tool_call_id"]} if own.get("tool_call_id") else {}
    return message | ({"tool_calls": calls} if calls else {})


def _block(block: Any) -> Any:
    """A tool call stands beside the block that gives its place."""
    call = nested(block, "tool_call") if isinstance(block, dict) else None
    return (
        call | {"type": "tool_call"} if isinstance(call, dict) else _inner(block, "message_content")
    )


def _inner(value: Any, name: str) -> Any:
    """Each list entry is wrapped in its kind's name, as a level or before a dot."""
    if not isinstance(value, dict):
        return value
    inner = nested(value, name)
    return value if inner is None else inner


def documents(known: Record) -> Any:
    name = "retrieval.documents"
    found = nested(known | {name: unpacked(known.get(name))}, name)
    if not isinstance(found, list):
        return found
    return [field(one, "document.content") or one for one in found]


def scores(span: Record, known: Record) -> Iterator[Score]:
    """A span's annotations: listed in it, joined to its row, or as `eval.NAME.label`."""
    listed = [*(span.get("annotations") or ())]
    if span.get("annotation_name"):
        listed.append(span | {"name": span["annotation_name"]})
    for prefix, kind in (("eval", "LLM"), ("trace_eval", "LLM"), ("annotation", "HUMAN")):
        named = nested(span | known, prefix)
        for name, result in named.items() if isinstance(named, dict) else ():
            if isinstance(result, dict):
                listed.append({"name": name, "annotator_kind": kind, "result": result})
    for one in listed:
        result = nested(one, "result") or one
        value = first(result, "label", "score")
        failed = value == _NO_VERDICT or one.get("error") or result.get("error")
        yield Score(
            one["name"],
            None if failed else value,
            result.get("explanation"),
            None if failed else result.get("score"),
            person=one.get("annotator_kind") == "HUMAN",
        )
