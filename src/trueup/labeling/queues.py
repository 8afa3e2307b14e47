"""What goes out to annotators, and what comes back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from trueup.core.questions import Question
from trueup.core.records import Label

if TYPE_CHECKING:
    from trueup.data.transcripts import Turn


@dataclass(frozen=True, slots=True)
class Task:
    """One item as annotators see it. The key says nothing about the item."""

    key: str
    turns: Sequence[Turn]
    annotators: int = 1


@dataclass(frozen=True)
class Queue:
    """Shuffled tasks with fixed questions. Those that want two annotators come first."""

    key: str
    title: str
    questions: tuple[Question, ...]
    tasks: Sequence[Task]


@dataclass(frozen=True)
class Collected:
    """Labels as they now stand, and how often each irregular thing was met on the way."""

    labels: list[Label] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def count_doubles(self) -> None:
        """Count the tasks on which two or more annotators answered the same question."""
        answered = (label for label in self.labels if label.answer is not None)
        voices = {(label.task, label.question, label.annotator) for label in answered}
        votes = Counter((task, question) for task, question, _ in voices)
        doubled = {task for (task, _), count in votes.items() if count > 1}
        self.counts.update("double labels" for _ in doubled)


def questions_by_task(queues: Iterable[Queue]) -> dict[str, tuple[Question, ...]]:
    return {task.key: queue.questions for queue in queues for task in queue.tasks}
