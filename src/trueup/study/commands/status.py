"""`status`: where the study stands, and the next command."""

import shlex

from trueup.core.questions import Question
from trueup.data.store.items import Run
from trueup.report.pages.status import JudgeStatus, QuestionStatus, Status
from trueup.study.state import queues
from trueup.study.state.batches import declared, rounds
from trueup.study.state.judges import seats
from trueup.study.state.labels import set_aside, truths
from trueup.study.workspace import Workspace


def status(study: Workspace, *, run: str | None = None, question: str | None = None) -> Status:
    """Count what is judged and labelled, and name the command that moves the study on."""
    with study.store.db.reading():
        runs = {each.name: each.items for each in study.store.items.runs()}
        if not runs and run is None:
            return Status(None, runs, 0, (), "trueup add FILE")
        chosen = study.run(run)
        standing = tuple(_standing(study, asked, chosen) for asked in study.questions(question))
        sampled = sum(len(batch.members) for batch in rounds(study, chosen))
    command = _next(standing, chosen.items)
    if run is not None:
        command += f" --run {shlex.quote(run)}"
    return Status(chosen.name, runs, sampled, standing, f"trueup {command}")


def _standing(study: Workspace, question: Question, run: Run) -> QuestionStatus:
    settled = truths(study, question, run)
    states = [truth.state for truth in settled.values()]
    brought = declared(study, question, run)
    waiting = {task.item for task in queues.waiting(study, question, run)}
    return QuestionStatus(
        name=question.name,
        judges=tuple(
            JudgeStatus(s.name, s.model, s.fingerprint, s.tally.judged, s.tally.unjudged)
            for s in seats(study, question, run).values()
        ),
        labels=states.count("settled"),
        hand_picked=sum(batch.sampling == "hand-picked" for batch in brought.values()),
        ties=states.count("tie"),
        skips=states.count("skipped"),
        to_push=sum(map(len, queues.unasked(study, question, run).values())),
        waiting=len(waiting),
        set_aside=0 if settled else len(set_aside(study, question)),
    )


def _next(standing: tuple[QuestionStatus, ...], items: int) -> str:
    def any_of(*counts: str) -> bool:
        return any(getattr(each, name) for each in standing for name in counts)

    judges = [judge for each in standing for judge in each.judges if judge.model]
    if any(judge.judged + sum(judge.unjudged.values()) < items for judge in judges):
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
