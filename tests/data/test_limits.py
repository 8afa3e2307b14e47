"""Long items are streamed: memory depends on the size of a batch, and not of the file."""

import tracemalloc

import pandas as pd
import pytest
from support.studies import make_study

from trueup.core.errors import InputError
from trueup.data import limits, text
from trueup.data.files import read_rows
from trueup.data.spreadsheets import write_table


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(limits, "BATCH", 50_000)
    monkeypatch.setattr(text, "_CHUNK", 1000)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "parquet"])
def test_add_and_export_hold_a_small_part_of_the_file(tmp_path, suffix):
    study, path = make_study(tmp_path), tmp_path / f"week.{suffix}"
    texts = [f"{n} " + "x" * 20_000 for n in range(400)]
    write_table(pd.DataFrame({"id": range(400), "text": texts, "truth": "no"}), path)
    text.detected(path)  # chardet loads 23 MB of models once, whatever the file's size
    tracemalloc.start()
    try:
        assert study.add(path, human="truth").added == 400
        study.export(tmp_path / "all.jsonl")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sum(map(len, texts)) / 2
    assert [record["text"] for _, record in read_rows(tmp_path / "all.jsonl")] == texts


def test_a_long_list_is_read_past_the_limit_on_a_document(save, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT", limits.MB)
    many = [{"id": n, "ok": True, "notes": "é" * (n % 99), "x": -1.5e9} for n in range(1, 5000)]
    assert list(read_rows(save(many, "a.json")))[-1] == (4999, many[-1])
    cut = save(many, "a.json").read_text().removesuffix("]")
    with pytest.raises(InputError, match=f"line {cut.count(chr(10))} is not valid JSON"):
        list(read_rows(save(cut, "a.json")))


def test_a_long_transcript_stays_one_item(save):
    chat = [{"role": role, "content": "x" * 1000} for role in ["user", "assistant"] * 100]
    [(_, record)] = read_rows(save(chat, "a.json"))
    assert len(record["messages"]) == 200
