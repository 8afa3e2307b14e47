"""The difference between two versions of a run. Unchanged items have the same truth in both.

    new − old = Σ_changed f_new(y) − Σ_changed f_old(y) + Σ_unchanged (f_new − f_old)(y)

So an unchanged item counts only if its decision or stake changed, or if the runs differ in size.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trueup.validation.engine.analysis import Analysis, analyse
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.figures import Figure
from trueup.validation.table.carried import twins
from trueup.validation.table.columns import Floats, Ints

FEWEST = 50  # judged items among the changed ones; fewer are too few for the bootstrap


@dataclass(frozen=True)
class Part:
    """One run's term of a difference: the total of `table` over `rows`."""

    analysis: Analysis
    table: Floats
    rows: Ints

    def total(self) -> Draws:
        """With no label on the rows, each bound gives them the worst answer."""
        if not len(self.rows):
            return Draws(0.0, np.zeros((4, self.analysis.bootstrap.count)), 0.0, 0.0)
        found = self.analysis.total(self.table, self.rows)
        if found.supported:
            return found
        guess = (self.table * self.analysis.totals.belief)[:, self.rows].sum()
        return Draws(float(guess), found.paths, float(found.paths.min()), float(found.paths.max()))

    @property
    def labels(self) -> int:
        return int(np.count_nonzero(self.analysis.answers.truth[self._reached] >= 0))

    @property
    def left(self) -> int:
        """The rows that could still be labelled."""
        return len(self.rows) - len(self._reached)

    @property
    def uncovered(self) -> int:
        return int(np.count_nonzero(self.analysis.design.typical[self.rows] == 0))

    @property
    def _reached(self) -> Ints:
        return np.intersect1d(self.rows, self.analysis.design.rows, assume_unique=True)


@dataclass(frozen=True)
class Versions:
    """One question on two runs. In both, labels seen before the later run was made weigh 1."""

    old: Analysis
    new: Analysis
    twin: Ints  # for each new item, its old row, or -1

    @classmethod
    def of(cls, old: Analysis, new: Analysis) -> "Versions | None":
        """None unless some item is known to be unchanged."""
        found = [each.reading.sample.identity for each in (new, old)]
        known = [each for each in found if each is not None]
        if old.known_accuracy or new.known_accuracy or len(known) < 2:
            return None
        twin = twins(*known)
        return cls(old, new, twin) if (twin >= 0).any() else None

    @cached_property
    def changed(self) -> tuple[Ints, Ints]:
        """The old rows and the new rows that have no twin."""
        kept = np.isin(np.arange(self.old.items), self.twin, kind="table")
        return np.flatnonzero(~kept), np.flatnonzero(self.twin < 0)

    def parts(self, figure: Figure) -> list[Part]:
        """Of a figure that has a `table`."""
        table, old, new = figure.table, figure.basis(self.old), figure.basis(self.new)
        assert table
        own = self if new is self.new else replace(self, old=old, new=new)
        return own._parts(table(old, old.answers), table(old, new.answers), table(new, new.answers))

    def mean(self, before: Floats, after: Floats) -> list[Part]:
        """Of costs: answers x items, for the old run and the new."""
        places = [self.old.answers.places.get(name, -1) for name in self.new.answers.places]
        # An answer that the old run does not know is in no cell of the costs.
        return self._parts(before, np.vstack([before, np.zeros(self.old.items)])[places], after)

    def _parts(self, before: Floats, as_new: Floats, after: Floats) -> list[Part]:
        """`as_new` is `before` with a row for each of the new run's answers."""
        old, new, same = self.old, self.new, self.twin >= 0
        # Centred, so that how many items are added or dropped adds no noise of its own.
        stands = 1 if new.reading.expansion is None else new.reading.expansion + 1e-12
        centre = float(np.average((after * new.totals.belief).sum(axis=0), weights=same * stands))
        table = (after - centre) / new.items
        table[:, same] -= (as_new[:, self.twin[same]] - centre) / old.items
        gone, rows = self.changed[0], np.flatnonzero(~same | table.any(axis=0))
        return [
            Part(_best_for(old, gone), (centre - before) / old.items, gone),
            Part(_best_for(new, rows), table, rows),
        ]


def added(parts: list[Part], most: float = np.inf) -> Draws:
    first, *rest = (part.total() for part in parts)
    found = sum(rest, first)
    return replace(found, least=max(found.least, -most), most=min(found.most, most))


def _best_for(run: Analysis, rows: Ints) -> Analysis:
    """The run without a judge's sample that holds too few of `rows` to add to their labels."""
    reading = run.reading
    least = max(FEWEST, 1.5 * np.isin(run.design.rows, rows).sum())
    if reading.sampled and np.count_nonzero(reading.sampled.expansion[rows]) < least:
        reading = replace(reading, sampled=None)
    judged = reading.sample.judged
    if judged and np.count_nonzero(judged.selected[rows]) < least:
        evidence = judged.known_outside(reading.frame, reading.evidence)
        reading = replace(
            reading, evidence=evidence, untuned_judge=None, trial=True, expansion=None
        )
    if reading is run.reading:
        return run
    return analyse(reading, run.bootstrap.expanded(np.ones(len(reading.frame))))
