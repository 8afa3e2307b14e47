"""Which items needed a person, and the beliefs behind those that did not get one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trueup.validation.decisions.matrix import CostMatrix
from trueup.validation.decisions.problem import Problem
from trueup.validation.decisions.rule import cheapest
from trueup.validation.decisions.thresholds import ranges
from trueup.validation.table.columns import Ints, Mask

MOST_MISSES = 200


@dataclass(frozen=True)
class Belief:
    """One factor of a missed item's state.

    Attributes:
        held: the belief in that truth.
        needed: the belief in it that would have escalated; NaN if even certainty would not.
    """

    factor: str
    truth: str
    held: float
    needed: float


@dataclass(frozen=True)
class Miss:
    """An item whose true state called for a person, and which did not get one.

    Attributes:
        regret: what it cost, above the best action.
    """

    item: str
    action: str
    regret: float
    beliefs: tuple[Belief, ...]


def needs_person(matrix: CostMatrix, escalating: Mask) -> Mask:
    """Items (or one row for all) x states: whether the best action there is an escalation."""
    allowed = np.where(matrix.forbidden[..., None], np.inf, matrix.cost)
    return np.asarray(escalating[cheapest(allowed.transpose(0, 2, 1))])


def trace(
    problem: Problem, matrix: CostMatrix, escalating: Mask, rows: Ints, ids: pd.Index
) -> tuple[tuple[Miss, ...], int]:
    """The costliest misses among the labelled `rows`, and how many there are in all."""
    truth, chosen = problem.truth[rows], cheapest(matrix.expected(problem.joint()))
    costs = matrix.take(rows).expected(np.eye(len(matrix.states))[truth])
    regret = costs[np.arange(len(rows)), chosen[rows]] - costs.min(axis=1)
    missed = np.flatnonzero(escalating[cheapest(costs)] & ~escalating[chosen[rows]])
    worst = missed[np.argsort(-regret[missed], kind="stable")][:MOST_MISSES]
    rows, own = rows[worst], matrix.take(rows[worst])
    part = replace(problem, beliefs={name: b[rows] for name, b in problem.beliefs.items()})
    factors = []
    for name, belief in part.beliefs.items():
        level = problem.level(name)[problem.truth[rows]]
        certain = part.believing(name, np.eye(belief.shape[1])[level])
        low, _ = ranges(own.expected(part.joint()), own.expected(certain.joint()))
        held = belief[np.arange(len(rows)), level]
        needed = held + (1 - held) * np.fmin.reduce(low[:, escalating], axis=1, initial=np.nan)
        truths = (str(problem.factors[name][each]) for each in level)
        figures = zip(truths, held.tolist(), needed.tolist(), strict=True)
        factors.append([Belief(name, *each) for each in figures])
    misses = (
        Miss(str(ids[row]), str(matrix.actions[chosen[row]]), lost, tuple(beliefs))
        for row, lost, *beliefs in zip(rows.tolist(), regret[worst].tolist(), *factors, strict=True)
    )
    return tuple(misses), len(missed)
