"""Cluster the items that a log marks as repeats of one input, such as Inspect's epochs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trueup.validation.table.columns import read_clusters
from trueup.validation.table.spec import LabelledTable

INPUT = "repeated input"  # the column that names each item's input


def cluster_repeats(table: LabelledTable, inputs: pd.Series) -> LabelledTable:
    """`inputs` names each row's input, or is empty. Its repeats are the trials of one task.

    With no repeats nothing is clustered, and a cluster that the user named stays.
    """
    spec = table.spec
    if inputs.isna().all():
        return table
    names = inputs.set_axis(table.frame.index).fillna(_own_names(table))
    if spec.cluster is None:
        table = table.with_frame(table.frame.assign(**{INPUT: names}))
    if not 1 < names.nunique() < len(names):
        return table
    cluster = spec.cluster or INPUT
    tasks = bool((pd.factorize(names)[0] == read_clusters(table.frame, cluster)).all())
    unasked = tasks and spec.trials is None and spec.points is None
    return table.with_spec(cluster=cluster, trials=unasked or spec.trials)


def with_run_trials(table: LabelledTable) -> LabelledTable:
    """A study's `trials` are for all its runs, and one run may have fewer."""
    spec = table.spec
    if not isinstance(spec.trials, tuple) or not (spec.cluster or INPUT in table.frame):
        return table
    tasks = read_clusters(table.frame, spec.cluster)
    most = 0 if tasks is None else np.bincount(tasks).max()
    return table.with_spec(trials=[k for k in spec.trials if k <= most])


def cluster_alike(tables: Sequence[LabelledTable]) -> list[LabelledTable]:
    """Runs that are compared need the same cluster column, also where only one has repeats."""
    if all(table.spec.cluster != INPUT for table in tables):
        return list(tables)
    named = (
        t if INPUT in t.frame else t.with_frame(t.frame.assign(**{INPUT: _own_names(t)}))
        for t in tables
    )
    return [table.with_spec(cluster=INPUT) for table in named]


def _own_names(table: LabelledTable) -> pd.Series:
    return table.frame.index.to_series().astype("str")
