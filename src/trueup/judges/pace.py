"""Finding a provider's rate limit from its 429s alone.

A *recovery* is the first request accepted after a rejection. However a provider counts (a bucket,
a fixed or a sliding window), it has no allowance to spare at such a moment, so the rate accepted
between two recoveries is its limit. Times are passed in, so that tests can simulate hours.
"""

import math
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass

_HEADROOM = 1.03  # aim just past the limit: a few rejections are how we see it move
_ENOUGH = 20  # requests, for a rate to be measured
_LONGEST_GAP = 10  # seconds


@dataclass
class Ticket:
    at: float
    rejected: bool | None = None  # None until an answer comes
    counted: bool = False


class Pace:
    """Spaces requests evenly. Until the first rejection there is no spacing at all."""

    def __init__(self) -> None:
        self._rate = math.inf
        self._period = 1.0  # the span over which the rate was measured
        self._best = 0.0  # the highest rate measured, until it proves out of reach
        self._trying = 0.0  # the rate measured before a trial at twice the speed
        self._last = -math.inf
        # A reply can take a minute, but a rejection is quick: silence for this long is acceptance.
        self._lag = 0.0
        self._open: deque[Ticket] = deque()
        self._accepted: deque[float] = deque(maxlen=50_000)
        self._mark = -math.inf  # the recovery at which the rate was last measured
        self._rejections = 0  # since then
        self._shut: float | None = None  # when the present run of rejections began
        self._rejected_at = math.inf

    def delay(self, now: float) -> float:
        """Seconds until the next request may go."""
        self._count(now)
        return self._last + self._gap(now) - now

    def send(self, now: float) -> Ticket:
        self._last = max(self._last + self._gap(now), now - 0.03)  # timers fire late: catch up
        self._open.append(Ticket(now))
        return self._open[-1]

    def answered(self, ticket: Ticket, now: float, *, rejected: bool) -> None:
        ticket.rejected = rejected
        if not rejected:
            return
        self._lag = max(0.98 * self._lag, 2 * (now - ticket.at))
        if ticket.counted:  # it was taken for accepted
            if ticket.at in self._accepted:
                self._accepted.remove(ticket.at)
            self._reject(ticket.at)

    def _gap(self, now: float) -> float:
        if self._shut is not None:
            # The longer the door has been shut, the less often we knock.
            shut_for = self._rejected_at - self._shut
            return max(1 / self._rate, min(shut_for * min(1, 0.4 + shut_for / 4), _LONGEST_GAP))
        calm = max(0, (now - self._rejected_at) / self._period - 1)
        return math.exp(-0.03 * calm**2) / self._rate

    def _count(self, now: float) -> None:
        """Take in each request's fate, in the order sent."""
        patience = self._lag + 0.1 if self._lag else 5
        while self._open and (
            self._open[0].rejected is not None
            or now - self._open[0].at > patience
        ):
            ticket = self._open.popleft()
            ticket.counted = True
            if ticket.rejected:
                self._reject(ticket.at)
                continue
            if self._shut is not None:
                self._recover(ticket.at, ticket.at - self._shut)
                self._shut, self._rejected_at = None, ticket.at
            self._accepted.append(ticket.at)

    def _reject(self, at: float) -> None:
        if self._rate == math.inf:
            recent = [sent for sent in self._accepted if sent > at - 1]
            self._rate = max(len(recent), _ENOUGH)
            self._rejected_at = at
        self._rejections += 1
        self._rejected_at = max(self._rejected_at, at)
        self._shut = at if self._shut is None else self._shut

    def _recover(self, at: float, shut_for: float) -> None:
        if not self._accepted:
            return
        least = max(1, _ENOUGH / self._rate)
        if at - self._mark < 0.9 * least and self._rejections < _ENOUGH / 3:
            return
        # Look back no further than needed: before, we may have been going slower than allowed.
        since = max(self._mark, at - max(1.5 * least, 10 * shut_for))
        since = max(self._accepted[0], min(since, at - 1.5 * shut_for))
        accepted = len(self._accepted) - bisect_left(self._accepted, since)
        measured = max(accepted, 1) / max(at - since, 1e-3)
        first = self._mark == -math.inf  # this one includes the allowance saved up beforehand
        self._rate = max(measured * _HEADROOM, 1 / _LONGEST_GAP)
        self._period = max(1, at - since)
        self._mark, self._rejections = at, 0
        if not first:
            self._doubt(measured)

    def _doubt(self, measured: float) -> None:
        """An overloaded provider rejects a share of requests at any rate, which would slow us
        without end. So once the rate has halved, try twice the speed and see if more get through.
        """
        if self._trying and measured < 1.3 * self._trying:
            self._best = measured
        self._best = max(self._best, measured)
        self._trying = measured if measured < self._best / 2 else 0
        self._rate *= 2 if self._trying else 1
