"""LangSmith runs, as listed, bulk-exported or sent in. An item is one trace."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trueup.data.fields import field
from trueup.data.logs.graders import StepNames, only_grades
from trueup.data.logs.scores import agreed, label
from trueup.data.logs.steps import transcript
from trueup.data.logs.tree import Step, kind_of, moment
from trueup.data.values import Record, Row, embedded, first


def fits(entry: Record) -> bool:
    run = field(entry, "post.0") or entry
    if not isinstance(run, dict):
        return False
    traced = run.keys() & {"trace_id", "parent_run_id", "parent_run_ids", "start_time"}
    return "dotted_order" in run or bool(traced and run.keys() >= {"run_type", "inputs"})


def read(entries: Iterator[Row], names: StepNames) -> Iterator[Row]:
    runs: dict[str, Record] = defaultdict(dict)
    feedback = defaultdict(list)
    for _, entry in entries:
        if "key" in entry and "run_type" not in entry:  # from `list_feedback`
            feedback[entry["run_id"]].append(entry)
            continue
        for run in [*entry.get("post", ()), *entry.get("patch", ())] or [entry]:
            _gather(run, runs)
    traces = defaultdict(list)
    for key, run in runs.items():
        traces[run.get("trace_id") or _root(key, runs)].append(run)
    items = (_item(key, found, names, feedback) for key, found in traces.items())
    yield from enumerate(filter(None, items), 1)


def _gather(run: Record, runs: dict[str, Record]) -> None:
    """A run may come in two halves: its inputs when it starts, and its outputs when it ends."""
    key = run.get("run_id") or run["id"]
    runs[key] |= {name: embedded(value) for name, value in run.items() if value is not None}
    if above := runs[key].get("parent_run_ids"):  # from the root down
        runs[key].setdefault("parent_run_id", above[-1])
    for child in run.get("child_runs") or ():
        _gather(child | {"parent_run_id": key}, runs)


def _root(key: str, runs: dict[str, Record]) -> str:
    seen = set()
    while key not in seen and (parent := runs.get(key, {}).get("parent_run_id")):
        seen.add(key)
        key = parent
    return key


def _step(run: Record) -> Step:
    grades = run.get("session_name") == "evaluators"  # the project that graders' runs go to
    return Step(
        id=run.get("run_id") or run["id"],
        parent=run.get("parent_run_id"),
        kind="grader" if grades else kind_of(run.get("run_type")),
        name=run.get("name") or "",
        start=moment(run.get("start_time")),
        input=run.get("inputs"),
        output=run.get("outputs"),
        error=run.get("error"),
    )


def _item(
    key: str, runs: list[Record], names: StepNames, listed: dict[str, list[Record]]
) -> Record | None:
    runs.sort(key=lambda run: (bool(run.get("parent_run_id")), str(run.get("start_time"))))
    root = runs[0]
    if only_grades(steps := list(map(_step, runs))):
        return None
    feedback = defaultdict(list)
    for run in runs:
        for name, stats in (run.get("feedback_stats") or {}).items():
            if run is root or name not in root.get("feedback_stats", {}):
                feedback[name].append(stats)
    scores = {name: _verdict(found) for name, found in feedback.items()}
    labels: Record = {}
    given = [one for run in runs for one in listed.get(run.get("run_id") or run["id"], ())]
    for name in dict.fromkeys(one["key"] for one in given):
        scores.pop(name, None)  # the summary mixes people's answers with graders'
        for person, found, combine in ((False, scores, agreed), (True, labels, label)):
            if own := [one for one in given if one["key"] == name and _is_persons(one) == person]:
                values = [first(one, "value", "score") for one in own]
                found[name] = combine(values, [one.get("comment") for one in own])
    return {
        "id": key,
        "name": root.get("name"),
        "timestamp": root.get("start_time"),
        "example": root.get("reference_example_id"),
        "tags": root.get("tags"),
        "input": root.get("inputs"),
        "output": root.get("outputs"),
        "messages": transcript(steps, None, None, names),
        "scores": scores,
        **({"labels": labels} if labels else {}),
        "metadata": field(root, "extra.metadata") or root.get("metadata"),
        "error": root.get("error"),
    }


def _is_persons(feedback: Record) -> bool:
    return bool(field(feedback, "feedback_source.type") == "app")


def _verdict(feedback: list[Record]) -> Record:
    values = [value for stats in feedback for value in _values(stats)]
    reasons = (comment for stats in feedback for comment in stats.get("comments") or ())
    return agreed(values, reasons) | {"score": feedback[0].get("avg")}


def _values(stats: Record) -> list[Any]:
    """Only a summary is exported, and a mean of differing verdicts is nobody's verdict."""
    if (stats.get("errors") or 0) >= (stats.get("n") or 1):  # the grader failed every time
        return []
    if stats.get("values"):
        return list(stats["values"])
    if stats.get("n", 1) == 1 or stats.get("stdev") == 0:
        return [stats.get("avg")]
    return [stats.get("min"), stats.get("max")]
