import csv
import io
import re
from dataclasses import replace

import openpyxl
import pytest
from support.queues import GROUNDED, SIGNER, make_queue

from trueup.core.errors import InputError
from trueup.core.questions import NOT_APPLICABLE, Question
from trueup.data.files import read_rows
from trueup.data.transcripts import Turn
from trueup.labeling import read_labels, settle, write_sheet


def fill(path, cells, save_as=None):
    """Type {row number: {header: text}} into a sheet, and give the saved file."""
    target = path.with_name(save_as or path.name)
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        headers = [cell.value for cell in book.active[1]]
        for number, typed in cells.items():
            for header, text in typed.items():
                book.active.cell(number, headers.index(header) + 1).value = text
        book.save(target)
        return target
    rows = list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))
    for number, typed in cells.items():
        for header, text in typed.items():
            rows[number - 1][rows[0].index(header)] = text
    with target.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return target


def blank(tmp_path, *queues, name="labels.csv"):
    (path,) = write_sheet(tmp_path / name, queues)
    return path


def said(found):
    return [(label.annotator, label.answer) for label in found.labels]


@pytest.mark.parametrize("name", ["labels.csv", "labels.xlsx"])
def test_a_filled_sheet_comes_back_as_labels(tmp_path, name):
    queue = make_queue(5, (SIGNER, GROUNDED))
    path = blank(tmp_path, queue, name=name)
    assert read_labels(path, [queue]).labels == []
    why = {"grounded (reason)": 'Café, "no"\nrefund', "grounded (category)": "Wrong Amount"}
    cells = {
        2: {"signer": " YES ", "grounded": "fail", **why, "annotator": "Ann"},
        3: {"signer": "n/a", "grounded": "Skip", "signer (ambiguous)": "X"},
        4: {"signer": "no"},
        5: {"signer (reason)": "come back to this"},
    }
    found = read_labels(fill(path, cells), [queue])
    keys = [task.key for task in queue.tasks]
    assert [(keys.index(x.task), x.question, x.answer, x.ambiguous) for x in found.labels] == [
        (0, "signer", "yes", False),
        (0, "grounded", "fail", False),
        (1, "signer", NOT_APPLICABLE, True),
        (1, "grounded", None, False),
        (2, "signer", "no", False),
    ]
    assert (found.labels[1].reason, found.labels[1].category) == (
        'Café, "no"\nrefund',
        "wrong amount",
    )
    assert {label.annotator for label in found.labels} == {"ann"}
    assert dict(found.counts) == {"drafts": 1, "partly answered tasks": 1}
    assert read_labels(path, [queue], found.labels).labels == found.labels


@pytest.mark.parametrize("name", ["labels.csv", "labels.xlsx"])
def test_the_sheet_shows_the_whole_text_and_the_rubric(tmp_path, name):
    long = "=1+1 \x07" + "🙂ab" * 15_000
    queue = make_queue(2, turns=[Turn("user", "Hi"), Turn("assistant", long)])
    rows = [row for _, row in read_rows(blank(tmp_path, queue, name=name))]
    assert [row["task"] for row in rows] == [task.key for task in queue.tasks]
    shown = "".join(value for header, value in rows[0].items() if header.startswith("text"))
    assert shown == f"[user]\nHi\n\n[assistant]\n{long}".replace("\x07", "␇")
    assert rows[0]["rubric"] == f"signer: {SIGNER.ask}\nAnswer: yes | no | not applicable | skip"


def test_a_workbook_has_lists_to_choose_from_and_no_formulas(tmp_path):
    odd = Question("=cmd", "=1+1", ("a,b", 'c")&A1&("'), ("a,b",))
    queue = make_queue(1, (odd, SIGNER), turns=[Turn("user", "x" * 15_993 + "=1+1")])
    sheet = openpyxl.load_workbook(blank(tmp_path, queue, name="labels.xlsx")).active
    assert "=1+1" in [cell.value for cell in sheet[2]]
    assert not any(cell.data_type == "f" for row in sheet.iter_rows() for cell in row)
    lists = {rule.formula1 for rule in sheet.data_validations.dataValidation}
    assert lists == {'"yes,no,not applicable,skip"', '"x"'}


