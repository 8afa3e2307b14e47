"""Rubric points and trials in a study, and where they meet its other features."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.clones import clone, commit, figures
from support.studies import add, edit, label, make_study
from support.tasks import ANSWERS, POINTS, SETTINGS, criteria, rubric_study, true_points

import trueup

TRIALS = "trials = [1, 2, 4]\n"
LOG = SETTINGS.replace('cluster = "task"\n', "")


def result(study, **options):
    return study.report(**options).questions["met"].result


def holds(estimate, value):
    return estimate.low <= value <= estimate.high


def pass_4(frame):
    return (frame.truth == "yes").groupby(frame.task).all().mean()


def weeks(folder, more, skills=(0.85, 0.85, 0.5), labels=160):
    study = make_study(folder, ANSWERS + more, SETTINGS)
    frames = {f"w{n}": criteria(100, n, skill) for n, skill in enumerate(skills, 1)}
    for name, frame in frames.items():
        add(study, frame, name, judge="gpt")
    for drawn in study.sample(labels * len(frames), run="*").runs:
        label(study, frames[drawn.run], drawn.ids, run=drawn.run)
    return study, frames


@pytest.mark.slow
def test_points_reach_pools_comparisons_ranks_history_and_gates(tmp_path):
    gates = "[questions.met.check.figures]\npoints = { min = 0.6 }\n"
    study, frames = weeks(tmp_path, POINTS + gates)
    real = {name: true_points(frame) for name, frame in frames.items()}
    assert holds(result(study, run="w1..w2").points, (real["w1"] + real["w2"]) / 2)
    compared = study.compare("w2", "w3")
    assert (compared.on, compared.verdict) == ("points", "worse")
    assert holds(compared.points, real["w3"] - real["w2"])
    assert study.compare("w1", "w2", "w3", rank=True).ranks[-1].name == "w3"
    history = study.history()
    assert history.questions["met"].entries[-1].points.value == approx(result(study).points.value)
    alarms = {(a.figure, a.since, a.verdict) for a in history.questions["met"].alarms}
    assert alarms == {("points", "w3", "worse"), ("raw_points", "w3", "worse")}
    assert "share of points earned" in str(history)
    assert [study.check(run=run).gates[0].status for run in ("w1", "w3")] == ["pass", "fail"]


@pytest.mark.slow
def test_summed_points_raise_alarms_though_their_range_varies_by_run(tmp_path):
    study, _ = weeks(tmp_path, POINTS + "sum_points = true\n")
    alarms = {(a.figure, a.since, a.verdict) for a in study.history().questions["met"].alarms}
    assert alarms == {("points", "w3", "worse"), ("raw_points", "w3", "worse")}


@pytest.mark.slow
def test_trials_reach_pools_comparisons_ranks_history_and_gates(tmp_path):
    gates = 'failing = "no"\n[questions.met.check.figures]\n"pass^2" = { min = 0.45 }\n'
    study, frames = weeks(tmp_path, TRIALS + gates, (0.95, 0.95, 0.2), 200)
    pool = result(study, run="w1..w3")
    assert (pool.trials.tasks[4], pool.trials.labelled[4]) == (300, approx(150, abs=2))
    assert holds(pool.pass_all[4], np.mean([*map(pass_4, frames.values())]))
    assert study.compare("w2", "w3", on="pass^2").verdict == "worse"
    assert study.compare("w1", "w2", "w3", rank=True, on="pass@2").ranks[-1].name == "w3"
    alarms = {(a.figure, a.verdict) for a in study.history().questions["met"].alarms}
    assert ("pass^2", "worse") in alarms
    assert study.check(run="w3").gates[0].status == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("more", [POINTS, TRIALS])
def test_a_clone_without_the_text_has_the_same_figures(tmp_path, more):
    study = rubric_study(tmp_path / "one", frame := criteria(), ANSWERS + more)
    label(study, frame, study.sample(80).ids)
    commit(study)
    (own,) = figures(study)
    assert (own["points"] or own["pass_all"]["4"])["value"] is not None
    assert figures(clone(study, "two")) == [own]


@pytest.mark.slow
@pytest.mark.parametrize(("more", "name"), [(POINTS, "points"), (TRIALS, "pass^2")])
def test_an_audit_narrows_the_figure_to_its_margin(tmp_path, more, name):
    study = rubric_study(tmp_path, frame := criteria(500), ANSWERS + more, second_opinions=True)
    truths = frame.set_index("criterion").truth
    study.audit(margin=0.08, labeller=lambda item: truths[item["criterion"]])
    found = result(study)
    figure = found.figures.get(name, found.points)
    assert figure.high - figure.low <= 0.16 and found.counts.labels < 700


@pytest.mark.slow
def test_an_audit_against_another_version_draws_whole_tasks_for_pass_k(tmp_path):
    old, more = criteria(300, 0, 0.9), f'{ANSWERS}{TRIALS}failing = "no"'
    study, new = rubric_study(tmp_path, old, more), pd.concat([criteria(200, 5, 0.3), old[800:]])
    add(study, new, "week2", judge="gpt")
    truths = {
        (row.transcript, row.criterion): row.truth for row in pd.concat([old, new]).itertuples()
    }
    found = study.audit(
        against="week1",
        on="pass^2",
        max_labels=900,
        labeller=lambda item: truths[item["transcript"], item["criterion"]],
    )
    assert (found.stopped, found.verdict) == ("settled", "worse")


def test_new_points_keep_the_labels_and_only_changed_tasks_need_more(tmp_path):
    study = rubric_study(tmp_path, frame := criteria(100))
    label(study, frame, study.sample(100).ids)
    new = frame.assign(points=np.where(frame.task < 10, 1, frame.points))
    add(study, new, "week2", judge="gpt")
    assert result(study).counts.carried == 100
    drawn = study.sample(40, against="week1")
    assert drawn.ids and set(drawn.ids) <= set(frame.id[frame.task < 10])
    label(study, new, drawn.ids)
    real = (9 * true_points(new[40:]) + true_points(new[:40])) / 10 - true_points(frame)
    assert study.compare("week1", "week2").points.value == approx(real, abs=0.003)


@pytest.mark.parametrize("settings", [LOG, SETTINGS])
def test_a_log_that_marks_repeats_gets_the_figures_unasked(tmp_path, settings):
    study = make_study(tmp_path, ANSWERS, settings)
    frame = criteria().assign(task_id=lambda f: f.task, trial=lambda f: f.index % 4)
    add(study, frame, judge="gpt")
    label(study, frame, study.sample(80).ids)
    found = result(study)
    assert list(found.pass_all) == [1, 2, 3, 4] and found.trials.labelled[4] == 20
    assert holds(found.pass_all[4], pass_4(frame))
    edit(study, "[questions.met]", "[questions.met]\ntrials = false")
    assert not result(trueup.Study(tmp_path)).pass_all


def test_missing_a_criterion_with_negative_points_is_no_mistake(tmp_path):
    study = rubric_study(tmp_path, frame := criteria(10), f'{ANSWERS}{POINTS}failing = "no"')
    label(study, frame, study.sample(40).ids)
    wrong = (frame.truth == "no") == (frame.points > 0)
    assert result(study).error_rate.value == approx(wrong.mean())


def test_the_judge_s_own_gate_is_on_the_points(tmp_path):
    gate = '[check]\nbaseline = "week1"\nmax_judge_fall = 0.05\n'
    study = rubric_study(tmp_path, frame := criteria(), ANSWERS + POINTS + gate)
    label(study, frame, study.sample(80).ids)
    # The rate rises, but only on the criteria with negative points.
    worse = frame.assign(gpt=frame.gpt.where(frame.points > 0, "yes"))
    add(study, worse.assign(transcript=frame.transcript + "!"), "week2", judge="gpt")
    assert [each.status for each in study.check().gates] == ["fail"]


def test_the_judge_s_gate_on_points_leaves_out_new_tasks_of_any_size(tmp_path):
    gate = '[check]\nbaseline = "week1"\nmax_judge_fall = 0.05\n'
    study = rubric_study(tmp_path, frame := criteria(), ANSWERS + POINTS + gate)
    label(study, frame, study.sample(80).ids)
    worse = frame.assign(gpt=frame.gpt.where(frame.index % 12 > 0, "no"))
    long = criteria(50, 1).assign(id=lambda f: "new " + f.id, task=lambda f: 100 + f.task // 10)
    new = pd.concat([worse, long]).assign(transcript=lambda f: f.transcript + "!")
    add(study, new, "week2", judge="gpt")
    before, now = (true_points(each.assign(truth=each.gpt)) for each in (frame, worse))
    assert study.check().gates[0].estimate.value == approx(before - now)


def test_a_run_with_fewer_trials_has_the_figures_that_it_can(tmp_path):
    study = rubric_study(tmp_path, frame := criteria()[::2], ANSWERS + TRIALS)
    label(study, frame, study.sample(40).ids)
    assert list(json.loads(result(study).to_json())["pass_any"]) == ["1", "2"]


@pytest.mark.parametrize(
    ("settings", "more", "message"),
    [
        (LOG, POINTS, "add `cluster` to"),
        (LOG, TRIALS, "Name the tasks' column"),
        (SETTINGS, "trials = [0]", "whole numbers"),
        (SETTINGS, 'points = "point"', "Did you mean 'points'"),
        (SETTINGS, POINTS + TRIALS, "cannot be used together"),
    ],
)
def test_bad_settings_are_refused(tmp_path, settings, more, message):
    with pytest.raises(trueup.InputError, match=message):
        add(study := make_study(tmp_path, ANSWERS + more, settings), criteria(), judge="gpt")
        study.sample(20)
