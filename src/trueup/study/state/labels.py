"""A question's labels as it is worded today, their batches, and their train/dev/test parts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from trueup.core.errors import InputError
from trueup.core.questions import NOT_APPLICABLE, Question
from trueup.core.records import PART_SHARES, Label
from trueup.data.fields import field
from trueup.data.logs.repeats import repeated_input
from trueup.data.record.columns import hashed
from trueup.data.store.batches import SAMPLED, Batch
from trueup.data.store.events import SameMeaning
from trueup.data.store.items import Item, Run
from trueup.data.store.labels import StoredLabel
from trueup.data.store.verdicts import Version
from trueup.results.progress import KeptLabels
from trueup.study.state.annotators import as_skip, people_set_aside, person, under_one_name
from trueup.study.workspace import Workspace

LABELLER = "labeller function "  # starts the annotator of the labels that a function gave
SIMULATED = "simulated"  # the annotator of generated labels


def wordings(study: Workspace, question: Question) -> set[str]:
    """The question's wording, and all those that were declared to mean the same."""
    pairs = [set(event.wordings) for event in study.store.db.events(SameMeaning)]
    same = {question.wording}
    while more := [pair for pair in pairs if pair & same and pair - same]:
        same = same.union(*more)
    return same


def versions(study: Workspace, question: Question) -> list[Version]:
    """Every judge that has ever graded this question, oldest first."""
    same = wordings(study, question)
    return [version for version in study.store.verdicts.versions() if version.wording in same]


def labels(study: Workspace, question: Question, run: Run) -> list[StoredLabel]:
    """The run's labels for the question. Those of a person who is set aside are skips."""
    aside = people_set_aside(study)
    found = [
        each._replace(label=as_skip(each.label)) if person(each.label.annotator) in aside else each
        for each in given_labels(study, question, run)
    ]
    return list(_without_own_checks(found))


def given_labels(study: Workspace, question: Question, run: Run) -> list[StoredLabel]:
    """Everyone's labels for the question, each as last edited and in today's spelling."""

    def respelled(label: Label) -> Label:
        answer = question.match(label.answer) or label.answer
        return label if answer == label.answer else replace(label, answer=answer)

    found = study.store.labels.current(run, wordings(study, question))
    return under_one_name(study, [each._replace(label=respelled(each.label)) for each in found])


def _without_own_checks(stored: list[StoredLabel]) -> Iterator[StoredLabel]:
    """A check of one's own answer is no second opinion while a colleague could have given one.

    It becomes a skip, and the check stays due. A colleague is someone who answered other tasks
    since the item's round began, or since the last such skip: one who has left holds nothing up.
    It uses only the labels' order, which every clone has the same after `sync`.
    """
    began: dict[int | None, int] = {}  # by batch, the place of its first label
    since: dict[int, int] = {}  # by item
    tasks: dict[int, dict[str, str]] = defaultdict(dict)  # by item, where each person answered it
    for place, (item, _, batch, label) in enumerate(stored):
        if batch and label.answer is not None:
            since.setdefault(item, began.setdefault(batch, place))
            tasks[item][label.annotator] = label.task
    latest: dict[str, int] = {}  # the place of each person's last answer to a task
    for place, each in enumerate(stored):
        label, before = each.label, tasks[each.item]
        if label.task and label.answer is not None:
            latest[label.annotator] = place
            again = label.further and before.setdefault(label.annotator, label.task) != label.task
            colleague = max((at for name, at in latest.items() if name not in before), default=-1)
            if again and not label.ground_truth and colleague >= since.get(each.item, 0):
                since[each.item] = place
                each = each._replace(label=replace(as_skip(label), further=False))
        yield each


def by_item(stored: list[StoredLabel]) -> dict[int, list[Label]]:
    grouped = defaultdict(list)
    for each in stored:
        grouped[each.item].append(each.label)
    return grouped


def declared(batches: Sequence[Batch], same: set[str]) -> dict[int, Batch]:
    """For each item with an imported label in one of these wordings, its latest batch."""
    imported = (b for b in batches if b.sampling != SAMPLED and same.intersection(b.judges))
    return {item: batch for batch in imported for item in batch.members}


def deal(study: Workspace, keys: Iterable[int], *, test: bool = True) -> None:
    """Assign each item to train, dev or test, once.

    Items share a part if they share a cluster, an input that was repeated, or an id across runs.
    """
    cluster = study.settings.items.cluster
    shares = {part: share for part, share in PART_SHARES.items() if test or part != "test"}
    edges = list(zip(shares, accumulate(shares.values()), strict=True))

    def part(item: Item) -> str:
        group = field(item.record, cluster) if cluster else repeated_input(item.record)
        name = hashed(item.id if group is None else group).removeprefix("#")
        draw = int(name[:8], 16) / 16**8 * edges[-1][1]
        return next(part for part, edge in edges if draw < edge)

    study.store.batches.deal({key: part(item) for key, item in study.store.items.get(keys).items()})


def set_aside(study: Workspace, question: Question) -> list[StoredLabel]:
    """The labels of the question's previous wording, if they do not count for the current one."""
    same = wordings(study, question)
    stored = [
        each
        for run in study.store.items.runs()
        for each in study.store.labels.current(run)
        if each.label.question == question.name and each.wording not in same
    ]
    return [each for each in stored if each.wording == stored[-1].wording]


def keep_labels(study: Workspace, *, question: str | None = None) -> KeptLabels:
    """Record that a reworded question means what it did before, so that its labels count again."""
    reworded = {asked: set_aside(study, asked) for asked in study.questions(question)}
    reworded = {asked: stored for asked, stored in reworded.items() if stored}
    if len(reworded) > 1:
        names = ", ".join(asked.name for asked in reworded)
        raise InputError(f"Several questions were reworded ({names}): give --question.")
    for asked, stored in reworded.items():
        for answer in {each.label.answer for each in stored} - {None, NOT_APPLICABLE}:
            if asked.match(answer) is None:
                raise InputError(
                    f"Question {asked.name!r} has labels that say {answer!r}, which is no longer "
                    "an allowed answer. Put it back, or label again with `trueup push`."
                )
        pair = [stored[0].wording, asked.wording]
        study.store.db.record(SameMeaning(asked.name, pair))
    return KeptLabels({asked.name: len(stored) for asked, stored in reworded.items()})
