"""The least-expected-cost policy on a table: its actions, its thresholds and its worth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, suggest
from trueup.core.results import Rendered
from trueup.validation.calibration_maps import FEWEST, METHODS, deal_folds
from trueup.validation.decisions import cheapest
from trueup.validation.decisions_costs import ENDS, REVIEW
from trueup.validation.decisions_matrix import Matrix
from trueup.validation.decisions_problem import Problem, read_problem
from trueup.validation.decisions_scoring import Basis, Labels, read_labels
from trueup.validation.decisions_thresholds import Threshold, thresholds
from trueup.validation.inputs import EMPTY, Mask, categories, listed
from trueup.validation.policy_scores import Scores, at_prevalence, compare, contenders, in_mix
from trueup.validation.policy_trace import Miss, trace

MOST_REVIEWS = 20


@dataclass(frozen=True)
class Review:
    """An item with no label yet that is worth a person's time."""

    item: str
    action: str
    saving: float  # expected, against the best action that needs no person


@dataclass(frozen=True)
class Policy(Rendered):
    items: int
    undecided: int  # items with no belief, and so no action
    actions: dict[str, int]  # how many items get each
    escalate: tuple[str, ...]  # the actions that need a person
    escalations: int
    reviews: tuple[Review, ...]  # those that save the most
    factor: str  # that the thresholds are about
    thresholds: tuple[Threshold, ...]
    unit: str
    end: str | None  # of a contested cost
    recalibrated: str | None
    # The rest needs labels.
    basis: Basis | None = None
    scores: Scores | None = None
    what_if: tuple[Scores, ...] = ()
    misses: tuple[Miss, ...] = ()  # costliest first, and never from the test part
    missed: int = 0  # how many there are outside the test part
    withheld: int = 0  # labels in the test part
    # Each item's action, expected cost and, if it is escalated, the expected saving.
    table: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False, compare=False)


