"""Labelled items as regression cases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trueup.core.results import Rendered

if TYPE_CHECKING:
    from trueup.data.transcripts import Turn


@dataclass(frozen=True)
class CaseOutcome:
    """Whether a case was right `before`, and is right `now`. None where that is not known.

    Attributes:
        labelled: false where a changed output has a verdict but no label.
    """

    before: bool | None
    now: bool | None
    labelled: bool = True


@dataclass(frozen=True)
class Case:
    """A labelled item that is kept as a hard case.

    Attributes:
        run: where it was labelled.
        why: "judge wrong", "agent wrong", "annotators split", "ambiguous" or "low confidence".
        turns: the item's content.
        truth_reason, verdict_reason: why the annotator, and the judge, gave that answer.
        judge: whether the judge was right on it, and is now.
        agent: the same for the agent; None where the run has no item with this id.
        in_prompt: the judge is given this case's answer.
    """

    id: str
    run: str
    why: tuple[str, ...]
    turns: tuple[Turn, ...]
    truth: str
    truth_reason: str
    verdict: str | None
    verdict_reason: str
    judge: CaseOutcome
    agent: CaseOutcome | None
    in_prompt: bool = False


@dataclass(frozen=True)
class CaseScore:
    """How a judge, or a run's agent, does on the cases.

    Attributes:
        name: the judge or the run.
        against: the one that it is compared with; empty if there is nothing earlier.
        right, wrong, unknown: counts of cases.
        fixed, broken: the ids that went from wrong to right, and from right to wrong.
    """

    name: str
    against: str
    right: int
    wrong: int
    unknown: int
    fixed: tuple[str, ...]
    broken: tuple[str, ...]

    @classmethod
    def of(cls, name: str, against: str, outcomes: Sequence[tuple[str, CaseOutcome]]) -> CaseScore:
        now = Counter(each.now for _, each in outcomes)
        fixed, broken = (
            tuple(dict.fromkeys(id for id, each in outcomes if (each.before, each.now) == change))
            for change in ((False, True), (True, False))
        )
        return cls(name, against, now[True], now[False], now[None], fixed, broken)


@dataclass(frozen=True)
class QuestionCases:
    """One question's cases, and how the judge and the agent do on them.

    Attributes:
        agent: None where the run holds no case, or nothing says what is a mistake.
    """

    cases: tuple[Case, ...]
    judge: CaseScore
    agent: CaseScore | None


@dataclass(frozen=True)
class Cases(Rendered):
    """The result of `cases`. Each value of `questions` is a `QuestionCases`.

    Attributes:
        with_test: the test part is included.
        exported: the file that was written, if any.
        spend: on this replay in USD; None if a reply had no price.
    """

    questions: dict[str, QuestionCases]
    with_test: bool
    exported: str | None
    spend: float | None
