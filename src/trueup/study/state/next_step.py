"""The one step that brings a run nearer to its report.

Each step is one that its command accepts, and that changes what the next one is. Taking them in
turn therefore ends at `report`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trueup.core.run_names import range_name
from trueup.data.record import changes
from trueup.data.store.items import Run
from trueup.results.status import Step
from trueup.study.state import opinions, queues
from trueup.study.state.audit_events import command, taken_back, unfinished
from trueup.study.state.judge_samples import judge_sample, progress, sample_size
from trueup.study.state.judges import find_judge, judges_on
from trueup.study.state.label_weights import (
    already_drawn,
    rounds_to_extend,
    usable_labels,
    with_carried,
)
from trueup.study.state.lineage import twin_keys, twins_in
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.second_opinions import undrawn
from trueup.study.state.without_text import data_files
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.sampling.judge_sample import room_in
from trueup.validation.table.columns import Mask

ROUND = 100  # labels
_UNCHANGED = 0.1  # the share of items from which two runs are sampled as versions


def next_step(study: Workspace, run: str | None = None, question: str | None = None) -> Step:
    """For the named or latest run, and for one question or all."""
    if run is None and not study.store.items.runs():
        if changes.unmerged(study.path, study.store):
            return Step("sync", {}, "record/ has this study's work.")
        return Step("add", {"file": "FILE"}, "Add the outputs to grade.")
    records = read_question_data(study, study.pool(run), study.questions(question))
    return step_for(records, run, question)


def step_for(records: Sequence[QuestionData], run: str | None, question: str | None) -> Step:
    """As `next_step`, from the records that were read for this `run` and `question`."""
    latest = _singles(records[0])[-1]
    if (audit := unfinished(latest.study, latest.run)) and audit.run == latest.run.name:
        against = range_name(audit.others) if audit.others[1:] else "".join(audit.others)
        return command(audit.run, audit.goal, against, audit.options)
    judging, labelling = next(_judging(records), None), next(_labelling(records), None)
    # Before any verdict, the labels that are under way come first: they are a judge's trial.
    tried = (j.tally.tried for each in records for j in judges_on(each).values() if j.model)
    under_way = labelling and labelling.command != "review" and not any(tried)
    step = (None if under_way else judging) or labelling or next(_sampling(records), None)
    # Labels on what has changed matter more than the checks of those that were carried.
    step = step or next(_labelling(records, carried_checks=True), None)
    step = step or Step("report", {}, "Nothing is left to judge or label.")
    if step.command == "add":
        return step
    options = dict(step.options)
    if run is not None:
        options.setdefault("run", run)
    elif step.command in ("push", "pull", "review"):
        options.pop("run", None)  # they serve every run
    if question and step.command != "pull":
        options["question"] = question
    return replace(step, options=options)


def judging(records: Sequence[QuestionData]) -> Step | None:
    """The first step that gives these records the verdicts that they lack, with its run named."""
    steps = ((record, step) for record in records for step in _judging([record]))
    return next((replace(s, options={"run": r.run.name} | s.options) for r, s in steps), None)


def round_for(
    records: Sequence[QuestionData],
    needed: dict[str, int],
    size: int,
    aim: dict[str, str | int],
) -> Step | None:
    """The step that gets `size` of the labels that a goal needs, by run. `records` are of single
    runs, with the goal's own last, and `aim` has options of `sample`."""
    study, own, aim = records[0].study, records[-1], dict(aim)
    for record in records:
        if _unreviewed(record):
            return Step("review", {"run": record.run.name, "question": record.question.name}, "")
    if (name := aim.pop("against", None)) and len(runs_in(old := study.pool(str(name)))) == 1:
        both = min(needed.get(run.name, 0) for run in (old, own.run)) > sum(needed.values()) / 4
        if needed and (both or (twins_in(study, own.run, old) >= 0).mean() > _UNCHANGED):
            return Step("sample", {"n": size, "run": own.run.name, "against": old.name, **aim}, "")
    late = [r.run.name for r in records if (uncovered(r) & _free(r)).any()]
    if not needed:  # such as for a pool with a run that has no sample
        late += [r.run.name for r in records if not (r.items.rounds or _has_labels(r))]
    for name in (*late, *sorted(needed, key=needed.__getitem__, reverse=True)):
        runs = [QuestionData(study, own.question, run) for run in study.runs(name)]
        if step := next(_round(runs, size, "", {"run": name}), None):
            return replace(step, options=step.options | aim) if step.command == "sample" else step
    return None


