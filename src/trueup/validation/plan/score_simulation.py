"""A simulated copy of a run, for a question whose answer is a score."""

from dataclasses import replace

import numpy as np

from trueup.core.combinations import Refused
from trueup.core.errors import InputError
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws
from trueup.validation.plan.simulation import Assumed, World
from trueup.validation.table.columns import EMPTY, UNRESOLVED, Answers, Floats, Ints, Mask
from trueup.validation.table.scores import SCORED, Scores

CORRELATION = 0.7  # of a judge that nothing is known about
SPREAD = 0.25  # of true scores that nothing is known about, as a fraction of the scale
PRIOR = 5  # labels that those assumptions count for


class ScoreWorld(World):
    """Each true score is its expected one plus an error: a label's, or else an assumed one."""

    def __init__(self, name: str, analysis: Analysis, assumed: Assumed, rows: Ints) -> None:
        super().__init__(name, analysis, assumed, rows)
        assert self.answers.scores
        scores, design = self.answers.scores, analysis.design
        judged = self.verdict != EMPTY
        self.scale, self.said = scores.scale, np.where(judged, scores.verdict[rows], np.nan)
        usual, spread = (
            (self.said[judged].mean(), self.said[judged].std()) if judged.any() else (0.5, 0)
        )
        slope = CORRELATION * SPREAD / spread if spread > 1e-9 else 0.0
        self.guess = usual + slope * np.where(judged, self.said - usual, 0)
        self.noise = SPREAD * np.sqrt(1 - CORRELATION**2 * bool(slope))

        lower, upper = analysis.totals.belief[:2]
        learnt = upper / np.maximum(lower + upper, 1e-9)
        errors = (scores.truth - learnt)[design.rows]
        known = ~np.isnan(errors)
        self.learnt, self.errors, self.weights = learnt[rows], errors[known], design.weights[known]

    def assumption(self) -> str | None:
        if self.analysis.labels:
            return None
        judged = (self.analysis.answers.verdict != EMPTY).any()
        judge = f"a judge with a correlation of {CORRELATION}" if judged else "no judge"
        return (
            f"With no labels yet, this assumes {judge}, and scores with a standard "
            f"deviation of {SPREAD * self.scale.span:g}. Label 50 items and plan again."
        )

    def expected(self, items: int) -> dict[str, Floats]:
        fraction = self.learnt if self.analysis.labels else self.guess
        found = {"mean": fraction * self.scale.span}
        if points := self.points:
            found["points"] = (found["mean"] if points.summed else fraction) * points.stakes
        return found

    def draw(self, rng: np.random.Generator, improved: float) -> Answers:
        """Every item's label and verdict, with the judge's errors less by the share `improved`."""
        size, labels = len(self.said), len(self.errors)
        truth = self.guess + rng.normal(0, self.noise, size)
        if labels:
            seen = self.learnt + rng.choice(self.errors, size, p=self.weights / self.weights.sum())
            truth = np.where(rng.random(size) < labels / (labels + PRIOR), seen, truth)
        truth = truth.clip(0, 1)
        said = self.said + improved * (truth - self.said)
        skipped = rng.random(size) < self.skips if self.skips else np.zeros(size, bool)
        return replace(
            self.answers,
            names=self.answers.names[:2],  # the scale's ends: every item gets a score
            positive=self.answers.positive[:2],
            verdict=self.verdict,
            truth=np.where(skipped, UNRESOLVED, SCORED),
            scores=Scores(self.scale, said, np.where(skipped, np.nan, truth)),
        )

    def labelled(self, drawn: Answers, chosen: Mask) -> Answers:
        assert drawn.scores
        scores = replace(drawn.scores, truth=np.where(chosen, drawn.scores.truth, np.nan))
        return replace(super().labelled(drawn, chosen), scores=scores)

    def rate(self, analysis: Analysis) -> Draws:
        return analysis.rate()


def world_of(name: str, analysis: Analysis, assumed: Assumed, rows: Ints) -> World:
    return (ScoreWorld if analysis.outcome.scale else World)(name, analysis, assumed, rows)


def check_scores(analyses: list[Analysis], assumed: list[Assumed], margin: float | None) -> None:
    """Refuse options that are meant for a rate."""
    scales = {each.outcome.scale for each in analyses}
    if None not in scales and any(each.tpr or each.tnr for each in assumed):
        raise Refused.SCORE_WITH_RATE_OPTION.error("A guess at `tpr` or `tnr`")
    units = {each.figures[each.main].unit for each in analyses}
    if margin is not None and (len(units) > 1 or (units == {"score"} and len(scales) > 1)):
        raise InputError(
            "these questions are on different scales, so one `margin` cannot suit them all. "
            "Name one, with `question` (--question)."
        )
    if margin is not None and units == {"share"} and margin > 0.5:
        raise InputError(f"margin is {margin!r}. Write ±2 points as 0.02.")
