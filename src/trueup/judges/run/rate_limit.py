"""Finding a provider's rate limit from its 429s alone.

A *recovery* is the first request accepted after a rejection. However a provider counts (a bucket,
a fixed or a sliding window), it has no allowance to spare at such a moment, so the rate accepted
between two recoveries is its limit. Times are passed in, so that tests can simulate hours.
"""

import math
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass

# Times are in seconds, and rates in requests a second.
_HEADROOM = 1.03  # aim just past the limit: a few rejections show whether it has changed
_ENOUGH = 20  # requests, for a rate to be measured
_GUESS = 12  # the rate to start from, where too few were accepted to tell
_LONGEST_GAP = 10  # between two requests
_HISTORY = 50_000  # accepted requests remembered: over a minute's worth at any rate
_LATE_TIMER = 0.03  # how much lateness of a timer the next requests may make up for
_RECHECK = 0.01  # while the requests sent before the first rejection have no response

# A request with no response counts as accepted after twice the time that rejections take.
_FIRST_SILENCE = 5  # used until a rejection has been timed
_SILENCE_MARGIN = 0.1
_LAG_DECAY = 0.98  # with each rejection, so that one slow rejection is forgotten

# While rejections go on, the gap is this share of their duration, rising to all of it.
_BACKOFF_SHARE, _BACKOFF_RISE = 0.4, 1 / 4  # the rise is for each second
_OBEY_AFTER = 2  # of nothing but rejections, after which Retry-After holds for every request

# After a period without rejections the rate grows by exp(growth × further periods²).
_FAST_GROWTH, _SLOW_GROWTH = 0.5, 0.03  # from a guess, and from a measured rate
_MOST_GROWTH = 20  # the largest exponent, against overflow
_FIRST_PERIOD, _SHORT_PERIOD = 0.5, 0.75
_SHORT_BLOCK, _HIGH_RATE = 3, 8  # a shorter block at a higher rate allows the short period
_LIMIT_ROSE = 1.3  # growth past which the old measurement no longer holds
_STEP_BACK = 0.8  # of the rate at which the rejection then came

_MOMENTARY = 0.5  # a first run of rejections shorter than this only starts the measurement
_NEARLY = 0.9  # of the wanted span, which is enough to measure over
_LOOK_BACK = 1.5  # times the wanted span, and at least this many times the block
_LOOK_BACK_BLOCKS = 10  # times the block, if that is longer: it covers a whole window

# The test for rejections that ignore the rate: send faster, and see if more get through.
_TEST_SPEEDUP, _TEST_GAIN = 4, 1.4
_BEST_DECAY = 0.6  # after a failed test, so that it is not repeated at once


@dataclass
class Ticket:
    at: float
    rejected: bool | None = None  # None until an answer comes
    counted: bool = False


