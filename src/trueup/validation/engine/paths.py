"""A total's draws, from its sums. The terms are those of `sums`; a star marks a drawn sum.

On each side (a verdict), and toward each bound:

    T* = Σ* m + room* Σ* w (f(y) − m) / Σ* w span ± unseen error ∓ repeated label + outside

`room` is Σ span over the items, and `outside` the least or most of the items that no label covers.
The unseen error and the repeated label are one pseudo-label, and each enters half the draws.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trueup.validation.engine.bootstrap import Bootstrap
from trueup.validation.table.columns import Floats, Ints

SIDES = 3  # a negative verdict, a positive one, neither
_OUTWARD = np.array([-1, 1])[:, None, None]  # the way that each bound lies


class Parts(NamedTuple):
    """Each is ... x sides x draws (or 1), and adds up over sides. v is an item's label weight."""

    items: Floats  # Σ* m, Σ* least and Σ* most, where labels cover the items
    outside: Floats  # Σ* least and Σ* most, where they do not
    labels: Floats  # Σ* w (f(y) − m) with skips at their least and at their most, and Σ* w span
    undrawn_labels: Floats  # the same, with every bootstrap weight at 1
    label_squares: Floats  # Σ w span² and Σ (w span)²
    seen_gaps: Floats  # Σ w (f(y) − least) and Σ w (most − f(y))
    score_errors: Floats  # of a score: Σ e² of its errors downward and upward, then Σ |e|³
    spans: Floats  # over items: Σ span, Σ v span², and the largest span times Σ span
    gaps: Floats  # Σ (m − least) and Σ (most − m)
    gap_squares: Floats  # Σ v gap², for each of those
    unusual: Floats  # Σ span² (least − the run's mean least), likewise for the most, and Σ span²


def draw_paths(
    parts: Parts, boot: Bootstrap, scored: bool, mid_p: bool, lightest: Floats | float = 0.0
) -> Floats:
    """4 x sides x draws, as `Draws.paths`. Only `mid_p` has the repeated label.

    On each side, the pseudo-label weighs at least `lightest`.
    """
    expected, ends = parts.items[0], parts.items[1:]
    room, (span, spread, largest) = ends[1] - ends[0], parts.spans
    drawn = expected + room * over(parts.labels[:2], parts.labels[2])
    left = _OUTWARD * (ends - drawn)  # how far the total could still go toward each bound

    # The pseudo-label weighs what a label would, on the item where an error is likeliest to hide,
    # and no less than the item with most at stake: other traffic may hold one more such.
    typical = over(spread, span)
    weight = np.maximum(typical, over(np.maximum(largest, span * lightest), span))
    further = room * _excess(parts, weight)
    toward, back = np.ones((2, 1))
    if scored:
        toward, back = _score_sizes(parts.score_errors, weight * over(left + further, room))

    pseudo = boot.pseudo[: len(room)]
    unseen = _unseen_error(parts, pseudo, _pull(parts, pseudo * weight * toward), left, further)
    bounds = drawn + _OUTWARD * unseen + parts.outside
    if mid_p:  # the label that pulls back is never heavier than the labels that point that way
        repeat = boot.repeat[: len(room)] * np.minimum(typical * back, parts.seen_gaps)
        bounds += (ends[::-1] - drawn) * _pull(parts, repeat)
    return np.concatenate([bounds, _fully_labelled(parts, drawn, room)])


def _score_sizes(moments: Floats, largest: Floats) -> tuple[Floats, Floats]:
    """For each bound, as shares of the `largest` error in each direction: the size of the
    pseudo-label that goes toward it, and of the one that pulls back.

    A wrong answer is wrong all the way, but most errors in a score are small. While the labels'
    errors are too small to hide one that goes to the end of the scale, the pseudo-label goes that
    far: a score that is nearly always at the top needs it. Once they vary more than one such error
    would make them, the interval already has room for one, and it shrinks to the errors seen.
    """
    squares, cubes, largest = moments[:2], moments[2:], np.maximum(largest, 1e-50)
    seen = np.minimum(cubes / np.maximum(squares, 1e-200) / largest, 1)
    doubt = 1 / (1 + (squares.sum(axis=0) / largest**2) ** 2)  # a half, at one such error's worth
    return seen + (1 - seen) * doubt, seen[::-1]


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


def by_side(side: Ints, terms: Iterable[Floats]) -> Floats:
    """Terms x sides: each term's sum. Values past the last side are left out."""
    return np.array([np.bincount(side, term, SIDES)[:SIDES] for term in terms], float)


def over(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, or 0 where `bottom` is 0: there `top` is 0 too, but for rounding."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))
