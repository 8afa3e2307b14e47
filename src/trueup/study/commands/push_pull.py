"""`studio`, `push` and `pull`: send the sample to annotators, and get their labels."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trueup import labeling
from trueup.core.errors import InputError, suggest
from trueup.core.questions import NOT_APPLICABLE, Question, fold
from trueup.core.records import Label
from trueup.data.store.labels import Changes
from trueup.data.transcripts import text
from trueup.results.progress import Delivery, Pulled, Sent
from trueup.study.state import opinions, queues
from trueup.study.state.annotators import person
from trueup.study.state.hand_picked import queue_hand_picked
from trueup.study.state.images import fetch_images
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.removed_tasks import removed_tasks
from trueup.study.state.second_opinions import draw_checks
from trueup.study.workspace import StrPath, Workspace, runs_in

if TYPE_CHECKING:
    import pandas as pd

    from trueup.labeling import Studio


def studio(
    study: Workspace,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    public_url: str | None = None,
    say: Callable[[str], None] | None = None,
) -> "Studio":
    """The study's own Label Studio. It runs inside a `with` block; `say` is given its messages."""
    folder = study.private / "studio"
    return labeling.Studio(folder, host=host, port=port, public_url=public_url, say=say)


def push(
    study: Workspace,
    ids: str | Sequence[str] = (),
    *,
    run: str | None = None,
    question: str | None = None,
    sheet: StrPath | None = None,
    overlap: float = 0,
    url: str | None = None,
    token: str | None = None,
) -> Sent:
    """Send the tasks that still need a label to Label Studio, or write them to a `sheet`.

    Without `run` it sends those of every run. Runs that were sampled together are always sent
    together. `overlap` is the share of each unfinished round that goes to two annotators.
    `ids` are further items, of the named or latest run. Their labels count as hand-picked.
    """
    latest_or_named = study.pool(run)
    chosen = None if run is None else latest_or_named
    served = study.store.items.runs() if run is None else study.runs(run)
    with study.alone("push"):
        for each in served:
            fetch_images(study, each)
        with study.store.db.writing():  # with no server to send to, nothing counts as sent
            queues.queue_sample(study, chosen, question)
            if picked := [ids] if isinstance(ids, str) else list(map(str, ids)):
                queue_hand_picked(study, study.run(run), question, picked)
            queues.set_overlap(study, chosen, question, overlap)
            asked = study.questions(question)
            draw_checks(study, runs_in(latest_or_named))
            queues.queue_checks([r for e in served for r in read_question_data(study, e, asked)])
            outgoing = queues.outgoing(study, due := queues.due_tasks(study, chosen, question))
            if due and sheet is None:
                bridge = labeling.connect(study.private / "studio", url, token)
        if not due:
            if (
                queues.projects(study, chosen)
                or picked
                or any(r.name in opinions.draws(study) for r in served)
            ):
                return Sent(latest_or_named.name, ())
            raise InputError("There is nothing to label yet. Choose items with `trueup sample N`.")
        if sheet is not None:
            files = ", ".join(map(str, labeling.write_sheet(Path(sheet), outgoing)))
            deliveries = [Delivery(files, len(due), 0)]
        else:
            with bridge:
                pushed = [(bridge.push(queue), queue.title) for queue in outgoing]
            deliveries = [Delivery(p.url, p.added, p.present, title) for p, title in pushed]
        queues.record_sent(study, due)
    table = sheet is not None and Path(sheet).suffix.lower() != ".json"
    return Sent(
        ", ".join(run.name for run in sorted({each.run for each in due})),
        tuple(deliveries),
        sheet is not None,
        sum(task.lacks(images=table) for queue in outgoing for task in queue.tasks),
        sum(bool(each.task.not_for) for each in due) if table or sheet is None else 0,
    )


