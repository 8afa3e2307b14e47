"""Agents side by side: each one's difference from a baseline, and a verdict on it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import nan
from typing import Literal

from trueup.core.errors import InputError, suggest
from trueup.core.results import Estimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.compare.break_even import BreakEven, break_evens
from trueup.validation.compare.paired import ComparedRun, Contrast, Corner
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import TAIL, side_of
from trueup.validation.engine.limits import Limit
from trueup.validation.validate.notes import carried_labels

OPEN, DEPENDS, SAME, NEITHER = "not yet known", "depends on the cost", "same", "neither"
BETTER, WORSE = "better", "worse"
DIRECTIONS = {"lower": (BETTER, WORSE), "higher": (WORSE, BETTER), None: ("lower", "higher")}
Needed = dict[str, int] | None


@dataclass(frozen=True)
class Side:
    """One run or decision column. `raw_rate`, `tpr` and `tnr` are the judge's, on a run.

    Attributes:
        unresolved: skips and ties.
        sampling: how the labels were chosen.
        rate: a run's positives, or a decision column's mistakes.
        cost_per_1000: under a range it has no value, and spans both ends.
        cost_per_1000_ends: at the low and at the high prices.
        limits: each limit's rate and status.
        carried: of `labels`: drawn on another run, for an item that is unchanged.
        worn_out: of those: too many versions were judged on them.
        not_sampled: items that no sample covers, such as a pool's run that has no labels.
        raw_mean, mean: the judge's own and the corrected, for a score or answers that are numbers.
        bias, mean_error, correlation: the judge's, for a score.
    """

    name: str
    items: int
    labels: int
    unresolved: int
    sampling: str
    raw_rate: Estimate | None = None
    tpr: Estimate | None = None
    tnr: Estimate | None = None
    rate: Estimate | None = None
    cost_per_1000: Estimate | None = None
    cost_per_1000_ends: tuple[Estimate, Estimate] | None = None
    limits: tuple[Limit, ...] = ()
    carried: int = 0
    worn_out: int = 0
    not_sampled: int = 0
    raw_mean: Estimate | None = None
    mean: Estimate | None = None
    bias: Estimate | None = None
    mean_error: Estimate | None = None
    correlation: Estimate | None = None


@dataclass(frozen=True)
class Difference:
    """`name` minus `baseline`. The verdict is on `name`.

    Attributes:
        verdict: "better" or "worse" if the interval excludes 0 at every price in the ranges;
            "higher" or "lower" for a figure with no stated direction; "depends on the cost" if each
            side wins at some prices; "same" if they cannot differ; "neither" if both break a limit;
            else "not yet known", also while the winner has a limit not yet shown.
        labels_needed: further ones, by run; for decision columns, under the baseline's name. None
            if settled, or if no number would do.
        paired: items of `name` that share an input or a cluster with the baseline.
        cost_per_1000: under a range it has no value, and spans both ends.
        cost_per_1000_ends: at best and at worst for `name`.
        break_even: for a cell with a range, the price at which the winner changes.
        unchanged: items with the same id and shown content in both, which cancel.
        uncovered: items that differ and that no label covers, in both runs together.
    """

    name: str
    baseline: str
    verdict: str
    labels_needed: Needed
    paired: int
    rate: Estimate | None = None
    cost_per_1000: Estimate | None = None
    cost_per_1000_ends: tuple[Estimate, Estimate] | None = None
    break_even: tuple[BreakEven, ...] = ()
    unchanged: int = 0
    uncovered: int = 0
    mean: Estimate | None = None


@dataclass(frozen=True)
class Comparison(Rendered):
    """The first side is the baseline. With several `questions`, the rest is about their sum.

    Attributes:
        on: the figure that the verdicts rest on.
        positive: the answers that count toward the rate.
        unit: of the costs.
        contested: a price is a range.
        sides: a `Side` for each run or decision column, with its own figures.
        differences: a `Difference` for each side after the first.
        questions: with several questions, a `Comparison` for each.
        scale: of the means, if there are any.
    """

    of: Literal["runs", "decisions"]
    on: Literal["cost", "rate", "mean"] | None
    positive: tuple[str, ...]
    unit: str | None
    contested: bool
    sides: tuple[Side, ...]
    differences: tuple[Difference, ...]
    questions: dict[str, "Comparison"] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    scale: Scale | None = None

    @property
    def difference(self) -> Difference:
        """The second side minus the first, where there are just two."""
        if len(self.differences) != 1:
            raise InputError("there is no single difference. See `differences` and `questions`.")
        return self.differences[0]

    @property
    def verdict(self) -> str:
        return self.difference.verdict

    @property
    def rate(self) -> Estimate | None:
        return self.difference.rate

    @property
    def mean(self) -> Estimate | None:
        return self.difference.mean

    @property
    def cost_per_1000(self) -> Estimate | None:
        return self.difference.cost_per_1000


def weigh(
    runs: Sequence[ComparedRun], better: str | None = None, usual: str | None = None
) -> Comparison:
    """The verdict is on the cost if there is one, unless `better` says which rate is better.

    `usual` says the same where there is no cost.
    """
    if better not in DIRECTIONS:
        raise InputError(f"better is {better!r}. {suggest(str(better), ('lower', 'higher'))}")
    baseline, *others = runs
    names = [each.name for each in runs]
    if len(set(names)) < max(len(names), 2):
        raise InputError("a comparison needs two or more runs or columns, each named once.")
    decisions = baseline.analyses[0] is others[0].analyses[0]
    if decisions and better:
        raise InputError("`better` is for runs: of two decision columns, fewer mistakes is better.")
    rated = len(baseline.analyses) == 1 and (
        not decisions or all(each.wrong is not None for each in runs)
    )
    on: Literal["cost", "rate", "mean"] | None = "rate" if rated else None
    if rated and baseline.analyses[0].answers.scale:
        on = "mean"
    means = baseline.as_score if rated and all(each.as_score for each in runs) else None
    if baseline.unit is not None and not better:
        on = "cost"
    words = DIRECTIONS["lower" if decisions or on == "cost" else better or usual]
    return Comparison(
        of="decisions" if decisions else "runs",
        on=on,
        positive=baseline.analyses[0].answers.positives if rated and on != "mean" else (),
        unit=baseline.unit,
        contested=baseline.unit is not None and bool(baseline.contested),
        sides=tuple(own_figures(each.alone, rated, decisions) for each in runs),
        differences=tuple(
            _difference(Contrast(baseline, each), on, rated, words) for each in others if on
        ),
        notes=tuple(_notes(runs, decisions)),
        scale=means.analyses[0].answers.scale if means else None,
    )


def weigh_questions(
    runs: Sequence[ComparedRun],
    questions: Mapping[str, str | None],
    better: str | None = None,
) -> Comparison:
    """Runs that were analysed on each of `questions`: its name, and which rate is better."""
    if len(questions) == 1:
        return weigh(runs, better, *questions.values())
    if better:
        raise InputError("--better is about one question's rate: give --question too.")
    each = {
        name: weigh([c.question(i) for c in runs], None, usual)
        for i, (name, usual) in enumerate(questions.items())
    }
    whole = weigh(runs)
    free = [name for name, part in each.items() if part.unit is None]
    notes = []
    if whole.unit is not None:
        notes.append("The sum assumes that the questions' costs add.")
        notes += [f"Without a price, and so not in the sum: {', '.join(free)}."] * bool(free)
    elif len(free) < len(each):
        notes.append("The costs are in different units, so they have no sum.")
    return replace(whole, questions=each, notes=(*whole.notes, *notes))


def verdict(ends: Iterable[Draws], words: tuple[str, str]) -> str:
    """`words` are for a difference that is below 0 at every end, and for one above."""
    ends = list(ends)
    if all(end.bounds(TAIL) == (0, 0) for end in ends):
        return SAME
    sides = {side_of(end) for end in ends}
    return OPEN if 0 in sides else DEPENDS if len(sides) > 1 else words[1 in sides]


def own_figures(run: ComparedRun, rated: bool, decisions: bool) -> Side:
    least = min(run.analyses, key=lambda analysis: analysis.labels)
    scored = least.answers.scale is not None
    side = Side(
        name=run.name,
        items=run.items,
        labels=least.labels,
        unresolved=max(len(each.design.rows) - each.labels for each in run.analyses),
        sampling=least.scheme,
        rate=run.rate().estimate() if rated and not scored else None,
        limits=run.limits,
        carried=carried_labels(least)[0],
        worn_out=carried_labels(least)[2],
        not_sampled=int((least.design.typical == 0).sum()),
    )
    if rated and run.as_score:
        side = replace(
            side, **least.estimates(("raw_mean", "mean", "bias", "mean_error", "correlation"))
        )
    if rated and not (decisions or scored):
        raw, tpr, tnr = (
            d.estimate() for d in (least.draws("raw_rate"), least.draws("tpr"), least.draws("tnr"))
        )
        side = replace(side, raw_rate=raw, tpr=tpr, tnr=tnr)
    if run.unit is None:
        return side
    cost = run.costs()
    return replace(side, cost_per_1000=cost.span(), cost_per_1000_ends=cost.ends())


def _difference(contrast: Contrast, on: str, rated: bool, words: tuple[str, str]) -> Difference:
    baseline, other = contrast.baseline, contrast.other
    rate = contrast.rate() if rated else None
    cost = contrast.costs() if baseline.unit is not None else None
    found = verdict([rate] if rate and on != "cost" else cost.widest if cost else (), words)
    needed = None
    if found == OPEN:
        corners = dict.fromkeys(contrast.corners() if on == "cost" else [None])
        needed = _most([contrast.labels_needed(corner, or_all=True) for corner in corners])
    if baseline.limits and BETTER in words:
        found, needed = _within_limits(contrast, found, needed)
    corner = contrast.corners()[1] if cost else None

    def shown(estimate: Estimate, at: Corner | None) -> Estimate:
        return Estimate(nan, estimate.low, estimate.high) if contrast.guessed(at) else estimate

    ends, means = cost and cost.ends(), contrast.as_score if rated else None
    return Difference(
        name=other.name,
        baseline=baseline.name,
        verdict=found,
        labels_needed=needed,
        paired=contrast.paired,
        rate=shown(rate.estimate(), None) if rate and on != "mean" else None,
        mean=shown(means.rate().estimate(), None) if means else None,
        cost_per_1000=shown(cost.span(), corner) if cost else None,
        cost_per_1000_ends=(shown(ends[0], corner), shown(ends[1], corner)) if ends else None,
        break_even=tuple(break_evens(contrast)) if cost and not contrast.guessed(corner) else (),
        unchanged=contrast.unchanged,
        uncovered=contrast.uncovered(corner if on == "cost" else None),
    )


def _within_limits(contrast: Contrast, found: str, needed: Needed) -> tuple[str, Needed]:
    """No saving offsets a forbidden mistake, so a side wins only once its limits are met."""
    sides = {WORSE: contrast.baseline, BETTER: contrast.other}
    fit = [k for k, side in sides.items() if all(x.status != "broken" for x in side.limits)]
    if not fit:
        return NEITHER, None
    if len(fit) == 1:
        found, needed = fit[0], None
    wanted: list[Needed] = [needed] if found == OPEN else []
    for side in [sides[found]] if found in sides else sides.values():
        name = contrast.baseline.name if contrast.same_items else side.name
        counts = [limit.labels_needed for limit in side.limits if limit.status != "met"]
        wanted += [{name: count} if count else None for count in counts]
    return (OPEN, _most(wanted)) if wanted and found != SAME else (found, None)


def _most(needs: Sequence[Needed]) -> Needed:
    """Labels that would meet every one of these needs."""
    most: dict[str, int] = {}
    for need in needs:
        if need is None:
            return None
        most |= {name: max(count, most.get(name, 0)) for name, count in need.items()}
    return most


def _notes(runs: Sequence[ComparedRun], decisions: bool) -> Iterator[str]:
    if len(runs) > 2:
        yield (
            "Each interval holds 95% of the time on its own. When you compare many, one may look "
            "better by chance. Confirm your choice on new labels."
        )
    if decisions and runs[0].unit is not None and runs[0].analyses[0].scheme != "all":
        yield (
            "All the compared columns help to predict the truth here, so a column's cost can "
            "differ a little from the one in its own report."
        )
