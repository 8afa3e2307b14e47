"""Means over items of figures that depend on the true state, on the one engine."""

from dataclasses import dataclass, replace
from math import nan

import numpy as np
from numpy.typing import ArrayLike

from trueup.core.errors import InputError
from trueup.core.numbers import numbers
from trueup.validation.decisions.problem import Problem
from trueup.validation.engine import model
from trueup.validation.engine.bootstrap import bootstraps
from trueup.validation.engine.draws import Draws, ratio
from trueup.validation.engine.totals import Totals
from trueup.validation.table.columns import (
    EMPTY,
    UNRESOLVED,
    Floats,
    Ints,
    Mask,
    at,
    column,
    read_clusters,
)
from trueup.validation.table.random_check import check_random_among
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.weights import Design

_FEW = 0.01  # past this share of items with no belief, having one may depend on being sampled


@dataclass(frozen=True)
class Basis:
    """What the figures rest on.

    Attributes:
        unscored: items with no probability: they get no action, and are in no figure.
        unresolved: skips and ties: each bound gives them its worst answer.
        shown: labels seen while this judge was tuned: left out.
        not_sampled: items that no label covers: left out.
        judge_sample: the size of the judge's random sample, if it graded only that. It stands for
            all the items, and `unscored` counts only those in it.
    """

    items: int
    labels: int
    sampling: str
    unscored: int
    unresolved: int
    shown: int
    not_sampled: int
    judge_sample: int | None = None


@dataclass(frozen=True)
class StateScorer:
    """Tables are `rows` x states, or anything that broadcasts to it."""

    rows: Ints  # of the frame
    mass: Floats  # how many items each row stands for
    states: int
    totals: Totals
    doubt: float = 1.0  # stretches every interval

    def mean(self, table: ArrayLike, among: ArrayLike = 1.0) -> Draws:
        """The mean of `table`, weighted by `among`, over the items that the question applies to."""
        return self._mean(self._full(table, 0.0), self._full(among, 0.0))

    def cost(self, paid: Floats, less: Floats | None = None, among: ArrayLike = 1.0) -> Draws:
        """The mean cost, or a paired difference. Where no state applies, no mistake is made."""
        table, whole = self._full(paid, paid.min(axis=1)), np.ndim(among) == 0
        among = self._full(among, np.min(np.atleast_2d(among), axis=1))
        if less is None:
            return self._mean(table, among, grows=whole)
        if (gaps := table - self._full(less, less.min(axis=1)))[:, self.mass > 0].any():
            return self._mean(gaps, among, grows=whole)
        stake = float(np.ptp(table, axis=0).mean())
        return self.unseen(-stake, stake)

    def unseen(self, least: float, most: float) -> Draws:
        """A mean that is 0 on these items, though one more like them could add this much."""
        weight = self.totals.bootstrap.pseudo[-1] * (self.mass @ self.mass) / self.mass.sum() ** 2
        share = np.minimum(weight, 1)
        return Draws(0.0, np.array([least * share, most * share] * 2), least, most)

    def _full(self, table: ArrayLike, inapplicable: Floats | float) -> Floats:
        full = np.empty((len(self.totals.belief), len(self.rows)))
        full[: self.states] = np.broadcast_to(table, (len(self.rows), self.states)).T
        full[self.states :] = inapplicable
        return full

    def _total(self, table: Floats, grows: bool = False) -> Draws:
        """A count, which no item's truth can change, needs no label."""
        if np.ptp(table, axis=0).any():
            return self.totals.total(table, grows=grows)
        return self.totals.known(table[0], None, 0)

    def _mean(self, table: Floats, among: Floats, *, grows: bool = False) -> Draws:
        totals, among = self.totals, among * self.mass
        inside = table[among > 0]
        reach = (float(inside.min()), float(inside.max())) if inside.size else (0.0, 1.0)
        settled = totals.truth[totals.design.rows] >= 0
        cells = totals.truth[totals.design.rows[settled]], totals.design.rows[settled]
        weights, count = among[cells] * totals.design.weights[settled], self._total(among)
        if not weights.any() or not count.value > 0:
            return Draws(nan, count.paths, *reach)
        # Centred first, so that an unseen error moves the top and the bottom together.
        centre = float(np.average(table[cells], weights=weights))
        drift = ratio(self._total((table - centre) * among, grows), count, -np.inf, np.inf)
        paths = centre + drift.value + self.doubt * (drift.paths - drift.value)
        return Draws(float(np.clip(centre + drift.value, *reach)), np.clip(paths, *reach), *reach)


