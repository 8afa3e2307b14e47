"""What a sample is for, and so how much a label on each item is worth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from trueup.core.costs import Costs
from trueup.core.errors import InputError
from trueup.validation.engine import model
from trueup.validation.engine.regression import Regression
from trueup.validation.sampling.close_pairs import rating_needs
from trueup.validation.table.columns import (
    Answers,
    Floats,
    Ints,
    Mask,
    column_name,
    listed,
    read_clusters,
)
from trueup.validation.table.costs import ItemCosts, read_prices
from trueup.validation.table.points import Points, read_points
from trueup.validation.table.sample import Sample
from trueup.validation.table.scores import Scores
from trueup.validation.table.spec import LabelledTable, TableSpec

TRUST = 0.7  # the kappa that a judge is assumed to have until labels say otherwise
RAREST = 0.02  # a verdict rarer than this may only mean a blind judge
DOUBT = 0.05  # no item is taken to be surer than this share of the mean variance
PILOT = 50  # with this many labels, they count for as much as the guess
EARLIER = 0.7  # the weight of a forecast from earlier runs, which may no longer hold
ASIDE = 0.04  # the weight of a figure that should stay usable but is not the aim
SEGMENTS = 0.35  # the labels that go to segments, for each one that goes to the other figures
STEPS = 50  # guesses are sorted to within one part in this many


@dataclass(frozen=True)
class SampleAim:
    """One question that a sample should serve.

    `compare` names further decision columns: the aim is then the difference between the cost
    of each and that of the costs' own decision column.
    """

    spec: TableSpec
    compare: Sequence[str] = ()
    segments: Sequence[pd.Index] = ()  # the ids of each one that needs a figure of its own


@dataclass
class Needs:
    """What the aims ask of a sample."""

    # For each figure, its weight and the inclusions that would suit it best, up to a factor.
    figures: list[tuple[float, Floats]] = field(default_factory=list)
    # Sort keys. A draw spread along them gives each stratum its expected share.
    strata: list[Ints] = field(default_factory=list)
    guesses: list[Ints] = field(default_factory=list)
    evidence: list[Ints] = field(default_factory=list)


class ReadAim(NamedTuple):
    """An aim, read from a table."""

    frame: pd.DataFrame  # holds the evidence
    evidence: Sequence[str]
    answers: Answers
    agents: Sequence[ItemCosts]  # the costs of each decision column
    pilot: Ints  # the labels that may aim the round
    points: Points | None = None


def read_needs(frame: pd.DataFrame, aims: Sequence[SampleAim], sample: Sample) -> Needs:
    def read(aim: SampleAim) -> ReadAim:
        answers = LabelledTable(frame, aim.spec).answers()
        agents = [read_prices(frame, each, answers) for each in _agents(aim)]
        evidence = [*aim.spec.evidence, *filter(None, (a.costs.decision for a in agents))]
        evidence += [name for name in listed(aim.spec.points) if name not in evidence]
        return ReadAim(
            frame, evidence, answers, agents, _pilot(answers, sample), _points(frame, aim)
        )

    needs, segments = needs_of(map(read, aims)), [ids for aim in aims for ids in aim.segments]
    weight = sum(weight for weight, _ in needs.figures) * (SEGMENTS / max(len(segments), 1)) ** 2
    needs.figures += [(weight, frame.index.isin(ids).astype(float)) for ids in segments]
    return needs


def needs_of(aims: Iterable[ReadAim]) -> Needs:
    """A total Σ d·y is best served by inclusions in proportion to |d|·√(p(1−p))."""
    needs = Needs()
    priced: dict[str, list[Floats]] = {}
    for frame, evidence, answers, agents, pilot, points in aims:
        features: model.Features | Regression
        if answers.scores:
            features = Regression(frame, evidence, answers.scores.verdict)
            guess, variance = _guess_score(features, answers.scores, pilot)
            needs.strata += [answers.side]
        else:
            flagged = answers.side == 1
            features = model.encode(frame, evidence, answers.verdict, flagged, answers.systems)
            guess, variance = _guess(features, answers, pilot)
            needs.strata += [features.verdict.codes]
            if answers.systems:
                needs.figures += rating_needs(answers, features, pilot)
        needs.strata += [a.decision.codes for a in agents if a.decision is not None]
        needs.guesses.append((guess * STEPS).astype(np.int16))
        needs.evidence += [feature.codes for feature in features.evidence]
        needs.figures.append(
            (ASIDE if points or agents or answers.systems else 1, np.sqrt(variance))
        )
        if points:
            needs.figures.append((ASIDE if agents else 1, np.sqrt(variance) * abs(points.weight)))
        for agent in agents:
            # A limit's bound rests on the largest weight in its cell, so no item may be neglected.
            needs.figures += [(1, limit.rows.astype(float)) for limit in agent.limits]
        if len(agents) > 1:
            first, *others = agents
            needs.figures += [
                (1, np.sqrt(variance * squared_stakes(answers, first, b))) for b in others
            ]
            needs.figures += [
                (ASIDE, np.sqrt(variance * squared_stakes(answers, a))) for a in agents
            ]
        elif agents and agents[0].priced:
            priced.setdefault(agents[0].costs.unit, []).append(
                variance * squared_stakes(answers, *agents)
            )
    # Costs in one unit are reported as a sum, so a cheap question should draw few labels.
    needs.figures += [(len(parts), np.sqrt(sum(parts))) for parts in priced.values()]
    return needs


@dataclass(frozen=True)
class ExpectedErrors:
    """What is not known about each item of one run, for one aim."""

    verdicts: Ints
    variance: Floats  # of its truth
    stakes: list[Floats]  # for each answer and price: what it adds, against the first answer
    limits: list[Mask]


def expected_errors(frame: pd.DataFrame, aim: SampleAim, sample: Sample) -> ExpectedErrors:
    """For a comparison of versions. The variance allows for a version that fools the judge."""
    answers = LabelledTable(frame, aim.spec).answers()
    pilot, points = _pilot(answers, sample), _points(frame, aim)
    stakes = [points.stakes if points else np.ones(len(frame))]
    limits: list[Mask] = []
    if scores := answers.scores:
        guess, variance = _guess_score(
            Regression(frame, aim.spec.evidence, scores.verdict), scores, pilot
        )
        return ExpectedErrors(
            (guess * 10).astype(np.uint8), variance + variance.mean(), stakes, limits
        )
    features = model.encode(frame, aim.spec.evidence, answers.verdict, answers.side == 1)
    variance = _guess(features, answers, pilot)[1]
    if aim.spec.costs:
        prices = read_prices(frame, aim.spec.costs, answers)
        named = np.any([cell.truths for cell in (*prices.priced, *prices.limits)], axis=0)
        # The answers that no cell names are alike, and the two runs may not have the same ones.
        free = [np.zeros(len(frame))] if (~named & answers.applies).any() else []
        tables = [np.array([*prices.table(end)[named], *free]) for end in prices.ends]
        stakes = [row - table[0] for table in tables for row in table[1:]]
        limits = [limit.rows for limit in prices.limits]
    return ExpectedErrors(features.verdict.codes, variance + variance.mean(), stakes, limits)


def _points(frame: pd.DataFrame, aim: SampleAim) -> Points | None:
    spec = aim.spec
    if spec.points is None or (tasks := read_clusters(frame, spec.cluster)) is None:
        return None
    return read_points(frame, spec.points, tasks, spec.sum_points)


def _agents(aim: SampleAim) -> list[Costs]:
    """The cost matrix, once for each decision column."""
    costs, others = aim.spec.costs, [*map(column_name, listed(aim.compare))]
    if others and not (costs and costs.decision and any(cell.cost for cell in costs.cell)):
        raise InputError(
            "to aim at a comparison, give `costs` with a priced cell and a `decision` column."
        )
    return [costs, *(costs.model_copy(update={"decision": c}) for c in others)] if costs else []


def squared_stakes(answers: Answers, agent: ItemCosts, other: ItemCosts | None = None) -> Floats:
    """The square of how far the truth can move an item's cost, or its difference in cost."""
    squares = np.zeros(len(answers.verdict))
    for end in agent.ends:
        table = agent.table(end)
        if other is not None:
            table -= other.table(end)
        squares += np.ptp(table[answers.applies], axis=0) ** 2 / len(agent.ends)
    return squares