@pytest.mark.parametrize(
    ("separator", "encoding", "ending", "above"),
    [
        (";", "utf-8-sig", "\r\n", []),
        ("\t", "utf-16", "\r\n", []),
        (",", "utf-8", "\n", [["Labels for March"], []]),
    ],
)
def test_a_sheet_reads_the_same_however_it_is_saved(tmp_path, separator, encoding, ending, above):
    queue = make_queue(3, (Question("ok", "OK?", ("0", "1"), ("1",)),))
    path = fill(blank(tmp_path, queue), {2: {"ok": "1"}, 3: {"ok": "0", "ok (reason)": "a;\nb"}})
    clean = read_labels(path, [queue])
    header, *rows = csv.reader(io.StringIO(path.read_text()))
    rows = [[{"1": "TRUE", "0": "0,0"}.get(cell, cell) for cell in row] for row in rows]
    rows = [[f" {name.upper()} " for name in header], rows[0], [], *rows[1:]]
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator=ending).writerows(above + rows)
    assert read_labels(path, [queue]) == clean
    assert said(clean) == [("labels.csv", "1"), ("labels.csv", "0")]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"signer": "yse"}, "row 3: 'yse' is not a choice for 'signer'. Did you mean 'yes'"),
        ({"grounded": "fail", "grounded (category)": "rude"}, "row 3: 'rude' is not a choice"),
        ({"signer": "no", "signer (ambiguous)": "bit"}, "row 3: 'bit' .* neither yes nor no"),
        ({"signer": "no", "task": "tx00"}, "row 3: 'tx00' is not a task of this study"),
        ({"signer": "no", "task": ""}, "row 3: '' is not a task of this study"),
    ],
)
def test_a_bad_cell_is_an_error_that_names_its_row(tmp_path, typed, message):
    queue = make_queue(3, (SIGNER, GROUNDED))
    with pytest.raises(InputError, match=f"labels.csv, {message}"):
        read_labels(fill(blank(tmp_path, queue), {3: typed}), [queue])


@pytest.mark.parametrize("header", ["task", "signer"])
def test_a_renamed_column_is_not_taken_for_an_empty_one(tmp_path, header):
    queue = make_queue(2)
    path = fill(blank(tmp_path, queue), {2: {"signer": "yes"}, 1: {header: "mine"}})
    with pytest.raises(InputError, match=f"no column '{header}'"):
        read_labels(path, [queue])


def test_a_changed_answer_is_an_edit(tmp_path):
    queue = make_queue(2)
    path = fill(blank(tmp_path, queue), {2: {"signer": "yes"}})
    known = read_labels(path, [queue]).labels
    found = read_labels(fill(path, {2: {"signer": "no"}}), [queue], known)
    assert settle(known + found.labels).answer == "no"


def test_two_peoples_copies_are_two_labels(tmp_path):
    queue = make_queue(2, doubles=1)
    path = blank(tmp_path, queue)
    with pytest.raises(InputError, match="row 2: say who gave this answer"):
        read_labels(fill(path, {2: {"signer": "yes"}}), [queue])
    ann = read_labels(fill(path, {2: {"annotator": "Ann"}}), [queue]).labels
    bo = read_labels(fill(path, {2: {"signer": "no", "annotator": "Bo"}}), [queue], ann).labels
    assert settle(ann + bo).state == "tie"


def test_copies_may_be_pasted_into_one_sheet(tmp_path):
    queue = make_queue(2)
    again = {"task": queue.tasks[0].key, "signer": "no"}
    path = fill(blank(tmp_path, queue), {2: {"signer": "yes", "annotator": "Ann"}, 3: again})
    with pytest.raises(InputError, match="row 3: row 2 labels the same task differently"):
        read_labels(path, [queue])
    found = read_labels(fill(path, {3: {"annotator": "Bo"}}), [queue])
    assert said(found) == [("ann", "yes"), ("bo", "no")]


