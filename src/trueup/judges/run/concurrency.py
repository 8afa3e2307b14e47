"""How many calls may be in flight: fewer when latency climbs towards the time-out."""

import math

_SLOW = 1 / 4  # of the time-out: a reply that takes longer may have waited in the server's queue
_SLOWER = 1.5  # times the latency of a call made alone: one that takes no longer has not waited
_AT_ONCE = 1 / 3  # of the time-out: the work that is sent before the server's capacity is known
_OPENING = 40  # slots a second. All at once would overshoot a rate limit.


class ConcurrencyLimit:
    """One more slot with each quick reply, and one fewer with each slow one.

    Times are passed in, so that tests can simulate hours.
    """

    def __init__(self, first: int, most: int, timeout: float) -> None:
        self._slots, self._most, self._timeout = first, most, timeout
        self._alone: float | None = None  # the latency of the last call that was sent alone
        self._unopened = 0  # slots that open with time
        self._opened_at = 0.0
        self._halved_at = -math.inf

    @property
    def opening(self) -> bool:
        return self._unopened > 0

    def slots(self, now: float) -> int:
        if due := min(self._unopened, int((now - self._opened_at) * _OPENING)):
            self._unopened -= due
            self._opened_at += due / _OPENING
            self._slots = min(self._slots + due, self._most)
        return self._slots

    def replied(self, sent: float, now: float, *, alone: bool) -> None:
        latency = max(now - sent, 1e-3)
        if self._alone is None:
            # As many as a server that answers one at a time could still answer in time.
            self._unopened = int(min(self._most, _AT_ONCE * self._timeout / latency))
            self._opened_at = now
        if alone or self._alone is None:
            self._alone = latency
        slow = latency > max(_SLOW * self._timeout, _SLOWER * self._alone)
        self._slots = max(1, min(self._slots + (-1 if slow else 1), self._most))

    def timed_out(self, sent: float, now: float) -> None:
        if sent > self._halved_at:  # once for all the calls that were in flight together
            self._slots, self._unopened, self._halved_at = max(1, self._slots // 2), 0, now
