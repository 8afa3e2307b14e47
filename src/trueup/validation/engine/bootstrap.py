"""The random weights behind every interval: one exponential weight for each cluster or item."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from trueup.core.errors import InputError
from trueup.validation.table.columns import Floats, Ints

DRAWS = 2000
# Past these counts, units are pooled at random and a pool shares one weight. That leaves every
# variance right on average (the method of random groups), and the cost of a draw stops growing.
LABELLED_POOLS = 2048
OTHER_POOLS = 256
PSEUDO_LABELS = 4


@dataclass(frozen=True)
class Bootstrap:
    """The weights as one run sees them. Runs that share `weights` have joint draws."""

    weights: NDArray[np.float32]  # pools x draws; those that hold labels come first
    labelled: int  # how many pools hold labels
    pool: Ints  # of each item
    rescale: Floats  # for each draw: the run's size over its drawn size
    pseudo: Floats  # PSEUDO_LABELS x draws: the weight of an error not yet seen
    repeat: Floats  # the same, in the other half of the draws: of one more label like those seen
    seed: int

    @property
    def count(self) -> int:
        """Of the draws."""
        return len(self.rescale)

    def resample(self, terms: Iterable[Floats], rows: Ints | slice = slice(None)) -> Floats:
        """Terms x draws: the weighted sum of each term, which has a value for each of `rows`."""
        pool = self.pool[rows]
        return self.draw(np.array([np.bincount(pool, t, self.labelled) for t in terms], float))

    def draw(self, sums: Floats) -> Floats:
        """Rows of sums by pool (or by labelled pool) -> rows of weighted sums by draw."""
        unit = np.abs(sums).max(axis=1, keepdims=True, initial=1e-300)  # keeps float32 in range
        drawn = (sums / unit).astype(np.float32) @ self.weights[: sums.shape[1]]
        return np.asarray(drawn * unit)

    def expanded(self, expansion: Floats) -> "Bootstrap":
        """For items that each stand for this many: every draw is still scaled to the run's size."""
        return replace(self, rescale=len(expansion) / self.resample([expansion])[0])

    def grouped(self, units: Ints) -> "Bootstrap":
        """For a table whose rows are these units of the items. Each takes its items' weight."""
        pool = np.zeros(int(units.max()) + 1, np.intp)
        pool[units] = self.pool
        return replace(self, pool=pool, labelled=len(self.weights)).expanded(np.ones(len(pool)))


def bootstraps(
    units: Sequence[Ints],
    labelled: Sequence[Ints],
    seed: int,
    draws: int = DRAWS,
) -> list[Bootstrap]:
    """Weights for runs whose items belong to `units`, numbered in common, with these labelled rows.

    The error not yet seen enters half the draws (the mid-p idea).
    """
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    count = max(int(run.max()) for run in units) + 1
    held = np.unique(np.concatenate([run[rows] for run, rows in zip(units, labelled, strict=True)]))
    first, rest = min(len(held), LABELLED_POOLS), min(count - len(held), OTHER_POOLS)
    others, places, weights, orders = _random(seed, count, len(held), len(units), draws)
    if others is not None:
        pools = first + others
    else:
        pools = np.zeros(count, np.int64)
        pools[np.setdiff1d(np.arange(count), held, assume_unique=True)] = first + np.arange(rest)
    pools[held] = places % LABELLED_POOLS
    # Evenly spaced quantiles, shuffled: a bound that rests on this weight alone has no noise.
    quantiles = (np.arange(draws) + 0.5) / draws
    unseen = np.maximum(-np.log(2 * quantiles), 0)
    made = []
    for run, order in zip(units, orders, strict=True):
        pool = pools[run]
        size = np.bincount(pool, minlength=len(weights)).astype(np.float32) @ weights
        pseudo, repeat = unseen[order], unseen[::-1][order]
        made.append(
            Bootstrap(weights, first, pool, len(run) / size.astype(float), pseudo, repeat, seed)
        )
    return made


@lru_cache(maxsize=2)  # a history has many runs of one size, with labels or without
def _random(
    seed: int, count: int, held: int, runs: int, draws: int
) -> tuple[Ints | None, Ints, NDArray[np.float32], list[Ints]]:
    """The other units' pools if they must share, the labelled units' order, the weights, and each
    run's order of the unseen error."""
    # A stream of its own: `sample` is often given the same seed.
    rng = np.random.default_rng([seed, 0xB007])
    others = rng.integers(OTHER_POOLS, size=count) if count - held > OTHER_POOLS else None
    places = rng.permutation(held)
    pools = min(held, LABELLED_POOLS) + min(count - held, OTHER_POOLS)
    weights = rng.standard_exponential((pools, draws), dtype=np.float32)
    weights.flags.writeable = False
    in_order = np.tile(np.arange(draws), (PSEUDO_LABELS, 1))
    return others, places, weights, [rng.permuted(in_order, axis=1) for _ in range(runs)]
