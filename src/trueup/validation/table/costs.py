"""A cost matrix laid over a frame: what each item would cost under each true answer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.costs import Cell, Costs
from trueup.core.errors import InputError, suggest
from trueup.core.numbers import numbers
from trueup.core.questions import NOT_APPLICABLE, fold
from trueup.validation.table.columns import (
    MOST_ANSWERS,
    Answers,
    Categories,
    Floats,
    Mask,
    at,
    categories,
    column,
)

CostsLike = Costs | Mapping[str, Any]


def parse_costs(costs: CostsLike | None) -> Costs | None:
    return costs if costs is None or isinstance(costs, Costs) else Costs.parse(costs, "costs")


def truths(costs: Costs | None) -> list[str]:
    """The true answers that the cells name."""
    return [truth for cell in costs.cell for truth in cell.truth] if costs else []


@dataclass(frozen=True)
class Placed:
    """A cell, and the items that would fall in it given one of its true answers."""

    cell: Cell
    name: str
    truths: Mask  # for each answer
    rows: Mask  # for each item
    per: Floats | None

    def amounts(self, end: int) -> Floats:
        """Each item's expected cost in this cell, at the low (0) or high (1) end of its range."""
        cell = self.cell
        price = cell.cost[-end] * (1 - cell.caught) * (1.0 if self.per is None else self.per)
        return np.where(self.rows, price + cell.caught * cell.caught_cost, 0.0)


@dataclass(frozen=True)
class ItemCosts:
    costs: Costs
    decision: Categories | None
    priced: tuple[Placed, ...]
    limits: tuple[Placed, ...]

    @property
    def contested(self) -> bool:
        return any(placed.cell.cost[0] != placed.cell.cost[-1] for placed in self.priced)

    @property
    def ends(self) -> tuple[int, ...]:
        """The ends of the ranges that differ: none, if nothing is priced."""
        return (0, 1) if self.contested else (0,) if self.priced else ()

    def table(self, end: int, only: Placed | None = None) -> Floats:
        """Answers x items: each item's cost, were that answer the truth."""
        first = (*self.priced, *self.limits)[0]
        table = np.zeros((len(first.truths), len(first.rows)))
        for placed in (only,) if only else self.priced:
            amounts = placed.amounts(end)
            for answer in np.flatnonzero(placed.truths):
                table[answer] += amounts
        return table


def read_prices(frame: pd.DataFrame, costs: Costs, answers: Answers) -> ItemCosts:
    decision = None
    if costs.decision is not None:
        decision = categories(frame, costs.decision, MOST_ANSWERS)
        if (empty := decision.codes < 0).any():
            raise InputError(
                f"{at(frame, costs.decision, empty)}: empty, so the item cannot be priced. "
                'Give it a decision, even if that is "none".'
            )
    cells = [
        _place(frame, f"costs: cell[{number}]", cell, answers, decision)
        for number, cell in enumerate(costs.cell, 1)
    ]
    for (i, one), (j, other) in combinations(enumerate(cells, 1), 2):
        if (one.truths & other.truths).any() and (both := one.rows & other.rows).any():
            raise InputError(
                f"costs: cell[{i}] ({one.name}) and cell[{j}] ({other.name}) overlap: row "
                f"{frame.index[int(both.argmax())]} could fall in both. "
                "Narrow one with `decision`, `truth` or `where`."
            )
    priced = tuple(placed for placed in cells if placed.cell.cost)
    return ItemCosts(costs, decision, priced, tuple(p for p in cells if not p.cell.cost))


def _place(
    frame: pd.DataFrame, origin: str, cell: Cell, answers: Answers, decision: Categories | None
) -> Placed:
    known = dict(zip(answers.places, answers.names, strict=True))
    known.pop(NOT_APPLICABLE, None)
    _check(f"{origin}: truth", cell.truth, known, "an answer")
    rows = np.ones(len(frame), bool)
    if decision is not None and cell.decision:
        _check(f"{origin}: decision", cell.decision, known | decision.names, "any item's decision")
        rows &= decision.rows(cell.decision)
    for name, values in cell.where.items():
        found = categories(frame, name)
        _check(f"{origin}: where", values, found.names, f"in column {name!r}")
        if (empty := rows & (found.codes < 0)).any():
            raise InputError(f"{at(frame, name, empty)}: empty, but {origin} needs it. Fill it in.")
        rows &= found.rows(values)
    per = None
    if cell.per is not None:
        per = numbers(column(frame, cell.per))
        if (bad := rows & ~(np.isfinite(per) & (per >= 0))).any():
            value = per[bad.argmax()]
            raise InputError(
                f"{at(frame, cell.per, bad)}: {'empty' if np.isnan(value) else f'{value:g}'}, "
                "but a cost is multiplied by it. Give an amount of 0 or more."
            )
    wanted = set(map(fold, cell.truth))
    mask = np.array([key in wanted for key in answers.places])
    parts = {"decision": cell.decision, "truth": cell.truth}.items()
    words = (f"{k} {' or '.join(values)}" for k, values in (*parts, *cell.where.items()) if values)
    return Placed(cell, cell.name or ", ".join(words), mask, rows, per)


def _check(origin: str, values: Iterable[str], known: dict[str, str], what: str) -> None:
    for value in values:
        if fold(value) not in known:
            raise InputError(f"{origin} {value!r} is not {what}. {suggest(value, known.values())}")
