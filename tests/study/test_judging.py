import pytest
from support.provider import PRICE, Fault, Provider
from support.studies import add, edit, items, judge_at, label, make_study

from trueup import InputError, TrueupError


@pytest.fixture
def study(tmp_path, provider):
    made = make_study(tmp_path, judge_at(provider))
    add(made, items(40))
    return made


def test_it_grades_only_what_is_not_yet_graded(study, provider):
    (first,) = study.judge().judges
    assert (first.items, first.cached, first.spend) == (40, 0, pytest.approx(40 * PRICE))
    assert list(study.table()["bad.verdict"]) == list(items(40).gpt)
    add(study, items(5, first=40), "more", run="week1")
    assert study.judge().judges[0].items == 5
    assert provider.count == 45


@pytest.mark.slow
def test_the_judge_sees_only_shown_columns(study, provider):
    study.judge()
    assert not any("value" in call.text or "truth" in call.text for call in provider.calls)


def test_a_dry_run_pays_and_stores_nothing(study, provider):
    (forecast,) = study.judge(dry_run=True).judges
    assert (forecast.items, provider.count) == (40, 0)
    assert forecast.spend > 0
    assert not study.store.verdicts.versions()


def test_verdicts_belong_to_the_version_that_gave_them(study, provider):
    study.judge()
    edit(study, "api_base", 'prompt = "policy"\napi_base')
    assert study.status().questions[0].judges[0].judged == 0
    assert study.status().next == "trueup judge"
    edit(study, 'prompt = "policy"\n', "")
    assert study.status().questions[0].judges[0].judged == 40


@pytest.mark.slow
def test_a_capped_run_keeps_what_it_paid_for(study, provider):
    edit(study, "api_base", "options = { max_tokens = 100 }\napi_base")
    with pytest.raises(TrueupError, match="spend"):
        study.judge(max_spend=20 * PRICE)
    assert 0 < provider.count <= 20
    assert study.status().questions[0].judges[0].judged == provider.count
    study.judge()
    assert provider.count == 40


def test_unjudged_items_keep_their_cause_and_are_tried_again(tmp_path):
    too_long = [Fault(400, "This model's maximum context length is 8192 tokens.")]
    with Provider(lambda call: too_long[0] if too_long and "i3 " in call.text else "no") as server:
        study = make_study(tmp_path, judge_at(server))
        add(study, items(10))
        assert sum(study.judge().judges[0].unjudged.values()) == 1
        assert study.report(html=None).questions["bad"].result.counts.unjudged == 1
        too_long.clear()
        (retried,) = study.judge().judges
    assert (retried.items, retried.unjudged) == (1, {})


def test_a_trial_grades_only_labelled_items(study, provider):
    label(study, items(40), study.sample(10).ids)
    assert study.judge(labelled=True).judges[0].items == provider.count == 10
    assert study.judge(labelled=True).judges[0].items == 0


def test_two_commands_do_not_both_pay(study, provider):
    with study.alone("judge"), pytest.raises(TrueupError, match="Another `trueup judge`"):
        study.judge()
    assert provider.count == 0


def test_a_mistyped_show_reaches_no_judge(study, provider):
    edit(study, '["text"]', '["txet"]')
    with pytest.raises(InputError, match="Did you mean 'text'"):
        study.judge()
    assert provider.count == 0


@pytest.mark.slow
def test_a_model_near_its_retirement_is_named(study):
    for dry_run in (True, False):
        assert "on 2027-01-14" in str(study.judge(dry_run=dry_run))


def test_items_that_failed_before_are_tried_last(study, provider):
    provider.script = lambda call: Fault(413) if "i0 " in call.text else "no"
    study.judge()
    add(study, items(3, first=40), "more", run="week1")
    study.judge(concurrency=1)
    assert "i0 " in provider.calls[-1].text
