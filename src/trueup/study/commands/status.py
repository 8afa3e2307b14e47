"""`status`: where the study stands, and the next command."""

import shlex
from collections.abc import Sequence

import numpy as np

from trueup.data.record import changes
from trueup.results.status import JudgeStatus, QuestionStatus, Status
from trueup.study.state import queues
from trueup.study.state.judge_samples import next_command, progress
from trueup.study.state.judges import JudgeOnRun, judges_on
from trueup.study.state.label_weights import with_carried
from trueup.study.state.labels import set_aside
from trueup.study.state.lineage import twins_in
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.workspace import Workspace
from trueup.validation.table.carried import WORN_OUT
from trueup.validation.table.columns import Mask


def status(study: Workspace, *, run: str | None = None, question: str | None = None) -> Status:
    """Count what is judged and labelled, and name the next command."""
    with study.store.db.reading():
        runs = {each.name: each.items for each in study.store.items.runs()}
        unmerged = changes.unmerged(study.path, study.store)
        behind = study.store.sharing.unrecorded_labels(), unmerged
        if not runs and run is None:
            command = "sync" if unmerged else "add FILE"
            return Status(None, runs, 0, (), f"trueup {command}", 0, *behind)
        chosen = study.pool(run)
        records = read_question_data(study, chosen, study.questions(question))
        standing = tuple(map(_standing, records))
        sampled = sum(len(batch.members) for batch in records[0].items.rounds)
        command = _next(records, standing) or _next_with_carried(records, standing)
    if run is not None:
        command += f" --run {shlex.quote(run)}"
    return Status(chosen.name, runs, sampled, standing, f"trueup {command}", chosen.items, *behind)


def _standing(record: QuestionData) -> QuestionStatus:
    study, question, settled = record.study, record.question, record.truths
    states = [truth.state for truth in settled.values()]
    runs = record.members or [record]
    waiting = {task.item for each in runs for task in queues.open_tasks(each)}
    picked = {item for item, batch in record.declared.items() if batch.sampling == "hand-picked"}
    coverage = [_coverage(each) for each in runs]
    return QuestionStatus(
        name=question.name,
        judges=tuple(
            JudgeStatus(s.name, s.model, s.fingerprint, *s.tally, _sample(record, s))
            for s in judges_on(record).values()
        ),
        labels=states.count("settled"),
        hand_picked=sum(settled[item].state == "settled" for item in picked & settled.keys()),
        ties=states.count("tie"),
        skips=states.count("skipped"),
        to_push=sum(len(items) for each in runs for items in queues.unqueued(each).values()),
        waiting=len(waiting),
        set_aside=0 if settled else len(set_aside(study, question)),
        carried=sum(
            settled[item].state == "settled" for item in settled.keys() - record.own_truths
        ),
        worn_out=sum(worn for worn, _ in coverage),
        uncovered=sum(int(uncovered.sum()) for _, uncovered in coverage),
    )


def _sample(record: QuestionData, judge: JudgeOnRun) -> int | None:
    sampled = progress(record, judge.version, record.truths)
    return sampled.finished if sampled else None


def _coverage(record: QuestionData) -> tuple[int, Mask]:
    """Of a run that shares rounds with others: its worn labels, and the items that none covers."""
    if (shared := with_carried(record)) is None or shared.rounds.carried is None:
        return 0, np.zeros(record.run.items, bool)
    reached = record.items.keys.isin(shared.counted)
    worn = shared.rounds.carried.wear[reached] > WORN_OUT
    return int(worn.sum()), (shared.rounds.weigh(reached)[1] == 0) & ~reached


def _next_with_carried(records: Sequence[QuestionData], standing: Sequence[QuestionStatus]) -> str:
    """Label against an earlier version if just the items that changed since lack labels."""
    count = max(each.uncovered for each in standing)
    if not count:
        return "report"
    study, run, command = records[0].study, records[0].run, f"sample {min(count, 100)}"
    if records[0].members:
        return command
    uncovered = np.any([_coverage(record)[1] for record in records], axis=0)
    earlier = [each for each in study.store.items.runs() if each.key < run.key]
    for other in earlier[-1:]:
        if (twin := twins_in(study, run, other)).max() >= 0 > twin[uncovered].max():
            return f"sample 100 --against {shlex.quote(other.name)}"
    return command


def _next(records: Sequence[QuestionData], standing: tuple[QuestionStatus, ...]) -> str | None:
    def any_of(*counts: str) -> bool:
        return any(getattr(each, name) for each in standing for name in counts)

    judges = [judge for each in standing for judge in each.judges if judge.model]
    tried = [judge.judged + sum(judge.unjudged.values()) for judge in judges]
    labels_first = any_of("to_push", "waiting") and not any(tried)
    if not labels_first and (command := next_command(records)):
        return command
    if any_of("to_push"):
        return "push"
    if any_of("waiting"):
        return "pull"
    if any_of("ties", "skips"):
        return "review"
    if any(each.labels <= each.hand_picked for each in standing):
        return f"sample {min(records[0].run.items, 100)}"
    return None
