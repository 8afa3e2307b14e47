"""The messages that a value holds, in any provider's shape."""

import re
from typing import Any

from trueup.data import pydantic_ai
from trueup.data.values import decoded, first, text

Message = dict[str, Any]

_ROLES = (
    *("system", "developer", "user", "assistant", "model"),
    *("tool", "function", "human", "ai", "chatbot"),
)
_LANGCHAIN = {"human": "user", "ai": "assistant", "function": "tool"}
BODIES = ("content", "parts", "tool_calls", "function_call", "refusal", "blocks")
_OTHER_BODIES = ("message", "text", "tool_results", "toolCalls", "audio", "error")
CALL_TYPE = re.compile(
    r"(\w+_)?tool_(use|call)|tool-call|function\.call|"
    r"(function|computer|\w+_search|code_interpreter|image_generation|(local_)?shell|apply_patch|mcp)_call"
)
RESULT_TYPE = re.compile(
    r"(\w+_)?(tool_result|call_output|call_response)|tool-(result|error)|function\.result"
)
_STEP = re.compile(r"reasoning|compaction|item_reference|mcp_\w+")
_BOOKKEEPING = ("type", "id", "call_id", "tool_call_id", "tool_use_id", "status")


def messages(value: Any) -> list[Message]:
    """The messages that a value holds, in any provider's shape. Empty if it is no transcript."""
    value = decoded(value)  # a table's cell holds a transcript as JSON text
    if not isinstance(value, list | dict):
        return []
    entries = [*pydantic_ai.split(map(decoded, value) if isinstance(value, list) else [value])]
    found = [_message(entry) for entry in entries]
    if not all(found) and not any(m and m.keys() & {*BODIES, *_OTHER_BODIES} for m in found):
        return []
    return [message or _unknown(entry) for message, entry in zip(found, entries, strict=True)]


def _unknown(entry: Any) -> Message:
    """An entry between messages: an agent with a role of its own, or else shown as it is."""
    if isinstance(entry, dict) and isinstance(entry.get("role"), str):
        known = any(key in entry for key in BODIES)
        return entry if known else {"role": entry["role"], "content": text(rest(entry, "role"))}
    return {"role": "other", "content": [entry]}


def _message(entry: Any) -> Message | None:
    if isinstance(entry, list) and len(entry) == 2 and entry[0] in _ROLES:  # ["user", "Hi"]
        return {"role": entry[0], "content": entry[1]}
    if not isinstance(entry, dict):
        return None
    role = entry.get("role")
    if isinstance(role, str) and role.lower() in _ROLES:  # a list of staff has roles, too
        if len(entry) == 1 or any(key in entry for key in BODIES):
            return entry
        if entry.keys() & _OTHER_BODIES:
            role = "assistant" if role == "CHATBOT" else role.lower()  # Cohere's first API
            return entry | {"role": role, "content": first(entry, "message", "text")}
        return None
    if isinstance(role, str) and entry.keys() - {"role", "name"} in ({"content"}, {"parts"}):
        return entry
    is_sharegpt = entry.keys() - {"weight"} == {"from", "value"}
    if is_sharegpt and isinstance(entry["from"], str):
        return {"role": entry["from"], "content": entry["value"]}
    kind = entry.get("type")
    if not isinstance(kind, str):
        return None
    if kind in _ROLES and isinstance(entry.get("message"), dict):  # the Claude Agent SDK
        return _message(entry["message"])
    body = entry.get("kwargs") or entry.get("data") or entry  # LangChain has three wrappings
    if kind == "constructor" and isinstance(entry.get("id"), list) and entry["id"]:
        kind = str(entry["id"][-1])
    name = kind.removesuffix("Chunk").removesuffix("Message").lower()
    if isinstance(body, dict) and body.keys() & {"content", "tool_calls"}:
        if name in ("human", "ai", "system", "tool") or (name in _ROLES and name != kind):
            return {**body, "role": role or _LANGCHAIN.get(name, name)}
        if name == "function" and "content" in body:
            return {**body, "role": "tool"}
        if name == "chat" and isinstance(body.get("role"), str):
            return body
    # The Responses API lists calls, results and reasoning beside the messages, with no role.
    step = CALL_TYPE.fullmatch(kind) or RESULT_TYPE.fullmatch(kind) or _STEP.fullmatch(kind)
    return {"role": "assistant", "content": [entry]} if step else None


def rest(block: Message, *used: str) -> Message:
    dropped = (*_BOOKKEEPING, *used)
    return {key: value for key, value in block.items() if key not in dropped and value is not None}
