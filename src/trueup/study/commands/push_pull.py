"""`studio`, `push` and `pull`: the sample out, and labels back."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from trueup import labeling
from trueup.core.errors import InputError, suggest
from trueup.core.questions import NOT_APPLICABLE, fold
from trueup.core.records import Label
from trueup.report.pages.progress import Delivery, Pulled, Sent
from trueup.study.state import queues
from trueup.study.state.labels import wordings
from trueup.study.state.required_columns import require_shown
from trueup.study.workspace import StrPath, Workspace

if TYPE_CHECKING:
    from trueup.labeling import Studio


def studio(
    study: Workspace,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    public_url: str | None = None,
    say: Callable[[str], None] | None = None,
) -> "Studio":
    """The study's private Label Studio. It runs inside a `with` block; `say` hears its progress."""
    folder = study.private / "studio"
    return labeling.Studio(folder, host=host, port=port, public_url=public_url, say=say)


def push(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    sheet: StrPath | None = None,
    overlap: float = 0,
    url: str | None = None,
    token: str | None = None,
) -> Sent:
    """Send the tasks that still want a label to Label Studio, or write them to a `sheet`.

    `overlap` is the share of each unfinished round that goes to two annotators.
    """
    chosen = study.run(run)
    require_shown(study, chosen)
    with study.alone("push"):
        with study.store.db.writing():  # with no server to send to, nothing counts as sent
            queues.queue_sample(study, chosen, question)
            queues.double(study, chosen, question, overlap)
            outgoing = queues.outgoing(study, chosen, question)
            if outgoing and sheet is None:
                bridge = labeling.connect(study.private / "studio", url, token)
        if not outgoing and not study.store.batches.queues(chosen):
            raise InputError("There is nothing to label yet. Choose items with `trueup sample N`.")
        if not outgoing:
            return Sent(chosen.name, ())
        if sheet is not None:
            tasks = sum(len(queue.tasks) for queue in outgoing)
            files = ", ".join(map(str, labeling.write_sheet(Path(sheet), outgoing)))
            return Sent(chosen.name, (Delivery(files, tasks, 0),), sheet=True)
        with bridge:
            pushed = [bridge.push(queue) for queue in outgoing]
    return Sent(chosen.name, tuple(Delivery(each.url, each.added, each.present) for each in pushed))


def pull(
    study: Workspace,
    file: StrPath | None = None,
    *,
    run: str | None = None,
    url: str | None = None,
    token: str | None = None,
) -> Pulled:
    """Bring labels back from Label Studio, or from a filled sheet or an export file.

    Tasks know their run, so without `run` it brings back those of every run.
    """
    store = study.store
    runs = store.items.runs() if run is None else [study.run(run)]
    stored = [queue for each in runs for queue in store.batches.queues(each)]
    if not stored:
        raise InputError(
            "No task has been sent out yet: run `trueup sample N` and `trueup push`. "
            "Labels made elsewhere come in with `trueup add FILE --human COL --sampling ...`."
        )
    known = [label.label for each in runs for label in store.labels.current(each)]
    incoming = [queues.incoming(queue) for queue in stored]
    counts = Counter[str]()
    new = edited = 0

    def keep(collected: labeling.Collected) -> None:
        nonlocal new, edited
        more = queues.receive(study, stored, collected.labels)
        new, edited = new + more[0], edited + more[1]
        counts.update(collected.counts)

    absent = []
    if file is not None:
        keep(labeling.read_labels(Path(file), incoming, known))
    else:
        with labeling.connect(study.private / "studio", url, token) as bridge:
            for queue in incoming:
                keys = {task.key for task in queue.tasks}
                heard = [label for label in known if label.task in keys]
                if (collected := bridge.pull(queue, heard)) is not None:
                    keep(collected)
                elif keys - {label.task for label in heard}:
                    absent.append(queue.title)
    waiting = {
        task.key
        for each in runs
        for question in study.questions()
        for task in queues.waiting(study, question, each)
    }
    counts["tasks passed over"] = sum(queues.passed_over(queue, waiting) for queue in stored)
    return Pulled(new, edited, len(waiting), dict(+counts), tuple(absent))


def label(
    study: Workspace,
    answers: Mapping[str, object],
    *,
    annotator: str,
    reasons: Mapping[str, str] | None = None,
    categories: Mapping[str, str] | None = None,
    run: str | None = None,
    question: str | None = None,
) -> Pulled:
    """Enter labels for sampled items directly: `answers` maps an id to its answer, or None to skip.

    An item that was sent for review gets the label there.
    """
    chosen, asked = study.run(run), study.question(question)
    queues.queue_sample(study, chosen, asked.name)
    stored, same = queues.asking(study, asked, chosen), wordings(study, asked)
    tasks = {
        task.item: (task.key, then.name)
        for queue in stored
        for then in queue.questions
        if then.wording in same
        for task in queue.tasks
    }
    items = study.store.items.find(chosen, map(str, answers))
    given = []
    for id, value in answers.items():
        if str(id) not in items or items[str(id)].key not in tasks:
            raise InputError(f"The id {id!r} is not among the run's items that want a label.")
        folded = fold(value)
        answer = folded if folded in (None, NOT_APPLICABLE) else asked.match(value)
        if folded and answer is None:
            raise InputError(f"id {id!r}: {value!r} is no answer. {suggest(value, asked.answers)}")
        task, name = tasks[items[str(id)].key]
        reason, category = (reasons or {}).get(id, ""), (categories or {}).get(id)
        if category is not None and category not in asked.reasons:
            hint = suggest(category, asked.reasons)
            raise InputError(f"id {id!r}: {category!r} is none of the `reasons`. {hint}")
        source = f"direct:{task}:{annotator}"
        given.append(Label(task, name, annotator, answer, source, reason, category))
    new, edited = queues.receive(study, stored, given)
    return Pulled(new, edited, len(queues.waiting(study, asked, chosen)), {}, ())
