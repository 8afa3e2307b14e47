"""Repeats of one input are clustered without being told."""

import numpy as np
import pytest
from support.studies import SETTINGS, add, items, label, make_study, printed

import trueup

ONCE = items(150).assign(task_id=lambda f: f.id)
TRIALS = ONCE.loc[ONCE.index.repeat(6)].assign(trial=np.tile(range(6), 150)).reset_index(drop=True)
TRIALS["id"] = TRIALS.task_id + "-" + TRIALS.trial.astype(str)
COLUMNS = {"judge": "gpt", "human": "truth", "positive": "yes"}
OPTIONS = ["--judge", "gpt", "--human", "truth", "--positive", "yes"]


def width(estimate):
    return estimate.high - estimate.low


def rate(folder, frame, settings=SETTINGS):
    study = make_study(folder, settings=settings)
    add(study, frame, judge="gpt", human="truth")
    return study.report(html=None).questions["bad"].result.rate


def test_a_study_counts_inputs_and_not_their_repeats(tmp_path):
    found = rate(tmp_path, TRIALS)
    assert found == trueup.validate(TRIALS, cluster="task_id", **COLUMNS).rate
    assert width(found) == pytest.approx(width(trueup.validate(ONCE, **COLUMNS).rate), rel=0.1)


def test_a_cluster_that_is_set_is_used_instead(tmp_path):
    settings = SETTINGS.replace("[items]", '[items]\ncluster = "id"')
    assert width(rate(tmp_path / "own", TRIALS, settings)) < width(rate(tmp_path, TRIALS)) / 2


def test_a_file_is_clustered_too(tmp_path):
    TRIALS.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    found = printed(tmp_path, "validate", "log.jsonl", *OPTIONS)["rate"]
    assert (
        found == printed(tmp_path, "validate", "log.jsonl", *OPTIONS, "--cluster=task_id")["rate"]
    )
    assert found["high"] - found["low"] > 0.12


def test_repeats_share_a_part(tmp_path):
    study = make_study(tmp_path)
    add(study, TRIALS.drop(columns="truth"), judge="gpt")
    label(study, TRIALS, study.sample(500).ids)
    parts = study.table().groupby("task_id").sample_part
    assert parts.nunique().max() == 1 and parts.first().nunique() == 3


def test_a_run_with_repeats_is_compared_with_one_without(tmp_path):
    study = make_study(tmp_path)
    add(study, ONCE, "once", judge="gpt", human="truth")
    add(study, TRIALS, "trials", judge="gpt", human="truth")
    files = printed(tmp_path, "compare", "once.csv", "trials.csv", *OPTIONS)
    for found in (printed(tmp_path, "compare"), files):
        assert found["differences"][0]["rate"]["value"] == pytest.approx(0)
        own = found["sides"][1]["rate"]
        assert own["high"] - own["low"] > 0.12
