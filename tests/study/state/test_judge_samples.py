"""`judge --sample`: a judge that grades a random part of the run."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support.provider import Provider
from support.studies import (
    COSTS,
    add,
    edit,
    flags,
    invoke,
    items,
    judge_at,
    label,
    make_study,
    printed,
)

import trueup
from trueup import InputError, Study

GRADER = 'def grade(item):\n    return "yes" if "FLAG" in item["text"] else "no"\n'
MAIN = 'function = "grader.py:grade"\n'
N = 6000


@pytest.fixture(scope="module")
def frame():
    """Items that fail are worth more, so a sample by stakes holds too many of them."""
    made = items(N, rate=0.2, tpr=0.8, tnr=0.95)
    return made.assign(value=made.value * np.where(made.truth == "yes", 8, 1))


def started(folder, frame, more=COSTS):
    study = make_study(folder, MAIN + more)
    (folder / "grader.py").write_text(GRADER)
    add(study, frame)
    return study


def result(study, **options):
    return study.report(html=None, **options).questions["bad"].result


def judged(study):
    table = study.table(with_test=True)
    return set(table["id"][table["bad.verdict"].notna()])


def holds(estimate, value):
    return estimate.low <= value <= estimate.high


def assert_right(found, frame, width):
    bad, flagged = frame.truth == "yes", frame.gpt == "yes"
    assert found.counts.items == len(frame)
    assert holds(found.rate, bad.mean()) and found.rate.high - found.rate.low < width
    assert holds(found.cost, 0.5 * frame.value[bad].sum())
    assert holds(found.raw_rate, flagged.mean())
    assert holds(found.tpr, flagged[bad].mean()) and holds(found.tnr, 1 - flagged[~bad].mean())


@pytest.mark.slow
def test_a_sample_gives_the_whole_runs_figures_and_can_be_extended(tmp_path, frame):
    study = started(tmp_path, frame, COSTS + "[check]\nmax_rate = 0.35\n")
    assert printed(tmp_path, "judge", "--sample", 1200)["judges"][0]["items"] == 1200
    first = judged(study)
    assert (frame.gpt[frame.id.isin(first)] == "yes").mean() > 0.3  # against 0.2 in the run
    assert study.status().next == "trueup sample 100"
    assert study.judge(sample=1200).judges[0].items == 0
    drawn = study.sample(200).ids
    assert len(drawn) == 200 and first.issuperset(drawn)
    label(study, frame, drawn)
    found = result(study)
    assert_right(found, frame, 0.12)
    assert (found.counts.judge_sample, found.counts.unjudged) == (1200, 0)
    assert "unjudged" not in found.confusion.rows
    assert np.sum(found.confusion.corrected) == pytest.approx(N)
    assert study.status().next == "trueup report"
    assert invoke(tmp_path, "check").returncode == 0

    assert study.judge(sample=2000).judges[0].items == 800
    label(study, frame, study.sample(100).ids)
    assert_right(result(study), frame, 0.1)
    assert study.judge().judges[0].items == N - 2000
    found = result(study)
    assert_right(found, frame, 0.1)
    assert found.counts.judge_sample is None
    assert found.raw_rate.value == pytest.approx((frame.gpt == "yes").mean())


@pytest.mark.slow
def test_labels_from_before_the_sample_are_judged_and_count(tmp_path, frame):
    study = started(tmp_path, frame)
    label(study, frame, drawn := study.sample(200).ids)
    study.judge(sample=1000)
    assert judged(study).issuperset(drawn)
    found = result(study)
    assert_right(found, frame, 0.13)
    assert (found.counts.labels, found.counts.judge_sample) == (200, 1000)


@pytest.mark.slow
def test_a_judge_tuned_on_the_labels_leaves_the_rate_to_the_earlier_one(tmp_path, frame):
    study = started(tmp_path, frame)
    study.judge(sample=1200)
    label(study, frame, study.sample(250).ids)
    before = result(study)
    edit(study, '"no"', "'no' if item else 0", "grader.py")
    study.judge(sample=1200)
    found = result(study)
    assert found.counts.shown > 0
    assert_right(found, frame, 0.12)
    assert found.rate.value == pytest.approx(before.rate.value)
    assert holds(found.raw_cost, 0.5 * frame.value[frame.gpt == "yes"].sum())


@pytest.mark.slow
def test_after_more_items_are_added_the_old_sample_does_not_stand_for_them(tmp_path, frame):
    study = started(tmp_path, frame, COSTS + "[check]\nmax_rate = 0.9\n")
    study.judge(sample=1000)
    add(study, items(2000, rate=0.9, seed=1, first=N), name="more", run="week1")
    assert np.isnan(result(study).raw_rate.value)
    assert study.status().next == "trueup judge --sample 1000"
    assert "judge --sample 1000" in study.check().gates[0].reason
    assert study.judge(sample=1000).judges[0].items < 300
    assert result(study).raw_rate.low > 0.26


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.slow
def test_pools_comparisons_and_history_use_the_sample(tmp_path, frame):
    study, truth = started(tmp_path, frame), (frame.truth == "yes").mean()
    again = frame.assign(id=frame.id + "b")
    add(study, again, name="week2")
    study.judge(run="*", sample=1000)
    edit(study, "[questions.bad]", "[check]\nmax_rate = 0.35\n[questions.bad]")
    for run, own in (("week1", frame), ("week2", again)):
        label(study, own, study.sample(150, run=run).ids, run=run)
    pooled = result(study, run="*")
    assert holds(pooled.rate, truth) and holds(pooled.raw_rate, (frame.gpt == "yes").mean())
    assert pooled.counts.judge_sample == 2000 and width(pooled.raw_rate) < 0.05
    assert study.check(run="*").gates[0].status == "pass"
    own, entry = result(study), study.history().questions["bad"].entries[-1]
    side = study.compare().sides[-1]
    assert (entry.rate, entry.raw_rate) == (side.rate, side.raw_rate) == (own.rate, own.raw_rate)
    before = result(study, run="week1")
    assert study.compare().rate.value == pytest.approx(own.rate.value - before.rate.value)
    for command in ("compare", "history", "disagreements", "report", "sync"):
        assert invoke(tmp_path, command).returncode == 0, command
    edit(study, '"no"', "'no'  if item else 0", "grader.py")
    assert study.status().next == "trueup judge --sample 1000"


def test_a_pool_weighs_a_sampled_run_and_a_whole_one_by_their_items(tmp_path, frame):
    study = started(tmp_path, frame)
    study.judge(sample=300)
    add(study, items(2000, rate=1, tpr=1, first=N), name="week2")
    study.judge()
    pooled = result(study, run="*").raw_rate
    assert pooled.value == pytest.approx(0.75 * result(study, run="week1").raw_rate.value + 0.25)


def test_the_judges_alarm_is_on_the_whole_runs_rate(tmp_path, frame):
    """The second run's sample holds far fewer flagged items, but only the third run has fewer."""
    study = started(tmp_path, frame)
    add(study, frame.assign(id=frame.id + "b", value=100), name="week2")
    add(study, items(N, rate=0.05, tpr=0.8, tnr=0.95, first=N), name="week3")
    study.judge(run="*", sample=1000)
    alarms = study.history().questions["bad"].alarms
    (alarm,) = [each for each in alarms if each.figure != "cost_per_1000"]  # the stakes did change
    assert (alarm.run, alarm.kind) == ("week3", "judge")
    assert alarm.before == pytest.approx((frame.gpt == "yes").mean(), abs=0.03)


