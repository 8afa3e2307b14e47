"""Label Studio's annotations as labels, whether they came by API or in an export file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from trueup.core.questions import Question
from trueup.core.records import Label
from trueup.data.logs.label_studio import authors, is_rejected, is_reviewed, merged, user_id
from trueup.data.transcripts import text
from trueup.labeling.bundles import unbundled
from trueup.labeling.choices import choice_for, offered, pick
from trueup.labeling.form import JOINER, KEY, fields
from trueup.labeling.pairs import as_stored
from trueup.labeling.queues import Collected, Queue, questions_by_task

Json = dict[str, Any]
Versions = Mapping[tuple[str, str], Label]  # by source and question

# An annotation's two times are set one after the other, so they differ a little from the start.
_EDIT_SECONDS = 0.05
PASSED_ON = 1_900_000_019  # the `import_id` of a skip that keeps a second opinion from a person


def collect(
    tasks: Iterable[Json],
    queues: Iterable[Queue],
    known: Iterable[Label],
    users: Mapping[str, str] | None = None,
) -> Collected:
    """Labels from tasks in the JSON export's format, oldest first.

    An annotation among the `known` labels that was deleted since comes back as a skip. `users`
    gives the server's users' names by their number.
    """
    asked = questions_by_task(queues)
    earlier: dict[str, dict[tuple[str, str], Label]] = defaultdict(dict)
    for label in known:
        earlier[label.task][label.source, label.question] = label
    found = Collected()
    copies = defaultdict(list)
    for task in tasks:
        key = task["data"].get(KEY)
        parts = unbundled(key if isinstance(key, str) else "", task | {"data": None})
        if not (own := {key: part for key, part in parts if key in asked}):
            found.counts["foreign tasks"] += 1
        for key, part in own.items():
            copies[key].append(part)  # without its data, since the transcripts may be large
    ours = [(key, task) for key, each in copies.items() for task in merged(each)]
    names = _names(ours, earlier, users or {}, found)
    for key, task in ours:
        if task.get("drafts") or task.get("draft_exists"):
            found.counts["drafts"] += 1
            found.unsaved.append(f"task {text(task.get('id'))}")
        annotations = task.get("annotations") or []
        for annotation, author in zip(annotations, authors(annotations), strict=True):
            if is_passed_on(annotation):
                continue
            blank = _blank(key, task, annotation, names.get(author) or _numbered(author))
            labels, notes, refused = _labels(annotation, blank, asked[key])
            labels = [_after(earlier[key], label, annotation, found.renamed) for label in labels]
            found.labels.extend(labels)
            if any(label.updates(earlier[key].get(label.version)) for label in labels):
                found.counts.update(notes)
                found.refused.extend(
                    f"{value[:20]!r} in task {text(task['id'])}" for value in refused
                )
        deleted = list(_deleted(key, task, earlier[key].values()))
        found.counts.update("deleted annotations" for _ in {label.source for label in deleted})
        found.labels.extend(deleted)
    found.labels.sort(key=lambda label: label.at)
    return found


def is_passed_on(annotation: Json) -> bool:
    return annotation.get("import_id") == PASSED_ON and not annotation.get("result")


def from_minimal(row: Json) -> Json:
    """A JSON-MIN row in the JSON export's format. It holds no skips, drafts or editors."""
    if not row.get("annotation_id"):
        return {"id": row.get("id"), "data": row}
    result = [
        {"from_name": name, "value": value if isinstance(value, Mapping) else {"text": [value]}}
        for name, given in row.items()
        for value in (given if isinstance(given, list) else [given])
    ]
    kept = ("created_at", "updated_at", "lead_time", "reviews", "last_action", "ground_truth")
    annotation = {"id": row["annotation_id"], "completed_by": row["annotator"], "result": result}
    annotation |= {name: row[name] for name in kept if name in row}
    return {"id": row["id"], "data": row, "annotations": [annotation]}


def _numbered(user: str) -> str:
    """What a person is called until their name is known."""
    return f"user {user}"


def _names(
    tasks: list[tuple[str, Json]],
    earlier: Mapping[str, Versions],
    users: Mapping[str, str],
    found: Collected,
) -> dict[str, str]:
    """Users' names by number: from the server, the export, or the labels pulled before.

    A number is renamed only if a label stored under it is on this server: on another, the same
    number is someone else.
    """
    names = dict(users)
    stored: dict[str, Counter[str]] = defaultdict(Counter)
    for key, task in tasks:
        credited = {label.source: label.annotator for label in earlier[key].values()}
        annotations = task.get("annotations") or []
        for annotation, author in zip(annotations, authors(annotations), strict=True):
            for user in (annotation.get("completed_by"), annotation.get("updated_by")):
                if isinstance(user, Mapping) and user.get("email"):
                    names.setdefault(user_id(user), user["email"])
            name = credited.get(_source(key, task, annotation))
            if name == _numbered(author) or (
                name and author == user_id(annotation["completed_by"])
            ):
                stored[author][name] += 1
    for user, counts in stored.items():
        if counts.pop(_numbered(user), 0) and user in names:
            found.renamed[_numbered(user)] = names[user]
        if named := [name for name, _ in counts.most_common() if not name.startswith("user ")]:
            names.setdefault(user, named[0])
    return names


