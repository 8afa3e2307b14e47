"""Images and the half-price tier, through LiteLLM in each wire format."""

import json
import re
from base64 import b64decode
from io import BytesIO
from random import Random

import pytest
from PIL import Image
from support.images import base64, block, chat, picture, uri
from support.judging import BAD, BETTER, judge_on, named, verdicts
from support.wires import Wires

from trueup import InputError, TrueupError
from trueup.judges import Example, Judge, forecast, has_cheap_tier, models, vision
from trueup.judges.failures import explain
from trueup.study.settings import JudgeSettings

RED, BLUE = picture(), picture("blue")
ITEM = {"text": chat(block(uri(RED)))}
URL_BLOCK = {"type": "image_url", "image_url": {"url": uri(RED)}}
ON_THE_WIRE = {
    "openai/gpt-4o-mini": URL_BLOCK,
    "hosted_vllm/own": URL_BLOCK,
    "anthropic/claude-haiku-4-5": {
        "type": "base64",
        "media_type": "image/png",
        "data": base64(RED),
    },
    "gemini/gemini-2.5-flash": {"mime_type": "image/png", "data": base64(RED)},
    "bedrock/amazon.nova-pro-v1:0": {"bytes": base64(RED)},
    "ollama_chat/own": [base64(RED)],
}


