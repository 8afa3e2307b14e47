import io
import shutil

import numpy as np
import pandas as pd
import pytest
from support.clones import clone, commit, exchange, figures, files_with
from support.provider import Provider, Reply
from support.studies import (
    COSTS,
    SETTINGS,
    add,
    invoke,
    items,
    judge_at,
    label,
    make_study,
)
from support.studio import Annotator, project_id, studio  # noqa: F401

from trueup import InputError, Study
from trueup.data.files import read_rows
from trueup.data.spreadsheets import write_table
from trueup.study.outputs import write_page
from trueup.study.state.leakage.seen import leakage
from trueup.study.state.question_data import QuestionData

FRAME = items(200)
SECRET = "Zebulon Quackenbush"


@pytest.fixture
def study(tmp_path):
    study = make_study(tmp_path / "ann", COSTS)
    add(study, FRAME, judge="gpt")
    label(study, FRAME, study.sample(50).ids)
    return study


def inclusions(study):
    run, store = study.run(), study.store
    ids, batch = store.items.ids(run).values(), store.batches.of(run)[0]
    return dict(zip(ids, store.batches.inclusions(batch), strict=True))


def same_in_a_clone(study):
    before = figures(study)
    commit(study)
    assert figures(study) == figures(clone(study, "fresh")) == before


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_it_says_first_and_asks_before_it_deletes_labels(study, monkeypatch):
    said = "This removes the run week1, with 200 items, 200 verdicts and 50 labels."
    assert said in invoke(study.path, "remove", "--run", "week1", "--dry-run").stdout
    for stdin, code, last in ((io.StringIO("y\n"), 2, "--yes"), (Terminal("\n"), 1, "Nothing was")):
        monkeypatch.setattr("sys.stdin", stdin)
        ended = invoke(study.path, "remove", "--run", "week1")
        assert (ended.returncode, said in ended.stderr, last in ended.stderr) == (code, True, True)
        assert study.status().questions[0].labels == 50
    monkeypatch.setattr("sys.stdin", Terminal("y\n"))
    assert invoke(study.path, "remove", "--run", "week1").stdout.startswith("Removed the run")
    assert study.status().runs == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to remove"),
        ({"item": "i1", "judge": "gpt"}, "Say what to remove"),
        ({"item": ["i1", "x"]}, "no item with the id 'x'"),
        ({"file": "week2.csv"}, r"No file 'week2\.csv' was added"),
        ({"judge": "gtp"}, "No verdicts were imported as 'gtp'"),
        ({"run": "week"}, "There is no run 'week'"),
    ],
)
def test_bad_input_removes_nothing(study, options, message):
    with pytest.raises(InputError, match=message):
        study.remove(**options, yes=True)
    assert study.status().runs == {"week1": 200}


@pytest.mark.slow
def test_removing_a_file_undoes_it(study):
    commit(study)
    before = figures(study)
    wrong = (
        items(240).assign(other="yes").assign(truth=lambda f: f["truth"].where(f.index % 9 == 0))
    )
    wrong[["text", "value", "gpt"]] = (
        FRAME[["text", "value", "gpt"]].reindex(wrong.index).fillna(wrong[["text", "value", "gpt"]])
    )
    add(study, wrong, "wrong", run="week1", judge="other", human="truth", sampling="hand-picked")
    commit(study)
    removed = study.remove(file="wrong.csv", yes=True)
    assert (removed.items, removed.verdicts, removed.labels) == (40, 240, 27)
    assert figures(study) == before
    same_in_a_clone(study)


def test_other_items_keep_their_inclusions(study):
    commit(study)
    before, drawn = inclusions(study), study.table()["selected"]
    gone = [FRAME["id"][drawn.idxmax()], FRAME["id"][drawn.idxmin()]]
    assert study.remove(item=gone, yes=True).labels == 1
    assert inclusions(study) == {id: chance for id, chance in before.items() if id not in gone}
    assert add(study, FRAME).added == 0  # the data file does not bring them back
    label(study, FRAME, study.sample(20).ids)
    same_in_a_clone(study)


def test_removing_the_first_of_two_files(tmp_path):
    study = make_study(tmp_path / "ann", settings=SETTINGS.replace('id = "id"', ""))
    for name, first in (("a", 0), ("b", 100)):
        add(study, items(30, first=first), name, run="w", judge="gpt")
    study.label(dict.fromkeys(study.sample(20).ids, "yes"), annotator="simulated")
    before = inclusions(study)
    study.remove(file="a.csv", yes=True)
    assert inclusions(study) == dict(list(before.items())[30:])
    assert add(study, items(30, first=200), "c", run="w", judge="gpt").added == 30
    same_in_a_clone(study)


