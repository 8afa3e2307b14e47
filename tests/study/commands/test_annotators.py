"""`annotators`: the list, and setting a person aside."""

import numpy as np
import pandas as pd
import pytest
from support.studies import add, invoke, items, label, make_study, printed

from trueup import InputError
from trueup.data.store.events import Shown


@pytest.fixture
def team(tmp_path):
    """Ann labelled the first 60 of a sample, and Bo, who is always wrong, the last 40."""
    study, frame = make_study(tmp_path), items(400)
    frame["wrong"] = np.where(frame.truth == "yes", "no", "yes")
    add(study, frame, judge="gpt")
    ids = study.sample(100).ids
    label(study, frame, ids[:60], "ann")
    label(study, frame, ids[60:], "bo", "wrong")
    return study, frame, ids


def rate(study):
    return study.report(html=None).questions["bad"].result.rate


@pytest.mark.slow
def test_labels_set_aside_leave_a_valid_estimate_and_are_asked_again(team):
    study, frame, ids = team
    truth, before = (frame.truth == "yes").mean(), rate(study)
    study.label({ids[0]: None}, annotator="ann")  # not Bo's item, so it is not queued
    assert study.annotators(set_aside="bo").queued == 40
    label(study, frame, ids[:1], "ann")
    assert study.annotators(set_aside="bo").queued == 0
    meanwhile = rate(study)
    assert before.low > truth and meanwhile.low < truth < meanwhile.high
    study.push(sheet=study.path / "again.csv")
    assert len(pd.read_csv(study.path / "again.csv")) == 40
    label(study, frame, ids[60:], "cy")
    without_bo = make_study(study.path / "other")
    add(without_bo, frame, judge="gpt")
    label(without_bo, frame, without_bo.sample(100).ids, "ann")
    assert rate(study) == rate(without_bo)


def test_restoring_gives_the_same_figures_as_before(team):
    study, *_ = team
    before = rate(study)
    assert [p.set_aside for p in study.annotators(set_aside="bo").annotators] == [False, True]
    study.annotators(restore=["bo"])
    assert rate(study) == before


def test_a_person_stays_set_aside_under_a_new_name(team):
    study, *_ = team
    study.annotators(set_aside="bo")
    meanwhile = rate(study)
    study.store.labels.rename({"bo": "bo@example.com"})
    assert rate(study) == meanwhile


def test_the_command_lists_people_and_shows_no_item(team):
    study, *_ = team
    found = printed(study.path, "annotators", "--epsilon", "20%")["questions"]["bad"]
    assert [(p["name"], p["labels"]) for p in found["annotators"]] == [("ann", 60), ("bo", 40)]
    assert found["replacement"]["verdict"] == "too few double labels"
    result = study.annotators()
    assert "too few double labels" in str(result)
    assert "FLAG" not in result.to_json() + result.to_markdown()
    assert not study.store.db.events(Shown)


def test_bad_requests_change_nothing(team):
    study, *_ = team
    ended = invoke(study.path, "annotators", "--set-aside", "bo", "--set-aside", "anne")
    assert ended.returncode == 2 and "no annotator 'anne'" in ended.stderr
    for options in ({"judge": "nobody"}, {"run": "week1"}, {"restore": "bo"}, {"epsilon": 5}):
        with pytest.raises(InputError):
            study.annotators(set_aside="bo", **options)
    assert not any(person.set_aside for person in study.annotators().annotators)


def test_a_study_without_labels_says_what_to_do(tmp_path):
    study = make_study(tmp_path)
    add(study, items(20), judge="gpt")
    with pytest.raises(InputError, match="Nobody has labelled"):
        study.annotators()
