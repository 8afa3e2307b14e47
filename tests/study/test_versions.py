"""Labels that carry from one version of a run to the next, in a study."""

import numpy as np
import pandas as pd
import pytest
from support.studies import COSTS, add, edit, invoke, items, label, make_study, printed

import trueup
from trueup import InputError
from trueup.study.state.question_data import run_record

READ = "open(r'{}/' + item['text']).read()"
DECIDED = """
[questions.bad.costs]
decision = "action"
free = ["hold"]
[[questions.bad.costs.cell]]
decision = "send"
truth = "yes"
cost = 1
"""


def changed(frame, rows, truth="no", mark="'"):
    frame = frame.copy()
    frame.loc[rows, "text"] += mark
    frame.loc[rows, ["truth", "gpt"]] = truth
    return frame


def add_run(study, frame, name):
    add(study, frame, name, judge="gpt")
    return frame


def sample_and_label(study, frame, n, **options):
    ids = study.sample(n, **options).ids
    label(study, frame, ids, **options)
    return ids


def label_both(study, drawn, old, new):
    for frame, ids, run in ((new, drawn.ids, drawn.run), (old, drawn.against_ids, drawn.against)):
        if ids:
            label(study, frame, ids, run=run)


def result(study, **options):
    return study.report(html=None, **options).questions["bad"].result


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study")


@pytest.fixture
def v1(study):
    frame = add_run(study, items(), "v1")
    frame["labelled"] = frame.id.isin(sample_and_label(study, frame, 100))
    return frame


def test_an_unchanged_run_has_the_same_rate_and_no_difference(study, v1):
    add_run(study, v1, "v2")
    found = study.compare("v1", "v2")
    assert (found.verdict, found.difference.unchanged) == ("same", 400)
    assert found.sides[1].rate.value == pytest.approx(found.sides[0].rate.value)
    assert [(side.labels, side.carried) for side in found.sides] == [(100, 0), (100, 100)]
    with pytest.raises(InputError, match="the same outputs"):
        study.sample(10, against="v1")


@pytest.mark.slow
def test_changed_items_get_the_worst_answer_until_they_are_labelled(study, v1):
    v2 = add_run(study, changed(v1, v1.index[:80]), "v2")
    before = study.compare("v1", "v2")
    assert np.isnan(before.rate.value) and before.rate.low < -0.05 and before.rate.high > 0.1
    assert before.difference.uncovered == 80
    assert "--run v2 --against v1" in before.to_markdown()

    status = study.status()
    assert status.next == "trueup sample 100 --against v1"
    assert (status.questions[0].carried, status.questions[0].uncovered) == (
        v1.labelled[80:].sum(),
        80,
    )

    drawn = study.sample(61, against="v1")
    assert len(drawn.ids) + len(drawn.against_ids) == 61
    assert set(drawn.against_ids) <= set(drawn.ids) <= set(v1.id[:80])
    assert set(drawn.against_ids).isdisjoint(v1.id[v1.labelled])
    label_both(study, drawn, v1, v2)
    after = study.compare("v1", "v2")
    truth = (v2.truth == "yes").mean() - (v1.truth == "yes").mean()
    assert after.verdict == "lower" and after.rate.low < truth < after.rate.high
    counts = result(study).counts
    assert (counts.carried, counts.not_sampled) == (v1.labelled[80:].sum(), 0)


def test_nobody_is_asked_twice_in_either_run(study, v1):
    add_run(study, changed(v1, v1.index[:80]), "v2")
    second = set(study.sample(150).ids) - set(v1.id[:80])
    assert second.isdisjoint(v1.id[v1.labelled])
    assert second.isdisjoint(study.sample(150, run="v1").ids)


def test_a_hand_picked_label_is_reused_when_its_item_is_drawn(study):
    frame = items(30)
    add(study, frame, "v1", judge="gpt", human="truth", sampling="hand-picked")
    add_run(study, frame, "v2")
    assert result(study).counts.labels == 0
    study.sample(10)
    assert study.status().questions[0].to_push == 0
    assert result(study).counts.labels == 10


