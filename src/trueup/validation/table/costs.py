"""A cost matrix laid over a frame: what each item would cost under each true answer."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.costs import Cell, Costs
from trueup.core.errors import InputError, suggest
from trueup.core.numbers import numbers
from trueup.core.questions import NOT_APPLICABLE, fold, yes_or_no
from trueup.validation.table.answers import spellings
from trueup.validation.table.columns import (
    MOST_ANSWERS,
    Answers,
    Categories,
    Floats,
    Mask,
    at,
    categories,
    column,
    is_number,
)

CostsLike = Costs | Mapping[str, Any]
_MOST_NAMED = 8
_RARE = 0.1  # a value that is at most this common, beside another, may be a typo
_DIGITS, _SEPARATORS = re.compile(r"\d+"), re.compile(r"[\s_.-]")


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
    eligible: Mask  # the `rows`, and the items that another decision would put among them

    def amounts(self, end: int, rows: Mask | None = None) -> Floats:
        """Each item's expected cost in this cell, at the low (0) or high (1) end of its range."""
        cell = self.cell
        price = cell.cost[-end] * (1 - cell.caught) * (1.0 if self.per is None else self.per)
        rows = self.rows if rows is None else rows
        return np.where(rows, price + cell.caught * cell.caught_cost, 0.0)


