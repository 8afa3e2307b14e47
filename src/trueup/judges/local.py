"""`local/<model>`: a Hugging Face model in this process, as a LiteLLM custom provider.

Small models cannot be trusted to write JSON, so nothing is generated. Each allowed value is scored
by its likelihood, and the reply is put together in the shape that a hosted model would give.
"""

import asyncio
import json
import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from trueup.core.errors import InputError
from trueup.judges.failures import TOO_LONG
from trueup.judges.request import LOCAL

if TYPE_CHECKING:
    from trueup.judges.likelihood import AnswerScorer

Messages = list[dict[str, str]]
_GATHER = 0.05  # seconds without a new prompt, after which those waiting make a batch


@cache
def register(litellm: Any) -> None:
    class Provider(litellm.CustomLLM):  # type: ignore[misc]
        async def acompletion(self, model: str, messages: Messages, **given: Any) -> Any:
            schema = given["optional_params"]["response_format"]["json_schema"]["schema"]
            choice = await _reply(model, messages, schema["properties"])
            return litellm.ModelResponse(model=model, choices=[choice])

    litellm.custom_provider_map.append({"provider": LOCAL, "custom_handler": Provider()})
    litellm.utils.custom_llm_setup()


async def _reply(model: str, messages: Messages, fields: dict[str, Any]) -> dict[str, Any]:
    scores = {}
    for key, field in fields.items():
        options = "".join(f"\n- {value}" for value in field["enum"])
        asked = f"\n\n{field['description']}\nOPTIONS:{options}"
        chat = [
            {"role": m["role"], "content": m["content"] + asked * (m["role"] == "user")}
            for m in messages
        ]
        scores[key] = await _batches(model, tuple(field["enum"])).score(chat)
    said = {key: max(found, key=found.__getitem__) for key, found in scores.items()}
    alternatives = {
        value: {"token": f'{value}"', "logprob": s} for value, s in scores["answer"].items()
    }
    tokens = [
        {"token": '{"answer": "', "logprob": 0.0, "top_logprobs": []},
        {**alternatives[said["answer"]], "top_logprobs": list(alternatives.values())},
    ]
    return {
        "message": {"role": "assistant", "content": json.dumps(said)},
        "finish_reason": "stop",
        "logprobs": {"content": tokens},
    }


class _Batches:
    """Gathers the prompts that arrive one by one, and scores those of like length together."""

    def __init__(self, model: str, values: tuple[str, ...]) -> None:
        self._model, self._values = model, values
        self._waiting: list[tuple[Messages, asyncio.Future[dict[str, float]]]] = []
        self._working: asyncio.Task[None] | None = None

    async def score(self, chat: Messages) -> dict[str, float]:
        scored = asyncio.get_running_loop().create_future()
        self._waiting.append((chat, scored))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        found: dict[str, float] = await scored
        return found

    async def _work(self) -> None:
        while self._waiting:
            gathered = 0
            while gathered < (gathered := len(self._waiting)):
                await asyncio.sleep(_GATHER)
            waiting, self._waiting = self._waiting, []
            try:
                await self._score(waiting)
            except Exception as error:
                for _, scored in waiting:
                    if not scored.done():
                        scored.set_exception(error)

    async def _score(
        self, waiting: list[tuple[Messages, asyncio.Future[dict[str, float]]]]
    ) -> None:
        run = asyncio.get_running_loop().run_in_executor
        scorer = await run(_thread(), _scorer, self._model)
        prompts = await run(_thread(), lambda: [scorer.encode(chat) for chat, _ in waiting])
        for prompt, (_, scored) in zip(prompts, waiting, strict=True):
            if not scorer.fits(prompt, self._values) and not scored.done():
                scored.set_exception(InputError(TOO_LONG))
        left = sorted(range(len(prompts)), key=lambda index: -len(prompts[index]))
        while left := [index for index in left if not waiting[index][1].done()]:
            batch = left[: scorer.batch_size(len(prompts[left[0]]))]
            rows = await run(_thread(), scorer.score, [prompts[i] for i in batch], self._values)
            for index, row in zip(batch, rows, strict=True):
                if not all(map(math.isfinite, row)):
                    raise InputError(f"the model {self._model!r} gives no finite likelihood.")
                if not (scored := waiting[index][1]).done():
                    scored.set_result(dict(zip(self._values, row, strict=True)))


_batches = cache(_Batches)


@cache
def _thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "trueup-local")


@lru_cache(maxsize=2)
def _scorer(model: str) -> "AnswerScorer":
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        from trueup.judges.likelihood import AnswerScorer
    except ImportError:
        raise InputError(
            "local models need more packages. Run: pip install 'trueup[local]'"
        ) from None
    try:
        return AnswerScorer(model)
    except Exception as error:
        raise InputError(
            f"cannot load {model!r}. After local/, give a text-generating model's Hugging Face "
            f"name or its folder. Details: {str(error).strip().splitlines()[0]}"
        ) from None
