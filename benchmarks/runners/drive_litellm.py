"""litellm.acompletion. Arguments switch settings on, in any combination:

hosted_vllm, aiohttp_openai  route prefix (default: openai)
handler    EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER     rust    LITELLM_RUST
session    shared_session=aiohttp.ClientSession()        client  client=AsyncOpenAI()
nolog      "no-log" and turn_off_message_logging         uvloop  uvloop event loop
gc         gc.freeze() and a higher threshold            thread  one executor thread

CACHE=1 puts diskcache in front and imports LiteLLM only on a miss.
"""

import common as c  # first: it switches telemetry off and starts the clock

# isort: split

import asyncio
import gc
import hashlib
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

flags = set(sys.argv[1:])
route = next(iter(flags & {"hosted_vllm", "aiohttp_openai"}), "openai")
if "handler" in flags:
    os.environ["EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER"] = "True"
if "rust" in flags:
    os.environ["LITELLM_RUST"] = "1"
if c.CACHE:
    import diskcache

    cache = diskcache.Cache("judge-cache", eviction_policy="none")
else:
    import litellm


async def run(data):
    options = {"api_base": c.BASE, "api_key": "mock"}
    if "session" in flags:
        import aiohttp

        options["shared_session"] = aiohttp.ClientSession()
    if "client" in flags:
        import openai

        options["client"] = openai.AsyncOpenAI()
    if "nolog" in flags:
        options["no-log"] = litellm.turn_off_message_logging = True
    if "thread" in flags:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    if "gc" in flags:
        gc.freeze()
        gc.set_threshold(50_000, 20, 20)

    async def call(request):
        from litellm import acompletion

        return (await acompletion(**request, **options)).choices[0].message.content

    async def judge(item):
        request = {
            "model": f"{route}/{c.MODEL}",
            "messages": c.messages(item),
            "response_format": c.SCHEMA,
        }
        if not c.CACHE:
            text = await call(request)
        else:
            key = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
            if (text := cache.get(key)) is None:
                cache[key] = text = await call(request)
        return json.loads(text)["label"] == "pass"

    passes = await c.pool(judge, data)
    if "session" in flags:
        await options["shared_session"].close()
    return passes


if __name__ == "__main__":
    runner = __import__("uvloop").run if "uvloop" in flags else asyncio.run
    c.measure(lambda data: runner(run(data)))
