"""Moved to record.py. This goes when its last caller has moved."""

from trueup.core.questions import Question
from trueup.data.store.batches import Batch
from trueup.data.store.items import Run
from trueup.study.state.record import QuestionRecord, RunRecord
from trueup.study.workspace import Workspace


def rounds(study: Workspace, run: Run) -> list[Batch]:
    return RunRecord(study, run).rounds


def declared(study: Workspace, question: Question, run: Run) -> dict[int, Batch]:
    return QuestionRecord(study, question, run).declared


def outsiders(study: Workspace, run: Run) -> set[int]:
    return RunRecord(study, run).outsiders
