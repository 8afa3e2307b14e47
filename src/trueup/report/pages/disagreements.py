"""Items that the judge got wrong, with both sides' reasons."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trueup.core.results import Rendered
from trueup.report.blocks import Block, Fold, Heading, Lead, Quote, Text, Title, describes
from trueup.report.format import clipped, count, money

if TYPE_CHECKING:
    from trueup.data.transcripts import Turn

MOST_MISTAKES = 20  # that a page lists
_MOST_TURNS = 40
_MOST_CHARACTERS = 4000  # of one turn or reason
_OPEN_CHARACTERS = 900  # a longer item is folded


@dataclass(frozen=True)
class Mistake:
    """An item on which the verdict and the truth differ. It is never from the test part."""

    id: str
    turns: tuple[Turn, ...]
    verdict: str
    verdict_reason: str
    truth: str
    truth_reason: str
    at_stake: float | None = None  # how far the item's cost moves between the two answers


@dataclass(frozen=True)
class Disagreed:
    judge: str
    fingerprint: str
    unit: str
    compared: int  # labels that have a verdict beside them
    mistakes: tuple[Mistake, ...]  # costliest first


@dataclass(frozen=True)
class Disagreements(Rendered):
    run: str
    with_test: bool
    questions: dict[str, Disagreed]


@describes
def _disagreements(found: Disagreements) -> Iterator[Block]:
    yield Title("Where judge and truth differ", f"run {found.run}", detail=True)
    among = "" if found.with_test else "train or dev "
    for question, each in found.questions.items():
        if len(found.questions) > 1:
            yield Heading(question)
        if not each.compared:
            yield Lead(f"No {among}label has a verdict beside it yet. See `trueup status`.")
            continue
        yield Lead(
            f"The judge {each.judge} ({each.fingerprint[:8]}) makes "
            f"{count(len(each.mistakes), 'mistake')} on {count(each.compared, f'{among}label')}."
        )
        yield from mistakes(each.mistakes, each.unit)
    if any(each.mistakes for each in found.questions.values()):
        yield Text(
            "Where the judge is wrong, edit its prompt and run `trueup judge --labelled`. "
            "Where the label is, run `trueup review ID`.",
            "muted",
        )


def mistakes(found: Sequence[Mistake], unit: str) -> Iterator[Block]:
    """One fold for each mistake, in the order given."""
    for mistake in found:
        stake = f" · {money(mistake.at_stake, unit)} at stake" if mistake.at_stake else ""
        sides = f'judge "{mistake.verdict}", truth "{mistake.truth}"'
        yield Fold(f"{clipped(mistake.id, 60)}: {sides}{stake}", list(_opened(mistake)))


def _opened(mistake: Mistake) -> Iterator[Block]:
    turns: list[Block] = [Quote(turn.role, _ends(turn.content)) for turn in mistake.turns]
    if (hidden := len(turns) - _MOST_TURNS) > 0:
        half = _MOST_TURNS // 2
        turns[half:-half] = [Text(f"[{count(hidden, 'turn')} left out]", "muted")]
    if sum(len(turn.content) for turn in mistake.turns) > _OPEN_CHARACTERS:
        yield Fold(f"The item ({count(len(mistake.turns), 'turn')})", turns)
    else:
        yield from turns
    yield Quote(f'Judge: "{mistake.verdict}"', _ends(mistake.verdict_reason) or "(no reason given)")
    yield Quote(f'Truth: "{mistake.truth}"', _ends(mistake.truth_reason) or "(no reason given)")


def _ends(text: str) -> str:
    if (hidden := len(text) - _MOST_CHARACTERS) <= 0:
        return text
    half = _MOST_CHARACTERS // 2
    return f"{text[:half]}\n[{count(hidden, 'character')} left out]\n{text[-half:]}"
