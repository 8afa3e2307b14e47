"""How one judge's mistakes differ from another's, on labels that are fair to both."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import nan

import numpy as np

from trueup.validation.compare.paired import ComparedRun, Corner, cost_range
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import CostDraws, Draws, ratio
from trueup.validation.engine.paths import over
from trueup.validation.engine.sums import values_at
from trueup.validation.table.columns import Answers, Floats, Mask


class JudgeScores:
    """A judge's figures minus the baseline's, if there is one, on the items that both judged.

    Each is one total of an item's difference, so items on which the judges agree add no noise.
    """

    def __init__(self, analysis: Analysis, judges: Sequence[Answers], sparse: bool) -> None:
        """`judges` are the judge and any baseline. `sparse`: one graded only labelled items."""
        self.analysis, self.judges = analysis, judges
        self.sparse = sparse or analysis.known_accuracy
        self.engine, answers = analysis.judged, analysis.answers
        self.inside: Mask = np.all([judge.side < 2 for judge in judges], axis=0)
        if analysis.shown is not None:
            self.inside &= ~analysis.shown
        rows = self.engine.design.rows
        self.truths = answers.truth[rows[self.inside[rows] & (answers.truth[rows] >= 0)]]

    @property
    def labels(self) -> int:
        return len(self.truths)

    def hits(self, side: int) -> Draws:
        """TPR (side 1) or TNR (side 0)."""
        answers = self.analysis.answers
        kind = answers.positive if side else answers.negative
        right = _less([(judge.side == side).astype(float) for judge in self.judges])
        return self._mean(kind[:, None] * right, kind, np.ones(len(right)))

    def costs(self) -> CostDraws:
        """Per 1,000 items, the cost that verdicts hide or invent: at its lowest and highest."""
        priced = ComparedRun.run("", [self.analysis])
        every = np.ones(len(self.analysis.answers.names), bool)

        @cache
        def cost(corner: Corner) -> Draws:
            (table,) = priced.tables(corner)
            items = np.arange(table.shape[1])
            off = _less([np.abs(table - table[judge.verdict, items]) for judge in self.judges])
            return self._mean(off, every, np.ptp(table, axis=0)) * 1000

        return cost_range(cost, len(priced.contested))

    def _mean(self, table: Floats, kind: Mask, stakes: Floats) -> Draws:
        """The mean of `table` over the items whose true answer is of this kind."""
        most = float(stakes.max())
        least = -most if len(self.judges) > 1 else 0.0
        counted = np.broadcast_to(kind[:, None].astype(float), table.shape)
        if self.sparse:
            top, bottom = self._weighted(table, stakes), self._weighted(counted, 0 * stakes)
        else:
            rows = np.flatnonzero(self.inside)
            top, bottom = self.engine.total(table, rows), self.engine.total(counted, rows)
        mean = ratio(top, bottom, least, most)
        return mean if kind[self.truths].any() else mean.unsupported()

    def _weighted(self, table: Floats, stakes: Floats) -> Draws:
        """A total by the labels alone. Any unlabelled item might move it by its `stakes`."""
        design, truth = self.engine.design, self.analysis.answers.truth
        used = self.inside[design.rows]
        rows, weights = design.rows[used], design.weights[used]
        if not len(rows):
            return Draws(nan, np.full_like(self.engine.known(None, rows).paths, nan))
        own, settled = table[:, rows], truth[rows] >= 0
        actual = values_at(own, truth[rows], None)
        low, high = (weights * np.where(settled, actual, end) for end in (own.min(0), own.max(0)))
        weight = design.typical + self.engine.companions
        unseen = float(weight @ stakes**2 / max(stakes.sum(), 1e-300))
        outside = 0.0 if self.analysis.known_accuracy else float(stakes[design.typical == 0].sum())
        engine = replace(self.engine, expansion=None)  # the weights are for the whole run
        down, up = (engine.known(end, rows, unseen, each=False).high for end in (-low, high))
        stands = 1 if self.engine.holdout_weight is None else self.engine.holdout_weight[rows]
        paths = np.array(
            np.broadcast_arrays(-down, up, *(stands * np.array([low, high])).sum(axis=1))
        )
        paths += outside * np.array([[-1], [1], [-1], [1]])
        found = Draws(float((stands * weights * actual)[settled].sum()), paths, -np.inf, np.inf)
        if not engine.slips:
            return found
        slips, span, boot = engine.slips.take(rows), np.ptp(own, axis=0), engine.bootstrap
        first = values_at(own, slips.first, None)
        now, first = over(np.array([np.where(settled, actual, nan), first]) - own.min(0), span)
        return found + slips.added(
            stands * weights * span, now, first, engine.side[rows], rows, boot
        )


def _less(figures: Sequence[Floats]) -> Floats:
    return figures[0] - figures[1] if len(figures) > 1 else figures[0]
