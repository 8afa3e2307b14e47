"""Maps from a score to a better probability, and scoring them on labels they never saw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import isotonic_regression, minimize
from scipy.special import expit, logit

from trueup.core.errors import InputError
from trueup.validation.decisions.problem import Problem
from trueup.validation.decisions.scoring import ScoredLabels, StateScorer, restricted
from trueup.validation.table.columns import Floats, Ints, Mask, at, categories

Map = Callable[[Floats], Floats]
Fit = Callable[[Floats, Floats, Floats], Map]  # from scores, 0/1 truths and weights
FEWEST = 10  # labels that a map is fitted on
_FOLDS = 10
_EDGES = (1e-9, 1e-4, 1e-2)


def isotonic(scores: Floats, truths: Floats, weights: Floats) -> Map:
    """The best non-decreasing fit: equal scores are pooled, and it is linear between scores.

    >>> fitted = isotonic(np.array([0.1, 0.2, 0.3, 0.9]), np.array([1.0, 0, 0, 1]), np.ones(4))
    >>> fitted(np.array([0, 0.6, 1])).round(3).tolist()
    [0.333, 0.667, 1.0]
    """
    knots, place = np.unique(scores, return_inverse=True)
    mass = np.bincount(place, weights)
    levels = isotonic_regression(np.bincount(place, weights * truths) / mass, weights=mass).x
    return lambda given: np.interp(given, knots, levels)


def platt(scores: Floats, truths: Floats, weights: Floats) -> Map:
    """A logistic curve in the score's log-odds (Platt, 1999).

    Platt's targets, (n₊ + 1) / (n₊ + 2) and 1 / (n₋ + 2), keep it finite on separable labels.
    A few scores at or near 0 or 1 would flatten it, so they are clipped where that fits better.
    """
    yes = truths.sum()
    targets = np.where(truths > 0, (yes + 1) / (yes + 2), 1 / (len(truths) - yes + 2))
    share = weights / weights.sum()

    def clipped(edge: float) -> tuple[float, Map]:
        def odds(given: Floats) -> Floats:
            return logit(given.clip(edge, 1 - edge))

        centre = share @ odds(scores)
        design = np.column_stack([odds(scores) - centre, np.ones(len(scores))])

        def loss(line: Floats) -> tuple[float, Floats]:
            z = design @ line
            errors = share * (expit(z) - targets)
            return share @ (np.logaddexp(0, z) - targets * z), errors @ design

        best = minimize(loss, np.zeros(2), jac=True, tol=1e-7)
        slope, shift = best.x
        return best.fun, lambda given: expit(slope * (odds(given) - centre) + shift)

    nearest = np.minimum(scores, 1 - scores).min()
    edges = [_EDGES[0], *(edge for edge in _EDGES[1:] if edge > nearest)]
    return min(map(clipped, edges), key=lambda fitted: round(fitted[0], 6))[1]


METHODS: dict[str, Fit] = {"isotonic": isotonic, "platt": platt}


def reach(fitted: Map) -> tuple[float, float]:
    """The least and the most that a map can give. Each of ours is monotone."""
    ends = fitted(np.array([0.0, 1.0]))
    return float(ends.min()), float(ends.max())


@dataclass(frozen=True)
class Folds:
    """Which labels each item's map may be fitted on: never its own, nor its cluster's."""

    fold: Ints  # for each item; -1 if it is only for fitting
    fitting: Mask  # the items whose labels fit the final map
    scores: Floats
    truths: Floats  # 1 for a positive label
    weights: Floats  # 0 where there is no label

    @property
    def tested(self) -> Mask:
        return np.asarray(self.fold >= 0)

    @property
    def enough(self) -> bool:
        """Whether both answers are there to fit on, and every fold has labels to learn from."""
        labelled = self.weights > 0
        others = [labelled & (self.fold != fold) for fold in range(self.fold.max() + 1)]
        both = len(np.unique(self.truths[labelled & self.fitting])) == 2
        fewest = min(map(np.count_nonzero, others))
        return bool(both and (labelled & self.tested).any() and fewest >= FEWEST)

    def testing(self, scorer: StateScorer) -> StateScorer:
        """The scorer for figures of a fitted map, on held-out labels.

        Folds share most of their fitting labels, so noise that misleads one map misleads them all.
        Taken as independent, they cover a change in cost only about 87% of the time. So variances
        are multiplied by 1 + K / (K − 1), as if folds were correlated by their share of the labels.
        """
        if not self.tested.all():
            return restricted(scorer, self.tested)
        return replace(scorer, doubt=(1 + _FOLDS / (_FOLDS - 1)) ** 0.5)

    def parts(self) -> Iterator[tuple[Mask, Ints]]:
        """Each fold's items, and the labelled rows outside it."""
        for fold in range(self.fold.max() + 1):
            yield self.fold == fold, np.flatnonzero((self.weights > 0) & (self.fold != fold))

    def final(self, fit: Fit) -> Map:
        return self._fitted(fit, np.flatnonzero((self.weights > 0) & self.fitting))

    def held_out(self, fit: Fit) -> Floats:
        """Each tested item's score, mapped without its fold's labels."""
        mapped = self.scores.copy()
        for items, rows in self.parts():
            mapped[items] = self._fitted(fit, rows)(self.scores[items])
        return mapped

    def _fitted(self, fit: Fit, rows: Ints) -> Map:
        return fit(self.scores[rows], self.truths[rows], self.weights[rows])


def deal_folds(problem: Problem, labels: ScoredLabels, split: str | None, seed: int) -> Folds:
    """Hold out the rows that `split` calls test, or else each tenth of the clusters in turn."""
    frame, units = problem.frame, labels.units
    truths = problem.level(problem.focus)[np.where(labels.weights > 0, problem.truth, 0)]
    given = problem.score, truths.astype(float), labels.weights
    if split is None:
        rng = np.random.default_rng([seed, _FOLDS])
        fold = rng.integers(_FOLDS, size=units.max() + 1)
        labelled = np.unique(units[labels.weights > 0])
        fold[labelled] = rng.permutation(len(labelled)) % _FOLDS
        return Folds(fold[units], np.ones(len(frame), bool), *given)
    parts = categories(frame, split)
    test = parts.rows(["test"])
    if (empty := parts.codes < 0).any():
        raise InputError(f"{at(frame, split, empty)}: empty. Put every row in a part.")
    if not (labels.weights[test].any() and labels.weights[~test].any()):
        raise InputError(f'column {split!r} needs labelled rows both in "test" and outside it.')
    if (both := test & np.isin(units, units[~test])).any():
        raise InputError(
            f"{at(frame, split, both)}: its cluster is not all test. Split by cluster."
        )
    return Folds(test.astype(np.intp) - 1, ~test, *given)
