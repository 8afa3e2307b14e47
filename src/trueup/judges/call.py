"""One LiteLLM call."""

import asyncio
import os
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from trueup.judges import failures, replies
from trueup.judges.request import Outcome, Request, is_local

TIMEOUT = 120  # seconds, unless the judge's options give `timeout`
# What a provider says when it turns down one of the extras.
_COMPLAINTS = {
    "logprobs": ("logprob",),
    "temperature": ("temperature",),
    "response_format": ("response_format", "schema", "json", "structured", "grammar", "tool"),
}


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
    return litellm


def _skip_logging() -> None:
    """For this task. LiteLLM spends a tenth of its time on a log entry that nobody reads."""
    with suppress(ImportError):  # no public setting does this
        from litellm._internal_context import is_internal_call

        is_internal_call.set(True)


def listing(request: Request) -> dict[str, Any]:
    """The model's entry in the price list that ships with LiteLLM; empty if it has none."""
    listed = load_litellm().model_cost
    provider, _, name = request.model.partition("/")
    entry = listed.get(request.model) or listed.get(name, {})
    if request.model in listed or str(entry.get("litellm_provider")).startswith(provider):
        return dict(entry)
    return {}


def reply_limit(request: Request) -> int:
    """The most tokens that a reply can be billed for, thinking included."""
    given = request.options.get("max_completion_tokens") or request.options.get("max_tokens")
    return int(given or (8192 if listing(request).get("supports_reasoning") else 1024))


class Caller:
    """Sends one judge's requests, and learns which extras its model takes."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._litellm = load_litellm()
        self._extras = request.extras
        self._proven = False  # whether a call with these extras has succeeded
        self._head: list[dict[str, Any]] = list(request.head)
        self._settings = {"model": request.model, "max_retries": 0, **request.options}
        if is_local(request.model):
            from trueup.judges.local import register

            register(self._litellm)
            return
        if "claude" in request.model:  # the one family that caches a prompt only when asked
            self._head[-1] = self._head[-1] | {"cache_control": {"type": "ephemeral"}}
        self._settings.setdefault("timeout", TIMEOUT)
        if "max_completion_tokens" not in request.options:
            self._settings["max_tokens"] = reply_limit(request)
        if request.api_base:
            self._settings["api_base"] = request.api_base
        if request.api_key_env:
            self._settings["api_key"] = os.environ.get(request.api_key_env, "").strip()
        elif request.api_base and request.model.startswith("openai/"):
            # One's own server often takes no key, but the client insists on one.
            self._settings["api_key"] = os.environ.get("OPENAI_API_KEY", "").strip() or "none"

    async def __call__(self, text: str) -> Outcome:
        request, extras = self._request, self._extras
        if self._settings.get("api_key") == "":
            problem = f"{request.api_key_env} is not set. Set it to the key for {request.model}."
            return Outcome.failure("setup", problem)
        messages = [*self._head, {"role": "user", "content": replies.storable(text)}]
        _skip_logging()
        while True:
            try:
                # LiteLLM's own time-out restarts with every byte, and some routes ignore it.
                async with asyncio.timeout(self._settings.get("timeout")):
                    response = await self._litellm.acompletion(
                        messages=[dict(message) for message in messages], **extras, **self._settings
                    )
                break
            except Exception as error:  # providers' adapters raise errors of every class
                outcome = failures.explain(error, request)
                said = str(error).lower()
                # Some servers turn an extra down with a 500, but most 500s will pass.
                refused = outcome.kind in ("invalid", "setup") or "support" in said
                fewer = _without(extras, said) if refused and not is_local(request.model) else None
                if fewer is None or (self._proven and extras == self._extras):
                    return outcome
                extras = fewer
        if not self._proven:
            self._extras, self._proven = extras, True
        verdict = replies.read(response, request, text)
        return Outcome("reply", replace(verdict, price=self._price(response)))

    def _price(self, response: Any) -> float | None:
        if is_local(self._request.model):
            return 0.0
        counted = getattr(getattr(response, "usage", None), "total_tokens", 0)
        price = response._hidden_params.get("response_cost")
        return float(price) if counted and price is not None else None


def _without(extras: dict[str, Any], complaint: str) -> dict[str, Any] | None:
    """The extras less the one complained of. A schema gives way first to plain JSON mode."""
    for name, words in _COMPLAINTS.items():
        if name in extras and any(word in complaint for word in words):
            fewer = {key: value for key, value in extras.items() if not key.endswith(name)}
            if name == "response_format" and extras[name]["type"] == "json_schema":
                fewer[name] = {"type": "json_object"}
            return fewer
    return None
