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
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.paths import over
from trueup.validation.table.checks import Checks
from trueup.validation.table.columns import Answers, Floats, Ints, Mask
from trueup.validation.table.scores import INAPPLICABLE, SCORED

SIDES = 3  # a negative verdict, a positive one, neither
FEWEST_CHECKS = 4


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
        stands = checks.done.copy()
        for row in np.flatnonzero(checks.done):
            if (found := _read(checks.first[row], answers)) is None:
                stands[row] = (
                    False  # no label has that answer now, so the check stands for no other
                )
                continue
            first[row] = found[0]
            if fraction is not None:
                fraction[row] = found[1]
        weight, rows = np.ones(len(first)), np.flatnonzero(offered := ~np.isnan(checks.chance))
        kinds = first[rows] if fraction is None else first[rows] + fraction[rows].round(1) / 2
        weight[rows] = _weights(checks.chance[rows], checks.drawn[rows], kinds)
        if (checks.done & ~checks.drawn).any():
            gaps, group = _gaps(first, fraction, answers)[rows], SIDES * 100 * kinds
            left = _not_reviewed(checks.take(rows), weight[rows], gaps, group + answers.side[rows])
            weight[rows] = 1 + (weight[rows] - 1) * left
        to_come = weight * ~checks.done * (checks.drawn | ~offered)
        passed_over = weight * (offered & ~checks.drawn & ~checks.done)
        return cls(first, fraction, (weight - 1) * stands, to_come, passed_over, checks.slip_rate)

    def take(self, rows: Ints) -> "Slips":
        fraction = None if self.fraction is None else self.fraction[rows]
        rest = (each[rows] for each in (self.extra, self.to_come, self.passed_over, self.rate))
        return Slips(self.first[rows], fraction, *rest)

    def corrected(self, now: Floats | Mask, first: Floats | Mask) -> Floats:
        """A value of each label, with the slips that its check stands for."""
        return np.asarray(now + self.extra * (1.0 * now - 1.0 * first))

    def gaps(self, answers: Answers) -> Floats:
        """How far its check moved each label: by 1, or by a share of a score's scale."""
        return _gaps(self.first, self.fraction, answers)

    @property
    def unsure(self) -> Mask:
        """The labels that may still change."""
        return np.asarray((self.rate > 0) & (self.to_come + self.passed_over > 0))

    @property
    def hard_rate(self) -> Floats:
        """People slip more often on the items that the judge gets wrong."""
        return np.asarray(np.minimum(0.05 + 3 * self.rate, 1) * (self.rate > 0))

    def odds(
        self, stakes: Floats, place: Floats, side: Ints, top: Ints | int
    ) -> tuple[Floats, Floats]:
        """2 x labels: how far each could move a total down and up, and the odds of that move.

        `place` is where the first answer lies, from 0 at the least value to 1 at the most. Times
        the slip rate, the odds are the chance that the label is a slip: an answer that is rare for
        its verdict is mostly slips from the common one. Labels are compared only with those that
        have the same `top`, the answer with the most value, since that tells decisions apart.
        """
        ways = stakes * (self.first >= 0) * np.array([place, 1 - place])
        group = side + SIDES * np.asarray(top)
        sums = np.array([np.bincount(group, way) for way in ways], float)
        return ways, over(sums[::-1], sums)[:, group]

    def room(
        self,
        stakes: Floats,
        place: Floats,
        side: Ints,
        boot: Bootstrap,
        top: Ints | int = 0,
        moved: Floats | None = None,
    ) -> Room:
        """`stakes` is each label's weight times its span.

        For a score, `moved` is what each check adds. As in `score_errors`, once those terms vary
        more than one unseen slip would make them, the interval already has room for it.
        """
        ways, odds = self.odds(stakes, place, side, top)
        most, expected = (
            _by_side(ways * self.to_come * each, side)[..., None] for each in (1, odds * self.rate)
        )
        down, up = np.minimum(most, expected * rate_draws(boot))
        # One unseen slip weighs what a found one would, but no more than is likely to be there.
        # An item is hard if its true answer is the rare one for its verdict.
        hard = self.hard_rate * np.minimum(odds, over(np.ones(1), odds))
        hidden = ways * np.clip(odds * self.rate, hard, 1) * (self.passed_over > 0)
        likely = _by_side(hidden, side)
        found = over(_by_side(hidden * ways * self.passed_over, side), likely)
        size = over(likely * found, likely + found)
        if moved is not None:
            size /= 1 + over(_by_side(moved[None] ** 2, side), found**2) ** 2
        return Room(up - down, size[..., None] * np.roll(boot.pseudo[:SIDES], 1, axis=1))

    def added(
        self,
        stakes: Floats,
        now: Floats,
        first: Floats | Mask,
        side: Ints,
        pool: Ints,
        boot: Bootstrap,
    ) -> Draws:
        """What to add to a total Σ stakes × place that was drawn as if every label were settled.

        Each label's place is from 0 to 1: as it is `now` (NaN for a tie), and as it was at `first`.
        For a figure that is not linear, a stake is how far the label alone could move it.
        """
        was: Floats = np.asarray(first, np.float64)
        moved = (np.where(np.isnan(now), tie, now) - was for tie in (0, 1, was))
        terms = np.array([stakes * self.extra * each for each in moved])
        sums = np.array([np.bincount(pool, term, len(boot.weights)) for term in terms[:2]], float)
        value = float(terms[2].sum())
        paths = self.room(stakes, was, side, boot).moves()
        paths += np.vstack([boot.draw(sums), np.full(paths[2:].shape, value)])
        return Draws(value, paths, 0, 0)


