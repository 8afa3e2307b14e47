"""A total's draws, from its sums. The terms are those of `sums`; a star marks a drawn sum.

On each side (a verdict), and toward each bound:

    T* = Σ* m + room* Σ* w (f(y) − m) / Σ* w span ± unseen error ∓ repeated label + outside

`room` is Σ span over the items, and `outside` the least or most of the items that no label covers.
The unseen error and the repeated label are one pseudo-label, and each enters half the draws.
"""

from typing import NamedTuple

import numpy as np

from trueup.validation.engine import score_errors
from trueup.validation.engine.bootstrap import Bootstrap
from trueup.validation.table.columns import Floats

_OUTWARD = np.array([-1, 1])[:, None, None]  # the way that each bound lies


class Parts(NamedTuple):
    """Each is ... x sides x draws (or 1), and adds up over sides. v is an item's label weight."""

    items: Floats  # Σ* m, Σ* least and Σ* most, where labels cover the items
    outside: Floats  # Σ* least and Σ* most, where they do not
    labels: Floats  # Σ* w (f(y) − m) with skips at their least and at their most, and Σ* w span
    undrawn_labels: Floats  # the same, with every bootstrap weight at 1
    label_squares: Floats  # Σ w span² and Σ (w span)²
    seen_gaps: Floats  # Σ w (f(y) − least) and Σ w (most − f(y))
    score_errors: Floats  # of a score: the moments of the labels' weighted errors
    spans: Floats  # over items: Σ span, Σ v span², and the largest span times Σ span
    gaps: Floats  # Σ (m − least) and Σ (most − m)
    gap_squares: Floats  # Σ v gap², for each of those
    unusual: Floats  # Σ span² (least − the run's mean least), likewise for the most, and Σ span²

    def weighing(self, least: Floats) -> "Parts":
        """With a pseudo-label of at least this weight on each side."""
        span, spread, largest = self.spans
        return self._replace(
            spans=np.array([span, spread, np.maximum(largest, span * least[:, None])])
        )


def draw_paths(parts: Parts, boot: Bootstrap, scored: bool) -> tuple[Floats, Floats]:
    """4 x sides x draws, as `Draws.paths`: without the repeated label, and with it."""
    expected, ends = parts.items[0], parts.items[1:]
    room, (span, spread, largest) = ends[1] - ends[0], parts.spans
    drawn = expected + room * over(parts.labels[:2], parts.labels[2])
    left = _OUTWARD * (ends - drawn)  # how far the total could still go toward each bound

    # The pseudo-label weighs what a label would, on the item where an error is likeliest to hide,
    # and no less than the item with most at stake: other traffic may hold one more such.
    typical = over(spread, span)
    weight = np.maximum(typical, over(largest, span))
    further = room * _excess(parts, weight)
    toward, back = np.ones((2, 1))
    if scored:
        toward, back = score_errors.sizes(parts.score_errors, weight * over(left + further, room))

    pseudo = boot.pseudo[: len(room)]
    unseen = _unseen_error(parts, pseudo, _pull(parts, pseudo * weight * toward), left, further)
    cautious = drawn + _OUTWARD * unseen + parts.outside
    # The label that pulls back is never heavier than the labels that point that way.
    repeat = boot.repeat[: len(room)] * np.minimum(typical * back, parts.seen_gaps)
    mid_p = cautious + (ends[::-1] - drawn) * _pull(parts, repeat)
    floor = _fully_labelled(parts, drawn, room)
    return np.concatenate([cautious, floor]), np.concatenate([mid_p, floor])


def _pull(parts: Parts, weight: Floats) -> Floats:
    """weight / (weight + Σ* w span): the share of the way to its own answer that a pseudo-label
    moves the total. With no label for a verdict, it is all the way."""
    return over(weight, weight + parts.labels[2])


def _excess(parts: Parts, weight: Floats) -> Floats:
    """(Σ v gap² / Σ gap) / weight − Σ gap / Σ span, from 0 to 1.

    The model may be wrong about items unlike any that has a label. So the pseudo-label falls on an
    item in proportion to its gap, which can make it worth more than at the mean gap.
    """
    likeliest, mean = over(parts.gap_squares, parts.gaps), over(parts.gaps, parts.spans[0])
    return over(np.clip(likeliest - weight * mean, 0, weight), weight)


def _unseen_error(
    parts: Parts, pseudo: Floats, pull: Floats, left: Floats, further: Floats
) -> Floats:
    """pull (left + further), up to `left`; and at least one more item at stake.

    Where few items carry the stakes, turning one of them is too little: other traffic may hold one
    more, in place of an average item.
    """
    error = left * pull
    error += np.minimum(further * pull, np.maximum(left - error, 0))
    one_more = _OUTWARD * over(parts.unusual[:2], parts.unusual[2])
    return np.where(parts.unusual[2] > 0, np.maximum(error, pseudo * one_more), error)


def _fully_labelled(parts: Parts, drawn: Floats, room: Floats) -> Floats:
    """The draws if every item had a label: their noise falls by √(Σ w span² / Σ (w span)²)."""
    labels = parts.undrawn_labels
    centre = parts.items[0] + room * over(labels[:2], labels[2])
    return np.asarray(
        centre + (drawn - centre) * np.sqrt(over(*parts.label_squares)) + parts.outside
    )


def over(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, or 0 where `bottom` is 0: there `top` is 0 too, but for rounding."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))
