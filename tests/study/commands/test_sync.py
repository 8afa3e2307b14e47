import json
import shutil

import numpy as np
import pytest
from support.clones import clone, commit, contents, exchange, figures, files_with, git
from support.studies import (
    COSTS,
    SETTINGS,
    add,
    edit,
    invoke,
    items,
    judge_at,
    label,
    make_study,
    printed,
)

from trueup import InputError, Study, TrueupError
from trueup.study.outputs import write_page
from trueup.study.state.leakage.seen import leakage
from trueup.study.state.question_data import QuestionData

FRAME = items(200)
CHECK = "\n[check]\nmax_rate = 0.9\n"


@pytest.fixture
def ann(tmp_path):
    study = make_study(tmp_path / "ann", COSTS + CHECK)
    add(study, FRAME, judge="gpt")
    return study


def labels_of(study, run=None):
    ids = study.store.items.ids(chosen := study.run(run))
    current = study.store.labels.current(chosen)
    return sorted((ids[each.item], each.label.annotator, each.label.answer) for each in current)


@pytest.mark.slow
def test_a_fresh_clone_gives_the_same_figures_with_no_text(ann):
    ids = ann.sample(60).ids
    label(ann, FRAME, ids, reasons=dict.fromkeys(ids, "A private reason."))
    assert "60 labels are not yet in record/" in str(ann.status())
    before = figures(ann)
    commit(ann)
    assert "record/" not in str(ann.status())
    for text in ("FLAG", "private", '"truth"'):
        assert files_with(ann.path / "record", text) == []
    fresh = clone(ann, "fresh", "-c", "core.autocrlf=true")
    assert b"\r\n" in next((fresh.path / "record").glob("*/items.jsonl")).read_bytes()
    assert before == figures(ann) == figures(fresh)
    for command in ("check", "status", "history"):
        here, there = (printed(study.path, command) | {"about": 0} for study in (ann, fresh))
        assert here == there
    for study in (ann, fresh):
        written = contents(study.path / "record")
        assert "are the same" in str(study.sync())
        assert contents(study.path / "record") == written
    assert "The text is not in this clone" in fresh.report().to_html()
    assert ann.disagreements().questions["bad"].mistakes[0].truth_reason == "A private reason."


@pytest.mark.parametrize("settings", [SETTINGS, SETTINGS.replace('id = "id"', "")])
def test_the_data_file_restores_the_text(tmp_path, settings):
    ann = make_study(tmp_path / "ann", COSTS, settings)
    add(ann, FRAME, judge="gpt", run="first")
    ann.sample(5)
    commit(ann)
    fresh = clone(ann, "fresh")
    with pytest.raises(InputError, match="trueup add week1.csv --run first"):
        fresh.push(sheet=tmp_path / "sheet.csv")
    assert not (tmp_path / "sheet.csv").exists()
    if "id =" in settings:
        for column in ("text", "value"):
            with pytest.raises(InputError, match=f"row 2: the id 'i0' differs in '{column}'"):
                add(fresh, FRAME.assign(**{column: 7}))
    added = add(fresh, FRAME, judge="gpt")
    assert (added.run, added.added, added.present) == ("first", 0, 200)
    assert fresh.table()["text"].tolist() == FRAME["text"].tolist()
    assert not fresh.sync().written


@pytest.mark.slow
def test_text_and_reasons_are_written_when_asked(ann):
    ids = ann.sample(40).ids
    label(ann, FRAME, ids, reasons=dict.fromkeys(ids, "My reason."))
    commit(ann)
    bo = clone(ann, "bo")
    assert commit(ann, with_text=True, with_reasons=True).text_lines == 240
    assert ann.sync(with_text=True, with_reasons=True).text_lines == 0
    exchange(bo, ann)
    assert bo.disagreements().questions == ann.disagreements().questions


