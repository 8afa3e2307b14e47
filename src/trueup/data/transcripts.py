"""An item as judge and annotator see it: a list of turns of plain text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from trueup.data import attachments, images
from trueup.data.fields import field
from trueup.data.images import Attachment
from trueup.data.messages import BODIES, CALL_TYPE, RESULT_TYPE, Message, messages, rest
from trueup.data.values import decoded, embedded, first, text

__all__ = [
    "CALL",
    "COLUMN",
    "REASONING",
    "RESULT",
    "Turn",
    "attached_blocks",
    "message_turns",
    "messages",
    "text",
    "tool_name",
    "turns",
]

CALL, RESULT, REASONING = "tool call", "tool result", "reasoning"  # the roles of such turns
COLUMN = "from_column"  # in a message copied from a column, which may be shown in its own right

_CALLS = ("tool_calls", "toolCalls", "function_call", "function_calls", "tool_call")
_ABOUT_MESSAGE = re.compile("meta|usage|kwargs|logprobs|filter", re.IGNORECASE)
_TEXT = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal")
_BESIDE_TEXT = {
    *("text", "content", "thought", "thoughtSignature", "thought_signature"),
    *("index", "block_type", "cache_control"),
}
_THINKING = ("thinking", "reasoning", "redacted_thinking")
_BLOCK_TYPES = ("text", "tool_use", "tool_result", "thinking", "image", "image_url", "tool-call")
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId")


class Turn(NamedTuple):
    role: str
    content: str

    @property
    def call(self) -> str:
        """What pairs a tool's call with its result: an id, or else the tool's name, if logged."""
        return ""

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        """What its placeholders, such as `[image]`, stand for."""
        return ()

    def renamed(self, role: str) -> "Turn":
        same = _RichTurn(role, self.content)
        same.call, same.attachments = self.call, self.attachments
        return same

    def annotated(self, note: Callable[[Attachment], str]) -> str:
        """The content, with a note after each placeholder."""
        parts: list[str] = []
        start = 0
        for attachment in self.attachments:
            parts += self.content[start : attachment.end], note(attachment)
            start = attachment.end
        return "".join([*parts, self.content[start:]])


class _RichTurn(Turn):
    """These are not in the tuple, so they reach no prompt, fingerprint or JSON by themselves."""

    call: str = ""
    attachments: tuple[Attachment, ...] = ()


def _separated(turn: Turn, found: Mapping[str, str]) -> Turn:
    if "\0" not in turn.content:
        return turn
    content, attached = attachments.separated(turn.content, found)
    rich = _RichTurn(turn.role, content)
    rich.call, rich.attachments = turn.call, attached
    return rich


def _paired(turn: Turn, call: Any) -> Turn:
    if not call or turn.role.rpartition(": ")[2] not in (CALL, RESULT):
        return turn
    paired = _RichTurn(*turn)
    paired.call = text(call)
    return paired


def turns(
    record: Mapping[str, Any], show: Iterable[str], *, binary_as_text: bool = False
) -> list[Turn]:
    """The shown fields as turns: a transcript's messages, or one turn named after the field.

    >>> turns({"title": "CFO", "chat": [{"role": "user", "content": "Hi"}]}, ["title", "chat"])
    [Turn(role='title', content='CFO'), Turn(role='user', content='Hi')]
    """
    values = {name: field(record, name) for name in show}
    chats = {name: chat for name, value in values.items() if (chat := messages(value))}
    shown = []
    for name, value in values.items():
        if name not in chats:
            shown.append(Turn(name, _cell(record, name, value)))
            continue
        prefix = f"{name}: " if len(chats) > 1 else ""  # two transcripts must not run together
        for message in chats[name]:
            if COLUMN in message and text(message[COLUMN]) in values:
                continue
            shown += (
                _paired(Turn(prefix + t.role, t.content), t.call) for t in _marked_turns(message)
            )
    if not binary_as_text:
        shown = [_paired(Turn(t.role, attachments.with_marks(t.content)), t.call) for t in shown]
    found = images.stored(record, "found")
    return [_separated(turn, found) for turn in shown]


def attached_blocks(record: Mapping[str, Any], name: str, value: Any) -> list[Any]:
    """The content blocks of a column that is no transcript, if it has an image, sound or file."""
    if blocks := attachments.in_cell(record, name, value):
        return blocks
    inner = embedded(value) if isinstance(value, str) and '"image' in value else value
    return inner if _are_blocks(inner) and any(map(attachments.in_block, inner)) else []


def _cell(record: Mapping[str, Any], name: str, value: Any) -> str:
    blocks = attached_blocks(record, name, value)
    return _flat(blocks) if blocks else text(value)


def message_turns(message: Message) -> list[Turn]:
    """One message as turns: its reasoning, its words, and each tool call and result."""
    return [_separated(turn, {}) for turn in _marked_turns(message)]


def _marked_turns(message: Message) -> list[Turn]:
    role = RESULT if message["role"] in ("tool", "function") else message["role"]
    if len(message) == 2 and type(words := message.get("content")) is str and words[:1] != "[":
        return [Turn(role, words)]  # most messages
    if isinstance(extra := message.get("additional_kwargs"), dict):  # LangChain
        message = extra | {key: value for key, value in message.items() if value}
    error = field(message, "error.message") or message.get("error")
    reasoning = first(message, "reasoning_content", "reasoning", "thinking", "tool_plan")
    said = [turn for block in _blocks(message) for turn in _block_turns(role, block)]
    if isinstance(reasoning, str) and (REASONING, reasoning) not in said:
        said.insert(0, Turn(REASONING, reasoning))
    said += [
        Turn(role, text(message.get("refusal"))),
        Turn(role, text(field(message, "audio.transcript")) or _sound(message)),
        Turn(role, f"Error: {text(error)}" if error else ""),
    ]
    # LangChain repeats as `tool_calls` the calls that are already among the blocks.
    called = Counter(tool_name(turn) for turn in said if turn.role == CALL)
    calls = _listed(next(filter(None, map(message.get, _CALLS)), None))
    for turn in map(_call, calls + _listed(message.get("invalid_tool_calls"))):
        called[tool_name(turn)] -= 1
        said += [turn] if called[tool_name(turn)] < 0 else []
    said += map(_result, _listed(message.get("tool_results")))
    joined: list[Turn] = []
    for turn in said:
        if turn.content and joined and joined[-1].role == turn.role == role and not turn.call:
            joined[-1] = Turn(role, f"{joined[-1].content}\n{turn.content}")
        elif turn.content:
            joined.append(turn)
    answers = first(message, *_CALL_IDS, "name", "tool_name") if role == RESULT else None
    return [
        _paired(turn, turn.call or answers) for turn in joined or [Turn(role, _unread(message))]
    ]


def _unread(message: Message) -> str:
    """What a message with no text holds under names that are not known."""
    nested = {k: v for k, v in message.items() if v and isinstance(v, list | dict)}
    other = {k: v for k, v in nested.items() if k not in BODIES and not _ABOUT_MESSAGE.search(k)}
    return text(other or None)


def _sound(message: Message) -> str:
    sound = message.get("audio")
    return attachments.mark("audio", field(message, "audio.data")) if sound else ""


def tool_name(call: Turn) -> str:
    return call.content.partition("(")[0]


def _listed(value: Any) -> list[Any]:
    value = embedded(value or [])
    return [*value] if isinstance(value, list) else [value]


def _blocks(message: Message) -> list[Any]:
    """A message's content blocks, with those that some providers keep beside the content."""
    # Where there are both, parts hold more.
    content = message.get("parts") or message.get("content") or message.get("blocks")
    if message["role"] != "tool" and _are_blocks(inner := decoded(content)):
        content = inner  # from a log that can store only text
    blocks = content if isinstance(content, list) else [content]
    if not message.get("parts"):  # the Vercel AI SDK before it had parts
        used = _listed(message.get("toolInvocations"))
        blocks = [*({"toolInvocation": tool} for tool in used), *blocks]
    pictures = [{"type": "image", "image": data} for data in _listed(message.get("images"))]
    files = _listed(message.get("experimental_attachments"))
    return [*blocks, *pictures, *({"type": "file", "file": file} for file in files)]


