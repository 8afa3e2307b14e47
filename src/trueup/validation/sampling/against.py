"""Choosing the labels that tell most about the difference between two versions of a run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.validation.sampling.aims import ExpectedErrors, SampleAim, expected_errors
from trueup.validation.sampling.clusters import by_task
from trueup.validation.sampling.systematic import compromise, draw, inclusions, line_up
from trueup.validation.table import versions
from trueup.validation.table.carried import Round
from trueup.validation.table.columns import Floats, Ints, read_clusters
from trueup.validation.table.runs import alike
from trueup.validation.table.sample import Sample
from trueup.validation.table.spec import LabelledTable


class SampledPair(NamedTuple):
    """Both frames, each with its new rows `selected`. `new` has the labels that carry over."""

    old: pd.DataFrame
    new: pd.DataFrame


def sample_against(
    old: LabelledTable,
    new: LabelledTable,
    n: int,
    show: Sequence[str],
    pair: versions.Pair,
    seen: bool,
    seed: int,
) -> SampledPair:
    found = versions.carry(old, new, show, pair, seen)
    tables = found.old, found.new
    frames = list(alike({"old": tables[0].frame, "new": tables[1].frame}, new.spec.costs).values())
    samples = [table.sample for table in tables]
    before, after = draw_against(
        frames,
        [[SampleAim(t.spec), SampleAim(replace(t.spec, costs=None))] for t in tables],
        samples,
        versions.twin_rows(*tables),
        versions.partners(old.frame, new.frame, pair),
        n,
        np.random.default_rng([seed, 0xA6A1, *(int(each.selected.sum()) for each in samples)]),
    )
    if found.held is not found.old and not before.share.all():
        before = before.last_resort()  # the items that changed depend on the old run's labels
    return SampledPair(
        versions.with_round(tables[0], before), versions.with_round(tables[1], after)
    )


def draw_against(
    frames: Sequence[pd.DataFrame],
    aims: Sequence[Sequence[SampleAim]],
    samples: Sequence[Sample],
    twin: Ints,
    partner: Ints,
    n: int,
    rng: np.random.Generator,
) -> list[Round]:
    """A round for the old run and one for the new, with `n` items in all.

    `frames`, `aims` and `samples` are of the old run, then the new. For each new
    item, `twin` is its old row if it is unchanged, and `partner` the old row with its id.
    An input is drawn as a whole: both its versions, less any that was sampled before.
    """
    partner = np.where(np.isin(partner, twin), -1, partner)
    dropped = np.setdiff1d(np.arange(len(frames[0])), np.append(twin, partner))
    # For each input, its row in each run. An unchanged one is labelled in the new run only.
    old = np.append(np.where(twin >= 0, -1, partner), dropped)
    new = np.append(np.arange(len(twin)), np.full(len(dropped), -1))
    rows, twin = (old, new), np.append(twin, np.full(len(dropped), -1))
    taken = [sample.selected for sample in samples]
    errors = [
        [expected_errors(frame, aim, sample) for aim in own]
        for frame, own, sample in zip(frames, aims, samples, strict=True)
    ]
    figures = [f for a, b in zip(*errors, strict=True) for f in _figures(a, b, old, new, twin)]
    figures = [need for need in figures if need.any()]
    if not figures:
        raise InputError(
            "the two runs have the same outputs, decisions and stakes, so no label could tell "
            "them apart. Compare them as they are."
        )
    matters = np.any(figures, axis=0)
    wanted = [(at >= 0) & matters & ~before[at] for at, before in zip(rows, taken, strict=True)]
    price = wanted[0].astype(int) + wanted[1]
    if not price.any():
        raise InputError(
            "every item on which the two runs differ is in the sample already. "
            "Label those, and compare the runs."
        )
    n = min(n, int(price.sum()))
    inputs = max(round(n / price[price > 0].mean()), 1) + int((matters & (price == 0)).sum())
    need = compromise(((1, need) for need in figures), inputs) / np.sqrt(np.maximum(price, 1))

    keys = [np.append(own[0].verdicts, [0])[at] for own, at in zip(errors, rows, strict=True)]
    keys.append(np.log2(np.maximum(need / need[matters].min(), 1)).astype(np.int16))
    chances, drawn = np.zeros(len(old)), []
    for cost, count in enumerate(_counts(need, price, n), 1):
        if count:
            own = np.flatnonzero(price == cost)
            chances[own] = inclusions(need[own], count)
            order = own[line_up([key[own] for key in keys], len(own), rng)]
            drawn += order[draw(chances[order], rng)].tolist()
    # An item that was sampled before is given the chance that it would have had.
    unsure = (chances > 0) & (chances < 1)
    scale = (chances[unsure] / need[unsure]).mean() if unsure.any() else 1 / need[matters].min()
    chances[price == 0] = np.minimum(need[price == 0] * scale, 1)

    picked, rounds = rng.permutation(drawn), []
    for side, (at, frame) in enumerate(zip(rows, frames, strict=True)):
        own, odds = picked[wanted[side][picked]], chances
        if side == 0 and price[picked].sum() > n:  # one pair gets only its new version labelled
            pairs = own[price[own] == 2]
            own, odds = own[own != pairs[-1]], chances * (1 - (price == 2) / len(pairs))
        inclusion = np.zeros(len(frame))
        inclusion[at[at >= 0]] = odds[at >= 0]
        tasks = read_clusters(frame, aims[side][0].spec.cluster)
        rounds.append(Round.against(inclusion, by_task(at[own], aims[side], tasks, rng)))
    return rounds


def _figures(
    before: ExpectedErrors, after: ExpectedErrors, old: Ints, new: Ints, twin: Ints
) -> list[Floats]:
    """For the difference and for each limit, how much a label on each input is worth."""
    same, found = twin >= 0, []
    if after.stakes:
        squares = np.zeros(len(old))
        for then, now in zip(before.stakes, after.stakes, strict=True):
            then, now = then / len(then), now / len(now)
            moved = now[new] - np.where(same, then[twin], 0)
            squares += (old >= 0) * (then**2 * before.variance)[old]
            squares += (new >= 0) * moved**2 * after.variance[new]
        found.append(np.sqrt(squares))
    for was, is_now in zip(before.limits, after.limits, strict=True):
        found.append(((new >= 0) & is_now[new] & ~(same & was[twin])).astype(float))
    return found


def _counts(need: Floats, price: Ints, n: int) -> tuple[int, int]:
    """How many inputs to draw of those that take one label, and of those that take two."""
    singles, pairs = (int(np.count_nonzero(price == cost)) for cost in (1, 2))
    each = np.repeat(np.arange(len(price)), price)
    best = inclusions(need[each], n)[price[each] == 1].sum()
    options = np.arange(max(n - 2 * pairs, 0), min(singles, n) + 1)
    two = (n - options + 1) // 2
    # Leave neither kind without a label, and if possible no pair without one of its versions.
    left_out = ((options == 0) & (singles > 0)) | ((two == 0) & (pairs > 0))
    place = np.lexsort([abs(options - best), (n - options) % 2, left_out])[0]
    return int(options[place]), int(two[place])
