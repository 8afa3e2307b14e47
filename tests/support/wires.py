"""A loopback server that replies in each provider's own wire format, chosen by the path."""

import json
import math
from dataclasses import dataclass

from aiohttp import web

from support.provider import Provider

VERDICT = {"reason": "Scripted.", "answer": "no"}
_PIECES = [('{"reason": "Scripted.", "answer": "', {}), ("no", {"no": 0.7, "yes": 0.3}), ('"}', {})]
TOKENS = [
    {
        "token": token,
        "logprob": math.log(chances.get(token, 1)),
        "top_logprobs": [{"token": t, "logprob": math.log(p)} for t, p in chances.items()],
    }
    for token, chances in _PIECES
]


@dataclass
class Sent:
    path: str
    headers: dict
    body: dict


class Wires(Provider):
    """The script gets each Sent, and returns None for a verdict, or else a status and a body."""

    def __init__(self):
        super().__init__(lambda sent: None)

    async def _handle(self, request):
        sent = Sent(request.path, dict(request.headers), await request.json())
        if sent.path.endswith("/api/show"):
            return web.json_response({"template": "", "model_info": {}})
        self.calls.append(sent)
        reply = next(write for end, write in _FORMATS.items() if sent.path.endswith(end))
        status, body = self.script(sent) or (200, reply(sent.body))
        return web.json_response(body, status=status)


def openai(body, **message):
    """Also Azure, OpenRouter, Groq and xAI."""
    message = {"role": "assistant", **(message or {"content": json.dumps(VERDICT)})}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    if body.get("logprobs"):
        choice["logprobs"] = {"content": TOKENS}
    usage = {"prompt_tokens": 200, "completion_tokens": 20, "total_tokens": 220}
    named = {"id": "c", "object": "chat.completion", "created": 1, "model": body["model"]}
    return {**named, "choices": [choice], "usage": usage}


def _anthropic(body):
    block = {"type": "text", "text": json.dumps(VERDICT)}
    if body.get("tools"):
        block = {"type": "tool_use", "id": "t", "name": body["tools"][0]["name"], "input": VERDICT}
    usage = {"input_tokens": 200, "output_tokens": 20}
    named = {"id": "m", "type": "message", "role": "assistant", "model": body["model"]}
    return {**named, "content": [block], "stop_reason": "end_turn", "usage": usage}


def _gemini(body):
    def listed(tokens):
        return [{"token": t["token"], "logProbability": t["logprob"]} for t in tokens]

    content = {"role": "model", "parts": [{"text": json.dumps(VERDICT)}]}
    candidate = {"content": content, "finishReason": "STOP"}
    if body["generationConfig"].get("logprobs"):
        top = [{"candidates": listed(token["top_logprobs"])} for token in TOKENS]
        candidate["logprobsResult"] = {"chosenCandidates": listed(TOKENS), "topCandidates": top}
    usage = {"promptTokenCount": 200, "candidatesTokenCount": 20, "totalTokenCount": 220}
    return {"candidates": [candidate], "usageMetadata": usage}


def _bedrock(body):
    message = {"role": "assistant", "content": [{"text": json.dumps(VERDICT)}]}
    usage = {"inputTokens": 200, "outputTokens": 20, "totalTokens": 220}
    return {"output": {"message": message}, "stopReason": "end_turn", "usage": usage}


def _ollama(body):
    text = json.dumps(VERDICT)
    said = {"message": {"role": "assistant", "content": text}}
    if "prompt" in body:
        said = {"response": text}
    if body.get("logprobs"):
        said["logprobs"] = TOKENS
    counts = {"prompt_eval_count": 200, "eval_count": 20}
    return {"model": body["model"], "done": True, "done_reason": "stop", **said, **counts}


_FORMATS = {
    "/chat/completions": openai,
    "/messages": _anthropic,
    ":generateContent": _gemini,
    "/converse": _bedrock,
    "/api/chat": _ollama,
    "/api/generate": _ollama,
}
