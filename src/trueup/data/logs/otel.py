"""OpenTelemetry spans and events, as OTLP, as an SDK prints them or as Phoenix exports them.

An item is one trace. `spans.py` finds the messages in each span.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trueup.data.fields import field
from trueup.data.logs import openinference
from trueup.data.logs.attributes import attributes, untyped
from trueup.data.logs.calls import unpacked
from trueup.data.logs.graders import StepNames, agents_own, only_grades
from trueup.data.logs.scores import Score, agreed, label
from trueup.data.logs.spans import Span
from trueup.data.logs.steps import transcript
from trueup.data.logs.tree import moment
from trueup.data.values import Record, Row, embedded, first, text

_RESOURCES = ("resourceSpans", "resource_spans", "batches", "resourceLogs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs")
_STARTS = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
_PARENTS = ("parentSpanId", "parent_span_id", "parent_id", "parentId")
_ABOUT_MODELS = ("gen_ai.", "openinference.", "llm.")
_CONTENT = re.compile(
    r"gen_ai\.(prompt|completion|input\.|output\.messages|system_instr|evaluat)|"
    r"llm\.(input_messages|output_messages|prompts|tools)|(input|output)\.value|"
    r"(trace_)?eval\.|annotation\.|retrieval\.documents|embedding\.embeddings"
)


def fits(entry: Record) -> bool:
    entry = entry["trace"] if isinstance(entry.get("trace"), dict) else entry
    for resources in map(entry.get, _RESOURCES):
        if isinstance(resources, list) and resources and isinstance(resources[0], dict):
            return any(scopes in resources[0] for scopes in _SCOPES)
    spans = entry.get("spans")
    span = spans[0] if isinstance(spans, list) and spans and isinstance(spans[0], dict) else entry
    ids = span["context"] if isinstance(span.get("context"), dict) else span
    spanned = ids.keys() >= {"traceId", "spanId"} or ids.keys() >= {"trace_id", "span_id"}
    return (spanned and "attributes" in span) or is_row(span)


def is_row(entry: Record) -> bool:
    """Whether this is a span as a row of Phoenix's data frame, with a column for each attribute."""
    return "context.trace_id" in entry and any(name.startswith("attributes") for name in entry)


def read(entries: Iterator[Row], names: StepNames) -> Iterator[Row]:
    traces: dict[str, dict[str, Span]] = defaultdict(lambda: defaultdict(Span))
    annotations = []
    for number, entry in entries:
        if "annotator_kind" in entry and not fits(entry):  # Phoenix lists them apart
            annotations.append(entry)
            continue
        for signal in _signals(entry.get("trace") or entry):
            ids = signal["context"] if isinstance(signal.get("context"), dict) else signal
            trace, span = (
                _id(first(ids, f"{kind}Id", f"{kind}_id", f"context.{kind}_id"))
                for kind in ("trace", "span")
            )
            if not trace and not signal.keys() & {"body", "eventName", "attributes"}:
                raise KeyError("trace_id")
            span = span or f"row {number}"
            _note(traces[trace][span], span, signal)
    # An evaluation made later has no trace, and names the response that it is about.
    spans = [span for key, trace in traces.items() if key for span in trace.values()]
    owners = {span.id: span for span in spans}
    owners |= {key: next(iter(trace.values())) for key, trace in traces.items()}
    for one in annotations:
        if owner := owners.get(_id(first(one, "span_id", "trace_id"))):
            owner.scores += openinference.scores({"annotations": [one]}, {})
    by_response = {span.attributes.get("gen_ai.response.id"): span for span in spans}
    by_response.pop(None, None)
    for orphan in traces.pop("", {}).values():
        for name, event in orphan.events:
            by_response.get(event.get("gen_ai.response.id"), Span()).events.append((name, event))
    items = (_item(key, list(trace.values()), names) for key, trace in traces.items())
    yield from enumerate(filter(None, items), 1)


def parsed(entry: Record) -> Span:
    """A span that another tool's log holds in this form."""
    _note(span := Span(), _id(entry.get("span_id") or field(entry, "context.span_id")), entry)
    return span


def _id(value: Any) -> str:
    return text(value).removeprefix("0x")


