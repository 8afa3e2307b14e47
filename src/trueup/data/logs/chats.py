"""Message logs of any provider: transcripts, request and response pairs, and batch files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from trueup.core.questions import digest
from trueup.data.fields import camel, field
from trueup.data.logs import streams
from trueup.data.logs.calls import NO_REPLY, call, compared, reply_messages, request_messages, role
from trueup.data.logs.scores import numbered
from trueup.data.messages import messages
from trueup.data.transcripts import COLUMN
from trueup.data.values import Record, Row, decoded, first, text

CONTENT_ID = "chat-"  # begins the id of a conversation that came with none


def _spellings(*names: str) -> tuple[str, ...]:
    """Names that programs give to one side of a call, such as `raw_response` or `requestBody`."""
    starts = ("", "raw_", "api_", "llm_", "model_")
    ends = ("", "_body", "_json", "_obj", "_data", "_payload")
    snake = [start + name + end for name in names for start in starts for end in ends]
    return tuple(camel(dict.fromkeys(snake)) | dict.fromkeys(snake))


_REQUESTS = (*_spellings("request", "req"), "body", "params", "modelInput", "payload")
_REPLIES = (*_spellings("response", "resp", "res"), "result", "modelOutput")
_BODIES = ("body", "json", "data", "inputBodyJson", "outputBodyJson")  # of an HTTP message
# These are common names of a table's own columns, so only a provider's own shape counts in them.
_LOOSE_REQUESTS = ("input", "inputs", "kwargs")
_LOOSE_REPLIES = ("output", "outputs", "completion", "reply")
_GRADES = ("result", "res")  # as text, these may be a grade and no reply
_STREAMS = ("chunks", "stream", "events")
_PROMPTS = ("prompt", "input", "question", "query")
_SYSTEM = {"system", "systemInstruction", "system_instruction"}
_CHOSEN = (
    *("choices.0.message", "choices.0.finish_reason"),
    *("candidates.0.content.parts", "candidates.0.finishReason"),
)
_PROVIDERS_OWN = {"choices", "candidates", "stopReason", "done", "generation_id"}


def fits(entry: Record) -> bool:
    return bool(is_batch_row(entry) and "custom_id" in entry) or any(_sides(entry))


def read(entries: Iterator[Row]) -> Iterator[Row]:
    seen: Counter[str] = Counter()
    for number, entry in _paired(entries):
        (request, reply), key = _sides(entry), _batch_key(entry)
        # A transcript that is already whole stays exactly as it was written.
        whole = request is entry and "messages" in entry and not _SYSTEM & entry.keys()
        if is_batch_row(entry) and (batch_failure(entry) or not request):
            entry["messages"] = None
        elif reply or (request and not whole):
            sent, said = call(request, reply)
            if request is entry and said and _ends_with(sent, said):  # as in trueup's own exports
                said = []
            entry["messages"] = sent + said
        if key:
            entry["id"] = entry.pop(key)  # a batch's own `id` differs at every run
        elif field(entry, "id") is None and isinstance(reply, dict) and "id" in reply:
            entry["id"] = reply["id"]
        elif not any(key.strip().lower() == "id" for key in entry):
            # A line number would pair unrelated items in two runs.
            entry["id"] = numbered(f"{CONTENT_ID}{digest(entry.get('messages'))}", seen)
        yield number, entry


def _ends_with(chat: list[Record], end: list[Record]) -> bool:
    return list(map(compared, chat[-len(end) :])) == list(map(compared, end))


def _paired(entries: Iterator[Row]) -> Iterator[Row]:
    """A batch's requests and results are separate lines with one id. Each pair becomes one."""
    waiting: dict[str, Row] = {}
    paired = False
    for number, entry in entries:
        key = _batch_key(entry)
        if not key or (_is_batch_result(entry) and _request(entry)):
            yield number, entry
        elif (other := waiting.pop(text(entry[key]), None)) is None:
            waiting[text(entry[key])] = number, entry
        elif _is_batch_result(entry) == _is_batch_result(other[1]):  # the same id twice
            yield other
            waiting[text(entry[key])] = number, entry
        else:
            paired = True
            yield number, other[1] | entry
    for number, entry in waiting.values():
        missing = paired and not _is_batch_result(entry)
        yield number, entry | ({"response": None, "error": "it has no result"} if missing else {})


def _batch_key(entry: Record) -> str | None:
    if (
        "key" in entry
        and "id" not in entry
        and entry.keys() <= {"key", "request", "response", "error"}
    ):
        return "key"  # Gemini
    return next((key for key in ("custom_id", "recordId") if key in entry), None)


