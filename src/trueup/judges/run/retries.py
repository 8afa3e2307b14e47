"""One item's calls: when to try again, and when to stop the whole run.

Workers only make single calls. All that must hold across them is decided here.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NoReturn

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_random_exponential

from trueup.core.errors import InputError, TrueupError, Unfinished
from trueup.core.records import Verdict
from trueup.judges import failures, models
from trueup.judges.replies import TRUNCATED
from trueup.judges.request import CallResult, Request, is_local
from trueup.judges.run.admission import Admission
from trueup.judges.run.budget import Budget, Meter
from trueup.judges.run.concurrency import ConcurrencyLimit
from trueup.judges.run.processes import Executor

ATTEMPTS = 5
BACKOFF = 0.5  # seconds before a retry, doubled each time
LONGEST_BACKOFF = 8
LONGEST_LIMIT = 600  # seconds for which a rate limit may let nothing through
_LONGEST_CROWDED = 30  # seconds between tries, while the half-price tier has no capacity
LONGEST_OUTAGE = 120  # seconds for which even an empty item may fail
UNREADABLE = 200  # replies in a row without a verdict, after which the run stops
MOST_TRUNCATED = 20  # items among the last twice as many, after which the run stops
_RAISE_FOR_ALL = 3  # items that needed the higher token limit, after which all start with it
_TRIAL = "(This item is empty. Give any allowed answer.)"
_TURNED_AWAY = ("limited", "crowded")  # these say nothing of the item
_RETRIED = (*_TURNED_AWAY, "busy", "failed", "lost")


class Stopped(Exception):
    """The run is ending, so this request is not sent."""


@dataclass
class _Attempts:
    """The calls made for one item."""

    results: list[CallResult] = field(default_factory=list)
    raised: bool = False  # whether they now have the higher token limit


class Retrier:
    """Lives on one event loop, whose clock is the only one that it reads."""

    def __init__(
        self,
        request: Request,
        pool: Executor,
        concurrency: int,
        meter: Meter,
        stop: Callable[[Exception], None],
    ) -> None:
        self.error: Exception | None = None
        self.calling: set[asyncio.Task[None] | None] = set()
        self._request, self._pool, self._stop = request, pool, stop
        # One call goes first, so that a wrong key costs one request. A local model wants batches.
        if is_local(request.model):
            limit = ConcurrencyLimit(concurrency, concurrency, math.inf)
        else:
            limit = ConcurrencyLimit(1, concurrency, request.timeout)
        self._admission = Admission(Budget(request, meter), limit)
        self._trial = asyncio.Lock()
        self._replied = self._unreadable = self._needed_more = 0
        self._turned_away = 0  # calls since the last reply
        self._truncated: deque[bool] = deque(maxlen=2 * MOST_TRUNCATED)
        self._limited_since: float | None = None

    async def judge(self, text: str) -> Verdict:
        """The item's verdict, at the price of all its calls."""
        made = _Attempts()
        result = await self._final_result(text, made)
        if result.verdict.cause == TRUNCATED and not made.raised:
            first, higher = models.token_limits(self._request)
            if higher > first:
                made.raised = True
                again = await self._final_result(text, made)
                self._needed_more += again.verdict.answer is not None
                result = again if again.kind == "reply" else result
        if result.kind == "reply":
            self._check_progress(result.verdict)
        known = [call.verdict.price for call in made.results if call.verdict.price is not None]
        return replace(result.verdict, price=sum(known) if known else None)

    async def _final_result(self, text: str, made: _Attempts) -> CallResult:
        result, replied = await self._retry(text, made, attempts=ATTEMPTS - 1)
        if result.kind not in ("reply", "unfit"):
            await self._check_provider(result, replied, made)
        if (
            result.kind in _RETRIED
        ):  # the provider works now, so only this try shows that the item fails
            result, _ = await self._retry(text, made, attempts=1)
        return result

    async def _retry(
        self, text: str, made: _Attempts, *, attempts: int, seconds: float = 0
    ) -> tuple[CallResult, int]:
        """The one retry policy: `attempts` failures, and more until `seconds` have passed.

        Being turned away is no failure. Also gives the number of replies before the last attempt.
        """
        now = asyncio.get_running_loop().time
        failed, replied, until = 0, 0, now() + seconds

        async def attempt() -> CallResult:
            nonlocal failed, replied
            result, replied = await self._call(text, made)
            made.results.append(result)
            failed += result.kind not in _TURNED_AWAY
            return result

        def wait(state: RetryCallState) -> float:
            backoff = wait_random_exponential(2 * BACKOFF, min=BACKOFF, max=LONGEST_BACKOFF)
            last = made.results[-1]
            if last.kind == "crowded" and not last.wait:  # soon, while other calls get through
                return min(BACKOFF * (0.5 + self._turned_away / 16), _LONGEST_CROWDED)
            return min(last.wait, LONGEST_LIMIT / 2) or backoff(state)

        retrying = AsyncRetrying(
            retry=retry_if_result(lambda result: result.kind in _RETRIED),
            stop=lambda _: failed >= attempts and now() >= until,
            wait=wait,
            retry_error_callback=lambda _: made.results[-1],
        )
        return await retrying(attempt), replied

    async def _call(self, text: str, made: _Attempts) -> tuple[CallResult, int]:
        if self.error:
            raise Stopped
        size, most_tokens = models.sizes(self._request, text)
        permit = await self._admission.enter(
            most_tokens,
            raised=lambda: made.raised or self._needed_more >= _RAISE_FOR_ALL,
            retry=bool(made.results),
        )
        made.raised = permit.raised
        if self.error:
            raise Stopped
        replied, task = self._replied, asyncio.current_task()
        self.calling.add(task)
        try:
            result = await self._pool.call(text, made.raised)
        finally:
            self.calling.discard(task)
        if result.kind == "lost":  # the provider may have billed it
            price = models.expected_spend(self._request, 1, size)
            result = replace(result, verdict=replace(result.verdict, price=price))
        self._note(result)
        self._admission.leave(permit, result)
        if self.error and result.kind != "reply":  # a retry would only wait, and then stop
            raise Stopped
        return result, replied

    def _note(self, result: CallResult) -> None:
        now = asyncio.get_running_loop().time()
        if result.kind == "reply":
            self._replied, self._limited_since = self._replied + 1, None
            self._turned_away = 0
        elif result.kind in _TURNED_AWAY:
            self._turned_away += 1
            self._limited_since = now if self._limited_since is None else self._limited_since
            if now - self._limited_since > LONGEST_LIMIT or result.wait > LONGEST_LIMIT:
                self._fail(result)
        elif result.kind in ("setup", "stopped") or (
            result.verdict.cause == failures.UNREACHABLE and not self._replied
        ):
            self._fail(result)

    def _check_progress(self, verdict: Verdict) -> None:
        """Stop paying for replies that give no verdict."""
        self._unreadable = 0 if verdict.answer else self._unreadable + 1
        self._truncated.append(verdict.cause == TRUNCATED)
        if self._unreadable >= UNREADABLE or sum(self._truncated) >= MOST_TRUNCATED:
            self._stop(self._explained(CallResult("reply", verdict)))

    async def _check_provider(self, failure: CallResult, replied: int, made: _Attempts) -> None:
        """Was the item at fault? If nothing else has got through, an empty item will tell."""
        async with self._trial:
            if self._replied > replied:
                return
            # Wait out an outage, but not a server that has never worked.
            seconds = LONGEST_OUTAGE if self._replied or failure.kind == "busy" else 0
            result, _ = await self._retry(_TRIAL, made, attempts=1, seconds=seconds)
            if result.kind != "reply":
                self._fail(result)

    def _explained(self, result: CallResult) -> TrueupError:
        wrong_settings = result.kind in ("setup", "invalid", "forbidden", "unfit")
        details = result.verdict.reason and f" Details: {result.verdict.reason}"
        advice = failures.advice(result, self._request)
        return (InputError if wrong_settings else Unfinished)(advice + details)

    def _fail(self, result: CallResult) -> NoReturn:
        self._stop(self._explained(result))
        raise Stopped