def free_items(record: QuestionData, baseline: Run | None = None) -> int:
    """How many items rounds could still draw: of those that differ from a `baseline`, if any do."""
    free = _free(record)
    if baseline and len(runs_in(baseline)) == 1:
        changed = free & (twins_in(record.study, record.run, baseline) < 0)
        free = changed if changed.any() else free
    return int(free.sum())


def _singles(whole: QuestionData) -> list[QuestionData]:
    return whole.members or [whole]


def _restoring(record: QuestionData) -> Iterator[Step]:
    """A clone can neither judge nor show the items whose text it lacks."""
    if record.store.items.without_text(record.run):
        file = next(iter(data_files(record.study, record.run)), "FILE")
        yield Step("add", {"file": file, "run": record.run.name}, "This clone lacks the text.")


def _judging(records: Sequence[QuestionData]) -> Iterator[Step]:
    """For each judge with unfinished work. What lies outside a judge's sample is none."""
    for whole, record in ((one, each) for one in records for each in _singles(one)):
        for judge in (each for each in judges_on(record).values() if each.model):
            sampled = progress(record, judge.version, record.truths)
            whole_run = judge.tally.tried >= record.run.items
            if not (sampled.finished == sampled.asked if sampled else whole_run):
                size = sampled.asked if sampled else sample_size(whole, judge.name)
                yield from _restoring(record)
                yield _judge(record, judge.name, size, "Some items have no verdict yet.")


def _judge(record: QuestionData, name: str, size: int | None, words: str) -> Step:
    """It names one of several judges, since an expensive one may have a smaller sample."""
    named = {"judge": name} if len(record.settings.lineup) > 1 else {}
    return Step("judge", {**named, "sample": size} if size else {}, words)


def _labelling(records: Sequence[QuestionData], *, carried_checks: bool = False) -> Iterator[Step]:
    """Tasks to send, then labels to fetch, then reviews."""
    holders = [holder for whole in records for holder in _holders(whole, carried_checks)]
    holders = [each for each in holders if not taken_back(each[0].study, each[0].run)]
    for name, open_items, state in (
        ("push", _unsent, "have not been sent."),
        ("pull", _waiting, "are with annotators. To read a sheet, add its name."),
        ("review", _unreviewed, "ended in a tie or a skip."),
    ):
        for record, shared in holders:
            if (found := open_items(record)) and (shared is None or found & shared):
                if name == "push":
                    yield from _restoring(record)
                if shared is None:
                    yield Step(name, {}, f"Some tasks {state}")
                else:
                    words = f"Tasks on items that {record.run.name} shares with this run {state}"
                    yield Step(name, {"run": record.run.name}, words)


def _holders(
    whole: QuestionData, carried_checks: bool
) -> Iterator[tuple[QuestionData, set[int] | None]]:
    """The run's own records, and those of other runs with the shared items that may be open."""
    yield from ((record, None) for record in _singles(whole))
    for record in _singles(whole):
        answered = {item for item, truth in record.truths.items() if truth.answer}
        if carried_checks:
            answered -= {item for item, check in opinions.checks(record).items() if check.drawn}
        for run, keys in twin_keys(record.study, record.run).items():
            if shared := {theirs for theirs, own in keys.items() if own not in answered}:
                yield QuestionData(record.study, record.question, run), shared


def _unsent(record: QuestionData) -> set[int]:
    """`push` also gives labels that came another way their chance of a check."""
    return queues.unsent(record) | undrawn(record)


