"""Whatever happened before, following `status` ends in a report."""

import random
import shutil
from contextlib import chdir, suppress

import pandas as pd
import pytest
from support.studies import COSTS, SETTINGS, add, edit, items, label, make_study

from trueup import InputError, Study

GRADER = 'def grade(item):\n    return "yes" if "FLAG" in item["text"] else "no"\n'
JUDGE = 'function = "grader.py:grade"\n'
SECOND = '[questions.score]\nask = "How good?"\nscale = [0, 4]\n'


def judged_study(folder, more="", **options):
    study = make_study(folder, more, SETTINGS + JUDGE, **options)
    (folder / "grader.py").write_text(GRADER)
    return study


def version(frame, every):
    """The same items, with some outputs changed."""
    changed = frame["text"].where(frame.index % every > 0, frame["text"] + " again")
    return frame.assign(text=changed)


class Team:
    """Annotators who answer only the tasks that were pushed to them, in a sheet."""

    def __init__(self, study, draw=None, skips=0.0):
        self.study, self.draw, self.skips = study, draw or random.Random(0), skips
        self.sheet, self.rows = study.path / "sheet.csv", {}

    def push(self, **options):
        self.sheet.unlink(missing_ok=True)
        self.study.push(sheet=self.sheet, **options)
        if self.sheet.exists():
            self.rows |= {row["task"]: row for row in pd.read_csv(self.sheet).to_dict("records")}

    def pull(self, share=1.0, who="ann", **options):
        if not (rows := list(self.rows.values())[: round(share * len(self.rows))]):
            return
        for row in rows:
            for name, answers in (("bad", ["yes", "no"]), ("score", [0, 2, 4])):
                if f"{name}: " in row["rubric"] and pd.isna(row[name]):
                    skipped = self.draw.random() < self.skips
                    row[name] = "skip" if skipped else self.draw.choice(answers)
                    row["annotator"] = who
        pd.DataFrame(rows).to_csv(filled := self.study.path / "filled.csv", index=False)
        self.study.pull(filled, **options)

    def follow(self, **chosen):
        """Take each step as advised, and give the commands."""
        lines = []
        while len(lines) < 30:
            status = self.study.status(**chosen)
            lines.append(status.next.removeprefix("trueup "))
            command, options = status.step.command, status.step.options
            if command == "report":
                self.study.report(**options, html=None)
                return lines
            getattr(self if command in ("push", "pull") else self.study, command)(**options)
        raise AssertionError(lines)


def two_versions(folder, labelled):
    study, frame = judged_study(folder), items(200)
    study.add(frame, run="v1")
    study.judge()
    ids = study.sample(40).ids
    if labelled:
        label(study, frame, ids, "bob")
    study.add(version(frame, 10), run="v2")
    study.judge()
    return study


def test_the_tasks_of_an_earlier_version_come_before_a_new_round(tmp_path):
    lines = Team(two_versions(tmp_path, labelled=False)).follow(run="v2")
    assert lines[:3] == ["push --run v1", "pull --run v1", "sample 100 --against v1 --run v2"]


def test_a_review_that_was_queued_is_sent(tmp_path):
    study = two_versions(tmp_path, labelled=True)
    study.annotators(set_aside="bob")
    assert Team(study).follow()[:2] == ["push", "pull"]


def test_a_round_fits_in_the_judges_sample(tmp_path):
    study = judged_study(tmp_path)
    study.add(items(1000), run="v1")
    study.judge(sample=150)
    assert Team(study).follow() == ["sample 74", "push", "pull", "report"]
    with pytest.raises(InputError, match="too few"):
        study.sample(38)


def test_items_that_nobody_can_answer_are_reviewed_once(tmp_path):
    study = judged_study(tmp_path)
    study.add(items(30), run="v1")
    expected = ["judge", "sample 30", "push", "pull", "review", "push", "pull", "report"]
    assert Team(study, skips=1).follow() == expected


def test_a_clone_gets_its_text_back_before_it_sends_tasks(tmp_path):
    study = judged_study(tmp_path / "first")
    add(study, items(30))
    study.judge()
    study.sample(5)
    study.sync()
    shutil.copytree(study.path, tmp_path / "clone", ignore=shutil.ignore_patterns(".trueup"))
    with chdir(tmp_path / "clone"):
        lines = Team(Study(tmp_path / "clone")).follow()
    assert lines == ["sync", "add week1.csv --run week1", "push", "pull", "report"]


def happen(team, draw, frames):
    """One thing that a team might do, whether or not it is wise."""
    study, run = team.study, draw.choice(list(frames))
    frame, some = frames[run], draw.sample(list(frames[run]["id"]), 3)
    people, other = ["ann", "bob"], draw.choice(list(frames))

    def new_run(new):
        frames[name := f"r{len(frames)}"] = new
        study.add(new, run=name)

    def grow():
        frames[run] = pd.concat([frame, items(20, first=1000 + len(frame))], ignore_index=True)
        study.add(frames[run], run=run)

    def imported(sampling):
        rows = frame.sample(10, random_state=draw.randrange(99))
        study.add(rows, run=run, human="truth", sampling=sampling, question="bad")

    actions = [
        lambda: new_run(version(frame, draw.choice([2, 10, 1000]))),
        lambda: new_run(version(frame, 10)),
        lambda: new_run(items(60, first=draw.choice([0, 500]), seed=len(frames))),
        grow,
        lambda: imported(draw.choice(["random", "hand-picked", "by-truth"])),
        lambda: study.judge(run=run),
        lambda: study.judge(run=run, sample=draw.choice([4, 30, 50])),
        lambda: study.sample(draw.choice([1, 10, 200]), run=run),
        lambda: study.sample(10, run=draw.choice([run, "*"])),
        lambda: study.sample(10, run=run, against=other),
        lambda: team.push(run=run, overlap=draw.choice([0, 0.5])),
        lambda: team.push(ids=some, run=run),
        lambda: (team.push(), team.pull(draw.choice([0.3, 1]), draw.choice(people))),
        lambda: (team.push(), team.pull(1, draw.choice(people))),
        lambda: study.review(run=run),
        lambda: study.annotators(set_aside=draw.choice(people)),
        lambda: study.disagreements(run=run, question="bad"),
        lambda: edit(study, "Is it bad", "Is it bad, really"),
        lambda: edit(study, "def grade(item):", "def grade(item):\n    pass", "grader.py"),
    ]
    with suppress(InputError):
        draw.choice(actions)()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*range(10), 37, 80, 95, 315, 514, *range(1000, 1008)])
def test_following_status_ends_in_a_report(tmp_path, seed):
    draw = random.Random(seed)
    study = judged_study(tmp_path, draw.choice(["", COSTS, SECOND]), second_opinions=seed >= 1000)
    team, frames = (
        Team(study, draw, draw.choice([0, 0.1, 0.9])),
        {"r0": items(draw.choice([20, 150]))},
    )
    study.add(frames["r0"], run="r0")
    for _ in range(draw.randrange(3, 14)):
        happen(team, draw, frames)
    run = draw.choice([None, None, draw.choice(list(frames)), "*"])
    assert team.follow(run=run, question=draw.choice([None, None, "bad"]))[-1].startswith("report")
