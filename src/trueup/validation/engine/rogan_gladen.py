"""Correcting a raw rate with a TPR and TNR that were measured on other items (Rogan-Gladen)."""

from collections.abc import Callable
from itertools import product
from math import nan
from typing import NamedTuple

import numpy as np

from trueup.validation.engine.accuracy import FORMULAS, LEAST, Accuracy
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.totals import Totals
from trueup.validation.table.columns import UNRESOLVED, Answers, Floats, Ints, Mask


class Borrowed(NamedTuple):
    """Another run's TPR and TNR, assumed to hold for this one."""

    positive: tuple[str, ...]
    tpr: Draws
    tnr: Draws


def measure(totals: Totals, answers: Answers, among: Mask) -> tuple[Draws, Draws]:
    """TPR and TNR from labels drawn within each true answer. `among` masks `design.rows`."""
    boot, rows = totals.bootstrap, totals.design.rows
    truth, side = answers.truth[rows], answers.side[rows]
    among = among & (side < 2)
    clusters = np.arange(len(rows)) if totals.clusters is None else totals.clusters[rows]

    def right(kind: Mask, said: int) -> Draws:
        paths = []
        for answer in np.flatnonzero(kind):
            if not (own := among & (truth == answer)).any():
                continue
            groups = product((own, among & (truth == UNRESOLVED)), (side == said, side != said))
            terms = np.array([a & b for a, b in groups], float)
            undrawn = np.repeat(terms.sum(axis=1, keepdims=True), boot.count, axis=1)
            hit, miss, might, might_not = np.stack([boot.resample(terms, rows), undrawn], axis=1)
            size = (np.bincount(clusters[own]) ** 2).sum() / own.sum()
            unseen = boot.pseudo[said] * np.array([[size], [0]])
            low = hit / (hit + miss + might_not + unseen)
            high = 1 - miss / (hit + miss + might + unseen)
            paths.append([low[0], high[0], low[1], high[1]])
        if not paths:
            return Draws.unknown(boot.count)
        # The set says nothing of how several true answers mix, so each bound takes the worst.
        worst = np.min(paths, axis=0)
        worst[1::2] = np.max(paths, axis=0)[1::2]
        return Draws(float((side == said)[among & (truth >= 0) & kind[truth]].mean()), worst)

    return right(answers.positive, 1), right(answers.negative, 0)


def correct(raw: Draws, tpr: Draws, tnr: Draws, unjudged: float) -> tuple[Draws, Accuracy]:
    """The rate and the judge's figures. `unjudged` is the share of items without a verdict."""
    low, high = (tpr + tnr).bounds(0.025)
    sign = 1 if low > 1 else -1

    def prevalence(raw: Floats, tpr: Floats, tnr: Floats) -> Floats:
        skill = tpr + tnr - 1
        return np.clip(np.where(skill * sign > 0, (raw + tnr - 1) / skill, nan), 0, 1)

    def figure(name: str) -> Draws:
        def formula(raw: Floats, tpr: Floats, tnr: Floats) -> Floats:
            p = prevalence(raw, tpr, tnr)
            return FORMULAS[name](p * tpr, (1 - p) * tnr, (1 - p) * (1 - tnr), p * (1 - tpr))

        draws = _corners(formula, [raw, tpr, tnr], LEAST.get(name, 0.0))
        return draws if fits else draws.unsupported()

    rate = _corners(prevalence, [raw, tpr, tnr], 0.0)
    bottom, top = rate.bounds(0.025)
    # Neither a judge near chance nor a raw rate that no true rate could give can be corrected.
    fits = rate.supported and not low <= 1 <= high and bottom < top
    paths = rate.paths * (1 - unjudged)
    paths[1::2] += unjudged
    accuracy = {name: figure(name) for name in FORMULAS} | {"tpr": tpr, "tnr": tnr}
    return Draws(rate.value if fits else nan, paths), accuracy


def unlinked(draws: Draws, count: int) -> Draws:
    """Another run's draws, out of step with ours even if both used the same seed."""
    order: Ints = (np.arange(count) + 1) % draws.paths.shape[1]
    return Draws(draws.value, draws.paths[:, order], draws.least, draws.most)


def _corners(formula: Callable[..., Floats], inputs: list[Draws], least: float) -> Draws:
    """A formula's least and most in each draw, over its inputs' low and high."""
    with np.errstate(divide="ignore", invalid="ignore"):
        value = formula(*(np.float64(draws.value) for draws in inputs))
        ends = product(*((draws.paths[0::2], draws.paths[1::2]) for draws in inputs))
        found = np.array([formula(*corner) for corner in ends])
    paths = np.stack([found.min(axis=0), found.max(axis=0)], axis=1).reshape(4, -1)
    return Draws(float(value), paths, least, 1.0)
