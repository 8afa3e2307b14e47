"""What second opinions add to a total. A label has a first answer a, and a chance π of a check.

    Σ_labels w f(truth as it stands) + Σ_checked w (1/π − 1) (f(settled) − f(a))

estimates the total with every label settled. The interval also has room for two kinds of slip that
no check has shown: on labels whose checks are still to come, and on those that a draw passed over.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trueup.core.questions import NOT_APPLICABLE, fold, yes_or_no
from trueup.validation.engine.bootstrap import Bootstrap
from trueup.validation.engine.paths import over
from trueup.validation.table.checks import Checks
from trueup.validation.table.columns import Answers, Floats, Ints, Mask
from trueup.validation.table.scores import INAPPLICABLE, SCORED

SIDES = 3  # a negative verdict, a positive one, neither


class Room(NamedTuple):
    """How far unseen slips may move a total, in each draw."""

    to_come: Floats  # sides x draws, with a sign: slips in the two directions cancel
    passed_over: Floats  # 2 x sides x draws: downward and upward

    def moves(self, side: int | None = None) -> Floats:
        """What to add to `Draws.paths`: of one side's part, or of the total."""
        own = slice(None) if side is None else [side]
        net, (down, up) = self.to_come[own].sum(axis=0), self.passed_over[:, own].sum(axis=1)
        return np.array([np.minimum(net, 0) - down, np.maximum(net, 0) + up, 0 * net, 0 * net])


@dataclass(frozen=True)
class Slips:
    """Each array has a value for every item."""

    first: Ints  # as `Totals.truth`
    fraction: Floats | None  # as `Totals.fraction`
    extra: Floats  # 1/π − 1 where the check is done: the other labels that it stands for
    to_come: Floats  # 1/π where the check is waiting, and 1 where the label has no chance yet
    passed_over: Floats  # 1/π where the label was not drawn
    rate: Floats

    @classmethod
    def of(cls, checks: Checks, answers: Answers) -> "Slips":
        first, scores = answers.truth.copy(), answers.scores
        fraction = None if scores is None else np.nan_to_num(scores.truth)
        weight = 1 / np.nan_to_num(checks.chance, nan=1)
        extra, offered = (weight - 1) * checks.done, ~np.isnan(checks.chance)
        for row in np.flatnonzero(checks.done):
            if (found := _read(checks.first[row], answers)) is None:
                extra[row] = 0  # no label has that answer now, so the check stands for no other
                continue
            first[row] = found[0]
            if fraction is not None:
                fraction[row] = found[1]
        to_come = weight * ~checks.done * (checks.drawn | ~offered)
        passed_over = weight * (offered & ~checks.drawn)
        return cls(first, fraction, extra, to_come, passed_over, checks.slip_rate)

    def take(self, rows: Ints) -> "Slips":
        fraction = None if self.fraction is None else self.fraction[rows]
        rest = (each[rows] for each in (self.extra, self.to_come, self.passed_over, self.rate))
        return Slips(self.first[rows], fraction, *rest)

    def corrected(self, now: Floats | Mask, first: Floats | Mask) -> Floats:
        """A value of each label, with the slips that its check stands for."""
        return np.asarray(now + self.extra * (1.0 * now - 1.0 * first))

    @property
    def unsure(self) -> Mask:
        """The labels that may still change."""
        return np.asarray((self.rate > 0) & (self.to_come + self.passed_over > 0))

    @property
    def hard_rate(self) -> Floats:
        """People slip more often on the items that the judge gets wrong."""
        return np.asarray(np.minimum(0.1 + 2 * self.rate, 1) * (self.rate > 0))

    def odds(self, stakes: Floats, place: Floats, side: Ints) -> tuple[Floats, Floats]:
        """2 x labels: how far each could move a total down and up, and the odds of that move.

        `place` is where the first answer lies, from 0 at the least value to 1 at the most. Times
        the slip rate, the odds are the chance that the label is a slip: an answer that is rare for
        its verdict is mostly slips from the common one.
        """
        ways = stakes * (self.first >= 0) * np.array([place, 1 - place])
        sums = _by_side(ways, side)
        return ways, over(sums[::-1], sums)[:, side]

    def room(self, stakes: Floats, place: Floats, side: Ints, boot: Bootstrap) -> Room:
        """`stakes` is each label's weight times its span."""
        ways, odds = self.odds(stakes, place, side)
        most, expected = (
            _by_side(ways * self.to_come * each, side)[..., None] for each in (1, odds * self.rate)
        )
        down, up = np.minimum(most, expected * rate_draws(boot))
        # One unseen slip weighs what a found one would, but no more than is likely to be there.
        hidden = ways * np.minimum(odds * self.hard_rate, 1) * (self.passed_over > 0)
        likely = _by_side(hidden, side)
        found = over(_by_side(hidden * ways * self.passed_over, side), likely)
        size = over(likely * found, likely + found)
        return Room(up - down, size[..., None] * np.roll(boot.pseudo[:SIDES], 1, axis=1))


def rate_draws(boot: Bootstrap) -> Floats:
    """Multiples of the slip rate. A 95% bound that rests on them alone allows for twice it."""
    return np.roll(boot.pseudo[-1], 1) * 2 / 3


def _by_side(terms: Floats, side: Ints) -> Floats:
    return np.array([np.bincount(side, term, SIDES) for term in terms], float)


def _read(cell: object, answers: Answers) -> tuple[int, float] | None:
    """A first answer's code and, for a score, its fraction."""
    key = str(fold(cell))
    if (scale := answers.scale) is None:
        same = (p for k, p in answers.places.items() if yes_or_no(k) is yes_or_no(key) is not None)
        place = answers.places.get(key, next(same, None))
        return None if place is None else (place, 0.0)
    if key == NOT_APPLICABLE:
        return None if answers.applies.all() else (INAPPLICABLE, 0.0)
    score = scale.read(cell)
    return None if score is None else (SCORED, (score - scale.low) / scale.span)
