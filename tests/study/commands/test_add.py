import json

import numpy as np
import pandas as pd
import pytest
from support.studies import COSTS, SETTINGS, add, items, make_study

from trueup import InputError


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path)


def test_adding_a_file_twice_changes_nothing(study):
    frame = items(50).assign(truth=lambda f: f.truth.where(f.index < 20))
    options = {"judge": "gpt", "human": "truth", "sampling": "random"}
    first = add(study, frame, **options)
    before = study.store.db.rows("SELECT * FROM events"), study.status()
    again = add(study, frame, **options)
    assert (first.added, first.verdicts, first.labels) == (50, 50, 20)
    assert (again.added, again.present, again.verdicts, again.labels) == (0, 50, 0, 0)
    assert (study.store.db.rows("SELECT * FROM events"), study.status()) == before


def test_ids_stay_as_typed(study):
    add(study, pd.DataFrame({"id": ["007", "7", "7.0", "12345678901234567890"], "text": "same"}))
    assert list(study.table()["id"]) == ["007", "7", "7.0", "12345678901234567890"]


def test_a_repeated_id_with_other_content_adds_nothing(study):
    add(study, items(5))
    changed = items(8, seed=1).iloc[::-1]
    with pytest.raises(InputError, match=r"week1.csv, row 5: .* id 'i4', with other content"):
        add(study, changed)
    assert study.run().items == 5
    assert add(study, changed, run="week2").added == 8


def test_a_failed_add_leaves_no_run(study):
    with pytest.raises(InputError, match="no row has a value for 'text'.*Did you mean 'txt'"):
        add(study, items(5).rename(columns={"text": "txt"}))
    assert study.status().runs == {}


def test_an_item_with_nothing_to_show_is_refused(study):
    with pytest.raises(InputError, match="row 3: the item has nothing to show in 'text'"):
        add(study, items(3).assign(text=["a", " ", "c"]))
    (path := study.path / "log.jsonl").write_text('{"id": 1}\n{"id": 2, "text": "a"}\n')
    with pytest.raises(InputError, match="row 1: the item has nothing to show"):
        study.add(path)


def test_runs_are_never_pooled_silently(study):
    add(study, items(5))
    assert add(study, items(5, first=5), "week2").run == "week2"
    with pytest.raises(InputError, match="would be pooled"):
        add(study, items(5, first=10), "week1")
    assert add(study, items(5, first=10), "more", run="week1").items == 10


def test_a_transcript_with_the_same_turns_is_the_same_item(study):
    def added(**message):
        frame = pd.DataFrame({"id": [1], "text": [[{"role": "user", **message}]]})
        return study.add(frame, run="week").added

    assert [added(content="Hi"), added(content=[{"type": "text", "text": "Hi"}])] == [1, 0]
    with pytest.raises(InputError, match="other content in 'text'"):
        added(content="Bye")


def test_a_file_that_grew_adds_its_new_rows(study):
    frame = items(9)
    add(study, frame[:5])
    assert add(study, frame).added == 4


def test_equal_rows_without_ids_stay_separate_items(tmp_path):
    study = make_study(tmp_path, settings=SETTINGS.replace('id = "id"', ""))

    def added(name, texts):
        return add(study, pd.DataFrame({"text": [*texts]}), name, run="r").added

    assert added("a", "xxy") == 3
    assert added("copy", "yxx") == 0
    assert added("b", "xz") == 2
    assert added("b", "xz") == added("a", "xxy") == 0
    assert added("a", "xxyx") == 1
    assert added("a", "xxyx") == 0
    assert sorted(study.table()["text"]) == [*"xxxxyz"]


def test_labels_must_say_how_they_were_chosen(study):
    frame = items(50).assign(truth=lambda f: f.truth.where(f.index < 20))
    with pytest.raises(InputError, match="random.*by-verdict.*by-truth.*hand-picked"):
        add(study, frame, human="truth")
    assert add(study, items(50), human="truth").labels == 50


def test_labels_can_come_later_in_a_file_of_their_own(study):
    frame = items(50)
    add(study, frame.drop(columns="truth"))
    labels = frame[["id", "truth"]][:10].assign(truth=lambda f: " " + f.truth.str.upper())
    added = add(study, labels, "labels", run="week1", human="truth", sampling="random")
    assert (added.added, added.labels) == (0, 10)
    assert list(study.table()["bad.truth"][:10]) == list(frame.truth[:10])


def test_labels_for_an_unknown_id_are_refused(study):
    add(study, items(5).drop(columns="truth"))
    labels = items(6)[["id", "truth"]]
    with pytest.raises(InputError, match="'text'"):
        add(study, labels, "labels", run="week1", human="truth", sampling="random")


def test_an_unknown_answer_names_its_row(study):
    frame = items(5)
    frame.loc[3, "gpt"] = "maybe"
    with pytest.raises(InputError, match=r"week1.csv, row 5: 'gpt' holds 'maybe'"):
        add(study, frame, judge="gpt")


def test_changed_verdicts_are_not_credited_to_the_same_judge(study):
    add(study, items(5).assign(gpt="yes"), judge="gpt")
    with pytest.raises(InputError, match="A changed judge is a new one"):
        add(study, items(5).assign(gpt="no"), judge="gpt")


