"""A policy against the simpler ones that it must beat, on today's cases or another mix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from trueup.core.errors import InputError, suggest
from trueup.core.questions import fold
from trueup.core.results import Estimate
from trueup.validation.decisions.matrix import CostMatrix
from trueup.validation.decisions.misses import needs_person
from trueup.validation.decisions.problem import Problem
from trueup.validation.decisions.rule import cheapest
from trueup.validation.decisions.scoring import ScoredLabels, StateScorer, restricted
from trueup.validation.engine.draws import Draws, share
from trueup.validation.table.columns import Floats, Ints, Mask, at, categories

RULES = ("least expected cost", "uniform costs")
NEAR = 0.05  # two costs within this share of the greater are a near-tie
Verdict = Literal["better", "worse", "near-tie", "not yet known"]
Group = tuple[float, Floats | float]  # a share of the cases, and the states that make it up


@dataclass(frozen=True)
class PolicyScore:
    """One way of choosing actions. Costs are means for an item.

    Attributes:
        difference: the policy's cost less this one's, paired.
        verdict: on the policy, against this one: "near-tie" if the costs are within 5% of the
            greater; else "better" or "worse" if the interval excludes 0; else "not yet known".
        load: the share of items that go to a person.
        precision: of those, the share that needed one.
        recall: of those that needed one, the share that got one.
    """

    name: str
    cost: Estimate
    difference: Estimate | None = None
    verdict: Verdict | None = None
    load: float | None = None
    precision: Estimate | None = None
    recall: Estimate | None = None


@dataclass(frozen=True)
class PolicyScores:
    """The policy and its baselines, scored on the labels.

    Attributes:
        mix: the mix of cases, in words; empty for the items as they are.
        rivals: the baselines: the rule with uniform costs, then every fixed action.
    """

    mix: str
    policy: PolicyScore
    rivals: tuple[PolicyScore, ...]


def contenders(problem: Problem, matrix: CostMatrix) -> dict[str, Ints]:
    """The actions of the policy and of each baseline. None of them takes a forbidden action."""
    joint = problem.joint()
    uniform = replace(matrix, cost=np.sign(matrix.cost))
    found = dict(zip(RULES, (matrix, uniform), strict=True))
    chosen = {name: cheapest(each.expected(joint)) for name, each in found.items()}
    forbidden = np.broadcast_to(matrix.forbidden, (len(joint), len(matrix.actions)))
    for place, action in enumerate(matrix.actions):
        name = f"always {action}{' if allowed' if forbidden[:, place].any() else ''}"
        chosen[name] = np.where(forbidden[:, place], forbidden.argmin(axis=1), place)
    return chosen


def compare(
    matrix: CostMatrix,
    chosen: dict[str, Ints],
    escalating: Mask,
    scorer: StateScorer,
    mix: str = "",
    groups: tuple[Group, ...] = ((1.0, 1.0),),
) -> PolicyScores:
    own = matrix.take(scorer.rows)
    need = needs_person(own, escalating)

    def mixed(figure: Callable[..., Draws], *tables: ArrayLike) -> Draws:
        first, *rest = (figure(*tables, among=among) * part for part, among in groups if part)
        return sum(rest, first)

    def score(name: str, policy: PolicyScore | None, ours: Floats) -> PolicyScore:
        actions = chosen[name][scorer.rows]
        paid, sent = own.paid(actions), escalating[actions, None]
        found = PolicyScore(name, mixed(scorer.cost, paid).estimate())
        if policy is not None:
            gap = mixed(scorer.cost, ours, paid).estimate()
            found = replace(found, difference=gap, verdict=_verdict(gap, policy.cost, found.cost))
        if not escalating.any():
            return found
        kinds = sent & need, sent & ~need, ~sent & need
        # A rule that reads the beliefs may yet do what it did for none of these items.
        caught, needless, missed = (
            mixed(scorer.mean, kind) if kind.any() or name not in RULES else scorer.unseen(0, 1)
            for kind in kinds
        )
        return replace(
            found,
            load=mixed(scorer.cost, sent * 1.0).value,
            precision=share(caught, needless).estimate(),
            recall=share(caught, missed).estimate(),
        )

    first, *others = chosen
    ours = own.paid(chosen[first][scorer.rows])
    policy = score(first, None, ours)
    return PolicyScores(mix, policy, tuple(score(name, policy, ours) for name in others))


def _verdict(gap: Estimate, ours: Estimate, theirs: Estimate) -> Verdict:
    if abs(gap.value) <= NEAR * max(abs(ours.value), abs(theirs.value)):
        return "near-tie"
    if np.isnan(gap.value) or gap.low <= 0 <= gap.high:
        return "not yet known"
    return "better" if gap.value < 0 else "worse"


def at_prevalence(problem: Problem, part: float) -> tuple[str, tuple[Group, ...]]:
    if not 0 <= part <= 1:
        raise InputError(f"a prevalence is a share from 0 to 1, not {part:g}.")
    if problem.positive is None:
        raise InputError("a prevalence is the share of positives. Say which are, with --positive.")
    positive = problem.positive[problem.level(problem.focus)][None].astype(float)
    return f"{100 * part:g}% positive", ((part, positive), (1 - part, 1 - positive))


def in_mix(
    problem: Problem, labels: ScoredLabels, by: str, mix: Mapping[object, float]
) -> tuple[str, StateScorer]:
    """Values that `mix` leaves out share the rest, in their present proportions."""
    frame, scorer, found = problem.frame, labels.assisted, categories(problem.frame, by)
    if (empty := (found.codes < 0) & problem.scored).any():
        raise InputError(f"{at(frame, by, empty)}: empty. Give every item a value.")
    rest = 1 - sum(mix.values())
    if not all(part >= 0 for part in mix.values()) or rest < -1e-9:
        raise InputError("mix: give shares of 0 or more that add up to at most 1.")
    for value in mix:
        if fold(value) not in found.names:
            known = found.names.values()
            raise InputError(f"mix: {value!r} is not in column {by!r}. {suggest(value, known)}")
    if len(set(map(fold, mix))) < len(mix):
        raise InputError("mix: a value is named twice. Give each one share.")
    groups = [(repr(value), found.rows([value]), part) for value, part in mix.items()]
    weights = np.zeros(len(frame))
    for name, rows, part in (*groups, ("any other value", ~found.rows(mix), rest)):
        if part > 1e-9:
            if not labels.weights[rows].any():
                raise InputError(
                    f"mix: no labelled item has {name} in column {by!r}, so its share of "
                    f"{part:g} cannot be scored. Change the shares, or label some."
                )
            weights[rows] = part / scorer.mass[rows[scorer.rows]].sum()
    words = ", ".join(f"{100 * part:g}% {value}" for value, part in mix.items())
    return f"{by}: {words}", restricted(scorer, weights)
