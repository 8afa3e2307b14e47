"""Finding a provider's rate limit from its 429s alone."""

import math

_HEADROOM = 1.04  # aim just past the limit: a few rejections are how we see it move
_BLOCKED = 3  # rejections in a row that show the door to be shut for now


class Pace:
    """Spaces requests evenly, at a little more than the rate lately accepted.

    There is no spacing until the first rejection. From then on the rate is set once a period (a
    second, or longer at low rates). Times are passed in, so that tests can simulate hours.
    """

    def __init__(self) -> None:
        self._rate = math.inf
        self._next = self._last = -math.inf
        self._tickets = 0
        self._began = -math.inf  # this period's start, and its counts
        self._sent = self._rejected = self._before = 0
        self._calm = 0  # periods in a row with no rejection
        self._first_cut: tuple[float, float] | None = None  # the rates sent and accepted then
        self._streak = self._last_rejected = self._last_accepted = 0
        self._probe = 0  # while blocked, the ticket whose fate we are waiting for
        self._pause = self._shut_until = 0.0

    def delay(self, now: float) -> float:
        """Seconds until the next request may go."""
        if not self._pause:
            return self._next - now
        return (self._last + max(self._pause, 1) if self._probe else self._shut_until) - now

    def send(self, now: float) -> int:
        """Note a request, and number it."""
        if self._pause and self._probe:  # no rejection by now, so it got through
            self._pause = 0
        elapsed = now - self._began
        if self._rate == math.inf:
            if elapsed >= 1:
                self._before = self._sent if elapsed < 2 else 0
                self._began, self._sent = now, 0
        elif elapsed >= 1 and (self._sent >= 20 or self._rejected >= 2) and not self._pause:
            self._review(elapsed)
            self._began, self._sent, self._rejected = now, 0, 0
        self._tickets += 1
        self._sent += 1
        self._probe = self._tickets if self._pause else 0
        # Timers fire late, so allow a little catching up.
        self._last, self._next = now, max(self._next, now - 0.05) + 1 / self._rate
        return self._tickets

    def accepted(self, ticket: int) -> None:
        if ticket > self._last_rejected:
            self._pause = self._streak = 0

    def rejected(self, ticket: int, now: float, retry_after: float) -> None:
        if self._rate == math.inf:
            recent = self._sent + self._before * max(0, 1 - (now - self._began))
            self._rate = max(1, recent - (self._tickets - ticket + 1))
            self._began, self._sent, self._last_accepted = now, 0, self._tickets
            self._next = now + 1 / self._rate
        if ticket > self._last_accepted:  # else it was sent before there was any pace
            self._rejected += 1
        self._streak = self._streak + 1 if ticket == self._last_rejected + 1 else 1
        self._last_rejected = max(self._last_rejected, ticket)
        if ticket == self._probe or (self._streak >= _BLOCKED and not self._pause):
            longest = min(retry_after or 10, 30)
            self._pause = min(max(2 * self._pause, 2 / self._rate, longest / 10), longest)
            self._probe, self._shut_until = 0, now + self._pause

    def _review(self, elapsed: float) -> None:
        accepted = max(self._sent - self._rejected, 1) / elapsed
        if not self._rejected:
            self._calm, self._first_cut = self._calm + 1, None
            growth = min(1 + (_HEADROOM - 1) * 1.5 ** min(self._calm - 1, 20), 2)
            self._rate = max(self._rate, min(self._rate * growth, 2 * accepted))
        elif self._first_cut and accepted < 0.7 * self._first_cut[1]:
            # Slowing down brought no relief, so these rejections are not about our rate.
            self._rate, self._first_cut = self._first_cut[0], None
        else:
            self._calm, self._first_cut = 0, self._first_cut or (self._rate, accepted)
            self._rate = max(accepted * _HEADROOM, self._rate / 4)
