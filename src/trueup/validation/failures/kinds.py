"""How the agent fails: its failures split into kinds, each with a corrected rate and cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from trueup.validation.compare.unchanged import Versions, added
from trueup.validation.engine.analysis import Analysis, analyse
from trueup.validation.engine.draws import CostDraws, Draws, share
from trueup.validation.engine.figures import wrong_share
from trueup.validation.engine.labels_needed import TAIL, side_of
from trueup.validation.engine.question import read
from trueup.validation.failures.results import Kind, Worsened
from trueup.validation.failures.segments import NOT_WORST
from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.table.spec import LabelledTable
from trueup.validation.validate.reasons import NO_REASON, finer_table

OTHER = "Other mistakes"


@dataclass(frozen=True)
class Kinds:
    """One run's failures. No failure is of two kinds."""

    analysis: Analysis
    masks: dict[str, Mask]  # answers x items, or x 1
    costs: Sequence[Floats]  # answers x items, at each end of the prices

    @classmethod
    def by_cell(cls, run: Analysis) -> "Kinds":
        """By the cells of the costs or, if there are none or `failing` leaves one, by the truth."""
        wrong, prices, names = run.reading.wrong, run.prices, run.answers.names
        assert wrong is not None
        masks: dict[str, Mask] = {}
        for each in (*prices.priced, *prices.limits) if prices else ():
            if (own := np.outer(each.truths, each.rows) & wrong).any():
                masks[each.name] = own | masks.get(each.name, False)
        if len(masks) < 2 and not (prices and prices.decision):
            named = (n if NOT_WORST in names else f'Answer "{n}"' for n in names)
            masks = {n: wrong & (np.arange(len(names)) == a)[:, None] for a, n in enumerate(named)}
        else:
            masks[OTHER] = wrong & ~np.any(list(masks.values()), axis=0)
        return cls(run, {name: own for name, own in masks.items() if own.any()}, _costs(run))

    @classmethod
    def by_reason(cls, run: Analysis, table: LabelledTable, names: Sequence[str]) -> "Kinds":
        """By the labels' reasons, in a table `with_reasons`."""
        assert run.reading.wrong is not None
        finer = finer_table(table, run.reading, names)
        wrong = run.reading.wrong[finer.answer]
        masks = {
            name: wrong & (finer.reason == code)[:, None]
            for code, name in enumerate([*names, NO_REASON])
        }
        analysis = analyse(read(finer.table), run.bootstrap)
        return cls(analysis, masks, [cost[finer.answer] for cost in _costs(run)])

    def ranked(self) -> tuple[list[Kind], bool]:
        """The kinds, largest first, and whether the first is clearly largest."""
        run, sizes = self.analysis, {}
        labelled = run.labelled
        whole = self.costs[-1] if self.costs else sum(self.masks.values())
        found = []
        for name, mask in self.masks.items():
            labels = int(self.holds(name, labelled).sum())
            if labels or name not in (OTHER, NO_REASON, "other"):
                sizes[name], rest = (run.total(whole * each) for each in (mask, ~mask))
                costs = [self._cost(name, end) for end in range(len(self.costs))]
                cost = CostDraws.of(costs).span() if costs and sizes[name].most else None
                rate, part = wrong_share(run, mask, None), share(sizes[name], rest)
                found.append(Kind(name, labels, rate.estimate(), cost, part.estimate()))
        found.sort(key=lambda kind: (not kind.labels, -sizes[kind.name].value, -kind.rate.value))
        gaps = [sizes[found[0].name] - sizes[kind.name] for kind in found[1:]]
        return found, bool(gaps) and all(side_of(gap) > 0 for gap in gaps)

    def holds(self, name: str, rows: Ints) -> Mask:
        """Which of these items have a label of this kind."""
        mask, truth = self.masks[name], self.analysis.answers.truth[rows]
        return np.asarray((truth >= 0) & mask[truth.clip(0), rows if mask.shape[1] > 1 else 0])

    def worse_than(self, old: "Kinds", versions: Versions | None) -> Iterator[Worsened]:
        """Both have joint draws. With `versions` of their own analyses, unchanged items cancel."""
        names = [name for name in self.masks if name in old.masks]
        on = "cost_per_1000" if self.costs and old.costs else "rate"
        for name in names:
            before, now = (
                wrong_share(each.analysis, each.masks[name], None)
                if on == "rate"
                else each._cost(name, -1)
                for each in (old, self)
            )
            gap = now - before
            if versions and (on != "rate" or self.analysis.answers.applies.all()):
                tables = (
                    each.masks[name] * np.ones(each.analysis.items)
                    if on == "rate"
                    else 1000 * each.costs[-1] * each.masks[name]
                    for each in (old, self)
                )
                gap = added(versions.mean(*tables))
            if side_of(gap, tail=TAIL / len(names)) > 0:
                yield Worsened(name, on, before.estimate(), now.estimate(), gap.estimate())

    def _cost(self, name: str, end: int) -> Draws:
        run = self.analysis
        return run.total(self.costs[end] * self.masks[name]) * (1000 / run.items)


def _costs(run: Analysis) -> list[Floats]:
    return [run.cost_table(end) for end in run.prices.ends] if run.prices else []