@pytest.mark.slow
def test_a_run_that_is_added_again_draws_anew_and_stays(study):
    first = set(study.table().query("selected")["id"])
    commit(study)
    bo = clone(study, "bo")
    bo.sample(10)
    study.remove(run="week1", yes=True)
    add(study, FRAME, judge="gpt")
    assert len(first & set(study.sample(50).ids)) < 30
    exchange(study, bo)
    for each in (study, bo):
        status = each.status()
        assert (status.runs, status.sampled, status.questions[0].labels) == ({"week1": 200}, 50, 0)


@pytest.mark.slow
@pytest.mark.parametrize("what", [{"run": "week1"}, {"file": "week1.csv"}])
def test_a_removal_takes_no_labels_that_its_author_has_not_seen(study, what):
    commit(study)
    bo = clone(study, "bo")
    label(bo, FRAME, bo.sample(10).ids)
    study.remove(**what, yes=True)
    assert "had not seen (10 in all)" in exchange(study, bo)[0]
    assert study.status().questions[0].labels == bo.status().questions[0].labels == 60
    assert study.table()["text"].tolist() == FRAME["text"].tolist()
    study.sample(5)
    study.remove(**what, yes=True)
    exchange(study, bo)
    assert bo.status().runs == {}


@pytest.mark.slow
@pytest.mark.parametrize("what", [{"run": "week1"}, {"file": "week1.csv"}, {"judge": "gpt"}])
def test_a_removal_can_be_undone(study, what):
    (id,) = study.sample(1).ids
    study.label({id: "no"}, annotator="ann", reasons={id: "I read it."})
    table, before = study.table(with_test=True), figures(study)
    removed = study.remove(**what, yes=True)
    add(study, items(5, first=900), "later")
    study.remove(run="later")
    with pytest.raises(InputError, match="can be undone: --.*; --run later"):
        study.remove(undo=True, run="other")
    for dry_run in (True, False):
        back = study.remove(undo=True, dry_run=dry_run, **what)
        assert (back.items, back.verdicts, back.labels) == (removed.items, 200, removed.labels)
    pd.testing.assert_frame_equal(study.table(with_test=True), table)
    assert figures(study) == before
    same_in_a_clone(study)
    assert "5 items in the run later" in invoke(study.path, "remove", "--undo").stdout


@pytest.mark.slow
def test_undoing_a_removal_keeps_what_took_its_place(study):
    add(study, items(5, first=900), "more", run="week1", judge="gpt")
    study.remove(file="more.csv")
    add(study, items(5, first=900).assign(text="Corrected"), "more", run="week1", judge="gpt")
    study.sample(10)
    assert "same id" in study.remove(undo=True).notes[0]
    assert (study.status().items, study.status().sampled) == (210, 60)


@pytest.mark.slow
def test_imported_verdicts_can_be_replaced(study):
    commit(study)
    bo = clone(study, "bo")
    study.disagreements()
    assert study.remove(judge="gpt").verdicts == 200
    assert study.status().questions[0].judges == ()
    add(study, FRAME.assign(gpt=FRAME["truth"]), judge="gpt")
    exchange(study, bo)
    assert figures(study) == figures(bo)
    assert figures(bo)[0]["raw_rate"]["value"] == np.mean(FRAME["truth"] == "yes")
    record = QuestionData(bo, bo.question(), bo.run())
    assert leakage(record, record.versions[0]).items  # these verdicts came after labels were shown


def test_verdicts_that_labels_were_chosen_by_stay(tmp_path):
    study = make_study(tmp_path)
    frame = FRAME.assign(truth=FRAME["truth"].where(FRAME["gpt"] == "yes"))
    add(study, frame, judge="gpt", human="truth", sampling="by-verdict")
    with pytest.raises(InputError, match="cannot be weighted without them"):
        study.remove(judge="gpt", yes=True)


