"""Who is flagged, and the alternative annotator test."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from trueup.validation.validate import annotators
from trueup.validation.validate.annotators import assess
from trueup.validation.validate.replacement import _t_test, could_replace


def long(answers, verdict=None):
    """From a column for each annotator."""
    wide = pd.DataFrame(answers).assign(item=lambda f: f.index, verdict=verdict)
    rows = wide.melt(["item", "verdict"], var_name="annotator", value_name="answer")
    rows = rows.dropna(subset="answer").reset_index(drop=True)
    return rows.assign(cluster=rows["item"], weight=1.0, vote=True, seconds=None)


def people(errors, size=200, rate=0.4, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < rate
    return {n: np.where(truth ^ (rng.random(size) < e), "yes", "no") for n, e in errors.items()}


def flagged(found):
    return [each.name for each in found.annotators if each.flagged]


@pytest.mark.slow
def test_a_coin_flipper_is_flagged_and_a_somewhat_worse_colleague_is_not():
    found = assess(long(people({"ann": 0.05, "bo": 0.05, "cy": 0.15, "coin": 0.5})))
    assert flagged(found) == ["coin"] and all(each.checked for each in found.annotators)


def test_of_two_who_disagree_neither_is_blamed():
    found = assess(long(people({"ann": 0.05, "coin": 0.5})))
    assert not any(each.checked or each.flagged for each in found.annotators)


@pytest.mark.slow
def test_someone_who_only_shares_items_with_a_coin_flipper_is_not_blamed():
    wide = pd.DataFrame(people({"ann": 0.05, "bo": 0.05, "cy": 0.05, "coin": 0.5}, 400))
    wide.loc[:199, ["ann", "bo"]] = None
    wide.loc[200:, "cy"] = None
    assert flagged(assess(long(wide))) == ["coin"]


def test_figures_match_a_count_and_need_ten_items():
    answers = people({"ann": 0.1, "bo": 0.1, "judge": 0.2})
    judge = answers.pop("judge")
    answers["few"] = np.where(np.arange(200) < 9, judge, None)
    ann, _, few = assess(long(answers, judge), aside=["few"]).annotators
    assert ann.agreement.value == pytest.approx((answers["ann"] == answers["bo"]).mean())
    assert ann.judge_agreement.value == pytest.approx((answers["ann"] == judge).mean())
    assert (few.labels, few.kappa, few.judge_agreement) == (9, None, None)


def test_the_t_test_is_the_usual_one_with_equal_weights():
    leads = np.random.default_rng(0).choice([-1.0, 0, 1], 80)
    _, p = _t_test(leads, np.ones(80), np.arange(80), 0.1)
    assert p == pytest.approx(ttest_1samp(leads, 0.1, alternative="less").pvalue)


@pytest.mark.parametrize(
    ("error", "size", "verdict"),
    [(0.05, 200, "yes"), (0.45, 200, "no"), (0.22, 60, "not yet known"), (0, 29, "too few")],
)
def test_the_judge_replaces_an_annotator_only_if_shown_as_good(error, size, verdict):
    answers = people({"judge": error, "ann": 0.1, "bo": 0.1, "cy": 0.1}, size)
    judge = answers.pop("judge")
    assert could_replace(long(answers, judge)).verdict.startswith(verdict)


def test_a_judge_that_never_finds_a_rare_answer_does_not_pass():
    found = could_replace(long(people({"ann": 0, "bo": 0, "cy": 0}, 400, rate=0.03), "no"))
    assert (found.winning_rate, found.verdict, found.constant_answer) == (1, "not yet known", "no")


def test_on_a_scale_the_nearer_answer_scores():
    """The others say 0 and 4, so the judge's 2 is nearer than 0 although it matches nobody."""
    votes = long({"ann": ["0"] * 40, "bo": ["0"] * 40, "cy": ["4"] * 40}, "2")
    on_scale, apart = could_replace(votes, "01234"), could_replace(votes)
    leads = [each.contests[0].lead.value for each in (on_scale, apart)]
    assert leads == pytest.approx([-1, 1])


def test_a_flag_does_not_repeat_everyones_intervals(monkeypatch):
    dice, tested = np.random.default_rng(0), []
    truth = dice.choice(["yes", "no"], 120)
    answers = [dice.permutation(truth) if person < 2 else truth for person in range(6)]
    labels = pd.concat(
        pd.DataFrame({"item": range(120), "annotator": f"p{person}", "answer": own})
        for person, own in enumerate(answers)
    ).reset_index(drop=True)
    labels = labels.assign(
        cluster=labels["item"], seconds=None, verdict=None, weight=1.0, vote=True
    )
    shortfall = annotators._Team.shortfall
    monkeypatch.setattr(
        annotators._Team,
        "shortfall",
        lambda team, name: tested.append(name) or shortfall(team, name),
    )
    assert [each.name for each in assess(labels).annotators if each.flagged] == ["p0", "p1"]
    assert [tested.count(f"p{person}") for person in range(2, 6)] == [1] * 4
