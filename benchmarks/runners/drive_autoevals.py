"""autoevals LLMClassifier. It has no batch runner, so the shared worker pool drives it."""

import common as c  # first: it switches telemetry off and starts the clock

# isort: split

import asyncio

from autoevals import LLMClassifier, init
from openai import AsyncOpenAI

init(AsyncOpenAI(base_url=c.BASE))
classifier = LLMClassifier(
    "judge",
    c.RUBRIC + "\nQuestion: {{input}}\nAnswer: {{output}}",
    {"pass": 1, "fail": 0},
    model=c.MODEL,
)


async def judge(item):
    return (await classifier.eval_async(input=item[0], output=item[1])).score == 1


c.measure(lambda data: asyncio.run(c.pool(judge, data)))
