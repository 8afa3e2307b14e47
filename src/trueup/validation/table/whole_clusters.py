"""The design of a sample of clusters, found from the rounds that drew their items.

A round drew clusters whole if the items that it could draw have one inclusion in each cluster, and
it took all or none of them. That is also true of clusters that were chosen at random elsewhere.
"""

import numpy as np

from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.table.rounds import Rounds
from trueup.validation.table.weights import Design, PooledRun


def units_of(design: Design, clusters: Ints) -> Ints:
    """Each item's cluster, numbered from 0. In a pool, each run's clusters are its own."""
    units, count = np.zeros(len(clusters), np.intp), 0
    for run in _runs(design):
        found, own = np.unique(clusters[run.rows], return_inverse=True)
        units[run.rows], count = count + own, count + len(found)
    return units


def recurring(units: Ints, clusters: Ints | None) -> Ints | None:
    """Each unit's cluster, if in a pool some cluster is a unit of several runs."""
    found = np.zeros(int(units.max()) + 1, np.intp)
    found[units] = units if clusters is None else clusters
    return found if found.max() + 1 < len(found) else None


def cluster_design(design: Design, units: Ints) -> Design | None:
    """A design whose rows are the `units`. None if a run has labels, but no whole cluster's."""
    reached = np.zeros(int(units.max()) + 1, bool)
    weighed = np.zeros((3, len(reached)))
    for run in _runs(design):
        if not len(run.design.rows):
            continue
        places, own = np.unique(units[run.rows], return_inverse=True)
        rounds, done = _whole_rounds(run.design, own)
        if not done.any():
            return None
        reached[places], weighed[:, places] = done, rounds.weigh(done)
    rows, (weights, typical, largest) = np.flatnonzero(reached), weighed
    if reached.all():
        return Design("all", rows, *np.ones((3, len(rows))))
    return Design("inclusion", rows, weights[rows], typical, largest) if len(rows) else None


def drawn_whole(design: Design, units: Ints) -> bool:
    """Whether some round, perhaps another run's, took all that it could of the clusters it drew."""
    for run in _runs(design):
        unit = units[run.rows]
        if (rounds := run.design.drawn) is None:
            continue
        for number, inclusion in enumerate(rounds.inclusion, 1):
            drawn = rounds.number == number
            left = unit[(inclusion > 0) & (rounds.number == 0)]
            if drawn.sum() > len(set(unit[drawn])) and not np.isin(left, unit[drawn]).any():
                return True
    return False


def _runs(design: Design) -> tuple[PooledRun, ...]:
    return design.runs or (PooledRun("", np.arange(len(design.typical)), design),)


def _whole_rounds(design: Design, units: Ints) -> tuple[Rounds, Mask]:
    """The rounds that drew clusters whole, and the clusters that people have come to the end of.

    A cluster that is half done is left out even if its truth is known by now: those that are
    known early are not a random part.
    """
    sizes, reached = np.bincount(units), np.zeros(len(units), bool)
    reached[design.rows] = True
    found, done = Rounds.none(len(sizes)), np.zeros(len(sizes), bool)
    items = design.drawn
    if design.scheme in ("random", "all"):
        items = Rounds.none(len(units)).add_imported(reached)
    if items is None:
        return found, done
    for number, inclusion in enumerate(items.inclusion, 1):
        own, earlier = items.number == number, (items.number > 0) & (items.number < number)
        if items.carried and not np.isnan(items.carried.wear[own]).all():
            continue  # another run's round knew nothing of the items that have changed
        if (chance := _chances(units, np.where(earlier, 0, inclusion), own)) is None:
            continue
        left = found.number == 0
        drawn, chance = left & (np.bincount(units, own) > 0), chance * left
        if not drawn.any():
            continue
        if np.ptp(chance[chance > 0]) == 0:  # an import's share of the items is not that of these
            chance[chance > 0] = drawn.sum() / np.count_nonzero(chance)
        finished = drawn & (np.bincount(units, own & ~reached) == 0)
        # A cluster whose items were all drawn singly before is certain to be in this round. If the
        # round is half done, the same share of those counts.
        certain = left & (np.bincount(units, earlier) == sizes)
        counts = np.random.default_rng(number).random(len(sizes)) < finished.sum() / drawn.sum()
        done |= finished | (certain & counts)
        found = found.add(np.where(certain, 1, chance), np.flatnonzero(drawn | certain))
    return found, done


def _chances(units: Ints, inclusion: Floats, drawn: Mask) -> Floats | None:
    """Each cluster's inclusion in one round, or None if the round drew single items."""
    eligible, chance = inclusion > 0, np.zeros(int(units.max()) + 1)
    np.maximum.at(chance, units, inclusion)
    even = np.allclose(inclusion[eligible], chance[units[eligible]])
    whole = (drawn == (np.bincount(units, drawn) > 0)[units])[eligible].all()
    return chance if even and whole else None
