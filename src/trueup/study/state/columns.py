"""A run's items and verdicts as columns, one row an item."""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from trueup.core.costs import Costs
from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question, fold
from trueup.data.fields import field, names
from trueup.data.store.items import Run
from trueup.data.store.verdicts import Version
from trueup.study.workspace import Workspace


def item_columns(study: Workspace, run: Run, wanted: Iterable[str]) -> pd.DataFrame:
    """The named columns, indexed by item key. Only they are held in memory."""
    keys = pd.Index(np.fromiter(study.store.items.ids(run), np.int64), name="item")
    values: dict[str, list[object]] = {name: [] for name in wanted}
    if values:
        for _, item in zip(keys, study.store.items.stream(run), strict=False):
            for name, found in values.items():
                found.append(field(item.record, name))
    for name, found in values.items():
        if all(value is None for value in found):
            known = set(names(next(study.store.items.stream(run)).record)) - {name}
            raise InputError(
                f"No item of the run {run.name!r} has a value for {name!r}. {suggest(name, known)}"
            )
    return pd.DataFrame(values, index=keys)


def verdict_columns(
    study: Workspace, question: Question, run: Run, judge: Version | None, keys: pd.Index
) -> pd.DataFrame:
    """`verdict` and `probability` (of a positive answer), empty where the judge gave none."""
    rows = study.store.verdicts.columns(judge, run, "answer", "probabilities") if judge else []
    positive = set(map(fold, question.positive))
    spelled = {answer: question.match(answer) for answer in {row[1] for row in rows}}
    counted: dict[str, bool] = {}

    def probability(stored: str | None) -> float:
        if stored is None:
            return np.nan
        shares: dict[str, float] = json.loads(stored)
        counted.update((answer, fold(answer) in positive) for answer in shares.keys() - counted)
        return min(1.0, sum(share for answer, share in shares.items() if counted[answer]))

    columns = {
        "verdict": pd.Categorical([spelled[row[1]] for row in rows], question.answers),
        "probability": np.array([probability(row[2]) for row in rows], float),
    }
    return pd.DataFrame(columns, index=np.array([row[0] for row in rows], np.int64)).reindex(keys)


def with_known_values(
    study: Workspace, run: Run, frame: pd.DataFrame, costs: Costs
) -> pd.DataFrame:
    """Mark the values that a cost cell names, and only other runs hold, as no typos."""
    named: dict[str, set[str]] = {}
    for cell in costs.cell:
        for name, values in (*cell.where.items(), (costs.decision, cell.decision)):
            if name is not None:
                named.setdefault(name, set()).update(values)
    for name, wanted in named.items():
        column = frame[name].astype("str").astype("category")
        held = set(map(fold, column.cat.categories))
        if absent := {fold(value): value for value in wanted if fold(value) not in held}:
            others = (other for other in study.store.items.runs() if other.key != run.key)
            records = (item.record for other in others for item in study.store.items.stream(other))
            seen = {fold(field(record, name)) for record in records}
            known = [value for folded, value in absent.items() if folded in seen]
            frame = frame.assign(**{name: column.cat.add_categories(known)})
    return frame
