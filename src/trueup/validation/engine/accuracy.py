"""How well verdicts, or decisions, match the truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from trueup.validation.engine.draws import Draws, combine
from trueup.validation.engine.totals import Totals
from trueup.validation.table.columns import Answers, Floats, Ints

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
Accuracy = Mapping[str, Draws]  # under the names in FORMULAS


@dataclass(frozen=True)
class Confusion:
    """Corrected items in each cell, with the labels behind them."""

    tp: Draws
    tn: Draws
    fp: Draws
    fn: Draws
    labels: Ints  # said negative, positive (rows) x truly negative, positive (columns)

    def figure(self, name: str) -> Draws:
        positives, negatives = self.labels[:, 1].any(), self.labels[:, 0].any()
        supported = {
            "tpr": positives,
            "tnr": negatives,
            "precision": self.labels[1].any(),
            "f1": positives,
            "accuracy": positives or negatives,
            "kappa": positives and negatives,
        }[name]
        least = -1.0 if name == "kappa" else 0.0
        draws = combine(FORMULAS[name], [self.tp, self.tn], [self.fp, self.fn], least)
        return draws if supported else draws.unsupported()

    def figures(self) -> Accuracy:
        return {name: self.figure(name) for name in FORMULAS}


def count_labels(answers: Answers, said: Ints, rows: Ints) -> Ints:
    """`Confusion.labels` for these labelled rows; `said` is each item's side."""
    truth = answers.truth[rows]
    rows = rows[(truth >= 0) & answers.applies[truth] & (said[rows] < 2)]
    cells = 2 * said[rows] + answers.positive[answers.truth[rows]]
    return np.bincount(cells, minlength=4).reshape(2, 2)


def weighted_kappa(totals: Totals, answers: Answers, rows: Ints) -> Draws:
    """Cohen's kappa with quadratic weights, over the judged items in `rows`."""
    applicable = answers.applies
    steps = np.arange(len(applicable), dtype=float)
    apart = (steps[:, None] - steps) ** 2 * applicable[:, None]  # truth x verdict
    weights = None if totals.expansion is None else totals.expansion[rows]
    counts = np.bincount(answers.verdict[rows], weights, len(steps))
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
