"""An OpenAI-compatible provider on loopback, for faults and load.

    with Provider(lambda call: "yes" if "CFO" in call.text else "no") as provider:
        ...  # model = "openai/gpt-4o-mini", api_base = provider.url
    assert provider.count == 10

The script gets each Call and returns an answer, a Reply or a Fault.
"""

import asyncio
import json
import math
import socket
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web

MODEL = "openai/gpt-4o-mini"
TOKENS_IN, TOKENS_OUT = 200, 20
PRICE = TOKENS_IN * 0.15e-6 + TOKENS_OUT * 0.6e-6  # of one reply from MODEL, in USD


@dataclass
class Call:
    body: dict
    headers: dict
    number: int  # from 1
    attempt: int  # from 1, among the calls with this text
    at: float

    @property
    def text(self):
        """The last message: the item, without the prompt and the examples before it."""
        return _flat(self.body["messages"][-1]["content"])

    @property
    def whole(self):
        return "\n".join(_flat(message["content"]) for message in self.body["messages"])


@dataclass
class Reply:
    answer: str | None = None
    reason: str = "Scripted."
    chances: dict | None = None  # of each answer, sent as logprobs if they were asked for
    extra: dict = field(default_factory=dict)  # further keys, such as category
    content: str | None = None  # sent as it is, where there is no answer
    finish: str = "stop"
    refusal: str | None = None
    usage: tuple | None = (TOKENS_IN, TOKENS_OUT)
    choices: bool = True
    delay: float = 0


@dataclass
class Fault:
    status: int
    message: str = "Something went wrong"
    code: str | None = None
    retry_after: object = None
    page: str | None = None  # HTML, in place of a JSON error
    delay: float = 0


class Provider:
    """`calls` holds every request, `paid` those that got a reply, and `peak` the most at once."""

    def __init__(self, script=lambda call: "yes", *, latency=0):
        self.script, self.latency = script, latency
        self.calls, self.paid, self.peak = [], [], 0
        self._open, self._attempts = 0, {}

    @property
    def count(self):
        return len(self.calls)

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        serving = self._serve(listener)
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[serving])
        self._thread.daemon = True
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self, listener):
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/{path:.*}", self._handle)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        await self._closing.wait()
        await runner.cleanup()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    async def _handle(self, request):
        try:
            body = await request.json()
        except ConnectionError:  # the client was killed as it wrote
            return web.Response(status=400)
        call = Call(body, dict(request.headers), self.count + 1, 0, time.monotonic())
        call.attempt = self._attempts[call.text] = self._attempts.get(call.text, 0) + 1
        self.calls.append(call)
        said = self.script(call)
        if isinstance(said, Fault):
            await asyncio.sleep(said.delay)
            return _fault(said)
        reply = said if isinstance(said, Reply) else Reply(said)
        self.paid.append(call)
        self._open += 1
        self.peak = max(self.peak, self._open)
        await asyncio.sleep(reply.delay or self.latency)
        self._open -= 1
        return web.json_response(_completion(reply, body))


def _flat(content):
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def _fault(fault):
    headers = {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
    if fault.page:
        return web.Response(text=fault.page, status=fault.status, content_type="text/html")
    kind = "invalid_request_error" if fault.status == 400 else "error"
    error = {"message": fault.message, "code": fault.code, "type": kind}
    return web.json_response({"error": error}, status=fault.status, headers=headers)


def _completion(reply, body):
    content = reply.content
    if reply.answer is not None:
        content = json.dumps({"reason": reply.reason, "answer": reply.answer, **reply.extra})
    message = {"role": "assistant", "content": content, "refusal": reply.refusal}
    choice = {"index": 0, "message": message, "finish_reason": reply.finish}
    if reply.chances and body.get("logprobs"):
        before, key, after = content.rpartition('"answer": "')
        rivals = [{"token": a, "logprob": math.log(p)} for a, p in reply.chances.items()]
        own = math.log(reply.chances[reply.answer])
        tokens = [
            {"token": before + key, "logprob": 0, "top_logprobs": []},
            {"token": reply.answer, "logprob": own, "top_logprobs": rivals},
            {"token": after[len(reply.answer) :], "logprob": 0, "top_logprobs": []},
        ]
        choice["logprobs"] = {"content": tokens}
    sent, received = reply.usage or (0, 0)
    usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
    named = {"id": "scripted", "object": "chat.completion", "created": 0, "model": body["model"]}
    return {**named, "choices": [choice] * reply.choices, "usage": reply.usage and usage}
