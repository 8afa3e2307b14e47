"""One question on one run as a frame, with the options under which `validate` reads it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.core.records import SEEN, SKIPPED, UNSETTLED
from trueup.data.store.items import Run
from trueup.data.store.verdicts import Version
from trueup.labeling import Truth
from trueup.study.state.columns import item_columns, verdict_columns, with_known_values
from trueup.study.state.judges import JudgeOnRun, seat, seats, versions
from trueup.study.state.label_weights import UsableLabels, read_design
from trueup.study.state.leakage import Exposure, exposure, is_trial
from trueup.study.workspace import Workspace

DESIGN = ("selected", "inclusion", "sample_round", "sample_order", "sample_part", "sample_tuned")


@dataclass(frozen=True)
class Prepared:
    question: Question
    run: Run
    judge: JudgeOnRun
    design: UsableLabels
    exposure: Exposure
    frame: pd.DataFrame  # indexed by id
    keys: pd.Index  # each row's item key
    options: dict[str, Any]  # for `validate(frame, **options)`


def cell(truth: Truth) -> str:
    """A truth as a table holds it."""
    return truth.answer or (UNSETTLED if truth.state == "tie" else SKIPPED)


def prepare(
    study: Workspace,
    run: Run,
    questions: Sequence[Question],
    *,
    judge: str | None = None,
    columns: Iterable[str] = (),
) -> list[Prepared]:
    """A frame for each question, from one view of the store. `columns` are further item columns."""
    settings = study.settings
    costs = [settings.questions[asked.name].costs for asked in questions]
    wanted = [*settings.items.evidence, *columns, *filter(None, [settings.items.cluster])]
    wanted += [name for each in costs if each for name in each.columns]
    if taken := set(wanted).intersection(DESIGN):
        raise InputError(f"trueup uses the column name {taken.pop()!r} itself: rename that column.")
    with study.store.db.reading():
        items = item_columns(study, run, wanted)
        ids = pd.Series(study.store.items.ids(run), dtype="str")
        return [_prepare(study, run, asked, judge, items, ids) for asked in questions]


def _prepare(
    study: Workspace,
    run: Run,
    question: Question,
    name: str | None,
    items: pd.DataFrame,
    ids: pd.Series,
) -> Prepared:
    settings, keys = study.settings, items.index
    costs = settings.questions[question.name].costs
    judge = seat(study, question, run, name)
    design = read_design(study, question, run, judge.fingerprint, keys)
    frame = with_known_values(study, run, items, costs) if costs else items
    frame = frame.join(design.columns)
    human = f"{question.name}.truth"
    answered = {item: cell(truth) for item, truth in design.truths.items()}
    frame[human] = pd.Series(answered, dtype="str").reindex(keys)

    @cache
    def exposed(version: Version | None) -> Exposure:
        return exposure(study, question, run, version)

    def fair(version: Version | None) -> bool:
        """Whether its verdicts owe nothing to which items were labelled, or to their labels."""
        tuned = exposed(version).batches.keys() & design.batches.values()
        return bool(version and not tuned and not is_trial(study, version, run))

    def attach(version: Version | None, prefix: str) -> list[str]:
        found = verdict_columns(study, question, run, version, keys)
        named = {f"{question.name}.{prefix}{key}": found[key] for key in found}
        frame[list(named)] = pd.DataFrame(named)
        verdict, probability = named
        return [verdict, probability] if named[probability].notna().any() else [verdict]

    verdict, *evidence = attach(judge.version, "")
    tuning: dict[str, Any] = {}
    earlier = None
    if judge.version and not fair(judge.version):
        evidence, tuning["trial"] = [], is_trial(study, judge.version, run)
        # The rate and cost can still lean on a judge that saw no label: the fullest and latest.
        tally = study.store.verdicts.tally
        fit = [v for v in versions(study, question) if fair(v) and tally(v, run).judged]
        if fit:
            earlier = max(fit, key=lambda v: (tally(v, run).judged, v.name == judge.name, v.made))
            tuning["earlier"], *evidence = attach(earlier, "earlier.")
    for other in seats(study, question, run).values():
        unused = other.version not in (judge.version, earlier)
        if unused and other.tally.judged and fair(other.version):
            evidence += attach(other.version, f"{other.name}.")
    options: dict[str, Any] = {
        "judge": verdict,
        "human": human,
        "evidence": [*settings.items.evidence, *evidence],
        "costs": costs,
        "positive": question.positive,
        "answers": question.answers,
        "sampling": design.sampling,
        "cluster": settings.items.cluster,
        **tuning,
    }
    frame = frame.join(_parts(study, design, exposed(judge.version), keys))
    frame = frame.drop(index=list(design.outsiders))
    keys = frame.index
    frame.index = pd.Index(ids[keys], name="id")
    return Prepared(question, run, judge, design, exposed(judge.version), frame, keys, options)


def _parts(
    study: Workspace, design: UsableLabels, exposed: Exposure, keys: pd.Index
) -> pd.DataFrame:
    dealt = study.store.batches.parts()
    parts = {item: SEEN if item in exposed.items else dealt[item] for item in design.batches}
    tuned = {item: batch for item, batch in design.batches.items() if batch in exposed.batches}
    for item, batch in tuned.items():
        # A test label that was shown is a test label no more.
        spent = dealt[item] == "test" and (exposed.batches[batch] or item in exposed.items)
        parts[item] = "dev" if spent else dealt[item]
    columns = {
        "sample_part": pd.Series(parts, dtype="str").reindex(keys),
        "sample_tuned": np.asarray(keys.isin(tuned)),
    }
    return pd.DataFrame(columns, index=keys)
