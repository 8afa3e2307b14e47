"""Pooled runs, through the commands that name a run."""

import numpy as np
import pandas as pd
import pytest
from support.studies import COSTS, SETTINGS, add, items, label, make_study, printed

import trueup
from trueup import InputError

NO_ID = SETTINGS.replace('id = "id"\n', "")


def week(study, name, labels=20, *, n=200, first=None, seed=None, **stream):
    number = int(name[1:])
    first = 1000 * number if first is None else first
    frame = items(n, seed=number if seed is None else seed, first=first, **stream)
    frame["text"] += f" in {name}"
    frame["kind"] = np.where(frame.value > 150, "large", "small")
    add(study, frame.drop(columns="truth"), name, judge="gpt")
    if not study.settings.items.id:
        frame["id"] = study.table(run=name).id
    if labels:
        label(study, frame, study.sample(labels, run=name).ids, run=name)
    return frame


def result(study, run, **options):
    return study.report(run=run, html=None, **options).questions["bad"].result


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    made = make_study(tmp_path_factory.mktemp("pools") / "s", COSTS)
    for name, rate in (("w1", 0.1), ("w2", 0.1), ("w3", 0.7), ("w4", 0.7)):
        frame = week(made, name, rate=rate)
        if name == "w2":  # a second round, which the other runs lack
            label(made, frame, made.sample(30, run=name).ids, run=name)
    return made


def test_fully_labelled_runs_pool_by_their_items(tmp_path):
    study = make_study(tmp_path / "s")
    both = pd.concat([week(study, "w1", 30, n=30, rate=0.9), week(study, "w2", 90, n=90)])
    assert result(study, "w1..w2").rate.value == pytest.approx((both.truth == "yes").mean())


@pytest.mark.slow
def test_a_pool_is_narrower_than_its_runs_and_has_segments(study):
    pooled, one = result(study, "w3..w4", by="kind"), result(study, "w4")
    assert (pooled.counts.items, pooled.counts.labels, pooled.counts.clusters) == (400, 40, None)
    assert pooled.rate.high - pooled.rate.low < 0.85 * (one.rate.high - one.rate.low)
    assert sum(segment.items for segment in pooled.segments) == 400
    assert study.report(html=None).run == "w4"  # never pooled unless asked


@pytest.mark.slow
def test_an_exported_pool_gives_the_same_figures(study):
    study.export(study.path / "pool.csv", run="w*", with_test=True)
    columns = ["--judge", "bad.verdict", "--human", "bad.truth", "--positive", "yes"]
    found = printed(study.path, "validate", "pool.csv", *columns)
    assert found["counts"]["labels"] == 110
    assert found["rate"]["value"] == pytest.approx(result(study, "w*").rate.value, abs=0.01)
    frame = study.table(run="w*", with_test=True)
    assert frame.run.value_counts().to_dict() == dict.fromkeys(["w1", "w2", "w3", "w4"], 200)
    again = trueup.validate(frame, judge="bad.verdict", human="bad.truth", positive="yes")
    assert again.rate.value == pytest.approx(found["rate"]["value"])


@pytest.mark.slow
def test_pools_are_compared(study):
    found = study.compare("w1..w2", "w3..w4")
    assert (found.verdict, found.difference.paired) == ("worse", 0)
    assert [side.name for side in study.compare("w3..w4").sides] == ["w1..w2", "w3..w4"]
    assert study.compare("w1..w3", "w2..w4").difference.paired == 400
    with pytest.raises(InputError, match="with itself"):
        study.compare("w1..w4", "w*")


@pytest.mark.slow
def test_the_other_commands_take_a_pool(study):
    status = study.status(run="w1..w2")
    assert (status.items, status.sampled, status.questions[0].labels) == (400, 70, 70)
    assert "400 items" in str(status)
    each = [study.disagreements(run=run).questions["bad"] for run in ("w1", "w2", "w1..w2")]
    assert len(each[2].mistakes) == len(each[0].mistakes) + len(each[1].mistakes) > 0
    assert study.review(run="w*").run == "w*"
    with pytest.raises(InputError, match="names 4 runs, but this takes one"):
        study.label({}, annotator="a", run="w*")


@pytest.mark.slow
def test_a_plan_and_the_page_take_a_pool(study):
    assert study.plan(run="w1..w2", margin=0.02).labels == 70
    study.report(run="w3..w4")
    assert "Comparison of w3..w4 with w2" in (study.path / "report.html").read_text()


@pytest.mark.slow
def test_a_gate_takes_a_pooled_baseline_but_not_one_that_holds_the_run(tmp_path):
    study = make_study(tmp_path / "s", "[check]\nmax_rate_rise = 0.1\n")
    for name, rate in (("w1", 0.1), ("w2", 0.1), ("w3", 0.8)):
        week(study, name, 40, rate=rate)
    assert study.check(baseline="w1..w2").gates[0].status == "fail"
    (gate,) = study.check(baseline="w*").gates
    assert gate.status == "inconclusive"
    assert "shares a run" in gate.reason


@pytest.mark.slow
@pytest.mark.parametrize(("settings", "clusters"), [(SETTINGS, 200), (NO_ID, None)])
def test_an_id_that_recurs_is_a_cluster_but_a_row_number_is_not(tmp_path, settings, clusters):
    study = make_study(tmp_path / "s", settings=settings)
    for name in ("w1", "w2", "w3"):
        week(study, name, first=0)
    assert result(study, "w1..w2").counts.clusters == clusters
    assert study.compare("w1..w2", "w3").difference.paired == (clusters or 0)


def test_a_run_with_no_labels_may_hold_any_answers(tmp_path):
    study = make_study(tmp_path / "s")
    week(study, "w1", 100)
    week(study, "w2", 0)
    pooled, alone = result(study, "w*"), result(study, "w1")
    assert pooled.counts.not_sampled == 200
    assert pooled.rate.low < alone.rate.value / 2 < alone.rate.value / 2 + 0.5 < pooled.rate.high
    assert any("No label counts in w2" in note for note in pooled.notes)


def test_imported_labels_pool_with_drawn_ones_unless_chosen_by_truth(tmp_path):
    study = make_study(tmp_path / "s")
    week(study, "w1")
    for name, sampling in (("w2", "random"), ("w3", "by-verdict"), ("w4", "by-truth")):
        frame = items(200, seed=7, first=1000 * int(name[1]))
        frame["truth"] = frame.truth.where(frame.index < 40)
        add(study, frame, name, judge="gpt", human="truth", sampling=sampling)
    counts = result(study, "w1..w3").counts
    assert (counts.labels, counts.not_sampled) == (100, 0)
    with pytest.raises(InputError, match="'w4' were chosen by truth"):
        result(study, "w*")
