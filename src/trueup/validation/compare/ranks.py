"""Many runs in order: the range of places that each may have, and a verdict on every pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import isnan, nan
from statistics import median_high

import numpy as np

from trueup.core.errors import InputError
from trueup.core.results import ABSENT, LEVEL, Estimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.compare.fields import Corrected
from trueup.validation.compare.paired import COST, ComparedRun, Contrast
from trueup.validation.compare.places import Order
from trueup.validation.compare.runs import (
    NEITHER,
    Side,
    deciding,
    own_figures,
    public,
)
from trueup.validation.engine.labels_needed import LabelSource
from trueup.validation.engine.limits import Limit
from trueup.validation.table.runs import MOST_RUNS


@dataclass(frozen=True, kw_only=True)
class Rank(Side):
    """A run's own figures, and the best (`low`) and worst (`high`) place that it may have.

    Attributes:
        place: the same range, around its place in the table.
        rating: of a system in a pair question: Bradley-Terry on the Elo scale, averaging 1000.
        win_rate: of such a system, with a tie as half a win.
    """

    low: int
    high: int
    place: Estimate
    rating: Estimate | None = None
    win_rate: Estimate | None = None


@dataclass(frozen=True)
class Pair(Corrected):
    """`name` minus `baseline`. The verdict is on `name`, and holds together with all the others.

    Each interval holds on its own, so one may exclude 0 while the verdict is still open. Only the
    figure that ranks the runs is filled in.

    Attributes:
        verdict: better, worse, same, not yet known, depends on the cost, or neither.
        labels_needed: the size of a further round that is likely to settle it, if any is.
        rating: the difference, for two systems of a pair question.
    """

    name: str
    baseline: str
    verdict: str
    labels_needed: int | None = None
    rating: Estimate | None = None


@dataclass(frozen=True)
class RankedRuns(Rendered):
    """Best first. The chance that every range of places and every verdict holds is 95%.

    Attributes:
        on: the figure that the runs are ranked by.
        better: "lower" or "higher".
        positive: the answers that count toward the rate.
        unit: of the costs.
        contested: a price is a range, and the order holds at both ends.
        ranks: a `Rank` for each run, or each system of a pair question.
        pairs: the differences between runs.
        scale: of a score.
    """

    on: str
    better: str
    positive: tuple[str, ...]
    unit: str | None
    contested: bool
    ranks: tuple[Rank, ...]
    pairs: tuple[Pair, ...]
    notes: tuple[str, ...] = ()
    scale: Scale | None = None

    @property
    def labels_needed(self) -> int | None:
        """The round that would settle half of the open pairs that labels can settle."""
        counts = [pair.labels_needed for pair in self.pairs if pair.labels_needed]
        return median_high(counts) if counts else None


def check_ranking(runs: int = 2, *, decisions: object = (), judges: object = ()) -> None:
    if decisions or judges:
        raise InputError("`rank` (--rank) is for runs. Drop it to compare decisions or judges.")
    if not 2 <= runs <= MOST_RUNS:
        raise InputError(f"a ranking needs between 2 and {MOST_RUNS} runs, not {runs}.")


def least_unchanged(runs: int) -> float:
    """The share of two ranked runs' items that must be unchanged, for those to cancel.

    Cancelling takes two totals for each pair, where subtracting takes one for each run. With many
    pairs it is kept for where it narrows the interval much.
    """
    return 0.5 if runs > 10 else 0.0


def rank_runs(
    runs: Sequence[ComparedRun],
    better: str | None = None,
    usual: str | None = None,
    on: str | None = None,
) -> RankedRuns:
    """The options are those of `deciding`."""
    on, better = deciding(runs, on, better, usual)
    if on is None:
        raise InputError("Several questions are ranked only by their summed cost. Give --question.")
    if better is None:
        raise InputError(
            "say which rate or mean is better, with `better` (--better): lower or higher. "
            "In a study, a question's `failing` answers say it too."
        )
    sign = -1 if better == "higher" else 1
    # With limits, half of the error is for their bounds and half for the differences.
    count = sum(len(run.limits) for run in runs)
    error = (1 - LEVEL) / (2 if count else 1)
    sides = [own_figures(run.alone) for run in runs]
    if count:
        own = (_limits(run, error / count) for run in runs)
        sides = [replace(side, limits=limits) for side, limits in zip(sides, own, strict=True)]
    values = [sign * _value(side, on) for side in sides]
    best_first = np.lexsort((values, [_has(side, "broken") for side in sides]))
    runs, sides = [runs[i] for i in best_first], [sides[i] for i in best_first]

    least, pairs = least_unchanged(len(runs)), combinations(range(len(runs)), 2)
    contrasts = {(a, b): Contrast(runs[b], runs[a], least) for a, b in pairs}
    ends = {
        pair: [each.draws(target) * sign for target in each.targets(on)]
        for pair, each in contrasts.items()
    }
    order = Order(ends, len(runs), error)
    # No saving offsets a forbidden mistake, so a run is ahead only once its limits are met.
    broken = np.array([_has(side, "broken") for side in sides])
    met = np.array([not _has(side, "broken", "not yet shown") for side in sides])
    order.ahead = met[:, None] & (order.ahead | broken)
    needed = order.labels_needed([LabelSource(run.labels, run.items) for run in runs], list)

    def pair(a: int, b: int) -> Pair:
        if broken[a] and broken[b]:
            return _pair(contrasts[a, b], NEITHER, None, on)
        return _pair(contrasts[a, b], order.verdict(a, b), needed.get((a, b)), on)

    return RankedRuns(
        on=public(on),
        better=better,
        positive=runs[0].positive,
        unit=runs[0].unit,
        contested=on == COST and bool(runs[0].contested),
        ranks=tuple(_rank(sides[i], on, i + 1, *own) for i, own in enumerate(order.places())),
        pairs=tuple(pair(*each) for each in contrasts),
        notes=tuple(_notes(runs[0], on)),
        scale=None if on == COST else runs[0].described(on).scale,
    )


def _limits(run: ComparedRun, tail: float) -> tuple[Limit, ...]:
    return tuple(limit for analysis in run.analyses for limit in analysis.limits(tail))


def _has(side: Side, *statuses: str) -> bool:
    return any(limit.status in statuses for limit in side.limits)


def _value(side: Side, on: str) -> float:
    """What the table is sorted by. Under a price range, the middle decides only the order shown."""
    if on != COST:
        return (side.estimate(on) or ABSENT).value
    return sum(end.value for end in side.cost_per_1000_ends or ())


def _rank(side: Side, on: str, place: int, low: int, high: int) -> Rank:
    likely = nan if isnan(_value(side, on)) else min(max(place, low), high)
    return Rank(**vars(side), low=low, high=high, place=Estimate(likely, low, high))


def _pair(contrast: Contrast, verdict: str, needed: int | None, on: str) -> Pair:
    other, gap = contrast.other, contrast.estimate(on)
    found = {COST: gap} if on == COST else Pair.filled({other.figures[on]: gap}, other.analyses[0])
    return Pair(other.name, contrast.baseline.name, verdict, needed, **found)


def _notes(run: ComparedRun, on: str) -> Iterator[str]:
    if on == COST and len(run.analyses) > 1:
        yield "The sum assumes that the questions' costs add."
        if len(run.priced) < len(run.analyses):
            yield "Questions without a price are not in the sum."
