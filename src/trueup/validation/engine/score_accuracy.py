"""How well a judge's scores match the true ones."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np

from trueup.validation.engine.draws import Draws
from trueup.validation.engine.slips import rate_draws
from trueup.validation.engine.totals import Totals
from trueup.validation.table.columns import Answers, Floats, Ints, Mask, Scores
from trueup.validation.table.scores import SCORED

FIGURES = ("bias", "mean_error", "correlation")
_FLAT = 1e-10  # a variance under this is rounding


@dataclass(frozen=True)
class LabelFigures:
    """Figures from the weighted labels alone, on the scale's own units."""

    raw_fraction: Draws  # the judge's mean, from 0 to 1
    bias: Draws
    mean_error: Draws
    correlation: Draws


@dataclass(frozen=True)
class Errors(Mapping[str, Draws]):
    """FIGURES over the judged items `among`, each worked out when first asked for."""

    totals: Totals
    answers: Answers
    scores: Scores
    among: Mask
    assisted: bool  # every item's verdict is known, so the bias is a total like any other

    def __getitem__(self, name: str) -> Draws:
        if name not in FIGURES:
            raise KeyError(name)
        return self._bias if name == "bias" and self.assisted else getattr(self._by_labels, name)

    def __iter__(self) -> Iterator[str]:
        return iter(FIGURES)

    def __len__(self) -> int:
        return len(FIGURES)

    @cached_property
    def _by_labels(self) -> LabelFigures:
        return label_figures(self.totals, self.answers, self.scores, self.among)

    @cached_property
    def _bias(self) -> Draws:
        """The judge's score minus the true one, on average."""
        totals, rows = self.totals, np.flatnonzero(self.among)
        span, applies = self.scores.scale.span, self.answers.applies[:, None]
        table = (np.nan_to_num(self.scores.verdict) - self.answers.positive[:, None]) * span
        count = totals.known(None, rows, 0) if applies.all() else totals.total(applies, rows)
        return totals.ratio(table, applies, count, (-span, span), rows)


def label_figures(totals: Totals, answers: Answers, scores: Scores, among: Mask) -> LabelFigures:
    """`among` marks the judged items that count.

    These figures are not linear in the truth, so each is a function of the labels' weighted
    moments. A skip, and in half the draws one label not yet seen, takes the score that moves the
    figure furthest toward each bound: either end of the scale, or the judge's own.
    """
    design, boot = totals.design, totals.bootstrap
    truth = answers.truth[design.rows]
    used = _with_score_or_skip(totals, scores, among)
    rows, settled = design.rows[used], truth[used] >= 0
    weights = totals.label_weights[used]
    span, count = scores.scale.span, len(boot.scale)
    reach = ((0.0, 1.0), (-span, span), (0.0, span), (-1.0, 1.0))
    if not settled.any():
        return LabelFigures(*(Draws(nan, np.full((4, count), nan), *ends) for ends in reach))
    said, given, pool = scores.verdict[rows], scores.truth[rows], boot.pool[rows]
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

    def drawn(given: Floats, own: Mask) -> Floats:
        terms = weighted(given, own)
        return boot.draw(np.array([np.bincount(pool[own], t, boot.labelled) for t in terms], float))

    def worst(said: Floats) -> list[Floats]:
        above = said > centre[0]
        return [
            *(np.broadcast_to(x, said.shape) * 1.0 for x in (0, 1, above, ~above, said < 0.5)),
            said,
        ]

    seen = drawn(given, settled)
    skips = np.array(
        [drawn(each, ~settled) for each in worst(said)][: 1 if settled.all() else None]
    )
    weight = _unseen_weight(totals, among)
    hidden = _unseen_verdicts(scores.verdict[among], count, boot.seed)
    unseen = [weight * moments(hidden, each) for each in worst(hidden)]
    # Items that no label covers may hold anything too.
    if len(outside := scores.verdict[uncovered := among & (design.typical == 0)]):
        ends = [moments(outside, x) @ _expansion(totals)[uncovered, None] for x in worst(outside)]
        skips = skips + np.array(ends)
    whole = weighted(given, settled).sum(axis=1, keepdims=True)
    if totals.slips:  # the sums as they would be without slips to the scale's other end
        doubt = (weights * totals.slips.to_come[rows] * totals.slips.rate[rows])[settled]
        added = (moments(said, given) - moments(said, 1 - given))[:, settled] @ doubt
        unseen += [one + added[:, None] * rate_draws(boot) for one in unseen]
    found = np.array([figures(seen + skip + one) for skip in skips for one in unseen])
    floor = np.array([figures(whole + skip.mean(axis=1, keepdims=True)) for skip in skips])
    bounds = [found.min(axis=0), found.max(axis=0), floor.min(axis=0), floor.max(axis=0)]
    paths = np.stack(np.broadcast_arrays(*bounds), axis=1)
    return LabelFigures(
        *(
            Draws(float(np.clip(value, *ends)), np.clip(own, *ends), *ends)
            for value, own, ends in zip(figures(whole)[:, 0], paths, reach, strict=True)
        )
    )


