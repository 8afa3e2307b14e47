"""What is sent, through LiteLLM and over HTTP."""

from dataclasses import replace

import pytest
from support.judging import BAD, all_right, judge_on, named, texts, verdicts
from support.provider import PRICE, Fault, Reply

from trueup import InputError
from trueup.judges import Example, grade


@pytest.mark.slow
def test_each_item_gets_its_own_verdict_reason_and_price(provider, cache):
    provider.latency = 0.05
    found = verdicts(judge_on(provider), texts(60), cache, concurrency=8)
    assert all_right(found)
    assert {verdict.reason for verdict in found} == {"Scripted."}
    assert [verdict.price for verdict in found] == pytest.approx([PRICE] * 60)
    assert provider.count == 60
    assert 1 < provider.peak <= 8


def test_it_asks_for_a_reason_and_then_an_answer_by_schema(provider, cache):
    verdicts(judge_on(provider), texts(1), cache)
    body = provider.calls[0].body
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    assert list(fields) == ["reason", "answer"]
    assert fields["answer"]["enum"] == ["yes", "no"]
    assert (body["temperature"], body["logprobs"]) == (0, True)


def test_all_but_the_last_message_is_the_same_for_every_item(provider, cache):
    judge = judge_on(provider, examples=[Example({"text": "An example"}, "YES", "It is rude.")])
    verdicts(judge, texts(2), cache)
    one, two = (call.body["messages"] for call in provider.calls)
    assert one[:-1] == two[:-1]
    assert [message["role"] for message in one] == ["system", "user", "assistant", "user"]
    assert one[2]["content"] == '{"reason": "It is rude.", "answer": "yes"}'
    assert one[3]["content"] == '<data name="text">\nitem 0 FLAG\n</data>'


def test_claude_is_asked_to_cache_the_prompt(provider, cache):
    provider.script = lambda call: Fault(401)
    with pytest.raises(InputError):
        verdicts(claude(provider), texts(1), cache)
    assert provider.calls[0].body["system"][-1]["cache_control"] == {"type": "ephemeral"}


def claude(provider):
    headers = {"extra_headers": {"x-team": "evals"}}
    base = provider.url.removesuffix("/v1")
    model = "anthropic/claude-haiku-4-5"
    return judge_on(provider, model=model, api_base=base, api_key_env="TEST_KEY", options=headers)


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "made-up-key")


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("logprobs", "logprobs is not supported with this model"),
        ("temperature", "Unsupported value: 'temperature' does not support 0"),
        ("response_format", "response_format is not supported"),
    ],
)
def test_what_a_server_turns_down_is_learnt_once(provider, cache, name, complaint):
    answer = provider.script
    provider.script = lambda call: Fault(400, complaint) if name in call.body else answer(call)
    assert all_right(verdicts(judge_on(provider), texts(10), cache))
    assert provider.count - 10 == (2 if name == "response_format" else 1)
    assert {"logprobs", "temperature", "response_format"} - {name} <= provider.calls[-1].body.keys()


def test_without_schemas_it_still_asks_for_json(provider, cache):
    def script(call):
        plain = call.body["response_format"]["type"] == "json_object"
        return "yes" if plain else Fault(400, "json_schema is not supported")

    provider.script = script
    assert verdicts(judge_on(provider), texts(1), cache)[0].answer == "yes"


@pytest.mark.parametrize("model", ["openai/o3-mini", "openai/gpt-5-mini"])
def test_reasoning_models_are_sent_no_temperature_or_logprobs(provider, cache, model):
    found = verdicts(judge_on(provider, model=model), texts(3), cache)
    assert all_right(found)
    assert provider.count == 3
    assert not {"temperature", "logprobs"} & provider.calls[-1].body.keys()
    assert found[0].probabilities is None


def test_a_setting_of_the_users_own_is_never_dropped(provider, cache):
    judge = judge_on(provider, model="openai/o3-mini", options={"temperature": 0.2})
    with pytest.raises(InputError, match="temperature"):
        verdicts(judge, texts(3), cache)
    assert provider.count == 0


def test_a_passing_server_error_does_not_cost_the_schema(provider, cache):
    provider.script = lambda call: Fault(503, "bad json upstream") if call.number == 1 else "no"
    verdicts(judge_on(provider), texts(3), cache)
    assert {call.body["response_format"]["type"] for call in provider.calls} == {"json_schema"}


@pytest.mark.filterwarnings("ignore:coroutine")  # as `load_litellm` does outside pytest
def test_items_are_read_no_faster_than_they_are_judged(provider, cache):
    source = iter(named(texts(5000)))
    grading = grade(judge_on(provider), source, cache=cache, concurrency=4)
    next(grading)
    grading.close()
    assert len(list(source)) > 4950


def test_a_reason_category_comes_along(provider, cache):
    provider.script = lambda call: Reply("yes", extra={"category": call.text.split()[2]})
    judge = judge_on(provider, replace(BAD, reasons=("rude", "wrong")))
    found = verdicts(judge, ["RUDE", "none", "other"], cache)
    assert [verdict.category for verdict in found] == ["rude", None, None]


def test_the_fingerprint_follows_the_request_and_nothing_else(provider):
    judge = judge_on(provider)
    changed = [
        {"model": "openai/gpt-4o"},
        {"prompt": "Judge it well."},
        {"prompt": "Judge it.\n\n{{ text }} and so?"},
        {"show": ("text", "more")},
        {"question": replace(BAD, ask="Is it rude?")},
        {"options": {"temperature": 1}},
        {"probability": "digit"},
        {"examples": [Example({"text": "x"}, "no")]},
        {"api_base": provider.url + "/other"},
    ]
    prints = {replace(judge, **change).fingerprint for change in changed} | {judge.fingerprint}
    assert len(prints) == len(changed) + 1
    for change in (
        {"api_key_env": "TEST_KEY"},
        {"options": {"timeout": 5}},
        {"prompt": "{# a comment #}Judge it.\n"},
        {"question": replace(BAD, name="other", positive=("no",))},
    ):
        assert replace(judge, **change).fingerprint == judge.fingerprint


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"probability": "digits"}, "Did you mean 'digit'"),
        ({"api_key_env": "sk-abc123"}, "NAME of an environment variable"),
        ({"api_base": "localhost:8000"}, "must start with http"),
        ({"options": {"api_key": "sk-abc123"}}, "is a secret"),
        ({"options": {"num_retries": 3}}, "sets `num_retries` itself"),
        ({"options": {"max_tokens": "many"}}, "positive number"),
        ({"options": {"input_cost_per_token": 1e-6}}, "give both"),
        ({"examples": [Example({"text": "x"}, "maybe")]}, "not allowed"),
    ],
)
def test_bad_settings_are_refused_with_the_fix(provider, settings, message):
    with pytest.raises(InputError, match=message) as refused:
        judge_on(provider, **settings)
    assert "sk-abc123" not in str(refused.value)


@pytest.mark.filterwarnings("ignore:coroutine")
def test_large_items_are_read_no_faster_than_memory_allows(provider, cache, monkeypatch):
    monkeypatch.setattr("trueup.judges.run.runner._MOST_HELD", 5000)
    provider.latency, source = 0.2, iter(named([text + "x" * 1000 for text in texts(300)]))
    grading = grade(judge_on(provider), source, cache=cache)
    next(grading)
    grading.close()
    assert len(list(source)) >= 295
