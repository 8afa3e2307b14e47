"""Items that someone found by browsing. Their labels give notes and examples, never a figure."""

from collections import defaultdict
from collections.abc import Sequence

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.data.store.items import Run
from trueup.study.state import queues
from trueup.study.state.labels import deal
from trueup.study.state.question_data import read_question_data
from trueup.study.workspace import Workspace


def queue_hand_picked(study: Workspace, run: Run, question: str | None, ids: Sequence[str]) -> None:
    """Queue the items for each question. One that is sampled or queued keeps the place it has."""
    found = study.store.items.find(run, ids)
    for id in ids:
        if id not in found:
            raise InputError(
                f"The run {run.name!r} has no item with the id {id!r}. "
                "If it is in another run, give --run."
            )
    with study.store.db.writing():
        records = read_question_data(study, run, study.questions(question))
        sampled = {item for batch in records[0].items.rounds for item in batch.members}
        asked = {
            r: {task.item for queue in queues.asking(r) for task in queue.tasks} for r in records
        }
        projects: dict[tuple[Question, ...], list[int]] = defaultdict(list)
        for key in dict.fromkeys(found[id].key for id in ids if found[id].key not in sampled):
            open_ = [r.question for r in records if key not in asked[r] and key not in r.truths]
            projects[tuple(open_)].append(key)
        projects.pop((), None)
        for questions, keys in projects.items():
            chosen_by = {each.wording: "" for each in questions}
            study.store.batches.add(run, "hand-picked", keys, chosen_by)
            deal(study, keys, test=False)
            batch = study.store.batches.of(run)[-1]
            queues.make(study, "Extra", questions, {run: keys}, {run: batch})
