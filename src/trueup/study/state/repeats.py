"""Cluster the items that a log marks as repeats of one input, such as Inspect's epochs."""

from collections.abc import Sequence

import pandas as pd

from trueup.validation.table.spec import LabelledTable

INPUT = "repeated input"  # the column that names each item's input


def cluster_repeats(table: LabelledTable, inputs: pd.Series) -> LabelledTable:
    """`inputs` names each row's input, or is empty. With no repeats, nothing is clustered."""
    if inputs.isna().all():
        return table
    names = inputs.set_axis(table.frame.index).fillna(_own_names(table))
    table = table.with_frame(table.frame.assign(**{INPUT: names}))
    return table.with_spec(cluster=INPUT) if 1 < names.nunique() < len(names) else table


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