def error_difference(
    totals: Totals, scores: Scores, other: Floats, among: Mask, sparse: bool
) -> Draws:
    """The mean error of the `other` scores minus the judge's, by the labels `among` alone.

    On an item it is at most the gap between the two scores, so where they agree it adds no noise.
    `sparse`: a judge graded only labelled items, so the gaps on the rest are not known.
    """
    design, boot, span = totals.design, totals.bootstrap, scores.scale.span
    used = _with_score_or_skip(totals, scores, among)
    rows = design.rows[used]
    weights = totals.label_weights[used]
    truth, gaps = scores.truth[rows], np.abs(other - scores.verdict)
    if not (settled := ~np.isnan(truth)).any():
        return Draws.unknown(len(boot.scale), -span, span)
    said = other[rows], scores.verdict[rows]
    worse = np.nan_to_num(
        _with_checks(totals, rows, lambda y: np.abs(said[0] - y) - np.abs(said[1] - y), truth)
    )
    terms = weights * np.array([worse, gaps[rows] * ~settled, np.ones(len(rows))])
    sums = np.array([np.bincount(boot.pool[rows], term, boot.labelled) for term in terms], float)
    outside = among & (design.typical == 0)
    weight = _expansion(totals)[outside]
    fixed = np.array([[0], [gaps[outside] @ weight], [weight.sum()]])
    unseen = _unseen_weight(totals, among)
    gap = 1.0 if sparse else gaps[among] @ gaps[among] / max(gaps[among].sum(), 1e-300)
    drawn, whole = boot.draw(sums) + fixed, sums.sum(axis=1, keepdims=True) + fixed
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
    assert slips.fraction is not None
    first = np.where(slips.first == SCORED, slips.fraction, truth)
    return slips.corrected(function(truth), function(first))


def _with_score_or_skip(totals: Totals, scores: Scores, among: Mask) -> Mask:
    """Which of the design's labels count: not those that say "not applicable"."""
    rows = totals.design.rows
    return np.asarray(among[rows] & ((totals.truth[rows] < 0) | ~np.isnan(scores.truth[rows])))


def _expansion(totals: Totals) -> Floats:
    """How many items each judged one stands for."""
    return np.ones(len(totals.side)) if totals.expansion is None else totals.expansion


def _unseen_weight(totals: Totals, among: Mask) -> Floats:
    typical = totals.design.typical[among]
    usual = typical.sum() / max(np.count_nonzero(typical), 1)
    return np.asarray(totals.bootstrap.pseudo[-1] * (usual + totals.companions))


def _unseen_verdicts(said: Floats, count: int, seed: int) -> Floats:
    """The judge's score on the label not yet seen, for each draw. Unusual scores move a
    correlation most, so each is drawn in proportion to its distance from the mean."""
    distance = np.abs(said - said.mean()) + _FLAT
    return np.random.default_rng([seed, 0x5C0E]).choice(said, count, p=distance / distance.sum())
