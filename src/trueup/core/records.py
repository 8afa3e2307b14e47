"""What judges and people say about an item."""

from collections.abc import Mapping
from dataclasses import dataclass

from trueup.core.questions import NOT_APPLICABLE

# How labelled items are split. Only train and dev labels are ever shown beside a verdict.
PART_SHARES = {"train": 0.2, "dev": 0.3, "test": 0.5}
SEEN = "seen"  # the part of an item that a judge's author saw before its batch was drawn
SAMPLINGS = ("random", "by-verdict", "by-truth", "hand-picked")
UNSTATED = (
    "say how the labelled items were chosen, with `sampling` (--sampling): random; by-verdict (at "
    "random within each of the judge's answers); by-truth (at random within each true answer); or "
    "hand-picked. A guess here would give a wrong answer."
)
WITHHELD = "withheld"  # replaces a test item's verdict in an export
NO_REASON = "(the reason is in another clone)"  # replaces a reason that record/ does not hold
SKIPPED, UNSETTLED = "skipped", "unsettled"  # in a table, an item that has no truth yet
RESERVED = (NOT_APPLICABLE, WITHHELD, SKIPPED, UNSETTLED, "skip")  # never a question's answers


@dataclass(frozen=True, slots=True)
class Verdict:
    """A judge's answer. Without one the item is unjudged, and `cause` says why."""

    answer: str | None
    reason: str = ""
    probabilities: Mapping[str, float] | None = None  # of each answer
    category: str | None = None  # one of the question's reasons
    cause: str | None = None
    price: float | None = None  # of the reply in USD, whenever it was paid; None if unknown
    cached: bool = False  # true if nothing was paid this time


@dataclass(frozen=True, slots=True)
class Label:
    """A person's answer to one question on one task. Without an answer it is a skip."""

    task: str
    question: str
    annotator: str
    answer: str | None  # one of the question's answers, or NOT_APPLICABLE
    source: str  # names the annotation: an edit keeps it, and nothing else shares it
    reason: str = ""
    category: str | None = None
    ambiguous: bool = False
    seconds: float | None = None  # spent on the whole task
    at: str = ""  # ISO 8601 time of the last edit, where known
    review: bool = False  # given in a review, so it may break a tie
    ground_truth: bool = False  # marked so in Label Studio, so it outranks other annotators
    further: bool = False  # a second or third opinion: one more vote, even of the same person

    @property
    def version(self) -> tuple[str, str]:
        """What all versions of this label share."""
        return self.source, self.question

    @property
    def content(self) -> tuple[object, ...]:
        return self.answer, self.reason, self.category, self.ambiguous, self.ground_truth

    def updates(self, before: "Label | None") -> bool:
        """Whether this is new, or differs from the stored version and is not older than it."""
        if before is None:
            return True
        same = (self.content, self.annotator) == (before.content, before.annotator)
        return not (same or "" < self.at < before.at)
