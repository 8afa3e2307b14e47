import re
import zipfile
from datetime import datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from trueup.core.errors import InputError
from trueup.core.numbers import numbers
from trueup.data import limits
from trueup.data.files import read_rows, read_table

CLEAN = 'id,notes,value\n007,"José, the CFO",1200.5\n12345678901234567890,"two\nlines",\nx,NA,3\n'
RECORDS = [
    {"id": "007", "notes": "José, the CFO", "value": "1200.5"},
    {"id": "12345678901234567890", "notes": "two\nlines", "value": None},
    {"id": "x", "notes": "NA", "value": "3"},
]
SEMICOLONS = CLEAN.replace(",", ";").replace("José;", "José,")


def records(path):
    """The records, once the frame is known to hold the same rows and cells."""
    rows, frame = dict(read_rows(path)), read_table(path)
    assert frame.astype(object).where(frame.notna(), None).to_dict("index") == rows
    return list(rows.values())


def refusal(path):
    with pytest.raises(InputError) as streamed:
        list(read_rows(path))
    with pytest.raises(InputError) as loaded:
        read_table(path)
    assert str(streamed.value) == str(loaded.value)
    assert str(loaded.value).startswith(f"{path}: ")
    return str(loaded.value)


def workbook(tmp_path, rows, edit=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(tmp_path / "items.xlsx")
    return tmp_path / "items.xlsx"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_encodings(save, encoding):
    assert records(save(CLEAN, encoding=encoding)) == RECORDS


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        re.sub(",(?! )", ", ", CLEAN),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", "|"),
        "sep=;\n" + SEMICOLONS,
        "Contacts\n" + CLEAN,
        "contacts\n\n" + CLEAN,
        "Contacts,,\n,,\n" + CLEAN,
        "Contacts, March 2026\n\n" + SEMICOLONS,
        "Acme | Contacts\nExported today\n\n" + CLEAN,
        "\n\n" + CLEAN.replace("x,", "\n,,\n  \nx,") + ",,\n\n",
        CLEAN.replace("id,notes,value", " id , notes ,value,,"),
        CLEAN.replace("x,", "id,notes,value\nx,"),
        CLEAN.replace("NA,3", "NA,3,,"),
    ],
)
def test_layouts(save, content):
    assert records(save(content)) == RECORDS


def test_rows_are_numbered_as_a_spreadsheet_shows_them(save):
    path = save("Contacts\n\n" + CLEAN.replace("x,", "\nx,"))
    assert [number for number, _ in read_rows(path)] == list(read_table(path).index) == [4, 5, 7]


def test_numbering_holds_across_batches(save):
    frame = read_table(
        save("n,x\n" + "".join(f"{n},a\n" if n % 7 else ",\n" for n in range(2, 3000)))
    )
    assert list(frame.index) == list(map(int, frame["n"])) == [n for n in range(2, 3000) if n % 7]


def test_words_for_nothing_are_text(save):
    words = ["NA", "None", "null", "nan", "N/A"]
    assert [row["word"] for row in records(save("\n".join(["word", *words])))] == words


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("text", ["SELECT 1;", "SELECT 2;"]),
        ("SQL query", ["SELECT 1;", "SELECT 2;"]),
        ("text", ["a;b", "c;d", "e;f"]),
        ("Reply", ["Hello, world", "Fine", "a | b", "No"]),
        ("Reply", ["Fine", "Hello, world"]),
        ("text", ["a", "text", "b"]),
        ("Reply 1", ["Yes, please", "No, thanks"]),
        ("What the model said to them:", ["Hello, world", "Bye, now"]),
        ("Price", ["1,200", "3,400", "5,600"]),
        ("Call", ["f(a,b)", "g(c,d)"]),
        ("Tags", ["red,blue", "green,red"]),
        ("text", ["'-1' is not valid", "'=1", "'@home'"]),
    ],
)
def test_one_column_keeps_every_cell(save, header, cells):
    assert records(save("\n".join([header, *cells]))) == [{header: cell} for cell in cells]
    quoted = "\n".join([header, *(f'"{cell}"' for cell in cells)])
    assert records(save(quoted)) == [{header: cell} for cell in cells]


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize(
    "content",
    [
        'id~text\n1~ok\n2~"he said\n3~fine\n4~a nail of 6"\n5~ok\n',
        'text~n~ok\nok~1~y\n"he said~2~n\nfine~3~y\n\nof 6"~4~y\n',
    ],
)
def test_rows_between_stray_quotes_do_not_vanish(save, content, separator):
    assert "row 3 has a quote that would join lines 3 to" in refusal(
        save(content.replace("~", separator))
    )


