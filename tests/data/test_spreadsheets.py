import csv
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.core.errors import InputError, TrueupError
from trueup.core.numbers import numbers
from trueup.data.files import read_rows, read_table
from trueup.data.spreadsheets import rounded_by_excel, write_table
from trueup.data.transcripts import text, turns

SUFFIXES = ["csv", "tsv", "xlsx", "jsonl", "json", "parquet"]
RISKY = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1", "\n=1"]
MARKUP = ["<r><t>a</t></r>", "<r>&</r>", "{=1+1}", "http://example.com"]


@pytest.mark.parametrize("suffix", [*SUFFIXES, "TSV", "JSONL"])
def test_every_kind_of_cell_comes_back(tmp_path, suffix):
    chat = [{"role": "user", "content": "Hi"}]
    frame = pd.DataFrame(
        {
            "id": pd.Series(["007", 2**70], dtype=object),
            "score": [1.234, -2.345],
            "count": pd.array([2**60 + 1, None], dtype="Int64"),
            "chat": [chat, None],
            "notes": pd.Series(["é\x1b[0m _x000D_", "bad \ud83d"], dtype=object),
            "gap": [np.nan, 1.0],
        }
    )
    write_table(frame, path := tmp_path / f"out.{suffix}")
    first, second = (record for _, record in read_rows(path))
    assert [text(first["id"]), text(second["id"])] == ["007", str(2**70)]
    assert [text(first["count"]), second["count"]] == [str(2**60 + 1), None]
    assert turns(first, ["chat"]) == [("user", "Hi")]
    assert [first["notes"], second["notes"]] == ["é\x1b[0m _x000D_", "bad \ufffd"]
    assert [first["gap"], text(second["gap"])] == [None, "1"]
    assert list(numbers(read_table(path)["score"])) == [1.234, -2.345]


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.text("ab1 '\"=-@,;|\t\n\\é😀", min_size=1).filter(str.strip), max_size=6))
def test_any_text_comes_back(suffix, cells):
    cells = cells + RISKY + MARKUP
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"out.{suffix}")
        write_table(pd.DataFrame({"=notes": cells, "id": 1, "sample_part": "dev"}), path)
        assert list(read_table(path)["=notes"]) == cells


def test_a_parquet_column_has_the_type_that_all_its_parts_need(tmp_path):
    late = {"mixed": "x", "number": 0.5, "flag": True}
    frame = pd.DataFrame([{"mixed": 1, "number": 1}] * 2500 + [late], dtype=object)
    write_table(frame.assign(empty=np.nan), tmp_path / "out.parquet")
    back = pd.read_parquet(tmp_path / "out.parquet")
    assert back.iloc[-1, :3].to_dict() == late and back["mixed"][0] == "1"
    assert back["empty"].dtype == float


def test_nothing_becomes_a_formula(tmp_path):
    frame = pd.DataFrame({"=notes": RISKY, "n": -1.5})
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=notes", "n"], *(["'" + c, "-1.5"] for c in RISKY)]
    write_table(frame, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


@pytest.mark.parametrize("id", ["007", "123456789012", "1e5", "1.10", "3-4", "SEPT2", "true"])
def test_ids_survive_excel_or_are_refused(tmp_path, id):
    frame = pd.DataFrame({"id": [42, id]})
    with pytest.raises(InputError, match=f"Excel would change the id '{id}'"):
        write_table(frame, tmp_path / "out.csv", ids=["id"])
    assert not list(tmp_path.iterdir())
    write_table(frame, tmp_path / "out.xlsx", ids=["id"])
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.number_format) for cell in cells] == [("42", "@"), (id, "@")]


def test_ids_that_excel_has_rounded_are_known():
    assert all(map(rounded_by_excel, ["1.23457E+15", "1,23457E+15", "1.234567890123457e+19"]))
    assert not any(map(rounded_by_excel, ["1e5", "12345678901234567", "3e41"]))


def test_a_refusal_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(InputError, match="row 2, column 'notes' is over the 32,767"):
        write_table(pd.DataFrame({"notes": ["x" * 40_000]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_file_that_cannot_be_replaced(tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(TrueupError, match="no other program has it open"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "cause"), [("a.xls", "'.xlsx'"), ("no/a.csv", "that exists")])
def test_places_that_cannot_be_written(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / name)
