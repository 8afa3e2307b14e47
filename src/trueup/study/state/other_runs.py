"""Another run's decisions as a column, where both runs decided on the same items.

The truth is then the same in both. So one set of labels serves, and all of them can go to the
items on which the decisions differ.
"""

from collections.abc import Sequence
from dataclasses import replace
from shlex import quote

import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.data.contents import content_hash
from trueup.data.fields import NO_TEXT, field
from trueup.data.store.items import Record, Run
from trueup.study.state.lineage import answers_differ
from trueup.study.state.question_data import QuestionData
from trueup.study.state.question_table import QuestionTable, question_tables
from trueup.study.state.without_text import record_columns
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.table.carried import NOT_CARRIED


def with_decisions(
    records: Sequence[QuestionData], names: Sequence[str], judge: str | None = None
) -> list[QuestionTable]:
    """The questions' tables, with a column for each name: a decision column, or else a run."""
    study, run = records[0].study, records[0].run
    first = next(study.store.items.stream(runs_in(run)[0])).record
    runs = {each.name: each for each in study.store.items.runs()}
    first = {name: value for name, value in first.items() if name != NO_TEXT}
    others = {name: runs[name] for name in names if name in runs and field(first, name) is None}
    made = []
    columns = [name for name in names if name not in others]
    for each in question_tables(records, judge, columns):
        added = {name: decisions_of(study, each.question, run, o) for name, o in others.items()}
        made.append(replace(each, table=each.table.with_frame(each.table.frame.assign(**added))))
    return made


def decisions_of(study: Workspace, question: Question, run: Run, other: Run) -> pd.Series:
    """What `other` decided on each of the run's items, by id."""
    items, costs = study.settings.items, study.settings.questions[question.name].costs
    if costs is None or costs.decision is None or items.id is None:
        raise InputError(
            f"To compare the decisions of {other.name!r} with this run's, trueup.toml needs an "
            f"`id` for the items and a `decision` column in the costs of {question.name!r}."
        )
    priced, columns = [n for n in costs.columns if n != costs.decision], record_columns(study)
    fixed = [*items.show, *priced]

    def fixed_values(record: Record) -> list[object]:
        values = (columns.value(name, field(record, name)) for name in priced)
        return [content_hash(record, items.show), *values]

    theirs = {
        item.id: (fixed_values(item.record), field(item.record, costs.decision))
        for item in study.store.items.stream(other)
    }
    found = {}
    for item in study.store.items.stream(run):
        values, found[item.id] = theirs.get(item.id, (None, None))
        if values != fixed_values(item.record):
            cause = "lacks it" if values is None else f"differs in {', '.join(fixed)}"
            raise InputError(
                f"Labels on {run.name!r} do not apply to {other.name!r}: on the item "
                f"{item.id!r}, that run {cause}. Label each run, and then run "
                f"`trueup compare {quote(run.name)} {quote(other.name)}`."
            )
    if any(answers_differ(study, each, other) for each in runs_in(run)):
        raise InputError(NOT_CARRIED.format(f"{run.name!r} to {other.name!r}"))
    return pd.Series(found)
