"""From a table of verdicts and some labels to the corrected rate and cost."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import overload

import pandas as pd

from trueup.core.combinations import Refused
from trueup.core.errors import InputError, naming
from trueup.validation.engine.analysis import (
    Analysis,
    analyse_readings,
    redrawn,
)
from trueup.validation.engine.question import read
from trueup.validation.engine.rogan_gladen import Borrowed
from trueup.validation.table import versions
from trueup.validation.table.columns import listed
from trueup.validation.table.costs import CostsLike
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.trials import TrialsLike
from trueup.validation.validate.all_any import per_cluster, per_item
from trueup.validation.validate.results import (
    Result,
    Results,
)
from trueup.validation.validate.second_opinions import second_opinions
from trueup.validation.validate.several_questions import by_columns, gather
from trueup.validation.validate.summary import summarise


@overload
def validate(
    frame: pd.DataFrame,
    *,
    judge: str,
    human: str | None,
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
    by: str | None = None,
    prevalence: float | Sequence[float] = (),
    earlier: str | None = None,
    trial: bool = False,
    borrow: Result | None = None,
    carry: pd.DataFrame | None = None,
    show: Sequence[str] = (),
    pair: str | bool | None = None,
    seen: bool = False,
    seed: int = 0,
) -> Result: ...
@overload
def validate(
    frame: pd.DataFrame,
    *,
    judge: list[str],
    human: list[str],
    evidence: Sequence[str] = (),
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
    by: str | None = None,
    prevalence: float | Sequence[float] = (),
    seed: int = 0,
) -> Results: ...
def validate(
    frame: pd.DataFrame,
    *,
    judge: str | list[str],
    human: str | list[str] | None,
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
    by: str | None = None,
    prevalence: float | Sequence[float] = (),
    earlier: str | None = None,
    trial: bool = False,
    borrow: Result | None = None,
    carry: pd.DataFrame | None = None,
    show: Sequence[str] = (),
    pair: str | bool | None = None,
    seen: bool = False,
    seed: int = 0,
) -> Result | Results:
    """Measure a judge against people's labels, and correct the rate and cost that it reports.

    Args:
        frame: One row an item, labelled or not.
        judge: The column of verdicts. An empty cell is an unjudged item. With a list here and in
            `human`, one column for each question, the result has each one in `questions`, and in
            `per_item` the share of items on which all of them are positive, and any.
        human: The column of labels: empty where there is none, "skipped" where none was settled.
        evidence: Columns known for every item that help predict the truth.
        costs: A cost matrix, in the shape of the `costs` table of trueup.toml.
        positive: The answers that count toward the rate. 1 or true, for columns of those.
        answers: The allowed answers, in order. Anything else is then an error.
        scale: The lowest and the highest score, such as (0, 4), where verdicts and labels are any
            numbers in that range. The result then has a `mean`, and no rate.
        systems: Where each row is a vote between two systems, the two columns that name them.
            `figures` then has each one's rating and win rate, as "rating:NAME", "win_rate:NAME".
        points: Where each row is one criterion of a task (`cluster`), the column of the points
            that it earns if it is positive. The result's `points` is the mean over tasks of the
            points earned, over the positive points on offer. `sum_points` does not divide.
        trials: Where a cluster's rows are trials of one task, each k for pass@k and pass^k, which
            are then in `pass_any` and `pass_all`. True chooses the numbers.
        sampling: How labels that `sample` did not draw were chosen: "random", "by-verdict",
            "by-truth" or "hand-picked".
        cluster: A column that groups items which are not independent. If clusters were sampled
            whole, `per_cluster` has the share of them with all items positive, and with any.
        slips: The share of labels that may be wrong, such as 0.03 for one person's answers. The
            intervals allow for it. Without it labels are settled, unless they are a study's export.
        by: A column of segments, each of which gets its own figures.
        prevalence: Other true rates, for a what-if.
        earlier: The verdicts of a judge that saw no label, if this one was tuned or is on trial.
        trial: The judge graded only the sampled items.
        borrow: Another run's result, whose TPR and TNR are assumed to hold for this run.
        carry: An earlier version of the run. Its labels carry over to the unchanged items.
        show: With `carry`, the columns that annotators see. `pair` and `seen` are as in `compare`.
        seed: Sets the bootstrap's draws.

    >>> frame = pd.DataFrame({"judge": [1] * 200 + [0] * 800, "human": None})
    >>> frame.loc[:19, "human"] = [1] * 18 + [0] * 2
    >>> frame.loc[200:219, "human"] = [1] * 2 + [0] * 18
    >>> result = validate(frame, judge="judge", human="human", sampling="by-verdict")
    >>> result.raw_rate.value, round(result.rate.value, 2)
    (0.2, 0.26)
    """
    spec = TableSpec.of(locals(), judge=None, human=None)
    if isinstance(judge, list) or isinstance(human, list):
        if costs is not None or carry is not None or any([earlier, trial, borrow, show, seen]):
            raise InputError(
                "`costs`, `earlier`, `trial`, `borrow`, `carry`, `show` and `seen` are for one "
                "question. Leave them out, or name one column in `judge` and one in `human`."
            )
        tables = by_columns(LabelledTable(frame, spec), listed(judge), listed(human))
        return validate_tables(tables, by=by, prevalence=prevalence, seed=seed)
    spec = replace(spec, judge=judge, human=human)
    table = LabelledTable(frame, spec)
    if carry is not None:
        table = versions.carry(LabelledTable(carry, spec), table, show, pair, seen).new
    elif show or seen:
        raise InputError("`show` and `seen` are for two versions. Give the earlier one as `carry`.")
    return validate_table(table, by=by, prevalence=prevalence, borrow=borrow, seed=seed)


def validate_table(
    table: LabelledTable,
    *,
    by: str | None = None,
    prevalence: float | Sequence[float] = (),
    borrow: Result | None = None,
    seed: int = 0,
) -> Result:
    (analysis,) = analyse_readings([read(table, by=by, borrow=_borrowed(borrow))], seed=seed)
    return _completed(summarise(analysis, by=by, prevalence=prevalence), analysis)


def validate_tables(
    questions: Mapping[str, LabelledTable],
    *,
    by: str | None = None,
    prevalence: float | Sequence[float] = (),
    borrow: Mapping[str, Result] | None = None,
    seed: int = 0,
) -> Results:
    """Validate several questions, whose frames share an index of ids, and add up their costs."""
    if not questions:
        raise InputError("there is no question to validate. Give at least one.")
    readings = []
    for name, table in questions.items():
        with naming(f"question {name!r}"):
            readings.append(read(table, by=by, borrow=_borrowed((borrow or {}).get(name))))
    analyses = dict(zip(questions, analyse_readings(readings, pair=True, seed=seed), strict=True))
    results = {
        name: _completed(summarise(redrawn([each])[0], by=by, prevalence=prevalence), each)
        for name, each in analyses.items()
    }
    rated = [each.reading for each in analyses.values() if each.outcome.positives]
    return replace(
        gather(results, analyses),
        per_item=per_item(rated, seed),
        per_cluster=per_cluster(rated, seed) if len(rated) > 1 else None,
    )


def _completed(result: Result, analysis: Analysis) -> Result:
    result = replace(result, second_opinions=second_opinions(analysis))
    if not result.positive:
        return result
    return replace(result, per_cluster=per_cluster([analysis.reading], analysis.bootstrap.seed))


def _borrowed(result: Result | None) -> Borrowed | None:
    if result is None:
        return None
    if isinstance(result, Result) and "mean_error" in result.draws:
        raise Refused.SCORE_WITH_KNOWN_ACCURACY.error("`borrow` (--borrow)")
    if not isinstance(result, Result) or "tpr" not in result.draws:
        raise InputError("`borrow` takes the result of `validate` on the run that has the labels.")
    return Borrowed(result.positive, result.draws["tpr"], result.draws["tnr"])
