"""Another run's decisions as a column, where both runs decided on the very same items.

The truth is then the same in both, so one set of labels serves, and it can all go to the items on
which the decisions differ.
"""

from collections.abc import Sequence
from dataclasses import replace
from shlex import quote

import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.data.fields import field
from trueup.data.store.items import Run
from trueup.study.state.question_table import Prepared, prepare
from trueup.study.workspace import Workspace


def prepare_with(
    study: Workspace,
    run: Run,
    questions: Sequence[Question],
    rivals: Sequence[str],
    judge: str | None = None,
) -> list[Prepared]:
    """As `prepare`, with a column for each of `rivals`: a decision column or else a run."""
    if not rivals:
        return prepare(study, run, questions, judge=judge)
    first = next(study.store.items.stream(run)).record
    runs = {each.name: each for each in study.store.items.runs()}
    others = [runs[name] for name in rivals if name in runs and field(first, name) is None]
    columns = [name for name in rivals if name not in {other.name for other in others}]
    made = []
    for each in prepare(study, run, questions, judge=judge, columns=columns):
        added = {other.name: decisions(study, each.question, run, other) for other in others}
        made.append(replace(each, frame=each.frame.assign(**added)))
    return made


def decisions(study: Workspace, question: Question, run: Run, other: Run) -> pd.Series:
    """What `other` decided on each of the run's items, by id."""
    items, costs = study.settings.items, study.settings.questions[question.name].costs
    if costs is None or costs.decision is None or items.id is None:
        raise InputError(
            f"To set the decisions of {other.name!r} beside this run's, trueup.toml needs an `id` "
            f"for the items and a `decision` column in the costs of {question.name!r}."
        )
    fixed = [*items.show, *(name for name in costs.columns if name != costs.decision)]
    theirs = {
        item.id: ([field(item.record, name) for name in fixed], field(item.record, costs.decision))
        for item in study.store.items.stream(other)
    }
    found = {}
    for item in study.store.items.stream(run):
        values, found[item.id] = theirs.get(item.id, (None, None))
        if values != [field(item.record, name) for name in fixed]:
            cause = "lacks it" if values is None else f"differs in {', '.join(fixed)}"
            raise InputError(
                f"Labels on {run.name!r} cannot speak for {other.name!r}: on the item "
                f"{item.id!r}, that run {cause}. Label each run, and then run "
                f"`trueup compare {quote(run.name)} {quote(other.name)}`."
            )
    return pd.Series(found)
