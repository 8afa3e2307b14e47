"""Choosing the action with the least expected cost."""

from collections.abc import Mapping
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trueup.core.errors import InputError
from trueup.validation.decisions.matrix import CostMatrix, aligned, amounts, read_matrix
from trueup.validation.table.columns import Floats, Ints, Mask

_ROUNDING = 1e-9  # expected costs this close, relatively, are a tie
_SLACK = 0.005  # for each state: beliefs rounded to two places still count as summing to 1


@overload
def decide(beliefs: pd.DataFrame | pd.Series, costs: Any, forbidden: Any = None) -> pd.Series: ...
@overload
def decide(beliefs: ArrayLike | Mapping[str, Any], costs: Any, forbidden: Any = None) -> Any: ...
def decide(beliefs: Any, costs: Any, forbidden: Any = None) -> Any:
    """Each item's permitted action with the least expected cost, Σ_s P(s) · cost(action, s).

    beliefs: items × states. A Series is the probability of state 1 of the states 0 and 1. A
        mapping holds one such belief for each independent factor of the state.
    costs: actions × states (an array, a frame or a mapping by action), or a table with the
        columns action, cost, and one for each factor.
    forbidden: items × actions, true where an action may not be taken.

    Labels are matched by name wherever both sides have them, and all else by position. Ties,
    within rounding, go to the first action listed. Returns the actions' names if `costs` has
    them, else their positions; a Series if any input is labelled, else an array.

    >>> decide([[0.9, 0.1], [0.7, 0.3]], [[0, 10], [3, 0]])
    array([0, 1])
    >>> costs = pd.DataFrame([[0, 10], [3, 0]], index=["answer", "notify"])
    >>> decide(pd.Series([0.2, 3 / 13, 0.3]), costs).tolist()
    ['answer', 'answer', 'notify']
    """
    matrix = read_matrix(costs)
    given = dict(beliefs) if isinstance(beliefs, Mapping) else {"": beliefs}
    labelled = [part for part in given.values() if isinstance(part, pd.DataFrame | pd.Series)]
    index = labelled[0].index if labelled else None
    joint = joint_belief(_factors(given, matrix, index))
    rows = pd.RangeIndex(len(joint)) if index is None else index
    if forbidden is not None:
        matrix = matrix.forbidding(_forbidden(forbidden, matrix, rows, index is not None), rows)
    chosen = cheapest(matrix.expected(joint))
    if matrix.named:
        return pd.Series(np.array(matrix.actions, dtype=object)[chosen], rows, name="action")
    return chosen if index is None else pd.Series(chosen, rows, name="action")


def cheapest(expected: Floats) -> Ints:
    """The position of the first least cost along the last axis. A forbidden action costs inf."""
    least = expected.min(axis=-1, keepdims=True)
    return np.asarray((expected <= least + _ROUNDING * np.abs(least)).argmax(axis=-1))


def joint_belief(factors: list[Floats]) -> Floats:
    """The belief over states from independent factors; the last factor varies fastest."""
    joint = np.ones((len(factors[0]), 1))
    for factor in factors:
        width = joint.shape[1] * factor.shape[1]
        joint = (joint[:, :, None] * factor[:, None, :]).reshape(len(joint), width)
    return joint


def probabilities(values: Floats, rows: pd.Index, what: str) -> Floats:
    """Checked beliefs, items × states. A single column is the probability of the second state."""
    if (bad := ~((values >= -_ROUNDING) & (values <= 1 + _ROUNDING))).any():
        row, value = rows[int(bad.any(axis=1).argmax())], values[bad][0]
        cause = "a cell is empty" if np.isnan(value) else f"{value:g} is not a probability"
        raise InputError(f"{what}, row {row}: {cause}. Give a number from 0 to 1.")
    values = values.clip(0, 1)
    if values.shape[1] == 1:
        return np.hstack([1 - values, values])
    total = values.sum(axis=1)
    if (bad := np.abs(total - 1) > min(_SLACK * values.shape[1], 0.05) + _ROUNDING).any():
        raise InputError(
            f"{what}, row {rows[bad][0]}: the probabilities add up to {total[bad][0]:.4g}."
            " Give one for every state, so that they add up to 1."
        )
    return np.asarray(values / total[:, None])


def _factors(given: dict[str, Any], matrix: CostMatrix, index: pd.Index | None) -> list[Floats]:
    """The beliefs as arrays, in the matrix's own order of factors and states."""
    if len(given) > 1 and len(matrix.factors) > 1:
        order = aligned(given, matrix.factors, "the beliefs' factors")
        parts = zip((list(given.items())[i] for i in order), matrix.factors.values(), strict=True)
        factors = [_belief(part, f"beliefs {name!r}", index, own) for (name, part), own in parts]
    elif len(given) > 1 and matrix.named:
        raise InputError("costs: give a column level, or a column, for each factor of the beliefs")
    else:
        states = matrix.states if matrix.named else None
        factors = [_belief(part, "beliefs", index, states) for part in given.values()]
    if len({len(factor) for factor in factors}) != 1:
        raise InputError("beliefs: give one or more factors, each with a row for every item")
    if (count := np.prod([factor.shape[1] for factor in factors])) != len(matrix.states):
        raise InputError(f"the beliefs have {count} states but the costs {len(matrix.states)}")
    return factors


def _belief(given: Any, what: str, index: pd.Index | None, states: Any) -> Floats:
    given = _on_rows(given, index, what)
    single = isinstance(given, pd.Series)
    values = amounts(given.to_frame() if single else given, what)
    if values.shape[1] < 2 and not single:
        raise InputError(f"{what}: give a column for each state, or a Series for P(state 1)")
    rows = index if index is not None and len(index) == len(values) else pd.RangeIndex(len(values))
    values = probabilities(values, rows, what)
    if states is not None and isinstance(given, pd.DataFrame | pd.Series):
        return values[:, aligned([0, 1] if single else given.columns, states, f"{what}' states")]
    if states is not None and values.shape[1] != len(states):
        raise InputError(f"{what}: {values.shape[1]} states, but the costs have {len(states)}")
    return values


def _on_rows(given: Any, index: pd.Index | None, what: str) -> Any:
    """A labelled input with its rows in the order of `index`."""
    if index is None or not isinstance(given, pd.DataFrame | pd.Series):
        return given
    if given.index.equals(index):
        return given
    if not (given.index.is_unique and len(given) == len(index) and index.isin(given.index).all()):
        raise InputError(f"{what}: its row labels differ from the beliefs'. Give one row an item.")
    return given.loc[index]


def _forbidden(given: Any, matrix: CostMatrix, rows: pd.Index, by_label: bool) -> Mask:
    values = amounts(_on_rows(given, rows if by_label else None, "forbidden"), "forbidden")
    if isinstance(given, pd.DataFrame) and matrix.named:  # it may name only some actions
        named, values = values, np.zeros((len(values), len(matrix.actions)))
        values[:, [matrix.action(name) for name in given.columns]] = named
    if values.shape != (len(rows), len(matrix.actions)):
        raise InputError(
            f"forbidden: its shape is {values.shape}; give items × actions,"
            f" {(len(rows), len(matrix.actions))}"
        )
    if (bad := ~np.isin(values, (0, 1)).all(axis=1)).any():
        raise InputError(f"forbidden, row {rows[int(bad.argmax())]}: give only true or false")
    return np.asarray(values == 1)
