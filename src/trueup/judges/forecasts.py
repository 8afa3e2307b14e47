"""What a run would cost, found without sending anything."""

from collections.abc import Iterable, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trueup.judges.judge import Judge
from trueup.judges.models import expected_spend
from trueup.judges.pairs import orders


@dataclass(frozen=True)
class SpendForecast:
    items: int
    cached: int  # of those, how many need no call of their own
    spend: float | None  # expected, in USD; None if the model's price is not known


def forecast(
    judge: Judge,
    items: Iterable[tuple[Any, Mapping[str, Any]]],
    *,
    cache: Path | None,
    repeat: int = 0,
    order: int | None = None,
) -> SpendForecast:
    """With no `cache`, every distinct request counts as a call."""
    from trueup.judges.cache import Replies

    request = judge.request
    count = free = size = 0
    calls: set[int] = set()
    with closing(Replies(cache, judge.question.answers)) if cache else nullcontext() as replies:
        for _, record in items:
            before = len(calls)
            for swapped in orders(judge.question, order):
                text = judge.text(record, swapped=swapped)
                key = request.key(text, repeat)
                if hash(key) not in calls and not (replies and replies.get(key)):
                    calls.add(hash(key))
                    size += len(text.encode(errors="replace"))
            count += 1
            free += len(calls) == before
    return SpendForecast(count, free, expected_spend(request, len(calls), size) if calls else 0.0)
