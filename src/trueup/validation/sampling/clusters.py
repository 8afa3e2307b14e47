"""Drawing clusters whole, so that each drawn cluster's own truth becomes known."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from trueup.core.errors import InputError
from trueup.validation.sampling.aims import SampleAim
from trueup.validation.sampling.systematic import draw, inclusions, line_up
from trueup.validation.table.columns import Floats, Ints
from trueup.validation.table.sample import Sample
from trueup.validation.table.sample_columns import allowed_gap
from trueup.validation.table.trials import read_trials

FEWEST_TASKS = 10


def for_trials(aims: Sequence[SampleAim], clusters: Ints | None, so_far: Sample, n: int) -> bool:
    """Whether a round of `n` draws tasks whole, as pass@k and pass^k need.

    Unless the user named the trials, it does so only where the rate would not lose much by it.
    """
    found = [each for aim in aims if (each := read_trials(aim.spec.trials, clusters))]
    if clusters is None or not found:
        return False
    sizes = np.bincount(clusters)
    enough = n >= FEWEST_TASKS * sizes.mean() and np.ptp(sizes) < allowed_gap(n / 2)
    return any(each.asked for each in found) or bool(enough and not so_far.judged)


def draw_clusters(
    clusters: Ints, chances: Floats, guess: Ints, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Each item's inclusion, and the drawn items in the order to label them: cluster by cluster.

    `chances` are the inclusions that would suit single items. Their root mean square suits a
    cluster, and as many clusters are drawn as give about the same number of items.
    """
    _, member, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    need = np.sqrt(np.bincount(member, chances**2) / sizes)
    count = round(chances.sum() * need.sum() / (need @ sizes))
    own = inclusions(need, max(count, 1))
    _check_sizes(sizes[own < 1], float(own @ sizes))
    guesses = (np.bincount(member, guess) / sizes).astype(np.intp)
    order = line_up([sizes, guesses], len(sizes), rng)
    drawn = order[draw(own[order], rng)]
    place = np.zeros(len(sizes), np.intp)
    place[drawn] = rng.permutation(len(drawn)) + 1
    items = rng.permutation(np.flatnonzero(place[member]))
    return own[member], items[np.argsort(place[member[items]], kind="stable")]


def _check_sizes(sizes: Ints, expected: float) -> None:
    """In a draw sorted by size, the number of items is off by at most the range of the sizes."""
    if len(sizes) and np.ptp(sizes) > allowed_gap(expected):
        enough = max(expected, 1)
        while np.ptp(sizes) > allowed_gap(enough):
            enough *= 1.1
        raise InputError(
            f"the clusters have from {sizes.min():,} to {sizes.max():,} items, which is too uneven "
            f"for a sample of this size. Sample {ceil(enough + sizes.max()):,} items or more, "
            "or leave out `whole_clusters` (--whole-clusters) and `trials`."
        )
