"""Gates that need no new label: on the judge's own change, and with borrowed accuracy."""

from math import isnan, sqrt

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from support.studies import COSTS, SETTINGS, edit, invoke, items, label, make_study

from trueup import InputError

pytestmark = pytest.mark.slow
OLD = items(1000, rate=0.2, tpr=0.8)
GATE = '[check]\nbaseline = "v1"\nmax_judge_rise = 0.03\n'


def reworded(up=0, down=0, version=2, frame=OLD):
    """Every output is new. The judge flags `up` more of them, and `down` fewer."""
    new = frame.assign(text=frame.text + f" v{version}")
    for count, old, now in ((up, "no", "yes"), (down, "yes", "no")):
        new.loc[frame.index[frame.gpt == old][:count], ["gpt", "truth"]] = now
    return new


def audited(folder, more=GATE, frame=OLD, labels=150, **options):
    study = make_study(folder, more, **options)
    version(study, frame, "v1", labels)
    return study


def version(study, frame, name="v2", labels=0):
    study.add(frame.drop(columns="truth"), run=name, judge="gpt")
    if labels:
        label(study, frame, study.sample(labels).ids)
    return study


@pytest.mark.parametrize(
    ("up", "down", "status"), [(20, 20, "pass"), (90, 20, "fail"), (65, 40, "inconclusive")]
)
def test_the_interval_is_that_of_paired_verdicts(tmp_path, up, down, status):
    new = reworded(up, down)
    study = version(audited(tmp_path), new.sample(frac=1, random_state=0))
    found, table = study.check(), study.table(run="v1").set_index("id")
    (gate,) = found.gates
    change = (up - down) / 1000
    half = norm.ppf(1 - gate.tail) * sqrt(((up + down) / 1000 - change**2) / 1000)
    assert (gate.status, gate.estimate.value) == (status, pytest.approx(change))
    assert gate.estimate.high - gate.estimate.low == pytest.approx(2 * half, rel=0.15)
    flipped = table["bad.verdict"][new.id[(new.gpt == "yes") & (OLD.gpt == "no")]]
    ids = flipped.index.where(flipped != "withheld", "withheld")
    assert sorted(gate.change.flipped) == sorted(ids) and ("withheld" in ids or up == 20)
    assert len(gate.change.flipped_back) == down and not found.labels_needed
    assert "not corrected" in str(found) and "FLAG" not in found.to_markdown()


def test_a_fall_and_a_cost_are_gated_too(tmp_path):
    more = f"{COSTS}{GATE}max_judge_fall = 0.03\nmax_judge_cost_rise = 0\n"
    new = reworded(down=80)
    rise, fall, cost = version(audited(tmp_path, more), new).check().gates
    assert (rise.status, fall.status, cost.status) == ("pass", "fail", "pass")
    assert cost.estimate.value == pytest.approx(-0.5 * OLD.value[new.gpt != OLD.gpt].sum())


def test_a_score_is_gated_on_its_mean(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, 400)
    old = items(400).assign(truth=truth, gpt=np.clip(truth + rng.integers(-1, 2, 400), 1, 5))
    settings = '[items]\nid = "id"\nshow = ["text"]\n[questions.q]\nask = "Good?"\nscale = [1, 5]\n'
    gate = '[check]\nbaseline = "v1"\nmax_judge_fall = 0.2'
    study = audited(tmp_path, gate, old, 60, settings=settings)
    new = old.assign(text=old.text + "!", gpt=np.maximum(old.gpt - 1, 1))
    (gate,) = version(study, new).check().gates
    assert (gate.status, gate.estimate.value) == ("fail", pytest.approx((old.gpt > 1).mean()))


