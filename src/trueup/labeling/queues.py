"""The tasks that annotators get, and the labels that they return."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from trueup.core.questions import Question
from trueup.core.records import Label
from trueup.labeling.pairs import on_task

if TYPE_CHECKING:
    from trueup.data.images import Attachment
    from trueup.data.transcripts import Turn


@dataclass(frozen=True, slots=True)
class Task:
    """One item as annotators see it. The key says nothing about the item."""

    key: str
    turns: Sequence[Turn]
    annotators: int = 1
    not_for: tuple[str, ...] = ()  # those who have answered its item, if someone else could
    others: frozenset[str] = frozenset()  # who could
    group: str = ""  # tasks with the same one are criteria of one transcript, and share a page
    parts: tuple[str, ...] = ()  # of such a page: the text that is each task's own

    @property
    def attachments(self) -> list[Attachment]:
        return [each for turn in self.turns for each in turn.attachments]

    def lacks(self, *, images: bool) -> bool:
        """Whether annotators would miss a part of it. `images` says that none can be shown."""
        return any(images or each.cause for each in self.attachments)


@dataclass(frozen=True)
class Queue:
    """Shuffled tasks with the same questions: one project in Label Studio."""

    key: str
    title: str
    questions: tuple[Question, ...]
    tasks: Sequence[Task]


@dataclass(frozen=True)
class Collected:
    """The current labels, with counts of unusual cases such as drafts."""

    labels: list[Label] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    renamed: dict[str, str] = field(default_factory=dict)  # annotators' new names, by the old
    # Where people can find each task that has a draft, and each answer that was refused.
    unsaved: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def questions_by_task(queues: Iterable[Queue]) -> dict[str, tuple[Question, ...]]:
    return {
        task.key: tuple(on_task(question, task.key) for question in queue.questions)
        for queue in queues
        for task in queue.tasks
    }
