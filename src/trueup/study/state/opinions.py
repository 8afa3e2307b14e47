"""Each label's chance of a second opinion, and the opinions that are still due."""

from collections import Counter
from typing import NamedTuple

from trueup.data.store.events import ChecksDrawn
from trueup.study.state import lineage
from trueup.study.state.annotators import people_set_aside, person
from trueup.study.state.memory import remembered
from trueup.study.state.question_data import QuestionData
from trueup.study.workspace import Workspace, runs_in

_MOST_REPLIES = 4  # to one item's checks, since a person who is set aside may keep answering


class Check(NamedTuple):
    chance: float
    drawn: bool


@remembered
def draws(study: Workspace) -> dict[str, list[ChecksDrawn]]:
    """By the name of their run."""
    found: dict[str, list[ChecksDrawn]] = {}
    for event in study.store.db.events(ChecksDrawn):
        found.setdefault(event.run, []).append(event)
    return found


def _own_draws(record: QuestionData, run: str) -> list[ChecksDrawn]:
    return [each for each in draws(record.study).get(run, ()) if each.wording in record.wordings]


def checks(record: QuestionData) -> dict[int, Check]:
    """By item, of one run. A carried label has the highest chance that any run gave it.

    A label that has several opinions without being drawn stands for itself alone.
    """
    found: dict[int, Check] = {}
    for run, keys in {record.run: None, **lineage.twin_keys(record.study, record.run)}.items():
        for event in _own_draws(record, run.name):
            drawn = set(event.drawn)
            for item, chance in event.chances:
                if (own := item if keys is None else keys.get(item)) is not None:
                    before = found.get(own, Check(0, False))
                    found[own] = Check(max(chance, before.chance), before.drawn or item in drawn)
    for item, truth in record.truths.items():
        if truth.opinions > 1 and not (item in found and found[item].drawn):
            found[item] = Check(1, True)
    return found


def due(record: QuestionData) -> set[int]:
    """The items that were drawn on this run, and need a second opinion or, to end a tie, a third.

    A skip or a review ends an item's checks.
    """
    if not record.study.settings.labels.second_opinions:
        return set()
    events = (each for run in runs_in(record.run) for each in _own_draws(record, run.name))
    if not (drawn := {item for event in events for item in event.drawn}):
        return set()
    aside, replies = people_set_aside(record.study), Counter[int]()
    answered = {each.label.task for each in record.labels if each.label.answer is not None}
    for item, _, _, label in record.labels:
        replies[item] += label.further
        ends = label.review or (label.further and label.task not in answered)
        if ends and person(label.annotator) not in aside:
            drawn.discard(item)
    truths = ((item, record.truths.get(item)) for item in drawn if replies[item] < _MOST_REPLIES)
    return {item for item, t in truths if t and (t.opinions == 1 or (t.opinions == 2 and t.split))}


def answered_by(record: QuestionData) -> dict[int, set[str]]:
    """For each item, the people whose answers count."""
    people: dict[int, set[str]] = {}
    for each in record.labels:
        if each.label.answer is not None:
            people.setdefault(each.item, set()).add(each.label.annotator)
    return people
