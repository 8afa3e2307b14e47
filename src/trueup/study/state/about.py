"""The heading of a study's page: its name, questions, runs, date and simulated labels."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import TypeVar

from trueup.core.questions import fold
from trueup.core.results import About, QuestionWording, Rendered
from trueup.study.state.labels import SIMULATED
from trueup.study.state.question_data import QuestionData

R = TypeVar("R", bound=Rendered)


def better_rate(record: QuestionData) -> str | None:
    """Which rate is better, where the settings say which answers mean that the agent failed."""
    if record.question.scale or record.settings.points:
        return record.settings.better
    question, failing = record.question, set(map(fold, record.settings.failing))
    positive = set(map(fold, question.positive))
    if failing == positive:
        return "lower"
    return "higher" if failing == set(map(fold, question.answers)) - positive else None


def with_about(result: R, records: Iterable[QuestionData]) -> R:
    """The same result, with the heading for the records that it was computed from."""
    used = list({(each.run, each.question.name): each for each in records}.values())
    # A carried label is in several records.
    given = {(s.label.source, s.wording): s.label for r in used for s in r.labels}
    annotators = [label.annotator for label in given.values() if label.answer is not None]
    about = About(
        used[0].study.path.name,
        {
            r.question.name: QuestionWording(r.question.ask, r.settings.figure, r.settings.failing)
            for r in used
        },
        tuple(dict.fromkeys(r.run.name for r in used if r.run.name)),
        date.today().isoformat(),
        len(annotators),
        annotators.count(SIMULATED),
    )
    return replace(result, about=about)
