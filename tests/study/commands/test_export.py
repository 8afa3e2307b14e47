import json

import pandas as pd
import pytest
from support.studies import COSTS, add, items, make_study

from trueup.data import limits
from trueup.data.files import read_rows
from trueup.data.transcripts import text

SUFFIXES = ["csv", "tsv", "xlsx", "jsonl", "json", "parquet"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_streamed_file_holds_the_table(tmp_path, monkeypatch, suffix):
    study, frame = make_study(tmp_path), items(30)
    frame["text"] = ["=1+1", "'-1' is odd", "-x", *frame.text[3:]]
    frame["late"] = [None] * 29 + ["only here"]
    study.add(frame, run="week", judge="gpt", human="truth")
    monkeypatch.setattr(limits, "BATCH", 700)
    exported = study.export(tmp_path / f"all.{suffix}")
    table = study.table().astype(object)
    written = [{k: text(v) for k, v in row.items()} for _, row in read_rows(exported.file)]
    assert written == table.where(table.notna(), None).map(text).to_dict("records")
    assert [row["text"] for row in written] == list(frame.text)
    assert exported.withheld == (table["bad.verdict"] == "withheld").sum() > 0


def test_imported_columns_do_not_show_a_withheld_verdict(tmp_path):
    study, frame = make_study(tmp_path), items(40)
    frame = frame.assign(why="It is " + frame.gpt, gpt_notes="x", p_yes=0.9, credit_score=700)
    add(study, frame, judge="gpt", reason="why", human="truth")
    table = study.table()
    hidden = table["bad.verdict"] == "withheld"
    assert 0 < hidden.sum() < 40 and set(table.gpt[hidden]) == {"withheld"}
    assert table.loc[hidden, ["why", "gpt_notes", "p_yes"]].isna().all(axis=None)
    assert table.loc[~hidden, frame.columns].notna().all(axis=None)
    assert table[["text", "value", "truth", "credit_score"]].notna().all(axis=None)
    assert list(study.table(with_test=True).gpt) == list(frame.gpt)


@pytest.mark.parametrize("column", ["scores.fact", "scores.fact.value"])
@pytest.mark.parametrize("stored", [dict, json.dumps])
def test_nor_does_a_nested_column_or_another_question(tmp_path, column, stored):
    other = '[questions.long]\nask = "Is it long?"\nanswers = ["yes", "no"]\npositive = "yes"\n'
    study, frame = make_study(tmp_path, other), items(20).drop(columns="gpt")
    scores = {"fact": {"value": "yes", "reason": "Since"}, "length": {"value": 3}}
    frame["scores"] = [stored(scores)] * 20
    study.add(frame, run="week", question="bad", judge=column, human="truth")
    hidden = study.table()["bad.verdict"] == "withheld"
    shown = pd.Series(map(text, study.table(question="long")["scores"]))
    assert hidden.any() and list(shown.str.contains("yes|Since")) == list(~hidden)
    assert shown.str.contains('"value": 3').all()


def test_an_export_says_which_items_each_judge_sampled_and_their_chance(tmp_path):
    study, path = make_study(tmp_path, 'function = "g.py:grade"\n' + COSTS), tmp_path / "all.csv"
    (tmp_path / "g.py").write_text("def grade(item):\n    return 'yes'\n")
    add(study, items(400))
    study.judge(sample=200)
    study.judge(lambda item: "no", judge="dear", sample=100)
    study.export(path)
    table = pd.read_csv(path)
    for prefix, verdict, size in [("", "bad.verdict", 200), ("bad.dear.", "bad.dear.verdict", 100)]:
        drawn, chance = table[f"{prefix}sample_judged"], table[f"{prefix}sample_judged_inclusion"]
        assert drawn.sum() == size and drawn.equals(table[verdict].notna())
        assert chance.sum() == pytest.approx(size, rel=0.3)
        assert chance.corr(table.value, "spearman") > 0.99
    study.judge()
    study.export(path)
    assert set(table) - set(pd.read_csv(path)) == {"sample_judged", "sample_judged_inclusion"}
