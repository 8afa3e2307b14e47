import numpy as np
import pandas as pd
import pytest
from support.studies import add, items, label, make_study

import trueup
from trueup.study.state.question_data import QuestionData
from trueup.study.state.question_table import question_table


def week(study, name, labels, first=0):
    frame = items(200, seed=int(name[1]), first=first)
    frame["text"] += f" in {name}"
    add(study, frame.drop(columns="truth"), name, judge="gpt")
    label(study, frame, study.sample(labels, run=name).ids, run=name)
    return frame


def table(study, run):
    return question_table(QuestionData(study, study.question(), study.pool(run))).table


@pytest.mark.slow
def test_only_labels_chosen_before_a_run_s_sample_assist_it(tmp_path):
    study = make_study(tmp_path)
    first = week(study, "w1", 60)
    alone = study.report(html=None).questions["bad"].result.rate
    week(study, "w2", 20)
    before = table(study, "w2")
    assert before.spec.evidence == ("bad.earlier_runs", "bad.earlier_truth")
    assert before.frame["bad.earlier_truth"].count() == 60
    assert study.report(run="w1", html=None).questions["bad"].result.rate == alone
    assert table(study, "w1..w2").spec.evidence == ()

    label(study, first, study.sample(40, run="w1").ids, run="w1")
    week(study, "w3", 20, first=1000)
    pd.testing.assert_frame_equal(table(study, "w2").frame, before.frame)
    assert table(study, "w3").spec.evidence == ("bad.earlier_runs",)


def test_a_run_s_own_labels_overrule_a_forecast_that_no_longer_holds():
    judge = np.arange(1000) % 4 == 0
    old = pd.DataFrame({"judge": judge, "human": judge})
    columns = {"judge": "judge", "human": "human"}
    new = trueup.with_earlier_runs(old[["judge"]], old, **columns)
    new = trueup.sample(new, 60, judge="judge", evidence=["earlier_runs"])
    new["human"] = pd.Series(~judge, dtype="boolean").where(new.selected)  # the judge is inverted
    rate = trueup.validate(new, **columns, evidence=["earlier_runs"]).rate
    assert rate.value == pytest.approx(0.75, abs=0.03)
    assert rate.low < 0.75 < rate.high