def test_shown_labels_stay_shown_when_added_again(tmp_path):
    study = make_study(tmp_path)
    add(study, FRAME, judge="gpt", human="truth")
    study.disagreements()
    study.remove(run="week1", yes=True)
    add(study, FRAME.assign(tuned=FRAME["truth"]), judge=["gpt", "tuned"], human="truth")
    record = QuestionData(study, study.question(), study.run())
    shown = {item for item, part in record.items.parts.items() if part != "test"}
    assert [leakage(record, each).items for each in record.versions] == [set(), shown]


@pytest.mark.slow
def test_a_personal_item_leaves_no_text_and_does_not_come_back(tmp_path):
    frame = items(60)
    with Provider(lambda call: Reply("no", f"It says: {call.whole[-600:]}")) as provider:
        study = make_study(tmp_path / "ann", judge_at(provider) + 'prompt = "p.md"\n')
        (study.path / "p.md").write_text("Is it bad?")
        frame.loc[7, "text"] = text = f"I am {SECRET} and I live at 12 Elm Street"
        study.add(frame, run="week1")
        study.judge()
        ids = study.sample(60).ids
        label(study, frame.assign(truth="yes"), ids, reasons={"i7": f"{SECRET} is rude."})
        (study.path / "p.md").write_text(f"Is it bad?\nThis is: {text}")
        study.judge()
        study.disagreements(with_test=True)
        (study.path / "p.md").write_text("Is it bad?")

        write_page(study.disagreements(with_test=True), study.path / "mistakes.html")
        commit(study, with_text=True, with_reasons=True)
        old = Study(shutil.copytree(study.path, tmp_path / "old"))
        assert {name.split("/")[0] for name in files_with(study.path, SECRET)} == {
            *(".trueup", "mistakes.html", "record")
        }
        assert "Check that file" in str(study.remove(item="i7", yes=True))
        assert files_with(study.path, SECRET) == []
        old.label({"i7": "no"}, annotator="late", reasons={"i7": SECRET})
        exchange(old, study)
        calls = provider.count
        for each in (study, old):
            assert files_with(each.path, SECRET) == []
            assert each.status().runs == {"week1": 59}
        study.add(frame.drop(index=7), run="week2")
        study.judge()
        assert provider.count == calls  # the other replies are still cached


@pytest.mark.slow
def test_a_personal_item_leaves_the_label_studio(tmp_path, studio):  # noqa: F811
    study = make_study(tmp_path)
    study.private.joinpath("studio").symlink_to(studio.folder)
    frame = items(3)
    frame.loc[1, "text"] = f"I am {SECRET}"
    study.add(frame, run="week1", judge="gpt")
    study.sample(3)
    project, person = project_id(study.push().deliveries[0].place), Annotator(studio)
    for task in person.export(project):
        reason = SECRET if SECRET in str(task) else "Fine."
        person.answer(task, {"bad": "yes"}, reason=reason)
        person.draft(task, {"bad": "no"})
    assert study.pull().new == 3
    assert files_with(studio.folder, SECRET)
    study.remove(item="i1", yes=True)
    assert files_with(studio.folder, SECRET) == files_with(tmp_path, SECRET) == []
    assert len(person.export(project)) == 2
    assert study.pull().new == 0


@pytest.fixture
def personal(tmp_path):
    """A small study, and its items. The one with the id i7 names a person."""
    study, frame = make_study(tmp_path / "ann"), items(12)
    frame.loc[7, "text"] = f"I am {SECRET}"
    study.add(frame, run="v1", judge="gpt")
    return study, frame


def test_an_erased_item_stays_out_under_any_name_of_its_run(personal):
    study, frame = personal
    study.remove(item="i7")
    assert study.add(frame[["id", "truth"]], run="v1", human="truth").labels == 11
    study.rename("v1", "first")
    assert study.add(frame, run="v1").items == 11
    study.remove(run="*", yes=True)
    assert study.add(frame, run="v2").items == 11
    assert files_with(study.path, SECRET) == []
    assert study.add(frame.replace({f"I am {SECRET}": "Hello"}), run="v3").items == 11


def test_an_erased_item_goes_from_a_removed_run_too(personal):
    study, _ = personal
    study.sample(12)
    study.push(sheet=study.path / "sheet.csv")
    study.remove(run="v1")
    study.remove(item="i7")
    assert files_with(study.path, SECRET) == []
    assert study.remove(undo=True).items == 11
    with pytest.raises(InputError, match="no such removal"):
        study.remove(undo=True)


def test_an_item_that_was_left_in_one_run_can_be_in_later_ones(personal):
    study, frame = personal
    study.add(frame, run="v2")
    study.remove(item="i7", run="v1")
    assert [study.add(frame, run=run).items for run in ("v1", "v3")] == [11, 12]


