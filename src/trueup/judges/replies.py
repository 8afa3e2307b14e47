"""Reading a reply: its one verdict, which must be the judge's own, or the cause of none."""

import json
import math
from typing import Any

from trueup.core.questions import Scores, outcome
from trueup.core.records import Verdict
from trueup.judges import verdict_text
from trueup.judges.probabilities import Tokens
from trueup.judges.request import Request, is_local
from trueup.judges.scores import ScoreReader
from trueup.judges.wording import NO_CATEGORY

TRUNCATED = "truncated reply"
WRITTEN = "written"  # in place of an answer, for a reply that is text and no verdict
_EXCERPT = 300


def read(response: Any, request: Request, text: str) -> Verdict:
    """The verdict in LiteLLM's `response` about the item `text`, or the cause of none."""
    if not response.choices:
        return Verdict(None, cause="empty reply")
    choice = response.choices[0]
    message = choice.message
    extra = getattr(message, "provider_specific_fields", None) or {}
    refusal = getattr(message, "refusal", None) or extra.get("refusal")
    if refusal or choice.finish_reason == "content_filter":
        said = str(refusal or message.content or "")
        return Verdict(None, storable(said[:_EXCERPT]), cause="refused")
    if choice.finish_reason == "length":
        return Verdict(None, "Raise `max_tokens` in the judge's options.", cause=TRUNCATED)
    return parse(_content(message), request, text, _tokens(choice))


def parse(content: str, request: Request, text: str, tokens: Tokens = ()) -> Verdict:
    def unjudged(cause: str) -> Verdict:
        return Verdict(None, storable(content[:_EXCERPT]), cause=cause)

    if not (body := verdict_text.without_thinking(content)):
        return unjudged("empty reply")
    if "answer" not in request.fields:
        return Verdict(WRITTEN, storable(body))
    reader = _reader(request)
    if (said := verdict_text.find(body, reader)) is None:
        return unjudged("malformed reply")
    if not is_local(request.model) and verdict_text.copied(said, text):
        return unjudged("reply copied from the item")
    if (found := reader.read(said, request.probability, tokens)) is None:
        return unjudged(reader.not_allowed)
    answer, chances = found
    kinds = request.fields.get("category", {}).get("enum", ())
    kind = verdict_text.among(said.get("category"), kinds)
    return Verdict(
        answer,
        storable(str(said.get("reason") or "")),
        chances,
        None if kind == NO_CATEGORY else kind,
    )


def _reader(request: Request) -> verdict_text.Reader:
    kind = outcome(**request.allowed)
    if isinstance(kind, Scores):
        return ScoreReader(kind.scale)
    return verdict_text.ChoiceReader(request.fields["answer"]["enum"])


def storable(text: str) -> str:
    """Text without the lone surrogates that JSON allows and UTF-8 does not."""
    return text.encode(errors="replace").decode()


def with_parts_joined(body: str) -> dict[str, Any] | None:
    """A chat completion whose content is a list of parts, with that content as text."""
    try:
        completion = json.loads(body)
        choice = completion["choices"][0]
        message = choice["message"]
        if not isinstance(parts := message["content"], list):
            return None
        parts = [{"text": part} if isinstance(part, str) else part for part in parts]
        said = [p for p in parts if p.get("type", "text") in ("text", "output_text")]
        content = "".join(part["text"] for part in said)
        refused = any(part.get("type") == "refusal" for part in parts)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    joined = {
        "message": {"role": "assistant", "content": content},
        "finish_reason": "content_filter" if refused else choice.get("finish_reason"),
        "logprobs": choice.get("logprobs"),
    }
    return {"choices": [joined], "usage": completion.get("usage")}


def _content(message: Any) -> str:
    """The reply's text or, where that is empty, what the server put elsewhere."""
    if (message.content or "").strip():
        return str(message.content)
    if message.tool_calls:
        return "\n".join(call.function.arguments for call in message.tool_calls)
    reasoning = getattr(message, "reasoning_content", None) or ""
    # A verdict that the thinking goes on from is only a draft.
    return reasoning if reasoning.rstrip("`. \n").endswith("}") else ""


def _tokens(choice: Any) -> Tokens:
    found = []
    for token in getattr(getattr(choice, "logprobs", None), "content", None) or ():
        listed: dict[str, float] = {}
        for other in token.top_logprobs or ():  # several tokens can have one spelling
            low, high = sorted([listed.get(other.token, -math.inf), other.logprob])
            listed[other.token] = high + math.log1p(math.exp(low - high)) if low > -99 else high
        listed[token.token] = max(token.logprob, listed.get(token.token, -math.inf))
        found.append((token.token, listed))
    return found