@pytest.mark.slow
def test_two_people_label_and_nothing_is_lost(ann):
    ids = ann.sample(60).ids
    commit(ann)
    bo = clone(ann, "bo")
    label(ann, FRAME, ids[:35], "ann")
    label(bo, FRAME, ids[25:], "bo")
    given = sorted(labels_of(ann) + labels_of(bo))
    assert exchange(ann, bo) == ()
    assert labels_of(ann) == labels_of(bo) == given
    assert figures(ann) == figures(bo) == figures(clone(ann, "fresh"))
    for answer in ("yes", "no", "yes", "no"):  # each edit merges, also one that undoes another
        bo.label({ids[-1]: answer}, annotator="bo")
        exchange(ann, bo)
        assert [each[2] for each in labels_of(ann) if each[0] == ids[-1]][-1] == answer


@pytest.mark.slow
def test_different_answers_under_one_name_are_a_tie(ann):
    (id,) = ann.sample(1).ids
    commit(ann)
    bo = clone(ann, "bo")
    ann.label({id: "yes"}, annotator="me")
    bo.label({id: "no"}, annotator="me")
    assert "trueup review" in exchange(ann, bo)[0]
    assert ann.status().questions[0].ties == bo.status().questions[0].ties == 1


@pytest.mark.slow
def test_runs_and_imported_labels_of_two_clones(ann):
    commit(ann)
    bo = clone(ann, "bo")
    imported = {"judge": "gpt", "human": "truth"}
    add(ann, items(50, seed=1, first=1000), "a", **imported)
    add(bo, items(60, seed=2, first=2000), "b", **imported)
    for study, size in ((ann, 30), (bo, 40)):
        add(study, items(20, seed=3, first=3000), "same", **imported)
        add(study, items(size), "clash")
    own = figures(ann, "a"), figures(bo, "b"), figures(bo, "same")
    (note,) = exchange(ann, bo)
    assert "'clash'" in note
    assert list(ann.status().runs.items()) == list(bo.status().runs.items())
    assert sorted(ann.status().runs.values()) == [20, 30, 40, 50, 60, 200]
    for study in (ann, bo):
        assert tuple(figures(study, run) for run in ("a", "b", "same")) == own
    assert add(bo, items(60, seed=2, first=2000), "b", **imported).labels == 0
    assert bo.table(run="b")["text"].tolist() == items(60, seed=2, first=2000)["text"].tolist()


def inclusions(study):
    run, store = study.run(), study.store
    ids = list(store.items.ids(run).values())
    stored = (zip(ids, store.batches.inclusions(b), strict=False) for b in store.batches.of(run))
    return [{id: chance for id, chance in each if not np.isnan(chance)} for each in stored]


@pytest.mark.slow
def test_two_who_add_to_a_run_and_sample_it_keep_their_inclusions(ann):
    commit(ann)
    bo = clone(ann, "bo")
    drawn = {}
    for first, study in ((1000, ann), (2000, bo)):
        more = items(50, first=first, seed=first)
        add(study, more, "more", run="week1", judge="gpt")
        ids = study.sample(40).ids
        drawn[first] = set(ids), inclusions(study)[0]
        truth = dict(
            zip([*FRAME["id"], *more["id"]], [*FRAME["truth"], *more["truth"]], strict=True)
        )
        study.label({id: truth[id] for id in ids}, annotator=study.path.name)
    assert exchange(ann, bo) == ()
    assert all(own in inclusions(ann) for _, own in drawn.values())
    assert figures(ann) == figures(bo)
    assert ann.status().questions[0].labels == len(drawn[1000][0] | drawn[2000][0]) > 60
    assert "No figure uses" not in str(ann.report(html=None))


