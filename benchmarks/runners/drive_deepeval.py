"""deepeval GEval, strict (binary), with fixed steps so one request per item.

"direct" calls a_measure with a shared HTTP client, skipping evaluate() and its cache.
"""

import common as c  # first: it switches telemetry off and starts the clock

# isort: split

import asyncio
import sys

from deepeval import evaluate
from deepeval.evaluate.configs import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import GEval
from deepeval.models import OpenAIModel
from deepeval.test_case import LLMTestCase, SingleTurnParams
from openai import DefaultAsyncHttpxClient

model = OpenAIModel(model=c.MODEL, base_url=c.BASE, async_http_client=DefaultAsyncHttpxClient())


def metric():
    return GEval(
        name="judge",
        evaluation_steps=[c.RUBRIC],
        strict_mode=True,
        model=model,
        evaluation_params=[SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT],
    )


async def judge(case):
    return await metric().a_measure(case, _show_indicator=False) == 1


def run(data):
    cases = [LLMTestCase(input=q, actual_output=a) for q, a in data]
    if "direct" in sys.argv:
        return asyncio.run(c.pool(judge, cases))
    out = evaluate(
        cases,
        [metric()],
        async_config=AsyncConfig(max_concurrent=c.CONCURRENCY),
        display_config=DisplayConfig(show_indicator=False, print_results=False),
        cache_config=CacheConfig(write_cache=c.CACHE, use_cache=c.CACHE),
    )
    return sum(result.success for result in out.test_results)


c.measure(run)
