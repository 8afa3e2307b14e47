"""How well a judge's scores match the true ones."""

from __future__ import annotations

from collections.abc import Callable
from math import nan
from typing import TYPE_CHECKING

import numpy as np

from trueup.validation.engine.draws import Draws, share
from trueup.validation.engine.slips import rate_draws
from trueup.validation.engine.totals import Totals
from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.table.scores import SCORED, Scores

if TYPE_CHECKING:
    from trueup.validation.engine.analysis import Analysis

FIGURES = ("bias", "mean_error", "correlation")
_FLAT = 1e-10  # a variance under this is rounding


def raw_fraction(run: Analysis, rows: Ints | None) -> Draws:
    """The judge's mean among the judged items, from 0 to 1."""
    scores = Scores.of(run.answers)
    judged = ~np.isnan(scores.verdict) & run.mask(rows)
    if run.labels_alone:
        return _by_labels(run.totals, scores, judged)["raw"]
    said, at = scores.verdict[judged], np.flatnonzero(judged)
    return share(*(run.totals.known(x, at) for x in (said, 1 - said)))


def judge_error(name: str, run: Analysis, rows: Ints | None) -> Draws:
    """One of FIGURES. The bias is the judge's score minus the true one, on average."""
    totals, answers, among = run.judged, run.answers, run.measuring(rows)
    scores = Scores.of(answers)
    if name != "bias" or run.labels_alone:
        return run.once(judge_error, rows, lambda: _by_labels(totals, scores, among))[name]
    # Every item's verdict is known, so it is a total like any other.
    span, applies, at = scores.span, answers.applies[:, None], np.flatnonzero(among)
    table = (np.nan_to_num(scores.verdict) - answers.positive[:, None]) * span
    count = totals.known(None, at, 0) if applies.all() else totals.total(applies, at)
    return totals.ratio(table, applies, count, (-span, span), at)


def _by_labels(totals: Totals, scores: Scores, among: Mask) -> dict[str, Draws]:
    """The "raw" fraction and FIGURES by the weighted labels alone, on the judged items `among`.

    These figures are not linear in the truth, so each is a function of the labels' weighted
    moments. A skip, and in half the draws one label not yet seen, takes the score that moves the
    figure furthest toward each bound: either end of the scale, or the judge's own.
    """
    design, boot = totals.design, totals.bootstrap
    rows, weights, settled = _labels(totals, scores, among)
    span = scores.span
    reach = dict(
        zip(("raw", *FIGURES), ((0.0, 1.0), (-span, span), (0.0, span), (-1.0, 1.0)), strict=True)
    )
    if not settled.any():
        return {name: Draws.unknown(boot.count, *ends) for name, ends in reach.items()}
    said, given = scores.verdict[rows], scores.truth[rows]
    # Sums are taken about the means: the draws have too few digits for raw moments.
    centre = np.average([said[settled], given[settled]], axis=1, weights=weights[settled])

    def moments(said: Floats, given: Floats) -> Floats:
        a, b = said - centre[0], given - centre[1]
        return np.array([np.ones(len(a)), a, b, a * a, b * b, a * b, np.abs(said - given)])

    def figures(sums: Floats) -> Floats:
        a, b, aa, bb, ab, error = sums[1:] / sums[0]
        spreads = np.array([aa - a * a, bb - b * b])
        spread = np.sqrt(np.where(spreads > _FLAT, spreads, nan).prod(axis=0))
        raw, gap = a + centre[0], span * (a - b + centre[0] - centre[1])
        return np.array([raw, gap, span * error, (ab - a * b) / spread])

    def weighted(given: Floats, own: Mask) -> Floats:
        found = _with_checks(totals, rows, lambda truth: moments(said, truth), given)
        return np.asarray((weights * found)[:, own])

    def worst(said: Floats) -> list[Floats]:
        above = said > centre[0]
        return [
            *(np.broadcast_to(x, said.shape) * 1.0 for x in (0, 1, above, ~above, said < 0.5)),
            said,
        ]

    terms = weighted(given, settled)
    seen, whole = boot.resample(terms, rows[settled]), terms.sum(axis=1, keepdims=True)
    guesses = worst(said)[: 1 if settled.all() else None]
    skips = np.array([boot.resample(weighted(each, ~settled), rows[~settled]) for each in guesses])
    weight = _unseen_weight(totals, among)
    hidden = _unseen_verdicts(scores.verdict[among], boot.count, boot.seed)
    unseen = [weight * moments(hidden, each) for each in worst(hidden)]
    # Items that no label covers may hold anything too.
    if len(outside := scores.verdict[uncovered := among & (design.typical == 0)]):
        ends = [moments(outside, x) @ totals.stands_for[uncovered, None] for x in worst(outside)]
        skips = skips + np.array(ends)
    if totals.slips:  # the sums as they would be without slips to the scale's other end
        doubt = (weights * totals.slips.to_come[rows] * totals.slips.rate[rows])[settled]
        added = (moments(said, given) - moments(said, 1 - given))[:, settled] @ doubt
        unseen += [one + added[:, None] * rate_draws(boot) for one in unseen]
    found = np.array([figures(seen + skip + one) for skip in skips for one in unseen])
    floor = np.array([figures(whole + skip.mean(axis=1, keepdims=True)) for skip in skips])
    bounds = [found.min(axis=0), found.max(axis=0), floor.min(axis=0), floor.max(axis=0)]
    paths = np.stack(np.broadcast_arrays(*bounds), axis=1)
    return {
        name: Draws(float(value), own, *reach[name]).clipped()
        for name, value, own in zip(reach, figures(whole)[:, 0], paths, strict=True)
    }