@dataclass(frozen=True)
class ScoredLabels:
    basis: Basis
    weights: Floats  # for each item; 0 without a settled label that may be used
    units: Ints  # for each item: its cluster, or itself
    alone: StateScorer  # the weighted labels by themselves
    assisted: StateScorer  # every item, with the labels correcting a model; for costs


def read_labels(
    problem: Problem,
    sampling: str | None = None,
    inclusion: str | None = None,
    cluster: str | None = None,
    seed: int = 0,
) -> ScoredLabels:
    """The options are those of `score_policy`."""
    frame, truth, scored = problem.frame, problem.truth, problem.scored
    clusters = read_clusters(frame, cluster)
    design, whole = _design(problem, sampling, inclusion, clusters)
    shown = np.zeros(len(frame), bool) if design.shown is None else design.shown
    inside = scored & ~shown & (design.typical > 0)
    weights = np.zeros(len(frame))
    weights[design.rows] = design.weights
    judged = problem.sample.judged
    expansion = judged.weights(design.rows) if judged else np.ones(len(frame))
    unscored = max(expansion @ ~scored / len(frame), weights[~scored].sum() / max(weights.sum(), 1))
    weights *= inside
    reached, states = np.flatnonzero(weights), len(problem.level(problem.focus))
    holdout_weight = np.ones(len(frame)) if design.holdout_weight is None else design.holdout_weight
    usable = np.where((truth >= 0) & (truth < states), weights * holdout_weight, 0)
    basis = Basis(
        items=len(frame),
        labels=int((truth[reached] >= 0).sum()),
        sampling=design.scheme,
        unscored=int((~scored & (judged.selected if judged else True)).sum()),
        unresolved=int((truth[reached] < 0).sum()),
        shown=int(shown.sum()),
        not_sampled=round(float(expansion[scored & ~shown & ~inside].sum())),
        judge_sample=judged.size if judged else None,
    )
    if not usable.any():
        cause = "was not shown while the judge was tuned" if basis.shown else "has a probability"
        raise InputError(f"there is no settled label on an item that {cause}. Label some more.")
    units = np.arange(len(frame)) if clusters is None else clusters
    truth = np.where(weights > 0, np.where(truth >= 0, truth, UNRESOLVED), EMPTY)
    given = truth if problem.slips is None else np.maximum(truth, problem.slips.first)
    belief, side = _predicted(problem, truth, inside, states + (given == states).any(), clusters)

    def scorer(rows: Ints, own: Design, mass: Floats) -> StateScorer:
        groups = np.unique(units[rows], return_inverse=True)[1]
        (drawn,) = bootstraps([groups], [own.rows], seed)
        shared = None if clusters is None else groups
        slips = problem.slips and problem.slips.take(rows)
        totals = Totals(own, drawn, truth[rows], belief[:, rows], side[rows], shared, slips=slips)
        return StateScorer(rows, mass, states, totals)

    ones = np.ones(len(reached))
    census = Design("all", np.arange(len(ones)), ones, ones, ones)
    alone = scorer(reached, census, (weights * holdout_weight)[reached])
    rows = np.flatnonzero(inside & (expansion > 0))
    # A judge's sample lacks more of its items to tuning than the run does.
    if len(rows) == len(reached) or unscored > _FEW or not whole or (judged and shown.any()):
        return ScoredLabels(basis, usable, units, alone, alone)
    places = np.searchsorted(rows, reached)
    typical, largest = (each[rows] / expansion[rows] for each in (design.typical, design.largest))
    own = Design(design.scheme, places, weights[reached] / expansion[reached], typical, largest)
    return ScoredLabels(
        basis, usable, units, alone, scorer(rows, own, (holdout_weight * expansion)[rows])
    )


