"""The agent's side of a result: its decisions against truth, and what each cell costs."""

from collections.abc import Sequence

import numpy as np

from trueup.core.errors import InputError, suggest
from trueup.core.questions import fold
from trueup.validation.engine.accuracy import Accuracy, accuracy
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
    counts = analysis.totals.matrix(codes, len(keys), analysis.mask(None))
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
    said, totals = decision.rows(positive), analysis.totals
    sides = np.flatnonzero(~said), np.flatnonzero(said)

    def cells(kind: Mask) -> list[Draws]:
        return [totals.total(kind, own) if len(own) else totals.known(None, own) for own in sides]

    found = accuracy(cells, answers, said.astype(np.intp), analysis.design.rows)
    figures = {key: draws.estimate() for key, draws in found.items() if key != "kappa"}
    return Agent(name, confusion, positive, recall=figures["tpr"], **figures), found


def matrix(
    rows: Sequence[str], columns: Sequence[str], labels: Ints, items: Floats
) -> ConfusionMatrix:
    counted, corrected = tuple(map(tuple, labels.tolist())), tuple(map(tuple, items.tolist()))
    return ConfusionMatrix(tuple(rows), tuple(columns), counted, corrected)


def raw_total(analysis: Analysis, table: Floats) -> Draws:
    """The total if the judge were always right, scaled up from the items that it judged."""
    verdicts, (rows, weights), items = analysis.answers.verdict, analysis.graded(), analysis.items
    rows, weights = rows[judged := verdicts[rows] >= 0], weights[judged]
    worst, known = table.max(axis=0), analysis.totals.known
    unseen = float(worst @ worst / max(worst.sum(), 1e-300) * (weights.mean() if len(rows) else 1))
    total = known(table[verdicts[rows], rows] * weights, rows, unseen)
    most = items * float(worst.max()) if len(rows) else float(worst.sum())
    return combine(lambda a, b: a * items / b, [total], [known(weights, rows, 0)], 0.0, most)


def what_if(
    analysis: Analysis, mixes: Sequence[float], agent: Accuracy | None, tables: list[Floats]
) -> tuple[WhatIf, ...]:
    """The figures at other prevalences, with everything within each true answer held fixed."""
    if not mixes:
        return ()
    answers, judge = analysis.answers, {name: analysis.draws(name) for name in ("tpr", "tnr")}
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
    totals, reach = analysis.totals, (float(table.min()), float(table.max()))
    if not kind[analysis.answers.truth[analysis.labelled]].any():
        return Draws.unknown(analysis.bootstrap.count, *reach)
    return totals.ratio(table, kind[:, None], totals.total(kind), reach)
