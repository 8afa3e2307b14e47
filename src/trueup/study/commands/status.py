"""`status`: where the study stands, and the next command."""

from trueup.data.record import changes
from trueup.results.status import JudgeStatus, QuestionStatus, Status
from trueup.study.state import opinions, queues
from trueup.study.state.audit_events import taken_back
from trueup.study.state.judge_samples import progress
from trueup.study.state.judges import JudgeOnRun, judges_on
from trueup.study.state.label_weights import with_carried
from trueup.study.state.labels import set_aside
from trueup.study.state.next_step import next_step, step_for, uncovered
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.workspace import Workspace
from trueup.validation.table.carried import WORN_OUT


def status(study: Workspace, *, run: str | None = None, question: str | None = None) -> Status:
    """Count what is judged and labelled, and name the next command."""
    with study.store.db.reading():
        runs = {each.name: each.items for each in study.store.items.runs()}
        unmerged = changes.unmerged(study.path, study.store)
        behind = study.store.sharing.unrecorded_labels(), unmerged
        if not runs and run is None:
            step = next_step(study)
            return Status(None, runs, 0, (), step.line, step, 0, *behind)
        chosen = study.pool(run)
        records = read_question_data(study, chosen, study.questions(question))
        standing = tuple(map(_standing, records))
        sampled = sum(len(batch.members) for batch in records[0].items.rounds)
        step = step_for(records, run, question)
    return Status(chosen.name, runs, sampled, standing, step.line, step, chosen.items, *behind)


def _standing(record: QuestionData) -> QuestionStatus:
    study, question, settled = record.study, record.question, record.truths
    states = [truth.state for truth in settled.values()]
    runs = record.members or [record]
    asked = [each for each in runs if not taken_back(study, each.run)]
    waiting = {task.item for each in asked for task in queues.open_tasks(each)}
    picked = {item for item, batch in record.declared.items() if batch.sampling == "hand-picked"}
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
        to_push=sum(
            len(queues.unqueued_checks(e).union(*queues.unqueued(e).values())) for e in runs
        ),
        checks=len(opinions.due(record)),
        waiting=len(waiting),
        set_aside=0 if settled else len(set_aside(study, question)),
        carried=sum(
            settled[item].state == "settled" for item in settled.keys() - record.own_truths
        ),
        worn_out=sum(map(_worn_out, runs)),
        uncovered=sum(int(uncovered(each).sum()) for each in runs),
    )


def _sample(record: QuestionData, judge: JudgeOnRun) -> int | None:
    sampled = progress(record, judge.version, record.truths)
    return sampled.finished if sampled else None


def _worn_out(record: QuestionData) -> int:
    if (shared := with_carried(record)) is None or shared.rounds.carried is None:
        return 0
    reached = record.items.keys.isin(shared.counted)
    return int((shared.rounds.carried.wear[reached] > WORN_OUT).sum())
