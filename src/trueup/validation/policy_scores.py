"""A policy against the simpler ones that it must beat, on today's cases or another mix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from trueup.core.errors import InputError, suggest
from trueup.core.questions import fold
from trueup.core.results import Estimate
from trueup.validation.decisions import cheapest
from trueup.validation.decisions_matrix import Matrix
from trueup.validation.decisions_problem import Problem
from trueup.validation.decisions_scoring import Labels, Scorer, restricted
from trueup.validation.draws import Draws
from trueup.validation.inputs import Floats, Ints, Mask, at, categories
from trueup.validation.policy_trace import needs_person

NEAR = 0.05  # two costs within this share of the greater are a near-tie
Verdict = Literal["better", "worse", "near-tie", "not yet known"]
Group = tuple[float, Floats | float]  # a share of the cases, and the states that make it up


@dataclass(frozen=True)
class Score:
    """One way of choosing actions. Costs are means for an item."""

    name: str
    cost: Estimate
    difference: Estimate | None  # the policy's cost less this one's, paired
    verdict: Verdict | None  # on the policy, against this one
    load: float | None  # the share of items that go to a person
    precision: Estimate | None  # of those, the share that needed one
    recall: Estimate | None  # of those that needed one, the share that got one


@dataclass(frozen=True)
class Scores:
    mix: str  # the mix of cases, in words; empty for the items as they are
    policy: Score
    rivals: tuple[Score, ...]  # the rule with uniform costs, then every fixed action


def contenders(problem: Problem, matrix: Matrix) -> dict[str, Ints]:
    """The actions of the policy and of each rival. None of them takes a forbidden action."""
    joint = problem.joint()
    uniform = replace(matrix, cost=np.sign(matrix.cost))
    found = {"least expected cost": matrix, "uniform costs": uniform}
    chosen = {name: cheapest(each.expected(joint)) for name, each in found.items()}
    forbidden = np.broadcast_to(matrix.forbidden, (len(joint), len(matrix.actions)))
    for place, action in enumerate(matrix.actions):
        name = f"always {action}{' if allowed' * bool(forbidden[:, place].any())}"
        chosen[name] = np.where(forbidden[:, place], forbidden.argmin(axis=1), place)
    return chosen


def compare(
    matrix: Matrix,
    chosen: dict[str, Ints],
    escalating: Mask,
    scorer: Scorer,
    mix: str = "",
    groups: tuple[Group, ...] = ((1.0, 1.0),),
) -> Scores:
    own = matrix.take(scorer.rows)
    need = needs_person(own, escalating)

    def mixed(figure: Callable[[Floats | float], Draws]) -> Estimate:
        first, *rest = (figure(among) * share for share, among in groups if share)
        return sum(rest, first).estimate()

    def score(name: str, against: Score | None, ours: Floats) -> Score:
        actions = chosen[name][scorer.rows]
        paid, sent = own.paid(actions), escalating[actions, None]
        found = Score(name, mixed(lambda g: scorer.cost(paid, None, g)), *[None] * 5)
        if against is not None:
            gap = mixed(lambda g: scorer.cost(ours, paid, g))
            found = replace(found, difference=gap, verdict=_verdict(gap, against.cost, found.cost))
        if not escalating.any():
            return found
        load = mixed(lambda g: scorer.cost(sent * 1.0, None, g)).value
        if len(groups) > 1:  # these would be ratios of mixtures, for which there is no interval
            return replace(found, load=load)
        precision, recall = scorer.mean(need, sent), scorer.mean(sent, need)
        return replace(found, load=load, precision=precision.estimate(), recall=recall.estimate())

    first, *others = chosen
    ours = own.paid(chosen[first][scorer.rows])
    policy = score(first, None, ours)
    return Scores(mix, policy, tuple(score(name, policy, ours) for name in others))


def _verdict(gap: Estimate, ours: Estimate, theirs: Estimate) -> Verdict:
    if abs(gap.value) <= NEAR * max(abs(ours.value), abs(theirs.value)):
        return "near-tie"
    if np.isnan(gap.value) or gap.low <= 0 <= gap.high:
        return "not yet known"
    return "better" if gap.value < 0 else "worse"


def at_prevalence(problem: Problem, share: float) -> tuple[str, tuple[Group, ...]]:
    if not 0 <= share <= 1:
        raise InputError(f"a prevalence is a share from 0 to 1, not {share:g}.")
    if problem.positive is None:
        raise InputError("a prevalence is the share of positives. Say which are, with --positive.")
    positive = problem.positive[problem.level(problem.focus)][None].astype(float)
    return f"{100 * share:g}% positive", ((share, positive), (1 - share, 1 - positive))


def in_mix(
    problem: Problem, labels: Labels, by: str, mix: Mapping[object, float]
) -> tuple[str, Scorer]:
    """Values that `mix` leaves out share the rest, in their present proportions."""
    frame, scorer, found = problem.frame, labels.assisted, categories(problem.frame, by)
    if (empty := (found.codes < 0) & problem.scored).any():
        raise InputError(f"{at(frame, by, empty)}: empty. Give every item a value.")
    rest = 1 - sum(mix.values())
    if not all(share >= 0 for share in mix.values()) or rest < -1e-9:
        raise InputError("mix: give shares of 0 or more that add up to at most 1.")
    for value in mix:
        if fold(value) not in found.names:
            known = found.names.values()
            raise InputError(f"mix: {value!r} is not in column {by!r}. {suggest(value, known)}")
    if len(set(map(fold, mix))) < len(mix):
        raise InputError("mix: a value is named twice. Give each one share.")
    groups = [(repr(value), found.rows([value]), share) for value, share in mix.items()]
    weights = np.zeros(len(frame))
    for name, rows, share in (*groups, ("any other value", ~found.rows(mix), rest)):
        if share > 1e-9:
            if not labels.weights[rows].any():
                raise InputError(
                    f"mix: no labelled item has {name} in column {by!r}, so its share of "
                    f"{share:g} cannot be scored. Change the shares, or label some."
                )
            weights[rows] = share / scorer.mass[rows[scorer.rows]].sum()
    words = ", ".join(f"{100 * share:g}% {value}" for value, share in mix.items())
    return f"{by}: {words}", restricted(scorer, weights)
