"""One round over the runs of a table, which a column names."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from trueup.core.errors import naming
from trueup.validation.engine.analysis import analyse_tables
from trueup.validation.sampling.shares import DRAWS, share_budget, shared_clocks
from trueup.validation.table.columns import EMPTY, column
from trueup.validation.table.runs import split_runs
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable
from trueup.validation.table.weights import IMPORTED


def sample_by(
    table: LabelledTable,
    n: int,
    by: str,
    pair: str | None,
    seed: int,
    draw: Callable[..., pd.DataFrame],
) -> pd.DataFrame:
    """The sample columns of every row, in order. `draw(frame, n, seed=, clocks=)` draws one run."""
    table = table.with_frame(table.frame.reset_index(drop=True))
    if pair is None and "id" in table.frame.columns:
        pair = "id"
    runs = split_runs(table, by)
    frames = [each.frame for each in runs.values()]
    sampled = [_sampled(each) for each in runs.values()]
    analyses = []
    if table.spec.judge and table.spec.human:
        made = analyse_tables([*runs.values()], pair=pair, seed=seed, draws=DRAWS)
        analyses = [[each] for each in made]
    counts = share_budget(analyses, sampled, [len(own) for own in frames], n)
    inputs = [pd.Index(column(own, pair)) if pair else own.index for own in frames]
    clocks = shared_clocks(dict(zip(runs, inputs, strict=True)), sampled, seed)
    for place, (name, own, count) in enumerate(zip(runs, frames, counts, strict=True)):
        if count:
            with naming(name):
                times = clocks[place].set_axis(own.index)
                frames[place] = draw(own, count, seed=seed + (place << 32), clocks=times)
    drawn = pd.concat(frames).sort_index().filter(regex=f"^({SampleColumns.PATTERN.pattern})$")
    return drawn.assign(selected=SampleColumns(drawn).selected())


def _sampled(table: LabelledTable) -> int:
    taken = SampleColumns(table.frame).selected()
    if table.spec.sampling in IMPORTED:
        taken = taken | (table.answers().truth != EMPTY)
    return int(np.count_nonzero(taken))