def test_points_are_gated_where_a_question_has_them(tmp_path):
    old = OLD.assign(task=OLD.index // 5, worth=OLD.index % 7 + 1)
    settings = SETTINGS.replace("show", 'cluster = "task"\nshow') + 'points = "worth"\n'
    study, new = audited(tmp_path, frame=old, settings=settings), reworded(90, frame=old)
    (gate,) = version(study, new).check().gates
    earned = [(f.worth * (f.gpt == "yes")).groupby(f.task).sum() for f in (old, new)]
    change = ((earned[1] - earned[0]) / old.groupby("task").worth.sum()).mean()
    assert (gate.status, gate.estimate.value) == ("fail", pytest.approx(change))
    assert len(gate.change.flipped) == 90 and not gate.change.flipped_back


def test_a_deciding_agents_errors_are_gated(tmp_path):
    more = """[questions.bad.costs]
decision = "says"
cell = [{ decision = "no", truth = "yes", cost = 5 }, { decision = "yes", truth = "no", cost = 1 }]
[check]
baseline = "v1"
figures.error_rate.max_judge_rise = 0.03
"""
    old = OLD.assign(says=OLD.truth)
    new = reworded(frame=old).assign(says="no")
    (gate,) = version(audited(tmp_path, more, old), new).check().gates
    change = (new.says != new.gpt).mean() - (old.says != old.gpt).mean()
    assert (gate.status, gate.estimate.value) == ("fail", pytest.approx(change))


def test_unjudged_items_neither_pass_nor_fail_it(tmp_path):
    new = reworded()
    new.loc[new.index[new.gpt == "no"][:200], "gpt"] = None
    assert version(audited(tmp_path), new).check().status == "inconclusive"


def test_inputs_that_were_labelled_by_truth_count_in_neither_run(tmp_path):
    study, chosen = make_study(tmp_path, GATE), OLD.groupby("truth").cumcount() < 50
    old = OLD.assign(truth=OLD.truth.where(chosen))
    study.add(old, run="v1", judge="gpt", human="truth", sampling="by-truth")
    (gate,) = version(study, reworded()).check().gates
    assert (gate.status, gate.estimate.value) == ("pass", 0)


def test_dropping_hard_inputs_hides_no_rise(tmp_path):
    new = reworded(up=70).drop(OLD.index[OLD.gpt == "yes"][:100])
    (gate,) = version(audited(tmp_path), new).check().gates
    assert (gate.status, gate.change.left_out) == ("fail", 100)


@pytest.mark.parametrize("frame", [None, items(1000, tpr=0.3, tnr=0.7)])
def test_it_needs_a_judge_that_is_better_than_chance(tmp_path, frame):
    old = OLD if frame is None else frame
    study = audited(tmp_path, frame=old, labels=0 if frame is None else 150)
    found = version(study, reworded(frame=old)).check()
    assert found.status == "inconclusive" and "better than chance" in found.gates[0].reason
    assert found.next == ("trueup sample 100 --run v1",)


def test_both_runs_need_the_same_judge(tmp_path):
    study = audited(tmp_path)
    study.add(reworded().rename(columns={"gpt": "other"}), run="v2", judge="other")
    assert "trueup judge --run v1" in study.check().gates[0].reason


def test_an_audit_falls_due_and_adds_to_the_judges_record(tmp_path):
    study = version(audited(tmp_path, GATE + "audit_after_runs = 1\n"), reworded())
    assert study.check().status == "pass"
    new = reworded(down=100, version=3)
    found = version(study, new, "v3").check()
    assert "audit is due" in found.gates[0].reason and found.labels_needed == {"v3": 100}
    label(study, new, study.sample(5).ids)
    assert study.check().status == "inconclusive"
    label(study, new, study.sample(95).ids)
    (gate,) = study.check().gates
    (row,) = gate.change.record
    assert gate.status == "pass" and row.judge.value == pytest.approx(-0.1)
    assert row.corrected.value == pytest.approx(study.compare("v1", "v3").rate.value)
    edit(study, "audit_after_runs = 1", "audit_after_days = 0")
    assert "days ago" in version(study, reworded(version=4), "v4").check().gates[0].reason


def test_a_pull_request_can_leave_out_the_gates_that_need_labels(tmp_path):
    version(audited(tmp_path, GATE + "max_rate = 0.5\n"), reworded())
    assert [invoke(tmp_path, "check", *o).returncode for o in ([], ["--judge-only"])] == [3, 0]


def test_points_written_as_a_whole_number_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"3 points as 0\.03"):
        audited(tmp_path, GATE.replace("0.03", "3"), labels=0).check()


def test_borrowing_pairs_the_inputs(tmp_path):
    study = audited(tmp_path, '[check]\nbaseline = "v1"\nmax_rate_rise = 0.05\n', labels=300)
    (gate,) = version(study, reworded(30, 25)).check(borrow="v1").gates
    entry = study.history(run="v1").questions["bad"].entries[0]
    skill = entry.tpr.value + entry.tnr.value - 1
    assert (gate.status, gate.estimate.value) == ("pass", pytest.approx(0.005 / skill))
    paired = 2 * 1.96 * sqrt(55) / 1000 / skill
    assert paired * 0.95 < gate.estimate.high - gate.estimate.low < paired * 1.25


@pytest.mark.parametrize("value", [2, 4])
def test_borrowing_gives_the_change_in_cost_whether_or_not_the_stakes_changed(tmp_path, value):
    old = items(2000, rate=0.05, tpr=0.9, tnr=0.7).assign(value=2)
    study = audited(tmp_path, COSTS + '[check]\nbaseline = "v1"\nmax_cost_rise = 100\n', old, 600)
    (gate,) = version(study, reworded(frame=old).assign(value=value)).check(borrow="v1").gates
    assert gate.estimate.low < 500 * (value - 2) * (old.truth == "yes").mean() < gate.estimate.high
    assert (gate.estimate.high < 5) == (value == 2)


def test_borrowing_from_a_judge_near_chance_settles_nothing(tmp_path):
    old = items(1000, tpr=0.3, tnr=0.7)
    study = audited(tmp_path, '[check]\nbaseline = "v1"\nmax_rate_rise = 0.05\n', old)
    (gate,) = version(study, reworded(frame=old)).check(borrow="v1").gates
    assert gate.status == "inconclusive" and (not gate.estimate or isnan(gate.estimate.value))


