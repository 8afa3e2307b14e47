"""Which items the agent got wrong, by the failing answers or its cost matrix."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trueup.core.costs import Costs
from trueup.core.questions import Question, fold
from trueup.validation.table.answers import read_answers
from trueup.validation.table.columns import Answers, Floats, Mask
from trueup.validation.table.costs import ItemCosts, read_prices


def wrong_if(answers: Answers, failing: Sequence[str], prices: ItemCosts | None) -> Mask | None:
    """Answers x items: whether the agent is wrong, were that answer the truth. One column stands
    for all items, if they do not differ.

    Without `failing`, a decision is wrong if it says another answer or side than the truth. One
    that says neither is wrong if another would have cost less. Without decisions, whatever is
    priced or forbidden is a mistake.
    """
    if failing:
        return np.array([[key in map(fold, failing)] for key in answers.places])
    if prices is None:
        return None
    if prices.decision is None:
        cells = (*(each for each in prices.priced if any(each.cell.cost)), *prices.limits)
        wrong = np.zeros((len(answers.names), len(answers.truth)), bool)
        for each in cells:
            wrong |= np.outer(each.truths, each.rows)
    else:
        decided, costs = prices.decision, prices.costs
        place = decided.recode({key: answers.places.get(key, -1) for key in decided.names})
        wrong = place != np.arange(len(answers.names))[:, None]
        if (place < 0).any() and costs.positive:
            other = decided.rows(costs.positive) != answers.positive[:, None]
            wrong = np.where(place < 0, other, wrong)
        elif (place < 0).any():
            wrong = np.where(place < 0, _cheaper_choice(prices), wrong)
    wrong &= answers.applies[:, None]
    return wrong[:, :1] if prices.decision is None and (wrong == wrong[:, :1]).all() else wrong


def _cheaper_choice(prices: ItemCosts) -> Mask:
    assert prices.decision
    cells = (*prices.priced, *prices.limits)
    named = [*prices.costs.free, *(name for each in cells for name in each.cell.decision)]

    def cost(choice: str | None) -> Floats:
        """Had the agent always made this choice. None is for the choices that it made."""
        table = np.zeros((len(cells[0].truths), len(cells[0].rows)))
        for each in cells:
            if choice is None or choice in map(fold, each.cell.decision or [choice]):
                rows = each.rows if choice is None else each.eligible
                amounts = each.amounts(1, rows) if each.cell.cost else np.where(rows, np.inf, 0)
                table[each.truths] += amounts
        return table

    own = cost(None)
    choices = {*prices.decision.names, *map(fold, named)}
    return np.asarray(np.any([cost(choice) < own for choice in choices], axis=0))


def agent_errors(
    frame: pd.DataFrame, truths: Sequence[str], question: Question, costs: Costs
) -> Mask:
    """`frame` holds the columns that `costs` reads, and `truths` each row's true answer.

    >>> asked = Question("risk", "Is it risky?", ("yes", "no"), ("yes",))
    >>> cells = [{"decision": "escalate", "truth": ["yes", "no"], "cost": 1},
    ...          {"decision": "reply", "truth": "yes", "cost": 9}]
    >>> frame = pd.DataFrame({"did": ["escalate", "escalate", "reply", "reply"]})
    >>> agent_errors(frame, ["yes", "no"] * 2, asked, Costs(decision="did", cell=cells)).tolist()
    [False, True, True, False]
    """
    said = pd.DataFrame({"truth": truths})
    answers = read_answers(
        said, judge="truth", positive=question.positive, answers=question.answers
    )
    named: dict[str, set[str]] = {}
    for cell in costs.cell:
        for name, values in (*cell.where.items(), (costs.decision, cell.decision)):
            if name is not None:
                named.setdefault(name, set()).update(values)
    for name, known in named.items():  # these few rows need not hold every value that a cell names
        held = frame[name].astype("str")
        frame = frame.assign(**{name: pd.Categorical(held, sorted({*held.dropna(), *known}))})
    wrong = wrong_if(answers, (), read_prices(frame, costs, answers))
    assert wrong is not None
    wrong = np.broadcast_to(wrong, (len(wrong), len(frame)))
    return np.asarray(wrong[answers.verdict, np.arange(len(frame))])
