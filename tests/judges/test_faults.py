"""A provider that fails, in each way that providers do."""

import socket
import time
from email.utils import formatdate

import pytest
from support.judging import all_right, judge_on, named, texts, verdicts
from support.limits import Bucket
from support.provider import Fault, Reply
from support.studies import flags

from trueup import InputError, TrueupError
from trueup.judges import grade
from trueup.judges.run import retries

PAGE = "<html><body>Please sign in</body></html>"


@pytest.mark.parametrize(
    ("fault", "kind", "fix"),
    [
        (Fault(401, "Incorrect API key provided"), InputError, "no key that works"),
        (Fault(404, "The model does not exist"), InputError, "Check `model`"),
        (Fault(429, "You exceeded your current quota"), TrueupError, "Add credit"),
        (Fault(402, "Payment required"), TrueupError, "Add credit"),
    ],
)
def test_a_fault_that_no_retry_mends_stops_the_run_at_once(provider, cache, fault, kind, fix):
    provider.script = lambda call: fault
    with pytest.raises(kind, match=fix):
        verdicts(judge_on(provider), texts(500), cache)
    assert provider.count == 1


def test_a_missing_key_or_provider_is_named_before_any_call(provider, cache, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    for settings, fix in (
        ({"api_key_env": "UNSET_KEY"}, "UNSET_KEY is not set"),
        ({"api_base": None}, "OPENAI_API_KEY"),
        ({"model": "no-such-model"}, "as in openai/gpt-6-luna"),
    ):
        with pytest.raises(InputError, match=fix):
            verdicts(judge_on(provider, **settings), texts(5), cache)
    assert provider.count == 0


def test_a_server_that_is_not_listening_is_named(provider, cache):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{ours.getsockname()[1]}/v1"
        with pytest.raises(TrueupError, match=f"cannot reach {address}"):
            verdicts(judge_on(provider, api_base=address), texts(50), cache)


@pytest.mark.slow
def test_a_quota_that_runs_out_midway_keeps_all_that_was_paid_for(provider, cache):
    spent = Fault(429, "You exceeded your current quota", "insufficient_quota")
    provider.script = lambda call: flags(call) if call.number <= 30 else spent
    provider.latency, kept = 0.05, []
    with pytest.raises(TrueupError, match="quota"):
        kept.extend(grade(judge_on(provider), named(texts(100)), cache=cache))
    assert len(kept) == 30
    provider.script = flags
    assert all_right(verdicts(judge_on(provider), texts(100), cache))
    assert len(provider.paid) == 100


def test_a_run_that_stops_does_not_sit_out_a_retry_after(provider, cache):
    def script(call):
        if call.number == 1:
            return "no"
        return Fault(401) if call.number == 2 else Fault(503, retry_after=300, delay=0.5)

    provider.script, began = script, time.monotonic()
    with pytest.raises(InputError):
        verdicts(judge_on(provider), texts(3), cache)
    assert time.monotonic() - began < 200


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [Fault(500), Fault(502, page=PAGE), Fault(503), Fault(529), Fault(200, page=PAGE), Fault(429)],
    ids=lambda fault: str(fault.status),
)
def test_a_passing_fault_is_retried(provider, cache, fault):
    provider.script = lambda call: fault if call.attempt == 1 else flags(call)
    assert all_right(verdicts(judge_on(provider), texts(12), cache))
    assert provider.count == 24


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause", "attempts"),
    [
        (Fault(500), "server error", retries.ATTEMPTS),
        (Fault(200, page=PAGE), "server error", retries.ATTEMPTS),
        (Reply("yes", delay=5), "timed out", retries.ATTEMPTS),
        (Fault(400, "This model's maximum context length is 8192"), "too long for the model", 1),
        (Fault(413, page=PAGE), "too long for the model", 1),
        (Fault(429, "Request too large for gpt-4o on tokens per min"), "too long for the model", 1),
        (Fault(400, "Rejected by our safety system", "content_policy_violation"), "refused", 1),
        (Fault(403, "This model requires moderation. Your input was flagged"), "refused", 1),
        (Fault(400, "Invalid character in the prompt"), "request rejected", 1),
    ],
)
def test_an_item_that_always_fails_is_unjudged_and_stops_no_other(
    provider, cache, fault, cause, attempts
):
    provider.script = lambda call: fault if "odd one" in call.text else flags(call)
    items, options = (
        [*texts(6), "odd one " * 1000],
        {"timeout": 0.4} if cause == "timed out" else {},
    )
    *rest, odd = verdicts(judge_on(provider, options=options), items, cache)
    assert all_right(rest)
    assert (odd.answer, odd.cause) == (None, cause)
    assert sum(items[-1] in call.text for call in provider.calls) == attempts  # and never cut
    provider.script = flags
    assert verdicts(judge_on(provider), items, cache)[-1].answer == "no"


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (Fault(403, "Not allowed"), "no key that works"),
        (Fault(503), "every call to .* fails"),
        (Fault(200, page=PAGE), "Check `api_base`"),
        (Fault(400, "Unrecognized request argument: temprature"), "Check `model`, `options`"),
    ],
)
def test_a_provider_that_fails_every_call_stops_the_run_early(provider, cache, fault, fix):
    provider.script = lambda call: fault
    with pytest.raises(TrueupError, match=fix):
        verdicts(judge_on(provider), texts(2000), cache)
    assert provider.count < 100


def test_a_model_that_never_gives_a_verdict_is_not_paid_for_every_item(
    provider, cache, monkeypatch
):
    monkeypatch.setattr(retries, "UNREADABLE", 20)
    provider.script = lambda call: Reply(content="Looks fine to me.")
    with pytest.raises(TrueupError, match="no reply .* can be read"):
        verdicts(judge_on(provider), texts(2000), cache, concurrency=8)
    assert provider.count < 60


@pytest.mark.slow
@pytest.mark.parametrize("model", ["openai/gpt-4o-mini", "hosted_vllm/any"])
def test_retry_after_is_obeyed_in_seconds_and_as_a_date(provider, cache, model):
    told = 1 if model.startswith("openai") else None

    def script(call):
        after = told or formatdate(time.time() + 2, usegmt=True)
        return Fault(429, retry_after=after) if call.number == 1 else flags(call)

    provider.script = script
    assert all_right(verdicts(judge_on(provider, model=model), texts(6), cache))
    assert provider.calls[1].at - provider.calls[0].at >= 0.95


@pytest.mark.slow
def test_a_rate_limit_loses_no_item_and_is_not_hammered(provider, cache):
    bucket = Bucket(20, 5)
    provider.script = lambda call: flags(call) if bucket.allows(call.at) else Fault(429)
    assert all_right(verdicts(judge_on(provider), texts(60), cache))
    assert len(provider.paid) == 60
    assert provider.count < 100  # the target for longer runs is in the benchmark


def test_a_rate_limit_that_never_lifts_ends_the_run(provider, cache, monkeypatch):
    monkeypatch.setattr(retries, "LONGEST_LIMIT", 0.1)
    provider.script = lambda call: Fault(429)
    with pytest.raises(TrueupError, match="rate limit"):
        verdicts(judge_on(provider), texts(1), cache)
