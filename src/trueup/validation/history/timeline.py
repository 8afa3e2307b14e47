"""One question's history, built a run at a time so that few tables are in memory at once."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import TypeVar

import pandas as pd

from trueup.core.errors import InputError
from trueup.core.results import ABSENT
from trueup.core.scales import Scale
from trueup.validation.compare.drift import Behaviour, accuracy_shifts, mix_shift
from trueup.validation.engine.analysis import Analysis, analyse_table
from trueup.validation.engine.draws import CostDraws
from trueup.validation.history.alarms import Observed, alarms
from trueup.validation.history.results import Entry, QuestionHistory, Window
from trueup.validation.table.spec import LabelledTable
from trueup.validation.validate.notes import carried_labels

_Row = TypeVar("_Row", Entry, Window)


def check_window(window: int | None) -> None:
    whole = isinstance(window, Integral) and not isinstance(window, bool)
    if window is not None and not (whole and window >= 1):
        raise InputError(f"the window is {window!r}. Give a number of runs, 1 or more.")


class Timeline:
    def __init__(self, seed: int, scale: Scale | None) -> None:
        self.seed, self.scale = seed, scale
        self.entries: list[Entry] = []
        self.windows: list[Window] = []
        self._past: dict[str, list[Behaviour]] = defaultdict(list)
        self._runs: dict[str, Observed] = {}  # each run under its default judge, or else its latest

    def add(self, entry: Entry, table: LabelledTable, whole: bool, ids: pd.Index) -> None:
        """A run under one judge, which graded the `whole` of it or not. `ids` may be empty.

        A random sample that the judge graded stands for the whole.
        """
        analysis = analyse_table(table, seed=self.seed)
        whole = whole or (analysis.reading.expansion is not None and not analysis.reading.trial)
        now, earlier = Behaviour.of(entry.run, analysis, whole), self._past[entry.fingerprint]
        entry = replace(entry, drift=accuracy_shifts(earlier, now), mix=mix_shift(earlier, now))
        earlier.append(now)
        entry, cost = _measured(entry, analysis)
        self._keep(Observed.of(entry, analysis, cost, whole, ids))

    def add_unreadable(self, entry: Entry, error: InputError) -> None:
        self._keep(Observed(replace(entry, note=str(error)), None, {}, pd.Index([])))

    def add_window(self, window: Window, table: Callable[[], LabelledTable]) -> None:
        try:
            window, _ = _measured(window, analyse_table(table(), seed=self.seed))
        except InputError as error:  # such as labels that cannot be pooled
            window = replace(window, note=str(error))
        self.windows.append(window)

    def main(self, run: str) -> Entry | None:
        """The entry that stands for the run."""
        return self._runs[run].entry if run in self._runs else None

    def result(
        self, positive: tuple[str, ...], unit: str | None, better: str | None
    ) -> QuestionHistory:
        found = alarms(list(self._runs.values()), better, self.scale)
        entries, windows = tuple(self.entries), tuple(self.windows)
        return QuestionHistory(positive, unit, entries, found, windows, self.scale)

    def _keep(self, observed: Observed) -> None:
        self.entries.append(entry := observed.entry)
        if not ((main := self.main(entry.run)) and main.default):
            self._runs[entry.run] = observed


def _measured(row: _Row, analysis: Analysis) -> tuple[_Row, CostDraws | None]:
    """The row with its figures, and the cost per 1,000 items if the labels support one."""
    row = replace(
        row,
        labels=analysis.labels,
        **analysis.estimates(("raw_mean", "mean", "bias", "mean_error", "correlation")),
    )
    row = replace(row, carried=carried_labels(analysis)[0])
    if analysis.answers.scale:
        return replace(row, raw_rate=ABSENT, rate=ABSENT, tpr=ABSENT, tnr=ABSENT), None
    row = replace(
        row,
        raw_rate=analysis.draws(analysis.outcome.raw).estimate(),
        rate=analysis.rate().estimate(),
        tpr=analysis.draws("tpr").estimate(),
        tnr=analysis.draws("tnr").estimate(),
    )
    try:
        cost = analysis.costs()
    except InputError as error:  # labels of a design that cannot give a cost
        return replace(row, note=str(error)), None
    if cost is None or not (cost.low.supported and cost.high.supported):
        return row, None
    cost = cost.per_1000(analysis.items)
    return replace(row, cost_per_1000=cost.span()), cost
