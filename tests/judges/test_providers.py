"""Each provider's wire format, through LiteLLM and over HTTP."""

import json
import ssl
from datetime import date

import pytest
from support.judging import BAD, judge_on, texts, verdicts
from support.wires import VERDICT, Wires, openai

from trueup import InputError, TrueupError
from trueup.judges import Judge, Meter, failures, keys, retirement
from trueup.study.settings import JudgeSettings

ARN = "bedrock/arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/ours"
LUNA = {"model": "openai/gpt-6-luna", "options": {"reasoning_effort": "none"}}
GIVES_LOGPROBS = {
    "openai/own": True,
    "azure/deployment": True,
    "anthropic/claude-haiku-4-5": False,
    "gemini/gemini-2.5-flash": True,
    ARN: False,
    "ollama/m": False,
    "ollama_chat/m": True,
    "openrouter/x/m": True,
    "groq/m": True,
    "hosted_vllm/m": True,
}
VARIABLES = [f"{name}_API_KEY" for name in ("OPENAI", "AZURE", "ANTHROPIC", "GEMINI", "GROQ")]
VARIABLES += ["OPENROUTER_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"]


@pytest.fixture
def wires(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with Wires() as running:
        yield running


def judged(wires, cache, model, count=1, **settings):
    base = wires.url.removesuffix("/v1")
    return verdicts(judge_on(wires, model=model, api_base=base, **settings), texts(count), cache)


def error(status, message, **more):
    return status, {"error": {"message": message, **more}, "message": message}


@pytest.mark.slow
@pytest.mark.parametrize("model", GIVES_LOGPROBS)
def test_each_format_is_read_and_gets_no_key_from_the_environment(wires, cache, model, monkeypatch):
    for name in VARIABLES:
        monkeypatch.setenv(name, "made-up-secret")
    (verdict,) = judged(wires, cache, model)
    assert (verdict.answer, verdict.reason) == ("no", "Scripted.")
    if GIVES_LOGPROBS[model]:
        assert verdict.probabilities == pytest.approx({"no": 0.7, "yes": 0.3})
    assert "made-up-secret" not in str(wires.calls)


@pytest.mark.parametrize(
    ("model", "settings", "sent"),
    [
        ("openai/m", {"api_base": "https://eu.api.openai.com/v1"}, None),
        ("azure/m", {"api_base": "https://ours.openai.azure.com"}, None),
        ("openai/m", {"api_base": "https://ours.openai.azure.com"}, keys.NO_KEY),
        ("openai/m", {"api_base": "https://api.openai.com.example/v1"}, keys.NO_KEY),
        ("openai/m", {"api_key_env": "HOSTED_VLLM_API_KEY"}, "ours"),
        ("hosted_vllm/m", {}, "ours"),
        (ARN, {"api_base": None, "options": {"aws_bedrock_runtime_endpoint": "http://x"}}, "none"),
    ],
)
def test_a_key_goes_only_where_it_was_meant_to(wires, monkeypatch, model, settings, sent):
    monkeypatch.setenv("HOSTED_VLLM_API_KEY", "ours")
    assert keys.key(judge_on(wires, model=model, **settings).request) == sent


def test_a_further_judge_at_another_address_inherits_no_key():
    main = JudgeSettings(model="openai/a", api_key_env="OPENAI_API_KEY")
    assert main.overridden(JudgeSettings(api_base="http://x")).api_key_env is None
    assert main.overridden(JudgeSettings(model="openai/b")).api_key_env == "OPENAI_API_KEY"


def test_the_default_model_gives_logprobs_and_caches_only_the_prompt(wires, cache):
    (verdict,) = judged(wires, cache, **LUNA)
    (body,) = (sent.body for sent in wires.calls)
    assert verdict.probabilities["no"] == pytest.approx(0.7)
    assert (body["temperature"], body["max_completion_tokens"]) == (0, 1024)
    assert body["messages"][0]["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert body["prompt_cache_options"] == {"mode": "explicit"}


@pytest.mark.parametrize("model", ["openai/gpt-4o", "openai/own", "ollama_chat/m"])
def test_the_default_options_suit_a_model_that_does_not_reason(wires, cache, model):
    assert judged(wires, cache, **LUNA | {"model": model})[0].answer == "no"


@pytest.mark.parametrize(
    ("model", "part"),
    [
        ("ollama/m", '"truncate": false'),
        ("ollama_chat/m", '"truncate": false'),
        ("openrouter/x/m", '"transforms": []'),
        ("openrouter/openai/gpt-5", '"max_tokens": 2048'),
        (ARN, '"cachePoint"'),
    ],
)
def test_a_provider_is_sent_what_it_needs(wires, cache, model, part):
    judged(wires, cache, model)
    assert part in json.dumps(wires.calls[-1].body)


def test_gemini_3_keeps_its_own_temperature(wires, cache):
    judged(wires, cache, "gemini/gemini-3.5-flash-lite")
    assert wires.calls[-1].body["generationConfig"].get("temperature", 1) == 1


def test_an_azure_deployment_may_need_max_completion_tokens(wires, cache):
    refusal = error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    wires.script = lambda sent: refusal if "max_tokens" in sent.body else None
    assert [verdict.answer for verdict in judged(wires, cache, "azure/ours", 3)] == ["no"] * 3
    assert (wires.count, wires.calls[-1].body["max_completion_tokens"]) == (4, 1024)


def test_one_reply_that_fails_the_schema_does_not_drop_it(wires, cache):
    failed = error(400, "Failed to validate JSON.", code="json_validate_failed")
    wires.script = lambda sent: failed if wires.count == 1 else None
    assert all(verdict.answer for verdict in judged(wires, cache, "groq/openai/gpt-oss-20b", 3))
    assert wires.calls[-1].body["response_format"]["type"] == "json_schema"


PER_DAY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}]


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        ("gemini/gemini-2.5-flash", error(429, "Quota exceeded. Retry in 3s.", details=PER_DAY)),
        ("gemini/gemini-2.5-flash", error(429, "Your prepayment credits are depleted.")),
        (ARN, error(429, "Too many tokens per day, please wait before trying again.")),
        ("openai/own", error(429, "Your project has exceeded its spending cap.")),
        ("groq/m", error(429, "Rate limit reached on tokens per day (TPD). Try again in 9m.")),
        ("anthropic/claude-haiku-4-5", error(400, "You have reached your API usage limits.")),
    ],
)
def test_a_quota_that_is_used_up_stops_the_run_at_once(wires, cache, model, reply):
    wires.script = lambda sent: reply
    with pytest.raises(TrueupError, match="quota .* is used up"):
        judged(wires, cache, model, 20)
    assert wires.count == 1