def test_a_window_pools_the_latest_runs(tmp_path):
    study = make_study(tmp_path, "[check]\nmax_rate = 0.4\nwindow = 4\n")
    weeks = [items(300, rate=0.2, seed=n, first=300 * n) for n in range(5)]
    for number, frame in enumerate(weeks, 1):
        version(study, frame, f"w{number}", 25)
    found = study.check()
    assert (found.run, found.labels, found.status) == ("w2..w5", {"bad": 100}, "pass")
    assert found.gates == study.check(run="w2..w5").gates and study.check(run="w5").run == "w5"
    assert found.gates[0].estimate.high > (pd.concat(weeks).truth == "yes").mean()


@pytest.mark.parametrize(("lost", "status"), [(3, "pass"), (230, "inconclusive")])
def test_inputs_on_which_the_agent_logged_nothing_are_no_pass(tmp_path, lost, status):
    (gate,) = version(audited(tmp_path), reworded()[lost:]).check().gates
    assert gate.status == status
    assert ("lacks 230 of the baseline's inputs" in gate.reason) == (status != "pass")


def test_trials_that_a_task_lost_are_no_pass(tmp_path):
    old = OLD.assign(task=OLD.index // 5)
    study = audited(
        tmp_path, frame=old, settings=SETTINGS.replace("show", 'cluster = "task"\nshow')
    )
    logged = reworded(frame=old)[(old.gpt == "no") | (old.index % 5 == 0)]
    (gate,) = version(study, logged).check().gates
    assert gate.estimate.high < 0 and gate.status == "inconclusive"
    assert f"lacks {1000 - len(logged)} of the baseline's inputs" in gate.reason


def test_a_score_cannot_borrow(tmp_path):
    settings = '[items]\nid = "id"\nshow = ["text"]\n[questions.q]\nask = "Good?"\nscale = [0, 9]\n'
    old = OLD.assign(truth=OLD.index % 10, gpt=OLD.index % 10)
    study = audited(tmp_path, "[check]\nmin_mean = 3", old, 30, settings=settings)
    with pytest.raises(InputError, match="borrow.*no meaning for a score"):
        version(study, old.assign(text=old.text + "!")).check(borrow="v1")


def test_borrowing_leaves_a_gate_on_the_judge_as_it_is(tmp_path):
    old = OLD.assign(task=OLD.index // 5, worth=OLD.index % 7 + 1)
    settings = SETTINGS.replace("show", 'cluster = "task"\nshow') + 'points = "worth"\n'
    study = version(audited(tmp_path, frame=old, settings=settings), reworded(90, frame=old))
    assert study.check(borrow="v1").gates == study.check().gates


@pytest.mark.parametrize(
    ("gate", "checked", "lacks"),
    [
        ("max_rate = 0.35", "v1..v2", "1,000 items of v1..v2"),
        ('baseline = "v1..v2"\nmax_rate_rise = 0.15', "v3", "1,000 items of v1..v2"),
        ("max_rate = 0.35", "late", "600 items of late"),
    ],
)
def test_a_gate_asks_for_labels_on_items_that_no_sample_covers(tmp_path, gate, checked, lacks):
    study, run = make_study(tmp_path, f"[check]\n{gate}"), lacks.split()[-1]
    weeks = [items(1000, rate=0.2, seed=n, first=1000 * n) for n in range(4)]
    for frame, name, labels in zip(weeks, ("v1", "v2", "v3"), (150, 0, 150), strict=False):
        version(study, frame, name, labels)
    version(version(study, weeks[3][:400], "late", 60), weeks[3], "late")
    found = study.check(run=checked)
    assert f"No sample covers {lacks}" in found.gates[0].reason
    assert found.next == (f"trueup sample 100 --run {run}",)
    drawn = study.sample(100, run=run)
    for each in drawn.runs or [drawn]:
        label(study, pd.concat(weeks), each.ids, run=each.run)
    assert study.check(run=checked).status == "pass"


def test_the_advice_grades_the_run_that_lacks_verdicts(tmp_path):
    (tmp_path / "grader.py").write_text(
        'def grade(item):\n    return "yes" if "FLAG" in item["text"] else "no"\n'
    )
    study = make_study(tmp_path, f'function = "grader.py:grade"\n{GATE}'.replace("0.03", "0.02"))
    for number in (1, 2, 3):
        study.add(reworded(version=number).drop(columns="truth"), run=f"v{number}")
        if number == 1:
            study.judge(sample=500)
            label(study, OLD, study.sample(100).ids)
    assert "`trueup judge --run v2`" in study.check(run="v2").gates[0].reason
    study.judge(run="v2", sample=500)
    assert "only a sample: run `trueup judge --run v1` and" in study.check(run="v2").gates[0].reason
    study.judge(run="v1..v2")
    assert study.check(run="v2").status == "pass"