def test_a_sheet_renamed_or_signed_late_is_no_second_annotator(tmp_path):
    queue = make_queue(1)
    path = fill(blank(tmp_path, queue), {2: {"signer": "yes"}})
    known = read_labels(path, [queue]).labels
    renamed = read_labels(fill(path, {}, "labels (1).csv"), [queue], known).labels
    assert [label.source for label in renamed] == [known[0].source]
    signed = read_labels(fill(path, {2: {"annotator": "Ann"}}), [queue], known)
    assert said(signed) == [("ann", "yes"), ("labels.csv", None)]
    assert signed.labels[1].source == known[0].source


def test_unnamed_copies_that_disagree_are_refused_until_named(tmp_path):
    queue = make_queue(1)
    path = fill(blank(tmp_path, queue), {2: {"signer": "yes"}})
    known = read_labels(path, [queue]).labels
    other = fill(path, {2: {"signer": "no"}}, "other.csv")
    with pytest.raises(InputError, match="row 2: the sheet 'labels.csv' labelled this task"):
        read_labels(other, [queue], known)
    named = read_labels(fill(other, {2: {"annotator": "Bo"}}), [queue], known)
    assert settle(known + named.labels).state == "tie"


def test_queues_with_different_questions_share_a_sheet(tmp_path):
    queues = [make_queue(1), make_queue(1, (replace(GROUNDED, name="task"),))]
    path = fill(blank(tmp_path, *queues), {2: {"signer": "no"}, 3: {"task answer": "pass"}})
    found = read_labels(path, queues)
    assert [(x.question, x.answer) for x in found.labels] == [("signer", "no"), ("task", "pass")]
    with pytest.raises(InputError, match="row 3: 'signer' is not asked of this task"):
        read_labels(fill(path, {3: {"signer": "yes"}}), queues)


@pytest.mark.parametrize("name", ["labels.csv", "labels.xlsx"])
@pytest.mark.parametrize("typed", [{"signer": "0"}, {"signer (reason)": "hmm"}])
def test_a_sheet_with_work_in_it_is_never_overwritten(tmp_path, name, typed):
    blank(tmp_path, make_queue(1), name=name)
    path = fill(blank(tmp_path, make_queue(2), name=name), {3: typed})
    before = path.read_bytes()
    with pytest.raises(InputError, match="left alone"):
        write_sheet(path, [make_queue(1, (GROUNDED,))])
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("items.csv", "task,text\n1,hello\n"),
        ("cut.xlsx", "PK\x03\x04"),
        ("export.json", '[{"data": {"task_key": "tx1"}, "annotations": []}]'),
    ],
)
def test_nor_is_any_other_file(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match="left alone"):
        write_sheet(tmp_path / name, [make_queue(1)])
    assert (tmp_path / name).read_text() == content


@pytest.mark.parametrize("name", ["labels.ods", "nowhere/labels.csv", "nowhere/tasks.json"])
def test_a_file_that_cannot_be_written_is_explained(tmp_path, name):
    with pytest.raises(InputError, match=name):
        write_sheet(tmp_path / name, [make_queue(1)])


@pytest.mark.parametrize("header", ["Bob", "signer (Bob)", "reviewer", ""])
def test_a_second_persons_own_column_of_answers_is_refused(tmp_path, header):
    queue = make_queue(3)
    a, b, c = (task.key for task in queue.tasks)
    path = tmp_path / "labels.csv"
    rows = f"{a},yes,ask Bob,No,ann\n{b},no,no,yse,\n{c},no,,yes,\n"
    path.write_text(f"task,signer,notes,{header},annotator\n{rows}")
    with pytest.raises(
        InputError, match=rf"added column '{re.escape(header) or 'column 4'}' holds"
    ):
        read_labels(path, [queue])
    path.write_text(f"task,signer,notes,annotator\n{a},yes,ask Bob,ann\n{b},no,no,\n{c},no,,\n")
    assert said(read_labels(path, [queue])) == [("ann", "yes"), ("ann", "no"), ("ann", "no")]
