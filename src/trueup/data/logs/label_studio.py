"""Any Label Studio project's export, as JSON or JSON-MIN. An item is one task.

Each control's settled answer is a column under the control's name.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trueup.core.records import SKIPPED
from trueup.data.logs.scores import agreed, majority
from trueup.data.transcripts import text
from trueup.data.values import Record, Row

_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_VALUES = ("choices", "rating", "number", "text", "taxonomy", "datetime", "selected")


def fits(entry: Record) -> bool:
    full = isinstance(entry.get("data"), dict) and entry.keys() & {"annotations", "predictions"}
    return bool(full) or entry.keys() >= {"id", "annotator", "annotation_id", "lead_time"}


def read(entries: Iterator[Row]) -> Iterator[Row]:
    rows = list(entries)
    yield from _minimal(rows) if "annotation_id" in rows[0][1] else _full(rows)


def _full(tasks: list[Row]) -> Iterator[Row]:
    annotations = (a for _, task in tasks for a in task.get("annotations") or ())
    controls = {
        part["from_name"]: part.get("type") for a in annotations for part in _parts(a["result"])
    }
    versions = {p.get("model_version") for _, task in tasks for p in _predictions(task)}
    for number, task in tasks:
        data = task["data"]
        item = {"id": task.get("id", number)} | data
        if hidden := {name: data[name] for name in controls if name in data}:
            item["data"] = hidden  # what was shown must not pass for what was answered
        given = _latest(task.get("annotations") or [])
        for name, kind in controls.items():
            answers = [answers[name] for answers in given if name in answers]
            if kind == "textarea":
                item[name] = "\n".join(dict.fromkeys(map(text, answers))) or None
            else:
                passed = task.get("annotations") or int(task.get("cancelled_annotations") or 0)
                item[name] = majority(answers) if answers else SKIPPED if passed else None
        if versions:
            item["scores"] = _scores(task, len(versions) > 1)
        yield number, item


def _latest(annotations: list[Record]) -> list[Record]:
    """Each annotator's latest answers. A skip can carry an answer, which does not count."""
    by_person: dict[str, Record] = defaultdict(dict)
    for place, annotation in enumerate(sorted(annotations, key=_time)):
        person = annotation.get("updated_by") or annotation.get("completed_by") or f"#{place}"
        if not annotation.get("was_cancelled"):
            person = person["id"] if isinstance(person, dict) else person
            by_person[str(person)] |= _answers(annotation["result"])
    return list(by_person.values())


def _time(annotation: Record) -> str:
    return str(annotation.get("updated_at") or annotation.get("created_at") or "")


def _parts(result: Any) -> list[Record]:
    return [part for part in result or () if "from_name" in part]  # relations have no control


def _answers(result: Any) -> Record:
    values = defaultdict(list)
    for part in _parts(result):
        values[part["from_name"]].append(part["value"])
    answers = {name: _answer(found) for name, found in values.items()}
    return {name: answer for name, answer in answers.items() if answer is not None}


def _answer(value: Any) -> Any:
    """One choice, rating or text as itself, and several as a list. Regions stay as they are."""
    if isinstance(value, dict) and len(value) == 1 and (key := next(iter(value))) in _VALUES:
        value = value[key]
        if key == "choices" and isinstance(value, list):
            value = sorted(value, key=text)
    if isinstance(value, list) and len(value) <= 1:
        return _answer(value[0]) if value else None
    return value


def _predictions(task: Record) -> list[Record]:
    return [found for found in task.get("predictions") or () if isinstance(found, dict)]  # or ids


def _scores(task: Record, by_version: bool) -> Record:
    found = defaultdict(list)
    for prediction in _predictions(task):
        for name, answer in _answers(prediction["result"]).items():
            key = f"{name}.{prediction.get('model_version')}" if by_version else name
            found[key].append((answer, prediction.get("score")))
    return {
        name: agreed([answer for answer, _ in pairs]) | {"score": pairs[-1][1]}
        for name, pairs in found.items()
    }


def _minimal(rows: list[Row]) -> Iterator[Row]:
    """A row is one annotation, with the task's data and the answers side by side."""
    tasks = defaultdict(list)
    for number, row in rows:
        tasks[row["id"]].append((number, row))
    for found in tasks.values():
        by_person: dict[str, Record] = defaultdict(dict)
        for _, row in sorted(found, key=lambda numbered: _time(numbered[1])):
            cells = {
                name: _minimal_answer(v) for name, v in row.items() if name not in _BOOKKEEPING
            }
            by_person[text(row["annotator"])] |= {k: v for k, v in cells.items() if v is not None}
        people = by_person.values()
        names = dict.fromkeys(name for cells in people for name in cells)
        yield found[0][0], {n: majority([c[n] for c in people if n in c]) for n in names}


def _minimal_answer(value: Any) -> Any:
    only = value[0] if isinstance(value, list) and len(value) == 1 else value
    wrapped = isinstance(only, dict) and len(only) == 1 and next(iter(only)) in _VALUES
    return _answer(only) if wrapped else value
