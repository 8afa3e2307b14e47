"""Drawing clusters whole, so that each drawn cluster's own truth becomes known."""

from collections.abc import Iterable, Sequence
from math import ceil

import numpy as np

from trueup.core.errors import InputError
from trueup.validation.sampling.aims import SampleAim
from trueup.validation.sampling.systematic import draw, inclusions, line_up
from trueup.validation.table.columns import Floats, Ints
from trueup.validation.table.sample import Sample
from trueup.validation.table.sample_columns import allowed_gap
from trueup.validation.table.trials import Trials

MOST_TRIALS = 10  # of a task that is drawn whole without being asked


def for_trials(trials: Iterable[Trials | None], clusters: Ints | None, so_far: Sample) -> bool:
    """Whether tasks are drawn whole, as pass@k and pass^k need.

    Unless the user named the trials, they are only where the rate would not lose much by it.
    """
    if clusters is None or not (found := list(filter(None, trials))):
        return False
    cheap = np.bincount(clusters).max() <= MOST_TRIALS and not so_far.judged
    return bool(cheap or any(each.asked for each in found))


def by_task(
    rows: Ints, aims: Sequence[SampleAim], clusters: Ints | None, rng: np.random.Generator
) -> Ints:
    """Criteria are labelled task by task. The tasks are shuffled, so any first part is a sample."""
    if clusters is None or not any(aim.spec.points is not None for aim in aims):
        return rows
    return rows[np.argsort(rng.permutation(clusters.max() + 1)[clusters[rows]], kind="stable")]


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
    guesses = (np.bincount(member, guess) / sizes).astype(np.intp)
    order = line_up([sizes, guesses], len(sizes), rng)
    drawn = order[draw(own[order], rng)]
    place = np.zeros(len(sizes), np.intp)
    place[drawn] = rng.permutation(len(drawn)) + 1
    items = rng.permutation(np.flatnonzero(place[member]))
    return own[member], items[np.argsort(place[member[items]], kind="stable")]


def check_sizes(clusters: Ints, chances: Floats) -> None:
    """In a draw sorted by size, the number of items is off by at most the range of the sizes."""
    sizes, expected = np.unique(clusters[chances < 1], return_counts=True)[1], float(chances.sum())
    if len(sizes) and np.ptp(sizes) > allowed_gap(expected):
        enough = max(expected, 1)
        while np.ptp(sizes) > allowed_gap(enough):
            enough *= 1.1
        raise InputError(
            f"the clusters have from {sizes.min():,} to {sizes.max():,} items, which is too uneven "
            f"for a sample of this size. Sample {ceil(enough + sizes.max()):,} items or more, "
            "or leave out `whole_clusters` (--whole-clusters) and `trials`."
        )