def test_later_labels_reach_both_runs_and_a_revert_finds_its_own(study, v1):
    v2 = add_run(study, changed(v1, v1.index[:200]), "v2")
    same = sum(int(id[1:]) >= 200 for id in sample_and_label(study, v2, 60))
    add_run(study, v1, "v3")
    sides = study.compare("v1", "v3").sides
    assert [side.labels for side in sides] == [100 + same] * 2
    assert [side.carried for side in sides] == [same, 100 + same]


@pytest.mark.parametrize("judge", ["gpt", ()])
def test_every_label_in_an_export_counts_as_seen(study, judge):
    v1 = items(1000, tpr=0.5, tnr=0.5)
    add(study, v1, "v1", judge=judge)
    sample_and_label(study, v1, 40)
    table = study.table()
    failed = table.id[(table["bad.truth"] == "yes") & (table.sample_part == "test")]
    v2 = add_run(study, changed(v1, v1.id.isin(failed) | (v1.index % 3 == 0)), "v2")
    counts = result(study).counts
    assert counts.seen_before_run == counts.carried > 10
    assert holds(result(study).rate, (v2.truth == "yes").mean())


def holds(estimate, value):
    return estimate.low <= value <= estimate.high


def test_nothing_is_carried_if_the_studys_own_judge_finds_other_outputs(tmp_path):
    study = make_study(tmp_path, 'function = "grader.py:grade"\n')
    (tmp_path / "grader.py").write_text(f"def grade(item):\n    return {READ.format(tmp_path)}\n")
    for name, every in (("v1", 10), ("v2", 2)):
        frame = items(100).assign(text=lambda f: f.id, truth="no")
        frame.loc[::every, "truth"] = "yes"
        for id, truth in zip(frame.id, frame.truth, strict=True):
            (tmp_path / id).write_text(truth)
        add(study, frame, name)
        study.judge()
        if name == "v1":
            sample_and_label(study, frame, 40)
    report = study.report(html=None).questions["bad"]
    assert report.result.counts.labels == 0 and "not a path" in report.notes[0]


def test_fixing_just_the_shown_failures_does_not_look_like_more(study):
    v1 = add_run(study, items(1000, tpr=0.5, tnr=0.5), "v1")
    sample_and_label(study, v1, 200)
    study.disagreements()
    parts = run_record(study, study.run())
    shown = parts.ids[[key for key, part in parts.parts.items() if part != "test"]]
    v2 = add_run(study, changed(v1, v1.id.isin(shown) & (v1.truth == "yes")), "v2")
    found = result(study)
    assert found.counts.seen_before_run == (v1.id.isin(shown) & (v1.truth == "no")).sum()
    # Without the rule, half the failures would be missing from the sample: about 0.17.
    assert found.rate.value == pytest.approx((v2.truth == "yes").mean(), abs=0.05)


@pytest.mark.slow
def test_labels_wear_out_and_then_pass_no_gate(study, v1):
    edit(study, "[items]", "[check]\nmax_rate = 0.9\n[items]")
    frame, states = v1, []
    for number in range(2, 7):
        frame = add_run(study, changed(v1, v1.index[:80], mark=str(number)), f"v{number}")
        states.append(study.check().status)
    assert states == ["pass"] * 3 + ["inconclusive"] * 2
    found = study.check()
    assert "worn out" in found.gates[0].reason and found.next == ("trueup sample 100 --run v6",)
    assert result(study).counts.worn_out == v1.labelled[80:].sum()
    sample_and_label(study, frame, 100)
    assert study.check().status == "pass"


@pytest.mark.parametrize(("count", "code"), [(4, 0), (80, 3)])
def test_check_needs_no_label_if_the_changed_items_cannot_break_it(study, count, code):
    edit(study, "[items]", '[check]\nbaseline = "v1"\nmax_rate_rise = 0.04\n[items]')
    v1 = add_run(study, items(), "v1")
    add_run(study, changed(v1, v1.index[:count], "yes"), "v2")
    found = study.check()
    assert found.exit_code == code and found.labels == {"bad": 0}
    assert found.next == ("trueup sample 100 --run v2 --against v1",) * bool(code)
    assert "points" in invoke(study.path, "check").stdout


