"""Values of the cost columns that only other runs hold."""

import pandas as pd

from trueup.core.costs import Costs
from trueup.core.questions import fold
from trueup.data.fields import field
from trueup.data.store.items import Run
from trueup.study.workspace import Workspace


def with_known_values(
    study: Workspace, run: Run, frame: pd.DataFrame, costs: Costs
) -> pd.DataFrame:
    """A value that a cost cell names, and that only other runs hold, is not a typo."""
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
