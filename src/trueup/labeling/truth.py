"""The truth for one item and question, from everyone's labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from trueup.core.questions import fold
from trueup.core.records import Label
from trueup.core.scales import Scale, spell

_SCORED = "a score"


@dataclass(frozen=True, slots=True)
class Truth:
    """The settled answer. A tie or a skip has none, and needs a review."""

    answer: str | None
    state: Literal["settled", "tie", "skipped"]
    split: bool = False  # annotators disagreed, even if a review has since settled it
    reason: str = ""
    category: str | None = None
    ambiguous: bool = False


def settle(labels: Iterable[Label], scale: Scale | None = None) -> Truth:
    """The answer of most annotators or, failing that, of most reviewers. Labels come oldest first.

    If a label is marked as ground truth, only such labels and reviews count. Scores on a `scale`
    count as one answer, against "not applicable", and are averaged.

    >>> ann, bo = Label("t", "q", "ann", "yes", "1"), Label("t", "q", "bo", "no", "2")
    >>> settle([ann, bo]).state
    'tie'
    >>> settle([ann, bo, Label("t", "q", "bo", "no", "3", review=True)]).answer
    'no'
    """
    if scale:
        return _averaged(_latest(labels), scale)
    current = _latest(labels)
    ambiguous = any(label.ambiguous for label in current)
    cast = votes(current)
    if not cast:
        reason = next((label.reason for label in reversed(current) if label.reason), "")
        return Truth(None, "skipped", reason=reason, ambiguous=ambiguous)
    given = {fold(label.answer) for label in current if label.answer is not None}
    split = len(cast) > 1 and len(given) > 1
    cast = _deciding(current)
    winners = _majority(cast) or _majority([label for label in cast if label.review])
    if not winners:
        return Truth(None, "tie", split, ambiguous=ambiguous)
    # Someone who repeats their answer in a review need not repeat their reason.
    answer = winners[-1].answer
    agreeing = [label for label in reversed(current) if fold(label.answer) == fold(answer)]
    reason = next((label.reason for label in agreeing if label.reason), "")
    chosen = {label.annotator: label.category for label in reversed(agreeing) if label.category}
    categories = Counter(reversed(chosen.values()))
    category = max(categories, key=categories.__getitem__, default=None)
    return Truth(answer, "settled", split, reason, category, ambiguous)


def _averaged(labels: list[Label], scale: Scale) -> Truth:
    marked = [
        label if scale.read(label.answer) is None else replace(label, answer=_SCORED)
        for label in labels
    ]
    truth = settle(marked)
    if truth.answer != _SCORED:
        return truth

    def scores(cast: Iterable[Label]) -> list[float]:
        return [score for label in cast if (score := scale.read(label.answer)) is not None]

    every = scores(votes(labels))
    split = truth.split or max(every) - min(every) >= scale.far
    return replace(truth, answer=spell(fmean(scores(_deciding(labels)))), split=split)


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


def _majority(cast: Sequence[Label]) -> list[Label]:
    """The votes for an answer that has more than half of them."""
    counts = Counter(fold(label.answer) for label in cast)
    return [label for label in cast if 2 * counts[fold(label.answer)] > len(cast)]
