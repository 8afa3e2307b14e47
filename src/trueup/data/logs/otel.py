"""OpenTelemetry GenAI spans and events. An item is one trace.

Messages are in `gen_ai.input.messages` and `gen_ai.output.messages`, in the indexed attributes
`gen_ai.prompt.N.*` and `gen_ai.completion.N.*`, or in one event each.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from trueup.data.logs.calls import Call, call, transcript
from trueup.data.logs.scores import agreed
from trueup.data.transcripts import Message
from trueup.data.values import Record, Row, embedded

_RESOURCES = ("resourceSpans", "batches", "resourceLogs")
_SCOPES = ("scopeSpans", "instrumentationLibrarySpans", "scopeLogs")
_INDEXED = re.compile(r"gen_ai\.(prompt|completion)\.(\d+)\.(?:tool_calls\.(\d+)\.)?(.+)")
_MESSAGE = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_CONTENT = re.compile(r"gen_ai\.(prompt|completion|input\.|output\.messages|system_instr|evaluat)")
_WRAPPERS = ("invoke_agent", "invoke_workflow")


@dataclass
class _Span:
    name: str = ""
    start: str = ""
    parent: str | None = None
    attributes: Record = field(default_factory=dict)
    events: list[tuple[str, Record]] = field(default_factory=list)


def fits(entry: Record) -> bool:
    entry = entry["trace"] if isinstance(entry.get("trace"), dict) else entry
    for resources in map(entry.get, _RESOURCES):
        if isinstance(resources, list) and resources and isinstance(resources[0], dict):
            return any(scopes in resources[0] for scopes in _SCOPES)
    ids = entry["context"] if isinstance(entry.get("context"), dict) else entry
    spanned = ids.keys() >= {"traceId", "spanId"} or ids.keys() >= {"trace_id", "span_id"}
    return spanned and "attributes" in entry


def read(entries: Iterator[Row]) -> Iterator[Row]:
    traces: dict[str, dict[str, _Span]] = defaultdict(lambda: defaultdict(_Span))
    for _, entry in entries:
        for signal in _signals(entry.get("trace") or entry):
            ids = signal.get("context") or signal
            trace, span = (
                ids.get(f"{kind}Id", ids.get(f"{kind}_id")) for kind in ("trace", "span")
            )
            _note(traces[(trace or "").removeprefix("0x")][span or ""], signal)
    # An evaluation made later has no trace, and names the response that it is about.
    spans = [span for key, trace in traces.items() if key for span in trace.values()]
    by_response = {span.attributes.get("gen_ai.response.id"): span for span in spans}
    by_response.pop(None, None)
    for orphan in traces.pop("", {}).values():
        for name, event in orphan.events:
            by_response.get(event.get("gen_ai.response.id"), _Span()).events.append((name, event))
    items = (_item(key, list(trace.values())) for key, trace in traces.items())
    yield from enumerate(filter(None, items), 1)


def _signals(entry: Record) -> Iterator[Record]:
    """The spans and log records in an OTLP message, or the entry itself where it is one."""
    if not any(key in entry for key in _RESOURCES):
        yield entry
    for resource in (found for key in _RESOURCES for found in entry.get(key) or ()):
        for scope in (found for key in _SCOPES for found in resource.get(key) or ()):
            yield from scope.get("spans") or scope.get("logRecords") or ()


def _note(span: _Span, signal: Record) -> None:
    attributes = _attributes(signal)
    start = signal.get("startTimeUnixNano", signal.get("start_time"))
    if start is None:  # a log record
        body = embedded(_value(signal.get("body")))
        name = signal.get("eventName") or signal.get("event_name") or attributes.get("event.name")
        span.events.append((name or "", attributes | (body if isinstance(body, dict) else {})))
        return
    span.name, span.start = signal.get("name", ""), str(start).zfill(20)
    span.parent = signal.get("parentSpanId") or signal.get("parent_id")
    span.attributes = attributes
    span.events += [(event["name"], _attributes(event)) for event in signal.get("events") or ()]


def _attributes(holder: Record) -> Record:
    given = holder.get("attributes") or {}
    return given if isinstance(given, dict) else {a["key"]: _value(a.get("value")) for a in given}


def _value(wrapped: Any) -> Any:
    """OTLP names each value's type, as in {"intValue": "7"}."""
    if not isinstance(wrapped, dict) or len(wrapped) > 1:
        return wrapped
    for kind, value in wrapped.items():
        if kind == "arrayValue":
            return [_value(entry) for entry in value.get("values", ())]
        if kind == "kvlistValue":
            return _attributes({"attributes": value.get("values")})
        if kind == "intValue":
            return int(value)
        return value if kind.endswith("Value") else wrapped
    return None