def pull(
    study: Workspace,
    file: StrPath | None = None,
    *,
    run: str | None = None,
    url: str | None = None,
    token: str | None = None,
    encoding: str | None = None,
) -> Pulled:
    """Get labels from Label Studio, or from a filled sheet or an export file.

    Without `run` it gets those of every run. `encoding` is the file's, such as "cp1252".
    """
    if encoding and file is None:
        raise InputError("--encoding is for a file. Name one, as in `trueup pull labels.csv`.")
    store = study.store
    projects = queues.projects(study, None if run is None else study.pool(run))
    if not projects:
        raise InputError(
            "No task has been sent out yet: run `trueup sample N` and `trueup push`. "
            "For labels made elsewhere, use `trueup add FILE --human COL --sampling ...`."
        )
    tasks = [each for project in projects for each in project]
    shared = sorted({each.run for each in tasks})
    before = {each: store.labels.current(each) for each in shared}
    known = [label.label for own in before.values() for label in own]
    changes, found, absent = Changes([], []), labeling.Collected(), []

    def keep(collected: labeling.Collected, source: str) -> None:
        with store.db.writing():
            store.labels.rename(
                {k: v for k, v in collected.renamed.items() if k not in found.renamed}
            )
            new, edited = queues.receive(study, collected.labels)
        changes.new.extend(new)
        changes.edited.extend(edited)
        found.counts.update(collected.counts)
        found.renamed.update(collected.renamed)
        found.unsaved.extend(f"{place} of {source!r}" for place in collected.unsaved)
        found.refused.extend(f"{place} of {source!r}" for place in collected.refused)

    if file is not None:
        every = queues.incoming(queues.all_tasks(study))
        read = labeling.read_labels(
            file, every, known, folder=study.path, encoding=encoding, removed=removed_tasks(study)
        )
        wanted = {each.task.key for each in tasks}  # a sheet mixes runs
        own = [label for label in read.labels if label.task in wanted]
        keep(replace(read, labels=own), Path(file).name)
    else:
        with labeling.connect(study.private / "studio", url, token) as bridge:
            for queue in queues.incoming(tasks):
                keys = {task.key for task in queue.tasks}
                own = [label for label in known if label.task in keys]
                if (collected := bridge.pull(queue, own)) is not None:
                    keep(collected, queue.title)
                elif keys - {label.task for label in own}:
                    absent.append(queue.title)
    after = {each: store.labels.current(each) for each in shared}
    now = [label.label for own in after.values() for label in own]
    changed = (each for each in shared if after[each] != before[each])
    draw_checks(study, {*changed, *runs_in(study.pool(run))})
    runs = store.items.runs() if run is None else shared
    records = [r for each in runs for r in read_question_data(study, each, study.questions())]
    found.counts["double labels"] = len(_doubled(now) - _doubled(known))
    found.counts["tasks passed over"] = queues.passed_over(records)
    done = _pulled(changes, records, found.counts)
    return replace(
        done, absent=tuple(absent), unsaved=tuple(found.unsaved), refused=tuple(found.refused)
    )


def _doubled(labels: Iterable[Label]) -> set[str]:
    """The tasks on which two or more annotators answered the same question."""
    answered = (label for label in labels if label.task and label.answer is not None)
    people = {(label.task, label.question, label.annotator) for label in answered}
    votes = Counter((task, question) for task, question, _ in people)
    return {task for (task, _), count in votes.items() if count > 1}


def _pulled(changes: Changes, records: Sequence[QuestionData], counts: Counter[str]) -> Pulled:
    new, edited = changes
    further = {label.source for label in (*new, *edited) if label.further}
    counted = {each.label.source for r in records for each in r.own_labels if each.label.further}
    counts["checks of one's own answer, which do not count"] = len(further - counted)
    return Pulled(
        len(new),
        len(edited),
        queues.count_waiting(records),
        dict(+counts),
        absent=(),
        answers=sum(label.answer is not None for label in new),
        skips=len({label.source for label in new if label.answer is None}),
        checks=opinions.count_due(records),
        outvoted=sum(opinions.outvoted(each, further) for each in records),
    )


