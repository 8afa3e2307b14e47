"""How large the error not yet seen is, where the truth is a score.

A wrong answer is wrong all the way, but most errors in a score are small. While the labels' errors
are too small to hide one that goes to the end of the scale, the pseudo-label goes that far: a score
that is nearly always at the top needs it. Once they vary more than one such error would make them,
the interval already has room for one, and the pseudo-label shrinks to the size of the errors seen.
"""

import numpy as np

from trueup.validation.table.columns import Floats, Ints


def moments(errors: Floats, stakes: Floats, side: Ints, sides: int) -> Floats:
    """Σ e² of the errors downward and upward, then Σ |e|³ likewise: 4 x sides.

    What the errors share is corrected for, and so is no part of how they vary.
    """
    shared = np.bincount(side, errors, sides) / np.maximum(np.bincount(side, stakes, sides), 1e-300)
    errors = errors - stakes * shared[side]
    ways = np.maximum([-errors, errors], 0)
    return np.array([np.bincount(side, way**p, sides) for p in (2, 3) for way in ways], float)


def sizes(moments: Floats, largest: Floats) -> tuple[Floats, Floats]:
    """For each bound, as shares of the `largest` error in each direction: the size of the
    pseudo-label that goes toward it, and of the one that pulls back."""
    squares, cubes, largest = moments[:2], moments[2:], np.maximum(largest, 1e-50)
    seen = np.minimum(cubes / np.maximum(squares, 1e-200) / largest, 1)
    doubt = 1 / (1 + (squares.sum(axis=0) / largest**2) ** 2)  # a half, at one such error's worth
    return seen + (1 - seen) * doubt, seen[::-1]
