"""A forecast of each item's truth from the labels of earlier runs, as one more evidence column.

It only assists. The run's own labels correct it like any prediction, and decide how much it counts.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trueup.validation.engine import model
from trueup.validation.table.columns import Floats, column
from trueup.validation.table.costs import CostsLike
from trueup.validation.table.pools import Frames, named_runs
from trueup.validation.table.spec import LabelledTable, TableSpec

FEWEST = 20  # earlier labels


def with_earlier_runs(
    frame: pd.DataFrame,
    earlier: Frames,
    *,
    judge: str,
    human: str,
    evidence: Sequence[str] = (),
    costs: CostsLike | None = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
) -> pd.DataFrame:
    """A copy of `frame` with a column `earlier_runs`. Name it in `evidence`, from `sample` on.

    `earlier` is one or more frames of other items, with their labels in `human`. The other options
    are those of `validate`.

    >>> old = pd.DataFrame({"judge": [1] * 20 + [0] * 20, "human": [1] * 10 + [0] * 30})
    >>> new = with_earlier_runs(pd.DataFrame({"judge": [1, 0]}), old, judge="judge", human="human")
    >>> new.earlier_runs.round(1).tolist()
    [0.5, 0.0]
    """
    spec = TableSpec.of(locals())
    runs = named_runs([earlier] if isinstance(earlier, pd.DataFrame) else earlier, None).values()
    labelled = pd.concat([each[column(each, human).notna()] for each in runs])
    found = forecast(LabelledTable(frame, spec), labelled)
    return frame.assign(**{model.EARLIER_RUNS: np.nan if found is None else found})


def predictors(spec: TableSpec) -> list[str]:
    """The columns that a forecast is made from, besides the verdict."""
    decision = spec.costs.decision if spec.costs else None
    names = dict.fromkeys(filter(None, [*spec.evidence, decision]))
    return [name for name in names if not name.endswith(model.EARLIER_RUNS)]


def forecast(table: LabelledTable, labelled: pd.DataFrame) -> Floats | None:
    """Each item's chance of being positive. `labelled` holds earlier items, in the same columns.

    None if their labels are too few, or all alike.
    """
    spec, size, names = table.spec, len(table.frame), predictors(table.spec)
    known = [str(spec.judge), *names]
    both = pd.concat(
        [
            pd.DataFrame({name: column(frame, name) for name in own})
            for frame, own in ((table.frame, known), (labelled, [*known, str(spec.human)]))
        ],
        ignore_index=True,
    )
    answers = LabelledTable(both, spec).with_spec(systems=()).answers()
    rows = np.flatnonzero(answers.truth >= 0)
    positive = answers.positive[answers.truth[rows]]
    if len(rows) < FEWEST or positive.all() or not positive.any():
        return None
    features = model.encode(both, names, answers.verdict, answers.side == 1)
    return model.predict(features, rows, positive)[:size]
