import math

import numpy as np
import pandas as pd
import pytest
from support.frames import simulated
from support.studies import COSTS, add, edit, items, label, make_study, printed

from trueup import InputError
from trueup.data.store.events import FlipsMeasured
from trueup.validation.compare.drift import Behaviour, accuracy_shifts, mix_shift
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.table.spec import LabelledTable, TableSpec


def week(study, name, n=300, seed=0, **options):
    frame = items(2000, seed=seed, first=2000 * seed, **options)
    add(study, frame.drop(columns="truth"), name, judge="gpt")
    if n:
        label(study, frame, study.sample(n).ids)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    made = make_study(tmp_path_factory.mktemp("history"), COSTS)
    week(made, "first", tpr=0.9)
    week(made, "steady", tpr=0.9, seed=1)
    week(made, "drifted", tpr=0.45, seed=2)
    week(made, "bare", n=0, rate=0.6, seed=3)
    return made


def entries(study, **options):
    return {entry.run: entry for entry in study.history(**options).questions["bad"].entries}


@pytest.mark.slow
def test_the_figures_are_those_of_the_report(study):
    entry, result = entries(study)["steady"], study.report(run="steady", html=None)
    result = result.questions["bad"].result
    assert (entry.rate, entry.tpr, entry.tnr) == (result.rate, result.tpr, result.tnr)
    assert entry.cost_per_1000 == result.cost_per_1000


@pytest.mark.slow
def test_drift_is_named_where_it_happened(study):
    moved = {run: [s.figure for s in e.drift if s.moved] for run, e in entries(study).items()}
    assert moved == {"first": [], "steady": [], "drifted": ["tpr"], "bare": []}
    assert "has drifted on drifted" in str(study.history())


@pytest.mark.slow
def test_a_run_without_labels_is_not_corrected_and_its_mix_asks_for_some(study):
    found = entries(study)
    bare = found["bare"]
    assert math.isnan(bare.rate.value) and math.isnan(bare.tpr.value) and not bare.cost_per_1000
    assert bare.mix.moved and (bare.mix.figure, bare.mix.since) == ("yes", "drifted")
    assert not found["steady"].mix.moved
    history = study.history()
    alarm = history.questions["bad"].alarms[-1]
    assert (alarm.run, alarm.kind, alarm.status) == ("bare", "judge", "open")
    assert f"trueup sample {alarm.labels_needed['bare']} --run bare" in history.to_markdown()


@pytest.mark.slow
def test_a_window_has_the_figures_of_its_pooled_runs(study):
    windows = study.history(window=2, run="first..drifted").questions["bad"].windows
    assert [each.runs for each in windows] == ["first", "first..steady", "steady..drifted"]
    result = study.report(run="steady..drifted", html=None).questions["bad"].result
    assert (windows[-1].rate, windows[-1].cost_per_1000) == (result.rate, result.cost_per_1000)
    with pytest.raises(InputError, match="1 or more"):
        study.history(window=0)


@pytest.mark.slow
def test_labels_do_not_confirm_a_move_that_is_only_the_judge_s(study):
    history = study.history(run="first..drifted")
    found = [(a.run, a.kind, a.figure, a.status) for a in history.questions["bad"].alarms]
    assert found == [
        ("drifted", "judge", f, "not confirmed") for f in ("raw_rate", "cost_per_1000")
    ]
    assert str(history).startswith("The labels do not show that things got worse")


@pytest.mark.slow
def test_consistency_comes_from_the_latest_probe(study):
    judge = entries(study)["first"].fingerprint
    for flips in ([0.5, 0.4, 0.6], [0.25, 0.125, 0.5]):
        study.store.db.record(FlipsMeasured(judge, "first", flips))
    found = entries(study)
    assert vars(found["first"].consistency) == {"value": 0.75, "low": 0.5, "high": 0.875}
    assert found["steady"].consistency is None


@pytest.mark.slow
def test_the_command_writes_the_plots(study):
    found = printed(study.path, "history")["questions"]["bad"]["entries"]
    assert found[-1]["rate"]["value"] is None
    assert (study.path / "history.html").read_text().count("<svg") >= 4
    with pytest.raises(InputError, match="Did you mean 'gpt'"):
        study.history(judge="gtp")


def test_runs_that_are_ungraded_or_lack_a_new_column_still_show(tmp_path):
    study = make_study(tmp_path)
    add(study, items(100), "old", judge="gpt", human="truth")
    add(study, items(100).assign(region="EU"), "new")
    edit(study, "show =", 'evidence = ["region"]\nshow =')
    found = entries(study)
    assert found["old"].rate.value == (items(100)["truth"] == "yes").mean()  # evidence is optional
    assert found["new"].version == "no judge"
    assert "no judge" in study.history().to_html()


@pytest.mark.slow
def test_false_alarms_are_rare():
    def behaviour(seed):
        frame = simulated(seed=seed)
        found = analyse_table(LabelledTable(frame, TableSpec("judge", "human", sampling="random")))
        return Behaviour.of(str(seed), found, whole=True)

    pairs = [([behaviour(2 * seed)], behaviour(2 * seed + 1)) for seed in range(60)]
    assert np.mean([any(s.moved for s in accuracy_shifts(*pair)) for pair in pairs]) <= 0.05
    assert np.mean([mix_shift(*pair).moved for pair in pairs]) <= 0.04


@pytest.mark.slow
def test_items_added_after_the_sample_are_named_until_one_covers_them(tmp_path):
    study, late = make_study(tmp_path), items(500, seed=5, first=9000)
    week(study, "w1", 40)
    week(study, "w2", 40, seed=1)
    study.add(late.drop(columns="truth"), run="w2", judge="gpt")
    assert [entry.not_sampled for entry in entries(study).values()] == [0, 500]
    assert "No sample covers 500 items of w2" in str(study.history())
    label(study, pd.concat([items(2000, seed=1, first=2000), late]), study.sample(40).ids)
    assert entries(study)["w2"].not_sampled == 0
