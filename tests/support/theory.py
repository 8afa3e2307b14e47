"""What large-sample theory says an interval should be, worked out without trueup.

A `Population` has exact shares, and its frames and labels hold those shares exactly. So an
estimate should equal the true figure, and its bounds should lie z standard errors to each side.
"""

from dataclasses import dataclass
from functools import cache
from math import hypot
from statistics import NormalDist

import numpy as np
import pandas as pd

ITEMS = 10_000
# Of the width in theory. The least is over 80% of the most, so no interval that passes would
# still pass if it were 20% narrower.
WIDTHS = (0.9, 1.12)
OFF_CENTRE = 0.12  # of the width


@dataclass(frozen=True)
class Normal:
    """A true figure, and the standard error of its estimate."""

    true: float
    error: float

    def __sub__(self, independent):
        return Normal(self.true - independent.true, hypot(self.error, independent.error))


def assert_matches(found, expected, tail=0.025):
    """`tail` is the chance that each bound is wrong."""
    width = 2 * NormalDist().inv_cdf(1 - tail) * expected.error
    ratio = (found.high - found.low) / width
    assert WIDTHS[0] <= ratio <= WIDTHS[1], f"{found} is {ratio:.2f} times as wide as {expected}"
    for centre in (found.value, (found.low + found.high) / 2):
        assert abs(centre - expected.true) <= OFF_CENTRE * width, f"{found} is off {expected}"


def coin(chance):
    return {1: chance, 0: 1 - chance}


def given(column, if_1, if_0):
    """A column of 0 and 1, whose chance of 1 depends on an earlier one."""
    return lambda row: coin(if_1 if row[column] else if_0)


class Population:
    """Each column is {value: chance}, or a function from the earlier columns to that.

    The columns named truth... are known only from labels. They come last.
    """

    def __init__(self, **columns):
        rows = [{"share": 1.0}]
        for name, chances in columns.items():
            rows = [
                row | {name: value, "share": row["share"] * chance}
                for row in rows
                for value, chance in (chances(row) if callable(chances) else chances).items()
                if chance
            ]
        self.cells = pd.DataFrame(rows)
        self.hidden = [name for name in columns if name.startswith("truth")]
        self.known = [name for name in columns if name not in self.hidden]
        self.cells["stratum"] = self.cells.groupby(self.known, sort=False).ngroup()
        self._column = cache(lambda formula: np.asarray(self.cells.eval(formula), float))

    def items(self, size=ITEMS):
        """The known columns, and an id."""
        frame = _in_proportion(self.cells, size)[[*self.known, "stratum"]]
        return frame.assign(id=frame.index)

    def label(self, frame, chosen):
        """Gives the chosen rows their truths, in a random order within each stratum."""
        frame, rng = frame.assign(**dict.fromkeys(self.hidden, np.nan)), np.random.default_rng(0)
        for stratum, rows in frame[chosen].groupby("stratum").groups.items():
            truths = _in_proportion(self.cells[self.cells.stratum == stratum], len(rows))
            frame.loc[rng.permutation(rows), self.hidden] = truths[self.hidden].to_numpy(float)
        return frame

    def labelled(self, size=ITEMS, every=4):
        frame = self.items(size)
        return self.label(frame, frame.id % every == 0)

    def theory(self, figure, frame, strata="stratum"):
        """`figure` takes E, which gives the mean of a formula of the columns.

        By the delta method, a figure varies like the mean of its influence z. For N items, each
        labelled with chance π, and with m the mean of z in a stratum (Särndal et al. 1992, ch. 9):

            variance = (E[z²] + E[(1/π − 1)(z − m)²]) / N
        """
        cells, shares = self.cells, self.cells.share.to_numpy()

        def at(shares):
            return figure(lambda formula: shares @ self._column(formula))

        true, step = at(shares), 1e-7
        z = np.array([at(shares + step * (one - shares)) - true for one in np.eye(len(cells))])
        z /= step
        groups = cells.groupby(cells.eval(strata)).ngroup().to_numpy()
        m = (np.bincount(groups, shares * z) / np.bincount(groups, shares))[groups]
        chance = frame[self.hidden].notna().all(axis=1).groupby(frame.stratum).mean()
        odds = 1 / cells.stratum.map(chance).to_numpy() - 1
        return Normal(true, np.sqrt(shares @ (z**2 + odds * (z - m) ** 2) / len(frame)))


def _in_proportion(cells, size):
    ends = np.round(cells.share.cumsum() / cells.share.sum() * size).astype(int)
    return cells.loc[cells.index.repeat(np.diff(ends, prepend=0))].reset_index(drop=True)
