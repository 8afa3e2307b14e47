"""`trueup.plan`: how many more labels a margin takes, and what else would narrow it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from math import inf, isfinite, isnan, nan, sqrt
from numbers import Integral, Real

import pandas as pd

from trueup.core.errors import InputError
from trueup.core.results import Estimate, Rendered
from trueup.validation.engine.analysis import Analysis, analyse_tables
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import roughly
from trueup.validation.engine.reuse import reusing
from trueup.validation.plan.curves import Curve, Key, figures, simulate, some_rows
from trueup.validation.plan.score_simulation import CORRELATION, SPREAD, ScoreWorld, check_scores
from trueup.validation.plan.simulation import KAPPA, Assumed, World
from trueup.validation.table.columns import EMPTY, listed
from trueup.validation.table.costs import CostsLike, parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.weights import IMPORTED
from trueup.validation.validate.notes import carried_labels

STEPS = (25, 50, 100, 200, 400, 800, 1600, 3200)
FEW = 30  # labels; a pilot smaller than this says little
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
        figure: rate, mean or cost.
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
    """

    judged: int
    labels: int
    enough: int
    price: float | None
    saving: float | None
    split: BudgetSplit | None = None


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


@dataclass(frozen=True)
class Wish:
    """What a plan is asked for."""

    margin: float | None = None
    cost_margin: float | None = None
    labels: Sequence[int] = ()
    seconds: float | None = None
    budget: float | None = None
    label_price: float | None = None

    def __post_init__(self) -> None:
        _check("margin", self.margin, inf, "Write ±2 points as 0.02.")
        _check("cost_margin", self.cost_margin, inf, "Give an amount above 0.")
        _check("budget", self.budget, inf, "Give an amount in USD, above 0.")
        _check("label_price", self.label_price, inf, "Give what one label costs, in USD.")
        if (self.budget is None) != (self.label_price is None):
            raise InputError("give `budget` (--budget) and `label_price` (--label-price) together.")
        _check("seconds", self.seconds, inf, "Give the time that one label takes.")
        for count in self.labels:
            if not isinstance(count, Integral) or count < 1:
                raise InputError(f"labels is {count!r}. Give a whole number, 1 or more.")

    def hours(self, labels: int | None) -> float | None:
        return None if labels is None or self.seconds is None else labels * self.seconds / 3600


def plan(
    frame: pd.DataFrame,
    *,
    judge: str,
    human: str | None = None,
    margin: float | None = None,
    cost_margin: float | None = None,
    labels: int | Sequence[int] = (),
    seconds: float | None = None,
    tpr: float | None = None,
    tnr: float | None = None,
    skips: float = 0.0,
    evidence: Sequence[str] = (),
    costs: CostsLike | None = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
    scale: Sequence[float] | None = None,
    sampling: str | None = None,
    cluster: str | None = None,
    seed: int = 0,
) -> Plan:
    """How many more labels would narrow the intervals to a margin, before or after a pilot.

    Options not listed here are those of `validate`.

    Args:
        margin: The rate's half-width to reach: 0.02 for ±2 points. For a score, that of its
            mean, in its own units.
        cost_margin: The same for the total cost of the rows.
        labels: Numbers of further labels to forecast, in place of the usual steps.
        seconds: The time that one label takes.
        tpr, tnr, skips: Guesses at the judge and at the share of tasks skipped. Labels overrule
            them.

    >>> frame = pd.DataFrame({"judge": [1] * 1000 + [0] * 4000})
    >>> 100 < plan(frame, judge="judge", margin=0.04, tpr=0.9, tnr=0.95).labels_needed < 200
    True
    """
    spec = TableSpec(
        judge,
        human,
        evidence,
        parse_costs(costs),
        positive,
        answers,
        sampling,
        cluster,
        scale=scale,
    )
    wish = Wish(margin, cost_margin, listed(labels), seconds)
    return plan_tables({"": LabelledTable(frame, spec)}, wish, {"": assume(tpr, tnr, skips)}, seed)


def assume(tpr: float | None, tnr: float | None, skips: float) -> Assumed:
    for name, value in (("tpr", tpr), ("tnr", tnr), ("skips", skips or None)):
        _check(name, value, 1 - 1e-9 * (name == "skips"), "Write 90% as 0.9.")
    return Assumed(tpr, tnr, skips)


