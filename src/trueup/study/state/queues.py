"""Labelling tasks: what people were asked, what is still open, and storing their answers.

Each run has its own queues. Runs that were sampled in one event share a project, in which their
tasks are mixed, so that annotators cannot tell which run an item is from.
"""

import math
import random
import secrets
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, dropwhile
from typing import NamedTuple

from trueup.core.errors import InputError
from trueup.core.questions import Question, digest
from trueup.core.records import Label
from trueup.data.fields import field
from trueup.data.store.batches import Batch, StoredQueue, StoredTask
from trueup.data.store.events import TasksSent
from trueup.data.store.items import Run
from trueup.data.store.labels import Changes, StoredLabel
from trueup.labeling import Queue, Task
from trueup.labeling.layout import blind_turns
from trueup.labeling.pairs import blinded, on_task
from trueup.study.state import opinions
from trueup.study.state.annotators import person
from trueup.study.state.audit_events import unfinished
from trueup.study.state.question_data import QuestionData, RunRecord, read_question_data
from trueup.study.state.required_columns import require_shown
from trueup.study.state.without_text import require_text
from trueup.study.workspace import Workspace, runs_in

_TITLE = 50  # characters that Label Studio allows
# Starts the key of a project whose pairs are blind. Those of 0.2 name the sides' columns.
_BLIND = "px"
_CHECKS = f"{_BLIND}k"  # and of one that asks for second and third opinions
_BUNDLED = "g"  # ends the key of one in which a transcript's criteria share a page


class Queued(NamedTuple):
    run: Run
    queue: StoredQueue
    item: int
    task: Task  # without its text

    @property
    def server_project(self) -> str:
        """An audit's rounds share one."""
        return _project(self.queue).rpartition(".")[2]

    @property
    def bundled(self) -> bool:
        return _project(self.queue).endswith(_BUNDLED)


def _key(start: str) -> str:
    # Random, so that no two studies share one; the letters keep Excel from reading a number.
    return start + secrets.token_hex(7)


def _project(queue: StoredQueue) -> str:
    """The queues of one project have the same key up to a hyphen."""
    return queue.key.partition("-")[0]


def is_check(queue: StoredQueue) -> bool:
    return queue.key.startswith(_CHECKS)


def make(
    study: Workspace,
    kind: str,
    questions: Sequence[Question],
    items: Mapping[Run, Sequence[int]],
    batches: Mapping[Run, Batch] | None = None,
    checks: bool = False,
) -> None:
    """Queue shuffled items as one project, such as a "Round". Without `batches` it is a review.

    A pair gets a project of its own: it hides its columns' names, which other questions may need.
    """
    if audit := next(filter(None, (unfinished(study, run) for run in items)), None):
        # All its rounds share one project on the server, and so one form.
        questions = study.questions(audit.options.get("question"))
    for pair in dict.fromkeys(question.pair for question in questions):
        asked = tuple(question for question in questions if question.pair == pair)
        project, title = _key(_CHECKS if checks else _BLIND), _title(study, kind)
        if audit:
            project += f".{audit.project}{digest(*(q.wording for q in asked))[:6]}"
        if not pair and any(study.settings.questions[q.name].points for q in asked):
            project += _BUNDLED
        for run, own in items.items():
            tasks = [StoredTask(_key("tx"), item, 1) for item in own]
            batch = batches[run].key if batches else None
            queue = StoredQueue(f"{project}-{run.key}", batch, title, asked, tasks)
            study.store.batches.add_queue(run, queue)


def _title(study: Workspace, kind: str) -> str:
    """The study's next of this kind. Annotators read it, so it names no run."""
    taken = {q.title for run in study.store.items.runs() for q in study.store.batches.queues(run)}
    starts = {title.partition(",")[0] for title in taken}
    start = next(each for n in count(1) if (each := f"{kind} {n}") not in starts)
    return f"{start}, {study.path.name}"[:_TITLE]


