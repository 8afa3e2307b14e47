"""The truth for one item and question, from everyone's labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from trueup.core.questions import Choices, Outcome
from trueup.core.records import Label

_ANY = Choices(())


@dataclass(frozen=True, slots=True)
class Truth:
    """The settled answer. A tie or a skip has none, and needs a review."""

    answer: str | None
    state: Literal["settled", "tie", "skipped"]
    split: bool = False  # annotators disagreed, even if a review has since settled it
    reason: str = ""
    category: str | None = None
    ambiguous: bool = False


def settle(labels: Iterable[Label], outcome: Outcome = _ANY) -> Truth:
    """The answer of most annotators or, failing that, of most reviewers. Labels come oldest first.

    If a label is marked as ground truth, only such labels and reviews count. Scores
    count as one answer, against "not applicable", and are averaged.

    >>> ann, bo = Label("t", "q", "ann", "yes", "1"), Label("t", "q", "bo", "no", "2")
    >>> settle([ann, bo]).state
    'tie'
    >>> settle([ann, bo, Label("t", "q", "bo", "no", "3", review=True)]).answer
    'no'
    """
    current = _latest(labels)
    ambiguous = any(label.ambiguous for label in current)
    cast = votes(current)
    if not cast:
        reason = next((label.reason for label in reversed(current) if label.reason), "")
        return Truth(None, "skipped", reason=reason, ambiguous=ambiguous)
    given = {outcome.ballot(label.answer) for label in current if label.answer is not None}
    gaps = (outcome.gap(*two) for two in combinations({label.answer for label in cast}, 2))
    split = len(cast) > 1 and (len(given) > 1 or max(gaps, default=0) >= outcome.far)
    cast = _deciding(current)
    reviews = [label for label in cast if label.review]
    if (winner := _majority(cast, outcome) or _majority(reviews, outcome)) is None:
        return Truth(None, "tie", split, ambiguous=ambiguous)
    answer = outcome.combine([str(v.answer) for v in cast if outcome.ballot(v.answer) == winner])
    # Someone who repeats their answer in a review need not repeat their reason.
    agreeing = [label for label in reversed(current) if outcome.ballot(label.answer) == winner]
    reason = next((label.reason for label in agreeing if label.reason), "")
    chosen = {label.annotator: label.category for label in reversed(agreeing) if label.category}
    categories = Counter(reversed(chosen.values()))
    category = max(categories, key=categories.__getitem__, default=None)
    return Truth(answer, "settled", split, reason, category, ambiguous)


def _deciding(current: list[Label]) -> list[Label]:
    """The votes that decide the truth."""
    if any(label.ground_truth and label.answer is not None for label in current):
        return votes(label for label in current if label.ground_truth or label.review)
    return votes(current)


def votes(labels: Iterable[Label]) -> list[Label]:
    """Each annotator's latest answer, oldest first.

    An edit replaces the label that it edits, even with a skip. Any other skip erases nothing.
    """
    latest: dict[str, Label] = {}
    for label in _latest(labels):
        if label.answer is not None:
            latest.pop(label.annotator, None)
            latest[label.annotator] = label
    return list(latest.values())


def _latest(labels: Iterable[Label]) -> list[Label]:
    """The last version of each label. Reviews come last, whenever they were pulled."""
    latest: dict[str, Label] = {}
    for label in labels:
        latest.pop(label.source, None)
        latest[label.source] = label
    return sorted(latest.values(), key=lambda label: label.review)


def _majority(cast: Sequence[Label], outcome: Outcome) -> str | None:
    """The ballot that more than half of the votes have."""
    counts = Counter(outcome.ballot(label.answer) for label in cast)
    return next((ballot for ballot, count in counts.items() if 2 * count > len(cast)), None)
