"""Rate limits as providers enforce them. `allows(now)` takes or turns away one request."""

from collections import deque


class Bucket:
    """`rate` requests a second, of which `burst` may come at once."""

    def __init__(self, rate, burst=None):
        self.rate, self.burst = rate, burst or max(rate, 2)
        self.level, self.at = self.burst, None

    def allows(self, now):
        earned = 0 if self.at is None else (now - self.at) * self.rate
        self.level, self.at = min(self.burst, self.level + earned), now
        allowed = self.level >= 1
        self.level -= allowed
        return allowed


class Window:
    """A count that starts afresh every `seconds`."""

    def __init__(self, rate, seconds=1):
        self.rate, self.burst, self.seconds = rate, rate * seconds, seconds
        self.window, self.used = None, 0

    def allows(self, now):
        if self.window != now // self.seconds:
            self.window, self.used = now // self.seconds, 0
        self.used += 1
        return self.used <= self.burst


class Sliding:
    """A count over the last `seconds`."""

    def __init__(self, rate, seconds=1):
        self.rate, self.burst, self.seconds = rate, rate * seconds, seconds
        self.times = deque()

    def allows(self, now):
        while self.times and self.times[0] <= now - self.seconds:
            self.times.popleft()
        if allowed := len(self.times) < self.burst:
            self.times.append(now)
        return allowed
