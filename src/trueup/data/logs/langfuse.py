"""Langfuse traces, observations and scores, from the UI, the API or blob storage.

An item is one trace.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from trueup.data.fields import camel, snake
from trueup.data.logs.graders import StepNames, only_grades
from trueup.data.logs.scores import agreed, label
from trueup.data.logs.steps import transcript
from trueup.data.logs.tree import Step, kind_of, moment
from trueup.data.values import Record, Row, decoded

_TYPES = (
    *("GENERATION", "SPAN", "EVENT", "AGENT", "TOOL"),
    *("CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
)
_KEPT = ("name", "timestamp", "userId", "sessionId", "environment", "release", "version", "tags")
_CAMEL = (
    *("traceId", "startTime", "parentObservationId", "observationId", "dataType", "stringValue"),
    *("authorUserId", "userId", "sessionId", "statusMessage", "traceName", "traceTags"),
)
_JUDGES = "langfuse-llm-as-a-judge"  # the environment of the calls that Langfuse's graders make
_LISTS = ("tags", "traceTags", "observations", "scores", "input", "output", "toolCallNames")


@dataclass
class _Trace:
    own: Record = field(default_factory=dict)
    observations: dict[str, Record] = field(default_factory=dict)
    scores: list[Record] = field(default_factory=list)


def fits(entry: Record) -> bool:
    inner = entry.get("observations")
    first = inner[0] if isinstance(inner, list) and inner else None
    return _is_trace(entry) or _is_trace(entry.get("trace")) or is_part(first or entry)


def is_part(entry: Any) -> bool:
    """Whether this is one of the many rows that make up a trace."""
    return _is_observation(entry) or _is_score(entry)


def spelled(header: str) -> str:
    """A table's header as Langfuse spells it, whatever its case."""
    joined = snake(header).replace("_", "")
    return next((name for name in _CAMEL if name.lower() == joined), snake(header))


def _is_score(entry: Any) -> bool:
    if not isinstance(entry, dict) or entry.get("source") not in ("API", "ANNOTATION", "EVAL"):
        return False
    columns = _camel(entry).keys()
    return columns >= {"dataType", "name", "value"} and bool(columns & {"traceId", "subject"})


def _is_trace(entry: Any) -> bool:
    if not isinstance(entry, dict) or not entry.keys() >= {"id", "timestamp"}:
        return False
    return "htmlPath" in entry or entry.keys() >= {"bookmarked", "public"}


def _is_observation(entry: Any) -> bool:
    if not isinstance(entry, dict) or entry.get("type") not in _TYPES:
        return False
    return entry.keys() >= {"traceId", "startTime"} or entry.keys() >= {"trace_id", "start_time"}


def read(entries: Iterator[Row], names: StepNames) -> Iterator[Row]:
    traces: dict[str, _Trace] = defaultdict(_Trace)
    for _, entry in entries:
        _gather(_camel(entry), traces)
    owners = {step: trace for trace in traces.values() for step in trace.observations}
    for score in traces.pop("", _Trace()).scores:  # it may name only its observation
        owners.get(score.get("observationId", ""), _Trace()).scores.append(score)
    found = [item for key, trace in traces.items() if (item := _item(key, trace, names))]
    # Scores are also exported in a file of their own. Those of a whole session name no trace.
    scored = ({"id": key, **_scores(trace)} for key, trace in traces.items() if trace.scores)
    yield from enumerate(found or scored, 1)


def _camel(entry: Record) -> Record:
    """Blob storage spells in snake case what the API spells in camel case."""
    if not entry.keys() & {"project_id", "trace_id", "data_type"}:
        return entry
    return camel(entry)


