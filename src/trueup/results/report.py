"""A study's report on one run."""

from dataclasses import dataclass, field

from trueup.core.results import Rendered
from trueup.results.disagreements import Mistake
from trueup.results.failures import QuestionFailures, SinceBaseline
from trueup.results.other_runs import OtherRuns
from trueup.validation.validate.agreement import Agreement
from trueup.validation.validate.results import Result, Results


@dataclass(frozen=True)
class Known:
    """The real figures, where a generated set has them.

    Attributes:
        cost: over all the items: one amount, or one at each end of a range.
    """

    rate: float
    cost: tuple[float, ...] = ()


@dataclass(frozen=True)
class JudgeVersion:
    """The judge that the figures use. `fingerprint` changes with its prompt, model or settings.

    Attributes:
        model: empty where the verdicts came with the items.
    """

    name: str
    model: str
    fingerprint: str


@dataclass(frozen=True)
class Spend:
    """What measuring this run took.

    Attributes:
        judging: USD; None if the model's price is not known.
        labelling: hours; None if no label was timed.
    """

    judging: float | None = None
    labelling: float | None = None


@dataclass(frozen=True)
class QuestionReport:
    """One question of a `Report`.

    Attributes:
        ask: the question's text.
        result: a `Result`, with the corrected figures.
        unjudged: items, by cause.
        mistakes: from train and dev, costliest first.
        more_mistakes: in train and dev, beyond those.
        agreement: among annotators.
        sections: further results, by heading.
        known: the real figures, for simulated data.
        page_mistakes: those of `more_mistakes` that the page shows.
        failures: the agent's; None if the settings do not say what a failure is.
        changes: in the failures since the run before; only for the page.
    """

    ask: str
    judge: JudgeVersion
    result: Result
    unjudged: dict[str, int] = field(default_factory=dict)
    mistakes: tuple[Mistake, ...] = ()
    more_mistakes: int = 0
    agreement: Agreement | None = None
    sections: dict[str, Rendered] = field(default_factory=dict)
    known: Known | None = None
    notes: tuple[str, ...] = ()
    page_mistakes: tuple[Mistake, ...] = field(default=(), repr=False)
    failures: QuestionFailures | None = None
    changes: SinceBaseline | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Report(Rendered):
    """Every question's result for one run, and what else the study knows about it.

    Attributes:
        questions: a `QuestionReport` for each; its `result` has the figures.
        total: the sum and overlaps of several questions.
        labels_note: where the labels came from, if the reader must know.
        other_runs: only for the page.
    """

    study: str
    run: str
    questions: dict[str, QuestionReport]
    total: Results | None = None
    labels_note: str = ""
    spend: Spend = field(default_factory=Spend)
    other_runs: OtherRuns | None = field(default=None, repr=False)
