"""Quoted items: the agent's failures and the judge's mistakes, on every page that has any."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from trueup.report.blocks import Block, Cards, Fold, Long, Quote, Text
from trueup.report.format import clipped, count, money, short_name
from trueup.results.disagreements import Example, Mistake

if TYPE_CHECKING:
    from trueup.data.transcripts import Turn

# Outside the HTML page, a long item is cut to its start and end.
_MOST_TURNS = 40
_MOST_CHARACTERS = 4000  # of one turn or reason
_BOX_CHARACTERS = 900  # on the page, a longer item scrolls in a box
_PAGE_CHARACTERS = 5_000_000  # in one list of a report, so that the page can still be mailed
_MOST_VALUES = 12  # of a column that the examples can be filtered by


def examples(found: Sequence[Example], unit: str) -> Long:
    """One fold for each, in the order given."""
    return Long([cards(found, unit)], list(short_examples(found, unit)))


def fitting(found: Sequence[Example]) -> Sequence[Example]:
    """The first ones, as many as a report has room for."""
    sizes = accumulate(each.characters for each in found)
    return found[: max(1, sum(size <= _PAGE_CHARACTERS for size in sizes))]


def cards(found: Sequence[Example], unit: str, first: int | None = None) -> Cards:
    """Every word, in open folds, so that any browser's search finds it."""
    values = defaultdict(set)
    for each in found:
        for name, value in each.columns.items():
            values[name].add(value)
    few = {
        name for name, own in values.items() if 1 < len(own) <= min(_MOST_VALUES, len(found) / 2)
    }
    folds = []
    for each in found:
        turns: list[Block] = [Quote(*turn, turn.attachments) for turn in each.turns]
        if each.characters > _BOX_CHARACTERS:
            turns = [Fold(f"The item ({count(len(turns), 'turn')})", turns, open=True)]
        segments = (*each.segments, *(f"{n} = {v}" for n, v in each.columns.items() if n in few))
        tags = [("Kind", each.kind), ("Error", each.error), *(("Segment", s) for s in segments)]
        tags = [(name, clipped(value, 60)) for name, value in tags if value]
        folds.append(Fold(_heading(each.id, each, unit), [*turns, *_facts(each)], True, tags))
    return Cards(folds, first)


def short_examples(found: Sequence[Example], unit: str) -> Iterator[Block]:
    for each in found:
        facts = [Quote(fact.speaker, ends(fact.text)) for fact in _facts(each)]
        yield Fold(
            _heading(short_name(each.id, 60), each, unit), [*short_turns(each.turns), *facts]
        )


def short_turns(said: Sequence[Turn]) -> list[Block]:
    turns: list[Block] = [Quote(turn.role, ends(turn.content)) for turn in said]
    if (hidden := len(turns) - _MOST_TURNS) > 0:
        half = _MOST_TURNS // 2
        turns[half:-half] = [Text(f"[{count(hidden, 'turn')} left out]", "muted")]
    return turns


def ends(text: str) -> str:
    if (hidden := len(text) - _MOST_CHARACTERS) <= 0:
        return text
    half = _MOST_CHARACTERS // 2
    return f"{text[:half]}\n[{count(hidden, 'character')} left out]\n{text[-half:]}"


def _heading(name: str, each: Example, unit: str) -> str:
    if isinstance(each, Mistake):
        what, costs = f'judge "{each.verdict}", truth "{each.truth}"', "changes the cost by"
    else:
        named = each.kind and not each.kind.startswith(("Answer ", "Scores of "))
        what, costs = each.kind if named else f'truth "{each.truth}"', "cost"
    return f"{name}: {what}" + (f" · {costs} {money(each.at_stake, unit)}" if each.at_stake else "")


def _facts(each: Example) -> Iterator[Quote]:
    if each.decision:
        yield Quote("Agent's decision", each.decision)
    if each.verdict:
        yield Quote(f'Judge: "{each.verdict}"', each.verdict_reason or "(no reason given)")
    yield Quote(f'Truth: "{each.truth}"', each.truth_reason or "(no reason given)")
    if each.columns:
        yield Quote("Other columns", " · ".join(f"{n}: {v}" for n, v in each.columns.items()))
