"""Queues: what people were asked, what is still open, and their answers' way into the store."""

import math
import secrets
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import dropwhile

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.core.records import Label
from trueup.data.store.batches import StoredQueue, StoredTask
from trueup.data.store.items import Run
from trueup.data.store.labels import StoredLabel
from trueup.data.transcripts import turns
from trueup.labeling import Queue, Task
from trueup.study.state.batches import rounds
from trueup.study.state.labels import labels, truths, wordings
from trueup.study.workspace import Workspace


def _key() -> str:
    # Random, so that no two studies share one; the letters keep Excel from reading a number.
    return "tx" + secrets.token_hex(7)


def make(
    study: Workspace,
    run: Run,
    batch: int | None,
    title: str,
    questions: Sequence[Question],
    items: Sequence[int],
) -> None:
    """Queue items that are already shuffled."""
    tasks = [StoredTask(_key(), item, 1) for item in items]
    title = f"{study.path.name[:15]}, {run.name[:20]}, {title}"
    study.store.batches.add_queue(run, StoredQueue(_key(), batch, title, tuple(questions), tasks))


def asking(study: Workspace, question: Question, run: Run) -> list[StoredQueue]:
    """The run's queues that ask this question, or what was declared to mean the same."""
    same = wordings(study, question)
    queues = study.store.batches.queues(run)
    return [queue for queue in queues if any(q.wording in same for q in queue.questions)]


def waiting(study: Workspace, question: Question, run: Run) -> list[StoredTask]:
    """The question's tasks that nobody has answered or skipped yet."""
    return [task for task, heard in _heard(study, question, run) if not heard]


def _heard(study: Workspace, question: Question, run: Run) -> list[tuple[StoredTask, int]]:
    """Each of the question's tasks, and how many people have answered or skipped it.

    A round is queued again after a rewording, so its items count whichever task was answered.
    """
    people: dict[object, set[str]] = {}
    for each in labels(study, question, run):
        key = each.label.task if each.batch is None else (each.batch, each.item)
        people.setdefault(key, set()).add(each.label.annotator)
    return [
        (task, len(people.get(task.key if queue.batch is None else (queue.batch, task.item), ())))
        for queue in asking(study, question, run)
        for task in queue.tasks
    ]


def unasked(study: Workspace, question: Question, run: Run) -> dict[int, list[int]]:
    """By batch, the sampled items that have neither a label nor a task for the question."""
    queued = {queue.batch for queue in asking(study, question, run)}
    known = {item for item, truth in truths(study, question, run).items() if truth.answer}
    open_batches = (batch for batch in rounds(study, run) if batch.key not in queued)
    return {batch.key: [i for i in batch.members if i not in known] for batch in open_batches}


def queue_sample(study: Workspace, run: Run, question: str | None) -> None:
    """Make a queue for each round that still has to be asked some of the questions."""
    with study.store.db.writing():
        needs = {asked: unasked(study, asked, run) for asked in study.questions(question)}
        for number, batch in enumerate(rounds(study, run), 1):
            if questions := [asked for asked in needs if needs[asked].get(batch.key)]:
                wanted = {item for asked in questions for item in needs[asked][batch.key]}
                items = [item for item in batch.members if item in wanted]
                make(study, run, batch.key, f"round {number}", questions, items)


def double(study: Workspace, run: Run, question: str | None, share: float) -> None:
    """Want a second annotator on a share of each open round or, if none is open, of the latest.

    They are its first tasks, which are as random as any.
    """
    if not 0 <= share <= 1:
        raise InputError(f"--overlap is {share}: give a share from 0 to 1, such as 0.2.")
    for asked in study.questions(question):
        drawn = [queue for queue in asking(study, asked, run) if queue.batch is not None]
        unheard = set(waiting(study, asked, run))
        for queue in [each for each in drawn if unheard.intersection(each.tasks)] or drawn[-1:]:
            first = queue.tasks[: math.ceil(round(share * len(queue.tasks), 6))]
            study.store.batches.want_annotators((task.key for task in first), 2)


def passed_over(queue: StoredQueue, unheard: Container[str]) -> int:
    """How many of a round's waiting tasks come before one that is done."""
    states = [task.key in unheard for task in queue.tasks]
    return 0 if queue.batch is None else sum(dropwhile(bool, reversed(states)))


def outgoing(study: Workspace, run: Run, question: str | None) -> list[Queue]:
    """The tasks that still want an annotator, as annotators see them."""
    stored = {q.key: q for asked in study.questions(question) for q in asking(study, asked, run)}
    short = {
        task.key
        for asked in study.questions(question)
        for task, heard in _heard(study, asked, run)
        if heard < task.annotators
    }
    show = study.settings.items.show
    found = []
    for queue in stored.values():
        wanted = [task for task in queue.tasks if task.key in short]
        items = study.store.items.get(task.item for task in wanted)
        tasks = [Task(t.key, turns(items[t.item].record, show), t.annotators) for t in wanted]
        if tasks:
            found.append(Queue(queue.key, queue.title, queue.questions, tasks))
    return found


def incoming(queue: StoredQueue) -> Queue:
    """A queue with just enough in it to recognise its labels."""
    tasks = [Task(task.key, (), task.annotators) for task in queue.tasks]
    return Queue(queue.key, queue.title, queue.questions, tasks)


def receive(
    study: Workspace, queues: Iterable[StoredQueue], given: Iterable[Label]
) -> tuple[int, int]:
    """Store labels under the wording that was asked; gives the counts of new ones and edits."""
    homes = {
        (task.key, question.name): (task.item, wording, queue.batch)
        for queue in queues
        for question, wording in ((question, question.wording) for question in queue.questions)
        for task in queue.tasks
    }

    def stored(label: Label) -> StoredLabel:
        item, wording, batch = homes[label.task, label.question]
        return StoredLabel(item, wording, batch, replace(label, review=batch is None))

    return study.store.labels.add(map(stored, given))
