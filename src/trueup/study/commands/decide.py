"""`decide`: each item's cheapest action, such as whether it is worth a person's review."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from trueup.data.text import StrPath, naming
from trueup.study import beliefs
from trueup.study.state.leakage import record_shown
from trueup.study.state.question_table import Prepared
from trueup.study.workspace import Workspace
from trueup.validation.decisions.policy import Policy, score_policy
from trueup.validation.table.columns import spelling


def decide(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    out: StrPath | None = None,
    **options: Any,
) -> Policy:
    """Choose by the judge's probabilities or, with `score` or `belief`, by the agent's.

    `options` are those of `trueup.score_policy`; `costs` may be a file, and is by default the
    question's. With `review_cost`, it finds the items that are worth a review at that price.
    Each item's action is written to `out`.
    """
    asked = beliefs.from_study(study, run, question, judge, options)
    prepared, frame, options, notes = asked.prepared, asked.frame, asked.options, asked.notes
    if options["costs"] is None:
        options["costs"] = prepared.options["costs"]
    several = len(prepared.question.answers) > 2  # then each may have a cost of its own
    if asked.judged and several and options.get("score") and not options.get("recalibrate"):
        pattern = options.pop("score") + ".{}"
        frame, options["belief"] = frame.assign(**_by_answer(study, prepared, pattern)), pattern
    if options["sampling"] == "by-truth":
        frame = frame[frame[prepared.options["human"]].isna()]
        notes += (
            "Labels chosen by truth do not have the real mix of cases, so they score nothing.",
        )
    result = score_policy(frame, **options)
    if asked.judged and result.scores and result.escalate:  # a miss sets a label beside a verdict
        record_shown(study, prepared.question, prepared.run)
    beliefs.write(result.table, out and study.path / out)
    return replace(result, origin=asked.origin, notes=notes)


def decide_file(file: StrPath, *, out: StrPath | None = None, **options: Any) -> Policy:
    frame, options = beliefs.from_file(file, options, out)
    with naming(file):
        result = score_policy(frame, **options)
    beliefs.write(result.table, out)
    return result


def _by_answer(study: Workspace, prepared: Prepared, pattern: str) -> dict[str, Any]:
    """The judge's probability of each answer, as columns."""
    question, version = prepared.question, prepared.judge.version
    stored = study.store.verdicts.columns(version, prepared.run, "probabilities") if version else []
    found = pd.DataFrame.from_dict({item: json.loads(p) for item, p in stored if p}, orient="index")
    found = found.rename(columns=question.match).reindex(columns=list(question.answers))
    found = found.fillna(0).reindex(prepared.keys)
    return {pattern.format(spelling(answer)): found[answer].to_numpy() for answer in found}
