"""The columns of a label sheet."""

import re
from typing import NamedTuple

from trueup.core.questions import Question
from trueup.data.fields import loose

TASK = "task"
WANTED = "annotators wanted"
NOT_FOR = "not for"
TEXT = "text"
RUBRIC = "rubric"
ANNOTATOR = "annotator"


class AnswerHeaders(NamedTuple):
    """The headers of one question's cells."""

    answer: str
    category: str
    ambiguous: str
    reason: str


def columns(question: Question) -> AnswerHeaders:
    name = question.name
    taken = is_given(name) or loose(name) == ANNOTATOR
    answer = f"{name} answer" if taken else name
    return AnswerHeaders(answer, f"{name} (category)", f"{name} (ambiguous)", f"{name} (reason)")


def is_given(header: str) -> bool:
    """Whether trueup fills this column, and not the annotator."""
    return bool(re.fullmatch(rf"{TASK}|{WANTED}|{NOT_FOR}|{RUBRIC}|{TEXT}( \d+)?", loose(header)))
