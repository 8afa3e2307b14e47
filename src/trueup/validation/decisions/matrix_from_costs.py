"""An action-by-state matrix from the costs that a user already has."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from trueup.core.costs import Costs
from trueup.core.errors import InputError
from trueup.core.questions import fold
from trueup.validation.decisions.matrix import CostMatrix, read_matrix
from trueup.validation.table.columns import Answers, Floats, Mask
from trueup.validation.table.costs import read_prices

ACCEPT, REVIEW = "accept", "review"
ENDS = ("low", "high")
ERRORS = "errors"  # the unit where no costs are given


def read_costs(costs: object) -> Costs | CostMatrix | None:
    """The costs of mistakes, as `validate` takes them, or else a cost for each action and state."""
    if isinstance(costs, Mapping) and "cell" in costs:
        return Costs.parse(costs, "costs")
    return costs if costs is None or isinstance(costs, Costs) else read_matrix(costs)


def obstacle(costs: Costs, review_cost: float | None) -> str | None:
    """Why these costs of mistakes give no rule to decide by, if they do not."""
    if any(cell.limit is not None for cell in costs.cell):
        return (
            "a cell has a `limit` and no price, so a least-cost rule would take that mistake as "
            "free. Give costs (--costs) in which every mistake has a price."
        )
    if review_cost is None and not any(cell.decision for cell in costs.cell):
        return (
            "the costs name no decision to choose. Give the price of a review (--review-cost), "
            "or costs (--costs) with a cost for each action."
        )
    return None


def matrices(
    frame: pd.DataFrame,
    costs: Costs | CostMatrix | None,
    answers: Answers,
    factor: str,
    review_cost: float | None,
) -> dict[str | None, CostMatrix]:
    """A matrix for each end of the costs' ranges, or one under None if there is no range."""
    if costs is None and review_cost is not None and review_cost >= 0.5:
        raise InputError(
            f"without costs a wrong call costs 1, so a review at {review_cost:g} would never pay. "
            "Give the costs of mistakes (--costs), or a review cost below 0.5."
        )
    made: dict[str | None, CostMatrix]
    if isinstance(costs, Costs):
        made = _from_mistakes(frame, costs, answers, factor, review_cost)
    else:
        made = {None: costs or _errors(factor, answers)}
    if review_cost is None:
        return made
    return {end: _with_review(matrix, review_cost) for end, matrix in made.items()}


def _from_mistakes(
    frame: pd.DataFrame, costs: Costs, answers: Answers, factor: str, review_cost: float | None
) -> dict[str | None, CostMatrix]:
    """With a review cost, the one action so far is to accept each item as the agent left it.

    Without one, the actions are the decisions that the agent could have made.
    """
    if why := obstacle(costs, review_cost):
        raise InputError(why)
    frames = {ACCEPT: frame}
    if review_cost is None:
        named = {fold(d): d for cell in costs.cell for d in cell.decision}
        if named.keys() <= answers.places.keys():  # a classifier may give any of the answers
            named = {fold(name): name for name in levels(answers)}
        if len(named) < 2:
            raise InputError(
                "the costs name only one decision, so there is nothing to choose. Add a cell for "
                "another, or give the price of a review (--review-cost)."
            )
        kinds = pd.CategoricalDtype(list(named.values()))
        frames = {
            name: frame.assign(**{str(costs.decision): pd.Series(name, frame.index, kinds)})
            for name in named.values()
        }
    prices = [read_prices(each, costs, answers) for each in frames.values()]
    made: dict[str | None, CostMatrix] = {}
    for end in prices[0].ends:
        cost = np.array([each.table(end)[: len(levels(answers))] for each in prices])
        cost = cost.transpose(2, 0, 1)
        cost = cost[:1] if (cost == cost[0]).all() else cost
        name = ENDS[end] if prices[0].contested else None
        made[name] = CostMatrix(tuple(frames), {factor: levels(answers)}, cost)
    return made


def levels(answers: Answers) -> tuple[str, ...]:
    """The answers without "not applicable", which is no state."""
    return answers.names[: int(answers.applies.sum())]


def _errors(factor: str, answers: Answers) -> CostMatrix:
    """Where no costs are given: call an item negative or positive, and count the errors."""
    positive = answers.positive[: len(levels(answers))]
    cost = np.array([[positive, ~positive]], dtype=float)
    return CostMatrix(("call negative", "call positive"), {factor: levels(answers)}, cost)


def _with_review(matrix: CostMatrix, price: float) -> CostMatrix:
    """One more action: a person looks, at a flat price, and no mistake gets through."""
    if not 0 <= price < np.inf:
        raise InputError(f"the review cost is {price:g}. Give an amount of 0 or more.")
    if REVIEW in map(fold, matrix.actions):
        raise InputError("the costs already have the action `review`. Drop the review cost.")
    row = np.full((len(matrix.cost), 1, matrix.cost.shape[2]), float(price))
    cost = np.concatenate([matrix.cost, row], axis=1)
    return replace(matrix, actions=(*matrix.actions, REVIEW), cost=cost)


def two_sided(matrix: CostMatrix, factor: str, positive: Mask) -> CostMatrix:
    """The matrix with a factor's levels merged into negative and positive, as a score sees them."""
    cost, names = matrix.along(factor), np.array(matrix.factors[factor], dtype=object)
    sides: list[Floats] = [cost[..., ~positive], cost[..., positive]]
    if any((side != side[..., :1]).any() for side in sides):
        raise InputError(
            "the costs differ among the positive answers, or among the others, so one score cannot "
            "choose an action. Give a probability for each answer (--belief)."
        )
    merged = np.stack([side[..., 0] for side in sides], axis=2 + list(matrix.factors).index(factor))
    both = tuple(" or ".join(map(str, names[side])) for side in (~positive, positive))
    cost = merged.reshape(*merged.shape[:2], -1)
    return replace(matrix, factors={**matrix.factors, factor: both}, cost=cost)
