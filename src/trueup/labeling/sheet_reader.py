"""Labels from a sheet that people have filled in."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question, fold
from trueup.core.records import Label
from trueup.data.fields import MISSING, field, loose
from trueup.data.files import read_rows
from trueup.data.transcripts import text
from trueup.labeling.annotators import file_name, named_in, overwrites
from trueup.labeling.choices import choice_for, offered, pick
from trueup.labeling.columns import ANNOTATOR, TASK, WANTED, columns, is_given
from trueup.labeling.pairs import as_stored
from trueup.labeling.queues import Collected, Queue, questions_by_task

Row = Mapping[str, Any]
Versions = Mapping[tuple[str, str], Label]  # by source and question

_MARKED = ("x", "yes", "y", "1", "ambiguous")
_UNMARKED = (None, "no", "n", "0")


def read_sheet(
    path: Path,
    queues: Sequence[Queue],
    known: Iterable[Label],
    folder: Path,
    encoding: str | None,
    removed: Collection[str] = (),
) -> Collected:
    """A label for each filled answer cell. An empty cell is a task that is not done yet."""
    asked = questions_by_task(queues)
    keys = {fold(key): key for key in asked}
    gone = set(map(fold, removed))
    questions = [question for queue in queues for question in queue.questions]
    headers = {columns(question).answer for question in questions}
    earlier = {label.version: label for label in known}
    rows = list(read_rows(path, encoding=encoding))
    _require(rows[0][1], TASK, str(path))
    needs_names = any(named_in(row, headers) or _cell(row, WANTED) for _, row in rows)
    file = file_name(path, folder)
    seen: dict[tuple[str, str], tuple[int, Label]] = {}
    found = Collected()
    name = None
    for number, row in rows:
        place = f"{path}, row {number}"
        name = named_in(row, headers) or name  # it holds for the rows below
        if fold(field(row, TASK)) in gone:
            found.counts.update(["removed tasks"])
            continue
        filled = {header for header in headers if _cell(row, header)}
        key = keys.get(fold(field(row, TASK)))
        if key is None and not filled and not _cell(row, TASK).startswith("tx"):
            continue  # a note or a total
        if key is None:
            raise InputError(
                f"{place}: {_cell(row, TASK)[:80]!r} is not a task of this study. Restore the "
                f"row's {TASK!r} cell, or pull the sheet in the study that wrote it."
            )
        if filled and needs_names and not name:
            raise InputError(
                f"{place}: say who gave this answer, in the {ANNOTATOR!r} column. A name holds "
                "for the rows below it."
            )
        blank = Label(key, "", name or file, None, _source(key, name))
        if any(_is_draft(row, question) for question in asked[key]):
            found.counts["drafts"] += 1
            found.unsaved.append(f"row {number}")
        for label in _labels(row, asked[key], filled, blank, place):
            first, twin = seen.setdefault(label.version, (number, label))
            if twin != label:
                raise InputError(
                    f"{place}: row {first} labels the same task differently. Delete one of them, "
                    f"or give each person's name in the {ANNOTATOR!r} column."
                )
    tasks = [row for _, row in rows if fold(field(row, TASK)) in keys]
    _refuse_added_answers(tasks, questions, path)
    partly = set()
    answered = Counter(source for source, _ in seen)
    for version, (number, label) in seen.items():
        before = earlier.get(version)
        if before and label.annotator == file:
            label = _unnamed_edit(label, before, f"{path}, row {number}")
        if label.updates(before) and answered[label.source] < len(asked[label.task]):
            partly.add(label.source)
        found.labels.append(label)
    found.counts.update("partly answered tasks" for _ in partly)
    found.labels.extend(_named_since(found.labels, earlier))
    return found


def _refuse_added_answers(rows: Sequence[Row], questions: Sequence[Question], path: Path) -> None:
    """A column of notes may be added to a sheet. One of answers is someone's work, with no name."""
    own = {ANNOTATOR, *(loose(header) for question in questions for header in columns(question))}
    for header in rows[0] if rows else ():
        if loose(header) in own or is_given(header):
            continue
        cells = [cell for row in rows if (cell := _cell(row, header))]
        given = (cell for cell in cells if not (cell.isdigit() and named_in({header: cell})))  # ids
        answers = sum(any(choice_for(cell, question) for question in questions) for cell in given)
        if 2 * answers > len(cells):
            raise InputError(
                f"{path}: the added column {header!r} holds answers, which would not be read. Put "
                f"each person's answers in rows or a copy of their own, with their name in the "
                f"{ANNOTATOR!r} column. Then delete {header!r}."
            )


