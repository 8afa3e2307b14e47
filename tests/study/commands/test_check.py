import json

import pytest
from support.provider import Provider
from support.studies import COSTS, add, edit, flags, invoke, items, judge_at, label, make_study

from trueup import InputError
from trueup.study.state.check_times import looks
from trueup.study.state.question_data import QuestionData
from trueup.validation.gates.repeated_checks import FIRST, MIDWAY, Looks

FRAME = items(1500)  # rate 30%, TPR 70%, TNR 90%


def labelled(folder, check, more="", frame=FRAME, n=200):
    study = make_study(folder, f"{more}\n[check]\n{check}\n")
    week(study, frame, "week1", n)
    return study


def week(study, frame, name, n=200):
    add(study, frame.drop(columns="truth"), name, judge="gpt")
    if n:
        label(study, frame, study.sample(n).ids)


def statuses(found):
    return {gate.key: gate.status for gate in found.gates}


def tail(study):
    return looks(QuestionData(study, study.question(), study.run())).tail


def test_each_gate_is_judged_on_its_bound(tmp_path):
    check = "min_tpr = 0.4\nmin_tnr = 0.99\nmin_rate = 0.1\nmax_rate = 0.33\nmax_cost = 90000"
    found = labelled(tmp_path, check, COSTS).check()
    assert statuses(found) == {
        "min_tpr": "pass",
        "min_tnr": "fail",
        "min_rate": "pass",
        "max_rate": "inconclusive",
        "max_cost": "pass",
    }
    rate = found.gates[3].estimate
    assert rate.low < 0.33 < rate.high and (found.status, found.exit_code) == ("fail", 1)


@pytest.mark.slow
@pytest.mark.parametrize(("most", "code"), [(0.5, 0), (0.1, 1), (0.33, 3), (33, 2)])
def test_the_command_exits_by_the_result_and_prints_markdown(tmp_path, most, code):
    study = labelled(tmp_path, "max_rate = 0.9")
    edit(study, "0.9", str(most))
    ended = invoke(tmp_path, "check")
    assert ended.returncode == code and "Traceback" not in ended.stderr
    assert ("| Rate | at most" in ended.stdout) == (code != 2)
    if code == 3:
        assert "more labels" in ended.stdout and "trueup sample" in ended.stdout
        assert json.loads(invoke(tmp_path, "check", "--json").stdout)["labels_needed"]["week1"] > 0


def settled_by_the_labels_asked_for(folder, seed):
    """None if the first labels were enough."""
    frame = items(2000, seed=seed)
    study = labelled(folder / str(seed), "max_rate = 0.38", frame=frame, n=60)
    if more := study.check().labels_needed.get("week1"):
        label(study, frame, study.sample(more).ids)
        return study.check().status == "pass"
    return None


@pytest.mark.slow
def test_the_labels_asked_for_mostly_settle_it(tmp_path):
    found = [settled_by_the_labels_asked_for(tmp_path, seed) for seed in range(12)]
    assert found.count(True) > found.count(False)


@pytest.mark.slow
def test_the_bound_depends_on_the_batches_and_not_on_who_checked(tmp_path):
    study = labelled(tmp_path, "max_rate = 0.33", n=100)
    clock = study.store.db.value("SELECT max(id) FROM events")
    assert study.check() == study.check() and study.check().gates[0].tail == FIRST
    assert study.store.db.value("SELECT max(id) FROM events") == clock
    ids = study.sample(100).ids
    assert tail(study) == FIRST
    label(study, FRAME, ids[:60])
    assert tail(study) == MIDWAY and "lacks 40 labels" in study.check().next[0]
    label(study, FRAME, ids[60:])
    assert study.check().gates[0].tail == Looks.at([100, 200]).tail < FIRST


@pytest.mark.slow
def test_labels_from_files_are_looks_too(tmp_path):
    study = make_study(tmp_path, "[check]\nmax_rate = 0.33")
    for n in (100, 200):
        some = FRAME.assign(truth=FRAME.truth.where(FRAME.index < n))
        add(study, some, judge="gpt", human="truth", sampling="random")
    assert tail(study) == Looks.at([100, 200]).tail
    assert study.check().next[0].startswith("trueup sample")
    label(study, FRAME, study.sample(150).ids)
    assert tail(study) == Looks.at([100, 200, 350]).tail


@pytest.mark.slow
def test_a_run_without_labels_of_its_own_never_passes(tmp_path):
    study = labelled(tmp_path, "max_rate = 1\nmin_tpr = 0\nmax_cost = 1e12", COSTS)
    assert study.check().status == "pass"
    other = FRAME.assign(text=FRAME.text + " again")
    week(study, other, "week2", n=0)
    found = study.check()
    assert set(statuses(found).values()) == {"inconclusive"}
    assert found.labels_needed == {"week2": 100}
    some = other.assign(truth=FRAME.truth.where(FRAME.index < 500))
    add(study, some, "week2", judge="gpt", human="truth", sampling="hand-picked")
    assert set(statuses(study.check()).values()) == {"inconclusive"}


