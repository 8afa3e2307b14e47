"""The truth for one item and question, from everyone's labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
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
    first: str | None = field(default=None, compare=False)  # the answer before any check
    first_category: str | None = field(default=None, compare=False)  # that went with `first`
    opinions: int = field(default=0, compare=False)  # a review or ground truth makes at least 2
    doubled: bool = field(default=False, compare=False)  # several people answered in its round


def settle(labels: Iterable[Label], outcome: Outcome = _ANY) -> Truth:
    """The answer of most annotators or, failing that, of most reviewers. Labels come oldest first.

    If a label is marked as ground truth, only such labels and reviews count. Scores
    count as one answer, against "not applicable", and are averaged; after a third opinion the
    median stands.

    >>> ann, bo = Label("t", "q", "ann", "yes", "1"), Label("t", "q", "bo", "no", "2")
    >>> settle([ann, bo]).state
    'tie'
    >>> settle([ann, bo, Label("t", "q", "bo", "no", "3", review=True)]).answer
    'no'
    """
    current = _latest(labels)
    if not (answered := [label for label in current if label.answer is not None]):
        return _settle(current, outcome)
    first = votes(label for label in answered if not label.review) or answered
    checked = any(label.ground_truth or label.review != first[0].review for label in answered)
    opinions = max(len(votes(answered)), 1 + checked)
    doubled = sum(not (label.further or label.review) for label in first) > 1
    truth = _settle(current, outcome)
    truth = replace(truth, first=first[0].answer, first_category=first[0].category)
    return replace(truth, opinions=opinions, doubled=doubled)


def _settle(current: list[Label], outcome: Outcome) -> Truth:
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
    answers = [str(v.answer) for v in cast if outcome.ballot(v.answer) == winner]
    if len(answers) > 2 and any(label.further for label in cast):  # a mean would keep the slip
        answers = [min(answers, key=lambda one: sum(outcome.gap(one, a) for a in answers))]
    answer = outcome.combine(answers)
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
    """Each annotator's latest answer and further opinions, oldest first. A review replaces both.

    An edit replaces the label that it edits, even with a skip. Any other skip erases nothing.
    """
    cast: list[Label] = []
    for label in _latest(labels):
        if label.answer is not None:
            cast = [*(old for old in cast if not _replaces(label, old)), label]
    return cast


def _replaces(new: Label, old: Label) -> bool:
    again = new.task == old.task or not (new.further or old.further)
    return new.annotator == old.annotator and (again or new.review)


def _latest(labels: Iterable[Label]) -> list[Label]:
    """The last version of each label. Further opinions and then reviews come last."""
    latest: dict[str, Label] = {}
    for label in labels:
        latest.pop(label.source, None)
        latest[label.source] = label
    return sorted(latest.values(), key=lambda label: (label.review, label.further))


def _majority(cast: Sequence[Label], outcome: Outcome) -> str | None:
    """The ballot that more than half of the votes have."""
    counts = Counter(outcome.ballot(label.answer) for label in cast)
    return next((ballot for ballot, count in counts.items() if 2 * count > len(cast)), None)
