"""Predicting a score from the judge's score and the evidence, by Bayesian linear regression.

As in `model`, a labelled row is predicted without its own label, so a poor fit costs only width.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import softmax

from trueup.validation.engine.features import (
    Feature,
    combine,
    read_feature,
    read_features,
    survey,
    terms,
)
from trueup.validation.engine.folds import folds_of, leave_out, over_fold
from trueup.validation.engine.model import MOST_LABELS, MOST_VERDICTS
from trueup.validation.engine.reuse import reused
from trueup.validation.table.columns import Floats, Ints

# Prior spreads of the slopes, in standard deviations of the residual: on what the judge and the
# evidence say together, and on each term apart. The fits are averaged by how well they explain
# the labels.
TOGETHER = (0.3, 1.0, 4.0)
APART = (0.04, 0.15, 0.6)
_STEPS = 254  # the judge's score is rounded to this many equal steps
_WIDE = 30.0  # the spread of the intercept
_LEAST = 1e-4  # added to the sum of squares, so that a perfect fit has a finite support


class Regression:
    """`said` is each row's score from the judge, from 0 to 1, or NaN if it is unjudged."""

    def __init__(self, frame: pd.DataFrame, evidence: Sequence[str], said: Floats) -> None:
        self.said, self.judge = said, _judge(said)
        self.evidence = read_features(frame, evidence)
        # The judge's ranks let the fit bend, as where it gives top marks too easily.
        self.columns = (self.judge, read_feature(pd.Series(said)), *self.evidence)

    def predict(self, rows: Ints, truths: Floats, clusters: Ints | None = None) -> Floats:
        """Every row's expected score, from 0 to 1, given the `truths` of `rows`."""
        if len(rows) < 2:
            return np.full(len(self.said), 0.5)
        used = survey(len(rows), MOST_LABELS)
        x, y = terms(self.columns, rows[used]), truths[used] - 0.5
        folds = folds_of(clusters, used)
        fits = [_fit(x, y, precision, folds) for precision in self._precisions(x.shape[1])]
        slopes, support, held, held_support = map(np.array, zip(*fits, strict=True))
        expected = combine(self.columns, softmax(support) @ slopes)
        expected[rows[used]] = (softmax(held_support, axis=0) * held).sum(axis=0)
        return np.clip(expected + 0.5, 0, 1)

    def _precisions(self, count: int) -> Iterator[Floats]:
        own, consensus = np.eye(count)[1], np.zeros(count)
        found = reused(self.evidence, ("scores", self.judge.codes.tobytes()), self._consensus)
        if len(found):
            consensus[-len(found) :] = found
        shared = (own + consensus) / (1 + consensus.any())
        apart = np.eye(count) + 4 * (np.outer(own, own) + np.outer(consensus, consensus))
        fixed = np.diag(np.append([_WIDE**2, 0, 1], np.zeros(count - 3)))
        for together, each in product(TOGETHER, APART):
            yield np.linalg.inv(fixed + together**2 * np.outer(shared, shared) + each**2 * apart)

    def _consensus(self) -> Floats:
        """Slopes that turn the evidence into one column, which points the judge's way."""
        judged = np.flatnonzero(self.judge.codes)
        if not self.evidence or len(judged) < 2:
            return np.zeros(0)
        rows = judged[survey(len(judged), MOST_VERDICTS)]
        x, y = terms(self.evidence, rows), terms([self.judge], rows)[:, 1]
        # A strong ridge shares the weight among columns that say the same.
        slopes = np.linalg.solve(x.T @ x + 0.5 * len(rows) * np.eye(x.shape[1]), x.T @ y)
        return np.asarray(slopes / max(float(np.std(x @ slopes)), 0.3))


def _judge(said: Floats) -> Feature:
    """Three terms: the intercept, the judge's standardised score, and whether there is none."""
    judged = ~np.isnan(said)
    codes = np.where(judged, np.round(said * _STEPS) + 1, 0).astype(np.uint8)
    levels = np.arange(-1, _STEPS + 1) / _STEPS
    given = levels[codes[judged]] if judged.any() else levels[:1]
    score = np.where(levels < 0, 0, (levels - given.mean()) / max(float(given.std()), 0.02))
    return Feature(codes, np.column_stack([np.ones(len(levels)), score, levels < 0]))


def _fit(
    x: Floats, y: Floats, precision: Floats, folds: Ints
) -> tuple[Floats, float, Floats, Floats]:
    """The slopes and their log marginal likelihood; then, for each label, its prediction and that
    likelihood without its fold. All are exact (Rasmussen and Williams 2006, section 5.4.2)."""
    curvature = x.T @ x + precision
    slopes = np.linalg.solve(curvature, x.T @ y)
    errors = y - x @ slopes
    squares, prior = float(y @ errors), np.linalg.slogdet(precision)[1]
    volume = np.linalg.slogdet(curvature)[1]
    shift, change = leave_out(x, errors, np.ones(len(y)), curvature, folds)
    missed, volumes, counts = errors + shift, volume + change, len(y) - np.bincount(folds)[folds]
    left = squares - over_fold(errors * missed, folds)
    support = (prior - volume - len(y) * np.log(max(squares, 0) + _LEAST)) / 2
    held_support = (prior - volumes - counts * np.log(np.maximum(left, 0) + _LEAST)) / 2
    return np.asarray(slopes, float), float(support), y - missed, held_support
