"""What a run would cost, found without sending anything."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trueup.judges.judge import Judge
from trueup.judges.pairs import orders

_BYTES_A_TOKEN = 4
_REPLY_TOKENS = 100
_THINKING_TOKENS = 500


@dataclass(frozen=True)
class Forecast:
    items: int
    cached: int  # of those, how many need no call of their own
    spend: float | None  # expected, in USD; None if the model's price is not known


def forecast(
    judge: Judge,
    items: Iterable[tuple[Any, Mapping[str, Any]]],
    *,
    cache: Path,
    repeat: int = 0,
    order: int | None = None,
) -> Forecast:
    from trueup.judges.cache import Replies
    from trueup.judges.call import listing, reply_limit
    from trueup.judges.run.budget import prices

    request = judge.request
    count = free = size = 0
    calls: set[int] = set()
    with closing(Replies(cache, judge.question.answers)) as replies:
        for _, record in items:
            before = len(calls)
            for swapped in orders(judge.question, order):
                text = judge.text(record, swapped=swapped)
                key = request.key(text, repeat)
                if hash(key) not in calls and replies.get(key) is None:
                    calls.add(hash(key))
                    size += request.size + len(text.encode(errors="replace"))
            count += 1
            free += len(calls) == before
    known = prices(request) if calls else None
    if known is None or not (known.sent or known.received):
        return Forecast(count, free, None if calls and known is None else 0.0)
    thinks = bool(listing(request).get("supports_reasoning"))
    received = len(calls) * min(_REPLY_TOKENS + thinks * _THINKING_TOKENS, reply_limit(request))
    return Forecast(count, free, size / _BYTES_A_TOKEN * known.sent + received * known.received)
