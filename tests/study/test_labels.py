import sqlite3

import pandas as pd
import pytest
from support.studies import COSTS, add, edit, items, label, make_study

from trueup import InputError
from trueup.data.store.events import SameMeaning

FRAME = items(200)
SECOND = '[questions.rude]\nask = "Is it rude?"\nanswers = ["yes", "no"]\npositive = "yes"\n'


@pytest.fixture
def study(tmp_path):
    made = make_study(tmp_path)
    add(made, FRAME.drop(columns="truth"), judge="gpt")
    return made


def standing(study):
    return study.status().questions[0]


def fill(sheet, answer, annotator="simulated"):
    table = pd.read_csv(sheet, dtype=str)
    table.assign(bad=answer, annotator=annotator).to_csv(sheet, index=False)
    return table


def test_status_names_each_next_command(study):
    assert study.status().next == "trueup sample 100"
    ids = study.sample(10).ids
    assert study.status().next == "trueup push"
    study.push(sheet=study.path / "sheet.csv")
    assert study.status().next == "trueup pull"
    label(study, FRAME, ids[1:])
    study.label({ids[0]: None}, annotator="simulated")
    assert study.status().next == "trueup review"
    study.review()
    label(study, FRAME, ids[:1])
    assert study.status().next == "trueup report"


def test_a_sheet_goes_out_blind_and_comes_back_once(study):
    ids, sheet = study.sample(12).ids, study.path / "sheet.csv"
    study.push(sheet=sheet)
    blank = fill(sheet, "YES")
    assert [text.split()[-2] for text in blank["text"]] == list(ids)
    assert not {"gpt", "value", "id"} & set(blank)
    assert [study.pull(sheet).new for _ in range(2)] == [12, 0]
    assert study.push(sheet=study.path / "more.csv").deliveries == ()


def test_an_edit_is_added_and_nothing_is_overwritten(study):
    sheet = study.path / "sheet.csv"
    study.sample(3)
    study.push(sheet=sheet)
    for answer in ("yes", "no", "yes"):
        fill(sheet, answer)
        study.pull(sheet)
    history = study.store.labels.history(study.run())
    assert [each.label.answer for each in history[::3]] == ["yes", "no", "yes"]
    assert set(study.table()["bad.truth"].dropna()) == {"yes"}
    for statement in ("DELETE FROM labels", "UPDATE labels SET answer = 'no'"):
        with pytest.raises(sqlite3.IntegrityError, match="never"):
            study.store.db.run(statement)


def test_rewording_sets_labels_aside_until_they_are_kept(study):
    label(study, FRAME, study.sample(20).ids)
    before = study.report(html=None).questions["bad"].result.rate
    edit(study, "Is it bad?", "Is this one bad?")
    assert (standing(study).labels, standing(study).set_aside) == (0, 20)
    assert study.report(html=None).questions["bad"].result.counts.labels == 0
    assert study.keep_labels().labels == {"bad": 20}
    assert study.report(html=None).questions["bad"].result.rate == before
    assert len(study.store.db.events(SameMeaning)) == 1


def test_labels_pulled_after_a_rewording_belong_to_the_wording_asked(study):
    sheet = study.path / "sheet.csv"
    study.sample(5)
    study.push(sheet=sheet)
    edit(study, "Is it bad?", "Is it good?")
    fill(sheet, "yes")
    study.pull(sheet)
    assert (standing(study).labels, standing(study).to_push) == (0, 5)


def test_labels_whose_answer_is_gone_cannot_be_kept(study):
    label(study, FRAME, study.sample(20).ids)
    edit(study, '"no"]', '"unsure"]')
    with pytest.raises(InputError, match="say 'no'"):
        study.keep_labels()


def test_a_question_added_later_is_asked_of_the_same_sample(study):
    ids = study.sample(8).ids
    label(study, FRAME, ids)
    edit(study, "[questions.bad]", SECOND + "[questions.bad]")
    study.push(sheet=study.path / "sheet.csv")
    sheet = pd.read_csv(study.path / "sheet.csv")
    assert (len(sheet), "rude" in sheet, "bad" in sheet) == (8, True, False)


def test_a_tie_is_settled_only_by_review(study):
    ids = study.sample(4).ids
    study.label(dict.fromkeys(ids, "yes"), annotator="simulated-a")
    study.label({ids[0]: "no", ids[1]: "yes"}, annotator="simulated-b")
    assert study.report(html=None).questions["bad"].result.counts.unresolved == 1
    assert [study.review().ties for _ in range(2)] == [1, 0]
    study.label({ids[0]: "no"}, annotator="simulated-c")
    assert study.table().set_index("id").loc[ids[0], "bad.truth"] == "no"
    assert study.report(html=None).questions["bad"].agreement.raw.value < 1


