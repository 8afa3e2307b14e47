"""One question's history, built a run at a time so that few tables are in memory at once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

import pandas as pd

from trueup.core.errors import InputError
from trueup.core.results import ABSENT
from trueup.core.scales import Scale
from trueup.validation.compare.drift import Behaviour, accuracy_shifts, mix_shift
from trueup.validation.compare.runs import Difference
from trueup.validation.engine.analysis import Analysis, analyse_table
from trueup.validation.history.alarms import alarms
from trueup.validation.history.observed import Observed
from trueup.validation.history.results import Entry, QuestionHistory, Together, Window
from trueup.validation.table.spec import LabelledTable
from trueup.validation.validate import all_any
from trueup.validation.validate.notes import carried_labels
from trueup.validation.validate.results import UNKNOWN

_Row = TypeVar("_Row", Entry, Window)


def check_window(window: int | None) -> None:
    whole = isinstance(window, Integral) and not isinstance(window, bool)
    if window is not None and not (whole and window >= 1):
        raise InputError(f"the window is {window!r}. Give a number of runs, 1 or more.")


class Timeline:
    def __init__(self, seed: int, scale: Scale | None) -> None:
        self.seed, self._scale = seed, scale
        self.entries: list[Entry] = []
        self.windows: list[Window] = []
        self._past: dict[str, list[Behaviour]] = defaultdict(list)
        self._runs: dict[str, Observed] = {}  # each run under its default judge, or else its latest

    def add(self, entry: Entry, table: LabelledTable, whole: bool, ids: pd.Index) -> Analysis:
        """A run under one judge, which graded the `whole` of it or not. `ids` may be empty.

        A random sample that the judge graded stands for the whole.
        """
        analysis = analyse_table(table, seed=self.seed)
        whole = whole or (analysis.reading.expansion is not None and not analysis.reading.trial)
        now, earlier = Behaviour.of(entry.run, analysis, whole), self._past[entry.fingerprint]
        entry = replace(entry, drift=accuracy_shifts(earlier, now), mix=mix_shift(earlier, now))
        earlier.append(now)
        self._keep(Observed.of(_measured(entry, analysis), analysis, whole, ids))
        return analysis

    def add_unreadable(self, entry: Entry, error: InputError) -> None:
        self._keep(Observed(replace(entry, note=str(error)), pd.Index([])))

    def add_window(self, window: Window, table: Callable[[], LabelledTable]) -> None:
        try:
            window = _measured(window, analyse_table(table(), seed=self.seed))
        except InputError as error:  # such as labels that cannot be pooled
            window = replace(window, note=str(error))
        self.windows.append(window)

    def main(self, run: str) -> Entry | None:
        """The entry that stands for the run."""
        return self._runs[run].entry if run in self._runs else None

    def labelled(self) -> list[str]:
        return [run for run, each in self._runs.items() if each.levels]

    def result(
        self,
        positive: tuple[str, ...],
        unit: str | None,
        better: str | None,
        compared: Difference | None = None,
    ) -> QuestionHistory:
        found = alarms(list(self._runs.values()), better, compared)
        entries, windows = tuple(self.entries), tuple(self.windows)
        return QuestionHistory(positive, unit, entries, found, windows, self._scale)

    def _keep(self, observed: Observed) -> None:
        self.entries.append(entry := observed.entry)
        if not ((main := self.main(entry.run)) and main.default):
            self._runs[entry.run] = observed


def together(run: str, analyses: Sequence[Analysis]) -> Together:
    """The figures that are about all these questions of one run."""
    figures, first = all_any.figures(analyses, joint=False).values(), analyses[0]
    return Together(
        run, **Together.filled({f: f.draws(first, None).estimate() for f in figures}, first)
    )


def _measured(row: _Row, analysis: Analysis) -> _Row:
    """The row with its figures. A cost that the labels do not support is left out."""
    found, note = {}, ""
    for figure in filter(row.holds, analysis.figures.values()):
        try:
            if figure.unit != "money" or (
                analysis.labels and analysis.draws(figure.name).supported
            ):
                found[figure] = figure.estimate(analysis)
        except InputError as error:  # labels of a design that cannot give this figure
            note = str(error)
    for figure in all_any.figures([analysis], joint=False).values():
        found[figure] = figure.draws(analysis, None).estimate()
    # What is UNKNOWN until it is measured is ABSENT if the question has no such figure.
    absent = {name: ABSENT for name, value in vars(row).items() if value is UNKNOWN}
    filled: dict[str, Any] = absent | row.filled(found, analysis)
    outside = 0 if analysis.known_accuracy else analysis.design.not_sampled
    filled |= {"carried": carried_labels(analysis)[0], "not_sampled": outside}
    return replace(row, labels=analysis.labels, note=note, **filled)