def _source(task: str, name: str | None) -> str:
    """The file is no part of it, so a copy of a sheet is not counted as a second person."""
    return f"sheet {task} {name or ''}".strip()


def _labels(
    row: Row,
    questions: Sequence[Question],
    filled: set[str],
    blank: Label,
    place: str,
) -> list[Label]:
    own = {columns(question).answer for question in questions}
    if stray := sorted(filled - own):
        raise InputError(f"{place}: {stray[0]!r} is not asked of this task. Clear that cell.")
    labels = []
    for question in questions:
        named, choices = columns(question), offered(question)
        _require(row, named.answer, place)
        if (choice := _answer(row, question, place)) is None:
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
            answer=choices.get(choice, choice),
            reason=as_stored(question, _cell(row, named.reason)),
            category=_chosen(row, named.category, question.reasons, place),
            ambiguous=mark in _MARKED,
        )
        labels.append(label)
    return labels


def _is_draft(row: Row, question: Question) -> bool:
    named = columns(question)
    return bool(_cell(row, named.reason)) and not _cell(row, named.answer)


def _require(row: Row, header: str, place: str) -> None:
    if field(row, header, MISSING) is MISSING:
        raise InputError(
            f"{place}: there is no column {header!r}, only {', '.join(map(repr, list(row)[:20]))}. "
            "Pull a sheet that `trueup push --sheet` wrote, with its headers, or a JSON export. "
            "For labels made elsewhere, use `trueup add FILE --human COL`."
        )


def _answer(row: Row, question: Question, place: str) -> str | None:
    header = columns(question).answer
    if question.answers or not (given := _cell(row, header)):
        return _chosen(row, header, offered(question), place)
    if (choice := choice_for(given, question)) is None:
        raise InputError(
            f"{place}: {given[:80]!r} is not a score for {header!r}. {question.hint(given)}"
        )
    return choice


def _chosen(row: Row, header: str, choices: Iterable[str], place: str) -> str | None:
    if not (given := _cell(row, header)):
        return None
    if (choice := pick(given, choices)) is None:
        shown = given[:80]
        raise InputError(
            f"{place}: {shown!r} is not a choice for {header!r}. {suggest(shown, choices)}"
        )
    return choice


def _unnamed_edit(label: Label, before: Label, place: str) -> Label:
    """Only the same file can correct a label that names nobody. Another may be someone else's."""
    file = label.annotator
    same_file = before.annotator in (file, file.rpartition(".")[0])  # once stored with no suffix
    if not same_file and overwrites(label, before):
        raise InputError(
            f"{place}: the sheet {before.annotator!r} labelled this task differently, and neither "
            f"sheet names its annotator. If this is another person's, write their name in the "
            f"{ANNOTATOR!r} column. If it is a correction, save it as {before.annotator!r} (from "
            "the study's folder) and pull that."
        )
    return label if before.answer is None else replace(label, annotator=before.annotator)


def _named_since(labels: Iterable[Label], earlier: Versions) -> list[Label]:
    """Skips to replace unnamed labels that all come back unchanged under one name.

    That is one sheet whose name was filled in later, not two people who always agree.
    """
    pairs = defaultdict(list)
    for label in labels:
        before = earlier.get((_source(label.task, None), label.question))
        if before and before.source != label.source and before.answer is not None:
            pairs[label.annotator].append((label, before))
    same = (own for own in pairs.values() if not any(overwrites(*pair) for pair in own))
    replaced = [before for _, before in max(same, key=len, default=[])]
    return [Label(old.task, old.question, old.annotator, None, old.source) for old in replaced]


def _cell(row: Row, header: str) -> str:
    return text(field(row, header)).replace("\r\n", "\n").strip()