@pytest.mark.slow
@pytest.mark.parametrize(("size", "notes"), [(40, 0), (50, 1)])
def test_copies_that_drew_with_the_same_random_numbers(ann, tmp_path, size, notes):
    commit(ann)
    ann.store.db.run("PRAGMA wal_checkpoint(TRUNCATE)")
    bo = Study(shutil.copytree(ann.path, tmp_path / "bo"))
    label(ann, FRAME, ann.sample(40).ids, "ann")
    label(bo, FRAME, bo.sample(size).ids, "bo")
    assert len(exchange(ann, bo)) == notes
    assert ann.status().sampled in (40, size)
    assert len(labels_of(ann)) == 40 + size
    assert figures(ann) == figures(bo)


@pytest.mark.slow
def test_labels_shown_at_an_unknown_time_count_as_seen(ann):
    label(ann, FRAME, ann.sample(60).ids)
    commit(ann)
    bo = clone(ann, "bo")
    add(bo, FRAME.assign(second=FRAME["gpt"]), judge="second")
    commit(bo)  # first, so that the order of the changes alone would clear this judge
    ann.disagreements()
    exchange(ann, bo)
    for study in (ann, bo):
        record = QuestionData(study, study.question(), study.run())
        seen = {each.name: bool(leakage(record, each).items) for each in record.versions}
        assert seen == {"gpt": False, "second": True}


@pytest.mark.slow
def test_judges_with_examples_and_pasted_items_in_a_clone(tmp_path, provider):
    frame = items(120).assign(text=lambda f: f["text"] + " says " + f["id"] + " to the customer")
    more = (
        judge_at(provider) + 'prompt = "p.md"\nexamples = 0\n' + COSTS + CHECK + "max_broken = 99\n"
    )
    ann = make_study(tmp_path / "ann", more)
    (ann.path / "p.md").write_text("Is it bad?")
    add(ann, frame)
    ann.judge()
    ids = ann.sample(60).ids
    label(ann, frame, ids, reasons=dict.fromkeys(ids, "Because."))
    (ann.path / "p.md").write_text(f"Bad: {frame.set_index('id')['text'][ids[0]]}")
    edit(ann, "examples = 0", "examples = 3")
    ann.judge()
    label(ann, frame, ann.sample(30).ids)
    commit(ann)
    for text in ("customer", "Because", "Scripted", provider.url):
        assert files_with(ann.path / "record", text) == []
    fresh, calls = clone(ann, "fresh"), provider.count
    assert figures(fresh) == figures(ann)
    assert fresh.check().gates == ann.check().gates
    assert fresh.status().questions[0].judges[0].judged == 120
    assert "prompt holds the text of 1 labelled item" in " ".join(str(fresh.report()).split())
    for needs_text in (fresh.disagreements, fresh.cases):
        with pytest.raises(InputError, match=r"trueup add week1\.csv --run week1"):
            needs_text()
    add(fresh, frame)
    add(fresh, items(5), "week2")
    with pytest.raises(InputError, match="--with-reasons"):
        fresh.judge()
    (fresh.path / "p.md").write_text("Another prompt")
    edit(fresh, "examples = 3", "examples = 0")
    other = clone(ann, "other")
    edit(other, "examples = 3", "examples = 0")
    with pytest.raises(InputError, match="needs the text of the run 'week1'"):
        other.judge()
    assert provider.count == calls


@pytest.mark.parametrize("setting", ['cluster = "topic"', 'evidence = ["topic"]', ""])
def test_a_shown_column_that_figures_need_is_hashed(tmp_path, setting):
    settings = SETTINGS.replace('["text"]', f'["text", "topic", "value"]\n{setting}')
    ann = make_study(tmp_path / "ann", COSTS, settings)
    topics = [f"Secret topic {n % 50}" for n in range(200)]
    add(ann, FRAME.assign(topic=topics, task_id=topics, trial=1), judge="gpt")
    label(ann, FRAME, ann.sample(60).ids)
    commit(ann)
    fresh = clone(ann, "fresh")
    assert files_with(fresh.path, "ecret") == []
    assert figures(fresh) == figures(ann)


