"""`decide`: each item's cheapest action, such as whether it is worth a person's review."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.options import build
from trueup.data.text import StrPath
from trueup.study.sources import Source, StudySource, write_items
from trueup.study.state.about import with_about
from trueup.study.state.leakage.seen import READ_ONLY, mark_shown
from trueup.study.state.question_table import QuestionTable
from trueup.study.workspace import Workspace
from trueup.validation.decisions.policy import Policy, PolicyOptions, score_policy_table
from trueup.validation.decisions.problem import BeliefSpec, ByFactor
from trueup.validation.table.columns import spelling


def decide(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    score: str | None = None,
    belief: ByFactor = None,
    human: Mapping[str, str] | None = None,
    costs: object = None,
    forbid: Mapping[str, str] | None = None,
    review_cost: float | None = None,
    unit: str | None = None,
    escalate: str | Sequence[str] = (),
    end: str | None = None,
    recalibrate: str | None = None,
    prevalence: Sequence[float] | float = (),
    by: str | None = None,
    mix: Mapping[Any, float] | None = None,
    out: StrPath | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Policy:
    """Choose by the judge's probabilities or, with `score` or `belief`, by the agent's.

    The keywords are those of `trueup.score_policy`. `costs` may be a file, with its `encoding`,
    and is by default the question's. With `review_cost`, it finds the items that are worth a
    review at that price. Each item's action is written to `out`.
    """
    return decide_source(build(StudySource, given := locals()), given)


def decide_source(source: Source, given: Mapping[str, Any]) -> Policy:
    """`given` holds the keywords, or the command line's options."""
    options, out = build(PolicyOptions, given), source.destination(given.get("out"))
    found = source.with_beliefs(build(BeliefSpec, given), [options.by, options.id])
    table, beliefs, own, notes = found.table, found.beliefs, found.question, []
    if own and not found.has_costs:
        table = table.with_spec(costs=own.table.spec.costs)
    # With more than two answers, each may have a cost of its own.
    several = own and found.judged and len(own.question.answers) > 2
    if own and several and beliefs.score and not options.recalibrate:
        pattern = beliefs.score + ".{}"
        table = table.with_frame(table.frame.join(_by_answer(own, pattern)))
        beliefs = replace(beliefs, score=None, belief=pattern)
    if own and table.spec.sampling == "by-truth":
        table = table.take(np.flatnonzero(table.frame[str(own.table.spec.human)].isna()))
        notes.append("Labels chosen by truth do not have the real mix of cases, so none is scored.")
    with source.naming():
        result = score_policy_table(table, beliefs, options)
    # A miss shows a label.
    if own and result.scores and result.escalate and not mark_shown(own.record):
        result = replace(result, misses=())
        notes.append(f"The missed items are not listed: {READ_ONLY}.")
    if out is not None:
        write_items(result.table, out)
    if own is None:
        return result
    return with_about(replace(result, origin=found.origin, notes=tuple(notes)), [own.record])


def _by_answer(own: QuestionTable, pattern: str) -> pd.DataFrame:
    """The judge's probability of each answer, as columns."""
    question, version, record = own.question, own.judge.version, own.record
    stored = record.verdict_columns(version, "probabilities")
    found = pd.DataFrame.from_dict({item: json.loads(p) for item, p in stored if p}, orient="index")
    found = found.rename(columns=question.match).reindex(columns=list(question.answers))
    found = found.fillna(0).reindex(own.keys).set_axis(own.table.frame.index)
    return found.rename(columns=lambda answer: pattern.format(spelling(answer)))
