"""Any Label Studio project's export, as JSON or JSON-MIN. An item is one task.

Each control's settled answer is a column under the control's name: the mean of ratings and
numbers, or else the majority. Where people differ, `NAME.votes` lists their answers.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from statistics import fmean
from typing import Any

from trueup.core.records import SKIPPED
from trueup.data.logs.scores import agreed, majority
from trueup.data.values import Record, Row, embedded, text

VOTES = ".votes"
_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_VALUES = ("choices", "rating", "number", "text", "taxonomy", "datetime", "selected")
_NUMERIC = ("rating", "number")
_REVIEWS = ("accepted", "rejected", "fixed_and_accepted", "deleted_review")  # as `last_action`
_REVIEW_DELAY = timedelta(seconds=2)  # a review saves its annotation too, within this time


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
    copies = defaultdict(list)
    for number, task in tasks:
        data = task["data"]
        copies[text(data.get("id", task.get("id", number))), text(data)].append((number, task))
    for found in copies.values():
        number, snapshots = found[0][0], merged([task for _, task in found])
        task = snapshots[0] | {
            name: [entry for each in snapshots for entry in each.get(name) or ()]
            for name in ("annotations", "predictions")
        }
        data = task["data"]
        item = {"id": task.get("id", number)} | data
        if hidden := {name: data[name] for name in controls if name in data}:
            item["data"] = hidden  # what was shown must not pass for what was answered
        given = _latest(task["annotations"])
        marked = _latest([each for each in task["annotations"] if each.get("ground_truth")])
        for name, kind in controls.items():
            answers = [each[name] for each in marked if name in each]
            answers = answers or [each[name] for each in given if name in each]
            if kind == "textarea":
                item[name] = "\n".join(dict.fromkeys(map(text, answers))) or None
            elif answers:
                item |= _settled(name, answers, kind in _NUMERIC)
            else:
                passed = task.get("annotations") or int(task.get("cancelled_annotations") or 0)
                item[name] = SKIPPED if passed else None
        if versions:
            item["scores"] = _scores(task, len(versions) > 1)
        yield number, item


def _settled(name: str, answers: list[Any], numeric: bool) -> Record:
    if len(set(map(text, answers))) == 1:
        return {name: answers[0]}
    averaged = numeric and all(isinstance(answer, int | float) for answer in answers)
    return {name: fmean(answers) if averaged else majority(answers), name + VOTES: answers}


def merged(tasks: Sequence[Record]) -> list[Record]:
    """Each task once. An export joined from several may hold older snapshots of a task."""
    snapshots = defaultdict(list)
    for place, task in enumerate(tasks):
        # A new server starts its ids again.
        snapshots[text([task.get("id", [place]), task.get("created_at")])].append(task)
    return [found[0] if len(found) == 1 else _newest(found) for found in snapshots.values()]


def _newest(snapshots: list[Record]) -> Record:
    """The latest version of each annotation, unless a newer snapshot shows it deleted."""
    newest = max(snapshots, key=_time)
    latest: dict[str, Record] = {}
    present = set()
    for task in snapshots:
        for annotation in task.get("annotations") or ():
            key = text(annotation.get("id", annotation))
            versions = (latest.get(key, annotation), annotation)
            latest[key] = max(versions, key=lambda each: (_time(each), is_reviewed(each)))
            if _time(task) == _time(newest) or not task.get("updated_at"):
                present.add(key)
    return newest | {"annotations": [each for key, each in latest.items() if key in present]}


def user_id(user: object) -> str:
    return text(user["id"] if isinstance(user, dict) else user)


def authors(annotations: Sequence[Record]) -> list[str]:
    """The user who gave each annotation's answers: its last editor, but never a reviewer.

    Someone who saved several different answers on one task, or several other people's, was
    reviewing them.
    """
    editors = [user_id(each.get("updated_by")) for each in annotations]
    saved = defaultdict(set)
    edited: dict[str, set[str]] = defaultdict(set)
    for editor, annotation in zip(editors, annotations, strict=True):
        if not annotation.get("was_cancelled"):
            saved[editor].add(_choices(annotation))
            edited[editor] |= {user_id(annotation.get("completed_by"))} - {editor}
    reviewers = {editor for editor in editors if len(saved[editor]) > 1 or len(edited[editor]) > 1}
    return [
        editor
        if editor and editor not in reviewers and not is_reviewed(annotation)
        else user_id(annotation.get("completed_by")) or editor or f"#{place}"
        for place, (editor, annotation) in enumerate(zip(editors, annotations, strict=True))
    ]


def _choices(annotation: Record) -> frozenset[str]:
    parts = (part for part in _parts(annotation.get("result")) if part.get("type") != "textarea")
    return frozenset(text([part["from_name"], part.get("value")]) for part in parts)


def is_reviewed(annotation: Record) -> bool:
    """Whether a reviewer in Label Studio Enterprise has accepted or rejected it."""
    return annotation.get("last_action") in _REVIEWS or bool(_reviews(annotation))


def is_rejected(annotation: Record) -> bool:
    """Whether its latest review rejected it, and nobody has corrected it since."""
    action, reviews = annotation.get("last_action"), _reviews(annotation)
    if action in _REVIEWS or not reviews:
        return action == "rejected"
    review = max(reversed(reviews), key=lambda each: (_time(each), each.get("id") or 0))
    later = review.get("created_at") and _time(annotation) - _time(review) > _REVIEW_DELAY
    return review["accepted"] is False and not (action == "updated" or later)


def _reviews(annotation: Record) -> list[Record]:
    found = annotation.get("reviews")
    listed = found if isinstance(found, list) else []
    return [review for review in listed if isinstance(review, dict) and "accepted" in review]


def _latest(annotations: list[Record]) -> list[Record]:
    """Each annotator's latest answers. Those in a skipped or rejected annotation do not count."""
    by_person: dict[str, Record] = defaultdict(dict)
    ordered = sorted(annotations, key=_order)
    for person, annotation in zip(authors(ordered), ordered, strict=True):
        if not (annotation.get("was_cancelled") or is_rejected(annotation)):
            by_person[person] |= _answers(annotation["result"])
    return list(by_person.values())


