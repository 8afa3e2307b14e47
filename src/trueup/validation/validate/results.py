"""What `validate` returns. A figure the labels cannot support is NaN with the widest interval."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TypeVar

from trueup.core.results import Estimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.engine.draws import CostDraws, Draws
from trueup.validation.engine.limits import Limit

UNKNOWN = Estimate(float("nan"), 0.0, 1.0)


@dataclass(frozen=True)
class Counts:
    items: int
    labels: int  # settled labels that the figures rest on
    unjudged: int
    unresolved: int = 0  # skips and ties: each bound gives them its worst answer
    not_reached: int = 0  # sampled, but later in the shuffled order than the last answer
    not_applicable: int = 0  # of `labels`
    not_sampled: int = 0  # items that no label covers: each bound gives them its worst answer
    shown: int = 0  # of `labels`: seen while this judge was tuned, so no part of its accuracy
    unused: int = 0  # labels outside the sample, or hand-picked
    rounds: int = 0
    clusters: int | None = None
    carried: int = 0  # of `labels`: drawn on another run, for an item that is unchanged
    seen_before_run: int = 0  # of `carried`: they speak only for their own items
    worn_out: int = 0  # of those: too many versions were judged on them
    # The size of the judge's random sample, if it graded only that. `unjudged` is then within it.
    judge_sample: int | None = None


@dataclass(frozen=True)
class ConfusionMatrix:
    """Verdicts or decisions (rows) against true answers (columns)."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    labels: tuple[tuple[int, ...], ...]  # as counted in the sample
    corrected: tuple[tuple[float, ...], ...]  # items; NaN in a row that has no label


@dataclass(frozen=True)
class Agent:
    """The agent's decision against truth. The figures are None if no decision is positive."""

    decision: str  # the column
    confusion: ConfusionMatrix
    positive: tuple[str, ...] = ()  # the decisions that count as saying positive
    tpr: Estimate | None = None
    tnr: Estimate | None = None
    precision: Estimate | None = None
    recall: Estimate | None = None
    f1: Estimate | None = None
    accuracy: Estimate | None = None


@dataclass(frozen=True)
class CellCost:
    """One priced cell of the cost matrix: as it was written, and what it comes to."""

    name: str  # its own, or else a description such as "decision no, truth yes"
    decision: tuple[str, ...]
    truth: tuple[str, ...]
    where: dict[str, tuple[str, ...]]
    price: tuple[float, ...]  # one number, or the ends of a range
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


@dataclass(frozen=True)
class WhatIf:
    """Another mix of cases, if the judge and agent treat each true answer as they do now."""

    prevalence: float
    raw_rate: Estimate  # what the judge would say
    precision: Estimate  # the judge's
    agent_precision: Estimate | None = None
    cost_per_1000: Estimate | None = None


@dataclass(frozen=True)
class AllAny:
    """The share of units on which all parts are positive, and on which any is.

    A unit is a cluster or, if `cluster` is None, an item with its questions.
    """

    cluster: str | None  # the column
    units: int  # in the run
    labelled: int = 0  # units that the figures rest on
    all: Estimate | None = None  # corrected; None where the labels cannot give it: see `note`
    any: Estimate | None = None
    raw_all: float | None = None  # the judge's own, among the units that it judged in full
    raw_any: float | None = None
    unresolved_all: int = 0  # of `labelled`: a part that has no answer could decide them
    unresolved_any: int = 0
    note: str = ""  # why there are no figures, and how to get them


@dataclass(frozen=True)
class Result(Rendered):
    """One question on one run. `tpr` to `confusion` are the judge's; the agent's are in `agent`.

    A score has a `scale` and a `mean`. Its rates and the judge's `tpr` to `kappa` are ABSENT.
    """

    judge: str
    human: str | None
    positive: tuple[str, ...]
    answers: tuple[str, ...]
    sampling: str  # inclusion, random, by-verdict, by-truth, all, hand-picked, borrowed or none
    method: str  # how the figures were made, in plain words
    counts: Counts
    effective_sample_size: float  # random labels that would give the rate as narrow an interval
    raw_rate: Estimate  # the judge's own rate, among the items it judged
    labels_rate: Estimate  # the labels alone, weighted
    rate: Estimate
    tpr: Estimate
    tnr: Estimate
    precision: Estimate
    f1: Estimate
    accuracy: Estimate
    kappa: Estimate
    confusion: ConfusionMatrix
    weighted_kappa: Estimate | None = None  # quadratic; for three or more ordered answers
    scale: Scale | None = None  # the lowest and the highest score
    # These three are for a score, and for answers that are numbers.
    raw_mean: Estimate | None = None  # the judge's own, among the items it judged
    labels_mean: Estimate | None = None  # the labels alone, weighted
    mean: Estimate | None = None  # corrected
    # The judge's, for a score.
    bias: Estimate | None = None  # its score minus the true one, on average
    mean_error: Estimate | None = None  # the same without the sign
    correlation: Estimate | None = None  # Pearson's
    # The judge's score and the true one on each label that measures it, for the plot.
    pairs: tuple[tuple[float, float], ...] = field(default=(), repr=False, compare=False)
    # Costs are None without a priced cell. Under a range, `value` is NaN and the interval spans
    # both ends; without one, the two ends are the same.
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
    per_cluster: AllAny | None = None  # over each cluster's items; None without clusters
    notes: tuple[str, ...] = ()
    # By figure: raw_rate, rate, the judge's figures and, as totals, cost_low and cost_high.
    draws: dict[str, Draws] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True)
class Overlap:
    """The share of items on which two questions are both positive."""

    questions: tuple[str, str]
    rate: Estimate


@dataclass(frozen=True)
class Results(Rendered):
    """Several questions on one run. The sum assumes that their costs add."""

    questions: dict[str, Result]
    overlaps: tuple[Overlap, ...] = ()
    unit: str | None = None
    contested: bool = False
    cost: Estimate | None = None
    cost_ends: tuple[Estimate, Estimate] | None = None
    cost_per_1000: Estimate | None = None
    cost_per_1000_ends: tuple[Estimate, Estimate] | None = None
    notes: tuple[str, ...] = ()
    # Over all the questions that have positive answers, if there are two or more.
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
