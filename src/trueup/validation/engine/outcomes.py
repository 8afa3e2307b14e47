"""The kinds of question, and all that the engine does differently for each.

The engine sees a score as a question with two answers, the ends of its scale, and a truth that lies
some way between them. The share of the upper end is then the mean, as a fraction of the scale.
"""

from __future__ import annotations

from dataclasses import replace
from math import nan
from typing import TYPE_CHECKING

import numpy as np

from trueup.core.results import Estimate, FigureEstimate, Unit
from trueup.core.scales import Scale
from trueup.validation.engine import figures, model, ratings, score_accuracy
from trueup.validation.engine.draws import Draws, share
from trueup.validation.engine.figures import Figure
from trueup.validation.engine.question import Reading
from trueup.validation.engine.regression import Regression
from trueup.validation.table.columns import EMPTY, Answers, Floats, Ints
from trueup.validation.table.scores import Scores, as_score
from trueup.validation.table.weights import Design

if TYPE_CHECKING:
    from trueup.validation.engine.analysis import Analysis

Beliefs = tuple[Floats, Floats | None]  # the `belief` and `shift` of `Totals`


class Outcome:
    """A question with a list of answers. `Score` has the same members, which are described here."""

    main, raw = "rate", "raw_rate"  # the figure that sums it up; the same by the judge's word alone
    judge: tuple[str, ...] = ("tpr", "tnr")  # the figures that say most about the judge
    names: tuple[str, ...] = ()  # of the answers that results list
    positives: tuple[str, ...] = ()  # those that count toward a rate
    scale: Scale | None = None
    reach: tuple[float, float] = (0.0, 1.0)  # the main figure's possible values
    span = 1.0  # of those
    fraction: Floats | None = None  # as in `Totals`

    def __init__(self, answers: Answers) -> None:
        self.answers, self.names, self.positives = answers, answers.names, answers.positives

    @staticmethod
    def of(answers: Answers) -> Outcome:
        return Score(answers, answers.scores) if answers.scores else Outcome(answers)

    def figures(self, analysis: Analysis) -> list[Figure]:
        found = [*figures.RATES, *(figures.MEANS if analysis.as_score else ())]
        answers = self.answers
        if answers.systems:
            found += ratings.figures(answers.systems)
        if answers.applies.sum() > 2 and not analysis.known_accuracy:
            named = zip(answers.places, answers.names, answers.applies, strict=True)
            found += [figures.answer_share(key, name) for key, name, applies in named if applies]
        prices, wrong = analysis.prices, analysis.reading.wrong
        # Mistakes that are priced only `where` something holds need not be all the mistakes.
        decides = prices and prices.decision and not analysis.known_accuracy
        signed = analysis.points and analysis.reading.failing
        if wrong is not None and (decides or signed or wrong.shape[1] == 1):
            found.append(figures.ERROR_RATE)
        if prices and prices.priced:
            found.append(figures.cost_per_1000(len(prices.ends) > 1))
        return found

    def predict(self, reading: Reading, judge: Answers | None, rows: Ints) -> Floats:
        """Answers x items: the chance of each true answer, learnt from the labels of `rows`."""
        answers, count = self.answers, len(self.answers.names)
        verdicts = judge.verdict if judge else np.full(len(answers.truth), EMPTY)
        positive = judge.side == 1 if judge else np.zeros(len(verdicts), bool)
        features = model.encode(
            reading.frame, reading.evidence, verdicts, positive, answers.systems
        )
        # With two answers, one chance gives the other.
        targets = np.flatnonzero(answers.positive) if count == 2 else np.arange(count)
        groups = None if reading.clusters is None else reading.clusters[rows]
        truths = answers.truth[rows, None] == targets
        belief = model.predict(features, rows, truths, clusters=groups).T
        if count == 2:
            return np.concatenate([belief if yes else 1 - belief for yes in answers.positive])
        return np.ascontiguousarray(belief + (1 - belief.sum(axis=0)) / count)

    def by_labels(self, analysis: Analysis) -> Draws:
        """The main figure by the weighted labels, without the judge."""
        totals, answers = analysis.totals, self.answers
        truth = answers.truth[totals.design.rows]
        kinds = answers.positive, answers.negative
        return share(*(totals.alone(truth != EMPTY, truth < 0, kind=kind) for kind in kinds))

    def variance(self, analysis: Analysis) -> float:
        """Of one item's truth, on a scale from 0 to 1."""
        rate = analysis.rate().value
        return rate * (1 - rate)

    def by_verdict(self, table: Floats) -> Floats:
        """Each judged item's value in `table` (answers x items), if the judge were right."""
        return np.asarray(table[self.answers.verdict, np.arange(table.shape[1])])

    def pairs(self, analysis: Analysis) -> tuple[tuple[float, float], ...]:
        """The judge's number and the true one, on each label that measures the judge."""
        return ()

    def on_scale(self, fraction: Draws) -> Draws:
        """The share of positives, in the main figure's own unit."""
        low, span = self.reach[0], self.span
        return Draws(low + span * fraction.value, low + span * fraction.paths, *self.reach)

    def described(self, estimate: Estimate, label: str, unit: Unit) -> FigureEstimate:
        scale = self.scale if unit == "score" else None
        return FigureEstimate(estimate.value, estimate.low, estimate.high, label, unit, scale)