@pytest.mark.parametrize("model", ["openai/m", "azure/m"])
@pytest.mark.parametrize(
    "message",
    [
        {"content": [{"type": "thinking"}, {"type": "text", "text": json.dumps(VERDICT)}]},
        {"content": "", "reasoning_content": json.dumps(VERDICT)},
        {"content": None, "reasoning": "Let me see. " + json.dumps(VERDICT)},
    ],
)
def test_a_verdict_outside_plain_content_is_read(wires, cache, model, message):
    wires.script = lambda sent: (200, openai(sent.body, **message))
    assert (judged(wires, cache, model)[0].answer, wires.count) == ("no", 1)


def test_a_claude_model_that_is_not_listed_has_no_price(wires, cache):
    assert judged(wires, cache, "anthropic/claude-unlisted-9")[0].price is None


def test_the_cap_allows_for_thinking_outside_the_token_limit(wires, cache):
    judge = judge_on(wires, model="xai/grok-4.5")
    with pytest.raises(TrueupError, match="Raise --max-spend"):
        verdicts(judge, texts(9), cache, max_spend=Meter(0.3))
    assert wires.count == 0


def test_a_model_is_named_near_and_past_its_retirement(wires, cache):
    request = judge_on(wires).request
    assert retirement(request, date(2026, 6, 1)) is None
    assert "retires on 2027-01-14. Its successor" in retirement(request, date(2027, 1, 2))
    assert "was retired on" in retirement(request, date(2027, 1, 14))
    wires.script = lambda sent: error(404, "The model does not exist")
    with pytest.raises(InputError, match="on 2027-01-14. Its successor is gpt-6-luna"):
        judged(wires, cache, request.model)


@pytest.mark.parametrize(
    ("cause", "fix"),
    [
        (ModuleNotFoundError("No module named 'google'", name="google"), "trueup[vertex]"),
        (ssl.SSLCertVerificationError(1, "certificate verify failed"), "SSL_CERT_FILE"),
    ],
)
def test_a_fault_on_this_machine_is_not_blamed_on_the_server(wires, cause, fix):
    raised = RuntimeError("Connection error.")
    raised.__cause__ = cause
    result = failures.explain(raised, judge_on(wires).request)
    assert result.kind == "setup"
    assert fix in result.verdict.cause


def test_an_error_that_quotes_the_item_is_not_read_as_a_used_up_quota():
    refusal = ValueError("[{'msg': 'not valid', 'input': 'What is my credit balance?'}]")
    refusal.status_code = 400
    request = Judge(BAD, "openai/own", "", ("text",)).request
    assert failures.explain(refusal, request).kind == "invalid"
