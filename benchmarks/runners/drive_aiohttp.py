"""Raw aiohttp, the limit."""

import common as c  # first: it switches telemetry off and starts the clock

# isort: split

import asyncio
import json

import aiohttp


async def run(data):
    async with aiohttp.ClientSession() as session:

        async def judge(item):
            body = {"model": c.MODEL, "messages": c.messages(item), "response_format": c.SCHEMA}
            async with session.post(f"{c.BASE}/chat/completions", json=body) as reply:
                text = (await reply.json())["choices"][0]["message"]["content"]
            return json.loads(text)["label"] == "pass"

        return await c.pool(judge, data)


c.measure(lambda data: asyncio.run(run(data)))
