"""Choosing a random part of a run for the judge to grade, and drawing labels within it."""

import math
from collections.abc import Sequence
from hashlib import sha256

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.validation.sampling.systematic import compromise
from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.table.costs import read_prices
from trueup.validation.table.rounds import Rounds
from trueup.validation.table.sample import JudgeSample, Sample
from trueup.validation.table.spec import LabelledTable

# An item that stands for unjudged ones may not be near certain to get a label: a later round
# would then have nothing left to stand for them.
MOST = 0.5
LEAST_SAMPLE = 100  # a smaller one is too small for the bootstrap
WORTH_SAMPLING = 2400  # a sample with room for 300 labels saves under half of a smaller run


def sizes_by_stakes(tables: Sequence[LabelledTable], count: int) -> Floats:
    """How much each item is favoured, with a mean of 1: half evenly, and half by its stakes."""
    from trueup.validation.sampling.aims import squared_stakes  # it loads SciPy, which is slow

    shares = []
    for table in tables:
        if table.spec.costs:
            answers = table.answers()
            prices = read_prices(table.frame, table.spec.costs, answers)
            own = np.sqrt(squared_stakes(answers, prices))
            shares += [own / own.mean()] if own.any() else []
    return np.asarray((1 + np.mean(shares, axis=0)) / 2) if shares else np.ones(count)


def draw_judge_sample(ids: pd.Series, sizes: Floats, n: int, salt: str = "") -> JudgeSample:
    """Exactly `n` items, by priority sampling (Duffield, Lund and Thorup 2007).

    Each item's random number is a hash of its id and the `salt`. So the sample is the same in every
    clone and for every judge, and a larger one holds every smaller one.
    """
    if n >= len(ids):
        return JudgeSample(np.ones(len(ids), bool), np.ones(len(ids)))
    key = sha256(salt.encode()).hexdigest()[:16]
    hashes = pd.util.hash_array(ids.to_numpy(object), hash_key=key, categorize=False)
    priority = (hashes + 0.5) / 2.0**64 / sizes
    threshold = np.partition(priority, n)[n]
    return JudgeSample(priority < threshold, np.minimum(sizes * threshold, 1))


def sample_to_draw_in(sample: Sample, n: int) -> JudgeSample | None:
    """The further judges' sample, while it has room for `n` labels, or else the judge's own."""
    second = sample.evidence
    if second and MOST * np.count_nonzero(second.selected & ~sample.selected) > n:
        return second
    return sample.judged


def room_in(sample: JudgeSample, left: Mask) -> int:
    """The most labels that one round can draw from the judged items among those `left`."""
    return max(math.ceil(_caps(sample)[left & sample.selected].sum()) - 1, 0)


def _caps(sample: JudgeSample) -> Floats:
    return np.where(sample.inclusion < 1, MOST, 1)


def chances_within(
    sample: JudgeSample, rounds: Rounds, needs: Sequence[tuple[float, Floats]], n: int
) -> tuple[Ints, Floats, Floats]:
    """For a round of `n` labels: the rows that it draws from, their chances in that draw, and
    every row's inclusion over both stages. The last is a weight for the whole run."""
    left = rounds.number == 0
    rows, first = np.flatnonzero(left & sample.selected), _still_in(sample, rounds)
    caps = _caps(sample)[rows]
    if n > room_in(sample, left):
        raise InputError(
            f"the judge's sample has {len(rows):,} items left, too few for {n:,} more labels. "
            f"Judge more first, with `trueup judge --sample {10 * n + sample.size}`."
        )
    second = _capped(compromise(((w, need[rows] / first[rows]) for w, need in needs), n), caps)
    inclusion, others = np.full(len(left), np.nan), np.flatnonzero(left & ~sample.selected)
    inclusion[rows] = first[rows] * second
    # An unjudged item's chance would depend on its verdict, so it takes that of a judged item like
    # it. No label's weight depends on these: they only size the error not yet seen.
    guessed = first[others] * second[_alike(first[rows], first[others])]
    guessed *= (n - inclusion[rows].sum()) / (guessed.sum() or 1)
    inclusion[others] = np.clip(guessed, 1e-12, MOST * first[others])
    return rows, second, inclusion


def _alike(donors: Floats, values: Floats) -> Ints:
    """For each value, the place of the next donor in size. Equal donors take turns."""
    order = np.argsort(donors, kind="stable")
    low, high = (np.searchsorted(donors[order], values, side) for side in ("left", "right"))
    turn = np.arange(len(values)) % np.maximum(high - low, 1)
    return np.asarray(order[np.minimum(low + turn, len(donors) - 1)])


def _still_in(sample: JudgeSample, rounds: Rounds) -> Floats:
    """Each item's chance of being in the sample, given that no round within it has drawn it."""
    missed = np.ones(len(sample.selected))
    for number, inclusion in enumerate(rounds.inclusion, 1):
        if sample.selected[rounds.number == number].all():
            missed *= 1 - inclusion
    chance = 1 - (1 - sample.inclusion) / np.maximum(missed, 1e-12)
    # The floor is for rounds whose chances were only estimated for this item.
    return np.asarray(np.maximum(chance, sample.inclusion / 100))


def _capped(chances: Floats, caps: Floats) -> Floats:
    """The same sum, with what lies over the caps shared among the other items.

    >>> _capped(np.array([0.9, 0.1, 0.1, 0.1]), np.full(4, 0.6)).round(2)
    array([0.6, 0.2, 0.2, 0.2])
    """
    total, full = chances.sum(), np.zeros(len(caps), bool)
    while (chances > caps).any():
        full |= chances > caps
        chances = np.where(full, caps, chances * (total - caps[full].sum()) / chances[~full].sum())
    return chances
