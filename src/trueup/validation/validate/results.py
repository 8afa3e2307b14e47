"""What `validate` returns. A figure the labels cannot support is NaN with the widest interval."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TypeVar

from trueup.core.results import Estimate, FigureEstimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.engine.draws import CostDraws, Draws
from trueup.validation.engine.limits import Limit
from trueup.validation.validate.second_opinions import SecondOpinions

UNKNOWN = Estimate(float("nan"), 0.0, 1.0)


@dataclass(frozen=True)
class Counts:
    """The items and labels that the figures rest on.

    Attributes:
        labels: settled ones.
        unjudged: items with no verdict.
        unresolved: skips and ties: each bound gives them its worst answer.
        not_reached: sampled, but later in the shuffled order than the last answer.
        not_applicable: of `labels`.
        not_sampled: items that no label covers: each bound gives them its worst answer.
        shown: of `labels`: seen while this judge was tuned, so no part of its accuracy.
        unused: labels outside the sample, or hand-picked.
        rounds: of sampling.
        carried: of `labels`: drawn on another run, for an item that is unchanged.
        seen_before_run: of `carried`: they count only for their own items.
        worn_out: of those: too many versions were judged on them.
        judge_sample: the size of the judge's random sample, if it graded only that. `unjudged` is
            then within it.
    """

    items: int
    labels: int
    unjudged: int
    unresolved: int = 0
    not_reached: int = 0
    not_applicable: int = 0
    not_sampled: int = 0
    shown: int = 0
    unused: int = 0
    rounds: int = 0
    clusters: int | None = None
    carried: int = 0
    seen_before_run: int = 0
    worn_out: int = 0
    judge_sample: int | None = None


@dataclass(frozen=True)
class ConfusionMatrix:
    """Verdicts or decisions (rows) against true answers (columns).

    Attributes:
        labels: as counted in the sample.
        corrected: items; NaN in a row that has no label.
    """

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    labels: tuple[tuple[int, ...], ...]
    corrected: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Agent:
    """The agent's decision against truth. The figures are None if no decision is positive.

    Attributes:
        decision: the column.
        confusion: corrected, as are `tpr` to `accuracy`.
        positive: the decisions that count as saying positive.
    """

    decision: str
    confusion: ConfusionMatrix
    positive: tuple[str, ...] = ()
    tpr: Estimate | None = None
    tnr: Estimate | None = None
    precision: Estimate | None = None
    recall: Estimate | None = None
    f1: Estimate | None = None
    accuracy: Estimate | None = None


@dataclass(frozen=True)
class CellCost:
    """One priced cell of the cost matrix: as it was written, and what it comes to.

    Attributes:
        name: its own, or else a description such as "decision no, truth yes".
        decision, truth, where: the items that fall in the cell.
        price: one number, or the ends of a range.
        per: the column that multiplies the price.
        caught, caught_cost: the chance that the mistake is caught first, and its flat cost then.
        absorbed_by, source: who pays, and where the number came from.
        items: how many fall in the cell, corrected.
        cost, cost_ends, cost_per_1000: as in `Result`.
    """

    name: str
    decision: tuple[str, ...]
    truth: tuple[str, ...]
    where: dict[str, tuple[str, ...]]
    price: tuple[float, ...]
    per: str | None
    caught: float
    caught_cost: float
    absorbed_by: str
    source: str
    items: Estimate
    cost: Estimate
    cost_ends: tuple[Estimate, Estimate]
    cost_per_1000: Estimate


@dataclass(frozen=True)
class Segment:
    """The items with one value of `by`. The figures are those of `Result`."""

    name: str
    items: int
    labels: int
    raw_rate: Estimate
    rate: Estimate
    tpr: Estimate
    tnr: Estimate
    cost: Estimate | None = None
    cost_per_1000: Estimate | None = None
    raw_mean: Estimate | None = None
    mean: Estimate | None = None
    bias: Estimate | None = None
    mean_error: Estimate | None = None
    correlation: Estimate | None = None
    error_rate: Estimate | None = None
    raw_points: Estimate | None = None
    points: Estimate | None = None
    figures: dict[str, FigureEstimate] = field(default_factory=dict)


@dataclass(frozen=True)
class WhatIf:
    """Another mix of cases, if the judge and agent treat each true answer as they do now.

    Attributes:
        prevalence: the share of items that would be positive.
        raw_rate: what the judge would say.
        precision: the judge's.
    """

    prevalence: float
    raw_rate: Estimate
    precision: Estimate
    agent_precision: Estimate | None = None
    cost_per_1000: Estimate | None = None


@dataclass(frozen=True)
class AllAny:
    """The share of units on which all parts are positive, and on which any is.

    A unit is a cluster or, if `cluster` is None, an item with its questions.

    Attributes:
        cluster: the column.
        units: in the run.
        labelled: units that the figures rest on.
        all, any: corrected; None where the labels cannot give them: see `note`.
        raw_all, raw_any: the judge's own, among the units that it judged in full.
        unresolved_all, unresolved_any: of `labelled`: a part that has no answer could decide them.
        note: why there are no figures, and how to get them.
        draws: the bootstrap draws of `all` and `any`.
    """

    cluster: str | None
    units: int
    labelled: int = 0
    all: Estimate | None = None
    any: Estimate | None = None
    raw_all: float | None = None
    raw_any: float | None = None
    unresolved_all: int = 0
    unresolved_any: int = 0
    note: str = ""
    draws: dict[str, Draws] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True)
class TrialCounts:
    """What pass@k and pass^k rest on. Each field is by k.

    Attributes:
        tasks: those with k trials or more, which the figures are for.
        labelled: of `tasks`: those that were labelled whole.
        raw_any, raw_all: by the verdicts alone.
    """

    tasks: dict[int, int]
    labelled: dict[int, int]
    raw_any: dict[int, float]
    raw_all: dict[int, float]


@dataclass(frozen=True)
class Result(Rendered):
    """One question on one run. `tpr` to `confusion` are the judge's; the agent's are in `agent`.

    A score has a `scale` and a `mean`. Its rates and the judge's `tpr` to `kappa` are ABSENT.

    Attributes:
        judge, human: the columns of the verdicts and of the labels.
        positive: the answers that count toward the rate.
        sampling: inclusion, random, by-verdict, by-truth, all, hand-picked, borrowed or none.
        method: how the figures were made, in plain words.
        counts: the items and labels that the figures rest on.
        effective_sample_size: random labels that would give the rate as narrow an interval.
        raw_rate: the judge's own rate, among the items it judged.
        labels_rate: the labels alone, weighted.
        rate: the corrected rate.
        tpr, tnr, precision, f1, accuracy, kappa, confusion: the judge against truth.
        weighted_kappa: quadratic; for three or more ordered answers.
        scale: the lowest and the highest score.
        raw_mean, labels_mean, mean: as the three rates, for a score or answers that are numbers.
        bias: the judge's score minus the true one, on average.
        mean_error: the same without the sign.
        correlation: Pearson's, of the judge's score and the true one.
        pairs: those two scores on each label that measures the judge, for the plot.
        unit: of the costs. It and they are None without a priced cell.
        contested: a price is a range. A cost's `value` is then NaN, and its interval spans both
            ends.
        raw_cost, raw_cost_per_1000: the cost if the judge were always right.
        raw_cost_ends, cost_ends, cost_per_1000_ends: at the low and at the high prices; without a
            range, the two are the same.
        cost, cost_per_1000: the corrected cost of all the items, and of 1,000. Compare runs by the
            second.
        cells: each priced cell's items and cost.
        limits: each limit's rate and status.
        error_rate: the share of items on which the agent is wrong, by `failing` or the costs.
        agent: the agent's decision against truth, corrected.
        by, segments: a column, and the figures for each of its values.
        what_if: with `prevalence`, the precision and cost at another mix of cases.
        per_cluster: the share of clusters in which all, or any, items are positive; None unless
            clusters were sampled whole.
        raw_points, points: the mean over clusters of the points earned, by the judge and corrected.
        pass_any, pass_all, trials: pass@k and pass^k by k, and what they rest on. For a score, the
            highest and the lowest of k.
        figures: by name, the corrected figures that have no field of their own.
        second_opinions: how far the labels were checked; None if they are taken as settled.
        notes: what qualifies the figures.
        draws: the bootstrap draws of raw_rate, rate, the judge's figures and, as totals, cost_low
            and cost_high.
    """

    judge: str
    human: str | None
    positive: tuple[str, ...]
    answers: tuple[str, ...]
    sampling: str
    method: str
    counts: Counts
    effective_sample_size: float
    raw_rate: Estimate
    labels_rate: Estimate
    rate: Estimate
    tpr: Estimate
    tnr: Estimate
    precision: Estimate
    f1: Estimate
    accuracy: Estimate
    kappa: Estimate
    confusion: ConfusionMatrix
    weighted_kappa: Estimate | None = None
    scale: Scale | None = None
    raw_mean: Estimate | None = None
    labels_mean: Estimate | None = None
    mean: Estimate | None = None
    bias: Estimate | None = None
    mean_error: Estimate | None = None
    correlation: Estimate | None = None
    pairs: tuple[tuple[float, float], ...] = field(default=(), repr=False, compare=False)
    unit: str | None = None
    contested: bool = False
    raw_cost: Estimate | None = None
    raw_cost_ends: tuple[Estimate, Estimate] | None = None
    raw_cost_per_1000: Estimate | None = None
    cost: Estimate | None = None
    cost_ends: tuple[Estimate, Estimate] | None = None
    cost_per_1000: Estimate | None = None
    cost_per_1000_ends: tuple[Estimate, Estimate] | None = None
    cells: tuple[CellCost, ...] = ()
    limits: tuple[Limit, ...] = ()
    agent: Agent | None = None
    by: str | None = None
    segments: tuple[Segment, ...] = ()
    what_if: tuple[WhatIf, ...] = ()
    per_cluster: AllAny | None = None
    raw_points: Estimate | None = None
    points: FigureEstimate | None = None
    pass_any: dict[int, Estimate] = field(default_factory=dict)
    pass_all: dict[int, Estimate] = field(default_factory=dict)
    trials: TrialCounts | None = None
    figures: dict[str, FigureEstimate] = field(default_factory=dict)
    second_opinions: SecondOpinions | None = None
    notes: tuple[str, ...] = ()
    draws: dict[str, Draws] = field(default_factory=dict, repr=False, compare=False)
    error_rate: Estimate | None = None


@dataclass(frozen=True)
class Overlap:
    """The share of items on which two questions are both positive."""

    questions: tuple[str, str]
    rate: Estimate


@dataclass(frozen=True)
class Results(Rendered):
    """Several questions on one run. The sum assumes that their costs add.

    Attributes:
        questions: a `Result` for each.
        overlaps: for pairs of questions, the share of items on which both are positive.
        unit, contested, cost, cost_ends, cost_per_1000, cost_per_1000_ends: as in `Result`, for the
            sum.
        per_item, per_cluster: the share on which all, or any, questions are positive, over those
            that have positive answers, if there are two or more.
    """

    questions: dict[str, Result]
    overlaps: tuple[Overlap, ...] = ()
    unit: str | None = None
    contested: bool = False
    cost: Estimate | None = None
    cost_ends: tuple[Estimate, Estimate] | None = None
    cost_per_1000: Estimate | None = None
    cost_per_1000_ends: tuple[Estimate, Estimate] | None = None
    notes: tuple[str, ...] = ()
    per_item: AllAny | None = None
    per_cluster: AllAny | None = None


_Priced = TypeVar("_Priced", Result, Results)


def with_cost(result: _Priced, cost: CostDraws, items: int) -> _Priced:
    """The result with its flat cost fields filled in."""
    each = cost.per_1000(items)
    return replace(
        result,
        cost=cost.span(),
        cost_ends=cost.ends(),
        cost_per_1000=each.span(),
        cost_per_1000_ends=each.ends(),
    )
