"""Drawing the labels that get a second opinion."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import digest
from trueup.data.store.events import ChecksDrawn
from trueup.data.store.items import Run
from trueup.study.state import lineage, opinions
from trueup.study.state.judges import find_judge
from trueup.study.state.label_weights import UsableLabels, usable_labels
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.workspace import Workspace


def undrawn(record: QuestionData) -> set[int]:
    """The items whose label counts, and has not had its chance of a check."""
    if not (record.study.settings.labels.second_opinions and record.truths):
        return set()
    usable = _usable(record)
    answered = {item for item, truth in usable.truths.items() if truth.answer}
    return set() if usable.sampling == "by-truth" else answered - opinions.checks(record).keys()


def draw_checks(study: Workspace, runs: Iterable[Run]) -> None:
    """Give each new label its chance of a check, and raise those that should now be higher.

    A check asks all of an item's questions, so each has the highest chance that any of them needs.
    """
    if not study.settings.labels.second_opinions:
        return
    with study.store.db.writing():
        events: list[ChecksDrawn] = []
        for run in sorted(runs):
            records = [r for r in read_question_data(study, run, study.questions()) if r.truths]
            wanted = [_chances(record) for record in records]
            most = {i: max(each.get(i, 0) for each in wanted) for own in wanted for i in own}
            for record, own in zip(records, wanted, strict=True):
                events += _draw(record, {item: most[item] for item in own})
        for event in events:  # last, since a write makes the study read everything again
            study.store.db.record(event)


def _chances(record: QuestionData) -> dict[int, float]:
    """Labels that give no figure get the chance 0 for now, and `report` says what is wrong."""
    # Slow to import, and `status` needs neither.
    from trueup.study.state.question_table import question_table
    from trueup.validation.sampling.checks import check_chances

    found = dict.fromkeys(undrawn(record), 0.0)
    with suppress(InputError):
        own = question_table(record)
        chances = pd.Series(check_chances(own.table), own.keys).dropna()
        found.update(zip(chances.index, chances, strict=True))
    return found


def _draw(record: QuestionData, chances: dict[int, float]) -> list[ChecksDrawn]:
    """A carried label is checked in its own run, where every run that has it finds the result."""
    known = opinions.checks(record)
    wanted = {i: c for i, c in chances.items() if i not in known or c > known[i].chance}
    events: dict[Run, ChecksDrawn] = {}
    for item, (run, key, number) in _origins(record, sorted(wanted)).items():
        event = events.setdefault(run, ChecksDrawn(run.name, record.question.wording, [], []))
        event.chances.append((key, wanted[item]))
        if number < wanted[item] and not (item in known and known[item].drawn):
            event.drawn.append(key)
    return list(events.values())


def _origins(record: QuestionData, items: Sequence[int]) -> dict[int, tuple[Run, int, float]]:
    """For each label: the run that chose it, its item there, and its random number.

    The number follows from the id and the batch, so it is the same in every clone and for every
    question, and their draws overlap.
    """
    if not items:
        return {}
    study, came_in, found = record.study, _usable(record).batches, {}
    batches = {b.key: (run, b) for run, own in lineage.batches(study).items() for b in own}
    twins = lineage.twin_keys(study, record.run).items()
    there = {(run, own): theirs for run, keys in twins for theirs, own in keys.items()}
    for item in items:
        run, batch = batches[came_in[item]]
        found[item] = run, [item if run == record.run else there[run, item], *batch.members[:3]]
    ids = study.store.items.get({key for _, keys in found.values() for key in keys})
    return {
        item: (run, keys[0], int(digest([ids[key].id for key in keys]), 16) / 16**16)
        for item, (run, keys) in found.items()
    }


def _usable(record: QuestionData) -> UsableLabels:
    return usable_labels(record, find_judge(record).fingerprint)