def _order(annotation: Record) -> tuple[datetime, str]:
    """By time or, where a spreadsheet has changed its format, by its text."""
    return _time(annotation), text(annotation.get("updated_at") or annotation.get("created_at"))


def _time(entry: Record) -> datetime:
    """When a task, annotation or review last changed. Without a time, it is the oldest."""
    try:
        time = datetime.fromisoformat(entry.get("updated_at") or entry.get("created_at") or "")
    except (TypeError, ValueError):
        time = datetime.min
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _parts(result: Any) -> list[Record]:
    parts = (part for part in result or () if isinstance(part, dict))
    return [part for part in parts if "from_name" in part]  # relations have no control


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
        for _, row in sorted(found, key=lambda numbered: _order(numbered[1])):
            cells = {name: embedded(v) if _is_numeric(v) else v for name, v in row.items()}
            given = {k: v for k, v in cells.items() if k not in _BOOKKEEPING}
            by_person[text(row["annotator"])] |= {
                name: v for name, v in given.items() if _minimal_answer(v) is not None
            }
        people = by_person.values()
        item: Record = {}
        for name in dict.fromkeys(name for cells in people for name in cells):
            values = [cells[name] for cells in people if name in cells]
            item |= _settled(name, [*map(_minimal_answer, values)], all(map(_is_numeric, values)))
        yield found[0][0], item


def _is_numeric(value: Any) -> bool:
    """Whether it is a rating or number, in JSON-MIN or in a CSV cell."""
    return text(value).startswith(tuple(f'[{{"{kind}":' for kind in _NUMERIC))


def _minimal_answer(value: Any) -> Any:
    only = value[0] if isinstance(value, list) and len(value) == 1 else value
    wrapped = isinstance(only, dict) and len(only) == 1 and next(iter(only)) in _VALUES
    return _answer(only) if wrapped else value
