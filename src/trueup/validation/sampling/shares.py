"""One budget of labels for several runs: how many each gets, and which inputs they favour."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import comb
from statistics import NormalDist
from zlib import crc32

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import TAIL, noise
from trueup.validation.table.columns import Floats, Ints

PILOT = 20  # with fewer labels than this, a run is not yet taken to be far from any other
DRAWS = 500  # enough for the spreads that share a budget, since no bound is reported
EVEN = 0.1  # the part of a round that is split evenly, so that every run's own figures improve


def share_budget(
    runs: Sequence[Sequence[Analysis]],
    sampled: Sequence[int],
    sizes: Sequence[int],
    n: int,
    aim: str = "both",
) -> list[int]:
    """Each run's part of `n` labels. They add up to `n`, or to all the items that are left.

    `runs` has each run's questions, analysed together, or is empty if there are no labels: then the
    runs are raised to the same count. `sampled` counts the items in each run's sample, labelled or
    not, and `sizes` all its items.
    """
    have, items = np.array(sampled), np.array(sizes)
    if not (have < items).any():
        raise InputError("every item is in the sample already. Label those, or add more items.")
    labels = np.array([min(each.labels for each in run) for run in runs] or [0] * len(have))
    known, even = np.flatnonzero(labels >= np.minimum(PILOT, items)), np.ones(len(have))
    counts, need = apportion(even, have, items, n), np.zeros(len(have))
    for figure in _figures([runs[i] for i in known.tolist()], aim) if len(known) > 1 else ():
        need[known] += _need(figure, labels[known], (have + counts)[known], items[known])
    if most := need.max():
        need = np.where(np.isin(np.arange(len(have)), known), np.maximum(need / most, 1e-9), 1)
        counts = apportion(even, np.zeros_like(have), items - have, int(EVEN * n))
        counts += apportion(need, have + counts, items, n - int(counts.sum()))
    return [int(count) for count in counts]


def apportion(need: Floats, have: Ints, items: Ints, n: int) -> Ints:
    """The `n` further labels that make Σ need / labels least (Neyman allocation, in integers).

    >>> apportion(np.array([1.0, 4, 100]), np.array([10, 0, 0]), np.array([99, 99, 5]), 55)
    array([10, 40,  5])
    """
    counts = [np.arange(own, min(own + n, most)) for own, most in zip(have, items, strict=True)]
    run = np.repeat(np.arange(len(need)), [len(own) for own in counts])
    count = np.concatenate(counts)
    best = np.argsort(count * (count + 1.0) / need[run], kind="stable")[:n]
    return np.bincount(run[best], minlength=len(need))


def shared_clocks(
    inputs: Mapping[str, pd.Index], sampled: Sequence[int], seed: int
) -> list[pd.Series]:
    """For each run, the `clocks` of its draw. Items with the same input get the same one.

    Systems tend to err on the same inputs, so labels on the same inputs narrow a difference more.
    """
    # Each round needs new clocks: an item that earlier ones passed over has a late one.
    rng = np.random.default_rng([seed, *sampled, *(crc32(name.encode()) for name in inputs)])
    # Repeats of an input within a run are told apart, since a run's clocks must be independent.
    keys = pd.concat(
        pd.DataFrame({"input": ids.astype(str), "repeat": _repeats(ids)}) for ids in inputs.values()
    )
    codes = keys.groupby(["input", "repeat"], dropna=False).ngroup().to_numpy()
    clocks = rng.standard_exponential(codes.max() + 1)[codes]
    parts = np.split(clocks, np.cumsum([len(ids) for ids in inputs.values()])[:-1])
    return [pd.Series(own, ids) for own, ids in zip(parts, inputs.values(), strict=True)]


def _repeats(ids: pd.Index) -> Ints:
    names = pd.Series(ids.astype(str))
    return names.groupby(names, dropna=False).cumcount().to_numpy()


def _figures(runs: Sequence[Sequence[Analysis]], aim: str) -> Iterator[list[Draws]]:
    """Every figure that the runs may be ranked by, for each run."""
    priced: dict[str, list[int]] = {}
    for place, first in enumerate(runs[0]):
        if aim != "cost":
            for name in first.targets:
                if all(name in run[place].figures for run in runs):
                    yield [run[place].draws(name) for run in runs]
        if aim != "rate" and first.unit is not None:
            priced.setdefault(first.unit, []).append(place)
    for places in priced.values():
        for end in (0, 1):
            costs = (
                [run[place].cost(end) * (1000 / max(run[place].items, 1)) for place in places]
                for run in runs
            )
            yield [sum(others, one) for one, *others in costs]


def _need(figure: Sequence[Draws], labels: Ints, planned: Ints, items: Ints) -> Floats:
    """How fast the expected number of settled pairs falls with each run's 1 / labels.

    A pair with the true gap δ and standard error s is settled with the chance Φ(|δ|/s − c). Its
    slope in log s² is averaged over the draws of δ, so it is near 0 for a pair that is far apart,
    small for a likely tie, and largest for one that these labels could just settle.
    """
    normal = NormalDist()
    critical = normal.inv_cdf(1 - TAIL / comb(len(figure), 2) ** 0.5)  # of a middle step
    scarce = np.array([noise(own)[1] for own in figure]) / normal.inv_cdf(1 - TAIL) ** 2
    room = 1 / labels - 1 / items
    each = np.divide(scarce, room, out=np.zeros(len(figure)), where=room > 0)  # of one label
    removed = each * (1 / labels - 1 / np.maximum(planned, labels))
    centres = [(own.low + own.high) / 2 for own in figure]
    need = np.zeros(len(figure))
    for a, b in combinations([i for i, own in enumerate(figure) if own.supported], 2):
        gaps = np.nan_to_num(centres[a] - centres[b])
        if variance := max(gaps.var(), scarce[a] + scarce[b]) - removed[a] - removed[b]:
            z = np.abs(gaps) / np.sqrt(abs(variance))
            need[[a, b]] += (z * np.exp(-((z - critical) ** 2) / 2)).mean() / abs(variance)
    need *= each
    return np.where([own.supported for own in figure], need, need.max())
