"""Long outages, slow servers and truncation, in simulated time."""

import asyncio
import selectors
from random import Random
from types import SimpleNamespace

import pytest
from support.judging import BAD
from support.provider import MODEL

from trueup import TrueupError
from trueup.core.records import Verdict
from trueup.judges import Judge, Meter
from trueup.judges.request import CallResult
from trueup.judges.run import retries

REPLY = CallResult("reply", Verdict("no", price=0.001))
CUT = CallResult("reply", Verdict(None, cause="truncated reply", price=0.002))
TIMED_OUT = CallResult.failure("lost", "timed out")


class FastClock(selectors.SelectSelector):
    """Where the loop would wait, time jumps."""

    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "the run hangs"
        self.now += timeout
        assert self.now < 20_000, "the run never ends"
        return []


@pytest.fixture
def quick_and_keyless():
    """In place of the shortened waits of the other tests."""


def simulate(provider, items, concurrency=64):
    """`provider(text, raised, now)` gives a result and its latency."""
    clock, run = FastClock(), SimpleNamespace(calls=[], meter=Meter(), tasks=[])
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now

    async def call(text, raised):
        result, latency = provider(text, raised, clock.now)
        run.calls.append(result)
        await asyncio.sleep(latency)
        return result

    def stop(error):
        retrier.error = retrier.error or error
        for task in set(run.tasks) - retrier.calling:
            loop.call_soon(task.cancel)

    request = Judge(BAD, MODEL, "", ("text",)).request
    retrier = retries.Retrier(request, SimpleNamespace(call=call), concurrency, run.meter, stop)
    run.tasks = [loop.create_task(retrier.judge(f"item {n}")) for n in range(items)]
    run.verdicts = loop.run_until_complete(asyncio.gather(*run.tasks, return_exceptions=True))
    loop.close()
    run.error, run.seconds = retrier.error, clock.now
    run.judged = sum(bool(getattr(verdict, "answer", None)) for verdict in run.verdicts)
    return run


@pytest.mark.parametrize("start", [0, 2])
def test_a_lasting_rate_limit_ends_the_run_in_ten_minutes(start):
    limited = CallResult.failure("limited", "rate limit")
    run = simulate(lambda text, raised, now: (limited if now >= start else REPLY, 0.5), 280)
    assert isinstance(run.error, TrueupError)
    assert "rate limit" in str(run.error)
    assert 600 < run.seconds < 630


@pytest.mark.parametrize("start", [0, 2])
@pytest.mark.parametrize(("length", "survived"), [(20, True), (90, True), (9000, False)])
def test_a_short_outage_loses_no_item_and_a_long_one_ends_the_run(start, length, survived):
    busy = CallResult.failure("busy", "server error")
    run = simulate(lambda text, raised, now: (busy if 0 <= now - start < length else REPLY, 1), 99)
    assert (run.error is None, run.judged == 99) == (survived, survived)
    assert run.seconds < 300


@pytest.mark.parametrize(("share", "seconds"), [(0.7, 200), (0.9, 600), (1, None)])
def test_a_half_price_tier_that_lacks_capacity_is_no_rate_limit(share, seconds):
    crowded, draw = CallResult.failure("crowded", "no capacity"), Random(0).random
    run = simulate(lambda text, raised, now: (crowded if draw() < share else REPLY, 1), 1000)
    if seconds:
        assert run.judged == 1000 and run.seconds < seconds
    else:
        assert "without --cheap" in str(run.error) and 600 < run.seconds < 640


@pytest.mark.parametrize("seconds", [0.5, 3, 20])
def test_a_server_that_answers_one_at_a_time_is_not_flooded(seconds):
    free = 0

    def provider(text, raised, now):
        nonlocal free
        free = max(free, now) + seconds
        return (REPLY, free - now) if free - now < 120 else (TIMED_OUT, 120)

    run = simulate(provider, 300)
    assert (run.judged, len(run.calls)) == (300, 300)
    assert run.seconds == pytest.approx(300 * seconds)


def test_a_slow_model_that_answers_in_parallel_gets_the_full_concurrency():
    run = simulate(lambda text, raised, now: (REPLY, 60), 640)
    assert run.seconds < 60 * (10 + 7)  # seven rounds of doubling


def test_truncation_raises_the_limit_once():
    run = simulate(lambda text, raised, now: (REPLY if raised else CUT, 1), 600)
    assert run.judged == 600
    assert run.calls.count(CUT) <= 2 * 64  # those sent before the first retries had replies
    assert sum(verdict.price for verdict in run.verdicts) == pytest.approx(run.meter.paid)


def test_truncation_at_the_raised_limit_ends_the_run():
    run = simulate(lambda text, raised, now: (CUT if "item " in text else REPLY, 1), 600, 8)
    assert "truncated, with a limit of 8,192" in str(run.error)
    assert len(run.calls) < 70


def test_a_call_that_timed_out_is_in_the_spend():
    run = simulate(lambda text, raised, now: (REPLY, 1) if now else (TIMED_OUT, 120), 1)
    assert run.meter.paid == pytest.approx(run.verdicts[0].price)
    assert run.meter.paid > REPLY.verdict.price