class RateLimiter:
    """Spaces requests evenly. Until the first rejection there is no spacing at all."""

    def __init__(self) -> None:
        self._rate = math.inf
        self._period, self._growth = _FIRST_PERIOD, _FAST_GROWTH
        self._best = 0.0  # the highest rate measured, until it proves out of reach
        self._trying = 0.0  # the rate measured before a trial at a higher speed
        self._last = -math.inf
        # A reply can take a minute, but a rejection is quick: silence for this long is acceptance.
        self._lag = 0.0
        self._open: deque[Ticket] = deque()
        self._accepted: deque[float] = deque(maxlen=_HISTORY)
        self._mark = -math.inf  # the recovery from which the rate is being measured
        self._rejections = 0  # since then
        self._blocked_at: float | None = None  # when the present run of rejections began
        self._rejected_at = math.inf
        self._retry_at = 0.0  # when the provider said to come back

    def delay(self, now: float) -> float:
        """Seconds until the next request may go."""
        self._count(now)
        if self._lag and self._rate == math.inf:
            return _RECHECK
        due = self._last + self._gap(now)
        # Retry-After comes in whole seconds, too coarse to pace by. It holds for everyone only
        # while nothing gets through.
        if self._blocked_at is not None and (
            not self._accepted or self._rejected_at - self._blocked_at > _OBEY_AFTER
        ):
            due = max(due, self._retry_at)
        return due - now

    def send(self, now: float) -> Ticket:
        self._last = max(self._last + self._gap(now), now - _LATE_TIMER)
        self._open.append(Ticket(now))
        return self._open[-1]

    def answered(self, ticket: Ticket, now: float, *, rejected: bool, wait: float = 0) -> None:
        ticket.rejected = rejected
        if not rejected:
            return
        self._lag, self._retry_at = max(_LAG_DECAY * self._lag, 2 * (now - ticket.at)), now + wait
        if ticket.counted:  # it was taken for accepted
            if ticket.at in self._accepted:
                self._accepted.remove(ticket.at)
            self._reject(ticket.at)

    def _gap(self, now: float) -> float:
        if self._blocked_at is None:
            return 1 / (self._rate * self._boost(now))
        # Back off while 429s continue.
        blocked_for = self._rejected_at - self._blocked_at
        share = min(1, _BACKOFF_SHARE + _BACKOFF_RISE * blocked_for)
        return max(1 / self._rate, min(blocked_for * share, _LONGEST_GAP))

    def _boost(self, now: float) -> float:
        periods = max(0, (now - self._rejected_at) / self._period - 1)
        return math.exp(min(self._growth * periods**2, _MOST_GROWTH))

    def _count(self, now: float) -> None:
        """Count each request as accepted or rejected, in the order sent."""
        overdue = now - (self._lag + _SILENCE_MARGIN if self._lag else _FIRST_SILENCE)
        while self._open and (self._open[0].rejected is not None or self._open[0].at < overdue):
            ticket = self._open.popleft()
            ticket.counted = True
            if ticket.rejected:
                self._reject(ticket.at)
                continue
            if self._blocked_at is not None:
                self._recover(ticket.at, ticket.at - self._blocked_at)
                self._blocked_at, self._rejected_at = None, ticket.at
            self._accepted.append(ticket.at)

    def _reject(self, at: float) -> None:
        if self._rate == math.inf:
            self._rate, self._rejected_at = max(self._since(at - 1), _GUESS), at
        elif self._blocked_at is None and (boost := self._boost(at)) > _LIMIT_ROSE:
            # The limit is far above the rate that we knew, so measuring starts over.
            self._rate *= _STEP_BACK * boost
            self._mark, self._period, self._growth = -math.inf, 1, _SLOW_GROWTH
        self._rejections += 1
        self._rejected_at = max(self._rejected_at, at)
        self._blocked_at = at if self._blocked_at is None else self._blocked_at

    def _recover(self, at: float, blocked_for: float) -> None:
        if not self._accepted:
            return
        if self._mark == -math.inf and blocked_for < _MOMENTARY:
            self._mark, self._rejections = at, 0
            return
        least, span = max(1, _ENOUGH / self._rate), at - self._mark
        if span < _NEARLY * least and (self._rejections < _ENOUGH / 3 or span < _NEARLY):
            return
        # Look back no further than needed: before, we may have been going slower than allowed.
        since = max(self._mark, at - max(_LOOK_BACK * least, _LOOK_BACK_BLOCKS * blocked_for))
        since = max(self._accepted[0], min(since, at - _LOOK_BACK * blocked_for))
        measured = max(self._since(since), 1) / max(at - since, 1e-3)
        self._rate = max(measured * _HEADROOM, 1 / _LONGEST_GAP)
        # Only from one recovery to another is it the limit. Any other span is a rough guide.
        exact = -math.inf < self._mark <= since
        brief = not exact and blocked_for < _SHORT_BLOCK and measured > _HIGH_RATE
        self._period = _SHORT_PERIOD if brief else max(1, at - since)
        self._growth = _SLOW_GROWTH if exact else _FAST_GROWTH
        if exact:
            self._test_for_overload(measured)
        self._mark, self._rejections = at, 0

    def _test_for_overload(self, measured: float) -> None:
        """An overloaded provider rejects a share of requests at any rate, which would slow us
        without end. So once the rate has halved, go faster for as long as more get through.
        """
        if self._trying:
            again = measured > _TEST_GAIN * self._trying
            self._best *= 1 if again else _BEST_DECAY
        else:
            again = measured < self._best / 2
        self._best = max(self._best, measured)
        self._trying = measured if again else 0
        self._rate *= _TEST_SPEEDUP if again else 1

    def _since(self, moment: float) -> int:
        return len(self._accepted) - bisect_left(self._accepted, moment)