def test_new_columns_in_the_settings(ann):
    label(ann, FRAME, ann.sample(40).ids)
    commit(ann)
    bo = clone(ann, "bo")
    for study in (ann, bo):
        edit(study, 'show = ["text"]', 'show = ["text", "id"]\nevidence = ["gpt"]')
    with pytest.raises(InputError, match="'gpt', which record/ does not hold"):
        bo.check()
    exchange(ann, bo)
    assert figures(bo) == figures(ann)


DAMAGE = {
    "labels.jsonl, line 3: this line was edited": lambda ls: [*ls[:2], ls[2].upper(), *ls[3:]],
    "labels.jsonl, line 2: .* before it was deleted": lambda ls: [ls[0], *ls[2:]],
    "labels.jsonl, line 10: the file ends too early": lambda ls: ls[:-1],
    "labels.jsonl, line 11": lambda ls: [*ls, ls[0]],
    "labels.jsonl, line 1": lambda ls: [b"<<<<<<< \xff\n", *ls],
}


def test_damage_is_an_error_that_names_the_line(ann):
    commit(ann)
    bo = clone(ann, "bo")
    label(ann, FRAME, ann.sample(10).ids)
    commit(ann)
    git(bo.path, "pull", "-q")
    (file,) = (bo.path / "record").glob("*/labels.jsonl")
    lines = file.read_bytes().splitlines(keepends=True)
    for message, damaged in DAMAGE.items():
        file.write_bytes(b"".join(damaged(lines)))
        with pytest.raises(InputError, match=message):
            bo.sync()
    file.unlink()
    ended = invoke(bo.path, "sync")
    assert (ended.returncode, "labels.jsonl is missing" in ended.stderr) == (2, True)
    assert bo.status().sampled == 0
    git(bo.path, "checkout", "record")
    shutil.rmtree(next((bo.path / "record").glob("*/items.jsonl")).parent)
    shutil.copytree(bo.path, bo.path.parent / "fresh", ignore=shutil.ignore_patterns(".trueup"))
    with pytest.raises(InputError, match="which is missing"):
        Study(bo.path.parent / "fresh").sync()
    assert bo.sync().rewritten == 1  # this store has the deleted change
    assert git(bo.path, "status", "--porcelain") == ""


def test_a_clone_is_told_to_sync(ann):
    commit(ann)
    git(ann.path.parent, "clone", "-q", "ann", "bo")
    assert "trueup sync" in invoke(ann.path.parent / "bo", "check").stderr
    assert (
        json.loads(invoke(ann.path.parent / "bo", "status", "--json").stdout)["next"]
        == "trueup sync"
    )


@pytest.mark.slow
def test_two_items_with_one_id_are_both_kept(ann):
    commit(ann)
    bo = clone(ann, "bo")
    for study in (ann, bo):
        add(study, items(1, first=900).assign(text=study.path.name), "more", run="week1")
    assert "same id" in exchange(ann, bo)[0]
    *_, first, second = ann.store.items.ids(ann.run()).values()
    assert first == "i900" != second
    ann.remove(item=first)
    exchange(ann, bo)
    assert list(bo.store.items.ids(bo.run()).values())[200:] == [second]


def test_clones_that_sample_several_runs_draw_independently(ann):
    add(ann, items(200, seed=1, first=1000), "week2", judge="gpt")
    commit(ann)
    first, second = (set(each.sample(40, run="*").ids) for each in (ann, clone(ann, "bo")))
    assert len(first & second) < 20


def test_pages_that_two_clones_write_cause_no_conflict(ann):
    commit(ann)
    bob = clone(ann, "bob")
    for study, name in ((ann, "status [1].html"), (bob, "other.html")):
        write_page(study.status(), study.path / name)
    exchange(ann, bob)
    assert ".html" not in git(ann.path, "ls-files")