def _pilot(answers: Answers, sample: Sample) -> Ints:
    """The labels that may aim this round: not those that the judge was tuned on."""
    fresh = ~sample.tuning.shown & ~sample.tuning.seen
    return np.flatnonzero(sample.selected & (answers.truth >= 0) & fresh)


def _guess(features: model.Features, answers: Answers, pilot: Ints) -> tuple[Floats, Floats]:
    """Each item's chance of being positive, and its variance. A bad guess costs only width.

    A judge that flags the right share q, with kappa κ, leaves the chance κ·verdict + (1−κ)·q:
    the rarer a verdict, the less it can be trusted. The evidence moves q for each item.
    """
    says = features.says
    share = (np.count_nonzero(says > 0) + 1) / (np.count_nonzero(says) + 2)
    usual = expit(logit(np.clip(share, RAREST, 1 - RAREST)) + model.leaning(features))
    guess = TRUST * (says + 1) / 2 + (1 - TRUST) * usual
    variance = guess * (1 - guess)
    if features.forecast is not None:
        forecast = expit(features.forecast)
        guess += EARLIER * (forecast - guess)
        variance += EARLIER * (forecast * (1 - forecast) - variance)
    if len(pilot):
        learnt = model.predict(features, pilot, answers.positive[answers.truth[pilot]])
        weight = len(pilot) / (len(pilot) + PILOT)
        guess += weight * (learnt - guess)
        variance += weight * (learnt * (1 - learnt) - variance)
    return guess, variance + DOUBT * variance.mean()


def _guess_score(features: Regression, scores: Scores, pilot: Ints) -> tuple[Floats, Floats]:
    """Each item's expected score, from 0 to 1, and its variance up to a factor.

    A score has less room to vary near an end of its scale, but a judge can be far off anywhere.
    """
    judged = ~np.isnan(scores.verdict)
    usual = (scores.verdict[judged].sum() + 0.5) / (judged.sum() + 1)
    guess = usual + TRUST * np.where(judged, scores.verdict - usual, 0)
    if len(pilot := pilot[~np.isnan(scores.truth[pilot])]):
        learnt = features.predict(pilot, scores.truth[pilot])
        guess += (learnt - guess) * len(pilot) / (len(pilot) + PILOT)
    variance = guess * (1 - guess)
    return guess, variance + variance.mean() + 1e-6
