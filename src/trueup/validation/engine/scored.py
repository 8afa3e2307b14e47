"""The figures of an analysis whose truth is a score."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING

import numpy as np

from trueup.core.scales import Scale
from trueup.validation.engine import model, score_accuracy
from trueup.validation.engine.draws import Draws, share
from trueup.validation.engine.regression import Regression
from trueup.validation.engine.totals import Totals
from trueup.validation.table.columns import EMPTY, Answers, Floats, Ints, Mask, Scores

if TYPE_CHECKING:
    from trueup.validation.engine.analysis import Analysis
    from trueup.validation.engine.question import Reading

JUDGE_FIGURES = ("bias", "mean_error", "correlation")


def beliefs(reading: Reading, judge: Answers | None, rows: Ints) -> Floats:
    """Answers x items, learnt from the labels of `rows`: the scale's two ends share each item by
    its expected score."""
    frame, clusters, truth = reading.frame, reading.clusters, scores_of(reading.answers).truth
    said = scores_of(judge).verdict if judge else np.full(len(frame), nan)
    applies = ~np.isnan(truth[rows])
    groups = None if clusters is None else clusters[rows]
    upper = Regression(frame, reading.evidence, said).predict(
        rows[applies], truth[rows[applies]], None if groups is None else groups[applies]
    )
    if len(reading.answers.names) == 2:
        return np.array([1 - upper, upper])
    features = model.encode(frame, reading.evidence, np.where(np.isnan(said), EMPTY, 0), said > 0.5)
    chance = model.predict(features, rows, applies, clusters=groups)
    return np.array([(1 - upper) * chance, upper * chance, 1 - chance])


def scores_of(answers: Answers) -> Scores:
    assert answers.scores
    return answers.scores


def true_mean(analysis: Analysis, rows: Ints | None, totals: Totals | None = None) -> Draws:
    """The corrected mean, over the items to which the question applies."""
    answers, totals = analysis.answers, totals or analysis.totals
    mean = share(*(totals.total(end, rows) for end in (answers.positive, answers.negative)))
    known = _labelled(analysis, rows).any()
    return _on(scores_of(answers).scale, mean if known else mean.unsupported())


def labels_mean(analysis: Analysis) -> Draws:
    """The mean by the weighted labels alone."""
    totals = analysis.totals
    belief = np.broadcast_to(totals.belief.mean(axis=1, keepdims=True), totals.belief.shape)
    alone = replace(totals, belief=belief, shift=None, side=0 * totals.side)
    return true_mean(analysis, None, alone)


def raw_mean(analysis: Analysis, rows: Ints | None) -> Draws:
    """The mean of the judge's scores, over the items that it judged."""
    scores = scores_of(analysis.answers)
    judged = _among(~np.isnan(scores.verdict), rows)
    if analysis.reading.trial:
        totals, answers = analysis.totals, analysis.answers
        return score_accuracy.label_figures(totals, answers, scores, judged).raw_mean
    said, at = scores.verdict[judged], np.flatnonzero(judged)
    return _on(scores.scale, share(*(analysis.totals.known(x, at) for x in (said, 1 - said))))


def variance(analysis: Analysis) -> float:
    """Of the true scores, as fractions of the scale."""
    used, design = _labelled(analysis, None), analysis.design
    truth, weights = scores_of(analysis.answers).truth[design.rows[used]], design.weights[used]
    return float(np.cov(truth, aweights=weights, ddof=0))


class JudgeFigures(Mapping[str, Draws]):
    """The judge's bias, mean_error and correlation, each worked out when first asked for."""

    def __init__(self, analysis: Analysis, rows: Ints | None) -> None:
        self._analysis, self._rows, self._scores = analysis, rows, scores_of(analysis.answers)

    def __getitem__(self, name: str) -> Draws:
        if name not in JUDGE_FIGURES:
            raise KeyError(name)
        modelled = name == "bias" and not self._analysis.reading.trial
        return self._bias if modelled else getattr(self._from_labels, name)

    def __iter__(self) -> Iterator[str]:
        return iter(JUDGE_FIGURES)

    def __len__(self) -> int:
        return len(JUDGE_FIGURES)

    @cached_property
    def _counted(self) -> Mask:
        return measuring(self._analysis, self._rows)

    @cached_property
    def _bias(self) -> Draws:
        analysis, rows = self._analysis, np.flatnonzero(self._counted)
        return score_accuracy.bias(analysis.judged, analysis.answers, self._scores, rows)

    @cached_property
    def _from_labels(self) -> score_accuracy.LabelFigures:
        totals, answers = self._analysis.judged, self._analysis.answers
        return score_accuracy.label_figures(totals, answers, self._scores, self._counted)


def measuring(analysis: Analysis, rows: Ints | None) -> Mask:
    """The items that the judge is measured on: judged, and not shown while it was tuned."""
    return _among(analysis.answers.verdict >= 0, analysis.unshown(rows))


def _among(mask: Mask, rows: Ints | None) -> Mask:
    return mask if rows is None else mask & (np.bincount(rows, minlength=len(mask)) > 0)


def _labelled(analysis: Analysis, rows: Ints | None) -> Mask:
    """Which of the design's labels have a score, and are among `rows`."""
    return _among(~np.isnan(scores_of(analysis.answers).truth), rows)[analysis.design.rows]


def _on(scale: Scale, fraction: Draws) -> Draws:
    low, span = scale.low, scale.span
    return Draws(low + span * fraction.value, low + span * fraction.paths, *scale)
