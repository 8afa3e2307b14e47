"""How many items the judge need grade, and how to split a budget between verdicts and labels.

A judge's sample of k items adds spread × (1/k − 1/N) to a figure's squared margin, where the spread
is that of what the verdicts predict for each item.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.labels_needed import roughly
from trueup.validation.plan.curves import some_rows
from trueup.validation.plan.results import BudgetSplit, MarginForecast, Plan, VerdictPlan
from trueup.validation.plan.score_simulation import world_of
from trueup.validation.plan.simulation import FEW, KAPPA, Assumed
from trueup.validation.sampling.judge_sample import LEAST_SAMPLE
from trueup.validation.table.columns import Floats

WIDER = 1.05  # a sample is enough if no interval is wider than this many times the full one
USUAL_LABELS = 300
USUAL_RATE = 0.2
PER_LABEL = 4  # labels are drawn within the sample, so it must hold several times as many items
_Z2 = 1.959964**2


@dataclass(frozen=True)
class SquaredMargin:
    """One figure's squared margin, by labels and judged items."""

    items: int
    floor: float
    per_label: float
    spread: float

    def squared(self, labels: ArrayLike, judged: ArrayLike) -> Floats:
        first = self.spread * (1 / np.asarray(judged, float) - 1 / self.items)
        return np.asarray(self.floor + self.per_label / np.asarray(labels, float) + first)

    def enough(self, labels: int) -> float:
        room = (WIDER**2 - 1) * float(self.squared(labels, self.items))
        return 1 / (room / self.spread + 1 / self.items) if self.spread > 0 else 0


def read_figures(
    plan: Plan,
    analyses: Mapping[str, Analysis],
    assumed: Mapping[str, Assumed],
    sizes: Floats,
    judged: int,
    seed: int,
) -> list[SquaredMargin]:
    """`sizes` say how much a sample favours each item. The plan is for `judged` of them."""
    rows = some_rows(next(iter(analyses.values())), seed)
    predicted = {
        name: world_of(name, analysis, assumed[name], rows).expected(plan.items)
        for name, analysis in analyses.items()
    }

    def figure(forecast: MarginForecast) -> SquaredMargin:
        own = [
            each[forecast.figure]
            for name, each in predicted.items()
            if forecast.figure in each and forecast.question in (None, name)
        ]
        values = np.sum(own, axis=0)
        spread = _Z2 * float(np.mean((values - values.mean()) ** 2 / sizes[rows]))
        labels, margins = np.array([(step.labels, step.margin) for step in forecast.curve]).T
        # What the present sample adds is taken out again, to give the margin with all judged.
        whole = np.maximum(margins**2 - spread * (1 / judged - 1 / plan.items), margins**2 / 4)
        terms = np.column_stack([np.ones(len(labels)), 1 / labels]) / whole[:, None]
        floor, per_label = nnls(terms, np.ones(len(labels)))[0]
        return SquaredMargin(plan.items, float(floor), float(per_label), spread)

    usable = (f for f in plan.forecasts if all(s.margin > 0 and s.labels for s in f.curve))
    return [figure(each) for each in usable if each.curve and not isnan(each.floor)]


def guess_figures(
    analyses: Mapping[str, Analysis], assumed: Mapping[str, Assumed], sizes: Floats
) -> tuple[list[SquaredMargin], str]:
    """Before there are verdicts: for a judge whose mistakes do not depend on the stakes.

    Also what was assumed, in words. A score counts as a rate that is judged as well.
    """
    figures, words = [], []
    for name, analysis in analyses.items():
        rate, tpr, tnr, source = _guess(analysis, assumed[name])
        words.append(f"a rate of {rate:.0%}, TPR {tpr:.0%} and TNR {tnr:.0%}{source}")
        joint = np.array(
            [[(1 - rate) * tnr, rate * (1 - tpr)], [(1 - rate) * (1 - tnr), rate * tpr]]
        )
        figures.append(_guessed(np.zeros(len(sizes)), np.ones(len(sizes)), joint, sizes))
        if analysis.priced:
            table, answers = analysis.cost_table(1), analysis.answers
            no, yes = (table[kind].mean(axis=0) for kind in (answers.negative, answers.positive))
            figures += [_guessed(no, yes - no, joint, sizes)] if (yes != no).any() else []
    return figures, "; ".join(dict.fromkeys(words))


