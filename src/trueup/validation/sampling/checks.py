"""Each label's chance of a second opinion."""

from collections.abc import Iterator

import numpy as np

from trueup.validation.engine.labels_needed import answers_share
from trueup.validation.engine.question import Reading, read
from trueup.validation.engine.slips import Slips
from trueup.validation.engine.sums import values_at
from trueup.validation.table.columns import Floats
from trueup.validation.table.spec import LabelledTable

EVEN = 1 / 3  # of the share of labels that are checked: the least chance of any label
WORTH_ADDING = 1.2  # chances rise only if that multiplies the checks by this much


def check_chances(table: LabelledTable) -> Floats:
    """For each row; NaN where no label needs one. A chance that was given before never falls.

    Check a label if one fixed random number of its own is under its chance. The checks that a
    risen chance adds are then a random sample too.
    """
    if table.sample.checks is None:
        return np.full(len(table.frame), np.nan)
    return chances_of(read(table))


def chances_of(reading: Reading) -> Floats:
    """In proportion to how far a slip would move the figures, times the root of its chance."""
    checks, answers, design = reading.sample.checks, reading.answers, reading.design
    assert checks
    every, chances = Slips.of(checks, answers), checks.chance.copy()
    used = (every.first[design.rows] >= 0) & (checks.slip_rate[design.rows] > 0)
    if design.scheme == "by-truth" or not used.any():
        return chances
    rows, weights = design.rows[used], design.weights[used]
    slips, side = every.take(rows), answers.side[rows]
    squares, doubt = np.zeros((2, len(rows)))
    for share, table in _figures(reading):
        own = np.broadcast_to(table, (len(table), len(chances)))[:, rows]
        span = np.ptp(own, axis=0)
        place = (values_at(own, slips.first, slips.fraction) - own.min(axis=0)) / (span + 1e-300)
        ways, odds = slips.odds(weights * span, place, side, own.argmax(axis=0))
        need = np.sqrt((ways**2 * np.minimum(odds * slips.hard_rate, 1)).sum(axis=0))
        squares += share * (need / (need.sum() or 1)) ** 2
        moves = (ways * np.minimum(odds * slips.rate, 1)).sum(axis=0)
        doubt = np.maximum(doubt, moves / (weights * span + 1e-300))
    budget = float(np.mean(answers_share(slips.rate, every.gaps)))
    # Where two answers differ, a third settles it. Scores are averaged.
    answers_each = 1 + np.minimum(doubt + slips.rate, 1) * (answers.scores is None)
    need = np.sqrt(squares) + 1e-6 / len(rows)

    def spread(least: Floats | float) -> Floats:
        low, high = 1e-9, 1e9 * len(rows)
        for _ in range(50):
            found = np.clip((scale := np.sqrt(low * high)) * need, least, 1)
            spare = found @ answers_each < budget * len(rows)
            low, high = (scale, high) if spare else (low, scale)
        return np.asarray(found)

    given = np.where(np.isnan(chances[rows]), spread(EVEN * budget), chances[rows])
    risen = spread(np.maximum(given, EVEN * budget))
    chances[rows] = risen if risen.sum() > WORTH_ADDING * given.sum() else given
    return chances


def _figures(reading: Reading) -> Iterator[tuple[float, Floats]]:
    """The totals that checks protect, each with its weight."""
    answers, prices = reading.answers, reading.prices
    yield 1, answers.positive[:, None].astype(float)
    if reading.wrong is not None:
        yield 1, reading.wrong.astype(float)
    if reading.points:
        yield 2, np.outer(answers.positive, reading.points.weight)
    if (count := len(answers.names)) > 2:
        yield from ((1 / count, each[:, None]) for each in np.eye(count))
    if prices:
        yield from ((2 / len(prices.ends), prices.table(end)) for end in prices.ends)
        yield from ((1, np.outer(each.truths, each.rows).astype(float)) for each in prices.limits)