@pytest.mark.slow
def test_a_version_fixed_on_the_sampled_items_is_not_taken_to_be_fixed_on_all(tmp_path, frame):
    study = started(tmp_path, frame)
    study.judge(sample=300)
    fixed = frame.id.isin(judged(study)) & (frame.truth == "yes")
    label(study, frame, study.sample(100).ids)
    study.disagreements(with_test=True)
    new = frame.assign(text=frame.text.mask(fixed, "fixed"), truth=frame.truth.mask(fixed, "no"))
    add(study, new, name="v2")
    study.judge(sample=300)
    assert holds(result(study).raw_rate, new.text.str.contains("FLAG").mean())
    drawn = study.sample(80, against="week1")
    label(study, new, drawn.ids)
    label(study, frame, drawn.against_ids, run="week1")
    study.judge(run="*", sample=300)
    change = study.compare().rate
    assert holds(change, -fixed.mean()) and width(change) < 0.02


def test_runs_added_together_share_the_ids_of_their_samples(tmp_path):
    study = started(tmp_path, frame := items(1000))
    add(study, frame, name="other")
    study.judge(run="*", sample=100)
    table = study.table(run="*")
    assert table["id"][table["bad.verdict"].notna()].value_counts().tolist() == [2] * 100


def test_decide_prices_the_whole_run(tmp_path, frame):
    study = started(tmp_path, frame)
    study.judge(sample=1000)
    label(study, frame, study.sample(200).ids)
    policy = study.decide(costs={"pass": {"no": 0, "yes": 3}, "flag": {"no": 1, "yes": 0}})
    bad, flagged = frame.truth == "yes", frame.gpt == "yes"
    assert holds(policy.scores.policy.cost, (3 * (bad & ~flagged) + (~bad & flagged)).mean())
    assert holds(policy.scores.rivals[-1].cost, 1 - bad.mean())  # always flag
    assert (sum(policy.actions.values()), policy.basis.judge_sample) == (1000, 1000)
    each, raw = policy.table.groupby("action").expected_cost.mean(), result(study).raw_rate.value
    assert policy.expected_cost == pytest.approx(raw * each["flag"] + (1 - raw) * each["pass"])


