"""A study's report on one run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from trueup.core.results import Rendered
from trueup.report.mistakes import Mistake

if TYPE_CHECKING:
    from trueup.validation.agreement import Agreement
    from trueup.validation.results import Result, Total


@dataclass(frozen=True)
class JudgeVersion:
    name: str
    model: str  # empty where the verdicts came with the items
    fingerprint: str


@dataclass(frozen=True)
class Spend:
    """What measuring this run took."""

    judging: float | None = None  # USD; None if the model's price is not known
    labelling: float | None = None  # hours; None if no label was timed


@dataclass(frozen=True)
class Known:
    """The real figures, where a generated set has them."""

    rate: float
    cost: tuple[float, ...] = ()  # over all the items: one amount, or one at each end of a range


@dataclass(frozen=True)
class QuestionReport:
    ask: str
    judge: JudgeVersion
    result: Result
    unjudged: dict[str, int] = field(default_factory=dict)  # cause -> items
    mistakes: tuple[Mistake, ...] = ()  # from train and dev, costliest first
    more_mistakes: int = 0  # in train and dev, beyond those
    agreement: Agreement | None = None
    sections: dict[str, Rendered] = field(default_factory=dict)  # heading -> a further result
    known: Known | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Report(Rendered):
    """Every question's result for one run, and what the study knows beside them."""

    study: str
    run: str
    questions: dict[str, QuestionReport]
    total: Total | None = None  # where several questions have costs
    labels_note: str = ""  # where the labels came from, if the reader must know
    spend: Spend = Spend()