def score_policy(
    frame: pd.DataFrame,
    *,
    costs: Any,
    escalate: Sequence[str] = (),
    end: str | None = None,
    recalibrate: str | None = None,
    prevalence: Sequence[float] | float = (),
    by: str | None = None,
    mix: Mapping[Any, float] | None = None,
    sampling: str | None = None,
    cluster: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Policy:
    """Choose every item's action as `decide` does and, where there are labels, score the choices.

    costs: a matrix as for `decide`, or the costs of mistakes as for `validate`.
    score: the column that holds the probability of a `positive` answer.
    belief: instead, or for the other factors: {factor: "p_{}"} reads a column for each state.
    human: the column of true states, or {factor: column}.
    forbid: {action: a column that is true where it may not be taken}.
    escalate: the actions that need a person. `review_cost` adds one, named review.
    end: "low" or "high", where a cost is a range.
    recalibrate: "isotonic" or "platt" maps the score first; it is then scored on held-out labels.
    prevalence, or `by` with `mix` ({value: share}): other mixes of cases to score it on.
    judge: the column of verdicts, for labels that were chosen by verdict.
    """
    if costs is None:
        raise InputError("choosing an action needs costs. Give them with `costs` (--costs).")
    if (by is None) != (not mix):
        raise InputError("give `by` (--by COL) and `mix` (--mix VALUE=SHARE) together.")
    problem = held = read_problem(frame, costs=costs, **options)
    matrix = _matrix(problem, end)
    escalating = np.zeros(len(matrix.actions), bool)
    named = [*listed(escalate), *[REVIEW] * (options.get("review_cost") is not None)]
    escalating[[matrix.action(name) for name in named]] = True
    labels = None
    if (problem.truth != EMPTY).any():
        labels = read_labels(problem, sampling, cluster, seed, None)
    elif recalibrate or mix or listed(prevalence):
        raise InputError("recalibrating, and scoring another mix, need labels. There are none.")
    if labels and recalibrate is not None:
        problem, held = _recalibrated(problem, labels, recalibrate, options.get("score"), seed)
    policy = _chosen(problem, matrix, escalating, None if None in problem.matrices else end)
    if labels is None:
        return policy

    chosen = contenders(held, matrix)
    rivals = matrix, chosen, escalating
    what_if = [
        compare(*rivals, labels.assisted, *at_prevalence(problem, share))
        for share in listed(prevalence)
    ]
    if by and mix:
        name, scorer = in_mix(problem, labels, by, mix)
        what_if.append(compare(*rivals, scorer, name))
    test = np.zeros(len(frame), bool)
    if "sample_part" in frame.columns:
        test = categories(frame, "sample_part").rows(["test"])
    settled = (problem.truth >= 0) & (problem.truth < len(matrix.states)) & problem.scored
    misses: tuple[tuple[Miss, ...], int] = (), 0
    if escalating.any():
        ours = next(iter(chosen.values()))
        misses = trace(held, matrix, ours, escalating, np.flatnonzero(settled & ~test))
    return replace(
        policy,
        recalibrated=recalibrate,
        basis=labels.basis,
        scores=compare(*rivals, labels.assisted),
        what_if=tuple(what_if),
        misses=misses[0],
        missed=misses[1],
        withheld=int((settled & test).sum()),
    )


def _matrix(problem: Problem, end: str | None) -> Matrix:
    if end is not None and end not in ENDS:
        raise InputError(f"unknown end {end!r}. {suggest(end, ENDS)}")
    if None not in problem.matrices and end is None:
        raise InputError(
            "a cost is a range, and each end of it has a policy of its own. "
            "Choose one with `end` (--end low or --end high)."
        )
    return problem.matrices.get(end) or problem.matrices[None]


def _recalibrated(
    problem: Problem, labels: Labels, method: str, score: str | None, seed: int
) -> tuple[Problem, Problem]:
    """The problem to act on, and the one to score, in which no label helped to map its own item."""
    if method not in METHODS:
        raise InputError(f"unknown recalibration {method!r}. {suggest(method, METHODS)}")
    if score is None:
        raise InputError("only a score can be recalibrated. Name it with `score` (--score).")
    folds = deal_folds(problem, labels, None, seed)
    if not folds.enough:
        raise InputError(f"recalibrating needs over {FEWEST} labels, with both answers. Add more.")
    final, held = folds.final(METHODS[method])(problem.score), folds.held_out(METHODS[method])
    return problem.rescored(final), problem.rescored(held)


def _chosen(problem: Problem, matrix: Matrix, escalating: Mask, end: str | None) -> Policy:
    """The policy as far as it is known without labels."""
    scored, names = problem.scored, np.array([str(action) for action in matrix.actions])
    expected = matrix.expected(problem.joint())
    chosen, least = cheapest(expected), expected.min(axis=1)
    sent = escalating[chosen] & scored
    saving = expected[:, ~escalating].min(axis=1, initial=np.inf) - least
    columns = {"action": names[chosen], "expected_cost": least}
    table = pd.DataFrame(columns, index=problem.frame.index).where(scored[:, None].repeat(2, 1))
    if escalating.any():
        table["saving"] = np.where(sent & np.isfinite(saving), saving, np.nan)
    waiting = np.flatnonzero(sent & (problem.truth == EMPTY))
    waiting = waiting[np.argsort(-saving[waiting], kind="stable")][:MOST_REVIEWS]
    counts = np.bincount(chosen[scored], minlength=len(names))
    return Policy(
        items=len(scored),
        undecided=int((~scored).sum()),
        actions=dict(zip(names.tolist(), counts.tolist(), strict=True)),
        escalate=tuple(names[escalating].tolist()),
        escalations=int(sent.sum()),
        reviews=tuple(
            Review(str(table.index[row]), str(names[chosen[row]]), float(saving[row]))
            for row in waiting.tolist()
        ),
        factor=problem.focus,
        thresholds=thresholds(matrix, problem.focus),
        unit=problem.unit,
        end=end,
        recalibrated=None,
        table=table,
    )
