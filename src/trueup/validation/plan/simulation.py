"""A simulated copy of a run, on which labelling can be simulated."""

from dataclasses import dataclass, replace

import numpy as np

from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws, share
from trueup.validation.engine.question import Reading
from trueup.validation.sampling.aims import ReadAim
from trueup.validation.table.columns import EMPTY, UNRESOLVED, Answers, Floats, Ints, Mask
from trueup.validation.table.costs import read_prices
from trueup.validation.table.weights import Design

KAPPA = 0.7  # of a judge that nothing is known about
FEW = 30  # labels; a pilot smaller than this says little
PRIOR = 2  # labels that the assumptions count for; the fitted model is cautious already


@dataclass(frozen=True)
class Assumed:
    """What stands in for labels until there are some."""

    tpr: float | None = None
    tnr: float | None = None
    skips: float = 0.0
    source: str = ""  # where the TPR and TNR are from, if not from the user
    rate: float | None = None  # on that run


class World:
    """One question on some of a run's items, with each one's chance of each true answer."""

    def __init__(self, name: str, analysis: Analysis, assumed: Assumed, rows: Ints) -> None:
        reading, design = analysis.reading, analysis.design
        self.analysis, self.assumed, self.rows = analysis, assumed, rows
        self.name, self.answers = name, reading.untuned_judge or reading.answers
        self.verdict = self.answers.verdict[rows]
        if reading.trial and reading.untuned_judge is None:
            self.verdict = np.full(len(rows), EMPTY)
        costs = reading.prices.costs if reading.prices else None
        self.evidence = reading.evidence
        frame = reading.frame[
            list(dict.fromkeys([*self.evidence, *(costs.columns if costs else ())]))
        ]
        if costs:  # a value that a cell names may be on none of these rows
            kinds = [costs.decision, *(key for cell in costs.cell for key in cell.where)]
            frame = frame.astype(dict.fromkeys(filter(None, kinds), "category"))
        self.frame, self.points = frame.iloc[rows], reading.points and reading.points.take(rows)
        self.prices = read_prices(self.frame, costs, self.answers) if costs else None

        if analysis.known_accuracy:
            tpr, tnr = analysis.draws("tpr"), analysis.draws("tnr")
            if tpr.supported and tnr.supported:
                assumed = Assumed(tpr.value, tnr.value, assumed.skips)
        self.chances = _assume(self.answers, self.verdict, assumed)
        self.skips = assumed.skips
        if analysis.labels and not analysis.known_accuracy:
            learnt = np.clip(analysis.totals.belief[:, rows], 0, 1)
            self.chances += (learnt - self.chances) * analysis.labels / (analysis.labels + PRIOR)
            unresolved = analysis.answers.truth[design.rows] < 0
            self.skips = float(design.weights @ unresolved / design.weights.sum())

    def assumption(self) -> str | None:
        """What stands in for labels or verdicts, in words."""
        analysis, guess = self.analysis, self.assumed
        if (analysis.answers.verdict == EMPTY).all():
            rate = "" if analysis.labels else ", at a rate of 50%"
            return f"No item has a verdict, so this is for labels alone{rate}."
        if analysis.labels:
            return None
        stated = [f"{k} {v:.0%}" for k, v in (("TPR", guess.tpr), ("TNR", guess.tnr)) if v]
        judge = " and ".join(stated) or f"a kappa of {KAPPA}"
        return (
            f"With no labels yet, this assumes a judge with {judge}{guess.source}. "
            "Label 50 items and plan again."
        )

    def expected(self, items: int) -> dict[str, Floats]:
        """By figure, what each item's verdict predicts. A cost is that of so many `items`."""
        found = {"rate": self.analysis.answers.positive @ self.chances}
        if self.points:
            found["points"] = found["rate"] * self.points.stakes
        if (prices := self.analysis.prices) and prices.priced:
            found["cost"] = (prices.table(1)[:, self.rows] * self.chances).sum(axis=0) * items
        return found

    def draw(self, rng: np.random.Generator, improved: float) -> Answers:
        """Every item's label and verdict, with a share `improved` of the judge's mistakes fixed."""
        answer, fix, skip = rng.random((3, len(self.verdict)))
        ends = np.cumsum(self.chances, axis=0)
        truth = (answer * ends[-1] > ends).sum(axis=0)
        verdict = np.where((fix < improved) & (self.verdict != EMPTY), truth, self.verdict)
        said = np.where(skip < self.skips, UNRESOLVED, truth)
        systems = self.answers.systems and self.answers.systems.take(self.rows)
        return replace(self.answers, verdict=verdict, truth=said, systems=systems)

    def aim(self, drawn: Answers, priced: bool) -> ReadAim:
        agents = [self.prices] if priced and self.prices else []
        return ReadAim(self.frame, self.evidence, drawn, agents, np.zeros(0, int), self.points)

    def labelled(self, drawn: Answers, chosen: Mask) -> Answers:
        return replace(drawn, truth=np.where(chosen, drawn.truth, EMPTY))

    def reading(self, drawn: Answers, design: Design, clusters: Ints | None) -> Reading:
        """The run as the engine reads it, with only the design's rows labelled."""
        answers = self.labelled(drawn, np.bincount(design.rows, minlength=len(drawn.truth)) > 0)
        plain, trials = (
            Reading.of(self.frame, answers, design, clusters),
            self.analysis.reading.trials,
        )
        return replace(
            plain, evidence=self.evidence, prices=self.prices, points=self.points, trials=trials
        )

    def rate(self, analysis: Analysis) -> Draws:
        """As `analysis.rate()`, without the judge's accuracy, which takes most of the time."""
        answers, total = analysis.answers, analysis.totals.total
        if answers.applies.all():
            return total(answers.positive) * (1 / analysis.items)
        return share(total(answers.positive), total(answers.negative))


def _assume(answers: Answers, verdict: Ints, assumed: Assumed) -> Floats:
    """Answers x items. Within its own side, the judge is taken to have the right answer."""
    says = np.append(answers.positive * 1 - answers.negative, 0)[verdict]
    flagged = float(np.count_nonzero(says > 0) + 1) / int(np.count_nonzero(says) + 2)
    tpr = assumed.tpr if assumed.tpr is not None else KAPPA + (1 - KAPPA) * flagged
    tnr = assumed.tnr if assumed.tnr is not None else 1 - (1 - KAPPA) * flagged
    rate = flagged
    if says.any() and abs(tpr + tnr - 1) > 0.05:
        implied = (flagged + tnr - 1) / (tpr + tnr - 1)  # Rogan-Gladen
        rate = float(np.clip(implied, flagged / 4, 1 - (1 - flagged) / 4))
    found, missed, false = rate * tpr, rate * (1 - tpr), (1 - rate) * (1 - tnr)
    shares = missed / max(1 - found - false, 1e-9), rate, found / max(found + false, 1e-9)
    positive = np.array(shares)[says + 1]
    own = np.arange(len(answers.names))[:, None] == verdict
    chances = np.zeros(own.shape)
    for kind, sign, chance in (
        (answers.positive, 1, positive),
        (answers.negative, -1, 1 - positive),
    ):
        chances += chance * np.where(says == sign, own, kind[:, None] / kind.sum())
    return chances
