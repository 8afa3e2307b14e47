"""One table that holds several runs."""

from collections.abc import Mapping

import pandas as pd

from trueup.core.costs import Costs
from trueup.core.errors import InputError
from trueup.validation.table.columns import at, categories, column
from trueup.validation.table.spec import LabelledTable

MOST_RUNS = 50


def split_runs(table: LabelledTable, by: str) -> dict[str, LabelledTable]:
    """A table for each value of the column `by`, in the order of first appearance."""
    found = categories(table.frame, by, MOST_RUNS)
    if (empty := found.codes < 0).any():
        raise InputError(f"{at(table.frame, by, empty)}: empty. Give every item a run.")
    frames = {name: table.frame[found.rows([key])] for key, name in found.names.items()}
    if len(frames) < 2:
        raise InputError(f"column {by!r} names only one run, so there is nothing to compare.")
    return {name: table.with_frame(own) for name, own in alike(frames, table.spec.costs).items()}


def alike(frames: dict[str, pd.DataFrame], costs: Costs | None) -> dict[str, pd.DataFrame]:
    """A value that a cost cell names is no typo if any of the runs holds it."""
    names = [costs.decision, *(name for cell in costs.cell for name in cell.where)] if costs else []
    for name in dict.fromkeys(filter(None, names)):
        shared = sharing({run: column(f, name) for run, f in frames.items() if name in f.columns})
        frames = frames | {run: frames[run].assign(**{name: own}) for run, own in shared.items()}
    return frames


def sharing(columns: Mapping[str, pd.Series]) -> dict[str, pd.Series]:
    """The columns as categories, each of which knows the values of all."""
    texts = {name: values.astype("str") for name, values in columns.items()}
    held = {value for values in texts.values() for value in values.dropna().unique()}
    kind = pd.CategoricalDtype(sorted(held))
    return {name: values.astype(kind) for name, values in texts.items()}
