"""A reply that was logged as the chunks in which it was streamed, joined into one message."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trueup.data.fields import field
from trueup.data.messages import Message, messages
from trueup.data.values import Record, decoded, first, text

# Where each provider puts a piece of the reply's text, or of its reasoning.
_TEXT = (
    *("choices.0.delta.content", "choices.0.delta.refusal", "choices.0.text"),  # OpenAI
    *("delta.text", "content_block.text"),  # Anthropic
    "contentBlockDelta.delta.text",  # Bedrock
    "delta.message.content.text",  # Cohere
)
_REASONING = (
    *("choices.0.delta.reasoning_content", "choices.0.delta.reasoning", "delta.thinking"),
    *("contentBlockDelta.delta.reasoningContent.text", "delta.message.tool_plan"),
    "delta.message.content.thinking",
)
_STARTS = ("content_block", "contentBlockStart.start.toolUse")
_ARGUMENTS = ("delta.partial_json", "contentBlockDelta.delta.toolUse.input")
_MARKS = (
    *("choices.0.delta", "candidates", "delta", "textDelta", "done", "event_type"),
    *("contentBlockDelta", "content_block"),
)
_WHOLE_BLOCKS = ("tool-call", "tool-result", "tool-error", "file")  # the Vercel AI SDK


def chunks(value: Any) -> list[Record]:
    """The chunks of a stream, from a list or from the raw text. Empty if it is no stream."""
    if isinstance(value, dict):
        value = first(value, "chunks", "stream", "events")
    if isinstance(value, str) and value.lstrip().startswith(("data:", "event:", "{", ":")):
        lines = (line.removeprefix("data:").strip() for line in value.split("\n"))
        value = [line for line in lines if line.startswith("{")]
    found = [decoded(chunk) for chunk in value if chunk != "[DONE]"] if type(value) is list else []
    if not all(isinstance(chunk, dict) for chunk in found):
        return []
    found = [chunk["data"] if field(chunk, "data.choices") else chunk for chunk in found]
    return found if any(map(_is_chunk, found)) else []


def _is_chunk(chunk: Record) -> bool:
    kind = text([chunk.get("type"), field(chunk, "id.-1")])
    named = any(mark in kind for mark in ('"response.', "MessageChunk", "text-delta"))
    return named or any(field(chunk, mark) is not None for mark in _MARKS)


def joined(stream: list[Record]) -> Any:
    """The reply: the whole one where the stream ends with it, and else a message of its pieces."""
    for chunk in reversed(stream):
        if field(chunk, "response.output") or field(chunk, "response.text"):
            return chunk["response"]
    blocks: list[Record] = []
    calls: dict[Any, Record] = defaultdict(lambda: {"name": "", "arguments": ""})
    for chunk in stream:
        for block in _blocks(chunk):
            if blocks and _is_piece(block) and block | {"text": ""} == blocks[-1] | {"text": ""}:
                blocks[-1] = block | {"text": text(blocks[-1].get("text")) + block["text"]}
            else:
                blocks.append(block)
        for place, name, arguments in _call_pieces(chunk):
            calls[place]["name"] = name or calls[place]["name"]
            calls[place]["arguments"] += text(arguments)
    error = next((chunk["error"] for chunk in stream if chunk.get("error")), None)
    if not (blocks or calls or error):
        return stream  # not understood, so it is shown as it is
    message: Message = {"role": "assistant", "content": blocks, "tool_calls": [*calls.values()]}
    return message | ({"error": error} if error else {})


def _blocks(chunk: Record) -> Iterator[Record]:
    kind = text(chunk.get("type") or chunk.get("event_type"))
    pieces = [("reasoning", field(chunk, place)) for place in _REASONING]
    pieces += [("text", field(chunk, place)) for place in _TEXT]
    if kind in ("text-delta", "text-generation", "response.output_text.delta", "reasoning-delta"):
        own = first(chunk, "delta", "textDelta", "text")
        pieces.append(("reasoning" if kind == "reasoning-delta" else "text", own))
    if "done" in chunk:  # Ollama
        pieces.append(("reasoning", field(chunk, "message.thinking") or chunk.get("thinking")))
        pieces.append(("text", field(chunk, "message.content") or chunk.get("response")))
        yield from ({"type": "tool_call"} | c for c in field(chunk, "message.tool_calls") or ())
    elif langchain := _langchain(chunk):
        pieces.append(("text", langchain.get("content")))
    pieces.append(("text", field(chunk, "candidates.0.content.parts")))
    for name, piece in pieces:
        for part in piece if isinstance(piece, list) else [piece]:
            if isinstance(part, dict) and isinstance(part.get("text"), str):
                yield {"type": "reasoning" if part.get("thought") else name, "text": part["text"]}
            elif isinstance(part, dict):
                yield part
            elif part:
                yield {"type": name, "text": text(part)}
    if kind in _WHOLE_BLOCKS:
        yield chunk
    elif kind in ("tool-input-available", "tool-output-available"):
        yield chunk | {"type": "tool-call" if "input" in kind else "tool-result"}
    elif kind == "response.output_item.done" and field(chunk, "item.type") == "function_call":
        yield chunk["item"]
    elif text(field(chunk, "content_block.type")).endswith("_result"):
        yield chunk["content_block"]


def _is_piece(block: Record) -> bool:
    return isinstance(block.get("text"), str)


def _langchain(chunk: Record) -> Message:
    is_message = "MessageChunk" in text([chunk.get("type"), chunk.get("id")])
    return next(iter(messages(chunk)), {}) if is_message else {}


def _call_pieces(chunk: Record) -> Iterator[tuple[Any, Any, Any]]:
    """For each piece of a tool call: which call it is, its name, and part of its arguments."""
    places = ("index", "contentBlockStart.contentBlockIndex", "contentBlockDelta.contentBlockIndex")
    index = next((found for name in places if (found := field(chunk, name)) is not None), 0)
    for place in _STARTS:
        if name := field(chunk, f"{place}.name"):
            yield index, name, ""
    for place in _ARGUMENTS:
        if arguments := field(chunk, place):
            yield index, None, arguments
    pieces = (
        field(chunk, "choices.0.delta.tool_calls")
        or field(chunk, "choices.0.delta.function_call")
        or field(chunk, "delta.message.tool_calls")
        or _langchain(chunk).get("tool_call_chunks")
        or []
    )
    for piece in pieces if isinstance(pieces, list) else [pieces]:
        inner = piece.get("function") or piece
        which = piece["index"] if piece.get("index") is not None else index
        yield which, inner.get("name"), first(inner, "arguments", "args")