def _is_batch_result(entry: Mapping[str, Any]) -> bool:
    return bool(entry.keys() & {*_REPLIES, "error"})


def is_batch_row(entry: Mapping[str, Any]) -> bool:
    """Whether this is a batch's result, before or after its id is renamed."""
    if entry.keys() & {"custom_id", "recordId"}:
        return _is_batch_result(entry)
    renamed = "id" in entry and entry.get("messages", ()) is None and "scores" not in entry
    return (renamed or _batch_key(dict(entry)) is not None) and _is_batch_result(entry)


def batch_failure(entry: Mapping[str, Any]) -> Any:
    """Why a batch's request has no reply, if it failed."""
    places = (
        "error",
        "response.body.error",
        "response.error",
        "result.error.error",
        "result.error",
    )
    for place in places:
        if error := field(entry, place):
            return field(entry, f"{place}.message") or error
    outcome = field(entry, "result.type")
    return outcome if outcome in ("errored", "expired", "canceled") else None


def _sides(entry: Record) -> tuple[Any, Any]:
    """The request and the reply in a line. None for one that it does not hold."""
    request = _request(entry)
    reply = _providers_reply(entry)
    if request is entry:
        return request, reply or _reply_column(entry)
    if request:
        return request, reply or _any_reply(entry)
    if reply:
        own = (reply is entry or entry.keys() & _SYSTEM) and request_messages(entry)
        request = entry if own else first(entry, *_REQUESTS, "messages", *_PROMPTS)
    return request, reply


def _request(entry: Record) -> Any:
    for key in (
        "messages",
        "contents",
        *(["input"] if entry.keys() >= {"model", "output"} else []),
    ):
        if isinstance(chat := entry.get(key), list) and (messages(chat[:1]) or messages(chat)):
            return entry
    for _, request in _candidates(entry, _REQUESTS):
        if request_messages(request) or _inside(request, "prompt"):
            return request
    for key, request in _candidates(entry, _LOOSE_REQUESTS):
        shaped = isinstance(request, dict) and request.keys() & {"messages", "contents", "model"}
        logged = _inside(entry[key], "inputBodyJson")  # by Bedrock
        if logged or (shaped and isinstance(entry[key], dict) and request_messages(request)):
            return request
    return None


def _candidates(entry: Record, *groups: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """What each of these keys holds, without what a batch or a log has put around it."""
    for key in (key for keys in groups for key in filter(entry.__contains__, keys)):
        if value := decoded(entry[key]):
            places = ("message", *_BODIES) if key == "result" else _BODIES
            inner = (decoded(_inside(value, place)) for place in places)
            yield key, next((one for one in inner if _is_body(one)), value)


def _is_body(value: Any) -> bool:
    """An agent's own reply may have a field named `body` or `data`, among others."""
    return bool(
        value and (streams.chunks(value) or reply_messages(value) or request_messages(value))
    )


def _providers_reply(entry: Record) -> Any:
    if _is_providers(entry):
        return entry
    for key, reply in _candidates(entry, _REPLIES, _LOOSE_REPLIES, _STREAMS):
        spoken = key in ("response", "result") and _inside(reply, "role") == "assistant"
        if spoken or _is_providers(reply) or streams.chunks(reply):
            return reply
    return None


def _any_reply(entry: Record) -> Any:
    """Beside a request, what stands in a reply's place is the reply, whatever its shape."""
    for _, reply in _candidates(entry, _REPLIES, _LOOSE_REPLIES):
        return reply
    if not _is_batch_result(entry):
        return None
    return {"role": "assistant", "error": first(entry, "error", "status") or NO_REPLY}


def _reply_column(entry: Record) -> list[Record]:
    """The reply that a transcript lacks, from the column beside it."""
    for key, reply in _candidates(entry, _REPLIES, _LOOSE_REPLIES):
        sent, said = call(entry, reply)
        if role(sent[-1]) != "assistant" and (key not in _GRADES or reply_messages(reply)):
            return [message | {COLUMN: key} for message in said]
    return []


def _is_providers(reply: Any) -> bool:
    """Whether this is a reply in a shape that only a model's API gives."""
    if not isinstance(reply, dict):
        return False
    if reply.get("role") == "assistant":
        return "stop_reason" in reply
    if reply.get("object") in ("chat.completion", "response"):
        return True
    own = reply.keys() & _PROVIDERS_OWN
    if own & {"choices", "candidates"}:  # a quiz has choices, too
        return any(field(reply, place) for place in _CHOSEN)
    if own == {"done"}:
        return reply.keys() >= {"model", "created_at"} and bool(reply_messages(reply))
    return bool(own and reply_messages(reply)) and "messages" not in reply


def _inside(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None
