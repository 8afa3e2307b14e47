"""Imported random and by-verdict labels are a round like any other."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from support.studies import add, edit, items, label, make_study

import trueup
from trueup.study.state.question_data import QuestionData
from trueup.study.state.question_table import question_table

FRAME = items(3000, rate=0.2)
RATE = FRAME.truth.eq("yes").mean()
SECOND = '[questions.rude]\nask = "Is it rude?"\nanswers = ["yes", "no"]\npositive = "yes"\n'


@pytest.fixture
def study(tmp_path):
    made = make_study(tmp_path)
    add(made, FRAME.drop(columns="truth"), judge="gpt")
    return made


def bring(study, rows, sampling="random", frame=FRAME, **options):
    some = frame.loc[rows, ["id", "truth"]]
    add(study, some, "labels", run="week1", human="truth", sampling=sampling, **options)
    return set(some.id)


def result(study, question="bad", **options):
    return study.report(html=None, **options).questions[question].result


def width(estimate):
    return estimate.high - estimate.low


def holds(estimate, value=RATE):
    return estimate.low <= value <= estimate.high


def weights(study, question="bad"):
    """Each counted label's weight by id, and how many items no label covers."""
    table = question_table(QuestionData(study, study.question(question), study.run())).table
    answered = table.frame[table.spec.human].notna().to_numpy()
    rounds = table.sample.rounds
    reached = rounds.reached(answered)
    weight, typical, _ = rounds.weigh(reached)
    return pd.Series(weight, table.frame.index)[reached], int((typical == 0).sum())


@pytest.mark.slow
@pytest.mark.parametrize("sampling", ["random", "by-verdict"])
def test_a_top_up_adds_to_imported_labels_before_during_and_after(study, sampling):
    rows = FRAME.index[:600] if sampling == "random" else FRAME.groupby("gpt").head(300).index
    known = bring(study, rows, sampling)
    before = result(study).rate
    ids = study.sample(5).ids
    assert known.isdisjoint(ids) and result(study).rate == before
    assert (study.status().questions[0].to_push, study.status().next) == (5, "trueup push")
    for done in (2, 5):
        label(study, FRAME, ids[:done])
        now = result(study)
        assert now.counts.labels == 600 + done
        assert holds(now.rate) and width(now.rate) == pytest.approx(width(before), rel=0.15)


def test_the_weights_are_those_of_two_rounds(study):
    known = bring(study, FRAME.index[:600])
    ids = list(study.sample(200).ids)
    label(study, FRAME, ids)
    found, uncovered = weights(study)
    inclusion = study.table().set_index("id")["inclusion_2"]
    assert uncovered == 0 and inclusion.sum() == pytest.approx(200)
    assert found[list(known)].to_numpy() == pytest.approx(0.75 * 5 + 0.25)
    assert found[ids].to_numpy() == pytest.approx(0.25 / inclusion[ids].to_numpy())


@pytest.mark.parametrize("done", [0, 1, 100])
def test_labels_imported_after_a_sample_all_count(study, done):
    ids = study.sample(100).ids
    label(study, FRAME, ids[:done])
    known = bring(study, FRAME.index[:600])
    now = result(study)
    assert now.counts.labels == len(known.union(ids[:done]))
    assert holds(now.rate) and width(now.rate) < 0.07
    assert known.union(ids).isdisjoint(study.sample(300).ids)


@pytest.mark.slow
@pytest.mark.parametrize("start", [0, 300])
def test_imports_on_both_sides_of_a_sample(study, start):
    """The second file holds either the first one's labels again, or only new ones."""
    known = bring(study, FRAME.index[:300])
    label(study, FRAME, ids := study.sample(50).ids)
    known |= bring(study, FRAME.index[start:600])
    found, uncovered = weights(study)
    assert set(found.index) == known.union(ids) and uncovered == 0
    assert found.sum() == pytest.approx(3000, rel=0.03) and holds(result(study).rate)


def test_a_top_up_covers_items_added_after_the_import(study):
    bring(study, FRAME.index[:600])
    later = items(1000, rate=0.9, tpr=0.1, first=3000)
    add(study, later.drop(columns="truth"), "later", run="week1", judge="gpt")
    both = pd.concat([FRAME, later])
    label(study, both, study.sample(100).ids)
    now = result(study)
    assert now.counts.labels == 700 and width(now.rate) < 0.12
    assert holds(now.rate, both.truth.eq("yes").mean())


def test_a_top_up_keeps_the_strata_of_the_judge_that_chose_the_import(study):
    bring(study, FRAME.groupby("gpt").head(200).index, "by-verdict")
    coin = FRAME[["id"]].assign(coin=np.random.default_rng(0).choice(["yes", "no"], len(FRAME)))
    add(study, coin, "coin", run="week1", judge="coin")
    label(study, FRAME, study.sample(5).ids)
    now = result(study, judge="coin")
    assert now.counts.labels == 405 and holds(now.rate) and width(now.rate) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("imported", [600, 2000, 3000])
def test_an_import_for_one_question_leaves_another_fully_covered(tmp_path, imported):
    study = make_study(tmp_path, SECOND)
    add(study, FRAME.drop(columns="truth"), judge="gpt", question="bad")
    known = bring(study, FRAME.index[:imported], question="bad")
    ids = study.sample(200).ids
    assert known.isdisjoint(ids) == (imported == 600)  # too many to leave out of the other question
    for question in ("bad", "rude"):
        label(
            study,
            FRAME,
            [i for i in ids if question == "rude" or i not in known],
            question=question,
        )
    found, uncovered = weights(study, "rude")
    assert uncovered == 0 and found.sum() == pytest.approx(3000, rel=0.1)
    bad, rude = result(study), result(study, "rude")
    assert (bad.counts.labels, rude.counts.labels) == (len(known.union(ids)), 200)
    assert holds(bad.rate) and holds(rude.rate) and width(rude.rate) < 0.14
    assert rude.counts.not_reached == 0


def test_a_question_added_after_a_top_up_is_covered_and_can_import_the_same_rows(study):
    bring(study, FRAME.index[:600])
    label(study, FRAME, ids := study.sample(100).ids)
    edit(study, "[questions.bad]", SECOND + "[questions.bad]")
    label(study, FRAME, ids, question="rude")
    assert weights(study, "rude")[1] == 0
    bring(study, FRAME.index[:600], question="rude")
    assert weights(study, "rude")[0].equals(weights(study)[0])


def test_a_top_up_does_not_make_false_random_labels_count(study):
    known = bring(study, FRAME.index[FRAME.gpt == "yes"][:300])
    with pytest.raises(trueup.InputError, match="declared random"):
        result(study)
    label(study, FRAME, set(study.sample(100).ids) - known)
    now = study.report(html=None).questions["bad"]
    assert now.result.counts.labels == 100 and holds(now.result.rate)
    assert "clearly not random" in now.notes[0]


def test_an_export_gives_the_reports_rate(study):
    bring(study, FRAME.index[:600])
    label(study, FRAME, study.sample(50).ids)
    own, table = result(study), study.table(with_test=True)
    assert table.sample_round.value_counts().to_dict() == {1: 600, 2: 50}
    found = trueup.validate(table, judge="bad.verdict", human="bad.truth", positive="yes")
    assert astuple(found.rate) == pytest.approx(astuple(own.rate))


@pytest.mark.slow
def test_a_plan_counts_imported_labels(study):
    bring(study, FRAME.index[:600], "random")
    margin = width(result(study).rate) / 2
    assert 0 < study.plan(margin=0.9 * margin).labels_needed < 300
