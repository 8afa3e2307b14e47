"""`trueup.plan`: how many more labels a margin takes, and what else would narrow it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf

import pandas as pd

from trueup.core.errors import InputError
from trueup.validation.engine.analysis import analyse_tables
from trueup.validation.engine.reuse import reusing
from trueup.validation.plan.curves import Curve, Key, simulate, some_rows
from trueup.validation.plan.forecasts import plan_from
from trueup.validation.plan.notes import notes
from trueup.validation.plan.results import Plan
from trueup.validation.plan.score_simulation import ScoreWorld, check_scores
from trueup.validation.plan.simulation import Assumed, World
from trueup.validation.plan.wish import Wish, assume
from trueup.validation.table.columns import EMPTY, listed
from trueup.validation.table.costs import CostsLike, parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec


def plan(
    frame: pd.DataFrame,
    *,
    judge: str,
    human: str | None = None,
    margin: float | None = None,
    cost_margin: float | None = None,
    labels: int | Sequence[int] = (),
    seconds: float | None = None,
    tpr: float | None = None,
    tnr: float | None = None,
    skips: float = 0.0,
    evidence: Sequence[str] = (),
    costs: CostsLike | None = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
    scale: Sequence[float] | None = None,
    sampling: str | None = None,
    cluster: str | None = None,
    seed: int = 0,
) -> Plan:
    """How many more labels would narrow the intervals to a margin, before or after a pilot.

    Options not listed here are those of `validate`.

    Args:
        margin: The rate's half-width to reach: 0.02 for ±2 points. For a score, that of its
            mean, in its own units.
        cost_margin: The same for the total cost of the rows.
        labels: Numbers of further labels to forecast, in place of the usual steps.
        seconds: The time that one label takes.
        tpr, tnr, skips: Guesses at the judge and at the share of tasks skipped. Labels overrule
            them.

    >>> frame = pd.DataFrame({"judge": [1] * 1000 + [0] * 4000})
    >>> 100 < plan(frame, judge="judge", margin=0.04, tpr=0.9, tnr=0.95).labels_needed < 200
    True
    """
    spec = TableSpec(
        judge,
        human,
        evidence,
        parse_costs(costs),
        positive,
        answers,
        sampling,
        cluster,
        scale=scale,
    )
    wish = Wish(margin, cost_margin, listed(labels), seconds)
    return plan_tables({"": LabelledTable(frame, spec)}, wish, {"": assume(tpr, tnr, skips)}, seed)


def plan_tables(
    questions: Mapping[str, LabelledTable],
    wish: Wish,
    assumed: Mapping[str, Assumed],
    seed: int = 0,
    aimed: Sequence[tuple[str, bool]] = (),
) -> Plan:
    """One plan for questions that are asked of the same sample. Frames share an index.

    `aimed` is what the sample will serve: questions, each with or without its costs.
    """
    made = analyse_tables(list(questions.values()), pair=True, seed=seed)
    analyses = dict(zip(questions, made, strict=True))
    check_scores(made, list(assumed.values()), wish.margin)
    first = min(made, key=lambda analysis: len(analysis.reading.frame))
    if first.items < 2:
        raise InputError("there are too few items to plan for. Add the run's own items.")
    if wish.cost_margin and not any(each.prices and each.prices.priced for each in made):
        raise InputError("there is no cost to plan for. Give `costs` with a priced cell.")
    rows = some_rows(first, seed)
    index, clusters = first.reading.frame.index, first.reading.clusters
    worlds: dict[str, World] = {}
    for name, analysis in analyses.items():
        own = analysis.reading.frame.index
        places = rows if own.equals(index) else own.get_indexer(index[rows])
        kind = ScoreWorld if analysis.answers.scores else World
        worlds[name] = kind(name, analysis, assumed[name], places)
    judged = any((world.verdict != EMPTY).any() for world in worlds.values())
    aims = [(worlds[name], priced) for name, priced in aimed or [(name, True) for name in worlds]]
    groups = None if clusters is None else pd.factorize(clusters[rows])[0]

    def needed(curves: Mapping[Key, Curve], random: bool) -> float:
        labels = plan_from(analyses, curves, {}, wish, random).labels_needed
        return inf if labels is None else labels

    run = partial(simulate, [*worlds.values()], groups, first.items, seed=seed)
    # Random labels can also be topped up at random, which is simpler if it takes no more.
    random = all(each.scheme == "random" for each in made)
    with reusing():
        curves = run(aims=[] if random else aims, improved=0)
        if random and (wish.margin or wish.cost_margin):
            sampled = run(aims=aims, improved=0)
            if needed(sampled, False) < needed(curves, True):
                curves, random = sampled, False
        better = run(aims=[] if random else aims, improved=0.5) if judged else {}
    best = plan_from(analyses, curves, better, wish, random)
    return replace(best, notes=tuple(dict.fromkeys(notes(analyses, assumed, best))))
