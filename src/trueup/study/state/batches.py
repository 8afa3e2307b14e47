"""The batches in which a run's items were chosen for labelling."""

from trueup.core.questions import Question
from trueup.data.store.batches import SAMPLED, Batch
from trueup.data.store.items import Run
from trueup.study.state.labels import wordings
from trueup.study.workspace import Workspace


def rounds(study: Workspace, run: Run) -> list[Batch]:
    """The batches that trueup drew, oldest first. Each serves every question."""
    return [batch for batch in study.store.batches.of(run) if batch.sampling == SAMPLED]


def declared(study: Workspace, question: Question, run: Run) -> dict[int, Batch]:
    """For each item whose label came with a file, the latest word on how it was chosen."""
    same = wordings(study, question)
    return {
        item: batch
        for batch in study.store.batches.of(run)
        if batch.sampling != SAMPLED and same.intersection(batch.judges)
        for item in batch.members
    }


def outsiders(study: Workspace, run: Run) -> set[int]:
    """Items of a set chosen by its true answers. They are no part of the population."""
    return {
        item
        for question in study.questions()
        for item, batch in declared(study, question, run).items()
        if batch.sampling == "by-truth"
    }
