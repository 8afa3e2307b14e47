"""OpenAI-compatible mock judge on loopback.  Usage: mock.py [PORT]

POST /v1/chat/completions  fails an item whose text holds "ITEM-BAD", else passes it,
                           in the shape asked for (json_schema, tool call or text).
POST /v1/messages          the same handler; good only for error statuses.
POST /control              {"latency": seconds}; also resets the counters.
GET  /stats                request count, first arrival times, last request.
A model named "fault-<name>" gives the failure of that name.
"""

import asyncio
import json
import sys
import time

from aiohttp import web

REASON = "The answer follows from the context and addresses the question."
CONTEXT = "This model's maximum context length is 8192 tokens. However, you requested 9000."
ERRORS = {  # name: (status, code, message, headers)
    "auth": (401, "invalid_api_key", "Incorrect API key provided", {}),
    "forbidden": (403, "forbidden", "Not allowed", {}),
    "missing": (404, "model_not_found", "The model does not exist", {}),
    "context": (400, "context_length_exceeded", CONTEXT, {}),
    "policy": (
        400,
        "content_policy_violation",
        "Your request was rejected as a result of our safety system.",
        {},
    ),
    "schema": (400, "invalid_value", "response_format json_schema is not supported", {}),
    "rate": (429, "rate_limit_exceeded", "Rate limit reached", {"Retry-After": "2"}),
    "quota": (429, "insufficient_quota", "You exceeded your current quota", {}),
    "500": (500, "server_error", "The server had an error", {}),
    "502": (502, "server_error", "Bad gateway", {}),
    "503": (503, "server_error", "Overloaded", {}),
}
ODD_REPLIES = {  # name: (message fields, finish_reason)
    "length": ({"content": '{"reason": "The ans'}, "length"),
    "null": ({"content": None}, "length"),
    "refusal": ({"content": None, "refusal": "I cannot help."}, "stop"),
    "filter": ({"content": None}, "content_filter"),
    "prose": ({"content": "Looks fine to me."}, "stop"),
    "finish": ({"content": "partial"}, "some_new_reason"),
}
state = {"latency": 0.0, "count": 0, "times": [], "last": None}


def fill(schema, good):
    """An object that fits a flat JSON schema and carries the verdict."""
    out = {}
    for key, spec in schema.get("properties", {}).items():
        if "enum" in spec:
            out[key] = "pass" if good else "fail"
        elif spec.get("type") == "boolean":
            out[key] = good
        elif spec.get("type") in ("number", "integer"):
            out[key] = int(good)
        else:
            out[key] = REASON
    return out


def answer(body, raw):
    good = b"ITEM-BAD" not in raw
    schema = (body.get("response_format") or {}).get("json_schema", {}).get("schema")
    if schema:
        return {"content": json.dumps(fill(schema, good))}, "stop"
    if body.get("tools"):
        tool = body["tools"][0]["function"]
        call = {"name": tool["name"], "arguments": json.dumps(fill(tool["parameters"], good))}
        calls = [{"id": "call_1", "type": "function", "function": call}]
        return {"content": None, "tool_calls": calls}, "tool_calls"
    if b"GRADE:" in raw:
        return {"content": f"{REASON}\nGRADE: {'C' if good else 'I'}"}, "stop"
    return {"content": json.dumps({"reason": REASON, "score": int(good)})}, "stop"


async def chat(request):
    raw = await request.read()
    body = json.loads(raw)
    state["count"] += 1
    state["last"] = body
    if len(state["times"]) < 50:
        state["times"].append(time.monotonic())
    fault = body["model"].partition("fault-")[2]
    if delay := 3 if fault == "slow" else state["latency"]:
        await asyncio.sleep(delay)
    if fault in ERRORS:
        status, code, message, headers = ERRORS[fault]
        kind = "invalid_request_error" if status == 400 else code
        error = {"error": {"message": message, "type": kind, "code": code, "param": None}}
        return web.json_response(error, status=status, headers=headers)
    if fault == "html":
        return web.Response(text="<html>Sign in</html>", content_type="text/html")
    message, finish = ODD_REPLIES.get(fault) or answer(body, raw)
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    if body.get("logprobs"):
        token = {"token": "{", "logprob": -0.1, "bytes": None}
        choice["logprobs"] = {"content": [{**token, "top_logprobs": [token]}]}
    return web.json_response(
        {
            "id": f"chatcmpl-{state['count']}",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "choices": [] if fault == "empty" else [choice],
            "usage": {
                "prompt_tokens": 300,
                "completion_tokens": 20,
                "total_tokens": 320,
                "prompt_tokens_details": {"cached_tokens": 128},
            },
        }
    )


async def control(request):
    state.update(latency=(await request.json()).get("latency", 0), count=0, times=[], last=None)
    return web.json_response({})


async def stats(request):
    return web.json_response({**state, "cpu": time.process_time()})


if __name__ == "__main__":
    app = web.Application()
    app.add_routes(
        [
            web.post("/v1/chat/completions", chat),
            web.post("/control", control),
            web.post("/v1/messages", chat),
            web.get("/stats", stats),
        ]
    )
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 18431
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None, backlog=1024)
