"""An analysis as the result that users see."""

from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields, replace
from math import nan, sqrt
from numbers import Real
from typing import Any

import numpy as np

from trueup.core.combinations import Refused
from trueup.core.errors import InputError
from trueup.core.results import ABSENT, Estimate
from trueup.validation.engine.accuracy import weighted_kappa
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import CostDraws
from trueup.validation.engine.figures import RATES
from trueup.validation.engine.trials import ALL, ANY
from trueup.validation.table.bins import binned
from trueup.validation.table.columns import EMPTY, Floats, Ints, categories, column, listed
from trueup.validation.validate.agent import agent_figures, cell_cost, matrix, raw_total, what_if
from trueup.validation.validate.notes import carried_labels, method, notes
from trueup.validation.validate.results import (
    UNKNOWN,
    ConfusionMatrix,
    Counts,
    Result,
    Segment,
    TrialCounts,
    with_cost,
)

MOST_SEGMENTS = 1000


def summarise(
    analysis: Analysis, *, by: str | None = None, prevalence: float | Sequence[float] = ()
) -> Result:
    mixes = listed(prevalence)
    for mix in mixes:
        if not (isinstance(mix, Real) and 0 < float(mix) < 1):
            raise InputError(f"prevalence {mix!r} is not between 0 and 1. Write 2% as 0.02.")
    prices, outcome = analysis.prices, analysis.outcome
    if mixes and "rate" not in analysis.figures:
        raise Refused.SCORE_WITH_RATE_OPTION.error("`prevalence` (--prevalence)")
    tables = [prices.table(end) for end in prices.ends] if prices else []
    agent, agent_accuracy = agent_figures(analysis)
    result = Result(
        judge=analysis.reading.judge,
        human=analysis.reading.human,
        positive=outcome.positives,
        answers=outcome.names,
        sampling=analysis.scheme,
        method=method(analysis),
        counts=_counts(analysis),
        effective_sample_size=_effective_size(analysis),
        labels_rate=_by_labels(analysis) if "rate" in analysis.figures else ABSENT,
        labels_mean=_by_labels(analysis.as_score) if analysis.as_score else None,
        confusion=_confusion(analysis),
        weighted_kappa=_weighted_kappa(analysis),
        scale=outcome.scale,
        pairs=outcome.pairs(analysis),
        limits=analysis.limits(),
        agent=agent,
        by=by,
        segments=tuple(_segments(analysis, by, tables)) if by is not None else (),
        what_if=what_if(analysis, [float(mix) for mix in mixes], agent_accuracy, tables),
        notes=tuple(notes(analysis)),
        draws={
            n: analysis.draws(n) for n, each in analysis.figures.items() if each.unit != "money"
        },
        **filled(Result, analysis),
        **_over_trials(analysis),
    )
    if result.points:
        result = replace(
            result, points=analysis.figures["points"].described(result.points, analysis)
        )
    if prices is None or not tables:
        return result
    cost = CostDraws.of([analysis.cost(end) for end in prices.ends])
    raw = CostDraws.of([raw_total(analysis, table) for table in tables])
    return replace(
        with_cost(result, cost, analysis.items),
        unit=prices.costs.unit,
        contested=prices.contested,
        raw_cost=raw.span(),
        raw_cost_ends=raw.ends(),
        raw_cost_per_1000=raw.per_1000(analysis.items).span(),
        cells=tuple(cell_cost(analysis, prices, cell, cost) for cell in prices.priced),
        draws={**result.draws, "cost_low": cost.low, "cost_high": cost.high},
    )


def _over_trials(analysis: Analysis) -> dict[str, Any]:
    if (tasks := analysis.tasks) is None:
        return {}
    curve, sizes = tasks.trials.curve, tasks.sizes
    every, whole = (
        {k: int((own >= k).sum()) for k in curve} for own in (sizes, sizes[tasks.design.rows])
    )
    raw = ({k: tasks.raw(kind, k) for k in curve} for kind in (ANY, ALL))
    return {
        "pass_any": {k: tasks.draws(ANY, k).estimate() for k in curve},
        "pass_all": {k: tasks.draws(ALL, k).estimate() for k in curve},
        "trials": TrialCounts(every, whole, *raw),
    }


