"""Items that the judge got wrong, with both sides' reasons."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trueup.core.results import Rendered
from trueup.report.blocks import Block, Fold, Heading, Lead, Long, Quote, Text, Title, describes
from trueup.report.format import count, money, short_name

if TYPE_CHECKING:
    from trueup.data.transcripts import Turn

MOST_MISTAKES = 20  # in a report's JSON and Markdown
# Outside the HTML page, a long item is cut to its start and end.
_MOST_TURNS = 40
_MOST_CHARACTERS = 4000  # of one turn or reason
_BOX_CHARACTERS = 900  # on the page, a longer item scrolls in a box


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

    @property
    def characters(self) -> int:
        texts = (self.verdict_reason, self.truth_reason, *(turn.content for turn in self.turns))
        return sum(map(len, texts))


@dataclass(frozen=True)
class Disagreed:
    judge: str
    fingerprint: str
    unit: str
    compared: int  # labels whose item has a verdict
    mistakes: tuple[Mistake, ...]  # costliest first


@dataclass(frozen=True)
class Disagreements(Rendered):
    run: str
    with_test: bool
    questions: dict[str, Disagreed]


@describes
def _disagreements(found: Disagreements) -> Iterator[Block]:
    yield Title("The judge's mistakes", "" if found.about else f"run {found.run}", detail=True)
    among = "" if found.with_test else "train or dev "
    for question, each in found.questions.items():
        if len(found.questions) > 1:
            yield Heading(question)
        if not each.compared:
            yield Lead(f"No {among}label is on a judged item yet. See `trueup status`.")
            continue
        yield Lead(
            f"The judge {each.judge} ({each.fingerprint[:8]}) makes "
            f"{count(len(each.mistakes), 'mistake')} on {count(each.compared, f'{among}label')}."
        )
        yield from mistakes(each.mistakes, each.unit)
    if any(each.mistakes for each in found.questions.values()):
        yield Text(
            "Where the judge is wrong, edit its prompt and run `trueup judge --labelled`. "
            "Where the label is wrong, run `trueup review ID`.",
            "muted",
        )


def mistakes(found: Sequence[Mistake], unit: str) -> Iterator[Block]:
    """One fold for each mistake, in the order given."""
    yield Long(list(full_mistakes(found, unit)), list(short_mistakes(found, unit)))


def full_mistakes(found: Sequence[Mistake], unit: str) -> Iterator[Block]:
    """Every word, in open folds, so that any browser's search finds it."""
    if found:
        yield Text("Each is shown in full. To search them, press Ctrl+F (⌘F on a Mac).", "muted")
    for mistake in found:
        turns: list[Block] = [Quote(turn.role, turn.content) for turn in mistake.turns]
        if mistake.characters > _BOX_CHARACTERS:
            turns = [Fold(f"The item ({count(len(turns), 'turn')})", turns, open=True)]
        yield Fold(_heading(mistake.id, mistake, unit), [*turns, *_reasons(mistake)], open=True)


def short_mistakes(found: Sequence[Mistake], unit: str) -> Iterator[Block]:
    for mistake in found:
        turns: list[Block] = [Quote(turn.role, _ends(turn.content)) for turn in mistake.turns]
        if (hidden := len(turns) - _MOST_TURNS) > 0:
            half = _MOST_TURNS // 2
            turns[half:-half] = [Text(f"[{count(hidden, 'turn')} left out]", "muted")]
        reasons = [Quote(each.speaker, _ends(each.text)) for each in _reasons(mistake)]
        yield Fold(_heading(short_name(mistake.id, 60), mistake, unit), [*turns, *reasons])


def _heading(name: str, mistake: Mistake, unit: str) -> str:
    cost = f" · changes the cost by {money(mistake.at_stake, unit)}" if mistake.at_stake else ""
    return f'{name}: judge "{mistake.verdict}", truth "{mistake.truth}"{cost}'


def _reasons(mistake: Mistake) -> list[Quote]:
    return [
        Quote(f'Judge: "{mistake.verdict}"', mistake.verdict_reason or "(no reason given)"),
        Quote(f'Truth: "{mistake.truth}"', mistake.truth_reason or "(no reason given)"),
    ]


def _ends(text: str) -> str:
    if (hidden := len(text) - _MOST_CHARACTERS) <= 0:
        return text
    half = _MOST_CHARACTERS // 2
    return f"{text[:half]}\n[{count(hidden, 'character')} left out]\n{text[-half:]}"
