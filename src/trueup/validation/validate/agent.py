"""The agent's side of a result: its decisions against truth, and what each cell costs."""

from collections.abc import Sequence

import numpy as np

from trueup.core.errors import InputError, suggest
from trueup.core.questions import fold
from trueup.validation.engine.accuracy import Accuracy, Confusion, count_labels
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import CostDraws, Draws, combine
from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.table.costs import ItemCosts, Placed
from trueup.validation.validate.results import Agent, CellCost, ConfusionMatrix, WhatIf


def cell_cost(analysis: Analysis, prices: ItemCosts, placed: Placed, whole: CostDraws) -> CellCost:
    cell = placed.cell
    rows = None if placed.rows.all() else np.flatnonzero(placed.rows)
    cost = whole
    if len(prices.priced) > 1:
        distinct = range(1 + (cell.cost[0] != cell.cost[-1]))
        cost = CostDraws.of([analysis.total(prices.table(end, placed), rows) for end in distinct])
    return CellCost(
        name=placed.name,
        decision=cell.decision,
        truth=cell.truth,
        where=cell.where,
        price=cell.cost,
        per=cell.per,
        caught=cell.caught,
        caught_cost=cell.caught_cost,
        absorbed_by=cell.absorbed_by,
        source=cell.source,
        items=analysis.total(placed.truths, rows).estimate(),
        cost=cost.span(),
        cost_ends=cost.ends(),
        cost_per_1000=cost.per_1000(analysis.items).span(),
    )


def agent_figures(analysis: Analysis) -> tuple[Agent | None, Accuracy | None]:
    prices, answers = analysis.prices, analysis.answers
    if prices is None or prices.decision is None or analysis.known_accuracy:
        return None, None
    decision, name = prices.decision, str(prices.costs.decision)
    # Decisions that are answers come first and in the same order, so that a diagonal shows.
    keys = sorted(
        decision.names, key=lambda key: (answers.places.get(key, len(answers.places)), key)
    )
    codes = decision.recode({key: place for place, key in enumerate(keys)})
    counts = analysis.totals.matrix(codes, len(keys))
    confusion = matrix([decision.names[key] for key in keys], answers.names, *counts)
    positive = prices.costs.positive
    for value in positive:
        if fold(value) not in {*decision.names, *answers.places}:
            raise InputError(
                f"costs: positive {value!r} is not any item's decision. "
                + suggest(value, decision.names.values())
            )
    if not positive and not decision.names.keys().isdisjoint(answers.places):
        positive = answers.positives
    if not positive:
        return Agent(name, confusion), None
    said = decision.rows(positive)
    yes, no = np.flatnonzero(said), np.flatnonzero(~said)
    cells = (
        (answers.positive, yes),
        (answers.negative, no),
        (answers.negative, yes),
        (answers.positive, no),
    )
    totals = analysis.totals
    tp, tn, fp, fn = (
        totals.total(kind, rows) if len(rows) else totals.known(None, rows) for kind, rows in cells
    )
    labels = count_labels(answers, said.astype(np.intp), analysis.design.rows)
    accuracy = Confusion(tp, tn, fp, fn, labels).figures()
    figures = {key: draws.estimate() for key, draws in accuracy.items() if key != "kappa"}
    return Agent(name, confusion, positive, recall=figures["tpr"], **figures), accuracy


def matrix(
    rows: Sequence[str], columns: Sequence[str], labels: Ints, items: Floats
) -> ConfusionMatrix:
    counted, corrected = tuple(map(tuple, labels.tolist())), tuple(map(tuple, items.tolist()))
    return ConfusionMatrix(tuple(rows), tuple(columns), counted, corrected)


def what_if(
    analysis: Analysis, mixes: Sequence[float], agent: Accuracy | None, tables: list[Floats]
) -> tuple[WhatIf, ...]:
    """The figures at other prevalences, with everything within each true answer held fixed."""
    if not mixes:
        return ()
    answers, judge = analysis.answers, analysis.judge_figures(None)
    kinds = answers.positive, answers.negative
    means = [[_mean(analysis, table, kind) for kind in kinds] for table in tables]

    def precision(p: float, of: Accuracy) -> Draws:
        both = [of["tpr"], of["tnr"]]
        return combine(lambda tpr, tnr: p * tpr / (p * tpr + (1 - p) * (1 - tnr)), both)

    def raw_rate(p: float) -> Draws:
        return combine(lambda a, b: p * a + (1 - p) * (1 - b), [judge["tpr"]], [judge["tnr"]])

    def one(p: float) -> WhatIf:
        ends = [(yes * p + no * (1 - p)) * 1000 for yes, no in means]
        return WhatIf(
            prevalence=p,
            raw_rate=raw_rate(p).estimate(),
            precision=precision(p, judge).estimate(),
            agent_precision=precision(p, agent).estimate() if agent else None,
            cost_per_1000=CostDraws.of(ends).span() if ends else None,
        )

    return tuple(map(one, mixes))


def _mean(analysis: Analysis, table: Floats, kind: Mask) -> Draws:
    """The mean cost of an item whose true answer is of this kind."""
    least, most = float(table[kind].min()), float(table[kind].max())
    if least == most or analysis.known_accuracy:
        return Draws(most, np.full_like(analysis.rate().paths, most), least, most)
    return analysis.totals.mean(table, kind)