def _item(key: str, spans: list[_Span]) -> Record | None:
    spans.sort(key=lambda span: span.start)
    attributes = {name: value for span in spans for name, value in span.attributes.items()}
    calls = [(span, _call(span)) for span in spans]
    inner = [
        c for span, c in calls if span.attributes.get("gen_ai.operation.name") not in _WRAPPERS
    ]
    chat = transcript(inner) or transcript(c for _, c in calls)
    if not chat and not any(name.startswith("gen_ai.") for name in attributes):
        return None  # other traffic, such as health checks
    results = defaultdict(list)
    for span in spans:
        for event in (span.attributes, *(event for _, event in span.events)):
            if name := event.get("gen_ai.evaluation.name"):
                results[name].append(event)
    return {
        "id": key,
        "name": next((span.name for span in spans if span.name and not span.parent), None),
        "model": attributes.get("gen_ai.response.model") or attributes.get("gen_ai.request.model"),
        "conversation": attributes.get("gen_ai.conversation.id"),
        "messages": chat,
        "scores": {name: _verdict(found) for name, found in results.items()},
        "attributes": {k: v for k, v in attributes.items() if _kept(k, v)},
    }


def _kept(name: str, value: Any) -> bool:
    """What can serve as a segment. Headers may hold keys, and messages are kept already."""
    return not _CONTENT.match(name) and "header" not in name and len(str(value)) <= 200


def _call(span: _Span) -> Call:
    known = span.attributes.copy()
    sent: list[Message] = []
    said: list[Message] = []
    for name, event in span.events:
        body = embedded(event.get("gen_ai.event.content")) or event
        if role := _MESSAGE.fullmatch(name):
            sent.append(_message(role[1], body))
        elif name == "gen_ai.choice" and not said:
            message = embedded(body.get("message", body))
            said = [_message("assistant", message)]
        elif name != "gen_ai.evaluation.result":
            known |= event
    request = embedded(known.get("gen_ai.input.messages") or known.get("gen_ai.prompt"))
    reply = embedded(known.get("gen_ai.output.messages") or known.get("gen_ai.completion"))
    made = call(
        request or _indexed(known, "prompt") or sent,
        reply or _indexed(known, "completion")[:1] or said,
    )
    if instructions := embedded(known.get("gen_ai.system_instructions")):
        made.sent.insert(0, {"role": "system", "content": instructions})
    return made


def _message(role: str, body: Any) -> Message:
    if not isinstance(body, dict):
        return {"role": role, "content": body}
    calls = {"tool_calls": body["tool_calls"]} if body.get("tool_calls") else {}
    return {"role": body.get("role", role), "content": body.get("content"), **calls}


def _indexed(attributes: Record, side: str) -> list[Message]:
    found: dict[int, Record] = defaultdict(dict)
    calls: dict[int, dict[int, Record]] = defaultdict(lambda: defaultdict(dict))
    for name, value in attributes.items():
        if (parts := _INDEXED.fullmatch(name)) and parts[1] == side:
            message = found[int(parts[2])]
            target = calls[int(parts[2])][int(parts[3])] if parts[3] else message
            target[parts[4].removeprefix("function.")] = value
    chat = []
    for place, message in sorted(found.items()):
        message["tool_calls"] = [made for _, made in sorted(calls[place].items())]
        blocks = embedded(message.get("content"))
        if isinstance(blocks, list) and all(isinstance(b, dict) and "type" in b for b in blocks):
            message["content"] = blocks or message["content"]
        chat.append(_message("user" if side == "prompt" else "assistant", message))
    return chat


def _verdict(events: list[Record]) -> Record:
    def each(name: str) -> list[Any]:
        return [e.get(f"gen_ai.evaluation.{name}") for e in events if not e.get("error.type")]

    labels, numbers = each("score.label"), each("score.value")
    verdict = agreed(labels if any(labels) else numbers, each("explanation"))
    return verdict | {"score": agreed(numbers)["value"]}
