"""Agents side by side: each one's difference from a baseline, and a verdict on it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from trueup.core.errors import InputError, suggest
from trueup.core.results import Estimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.compare.break_even import BreakEven, break_evens
from trueup.validation.compare.fields import Corrected, Measured
from trueup.validation.compare.paired import COST, ComparedRun, Contrast
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import TAIL, side_of
from trueup.validation.engine.limits import Limit
from trueup.validation.validate import all_any
from trueup.validation.validate.notes import carried_labels

OPEN, DEPENDS, SAME, NEITHER = "not yet known", "depends on the cost", "same", "neither"
BETTER, WORSE = "better", "worse"
DIRECTIONS = {"lower": (BETTER, WORSE), "higher": (WORSE, BETTER), None: ("lower", "higher")}
Needed = dict[str, int] | None


@dataclass(frozen=True)
class Side(Measured):
    """One run or decision column. A decision column has no figures of the judge.

    Attributes:
        unresolved: skips and ties.
        sampling: how the labels were chosen.
        cost_per_1000_ends: at the low and at the high prices.
        limits: each limit's rate and status.
        carried: of `labels`: drawn on another run, for an item that is unchanged.
        worn_out: of those: too many versions were judged on them.
        not_sampled: items that no sample covers, such as a pool's run that has no labels.
    """

    name: str
    items: int
    labels: int
    unresolved: int
    sampling: str
    cost_per_1000_ends: tuple[Estimate, Estimate] | None = None
    limits: tuple[Limit, ...] = ()
    carried: int = 0
    worn_out: int = 0
    not_sampled: int = 0


@dataclass(frozen=True)
class Difference(Corrected):
    """`name` minus `baseline`. The verdict is on `name`.

    Attributes:
        verdict: "better" or "worse" if the interval excludes 0 at every price in the ranges;
            "higher" or "lower" for a figure with no stated direction; "depends on the cost" if each
            side wins at some prices; "same" if they cannot differ; "neither" if both break a limit;
            else "not yet known", also while the winner has a limit not yet shown.
        labels_needed: further ones, by run; for decision columns, under the baseline's name. None
            if settled, or if no number would do.
        paired: items of `name` that share an input or a cluster with the baseline.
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
    cost_per_1000_ends: tuple[Estimate, Estimate] | None = None
    break_even: tuple[BreakEven, ...] = ()
    unchanged: int = 0
    uncovered: int = 0


@dataclass(frozen=True)
class Comparison(Rendered):
    """The first side is the baseline. With several `questions`, the rest is about their sum.

    Attributes:
        on: the figure that the verdicts rest on: "cost", "rate", "mean" or one of `figures`.
        positive: the answers that count toward the rate.
        unit: of the costs.
        contested: a price is a range.
        sides: a `Side` for each run or decision column, with its own figures.
        differences: a `Difference` for each side after the first, if there is a verdict.
        questions: with several questions, a `Comparison` for each.
        scale: of the means, if there are any.
        together: for several questions with no summed cost, the differences in `figures`.
    """

    of: Literal["runs", "decisions"]
    on: str | None
    positive: tuple[str, ...]
    unit: str | None
    contested: bool
    sides: tuple[Side, ...]
    differences: tuple[Difference, ...]
    questions: dict[str, "Comparison"] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    scale: Scale | None = None
    together: tuple[Difference, ...] = ()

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
    def points(self) -> Estimate | None:
        return self.difference.points

    @property
    def cost_per_1000(self) -> Estimate | None:
        return self.difference.cost_per_1000


def check_better(better: str | None) -> None:
    if better not in DIRECTIONS:
        raise InputError(f"better is {better!r}. {suggest(str(better), ('lower', 'higher'))}")


def deciding(
    runs: Sequence[ComparedRun], on: str | None, better: str | None, usual: str | None
) -> tuple[str | None, str | None]:
    """The figure that verdicts rest on, and which way is better, where those are known.

    It is `on`, or else the cost, unless there is none or `better` is given. `usual` is the better
    way of the rate or mean, and so of its all-or-any shares.
    """
    check_better(better)
    first = runs[0]
    if on is None:
        on = COST if first.unit is not None and not better else first.main
    else:
        on = _checked(runs, COST if on == "cost" else on)
    if on == COST or first.decides:
        return on, "lower"
    if on == "points":
        return on, better or usual or "higher"
    follows = on == first.main or all_any.needs_whole_clusters(on)
    return on, better or (usual if follows else None)


def _checked(runs: Sequence[ComparedRun], on: str) -> str:
    for run in runs:
        names = [name for name, figure in run.figures.items() if figure.of != "judge"]
        if on not in names and (on != COST or run.unit is None):
            fix = all_any.NEEDS.get(on) or suggest(on, names)
            raise InputError(f"{run.name!r} has no figure {public(on)!r} to compare on. {fix}")
    return on