def test_a_corrected_label_keeps_its_history(study):
    add(study, items(3).assign(truth="yes"), human="truth")
    add(study, items(3).assign(truth=["no", "yes", "yes"]), human="truth")
    assert list(study.table()["bad.truth"]) == ["no", "yes", "yes"]
    assert len(study.store.labels.history(study.run())) == 4


def test_nested_fields_are_reached_by_dotted_name(tmp_path):
    settings = SETTINGS.replace('"id"', '"meta.id"').replace('"text"', '"messages"')
    study = make_study(tmp_path, settings=settings)
    record = {"messages": [{"role": "user", "content": "hi"}], "grade": {"bad": "NO"}}
    lines = (json.dumps({"meta": {"id": n}, **record}) for n in range(3))
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    assert study.add(tmp_path / "log.jsonl", judge="grade.bad").verdicts == 3
    assert list(study.table()["bad.verdict"]) == ["no"] * 3


def test_a_frame_gives_what_its_file_gives(study):
    frame = pd.DataFrame(
        {
            "text": ["a", "b\0", "c"],
            "gpt": pd.array([True, False, None], dtype="bool[pyarrow]"),
            "count": pd.array([2**60 + 1, None, 3], dtype="Int64"),
            "day": pd.to_datetime(["2026-01-02", None, "2026-01-03"]),
            "tags": [np.array([1, 2]), np.array([3]), None],
            "kind": pd.Categorical(["x", " ", None]),
            7: [0.5, np.nan, np.inf],
        },
        index=pd.Index([10, 20, 30], name="id"),
    )
    frame.rename(columns=str).reset_index().to_parquet(study.path / "file.parquet")
    options = {"judge": "gpt", "means": {True: "yes", False: "no"}}
    assert study.add(frame, run="frame", **options).verdicts == 2
    study.add(study.path / "file.parquet", **options)
    pd.testing.assert_frame_equal(study.table(run="frame"), study.table(run="file"))
    assert list(study.table(run="frame")["tags"]) == [[1, 2], [3], None]


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (items(2), {}, "Give the run a name"),
        (items(0), {"run": "a"}, "DataFrame: it holds no items"),
        (items(2)[["id", "text", "text"]], {"run": "a"}, "2 columns named 'text'"),
        (items(2).assign(id=["a", None]), {"run": "a"}, "DataFrame, row 2: no id"),
        (items(2).assign(gpt=[["yes"], []]), {"run": "a", "judge": "gpt"}, "row 1: 'gpt' holds"),
        ([{"id": 1}], {"run": "a"}, "The list: no row has a value for 'text'"),
    ],
)
def test_frames_that_are_refused(study, given, options, cause):
    with pytest.raises(InputError, match=cause):
        study.add(given, **options)


def test_add_names_a_code_page_that_it_chose(study):
    content = "id,text\n1,Smith\n2,It costs £200\n"
    (path := study.path / "week.csv").write_bytes(content.encode("cp1252"))
    assert "read as Windows-1252" in study.add(path).notes[0]
    assert list(study.table()["text"]) == ["Smith", "It costs £200"]
    assert not study.add(path, run="named", encoding="cp1251").notes
    assert study.table(run="named")["text"].iloc[1] == "It costs Ј200"
    path.write_text(content, encoding="utf-8")
    assert not study.add(path, run="unicode").notes


def test_add_says_how_many_erased_rows_it_left_out(tmp_path):
    study, frame = make_study(tmp_path), items(6).assign(week=["a", "b"] * 3)
    study.add(frame, run="first")
    study.remove(item="i1")
    note = "Left out 1 row that `trueup remove --item` erased."
    assert study.add(frame, run="second").notes == (note,)
    assert study.add(frame, runs_by="week").notes == (f"b: {note}",)


@pytest.mark.parametrize("option", ["human", "judge"])
def test_a_file_of_answers_may_have_notes_but_not_change_the_items(tmp_path, option):
    study, frame = make_study(tmp_path, COSTS), items(6)
    study.add(frame[["id", "text", "gpt"]], run="week")
    answers = frame[["id", "truth"]].assign(notes="Checked twice")
    for column in ("gpt", "value"):
        with pytest.raises(InputError, match=f"other content in '{column}'"):
            study.add(answers.assign(**{column: 5}), run="week", **{option: "truth"})
    done = study.add(answers, run="week", **{option: "truth"})
    assert done.labels + done.verdicts == 6


def test_dates_order_runs_and_an_older_export_is_named(study):
    frame = items(2).assign(week=["Jan 5, 2026", "Dec 29, 2025"])
    assert [each.run for each in study.add(frame, runs_by="week").runs] == list(frame.week[::-1])
    (note,) = study.add(items(1).assign(week="Dec 22, 2025"), runs_by="week").notes
    assert "now counts as later than Jan 5, 2026" in note


def test_other_runs_keep_their_order_and_unclear_dates_are_refused(study):
    assert study.add(items(2).assign(week=["old", "new"]), runs_by="week").run == "old, new"
    with pytest.raises(InputError, match="if the day comes first"):
        study.add(items(2).assign(week=["01/02/2026", "02/01/2026"]), runs_by="week")