def _draws(study: Workspace) -> list[dict[Run, Batch]]:
    """For each sampling event, oldest first, the round that it drew from each run."""
    events: dict[int, dict[Run, Batch]] = defaultdict(dict)
    for run in study.store.items.runs():
        for batch in RunRecord(study, run).rounds:
            events[batch.made][run] = batch
    return [events[made] for made in sorted(events)]


def _serves(runs: Collection[Run], run: Run | None) -> bool:
    """Whether a draw or project holds the run, or one of a pool's. None stands for any run."""
    return run is None or any(each in runs for each in runs_in(run))


def sampled_together(study: Workspace) -> list[list[Run]]:
    """All runs, in groups that were sampled together. Most groups are a single run."""
    groups = [{run} for run in study.store.items.runs()]
    for draw in _draws(study):
        joined = {run for group in groups if group & draw.keys() for run in group}
        groups = [group for group in groups if not group & joined] + [joined]
    return sorted(map(sorted, groups))


def asking(record: QuestionData) -> list[StoredQueue]:
    """The run's queues that ask this question, or one that was declared to mean the same."""
    return record.store.batches.queues(record.run, record.wordings)


def open_tasks(record: QuestionData, *, checks: bool = True) -> list[StoredTask]:
    """The question's tasks that nobody has answered or skipped yet."""
    found = [task for task, people in _progress(record) if not people]
    return found + list(open_checks(record).values()) if checks else found


def open_checks(record: QuestionData) -> dict[int, StoredTask]:
    """By item, one task for each opinion that is due. Two clones may both have queued one."""
    if not (due := opinions.due(record)):
        return {}
    done = {each.label.task for each in record.own_labels}
    tasks = (task for queue in asking(record) if is_check(queue) for task in queue.tasks)
    found: dict[int, StoredTask] = {}
    for task in tasks:
        if task.item in due and task.key not in done:
            found.setdefault(task.item, task)
    return found


def waiting(record: QuestionData) -> set[int]:
    """The items that need an answer now, whether or not they have a task."""
    if record.members:
        return set().union(*map(waiting, record.members))
    tasks = open_tasks(record, checks=False)
    return opinions.due(record).union((task.item for task in tasks), *unqueued(record).values())


def _progress(record: QuestionData) -> list[tuple[StoredTask, int]]:
    """Each of the question's tasks but the checks, and how many people answered or skipped it.

    A round is queued again after a rewording, so its items count whichever task was answered.
    """
    people: dict[object, set[str]] = {}
    for each in record.own_labels:
        key = each.label.task if each.batch is None else (each.batch, each.item)
        people.setdefault(key, set()).add(each.label.annotator)
    return [
        (task, len(people.get(task.key if queue.batch is None else (queue.batch, task.item), ())))
        for queue in asking(record)
        if not is_check(queue)
        for task in queue.tasks
    ]


def unqueued(record: QuestionData) -> dict[int, list[int]]:
    """By batch, the sampled items that have neither a label nor a task for the question."""
    queued = {queue.batch for queue in asking(record)}
    return {
        batch.key: [
            i for i in batch.members if not (i in record.truths and record.truths[i].answer)
        ]
        for batch in record.items.rounds
        if batch.key not in queued
    }


def unsent(record: QuestionData) -> set[int]:
    """The items that need a label, and have no task that went to annotators."""
    sent = {key for event in record.store.db.events(TasksSent) for key in event.projects}
    # 0.2 did not record what it sent.
    held = [q for q in asking(record) if q.key.startswith(_BLIND) and _project(q) not in sent]
    undone = set(open_tasks(record))
    items = {task.item for queue in held for task in queue.tasks if task in undone}
    return items.union(*unqueued(record).values(), unqueued_checks(record))


def unqueued_checks(record: QuestionData) -> set[int]:
    return opinions.due(record) - open_checks(record).keys()


def record_sent(study: Workspace, sent: Iterable[Queued]) -> None:
    known = {key for event in study.store.db.events(TasksSent) for key in event.projects}
    if new := [key for key in dict.fromkeys(_project(e.queue) for e in sent) if key not in known]:
        study.store.db.record(TasksSent(new))


