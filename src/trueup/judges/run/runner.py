"""Grading a stream of items: from the cache where possible, else through the dispatcher."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from trueup.core.errors import InputError
from trueup.core.records import Verdict
from trueup.data.images import Unusable
from trueup.judges import pairs
from trueup.judges.grader import Grader
from trueup.judges.judge import Judge
from trueup.judges.run.budget import Meter

if TYPE_CHECKING:
    from trueup.judges.run.dispatch import Dispatcher

K = TypeVar("K")
CONCURRENCY = 64
_BACKLOG = 4  # items held for each call in flight, so that retries never block the rest
_MOST_HELD = 24 << 20  # characters of text held. A call keeps several copies of its own.


@dataclass(slots=True)
class _Item(Generic[K]):
    name: K
    verdicts: dict[bool, Verdict | None]  # by whether the pair is swapped


def grade(
    judge: Judge,
    items: Iterable[tuple[K, Mapping[str, Any]]],
    *,
    cache: Path,
    count: int | None = None,
    concurrency: int = CONCURRENCY,
    workers: int | None = None,
    dask: str | None = None,
    max_spend: float | Meter | None = None,
    repeat: int = 0,
    order: int | None = None,
) -> Generator[tuple[K, Verdict], None, None]:
    """Yield each item's name and verdict, in any order. An error comes after all that was paid for.

    `concurrency` is the most calls in flight, over all workers. `workers` is the number of
    processes; by default they are added when the job is large (`count`) and the provider keeps up.
    Jobs given the same Meter as `max_spend` share its cap. Each `repeat` is cached apart. `order`
    gives a pair's verdict in one order alone: 0 as listed and 1 swapped, both in terms of the
    columns as listed.
    """
    from trueup.judges.cache import Replies

    _check(concurrency, workers, dask)
    if isinstance(judge, Grader):
        from trueup.judges.run.functions import grade_by_function

        yield from grade_by_function(judge, items, concurrency, bool(order and judge.question.pair))
        return
    meter = max_spend if isinstance(max_spend, Meter) else Meter(max_spend)
    request, question = judge.request, judge.question
    orders = pairs.orders(question, order)
    waiting: dict[str, list[tuple[_Item[K], bool]]] = {}  # by request, so that each is paid once
    held = 0
    sizes: dict[str, int] = {}  # of each request's text
    size = 0
    dispatcher: Dispatcher | None = None

    def finish(item: _Item[K]) -> Iterator[tuple[K, Verdict]]:
        found = [
            pairs.unswap(question, verdict) if swapped else verdict
            for swapped, verdict in item.verdicts.items()
            if verdict is not None
        ]
        if len(found) == len(orders):
            yield item.name, found[0] if len(found) == 1 else pairs.merge(question, *found)

    def collect(down_to: int) -> Iterator[tuple[K, Verdict]]:
        nonlocal held, size
        while dispatcher and (done := dispatcher.take(wait=held > down_to or size > _MOST_HELD)):
            key, verdict = done
            size -= sizes.pop(key)
            for item, swapped in waiting.pop(key):
                held -= 1
                item.verdicts[swapped] = verdict
                yield from finish(item)
                verdict = verdict and replace(verdict, cached=True)

    with ExitStack() as stack:
        replies = stack.enter_context(closing(Replies(cache, question.answers)))
        try:
            for seen, (name, record) in enumerate(items):
                item = _Item(name, dict.fromkeys(orders))
                try:
                    texts = judge.texts(record, orders)
                except Unusable as error:
                    yield name, Verdict(None, cause=str(error), price=0.0)
                    continue
                for swapped, text in texts.items():
                    key = request.key(text, repeat)
                    if key not in waiting and (verdict := replies.get(key)):
                        item.verdicts[swapped] = verdict
                        continue
                    if dispatcher is None:
                        from trueup.judges.run.dispatch import Dispatcher

                        dispatcher = Dispatcher(request, replies, concurrency, workers, dask, meter)
                        stack.callback(dispatcher.close)
                    if key not in waiting:
                        sizes[key], size = len(text), size + len(text)
                        dispatcher.send(key, text, ahead=seen if count is None else count - seen)
                    waiting.setdefault(key, []).append((item, swapped))
                    held += 1
                yield from finish(item)
                if dispatcher:
                    yield from collect(down_to=_BACKLOG * concurrency)
                    if dispatcher.error:
                        break
        except Exception as error:
            if dispatcher is None:
                raise
            dispatcher.stop(error)
        yield from collect(down_to=0)
        if dispatcher and dispatcher.error:
            raise dispatcher.error


def _check(concurrency: int, workers: int | None, dask: str | None) -> None:
    if concurrency < 1 or (workers is not None and workers < 1):
        raise InputError("concurrency and workers must be at least 1")
    if workers and dask:
        raise InputError("give either a number of workers or a Dask address, not both")
