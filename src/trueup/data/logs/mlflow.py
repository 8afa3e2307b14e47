"""MLflow traces, from `Trace.to_json()` or the table of `search_traces()`. An item is one trace."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trueup.data.fields import field
from trueup.data.logs import otel
from trueup.data.logs.calls import unpacked
from trueup.data.logs.graders import StepNames, only_grades
from trueup.data.logs.scores import agreed, label
from trueup.data.logs.steps import transcript
from trueup.data.values import Record, Row, decoded, first

_IDS = ("trace_id", "request_id")
_READ = ("trace", "info", "data", "spans", "assessments", "request_preview", "response_preview")


def fits(entry: Record) -> bool:
    info, data = entry.get("info"), entry.get("data")
    if isinstance(info, dict) and isinstance(data, dict):
        return bool(first(info, *_IDS)) and "spans" in data
    return is_row(entry)


def is_row(entry: Record) -> bool:
    parts = entry.keys() & {"spans", "assessments", "trace_metadata", "request_metadata"}
    return bool(parts and entry.keys() & _IDS) and bool(entry.keys() & {"request", "response"})


def read(entries: Iterator[Row], names: StepNames) -> Iterator[Row]:
    for number, entry in entries:
        row = {name: unpacked(value) for name, value in entry.items()}
        whole = row["trace"] if isinstance(row.get("trace"), dict) else row
        own = (whole.get("info") or {}) | row | (whole.get("data") or {})
        spans = own.get("spans") or []
        steps = [otel.parsed(_with_values(one)).step() for one in spans]
        root: Record = next(
            (one for one in spans if not first(one, "parent_span_id", "parent_id")), {}
        )
        for side, name in (("request", "Inputs"), ("response", "Outputs")):
            own[side] = decoded(own.get(side) or field(root, f"attributes.mlflow.span{name}"))
        chat = transcript(steps, own["request"], own["response"], names)
        if not (key := first(own, *_IDS)):
            raise KeyError("trace_id")
        if chat or not only_grades(steps):
            kept = {name: value for name, value in own.items() if name not in _READ}
            at = first(own, "request_time", "timestamp_ms")
            scores = _assessments(own.get("assessments") or [])
            yield number, {"id": key, **kept, "timestamp": at, "messages": chat, **scores}


def _with_values(span: Record) -> Record:
    """Every attribute is JSON text. UNKNOWN is the kind of a span that was given none."""
    known = {name: _value(value) for name, value in (span.get("attributes") or {}).items()}
    if known.get("mlflow.spanType") == "UNKNOWN":
        del known["mlflow.spanType"]
    return span | {"attributes": [{"key": k, "value": {"jsonValue": v}} for k, v in known.items()]}


def _value(attribute: Any) -> Any:
    return None if attribute == "null" else decoded(attribute)


def _assessments(given: list[Record]) -> Record:
    """One that was overridden is void, but a judge's verdict stands when a person overrules it."""
    overruled = {one.get("overrides") for one in given if _is_persons(one)}
    found: dict[tuple[bool, str], list[Record]] = defaultdict(list)
    expectations = {}
    for one in sorted(given, key=lambda one: str(one.get("create_time"))):
        name = first(one, "assessment_name", "name")
        stands = not _is_persons(one) and one.get("assessment_id", "") in overruled
        if one.get("valid") is False and not stands:
            continue
        if one.get("expectation"):
            expectations[name] = field(one, "expectation.value")
        else:
            found[_is_persons(one), name].append(one)
    scores, labels = {}, {}
    for (person, name), ones in found.items():
        ones = [one for one in ones if not one.get("span_id")] or ones  # the whole trace's first
        if person:
            ones = [*{field(one, "source.source_id"): one for one in ones}.values()]
        values = [field(one, "feedback.value") for one in ones]
        reasons = [one.get("rationale") for one in ones]
        if person:
            labels[name] = label(values, reasons)
        else:
            scores[name] = agreed(values, reasons)
    return {"scores": scores, "labels": labels, "expectations": expectations}


def _is_persons(assessment: Record) -> bool:
    return bool(field(assessment, "source.source_type") == "HUMAN")
