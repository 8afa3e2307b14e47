"""A question's reason categories, for the report."""

import pandas as pd

from trueup.study.state.question_table import Prepared
from trueup.study.workspace import Workspace
from trueup.validation.validate.reasons import Reasons, reasons


def by_reason(study: Workspace, prepared: Prepared, seed: int) -> Reasons | None:
    question, judge = prepared.question, prepared.judge.version
    if not question.reasons:
        return None
    said = dict(study.store.verdicts.columns(judge, prepared.run, "category")) if judge else {}
    given = {item: truth.category for item, truth in prepared.design.truths.items()}
    names = f"{question.name}.verdict_category", f"{question.name}.truth_category"
    columns = {
        name: pd.Series(values, dtype="str").reindex(prepared.keys).array
        for name, values in zip(names, (said, given), strict=True)
    }
    frame = prepared.frame.assign(**columns)
    return reasons(
        frame, prepared.options, judge=names[0], human=names[1], names=question.reasons, seed=seed
    )
