"""Commands in a seeded random order, and what must be true after any such history."""

import json
import random
from contextlib import suppress
from dataclasses import astuple

import pandas as pd
import pytest
from support.clones import clone, commit
from support.studies import COSTS, SETTINGS, add, items, label, make_study

import trueup

pytestmark = pytest.mark.slow

RATE = SETTINGS + 'failing = "yes"\n' + COSTS + "[check]\nmax_rate = 0.5\nmax_broken = 3\n"
SCORE = """
[items]
id = "id"
show = ["text"]
cluster = "task"

[questions.bad]
ask = "How bad is it?"
scale = [0, 1]
check = { max_mean = 0.5 }
"""
STEPS = 24
READERS = {
    "report": {"html": None},
    "history": {},
    "compare": {},
    "check": {},
    "status": {},
    "annotators": {},
    "disagreements": {},
    "cases": {},
    "table": {},
    "decide": {},
    "calibrate": {"score": "p"},
    "probe": {"only": ["length"]},
    "plan": {"labels": [20]},
}


def grade(item):
    return "yes" if "FLAG" in item["text"] else "no"


def grade_score(item):
    return 0.9 if "FLAG" in item["text"] else 0.2


class History:
    """A study, and the true answers of its runs. Each `do_` method is a step."""

    def __init__(self, folder, seed):
        self.scored, self.random = seed % 3 == 2, random.Random(seed)
        self.study = make_study(
            folder, settings=SCORE if self.scored else RATE, second_opinions=seed >= 100
        )
        self.runs, self.made, self.log = {}, 0, []
        self.do_add_run(None)

    def step(self):
        """A command may refuse, as when there is nothing to compare. It may not fail otherwise."""
        steps = [name for name in dir(self) if name.startswith("do_")]
        name = self.random.choice([*steps, *["do_sample", "do_label", "do_read"] * 3])
        run = self.random.choice(list(self.runs))
        self.log.append((name, run))
        with suppress(trueup.InputError):
            getattr(self, name)(run)

    def seed(self):
        return self.random.randrange(10**6)

    def new_items(self, size):
        self.made += 1
        frame = items(size, seed=self.seed(), first=1000 * self.made)
        frame["share"] = (frame.truth == "yes") * (0.75 if self.scored else 1)
        frame["truth"] = frame.share if self.scored else frame.truth
        return frame.assign(p=frame.value.rank(pct=True), task=frame.id.str[:-1])

    def put(self, frame, run):
        add(self.study, frame.drop(columns=["truth", "share"]), f"file{self.made}", run=run)
        self.runs[run] = pd.concat([self.runs.get(run), frame], ignore_index=True)
        self.study.judge(grade_score if self.scored else grade, run=run)

    def waiting(self, run):
        table = self.study.table(run=run)
        if "selected" not in table:
            return []
        return list(table.id[table.selected & table["bad.labels"].isna()])

    def answer(self, run, ids, annotator="ann"):
        """One at a time, since an unchanged item may wait in another run's queue."""
        for id in ids:
            with suppress(trueup.InputError):
                done = label(self.study, self.runs[run], [id], annotator, run=run)
                if done.checks == done.waiting > 0:
                    label(self.study, self.runs[run], done.ids[::2], "cy", run=run)

    def do_add_run(self, _):
        self.put(self.new_items(100), f"run{self.made}")

    def do_add_version(self, run):
        old = self.runs[run].reset_index(drop=True)
        new = self.new_items(len(old)).assign(id=old.id, task=old.task)
        changed = pd.Series([self.random.random() < 0.2 for _ in old.index])
        self.put(old.mask(changed, new, axis=0), f"run{self.made}")

    def do_add_items(self, run):
        self.put(self.new_items(20), run)

    def do_sample(self, run):
        self.study.sample(self.random.choice([10, 30]), run=run, seed=self.seed())
        if self.random.random() < 0.7:
            self.answer(run, self.waiting(run))

    def do_sample_against(self, run):
        self.study.sample(16, run=run, against=self.random.choice(list(self.runs)))

    def do_sample_all_runs(self, _):
        self.study.sample(30, run="*", seed=self.seed())

    def do_label(self, run):
        ids = self.waiting(run)
        ids = self.random.sample(ids, self.random.choice([len(ids), len(ids) // 2]))
        self.answer(run, ids, self.random.choice(["ann", "bob"]))

    def do_label_by_hand(self, run):
        ids = self.random.sample(list(self.runs[run].id), 3)
        label(self.study, self.runs[run], ids, "ann", run=run, hand_picked=True)

    def do_send_a_sheet(self, run):
        self.study.push(run=run, sheet=self.study.path / f"sheet{len(self.log)}.csv")

    def do_review(self, run):
        self.study.review(run=run)

    def do_set_aside_and_restore(self, _):
        self.study.annotators(set_aside="bob")
        self.study.annotators(restore="bob")

    def do_read(self, _):
        name = self.random.choice(list(READERS))
        self.log.append(name)
        str(getattr(self.study, name)(**READERS[name]))

    def do_sync(self, _):
        self.study.sync()

    def do_rename(self, run):
        self.study.rename(run, run + "b")
        self.runs = {run + "b" if name == run else name: f for name, f in self.runs.items()}

    def do_remove_run(self, run):
        if len(self.runs) > 1:
            self.study.remove(run=run, yes=True)
            del self.runs[run]

    def do_remove_and_undo(self, run):
        before = result(self.study, run).to_json()
        self.study.remove(run=run, yes=True)
        self.study.remove(run=run, undo=True)
        assert result(self.study, run).to_json() == before

    def do_erase_item(self, run):
        id = self.random.choice(list(self.runs[run].id))
        self.study.remove(item=id, yes=True)
        self.runs = {name: frame[frame.id != id] for name, frame in self.runs.items()}


def result(study, run):
    return study.report(run=run, html=None).questions["bad"].result


def assert_a_clone_equals_its_origin(study, runs):
    commit(study)
    copy = clone(study, "copy")
    for run in runs:
        theirs, ours = (json.loads(result(each, run).to_json()) for each in (copy, study))
        assert theirs == ours


def assert_a_study_equals_validate_on_its_table(study, run, first):
    """Earlier runs may assist the corrected figures, and their forecast is not exported."""
    own, table = result(study, run), study.table(run=run, with_test=True)
    if own.sampling != "inclusion":
        return
    options = {"scale": own.scale, "cluster": "task"} if own.scale else {"positive": "yes"}
    found = trueup.validate(table, judge="bad.verdict", human="bad.truth", **options)
    assert found.counts.labels == own.counts.labels
    main, *judge = ("mean", "bias") if own.scale else ("rate", "tpr", "tnr")
    for name in [f"raw_{main}", f"labels_{main}", *([main, *judge] if first else [])]:
        expected = pytest.approx(astuple(getattr(own, name)), nan_ok=True)
        assert astuple(getattr(found, name)) == expected, name


def assert_full_labels_give_the_truth(history, run):
    study, frame = history.study, history.runs[run]
    with suppress(trueup.InputError):  # none may be left
        study.sample(len(frame), run=run)
    for each in history.runs:
        history.answer(each, history.waiting(each))
    found = result(study, run)
    assert (found.mean or found.rate).value == pytest.approx(frame.share.mean())
    if not history.scored:
        assert found.cost.value == pytest.approx(0.5 * frame.value @ frame.share)


@pytest.mark.parametrize("seed", [*range(6), 100, 101])
def test_any_history(tmp_path, seed):
    history = History(tmp_path / "study", seed)
    for _ in range(STEPS):
        history.step()
    print(history.log)  # shown if it fails
    assert_a_clone_equals_its_origin(history.study, history.runs)
    for place, run in enumerate(history.runs):
        assert_a_study_equals_validate_on_its_table(history.study, run, first=not place)
    for run in history.runs:
        assert_full_labels_give_the_truth(history, run)
