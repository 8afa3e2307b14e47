"""The train and dev labels that `improve` works from, each with its weight."""

from statistics import median

import numpy as np

from trueup.core.errors import InputError
from trueup.core.questions import NOT_APPLICABLE
from trueup.judges.prompt_search import WeightedLabel, balanced
from trueup.report.format import count
from trueup.study.state.question_data import QuestionData
from trueup.study.state.question_table import QuestionTable
from trueup.validation.table.costs import read_prices


def _settled(record: QuestionData, part: str) -> list[int]:
    return [
        item
        for item, truth in sorted(record.truths.items())
        if record.items.parts[item] == part and truth.answer not in (None, NOT_APPLICABLE)
    ]


def require_both_sides(record: QuestionData) -> None:
    """With one side only, or one score, a judge that always gives it would look perfect."""
    positive = record.question.positive
    needed = "positive and negative labels" if positive else "different scores"
    for part in ("train", "dev"):
        answers = [record.truths[item].answer for item in _settled(record, part)]
        if len({answer in positive if positive else answer for answer in answers}) < 2:
            raise InputError(
                f"The run {record.run.name!r} has {count(len(answers), f'{part} label')}. "
                f"`improve` needs {needed} in both train and dev. Label more items: "
                "`trueup sample 100`."
            )


def tuning_labels(own: QuestionTable, part: str) -> list[WeightedLabel]:
    """A hand-picked label has no inclusion, so it weighs as much as the median label."""
    record, keys = own.record, _settled(own.record, part)
    answers = own.table.answers()
    design = own.table.sample.design(answers.truth, own.table.spec.sampling, answers.verdict)
    weights = dict(zip(own.keys[design.rows], design.weights.tolist(), strict=True))
    usual = median(weights.values()) if weights else 1.0
    stakes, items = _stakes(own), record.store.items.get(keys)
    truths = [record.truths[key] for key in keys]
    shares = balanced(
        [truth.answer in record.question.positive for truth in truths],
        [weights.get(key) or usual for key in keys],
        [float(stakes[own.keys.get_loc(key)]) if key in own.keys else 0.0 for key in keys],
    )
    return [
        WeightedLabel(items[key].record, str(t.answer), t.reason, t.category, key, share)
        for key, t, share in zip(keys, truths, shares, strict=True)
    ]


def _stakes(own: QuestionTable) -> np.ndarray:
    """For each row, the most that a wrong verdict can change its cost."""
    table, stakes = own.table, np.zeros(len(own.keys))
    if table.spec.costs:
        answers = table.with_spec(human=None).answers()
        prices = read_prices(table.frame, table.spec.costs, answers)
        for end in prices.ends:
            given = prices.table(end)[answers.applies]
            stakes = np.maximum(stakes, np.ptp(given, axis=0))
    return stakes