@pytest.mark.parametrize("damage", [b"%b\n", b"%b\r\n \r\n", b"\xef\xbb\xbf%b"])
def test_what_an_editor_adds_to_a_file_is_no_damage(ann, damage):
    ann.sync(with_text=True)
    for file in (ann.path / "record").glob("*/*.jsonl"):
        file.write_bytes(damage % file.read_bytes())
    assert "are the same" in str(ann.sync())
    shutil.rmtree(ann.path / ".trueup")
    assert Study(ann.path).sync().merged["items"] == 200


def test_no_sync_changes_keys_while_another_command_holds_them(ann, monkeypatch):
    monkeypatch.setattr("trueup.study.state.locks._WAIT", 0)
    ids, other, refused = ann.sample(10).ids, Study(ann.path), []

    class Answers(dict):
        def items(self):
            other.status()  # commands that change no key can run
            for change in (other.sync, lambda: other.remove(item="i0", yes=True)):
                with pytest.raises(TrueupError, match="Another trueup command") as caught:
                    change()
                refused.append(caught)
            return super().items()

    assert ann.label(Answers.fromkeys(ids, "yes"), annotator="ann").new == 10
    assert len(refused) == 2
    assert other.sync().written["labels"] == 10


@pytest.mark.slow
def test_one_person_is_one_person_however_spelled_or_merged(ann):
    ids = ann.sample(10).ids
    commit(ann)
    bo = clone(ann, "bo")
    ann.label(dict.fromkeys(ids, "yes"), annotator="Bob")
    bo.label(dict.fromkeys(ids, "no"), annotator="Bob")
    exchange(ann, bo)
    assert ann.status().questions[0].ties == 10
    ann.label(dict.fromkeys(ids, "yes"), annotator=" BOB")
    ann.label(dict.fromkeys(ids, "no"), annotator="cy")
    assert [each.name for each in ann.annotators().questions["bad"].annotators] == ["Bob", "cy"]
    ann.annotators(set_aside=["bob", "Cy"])
    assert ann.status().questions[0].labels == 0
    ann.annotators(restore="CY")
    assert set(ann.table(with_test=True)["bad.truth"].dropna()) == {"no"}


@pytest.mark.slow
def test_files_with_item_text_stay_out_of_git(ann):
    git(ann.path, "init", "-q")
    (ann.path / "week1.csv").unlink()
    ids = ann.sample(40).ids
    for name in ("sheet.csv", "sheet.xlsx", "tasks.json"):
        ann.push(sheet=ann.path / name)
    label(ann, FRAME, ids)
    ann.cases(export=ann.path / "cases.jsonl")
    ann.export(ann.path / "all rows.csv")
    assert git(ann.path, "status", "--porcelain") == "?? trueup.toml\n"


def test_a_fresh_clone_is_given_one_add_line(tmp_path):
    ann = make_study(tmp_path / "ann")
    add(ann, items(4, first=50), "first")
    add(ann, items(6).assign(week=["w1", "w2", "w3"] * 2), "weeks", runs_by="week")
    commit(ann)
    git(tmp_path, "clone", "-q", "ann", "bo")
    synced = (bo := Study(tmp_path / "bo")).sync()
    assert synced.to_add == (
        "trueup add first.csv --run first",
        "trueup add weeks.csv --runs-by week",
    )
    assert str(synced).count("trueup add") == 1
    assert bo.add(ann.path / "weeks.csv", runs_by="week").present == 6


@pytest.mark.slow
def test_a_clone_does_not_pay_for_verdicts_that_it_has(tmp_path, provider):
    ann, frame = make_study(tmp_path / "ann", judge_at(provider)), items(20)
    add(ann, frame)
    ann.judge()
    commit(ann)
    bo, calls = clone(ann, "bo"), provider.count
    add(bo, frame.assign(text=frame["text"].mask(frame.index < 3, frame["text"] + "!")), "v2")
    for dry_run in (True, False):
        (graded,) = bo.judge(dry_run=dry_run).judges
        assert (graded.items, graded.cached) == (20, 17)
    assert provider.count == calls + 3
    assert bo.table()["bad.verdict"].tolist() == frame["gpt"].tolist()
