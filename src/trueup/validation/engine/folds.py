"""What a fitted linear model would predict for each label, had it not seen that label's cluster."""

import numpy as np
import pandas as pd

from trueup.validation.table.columns import Floats, Ints

FOLDS = 50  # more clusters than this are left out in groups


def folds_of(clusters: Ints | None, used: Ints) -> Ints:
    """For each `used` label, the fold that it is left out with."""
    return np.arange(len(used)) if clusters is None else pd.factorize(clusters[used])[0] % FOLDS


def leave_out(
    x: Floats, errors: Floats, weights: Floats, curvature: Floats, folds: Ints
) -> tuple[Floats, Floats]:
    """For each label: how far its prediction falls, one Newton step after its fold is dropped, and
    the change in the log determinant of the `curvature`, which holds xᵀ diag(weights) x."""
    solved = x @ np.linalg.inv(curvature)
    sizes = np.bincount(folds)
    if len(sizes) == len(folds):
        doubt = (solved * x).sum(axis=1)
        kept = 1 - weights * doubt
        return errors * doubt / kept, np.log(kept)
    shift, change = np.empty((2, len(folds)))
    order, starts = np.argsort(folds, kind="stable"), np.cumsum(sizes) - sizes
    # Folds of like size are solved in one call, padded with labels of no weight and no error.
    classes = np.ceil(np.log2(sizes))
    for own in (classes == each for each in np.unique(classes)):
        places = np.arange(sizes[own].max())
        real = places < sizes[own, None]
        rows = order[starts[own, None] + places * real]
        left, right = solved[rows], x[rows].swapaxes(1, 2)
        error, weight = (errors[rows] * real)[..., None], (weights[rows] * real)[:, None]
        if len(places) < x.shape[1]:  # the same result from a smaller system (Woodbury)
            kept = np.eye(len(places)) - left @ right * weight
            moved = np.linalg.solve(kept, left @ (right @ error))
        else:
            kept = np.eye(x.shape[1]) - right * weight @ left
            moved = left @ np.linalg.solve(kept, right @ error)
        shift[rows[real]] = moved[real, 0]
        change[rows[real]] = np.repeat(np.linalg.slogdet(kept)[1], sizes[own])
    return shift, change


def over_fold(values: Floats, folds: Ints) -> Floats:
    """For each label, the sum over its fold."""
    return np.asarray(np.bincount(folds, values)[folds], float)
