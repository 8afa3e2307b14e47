"""Each label's chance of a second opinion, and the opinions that are still due."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from trueup.core.questions import Question
from trueup.data.store.events import ChecksDrawn
from trueup.labeling import Truth
from trueup.study.state import lineage
from trueup.study.state.annotators import people_set_aside, person
from trueup.study.state.memory import cached_across_draws, remembered
from trueup.study.state.question_data import QuestionData, question_data
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.table.checks import Checks, slip_rate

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

    A label that came with several opinions, or got them in its round, stands for itself alone.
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
        if truth.doubled or (truth.opinions > 1 and not (item in found and found[item].chance)):
            found[item] = Check(1, True)
    return found


def count_due(records: Iterable[QuestionData]) -> int:
    return len(set().union(*map(due, records)))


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


def slip(question: Question, answer: str | None, truth: Truth) -> float:
    """How far an answer is from the settled one, from 0 to 1. A tie is 1."""
    gap = question.outcome.gap(answer, truth.answer)
    return min(gap / question.outcome.span if truth.answer else gap, 1)


@cached_across_draws
def measured_slip_rate(study: Workspace, question: Question) -> float:
    """Over the checks of all runs. A carried label counts once."""
    gaps, chances = [], []
    for run in (run for run, own in lineage.batches(study).items() if own):
        record = question_data(study, question, run)
        first = {each.item for each in record.own_labels if each.batch}
        for item, (chance, drawn) in checks(record).items():
            if drawn and item in first and (truth := record.truths[item]).opinions > 1:
                gaps.append(slip(question, truth.first, truth))
                chances.append(chance)
    return slip_rate(gaps, chances)


def table_checks(record: QuestionData, counted: Mapping[int, Truth]) -> Checks | None:
    """The last phase of the run's sample, with a row for each item."""
    if not record.study.settings.labels.second_opinions:
        return None
    keys = record.items.keys
    found = Checks.none(len(keys), measured_slip_rate(record.study, record.question))
    known = {item: check for item, check in checks(record).items() if item in counted}
    rows = keys.get_indexer(pd.Index(list(known), dtype="int64"))
    found.first[rows] = [counted[item].first for item in known]
    found.chance[rows] = [check.chance or np.nan for check in known.values()]
    found.drawn[rows] = [check.drawn for check in known.values()]
    found.done[rows] = [counted[item].opinions > 1 for item in known]
    return found


def outvoted(record: QuestionData, sources: Container[str]) -> int:
    """On how many items these labels settled another answer than the first."""
    items = {each.item for each in record.own_labels if each.label.source in sources}
    truths = (record.truths[item] for item in items)
    return sum(
        t.opinions > 2 and record.question.differ(t.first, t.answer or t.first) for t in truths
    )


def answered_by(record: QuestionData) -> dict[int, set[str]]:
    """For each item, the people whose answers count."""
    people: dict[int, set[str]] = {}
    for each in record.labels:
        if each.label.answer is not None:
            people.setdefault(each.item, set()).add(each.label.annotator)
    return people