def test_a_doubted_label_travels_with_a_random_agreement(study):
    label(study, FRAME, study.sample(80).ids)
    doubted = [m.id for m in study.report(html=None).questions["bad"].mistakes[:3]]
    reviewed = study.review(doubted)
    assert (reviewed.doubted, reviewed.agreements) == (3, 3)
    study.push(sheet=study.path / "sheet.csv")
    sent = {text.split()[-2] for text in pd.read_csv(study.path / "sheet.csv")["text"]}
    others = FRAME.set_index("id").loc[list(sent - set(doubted))]
    assert len(others) == 3 and others.gpt.equals(others.truth)


def test_rounds_never_repeat_an_item_and_keep_their_inclusions(study):
    first = study.sample(30)
    stored = study.table()["inclusion_1"]
    label(study, FRAME, first.ids)
    add(study, items(50, first=200).drop(columns="truth"), "more", run="week1", judge="gpt")
    second = study.sample(30)
    table = study.table()
    assert not set(first.ids) & set(second.ids)
    assert table["inclusion_1"][:200].equals(stored) and table["inclusion_1"][200:].isna().all()
    assert table["inclusion_2"].sum() == pytest.approx(30)


@pytest.mark.slow
def test_a_sample_serves_the_rate_and_the_cost_unless_aimed_at_one(tmp_path):
    frame, drawn = items(2000), {}
    for aim in ("rate", "both", "cost"):
        study = make_study(tmp_path / aim, COSTS)
        add(study, frame, judge="gpt")
        study.sample(100, aim=aim)
        table = study.table()
        drawn[aim] = (table.inclusion * frame.value).sum() / 100, table.inclusion.min()
    values, smallest = zip(*drawn.values(), strict=True)
    assert values[0] < values[1] < values[2] and smallest[0] > smallest[1] > smallest[2]
    with pytest.raises(InputError, match="Did you mean 'cost'"):
        study.sample(10, aim="costs")


def test_runs_of_the_same_items_are_sampled_independently(tmp_path):
    study, drawn = make_study(tmp_path), []
    for run in ("week1", "week2"):
        add(study, items(2000), run, judge="gpt")
        drawn.append(set(study.sample(100).ids))
    assert len(drawn[0] & drawn[1]) < 20


def test_a_question_left_blank_on_a_sheet_goes_out_again(tmp_path):
    study = make_study(tmp_path, SECOND)
    add(study, FRAME)
    study.sample(10)
    study.push(sheet=tmp_path / "first.csv")
    fill(tmp_path / "first.csv", "yes")
    assert study.pull(tmp_path / "first.csv").waiting == 10
    assert study.push(sheet=tmp_path / "second.csv").deliveries[0].added == 10


def test_kept_labels_answer_the_tasks_sent_after_a_rewording(study):
    label(study, FRAME, study.sample(10).ids)
    edit(study, "Is it bad?", "Is this bad?")
    study.push(sheet=study.path / "again.csv")
    study.keep_labels()
    assert (standing(study).labels, standing(study).waiting) == (10, 0)


def test_a_mistyped_show_reaches_no_annotator(study):
    study.sample(10)
    edit(study, '["text"]', '["txet"]')
    with pytest.raises(InputError, match="Did you mean 'text'"):
        study.push(sheet=study.path / "blank.csv")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "jsonl", "parquet"])
def test_an_export_replaces_an_earlier_export(study, suffix):
    for _ in range(2):
        label(study, FRAME, study.sample(10).ids)
        assert study.export(study.path / f"all.{suffix}").items == len(FRAME)


def test_results_never_replace_answers_items_or_settings(study):
    study.sample(10)
    study.push(sheet=study.path / "sheet.csv")
    fill(study.path / "sheet.csv", "yes")
    for name in ("sheet.csv", "week1.csv", "trueup.toml"):
        before = (study.path / name).read_bytes()
        for write in (study.export, lambda file: study.report(html=file)):
            with pytest.raises(InputError, match="left alone"):
                write(study.path / name)
        assert (study.path / name).read_bytes() == before


def test_disagreements_claim_nothing_without_labels(study):
    assert "0 mistakes" not in str(study.disagreements())