def _gather(entry: Record, traces: dict[str, _Trace]) -> None:
    if "dataType" in entry:
        score = entry | _subject(entry.get("subject") or {})
        traces[score.get("traceId") or ""].scores.append(score)
        return
    if _is_observation(entry):
        key = entry["traceId"]
        traces[key].observations[entry["id"]] = entry
    elif "trace" in entry or "id" not in entry:  # a download, which holds the three side by side
        if "trace" in entry:
            _gather(entry["trace"], traces)
        key = entry["trace"]["id"] if "trace" in entry else entry["observations"][0]["traceId"]
    else:
        key = entry["id"]
        traces[key].own = entry
    for observation in entry.get("observations") or ():
        if isinstance(observation, dict):  # the API's lists hold only ids
            traces[key].observations[observation["id"]] = _camel(observation)
    if isinstance(entry.get("scores"), list):
        traces[key].scores += [
            _camel(score) for score in entry["scores"] if isinstance(score, dict)
        ]
    for name, values in entry.items():  # a table's export has a column for each score
        if isinstance(values, list) and name not in _LISTS:
            scalars = [value for value in values if isinstance(value, str | float | int)]
            about = entry["id"] if _is_observation(entry) else None
            traces[key].scores += [
                {"name": name, "value": value, "observationId": about} for value in scalars
            ]


def _subject(subject: Record) -> Record:
    """What a score is about, from version 3 of the API, in the earlier versions' names."""
    if subject.get("kind") == "observation":
        return {"traceId": _camel(subject).get("traceId"), "observationId": subject["id"]}
    return {"traceId": subject["id"]} if subject.get("kind") == "trace" else {}


def _step(observation: Record) -> Step:
    failed = observation.get("level") == "ERROR"
    return Step(
        id=observation["id"],
        parent=observation.get("parentObservationId"),
        kind=kind_of(observation["type"]),
        name=(observation.get("name") or "").removeprefix("execute_tool "),
        start=moment(observation["startTime"]),
        input=observation.get("input"),
        output=observation.get("output"),
        error=observation.get("statusMessage") if failed else None,
        untyped=observation["type"] == "SPAN",
    )


def _item(key: str, trace: _Trace, names: StepNames) -> Record | None:
    """None for a trace of which only scores are known, and for a grader's own trace."""
    if not trace.own and not trace.observations:
        return None
    ordered = sorted(trace.observations.values(), key=lambda one: moment(one["startTime"]))
    root = next((one for one in ordered if not one.get("parentObservationId")), {})
    enriched = {"name": root.get("traceName") or root.get("name")}
    enriched["timestamp"] = root.get("startTime")
    own = root | enriched | {name: value for name, value in trace.own.items() if value is not None}
    steps = list(map(_step, ordered))
    chat = transcript(steps, trace.own.get("input"), trace.own.get("output"), names)
    if own.get("environment") == _JUDGES or (only_grades(steps) and not chat):
        return None
    return {
        "id": key,
        **{name: own.get(name) for name in _KEPT},
        **{name: decoded(own.get(name)) for name in ("input", "output", "metadata")},
        "messages": chat,
        **_scores(trace),
    }


def _scores(trace: _Trace) -> Record:
    people = [score for score in trace.scores if score.get("source") == "ANNOTATION"]
    judges = [score for score in trace.scores if score.get("source") != "ANNOTATION"]
    return {
        "scores": {name: _verdict(scores) for name, scores in _by_name(judges).items()},
        "labels": {name: _label(scores) for name, scores in _by_name(people).items()},
    }


def _by_name(scores: list[Record]) -> dict[str, list[Record]]:
    """The scores of each name: those of the whole trace, if it has any, and else its steps'."""
    named = defaultdict(list)
    for score in scores:
        named[score["name"]].append(score)
    return {
        name: [score for score in found if not score.get("observationId")] or found
        for name, found in named.items()
    }


def _value(score: Record) -> Any:
    worded = score.get("dataType") in ("CATEGORICAL", "TEXT") and score.get("stringValue")
    return worded or score.get("value")


def _verdict(scores: list[Record]) -> Record:
    return agreed([_value(score) for score in scores], (score.get("comment") for score in scores))


def _label(scores: list[Record]) -> Record:
    ordered = sorted(scores, key=lambda score: str(score.get("timestamp")))
    latest = {(s.get("authorUserId") or s.get("id"), s.get("observationId")): s for s in ordered}
    return label([*map(_value, latest.values())], (s.get("comment") for s in latest.values()))
