"""Predicting the truth from the verdict and the evidence.

The predictions only reduce noise: the estimator adds back their weighted errors on the labelled
rows, each of which is predicted without its own label. A poor model costs width, not truth.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, log_expit, logit, softmax

from trueup.core.numbers import numbers
from trueup.validation.engine.features import (
    Feature,
    categorical,
    combine,
    read_features,
    strengths,
    survey,
    terms,
)
from trueup.validation.engine.folds import folds_of, leave_out, over_fold
from trueup.validation.engine.reuse import reused
from trueup.validation.table.columns import Floats, Ints, Mask, column
from trueup.validation.table.systems import Systems

# Prior spreads, in log-odds, of the slopes on the consensus and on each term of the evidence:
# it tells little or much. The two fits are averaged by how well they explain the labels.
PRIORS = ((1.0, 0.2), (1.5, 1.2))
# An evidence column whose name ends so holds the chance of a positive, as earlier runs predict it.
# A further fit starts from it, with this share of the first prior's spread.
EARLIER_RUNS, ADJUSTMENT = "earlier_runs", 0.2
MOST_VERDICTS = 4_000  # enough to learn the consensus
MOST_LABELS = 20_000  # enough to fit the model


@dataclass(frozen=True)
class Features:
    """All that is known of every row before it has a label."""

    verdict: Feature
    says: NDArray[np.int8]  # 1 for a positive verdict, -1 for another, 0 if unjudged
    evidence: tuple[Feature, ...]
    consensus: Floats  # slopes on the evidence's terms that predict the verdict
    forecast: Floats | None = None  # log-odds of a positive, from earlier runs


def encode(
    frame: pd.DataFrame,
    evidence: Sequence[str],
    verdicts: Ints,
    flagged: Mask,
    systems: Systems | None = None,
) -> Features:
    """Read the evidence. `verdicts` are codes, negative if unjudged; `flagged` marks positives."""
    forecast = next((name for name in evidence if str(name).endswith(EARLIER_RUNS)), None)
    columns = read_features(frame, (name for name in evidence if name != forecast))
    if systems:
        columns = (*columns, strengths(systems))
    says = (2 * flagged.astype(np.int8) - 1) * (verdicts >= 0)
    # Each verdict gets a share of its own, with a wide prior that favours no answer: the labels
    # say whether the judge is good, useless or inverted.
    codes = categorical(verdicts).codes
    counts = np.bincount(codes, minlength=1)
    sides = np.bincount(codes, says, minlength=1) / np.maximum(counts, 1)
    basis = np.column_stack([2.5 * np.eye(len(counts)), 1.5 * sides, np.full(len(counts), 1.5)])
    odds = None if forecast is None else _log_odds(frame, forecast)
    consensus = reused(columns, ("verdicts", says.tobytes()), lambda: _consensus(columns, says))
    return Features(Feature(codes, basis), says, columns, consensus, odds)


def _log_odds(frame: pd.DataFrame, name: str) -> Floats | None:
    """None unless every row has a chance, as in a pool of runs that not all had earlier ones."""
    chances = numbers(column(frame, name))
    return logit(chances.clip(0.002, 0.998)) if ((chances >= 0) & (chances <= 1)).all() else None


def leaning(features: Features) -> Floats:
    """How far the evidence leans toward a positive verdict, in log-odds. Needs no label."""
    if not features.evidence:
        return np.zeros(len(features.says))
    return combine(features.evidence, features.consensus)


def predict(
    features: Features,
    rows: Ints,
    truths: Mask | Floats,
    *,
    clusters: Ints | None = None,
) -> Floats:
    """Every row's chance of each indicator in `truths`, by Bayesian logistic regression.

    `truths` is 0 or 1 for each of `rows`, with a column for each indicator if there are several.
    Those rows are predicted without their own label, or without any label of their cluster.
    """
    if truths.ndim == 2:
        if truths.shape[1] > 1:  # the forecast is of all the positive answers together
            features = replace(features, forecast=None)
        chances = np.empty((truths.shape[1], len(features.says)))
        for chance, truth in zip(chances, truths.T, strict=True):
            chance[:] = predict(features, rows, truth, clusters=clusters)
        return chances.T
    if len(np.unique(truths)) < 2:
        return np.full(len(features.says), truths[0] if len(truths) else 0.5, dtype=float)
    used = survey(len(rows), MOST_LABELS)
    columns = (features.verdict, *features.evidence)
    x, y = terms(columns, rows[used]), truths[used].astype(float)
    folds = folds_of(clusters, used)

    fits = [_fit(x, y, precision) for precision in _precisions(features)]
    if (forecast := features.forecast) is not None:
        fits.append(_fit(x, y, next(_precisions(features)) / ADJUSTMENT**2, forecast[rows[used]]))
    shares = softmax([fit.support for fit in fits])
    odds = combine(columns, shares @ [fit.slopes for fit in fits])
    if forecast is not None:
        odds += shares[-1] * forecast
    held, support = zip(*(_leave_out(fit, x, y, folds) for fit in fits), strict=True)
    odds[rows[used]] = (softmax(support, axis=0) * held).sum(axis=0)
    return expit(odds)


@dataclass(frozen=True)
class _Fit:
    slopes: Floats
    curvature: Floats
    support: float  # log marginal likelihood, by Laplace's approximation
    offset: Floats | float  # the log-odds that the slopes add to


def _consensus(evidence: Sequence[Feature], says: NDArray[np.int8]) -> Floats:
    """Evidence that predicts the verdict mostly predicts the truth, and verdicts are plentiful.

    Regressing on them turns any number of columns into one, pointing the right way.
    """
    if not evidence:
        return np.zeros(0)
    judged = np.flatnonzero(says)
    rows = judged[survey(len(judged), MOST_VERDICTS)]
    x = np.column_stack([np.full(len(rows), 10.0), terms(evidence, rows)])
    slopes = _fit(x, (says[rows] > 0).astype(float), np.eye(x.shape[1]) / 0.4**2).slopes[1:]
    # A judge's own score predicts its verdict perfectly, but the truth far less well.
    return slopes / max(1.0, float(np.std(x[:, 1:] @ slopes)) if len(rows) else 0)


def _precisions(features: Features) -> Iterator[Floats]:
    own = features.verdict.basis.shape[1]
    shared = np.append(np.zeros(own), features.consensus)
    for together, apart in PRIORS if len(features.consensus) else PRIORS[:1]:
        spreads = np.where(np.arange(len(shared)) < own, 1.0, apart)
        yield np.linalg.inv(np.diag(spreads**2) + together**2 * np.outer(shared, shared))


def _fit(x: Floats, y: Floats, precision: Floats, offset: Floats | float = 0.0) -> _Fit:
    slopes = np.zeros(x.shape[1])
    for _ in range(50):
        p = expit(offset + x @ slopes)
        scaled = x * np.sqrt(p * (1 - p))[:, None]  # times its own transpose takes half the work
        curvature = scaled.T @ scaled + precision
        step = np.linalg.solve(curvature, x.T @ (y - p) - precision @ slopes)
        move = np.abs(x @ step).max(initial=0)
        slopes += step / max(1, move / 4)  # Newton's method can overshoot from far away
        if move < 0.01:
            break
    posterior = (
        log_expit((2 * y - 1) * (offset + x @ slopes)).sum() - slopes @ precision @ slopes / 2
    )
    volume = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(curvature)[1]
    return _Fit(slopes, curvature, float(posterior + volume / 2), offset)


def _leave_out(fit: _Fit, x: Floats, y: Floats, folds: Ints) -> tuple[Floats, Floats]:
    """Each label's log-odds, and the fit's support, one Newton step after dropping its fold."""
    odds = fit.offset + x @ fit.slopes
    p = expit(odds)
    errors, likelihood = y - p, log_expit((2 * y - 1) * odds)
    shift, change = leave_out(x, errors, p * (1 - p), fit.curvature, folds)
    gain = over_fold(errors * shift / 2 - likelihood, folds)
    return odds - shift, fit.support + gain - change / 2
