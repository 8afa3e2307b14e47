"""Ratings from pairs in a study, and a study of pairs made from runs."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support.studies import invoke, items, label, make_study
from support.votes import STRENGTHS, elo, votes

import trueup
from trueup import InputError, Study

pytestmark = pytest.mark.slow

SETTINGS = """
[items]
id = "id"
show = ["first", "second"]

[questions.better]
ask = "Which is better?"
answers = ["second", "equal", "first"]
positive = "first"
pair = ["first", "second"]
systems = ["left", "right"]
"""
WORDS = {"A": "first", "B": "second", "tie": "equal"}


def arena(size=1200, seed=0, strengths=STRENGTHS):
    frame = votes(size, strengths, seed).replace(WORDS)
    ids = [f"{seed}-{row}" for row in range(size)]
    return frame.assign(id=ids, first=[f"one {i}" for i in ids], second=[f"two {i}" for i in ids])


def labelled(study, frame, run, labels=250):
    study.add(frame, run=run, judge="judge")
    label(study, frame, study.sample(labels, run=run).ids, run=run)


def assert_near_truth(found):
    assert [found.ranks[0].name, found.ranks[-1].name] == ["ada", "dee"]
    for rank in found.ranks:
        own = rank.rating
        assert abs(own.value - elo()[rank.name]) < 0.8 * (own.high - own.low) < 200


def test_a_study_its_export_and_its_report_agree(tmp_path):
    study = make_study(tmp_path, settings=SETTINGS)
    labelled(study, arena(), "w1")
    assert_near_truth(found := study.compare(rank=True))
    report = study.report()
    assert report.questions["better"].result.figures["rating:ada"].low == found.ranks[0].rating.low
    assert "Win rate" in str(report) and "Win rate" in invoke(tmp_path, "compare").stdout
    frame = study.table(with_test=True)
    columns = {"judge": "better.verdict", "human": "better.truth"}
    again = trueup.compare(frame, rank=True, systems=["left", "right"], **columns)
    assert again.ranks[0].rating.value == pytest.approx(found.ranks[0].rating.value, abs=0.5)


def test_pools_comparisons_history_and_gates(tmp_path):
    gate = '[check]\nbaseline = "w1"\nfigures."rating:ada".max_fall = 30\n'
    study = make_study(tmp_path, gate, SETTINGS)
    labelled(study, arena(), "w1")
    labelled(study, arena(seed=1), "w2")
    pooled, one = (study.compare(name, rank=True).ranks[0] for name in ("w1..w2", "w1"))
    assert pooled.labels > one.labels and pooled.rating.low > one.rating.low - 30
    labelled(study, arena(seed=2, strengths=STRENGTHS | {"ada": -1.5}), "w3")
    assert study.compare("w1", "w3", on="rating:ada", better="higher").verdict == "worse"
    assert study.history().questions["better"].entries[-1].figures["rating:ada"].high < 1000
    assert invoke(tmp_path, "check").returncode == 1


def test_a_clone_without_text_has_the_same_ratings(tmp_path):
    study = make_study(tmp_path / "a", settings=SETTINGS)
    labelled(study, arena(), "w1")
    study.sync()
    clone = make_study(tmp_path / "b", settings=SETTINGS)
    shutil.copytree(study.path / "record", clone.path / "record")
    clone.sync()
    assert clone.compare(rank=True).ranks == study.compare(rank=True).ranks


def test_a_system_is_never_shown(tmp_path):
    with pytest.raises(InputError, match="take it out of `show`"):
        make_study(tmp_path, settings=SETTINGS.replace('show = ["', 'show = ["left", "')).status()


def outputs(names, size=150):
    rng = np.random.default_rng(0)
    rows = [
        {"id": i, "input": f"task {i}", "system": name, "setup": f"You are {name}."}
        | {"output": f"quality {STRENGTHS[name] + rng.gumbel():.3f}"}
        for name in names
        for i in range(size)
    ]
    return pd.DataFrame(rows)


def source(tmp_path, frame, id='id = "id"'):
    settings = f'[items]\n{id}\nshow = ["input", "setup", "output"]\n[questions.q]\nask = "Good?"\n'
    study = make_study(tmp_path / "runs", 'answers = ["yes", "no"]\npositive = "no"\n', settings)
    study.add(frame, runs_by="system")
    return study


@pytest.mark.parametrize(
    ("names", "id", "pairs"), [(list(STRENGTHS), 'id = "id"', 600), (["ada", "dee"], "", 150)]
)
def test_runs_become_pairs_that_name_no_system(tmp_path, names, id, pairs):
    runs = source(tmp_path, outputs(names).sample(frac=1, random_state=0), id)
    study = Study.init(tmp_path / "pairs", pairs=runs.path)
    records = {item.id: item.record for item in study.store.items.stream(study.run())}
    frame = pd.DataFrame(records.values())
    assert len(frame) == pairs and 0.35 < (frame.system_a < frame.system_b).mean() < 0.65
    sampled = study.sample(150)
    study.push(sheet=(sheet := tmp_path / "sheet.csv"))
    assert "quality" in sheet.read_text()
    assert not any(f" {name}" in sheet.read_text() for name in names)
    quality = {c: frame[f"response_{c}"].str.split().str[1].astype(float) for c in "ab"}
    frame = frame.assign(id=list(records), truth=np.where(quality["a"] > quality["b"], "A", "B"))
    label(study, frame, sampled.ids)
    found = study.compare(rank=True)
    assert [found.ranks[0].name, found.ranks[-1].name] == ["ada", "dee"]


def test_runs_on_other_inputs_make_no_pairs(tmp_path):
    frame = outputs(["ada", "bob"], 5)
    runs = source(tmp_path, frame.assign(id=range(10)))
    with pytest.raises(InputError, match="No other run has an input of 'ada'"):
        Study.init(tmp_path / "pairs", pairs=runs.path)
    assert not (tmp_path / "pairs").exists()


@pytest.mark.parametrize(
    ("names", "column", "ranked"),
    [
        (["model-1", "model-2", "model-3"], "system", True),
        (["gpt", "claude", "llama"], None, True),
        (["v1", "v2", "v3"], None, False),
        (["2026-01", "2026-02", "2026-03"], "batch", False),
        (["alpha", "beta", "final"], "release", False),
    ],
)
def test_systems_are_ranked_and_only_a_series_is_a_timeline(tmp_path, names, column, ranked):
    study = make_study(tmp_path, 'failing = "yes"\n')
    frames = {
        name: items(150, rate=0.2 + 0.2 * i, seed=i).assign(text=lambda f, i=i: f.text + f" {i}")
        for i, name in enumerate(names)
    }
    if column:
        study.add(
            pd.concat(frames, names=[column]).reset_index(column), runs_by=column, judge="gpt"
        )
    for name in () if column else names:
        study.add(frames[name], run=name, judge="gpt")
    for each in study.sample(150, run="*").runs:
        label(study, frames[each.run], each.ids, run=each.run)
    others = study.report().other_runs
    assert (others.history is None) == (others.baseline is None) == ranked
    assert others.ranking == (study.compare(rank=True) if ranked else "")
    assert ("Ranking of the runs" in (tmp_path / "report.html").read_text()) == ranked
    history = study.history()
    assert history.of_systems == ranked != bool(history.questions["bad"].alarms)
    assert study.history(run="*").questions["bad"].alarms
