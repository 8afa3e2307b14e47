"""Many systems in a study: one file, one budget and one ranking."""

import pandas as pd
import pytest
from support.studies import COSTS, invoke, items, label, make_study, printed
from support.studio import Annotator, project_id, studio  # noqa: F401

from trueup import InputError

RATES = {"sys-a": 0.15, "sys-b": 0.22, "sys-c": 0.9}


def systems(size=600):
    """The same ids, with outputs that differ."""
    frames = {name: items(size, rate=rate, seed=s) for s, (name, rate) in enumerate(RATES.items())}
    frame = pd.concat(frames, names=["system"]).reset_index("system").sort_index(kind="stable")
    return frame.assign(text=frame.text + [f" {n}" for n in range(len(frame))])


def label_all(study, frame, sampled):
    for each in sampled.runs:
        label(study, frame[frame.system == each.run], each.ids, run=each.run)


def test_one_file_becomes_a_run_for_each_value(tmp_path):
    study, frame = make_study(tmp_path), systems(30)
    frame["human"] = frame.truth.where(frame.system != "sys-a")
    frame.to_csv(tmp_path / "all.csv", index=False)
    command = "add", "all.csv", "--runs-by", "system", "--judge", "gpt", "--human", "human"
    added = printed(tmp_path, *command)
    assert [(r["run"], r["added"], r["verdicts"], r["labels"]) for r in added["runs"]] == [
        (name, 30, 30, 30 * (name != "sys-a")) for name in RATES
    ]
    again = printed(tmp_path, *command)
    assert (again["added"], again["present"], again["labels"]) == (0, 90, 0)
    assert [run.name for run in study.runs("*")] == list(RATES)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"gpt": "maybe"}, {}, "row 90.*'maybe'"),
        ({"system": " "}, {}, "row 90: no run name"),
        ({}, {"runs_by": "sytem"}, "'system'"),
        ({}, {"runs_by": "text"}, "out of `show`"),
        ({}, {"run": "one"}, "not both"),
        ({}, {"human": "truht"}, "'truth'"),
    ],
)
def test_a_fault_in_any_run_adds_nothing(tmp_path, change, options, message):
    study, frame = make_study(tmp_path), systems(30).reset_index(drop=True)
    for column, value in change.items():
        frame.loc[89, column] = value
    with pytest.raises(InputError, match=message):
        study.add(frame, **{"runs_by": "system", "judge": "gpt", **options})
    assert not study.store.items.runs()


@pytest.mark.slow
@pytest.mark.parametrize("costs", ["", COSTS])
def test_the_budget_is_exact_and_goes_to_the_close_pair(tmp_path, costs):
    study, frame = make_study(tmp_path, costs), systems()
    study.add(frame.assign(value=10), runs_by="system", judge="gpt")
    first = study.sample(151, run="*")
    assert [len(each.ids) for each in first.runs] == [51, 50, 50]
    label_all(study, frame, first)
    second = study.sample(200, run="sys-*")
    assert len(second.ids) == 200 and 0 < len(second.runs[2].ids) < 20
    label_all(study, frame, second)
    found = study.compare(rank=True, better=None if costs else "lower")
    assert (found.ranks[2].name, found.ranks[2].low) == ("sys-c", 3)
    assert found.on == ("cost" if costs else "rate")


def test_one_sheet_serves_all_runs_and_names_none(tmp_path):
    study = make_study(tmp_path)
    study.add(systems(40), runs_by="system", judge="gpt")
    assert len(printed(tmp_path, "sample", 30, "--run", "*")["ids"]) == 30
    study.push(sheet=tmp_path / "sheet.csv")
    assert "sys-" not in (tmp_path / "sheet.csv").read_text()
    pd.read_csv(tmp_path / "sheet.csv").assign(bad="no").to_csv(tmp_path / "done.csv", index=False)
    assert study.pull(tmp_path / "done.csv").answers == 30
    ended = invoke(tmp_path, "compare", "--rank")
    assert ended.returncode == 2 and "--better" in ended.stderr
    ranked = printed(tmp_path, "compare", "--rank", "--better", "lower", "sys-a..sys-b")
    assert [(r["labels"], r["low"], r["high"]) for r in ranked["ranks"]] == [(10, 1, 2)] * 2


def test_an_identical_output_is_asked_about_once(tmp_path):
    study, frame = make_study(tmp_path), items(40)
    other = frame.assign(text=frame.text.where(frame.index >= 5, "changed " + frame.text))
    study.add(pd.concat([frame.assign(s="a"), other.assign(s="b")]), runs_by="s", judge="gpt")
    assert len(study.sample(44, run="*").ids) == 44
    assert len(study.sample(44, run="*").ids) == 1
    study.push(sheet=tmp_path / "sheet.csv")
    assert pd.read_csv(tmp_path / "sheet.csv").filter(regex="text|transcript").iloc[:, 0].is_unique


@pytest.mark.real
def test_one_push_and_one_pull_serve_all_runs_in_label_studio(tmp_path, studio):  # noqa: F811
    study, frame = make_study(tmp_path), systems(40)
    study.add(frame, runs_by="system", judge="gpt")
    sampled, server = study.sample(12, run="*"), {"url": studio.url, "token": studio.token}
    (sent,) = study.push(**server).deliveries
    ann, project = Annotator(studio), project_id(sent.place)
    tasks, truths = ann.tasks(project), frame.set_index("text").truth
    assert "sys-" not in str([tasks, ann.call("GET", f"/api/projects/{project}")])
    for task in tasks:
        ann.answer(task, {"bad": truths[task["data"]["transcript"][0]["content"]]})
    assert study.pull(**server).answers == 12
    for each in sampled.runs:
        own = frame[frame.system == each.run].set_index("id").truth[list(each.ids)]
        stored = study.store.labels.current(study.run(each.run))
        ids = study.store.items.ids(study.run(each.run))
        assert {ids[s.item]: s.label.answer for s in stored} == own.to_dict()
    (person,) = study.annotators().annotators
    assert (person.name, person.labels, person.seconds) == (ann.login, 12, 24)
    assert study.annotators(set_aside=ann.login).queued == 12
    (again,) = study.push(**server).deliveries
    assert again.added == 12 and "sys-" not in again.title
