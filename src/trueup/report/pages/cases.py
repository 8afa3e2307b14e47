"""The hard cases: which were fixed, and which broke. Its score is a count, never a rate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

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
from trueup.report.pages.examples import examples
from trueup.results.cases import Case, Cases, CaseScore, QuestionCases
from trueup.results.disagreements import Mistake

_MOST_ROWS = 20  # of each kind of change, in the summary
_MOST_OPENED = 200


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
        yield from detail([Heading("What the judge gets wrong", 2), examples(opened, "")])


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
