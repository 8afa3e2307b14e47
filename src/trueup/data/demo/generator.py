"""Simulated CRM contacts, whose truth is known by construction."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from trueup.data.demo import phrases
from trueup.data.values import Record

T = TypeVar("T")

_SENIOR = re.compile(r"\b(c[efo]o|chief|president|founder|owner|partner|s?vp|head|director)\b")
_ACRONYMS = re.compile(r"\bc[efo]o\b", re.IGNORECASE)  # which agent 0 does not know
_SIGNING = re.compile(r"\b(sign|signs|signing|signatory|signature|decision|budget|attorney)\b")
_DENIAL = re.compile(r"\b(no|not|cannot|boss|left the)\b")


class _Dice:
    """Draws made from `random()` alone, the one stream that Python promises never to change."""

    def __init__(self, seed: int) -> None:
        self.roll = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self.roll() < probability

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.roll() * len(options))]

    def kind(self) -> phrases.Kind:
        left = self.roll()
        for kind in phrases.KINDS:
            if (left := left - kind.share) < 0:
                break
        return kind


def generate(seed: int) -> Iterator[Record]:
    """Contacts without end, a few to each deal."""
    dice, ids = _Dice(seed), itertools.count(1)
    for number in itertools.count(1):
        deal = {
            "region": dice.pick(phrases.REGIONS),
            "deal": f"deal-{number:03}",
            "deal_value": 1000 * dice.pick(phrases.DEAL_VALUES[: dice.pick((8, 13, 16))]),
        }
        for _ in range(dice.pick((1, 2, 2, 3, 3, 4, 5))):
            title, notes, signs, reason = _person(dice)
            slips = dice.chance(0.03)
            yield {
                "id": f"c{next(ids):04}",
                "title": title,
                "notes": notes,
                **deal,
                "earlier_agent_says": _word(_reads_titles(_ACRONYMS.sub("", title)) != slips),
                "agent_says": _word(_reads_titles(title) != slips),
                "second_agent_says": _word(_reads_notes(title, notes) != dice.chance(0.03)),
                "truth": _word(signs),
                "reason": reason,
            }


def _person(dice: _Dice) -> tuple[str, str, bool, str]:
    kind = dice.kind()
    signs = dice.chance(kind.signs)
    notes = list(dict.fromkeys(dice.pick(phrases.CHATTER) for _ in range(dice.pick((1, 1, 2)))))
    # The notes always speak where the title would mislead, so the shown columns settle the truth.
    if signs != (kind is phrases.CHIEF) or dice.chance(0.85 if signs else 0.6):
        cues = phrases.SIGNS if signs else phrases.CANNOT
        cue = dice.pick(list(cues))
        notes.insert(dice.pick(range(len(notes) + 1)), cue)
        reason = f"By the notes, this person {cues[cue]}."
    else:
        reason = f"This is {kind.name}, and the notes say nothing more."
    typed = " ".join(notes)
    typed = typed.lower().rstrip(".") if dice.chance(0.25) else typed
    return _messy(dice, dice.pick(kind.titles)), typed, signs, reason


def _messy(dice: _Dice, title: str) -> str:
    if dice.chance(0.35):
        for word, short in phrases.SHORT.items():
            title = title.replace(word, short)
    if dice.chance(0.15):
        title += dice.pick(phrases.TITLE_ENDS)
    return dice.pick((title, title, title, title, title.lower(), title.upper()))


def _reads_titles(title: str) -> bool:
    """The first agent, which names anyone whose title has a senior word in it."""
    return bool(_SENIOR.search(title.lower()))


def _reads_notes(title: str, notes: str) -> bool:
    """The second agent, which also looks for words about signing, and for denials."""
    hopeful = _reads_titles(title) or bool(_SIGNING.search(notes.lower()))
    return hopeful and not _DENIAL.search(notes.lower())


def _word(yes: bool) -> str:
    return "yes" if yes else "no"
