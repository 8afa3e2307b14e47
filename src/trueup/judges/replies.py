"""Reading a reply, strictly: all of it must be one JSON object, and the judge's own."""

import json
import re
from collections.abc import Iterable
from typing import Any

from trueup.core.questions import fold
from trueup.core.records import Verdict
from trueup.judges.probabilities import Tokens, probabilities
from trueup.judges.request import Request, is_local
from trueup.judges.wording import NO_CATEGORY

_LAYOUT = re.compile(r"\\+[nrt]|[\s\\\"']")
_EXCERPT = 300


def read(response: Any, request: Request, text: str) -> Verdict:
    """The verdict in LiteLLM's `response` about the item `text`, or the cause of none."""
    if not response.choices:
        return Verdict(None, cause="empty reply")
    choice = response.choices[0]
    content = choice.message.content or ""
    extra = getattr(choice.message, "provider_specific_fields", None) or {}
    refusal = getattr(choice.message, "refusal", None) or extra.get("refusal")
    if refusal or choice.finish_reason == "content_filter":
        return Verdict(None, storable(str(refusal or content)[:_EXCERPT]), cause="refused")
    if choice.finish_reason == "length":
        return Verdict(None, "Raise `max_tokens` in the judge's options.", cause="truncated reply")
    return parse(content, request, text, _tokens(choice))


def parse(content: str, request: Request, text: str, tokens: Tokens = ()) -> Verdict:
    def unjudged(cause: str) -> Verdict:
        return Verdict(None, storable(content[:_EXCERPT]), cause=cause)

    body = _unwrapped(content)
    if not body:
        return unjudged("empty reply")
    try:
        said = json.loads(body, object_pairs_hook=_without_doubles, strict=False)
    except (ValueError, RecursionError):
        return unjudged("malformed reply")
    if not (isinstance(said, dict) and "answer" in said):
        return unjudged("malformed reply")
    if not is_local(request.model) and _echoed(said, text):
        return unjudged("reply copied from the item")
    answers = request.fields["answer"]["enum"]
    if (answer := _among(said["answer"], answers)) is None:
        return unjudged("answer not allowed")
    kinds = request.fields.get("category", {}).get("enum", ())
    kind = _among(said.get("category"), kinds)
    return Verdict(
        answer,
        storable(str(said.get("reason") or "")),
        probabilities(request.probability, answer, answers, said.get("confidence"), tokens),
        None if kind == NO_CATEGORY else kind,
    )


def storable(text: str) -> str:
    """Text without the lone surrogates that JSON allows and UTF-8 does not."""
    return text.encode(errors="replace").decode()


def _unwrapped(content: str) -> str:
    """Without a reasoning model's thoughts before it, or a code fence around it."""
    body = content.strip()
    if body.startswith("<think>"):
        body = body.partition("</think>")[2].strip()
    if body.startswith("```") and body.endswith("```"):
        body = body[3:-3].removeprefix("json").strip()
    return body


def _without_doubles(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(said := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return said


def _echoed(said: dict[str, Any], text: str) -> bool:
    """Whether the item holds this very verdict, however it is spaced, ordered or escaped."""
    if "answer" not in text:
        return False
    bare = _LAYOUT.sub("", text)
    return all(
        any(_LAYOUT.sub("", f"{key}:{form}") in bare for form in (said[key], json.dumps(said[key])))
        for key in ("answer", "reason")
        if key in said
    )


def _among(value: object, choices: Iterable[str]) -> str | None:
    folded = fold(value)
    return next((choice for choice in choices if fold(choice) == folded), None)


def _tokens(choice: Any) -> Tokens:
    logprobs = getattr(choice, "logprobs", None)
    return [
        (
            token.token,
            {other.token: other.logprob for other in token.top_logprobs or ()}
            | {token.token: token.logprob},
        )
        for token in getattr(logprobs, "content", None) or ()
    ]
