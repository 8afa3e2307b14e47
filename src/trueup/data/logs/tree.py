"""The steps of a trace, and which lies inside which."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal

from trueup.data.logs.calls import Call, call, compared
from trueup.data.messages import Message
from trueup.data.transcripts import Turn
from trueup.data.values import text

Kind = Literal["model", "tool", "agent", "retriever", "embedding", "grader", "guardrail", "other"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("generation", "llm", "chat", "chat_model"), "model"),
    **dict.fromkeys(("generate_content", "text_completion"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
    **dict.fromkeys(("embedding", "embeddings"), "embedding"),
    **dict.fromkeys(("evaluator", "evaluation", "evaluate"), "grader"),
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
    "guardrail": "guardrail",
}


def kind_of(name: Any) -> Kind:
    """The kind of step that a log calls by this name."""
    return _KINDS.get(text(name).lower(), "other")


def moment(start: Any) -> float:
    """A start time that sorts, from a number or from ISO 8601 text."""
    try:
        return float(start or 0)
    except ValueError:
        at = datetime.fromisoformat(start)
        return at.replace(tzinfo=at.tzinfo or UTC).timestamp()


@dataclass(eq=False)
class Step:
    id: str
    parent: str | None
    kind: Kind
    name: str
    start: float
    input: Any
    output: Any
    error: Any = None
    untyped: bool = False  # the log gives it no kind, so it may be a tool
    # Each call repeats earlier messages, so a trace's steps share their turns, by `repr`.
    known: dict[str, list[Turn]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        """Older logs have no kind for these, and only the name tells."""
        if self.kind == "other" and "guardrail" in self.name.lower():
            self.kind = "guardrail"
        elif self.kind == "model" and self.name.lower().endswith(("embedding", "embeddings")):
            self.kind = "embedding"
        elif self.kind == "tool" and self.name.startswith("handoff to "):
            self.kind = "other"  # the model's own call and its result show it already

    @cached_property
    def call(self) -> Call:
        return call(self.input, self.output)

    @cached_property
    def request(self) -> list[list[Turn]]:
        """The turns of each message that was sent."""
        return list(map(self.turns, self.call.sent))

    @cached_property
    def sent(self) -> list[Turn]:
        return [turn for turns in self.request for turn in turns]

    @cached_property
    def said(self) -> list[Turn]:
        return [turn for message in self.call.said for turn in self.turns(message)]

    def turns(self, message: Message) -> list[Turn]:
        if (key := repr(message)) not in self.known:
            self.known[key] = compared(message)
        return self.known[key]


class Tree:
    def __init__(self, steps: Iterable[Step]) -> None:
        self.by_id = {step.id: step for step in steps}

    def above(self, step: Step) -> Iterator[Step]:
        """Its parent, that one's parent, and so on."""
        seen = {step.id}
        while step.parent in self.by_id and step.parent not in seen:
            step = self.by_id[step.parent]
            seen.add(step.id)
            yield step

    def without(self, steps: list[Step], unwanted: set[Step]) -> list[Step]:
        """The steps that are neither unwanted nor inside an unwanted one."""
        if not unwanted:
            return steps
        return [step for step in steps if unwanted.isdisjoint([step, *self.above(step)])]


def quotes(turns: Iterable[Turn], words: str) -> bool:
    """Whether the turns hold these words, however they are spaced or escaped."""
    return bool(wanted := _letters(words)) and any(wanted in _letters(t.content) for t in turns)


def _letters(words: str) -> str:
    words = re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), words)
    return re.sub(r"\\[nrt]|[\W_]", "", words)
