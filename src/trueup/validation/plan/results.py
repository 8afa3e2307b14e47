"""What `plan` returns."""

from dataclasses import dataclass
from math import ceil

from trueup.core.results import Estimate, Rendered

MORE_LABELS, BETTER_JUDGE, NO_SKIPS = "more labels", "a better judge", "settling the skips"


@dataclass(frozen=True)
class PlanStep:
    """The margin that is forecast for one number of labels.

    Attributes:
        more: further labels.
        labels: in all.
        margin: half the 95% interval's width.
        margin_with_better_judge: with one that makes half as many mistakes; NaN with no judge.
        hours: for the further labels.
    """

    more: int
    labels: int
    margin: float
    margin_with_better_judge: float
    hours: float | None


@dataclass(frozen=True)
class MarginForecast:
    """One figure's margin: a share for a rate, in a score's own units, or an amount over all items.

    Attributes:
        question: None for a frame, or for the sum of several questions' costs.
        figure, label: rate, mean, cost or another figure's name, and that in a sentence.
        of_share: the figure is a share.
        now, target: the present estimate, and the margin asked for.
        labels_needed: further ones; None without a target, or if no number would do.
        labels_needed_with_better_judge: with one that makes half as many mistakes.
        hours: for `labels_needed`.
        floor: the margin that would remain with every item labelled.
        skip_floor: the part of the floor that skips set.
        levers: the margin after each of the things that could narrow it.
        levers_from: where each of those starts.
        helps_most: the best of `levers`.
        curve: the margin at each number of labels.
    """

    question: str | None
    figure: str
    label: str
    of_share: bool
    unit: str | None
    now: Estimate | None
    target: float | None
    labels_needed: int | None
    labels_needed_with_better_judge: int | None
    hours: float | None
    floor: float
    skip_floor: float
    levers: dict[str, float]
    levers_from: PlanStep
    helps_most: str | None
    curve: tuple[PlanStep, ...]


@dataclass(frozen=True)
class BudgetSplit:
    """The use of a budget that gives the narrowest margins. Amounts are in USD.

    Attributes:
        labels: further ones.
        sample: the items to have judged in all: the N of `judge --sample`.
        verdict_spend: for those not yet judged.
    """

    budget: float
    labels: int
    label_spend: float
    sample: int
    verdict_spend: float


@dataclass(frozen=True)
class VerdictPlan:
    """How many items the judge need grade.

    Attributes:
        judged: the items whose verdicts the figures use now.
        labels: the labels in all that `enough` is for.
        enough: a sample of this size makes no interval over 5% wider than judging every item.
        price: of one item's verdicts, in USD; None if it is not known.
        saving: of that sample against the whole run, in USD.
        split: if a budget was given.
        assumed: before there are verdicts, what the judge is taken to be like, in words.
    """

    judged: int
    labels: int
    enough: int
    price: float | None
    saving: float | None
    split: BudgetSplit | None = None
    assumed: str | None = None


@dataclass(frozen=True)
class Plan(Rendered):
    """How many labels a margin needs. `rate`, `mean` and `cost` are the first forecast of each.

    Attributes:
        items: in the run.
        labels: those that further ones add to, skips included.
        sampling: how to draw them: "sample" or "random".
        seconds_per_label: the time that `hours` assumes.
        labels_needed, hours: for every target, with labels rounded up to two digits; None without a
            target, or if no number would do.
        forecasts: a `MarginForecast` for each rate or mean, and for the cost.
        notes: what was assumed.
        verdicts: in a study whose judges trueup calls.
        checks_per_label: second opinions for each further label. Hours and spend include them.
        checks_open: the second opinions that the present labels still need.
    """

    items: int
    labels: int
    sampling: str
    seconds_per_label: float | None
    labels_needed: int | None
    hours: float | None
    forecasts: tuple[MarginForecast, ...]
    notes: tuple[str, ...] = ()
    verdicts: VerdictPlan | None = None
    checks_per_label: float = 0.0
    checks_open: int = 0

    @property
    def checks_needed(self) -> int:
        """Second opinions in all: those still open, and those for `labels_needed`."""
        return self.checks_open + ceil(self.checks_per_label * (self.labels_needed or 0))

    @property
    def rate(self) -> MarginForecast:
        """Of the first question."""
        return self.forecasts[0]

    @property
    def mean(self) -> MarginForecast | None:
        """Of the first score."""
        return next((each for each in self.forecasts if each.figure == "mean"), None)

    @property
    def cost(self) -> MarginForecast | None:
        return next((each for each in self.forecasts if each.figure == "cost"), None)
