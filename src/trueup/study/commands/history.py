"""`history`: each run and judge version over time, and alarms when things change."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.core.results import Estimate
from trueup.core.run_names import range_name
from trueup.data.store.events import FlipsMeasured
from trueup.data.store.items import Run
from trueup.study.commands.compare import analyse_runs
from trueup.study.state.about import better_rate, with_about
from trueup.study.state.judges import JudgeOnRun, find_judge, version_on
from trueup.study.state.question_data import QuestionData, question_data, read_question_data
from trueup.study.state.question_table import QuestionTable, question_tables, stacked
from trueup.study.state.side_by_side import side_by_side
from trueup.study.workspace import Workspace
from trueup.validation.compare.runs import Comparison, weigh
from trueup.validation.engine.analysis import Analysis
from trueup.validation.history.results import Entry, History, QuestionHistory, Window
from trueup.validation.history.timeline import Timeline, check_window, together
from trueup.validation.table.spec import LabelledTable


def history(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    window: int | None = None,
    seed: int = 0,
) -> History:
    """The figures of every run under each judge version that graded it, and what has changed.

    Each run is corrected with its own labels, or not at all. `run` keeps some runs, such as
    `w1..w8` or `week-*`, and `judge` one judge's versions. `window` also pools that many runs at
    a time, for rolling figures. Without `run` or `window`, runs that are systems get no alarms.
    """
    check_window(window)
    study.run()  # refuses an empty study
    runs = study.store.items.runs() if run is None else study.runs(run)
    found = history_of(study, runs, question=question, judge=judge, window=window, seed=seed)
    if run or window or not side_by_side(study):
        return found
    quiet = {name: replace(each, alarms=()) for name, each in found.questions.items()}
    return replace(found, questions=quiet, of_systems=True)


def history_of(
    study: Workspace,
    runs: Sequence[Run],
    *,
    question: str | None = None,
    judge: str | None = None,
    window: int | None = None,
    seed: int = 0,
    compared: Comparison | None = None,
) -> History:
    """The history of these runs, oldest first.

    It does not deny a change that is `compared`: by default, between the last two labelled runs.
    """
    with study.store.db.reading():
        questions = study.questions(question)
        timelines = [_Question(study, asked, runs, judge, window, seed) for asked in questions]
        shares = []
        for run in runs:
            analyses = [each.add(run) for each in timelines]
            if analyses[1:] and all(analyses):
                shares.append(together(run.name, [*filter(None, analyses)]))
        found = {
            asked.name: each.result(compared)
            for asked, each in zip(questions, timelines, strict=True)
        }
        used = (record for run in runs for record in read_question_data(study, run, questions))
        return with_about(
            History(found, window, tuple(each for each in shares if each.figures)), used
        )


class _RunTables:
    """A run's table under each judge. It is kept for as long as a window holds the run."""

    def __init__(self, record: QuestionData, pooled: bool) -> None:
        self.record, self._forecast = record, pooled or bool(record.items.rounds)
        self._tables: dict[str, QuestionTable] = {}

    def under(self, fingerprint: str, *, keep: bool = True) -> QuestionTable:
        found = self._tables.get(fingerprint)
        found = (
            found or question_tables([self.record], fingerprint or None, forecast=self._forecast)[0]
        )
        if keep:
            self._tables[fingerprint] = found
        return found


class _Question:
    """One question's history, a run at a time."""

    def __init__(
        self,
        study: Workspace,
        asked: Question,
        runs: Sequence[Run],
        judge: str | None,
        window: int | None,
        seed: int,
    ) -> None:
        self.latest, self.judge, self.window = QuestionData(study, asked, runs[-1]), judge, window
        if judge is not None and all(v.name != judge for v in self.latest.versions):
            find_judge(self.latest, judge)  # refuses a name that it does not know
        self.timeline, self.consistency = Timeline(seed, asked.scale), _consistency(study)
        self.recent: deque[_RunTables] = deque(maxlen=min(window or 1, len(runs)))

    def add(self, run: Run) -> Analysis | None:
        """Gives the analysis of the entry that stands for the run, if it could be read."""
        own = _RunTables(
            question_data(self.latest.study, self.latest.question, run), bool(self.window)
        )
        self.recent.append(own)
        timeline, default, kept = self.timeline, find_judge(own.record).fingerprint, None
        for each in _judges(own.record, self.judge):
            who = each.name, each.fingerprint, each.tally.judged, each.fingerprint == default
            repeats = self.consistency.get((each.fingerprint, run.name))
            entry = Entry(run.name, run.added, run.items, *who, consistency=repeats)
            try:
                found = own.under(each.fingerprint, keep=entry.default)
                whole = each.tally.tried >= run.items
                analysis = timeline.add(entry, found.table, whole, _ids(found))
                kept = analysis if timeline.main(run.name) is timeline.entries[-1] else kept
            except InputError as error:  # an old run need not fit the current settings
                timeline.add_unreadable(entry, error)
        if self.window and (main := timeline.main(run.name)):
            held = [each.record.run for each in self.recent]
            row = Window(run.name, range_name([r.name for r in held]), sum(r.items for r in held))
            timeline.add_window(row, partial(_pooled, self.recent, main.fingerprint))
        return kept

    def result(self, compared: Comparison | None) -> QuestionHistory:
        study, asked, costs = self.latest.study, self.latest.question, self.latest.settings.costs
        if compared is None and len(pair := self.timeline.labelled()[-2:]) == 2:
            runs = [r for r in study.store.items.runs() if r.name in pair]
            records = [read_question_data(study, run, [asked]) for run in runs]
            with suppress(InputError):  # such as a judge that graded only one of them
                compared = weigh(analyse_runs(records, self.judge, self.timeline.seed))
        own = compared and compared.questions.get(asked.name, compared)
        return self.timeline.result(
            asked.positive,
            costs.unit if costs else None,
            better_rate(self.latest),
            next(iter(own.differences), None) if own else None,
        )


def _ids(own: QuestionTable) -> pd.Index:
    """What names an item in other runs too: its id or, as when labels carry, what it shows."""
    return own.table.frame.index if own.record.study.settings.items.id else pd.Index(own.identity)


def _pooled(runs: Sequence[_RunTables], fingerprint: str) -> LabelledTable:
    parts = [each.under(fingerprint) for each in runs]
    return stacked(parts) if len(parts) > 1 else parts[0].table


def _judges(record: QuestionData, name: str | None) -> list[JudgeOnRun]:
    """The versions that graded the run, oldest first. A run that none has graded shows too."""
    found = [
        version_on(record, each)
        for each in record.versions
        if record.tally(each).tried
        and (name in (None, each.name) or each.fingerprint.startswith(str(name)))
    ]
    return found if found or name else [find_judge(record)._replace(fingerprint="")]


def _consistency(study: Workspace) -> dict[tuple[str, str], Estimate]:
    """By judge and run, from the latest probe."""
    probes = study.store.db.events(FlipsMeasured)
    return {(e.judge, e.run): Estimate(*e.flips).complement() for e in probes if e.flips}