def label(
    study: Workspace,
    answers: "Mapping[Any, object] | pd.Series[Any]",
    *,
    annotator: str,
    reasons: "Mapping[Any, str] | pd.Series[Any] | None" = None,
    categories: "Mapping[Any, str] | pd.Series[Any] | None" = None,
    run: str | None = None,
    question: str | None = None,
    hand_picked: bool = False,
    again: bool = False,
) -> Pulled:
    """Enter labels for sampled items directly: `answers` maps an id to its answer, or None to skip.

    A Series indexed by id works too. An item that was sent for review gets the label there.
    `hand_picked` allows items outside the sample, whose labels count toward no figure.
    The result's `ids` still need an answer, such as a second opinion. A person's new answer
    corrects their last one, unless they give it `again` or its check was sent out.
    """
    chosen, asked = study.run(run), study.question(question)
    by_id = _by_id("answers", answers)
    why, kinds = _by_id("reasons", reasons), _by_id("categories", categories)
    for id, note in (*why.items(), *kinds.items()):
        if note is not None and id not in by_id:
            raise InputError(
                f"The id {id!r} has a reason or category, but is not in `answers`. Give it an "
                "answer, or None to skip it."
            )
    queues.queue_sample(study, chosen, asked.name)
    if hand_picked:
        queue_hand_picked(study, chosen, asked.name, list(by_id))
    items = study.store.items.find(chosen, by_id)
    record = QuestionData(study, asked, chosen)
    tasks = _tasks_for(record, {item.key for item in items.values()}, annotator, again)
    given = []
    for id, value in by_id.items():
        if id not in items or items[id].key not in tasks:
            raise InputError(
                f"The id {id!r} is not among the items of the run {chosen.name!r} that need a "
                "label. Give the ids that `sample` chose; a Series needs them as its index. "
                "For items that you found yourself, give hand_picked=True."
            )
        answer = as_answer(asked, value, id)
        task, name = tasks[items[id].key]
        reason, category = text(why.get(id)), text(kinds.get(id)) or None
        if category is not None and category not in asked.reasons:
            hint = suggest(category, asked.reasons)
            raise InputError(f"id {id!r}: {category!r} is not one of the `reasons`. {hint}")
        source = f"direct:{task}:{annotator}"
        given.append(Label(task, name, annotator, answer, source, reason, category))
    changes = queues.receive(study, given, chosen)
    draw_checks(study, [chosen])
    record = QuestionData(study, asked, chosen)
    ids = tuple(record.items.ids[sorted(queues.waiting(record))])
    return replace(_pulled(changes, [record], Counter()), ids=ids)


def as_answer(question: Question, value: object, id: str) -> str | None:
    folded = fold(value)
    answer = folded if folded in (None, NOT_APPLICABLE) else question.match(value)
    if folded and answer is None:
        raise InputError(f"id {id!r}: {value!r} is not one of the answers. {question.hint(value)}")
    return answer


def _tasks_for(
    record: QuestionData, items: set[int], annotator: str, again: bool
) -> dict[int, tuple[str, str]]:
    """By item, the task that takes this person's answer, and the question's name in it."""
    own = {
        each.item: each.label.task
        for each in sorted(record.labels, key=lambda each: each.label.further)
        if person(each.label.annotator) == person(annotator)
    }
    # A script that is run twice must not confirm its own labels.
    checking = items if again else items - (own.keys() & queues.unsent(record))
    # Someone who labels a round a second time gives double labels, wherever the checks fell.
    theirs = {item for item in items - own.keys() if item in record.truths}
    if not again and 2 * len(theirs - queues.waiting(record)) > len(theirs):
        checking = checking - theirs
    queues.queue_checks([record], checking)
    checks = {item: t.key for item, t in queues.open_checks(record).items() if item in checking}
    return {
        task.item: (task.key, then.name)
        for queue in queues.asking(record)
        for then in queue.questions
        if then.wording in record.wordings
        for task in queue.tasks
        if not queues.is_check(queue) or task.key == checks.get(task.item, own.get(task.item))
    }


def _by_id(name: str, given: Any) -> dict[str, object]:
    """A mapping or a Series, with each id as the store spells it and None for an empty value."""
    if given is not None and (not hasattr(given, "items") or hasattr(given, "columns")):
        raise InputError(f"Give `{name}` as a dict from id to value, or a Series indexed by id.")
    found: dict[str, object] = {}
    for key, value in () if given is None else given.items():
        id = (text(key) if isinstance(key, float) else str(key)).strip()
        value = None if fold(value) is None else value
        if fold(found.setdefault(id, value)) != fold(value):
            raise InputError(
                f"`{name}` has the id {id!r} twice, with different values. Call `label` once for "
                "each annotator."
            )
    return found