def _source(key: str, task: Json, annotation: Json) -> str:
    """Ids start again on a new server, so the time is part of the name."""
    created = _time(annotation["created_at"])
    return f"studio {key} {text(task['id'])} {text(annotation['id'])} {created}"


def _blank(key: str, task: Json, annotation: Json, annotator: str) -> Label:
    reviews = [each for each in annotation.get("reviews") or () if isinstance(each, Mapping)]
    times = [annotation["created_at"], annotation.get("updated_at")]
    times += [review.get("created_at") for review in reviews]
    return Label(
        task=key,
        question="",
        annotator=annotator,
        answer=None,
        source=_source(key, task, annotation),
        seconds=annotation.get("lead_time"),
        at=max(map(_time, filter(None, times))),
        ground_truth=bool(annotation.get("ground_truth")),
    )


def _labels(
    annotation: Json, blank: Label, questions: Iterable[Question]
) -> tuple[list[Label], list[str], list[str]]:
    """One label for each question, notes on anything unusual, and what was no answer: a skip."""
    given = _given(annotation.get("result") or ())
    rejected = is_rejected(annotation)
    # Skip on a task that was already submitted edits its annotation, and keeps the answers in it.
    skipped = annotation.get("was_cancelled") and not _is_edited(annotation)
    labels, notes, refused, blanks = [], [], [], 0
    for question in questions:
        named, choices = fields(question), offered(question)
        # In the order in which each hides the next on the page.
        entered = given[named.answer] or given[named.score] or given[named.whole]
        chosen = {choice_for(value.replace(JOINER, ""), question) for value in entered}
        kinds = [pick(kind.replace(JOINER, ""), question.reasons) for kind in given[named.category]]
        choice = next(iter(chosen)) if len(chosen) == 1 else None
        answer = choices.get(choice, choice) if choice and not (skipped or rejected) else None
        blanks += not chosen
        refused += [] if choice else entered
        if (chosen and not choice) or None in kinds:
            notes.append("unknown choices")
        reason = "" if rejected else "\n".join(given[named.reason]).strip()
        labels.append(
            replace(
                blank,
                question=question.name,
                answer=answer,
                reason=as_stored(question, reason),
                category=kinds[0] if answer and kinds else None,
                ambiguous=bool(given[named.ambiguous]) and not rejected,
            )
        )
    if rejected:
        return labels, ["rejected annotations"], []
    if blanks:
        notes.append("empty results" if blanks == len(labels) else "partly answered tasks")
    return (labels, [], []) if annotation.get("was_cancelled") else (labels, notes, refused)


def _is_edited(annotation: Json) -> bool:
    created = datetime.fromisoformat(annotation["created_at"])
    updated = datetime.fromisoformat(annotation.get("updated_at") or annotation["created_at"])
    return (updated - created).total_seconds() > _EDIT_SECONDS and not is_reviewed(annotation)


def _after(earlier: Versions, label: Label, annotation: Json, renamed: Mapping[str, str]) -> Label:
    """The label, given the version of it that was pulled before."""
    if (before := earlier.get(label.version)) is None:
        return label
    if "ground_truth" not in annotation:  # JSON-MIN leaves it out
        label = replace(label, ground_truth=before.ground_truth)
    if is_reviewed(annotation):
        return label
    if annotation.get("was_cancelled") and before.answer is not None:
        label = replace(before, reason=label.reason or before.reason, at=label.at)
    if label.answer == before.answer:  # only a changed answer is credited to its editor
        label = replace(label, annotator=renamed.get(before.annotator, before.annotator))
    return label


def _given(result: Iterable[object]) -> defaultdict[str, list[str]]:
    """What was chosen or typed in each field. The API stores results of any shape."""
    given = defaultdict(list)
    for part in result:
        if isinstance(part, Mapping) and isinstance(value := part.get("value"), Mapping):
            entered = value.get("choices") or value.get("text") or value.get("number")
            entered = [] if entered is None else entered
            for entry in entered if isinstance(entered, list) else [entered]:
                given[str(part.get("from_name"))].append(str(entry))
    return given


def _deleted(key: str, task: Json, earlier: Iterable[Label]) -> Iterator[Label]:
    """Skips in place of the answers that were deleted from this task.

    A task that was pushed again, or exported before the answer was given, deletes nothing.
    """
    if not task.get("created_at") or not task.get("updated_at"):
        return
    created, changed = _time(task["created_at"]), _time(task["updated_at"])
    present = {_source(key, task, annotation) for annotation in task.get("annotations") or ()}
    for label in earlier:
        here = label.source.startswith(f"studio {key} {text(task['id'])} ")
        gone = here and label.answer is not None and label.source not in present
        if gone and created <= label.source.rpartition(" ")[2] and label.at <= changed:
            yield Label(key, label.question, label.annotator, None, label.source, at=changed)


def _time(stamp: str) -> str:
    """One spelling for each instant, which sorts in time order."""
    return datetime.fromisoformat(stamp).astimezone(UTC).isoformat(timespec="microseconds")
