"""Label Studio's annotations as labels, whether they came by API or in an export file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from trueup.core.questions import Question
from trueup.core.records import Label
from trueup.data.transcripts import text
from trueup.labeling.choices import offered, pick
from trueup.labeling.form import JOINER, KEY, fields
from trueup.labeling.queues import Collected, Queue, questions_by_task

Json = Mapping[str, Any]


def collect(tasks: Iterable[Json], queues: Iterable[Queue], known: Iterable[Label]) -> Collected:
    """Labels from tasks in the JSON export's shape, oldest first.

    An annotation among the `known` labels that has since been deleted comes back as a skip.
    """
    asked = questions_by_task(queues)
    earlier: dict[str, dict[tuple[str, str], Label]] = defaultdict(dict)
    for label in known:
        earlier[label.task][label.source, label.question] = label
    found = Collected()
    for task in tasks:
        key = task["data"].get(KEY)
        if not isinstance(key, str) or key not in asked:
            found.counts["foreign tasks"] += 1
            continue
        found.counts.update("drafts" for _ in task.get("drafts") or ())
        labels = []
        for annotation in task.get("annotations") or ():
            labels += _labels(key, task, annotation, asked[key], found)
        deleted = list(_deleted(task, earlier[key].values(), {label.source for label in labels}))
        found.counts.update("deleted annotations" for _ in {label.source for label in deleted})
        found.labels.extend(labels + deleted)
    found.labels.sort(key=lambda label: label.at)
    found.count_doubles()
    return found


def from_minimal(row: Json) -> Json:
    """A JSON-MIN row in the JSON export's shape. It has no skips, drafts or editors to give."""
    if not row.get("annotation_id"):
        return {"id": row.get("id"), "data": row}
    result = [
        {"from_name": name, "value": value if isinstance(value, Mapping) else {"text": [value]}}
        for name, given in row.items()
        for value in (given if isinstance(given, list) else [given])
    ]
    kept = {name: row.get(name) for name in ("created_at", "updated_at", "lead_time")}
    annotation = {"id": row["annotation_id"], "completed_by": row["annotator"], "result": result}
    return {"id": row["id"], "data": row, "annotations": [annotation | kept]}


def _labels(
    key: str, task: Json, annotation: Json, questions: Iterable[Question], found: Collected
) -> list[Label]:
    """One label for each question: an answer where there is a clear one, and otherwise a skip."""
    created = _time(annotation["created_at"])
    updated = _time(annotation.get("updated_at") or created)
    # Editing a colleague's annotation leaves their name in `completed_by`.
    user = annotation.get("updated_by") or annotation["completed_by"]
    blank = Label(
        task=key,
        question="",
        annotator=f"user {text(user['id'] if isinstance(user, Mapping) else user)}",
        answer=None,
        # Ids start again on a fresh server, so the time is part of the name.
        source=f"studio {key} {text(task['id'])} {text(annotation['id'])} {created}",
        seconds=annotation.get("lead_time"),
        at=updated,
    )
    given = _given(annotation.get("result") or ())
    cancelled = bool(annotation.get("was_cancelled"))
    labels, events, blanks = [], [], 0
    for question in questions:
        named, choices = fields(question), offered(question)
        chosen = {pick(value.replace(JOINER, ""), choices) for value in given[named.answer]}
        kinds = [pick(kind.replace(JOINER, ""), question.reasons) for kind in given[named.category]]
        choice = next(iter(chosen)) if len(chosen) == 1 else None
        answer = choices[choice] if choice and not cancelled else None
        blanks += not chosen
        if (chosen and not choice) or None in kinds:
            events.append("unknown choices")
        if choice and not answer:
            events.append("skips")
        labels.append(
            replace(
                blank,
                question=question.name,
                answer=answer,
                reason="\n".join(given[named.reason]).strip(),
                category=kinds[0] if answer and kinds else None,
                ambiguous=bool(given[named.ambiguous]),
            )
        )
    if blanks:
        events.append("empty results" if blanks == len(labels) else "partly answered tasks")
    found.counts.update(["skips"] if cancelled else events)
    # The two times are set one after the other, so they differ a little from the start.
    if (datetime.fromisoformat(updated) - datetime.fromisoformat(created)).total_seconds() > 0.05:
        found.counts["edits"] += 1
    return labels


def _given(result: Iterable[object]) -> defaultdict[str, list[str]]:
    """What was chosen or typed in each field. The API stores results of any shape."""
    given = defaultdict(list)
    for part in result:
        if isinstance(part, Mapping) and isinstance(value := part.get("value"), Mapping):
            entered = value.get("choices") or value.get("text") or []
            for entry in entered if isinstance(entered, list) else [entered]:
                given[str(part.get("from_name"))].append(str(entry))
    return given


def _deleted(task: Json, earlier: Iterable[Label], present: set[str]) -> Iterator[Label]:
    """Skips in place of the answers that this very task once held.

    A task that was pushed again, or exported before the answer was given, takes nothing back.
    """
    if not task.get("created_at") or not task.get("updated_at"):
        return
    born, changed = _time(task["created_at"]), _time(task["updated_at"])
    for label in earlier:
        here = label.source.startswith(f"studio {label.task} {text(task['id'])} ")
        gone = here and label.answer is not None and label.source not in present
        if gone and born <= label.source.rpartition(" ")[2] and label.at <= changed:
            yield Label(label.task, label.question, label.annotator, None, label.source, at=changed)


def _time(stamp: str) -> str:
    """One spelling for each instant, which sorts as time does."""
    return datetime.fromisoformat(stamp).astimezone(UTC).isoformat(timespec="microseconds")
