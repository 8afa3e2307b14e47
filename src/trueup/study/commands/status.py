"""`status`: where the study stands, and the next command."""

import shlex

from trueup.data.record import changes
from trueup.report.pages.status import JudgeStatus, QuestionStatus, Status
from trueup.study.state import queues
from trueup.study.state.judges import judges_on
from trueup.study.state.labels import set_aside
from trueup.study.state.record import QuestionRecord, read_records
from trueup.study.workspace import Workspace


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
        records = read_records(study, chosen, study.questions(question))
        standing = tuple(map(_standing, records))
        sampled = sum(len(batch.members) for batch in records[0].items.rounds)
    command = _next(standing, chosen.items)
    if run is not None:
        command += f" --run {shlex.quote(run)}"
    return Status(chosen.name, runs, sampled, standing, f"trueup {command}", chosen.items, *behind)


def _standing(record: QuestionRecord) -> QuestionStatus:
    study, question, settled = record.study, record.question, record.truths
    states = [truth.state for truth in settled.values()]
    runs = record.members or [record]
    waiting = {task.item for each in runs for task in queues.open_tasks(each)}
    picked = {item for item, batch in record.declared.items() if batch.sampling == "hand-picked"}
    return QuestionStatus(
        name=question.name,
        judges=tuple(
            JudgeStatus(s.name, s.model, s.fingerprint, s.tally.judged, s.tally.unjudged)
            for s in judges_on(record).values()
        ),
        labels=states.count("settled"),
        hand_picked=sum(settled[item].state == "settled" for item in picked & settled.keys()),
        ties=states.count("tie"),
        skips=states.count("skipped"),
        to_push=sum(len(items) for each in runs for items in queues.unqueued(each).values()),
        waiting=len(waiting),
        set_aside=0 if settled else len(set_aside(study, question)),
    )


def _next(standing: tuple[QuestionStatus, ...], items: int) -> str:
    def any_of(*counts: str) -> bool:
        return any(getattr(each, name) for each in standing for name in counts)

    judges = [judge for each in standing for judge in each.judges if judge.model]
    tried = [judge.judged + sum(judge.unjudged.values()) for judge in judges]
    labels_first = any_of("to_push", "waiting") and not any(tried)
    if min(tried, default=items) < items and not labels_first:
        return "judge"
    if any_of("to_push"):
        return "push"
    if any_of("waiting"):
        return "pull"
    if any_of("ties", "skips"):
        return "review"
    if any(each.labels <= each.hand_picked for each in standing):
        return f"sample {min(items, 100)}"
    return "report"
