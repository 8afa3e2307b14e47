"""How far the labels behind a result have been checked."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.labels_needed import answers_share
from trueup.validation.engine.sums import values_at


@dataclass(frozen=True)
class SecondOpinions:
    """The checks of a result's labels.

    Attributes:
        checked, unchecked: labels with a second answer, and with only one.
        changed: of `checked`: the first answer is not the settled one.
        needed: further answers that would finish the checks, on the labels that matter most.
        slip_rate: the share of wrong answers that the intervals allow for, on unchecked labels.
        unchecked_cost: the share of the cost that rests on unchecked labels; None without a cost.
    """

    checked: int
    changed: int
    unchecked: int
    needed: int
    slip_rate: float
    unchecked_cost: float | None


def checks_per_label(analysis: Analysis) -> float:
    """The second and third answers that a further label is expected to need."""
    checks, slips = analysis.reading.sample.checks, analysis.slips
    if not (checks and checks.slip_rate.any()):
        return 0.0
    rates = checks.slip_rate[analysis.design.rows if analysis.labels else slice(None)]
    return float(answers_share(rates.mean(), slips.gaps if slips else 0.0))


def second_opinions(analysis: Analysis) -> SecondOpinions | None:
    """None if the labels are taken as settled."""
    truth, design, checks = analysis.answers.truth, analysis.design, analysis.reading.sample.checks
    if not (analysis.slips and checks and analysis.labels):
        return None
    used = truth[design.rows] >= 0
    rows, weights = design.rows[used], design.weights[used]
    gaps = analysis.slips.gaps
    slips, checks, share = analysis.slips.take(rows), checks.take(rows), None
    if analysis.priced:
        costs = weights * values_at(analysis.cost_table(1)[:, rows], truth[rows], None)
        share = float(costs[slips.unsure].sum() / costs.sum()) if costs.any() else None
    further = np.where(np.isnan(checks.chance), answers_share(slips.rate, gaps), checks.drawn)
    return SecondOpinions(
        checked=int(checks.done.sum()),
        changed=int(np.count_nonzero(gaps[rows])),
        unchecked=int(slips.unsure.sum()),
        needed=ceil(round(float(further @ slips.unsure), 6)),
        slip_rate=round(float(slips.rate[slips.unsure].mean()), 9) if slips.unsure.any() else 0.0,
        unchecked_cost=share,
    )
