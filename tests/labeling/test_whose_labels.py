"""Labels stay with the person who gave them, through `add`, `pull` and `label`."""

import json

import pandas as pd
import pytest
from support.studies import add, items, make_study
from support.studio import result

from trueup import InputError

FRAME = items(4)[["id", "text", "gpt"]]


@pytest.fixture
def study(tmp_path):
    made = make_study(tmp_path)
    add(made, FRAME, judge="gpt")
    return made


def save(study, frame, name, **options):
    path = study.path / name
    path.parent.mkdir(exist_ok=True)
    frame.to_csv(path, index=False, **options)
    return path


def said(study):
    return sorted({(x.label.annotator, x.label.answer) for x in stored(study) if x.label.answer})


def stored(study):
    return study.store.labels.current(study.run())


def truths(study):
    return set(study.table()["bad.truth"].dropna())


def blank_sheet(study):
    study.sample(4)
    study.push(sheet=study.path / "blank.csv")
    return pd.read_csv(study.path / "blank.csv", dtype=str)


@pytest.fixture(params=["add", "pull"])
def hand_in(request, study):
    """Takes a file's name and, for each copy of the rows, its answer and further columns."""
    rows = FRAME[["id"]] if request.param == "add" else blank_sheet(study)

    def read(name, *copies):
        path = save(study, pd.concat(rows.assign(**cells) for cells in copies), name)
        if request.param == "pull":
            return study.pull(path)
        return study.add(path, run="week1", human="bad")

    return read


@pytest.mark.parametrize("second", ["b/labels.csv", "a/other.csv", "labels.csv"])
def test_an_unnamed_file_is_corrected_only_by_itself(study, hand_in, second):
    hand_in("a/labels.csv", {"bad": "yes"})
    hand_in(second, {"bad": "yes"})
    with pytest.raises(InputError, match=r"row 2: .*a/labels.csv.* differently.*annotator"):
        hand_in(second, {"bad": "no"})
    assert (truths(study), len(stored(study))) == ({"yes"}, 4)
    hand_in("a/labels.csv", {"bad": "no"})
    assert truths(study) == {"no"}
    hand_in(second, {"bad": "yes", "annotator": "Bo"})
    assert truths(study) == {"unsettled"}


@pytest.mark.parametrize("column", ["annotator", "Rater ID", "labeled_by", "WorkerId"])
def test_one_row_for_each_rater_is_one_vote_each(study, hand_in, column):
    votes = {"ann": "yes", "bo": "yes", "cy": "no"}
    copies = [{"bad": answer, column: who, "note": who * 2} for who, answer in votes.items()]
    for _ in range(2):
        hand_in("raters.csv", *copies)
    assert (said(study), len(stored(study)), truths(study)) == (list(votes.items()), 12, {"yes"})
    hand_in("corrected.csv", {"bad": "no", column: "Bo"})
    assert (len(stored(study)), truths(study)) == (12, {"no"})


@pytest.mark.parametrize("named", [{}, {"annotator": "ann"}])
def test_a_repeated_row_with_another_answer_is_refused(study, hand_in, named):
    with pytest.raises(InputError, match=r"row 6: .*row 2"):
        hand_in("labels.csv", {"bad": "yes", **named}, {"bad": "no", **named})
    assert not stored(study)


def test_a_name_filled_in_later_is_not_a_second_person(study, hand_in):
    hand_in("labels.csv", {"bad": "yes"})
    hand_in("labels.csv", {"bad": "yes", "annotator": "ann"}, {"bad": "no", "annotator": "bo"})
    assert said(study) == [("ann", "yes"), ("bo", "no")]


@pytest.mark.parametrize("reviewer", ["cy", "no"])
def test_two_label_columns_are_two_people_whatever_else_the_file_holds(study, reviewer):
    frame = FRAME.assign(ann="yes", bo="no", reviewer=reviewer)
    for column in ("ann", "bo", "bo"):
        add(study, frame, "wide", human=column)
    assert (len(stored(study)), truths(study)) == (8, {"unsettled"})


def test_raters_rows_must_show_the_same_item(study):
    rows = pd.DataFrame({"id": 1, "text": ["a", "b"], "rater": ["ann", "bo"], "bad": "yes"})
    with pytest.raises(InputError, match=r"row 3.*'text'"):
        add(study, rows, "raters", human="bad")


