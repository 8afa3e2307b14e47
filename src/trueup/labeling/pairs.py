"""A pair as annotators get it: two sides with neutral names, in an order drawn for each task."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from trueup.core.questions import Question, digest

SIDES = ("A", "B")


@dataclass(frozen=True)
class BlindPair(Question):
    """A pair question whose sides are shown as A and B. If `swapped`, A is the second column."""

    swapped: bool = False

    def in_order(self, two: Sequence[str]) -> Sequence[str]:
        return two[::-1] if self.swapped else two


def blinded(question: Question) -> Question:
    given = {each.name: getattr(question, each.name) for each in fields(question)}
    return BlindPair(**given) if question.pair else question


def on_task(question: Question, task: str) -> Question:
    """The question as one task shows it. A task's key is random, so it can decide the order."""
    if isinstance(question, BlindPair):
        return replace(question, swapped=int(digest(task), 16) % 2 == 1)
    return question


def as_stored(question: Question, reason: str) -> str:
    """A reason may speak of A and B, which mean nothing once the task is closed."""
    if reason and isinstance(question, BlindPair):
        return f"With {question.in_order(question.pair)[0]} as A: {reason}"
    return reason
