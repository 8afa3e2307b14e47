"""The heading of a study's page: its name, questions, runs, date and simulated labels."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import TypeVar

from trueup.core.results import About, QuestionWording, Rendered
from trueup.study.state.labels import SIMULATED
from trueup.study.state.record import QuestionRecord

R = TypeVar("R", bound=Rendered)


def with_about(result: R, records: Iterable[QuestionRecord]) -> R:
    """The same result, with the heading for the records that it was computed from."""
    used = list({(each.run, each.question.name): each for each in records}.values())
    annotators = [s.label.annotator for r in used for s in r.labels if s.label.answer is not None]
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