@pytest.mark.slow
def test_an_edited_judge_or_question_is_stale(tmp_path):
    with Provider(flags) as provider:
        study = labelled(
            tmp_path, "min_tnr = 0.5\nmax_rate = 0.6", judge_at(provider), items(150), 80
        )
        study.judge()
        assert study.check().status == "pass"
        edit(study, "api_base", 'prompt = "policy"\napi_base')
        assert all("trueup judge" in gate.reason for gate in study.check().gates)
        study.judge(labelled=True)
        assert study.check().status == "pass"
        week(study, items(150), "week2", 80)  # graded only by the judge from the file
        assert study.check().status == "inconclusive"
        assert study.check(judge="gpt").status == "pass"
    edit(study, "Is it bad?", "Is it awful?")
    assert "keep-labels" in study.check(run="week1").gates[0].reason


def test_unjudged_items_count_against_the_judge(tmp_path):
    frame = items(1500, tpr=1, tnr=1)
    frame.loc[(frame.truth == "yes") & (frame.index % 2 == 0), "gpt"] = None
    study = labelled(tmp_path, "min_tpr = 0.7\nmin_tnr = 0.7", frame=frame, n=300)
    assert study.report(html=None).questions["bad"].result.tpr.low > 0.7
    found = study.check()
    assert statuses(found) == {"min_tpr": "inconclusive", "min_tnr": "pass"}
    assert "unjudged" in found.gates[0].reason


def test_a_contested_cost_must_pass_at_both_ends(tmp_path):
    costs = '[[questions.bad.costs.cell]]\ntruth = "yes"\ncost = [1, 10]'
    study = labelled(tmp_path, "max_cost = 1000", costs)
    (gate,) = study.check().gates
    assert gate.status == "inconclusive" and "agree on the price" in gate.reason
    edit(study, "1000", "5000")
    assert study.check().status == "pass"
    edit(study, "5000", "100")
    assert study.check().status == "fail"


@pytest.mark.slow
def test_a_limit_is_a_gate_without_being_named(tmp_path):
    limit = '[[questions.bad.costs.cell]]\nname = "Leak"\ntruth = "yes"\nlimit = 0.02'
    study = labelled(tmp_path, "", limit, frame=(frame := items(3000, rate=0, tnr=1)), n=100)
    found = study.check()
    assert (found.gates[0].name, found.status) == ("Leak", "inconclusive")
    label(study, frame, study.sample(found.labels_needed["week1"]).ids)
    assert study.check().status == "pass"
    week(study, FRAME, "week2")
    assert study.check().status == "fail"


@pytest.mark.slow
def test_no_worse_than_a_baseline_of_another_size(tmp_path):
    check = 'baseline = "week1"\nmax_rate_rise = 0.02\nmax_rate_fall = 0.02\nmax_cost_rise = 0'
    study = labelled(tmp_path, check, COSTS.replace('per = "value"', ""))
    assert all("baseline itself" in gate.reason for gate in study.check().gates)
    week(study, items(9000, rate=0.1, seed=1, first=5000), "better")
    assert list(statuses(study.check()).values()) == ["pass", "fail", "pass"]
    backward = study.check(run="week1", baseline="better")
    assert list(statuses(backward).values()) == ["fail", "pass", "fail"]
    week(study, items(1500, first=20000), "equal", n=50)
    assert study.check().status == "inconclusive" and "equal" in study.check().labels_needed
    week(study, FRAME, "unchanged", n=0)
    assert study.check().status == "pass"


@pytest.mark.slow
def test_costs_add_over_questions_and_a_question_can_override(tmp_path):
    second = """
[[questions.bad.costs.cell]]
truth = "yes"
cost = 1
[questions.rude]
ask = "Is it rude?"
answers = ["yes", "no"]
positive = "yes"
check = { max_rate = 0.1 }
costs.cell = [{ truth = "yes", cost = 1 }]
[check]
max_rate = 0.5
max_cost = 450
"""
    study = make_study(tmp_path, second)
    for name in ("bad", "rude"):
        add(study, FRAME, judge="gpt", human="truth", question=name)
    found = [(gate.question, gate.status) for gate in study.check().gates]
    assert found == [("bad", "pass"), ("rude", "fail"), (None, "fail")]
    assert [gate.key for gate in study.check(question="bad").gates] == ["max_rate"]


def test_a_balanced_set_cannot_pass_a_cost_that_varies(tmp_path):
    study = make_study(tmp_path, COSTS + "[check]\nmax_cost = 1e12\nmin_tnr = 0.7")
    chosen = FRAME.groupby("truth").cumcount() < 80
    frame = FRAME.assign(truth=FRAME.truth.where(chosen), gpt=FRAME.gpt.where(FRAME.index < 1490))
    add(study, frame, judge="gpt", human="truth", sampling="by-truth")
    assert statuses(study.check()) == {"min_tnr": "pass", "max_cost": "inconclusive"}


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("", "no threshold"),
        ("min_trp = 0.8", "min_tpr"),
        ("min_rate = 0.5\nmax_rate = 0.2", "no run could pass"),
        ("max_cost = 5", "Price a cell"),
        ("max_rate_rise = 0.1", "needs a run to compare with"),
        ('max_rate = 0.9\nbaseline = "week1"', "how much worse"),
        ('max_rate_rise = 0.1\nbaseline = "weak1"', "Did you mean 'week1'"),
        ('max_broken = 0\ncases = "gone.jsonl"', "gone.jsonl"),
    ],
)
def test_settings_that_check_nothing_are_refused(tmp_path, check, message):
    with pytest.raises(InputError, match=message):
        labelled(tmp_path, check, frame=items(50), n=0).check()
