"""The rate control, against each kind of limit, in simulated time."""

import heapq
import random

import pytest
from support.limits import Bucket, Sliding, Window

from trueup.judges.run.rate_limit import RateLimiter


def simulate(allows, items, *, latency=0.05, retry_after=0, lag=0.03, seed=0):
    """Seconds to get `items` accepted, and the share of requests rejected."""
    rng, limiter, flying = random.Random(seed), RateLimiter(), []
    now = began = last = rng.uniform(0, 60)
    slots, accepted, rejected = 1, 0, 0
    while accepted < items:
        assert now < began + 3000
        while flying and flying[0][0] <= now:
            _, _, ticket, allowed = heapq.heappop(flying)
            limiter.answered(ticket, now, rejected=not allowed, wait=retry_after)
            slots = min(slots + 7 * allowed, 64)
        delay = limiter.delay(now)
        if delay > 1e-9 or len(flying) >= slots:
            soonest = flying[0][0] if flying else float("inf")
            now = min(soonest, now + min(delay, 0.05)) if len(flying) < slots else soonest
            continue
        ticket, allowed = limiter.send(now), allows(now)
        back = now + lag * rng.uniform(0.5, 1.5) + allowed * latency * rng.uniform(0.5, 1.5)
        heapq.heappush(flying, (back, now, ticket, allowed))
        accepted, rejected, last = accepted + allowed, rejected + (not allowed), now
        now += 0.004  # the client's own work
    return last - began, rejected / (accepted + rejected)


LIMITS = {
    "bucket": Bucket,
    "small bucket": lambda rate: Bucket(rate, 2 + rate / 10),
    "minute bucket": lambda rate: Bucket(rate, rate * 60),
    "window": Window,
    "sliding": Sliding,
    "minute window": lambda rate: Window(rate, 60),
    "sliding minute": lambda rate: Sliding(rate, 60),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", LIMITS)
@pytest.mark.parametrize("rate", [5, 20, 50, 150])
def test_it_uses_most_of_a_limit_and_is_seldom_rejected(kind, rate):
    items = rate * 300 if "minute" in kind else rate * 60
    for seed, (latency, retry_after) in enumerate([(0, 1), (0.05, 0), (0.3, 1)]):
        seconds, rejected = simulate(
            LIMITS[kind](rate).allows, items, latency=latency, retry_after=retry_after, seed=seed
        )
        assert items / seconds >= 0.9 * rate, (latency, retry_after)
        assert rejected < 0.1, (latency, retry_after)


@pytest.mark.parametrize("kind", LIMITS)
def test_a_limit_of_one_a_second_is_found_too(kind):
    seconds, rejected = simulate(LIMITS[kind](1).allows, 1000)
    assert 1000 / seconds >= 0.9
    assert rejected < 0.1


def test_while_nothing_gets_through_everyone_waits_as_told():
    limiter = RateLimiter()
    limiter.answered(limiter.send(0), 0.03, rejected=True, wait=20)
    assert limiter.delay(1) == pytest.approx(19.03)


@pytest.mark.parametrize(("before", "after"), [(20, 100), (100, 10)])
def test_it_follows_a_limit_that_moves(before, after):
    bucket, seen = Bucket(before), []

    def allows(now):
        seen.append(now)
        if now - seen[0] > 30:
            bucket.rate = bucket.burst = after
        return bucket.allows(now)

    seconds, rejected = simulate(allows, before * 30 + after * 120)
    assert seconds < 150 / 0.9
    assert rejected < 0.1


@pytest.mark.parametrize("share", [0.02, 0.1, 0.3])
def test_rejections_that_ignore_the_rate_do_not_bring_it_to_a_halt(share):
    rng = random.Random(0)
    seconds, _ = simulate(lambda now: rng.random() > share, 5000)
    assert 5000 / seconds > 20