def test_only_changed_decisions_count_and_one_label_serves_both(tmp_path):
    study = make_study(tmp_path / "study", DECIDED)
    v1 = add_run(study, items().assign(action="send"), "v1")
    v2 = add_run(study, v1.assign(action=["hold"] * 50 + ["send"] * 350), "v2")
    drawn = study.sample(100, against="v1")
    assert (set(drawn.ids), drawn.against_ids) == (set(v1.id[:50]), ())
    label_both(study, drawn, v1, v2)
    found = study.compare("v1", "v2")
    assert found.cost_per_1000.value == pytest.approx(-1000 * (v1.truth[:50] == "yes").sum() / 400)
    assert (found.verdict, found.rate.low, found.rate.high) == ("better", 0, 0)


@pytest.mark.slow
def test_an_export_gives_the_same_figures(tmp_path):
    study = make_study(tmp_path / "study", COSTS)
    v1 = add_run(study, items(), "v1")
    sample_and_label(study, v1, 100)
    result(study)
    v2 = add_run(study, changed(v1, v1.index[:80]), "v2")
    label_both(study, study.sample(40, against="v1"), v1, v2)
    own = result(study)
    study.export(study.path / "out.csv", with_test=True)
    frame = pd.read_csv(study.path / "out.csv")
    found = trueup.validate(frame, judge="bad.verdict", human="bad.truth", positive="yes")
    assert found.counts == own.counts
    assert found.rate.value == pytest.approx(own.rate.value)


def test_items_without_ids_are_matched_by_content_and_carrying_can_be_turned_off(study):
    edit(study, 'id = "id"\n', "")
    frame = items().drop(columns="id")
    add(study, frame, "v1", judge="gpt", human="truth", sampling="random")
    add_run(study, frame.iloc[:99:-1], "v2")
    assert study.compare("v1", "v2").sides[1].carried == 300
    edit(study, "[items]", "[items]\ncarry_labels = false")
    assert study.compare("v1", "v2").sides[1].labels == 0


def test_the_same_ids_labelled_in_both_runs_are_one_sample(study):
    v1 = items(tpr=0.5, tnr=0.5)
    for name, frame in (("v1", v1), ("v2", changed(v1, v1.index[:80]))):
        frame = frame.assign(human=frame.truth.where(frame.index % 4 == 0))
        add(study, frame, name, judge="gpt", human="human", sampling="random")
    found = result(study)
    assert found.labels_rate.value == pytest.approx((frame.human.dropna() == "yes").mean())


def test_nothing_is_carried_if_show_lacks_the_output(study):
    for seed in (1, 2):
        frame = add_run(study, items(seed=seed).assign(text="the prompt"), f"v{seed}")
        if seed == 1:
            sample_and_label(study, frame, 100)
    report = study.report(html=None).questions["bad"]
    assert report.result.counts.labels == 0 and "names the agent's output" in report.notes[0]


@pytest.mark.slow
def test_borrowing_gates_a_run_with_no_labels_and_says_so(study, v1):
    edit(study, "[items]", "[check]\nmax_rate = 0.7\n[items]")
    add_run(study, items(first=1000, seed=1), "week2")
    assert study.check().status == "inconclusive"
    found = printed(study.path, "check", "--borrow", "v1")
    assert (found["status"], found["borrowed"]) == ("pass", "v1")
    assert found["gates"][0]["estimate"]["value"] == result(study, borrow="v1").rate.value
    assert "same TPR and TNR on week2 as on v1" in study.check(borrow="v1").to_markdown()
    with pytest.raises(InputError, match="no TPR and TNR"):
        study.check(run="v1", borrow="week2")
    add_run(study, changed(v1, v1.index[:200]), "v2")  # carried labels do not stand in the way
    assert study.check(borrow="v1").labels == {"bad": 0}


def test_a_label_from_before_its_draw_is_no_progress_in_an_export_either(study):
    frame = add_run(study, items(60), "v1")
    label(study, frame, frame.id[:15], hand_picked=True)
    drawn = study.sample(30).ids
    assert frame.id[:15].isin(drawn[10:]).any()
    label(study, frame, [id for id in drawn[:10] if id not in set(frame.id[:15])])
    table = study.table(with_test=True)
    found = trueup.validate(table, judge="bad.verdict", human="bad.truth", positive="yes")
    own = result(study)
    assert (found.counts.labels, found.counts.unresolved) == (own.counts.labels, 0)
    assert found.rate.value == pytest.approx(own.rate.value)
