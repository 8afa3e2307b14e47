"""The action-by-state cost matrix."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, suggest
from trueup.core.numbers import numbers
from trueup.core.questions import fold
from trueup.validation.table.columns import Floats, Ints, Mask

_NOTES = ("source", "note", "absorbed_by")  # columns for people to read


@dataclass(frozen=True)
class CostMatrix:
    """What each action costs in each state. A state is one level of every factor."""

    actions: tuple[Any, ...]
    factors: dict[str, tuple[Any, ...]]
    cost: Floats  # (items, or 1 if all are alike) × actions × states
    named: bool = True  # false if actions and states are known only by position
    forbidden: Mask = field(default_factory=lambda: np.zeros((1, 1), dtype=bool))

    @property
    def states(self) -> list[Any]:
        levels = list(self.factors.values())
        return list(product(*levels)) if len(levels) > 1 else list(levels[0])

    def action(self, name: object) -> int:
        """The position of an action, however it is spelled."""
        folded = [fold(action) for action in self.actions]
        if fold(name) not in folded:
            raise InputError(f"the costs have no action {name!r}. {suggest(name, self.actions)}")
        return folded.index(fold(name))

    def along(self, factor: str) -> Floats:
        """The costs with an axis for each factor, and this factor's last."""
        cost = self.cost.reshape(*self.cost.shape[:2], *map(len, self.factors.values()))
        return np.moveaxis(cost, 2 + list(self.factors).index(factor), -1)

    def forbidding(self, forbidden: Mask, rows: pd.Index) -> Self:
        if (stuck := forbidden.all(axis=1)).any():
            raise InputError(
                f"row {rows[int(stuck.argmax())]}: every action is forbidden. Allow one."
            )
        return replace(self, forbidden=forbidden)

    def take(self, rows: Ints) -> Self:
        """The matrix of some of the items."""
        cost = self.cost if len(self.cost) == 1 else self.cost[rows]
        forbidden = self.forbidden if len(self.forbidden) == 1 else self.forbidden[rows]
        return replace(self, cost=cost, forbidden=forbidden)

    def expected(self, beliefs: Floats) -> Floats:
        """Items × actions; infinite where the action is forbidden."""
        return np.where(self.forbidden, np.inf, np.einsum("...as,...s->...a", self.cost, beliefs))

    def paid(self, actions: Ints) -> Floats:
        """Items × states: what each item's action would cost in each state."""
        rows = np.arange(len(actions))
        return np.broadcast_to(self.cost, (len(actions), *self.cost.shape[1:]))[rows, actions]


def read_matrix(given: Any) -> CostMatrix:
    """From an array, frame or mapping of actions × states, or a table with one cell a row."""
    if isinstance(given, CostMatrix):
        return given
    if isinstance(given, Mapping):
        given = pd.DataFrame([pd.Series(row) for row in given.values()], index=list(given))
    if not isinstance(given, pd.DataFrame):
        cost = amounts(given, "costs")
        actions, states = (tuple(range(size)) for size in cost.shape)
        return _complete(CostMatrix(actions, {"state": states}, cost[None], named=False))
    given = given.loc[:, [fold(column) not in _NOTES for column in given.columns]]
    heads = {fold(column): column for column in given.columns}
    if "action" in heads and "cost" in heads:
        keys = given.drop(columns=[heads["action"], heads["cost"]])
        return _from_cells(given[heads["action"]], keys, numbers(given[heads["cost"]]))
    if "cost" in heads:
        raise InputError("costs: a table with one cell a row needs a column named `action`")
    rows = given.index
    if "action" in heads:
        actions_named, given = given[heads["action"]], given.drop(columns=heads["action"])
    else:
        actions_named = rows.to_series()
    cost = amounts(given, "costs")
    names = [
        name or "state" if given.columns.nlevels == 1 else name for name in given.columns.names
    ]
    if None in names:
        raise InputError("costs: name each level of the columns after its factor")
    keys = given.columns.to_frame(index=False).set_axis(names, axis=1)
    keys = keys.iloc[np.tile(np.arange(len(keys)), len(rows))].set_axis(rows.repeat(len(keys)))
    return _from_cells(actions_named.repeat(cost.shape[1]), keys, cost.ravel())


def _from_cells(actions: pd.Series, keys: pd.DataFrame, costs: Floats) -> CostMatrix:
    if keys.empty:
        raise InputError("costs: give the columns action, state and cost, with one cell a row")
    codes, levels = [], []
    for name, column in [("action", actions), *keys.items()]:
        code = pd.factorize(column.map(fold))[0]
        if (code < 0).any():
            raise InputError(
                f"costs, row {keys.index[code < 0][0]}: {name!r} is empty. Fill it in."
            )
        codes.append(code)
        spelled = column.iloc[np.unique(code, return_index=True)[1]]
        levels.append(tuple(v.strip() if isinstance(v, str) else v for v in spelled))
    shape = [len(level) for level in levels]
    if np.prod(shape, dtype=float) > 2 * len(costs) + 100:
        raise InputError(
            f"costs: the columns {', '.join(map(str, keys))} are read as factors of the state,"
            " and most of their combinations have no cost. Drop any column that is no factor."
        )
    places = np.ravel_multi_index(codes, shape)
    if (twice := pd.Index(places).duplicated()).any():
        raise InputError(f"costs, row {keys.index[twice][0]}: this cell is listed twice. Keep one.")
    cost = np.full(np.prod(shape), np.nan)
    cost[places] = costs
    factors = {str(name).strip(): level for name, level in zip(keys, levels[1:], strict=True)}
    return _complete(CostMatrix(levels[0], factors, cost.reshape(1, shape[0], -1)))


def _complete(matrix: CostMatrix) -> CostMatrix:
    """An action with no stated cost would be chosen as free, so every cell is required."""
    if not matrix.actions or len(matrix.states) < 2:
        raise InputError("costs: give at least one action and two states")
    for _, action, state in np.argwhere(~np.isfinite(matrix.cost))[:1]:
        raise InputError(
            f"costs: action {matrix.actions[action]!r} has no cost in state"
            f" {matrix.states[state]!r}. Give a number (0 if free), or forbid the action."
        )
    return matrix


def amounts(given: Any, what: str) -> Floats:
    """A frame or nested list as a two-dimensional array of numbers."""
    if isinstance(given, pd.DataFrame):
        columns = [numbers(column) for _, column in given.items()]
        return np.array(columns, dtype=float).reshape(given.shape[::-1]).T
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{what}: give a table of numbers, with rows of equal length") from None
    if values.ndim != 2:
        raise InputError(f"{what}: give a table with rows and columns, not shape {values.shape}")
    return values


def aligned(given: Iterable[Any], wanted: Iterable[Any], what: str) -> list[int]:
    """Where each wanted name stands among the given ones, which must be the same names."""
    given, wanted = list(given), list(wanted)
    have, need = (
        [tuple(map(fold, name)) if isinstance(name, tuple) else fold(name) for name in names]
        for names in (given, wanted)
    )
    if len(have) != len(need) or set(have) != set(need):
        raise InputError(f"{what} are {given}, but the costs have {wanted}. Use the same names.")
    return [have.index(name) for name in need]
