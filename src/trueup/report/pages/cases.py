"""The hard cases: which were fixed, and which broke. Its score is a count, never a rate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trueup.core.results import Rendered
from trueup.report.blocks import (
    Block,
    Heading,
    Lead,
    Mark,
    Note,
    Table,
    Text,
    Title,
    describes,
    detail,
)
from trueup.report.format import clipped, count, money, short_name
from trueup.report.pages.disagreements import Mistake, mistakes

if TYPE_CHECKING:
    from trueup.data.transcripts import Turn

_MOST_ROWS = 20  # of each kind of change, in the summary
_MOST_OPENED = 200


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


@describes
def _cases(found: Cases) -> Iterator[Block]:
    yield Title("Hard cases", detail=True)
    for name, each in found.questions.items():
        if len(found.questions) > 1:
            yield Heading(name)
        yield from _question(each)
    if found.with_test:
        yield Note("These include test labels, which cannot measure a judge made from now on.")
    if found.spend:
        yield Text(f"The replay cost {money(found.spend)}.")
    if found.exported:
        total = sum(len(each.cases) for each in found.questions.values())
        yield Text(f"Wrote {count(total, 'case')} to {found.exported}.")
    yield Text(
        "Cases are picked for being hard, so these counts say nothing of how often the judge or "
        "the agent is right. `trueup report` measures that.",
        "muted",
    )


def _question(found: QuestionCases) -> Iterator[Block]:
    cases = found.cases
    if not cases:
        yield Lead("There is no case yet: no train or dev label shows a mistake or a hard item.")
        return
    whys = Counter(why for case in cases for why in case.why).most_common()
    yield Lead(f"{count(len(cases), 'case')}: {', '.join(f'{why} {n:,}' for why, n in whys)}.")
    scores = {"Judge": found.judge, "Agent": found.agent}
    yield Table(
        ["", "Right", "Wrong", "Not known", "Fixed", "Broken", "Compared with"],
        [_row(who, score) for who, score in scores.items() if score],
        align="lrrrrrl",
    )
    if found.judge.unknown:
        yield Note(
            f"The judge has no verdict on {count(found.judge.unknown, 'case')}. "
            "`trueup cases --replay` grades just those."
        )
    if in_prompt := sum(case.in_prompt for case in cases):
        yield Note(f"The judge's prompt or examples contain {count(in_prompt, 'case')}.")
    if changed := sum(not case.agent.labelled for case in cases if case.agent):
        yield Note(
            f"The run changed the output of {count(changed, 'case')}, so the old label no longer "
            "applies. There, the agent's counts use the judge's verdict, if it has one."
        )
    for title, now in (("Broken", False), ("Fixed", True)):
        yield from _changes(title, cases, now)
    yield Table(
        ["Case", "Run", "Why", "Truth", "Verdict"],
        [[short_name(c.id, 40), c.run, ", ".join(c.why), c.truth, _verdict(c)] for c in cases],
        "Every case",
        align="lllll",
        detail=True,
    )
    wrong = sorted((c for c in cases if c.judge.now is False), key=lambda c: not c.judge.before)
    opened = [
        Mistake(c.id, c.turns, str(c.verdict), c.verdict_reason, c.truth, c.truth_reason)
        for c in wrong[:_MOST_OPENED]
    ]
    if opened:
        yield from detail([Heading("What the judge gets wrong", 2), *mistakes(opened, "")])


def _row(who: str, score: CaseScore) -> list[str | Mark]:
    counts = [f"{n:,}" for n in (score.right, score.wrong, score.unknown)]
    changes: list[str | Mark] = [
        Mark(f"{len(score.fixed):,}", "good" if score.fixed else "plain"),
        Mark(f"{len(score.broken):,}", "bad" if score.broken else "plain"),
        score.against,
    ]
    nothing: list[str | Mark] = ["", "", Mark("nothing earlier", "muted")]
    return [Mark(who, aside=score.name), *counts, *(changes if score.against else nothing)]


def _verdict(case: Case) -> Mark:
    if case.verdict is None:
        return Mark("unjudged", "muted")
    return Mark(case.verdict, "plain" if case.judge.now else "bad")


def _changes(title: str, cases: Sequence[Case], now: bool) -> Iterator[Block]:
    rows: list[list[str | Mark]] = []
    for case in cases:
        text = clipped(" · ".join(turn.content for turn in case.turns), 50)
        if (case.judge.before, case.judge.now) == (not now, now):
            who = Mark("judge", aside="in its prompt" * case.in_prompt)
            rows.append([short_name(case.id, 40), who, case.truth, text])
        if case.agent and (case.agent.before, case.agent.now) == (not now, now):
            who = Mark("agent", aside="by its verdict" * (not case.agent.labelled))
            rows.append([short_name(case.id, 40), who, case.truth, text])
    header = ["Case", "By", "Truth", "Item as labelled"]
    if len(rows) <= _MOST_ROWS:
        yield Table(header, rows, title, align="llll")
        return
    caption = f"And {len(rows) - _MOST_ROWS:,} more: see --html or --json."
    yield Table(header, rows[:_MOST_ROWS], title, caption, "llll", recap=True)
    yield Table(header, rows, title, align="llll", detail=True)
