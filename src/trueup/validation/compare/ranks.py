"""Many runs in order: the range of places that each may have, and a verdict on every pair.

A run's best place is 1 plus the runs that are surely ahead of it, and its worst is the last less
those surely behind it (Mogstad, Romano, Shaikh and Wilhelm 2024). So all the ranges hold whenever
all the verdicts do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from math import isnan, nan

import numpy as np

from trueup.core.errors import InputError
from trueup.core.results import ABSENT, LEVEL, Estimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.compare.fields import Corrected
from trueup.validation.compare.paired import COST, ComparedRun, Contrast
from trueup.validation.compare.places import implied, settled_together
from trueup.validation.compare.runs import (
    BETTER,
    DEPENDS,
    NEITHER,
    OPEN,
    SAME,
    WORSE,
    Side,
    deciding,
    own_figures,
    public,
)
from trueup.validation.engine.labels_needed import TAIL
from trueup.validation.engine.limits import Limit
from trueup.validation.table.runs import MOST_RUNS


@dataclass(frozen=True, kw_only=True)
class Rank(Side):
    """A run's own figures, and the best (`low`) and worst (`high`) place that it may have.

    Attributes:
        place: the same range, around its place in the table.
    """

    low: int
    high: int
    place: Estimate


@dataclass(frozen=True)
class Pair(Corrected):
    """`name` minus `baseline`. The verdict is on `name`, and holds together with all the others.

    Each interval holds on its own, so one may exclude 0 while the verdict is still open. Only the
    figure that ranks the runs is filled in.

    Attributes:
        verdict: better, worse, same, not yet known, depends on the cost, or neither.
    """

    name: str
    baseline: str
    verdict: str


@dataclass(frozen=True)
class RankedRuns(Rendered):
    """Best first. The chance that every range of places and every verdict holds is 95%.

    Attributes:
        on: the figure that the runs are ranked by.
        better: "lower" or "higher".
        positive: the answers that count toward the rate.
        unit: of the costs.
        contested: a price is a range, and the order holds at both ends.
        ranks: a `Rank` for each run.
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
    order = np.lexsort((values, [_has(side, "broken") for side in sides]))
    runs, sides = [runs[i] for i in order], [sides[i] for i in order]

    least, pairs = least_unchanged(len(runs)), combinations(range(len(runs)), 2)
    contrasts = {(a, b): Contrast(runs[b], runs[a], least) for a, b in pairs}
    ends = {
        pair: [each.draws(target) * sign for target in each.targets(on)]
        for pair, each in contrasts.items()
    }
    found = iter(settled_together([end for own in ends.values() for end in own], error).tolist())
    signs = {pair: set(islice(found, len(own))) for pair, own in ends.items()}
    ahead = np.zeros((len(runs),) * 2, bool)
    for (a, b), own_signs in signs.items():
        ahead[a, b], ahead[b, a] = own_signs == {-1}, own_signs == {1}
    # No saving offsets a forbidden mistake, so a run is ahead only once its limits are met.
    broken = np.array([_has(side, "broken") for side in sides])
    met = np.array([not _has(side, "broken", "not yet shown") for side in sides])
    ahead = met[:, None] & (implied(ahead) | broken)

    def verdict(a: int, b: int) -> str:
        if ahead[a, b] or ahead[b, a]:
            return BETTER if ahead[a, b] else WORSE
        if broken[a] and broken[b]:
            return NEITHER
        if all(end.value == 0 and end.bounds(TAIL) == (0, 0) for end in ends[a, b]):
            return SAME
        return DEPENDS if signs[a, b] == {-1, 1} else OPEN

    lows, highs = (1 + ahead.sum(axis=0)).tolist(), (len(runs) - ahead.sum(axis=1)).tolist()
    return RankedRuns(
        on=public(on),
        better=better,
        positive=runs[0].positive,
        unit=runs[0].unit,
        contested=on == COST and bool(runs[0].contested),
        ranks=tuple(
            _rank(side, on, place, low, high)
            for place, (side, low, high) in enumerate(zip(sides, lows, highs, strict=True), 1)
        ),
        pairs=tuple(_pair(each, verdict(*pair), on) for pair, each in contrasts.items()),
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


def _pair(contrast: Contrast, verdict: str, on: str) -> Pair:
    other, gap = contrast.other, contrast.estimate(on)
    found = {COST: gap} if on == COST else Pair.filled({other.figures[on]: gap}, other.analyses[0])
    return Pair(other.name, contrast.baseline.name, verdict, **found)


def _notes(run: ComparedRun, on: str) -> Iterator[str]:
    if on == COST and len(run.analyses) > 1:
        yield "The sum assumes that the questions' costs add."
        if len(run.priced) < len(run.analyses):
            yield "Questions without a price are not in the sum."
