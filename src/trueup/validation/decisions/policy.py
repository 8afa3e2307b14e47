"""The least-expected-cost policy on a table: its actions, its thresholds and its cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, suggest
from trueup.core.options import build
from trueup.core.results import Estimate, Rendered
from trueup.validation.decisions.baselines import (
    PolicyScores,
    at_prevalence,
    compare,
    contenders,
    in_mix,
)
from trueup.validation.decisions.matrix import CostMatrix
from trueup.validation.decisions.matrix_from_costs import ENDS, REVIEW
from trueup.validation.decisions.misses import Miss, trace
from trueup.validation.decisions.problem import (
    BeliefSpec,
    ByFactor,
    Problem,
    read_problem,
    split_specs,
)
from trueup.validation.decisions.recalibration import FEWEST, METHODS, Folds, deal_folds, reach
from trueup.validation.decisions.rule import cheapest
from trueup.validation.decisions.scoring import Basis, read_labels
from trueup.validation.decisions.thresholds import Threshold, Unreachable, thresholds, unreachable
from trueup.validation.table.columns import EMPTY, Mask, column, listed
from trueup.validation.table.spec import LabelledTable

MOST_REVIEWS = 20


@dataclass(frozen=True)
class PolicyOptions:
    """The keywords of `score_policy` that do not describe the table."""

    escalate: str | Sequence[str] = ()
    end: str | None = None
    recalibrate: str | None = None
    prevalence: Sequence[float] | float = ()
    by: str | None = None
    mix: Mapping[Any, float] | None = None
    id: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class Review:
    """An item with no label yet that is worth a person's time.

    Attributes:
        saving: expected, against the best action that needs no person; inf if none is allowed.
    """

    item: str
    action: str
    saving: float


@dataclass(frozen=True)
class Policy(Rendered):
    """Each item's cheapest action. The fields from `recalibrated` to `withheld` need labels.

    Attributes:
        undecided: items with no belief, and so no action.
        actions: how many items get each, by name.
        escalate: the actions that need a person.
        escalations: the items sent to a person.
        waiting: escalations that have no label yet.
        reviews: the 20 of those that save the most.
        factor: the factor of the costs that the thresholds are about.
        thresholds: the beliefs at which the action changes.
        unit: of the costs.
        expected_cost: for an item, if the beliefs are right.
        end: the end of a cost range that was acted on.
        contested: items whose action differs at the other end.
        judge_sample: the size of the judge's random sample, if only that has beliefs. Counts are of
            the items with an action, which favour high stakes. Costs and rates are for all items.
        recalibrated: the map that was applied to the score.
        unreachable: the actions that this map can never choose.
        basis: the items and labels that the figures rest on.
        scores: the policy against its baselines.
        overrun: the real cost for an item, less `expected_cost`.
        what_if: `scores` on other mixes of cases.
        misses: up to 200 items that needed a person and got none; costliest first, and never from
            the test part.
        missed: how many there are outside the test part.
        withheld: labels in the test part, which are not searched for misses.
        origin: in a study: the run, the question and whose beliefs these are.
        notes: what qualifies the figures.
        table: each item's action, expected cost and, if it is escalated, the expected saving.
            `--out` writes it; it is not in the JSON.
    """

    items: int
    undecided: int
    actions: dict[str, int]
    escalate: tuple[str, ...]
    escalations: int
    waiting: int
    reviews: tuple[Review, ...]
    factor: str
    thresholds: tuple[Threshold, ...]
    unit: str
    expected_cost: float
    end: str | None
    contested: int
    judge_sample: int | None = None
    recalibrated: str | None = None
    unreachable: tuple[Unreachable, ...] = ()
    basis: Basis | None = None
    scores: PolicyScores | None = None
    overrun: Estimate | None = None
    what_if: tuple[PolicyScores, ...] = ()
    misses: tuple[Miss, ...] = ()
    missed: int = 0
    withheld: int = 0
    origin: str = ""
    notes: tuple[str, ...] = ()
    table: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False, compare=False)


def score_policy(
    frame: pd.DataFrame,
    *,
    costs: Any = None,
    score: str | None = None,
    belief: ByFactor = None,
    human: ByFactor = None,
    escalate: str | Sequence[str] = (),
    review_cost: float | None = None,
    end: str | None = None,
    recalibrate: str | None = None,
    prevalence: Sequence[float] | float = (),
    by: str | None = None,
    mix: Mapping[Any, float] | None = None,
    id: str | None = None,
    sampling: str | None = None,
    inclusion: str | None = None,
    cluster: str | None = None,
    seed: int = 0,
    positive: object = None,
    answers: Sequence[object] | None = None,
    forbid: Mapping[str, str] | None = None,
    judge: str | None = None,
    evidence: Sequence[str] = (),
    unit: str | None = None,
) -> Policy:
    """Choose every item's action as `decide` does and, where there are labels, score the choices.

    costs: a matrix as for `decide`, or the costs of mistakes as for `validate`.
    score: the column that holds the probability of a positive answer.
    belief: instead, or for the other factors: {factor: "p_{}"} reads a column for each state.
    human: the column of true states, or {factor: column}.
    escalate: the actions that need a person. `review_cost` adds one, named review.
    end: "low" or "high", where a cost is a range.
    recalibrate: "isotonic" or "platt" maps the score first; it is then scored on held-out labels.
    prevalence, or `by` with `mix` ({value: share}): other mixes of cases to score it on.
    id: the column that names the items; by default, the index.
    inclusion: the column of each row's chance of being labelled, unless `sample` drew them.
    positive, answers, evidence: as for `validate`.
    forbid: {action: a column that is true where it may not be taken}.
    judge: the verdicts, if labels were chosen by them or there is no other belief.
    unit: of the costs.

    >>> frame = pd.DataFrame({"p": [0.1, 0.2, 0.3, 0.9], "y": [0, 1, 0, 1]})
    >>> costs = {"answer": [0, 10], "notify": [3, 0]}
    >>> policy = score_policy(frame, costs=costs, score="p", human="y", escalate="notify")
    >>> policy.actions, policy.scores.policy.cost.value, policy.misses[0].item
    ({'answer': 2, 'notify': 2}, 3.25, '1')
    """
    spec, beliefs = split_specs(given := locals())
    return score_policy_table(LabelledTable(frame, spec), beliefs, build(PolicyOptions, given))


def score_policy_table(table: LabelledTable, beliefs: BeliefSpec, options: PolicyOptions) -> Policy:
    by, mix, recalibrate, seed = options.by, options.mix, options.recalibrate, options.seed
    frame, spec, score, review_cost = table.frame, table.spec, beliefs.score, beliefs.review_cost
    if spec.costs is None and beliefs.matrix is None and review_cost is None:
        raise InputError(
            "choosing an action needs costs (--costs), or the price of a review (--review-cost)."
        )
    if (by is None) != (not mix):
        raise InputError("give `by` (--by COL) and `mix` (--mix VALUE=SHARE) together.")
    problem = acted = read_problem(table, beliefs)
    matrix, end = _at_end(problem, options.end)
    ids = frame.index if options.id is None else pd.Index(column(frame, options.id))
    escalating = np.zeros(len(matrix.actions), bool)
    named = listed(options.escalate) + ([] if review_cost is None else [REVIEW])
    escalating[[matrix.action(name) for name in named]] = True
    prevalences = listed(options.prevalence)
    if verdicts := score is None and not beliefs.belief:
        recalibrate = recalibrate or "platt"  # the labels say how far each verdict can be trusted
    if (problem.truth == EMPTY).all():
        if verdicts:
            raise InputError("a verdict is no probability. Give labels to weigh it, or a score.")
        if recalibrate or mix or prevalences:
            raise InputError("recalibrating, and scoring another mix, need labels. There are none.")
        return _chosen(problem, matrix, escalating, end, ids)

    labels = read_labels(problem, spec.sampling, beliefs.inclusion, spec.cluster, seed)
    lost: tuple[Unreachable, ...] = ()
    if recalibrate is not None:
        if not (score or verdicts):
            raise InputError("only a score can be recalibrated. Name it with `score` (--score).")
        folds = deal_folds(problem, labels, None, seed)
        acted, problem, lost = _recalibrated(problem, matrix, folds, recalibrate)
        labels = replace(labels, assisted=folds.testing(labels.assisted))
    chosen, scorer = contenders(problem, matrix), labels.assisted
    rivals = matrix, chosen, escalating
    what_if = [compare(*rivals, scorer, *at_prevalence(problem, p)) for p in prevalences]
    if by is not None and mix:
        name, reweighted = in_mix(problem, labels, by, mix)
        what_if.append(compare(*rivals, reweighted, name))
    paid = matrix.paid(next(iter(chosen.values())))[scorer.rows]
    expected = (paid * problem.joint()[scorer.rows]).sum(axis=1, keepdims=True)
    test = problem.sample.tuning.test
    settled = (problem.truth >= 0) & (problem.truth < len(matrix.states)) & problem.scored
    misses, missed = trace(problem, matrix, escalating, np.flatnonzero(settled & ~test), ids)
    return replace(
        _chosen(acted, matrix, escalating, end, ids),
        recalibrated=recalibrate,
        unreachable=lost,
        basis=labels.basis,
        scores=compare(*rivals, scorer),
        overrun=scorer.mean(paid - expected).estimate(),
        what_if=tuple(what_if),
        misses=misses,
        missed=missed,
        withheld=int((settled & test).sum()),
    )


def _at_end(problem: Problem, end: str | None) -> tuple[CostMatrix, str | None]:
    if end is not None and end not in ENDS:
        raise InputError(f"unknown end {end!r}. {suggest(end, ENDS)}")
    if None in problem.matrices:
        return problem.matrices[None], None
    if end is None:
        raise InputError(
            "a cost is a range, and each end of it has a policy of its own. "
            "Choose one with `end` (--end low or --end high)."
        )
    return problem.matrices[end], end


def _recalibrated(
    problem: Problem, matrix: CostMatrix, folds: Folds, method: str
) -> tuple[Problem, Problem, tuple[Unreachable, ...]]:
    """The problem to act on; the one to score, where no label maps its own item; what is lost."""
    if method not in METHODS:
        raise InputError(f"unknown recalibration {method!r}. {suggest(method, METHODS)}")
    if not folds.enough:
        raise InputError(
            f"recalibrating needs {FEWEST} labels besides those held out, with both answers among "
            "them. Label some more."
        )
    final, held = folds.final(METHODS[method]), folds.held_out(METHODS[method])
    lost = unreachable(problem, matrix, *reach(final))
    return problem.rescored(final(problem.score)), problem.rescored(held), lost


def _chosen(
    problem: Problem, matrix: CostMatrix, escalating: Mask, end: str | None, ids: pd.Index
) -> Policy:
    """The policy as far as it is known without labels."""
    scored, names = problem.scored, np.array([str(action) for action in matrix.actions])
    joint = problem.joint()
    expected = matrix.expected(joint)
    chosen, least = cheapest(expected), expected.min(axis=1)
    ends = [cheapest(each.expected(joint)) for each in problem.matrices.values()]
    sent = escalating[chosen] & scored
    saving = expected[:, ~escalating].min(axis=1, initial=np.inf) - least
    table = pd.DataFrame({"action": names[chosen], "expected_cost": least}, index=ids)
    table.loc[~scored] = np.nan
    if escalating.any():
        table["saving"] = np.where(sent & np.isfinite(saving), saving, np.nan)
    waiting = np.flatnonzero(sent & (problem.truth == EMPTY))
    first = waiting[np.argsort(-saving[waiting], kind="stable")][:MOST_REVIEWS].tolist()
    counts = np.bincount(chosen[scored], minlength=len(names))
    judged = problem.sample.judged
    weights = judged.weights() if judged and not scored.all() else np.ones(len(scored))
    return Policy(
        items=len(scored),
        undecided=int((~scored).sum()),
        actions=dict(zip(names.tolist(), counts.tolist(), strict=True)),
        escalate=tuple(names[escalating].tolist()),
        escalations=int(sent.sum()),
        waiting=len(waiting),
        reviews=tuple(Review(str(ids[i]), str(names[chosen[i]]), float(saving[i])) for i in first),
        factor=problem.focus,
        thresholds=thresholds(matrix, problem.focus),
        unit=problem.unit,
        expected_cost=float(np.average(least[scored], weights=weights[scored] + 1e-12)),
        end=end,
        judge_sample=judged.size if judged and not scored.all() else None,
        contested=int(((ends[0] != ends[-1]) & scored).sum()),
        table=table,
    )
