"""The study's other runs, their history and a comparison, for the page of `report`."""

from collections.abc import Sequence

from trueup.core.errors import InputError
from trueup.core.results import Rendered
from trueup.data.store.items import Run
from trueup.results.other_runs import OtherRun, OtherRuns
from trueup.study.commands.compare import compare
from trueup.study.commands.history import history_of
from trueup.study.state.about import with_about
from trueup.study.state.question_data import read_question_data
from trueup.study.state.question_table import question_tables
from trueup.study.state.side_by_side import side_by_side
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.compare.runs import Comparison
from trueup.validation.validate.api import validate_tables

# The page analyses each run again, so these bound the time that it adds to `report`.
MOST_RUNS = 20  # besides the report's own
MOST_ITEMS = 100_000  # in those runs together; the own run is used again only if it is as small


def other_runs(
    study: Workspace, own: Run, question: str | None, judge: str | None, seed: int
) -> OtherRuns | None:
    """None if the study has only one run. No item is shown, so no label counts as seen."""
    runs = study.store.items.runs()
    others = [run for run in runs if run.name != own.name]  # a pool's runs get their own sections
    if not others:
        return None
    before = [run for run in others if run.key < runs_in(own)[0].key][-1:]
    chosen = _within_limits([*before, *reversed(others)])
    sections = tuple(
        _analysed(study, run, question, judge, seed)
        if run in chosen
        else OtherRun(run.name, run.added, run.items)
        for run in others
    )
    if not chosen or own.items > MOST_ITEMS:
        return OtherRuns(sections)
    both = [run for run in runs if run in chosen or run.name == own.name]

    def compared(*names: str, rank: bool = False) -> Rendered | str:
        try:
            return compare(study, *names, question=question, judge=judge, rank=rank, seed=seed)
        except InputError as error:  # an old run need not fit the current settings
            return str(error)

    if side_by_side(study):
        return OtherRuns(sections, ranking=compared(*(run.name for run in both), rank=True))
    baseline = before[0].name if before and before[0] in chosen else None
    comparison = compared(baseline, own.name) if baseline else ""
    made = comparison if isinstance(comparison, Comparison) else None
    history = history_of(study, both, question=question, judge=judge, seed=seed, compared=made)
    return OtherRuns(sections, history, baseline, comparison)


def _within_limits(runs: Sequence[Run]) -> list[Run]:
    chosen: list[Run] = []
    for run in dict.fromkeys(runs):
        if len(chosen) < MOST_RUNS and sum(r.items for r in (*chosen, run)) <= MOST_ITEMS:
            chosen.append(run)
    return chosen


def _analysed(
    study: Workspace, run: Run, question: str | None, judge: str | None, seed: int
) -> OtherRun:
    records = read_question_data(study, run, study.questions(question))
    try:
        found = question_tables(records, judge)
        tables = {each.question.name: each.table for each in found}
        results = validate_tables(tables, seed=seed)
    except InputError as error:
        return OtherRun(run.name, run.added, run.items, error=str(error))
    return OtherRun(run.name, run.added, run.items, with_about(results, records))