def unsettled(record: QuestionData) -> dict[int, str]:
    """The ties and skips that no open task will settle, each with its state.

    One that was carried is reviewed once, in the run that it came from.
    """
    pending = opinions.due(record).union(task.item for task in open_tasks(record))
    own = record.own_truths.items()
    return {item: truth.state for item, truth in own if not truth.answer and item not in pending}


def count_waiting(records: Iterable[QuestionData]) -> int:
    """How many items still need an answer, whether or not they were pushed."""
    return len(set().union(*map(waiting, records)))


def queue_sample(study: Workspace, run: Run | None, question: str | None) -> None:
    """Queue each round, of the run or of all runs, that has a question still to be asked."""
    questions = study.questions(question)
    with study.store.db.writing():
        served = [draw for draw in _draws(study) if _serves(draw, run)]
        needs: dict[int, dict[Question, list[int]]] = defaultdict(dict)
        for each in {each for draw in served for each in draw}:
            for record in read_question_data(study, each, questions):
                for key, items in unqueued(record).items():
                    needs[key][record.question] = items
        for draw in served:
            wanted = {}
            for each, batch in draw.items():
                if items_wanted := set().union(*needs[batch.key].values()):
                    wanted[each] = [item for item in batch.members if item in items_wanted]
            if wanted:
                keys = [batch.key for batch in draw.values()]
                open_ = [q for q in questions if any(needs[key].get(q) for key in keys)]
                make(study, "Round", open_, wanted, draw)


def queue_checks(records: Sequence[QuestionData], among: Container[int] | None = None) -> None:
    """Give each opinion that is due a task. To annotators they are one more round."""
    open_: dict[tuple[Run, int], list[Question]] = defaultdict(list)
    for record in records:
        for item in unqueued_checks(record):
            if among is None or item in among:
                open_[record.run, item].append(record.question)
    # In a random order, so that any first part of them is a valid sample.
    wanted: dict[tuple[Question, ...], dict[Run, list[int]]] = defaultdict(dict)
    for run, item in random.Random(len(open_)).sample(sorted(open_), len(open_)):
        wanted[tuple(open_[run, item])].setdefault(run, []).append(item)
    for questions, items in wanted.items():
        make(records[0].study, "Round", questions, items, checks=True)


def projects(study: Workspace, run: Run | None = None) -> list[list[Queued]]:
    """The tasks of each project that serves the run, or any run."""
    found: dict[str, dict[Run, StoredQueue]] = defaultdict(dict)
    for each in study.store.items.runs():
        for queue in study.store.batches.queues(each):
            found[_project(queue)][each] = queue
    return [_mixed(key, project) for key, project in found.items() if _serves(project, run)]


def _mixed(key: str, project: Mapping[Run, StoredQueue]) -> list[Queued]:
    """A project's tasks in a fixed random order that keeps each run's own order.

    So any first part of the project is a first part of each run's round, which is a valid sample.
    """
    places = [run for run, queue in project.items() for _ in queue.tasks]
    random.Random(key).shuffle(places)
    tasks = {run: iter(queue.tasks) for run, queue in project.items()}
    mixed = ((run, next(tasks[run])) for run in places)
    return [Queued(run, project[run], t.item, Task(t.key, (), t.annotators)) for run, t in mixed]


def all_tasks(study: Workspace, run: Run | None = None) -> list[Queued]:
    return [each for project in projects(study, run) for each in project]


def set_overlap(study: Workspace, run: Run | None, question: str | None, share: float) -> None:
    """Ask for a second annotator on a share of each open round or, if none is open, of the latest.

    These are the round's first tasks, which are a random sample of it.
    """
    if not 0 <= share <= 1:
        raise InputError(f"--overlap is {share}: give a share from 0 to 1, such as 0.2.")
    if not share:
        return
    served = projects(study, run)
    runs = {each.run for project in served for each in project}
    for asked in study.questions(question):
        records = [QuestionData(study, asked, each) for each in runs]
        batches = {q.key: q.batch for record in records for q in asking(record) if q.batch}
        drawn = [own for own in served if any(each.queue.key in batches for each in own)]
        drawn.sort(key=lambda own: max(batches[each.queue.key] for each in own))
        undone = {task.key for record in records for task in open_tasks(record)}
        ordered = [[each.task.key for each in own] for own in drawn]
        for keys in [each for each in ordered if undone.intersection(each)] or ordered[-1:]:
            study.store.batches.want_annotators(keys[: math.ceil(round(share * len(keys), 6))], 2)


