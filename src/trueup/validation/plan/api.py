"""`trueup.plan`: how many more labels a margin takes, and what else would narrow it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf, isnan

import pandas as pd

from trueup.core.errors import InputError
from trueup.core.options import build
from trueup.validation.engine.analysis import Analysis, analyse_tables
from trueup.validation.engine.reuse import reusing
from trueup.validation.plan.curves import Curve, Key, simulate, some_rows
from trueup.validation.plan.forecasts import plan_from
from trueup.validation.plan.options import PlanOptions
from trueup.validation.plan.results import Plan
from trueup.validation.plan.score_simulation import check_scores, world_of
from trueup.validation.plan.simulation import FEW, Assumed, World
from trueup.validation.table.columns import EMPTY
from trueup.validation.table.costs import CostsLike
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.trials import TrialsLike
from trueup.validation.validate.notes import carried_labels
from trueup.validation.validate.second_opinions import checks_per_label, second_opinions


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
    points: str | None = None,
    sum_points: bool = False,
    trials: TrialsLike = None,
    systems: Sequence[str] = (),
    sampling: str | None = None,
    cluster: str | None = None,
    slips: float | None = None,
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
    options = build(PlanOptions, given := locals())
    return plan_tables({"": LabelledTable(frame, TableSpec.of(given))}, options)


def plan_tables(
    questions: Mapping[str, LabelledTable],
    options: PlanOptions,
    assumed: Mapping[str, Assumed] | None = None,
    aimed: Sequence[tuple[str, bool]] = (),
) -> Plan:
    """One plan for questions that are asked of the same sample. Frames share an index.

    `assumed` replaces the options' guesses.
    `aimed` is what the sample will serve: questions, each with or without its costs.
    """
    seed, assumed = options.seed, assumed or dict.fromkeys(questions, options.assumed)
    made = analyse_tables(list(questions.values()), pair=True, seed=seed)
    analyses = dict(zip(questions, made, strict=True))
    check_scores(made, list(assumed.values()), options.margin)
    first = min(made, key=lambda analysis: len(analysis.reading.frame))
    if first.items < 2:
        raise InputError("there are too few items to plan for. Add the run's own items.")
    if options.cost_margin and not any(each.priced for each in made):
        raise InputError("there is no cost to plan for. Give `costs` with a priced cell.")
    rows = some_rows(first, seed)
    index, clusters = first.reading.frame.index, first.reading.clusters
    worlds: dict[str, World] = {}
    for name, analysis in analyses.items():
        own = analysis.reading.frame.index
        places = rows if own.equals(index) else own.get_indexer(index[rows])
        worlds[name] = world_of(name, analysis, assumed[name], places)
    judged = any((world.verdict != EMPTY).any() for world in worlds.values())
    aims = [(worlds[name], priced) for name, priced in aimed or [(name, True) for name in worlds]]
    groups = None if clusters is None else pd.factorize(clusters[rows])[0]

    each_label, seconds = max(map(checks_per_label, made)), options.seconds
    options = replace(options, seconds=seconds and seconds * (1 + each_label))

    def needed(curves: Mapping[Key, Curve], random: bool) -> float:
        labels = plan_from(analyses, curves, {}, options, random).labels_needed
        return inf if labels is None else labels

    run = partial(simulate, [*worlds.values()], groups, first.items, seed=seed)
    # Random labels can also be topped up at random, which is simpler if it takes no more.
    random = all(each.scheme == "random" and not each.targets[1:] for each in made)
    with reusing():
        curves = run(aims=[] if random else aims, improved=0)
        if random and (options.margin or options.cost_margin):
            sampled = run(aims=aims, improved=0)
            if needed(sampled, False) < needed(curves, True):
                curves, random = sampled, False
        better = run(aims=[] if random else aims, improved=0.5) if judged else {}
    best = plan_from(analyses, curves, better, options, random)
    return replace(
        best,
        seconds_per_label=seconds,
        checks_per_label=each_label,
        checks_open=max(found.needed if found else 0 for found in map(second_opinions, made)),
        notes=tuple(dict.fromkeys(_notes(analyses, worlds, best))),
    )


def _notes(
    analyses: Mapping[str, Analysis], worlds: Mapping[str, World], made: Plan
) -> Iterator[str]:
    """What the plan assumes, in words."""
    for name, analysis in analyses.items():
        about = f"{name}: " if len(analyses) > 1 else ""
        if assumption := worlds[name].assumption():
            yield about + assumption
        elif analysis.labels < FEW:
            yield f"{about}Under {FEW} labels give only a rough plan. Plan again after 50."
        if analysis.scheme == "by-truth":
            yield (
                f"{about}The by-truth labels are used to guess the judge's accuracy. They do not "
                "add to the labels that `sample` draws, so the count starts from 0."
            )
        carried, seen, _ = carried_labels(analysis)
        if carried:
            but = f" Of these, {seen:,} were seen before it or are worn out, and do not count."
            yield f"{about}Labels carried from other runs: {carried:,}.{but if seen else ''}"
        if waiting := analysis.design.not_reached:
            yield f"{waiting:,} of the further labels are sampled already, and wait to be labelled."
        if analysis.prices and analysis.prices.contested:
            yield "The cost's margin is for the high end of its range. No label narrows a range."
    if any(each.labels_needed and each.floor > (each.target or inf) for each in made.forecasts):
        yield (
            "The target is close to the narrowest possible margin. Labelling every item may reach "
            "it, but more likely falls a little short."
        )
    if any(isnan(each.floor) for each in made.forecasts):
        yield "A figure depends on so few items that no simulation could measure it."
