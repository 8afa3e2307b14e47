"""The table of figures. Results, segments, comparisons, ranks, history and gates loop over it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from trueup.core.results import Estimate, FigureEstimate, Unit
from trueup.validation.engine import score_accuracy
from trueup.validation.engine.draws import CostDraws, Draws, combine, share
from trueup.validation.table.columns import Answers, Floats, Ints, Mask

if TYPE_CHECKING:
    from trueup.validation.engine.analysis import Analysis


@dataclass(frozen=True)
class Figure:
    name: str  # a result's field or, if it has no such field, a key of its `figures`
    of: Literal["truth", "judge", "agent"]
    unit: Unit
    draws: Callable[[Analysis, Ints | None], Draws]  # over these rows, or all
    label: str  # for a sentence, such as "mean score"
    # Answers x items, whose mean is the figure: with it, unchanged items cancel between versions.
    # It has a row for each of the given answers, which may be another run's.
    table: Callable[[Analysis, Answers], Floats] | None = None
    # The analysis that `table` takes. Answers that are numbers are read again, as a score.
    basis: Callable[[Analysis], Analysis] = lambda analysis: analysis
    at_high_prices: Figure | None = None  # where a price is a range; `draws` is at the low prices
    # History raises alarms on these and on the main figure. They share one chance of a false alarm.
    alarms: bool = False

    def estimate(self, analysis: Analysis, rows: Ints | None = None) -> Estimate:
        found = analysis.draws(self.name, rows)
        if self.at_high_prices is None:
            return found.estimate()
        return CostDraws(found, self.at_high_prices.draws(analysis, rows)).span()

    def described(self, estimate: Estimate, analysis: Analysis) -> FigureEstimate:
        """With what a page needs to show it."""
        return self.basis(analysis).outcome.described(estimate, self.label, self.unit)


def _item_values(run: Analysis, answers: Answers, given: Floats | Mask, whole: Draws) -> Floats:
    """`Figure.table` for the mean of `given`. With "not applicable", to first order."""
    applies, given = answers.applies[:, None], given.reshape(len(given), -1)
    values = given.astype(float)
    if not applies.all() and whole.supported:
        own = run.answers.applies
        values = whole.value + (values - whole.value) * applies * run.items / run.total(own).value
        if own.all():  # the same numbers, without the rounding that would keep them from cancelling
            values = np.where(applies, given, whole.value)
    return np.broadcast_to(values, (len(values), run.items))


def share_of(name: str, label: str, counted: Callable[[Answers], Mask]) -> Figure:
    """The share of items whose truth is `counted`, among those that the question applies to."""
    return Figure(
        name,
        "truth",
        "share",
        lambda run, rows: run.share(counted(run.answers), rows),
        label,
        lambda run, answers: _item_values(run, answers, counted(answers), run.draws(name)),
    )


def answer_share(key: str, answer: str) -> Figure:
    """`key` is the answer's folded spelling, by which another run knows it too."""

    def counted(answers: Answers) -> Mask:
        return np.array([place == key for place in answers.places])

    return share_of(f"share:{answer}", f'share of "{answer}"', counted)


def wrong_share(run: Analysis, wrong: Mask, rows: Ints | None) -> Draws:
    """The share of items that are `wrong` (answers x items), of those the question applies to."""
    answers = run.answers
    if wrong.shape[1] > 1:
        right = answers.applies[:, None] & ~wrong
        alike = (wrong == wrong[:, :1]).all(axis=0)
        if not (alike | (wrong == right[:, :1]).all(axis=0)).all():
            return share(run.totals.total(wrong, rows), run.totals.total(right, rows))
        # Two opposite decisions: these are the cells that the agent's accuracy is made of.
        sides = [
            own for side in (alike, ~alike) if len(own := np.flatnonzero(side & run.mask(rows)))
        ]
        cells = ([run.totals.total(t[:, own[0]], own) for own in sides] for t in (wrong, right))
        return (
            share(*(sum(rest, first) for first, *rest in cells))
            if sides
            else run.rate().unsupported()
        )
    if (wrong[:, 0] == answers.negative).all():
        return combine(lambda rate: 1 - rate, [], [run.share(answers.positive, rows)])
    return run.share(wrong[:, 0], rows)


def _error_rate(run: Analysis, rows: Ints | None) -> Draws:
    assert run.reading.wrong is not None
    return wrong_share(run, run.reading.wrong, rows)


def _errors(run: Analysis, answers: Answers) -> Floats:
    wrong = run.reading.wrong
    assert wrong is not None
    places = [run.answers.places.get(name, -1) for name in answers.places]
    given = np.vstack([wrong, np.zeros_like(wrong[:1])])[places]
    return _item_values(run, answers, given, run.draws(ERROR_RATE.name))


ERROR_RATE = Figure(
    "error_rate", "agent", "share", _error_rate, "agent's error rate", _errors, alarms=True
)


def _accuracy(name: str, run: Analysis, rows: Ints | None) -> Draws:
    return run.once(_accuracy, rows, lambda: run.accuracy(rows))[name]


def _raw_rate(run: Analysis, rows: Ints | None) -> Draws:
    return share(*reversed(run.verdict_counts(rows)))


def _raw_mean(run: Analysis, rows: Ints | None) -> Draws:
    run = _as_score(run)
    return run.outcome.on_scale(score_accuracy.raw_fraction(run, rows))


def _mean(run: Analysis, rows: Ints | None) -> Draws:
    run = _as_score(run)
    return run.outcome.on_scale(run.share(run.answers.positive, rows))


def _scores(run: Analysis, answers: Answers) -> Floats:
    return _item_values(run, answers, answers.worth, run.draws("mean"))


def _as_score(run: Analysis) -> Analysis:
    assert run.as_score
    return run.as_score


def cost_per_1000(ranged: bool, end: int = 0) -> Figure:
    def draws(run: Analysis, rows: Ints | None) -> Draws:
        if rows is None:
            return run.cost(end) * (1000 / max(run.items, 1))
        return run.mean(run.cost_table(end), rows) * 1000

    high = cost_per_1000(False, 1) if ranged else None
    label = "cost per 1,000 items"
    return Figure("cost_per_1000", "agent", "money", draws, label, at_high_prices=high, alarms=True)


def _of_judge(draws: Callable[..., Draws], name: str, unit: Unit, label: str = "") -> Figure:
    return Figure(name, "judge", unit, partial(draws, name), label or name.replace("_", " "))


RATES = (
    Figure("raw_rate", "judge", "share", _raw_rate, "judge's own rate"),
    share_of("rate", "rate", lambda answers: answers.positive),
    _of_judge(_accuracy, "tpr", "share", "TPR"),
    _of_judge(_accuracy, "tnr", "share", "TNR"),
    _of_judge(_accuracy, "precision", "share"),
    _of_judge(_accuracy, "f1", "share", "F1"),
    _of_judge(_accuracy, "accuracy", "share"),
    _of_judge(_accuracy, "kappa", "number"),
)
MEANS = (
    Figure("raw_mean", "judge", "score", _raw_mean, "judge's own mean", basis=_as_score),
    Figure("mean", "truth", "score", _mean, "mean", _scores, _as_score),
)
SCORE_ERRORS = (
    _of_judge(score_accuracy.judge_error, "bias", "score"),
    _of_judge(score_accuracy.judge_error, "mean_error", "score"),
    _of_judge(score_accuracy.judge_error, "correlation", "number"),
)