def _design(
    problem: Problem, sampling: str | None, inclusion: str | None, clusters: Ints | None
) -> tuple[Design, bool]:
    """How the labels were chosen, and whether the table holds all that they were chosen from."""
    frame, scored, answered = problem.frame, problem.scored, problem.truth != EMPTY
    if sampling in ("by-truth", "hand-picked"):
        raise InputError(
            f"{sampling} labels do not have the real mix of cases, on which calibration and "
            "cost depend. Use labels drawn at random, by verdict or by `trueup sample`."
        )
    sample = problem.sample
    test = sample.tuning.test & answered
    if test.any() and not scored[test].any() and scored[answered].any():
        raise InputError("the test items' scores are withheld. Export again with --with-test.")
    if inclusion is not None:
        chances = numbers(column(frame, inclusion))
        if (bad := answered & ~((chances > 0) & (chances <= 1))).any():
            raise InputError(f"{at(frame, inclusion, bad)}: give an inclusion above 0, up to 1.")
        if np.isnan(chances[~answered]).all():
            if SampleColumns(frame).several_rounds:
                raise InputError(
                    "the sample was drawn in several rounds, which one inclusion cannot describe. "
                    "Pass the whole table as `sample` wrote it, and drop `inclusion`."
                )
            weights = np.where(answered, 1 / chances, 1)
            rows = np.flatnonzero(answered)
            return Design("inclusion", rows, weights[rows], weights, weights), False
        sample = SampleColumns(SampleColumns(frame).with_inclusion(chances)).read(answered)
    design = sample.design(problem.truth, sampling, problem.verdict)
    if (among := design.random_among) is not None:
        judged = sample.judged
        known = judged.known_outside(frame, problem.evidence) if judged else problem.evidence
        check_random_among(frame, answered, among if judged else among & scored, known, clusters)
    return design.held_out or design, True


def _predicted(
    problem: Problem, truth: Ints, inside: Mask, count: int, clusters: Ints | None
) -> tuple[Floats, Ints]:
    """The engine's model of each item's state, and the side that its belief leans to."""
    likeliest = np.nan_to_num(problem.beliefs[problem.focus]).argmax(axis=1)
    side = np.zeros(len(truth), bool) if problem.positive is None else problem.positive[likeliest]
    if (truth[inside] >= 0).all():
        return np.broadcast_to(1 / count, (count, len(truth))), side.astype(np.int8)
    rows = np.flatnonzero(truth >= 0)
    verdicts = np.where(problem.scored, likeliest, EMPTY)
    features = model.encode(problem.frame, problem.evidence, verdicts, side)
    groups = None if clusters is None else clusters[rows]
    belief = model.predict(features, rows, truth[rows, None] == np.arange(count), clusters=groups).T
    return belief / np.maximum(belief.sum(axis=0), 1e-300), side.astype(np.int8)


def chance_of_positive(problem: Problem, scorer: StateScorer) -> tuple[Floats, Floats]:
    """Each row's score as a column, and whether each state is positive as a row."""
    return problem.score[scorer.rows, None], problem.level(problem.focus)[None].astype(float)


def restricted(scorer: StateScorer, weights: ArrayLike) -> StateScorer:
    """The same scorer with each item of the frame weighted, such as by 0 to leave it out."""
    return replace(scorer, mass=scorer.mass * np.asarray(weights)[scorer.rows])
