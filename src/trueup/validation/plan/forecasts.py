"""From the simulated curves to each figure's margins, and the labels that its target takes."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from math import nan, sqrt

import numpy as np

from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.figures import Figure
from trueup.validation.engine.labels_needed import roughly
from trueup.validation.engine.ratings import WIN_RATE
from trueup.validation.engine.trials import NAME
from trueup.validation.plan.curves import Curve, Key, figures
from trueup.validation.plan.options import PlanOptions
from trueup.validation.plan.results import (
    BETTER_JUDGE,
    MORE_LABELS,
    NO_SKIPS,
    MarginForecast,
    Plan,
    PlanStep,
)
from trueup.validation.table.weights import IMPORTED
from trueup.validation.validate.notes import carried_labels

STEPS = (25, 50, 100, 200, 400, 800, 1600, 3200)


def plan_from(
    analyses: Mapping[str, Analysis],
    curves: Mapping[Key, Curve],
    better: Mapping[Key, Curve],
    options: PlanOptions,
    random: bool,
) -> Plan:
    kept = ("random",) if random else ("inclusion", "all", *IMPORTED)
    # A label that was seen before the run was added tells nothing about the other items.
    useful = {name: len(a.design.rows) - carried_labels(a)[1] for name, a in analyses.items()}
    have = {name: useful[name] * (a.scheme in kept) for name, a in analyses.items()}
    found, checked = [], {name: each.once_checked() for name, each in analyses.items()}
    pilots = dict(figures(checked, {name: each.rate() for name, each in checked.items()}))
    for key, draws in figures(analyses, {name: a.rate() for name, a in analyses.items()}):
        name, figure = key
        own = [name] if name is not None else [k for k, a in analyses.items() if a.unit]
        curve = curves[key]
        curve = replace(curve, traffic=curve.traffic * _thinned(analyses[own[0]], figure))
        # Labels on single trials do not add to those of whole tasks.
        if (labels := min(have[each] for each in own)) and (
            draws.supported or not NAME.match(figure)
        ):
            outside = max(float((analyses[each].design.typical == 0).mean()) for each in own)
            curve = curve.after(pilots[key], labels, outside)
        improved = better[key].like(curve, curves[key]) if better else None
        unit = analyses[own[0]].unit if figure == "cost" else None
        found.append((key, draws, curve, improved, unit, analyses[own[0]].figures.get(figure)))
    # Of many systems, the one with the widest margin says what all of them need.
    rated = [each for each in found if each[0][1].startswith(WIN_RATE)]
    widest = sorted(rated, key=lambda each: float(each[2].margin(each[2].have + STEPS[-3])))
    kept_rates = {key[0]: key for key, *_ in widest}.values()
    found = [each for each in found if each[0] in kept_rates or not each[0][1].startswith(WIN_RATE)]
    # Every figure is shown at the same steps, among them the labels that each target takes.
    wanted = [n for each in found if (n := _forecast(*each, options, ()).labels_needed)]
    usual = [step for step in STEPS if step <= 2 * max([400, *wanted])]
    forecasts = [_forecast(*each, options, [*(options.labels or usual), *wanted]) for each in found]
    needs = [each.labels_needed for each in forecasts if each.target is not None]
    needed = max(filter(None, needs), default=0) if needs and None not in needs else None
    return Plan(
        items=next(iter(curves.values())).items,
        labels=min(have.values()),
        sampling="random" if random else "sample",
        seconds_per_label=options.seconds,
        labels_needed=needed,
        hours=options.hours(needed),
        forecasts=tuple(forecasts),
    )


def _thinned(analysis: Analysis, figure: str) -> float:
    """How many times the judge's sample multiplies the variance that no label removes."""
    # With clusters the simulations have it already: they repeat a judged item in its cluster.
    if (weights := analysis.reading.expansion) is None or analysis.reading.clusters is not None:
        return 1.0
    table = analysis.answers.positive[:, None].astype(float)
    if figure == "cost" and analysis.prices:
        table = analysis.prices.table(1)
    explained, rest = table.max(axis=0) ** 2, np.zeros(1)
    if analysis.labels and figure != "mean":  # what verdicts do not explain is left to the labels
        expected = (table * (belief := analysis.totals.belief)).sum(axis=0)
        explained = (expected - np.average(expected, weights=weights)) ** 2
        rest = (table**2 * belief).sum(axis=0) - expected**2
    whole = (weights * (explained + rest)).sum()
    return float(weights @ (weights * explained + rest) / whole) if whole > 0 else 1.0


def _forecast(
    key: Key,
    draws: Draws,
    curve: Curve,
    improved: Curve | None,
    unit: str | None,
    figure: Figure | None,
    options: PlanOptions,
    steps: Sequence[int],
) -> MarginForecast:
    scale, target = (1, options.margin) if unit is None else (curve.items, options.cost_margin)
    now = (draws * scale).estimate() if draws.supported else None
    left = curve.items - curve.have

    def point(more: int) -> PlanStep:
        total = curve.have + more
        own, other = (scale * float(c.margin(total)) if c else nan for c in (curve, improved))
        if curve.outside and not more:
            own, other = (now.high - now.low) / 2 if now else nan, nan
        return PlanStep(more, total, own, min(other, own), options.hours(more))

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
        label=figure.label if figure else "total cost",
        of_share=bool(figure and figure.unit == "share"),
        now=now,
        target=target,
        labels_needed=labels,
        labels_needed_with_better_judge=min(fewer, labels) if fewer and labels else fewer,
        hours=options.hours(labels),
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
    if figure not in ("rate", "cost"):
        return float(curve.margin(curve.items))
    at_value, *at_ends = (x * (1 - x) if figure == "rate" else x for x in astuple(now))
    shrink = sqrt(max(min(at_ends), 0) / at_value) if at_value > 0 else 1.0
    return curve.room + (float(curve.margin(curve.items)) - curve.room) * shrink
