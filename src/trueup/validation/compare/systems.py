"""The systems that a pair question compares, in the order of their ratings."""

from collections.abc import Iterator
from itertools import combinations
from math import nan

import numpy as np

from trueup.core.errors import InputError
from trueup.core.results import LEVEL, Estimate
from trueup.validation.compare.places import Order
from trueup.validation.compare.ranks import Pair, Rank, RankedRuns
from trueup.validation.compare.runs import check_better
from trueup.validation.engine import bradley_terry
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.labels_needed import LabelSource
from trueup.validation.engine.ratings import RATING, WIN_RATE, Ratings


def rank_systems(run: Analysis, better: str | None = None, on: str | None = None) -> RankedRuns:
    check_better(better)
    if on not in (None, "rating"):
        raise InputError("systems are ranked by their rating. Leave out `on` (--on).")
    ratings, sign = run.ratings(None), 1 if better == "lower" else -1
    systems = np.lexsort((sign * ratings.theta, ratings.group, ~ratings.rated)).tolist()
    names = [ratings.systems.names[each] for each in systems]
    pairs = combinations(range(len(names)), 2)
    gaps = {(a, b): ratings.gap(systems[a], systems[b]) for a, b in pairs}
    order = Order({pair: [gap * sign] for pair, gap in gaps.items()}, len(names), 1 - LEVEL)
    needed = order.labels_needed([LabelSource(run.labels, run.items)], lambda pair: [0])

    def rank(place: int, low: int, high: int) -> Rank:
        system, name = systems[place], names[place]
        rows = np.flatnonzero(ratings.systems.plays(system))
        labels = int(ratings.labelled[rows].sum())
        return Rank(
            name=name,
            items=len(rows),
            labels=labels,
            unresolved=int(np.isin(run.design.rows, rows).sum()) - labels,
            sampling=run.scheme,
            not_sampled=int((run.design.typical[rows] == 0).sum()),
            low=low,
            high=high,
            place=Estimate(
                min(max(place + 1, low), high) if ratings.rated[system] else nan, low, high
            ),
            rating=run.draws(RATING + name).estimate(),
            win_rate=run.draws(WIN_RATE + name).estimate(),
        )

    return RankedRuns(
        on="rating",
        better=better or "higher",
        positive=run.answers.positives,
        unit=None,
        contested=False,
        ranks=tuple(rank(place, *ends) for place, ends in enumerate(order.places())),
        pairs=tuple(
            Pair(names[a], names[b], order.verdict(a, b), needed.get((a, b)), rating=gap.estimate())
            for (a, b), gap in gaps.items()
        ),
        notes=tuple(unconnected(ratings)),
    )


def unconnected(ratings: Ratings) -> Iterator[str]:
    """Why some systems have no rating."""
    if ratings.rated.all() or not ratings.run.labels:
        return
    systems = ratings.systems
    names, group = (
        np.array(systems.names),
        bradley_terry.groups(systems.between(ratings.counted * 1.0)),
    )
    reached = group == group[ratings.rated.argmax()]
    for apart, cause, fix in (
        (~reached, "comparisons", "Add pairs that set them against the other systems"),
        (reached & ~ratings.rated, "labelled comparisons", "Label more"),
    ):
        if apart.any():
            yield (
                f"The {cause} do not connect all the systems, so these have no rating, and could "
                f"be above or below the others: {', '.join(names[apart])}. {fix}."
            )
