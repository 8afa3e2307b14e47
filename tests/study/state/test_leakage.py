import math

import numpy as np
import pytest
from support.provider import Provider, Reply
from support.studies import COSTS, add, edit, flags, items, judge_at, label, make_study

from trueup.data.store.events import Shown
from trueup.study.state.judges import configured
from trueup.study.state.leakage.seen import pasted

FRAME = items(500).assign(text=lambda f: f.text + " was said on the call about order " + f.id)
TRUTH = FRAME.set_index("id").truth


def result(study, **options):
    return study.report(html=None, **options).questions["bad"].result


def memorising(call):
    """Right about every item that its prompt or its examples hold."""
    id = next(word for word in call.text.split() if word in TRUTH)
    return TRUTH[id] if call.whole.count(f"order {id}\n") > 1 else flags(call)


@pytest.fixture
def provider():
    with Provider(memorising) as running:
        yield running


@pytest.fixture
def study(tmp_path, provider):
    made = make_study(tmp_path, judge_at(provider) + COSTS)
    add(made, FRAME.drop(columns="truth"), judge="gpt")
    ids = made.sample(150).ids
    label(made, FRAME, ids, reasons={id: f"why {id}" for id in ids})
    return made


def parts(study):
    ids = study.store.items.ids(study.run())
    return {ids[key]: part for key, part in study.store.batches.parts().items()}


def examples(study):
    return configured(study, study.question())["main"].examples


def test_examples_are_train_labels_with_mistakes_first(study):
    edit(study, "api_base", "examples = 12\napi_base")
    shown = examples(study)
    wrong = [example.record["gpt"] != example.answer for example in shown]
    assert {parts(study)[example.record["id"]] for example in shown} == {"train"}
    assert len(shown) == 12 and wrong[0] and wrong == sorted(wrong, reverse=True)
    assert all(example.reason == f"why {example.record['id']}" for example in shown)


@pytest.mark.slow
def test_examples_never_count_toward_the_judge_that_was_given_them(study):
    honest = result(study, judge="gpt")
    edit(study, "api_base", "examples = 25\napi_base")
    study.judge()
    table = study.table().set_index("id")
    given = [example.record["id"] for example in examples(study)]
    assert table.loc[given, "bad.verdict"].equals(table.loc[given, "bad.truth"])
    tuned = result(study)
    test = FRAME.set_index("id").loc[[id for id, part in parts(study).items() if part == "test"]]
    counted = test.groupby(["gpt", "truth"]).size()
    assert tuned.confusion.labels[0] == (counted["yes", "yes"], counted["yes", "no"])
    assert tuned.confusion.labels[1] == (counted["no", "yes"], counted["no", "no"])
    assert (tuned.rate.value, tuned.cost.value) == pytest.approx(
        (honest.rate.value, honest.cost.value)
    )


@pytest.mark.slow
def test_new_labels_do_not_change_a_judges_examples(study):
    edit(study, "api_base", "examples = 6\napi_base")
    study.judge(labelled=True)
    before = examples(study)
    label(study, FRAME, study.sample(200).ids)
    assert examples(study) == before


@pytest.mark.slow
def test_a_hand_picked_example_that_is_sampled_later_does_not_count(tmp_path, provider):
    study = make_study(tmp_path, judge_at(provider) + "examples = 20")
    picked = FRAME.assign(truth=FRAME.truth.where(FRAME.gpt != FRAME.truth))
    add(study, picked, human="truth", sampling="hand-picked")
    study.judge()
    ids = study.sample(200).ids
    known = set(picked.dropna().id)
    label(study, FRAME, [id for id in ids if id not in known])
    found = result(study)
    assert found.counts.shown == len(known.intersection(ids)) > 0
    assert np.sum(found.confusion.labels) == 200 - found.counts.shown


@pytest.mark.slow
def test_an_item_seen_in_one_run_does_not_count_in_the_next(study):
    study.disagreements(judge="gpt")
    seen = {id for id, part in parts(study).items() if part != "test"}
    changed = FRAME.text.where(FRAME.index % 2 == 0, FRAME.text + " again")
    add(study, FRAME.assign(text=changed), "week2")
    study.judge()
    ids = study.sample(200, seed=1).ids
    label(study, FRAME, ids)
    assert result(study).counts.shown == len(seen.intersection(FRAME.id[::2])) > 0


