"""How and where the agent fails, and what changed."""

from dataclasses import dataclass, field

from trueup.core.results import Rendered
from trueup.core.scales import Scale
from trueup.results.disagreements import Example
from trueup.validation.failures.results import Kind, SegmentGap, Worsened


@dataclass(frozen=True)
class Flip:
    """One id whose outcome differs between two runs.

    Attributes:
        broke: it fails now, or its score is worse. Otherwise it was fixed.
        before, now: `truth` is empty where the outcome is the judge's verdict.
    """

    id: str
    broke: bool
    before: Example
    now: Example


@dataclass(frozen=True)
class SinceBaseline:
    """What changed since another run.

    Attributes:
        kinds, segments: those that the labels show to be worse.
        broke, fixed: the changed items whose outcome flipped, by their labels or else the judge.
        flips: some of those: broken ones first, and then labelled ones.
    """

    baseline: str
    kinds: tuple[Worsened, ...]
    segments: tuple[Worsened, ...]
    broke: int
    fixed: int
    flips: tuple[Flip, ...]


@dataclass(frozen=True)
class QuestionFailures:
    """One question's failures. Figures use every label, and examples only train and dev.

    Attributes:
        labels: that the figures rest on.
        unit: of the costs.
        kinds: the costliest first, or else the most common.
        kinds_from: "model", "annotators", "costs" or "answers".
        descriptions: of model-made kinds.
        clear_first: the labels show that the first kind is the largest.
        searched: how many segments were tried; None if the run was not searched.
        segments: where the labels confirm that the agent is worse, by the largest gap.
        suspects: where only the judge says so.
        judge_worse: where the labels show that the judge is wrong more often.
        examples: the costliest first or, for a score, the worst.
        more_examples: in train and dev, beyond those.
    """

    labels: int
    unit: str | None = None
    scale: Scale | None = None
    kinds: tuple[Kind, ...] = ()
    kinds_from: str = "answers"
    descriptions: dict[str, str] = field(default_factory=dict)
    clear_first: bool = False
    searched: int | None = None
    segments: tuple[SegmentGap, ...] = ()
    suspects: tuple[SegmentGap, ...] = ()
    judge_worse: tuple[SegmentGap, ...] = ()
    changes: SinceBaseline | None = None
    examples: tuple[Example, ...] = ()
    more_examples: int = 0
    notes: tuple[str, ...] = ()
    page_examples: tuple[Example, ...] = field(default=(), repr=False)  # of `more_examples`


@dataclass(frozen=True)
class Failures(Rendered):
    """The result of `failures`. Each value of `questions` is a `QuestionFailures`.

    Attributes:
        spend: on sorting, in USD; None if the price is not known.
    """

    run: str
    questions: dict[str, QuestionFailures]
    spend: float | None = 0.0
