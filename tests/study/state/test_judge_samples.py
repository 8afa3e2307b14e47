"""`judge --sample`: a judge that grades a random part of the run."""

import numpy as np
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

from trueup import InputError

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


@pytest.mark.slow
def test_commands_that_do_not_weigh_the_sample_use_the_labels_alone(tmp_path, frame):
    study, truth = started(tmp_path, frame), (frame.truth == "yes").mean()
    again = frame.assign(id=frame.id + "b")
    add(study, again, name="week2")
    study.judge(run="*", sample=1000)
    for run, own in (("week1", frame), ("week2", again)):
        label(study, own, study.sample(150, run=run).ids, run=run)
    pooled = result(study, run="*")
    assert holds(pooled.rate, truth) and holds(pooled.raw_rate, (frame.gpt == "yes").mean())
    for command in ("compare", "history", "disagreements", "report", "sync"):
        assert invoke(tmp_path, command).returncode == 0, command
    edit(study, '"no"', "'no'  if item else 0", "grader.py")
    assert study.status().next == "trueup judge --sample 1000"


@pytest.mark.slow
def test_a_second_judge_on_a_sample_is_evidence(tmp_path, frame):
    frame = frame.assign(text=frame.id + np.where(frame.truth == "yes", " BAD", ""))
    dear = '[questions.bad.judges.dear]\nfunction = "dear.py:grade"\n'
    (tmp_path / "dear.py").write_text(GRADER.replace("FLAG", "BAD"))
    study = started(tmp_path, frame, dear)
    study.judge(judge="main")  # which flags nothing
    study.judge(judge="dear", sample=2000)
    label(study, frame, study.sample(150).ids)
    found = result(study)
    assert holds(found.rate, (frame.truth == "yes").mean())
    assert found.effective_sample_size > 300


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


def test_what_cannot_work_is_refused(tmp_path):
    study = started(tmp_path, items(400))
    for options, message in [
        ({"sample": 5}, "100 or more"),
        ({"sample": 150.5}, "100 or more"),
        ({"sample": 200, "labelled": True}, "Drop --labelled"),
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
