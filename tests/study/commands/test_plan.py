from dataclasses import replace

import pytest
from support.frames import width
from support.studies import COSTS, add, items, label, make_study


@pytest.mark.slow
def test_a_new_run_is_planned_with_the_last_one_s_accuracy(tmp_path):
    study, old = make_study(tmp_path), items(2000, tpr=0.6, tnr=0.7)
    add(study, old.drop(columns="truth"), "week1", judge="gpt")
    hopeful = study.plan(margin=0.05)
    label(study, old, study.sample(300).ids)
    add(study, old.drop(columns="truth").assign(text="another"), "week2", judge="gpt")
    informed = study.plan(margin=0.05)
    assert "kappa of 0.7" in hopeful.notes[0] and "as on the run 'week1'" in informed.notes[0]
    assert informed.labels_needed > 1.3 * hopeful.labels_needed and informed.labels == 0


@pytest.mark.slow
@pytest.mark.parametrize("aim", ["both", "cost"])
def test_the_plan_is_for_the_sample_that_the_study_will_draw(tmp_path, aim):
    study, frame = make_study(tmp_path, COSTS), items(3000)
    add(study, frame.drop(columns="truth"), judge="gpt")
    plan = study.plan(labels=400, aim=aim, tpr=0.7, tnr=0.9)
    label(study, frame, study.sample(400, aim=aim).ids)
    result = study.report(html=None).questions["bad"].result
    predicted = [each.curve[0].margin for each in plan.forecasts]
    assert predicted == pytest.approx([width(result.rate) / 2, width(result.cost) / 2], rel=0.2)


@pytest.mark.slow
def test_hours_come_from_the_annotators_times(tmp_path):
    study, frame = make_study(tmp_path), items(1000)
    add(study, frame.drop(columns="truth"), judge="gpt")
    label(study, frame, study.sample(100).ids)
    assert study.plan(margin=0.04).hours is None
    # A second annotator takes 30 seconds on half the items, and leaves one open overnight.
    timed = [
        stored._replace(label=replace(stored.label, source=f"{name}{i}", annotator=name, seconds=s))
        for name, times in (("first", [30] * 100), ("second", [40_000, *[30] * 49]))
        for i, (stored, s) in enumerate(
            zip(study.store.labels.current(study.run()), times, strict=False)
        )
    ]
    study.store.labels.add(timed)
    plan = study.plan(margin=0.04)
    assert plan.seconds_per_label == pytest.approx((149 * 30 + 300) / 100)
    assert plan.hours == pytest.approx(plan.labels_needed * 47.7 / 3600)
