"""Grading with a Python function: a plain one in turn, an async one on many items at once."""

import inspect
import sys
from collections.abc import Awaitable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import redirect_stdout
from itertools import chain, islice
from typing import Any, TypeVar

from trueup.core.records import Verdict
from trueup.data.images import Unusable
from trueup.judges import pairs
from trueup.judges.grader import Grader
from trueup.judges.run import event_loop

K = TypeVar("K")


def grade_by_function(
    grader: Grader, items: Iterable[tuple[K, Mapping[str, Any]]], concurrency: int, swapped: bool
) -> Generator[tuple[K, Verdict], None, None]:
    rest = iter(items)
    if not (first := list(islice(rest, 1))):
        return
    running: dict[Future[Verdict], K] = {}

    def verdict(returned: object) -> Verdict:
        found = grader.verdict(returned)
        return pairs.unswap(grader.question, found) if swapped else found

    async def awaited(pending: Awaitable[object]) -> Verdict:
        try:
            return verdict(await pending)
        except BaseException as error:  # a SystemExit would end the loop that all judges share
            return grader.failure(error)

    def finished(down_to: int) -> Iterator[tuple[K, Verdict]]:
        while len(running) > down_to:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    # What the function prints must stay out of `--json`.
    with redirect_stdout(sys.stderr), grader.loaded() as function:
        try:
            for name, record in chain(first, rest):
                try:
                    item = grader.item(record, swapped=swapped)
                except Unusable as error:
                    yield name, Verdict(None, cause=str(error))
                    continue
                try:
                    if inspect.isawaitable(returned := function(item)):
                        running[event_loop.start(awaited(returned))], found = name, None
                    else:
                        found = verdict(returned)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    found = grader.failure(error)
                yield from [(name, found)] if found else finished(down_to=concurrency - 1)
            yield from finished(down_to=0)
        finally:
            for future in running:
                future.cancel()
