"""How well verdicts, or decisions, match the truth."""

from collections.abc import Callable, Mapping

import numpy as np

from trueup.validation.engine.draws import Draws, combine
from trueup.validation.engine.totals import Totals
from trueup.validation.table.columns import Answers, Floats, Ints, Mask

Formula = Callable[[Floats, Floats, Floats, Floats], Floats]


def _kappa(tp: Floats, tn: Floats, fp: Floats, fn: Floats) -> Floats:
    return 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


# Each rises with true positives and true negatives, and falls with the two kinds of error.
FORMULAS: dict[str, Formula] = {
    "tpr": lambda tp, tn, fp, fn: tp / (tp + fn),
    "tnr": lambda tp, tn, fp, fn: tn / (tn + fp),
    "precision": lambda tp, tn, fp, fn: tp / (tp + fp),
    "f1": lambda tp, tn, fp, fn: 2 * tp / (2 * tp + fp + fn),
    "accuracy": lambda tp, tn, fp, fn: (tp + tn) / (tp + tn + fp + fn),
    "kappa": _kappa,
}
LEAST = {"kappa": -1.0}  # the others are shares
Accuracy = Mapping[str, Draws]  # under the names in FORMULAS


def accuracy(
    cells: Callable[[Mask], list[Draws]], answers: Answers, said: Ints, rows: Ints
) -> Accuracy:
    """`cells(kind)` counts the items with that kind of truth, where 0 was `said` and where 1 was.

    A figure needs labels, among `rows`, in the cells that it divides by.
    """
    rows = rows[(answers.truth[rows] >= 0) & (said[rows] < 2)]
    rows = rows[answers.applies[answers.truth[rows]]]
    truly = answers.positive[answers.truth[rows]]
    supported = {
        "tpr": truly.any(),
        "tnr": not truly.all(),
        "precision": said[rows].any(),
        "f1": truly.any(),
        "accuracy": len(rows) > 0,
        "kappa": truly.any() and not truly.all(),
    }
    (fn, tp), (tn, fp) = cells(answers.positive), cells(answers.negative)
    found = {n: combine(f, [tp, tn], [fp, fn], LEAST.get(n, 0.0)) for n, f in FORMULAS.items()}
    return {n: draws if supported[n] else draws.unsupported() for n, draws in found.items()}


def weighted_kappa(totals: Totals, answers: Answers, rows: Ints) -> Draws:
    """Cohen's kappa with quadratic weights, over the judged items in `rows`."""
    applicable = answers.applies
    steps = np.arange(len(applicable), dtype=float)
    apart = (steps[:, None] - steps) ** 2 * applicable[:, None]  # truth x verdict
    counts = np.bincount(answers.verdict[rows], totals.stands_for[rows], len(steps))
    mix = counts / (counts.sum() or 1)
    observed, chance = apart[:, answers.verdict], (apart @ mix)[:, None]
    expected = totals.total(chance, rows)
    if not expected.value > 0:
        return Draws(np.nan, expected.paths, -1.0, 1.0)
    gap = totals.total(observed, rows).value / expected.value
    # Centred, so that an unseen error moves the observed and the chance disagreement together.
    drift = totals.total(gap * chance - observed, rows) if np.isfinite(gap) else expected
    paths = np.clip(1 - gap + drift.paths / expected.value, -1, 1)
    return Draws(float(np.clip(1 - gap, -1, 1)), paths, -1.0, 1.0)