@pytest.mark.slow
def test_a_second_judge_on_a_sample_is_evidence(tmp_path, frame):
    frame = frame.assign(text=frame.id + np.where(frame.truth == "yes", " BAD", ""))
    dear = '[questions.bad.judges.dear]\nfunction = "dear.py:grade"\n'
    (tmp_path / "dear.py").write_text(GRADER.replace("FLAG", "BAD"))
    study = started(tmp_path, frame, dear)
    study.judge(judge="main")  # which flags nothing
    study.judge(judge="dear", sample=1000)
    label(study, frame, study.sample(150).ids)
    found = result(study)
    assert holds(found.rate, (frame.truth == "yes").mean())
    assert found.effective_sample_size > 300
    assert found.counts.judge_sample is None and found.raw_rate.high < 0.001  # of all the items
    assert np.sum(found.confusion.corrected, axis=0)[0] == pytest.approx(N * found.rate.value, 0.01)
    label(study, frame, study.sample(500).ids)  # too many for that sample, so drawn from the run
    assert holds(result(study).rate, (frame.truth == "yes").mean())
    assert study.status().next == "trueup judge --judge dear --sample 1000"


@pytest.mark.slow
def test_a_segment_with_no_judged_item_has_no_figure(tmp_path, frame):
    study = started(tmp_path, frame.assign(team=np.where(frame.index == 3, "rare", "usual")))
    study.judge(sample=400)
    assert "i3" not in judged(study)
    label(study, frame, study.sample(100).ids)
    usual, rare = result(study, by="team").segments
    assert np.isnan([rare.rate.value, rare.cost.value, rare.cost_per_1000.value]).all()
    assert rare.cost.high == 0.5 * frame.value[3]
    assert holds(usual.cost_per_1000, 500 * (frame.value * (frame.truth == "yes")).mean())


@pytest.mark.slow
def test_plan_says_how_many_items_are_enough_and_splits_a_budget(tmp_path, frame):
    with Provider(flags) as provider:
        study = make_study(tmp_path, judge_at(provider))
        add(study, frame)
        study.judge(sample=300)
    dear, cheap = (study.plan(budget=0.2, label_price=p).verdicts for p in (0.01, 0.001))
    assert dear.judged == 300 < dear.enough < N
    assert dear.saving == pytest.approx(dear.price * (N - dear.enough))
    for own in (dear.split, cheap.split):
        assert 0.19 < own.label_spend + own.verdict_spend <= 0.2 + 1e-9
    assert cheap.split.labels > dear.split.labels


@pytest.mark.slow
def test_a_dry_run_says_how_many_items_are_enough_before_any_verdict(tmp_path, frame):
    with Provider(flags) as provider:
        study = make_study(tmp_path, judge_at(provider))
        add(study, frame)
        done = study.judge(dry_run=True, budget=5, label_price=0.1)
        assert not provider.calls
    own = done.verdicts
    # The judge explains 0.7² of the variance: 0.49 (1/k − 1/N) = (1.05² − 1) (0.51/300 + 0.49/N).
    assert own.enough == pytest.approx(1 / (0.1025 * (0.51 / 147 + 1 / N) + 1 / N), abs=100)
    assert own.saving == pytest.approx(done.judges[0].spend * (1 - own.enough / N))
    assert 4.9 < own.split.label_spend + own.split.verdict_spend <= 5 + 1e-9
    assert f"--sample {own.split.sample}" in " ".join(str(done).split())
    assert study.plan().verdicts.enough == own.enough
    assert study.judge(dry_run=True, budget=0.01, label_price=1e-5).verdicts.split.sample == 0