def _waiting(record: QuestionData) -> set[int]:
    return {task.item for task in queues.open_tasks(record)}


def _unreviewed(record: QuestionData) -> set[int]:
    """Once is enough: an item that stays open counts in the intervals with its worst answer."""
    return queues.unsettled(record).keys() - {s.item for s in record.labels if s.label.review}


def uncovered(record: QuestionData) -> Mask:
    """Of a sampled run: the items that no label covers, since they changed or were added later."""
    if (shared := with_carried(record)) is None or shared.rounds.carried is None:
        rounds = rounds_to_extend(record)
        eligible = np.any([rounds.number > 0, *(each > 0 for each in rounds.inclusion)], axis=0)
        outside = record.items.keys.isin(record.items.outsiders)
        return np.asarray(~eligible & ~outside & bool(rounds.inclusion))
    reached = record.items.keys.isin(shared.counted)
    return np.asarray((shared.rounds.weigh(reached)[1] == 0) & ~reached)


def _sampling(records: Sequence[QuestionData]) -> Iterator[Step]:
    """A first round, and then one for each run with items that its labels do not cover."""
    by_run = list(zip(*map(_singles, records), strict=True))
    first = "People's labels will measure the judge."
    if not all(map(_has_labels, records)):
        yield from _round([own[0] for own in by_run], ROUND, first, {})
    for own in by_run:
        record = own[0]
        named: dict[str, str | int] = {"run": record.run.name} if records[0].members else {}
        if named and record.items.outsiders and not all(map(_has_labels, own)):
            yield from _round([record], ROUND, first, named)  # labels by truth cannot be pooled
        bare = np.any([uncovered(each) for each in own], axis=0)
        if not (bare.any() and (bare := bare & _free(record)).any()):
            continue
        if old := _changed_since(record, bare):
            options = {"n": ROUND, "against": old.name, **named}
            yield Step("sample", options, "The items that changed have no labels.")
        yield from _round(
            [record], min(int(bare.sum()), ROUND), "No label covers some items.", named
        )


def _free(record: QuestionData) -> Mask:
    """The items that a round could still draw."""
    outside = record.items.keys.isin(record.items.outsiders)
    return np.asarray(~already_drawn(record.study, record.run) & ~outside)


def _round(
    runs: Sequence[QuestionData], size: int, words: str, named: dict[str, str | int]
) -> Iterator[Step]:
    """As many labels as the runs and their judges' samples have room for, up to `size`."""
    study, left = runs[0].study, 0
    for run, free in ((each.run, free) for each in runs if (free := _free(each)).any()):
        left += int(free.sum())
        for record in read_question_data(study, run, study.questions()):
            judge = find_judge(record)
            if (sampled := progress(record, judge.version, record.truths)) and sampled.finished:
                size = min(size, room_in(judge_sample(study, run, sampled.finished), free))
                if not size:
                    full = "The judge's sample has no room for more labels."
                    step = _judge(
                        record,
                        judge.name,
                        sampled.finished + max(10 * ROUND, sampled.finished // 2),
                        full,
                    )
                    yield replace(step, options=step.options | named)
                    return
    if left:
        yield Step("sample", {"n": min(size, left), **named}, words)


def _has_labels(whole: QuestionData) -> bool:
    """Whether any that a report would use was drawn at random. No other kind gives every figure."""
    usable = (usable_labels(each, find_judge(each).fingerprint) for each in _singles(whole))
    drawn = (each.truths.values() for each in usable if each.sampling != "by-truth")
    return any(truth.answer for truths in drawn for truth in truths)


def _changed_since(record: QuestionData, bare: Mask) -> Run | None:
    """The version before, if just the items that changed since then lack labels."""
    earlier = [each for each in record.store.items.runs() if each.key < record.run.key]
    for other in earlier[-1:]:
        if (twin := twins_in(record.study, record.run, other)).max() >= 0 > twin[bare].max():
            return other
    return None
