"""An item as judge and annotator see it: a list of turns of plain text."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from trueup.data.fields import field
from trueup.data.values import embedded

Message = dict[str, Any]

_LANGCHAIN = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
_ROLES = ("system", "developer", "user", "assistant", "model", "tool", "function", "human", "ai")
_BODIES = ("content", "parts", "tool_calls", "function_call", "refusal")
_CALL = re.compile(
    r"(\w+_)?tool_(use|call)|tool-call|"
    r"(function|computer|\w+_search|code_interpreter|image_generation|(local_)?shell|apply_patch|mcp)_call"
)
_RESULT = re.compile(r"(\w+_)?(tool_result|call_output|call_response)|tool-result")
_STEP = re.compile(r"reasoning|compaction|item_reference|mcp_\w+")
_TEXT = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal")
_REASONING = ("thinking", "reasoning", "redacted_thinking")
_MEDIA = re.compile(r"(?:input_|output_)?(image|audio|video|file|document|blob|uri)(?:_url)?")
_BOOKKEEPING = ("type", "id", "call_id", "tool_call_id", "tool_use_id", "status")


class Turn(NamedTuple):
    role: str
    content: str


def turns(record: Mapping[str, Any], show: Iterable[str]) -> list[Turn]:
    """The shown fields as turns: a transcript's messages, or one turn named after the field.

    >>> turns({"title": "CFO", "chat": [{"role": "user", "content": "Hi"}]}, ["title", "chat"])
    [Turn(role='title', content='CFO'), Turn(role='user', content='Hi')]
    """
    values = {name: field(record, name) for name in show}
    chats = {name: chat for name, value in values.items() if (chat := messages(value))}
    shown = []
    for name, value in values.items():
        if name not in chats:
            shown.append(Turn(name, text(value)))
            continue
        prefix = f"{name}: " if len(chats) > 1 else ""  # two transcripts must not run together
        for message in chats[name]:
            shown += [Turn(prefix + role, content) for role, content in message_turns(message)]
    return shown


def text(value: object) -> str:
    """Any field as text: itself, nothing for an empty one, or else JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)  # 1200.0 in Parquet is 1200 in CSV
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def messages(value: Any) -> list[Message]:
    """The messages that a value holds, in any provider's shape. Empty if it is no transcript."""
    value = embedded(value)  # a table's cell holds a transcript as JSON text
    if not isinstance(value, list | dict):
        return []
    entries = value if isinstance(value, list) else [value]
    found = [_message(entry) for entry in entries]
    if any(found):  # beside ordinary messages, an agent may go by a role of its own
        found = [message or _spoken(entry) for message, entry in zip(found, entries, strict=True)]
    return [message for message in found if message] if all(found) else []


def _spoken(entry: Any) -> Message | None:
    named = isinstance(entry, dict) and isinstance(entry.get("role"), str)
    return entry if named and any(key in entry for key in _BODIES) else None


def _message(entry: Any) -> Message | None:
    if not isinstance(entry, dict):
        return None
    role = entry.get("role")
    if isinstance(role, str) and role.lower() in _ROLES:  # a list of staff has roles, too
        return entry if len(entry) == 1 or any(key in entry for key in _BODIES) else None
    if isinstance(role, str) and entry.keys() - {"role", "name"} in ({"content"}, {"parts"}):
        return entry
    if isinstance(entry.get("from"), str) and entry.keys() == {"from", "value"}:  # ShareGPT
        return {"role": entry["from"], "content": entry["value"]}
    kind = entry.get("type")
    if not isinstance(kind, str):
        return None
    body = entry.get("kwargs") or entry.get("data") or entry  # LangChain has three wrappings
    if kind == "constructor" and isinstance(entry.get("id"), list) and entry["id"]:
        kind = str(entry["id"][-1])
    role = _LANGCHAIN.get(kind.removesuffix("Chunk").removesuffix("Message").lower())
    if role and isinstance(body, dict) and "content" in body:
        return {**body, "role": role}
    # The Responses API lists calls, results and reasoning beside the messages, with no role.
    step = _CALL.fullmatch(kind) or _RESULT.fullmatch(kind) or _STEP.fullmatch(kind)
    return {"role": "assistant", "content": [entry]} if step else None


