"""Paying once, knowing the price beforehand, and the cap."""

import pickle
import sqlite3
from contextlib import closing

import pytest
from support.judging import BAD, all_right, judge_on, named, texts, verdicts
from support.provider import PRICE, Reply

from trueup import InputError, TrueupError
from trueup.judges import Judge, Meter, forecast, models

PRICES = {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}


@pytest.mark.slow
def test_identical_requests_are_paid_for_once(provider, cache):
    provider.latency, meter = 0.05, Meter()
    found = verdicts(judge_on(provider), texts(3) * 40, cache, max_spend=meter)
    assert all_right(found)
    assert provider.count == sum(not verdict.cached for verdict in found) == 3
    assert meter.read() == pytest.approx(3 * PRICE)
    assert all(verdict.cached for verdict in verdicts(judge_on(provider), texts(3), cache))
    assert provider.count == 3


def test_another_request_or_repeat_is_paid_for_apart(provider, cache):
    for _ in range(2):
        verdicts(judge_on(provider), texts(1), cache)
        verdicts(judge_on(provider), texts(1), cache, repeat=1)
        verdicts(judge_on(provider, options={"seed": 1}), texts(1), cache)
        assert provider.count == 3


def test_a_forecast_sends_nothing_and_is_near_the_bill(provider, cache):
    provider.script = lambda call: Reply("no", usage=(len(call.whole) // 4 + 40, 80))
    judge, items = judge_on(provider), [text * 100 for text in texts(20)]
    verdicts(judge, items[:5], cache)
    expected = forecast(judge, named(items + items[-2:]), cache=cache)
    assert (expected.items, expected.cached, provider.count) == (22, 7, 5)
    meter = Meter()
    verdicts(judge, items, cache, max_spend=meter)
    assert expected.spend == pytest.approx(meter.read(), rel=0.25)


def test_an_unknown_price_is_never_zero_and_cannot_be_capped(provider, cache):
    judge, meter = judge_on(provider, model="openai/our-own"), Meter()
    assert forecast(judge, named(texts(2)), cache=cache).spend is None
    with pytest.raises(InputError, match="input_cost_per_token"):
        verdicts(judge, texts(2), cache, max_spend=1)
    assert verdicts(judge, texts(2), cache, max_spend=meter)[0].price is None
    assert meter.read() is None


def test_prices_can_be_given(provider, cache):
    judge = judge_on(provider, model="openai/our-priced", options=PRICES)
    assert verdicts(judge, texts(1), cache, max_spend=1)[0].price == pytest.approx(240e-6)
    assert not PRICES.keys() & provider.calls[0].body.keys()


def test_the_cap_holds_when_every_reply_is_as_long_as_allowed(provider, cache):
    provider.script = lambda call: Reply("no", usage=(len(call.whole), call.body["max_tokens"]))
    provider.latency, meter = 0.05, Meter(0.02)
    with pytest.raises(TrueupError, match=r"spend cap of \$0.02"):
        verdicts(judge_on(provider), texts(200), cache, max_spend=meter)
    bill = sum(len(call.whole) * 0.15e-6 + 1024 * 0.6e-6 for call in provider.paid)
    assert 0.018 < bill <= 0.02
    assert meter.paid == pytest.approx(bill)


def test_a_call_that_timed_out_counts_against_the_cap_of_later_jobs_too(provider, cache):
    provider.script = lambda call: Reply("no", delay=5 * (call.number == 1))
    judge, meter = judge_on(provider, options={"timeout": 0.6}), Meter(0.003)
    verdicts(judge, ["one"], cache, max_spend=meter)
    assert meter.most > 1024 * 0.6e-6 > meter.paid
    with pytest.raises(TrueupError, match="spend cap"):
        verdicts(judge, texts(10), cache, max_spend=meter)
    assert provider.count < 8


def test_a_cap_of_nothing_still_reads_the_cache(provider, cache):
    verdicts(judge_on(provider), texts(3), cache)
    assert all_right(verdicts(judge_on(provider), texts(3), cache, max_spend=0))
    with pytest.raises(TrueupError, match="spend cap"):
        verdicts(judge_on(provider), texts(4), cache, max_spend=0)
    assert provider.count == 3


def sql(cache, statement, *values):
    with closing(sqlite3.connect(cache / "cache.db")) as db, db:
        return db.execute(statement, values).fetchall()


def test_the_cache_holds_only_text_and_evicts_nothing(provider, cache):
    provider.script = lambda call: Reply("no", "long " * 20_000)
    verdicts(judge_on(provider), texts(2), cache)
    sql(cache, "UPDATE Settings SET value = 1 WHERE key = 'size_limit'")
    verdicts(judge_on(provider), texts(5), cache)
    assert sql(cache, "SELECT typeof(key), typeof(value) FROM Cache") == [("text", "text")] * 5


@pytest.mark.parametrize(
    ("mode", "value"),
    [
        (1, '["yes", "cut sho'),
        (1, '["yas", "", null, null, 0]'),
        (1, None),
        (4, pickle.dumps('["no", "unpickled", null, null, 0]')),
    ],
)
def test_a_damaged_or_pickled_entry_is_asked_again_and_replaced(provider, cache, mode, value):
    verdicts(judge_on(provider), texts(1), cache)
    sql(cache, "UPDATE Cache SET mode = ?, value = ?", mode, value)
    for _ in range(2):
        assert all_right(verdicts(judge_on(provider), texts(1), cache))
    assert provider.count == 2


@pytest.mark.parametrize("kept", [0, 8192])
def test_a_damaged_cache_is_named_with_the_fix(provider, cache, kept):
    verdicts(judge_on(provider), texts(3), cache)
    whole = (cache / "cache.db").read_bytes()
    (cache / "cache.db").write_bytes(whole[:kept].ljust(len(whole), b"x"))
    with pytest.raises(TrueupError, match="is damaged.*Delete that folder"):
        verdicts(judge_on(provider), texts(3), cache)
    assert provider.count == 3


def test_prices_are_todays_and_the_cap_reserves_the_highest_listed(monkeypatch):
    def at(price, **more):
        return {"input_cost_per_token": price, "output_cost_per_token": 2 * price, **more}

    schedule = [at(2e-6, effective_at="2020-01-01T00:00:00Z")]
    schedule.append(at(3e-6, effective_at="2999-01-01T00:00:00Z"))
    tiers = [{"output_cost_per_token": 9e-6, "range": [9000, 99_000]}]
    entry = at(1e-6, scheduled_pricing=schedule, tiered_pricing=tiers, litellm_provider="openai")
    monkeypatch.setitem(models.load_litellm().model_cost, "dated", entry | {"mode": "chat"})
    known = models.prices(Judge(BAD, "openai/dated", "", ["text"]).request)
    assert known == models.TokenPrices(2e-6, 4e-6, 3e-6, 9e-6)
