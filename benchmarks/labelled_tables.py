"""For benchmarks that call the engine directly."""

import pandas as pd

from trueup.validation.table.costs import parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec


def table_of(frame: pd.DataFrame, costs=None, **columns) -> LabelledTable:
    """The table that `trueup.validate` would make of these keywords."""
    return LabelledTable(frame, TableSpec(costs=parse_costs(costs), **columns))