def _counts(analysis: Analysis) -> Counts:
    answers, design, clusters = analysis.answers, analysis.design, analysis.reading.clusters
    truth = answers.truth[design.rows]
    verdicts = (
        answers.verdict if analysis.population is None else answers.verdict[analysis.population]
    )
    if judged := analysis.reading.sample.judged:
        verdicts = answers.verdict[judged.selected]
    carried, seen, worn = carried_labels(analysis)
    return Counts(
        items=analysis.items,
        labels=analysis.labels,
        unjudged=int((verdicts == EMPTY).sum()),
        unresolved=len(truth) - analysis.labels,
        not_reached=design.not_reached,
        not_applicable=int((~answers.applies)[truth[truth >= 0]].sum()),
        not_sampled=design.not_sampled if len(truth) else 0,
        shown=0 if analysis.shown is None else int(analysis.shown[analysis.labelled].sum()),
        unused=design.unused,
        rounds=design.rounds,
        clusters=None if clusters is None else int(clusters.max()) + 1,
        carried=carried,
        seen_before_run=seen,
        worn_out=worn,
        judge_sample=judged.size if judged else None,
    )


def filled(result: type, analysis: Analysis, rows: Ints | None = None) -> dict[str, Any]:
    """The figures' part of a class of result: its fields that are named after one, and in
    `figures` the corrected ones that have no field. A required field without a figure is ABSENT."""
    own = {field.name: field for field in fields(result)}
    absent = {f.name: ABSENT for f in RATES if f.name in own and own[f.name].default is MISSING}
    further = {
        name: figure.described(figure.estimate(analysis, rows), analysis)
        for name, figure in analysis.figures.items()
        if name not in own and figure.of != "judge"
    }
    return absent | analysis.estimates(own, rows) | {"figures": further}


def _effective_size(analysis: Analysis) -> float:
    """The number of random labels whose Wilson interval would be this narrow."""
    rate, outcome = analysis.rate().estimate(), analysis.outcome
    if analysis.scheme == "all":
        return analysis.labels
    if np.isnan(rate.value):
        return 0.0
    z2, spread = 1.959964**2, outcome.variance(analysis)
    width2 = max((rate.high - rate.low) / outcome.span, 1e-12) ** 2
    return z2 * ((2 * spread + sqrt(4 * spread**2 + width2 * (1 - 4 * spread))) / width2 - 1)


def _by_labels(analysis: Analysis) -> Estimate:
    if analysis.known_accuracy:
        return UNKNOWN
    every = analysis.scheme == "all"
    return (analysis.rate() if every else analysis.outcome.by_labels(analysis)).estimate()


def _confusion(analysis: Analysis) -> ConfusionMatrix:
    answers, count = analysis.answers, len(analysis.answers.names)
    if not analysis.outcome.names:
        return ConfusionMatrix((), (), (), ())
    codes = np.where(answers.verdict == EMPTY, count, answers.verdict)
    totals, fresh = analysis.judged, analysis.mask(analysis.unshown(None))
    labels, items = totals.matrix(codes, count + 1, fresh)
    given = np.bincount(codes, totals.expansion, count + 1) > 0
    items = np.where(given[:, None], items, 0) * (nan if analysis.known_accuracy else 1)
    if analysis.labels_alone:
        cells = totals.cells(codes, count + 1, fresh)
        items = np.maximum(cells, 0) * analysis.items / (cells.sum() or nan)
        given = labels.sum(axis=1) > 0
    names = [*answers.names, "unjudged"]
    keep = np.flatnonzero(np.append(answers.applies, False) | given)
    return matrix([names[row] for row in keep], answers.names, labels[keep], items[keep])


def _weighted_kappa(analysis: Analysis) -> Estimate | None:
    answers = analysis.answers
    if not answers.ordered or np.count_nonzero(answers.applies) < 3:
        return None
    rows = analysis.unshown(np.flatnonzero(answers.side < 2))
    if analysis.known_accuracy or analysis.labels_alone or rows is None:
        return Estimate(nan, -1.0, 1.0)
    return weighted_kappa(analysis.judged, answers, rows).estimate()


def _segments(analysis: Analysis, by: str, tables: list[Floats]) -> Iterator[Segment]:
    frame = analysis.reading.frame
    bins = binned(column(frame, by))
    found = bins or categories(frame, by, MOST_SEGMENTS)
    names = ["(empty)", *found.names.values()]
    codes = (found.codes + 1).astype(np.int16)
    sizes = np.bincount(codes, minlength=len(names))
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    labels = np.bincount(codes[analysis.labelled], minlength=len(names))
    places = np.flatnonzero(sizes).tolist()
    for place in places if bins else sorted(places, key=lambda at: (-sizes[at], names[at])):
        rows = members[place]
        ours = analysis.within(rows)
        cost = CostDraws.of([analysis.total(table, rows) for table in tables]) if tables else None
        yield Segment(
            name=names[place],
            items=0 if ours is None else len(ours),
            labels=int(labels[place]),
            cost=cost.span() if cost else None,
            **filled(Segment, analysis, rows),
        )