@pytest.mark.slow
def test_a_clone_has_the_same_sample_and_figures(tmp_path, frame):
    study = started(tmp_path / "one", frame[:1000])
    study.judge(sample=200)
    add(study, frame := frame[:1000].assign(text=frame.text + "!"), name="v2")
    study.judge(sample=200)
    label(study, frame, study.sample(60).ids)
    study.sync()
    shutil.copytree(study.path, tmp_path / "two", ignore=shutil.ignore_patterns(".trueup"))
    clone = Study(tmp_path / "two")
    clone.sync()
    assert (result(clone).rate, result(clone).cost) == (result(study).rate, result(study).cost)
    assert clone.status().next == "trueup report"


def test_what_cannot_work_is_refused(tmp_path):
    study = started(tmp_path, items(400))
    for options, message in [
        ({"sample": 5}, "100 or more"),
        ({"sample": 150.5}, "100 or more"),
        ({"sample": 200, "labelled": True}, "Drop --labelled"),
        ({"budget": 5, "label_price": 1}, "add --dry-run"),
    ]:
        with pytest.raises(InputError, match=message):
            study.judge(**options)
    assert study.judge(sample=100, dry_run=True).judges[0].items == 100
    assert study.status().next == "trueup judge"
    study.judge(sample=100)
    with pytest.raises(InputError, match="too few for 90 more labels"):
        study.sample(90)
    with pytest.raises(InputError, match="together"):
        study.plan(budget=10)


@pytest.mark.slow
def test_a_pool_uses_a_second_judge_that_graded_a_sample_of_each_run(tmp_path, frame):
    frame = frame.assign(text=frame.id + np.where(frame.truth == "yes", " BAD", ""))
    (tmp_path / "dear.py").write_text(GRADER.replace("FLAG", "BAD"))
    study = started(
        tmp_path, frame[:3000], '[questions.bad.judges.dear]\nfunction = "dear.py:grade"'
    )
    add(study, frame[3000:], "week2")
    for run in ("week1", "week2"):
        study.judge(judge="main", run=run)  # which flags nothing
        study.judge(judge="dear", sample=600, run=run)
        label(study, frame, study.sample(80, run=run).ids, run=run)
    found = result(study, run="*")
    assert holds(found.rate, (frame.truth == "yes").mean())
    assert found.effective_sample_size > 320  # twice what the labels give alone


@pytest.mark.slow
def test_all_or_any_shares_use_the_sample(tmp_path, frame):
    again = '[questions.again]\nask = "Again?"\nanswers = ["yes", "no"]\npositive = "yes"\n'
    frame = frame.assign(text=frame.id + np.where(frame.truth == "yes", " FLAG", ""))
    study = started(tmp_path, frame, COSTS + again + MAIN)
    study.judge(sample=1500)
    drawn = study.sample(150).ids
    for question in ("bad", "again"):
        label(study, frame, drawn, question=question)
    report = study.report(html=None)
    found, one = report.total.per_item, report.questions["bad"].result
    assert found.raw_all == pytest.approx(one.raw_rate.value, abs=0.002)
    assert holds(found.all, (frame.truth == "yes").mean())
    assert width(found.all) == pytest.approx(width(one.rate), rel=0.15)


@pytest.mark.slow
def test_a_pools_export_is_weighed_by_the_sample(tmp_path, frame):
    study = started(tmp_path, frame[:3000])
    add(study, frame[3000:], "week2")
    for run, size in (("week1", 600), ("week2", None)):
        study.judge(sample=size, run=run)
        label(study, frame, study.sample(60, run=run).ids, run=run)
    own = result(study, run="*")
    study.export(tmp_path / "all.csv", run="*", with_test=True)
    table = pd.read_csv(tmp_path / "all.csv")
    found = trueup.validate(table, judge="bad.verdict", human="bad.truth", positive="yes")
    assert found.counts.judge_sample == own.counts.judge_sample == 3600
    assert found.raw_rate.value == pytest.approx(own.raw_rate.value)
    assert found.rate.value == pytest.approx(own.rate.value)
