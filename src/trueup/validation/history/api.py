"""`trueup.history`: runs over time, from frames."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from trueup.core.errors import naming
from trueup.core.run_names import range_name
from trueup.validation.compare.runs import check_better
from trueup.validation.engine.outcomes import Outcome
from trueup.validation.history.results import Entry, History, Window
from trueup.validation.history.timeline import Timeline, check_window
from trueup.validation.table.columns import column
from trueup.validation.table.costs import CostsLike
from trueup.validation.table.pools import Frames, id_column, named_runs, pool, stack
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.trials import TrialsLike


def history(
    frames: Frames,
    *,
    judge: str,
    human: str,
    runs_by: str | None = None,
    window: int | None = None,
    better: Literal["lower", "higher"] | None = None,
    id: str | None = None,
    evidence: Sequence[str] = (),
    costs: CostsLike | None = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
    scale: Sequence[float] | None = None,
    points: str | None = None,
    sum_points: bool = False,
    trials: TrialsLike = None,
    systems: Sequence[str] = (),
    sampling: str | None = None,
    cluster: str | None = None,
    slips: float | None = None,
    seed: int = 0,
) -> History:
    """Each run's figures, and alarms when they change. The question is named after `human`.

    Options not listed here are those of `validate`.

    Args:
        frames, runs_by, id: The runs, oldest first, as for `pool`.
        window: Also pool this many runs at a time, for rolling figures.
        better: Which rate is better, so that an alarm can say "worse".

    >>> weeks = [pd.DataFrame({"judge": [1] * n + [0] * (400 - n)}) for n in (40, 44, 120)]
    >>> weeks = [frame.assign(human=frame.judge) for frame in weeks]
    >>> found = history(weeks, judge="judge", human="human", better="lower")
    >>> [(a.run, a.kind, a.verdict) for a in found.questions["human"].alarms]
    [('3', 'judge', 'worse'), ('3', 'labels', 'worse')]
    """
    check_window(window)
    check_better(better)
    spec, runs = TableSpec.of(locals()), named_runs(frames, runs_by)
    prices = spec.costs
    # Read together, so that a run need not hold every answer, or every value that a cost names.
    whole = LabelledTable(stack(runs), spec)
    found = whole.answers()
    positives = found.positives if Outcome.of(found).main == "rate" else ()
    spec = whole.with_spec(positive=positives).spec
    named = (
        [prices.decision, *(key for cell in prices.cell for key in cell.where)] if prices else []
    )
    kinds = {name: column(whole.frame, name).astype("category").dtype for name in named if name}
    id = id_column(runs, id)

    timeline, names, rows = (
        Timeline(seed, found.scores.scale if found.scores else None),
        list(runs),
        SampleColumns(whole.frame).runs(),
    )
    for place, name in enumerate(names):
        judged = int(np.count_nonzero(found.verdict[rows[name]] >= 0))
        entry = Entry(name, "", len(runs[name]), str(judge), "", judged, default=True)
        with naming(f"run {name!r}"):
            for needed in kinds:
                column(runs[name], needed)
            runs[name] = frame = runs[name].astype(kinds)
            ids = pd.Index([] if id is None else column(frame, id))
            timeline.add(entry, LabelledTable(frame, spec), True, ids)
        if window:
            own = {each: runs[each] for each in names[: place + 1][-window:]}
            row = Window(name, range_name(list(own)), sum(map(len, own.values())))
            timeline.add_window(row, partial(LabelledTable, pool(own, id=id), spec))
    unit = prices.unit if prices else None
    return History({str(human): timeline.result(positives, unit, better)}, window)
