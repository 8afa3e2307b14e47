"""Which of many differences are settled, with one error rate for all of them together."""

from collections.abc import Sequence

import numpy as np

from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import TAIL
from trueup.validation.table.columns import Floats, Ints, Mask


def settled_together(differences: Sequence[Draws], error: float) -> Ints:
    """1 for each difference that is above 0, -1 for one below, and 0 for one that is still open.

    The chance of any wrong sign is `error`. This is step-down max-t on the joint draws (Westfall
    and Young 1993): all open intervals are stretched by the one factor at which they hold together,
    those that then exclude 0 are settled, and the rest are tried again. No interval ever shrinks,
    so nothing is settled here that would be open on its own.
    """
    signs = np.zeros(len(differences), np.intp)
    open_ = np.flatnonzero([each.supported for each in differences])
    needed = np.zeros((len(differences), 2))
    strays = {}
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
    return signs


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
