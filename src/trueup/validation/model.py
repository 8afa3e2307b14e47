"""Predicting the truth from the verdict and the evidence."""

import numpy as np
from numpy.typing import NDArray

from trueup.validation.model_features import Feature, Features, encode

__all__ = ["Features", "encode", "predict"]

Floats = NDArray[np.float64]


def predict(
    features: Features,
    rows: NDArray[np.intp],
    truths: NDArray[np.bool_] | Floats,
    *,
    weights: Floats | None = None,
    clusters: NDArray[np.integer] | None = None,
) -> Floats:
    """Every row's chance of each indicator in `truths`, which are known for `rows`."""
    y = np.asarray(truths, float).reshape(len(rows), *(truths.shape[1:] or (1,)))
    columns = [features.verdict, *features.evidence]
    bases = [3 * np.eye(len(features.verdict.shares)), *map(_basis, features.evidence)]
    x = np.hstack([basis[c.codes[rows]] for c, basis in zip(columns, bases, strict=True)])
    inverse = np.linalg.inv(x.T @ x + np.eye(x.shape[1]))
    slopes = inverse @ x.T @ (y - 0.5)
    parts = np.split(slopes, np.cumsum([basis.shape[1] for basis in bases])[:-1])
    out = np.full((len(features.says), y.shape[1]), 0.5)
    for column, basis, part in zip(columns, bases, parts, strict=True):
        out += (basis @ part)[column.codes]
    residuals = y - out[rows]
    if clusters is None:
        out[rows] = y - residuals / (1 - ((x @ inverse) * x).sum(1))[:, None]
    else:
        for cluster in np.unique(clusters):
            own = clusters == cluster
            hat = x[own] @ inverse @ x[own].T
            out[rows[own]] = y[own] - np.linalg.solve(np.eye(len(hat)) - hat, residuals[own])
    return out.clip(0, 1).reshape(-1, *truths.shape[1:])


def _basis(feature: Feature) -> Floats:
    if not feature.ordered:
        return 0.25 * (np.eye(len(feature.shares)) - feature.shares)
    ranks = np.cumsum(feature.shares) - feature.shares / 2
    return (ranks - 0.5)[:, None]
