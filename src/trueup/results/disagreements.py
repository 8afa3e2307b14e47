"""Where the judge and the truth disagree."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from trueup.core.results import Rendered

if TYPE_CHECKING:
    from trueup.data.transcripts import Turn

_IMAGE_CHARACTERS = 20_000  # what an image counts as, toward the page's limit


@dataclass(frozen=True)
class Example:
    """An item as a page quotes it. It is never from the test part.

    Attributes:
        verdict, truth: empty if it has none.
        at_stake: what the agent's failure costs, at the high prices.
        decision: the agent's, if the costs name its column.
        columns: the item's other short columns.
        kind: of failure.
        error: "false alarm" or "miss"; for a judge's score, "too high" or "too low".
        segments: those that it is in, of the confirmed and suspected ones.
    """

    id: str
    turns: tuple[Turn, ...]
    verdict: str
    verdict_reason: str
    truth: str
    truth_reason: str
    at_stake: float | None = None
    decision: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    kind: str = ""
    error: str = ""
    segments: tuple[str, ...] = ()

    @property
    def characters(self) -> int:
        texts = (self.verdict_reason, self.truth_reason, *(turn.content for turn in self.turns))
        images = sum(len(turn.attachments) for turn in self.turns)
        return sum(map(len, texts)) + _IMAGE_CHARACTERS * images


@dataclass(frozen=True)
class Mistake(Example):
    """The judge's. `at_stake` is how far the item's cost moves between verdict and truth."""


@dataclass(frozen=True)
class ItemNotes:
    """What people wrote about an item.

    Attributes:
        truth: the answer, or "skipped" or "unsettled".
        texts: each annotator's note.
    """

    id: str
    turns: tuple[Turn, ...]
    truth: str
    texts: tuple[str, ...]


@dataclass(frozen=True)
class FailureKind:
    """A model named and described it. `count` is the number of `ids` that it put there."""

    name: str
    description: str
    count: int
    ids: tuple[str, ...]


@dataclass(frozen=True)
class FailureKinds:
    """Made by a model, from no test item.

    Attributes:
        of: "notes" or "mistakes".
        kinds: the most common first.
        other: the ids that fit no kind.
        unsorted: those for which the model gave no answer.
        toml: the kinds as `reasons`; empty if there are none, or for a score.
        spend: in USD; None if the price is not known.
    """

    of: str
    model: str
    kinds: tuple[FailureKind, ...]
    other: tuple[str, ...]
    unsorted: tuple[str, ...]
    toml: str
    spend: float | None


@dataclass(frozen=True)
class Disagreed:
    """Where one question's judge differs from the truth.

    Attributes:
        unit: of the costs.
        compared: labels whose item has a verdict.
        mistakes: costliest first or, for a score, furthest first.
        far: a score is a mistake if it is at least this far from the truth.
        notes: on items without a verdict or, with `notes`, on all.
        grouped: with `group`.
        withheld: test items with a note, where notes are listed without mistakes.
    """

    judge: str
    fingerprint: str
    unit: str
    compared: int
    mistakes: tuple[Mistake, ...]
    far: float | None = None
    notes: tuple[ItemNotes, ...] = ()
    grouped: FailureKinds | None = None
    withheld: int = 0


@dataclass(frozen=True)
class Disagreements(Rendered):
    """The result of `disagreements`. Each value of `questions` is a `Disagreed`."""

    run: str
    with_test: bool
    questions: dict[str, Disagreed]
