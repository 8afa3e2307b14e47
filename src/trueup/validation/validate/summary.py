"""An analysis as the result that users see."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import nan, sqrt
from numbers import Real

import numpy as np

from trueup.core.errors import InputError
from trueup.core.results import ABSENT, Estimate
from trueup.core.scales import not_for_scores
from trueup.validation.engine import scored
from trueup.validation.engine.accuracy import FORMULAS, weighted_kappa
from trueup.validation.engine.analysis import (
    Analysis,
    Figures,
)
from trueup.validation.engine.draws import CostDraws, share
from trueup.validation.table.columns import EMPTY, Floats, categories, listed
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.validate.agent import agent_figures, cell_cost, matrix, what_if
from trueup.validation.validate.means import with_means, with_segment_means
from trueup.validation.validate.notes import carried_labels, method, notes
from trueup.validation.validate.results import (
    UNKNOWN,
    ConfusionMatrix,
    Counts,
    Result,
    Segment,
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
    answers, prices, figures = analysis.answers, analysis.prices, analysis.overall
    if answers.scores and mixes:
        raise not_for_scores("`prevalence` (--prevalence)")
    tables = [prices.table(end) for end in prices.ends] if prices else []
    agent, agent_accuracy = agent_figures(analysis)
    counts, rates = _counts(analysis), _rates(analysis, figures)
    result = Result(
        judge=analysis.reading.judge,
        human=analysis.reading.human,
        positive=() if answers.scores else answers.positives,
        answers=() if answers.scores else answers.names,
        sampling=analysis.scheme,
        method=method(analysis),
        counts=counts,
        effective_sample_size=_effective_size(analysis),
        raw_rate=rates["raw_rate"],
        labels_rate=_labels_rate(analysis),
        rate=rates["rate"],
        tpr=rates["tpr"],
        tnr=rates["tnr"],
        precision=rates["precision"],
        f1=rates["f1"],
        accuracy=rates["accuracy"],
        kappa=rates["kappa"],
        confusion=_confusion(analysis),
        weighted_kappa=_weighted_kappa(analysis),
        limits=analysis.limits(),
        agent=agent,
        by=by,
        segments=tuple(_segments(analysis, by, tables)) if by is not None else (),
        what_if=what_if(analysis, [float(mix) for mix in mixes], agent_accuracy, tables),
        notes=tuple(notes(analysis)),
        draws={"raw_rate": figures.raw_rate, "rate": figures.rate, **figures.accuracy},
    )
    result = with_means(result, analysis)
    if prices is None or not tables:
        return result
    cost = CostDraws.of([analysis.total(table) for table in tables])
    raw = CostDraws.of([analysis.raw_total(table) for table in tables])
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


def _counts(analysis: Analysis) -> Counts:
    answers, design, clusters = analysis.answers, analysis.design, analysis.reading.clusters
    truth = answers.truth[design.rows]
    verdicts = (
        answers.verdict if analysis.population is None else answers.verdict[analysis.population]
    )
    if judged := SampleColumns(analysis.reading.frame).judge_sample():
        verdicts = answers.verdict[judged.selected]
    carried, seen, worn = carried_labels(analysis)
    return Counts(
        items=analysis.items,
        labels=analysis.labels,
        unjudged=int((verdicts == EMPTY).sum()),
        unresolved=len(truth) - analysis.labels,
        not_reached=design.not_reached,
        not_applicable=int((~(answers.positive | answers.negative))[truth[truth >= 0]].sum()),
        not_sampled=int((design.typical == 0).sum()) if len(truth) else 0,
        shown=0 if analysis.shown is None else int(analysis.shown[design.rows[truth >= 0]].sum()),
        unused=design.unused,
        rounds=design.rounds,
        clusters=None if clusters is None else int(clusters.max()) + 1,
        carried=carried,
        seen_before_run=seen,
        worn_out=worn,
        judge_sample=judged.size if judged else None,
    )


def _rates(analysis: Analysis, figures: Figures) -> dict[str, Estimate]:
    if analysis.answers.scores:
        return dict.fromkeys(["raw_rate", "rate", *FORMULAS], ABSENT)
    found = {"raw_rate": figures.raw_rate, "rate": figures.rate, **figures.accuracy}
    return {name: draws.estimate() for name, draws in found.items()}


def _effective_size(analysis: Analysis) -> float:
    """The number of random labels whose Wilson interval would be this narrow."""
    rate, scale = analysis.rate().estimate(), analysis.answers.scale
    if analysis.scheme == "all":
        return analysis.labels
    if np.isnan(rate.value):
        return 0.0
    z2, spread = 1.959964**2, scored.variance(analysis) if scale else rate.value * (1 - rate.value)
    width2 = max((rate.high - rate.low) / (scale.span if scale else 1), 1e-12) ** 2
    return z2 * ((2 * spread + sqrt(4 * spread**2 + width2 * (1 - 4 * spread))) / width2 - 1)


def _labels_rate(analysis: Analysis) -> Estimate:
    if analysis.answers.scores:
        return ABSENT
    if analysis.apart:
        return UNKNOWN
    if analysis.scheme == "all":
        return analysis.rate().estimate()
    answers, totals = analysis.answers, analysis.totals
    truth = answers.truth[totals.design.rows]
    kinds = answers.positive, answers.negative
    return share(
        *(totals.alone((truth >= 0) & kind[truth], truth < 0) for kind in kinds)
    ).estimate()


def _confusion(analysis: Analysis) -> ConfusionMatrix:
    answers, totals = analysis.answers, analysis.judged
    if answers.scores:
        return ConfusionMatrix((), (), (), ())
    count = len(answers.names)
    codes = np.where(answers.verdict == EMPTY, count, answers.verdict)
    labels, items = totals.matrix(codes, count + 1, analysis.unshown(None))
    given = np.bincount(codes, totals.expansion, count + 1) > 0
    items[~given] = 0
    if analysis.reading.trial:
        design = totals.design
        used = np.asarray(answers.truth[design.rows] >= 0)
        if analysis.shown is not None:
            used &= ~analysis.shown[design.rows]
        rows, weights = design.rows[used], design.weights[used]
        weights = (
            weights if totals.holdout_weight is None else weights * totals.holdout_weight[rows]
        )
        sums = np.bincount(codes[rows] * count + answers.truth[rows], weights, items.size)
        items = sums.reshape(items.shape) * (analysis.items / weights.sum() if len(rows) else nan)
        given = labels.sum(axis=1) > 0
    elif analysis.apart:
        items[:] = nan
    names = [*answers.names, "unjudged"]
    keep = np.flatnonzero(np.append(answers.positive | answers.negative, False) | given)
    return matrix([names[row] for row in keep], answers.names, labels[keep], items[keep])


def _weighted_kappa(analysis: Analysis) -> Estimate | None:
    answers = analysis.answers
    if not answers.ordered or np.count_nonzero(answers.positive | answers.negative) < 3:
        return None
    rows = analysis.unshown(np.flatnonzero(answers.side < 2))
    if analysis.apart or analysis.reading.trial or rows is None:
        return Estimate(nan, -1.0, 1.0)
    return weighted_kappa(analysis.judged, answers, rows).estimate()


def _segments(analysis: Analysis, by: str, tables: list[Floats]) -> Iterator[Segment]:
    found = categories(analysis.reading.frame, by, MOST_SEGMENTS)
    names = ["(empty)", *found.names.values()]
    codes = (found.codes + 1).astype(np.int16)
    sizes = np.bincount(codes, minlength=len(names))
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    labelled = analysis.design.rows[analysis.answers.truth[analysis.design.rows] >= 0]
    labels = np.bincount(codes[labelled], minlength=len(names))
    for place in sorted(np.flatnonzero(sizes), key=lambda place: (-sizes[place], names[place])):
        rows = members[place]
        figures, ours = analysis.figures(rows), analysis.within(rows)
        items = 0 if ours is None else len(ours)
        each = CostDraws.of([analysis.mean(table, rows) for table in tables]) if tables else None
        whole = CostDraws.of([analysis.total(table, rows) for table in tables]) if tables else None
        rates = _rates(analysis, figures)
        segment = Segment(
            name=names[place],
            items=items,
            labels=int(labels[place]),
            raw_rate=rates["raw_rate"],
            rate=rates["rate"],
            tpr=rates["tpr"],
            tnr=rates["tnr"],
            cost=whole.span() if whole else None,
            cost_per_1000=(each * 1000).span() if each else None,
        )
        yield with_segment_means(segment, analysis, rows)