def message_turns(message: Message) -> list[Turn]:
    """One message as turns: its reasoning, its words, and each tool call and result."""
    role = message["role"]
    content = message.get("content") or message.get("parts") or message.get("content")
    blocks = content if isinstance(content, list) else [content]
    error = field(message, "error.message") or message.get("error")
    if role in ("tool", "function"):
        role = "tool result"
    said = [
        Turn("reasoning", text(message.get("reasoning_content"))),
        *(_block(role, block) for block in blocks),
        Turn(role, text(message.get("refusal"))),
        Turn(role, text(field(message, "audio.transcript"))),
        Turn(role, f"Error: {text(error)}" if error else ""),
    ]
    # LangChain repeats as `tool_calls` the calls that are already among the blocks.
    if not any(turn.role == "tool call" for turn in said):
        said += map(_call, _calls(message))
    joined: list[Turn] = []
    for turn in said:
        if turn.content and joined and joined[-1].role == turn.role == role:
            joined[-1] = Turn(role, f"{joined[-1].content}\n{turn.content}")
        elif turn.content:
            joined.append(turn)
    return joined or [Turn(role, "")]


def _calls(message: Message) -> Iterator[Any]:
    calls = embedded(message.get("tool_calls") or message.get("function_call") or [])
    yield from calls if isinstance(calls, list) else [calls]
    if isinstance(invalid := message.get("invalid_tool_calls"), list):
        yield from invalid


def _block(role: str, block: Any) -> Turn:
    """One content block. One of an unknown kind is shown as JSON, so that nothing is hidden."""
    if not isinstance(block, dict):
        return Turn(role, text(block))
    kind = str(block.get("type", "text"))
    if call := _first(block, "functionCall", "function_call", "toolUse"):  # Gemini, Bedrock
        return _call(call)
    if result := _first(block, "functionResponse", "function_response", "toolResult"):
        return _result(result)
    if _RESULT.fullmatch(kind):
        return _result(block)
    if _CALL.fullmatch(kind):
        return _call(block)
    if kind in _REASONING:
        hidden = ("summary",) if block.get("redacted") else ()
        keys = hidden or ("thinking", "reasoning", "text", "content", "summary")
        return Turn("reasoning", _flat(_first(block, *keys)) or "[not shown]")
    if kind in _TEXT and block.keys() & {"text", "content", "refusal"}:
        return Turn(role, text(_first(block, "text", "content", "refusal")))
    if media := _MEDIA.fullmatch(kind):
        if field(block, "source.type") in ("text", "content"):  # a document given as text
            return Turn(role, _flat(_first(block["source"], "data", "content")))
        return Turn(role, f"[{media[1]}]")
    if _first(block, "inlineData", "inline_data"):
        return Turn(role, "[file]")
    return Turn(role, text({k: v for k, v in block.items() if not k.startswith("encrypted_")}))


def _call(call: Any) -> Turn:
    if not isinstance(call, dict):
        return Turn("tool call", text(call))
    inner = _first(call, "function", "custom")
    call = inner if isinstance(inner, dict) else call
    name = _first(call, "name", "function", "toolName", "type")
    keys = [key for key in ("arguments", "input", "args") if call.get(key) is not None]
    arguments = (
        embedded(call[keys[0]]) if keys else _rest(call, "name", "function", "result") or None
    )
    outcome = _first(call, "output", "error")  # of a tool that the provider ran itself
    shown = f"{text(name)}({text(arguments)})"
    return Turn("tool call", f"{shown}\n{_flat(outcome)}" if keys and outcome else shown)


def _result(block: Any) -> Turn:
    if not isinstance(block, dict):
        return Turn("tool result", text(block))
    keys = [key for key in ("content", "output", "response", "result") if key in block]
    content = _flat(_first(block, *keys) if keys else _rest(block) or None) or "[empty]"
    return Turn("tool result", f"Error: {content}" if block.get("is_error") else content)


def _flat(content: Any) -> str:
    if isinstance(content, list) and all(isinstance(block, dict) for block in content):
        return "\n".join(_block("", block).content for block in content)
    return text(content)


def _first(block: Message, *keys: str) -> Any:
    return next((block[key] for key in keys if block.get(key) not in (None, "")), None)


def _rest(block: Message, *used: str) -> Message:
    dropped = (*_BOOKKEEPING, *used)
    return {key: value for key, value in block.items() if key not in dropped and value is not None}
