"""Pairwise questions. A pair is judged in both orders, to cancel position bias."""

from dataclasses import replace

from trueup.core.questions import Question
from trueup.core.records import Verdict

UNDECIDED = "the two orders disagree"


def orders(question: Question, order: int | None = None) -> tuple[bool, ...]:
    """For each call that an item needs, whether its pair is swapped."""
    if not question.pair:
        return (False,)
    return (False, True) if order is None else (bool(order),)


def unswap(question: Question, verdict: Verdict) -> Verdict:
    """A verdict on the swapped pair, in terms of the columns as they really are."""
    if verdict.answer is None:
        return verdict
    first, second = question.sides
    other = {first: second, second: first}
    chances = verdict.probabilities
    return replace(
        verdict,
        answer=other.get(verdict.answer, verdict.answer),
        reason=verdict.reason and f"With the two swapped: {verdict.reason}",
        probabilities=chances and {a: chances[other.get(a, a)] for a in question.answers},
    )


def merge(question: Question, one: Verdict, two: Verdict) -> Verdict:
    """Orders that disagree give a tie or, where the question has none, no verdict."""
    price = None if one.price is None and two.price is None else (one.price or 0) + (two.price or 0)
    cached = one.cached and two.cached
    for verdict in (one, two):
        if verdict.answer is None:
            return replace(verdict, price=price, cached=cached)
    reason = "\n".join(filter(None, (one.reason, two.reason)))
    agreed = one.answer == two.answer
    if not agreed and question.tie is None:
        return Verdict(None, reason, cause=UNDECIDED, price=price, cached=cached)
    p, q = one.probabilities, two.probabilities
    return Verdict(
        one.answer if agreed else question.tie,
        reason,
        {a: (p[a] + q[a]) / 2 for a in question.answers} if p and q else None,
        one.category if agreed else None,
        price=price,
        cached=cached,
    )