def _are_blocks(value: Any) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(block, dict) and block.get("type") in _BLOCK_TYPES for block in value)


def _block_turns(role: str, block: Any) -> list[Turn]:
    """The Vercel AI SDK keeps a tool's call and its result in one block."""
    if not isinstance(block, dict):
        return [Turn(role, text(block))]
    kind, tool = str(block.get("type")), block.get("toolInvocation")
    if kind == "step-start" or block.keys() == {"cachePoint"}:  # markers with no content
        return []
    if "state" in block and (kind.startswith("tool-") or kind == "dynamic-tool"):
        tool = {"toolName": kind.removeprefix("tool-")} | block
    if kind == "image_generation_call" and block.get("result"):
        return [_call(block), Turn(role, attachments.mark("image", block["result"]))]
    if not isinstance(tool, dict):
        return [_block(role, block)]
    ids = {"toolCallId": tool.get("toolCallId"), "name": tool.get("toolName")}
    call = _call(ids | {"input": first(tool, "input", "args") or {}})
    if tool.get("errorText"):
        return [call, _result(ids | {"content": tool["errorText"], "is_error": True})]
    return [call, _result(tool)] if tool.keys() & {"output", "result"} else [call]


def _block(role: str, block: Message) -> Turn:
    """One content block. One of an unknown kind is shown as JSON, so that nothing is hidden."""
    filled = {key for key, value in block.items() if value is not None}
    kind = str(block.get("type") or "")
    if call := first(block, "functionCall", "function_call", "toolUse"):  # Gemini, Bedrock
        return _call(call)
    if result := first(block, "functionResponse", "function_response", "toolResult"):
        return _result(result)
    if RESULT_TYPE.fullmatch(kind):
        return _result(block)
    if CALL_TYPE.fullmatch(kind):
        return _call(block)
    if kind in _THINKING:
        hidden = ("summary",) if block.get("redacted") else ()
        keys = hidden or ("thinking", "reasoning", "text", "content", "value", "summary")
        return Turn(REASONING, _flat(embedded(first(block, *keys))) or "[not shown]")
    if "reasoningContent" in filled:
        thought = field(block, "reasoningContent.reasoningText.text")
        return Turn(REASONING, text(thought) or "[not shown]")
    is_text = kind in _TEXT or (not kind and filled <= _BESIDE_TEXT)
    if is_text and block.keys() & {"text", "content", "refusal", "value"}:
        words = text(first(block, "text", "content", "refusal", "value"))
        return Turn(REASONING if block.get("thought") is True else role, words)
    if (attachment := _attachment(block)) is not None:
        return Turn(role, attachment)
    return Turn(role, text({k: v for k, v in block.items() if not k.startswith("encrypted_")}))