def plan_tables(
    questions: Mapping[str, LabelledTable],
    wish: Wish,
    assumed: Mapping[str, Assumed],
    seed: int = 0,
    aimed: Sequence[tuple[str, bool]] = (),
) -> Plan:
    """One plan for questions that are asked of the same sample. Frames share an index.

    `aimed` is what the sample will serve: questions, each with or without its costs.
    """
    made = analyse_tables(list(questions.values()), pair=True, seed=seed)
    analyses = dict(zip(questions, made, strict=True))
    check_scores(made, list(assumed.values()), wish.margin)
    first = min(made, key=lambda analysis: len(analysis.reading.frame))
    if first.items < 2:
        raise InputError("there are too few items to plan for. Add the run's own items.")
    if wish.cost_margin and not any(each.prices and each.prices.priced for each in made):
        raise InputError("there is no cost to plan for. Give `costs` with a priced cell.")
    rows = some_rows(first, seed)
    index, clusters = first.reading.frame.index, first.reading.clusters
    worlds: dict[str, World] = {}
    for name, analysis in analyses.items():
        own = analysis.reading.frame.index
        places = rows if own.equals(index) else own.get_indexer(index[rows])
        kind = ScoreWorld if analysis.answers.scores else World
        worlds[name] = kind(name, analysis, assumed[name], places)
    judged = any((world.verdict != EMPTY).any() for world in worlds.values())
    aims = [(worlds[name], priced) for name, priced in aimed or [(name, True) for name in worlds]]
    groups = None if clusters is None else pd.factorize(clusters[rows])[0]

    def needed(curves: Mapping[Key, Curve], random: bool) -> float:
        labels = _plan(analyses, curves, {}, wish, random).labels_needed
        return inf if labels is None else labels

    run = partial(simulate, [*worlds.values()], groups, first.items, seed=seed)
    # Random labels can also be topped up at random, which is simpler if it takes no more.
    random = all(each.scheme == "random" for each in made)
    with reusing():
        curves = run(aims=[] if random else aims, improved=0)
        if random and (wish.margin or wish.cost_margin):
            sampled = run(aims=aims, improved=0)
            if needed(sampled, False) < needed(curves, True):
                curves, random = sampled, False
        better = run(aims=[] if random else aims, improved=0.5) if judged else {}
    best = _plan(analyses, curves, better, wish, random)
    return replace(best, notes=tuple(dict.fromkeys(_notes(analyses, assumed, best))))


def _plan(
    analyses: Mapping[str, Analysis],
    curves: Mapping[Key, Curve],
    better: Mapping[Key, Curve],
    wish: Wish,
    random: bool,
) -> Plan:
    kept = ("random",) if random else ("inclusion", "all", *IMPORTED)
    # A label that was seen before the run was added tells nothing about the other items.
    useful = {name: len(a.design.rows) - carried_labels(a)[1] for name, a in analyses.items()}
    have = {name: useful[name] * (a.scheme in kept) for name, a in analyses.items()}
    found = []
    for key, draws in figures(analyses, {name: a.rate() for name, a in analyses.items()}):
        name, figure = key
        own = [name] if name is not None else [k for k, a in analyses.items() if _unit(a)]
        curve = curves[key]
        curve = replace(curve, traffic=curve.traffic * _thinned(analyses[own[0]], figure))
        if labels := min(have[each] for each in own):
            outside = max(float((analyses[each].design.typical == 0).mean()) for each in own)
            curve = curve.after(draws, labels, outside)
        improved = better[key].like(curve, curves[key]) if better else None
        unit = _unit(analyses[own[0]]) if figure == "cost" else None
        found.append((key, draws, curve, improved, unit))
    # Every figure is shown at the same steps, among them the labels that each target takes.
    wanted = [n for each in found if (n := _forecast(*each, wish, ()).labels_needed)]
    usual = [step for step in STEPS if step <= 2 * max([400, *wanted])]
    forecasts = [_forecast(*each, wish, [*(wish.labels or usual), *wanted]) for each in found]
    needs = [each.labels_needed for each in forecasts if each.target is not None]
    needed = max(filter(None, needs), default=0) if needs and None not in needs else None
    return Plan(
        items=next(iter(curves.values())).items,
        labels=min(have.values()),
        sampling="random" if random else "sample",
        seconds_per_label=wish.seconds,
        labels_needed=needed,
        hours=wish.hours(needed),
        forecasts=tuple(forecasts),
    )


def _thinned(analysis: Analysis, figure: str) -> float:
    """How many times the judge's sample multiplies the variance that no label removes."""
    if (weights := analysis.reading.expansion) is None:
        return 1.0
    counted = weights
    if figure == "cost" and analysis.prices:
        counted = weights * analysis.prices.table(1).max(axis=0) ** 2
    return float(weights @ counted / counted.sum()) if counted.any() else 1.0


