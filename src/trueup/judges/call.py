"""One LiteLLM call."""

import asyncio
import gc
import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trueup.core.records import Verdict
from trueup.data.images import Unusable
from trueup.judges import failures, keys, models, replies, vision
from trueup.judges.request import CallResult, Request, is_local

# The settings that a call can do without, and what a provider says when it refuses each.
_REFUSALS = {
    "max_tokens": "max_completion_tokens",
    "reasoning_effort": "reasoning.effort",
    "top_logprobs": r"(?<!'logprobs', ')top_logprobs",
    "logprobs": "logprob",
    "temperature": "temperature",
    "prompt_cache": "cach(e|ing)",
    "response_format": "response_format|schema|json|structured|grammar|tool",
}
# The server takes the schema, but this one reply did not fit it.
_BAD_GENERATION = re.compile("failed_generation|validate_failed|failed to (validate|generate)")
_ABOUT_IMAGES = re.compile("image|vision|multi.?modal|content.{0,40}(must|should) be a.{0,9}string")
_NEEDS_DEFAULT_TEMPERATURE = re.compile(r"gemini-[3-9]")  # these can loop at a lower one
# LiteLLM leaves copies of each item in reference cycles, and Python collects by count, not size.
_COLLECT_AFTER = 24 << 20  # characters sent
_IMAGE_REFUSED = "the model refused the image"


def _skip_logging() -> None:
    """For this task. LiteLLM spends a tenth of its time on a log entry that nobody reads."""
    with suppress(ImportError):  # no public setting does this: `no-log` still builds the entry
        from litellm._internal_context import is_internal_call

        is_internal_call.set(True)


