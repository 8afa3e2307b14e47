"""The first screen: how often the agent is wrong, and whether the judge can be trusted."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from support.results import case, contacts, priced, validated

import trueup
from trueup.core.results import About, QuestionWording
from trueup.report.blocks import Lead
from trueup.report.format import percent
from trueup.report.pages import describe
from trueup.report.pages.validate.questions import overview
from trueup.report.pages.validate.trust import trust


def lead(result):
    return next(block.text for block in describe(result) if isinstance(block, Lead))


def in_a_study(result, **wording):
    report = case("study")
    about = About(
        "crm", {"signer": QuestionWording("Can they?", **wording)}, ("w1",), "2027-01-02", 9, 0
    )
    if failing := wording.get("failing"):
        errors = result.rate if failing == result.positive else result.rate.complement()
        result = replace(result, error_rate=errors)
    questions = {"signer": replace(report.questions["signer"], result=result)}
    return replace(report, questions=questions, about=about)


def test_the_error_rate_is_the_share_of_wrong_decisions_and_not_the_rate():
    result, frame = case("all labelled"), contacts(2000)
    errors = result.error_rate
    assert errors.value == pytest.approx((frame["agent"] != frame["truth"]).mean())
    assert lead(result).startswith(
        f"The agent is wrong on {percent(errors)} of items. Its mistakes"
    )
    assert percent(result.rate) not in lead(result)
    assert "This is not the agent's error rate." in " ".join(str(result).split())


def test_without_decisions_the_priced_answers_are_the_errors():
    result = validated(costs={"cell": [{"truth": "no", "cost": 5}]})
    rate = result.rate
    assert astuple(result.error_rate) == pytest.approx(astuple(rate.complement()))
    in_asia = {"cell": [{"truth": "yes", "cost": 5, "where": {"region": "Asia"}}]}
    assert validated(costs=in_asia).error_rate is None


def test_a_rate_is_called_an_error_rate_only_where_the_settings_say_so():
    result = case("plain")
    assert "wrong" not in lead(result)
    assert f"wrong on {percent(result.rate)}" in lead(in_a_study(result, failing=("yes",)))
    assert f"wrong on {percent(result.rate.complement())}" in lead(
        in_a_study(result, failing=("no",))
    )


def test_with_three_answers_every_mix_up_is_an_error():
    frame = pd.DataFrame({"human": ["a", "b", "c"] * 20, "agent": ["a", "c", "b"] * 20})
    costs = priced({"decision": "b", "truth": "c", "cost": 1})
    result = validated(frame.assign(judge=frame["human"]), positive="a", costs=costs)
    assert result.error_rate.value == pytest.approx(2 / 3)


@pytest.mark.parametrize("failing", [(), ("yes",)])
def test_a_question_names_its_figure(failing):
    result = case("plain")
    report = in_a_study(result, figure="over-refusal rate", failing=failing)
    assert f"the over-refusal rate is {percent(result.rate)}" in lead(report)
    assert "Over-refusal rate" in str(report) and "Rate of" not in report.to_markdown()


@pytest.mark.parametrize(
    ("tpr", "tnr", "labels", "opening"),
    [
        (0.97, 0.99, 2000, "The judge can be trusted on this run"),
        (0.97, 0.99, 20, "Label about "),
        (0.33, 0.95, 500, "The judge cannot be trusted alone:"),
        (0.3, 0.7, 2000, "The judge is no better than chance"),
        (0.1, 0.3, 500, "The judge is worse than chance"),
    ],
)
def test_one_sentence_says_whether_the_judge_can_be_trusted(tpr, tnr, labels, opening):
    frame = contacts(labels, rate=0.3)
    says_yes = np.where(frame["truth"] == "yes", tpr, 1 - tnr) > np.random.default_rng(1).random(
        2000
    )
    result = validated(frame.assign(judge=np.where(says_yes, "yes", "no")))
    assert trust(result).startswith(opening)
    assert f"misses {percent(result.tpr.complement())} of" in trust(result)


def test_a_judge_that_was_not_measured_is_not_trusted():
    assert trust(case("no labels")) == ""
    assert "not measured on this run" in trust(case("borrowed"))
    assert trust(case("no positives")).startswith(("It is not yet known", "The judge cannot"))


def test_a_headline_does_not_give_one_question_as_the_correction_of_another():
    about = About(
        "crm",
        {"rude": QuestionWording(failing=("yes",)), "long": QuestionWording()},
        ("w1",),
        "2027-01-02",
        9,
        0,
    )
    frame = contacts().assign(rude=lambda f: f["human"], long=lambda f: f["human"])
    options = {"positive": "yes", "sampling": "random"}
    both = trueup.validate(frame, judge=["judge", "agent"], human=["rude", "long"], **options)
    rude, long = (percent(both.questions[name].rate) for name in ("rude", "long"))
    both.questions["rude"] = replace(both.questions["rude"], error_rate=both.questions["rude"].rate)
    (text,) = [b.text for b in overview(both.questions, both, about) if isinstance(b, Lead)]
    assert text == (
        f'Corrected, the agent is wrong on {rude} of items for rude; long is "yes" for {long}.'
    )


def test_the_first_screen_names_values_that_no_cell_prices():
    frame = contacts(size=400).assign(tier=["gold", "glod", "basic", "basic"] * 100)
    costs = {"cell": [{"truth": "yes", "where": {"tier": "gold"}, "cost": 100}]}
    options = {"judge": "judge", "human": "human", "positive": "yes", "sampling": "random"}
    shown = " ".join(str(trueup.validate(frame, costs=costs, **options)).split())
    assert 'the 300 items whose tier is "glod" (100), "basic" (200).' in shown
    costs["cell"].append({"truth": "yes", "where": {"tier": ["glod", "basic"]}, "cost": 0})
    assert not trueup.validate(frame, costs=costs, **options).notes