def _forecast(
    key: Key,
    draws: Draws,
    curve: Curve,
    improved: Curve | None,
    unit: str | None,
    wish: Wish,
    steps: Sequence[int],
) -> MarginForecast:
    scale, target = (1, wish.margin) if unit is None else (curve.items, wish.cost_margin)
    now = (draws * scale).estimate() if draws.supported else None
    left = curve.items - curve.have

    def point(more: int) -> PlanStep:
        total = curve.have + more
        own, other = (scale * float(c.margin(total)) if c else nan for c in (curve, improved))
        if curve.outside and not more:
            own, other = (now.high - now.low) / 2 if now else nan, nan
        return PlanStep(more, total, own, min(other, own), wish.hours(more))

    def needed(curve: Curve | None) -> int | None:
        if target is None:
            return None
        if now and (now.high - now.low) / 2 <= target:
            return 0
        if curve is None:
            return None
        if (total := curve.labels(target / scale)) is None:
            return left if left and _lowest_floor(curve, draws, key[1]) <= target / scale else None
        return min(roughly(max(total - curve.have, 1)), left)

    labels, fewer = needed(curve), needed(improved)
    counts = {min(step, left) for step in steps}
    start = point(0 if curve.have else min(labels or 100, left))
    levers = {
        MORE_LABELS: point(min(start.more + start.labels, left)).margin,
        BETTER_JUDGE: start.margin_with_better_judge,
        NO_SKIPS: start.margin - scale * curve.room if curve.room > 0 else nan,
    }
    levers = {name: margin for name, margin in levers.items() if margin < start.margin}
    return MarginForecast(
        question=key[0] or None,
        figure=key[1],
        unit=unit,
        now=now,
        target=target,
        labels_needed=labels,
        labels_needed_with_better_judge=min(fewer, labels) if fewer and labels else fewer,
        hours=wish.hours(labels),
        floor=point(left).margin,
        skip_floor=scale * curve.room,
        levers=levers,
        levers_from=start,
        helps_most=min(levers, key=levers.__getitem__, default=None),
        curve=tuple(map(point, sorted(counts | ({0} if curve.have else set())))),
    )


def _lowest_floor(curve: Curve, draws: Draws, figure: str) -> float:
    """The margin with every item labelled, if the figure is where in its interval that is least.

    A rate's variance follows p(1 − p), and a cost's is taken to follow the cost.
    """
    now = draws.estimate()
    if figure == "mean":
        return float(curve.margin(curve.items))
    at_value, *at_ends = (x * (1 - x) if figure == "rate" else x for x in astuple(now))
    shrink = sqrt(max(min(at_ends), 0) / at_value) if at_value > 0 else 1.0
    return curve.room + (float(curve.margin(curve.items)) - curve.room) * shrink


def _notes(
    analyses: Mapping[str, Analysis], assumed: Mapping[str, Assumed], made: Plan
) -> Iterator[str]:
    for name, analysis in analyses.items():
        about, guess = f"{name}: " * (len(analyses) > 1), assumed[name]
        if (scale := analysis.answers.scale) and not analysis.labels:
            judged = (analysis.answers.verdict != EMPTY).any()
            judge = f"a judge with a correlation of {CORRELATION}" if judged else "no judge"
            yield (
                f"{about}With no labels yet, this assumes {judge}, and scores with a standard "
                f"deviation of {SPREAD * scale.span:g}. Label 50 items and plan again."
            )
        elif not scale and (analysis.answers.verdict == EMPTY).all():
            yield f"{about}No item has a verdict, so this is for labels alone, at a rate of 50%."
        elif not analysis.labels:
            stated = [f"{k} {v:.0%}" for k, v in (("TPR", guess.tpr), ("TNR", guess.tnr)) if v]
            judge = " and ".join(stated) or f"a kappa of {KAPPA}"
            yield (
                f"{about}With no labels yet, this assumes a judge with {judge}{guess.source}. "
                "Label 50 items and plan again."
            )
        elif analysis.labels < FEW:
            yield f"{about}Under {FEW} labels give only a rough plan. Plan again after 50."
        if analysis.scheme == "by-truth":
            yield (
                f"{about}The by-truth labels are used to guess the judge's accuracy. They do not "
                "add to the labels that `sample` draws, so the count starts from 0."
            )
        carried, seen, _ = carried_labels(analysis)
        if carried:
            but = f" Of these, {seen:,} were seen before it or are worn out, and do not count."
            yield f"{about}Labels carried from other runs: {carried:,}.{but * bool(seen)}"
        if waiting := analysis.design.not_reached:
            yield f"{waiting:,} of the further labels are sampled already, and wait to be labelled."
        if analysis.prices and analysis.prices.contested:
            yield "The cost's margin is for the high end of its range. No label narrows a range."
    if any(each.labels_needed and each.floor > (each.target or inf) for each in made.forecasts):
        yield (
            "The target is close to the narrowest possible margin. Labelling every item may reach "
            "it, but more likely falls a little short."
        )
    if any(isnan(each.floor) for each in made.forecasts):
        yield "A figure depends on so few items that no simulation could measure it."


def _unit(analysis: Analysis) -> str | None:
    return analysis.prices.costs.unit if analysis.prices and analysis.prices.priced else None


def _check(name: str, value: object, most: float, fix: str) -> None:
    if value is None:
        return
    if not (isinstance(value, Real) and isfinite(value) and 0 < float(value) <= most):
        raise InputError(f"{name} is {value!r}. {fix}")