@pytest.mark.slow
@pytest.mark.parametrize("part", ["dev", "test"])
def test_an_item_pasted_into_the_prompt_is_caught(study, part):
    id = next(id for id, dealt in parts(study).items() if dealt == part)
    text = FRAME.set_index("id").text[id]
    (study.path / "mine.md").write_text(f"Be careful with this one: {text.upper()}!")
    edit(study, "api_base", 'prompt = "mine.md"\napi_base')
    study.judge(labelled=True)
    report = study.report(html=None).questions["bad"]
    assert f"1 labelled item ({id})" in report.notes[0]
    assert math.isnan(report.result.tpr.value) == (part == "test")
    assert report.result.counts.shown >= sum(dealt != "test" for dealt in parts(study).values())


def test_a_policy_that_items_quote_is_no_pasted_item():
    policy = "Refunds are given only within thirty days of the purchase and with a receipt."
    chats = {
        n: [policy, f"I bought item {n} last spring and it broke, can I get my money back?"]
        for n in range(5)
    }
    assert pasted(policy, chats) == []
    assert pasted(f"{policy} Such as: bought item 3 last spring and it broke, can I", chats) == [3]


def test_disagreements_show_the_test_part_only_on_request(study):
    def shown(**options):
        return {
            parts(study)[m.id] for m in study.disagreements(**options).questions["bad"].mistakes
        }

    assert shown() == {"train", "dev"}
    assert [event.test for event in study.store.db.events(Shown)] == [False]
    assert "test" in shown(with_test=True)
    assert [event.test for event in study.store.db.events(Shown)] == [False, True]


@pytest.mark.slow
def test_a_panel_gives_the_majority_and_pays_for_nothing_more(tmp_path):
    def script(call):
        return {0: "yes", 1: "no", 2: flags(call)}[call.body["seed"]]

    with Provider(script) as provider:
        more = (
            judge_at(provider) + 'options = { seed = 0 }\npanels = { all = ["main", "a", "b"] }\n'
        )
        more += "judges = { a.options.seed = 1, b.options.seed = 2 }"
        study = make_study(tmp_path, more)
        add(study, FRAME[:30])
        study.judge(judge="all")
        assert provider.count == 90
    assert list(study.table()["bad.all.verdict"]) == list(FRAME.gpt[:30])


@pytest.mark.slow
def test_reasons_are_compared_and_corrected(tmp_path):
    frame = FRAME.assign(why=np.where(FRAME.index % 4, "rude", "wrong")).set_index("id", drop=False)

    def script(call):
        answer = flags(call)
        return Reply(answer, extra={"category": "rude" if answer == "yes" else "none"})

    with Provider(script) as provider:
        study = make_study(tmp_path, judge_at(provider) + 'reasons = ["rude", "wrong"]' + COSTS)
        add(study, frame.drop(columns=["truth", "why"]))
        study.judge()
    bad = frame[frame.truth == "yes"]
    label(study, FRAME, study.sample(500).ids, categories=bad.why.to_dict())
    report = study.report(html=None)
    found = report.questions["bad"].sections["Reasons"]
    rude, wrong, none = found.reasons
    assert wrong.rate.value == pytest.approx(bad.why.eq("wrong").sum() / 500)
    assert wrong.cost_per_1000.value == pytest.approx(bad.value[bad.why == "wrong"].sum())
    assert (rude.raw_rate, wrong.raw_rate, none.labels) == (frame.gpt.eq("yes").mean(), 0, 0)
    both = bad[bad.gpt == "yes"]
    assert found.agreement_when_positive.value == pytest.approx(both.why.eq("rude").mean())
    neither = (frame.gpt.eq("no") & frame.truth.eq("no")).sum()
    assert found.agreement.value == pytest.approx((both.why.eq("rude").sum() + neither) / 500)
    assert "same reason" in report.to_html()
