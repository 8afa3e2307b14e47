"""Which items the agent got wrong, by its cost matrix."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trueup.core.costs import Costs
from trueup.core.questions import Question
from trueup.validation.table.columns import Floats, Mask, read_answers
from trueup.validation.table.costs import read_decisions, read_prices


def agent_errors(
    frame: pd.DataFrame, truths: Sequence[str], question: Question, costs: Costs
) -> Mask:
    """`frame` holds the columns that `costs` reads, and `truths` each row's true answer.

    A decision that is an answer is wrong if it is not the truth, and any other if another decision
    would have cost less. Without decisions, whatever is priced or forbidden is a mistake.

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
    true = answers.verdict, np.arange(len(frame))
    named: dict[str, set[str]] = {}
    for cell in costs.cell:
        for name, values in (*cell.where.items(), (costs.decision, cell.decision)):
            if name is not None:
                named.setdefault(name, set()).update(values)

    def cost(frame: pd.DataFrame) -> Floats:
        # These few rows need not hold every value that a cell names.
        for name, values in named.items():
            held = frame[name].astype("str")
            frame = frame.assign(**{name: pd.Categorical(held, sorted({*held.dropna(), *values}))})
        prices = read_prices(frame, costs, answers)
        table = prices.table(1)
        for placed in prices.limits:
            table[np.ix_(placed.truths, placed.rows)] = np.inf
        return np.asarray(table[true])

    if (column := costs.decision) is None:
        return cost(frame) > 0
    decided = read_decisions(frame, column, answers, costs)
    choices = {*decided.names.values(), *named[column], *costs.free}
    cheapest = np.min([cost(frame.assign(**{column: choice})) for choice in choices], axis=0)
    place = decided.recode({key: answers.places.get(key, -1) for key in decided.names})
    return np.asarray(np.where(place >= 0, place != answers.verdict, cost(frame) > cheapest))
