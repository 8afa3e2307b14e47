"""What goes out to annotators, and what comes back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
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
