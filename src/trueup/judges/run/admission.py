"""When each call may go: it needs a free slot, room under the spend cap, and its turn."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

from trueup.core.errors import TrueupError
from trueup.judges.request import Outcome
from trueup.judges.run.budget import Budget
from trueup.judges.run.rate_limit import Pace, Ticket

_TICK = 0.05  # seconds


@dataclass(frozen=True)
class Pass:
    held: float  # of the budget
    ticket: Ticket


class Admission:
    """Lets through at once all that may go: LiteLLM takes a third less CPU on calls in waves."""

    def __init__(self, budget: Budget, first: int, concurrency: int) -> None:
        self._budget, self._pace = budget, Pace()
        self._free, self._unopened = first, concurrency - first
        self._answered = False
        self._line: deque[tuple[str, asyncio.Future[Pass]]] = deque()
        self._timer: asyncio.TimerHandle | None = None

    async def enter(self, text: str, *, again: bool) -> Pass:
        """A retry goes to the head of the line."""
        admitted = asyncio.get_running_loop().create_future()
        (self._line.appendleft if again else self._line.append)((text, admitted))
        self._admit()
        granted: Pass = await admitted
        return granted

    def leave(self, granted: Pass, outcome: Outcome) -> None:
        self._budget.settle(granted.held, outcome)
        limited = outcome.kind == "limited"
        self._pace.answered(granted.ticket, time.monotonic(), rejected=limited, wait=outcome.wait)
        self._free += 1
        if outcome.kind in ("reply", "lost"):
            self._widen(ticking=not self._answered)
            self._answered = True
        self._admit()

    def _widen(self, ticking: bool) -> None:
        """One more slot with each reply and each tick. All at once would overshoot a rate limit."""
        if self._unopened:
            self._free, self._unopened = self._free + 1, self._unopened - 1
            if ticking:
                asyncio.get_running_loop().call_later(_TICK / 2, self._widen, True)
            self._admit()

    def _admit(self) -> None:
        while self._line and self._free:
            text, admitted = self._line[0]
            if not admitted.done():  # or else it was cancelled
                if (delay := self._pace.delay(time.monotonic())) > 0:
                    return self._admit_after(min(delay, _TICK))  # silence may cut the delay short
                try:
                    if (held := self._budget.hold(text)) is None:
                        return
                    self._free -= 1
                    admitted.set_result(Pass(held, self._pace.send(time.monotonic())))
                except TrueupError as error:
                    admitted.set_exception(error)
            self._line.popleft()

    def _admit_after(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._admit)