def _guess(analysis: Analysis, given: Assumed) -> tuple[float, float, float, str]:
    """The rate, TPR and TNR, and where they are from."""
    if analysis.labels >= FEW and "tpr" in analysis.figures:
        rate, tpr, tnr = (
            each.value for each in (analysis.rate(), analysis.draws("tpr"), analysis.draws("tnr"))
        )
        given = replace(given, rate=rate)
        if not isnan(tpr + tnr):
            given = replace(given, tpr=tpr, tnr=tnr, source=", as on the labels")
    rate = USUAL_RATE if given.rate is None or isnan(given.rate) else given.rate
    rate = min(max(rate, 0.01), 0.99)
    tpr = KAPPA + (1 - KAPPA) * rate if given.tpr is None else given.tpr
    tnr = 1 - (1 - KAPPA) * rate if given.tnr is None else given.tnr
    return rate, tpr, tnr, given.source


def _guessed(base: Floats, stake: Floats, joint: Floats, sizes: Floats) -> SquaredMargin:
    """The mean of base + stake × truth. `joint` holds the chances of verdicts x truths."""
    shares, rate = joint.sum(axis=1), joint[:, 1].sum()
    # No number of labels shows that a judge is perfect, so the intervals never treat it so.
    chances = np.clip(joint[:, 1] / np.maximum(shares, 1e-9), 0.01, 0.99)
    apart = (base + stake * chances[:, None] - (base + stake * rate).mean()) ** 2
    doubt = float(shares @ (chances * (1 - chances)))
    floor = float(shares @ apart.mean(axis=1)) / len(sizes)
    spread = float(shares @ (apart / sizes).mean(axis=1))
    return SquaredMargin(
        len(sizes), _Z2 * floor, _Z2 * doubt * np.abs(stake).mean() ** 2, _Z2 * spread
    )


def plan_verdicts(
    plan: Plan, figures: Sequence[SquaredMargin], judged: int, price: float | None
) -> VerdictPlan:
    """`price` is that of one item's verdicts, in USD."""
    labels = min(max(plan.labels + (plan.labels_needed or 0), USUAL_LABELS), plan.items)
    least = max(LEAST_SAMPLE, PER_LABEL * labels, *(each.enough(labels) for each in figures))
    enough = min(roughly(round(least)), plan.items)
    saving = None if price is None else price * (plan.items - enough)
    return VerdictPlan(judged, labels, enough, price, saving)


def split_budget(
    plan: Plan,
    figures: Sequence[SquaredMargin],
    judged: int,
    budget: float,
    verdict_price: float,
    label_price: float,
) -> BudgetSplit:
    """The further labels and verdicts that give the least sum of relative squared margins."""
    label_price *= 1 + plan.checks_per_label
    most = min(int(budget / label_price + 1e-9), plan.items - plan.labels)
    more = np.unique(np.linspace(0, most, 2001).round())
    left = np.maximum(budget - more * label_price, 0)
    sample = np.minimum(judged + left // max(verdict_price, 1e-12), plan.items)
    labels = np.maximum(plan.labels + more, 1)
    # A sample too small to draw the labels in is not bought. They are then worth what they would
    # be if only the labelled items had verdicts.
    fits = (sample >= np.maximum(PER_LABEL * labels, LEAST_SAMPLE)) | (sample == plan.items)
    sample = np.where(fits, sample, judged)
    squares = np.array([each.squared(labels, np.maximum(sample, labels)) for each in figures])
    loss = (squares / squares.min(axis=1, keepdims=True)).sum(axis=0)
    best = int(np.argmin(np.where(fits | (more == 0) | (judged == 0), loss, np.inf)))
    count, size = int(more[best]), int(sample[best])
    return BudgetSplit(budget, count, count * label_price, size, (size - judged) * verdict_price)
