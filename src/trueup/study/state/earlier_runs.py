"""Evidence from the labels of earlier runs: a forecast, and the same id's earlier truth.

Only labels that were chosen before this run's first sample count. So the columns cannot depend on
which of its items were drawn, and nothing that is sampled later changes them.
"""

from collections.abc import Iterator, Mapping
from math import inf

import pandas as pd

from trueup.core.errors import InputError
from trueup.data.store.batches import SAMPLED
from trueup.data.store.verdicts import Version
from trueup.study.state.label_weights import AT_RANDOM
from trueup.study.state.question_data import QuestionData, question_data
from trueup.validation.engine.earlier_runs import FEWEST, forecast, predictors
from trueup.validation.engine.model import EARLIER_RUNS
from trueup.validation.table.spec import LabelledTable

SAME_ID = "earlier_truth"
MOST_RUNS, MOST_ITEMS = 8, 200_000  # the latest earlier runs that are read, and their items


def assisted(
    table: LabelledTable, record: QuestionData, judges: Mapping[str, Version | None]
) -> LabelledTable:
    """`judges` gives, by the prefix of its columns, each judge whose verdicts the table holds."""
    earlier = list(_labelled(table, record, judges))
    if not earlier:
        return table
    labelled, name, columns = pd.concat(earlier), record.question.name, {}
    if (chances := forecast(table, labelled)) is not None:
        columns[f"{name}.{EARLIER_RUNS}"] = pd.Series(chances, table.frame.index)
    if record.study.settings.items.id:
        latest = labelled[str(table.spec.human)][~labelled.index.duplicated()]
        if (same := latest.reindex(table.frame.index)).count() >= FEWEST:
            columns[f"{name}.{SAME_ID}"] = same
    table = table.with_frame(table.frame.assign(**columns))
    return table.with_spec(evidence=[*table.spec.evidence, *columns])


def _labelled(
    table: LabelledTable, record: QuestionData, judges: Mapping[str, Version | None]
) -> Iterator[pd.DataFrame]:
    """Each earlier run's randomly chosen, labelled items by id, the latest run first."""
    drawn = min((batch.made for batch in record.items.rounds), default=inf)
    runs = [run for run in record.store.items.runs() if run.key < record.run.key]
    read = 0
    for run in reversed(runs[-MOST_RUNS:]):
        if (read := read + run.items) > MOST_ITEMS:
            return
        old = question_data(record.study, record.question, run)
        batches = (b for b in old.items.batches if b.sampling in (SAMPLED, *AT_RANDOM))
        before = {batch.key for batch in batches if batch.made < drawn}
        keys = sorted({each.item for each in old.own_labels if each.batch in before})
        truths = {key: answer for key in keys if (answer := old.truths[key].answer)}
        if not truths or not old.tally(next(iter(judges.values()))).judged:
            continue
        said = [old.verdicts(v).loc[list(truths)].add_prefix(p) for p, v in judges.items()]
        frame = pd.concat(said, axis="columns").assign(**{str(table.spec.human): pd.Series(truths)})
        try:
            frame = frame.join(
                old.items.columns(n for n in predictors(table.spec) if n not in frame)
            )
        except InputError:  # an old run need not have today's columns
            continue
        yield frame.set_axis(old.items.ids[frame.index])