def test_a_repeated_id_never_takes_the_last_verdict(study):
    rows = pd.DataFrame({"id": 1, "text": "a", "gpt": ["yes", None, "no"]})
    with pytest.raises(InputError, match="row 4: 'gpt' says 'no'"):
        add(study, rows, "again", judge="gpt")
    add(study, rows[:2], "again", judge="gpt")
    assert list(study.table()["bad.verdict"]) == ["yes"]


def test_another_unnamed_sheet_never_replaces_a_reason(study):
    sheet = blank_sheet(study).assign(bad="yes")
    study.pull(save(study, sheet.assign(**{"bad (reason)": "rude"}), "a/labels.csv"))
    with pytest.raises(InputError, match="differently"):
        study.pull(save(study, sheet, "b/labels.csv"))


def test_a_sheet_in_another_encoding(study):
    sheet = blank_sheet(study).assign(bad="yes", **{"bad (reason)": "£200"})
    study.pull(save(study, sheet, "labels.csv", encoding="cp1252"), encoding="cp1252")
    assert {each.label.reason for each in stored(study)} == {"£200"}


def test_pull_counts_new_answers_skips_and_edits_apart(study):
    sheet = blank_sheet(study)

    def pull(*answers):
        done = study.pull(save(study, sheet.assign(bad=answers), "labels.csv"))
        return done.answers, done.skips, done.edited, done.waiting, done.counts

    assert pull("yes", "no", "skip", None) == (2, 1, 0, 1, {})
    assert pull("yes", "no", "skip", None) == (0, 0, 0, 1, {})
    assert pull("no", "no", "skip", "no") == (1, 0, 1, 0, {})


def test_a_series_is_labels_by_id(study):
    study.sample(4)
    answers = pd.Series(["yes", "no", None], FRAME.id[:3])
    done = study.label(answers, annotator="a", reasons=pd.Series({"i0": "rude", "i1": None}))
    assert (done.answers, done.skips, done.waiting) == (2, 1, 1)
    assert [each.label.reason for each in stored(study)] == ["rude", "", ""]
    with pytest.raises(InputError, match="'i0' twice"):
        study.label(pd.Series(["yes", "no"], ["i0", "i0"]), annotator="a")
    for notes in ("reasons", "categories"):
        with pytest.raises(InputError, match="'i4' has a reason or category, but is not in"):
            study.label({"i3": "no"}, annotator="a", **{notes: {"i3": None, "i4": "rude"}})
    with pytest.raises(InputError, match="Series indexed by id"):
        study.label(FRAME, annotator="a")


def pull_export(study, keys, user, created="2026-03-02T12:00:00Z", **more):
    annotation = {"completed_by": user, "created_at": created, "result": result({"bad": "yes"})}
    tasks = [
        {"id": key, "data": {"task_key": key}, "annotations": [{"id": 1, **annotation, **more}]}
        for key in keys
    ]
    (study.path / "export.json").write_text(json.dumps(tasks))
    return study.pull(study.path / "export.json")


def test_labels_stored_under_a_user_number_stay_that_persons(study):
    keys = list(blank_sheet(study)["task"])
    pull_export(study, keys[:2], 3)
    # On another server, the same number is someone else.
    pull_export(study, keys[3:], {"id": 3, "email": "bo@example.com"}, "2026-05-01T12:00:00Z")
    assert said(study) == [("bo@example.com", "yes"), ("user 3", "yes")]
    assert pull_export(study, keys[:1], {"id": 3, "email": "ann@example.com"}).edited == 0
    pull_export(study, [keys[0], keys[2]], 3)
    names = {each.label.task: each.label.annotator for each in stored(study)}
    assert [names[key].split("@")[0] for key in keys] == ["ann", "ann", "ann", "bo"]
    assert len(study.store.labels.history(study.run())) == 4


def test_a_later_rejection_or_ground_truth_mark_is_stored(study):
    keys = list(blank_sheet(study)["task"])
    pull_export(study, keys, 3)
    pull_export(study, keys, 3, ground_truth=True)
    assert {(x.label.ground_truth, x.label.review) for x in stored(study)} == {(True, False)}
    done = pull_export(study, keys, 3, last_action="rejected", updated_by=9)
    assert (done.counts, truths(study)) == ({"rejected annotations": 4}, {"skipped"})
