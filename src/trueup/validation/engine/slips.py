"""What second opinions add to a total. A label has a first answer a, and a chance π of a check.

    Σ_labels w f(truth as it stands) + Σ_checked w (1/π − 1) (f(settled) − f(a))

estimates the total with every label settled. The interval also has room for two kinds of slip that
no check has shown: on labels whose checks are still to come, and on those that a draw passed over.
"""

from dataclasses import dataclass

import numpy as np

from trueup.validation.engine.bootstrap import Bootstrap
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.paths import SIDES, by_side, over
from trueup.validation.table.checks import Checks
from trueup.validation.table.columns import Answers, Floats, Ints, Mask

FEWEST_CHECKS = 4


def moves(room: Floats) -> Floats:
    """What `Slips.room` adds to `Draws.paths`: of each side, or of a total if it is summed."""
    net, down, up = room
    return np.array([np.minimum(net, 0) - down, np.maximum(net, 0) + up, 0 * net, 0 * net])


@dataclass(frozen=True)
class Slips:
    """Each array has a value for every item."""

    first: Ints  # as `Totals.truth`
    fraction: Floats  # as `Totals.fraction`; 0 unless it is a score
    extra: Floats  # 1/π − 1 where the check is done: the other labels that it stands for
    to_come: Floats  # 1/π where the check is waiting, and 1 where the label has no chance yet
    passed_over: Floats  # 1/π where the label was not drawn
    rate: Floats
    gaps: Floats  # how far its check moved the label: by 1, or by a share of a score's scale

    @classmethod
    def of(cls, checks: Checks, answers: Answers) -> "Slips":
        now = np.nan_to_num(answers.scores.truth) if answers.scores else np.zeros(len(checks.done))
        first, fraction, stands = answers.truth.copy(), now.copy(), checks.done.copy()
        for row in np.flatnonzero(checks.done):
            if found := answers.read(checks.first[row]):
                first[row], fraction[row] = found
            else:  # no label has that answer now, so the check stands for no other
                stands[row] = False
        gaps = np.where(first == answers.truth, np.abs(now - fraction).round(9), 1.0)
        weight, rows = np.ones(len(first)), np.flatnonzero(offered := ~np.isnan(checks.chance))
        kinds = first[rows] + fraction[rows].round(1) / 2
        weight[rows] = _weights(checks.chance[rows], checks.drawn[rows], kinds)
        if (checks.done & ~checks.drawn).any():
            groups = SIDES * 100 * kinds + answers.side[rows]
            left = _not_reviewed(checks.take(rows), weight[rows], gaps[rows], groups)
            weight[rows] = 1 + (weight[rows] - 1) * left
        to_come = weight * ~checks.done * (checks.drawn | ~offered)
        passed_over = weight * (offered & ~checks.drawn & ~checks.done)
        extra = (weight - 1) * stands
        return cls(first, fraction, extra, to_come, passed_over, checks.slip_rate, gaps)

    def take(self, rows: Ints) -> "Slips":
        return Slips(**{name: each[rows] for name, each in vars(self).items()})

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
    ) -> Floats:
        """3 x sides x draws: how far unseen slips may move a total. First those still to come, with
        a sign, since the two directions cancel; then those passed over, downward and upward.

        `stakes` is each label's weight times its span.

        For a score, `moved` is what each check adds. As in `draw_paths`, once those terms vary
        more than one unseen slip would make them, the interval already has room for it.
        """
        ways, odds = self.odds(stakes, place, side, top)
        most, expected = (
            by_side(side, ways * self.to_come * each)[..., None] for each in (1, odds * self.rate)
        )
        down, up = np.minimum(most, expected * rate_draws(boot))
        # One unseen slip weighs what a found one would, but no more than is likely to be there.
        # An item is hard if its true answer is the rare one for its verdict.
        hard = self.hard_rate * np.minimum(odds, over(np.ones(1), odds))
        hidden = ways * np.clip(odds * self.rate, hard, 1) * (self.passed_over > 0)
        likely = by_side(side, hidden)
        found = over(by_side(side, hidden * ways * self.passed_over), likely)
        size = over(likely * found, likely + found)
        if moved is not None:
            size /= 1 + over(by_side(side, [moved**2]), found**2) ** 2
        return np.array([up - down, *size[..., None] * np.roll(boot.pseudo[:SIDES], 1, axis=1)])

    def added(
        self,
        stakes: Floats,
        now: Floats,
        first: Floats | Mask,
        side: Ints,
        rows: Ints,
        boot: Bootstrap,
    ) -> Draws:
        """What to add to a total Σ stakes × place that was drawn as if every label were settled.

        Each label's place is from 0 to 1: as it is `now` (NaN for a tie), and as it was at `first`.
        For a figure that is not linear, a stake is how far the label alone could move it.
        `rows` are the labels' in `boot`.
        """
        was: Floats = np.asarray(first, np.float64)
        moved = (np.where(np.isnan(now), tie, now) - was for tie in (0, 1, was))
        low, high, likely = (stakes * self.extra * each for each in moved)
        value, paths = float(likely.sum()), moves(self.room(stakes, was, side, boot).sum(axis=1))
        paths += np.vstack([boot.resample([low, high], rows), np.full(paths[2:].shape, value)])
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