def _attachment(block: Message) -> str | None:
    """An image, sound or file as its mark or, if it is given as text, that text."""
    if (mark := attachments.in_block(block)) is None:
        return None
    if len(block) == 1 and isinstance(inner := next(iter(block.values())), dict):  # Bedrock
        block = inner
    if field(block, "source.type") in ("text", "content"):
        return _flat(field(block, "source.data") or field(block, "source.content"))
    written = field(block, "source.text") or field(block, "document.data")
    return text(written) if written else mark


def _call(call: Any) -> Turn:
    if not isinstance(call, dict):
        return Turn(CALL, text(call))
    id = first(call, *_CALL_IDS, "id")
    inner = first(call, "function", "custom")
    call = inner if isinstance(inner, dict) else call
    name = first(call, "name", "function", "toolName", "type")
    keys = [k for k in ("arguments", "input", "args", "parameters") if call.get(k) is not None]
    arguments = decoded(call[keys[0]]) if keys else rest(call, "name", "function", "result") or None
    outcome = first(call, "output", "result", "error")  # of a tool that the provider ran itself
    shown = f"{text(name)}({text(arguments)})"
    return _paired(
        Turn(CALL, f"{shown}\n{_flat(outcome)}" if keys and outcome else shown), id or name
    )


def _result(block: Any) -> Turn:
    if not isinstance(block, dict):
        return Turn(RESULT, text(block))
    keys = [key for key in ("content", "output", "outputs", "response", "result") if key in block]
    value = first(block, *keys) if keys else rest(block) or None
    failed = block.get("is_error") or block.get("isError") or block.get("status") == "error"
    if isinstance(value, dict) and value.keys() == {"type", "value"}:  # the Vercel AI SDK
        value, failed = value["value"], failed or str(value["type"]).startswith("error")
    parts = _flat(_listed(block.get("parts"))) if keys else ""  # Gemini's images
    content = "\n".join(filter(None, (_flat(value), parts))) or "[empty]"
    id = first(block, *_CALL_IDS, "id", "name", "toolName")
    return _paired(Turn(RESULT, f"Error: {content}" if failed else content), id)


def _flat(content: Any) -> str:
    if isinstance(content, list) and all(isinstance(block, dict) for block in content):
        return "\n".join(_block("", block).content for block in content)
    if isinstance(content, dict) and content.get("type") in ("computer_screenshot", "input_image"):
        return _block("", content).content
    return text(content)
