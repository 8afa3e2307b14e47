"""From everyone's labels on one item and question to the one that stands."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from trueup.core.questions import fold
from trueup.core.records import Label


@dataclass(frozen=True, slots=True)
class Truth:
    """The answer that stands. A tie or a skip has none: it goes back to people."""

    answer: str | None
    state: Literal["settled", "tie", "skipped"]
    split: bool = False  # annotators disagreed, even if a review has since settled it
    reason: str = ""
    category: str | None = None
    ambiguous: bool = False


def settle(labels: Iterable[Label]) -> Truth:
    """The answer of most annotators or, failing that, of most reviewers. Labels come oldest first.

    >>> ann, bo = Label("t", "q", "ann", "yes", "1"), Label("t", "q", "bo", "no", "2")
    >>> settle([ann, bo]).state
    'tie'
    >>> settle([ann, bo, Label("t", "q", "bo", "no", "3", review=True)]).answer
    'no'
    """
    standing = _standing(labels)
    ambiguous = any(label.ambiguous for label in standing)
    cast = votes(standing)
    if not cast:
        reason = next((label.reason for label in reversed(standing) if label.reason), "")
        return Truth(None, "skipped", reason=reason, ambiguous=ambiguous)
    given = {fold(label.answer) for label in standing if label.answer is not None}
    split = len(cast) > 1 and len(given) > 1
    winners = _majority(cast) or _majority([label for label in cast if label.review])
    if not winners:
        return Truth(None, "tie", split, ambiguous=ambiguous)
    winners.reverse()  # the latest word comes first
    reason = next((label.reason for label in winners if label.reason), "")
    categories = Counter(label.category for label in winners if label.category)
    category = max(categories, key=categories.__getitem__, default=None)
    return Truth(winners[0].answer, "settled", split, reason, category, ambiguous)


def votes(labels: Iterable[Label]) -> list[Label]:
    """Each annotator's latest answer, oldest first.

    An edit replaces the label that it edits, even with a skip. Any other skip erases nothing.
    """
    latest: dict[str, Label] = {}
    for label in _standing(labels):
        if label.answer is not None:
            latest.pop(label.annotator, None)
            latest[label.annotator] = label
    return list(latest.values())


def _standing(labels: Iterable[Label]) -> list[Label]:
    """The last version of each label. Reviews are the later word, whenever they were pulled."""
    latest: dict[str, Label] = {}
    for label in labels:
        latest.pop(label.source, None)
        latest[label.source] = label
    return sorted(latest.values(), key=lambda label: label.review)


def _majority(cast: Sequence[Label]) -> list[Label]:
    """The votes for an answer that has more than half of them."""
    counts = Counter(fold(label.answer) for label in cast)
    return [label for label in cast if 2 * counts[fold(label.answer)] > len(cast)]
