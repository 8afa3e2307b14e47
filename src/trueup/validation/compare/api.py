"""`trueup.compare`: runs, decision columns or judges side by side, from frames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from trueup.core.combinations import Refused
from trueup.core.costs import Costs
from trueup.core.errors import InputError, naming
from trueup.core.options import build
from trueup.validation.compare.judge_results import Ranking
from trueup.validation.compare.judges import RankedJudge
from trueup.validation.compare.judges import rank as rank_judges
from trueup.validation.compare.paired import ComparedRun, compared_runs
from trueup.validation.compare.ranks import RankedRuns, check_ranking, rank_runs
from trueup.validation.compare.runs import Comparison, weigh
from trueup.validation.compare.systems import rank_systems
from trueup.validation.engine.analysis import Analysis, analyse_table
from trueup.validation.engine.question import read
from trueup.validation.table.columns import (
    Floats,
    column,
    column_name,
    listed,
)
from trueup.validation.table.costs import CostsLike, read_decisions, read_prices
from trueup.validation.table.runs import MOST_RUNS, alike, sharing, split_runs
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.trials import TrialsLike
from trueup.validation.table.versions import carry


@dataclass(frozen=True)
class CompareOptions:
    """The keywords of `compare` that do not describe the tables."""

    decisions: Sequence[str] = ()
    judges: bool | Sequence[str] = ()  # in a study, True for all
    by: str | None = None
    pair: str | bool | None = None
    show: Sequence[str] = ()
    seen: bool = False
    better: str | None = None
    on: str | None = None
    matters: str | None = None
    rank: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        judges = self.judges if isinstance(self.judges, bool) else listed(self.judges)
        if self.rank:
            check_ranking(decisions=self.decisions, judges=judges)
        if self.matters and not judges:
            raise InputError("`matters` (--matters) ranks judges. Give `judges` (--judges) too.")
        if (self.better or self.on) and judges:
            option = "`better` (--better)" if self.better else "`on` (--on)"
            raise InputError(f"{option} is for runs. Rank judges with `matters` (--matters).")


def compare(
    *runs: pd.DataFrame | Mapping[str, pd.DataFrame],
    human: str,
    judge: str | None = None,
    decisions: Sequence[str] = (),
    judges: Sequence[str] = (),
    by: str | None = None,
    pair: str | bool | None = None,
    show: Sequence[str] = (),
    seen: bool = False,
    better: Literal["lower", "higher"] | None = None,
    on: str | None = None,
    matters: str | None = None,
    rank: bool = False,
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
) -> Comparison | Ranking | RankedRuns:
    """Each later run minus the first, with its interval and a verdict.

    Each run is corrected with its own labels. Options not listed here are those of `validate`.

    Args:
        runs: Two or more frames, named a, b, ..., or a mapping of names to frames.
        decisions: With one frame, compare these decision columns on its items.
        judges: With one frame, rank these columns of verdicts on its labels.
        by: With one frame, compare the runs that this column names.
        pair: The column whose value two runs share when they share an input: by default "id",
            if all have it. True pairs by the index, and False not at all.
        show: The columns that annotators see. With two runs, an item that has the same id and
            values in both is then unchanged: it keeps its label, and cancels in the difference.
        seen: Whoever made the second run had read the first one's labels.
        better: Which rate or mean is better. The verdict is then on that, even with `costs`.
        on: Another figure for the verdict or ranking, such as "all_per_cluster" or "share:rude".
        matters: What ranks `judges`: "missed", "false-alarms", "cost" or, by default, "both".
        rank: Put the runs in order, with ranges of places that hold together. With `systems` and
            one frame of votes, those systems are ranked by their ratings.

    >>> old = pd.DataFrame({"judge": [1] * 60 + [0] * 140}).assign(human=lambda f: f.judge)
    >>> new = pd.DataFrame({"judge": [1] * 40 + [0] * 360}).assign(human=lambda f: f.judge)
    >>> result = compare(old, new, judge="judge", human="human", better="lower")
    >>> result.verdict, round(result.rate.value, 2)
    ('better', -0.2)
    """
    options, spec = build(CompareOptions, given := locals()), TableSpec.of(given)
    tables = {name: LabelledTable(frame, spec) for name, frame in _named(runs).items()}
    return compare_tables(tables, options)


def compare_tables(
    tables: Mapping[str, LabelledTable], options: CompareOptions
) -> Comparison | Ranking | RankedRuns:
    if not 0 < len(tables) <= MOST_RUNS:
        raise InputError(f"there are {len(tables)} runs. Give between 2 and {MOST_RUNS}.")
    decisions, judges = (
        [*map(column_name, listed(each))] for each in (options.decisions, options.judges)
    )
    by, pair = column_name(options.by), column_name(options.pair)
    show, seen, seed = options.show, options.seen, options.seed
    ways = [k for k, v in {"decisions": decisions, "judges": judges, "by": by}.items() if v]
    first = next(iter(tables.values()))
    if first.spec.systems and len(tables) == 1 and not (ways or show or seen):
        return rank_systems(analyse_table(first, seed=seed), options.better, options.on)
    if first.spec.systems and options.rank and not options.on:
        raise InputError(
            "`systems` are ranked on one table of votes. Join them with `trueup.pool`."
        )
    if len(ways) + (len(tables) > 1) != 1:
        raise InputError(
            "say what to compare: two or more runs, or else one table with just one of "
            "`decisions`, `judges` and `by`."
        )
    if (show or seen) and (decisions or judges):
        raise InputError("`show` and `seen` are for two versions of a run. Drop them.")
    judge = first.spec.judge
    if judges:
        judges = [judge, *judges] if judge and judge not in judges else judges
        ranked = [RankedJudge(name, first.with_spec(judge=name)) for name in judges]
        return rank_judges(ranked, matters=options.matters, seed=seed)
    if judge is None:
        raise InputError("name the column of verdicts, with `judge` (--judge).")
    if decisions:
        return weigh(compared_decisions(first, decisions, seed), options.better, on=options.on)
    if by is not None:
        tables = split_runs(first, by)
    if pair is None:
        pair = "id" if all("id" in each.frame.columns for each in tables.values()) else False
    frames = alike({name: each.frame for name, each in tables.items()}, first.spec.costs)
    given = {name: [tables[name].with_frame(own)] for name, own in frames.items()}
    held = {}
    if (show or seen) and len(given) > 2:
        raise InputError("`show` compares two versions. Give two runs, or keep more in a study.")
    try:
        if show or seen:
            (first_name, (old,)), (second_name, (new,)) = given.items()
            both = carry(old, new, show, pair, seen)
            given = {first_name: [both.old], second_name: [both.new]}
            held = {} if both.held is both.old else {first_name: [both.held]}
        compared = compared_runs(given, pair or None, held=held, seed=seed)
        return (rank_runs if options.rank else weigh)(compared, options.better, on=options.on)
    except InputError:
        for name, (table,) in given.items():
            with naming(name):  # to say which run is at fault
                if table.spec.human in table.frame or not show:  # a new version needs no label
                    read(table)
                for shown in listed(show):
                    column(table.frame, shown)
                if isinstance(pair, str):
                    column(table.frame, pair)
        raise


def compared_decisions(table: LabelledTable, names: Sequence[str], seed: int) -> list[ComparedRun]:
    """Agents that decided on the same items. The costs' own column joins a single other one."""
    frame, spec, costs = table.frame, table.spec, table.spec.costs
    if costs and costs.decision is None:
        raise InputError("these costs do not depend on a decision. Set `decision` and its cells.")
    if costs and len(names) == 1:
        names = [str(costs.decision), *names]
    # An agent that never takes some decision does not make that decision a typo.
    frame = frame.assign(**sharing({name: column(frame, name) for name in names}))
    each = [costs and costs.model_copy(update={"decision": name}) for name in names]
    evidence = [name for name in (*spec.evidence, *names) if name != spec.judge]
    table = table.with_frame(frame).with_spec(costs=each[0], evidence=evidence)
    analysis = analyse_table(table, seed=seed)
    if "rate" not in analysis.figures:
        raise Refused.SCORE_WITH_RATE_OPTION.error("Comparing `decisions` (--decision)")
    made = [
        ComparedRun(
            name,
            [analysis],
            [read_prices(frame, own, analysis.answers) if own else None],
            _wrong(analysis, name, costs),
            decides=True,
        )
        for name, own in zip(names, each, strict=True)
    ]
    for run in made:
        if run.wrong is None and made[0].unit is None:
            raise InputError(
                f"column {run.name!r} holds decisions that are not answers "
                f"({', '.join(analysis.answers.names)}), so only `costs` can say which are wrong."
            )
    rated = all(run.wrong is not None for run in made)
    return made if rated else [replace(run, wrong=None) for run in made]


def _wrong(analysis: Analysis, name: str, costs: Costs | None) -> Floats | None:
    answers = analysis.answers
    found = read_decisions(analysis.reading.frame, name, answers, costs)
    if costs and costs.positive:
        said = found.rows(costs.positive)
        return np.where(said, answers.negative[:, None], answers.positive[:, None]).astype(float)
    if not found.names.keys() <= answers.places.keys():
        return None
    differs = np.arange(len(answers.names))[:, None] != found.recode(answers.places)
    return np.asarray(differs & answers.applies[:, None], float)


def _named(runs: Sequence[object]) -> dict[str, pd.DataFrame]:
    given: Iterable[tuple[object, object]] = (
        (chr(ord("a") + place) if place < 26 else place + 1, run) for place, run in enumerate(runs)
    )
    if len(runs) == 1 and isinstance(runs[0], Mapping):
        given = runs[0].items()
    frames = {}
    for name, run in given:
        if not isinstance(run, pd.DataFrame):
            raise InputError(
                f"run {name} is a {type(run).__name__}. Give each run's table, as a pandas "
                "DataFrame with its verdicts and labels."
            )
        frames[str(name)] = run
    return frames