def public(name: str) -> str:
    """A figure as a result's `on` names it."""
    return "cost" if name == COST else name


def weigh(
    runs: Sequence[ComparedRun],
    better: str | None = None,
    usual: str | None = None,
    on: str | None = None,
) -> Comparison:
    """Each later run minus the first. The options are those of `deciding`."""
    baseline, *others = runs
    if len({each.name for each in runs}) < max(len(runs), 2):
        raise InputError("a comparison needs two or more runs or columns, each named once.")
    if baseline.decides and better in ("lower", "higher"):
        raise InputError("`better` is for runs: of two decision columns, fewer mistakes is better.")
    on, better = deciding(runs, on, better, usual)
    found = tuple(_difference(Contrast(baseline, each), on, DIRECTIONS[better]) for each in others)
    means = all("mean" in each.figures for each in runs)
    return Comparison(
        of="decisions" if baseline.decides else "runs",
        on=on and public(on),
        positive=baseline.positive,
        unit=baseline.unit,
        contested=baseline.unit is not None and bool(baseline.contested),
        sides=tuple(own_figures(each.alone) for each in runs),
        differences=found if on else (),
        notes=tuple(_notes(runs)),
        scale=baseline.described("mean").scale if means else None,
        together=() if on else tuple(each for each in found if each.figures),
    )


def weigh_questions(
    runs: Sequence[ComparedRun],
    questions: Mapping[str, str | None],
    better: str | None = None,
    on: str | None = None,
) -> Comparison:
    """Runs that were analysed on each of `questions`: its name, and which rate is better."""
    if len(questions) == 1:
        return weigh(runs, better, next(iter(questions.values())), on)
    if better and not on:
        raise InputError("--better is about one question's rate: give --question too.")
    each = {
        name: weigh([c.question(i) for c in runs], None, usual)
        for i, (name, usual) in enumerate(questions.items())
    }
    whole = weigh(runs, better, None, on)
    free = [name for name, part in each.items() if part.unit is None]
    notes = []
    if whole.unit is not None:
        notes.append("The sum assumes that the questions' costs add.")
        if free:
            notes.append(f"Without a price, and so not in the sum: {', '.join(free)}.")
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


def own_figures(run: ComparedRun) -> Side:
    least = min(run.analyses, key=lambda analysis: analysis.labels)
    found = {f: run.draws(name).estimate() for name, f in run.figures.items() if Side.holds(f)}
    carried, _, worn_out = carried_labels(least)
    side = Side(
        name=run.name,
        items=run.items,
        labels=least.labels,
        unresolved=max(len(each.design.rows) - each.labels for each in run.analyses),
        sampling=least.scheme,
        limits=run.limits,
        carried=carried,
        worn_out=worn_out,
        not_sampled=least.design.not_sampled,
        **Side.filled(found, least),
    )
    if run.unit is None:
        return side
    cost = run.costs()
    return replace(side, cost_per_1000=cost.span(), cost_per_1000_ends=cost.ends())


def _difference(contrast: Contrast, on: str | None, words: tuple[str, str]) -> Difference:
    baseline, other = contrast.baseline, contrast.other
    targets = contrast.targets(on) if on else []
    found, needed = verdict(map(contrast.draws, targets), words) if on else "", None
    if found == OPEN:
        needed = _most([contrast.labels_needed(target, or_all=True) for target in targets])
    if baseline.limits and BETTER in words:
        found, needed = _within_limits(contrast, found, needed)
    estimates = {figure: contrast.estimate(figure.name) for figure in contrast.figures}
    difference = Difference(
        name=other.name,
        baseline=baseline.name,
        verdict=found,
        labels_needed=needed,
        paired=contrast.paired,
        unchanged=contrast.unchanged if contrast.cancels(on or COST) else 0,
        uncovered=contrast.uncovered(targets[-1]) if on else 0,
        **Difference.filled(estimates, other.analyses[0]),
    )
    if baseline.unit is None:
        return difference
    corner = contrast.corners()[1]
    best, worst = (contrast.shown(end, corner) for end in contrast.costs().ends())
    return replace(
        difference,
        cost_per_1000=contrast.estimate(COST),
        cost_per_1000_ends=(best, worst),
        break_even=() if contrast.guessed(corner) else tuple(break_evens(contrast)),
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
        name = contrast.baseline.name if side.decides else side.name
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


def _notes(runs: Sequence[ComparedRun]) -> Iterator[str]:
    if len(runs) > 2:
        yield (
            "Each interval holds 95% of the time on its own. When you compare many, one may look "
            "better by chance. Confirm your choice on new labels."
        )
    if runs[0].decides and runs[0].unit is not None and runs[0].analyses[0].scheme != "all":
        yield (
            "All the compared columns help to predict the truth here, so a column's cost can "
            "differ a little from the one in its own report."
        )
