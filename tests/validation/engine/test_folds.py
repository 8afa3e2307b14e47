import numpy as np
import pytest

from trueup.validation.engine.folds import leave_out


@pytest.mark.parametrize("sizes", [[1] * 30, [1, 1, 2, 3, 4, 5, 7, 8, 40], [30]])
def test_leaving_out_a_fold_equals_fitting_without_it(sizes):
    rng = np.random.default_rng(0)
    folds = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x, y, weights = rng.normal(size=(len(folds), 6)), *rng.random((2, len(folds)))

    def fit(rows):
        curvature = x[rows].T * weights[rows] @ x[rows] + np.eye(6)
        return x @ np.linalg.solve(curvature, x[rows].T @ (weights * y)[rows]), curvature

    fitted, curvature = fit(folds >= 0)
    shift, change = leave_out(x, weights * (y - fitted), weights, curvature, folds)
    for row, fold in enumerate(folds):
        predicted, rest = fit(folds != fold)
        assert fitted[row] - shift[row] == pytest.approx(predicted[row], abs=1e-9)
        assert change[row] == pytest.approx(np.log(np.linalg.det(rest) / np.linalg.det(curvature)))
