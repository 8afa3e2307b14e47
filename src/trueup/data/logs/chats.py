"""OpenAI and Anthropic message logs: transcripts, request and response pairs, and batch files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from trueup.core.questions import digest
from trueup.data.fields import field
from trueup.data.logs.calls import call
from trueup.data.transcripts import messages
from trueup.data.values import Record, Row


def fits(entry: Record) -> bool:
    batch = "custom_id" in entry and entry.keys() & {"response", "result"}
    return bool(batch or _request(entry) or _reply(entry))


def read(entries: Iterator[Row]) -> Iterator[Row]:
    seen: Counter[str] = Counter()
    for number, entry in entries:
        request, reply = _request(entry), _reply(entry)
        # A transcript that is already whole stays exactly as it was written.
        whole = request is entry and not reply and "messages" in entry and "system" not in entry
        if not whole and (request or reply):
            sent, said = call(request, reply)
            entry["messages"] = sent + said
        if "custom_id" in entry:
            entry["id"] = entry.pop("custom_id")  # a batch's own `id` differs at every run
        elif field(entry, "id") is None and reply and "id" in reply:
            entry["id"] = reply["id"]
        elif not any(key.strip().lower() == "id" for key in entry):
            # A line number would pair unrelated items in two runs.
            name = digest(entry.get("messages"))
            seen[name] += 1
            entry["id"] = f"chat-{name}" + (f"-{seen[name]}" if seen[name] > 1 else "")
        yield number, entry


def _request(entry: Record) -> Record | None:
    for request in (entry, entry.get("request"), entry.get("body"), entry.get("params")):
        if not isinstance(request, dict):
            continue
        if isinstance(chat := request.get("messages"), list) and messages(chat[:1]):
            return request
        if request is not entry and request.keys() >= {"model", "input"}:  # the Responses API
            return request
    return None


def _reply(entry: Record) -> Record | None:
    response, result = entry.get("response"), entry.get("result")
    for reply in (entry, response, _inside(response, "body"), _inside(result, "message")):
        if not isinstance(reply, dict):
            continue
        choices = reply.get("choices")
        if (
            reply.get("object") in ("chat.completion", "response")
            or (isinstance(choices, list) and any(_inside(one, "message") for one in choices))
            or (reply.get("role") == "assistant" and (reply is not entry or "stop_reason" in reply))
        ):
            return reply
    return None


def _inside(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def is_batch_row(entry: Mapping[str, Any]) -> bool:
    return "custom_id" in entry


def batch_failure(entry: Mapping[str, Any]) -> Any:
    return entry.get("error")