@dataclass(frozen=True)
class ItemCosts:
    costs: Costs
    decision: Categories | None
    priced: tuple[Placed, ...]
    limits: tuple[Placed, ...]
    unpriced: tuple[str, ...] = ()  # a sentence for each `where` column with values in no cell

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
    decision = (
        None if costs.decision is None else read_decisions(frame, costs.decision, answers, costs)
    )
    conditions = {
        name: _condition(frame, name, costs) for cell in costs.cell for name in cell.where
    }
    cells = [
        _place(frame, f"costs: cell[{number}]", cell, answers, decision, conditions)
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
    unpriced = (_unpriced(name, found, costs) for name, found in conditions.items())
    limits = tuple(placed for placed in cells if not placed.cell.cost)
    return ItemCosts(costs, decision, priced, limits, tuple(filter(None, unpriced)))


def _unpriced(name: str, found: Categories, costs: Costs) -> str:
    """A value that no cell names is free, and so would a misspelling be."""
    named = spellings(value for cell in costs.cell for value in cell.where.get(name, ()))
    counts = np.bincount(found.codes + 1, minlength=len(found.names) + 1)[1:].tolist()
    others = [
        (count, text)
        for (key, text), count in zip(found.names.items(), counts, strict=True)
        if count and key not in named and not _opposite(key, named)
    ]
    if not others:
        return ""

    def likeness(other: tuple[int, str]) -> tuple[bool, int]:
        return not get_close_matches(other[1].casefold(), named, cutoff=0.7), -other[0]

    first = sorted(sorted(others, reverse=True)[:1000], key=likeness)[:_MOST_NAMED]
    shown = ", ".join(f'"{text}" ({count:,})' for count, text in first)
    rest = f" and {len(others) - len(first):,} more values" if others[len(first) :] else ""
    return (
        f"No cell with `where` prices the {sum(count for count, _ in others):,} items whose "
        f"{name} is {shown}{rest}. Fix any misspelt value. To say that one is free, give it a cell "
        "with a cost of 0."
    )


def read_decisions(
    frame: pd.DataFrame, name: str, answers: Answers, costs: Costs | None
) -> Categories:
    """The agent's decisions, spelled as the costs spell them. One that they do not know would be
    free, so it is an error."""
    found = categories(frame, name, MOST_ANSWERS)
    if (empty := found.codes < 0).any():
        raise InputError(
            f'{at(frame, name, empty)}: empty. Give every item a decision, even if that is "none".'
        )
    as_answers = spellings(answers.positives + answers.negatives)
    if costs is None:
        return found.respelled(as_answers)
    in_cells = spellings(value for cell in costs.cell for value in cell.decision)
    known = in_cells | spellings(costs.positive) | spellings(costs.free)
    if not in_cells or not known.keys().isdisjoint(as_answers):
        known |= as_answers  # a classifier may give any answer
    found = found.respelled(known)
    # Where the costs know only yes, no is plainly the other decision.
    known |= {key: text for key, text in found.names.items() if _opposite(key, known)}
    if in_cells and (unknown := found.rows(found.names.keys() - known.keys())).any():
        value = found.first(unknown)
        raise InputError(
            f"{at(frame, name, unknown)}: the costs do not know the decision {value!r}. "
            f"{suggest(value, known.values())} Fix the value, or give it a cell. If it never "
            f"costs anything, give it a cost of 0 or add free = [{json.dumps(value)}] to the "
            "costs."
        )
    return found


def _opposite(key: str, known: Iterable[str]) -> bool:
    said = yes_or_no(key)
    return said is not None and {yes_or_no(other) for other in known} == {not said}


def _condition(frame: pd.DataFrame, name: str, costs: Costs) -> Categories:
    """A `where` column. It may hold values that no cell names, but not misspellings of them."""
    named = spellings(value for cell in costs.cell for value in cell.where.get(name, ()))
    found = categories(frame, name)
    counts = dict(
        zip(
            found.names,
            np.bincount(found.codes + 1, minlength=len(found.names) + 1)[1:],
            strict=True,
        )
    )
    # "n" or "1" may also be one code among many, such as a region or a tier.
    yes_no = all(yes_or_no(key) is not None for key in named) and (
        sum(count for key, count in counts.items() if yes_or_no(key) is None) <= len(frame) * _RARE
    )
    if yes_no:
        strays = {key for key in counts if yes_or_no(key) is None and not is_number(key)}
    else:
        strays = {key for key in counts.keys() - named.keys() if _misspelt(key, named, counts)}
    if (rows := found.rows(strays)).any():
        value = found.first(rows)
        raise InputError(
            f"{at(frame, name, rows)}: no cell of the costs applies to {value!r}, which looks like "
            f"a mistake. {suggest(value, named.values())} If the value is right, name it in a "
            "cell's `where`, with a cost of 0 if it is free."
        )
    return found.respelled(named) if yes_no else found


def _misspelt(key: str, named: Iterable[str], counts: Mapping[str, int]) -> bool:
    """A named value with other punctuation, or a far rarer value that is nearly the same."""
    for other in named:
        if _DIGITS.findall(key) != _DIGITS.findall(other) or is_number(other):
            continue  # "tier 1" and "tier 2" are different values
        if _SEPARATORS.sub("", key) == _SEPARATORS.sub("", other):
            return True
        rare = counts[key] <= counts.get(other, 0) * _RARE
        if rare and key[0] == other[0] and get_close_matches(key, [other], cutoff=0.75):
            return True
    return False


def _place(
    frame: pd.DataFrame,
    origin: str,
    cell: Cell,
    answers: Answers,
    decision: Categories | None,
    conditions: Mapping[str, Categories],
) -> Placed:
    known = dict(zip(answers.places, answers.names, strict=True))
    known.pop(NOT_APPLICABLE, None)
    _check(f"{origin}: truth", cell.truth, known, "an answer")
    rows, eligible = np.ones((2, len(frame)), bool)
    if decision is not None and cell.decision:
        _check(f"{origin}: decision", cell.decision, known | decision.names, "any item's decision")
        rows &= decision.rows(cell.decision)
    for name, values in cell.where.items():
        found = conditions[name]
        _check(f"{origin}: where", values, found.names, f"in column {name!r}")
        if (empty := rows & (found.codes < 0)).any():
            raise InputError(f"{at(frame, name, empty)}: empty, but {origin} needs it. Fill it in.")
        eligible &= found.rows(values)
        rows &= eligible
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
    return Placed(cell, cell.name or ", ".join(words), mask, rows, per, eligible)


def _check(origin: str, values: Iterable[str], known: dict[str, str], what: str) -> None:
    for value in values:
        if fold(value) not in known:
            raise InputError(f"{origin} {value!r} is not {what}. {suggest(value, known.values())}")
