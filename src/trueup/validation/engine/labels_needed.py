"""How many more labels would put a figure clearly on one side of a threshold."""

from collections.abc import Sequence
from math import inf, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from trueup.core.results import LEVEL
from trueup.validation.engine.draws import SETTLED_HIGH, SETTLED_LOW, Draws
from trueup.validation.table.checks import CAUTIOUS
from trueup.validation.table.columns import Floats

TAIL = (1 - LEVEL) / 2
POWER = 0.8  # the chance that the labels settle it, if the figure is where it now seems to be
MOST_LABELS = 10**6
# Labels that miss the judge's errors give an interval that is both narrow and off. Stopping as soon
# as it is narrow enough would favour those, so a margin takes this many more.
SPARE = 30
# Second and third answers, as a share of the labels: for annotators who have proved reliable,
# until a slip is found, and once slips are as common as the cautious rate.
FEWEST, AT_FIRST, MOST = 0.06, 0.12, 0.30
SLIP = 0.25  # a score that its check moves by this much of the scale was a slip


class LabelSource(NamedTuple):
    """A run whose labels a figure rests on."""

    labels: int
    items: float = inf
    noise: float = 1.0  # its part of the figure's variance, on any scale


def side_of(draws: Draws, threshold: float = 0.0, tail: float = TAIL) -> int:
    """1 if the figure is clearly above the threshold, -1 if clearly below, else 0."""
    low, high = draws.bounds(tail)
    return (low > threshold) - (high < threshold)


def labels_to_settle(
    draws: Draws, labels: int, threshold: float = 0.0, tail: float = TAIL, items: float = inf
) -> int | None:
    """Further labels: 0 if it is settled, None if no number of them is likely to settle it."""
    needed = labels_by_source(draws, [LabelSource(labels, items)], threshold, tail)
    return None if needed is None else needed[0]


def labels_by_source(
    draws: Draws, sources: Sequence[LabelSource], threshold: float = 0.0, tail: float = TAIL
) -> list[int] | None:
    """The same for a figure that rests on several runs, shared out so that the sum is least.

    The room that skips leave stays, as does the traffic's variance. The rest falls as
    1/labels - 1/items, so each run gets labels in proportion to one label's noise (Neyman).
    """
    if side_of(draws, threshold, tail):
        return [0] * len(sources)
    have, items, noise = np.array(sources, float).T
    if not (draws.supported and have.all() and noise.sum() > 0):
        return None
    if draws.value < threshold:
        draws, threshold = -draws, -threshold
    centre, floor, scarce = _lower_bound(draws, tail)
    drift = NormalDist().inv_cdf(POWER) / NormalDist().inv_cdf(1 - tail)

    shares = np.sqrt(noise * have) + 1e-300
    steps = np.geomspace((have / shares).min(), MOST_LABELS / shares.max(), 1000)[:, None]
    totals = np.ceil(np.clip(steps * shares, have, np.maximum(items, have)))
    open_ = items > have
    left = np.divide(
        1 / totals - 1 / items, 1 / have - 1 / items, out=np.ones_like(totals), where=open_
    ) @ (noise / noise.sum())
    left = left.clip(0, 1)
    # The new labels will also move the estimate, by the part of its noise that they replace.
    reach = np.sqrt(floor + scarce * left) + drift * np.sqrt(scarce * left * (1 - left))
    enough = np.flatnonzero((reach < centre - threshold) & (totals > have).any(axis=1))
    return [int(n) for n in totals[enough[0]] - have] if len(enough) else None


def labels_left(
    draws: Draws, sources: Sequence[LabelSource], threshold: float = 0.0, tail: float = TAIL
) -> list[int] | None:
    """Every item that has no label, or None if even those labels would leave the figure open.

    This is for a figure whose present estimate is too near the threshold to plan on. More labels
    also move the estimate, and may move it anywhere within its present interval.
    """
    left = [source.items - source.labels for source in sources]
    if not (draws.supported and 0 < sum(left) < inf and all(each.labels for each in sources)):
        return None
    for figure, edge in ((draws, threshold), (-draws, -threshold)):
        centre, floor, scarce = _lower_bound(figure, tail)
        if centre + sqrt(scarce) - sqrt(floor) > edge:
            return [int(count) for count in left]
    return None


def chance_to_settle(draws: Draws, threshold: float = 0.0, tail: float = TAIL) -> float:
    """About how likely it is that a label on every item would put the figure on one side."""
    chance, z = 0.0, NormalDist().inv_cdf(1 - tail)
    for figure, edge in ((draws, threshold), (-draws, -threshold)):
        centre, floor, _ = _lower_bound(figure, tail)
        # The estimate can move toward this side as far as its other bound.
        spread = sqrt(_lower_bound(-figure, tail)[2]) / z
        chance += NormalDist(centre - sqrt(floor), spread or 1e-300).cdf(edge)
    return 2 - chance


def within_margin(draws: Draws, margin: float) -> bool:
    low, high = draws.bounds(TAIL)
    return draws.supported and (high - low) / 2 <= margin


def labels_for_margin(draws: Draws, labels: int, items: int, margin: float) -> int | None:
    """Further labels to have this half-width with `SPARE` labels over. None if all would not do."""
    reached = within_margin(draws, margin)
    traffic, scarce = noise(draws)
    room = max(margin - skip_room(draws), 0) ** 2 - traffic
    if room <= 0 or labels >= items:
        return 0 if reached else None
    total = 1 / (1 / items + (1 / labels - 1 / items) * room / max(scarce, 1e-300))
    return max(min(round(total) + SPARE, items) - labels, 0 if reached else 1)


def _lower_bound(draws: Draws, tail: float) -> tuple[float, float, float]:
    """The estimate with skips at their lowest, and its squared distance to the lower bound in two
    parts: that which stays with every item labelled, and that which labels remove."""
    centre = min(float(np.nanmedian(draws.paths[SETTLED_LOW])), draws.value)
    floor = max(centre - draws.floor(tail)[0], 0) ** 2
    return centre, floor, max(max(centre - draws.bounds(tail)[0], 0) ** 2 - floor, 0)


def roughly(labels: int) -> int:
    """Rounded up to two digits, which is all that such a forecast is good for.

    >>> roughly(87), roughly(404), roughly(1100)
    (87, 410, 1100)
    """
    return labels + -labels % int(10 ** max(len(str(labels)) - 2, 0))


def skip_room(draws: Draws) -> float:
    """Half the width that skips, and items that no label covers, add to an interval."""
    gap = draws.paths[SETTLED_HIGH] - draws.paths[SETTLED_LOW]
    return max(float(np.nanmean(gap)) / 2, 0.0) if draws.supported else 0.0


def noise(draws: Draws) -> tuple[float, float]:
    """A squared half-width in two parts: the traffic's, and that which more labels would remove."""
    room = skip_room(draws)
    whole, traffic = (
        max((high - low) / 2 - room, 0) ** 2 for low, high in (draws.bounds(TAIL), draws.floor())
    )
    return min(traffic, whole), max(whole - traffic, 0)


def answers_share(rate: Floats | float, gaps: Floats | float) -> Floats:
    """Second and third answers for each label, at this slip rate. `gaps` as in `Slips`."""
    most = np.where(np.any(gaps >= SLIP) | (np.asarray(rate) > CAUTIOUS + 1e-9), MOST, AT_FIRST)
    return np.asarray(FEWEST + (most - FEWEST) * np.minimum(np.divide(rate, CAUTIOUS), 1))
