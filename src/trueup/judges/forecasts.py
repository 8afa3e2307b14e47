"""What a run would cost, found without sending anything."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueup.data.images import Unusable
from trueup.judges.grader import Grader
from trueup.judges.judge import Judge
from trueup.judges.models import expected_spend, sizes
from trueup.judges.pairs import orders


@dataclass(frozen=True)
class SpendForecast:
    items: int
    cached: int  # of those, how many need no call of their own
    spend: float | None  # expected, in USD; None if the model's price is not known
    unjudged: dict[str, int] = field(default_factory=dict)  # items that cannot be sent, by cause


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

    if isinstance(judge, Grader):
        return SpendForecast(sum(1 for _ in items), 0, 0.0)
    request, unjudged = judge.request, Counter[str]()
    count = free = size = 0
    calls: set[int] = set()
    with closing(Replies(cache, judge.question.answers)) if cache else nullcontext() as replies:
        for _, record in items:
            before = len(calls)
            try:
                texts = judge.texts(record, orders(judge.question, order))
            except Unusable as error:
                unjudged[str(error)] += 1
                continue
            for text in texts.values():
                key = request.key(text, repeat)
                if hash(key) not in calls and not (replies and replies.get(key)):
                    calls.add(hash(key))
                    size += sizes(request, text)[0]
            count += 1
            free += len(calls) == before
    spend = expected_spend(request, len(calls), size) if calls else 0.0
    return SpendForecast(count, free, spend, dict(unjudged))