@pytest.fixture
def wires(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with Wires() as running:
        yield running


def on(wires, model="openai/gpt-4o-mini", **settings):
    return judge_on(wires, model=model, api_base=wires.url.removesuffix("/v1"), **settings)


def holds(value, part):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value == part or any(holds(each, part) for each in inner)


@pytest.mark.parametrize("model", ON_THE_WIRE)
def test_the_image_arrives_in_the_providers_own_form(wires, cache, model):
    (verdict,) = verdicts(on(wires, model), [ITEM], cache)
    assert verdict.answer == "no"
    assert holds(wires.calls[0].body, ON_THE_WIRE[model])


def test_the_bytes_are_in_the_cache_key(wires, cache):
    verdicts(on(wires), [ITEM], cache)
    found = verdicts(on(wires), [ITEM, {"text": chat(block(uri(BLUE)))}], cache)
    assert [each.cached for each in found] == [True, False]


def test_a_pair_swaps_its_images_and_examples_keep_theirs(wires, cache):
    example = Example({"a": uri(green := picture("green")), "b": "none"}, "A")
    judge = on(wires, question=BETTER, examples=[example])
    verdicts(judge, [{"a": uri(RED), "b": uri(BLUE)}], cache)
    sent = [json.dumps(call.body) for call in wires.calls]
    assert {each.index(base64(RED)) < each.index(base64(BLUE)) for each in sent} == {True, False}
    assert all(base64(green) in each for each in sent)


@pytest.mark.parametrize(
    "settings", [{"model": "openai/gpt-3.5-turbo"}, {"model": "local/none"}, {"vision": False}]
)
def test_a_model_that_cannot_see_is_not_asked(wires, cache, settings):
    (verdict,) = verdicts(on(wires, **settings), [ITEM], cache)
    assert (verdict.answer, verdict.cause, wires.count) == (None, "the model cannot see images", 0)


def test_a_server_that_refuses_images_leaves_only_those_items_unjudged(wires, cache):
    refusal = 500, {"error": {"message": "image input is not supported"}}
    wires.script = lambda sent: refusal if "base64" in str(sent.body) else None
    found = verdicts(on(wires, "openai/own"), [ITEM, "words"], cache)
    assert [(v.answer, v.cause) for v in found] == [
        (None, "the model refused the image"),
        ("no", None),
    ]


def test_a_verdict_does_not_count_if_the_image_was_dropped_on_the_way(wires, cache):
    (verdict,) = verdicts(on(wires, "deepseek/own"), [ITEM], cache)
    assert base64(RED) not in str(wires.calls[0].body)
    assert (verdict.answer, verdict.cause) == (None, "the model cannot see images")


def test_an_image_is_priced_by_its_pixels(wires, cache):
    judge, large = on(wires), {"text": uri(picture(size=(1024, 1024)))}
    plain, pictured = (forecast(judge, named([i]), cache=None).spend for i in ("[image]", large))
    assert pictured - plain == pytest.approx((2833 + 4 * 5667) * 0.15e-6)
    verdicts(judge, ["[image]"], cache, max_spend=0.003)
    with pytest.raises(TrueupError, match="spend cap"):
        verdicts(judge, [large], cache, max_spend=0.003)
    assert wires.count == 1


@pytest.mark.parametrize(
    "model",
    [
        "openai/gpt-6-luna",
        "azure/gpt-6-luna",
        "gemini/gemini-2.5-flash",
        "bedrock/amazon.nova-pro-v1:0",
    ],
)
def test_the_cheap_tier_is_asked_for_at_half_the_price(wires, tmp_path, model):
    usual, cheap = on(wires, model), on(wires, model, cheap=True)
    assert has_cheap_tier(usual.request) and usual.fingerprint == cheap.fingerprint
    assert cheap.request.timeout == 900
    full, half = (forecast(j, named(["a"]), cache=None).spend for j in (usual, cheap))
    assert half == pytest.approx(full / 2)
    (paid,), (saved,) = (
        verdicts(usual, ["a"], tmp_path / "1"),
        verdicts(cheap, ["a"], tmp_path / "2"),
    )
    assert ["flex" in str(call.body) for call in wires.calls] == [False, True]
    assert saved.price == pytest.approx(paid.price / 2)
    assert verdicts(usual, ["a"], tmp_path / "2")[0].cached


def test_the_cap_reserves_the_cheap_price(wires, cache):
    with pytest.raises(TrueupError, match="spend cap"):
        verdicts(on(wires, "openai/gpt-6-luna"), ["a"], cache, max_spend=0.0015)
    assert verdicts(on(wires, "openai/gpt-6-luna", cheap=True), ["a"], cache, max_spend=0.0015)


def test_googles_token_goes_to_no_other_address(wires, cache):
    with pytest.raises(InputError, match="would send your Google token"):
        verdicts(on(wires, "vertex_ai/gemini-2.5-flash"), ["a"], cache)
    assert wires.count == 0


@pytest.mark.parametrize(
    ("further", "inherits"),
    [
        ({"prompt": "policy"}, True),
        ({"model": "openai/b"}, True),
        ({"model": "anthropic/b"}, False),
        ({"api_base": "http://127.0.0.1:2"}, False),
    ],
)
@pytest.mark.parametrize("api_base", [None, "http://127.0.0.1:1"])
def test_headers_stay_with_their_server(further, inherits, api_base):
    options = {"extra_headers": {"X-Key": "made-up"}, "seed": 1}
    main = JudgeSettings(model="openai/a", api_base=api_base, options=options)
    assert main.overridden(JudgeSettings(**further)).options == (
        options if inherits else {"seed": 1}
    )


def noise(side):
    Image.frombytes("RGB", (side, side), Random(0).randbytes(3 * side**2)).save(
        data := BytesIO(), "PNG", compress_level=0
    )
    return data.getvalue()


def sent_images(wires):
    found = re.findall(r"(?:iVBOR|/9j/|R0lGOD)[\w+/=]+", json.dumps(wires.calls[-1].body))
    return [Image.open(BytesIO(b64decode(each))) for each in found]


@pytest.mark.parametrize(
    ("model", "size", "count", "sent"),
    [
        ("anthropic/claude-haiku-4-5", (100, 10_000), 1, (80, 8000)),
        ("anthropic/claude-haiku-4-5", (2500, 10), 20, (2500, 10)),
        ("anthropic/claude-haiku-4-5", (2500, 10), 21, (2000, 8)),
        ("openai/gpt-4o-mini", (100, 10_000), 1, (100, 10_000)),
    ],
)
def test_images_are_scaled_to_the_providers_limit(wires, cache, model, size, count, sent):
    each = block(uri(picture(size=size)))
    judge = on(wires, model, examples=[Example({"text": chat(*[each] * (count - 1))}, "no")])
    (verdict,) = verdicts(judge, [{"text": chat(each)}], cache)
    assert verdict.answer == "no"
    assert [image.size for image in sent_images(wires)] == [sent] * count


def test_gemini_gets_a_gif_as_a_png(wires, cache):
    item = {"text": uri(picture(format="GIF"), "image/gif")}
    assert verdicts(on(wires, "gemini/gemini-2.5-flash"), [item], cache)[0].answer == "no"
    assert [image.format for image in sent_images(wires)] == ["PNG"]


@pytest.mark.slow
@pytest.mark.parametrize(("side", "count", "most"), [(1200, 1, 3.75e6), (1000, 9, 22e6)])
def test_images_are_made_to_fit_the_providers_bytes(side, count, most):
    text = Judge(BAD, "openai/any", "", ["text"]).text({"text": [uri(noise(side))] * count})
    assert sum(each.bytes for each in vision.sized(text)) > most
    sent = vision.sized(*vision.fitted([text], "anthropic claude-haiku-4-5"))
    assert sum(each.bytes for each in sent) <= most
    assert [each.width for each in sent] == [side] * count


def test_a_photo_is_priced_by_the_models_own_rule(wires):
    judge = on(wires, "anthropic/claude-sonnet-5-5")
    photo = {"text": uri(picture(size=(4032, 3024), format="JPEG"), "image/jpeg")}
    plain, pictured = (forecast(judge, named([i]), cache=None).spend for i in ("[image]", photo))
    assert 4500 < (pictured - plain) / models.prices(judge.request).sent <= 4784


@pytest.mark.parametrize(
    ("status", "said"), [(429, "Resource Unavailable"), (503, "The model is overloaded.")]
)
def test_no_capacity_at_half_price_costs_no_item(wires, cache, status, said):
    refusals = iter([(status, {"error": {"message": said}})] * 7)
    wires.script = lambda sent: next(refusals, None)
    assert verdicts(on(wires, "openai/gpt-6-luna", cheap=True), ["a"], cache)[0].answer == "no"
    error = type("Refusal", (Exception,), {"status_code": status})(said)
    assert explain(error, on(wires, cheap=True).request).kind == "crowded"