def _signals(entry: Record) -> Iterator[Record]:
    """The spans and log records in an OTLP message or a trace, or the entry itself."""
    if isinstance(spans := entry.get("spans"), list):
        own = entry.get("annotations") or []  # those of the whole trace go with one of its spans
        for span in spans:
            yield span | {"annotations": [*own, *(span.get("annotations") or ())]}
            own = []
    elif not any(key in entry for key in _RESOURCES):
        yield entry
    for resource in (found for key in _RESOURCES for found in entry.get(key) or ()):
        for scope in (found for key in _SCOPES for found in resource.get(key) or ()):
            yield from scope.get("spans") or scope.get("logRecords") or ()


def _note(span: Span, id: str, signal: Record) -> None:
    """Add what a span's own entry, or a log record about it, says."""
    own = unpacked(signal.get("attributes"))
    if is_row(signal):
        columns = {name: value for name, value in signal.items() if name.startswith("attributes.")}
        own = (own or {}) | {k.removeprefix("attributes."): _cell(v) for k, v in columns.items()}
    known = attributes({"attributes": own})
    span.id = id
    if not signal.keys() & {*_STARTS, "name"} or "body" in signal:  # a log record
        body = embedded(untyped(signal.get("body")))
        name = first(signal, "eventName", "event_name") or known.get("event.name")
        span.events.append((name or "", known | (body if isinstance(body, dict) else {})))
        return
    span.name, span.start = text(signal.get("name")), moment(first(signal, *_STARTS))
    span.parent = _id(first(signal, *_PARENTS) or field(signal, "parentSpanContext.spanId")) or None
    span.kind, span.attributes = signal.get("span_kind"), known
    status = text(
        signal.get("status_code")
        or field(signal, "status.code")
        or field(signal, "status.status_code")
    )
    if status.endswith(("ERROR", "2")):
        message = field(signal, "status.message") or field(signal, "status.description")
        span.error = signal.get("status_message") or message or "the step failed"
    events = unpacked(signal.get("events"))
    span.events += (
        [(one["name"], attributes(one)) for one in events] if type(events) is list else []
    )
    span.scores += openinference.scores(signal, known)


def _cell(value: Any) -> Any:
    """A data frame keeps some attributes in a dict, which its CSV file has as Python text."""
    return unpacked(value) if isinstance(value, str) and value.startswith("{'") else value


def _item(key: str, spans: list[Span], names: StepNames) -> Record | None:
    spans.sort(key=lambda span: span.start)
    steps = [span.step() for span in spans]
    known = {name: value for span in spans for name, value in span.attributes.items()}
    chat = transcript(steps, None, None, names)
    sets_up = all(span.attributes.get("gen_ai.operation.name") == "create_agent" for span in spans)
    of_models = not sets_up and any(name.startswith(_ABOUT_MODELS) for name in known)
    if only_grades(steps) or not (chat or of_models):
        return None  # a grader's own trace, or other traffic such as health checks
    # What a grader's steps hold would give its verdict away.
    agents = {step.id for step in agents_own(steps)}
    known = {k: v for span in spans if span.id in agents for k, v in span.attributes.items()}
    scores: dict[tuple[bool, str], list[Score]] = defaultdict(list)
    for score in (score for span in spans for score in span.all_scores()):
        scores[score.person, score.name].append(score)
    labels = {name: _label(found) for (person, name), found in scores.items() if person}
    return {
        "id": key,
        "name": next((span.name for span in spans if span.name and not span.parent), None),
        "timestamp": spans[0].start or None,
        "model": first(known, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
        "conversation": first(known, "gen_ai.conversation.id", "session.id"),
        "messages": chat,
        "scores": {name: _verdict(found) for (person, name), found in scores.items() if not person},
        **({"labels": labels} if labels else {}),
        "attributes": {name: value for name, value in known.items() if _kept(name, value)},
    }


def _kept(name: str, value: Any) -> bool:
    """What can serve as a segment. Headers may hold keys, and messages are kept already."""
    return not _CONTENT.match(name) and "header" not in name and len(str(value)) <= 200


def _verdict(scores: list[Score]) -> Record:
    verdict = agreed([score.value for score in scores], (score.reason for score in scores))
    return verdict | {"score": agreed([score.number for score in scores])["value"]}


def _label(scores: list[Score]) -> Record:
    return label([score.value for score in scores], (score.reason for score in scores))
