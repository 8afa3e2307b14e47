"""From the requests and replies that a log holds to one transcript."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from trueup.data.fields import field
from trueup.data.transcripts import Message, Turn, message_turns, messages, text
from trueup.data.values import embedded


class Call(NamedTuple):
    """What a model was sent, and what it said."""

    sent: list[Message]
    said: list[Message]


def call(request: Any, reply: Any) -> Call:
    """A call from its input and output, in any provider's shape or as plain values."""
    request, reply = embedded(request), embedded(reply)
    sent, said = _sent(request), _said(reply)
    if isinstance(reply, dict) and not any(m["role"] in ("system", "developer") for m in sent):
        sent = _system(reply.get("instructions") if "output" in reply else None) + sent
    echoed = _content(said[: len(sent)]) == _content(sent) and len(said) > len(sent)
    return Call(sent, said[len(sent) :] if echoed else said)  # a graph returns its whole state


def transcript(calls: Iterable[Call]) -> list[Message] | None:
    """Calls, in order, as one transcript. A call that a later one replays is not shown twice."""
    made = [(call, _content(call.sent + call.said)) for call in calls]
    shown: list[Message] = []
    for place, (call, told) in enumerate(made):
        if not any(later[: len(told)] == told for _, later in made[place + 1 :]):
            shown += call.sent + call.said
    return shown or None


def _content(chat: list[Message]) -> list[Turn]:
    """What a replay keeps. Agents rewrite their instructions and drop reasoning between calls."""
    return [
        Turn(turn.role, turn.content.strip())
        for message in chat
        for turn in message_turns(message)
        if turn.content and turn.role not in ("system", "developer", "reasoning")
    ]


def _sent(request: Any) -> list[Message]:
    if chat := _chat(request):
        return chat
    if isinstance(request, dict):
        system = request.get("system") or request.get("instructions")
        for key in ("messages", "input", "contents", "prompts"):
            if chat := _chat(request.get(key)):
                return _system(system) + chat
        if isinstance(request.get("input"), str) and "model" in request:
            return _system(system) + _plain("user", request["input"])
    return _plain("user", request)


def _said(reply: Any) -> list[Message]:
    if chat := _chat(reply):
        return chat
    if isinstance(reply, dict):
        places = ("choices.0.message", "generations.0.0.message", "generations.0.message")
        for place in (*places, "candidates.0.content", "message", "messages", "output"):
            if chat := _chat(field(reply, place)):
                return chat
        for place in ("choices.0.text", "generations.0.0.text"):
            if isinstance(completion := field(reply, place), str):
                return _plain("assistant", completion)
    return _plain("assistant", reply)


def _chat(value: Any) -> list[Message]:
    batched = isinstance(value, list) and len(value) == 1 and isinstance(value[0], list)
    value = value[0] if batched and not _is_pair(value[0]) else value
    if isinstance(value, list):
        value = [{"role": m[0], "content": m[1]} if _is_pair(m) else m for m in value]
    return messages(value)


def _is_pair(value: Any) -> bool:
    """LangChain's short form of a message, ["user", "Hi"]."""
    roles = ("system", "user", "human", "assistant", "ai")
    return isinstance(value, list) and len(value) == 2 and value[0] in roles


def _system(instructions: Any) -> list[Message]:
    if not instructions:
        return []
    return messages(instructions) or [{"role": "system", "content": instructions}]


def _plain(role: str, value: Any) -> list[Message]:
    if isinstance(value, dict) and len(value) == 1:
        [only] = value.values()
        value = only if isinstance(only, str) else value
    return [] if value in (None, "", {}, []) else [{"role": role, "content": text(value)}]