def passed_over(records: Sequence[QuestionData]) -> int:
    """How many of the rounds' open tasks come before one that is done."""
    undone = {task for record in records for task in open_tasks(record)}
    rounds = {batch.key for record in records for batch in record.items.rounds}
    drawn = {q.key: q for record in records for q in asking(record) if q.batch in rounds}
    states = ([task in undone for task in reversed(queue.tasks)] for queue in drawn.values())
    return sum(sum(dropwhile(bool, each)) for each in states)


def due_tasks(
    study: Workspace, run: Run | None = None, question: str | None = None
) -> list[Queued]:
    """Those that still need an annotator, in order. A check is for someone else, if anyone can."""
    tasks = all_tasks(study, run)
    team: set[str] = set()
    answered: dict[str, set[str]] = {}  # the item of a check, by the key of each task that is due
    for each in {each.run for each in tasks}:
        for record in read_question_data(study, each, study.questions(question)):
            people = opinions.answered_by(record)
            team.update(*people.values())
            answered |= {t.key: set() for t, done in _progress(record) if done < t.annotators}
            for item, task in open_checks(record).items():
                answered.setdefault(task.key, set()).update(people[item])

    def addressed(task: Task) -> Task:
        before = set(map(person, answered[task.key]))
        others = frozenset(name for name in team if before and person(name) not in before)
        return replace(
            task, not_for=tuple(sorted(answered[task.key])) if others else (), others=others
        )

    return [each._replace(task=addressed(each.task)) for each in tasks if each.task.key in answered]


def outgoing(study: Workspace, tasks: Sequence[Queued]) -> list[Queue]:
    """The tasks as annotators see them."""
    for run in sorted({each.run for each in tasks}):
        require_shown(study, run)
        require_text(study, run, (each.item for each in tasks))
    items, settings = study.store.items.get(each.item for each in tasks), study.settings.items

    def shown(each: Queued) -> Task:
        record, key, group = items[each.item].record, each.task.key, ""
        if each.bundled:
            group = f"{each.run.key} {field(record, settings.cluster) if settings.cluster else key}"
        turns = blind_turns(record, settings.show, on_task(_asked(each.queue)[0], key))
        return replace(each.task, turns=turns, group=group)

    return incoming(each._replace(task=shown(each)) for each in tasks)


def incoming(tasks: Iterable[Queued]) -> list[Queue]:
    """A queue for each of the server's projects. Even without text it recognises its labels."""
    found: dict[str, list[Queued]] = defaultdict(list)
    for each in tasks:
        found[each.server_project].append(each)
    return [
        Queue(_project(first := own[0].queue), first.title, _asked(first), [e.task for e in own])
        for own in found.values()
    ]


def _asked(queue: StoredQueue) -> tuple[Question, ...]:
    return tuple(map(blinded, queue.questions)) if queue.key.startswith(_BLIND) else queue.questions


def receive(study: Workspace, given: Sequence[Label], run: Run | None = None) -> Changes:
    """Store labels under the wording that was asked."""
    with study.store.db.writing():  # a `sync` or `remove` must not change the keys meanwhile
        tasks = {each.task.key: each for each in all_tasks(study, run)}

        def stored(label: Label) -> StoredLabel:
            _, queue, item, _ = tasks[label.task]
            wording = next(q.wording for q in queue.questions if q.name == label.question)
            review = queue.batch is None and not is_check(queue)
            label = replace(label, review=review, further=is_check(queue))
            return StoredLabel(item, wording, queue.batch, label)

        return study.store.labels.add(map(stored, given))
