"""One push, pull and review for all runs, sampled apart or together."""

import json

import pandas as pd
import pytest
from support.studies import add, items, make_study

from trueup.study.state import queues

SECOND = '[questions.rude]\nask = "Is it rude?"\nanswers = ["yes", "no"]\npositive = "yes"\n'
RUNS = ("alpha", "beta")


def sampled(folder, runs=RUNS, *, together=False, size=12, more=""):
    """A study, and the texts that each run's round chose, in order."""
    study, texts = make_study(folder, more), {}
    for number, run in enumerate(runs):
        frame = items(30, first=100 * number)
        add(study, frame, "items", run=run, judge="gpt", question="bad")
        ids = study.sample(size, run=run, question="bad").ids
        texts[run] = list(frame.set_index("id").text[list(ids)])
    if together:
        study.store.db.run("UPDATE batches SET made = (SELECT max(made) FROM batches)")
    return study, texts


def sheet(study, name="sheet.csv", **options):
    study.push(sheet=study.path / name, **options)
    return pd.read_csv(study.path / name, dtype=str)


def pull(study, filled):
    filled.to_csv(study.path / "filled.csv", index=False)
    return study.pull(study.path / "filled.csv")


def titles(study):
    return [queue.title for queue in queues.outgoing(study, queues.due_tasks(study))]


@pytest.mark.parametrize("together", [False, True])
def test_one_push_and_one_pull_serve_every_run(tmp_path, together):
    study, _ = sampled(tmp_path, together=together)
    assert study.push(sheet=tmp_path / "sheet.csv").run == "alpha, beta"
    rows = sheet(study).assign(bad="yes")
    assert (pull(study, rows[:5]).waiting, pull(study, rows).answers) == (19, 19)
    assert [study.status(run=run).questions[0].labels for run in RUNS] == [12, 12]


def test_one_run_can_be_pulled_from_a_sheet_of_several(tmp_path):
    study, _ = sampled(tmp_path)
    sheet(study).assign(bad="no").to_csv(tmp_path / "filled.csv", index=False)
    assert study.pull(tmp_path / "filled.csv", run="beta").answers == 12
    assert [study.status(run=run).questions[0].labels for run in RUNS] == [0, 12]


def test_pull_counts_a_run_that_was_not_pushed_as_waiting(tmp_path):
    study, _ = sampled(tmp_path)
    assert pull(study, sheet(study, run="beta").assign(bad="no")).waiting == 12


def test_runs_sampled_together_cannot_be_told_apart(tmp_path):
    study, texts = sampled(tmp_path, together=True, size=25)
    study.push(run="alpha", sheet=tmp_path / "tasks.json")
    written = (tmp_path / "tasks.json").read_text()
    known = written + (tmp_path / "tasks.xml").read_text() + str(titles(study))
    assert not any(run in known for run in RUNS)
    order = [task["data"]["transcript"][0]["content"] for task in json.loads(written)]
    # Each run keeps its own order, so stopping early leaves a valid sample of each.
    assert {run: [text for text in order if text in own] for run, own in texts.items()} == texts
    assert 0 < sum(text in texts["alpha"] for text in order[:25]) < 25
    rows = sheet(study, overlap=0.1)
    assert [text.split("\n")[1] for text in rows["text"]] == order
    assert "".join(rows["annotators wanted"]) == "2" * 5 + "1" * 45

    pull(study, rows.assign(bad="skip", annotator="ann"))
    assert study.review().skips == 50
    assert [title.split(", ")[0] for title in titles(study)] == ["Round 1", "Review 1"]


def test_no_title_names_a_run(tmp_path):
    study, texts = sampled(tmp_path / "s", size=2)
    study.sample(1, run="beta")
    picked = next(i for i in study.table(run="alpha").itertuples() if i.text not in texts["alpha"])
    sheet(study, ids=[picked.id], run="alpha")
    sheet(study)
    assert sorted(titles(study)) == ["Extra 1, s", "Round 1, s", "Round 2, s", "Round 3, s"]


def test_a_skipped_transcript_comes_back_as_one_task(tmp_path):
    study, _ = sampled(tmp_path, ["alpha"], size=3, more=SECOND)
    done = pull(study, sheet(study).assign(bad=["skip", "skip", "no"], rude=["skip", "no", "no"]))
    assert (done.answers, done.skips, study.review().skips) == (3, 2, 2)
    asked = [
        (len(q.tasks), len(q.questions)) for q in queues.outgoing(study, queues.due_tasks(study))
    ]
    assert sorted(asked) == [(1, 1), (1, 2)]