class Caller:
    """Sends one judge's requests, and learns which optional settings its model takes."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._litellm = models.load_litellm()
        self._provider = models.provider(request)
        self._optional = request.extras
        self._uncollected = 0
        self._proven = False  # whether a call with these optional settings has succeeded
        self._settings = {"model": request.model, "max_retries": 0, **request.options}
        able = models.listing(request, any_provider=True)
        if self._settings.get("reasoning_effort") == "none" and not able.get("supports_reasoning"):
            # A model that cannot reason already does as it is asked.
            del self._settings["reasoning_effort"]
            if not (able or is_local(request.model)):
                self._optional["reasoning_effort"] = "none"
        if is_local(request.model):
            from trueup.judges.local import register

            register(self._litellm)
            return
        self._settings["timeout"] = request.timeout
        if request.cheap:
            self._settings["service_tier"] = "flex"
        if self._settings.pop("max_completion_tokens", None) is None:
            self._optional["max_tokens"] = True  # the limit's name; each call gives its value
        self._settings.pop("max_tokens", None)
        if "claude" in request.model or ":bedrock:" in request.model:
            self._optional["prompt_cache"] = "cache_control"
        elif able.get("supports_prompt_cache_breakpoint"):
            self._optional["prompt_cache"] = "prompt_cache_breakpoint"
        if _NEEDS_DEFAULT_TEMPERATURE.search(request.model):
            self._optional.pop("temperature", None)
        if request.api_base:
            self._settings["api_base"] = request.api_base
        if (key := keys.key(request)) is not None:
            self._settings["api_key"] = key

    async def __call__(self, text: str, raised: bool) -> CallResult:
        """`raised` chooses the higher of the two token limits."""
        request, optional, lasting = self._request, self._optional, True
        if self._settings.get("api_key") == "":
            problem = f"{request.api_key_env} is not set. Set it to the key for {request.model}."
            return CallResult.failure("setup", problem)
        if refusal := keys.refusal(request):
            return CallResult.failure("setup", refusal)
        if request.example_images and not models.sees_images(request):
            problem = f"{request.model} cannot see its examples' images. Set `vision = false`."
            return CallResult.failure("setup", problem)
        texts = [*(each["content"] for each in request.head), replies.storable(text)]
        if request.example_images or vision.sized(text):
            try:
                texts = await asyncio.to_thread(vision.fitted, texts, models.full_name(request))
            except Unusable as error:
                return CallResult.failure("unfit", str(error))
        images = [image.uri for image in vision.sized(texts[-1])]
        self._uncollected += len(text)
        if self._uncollected > _COLLECT_AFTER:
            self._uncollected = 0
            gc.collect()
        _skip_logging()
        while True:
            try:
                response, sent = await self._send(self._arguments(texts, raised, optional))
                break
            except Exception as error:  # providers' adapters raise errors of every class
                result = failures.explain(error, request)
                said = str(error).lower()
                # Some servers refuse a setting with a 500, but most 500s will pass.
                refused = result.kind in ("invalid", "forbidden", "setup") or "support" in said
                if images and refused and _ABOUT_IMAGES.search(said) and result.kind != "setup":
                    return CallResult.failure("unfit", _IMAGE_REFUSED, result.verdict.reason)
                if _BAD_GENERATION.search(said):
                    said, lasting = "schema", False
                elif self._proven and optional == self._optional:
                    return result
                fewer = _without(optional, said) if refused else None
                if fewer is None or is_local(request.model):
                    return result
                optional = fewer
        if lasting and not self._proven:
            self._optional, self._proven = optional, True
        verdict = replies.read(response, request, vision.words(text))
        if images and sent and not _carries(str(sent), images):
            verdict = Verdict(None, cause=vision.CANNOT_SEE)
        return CallResult("reply", replace(verdict, price=self._price(response)))

    def _arguments(
        self, texts: list[str], raised: bool, optional: dict[str, Any]
    ) -> dict[str, Any]:
        """`texts` are those of the request's head, and then the item's."""
        messages: list[dict[str, Any]] = [
            {"role": each["role"], "content": vision.content(text)}
            for each, text in zip(self._request.head, texts[:-1], strict=True)
        ]
        given = dict(optional)
        body: dict[str, Any] = {}
        if (marker := given.pop("prompt_cache", None)) == "cache_control":
            messages[-1][marker] = {"type": "ephemeral"}
        elif marker:
            block = {"type": "text", "text": messages[-1]["content"], marker: {"mode": "explicit"}}
            messages[-1]["content"] = [block]
            # Or else each item is written to the cache too, at a higher price.
            body["prompt_cache_options"] = {"mode": "explicit"}
        if not is_local(self._request.model):
            name = "max_tokens" if given.pop("max_tokens", None) else "max_completion_tokens"
            given[name] = models.token_limits(self._request)[raised]
        logprobs = [name for name in ("logprobs", "top_logprobs") if name in given]
        if self._provider.startswith("ollama"):  # it cuts a long item unless told not to
            body |= {"truncate": False} | {name: given.pop(name) for name in logprobs}
        elif self._provider == "openrouter" and "transforms" not in self._settings:
            body["transforms"] = []  # so does this
        elif self._provider in ("gemini", "vertex_ai") and "gemini" in self._request.model:
            given["allowed_openai_params"] = logprobs  # LiteLLM translates both, but lists one
        given |= self._settings
        if body:
            given["extra_body"] = body | given.get("extra_body", {})
        item = {"role": "user", "content": vision.content(texts[-1])}
        return given | {"messages": [*messages, item]}

    async def _send(self, arguments: dict[str, Any]) -> tuple[Any, list[Any]]:
        """LiteLLM's response, completed from the server's own; and the body that was sent."""
        bodies: list[str] = []
        sent: list[Any] = []

        def keep(call: dict[str, Any]) -> None:
            if isinstance(body := call.get("original_response"), str):
                bodies.append(body)
            if not sent and (body := call.get("additional_args", {}).get("complete_input_dict")):
                sent.append(body)

        try:
            # LiteLLM's own time-out restarts with every byte, and some routes ignore it.
            async with asyncio.timeout(arguments.get("timeout")):
                response = await self._litellm.acompletion(**arguments, logger_fn=keep)
        except Exception:
            if bodies and (joined := replies.with_parts_joined(bodies[0])):
                return self._litellm.ModelResponse(**joined), sent
            raise
        if bodies and self._provider == "ollama_chat":
            said, choice = json.loads(bodies[0]), response.choices[0]
            choice.logprobs = self._litellm.Choices(
                logprobs={"content": [{"top_logprobs": []} | t for t in said.get("logprobs") or ()]}
            ).logprobs
            if said.get("done_reason") == "length":
                choice.finish_reason = "length"
        return response, sent

    def _price(self, response: Any) -> float | None:
        if is_local(self._request.model):
            return 0.0
        usage = getattr(response, "usage", None)
        if usage is None or not usage.total_tokens:
            return None
        if price := response.hidden_params.get("response_cost"):
            return float(price)
        # LiteLLM gives 0 for some models that it does not list, and nothing for joined parts.
        if (known := models.prices(self._request)) is None:
            return None
        return float(usage.prompt_tokens * known.sent + usage.completion_tokens * known.received)


def _carries(body: str, images: list[str]) -> bool:
    """For some providers LiteLLM drops images without a word. For Ollama it converts them."""
    return "'images': ['" in body or all(uri.partition(",")[2] in body for uri in images)


def _without(optional: dict[str, Any], error: str) -> dict[str, Any] | None:
    """The settings less the one that the error names. A schema is first replaced by JSON mode."""
    for name, words in _REFUSALS.items():
        if name in optional and re.search(words, error):
            fewer = {key: value for key, value in optional.items() if not key.endswith(name)}
            if name == "response_format" and optional[name]["type"] == "json_schema":
                fewer[name] = {"type": "json_object"}
            return fewer
    return None
