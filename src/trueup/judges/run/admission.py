"""When each call may go: it needs a free slot, room under the spend cap, and its turn."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from trueup.core.errors import TrueupError
from trueup.judges.failures import TIMED_OUT
from trueup.judges.request import CallResult
from trueup.judges.run.budget import Budget
from trueup.judges.run.concurrency import ConcurrencyLimit
from trueup.judges.run.rate_limit import RateLimiter, Ticket

_TICK = 0.05  # seconds between checks, while calls wait for time to pass


@dataclass(frozen=True)
class Permit:
    reserved: float  # of the budget
    ticket: Ticket
    raised: bool  # the reservation is for the higher token limit
    alone: bool  # no other call was in flight


class Admission:
    """Lets through at once all that may go: LiteLLM takes a third less CPU on calls in groups."""

    def __init__(self, budget: Budget, limit: ConcurrencyLimit) -> None:
        self._budget, self._limit, self._rate = budget, limit, RateLimiter()
        self._in_flight = 0
        self._queue: deque[tuple[int, Callable[[], bool], asyncio.Future[Permit]]] = deque()
        self._timer: asyncio.TimerHandle | None = None

    async def enter(self, size: int, *, raised: Callable[[], bool], retry: bool) -> Permit:
        """For an item of `size` bytes. A retry goes first. `raised` is asked at its turn."""
        admitted = asyncio.get_running_loop().create_future()
        (self._queue.appendleft if retry else self._queue.append)((size, raised, admitted))
        self._admit()
        permit: Permit = await admitted
        return permit

    def leave(self, permit: Permit, result: CallResult) -> None:
        now = asyncio.get_running_loop().time()
        self._budget.settle(permit.reserved, result)
        self._rate.answered(permit.ticket, now, rejected=result.kind == "limited", wait=result.wait)
        self._in_flight -= 1
        if result.kind == "reply":
            self._limit.replied(permit.ticket.at, now, alone=permit.alone)
        elif result.verdict.cause == TIMED_OUT:
            self._limit.timed_out(permit.ticket.at, now)
        self._admit()

    def _admit(self) -> None:
        now = asyncio.get_running_loop().time()
        while self._queue:
            if self._in_flight >= self._limit.slots(now):
                return self._admit_after(_TICK) if self._limit.opening else None
            size, raised, admitted = self._queue[0]
            if not admitted.done():  # or else it was cancelled
                if (delay := self._rate.delay(now)) > 1e-6:
                    return self._admit_after(min(delay, _TICK))  # the delay may yet get shorter
                try:
                    if (reserved := self._budget.reserve(size, raised())) is None:
                        return
                    ticket = self._rate.send(now)
                    admitted.set_result(Permit(reserved, ticket, raised(), not self._in_flight))
                    self._in_flight += 1
                except TrueupError as error:
                    admitted.set_exception(error)
            self._queue.popleft()

    def _admit_after(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._admit)
