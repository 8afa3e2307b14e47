"""Random steps in two clones, with merges at random times."""

import random
from contextlib import suppress

import pytest
from support.clones import clone, commit, contents, exchange, git
from support.studies import add, items, make_study

from trueup import InputError

TABLES = ("events", "runs", "items", "verdicts", "batches", "members", "queues", "tasks", "labels")


def state(study):
    """Every row, less the times of this store's own migrations."""
    rows = {table: study.store.sharing.rows(table) for table in TABLES}
    return rows | {"events": [row for row in rows["events"] if row["kind"] != "migration"]}


def design(study):
    """What the figures depend on, without keys."""
    store, found = study.store, []
    for run in store.items.runs():
        ids = store.items.ids(run)
        batches = [
            (b.sampling, b.items, [ids[i] for i in b.members], repr(store.batches.inclusions(b)))
            for b in store.batches.of(run)
        ]
        labels = [
            (ids[s.item], s.label.annotator, s.label.answer) for s in store.labels.current(run)
        ]
        judged = [store.verdicts.tally(judge, run) for judge in store.verdicts.versions()]
        found.append((run.name, list(ids.values()), batches, labels, judged))
    return found


def step(study, draw):
    run = draw.choice([each.name for each in study.store.items.runs()] + ["new"])
    first = draw.randrange(4) * 100
    frame, file = items(12, first=first, seed=first), f"file{first}"
    match draw.choice(
        ["add", "import", "sample", "sample", "rename", "item", "file", "run", "judge", "undo"]
    ):
        case "add":
            add(study, frame, file, run=run, judge="gpt")
        case "import":
            add(study, frame[:6], file, run=run, human="truth", sampling="random")
        case "sample":
            ids = study.sample(3, run=run).ids
            study.label(dict.fromkeys(ids, "yes"), annotator=study.path.name, run=run)
        case "rename":
            study.rename(run, f"run{draw.randrange(3)}")
        case "item":
            study.remove(
                item=draw.choice(list(study.store.items.ids(study.run(run)).values())), yes=True
            )
        case "file":
            study.remove(file=f"{file}.csv", run=run, yes=True)
        case "run":
            study.remove(run=run, yes=True)
        case "judge":
            study.remove(judge="gpt", run=run)
        case "undo":
            study.remove(undo=True)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 6])
def test_clones_agree_and_a_sync_alone_changes_nothing(tmp_path, seed):
    draw, ann = random.Random(seed), make_study(tmp_path / "ann")
    add(ann, items(12), "file0", run="run0", judge="gpt")
    commit(ann)
    bo = clone(ann, "bo")
    for _ in range(4):
        for study in (ann, bo):
            for _ in range(draw.randrange(7)):
                with suppress(InputError):
                    step(study, draw)
            before = design(study)
            study.sync()
            assert design(study) == before
        exchange(ann, bo)
        assert state(ann) == state(bo)
        written = contents(bo.path / "record")
        assert not bo.sync().written
        assert contents(bo.path / "record") == written
    assert state(clone(ann, "fresh")) == state(ann)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_every_branch_is_what_a_fresh_clone_of_it_gives(tmp_path, seed):
    draw, ann = random.Random(seed), make_study(tmp_path / "ann")
    add(ann, items(12), "file0", run="run0", judge="gpt")
    commit(ann)
    for name in ("one", "two"):
        git(ann.path, "branch", name)
    for number in range(8):
        for _ in range(draw.randrange(4)):
            with suppress(InputError):
                step(ann, draw)
        git(ann.path, "checkout", "-q", draw.choice(["main", "one", "two"]))
        ann.status()
        if draw.random() < 0.7:
            before = design(ann)
            commit(ann)
            assert design(clone(ann, f"fresh{number}")) == design(ann) == before
            assert not ann.store.sharing.lacks_text()