class Score(Outcome):
    main, raw, judge = "mean", "raw_mean", score_accuracy.FIGURES

    def __init__(self, answers: Answers, scores: Scores) -> None:
        self.answers, self.scores, self.scale = answers, scores, scores.scale
        self.reach, self.span = scores.scale, scores.scale.span
        self.fraction = np.nan_to_num(scores.truth)

    def figures(self, analysis: Analysis) -> list[Figure]:
        return [*figures.MEANS, *figures.SCORE_ERRORS]

    def predict(self, reading: Reading, judge: Answers | None, rows: Ints) -> Floats:
        frame, truth = reading.frame, self.scores.truth
        said = judge.scores.verdict if judge and judge.scores else np.full(len(frame), nan)
        applies = ~np.isnan(truth[rows])
        groups = None if reading.clusters is None else reading.clusters[rows]
        upper = Regression(frame, reading.evidence, said).predict(
            rows[applies], truth[rows[applies]], None if groups is None else groups[applies]
        )
        if self.answers.applies.all():
            return np.array([1 - upper, upper])
        judged = np.where(np.isnan(said), EMPTY, 0)
        features = model.encode(frame, reading.evidence, judged, said > 0.5)
        chance = model.predict(features, rows, applies, clusters=groups)
        return np.array([(1 - upper) * chance, upper * chance, 1 - chance])

    def by_labels(self, analysis: Analysis) -> Draws:
        totals, answers = analysis.totals, self.answers
        belief = np.broadcast_to(totals.belief.mean(axis=1, keepdims=True), totals.belief.shape)
        alone = replace(totals, belief=belief, shift=None, side=0 * totals.side)
        mean = share(alone.total(answers.positive), alone.total(answers.negative))
        return self.on_scale(mean if analysis.rate().supported else mean.unsupported())

    def variance(self, analysis: Analysis) -> float:
        design = analysis.design
        used = ~np.isnan(truth := self.scores.truth[design.rows])
        return float(np.cov(truth[used], aweights=design.weights[used], ddof=0))

    def by_verdict(self, table: Floats) -> Floats:
        return np.asarray(table[0] + (table[1] - table[0]) * self.scores.verdict)

    def pairs(self, analysis: Analysis) -> tuple[tuple[float, float], ...]:
        scores, rows = self.scores, analysis.judged.design.rows
        rows = rows[analysis.measuring(None)[rows] & ~np.isnan(scores.truth[rows])]
        both = scores.amounts(np.array([scores.verdict[rows], scores.truth[rows]]))
        return tuple(zip(*both.tolist(), strict=True))


def beliefs(reading: Reading, design: Design, judge: Answers | None) -> Beliefs:
    """The change that sampled evidence makes to a belief is estimated from its sample."""
    answers = reading.answers
    size, count, rows = len(answers.truth), len(answers.names), design.rows
    rows = rows[(answers.truth[rows] >= 0) & (design.shown is None or ~design.shown[rows])]
    if design.scheme == "by-truth" or len(rows) in (0, size):  # nothing to learn or to predict
        return np.broadcast_to(1 / count, (count, size)), None
    outcome = Outcome.of(answers)
    plain = outcome.predict(reading, judge, rows)
    # That sample lacks more of its items to tuning than the run does.
    if reading.sampled is None or design.shown is not None:
        return plain, None
    names, expansion = reading.sampled
    known = expansion > 0
    known[design.rows] = True
    judge = judge and replace(judge, verdict=np.where(known, judge.verdict, EMPTY))
    fuller = replace(reading, evidence=[*reading.evidence, *names])
    change = (outcome.predict(fuller, judge, rows) - plain) * known
    if reading.expansion is not None:
        expansion = expansion / np.maximum(reading.expansion, 1e-12)
    return plain + change, change * (expansion - 1)


def read_as_score(reading: Reading) -> Reading | None:
    """A question whose answers are numbers, as a score."""
    if (answers := as_score(reading.answers)) is None:
        return None
    untuned = reading.untuned_judge and as_score(reading.untuned_judge)
    return replace(
        reading, answers=answers, points=None, trials=None, untuned_judge=untuned, prices=None
    )
