"""A blank sheet for people to fill in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.data.drafts import replacing
from trueup.data.fields import loose
from trueup.data.files import read_rows
from trueup.data.spreadsheets import write_table
from trueup.data.transcripts import Turn
from trueup.labeling.bundles import grouped, own_turns
from trueup.labeling.choices import offered, rubric, visible
from trueup.labeling.columns import (
    ANNOTATOR,
    NOT_FOR,
    RUBRIC,
    TASK,
    TEXT,
    WANTED,
    columns,
    is_given,
)
from trueup.labeling.queues import Queue, Task

_CELL = 16_000  # characters; Excel's limit of 32,767 counts an emoji twice
_NOT_SHOWN = " (a sheet cannot show this; if your answer depends on it, skip the task)"


def write_blank(path: Path, queues: Sequence[Queue]) -> None:
    import pandas as pd

    _refuse_if_filled(path)
    rows = [_row(q, task) for q in queues for own in grouped(q.tasks) for task in _read_once(own)]
    questions = [question for queue in queues for question in queue.questions]
    doubles = any(task.annotators > 1 for queue in queues for task in queue.tasks)
    texts = [header for header in max(rows, key=len) if header.startswith(TEXT)]
    blanks = dict.fromkeys(header for question in questions for header in _blanks(question))
    if len({loose(header) for header in blanks}) < len(blanks):
        raise InputError(f"{path}: two questions' names are too alike for headers. Rename one.")
    who = ([WANTED] if doubles else []) + ([NOT_FOR] if any(r[NOT_FOR] for r in rows) else [])
    headers = [TASK, *who, *texts, RUBRIC, *blanks, ANNOTATOR]
    write_table(pd.DataFrame(rows, columns=headers), path, ids=[TASK])
    if path.suffix.lower() == ".xlsx":
        _lay_out(path, questions)


def _read_once(tasks: Sequence[Task]) -> Iterator[Task]:
    """Only the first of one transcript's criteria has that transcript."""
    yield tasks[0]
    shared, others = own_turns(tasks) if tasks[1:] else ([], [])
    rest = [Turn("the rest", f"As in the row of the task {tasks[0].key}.")] if shared else []
    for task, own in zip(tasks[1:], others[1:], strict=True):
        yield replace(task, turns=[*(turn for part in own for turn in part), *rest])


def _row(queue: Queue, task: Task) -> dict[str, object]:
    turns = (f"[{turn.role}]\n{turn.annotated(lambda _: _NOT_SHOWN)}" for turn in task.turns)
    shown = visible("\n\n".join(turns))
    # A long transcript runs on in further columns, and is never cut.
    parts = (shown[start : start + _CELL] for start in range(0, len(shown) or 1, _CELL))
    texts = {TEXT if n == 1 else f"{TEXT} {n}": part for n, part in enumerate(parts, 1)}
    asks = "\n\n".join(map(_instructions, queue.questions))
    who = {WANTED: task.annotators, NOT_FOR: visible(", ".join(task.not_for))}
    return {TASK: task.key, **who, RUBRIC: asks, **texts}


def _blanks(question: Question) -> list[str]:
    named = columns(question)
    return [header for header in named if question.reasons or header != named.category]


def _instructions(question: Question) -> str:
    lines = [f"{columns(question).answer}: {rubric(question)}"]
    lines.append(f"Answer: {' | '.join([*question.outcome.typed, *offered(question)])}")
    if question.reasons:
        lines.append(f"Category, if one fits: {' | '.join(question.reasons)}")
    return visible("\n".join(lines))


def _refuse_if_filled(path: Path) -> None:
    """Only an untouched sheet of ours may be replaced."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        untouched = all(
            TASK in row and RUBRIC in row and not any(v and not is_given(k) for k, v in row.items())
            for _, row in read_rows(path)
        )
    except InputError:
        untouched = False
    if not untouched:
        raise InputError(
            f"{path} may hold someone's answers, so it was left alone. Read them in with "
            f"`trueup pull {path}`, and choose another name for the new sheet."
        )


def _lay_out(path: Path, questions: Sequence[Question]) -> None:
    """Wrap the text, and give each answer cell a list to choose from."""
    from openpyxl import load_workbook
    from openpyxl.styles import Alignment
    from openpyxl.worksheet.datavalidation import DataValidation

    lists: dict[str, dict[str, object]] = {}
    for question in questions:
        named = columns(question)
        if question.answers:
            lists.setdefault(named.answer, {}).update(offered(question))
        lists.setdefault(named.category, {}).update(dict.fromkeys(question.reasons))
        lists[named.ambiguous] = {"x": None}
    book = load_workbook(path)
    sheet = book.active
    wrapped = Alignment(wrap_text=True, vertical="top")
    for cells in sheet.iter_cols():
        header, letter = cells[0].value, cells[0].column_letter
        wide = is_given(header) and header.startswith(TEXT)
        sheet.column_dimensions[letter].width = 90 if wide else 40 if header == RUBRIC else 18
        for cell in cells:
            cell.alignment = wrapped
            if not is_given(header):
                cell.number_format = "@"  # or Excel would make a date of the answer 1-2
        choices = list(lists.get(header, ()))
        listed = visible(",".join(choices))
        # Excel's lists are short, and have no way to hold a comma or a quote.
        if choices and listed.split(",") == choices and '"' not in listed and len(listed) < 255:
            rule = DataValidation(type="list", formula1=f'"{listed}"', allow_blank=True)
            rule.add(f"{letter}2:{letter}{sheet.max_row}")
            sheet.add_data_validation(rule)
    with replacing(path) as draft:
        book.save(draft)
