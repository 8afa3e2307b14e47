"""Labels from a sheet that people have filled in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question, fold
from trueup.core.records import Label
from trueup.data.fields import MISSING, field
from trueup.data.files import read_rows
from trueup.data.transcripts import text
from trueup.labeling.choices import offered, pick
from trueup.labeling.columns import ANNOTATOR, TASK, WANTED, columns
from trueup.labeling.queues import Collected, Queue, questions_by_task

Row = Mapping[str, Any]
Versions = Mapping[tuple[str, str], Label]  # by source and question

_MARKED = ("x", "yes", "y", "1", "ambiguous")
_UNMARKED = (None, "no", "n", "0")


def read_sheet(path: Path, queues: Iterable[Queue], known: Iterable[Label]) -> Collected:
    """A label for each filled answer cell. An empty one has simply not been reached yet."""
    asked = questions_by_task(queues)
    keys = {fold(key): key for key in asked}
    headers = {columns(question).answer for questions in asked.values() for question in questions}
    earlier = {(label.source, label.question): label for label in known}
    rows = list(read_rows(path))
    _require(rows[0][1], TASK, str(path))
    needs_names = any(_cell(row, ANNOTATOR) or _cell(row, WANTED) for _, row in rows)
    seen: dict[tuple[str, str], tuple[int, Label]] = {}
    found = Collected()
    name = None
    for number, row in rows:
        place = f"{path}, row {number}"
        name = fold(field(row, ANNOTATOR)) or name  # it holds for the rows below
        filled = {header for header in headers if _cell(row, header)}
        key = keys.get(fold(field(row, TASK)))
        if key is None and not filled and not _cell(row, TASK).startswith("tx"):
            continue  # a note or a total
        if key is None:
            raise InputError(
                f"{place}: {_cell(row, TASK)[:80]!r} is no task of this study. Restore the row's "
                f"{TASK!r} cell, or pull the sheet in the study that wrote it."
            )
        if filled and needs_names and not name:
            raise InputError(
                f"{place}: say who gave this answer, in the {ANNOTATOR!r} column. A name holds "
                "for the rows below it."
            )
        blank = Label(key, "", name or path.stem, None, _source(key, name))
        for label in _labels(row, asked[key], filled, blank, place, found):
            first, twin = seen.setdefault((label.source, label.question), (number, label))
            if twin != label:
                raise InputError(
                    f"{place}: row {first} labels the same task differently. Delete one of them, "
                    f"or give each person's name in the {ANNOTATOR!r} column."
                )
    for version, (number, label) in seen.items():
        if (before := earlier.get(version)) and _content(before) != _content(label):
            _check_one_author(before, label, f"{path}, row {number}")
            found.counts["edits"] += 1
        found.counts.update(["skips"] if label.answer is None else [])
        found.labels.append(label)
    found.labels.extend(_signed_since(found.labels, earlier))
    found.count_doubles()
    return found


def _source(task: str, name: str | None) -> str:
    """The file's name is no part of it: a sheet saved under another is still the same sheet."""
    return f"sheet {task} {name or ''}".strip()


def _labels(
    row: Row,
    questions: Sequence[Question],
    filled: set[str],
    blank: Label,
    place: str,
    found: Collected,
) -> list[Label]:
    own = {columns(question).answer for question in questions}
    if stray := sorted(filled - own):
        raise InputError(f"{place}: {stray[0]!r} is not asked of this task. Clear that cell.")
    if filled and filled != own:
        found.counts["partly answered tasks"] += 1
    labels = []
    for question in questions:
        named, choices = columns(question), offered(question)
        _require(row, named.answer, place)
        if (choice := _chosen(row, named.answer, choices, place)) is None:
            found.counts.update(["drafts"] if _cell(row, named.reason) else [])
            continue
        mark = fold(field(row, named.ambiguous))
        if mark not in (*_MARKED, *_UNMARKED):
            raise InputError(
                f"{place}: {_cell(row, named.ambiguous)[:80]!r} in {named.ambiguous!r} is neither "
                "yes nor no. Write x to mark the task as ambiguous, or leave the cell empty."
            )
        label = replace(
            blank,
            question=question.name,
            answer=choices[choice],
            reason=_cell(row, named.reason),
            category=_chosen(row, named.category, question.reasons, place),
            ambiguous=mark in _MARKED,
        )
        labels.append(label)
    return labels


def _require(row: Row, header: str, place: str) -> None:
    if field(row, header, MISSING) is MISSING:
        raise InputError(
            f"{place}: there is no column {header!r}, only {', '.join(map(repr, list(row)[:20]))}. "
            "Pull a sheet that `trueup push --sheet` wrote, with its headers, or a JSON export."
        )


def _chosen(row: Row, header: str, choices: Iterable[str], place: str) -> str | None:
    if not (given := _cell(row, header)):
        return None
    if (choice := pick(given, choices)) is None:
        shown = given[:80]
        raise InputError(
            f"{place}: {shown!r} is not a choice for {header!r}. {suggest(shown, choices)}"
        )
    return choice


def _check_one_author(before: Label, label: Label, place: str) -> None:
    """Two unnamed copies that disagree may be two people's labels, or one person's correction."""
    if before.annotator != label.annotator and before.answer != label.answer:
        raise InputError(
            f"{place}: the sheet {before.annotator!r} gave another answer here, and neither names "
            f"its annotator. If this is someone else's copy, write their name in the {ANNOTATOR!r} "
            f"column. If it corrects that sheet, rename the file to {before.annotator!r}."
        )


def _signed_since(labels: Iterable[Label], earlier: Versions) -> list[Label]:
    """Skips to retire unnamed labels that all come back unchanged under a name.

    That is one sheet, signed late. Kept, it would pass for two people who always agree.
    """
    pairs = [
        (before, label)
        for label in labels
        if (before := earlier.get((_source(label.task, None), label.question)))
        and before.source != label.source
        and before.answer is not None
    ]
    if any(before.answer != label.answer for before, label in pairs):
        return []
    return [Label(old.task, old.question, old.annotator, None, old.source) for old, _ in pairs]


def _content(label: Label) -> tuple[object, ...]:
    return label.answer, label.reason, label.category, label.ambiguous


def _cell(row: Row, header: str) -> str:
    return text(field(row, header)).replace("\r\n", "\n").strip()