def error_difference(
    totals: Totals, scores: Scores, other: Floats, among: Mask, sparse: bool
) -> Draws:
    """The mean error of the `other` scores minus the judge's, by the labels `among` alone.

    On an item it is at most the gap between the two scores, so where they agree it adds no noise.
    `sparse`: a judge graded only labelled items, so the gaps on the rest are not known.
    """
    design, boot, span = totals.design, totals.bootstrap, scores.span
    rows, weights, settled = _labels(totals, scores, among)
    truth, gaps = scores.truth[rows], np.abs(other - scores.verdict)
    if not settled.any():
        return Draws.unknown(boot.count, -span, span)
    said = other[rows], scores.verdict[rows]
    worse = np.nan_to_num(
        _with_checks(totals, rows, lambda y: np.abs(said[0] - y) - np.abs(said[1] - y), truth)
    )
    terms = weights * np.array([worse, gaps[rows] * ~settled, np.ones(len(rows))])
    outside = among & (design.typical == 0)
    weight = totals.stands_for[outside]
    fixed = np.array([[0], [gaps[outside] @ weight], [weight.sum()]])
    unseen = _unseen_weight(totals, among)
    gap = 1.0 if sparse else gaps[among] @ gaps[among] / max(gaps[among].sum(), 1e-300)
    drawn, whole = boot.resample(terms, rows) + fixed, terms.sum(axis=1, keepdims=True) + fixed
    paths = [
        (total + sign * (room + extra * gap)) / (count + extra)
        for (total, room, count), extra in ((drawn, unseen), (whole, 0 * unseen))
        for sign in (-1, 1)
    ]
    value = float(np.average(worse[settled], weights=weights[settled]))
    return Draws(span * value, span * np.array(paths), -span, span)


def _with_checks(
    totals: Totals, rows: Ints, function: Callable[[Floats], Floats], truth: Floats
) -> Floats:
    """A function of these labels' scores, with the slips that their checks stand for."""
    if not totals.slips:
        return function(truth)
    slips = totals.slips.take(rows)
    first = np.where(slips.first == SCORED, slips.fraction, truth)
    return slips.corrected(function(truth), function(first))


def _labels(totals: Totals, scores: Scores, among: Mask) -> tuple[Ints, Floats, Mask]:
    """The rows that have a score or a skip, their weights, and which of them have a score."""
    rows = totals.design.rows
    scored = ~np.isnan(scores.truth[rows])
    used = among[rows] & (scored | (totals.truth[rows] < 0))
    return rows[used], totals.label_weights[used], scored[used]


def _unseen_weight(totals: Totals, among: Mask) -> Floats:
    typical = totals.design.typical[among]
    usual = typical.sum() / max(np.count_nonzero(typical), 1)
    return np.asarray(totals.bootstrap.pseudo[-1] * (usual + totals.companions))


def _unseen_verdicts(said: Floats, count: int, seed: int) -> Floats:
    """The judge's score on the label not yet seen, for each draw. Unusual scores move a
    correlation most, so each is drawn in proportion to its distance from the mean."""
    distance = np.abs(said - said.mean()) + _FLAT
    return np.random.default_rng([seed, 0x5C0E]).choice(said, count, p=distance / distance.sum())
