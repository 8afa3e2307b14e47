"""One value from the several that a log may hold for an item. None is ever picked at random."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from trueup.core.records import UNSETTLED
from trueup.data.values import Record, text


class Score(NamedTuple):
    """One grader's or person's word on a span. A grader that failed gives no value."""

    name: str
    value: Any
    reason: Any
    number: Any
    person: bool = False


def agreed(values: Sequence[Any], reasons: Iterable[Any] = ()) -> Record:
    """A judge's verdict. Where its verdicts on one item differ, the item is unjudged."""
    given = {text(value): value for value in values if value is not None}
    reason = "\n".join(dict.fromkeys(text(reason) for reason in reasons if reason)) or None
    if len(given) > 1:
        return {"value": None, "reason": reason, "values": list(given.values())}
    return {"value": next(iter(given.values()), None), "reason": reason}


def majority(answers: Sequence[Any]) -> Any:
    """The answer that more than half of the annotators gave."""
    [(commonest, count)] = Counter(map(text, answers)).most_common(1)
    if 2 * count <= len(answers):
        return UNSETTLED
    return next(answer for answer in answers if text(answer) == commonest)


def label(answers: Sequence[Any], reasons: Iterable[Any]) -> Record:
    """People's answers. Those that differ are kept, since the question says how to settle them."""
    votes = {"votes": [*answers]} if len({*map(text, answers)}) > 1 else {}
    return {"value": majority(answers), "reason": agreed([], reasons)["reason"], **votes}


def numbered(name: str, seen: Counter[str]) -> str:
    """The name, or `name-2` and so on when it is given again."""
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}-{seen[name]}"


def by_name(checks: Iterable[tuple[str, Record]]) -> Record:
    """Checks that share a name pass if all do, with their mean score. Each is also `NAME-1`, …"""
    named = defaultdict(list)
    for name, check in checks:
        named[name].append(check)
    scores = {}
    for name, found in named.items():
        scores[name] = found[0]
        if len(found) > 1:
            flags, numbers = ([one[key] for one in found] for key in ("value", "score"))
            scores[name] = {
                "value": None if None in flags else all(flags),
                "score": None if None in numbers else fmean(numbers),
                "reason": agreed([], (one["reason"] for one in found))["reason"],
            }
            scores |= {f"{name}-{n}": one for n, one in enumerate(found, 1)}
    return scores
