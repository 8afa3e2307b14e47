"""Carried labels together with pools, history, reviews and `remove`."""

import pytest
from support.clones import figures
from support.studies import SETTINGS, add, items, label, make_study

RANDOM = {"judge": "gpt", "human": "human", "sampling": "random"}
CLUSTERED = SETTINGS.replace("[items]", '[items]\ncluster = "session"')
NO_IDS = SETTINGS.replace('id = "id"\n', "")


def labelled(frame):
    return frame.assign(human=frame.truth.where(frame.index % 5 == 0))


def four_equal_weeks(study, frame):
    """Only the first has labels. Each has its own names for the sessions."""
    for week in range(1, 5):
        own = labelled(frame).assign(session=[f"{week}-{row // 2}" for row in frame.index])
        add(study, own, f"w{week}", **RANDOM if week == 1 else {"judge": "gpt"})


def bounds(estimate):
    return estimate.low, estimate.high


@pytest.mark.slow
@pytest.mark.parametrize("settings", [SETTINGS, CLUSTERED, NO_IDS], ids=["id", "cluster", "no id"])
def test_pooling_copies_of_a_run_does_not_narrow_its_interval(tmp_path, settings):
    study = make_study(tmp_path / "study", settings=settings)
    four_equal_weeks(study, items())
    windows = study.history(window=4).questions["bad"].windows
    pooled = study.report(run="w1..w4", html=None).questions["bad"].result
    for found in (windows[-1], pooled):
        assert bounds(found.rate) == pytest.approx(bounds(windows[0].rate), abs=0.01)


def test_pooling_copies_of_a_run_does_not_meet_a_limit(tmp_path):
    study = make_study(tmp_path / "s", '[[questions.bad.costs.cell]]\ntruth = "yes"\nlimit = 0.02')
    four_equal_weeks(study, items(rate=0))
    one, pooled = (study.check(run=run).gates[0] for run in ("w1", "w1..w4"))
    assert pooled.estimate.high == pytest.approx(one.estimate.high)
    assert pooled.estimate.high == pytest.approx(1 - pooled.tail ** (1 / 80))
    assert pooled.status == "inconclusive"


def test_a_worse_version_fails_though_show_lacks_the_output(tmp_path):
    study = make_study(tmp_path / "study", '[check]\nbaseline = "v1"\nmax_rate_rise = 0.02')
    v1 = items(rate=0.2)
    v2 = v1.copy()
    v2.loc[:59, ["truth", "gpt"]] = "yes"
    for name, frame in (("v1", v1), ("v2", v2)):
        add(study, frame.assign(human=frame.truth), name, **RANDOM)
    rise = (v2.truth == "yes").mean() - (v1.truth == "yes").mean()
    assert study.compare("v1", "v2").rate.value == pytest.approx(rise)
    assert study.check().status == "fail"


def test_runs_that_only_look_the_same_differ_also_beside_true_versions(tmp_path):
    study, good = make_study(tmp_path / "study"), items(rate=0.2)
    bad = good.copy()
    bad.loc[:99, ["truth", "gpt"]] = "yes"
    for name, frame in (("a1", good), ("a2", good), ("b1", bad), ("b2", bad)):
        add(study, frame.assign(human=frame.truth), name, **RANDOM)
    rise = (bad.truth == "yes").mean() - (good.truth == "yes").mean()
    found = study.compare("a1", "a2", "b1", "b2").differences
    assert [each.rate.value for each in found] == pytest.approx([0, rise, rise])


def test_correcting_carried_labels_does_not_stop_the_others(tmp_path):
    study, frame = make_study(tmp_path / "study"), labelled(items())
    add(study, frame, "v1", **RANDOM)
    add(study, frame, "v2", judge="gpt")
    wrong = frame[frame.human.notna()].head(25)
    study.review(list(wrong.id))
    label(study, wrong.assign(truth=wrong.truth.map({"yes": "no", "no": "yes"})), wrong.id)
    assert study.report(html=None).questions["bad"].result.counts.carried == 80


@pytest.mark.slow
def test_removing_a_version_that_fixed_the_shown_failures_keeps_the_old_rate(tmp_path):
    study, v1 = make_study(tmp_path / "study"), items(1000, tpr=0.5, tnr=0.5)
    add(study, v1, "v1", judge="gpt")
    label(study, v1, study.sample(200).ids)
    table = study.table()
    shown = v1.id.isin(table.id[table.sample_part.isin(["train", "dev"])])
    v2, fixed = v1.copy(), (shown & (v1.truth == "yes")) | (v1.index < 100)
    v2.loc[fixed, "text"] += "'"
    v2.loc[fixed, "truth"] = "no"
    add(study, v2, "v2", judge="gpt")
    drawn = study.sample(150, against="v1")
    label(study, v2, drawn.ids)
    label(study, v1, drawn.against_ids, run="v1")
    before = figures(study, "v1")[0]["rate"]

    (note,) = study.remove(run="v1", dry_run=True).notes
    assert note.endswith("whose intervals will widen: v2.")
    assert study.remove(run="v2", yes=True).notes == ()
    assert figures(study, "v1")[0]["rate"] == pytest.approx(before, abs=0.002)