@pytest.mark.parametrize(
    ("separator", "cell"),
    [(",", "Dear Ann\nThanks, Bob"), (",", "Dear Ann\nThanks,"), ("\t", "if x:\n\treturn")],
)
def test_a_quoted_cell_may_hold_lines_and_separators(save, separator, cell):
    assert records(save(f'id{separator}text\n1{separator}"{cell}"\n')) == [
        {"id": "1", "text": cell}
    ]


def test_a_title_above_a_long_first_cell(save):
    cell = "a line\n" * 30
    content = f'Contacts\nid,text,n\n1,"{cell}",2\n'
    assert records(save(content)) == [{"id": "1", "text": cell, "n": "2"}]


def test_decimal_commas(save):
    frame = read_table(save("id;value\na;1,200\nb;0,5\nc;1.000,25\n"))
    assert list(numbers(frame["value"])) == [1.2, 0.5, 1000.25]


def test_an_unnamed_index_is_not_a_title(save):
    assert records(save(",judge\n0,pass\n")) == [{"column 1": "0", "judge": "pass"}]


def test_columns_come_as_asked(save):
    path = save('ID, Deal Value ,Inclusion 1,meta\n1,5,0.5,"{""a"": {""b"": 2}}"\n')
    extra = re.compile(r"inclusion_\d")
    frame = read_table(path, ["deal_value", "id"], optional=extra)
    assert frame.to_dict("list") == {"deal_value": ["5"], "id": ["1"], "inclusion_1": ["0.5"]}
    frame = read_table(path, ["meta.a.b"], optional=extra)
    assert frame.to_dict("list") == {"meta.a.b": [2], "inclusion_1": ["0.5"]}
    with pytest.raises(InputError, match="no column 'metta'. Did you mean 'meta'"):
        read_table(path, ["metta"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b,c\n1,2,3\n1,2,3,4\n", "row 3 has a cell with no header"),
        ("a,b,c\n1,2,3\n1,2", "row 3 has 2 of the header's 3 cells"),
        ('a,b\n1,2\n3,"cut sh', "row 3 has a quote that is not closed"),
        ('a,b\n1,"said "no" twice"\n', "row 2 has a quote"),
        ("a,b, A\n1,2,3\n", "columns 'a' and 'A'"),
        ("id,value\na,1\nb,2\nTotal,3\n\n", "row 4 is a total"),
        ("a,b\n", "holds no items"),
        ("", "holds no items"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as .xlsx"),
        (b"\x1f\x8b\x08", "gunzip"),
        (b"PK\x03\x04cut", "cut short"),
        (b"PAR1\x15cut", "Parquet file is damaged"),
    ],
)
def test_refusals(save, content, cause):
    assert cause in refusal(save(content))


def test_an_item_may_be_called_total(save):
    assert len(records(save("kind,judge\ntotal,1\nstyle,0\ntotal,0\n"))) == 3


def test_missing_files_and_folders(tmp_path):
    assert "No such file" in refusal(tmp_path / "none.csv")
    assert "not a file" in refusal(tmp_path)


def test_long_cells_are_read_up_to_the_limit(save, monkeypatch):
    path = save("id,notes\n1," + "x" * (2 * limits.MB))
    assert len(records(path)[0]["notes"]) == 2 * limits.MB
    monkeypatch.setattr(limits, "ITEM", limits.MB)
    assert "over the limit of 1 MB" in refusal(path)


def test_nul_is_replaced(save):
    assert records(save("id,notes\n1,a\0b\n"))[0]["notes"] == "a\ufffdb"


def test_workbook_cells_are_as_shown(tmp_path):
    def edit(book):
        book.active["B4"].number_format = "000"
        book.create_sheet("Read me", 0).append(["Fill in every row."])

    rows = [["Contacts"], [], [None, "id", "ok", "day", "value", "score"]]
    rows += [[None, 7, True, datetime(2026, 1, 2), 1200.0, 1.234], [], [None, "0012", "NA"]]
    path = workbook(tmp_path, rows, edit)
    assert records(path) == [
        {"id": "007", "ok": "TRUE", "day": "2026-01-02", "value": "1200", "score": 1.234},
        {"id": "0012", "ok": "NA", "day": None, "value": None, "score": None},
    ]
    assert list(read_table(path).index) == [4, 6]
    assert numbers(read_table(path)["score"])[0] == 1.234


def test_a_workbook_with_two_tables_is_ambiguous(tmp_path):
    path = workbook(tmp_path, [["a", "b"], [1, 2]], lambda book: book.copy_worksheet(book.active))
    assert "'Sheet', 'Sheet Copy' each hold a table" in refusal(path)


def test_formulas_give_their_saved_results(tmp_path):
    path = workbook(tmp_path, [["a", "b"], [1, 2], [3, "=A3*2"]])
    assert "row 3 has a formula with no saved result, in B3" in refusal(path)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>6</v>", old.read(name)))
    assert records(tmp_path / "saved.xlsx")[1] == {"a": "3", "b": "6"}


def test_workbooks_that_are_damaged_or_too_big(tmp_path, monkeypatch):
    with zipfile.ZipFile(path := tmp_path / "odd.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * (2 * limits.MB))
    assert "workbook is damaged" in refusal(path)
    monkeypatch.setattr(limits, "DOCUMENT", limits.MB)
    assert "once unpacked, it is over the limit" in refusal(path)


def test_parquet_keeps_long_ids_beside_gaps(tmp_path):
    table = {"id": [2**62 + 1, None], "notes": ["a\0", " "], "score": [float("nan"), 0.5]}
    pq.write_table(pa.table(table), path := tmp_path / "items.parquet")
    assert records(path) == [
        {"id": 2**62 + 1, "notes": "a\ufffd", "score": None},
        {"id": None, "notes": None, "score": 0.5},
    ]


def test_parquet_types_become_json(tmp_path):
    table = {"day": [datetime(2026, 1, 2, 3)], "value": [Decimal("1.234")], "meta": [{"a": [1]}]}
    pd.DataFrame(table, index=["x"]).to_parquet(path := tmp_path / "items.parquet")
    assert records(path) == [{"day": "2026-01-02 03:00:00", "value": 1.234, "meta": {"a": [1]}}]
    assert read_table(path, ["meta.a.0"]).to_dict("list") == {"meta.a.0": [1]}


@pytest.mark.parametrize("cell", ["Hello, world", "ls | wc", "SELECT a FROM t WHERE b;c"])
def test_a_single_column_may_have_a_name_like_a_title(save, cell):
    path = save(f"Model output\n{cell}\n{cell}\n")
    assert [record for _, record in read_rows(path)] == [{"Model output": cell}] * 2


def test_an_index_that_repeats_a_column_is_no_second_column_of_that_name(save):
    [(_, record)] = read_rows(save("id,text,id\n7,Hi,7\n"))
    assert record == {"column 1": "7", "text": "Hi", "id": "7"}


@pytest.mark.parametrize("header", ["text", "Reply"])
def test_a_blank_line_in_one_column_makes_no_title(save, header):
    cells = ["Fine", "Yes, please", "No, thanks"]
    path = save(f"{header}\n{cells[0]}\n\n{cells[1]}\n{cells[2]}\n")
    assert records(path) == [{header: cell} for cell in cells]


def test_a_note_beside_one_column_is_no_header(save):
    assert "row 4 has a cell with no header" in refusal(save("text,\na,\nb,\nc,odd\nd,\ne,\n"))


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("ids", ["1 2 3 4", "8 10 15 99", "q7 q2 q9 q1", "3fa8 9bc1 07de 55aa"])
@pytest.mark.parametrize("middle", ["~fine~extra", "~fine, thanks~x~y", ""])
def test_ragged_rows_between_stray_quotes_do_not_vanish(save, separator, ids, middle):
    a, b, c, d = ids.split()
    content = f'id~text\n{a}~"he said\n{b}{middle}\n{c}~a nail of 6"\n'.replace("~", separator)
    for end in ("", f"{d}{separator}ok\n"):
        assert "row 2 has a quote that would join lines 2 to 4" in refusal(save(content + end))


def test_a_quoted_cell_may_hold_a_numbered_table(save):
    cell = "n,name\n2,Ann\n3,Bob"
    assert records(save(f'id,text\n1,"{cell}"\n2,ok\n'))[0]["text"] == cell