@pytest.mark.slow
def test_an_erased_item_goes_from_a_run_that_another_clone_added(personal):
    ann, frame = personal
    commit(ann, with_text=True)
    bob = clone(ann, "bob")
    bob.add(frame.assign(text=frame["text"] + " again"), run="v2", judge="gpt")
    bob.sample(12)
    bob.remove(item="i8", run="v1")  # the next line of the same file of text
    bob.sync(with_text=True)
    ann.remove(item="i7")
    exchange(ann, bob)
    for study in (ann, bob):
        assert study.status().runs == {"v1": 10, "v2": 11}
        assert files_with(study.path, SECRET) == []


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_loses_the_item_and_keeps_the_other_answers(personal, suffix):
    study, _ = personal
    study.sample(12)
    study.push(sheet=(sheet := study.path / f"sheet{suffix}"))
    study.push(sheet=study.path / "tasks.json")
    rows = pd.DataFrame([row for _, row in read_rows(sheet)]).assign(bad="no")
    rows = rows.sort_values("text", ignore_index=True)  # so the item is first, with the name
    rows.loc[0, ["annotator", "bad (reason)"]] = "Ann", f"{SECRET} is rude"
    rows.loc[1, "bad (reason)"] = "=fine, é"
    write_table(rows, sheet)
    study.remove(item="i7")
    assert files_with(study.path, SECRET) == [] and SECRET not in str(list(read_rows(sheet)))
    assert "i8 " in (study.path / "tasks.json").read_text()
    assert study.pull(sheet).answers == 11
    labels = [each.label for each in study.store.labels.current(study.run())]
    assert {each.annotator for each in labels} == {"ann"}
    assert {each.reason for each in labels} == {"", "=fine, é"}


def test_a_sheet_that_cannot_be_read_is_named_and_not_taken_for_erased(personal):
    study, _ = personal
    study.sample(12)
    study.push(sheet=(sheet := study.path / "sheet.csv"))
    sheet.write_bytes(sheet.read_bytes() + b'"cut short')
    (study.path / "other.csv").write_text('a,b\n"cut short')
    named = [note for note in study.remove(item="i7").notes if "still holds the item" in note]
    assert [note.split()[0] for note in named] == [str(sheet)]


@pytest.mark.parametrize(("removed", "left"), [({"item": "i7"}, 11), ({"run": "v1"}, 1)])
def test_a_sheet_that_was_sent_before_a_removal_is_still_read(personal, tmp_path, removed, left):
    study, _ = personal
    study.sample(12)
    if "run" in removed:
        study.add(items(1, first=50), run="v2")
        study.sample(1)
    study.push(sheet=(sheet := tmp_path / "sent.csv"))
    pd.read_csv(sheet).assign(bad="no", annotator="ann").to_csv(sheet, index=False)
    study.remove(**removed)
    pulled = study.pull(sheet)
    assert pulled.answers == left and pulled.counts["removed tasks"] == (12 if left == 1 else 1)


def test_a_sheet_is_still_read_after_another_clone_removed_one_of_its_items(tmp_path):
    ann = make_study(tmp_path / "ann")
    add(ann, items(12), "file", run="v1", judge="gpt")
    commit(ann)
    bo = clone(ann, "bo")
    ann.sample(12)
    ann.push(sheet=(sheet := tmp_path / "sent.csv"))
    pd.read_csv(sheet).assign(bad="no", annotator="ann").to_csv(sheet, index=False)
    bo.remove(item="i7")
    exchange(bo, ann)
    assert ann.store.sharing.names() == bo.store.sharing.names()
    assert ann.pull(sheet).answers == 11


def test_a_run_goes_when_two_clones_remove_its_items_between_them(tmp_path):
    ann = make_study(tmp_path / "ann")
    add(ann, items(3, first=50), "other", run="v1")
    add(ann, items(2), "file", run="v2")
    commit(ann)
    bo = clone(ann, "bo")
    ann.remove(item="i0"), bo.remove(item="i1")
    exchange(ann, bo)
    assert [run.name for run in bo.store.items.runs()] == ["v1"]
    add(ann, items(2, first=90), "again", run="v2")
    exchange(ann, bo)
    assert [(run.name, run.items) for run in bo.store.items.runs()] == [("v1", 3), ("v2", 2)]
