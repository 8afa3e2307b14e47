"""Which of many differences are settled, with one error rate for all of them together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from math import ceil

import numpy as np

from trueup.validation.compare.runs import BETTER, DEPENDS, OPEN, SAME, WORSE
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import TAIL, LabelSource, labels_to_settle, roughly
from trueup.validation.table.columns import Floats, Ints, Mask

Two = tuple[int, int]


class Order:
    """What is known of the order of `count` things.

    `ends` has a minus b for each a < b, at every price that matters. Below 0, a is ahead. The best
    place is 1 plus those surely ahead, and the worst is the last less those surely behind (Mogstad,
    Romano, Shaikh and Wilhelm 2024). So all the ranges hold whenever all the verdicts do.
    """

    def __init__(self, ends: Mapping[Two, Sequence[Draws]], count: int, error: float) -> None:
        signs, self.factor = settled_together([end for own in ends.values() for end in own], error)
        found = iter(signs.tolist())
        self.ends = ends
        self.signs = {pair: set(islice(found, len(own))) for pair, own in ends.items()}
        ahead = np.zeros((count, count), bool)
        for (a, b), own in self.signs.items():
            ahead[a, b], ahead[b, a] = own == {-1}, own == {1}
        self.ahead = implied(ahead)

    def places(self) -> list[Two]:
        lows, highs = 1 + self.ahead.sum(axis=0), len(self.ahead) - self.ahead.sum(axis=1)
        return list(zip(lows.tolist(), highs.tolist(), strict=True))

    def verdict(self, a: int, b: int) -> str:
        if self.ahead[a, b] or self.ahead[b, a]:
            return BETTER if self.ahead[a, b] else WORSE
        if all(end.value == 0 and end.bounds(TAIL) == (0, 0) for end in self.ends[a, b]):
            return SAME
        return DEPENDS if self.signs[a, b] == {-1, 1} else OPEN

    def labels_needed(
        self, sources: Sequence[LabelSource], used: Callable[[Two], Sequence[int]]
    ) -> dict[Two, int]:
        """For each open pair that labels are likely to settle: the size of the round that would.

        A pair rests on the sources that it has `used`. Those of all open pairs share a round.
        """
        pairs = {pair: [*used(pair)] for pair in self.ends if self.verdict(*pair) == OPEN}
        sizes, needed = np.array(sources), {}
        shared, most, _ = sizes[sorted({i for own in pairs.values() for i in own})].sum(axis=0)
        for pair, own in pairs.items():
            labels, items, _ = sizes[own].sum(axis=0)
            ends = (_stretched(end, self.factor) for end in self.ends[pair])
            counts = [labels_to_settle(end, labels, items=items) for end in ends]
            if None not in counts and (more := max(filter(None, counts), default=0)):
                needed[pair] = min(roughly(ceil(more * shared / labels)), int(most - shared))
        return needed


def _stretched(draws: Draws, factor: float) -> Draws:
    if not draws.supported:
        return draws
    centre = np.nanmedian(draws.paths, axis=1, keepdims=True)
    return replace(draws, paths=centre + factor * (draws.paths - centre))


def settled_together(differences: Sequence[Draws], error: float) -> tuple[Ints, float]:
    """1 for each difference that is above 0, -1 for one below, and 0 for one that is still open.
    Then the factor by which the open ones were stretched.

    The chance of any wrong sign is `error`. This is step-down max-t on the joint draws (Westfall
    and Young 1993): all open intervals are stretched by the one factor at which they hold together,
    those that then exclude 0 are settled, and the rest are tried again. No interval ever shrinks,
    so nothing is settled here that would be open on its own.
    """
    signs = np.zeros(len(differences), np.intp)
    open_ = np.flatnonzero([each.supported for each in differences])
    needed = np.zeros((len(differences), 2))
    strays, factor = {}, 1.0
    for i in open_.tolist():
        needed[i], paths = zip(*map(_stretches, (differences[i], -differences[i])), strict=True)
        strays[i] = np.maximum(*paths)
    while len(open_):
        factor = 1.0
        if len(open_) > 1 or error < 2 * TAIL:
            worst = np.max([strays[i] for i in open_.tolist()], axis=0)
            factor = max(float(np.quantile(worst, 1 - error, method="higher")), factor)
        above, below = (needed[open_] > factor).T
        if not (above | below).any():
            break
        signs[open_] = above.astype(np.intp) - below
        open_ = open_[signs[open_] == 0]
    return signs, factor


def _stretches(draws: Draws) -> tuple[float, Floats]:
    """How far the lower half of the interval must be stretched to reach 0, and each draw."""
    path = np.fmax(draws.low, draws.least)
    bound = draws.bounds(TAIL)[0]
    centre = max(min(float(np.median(path)), draws.value), bound)
    if centre == bound:  # known exactly, or at the end of what is possible
        return (np.inf if bound > 0 else 0.0), np.zeros(len(path))
    return centre / (centre - bound), (centre - path) / (centre - bound)


def implied(ahead: Mask) -> Mask:
    """`ahead[a, b]`, and all that follows from it: a is ahead of c if b is.

    >>> implied(np.array([[0, 1, 0], [0, 0, 1], [0, 0, 0]], bool))[0]
    array([False,  True,  True])
    """
    ahead = ahead.copy()
    for middle in range(len(ahead)):
        ahead |= ahead[:, [middle]] & ahead[[middle]]
    return ahead
