"""A result's means and, for a score, the judge's figures."""

from dataclasses import replace

import numpy as np

from trueup.core.results import Estimate
from trueup.validation.engine import scored
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws
from trueup.validation.table.columns import Ints
from trueup.validation.validate.results import Result, Segment


def with_means(result: Result, analysis: Analysis) -> Result:
    if (own := analysis.as_score) is None:
        return result
    draws, scale = _draws(analysis, None), analysis.answers.scale
    alone = draws["mean"] if analysis.scheme == "all" else scored.labels_mean(own)
    return replace(
        result,
        scale=scale,
        labels_mean=alone.estimate(),
        pairs=_pairs(analysis),
        draws=draws if scale else result.draws | draws,
        **{name: each.estimate() for name, each in draws.items()},  # type: ignore[arg-type]
    )


def with_segment_means(segment: Segment, analysis: Analysis, rows: Ints) -> Segment:
    return replace(segment, **mean_figures(analysis, rows))  # type: ignore[arg-type]


def mean_figures(analysis: Analysis, rows: Ints | None = None) -> dict[str, Estimate]:
    """By field name: raw_mean and mean, if there is a mean, and a score's judge figures."""
    return {name: each.estimate() for name, each in _draws(analysis, rows).items()}


def _draws(analysis: Analysis, rows: Ints | None) -> dict[str, Draws]:
    if (own := analysis.as_score) is None:
        return {}
    figures = own.overall if rows is None else own.figures(rows)
    judge = figures.accuracy if own is analysis else {}
    return {"raw_mean": figures.raw_rate, "mean": figures.rate, **judge}


def _pairs(analysis: Analysis) -> tuple[tuple[float, float], ...]:
    if (scores := analysis.answers.scores) is None:
        return ()
    rows = analysis.judged.design.rows
    rows = rows[scored.measuring(analysis, None)[rows] & ~np.isnan(scores.truth[rows])]
    both = np.array([scores.verdict[rows], scores.truth[rows]]) * scores.scale.span
    return tuple(zip(*(both + scores.scale.low).tolist(), strict=True))
