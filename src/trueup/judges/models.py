"""What is known of a model before any call: its prices, its limits and its retirement date."""

import math
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

from trueup.judges import vision
from trueup.judges.request import Request, is_local

_BYTES_A_TOKEN = 4
_USUAL_REPLY, _USUAL_THINKING = 100, 500  # tokens
_RAISE = 8  # the factor by which the token limit is raised for a truncated reply
_LONGEST_THINKING = 131_072  # tokens, where the list gives no figure
_FLEX = ("openai", "azure", "gemini", "vertex_ai", "bedrock")  # LiteLLM can ask these for it
_NEAR_RETIREMENT = 90  # days


@cache
def load_litellm() -> Any:
    """LiteLLM, told to fetch nothing, to read no .env file and to print nothing."""
    for name in ("LITELLM_LOCAL_MODEL_COST_MAP", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"):
        os.environ.setdefault(name, "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    # A call that is cancelled as it starts, as by Ctrl-C, leaves one of LiteLLM's behind.
    warnings.filterwarnings("ignore", r"coroutine '.*completion\w*' was never awaited")
    warnings.filterwarnings("ignore", "Pydantic serializer warnings")  # content as a list of parts
    warnings.filterwarnings("ignore", "Item.* the `ReadOnly` qualifier")  # in its own types
    return litellm


def listing(request: Request, *, any_provider: bool = False) -> dict[str, Any]:
    """The model's entry in the list that ships with LiteLLM; empty if it has none.

    Another provider's entry tells what the model can do, but not its price or retirement date.
    """
    litellm = load_litellm()
    parts = str(request.options.get("base_model") or request.model).split("/")
    for start in range(len(parts)):
        entry = litellm.model_cost.get(name := "/".join(parts[start:]), {})
        ours = not start or str(entry.get("litellm_provider")).startswith(parts[0])
        if entry and (ours or any_provider):
            if "scheduled_pricing" in entry:
                litellm.get_model_info(name)  # this brings the entry's prices up to today's
            return dict(entry)
    return {}


def provider(request: Request) -> str:
    prefix, slash, _ = request.model.partition("/")
    return prefix if slash else str(listing(request).get("litellm_provider", ""))


def full_name(request: Request) -> str:
    """Text that names both the provider and the model, even for a deployment with its own name."""
    return f"{provider(request)} {request.model} {request.options.get('base_model', '')}".lower()


def thinks(request: Request) -> bool:
    able = listing(request, any_provider=True).get("supports_reasoning")
    return bool(able) and request.options.get("reasoning_effort") != "none"


def sees_images(request: Request) -> bool:
    """A model that is not listed is tried, and its server says if it cannot."""
    if is_local(request.model) or request.vision is not None:
        return bool(request.vision) and not is_local(request.model)
    entry = listing(request) or listing(request, any_provider=True)
    return bool(entry.get("supports_vision")) or not entry


def has_cheap_tier(request: Request) -> bool:
    if is_local(request.model) or provider(request).partition("-")[0] not in _FLEX:
        return False
    return {"input_cost_per_token_flex", "output_cost_per_token_flex"} <= listing(request).keys()


def sizes(request: Request, text: str) -> tuple[int, int]:
    """An item's size for `expected_spend`, and the most tokens that it could cost."""
    size = len(vision.words(text).encode(errors="replace"))  # no token is less than a byte
    images = [
        _image_tokens(request, each) for each in (*request.example_images, *vision.sized(text))
    ]
    usual = size + _BYTES_A_TOKEN * sum(usual for usual, _ in images)
    return usual, size + sum(most for _, most in images)


def _image_tokens(request: Request, image: vision.Sized) -> tuple[int, int]:
    """The tokens that an image usually costs, and the most that it could."""
    litellm, model = load_litellm(), str(request.options.get("base_model") or request.model)
    from litellm.litellm_core_utils.token_counter import estimate_image_tokens

    def tiles(side: int) -> int:
        return math.ceil(image.width / side) * math.ceil(image.height / side)

    usual: int = estimate_image_tokens(model, image.uri)
    if "gemini" in model:  # LiteLLM has no rule for these
        usual = 258 * tiles(768) if re.search(r"gemini-[12]", model) else 1120
    elif usual == litellm.constants.DEFAULT_IMAGE_TOKEN_COUNT:  # or for this one
        usual = min(1600, math.ceil(image.width * image.height / 750))
    # Some models bill each patch of 32 pixels, unscaled, at up to 2.5 tokens.
    return usual, max(2 * usual, 2500, math.ceil(2.5 * tiles(32)))


def token_limits(request: Request) -> tuple[int, int]:
    """A reply's token limit, and the one for a second try if it is truncated.

    The first is low because providers count the limit, not the reply, against tokens per minute.
    """
    options = request.options
    if given := options.get("max_completion_tokens") or options.get("max_tokens"):
        return int(given), int(given)
    if "thinking" in options or options.get("reasoning_effort", "none") != "none":
        first = 8192  # Anthropic refuses a limit below the thinking budget
    else:
        first = 2048 if thinks(request) else 1024
    most = listing(request, any_provider=True).get("max_output_tokens") or first * _RAISE
    return first, max(first, min(first * _RAISE, int(most)))


def tokens_outside_limit(request: Request) -> int:
    """The most thinking that can be billed beyond the token limit, as Grok's is."""
    entry = listing(request, any_provider=True)
    if "grok" not in request.model.lower() or (entry and not thinks(request)):
        return 0
    return int(entry.get("max_output_tokens") or _LONGEST_THINKING)


@dataclass(frozen=True)
class TokenPrices:
    """USD a token: the usual prices, and the highest at any length, hour, date or region."""

    sent: float
    received: float
    most_sent: float
    most_received: float


def prices(request: Request) -> TokenPrices | None:
    if is_local(request.model):
        return TokenPrices(0, 0, 0, 0)
    given = request.options if "input_cost_per_token" in request.options else {}
    entry = given or listing(request)
    if entry.get("input_cost_per_token") is None or entry.get("output_cost_per_token") is None:
        return None
    tier = "_flex" if request.cheap and not given else ""
    listed = list(_numbers(entry))
    uplift = max([1, *(value for name, value in listed if "uplift_multiplier" in name)])

    def most(*starts: str) -> float:
        return uplift * max(
            v for name, v in listed if name.startswith(starts) and name.endswith(tier)
        )

    return TokenPrices(
        entry[f"input_cost_per_token{tier}"],
        entry[f"output_cost_per_token{tier}"],
        most("input_cost_per_token", "input_cost_per_image_token", "cache_creation_input_token"),
        most("output_cost_per_token", "output_cost_per_reasoning_token"),
    )


def _numbers(value: Any, name: str = "") -> Iterator[tuple[str, float]]:
    """Each named number of an entry, also those in its tables of tiers, hours and dates."""
    if isinstance(value, int | float):
        yield name, value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(inner, str(key))


def expected_spend(request: Request, calls: int, item_bytes: int) -> float | None:
    """The usual cost of that many calls, in USD. None if the model's price is not known."""
    known = prices(request)
    if known is None or is_local(request.model):
        return None if known is None else 0.0
    sent = (calls * request.size + item_bytes) / _BYTES_A_TOKEN
    reply = min(_USUAL_REPLY + thinks(request) * _USUAL_THINKING, token_limits(request)[0])
    return sent * known.sent + calls * reply * known.received


def retirement(request: Request, today: date | None = None) -> str | None:
    """A warning, if the model is past or near its retirement date."""
    entry = {} if is_local(request.model) else listing(request)
    if not (day := entry.get("deprecation_date")):
        return None
    left = (date.fromisoformat(day) - (today or date.today())).days
    if left > _NEAR_RETIREMENT:
        return None
    successor = f" Its successor is {name}." if (name := entry.get("successor_model")) else ""
    return (
        f"{request.model} {'retires' if left > 0 else 'was retired'} on {day}.{successor} "
        "Change `model` in trueup.toml."
    )
