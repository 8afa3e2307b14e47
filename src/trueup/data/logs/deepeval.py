"""DeepEval's test runs and results. An item is one test case: a single turn or a conversation."""

from collections import Counter
from collections.abc import Iterator

from trueup.data.fields import camel
from trueup.data.logs.calls import tool_result
from trueup.data.logs.scores import by_name, numbered
from trueup.data.messages import Message
from trueup.data.values import Record, Row, first, text

_LISTS = ("testCases", "conversationalTestCases", "testResults")
_METRICS = ("metricsData", "metricsMetadata")
_OF_A_CASE = {"actualOutput", "turns", *_METRICS}
_OWN_COLUMNS = ("input", "actualOutput", "expectedOutput", "context", "retrievalContext")
_LEFT_OUT = {*_METRICS, "turns", "testCases", "trace"}  # they hold the graders' verdicts


def fits(entry: Record) -> bool:
    if _is_case(entry):
        return True
    return any(isinstance(case, dict) and _OF_A_CASE & camel(case).keys() for case in _cases(entry))


def _is_case(entry: Record) -> bool:
    return "success" in entry and bool(camel(entry).keys() & _METRICS)


def _cases(entry: Record) -> list[Record]:
    run = entry.get("testRunData") or entry
    run = camel(run) if isinstance(run, dict) else {}
    return [case for name in _LISTS if isinstance(run.get(name), list) for case in run[name]]


def read(entries: Iterator[Row]) -> Iterator[Row]:
    seen: Counter[str] = Counter()
    number = 0
    for _, entry in entries:
        if not fits(entry):
            raise KeyError("testCases")
        for case in map(camel, [entry] if _is_case(entry) else _cases(entry)):
            number += 1
            name = numbered(text(first(case, "id", "name")) or f"case{number}", seen)
            yield number, _item(case) | {"id": name}


def _item(case: Record) -> Record:
    metrics = map(camel, first(case, *_METRICS) or ())
    scores = by_name((first(one, "name", "metric") or "metric", _verdict(one)) for one in metrics)
    graded = all(score["value"] is not None for score in scores.values())
    turns = map(camel, first(case, "turns", "testCases", "messages") or [case])
    return {
        "id": None,
        **dict.fromkeys(_OWN_COLUMNS),
        **{name: value for name, value in case.items() if name not in _LEFT_OUT},
        "messages": [message for turn in turns for message in _messages(turn)] or None,
        "success": case.get("success") if graded else None,
        "scores": scores,
    }


def _messages(turn: Record) -> list[Message]:
    """One side's turn, or in single test cases and older conversations a question and its reply."""
    used = [{"role": "retrieved", "content": one} for one in turn.get("retrievalContext") or ()]
    for tool in map(camel, turn.get("toolsCalled") or ()):
        call = {"name": tool["name"], "arguments": tool.get("inputParameters")}
        used += [{"role": "assistant", "tool_calls": [call]}, *tool_result(tool.get("output"))]
    if "role" in turn:
        spoken = {"role": turn["role"], "content": turn.get("content")}
        return [spoken, *used] if turn["role"] == "user" else [*used, spoken]
    asked, reply = turn.get("input"), turn.get("actualOutput")
    return [
        *([{"role": "user", "content": asked}] if asked else []),
        *used,
        *([{"role": "assistant", "content": reply}] if reply is not None else []),
    ]


def _verdict(metric: Record) -> Record:
    failed = metric.get("error") or ("score" in metric and metric["score"] is None)
    return {
        "value": None if failed else metric.get("success"),  # DeepEval records an error as a fail
        "score": None if failed else metric.get("score"),
        "reason": metric.get("error") or metric.get("reason"),
        "threshold": metric.get("threshold"),
    }
