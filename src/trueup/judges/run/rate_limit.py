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
_GUESS = 12  # requests a second, where too few were accepted to tell
_LONGEST_GAP = 10  # seconds
_EAGER, _WARY = 0.5, 0.03  # how fast we speed up, from a guess and from a measured rate


@dataclass
class Ticket:
    at: float
    rejected: bool | None = None  # None until an answer comes
    counted: bool = False


class Pace:
    """Spaces requests evenly. Until the first rejection there is no spacing at all."""

    def __init__(self) -> None:
        self._rate = math.inf
        self._period, self._urge = 0.5, _EAGER  # after a calm period we speed up, this fast
        self._best = 0.0  # the highest rate measured, until it proves out of reach
        self._trying = 0.0  # the rate measured before a trial at a higher speed
        self._last = -math.inf
        # A reply can take a minute, but a rejection is quick: silence for this long is acceptance.
        self._lag = 0.0
        self._open: deque[Ticket] = deque()
        self._accepted: deque[float] = deque(maxlen=50_000)
        self._mark = -math.inf  # the recovery from which the rate is being measured
        self._rejections = 0  # since then
        self._shut: float | None = None  # when the present run of rejections began
        self._rejected_at = math.inf
        self._told = 0.0  # when the provider said to come back

    def delay(self, now: float) -> float:
        """Seconds until the next request may go."""
        self._count(now)
        if self._lag and self._rate == math.inf:
            return 0.01  # one was rejected, and those before it are still to be heard from
        due = self._last + self._gap(now)
        # Retry-After comes in whole seconds, too coarse to pace by. It holds for everyone only
        # while nothing gets through.
        if self._shut is not None and (not self._accepted or self._rejected_at - self._shut > 2):
            due = max(due, self._told)
        return due - now

    def send(self, now: float) -> Ticket:
        self._last = max(self._last + self._gap(now), now - 0.03)  # timers fire late: catch up
        self._open.append(Ticket(now))
        return self._open[-1]

    def answered(self, ticket: Ticket, now: float, *, rejected: bool, wait: float = 0) -> None:
        ticket.rejected = rejected
        if not rejected:
            return
        self._lag, self._told = max(0.98 * self._lag, 2 * (now - ticket.at)), now + wait
        if ticket.counted:  # it was taken for accepted
            if ticket.at in self._accepted:
                self._accepted.remove(ticket.at)
            self._reject(ticket.at)

    def _gap(self, now: float) -> float:
        if self._shut is None:
            return 1 / (self._rate * self._boost(now))
        # The longer the door has been shut, the less often we knock.
        shut_for = self._rejected_at - self._shut
        return max(1 / self._rate, min(shut_for * min(1, 0.4 + shut_for / 4), _LONGEST_GAP))

    def _boost(self, now: float) -> float:
        calm = max(0, (now - self._rejected_at) / self._period - 1)
        return math.exp(min(self._urge * calm**2, 20))

    def _count(self, now: float) -> None:
        """Take in each request's fate, in the order sent."""
        overdue = now - (self._lag + 0.1 if self._lag else 5)
        while self._open and (self._open[0].rejected is not None or self._open[0].at < overdue):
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
            self._rate, self._rejected_at = max(self._since(at - 1), _GUESS), at
        elif self._shut is None and (boost := self._boost(at)) > 1.3:
            # The limit is far above the rate that we knew, so measuring starts over.
            self._rate *= 0.8 * boost
            self._mark, self._period, self._urge = -math.inf, 1, _WARY
        self._rejections += 1
        self._rejected_at = max(self._rejected_at, at)
        self._shut = at if self._shut is None else self._shut

    def _recover(self, at: float, shut_for: float) -> None:
        if not self._accepted:
            return
        if self._mark == -math.inf and shut_for < 0.5:
            self._mark, self._rejections = at, 0
            return
        least, span = max(1, _ENOUGH / self._rate), at - self._mark
        if span < 0.9 * least and (self._rejections < _ENOUGH / 3 or span < 0.9):
            return
        # Look back no further than needed: before, we may have been going slower than allowed.
        since = max(self._mark, at - max(1.5 * least, 10 * shut_for))
        since = max(self._accepted[0], min(since, at - 1.5 * shut_for))
        measured = max(self._since(since), 1) / max(at - since, 1e-3)
        self._rate = max(measured * _HEADROOM, 1 / _LONGEST_GAP)
        # Only from one recovery to another is it the limit. Any other span is a rough guide.
        sound = -math.inf < self._mark <= since
        brief = not sound and shut_for < 3 and measured > 8  # so that a moment's calm says much
        self._period = 0.75 if brief else max(1, at - since)
        self._urge = _WARY if sound else _EAGER
        if sound:
            self._doubt(measured)
        self._mark, self._rejections = at, 0

    def _doubt(self, measured: float) -> None:
        """An overloaded provider rejects a share of requests at any rate, which would slow us
        without end. So once the rate has halved, go faster for as long as more get through.
        """
        if self._trying:
            again = measured > 1.4 * self._trying
            self._best *= 1 if again else 0.6
        else:
            again = measured < self._best / 2
        self._best = max(self._best, measured)
        self._trying = measured if again else 0
        self._rate *= 4 if again else 1

    def _since(self, moment: float) -> int:
        return len(self._accepted) - bisect_left(self._accepted, moment)
