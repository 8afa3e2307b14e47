"""A run has one interval, whichever command gives it."""

import pytest
from support.studies import COSTS, add, items, label, make_study

SECOND = '[questions.rude]\nask = "Is it rude?"\nanswers = ["yes", "no"]\npositive = "yes"\n'


@pytest.mark.slow
@pytest.mark.parametrize("questions", [["bad"], ["bad", "rude"]])
def test_report_compare_check_and_history_agree(tmp_path, questions):
    check = '[check]\nmax_rate = 0.9\nmin_tpr = 0.1\nmax_rate_rise = 0.5\nbaseline = "week1"\n'
    study = make_study(tmp_path, COSTS + SECOND * (len(questions) - 1) + check)
    for seed, run in enumerate(("week1", "week2")):
        frame = items(500, seed=seed)
        frame["text"] += f" in {run}"  # carried labels would be a further look for the gate
        add(study, frame.drop(columns="truth"), run, judge="gpt", question="bad")
        ids = study.sample(90).ids
        for question, some in zip(questions, (ids, ids[:50]), strict=False):
            label(study, frame, some, question=question)
    own = study.report(html=None).questions["bad"].result
    assert study.report(html=None, question="bad").questions["bad"].result.rate == own.rate
    assert study.compare(question="bad").sides[1].rate == own.rate
    gates = {gate.key: gate.estimate for gate in study.check().gates if gate.question == "bad"}
    assert (gates["max_rate"], gates["min_tpr"]) == (own.rate, own.tpr)
    entry = study.history().questions["bad"].entries[-1]
    assert (entry.rate, entry.tpr, entry.tnr) == (own.rate, own.tpr, own.tnr)
    assert entry.cost_per_1000 == study.compare(question="bad").sides[1].cost_per_1000


def test_an_open_study_sees_an_edit_to_its_judge(tmp_path):
    study = make_study(tmp_path, 'function = "grader.py:grade"\n[check]\nmax_rate = 0.9\n')
    (tmp_path / "grader.py").write_text("def grade(item):\n    return 'no'\n")
    add(study, frame := items(100))
    study.judge()
    label(study, frame, study.sample(40).ids)
    assert study.check().status == "pass"
    (tmp_path / "grader.py").write_text("def grade(item):\n    return 'yes'\n")
    assert study.check().status == "inconclusive"
