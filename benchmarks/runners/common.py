"""Shared workload and timing. Import this before any peer: it switches telemetry off.

Settings (environment): PORT, N, CONCURRENCY, LATENCY (seconds), CACHE (1 to use the
peer's cache, kept in the working directory). Drivers print one "RESULT {json}" line.
"""

import asyncio
import http.client
import json
import os
import resource
import sys
import time
from pathlib import Path

STARTED = time.perf_counter()
PORT = int(os.getenv("PORT", 18431))
N = int(os.getenv("N", 2000))
CONCURRENCY = int(os.getenv("CONCURRENCY", 64))
LATENCY = float(os.getenv("LATENCY", 0))
CACHE = os.getenv("CACHE") == "1"
BASE = f"http://127.0.0.1:{PORT}/v1"
MODEL = "gpt-4o-mini"
os.environ.update(
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    DEEPEVAL_TELEMETRY_OPT_OUT="1",
    DEEPEVAL_UPDATE_WARNING_OPT_IN="0",
    DEEPEVAL_DISABLE_DOTENV="1",
    DEEPEVAL_NO_INSPECT_PROMPT="1",
    DO_NOT_TRACK="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
    PYDANTIC_AI_NO_BANNER="1",
    OPENAI_API_KEY="mock",
    OPENAI_BASE_URL=BASE,
)

RUBRIC = "The answer is supported by the context and addresses the question."
SCHEMA = {
    "type": "json_schema",
    "json_schema": {
        "name": "verdict",
        "strict": True,
        "schema": {
            "type": "object",
            "additionalProperties": False,
            "required": ["reason", "label"],
            "properties": {
                "reason": {"type": "string"},
                "label": {"type": "string", "enum": ["pass", "fail"]},
            },
        },
    },
}


def item(i):
    """A distinct (question, answer) pair of about 1 KB; every fourth should fail."""
    text = "The parcel left the depot on Monday and reached the customer two days later. " * 12
    return f"Where is order {i}?", f"{text}ITEM-{'OK' if i % 4 else 'BAD'} {i}"


def items(n=N):
    return list(map(item, range(n)))


def messages(item):
    return [{"role": "user", "content": f"{RUBRIC}\nQuestion: {item[0]}\nAnswer: {item[1]}"}]


def mock(path, body=None):
    conn = http.client.HTTPConnection("127.0.0.1", PORT)
    conn.request(
        "GET" if body is None else "POST", path, None if body is None else json.dumps(body)
    )
    return json.load(conn.getresponse())


async def pool(judge, data):
    """Run judge over data with a fixed number of workers; return the count of passes."""
    todo, passes = iter(data), 0

    async def worker():
        nonlocal passes
        for item in todo:
            passed = await judge(item)
            passes += passed

    await asyncio.gather(*(worker() for _ in range(CONCURRENCY)))
    return passes


def measure(run):
    """Time run(items) -> count of passes, and check that count."""
    import_s, import_cpu_s = time.perf_counter() - STARTED, time.process_time()
    data = items()
    mock("/control", {"latency": LATENCY})
    wall, cpu = time.perf_counter(), time.process_time()
    passes = run(data)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(
        "RESULT",
        json.dumps(
            {
                "driver": " ".join([Path(sys.argv[0]).stem.removeprefix("drive_"), *sys.argv[1:]]),
                "n": N,
                "latency": LATENCY,
                "cache": CACHE,
                "import_s": round(import_s, 2),
                "import_cpu_s": round(import_cpu_s, 2),
                "items_per_s": round(N / wall),
                "cpu_ms": round(1000 * cpu / N, 3),
                "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
                "requests": mock("/stats")["count"],
                "correct": passes == N - (N + 3) // 4,
                "load": round(os.getloadavg()[0], 1),
            }
        ),
        file=sys.__stdout__,
        flush=True,
    )