def rate_draws(boot: Bootstrap) -> Floats:
    """Multiples of the slip rate. A 95% bound that rests on them alone allows for twice it."""
    return np.asarray(np.roll(boot.pseudo[-1], 1) * 2 / 3)


def _weights(chances: Floats, drawn: Mask, answers: Floats | Ints) -> Floats:
    """1/π, scaled so that a group's checks stand for just as many labels as were passed over.

    A group has one first answer and like chances. A small one might have no check, so it is left.
    """
    group = np.unique(1000 * np.ceil(np.log2(chances)) + answers, return_inverse=True)[1]
    others = 1 / chances - 1
    terms = chances, ~drawn, others * drawn
    expected, passed, stood = np.array([np.bincount(group, term) for term in terms], float)
    scale = np.where((expected >= FEWEST_CHECKS) & (stood > 0), over(passed, stood), 1)
    return np.asarray(1 + others * scale[group])


def _not_reviewed(checks: Checks, weights: Floats, gaps: Floats, groups: Floats | Ints) -> Floats:
    """For each label, the part that is left of the other labels that its check stands for.

    People also review labels that the draw passed over. Such a label stands for itself, and its
    slip must not count twice. What is left of a group is the share of those labels that nobody has
    reviewed, and no more slips than the reviews have yet to find.
    Labels count by their chances, which follow their stakes.
    """
    group, undrawn = np.unique(groups, return_inverse=True)[1], checks.chance * ~checks.drawn
    reviewed = checks.done & ~checks.drawn
    terms = undrawn, undrawn * reviewed, gaps * (weights - 1) * checks.drawn, gaps * reviewed
    passed, seen, expected, found = np.array([np.bincount(group, term) for term in terms], float)
    share = np.where(passed > 0, over(seen, passed), seen.sum() / passed.sum())
    return np.asarray(
        np.clip(1 - np.maximum(share, over(found, expected)), 0, 1)[group] * ~reviewed
    )


def _gaps(first: Ints, fraction: Floats | None, answers: Answers) -> Floats:
    scores = answers.scores
    moved = 0 if scores is None or fraction is None else np.nan_to_num(scores.truth) - fraction
    return np.where(first == answers.truth, np.abs(moved).round(9), 1.0)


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
