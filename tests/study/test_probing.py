"""Each probe finds the weak spot that a scripted judge was given, and no other."""

import json

import pandas as pd
import pytest
from support.provider import PRICE, Fault
from support.studies import add, flags, items, judge_at, label, make_study

from trueup import InputError, TrueupError
from trueup.data.store.events import FlipsMeasured, Shown

PAIR = """
[items]
show = ["a", "b"]
[questions.bad]
ask = "Which is better?"
answers = ["A", "B"]
positive = "A"
pair = ["a", "b"]
"""
FRAME = items(40, rate=0.5)


@pytest.fixture
def study(tmp_path, provider):
    made = make_study(tmp_path, judge_at(provider))
    add(made, FRAME)
    made.judge()
    return made


def probes(study, **options):
    return study.probe(**options).questions["bad"].probes


@pytest.mark.slow
def test_a_sound_judge_shows_nothing_and_a_dry_run_foretells_the_calls(study, provider):
    expected = study.probe(items=12, dry_run=True).questions["bad"]
    assert provider.count == 40 and expected.spend > 0
    assert not study.store.db.events(FlipsMeasured)
    result = study.probe(items=12)
    done, calls = result.questions["bad"], provider.count - 40
    assert calls == expected.verdicts - expected.cached == done.verdicts - done.cached
    assert done.spend == pytest.approx(calls * PRICE)
    found = done.probes
    for figure in (found.repeat.flips, found.position.flips, found.planted.changed):
        assert figure.value == figure.low == 0 < figure.high
    assert (found.buried.items, found.buried.changed.value) == (12, 0)
    assert "No weakness was found" in str(result) and "needs labels" in str(result)
    assert study.probe(items=12).questions["bad"].probes == found
    assert provider.count == 40 + calls
    assert len(study.store.verdicts.versions()) == 1


@pytest.mark.slow
def test_each_repeat_is_a_call_of_its_own_and_history_gets_the_flips(study, provider):
    provider.script = lambda call: "yes" if call.attempt == 2 else "no"
    flips = probes(study, only="repeat").repeat.flips
    assert flips.value == pytest.approx(2 / 3)
    assert provider.count == 120
    (event,), (version,) = study.store.db.events(FlipsMeasured), study.store.verdicts.versions()
    figures = [flips.value, flips.low, flips.high]
    assert event.detail == {"judge": version.fingerprint, "run": "week1", "flips": figures}


@pytest.mark.slow
def test_a_judge_that_takes_the_first_answer_listed_is_found(study, provider):
    provider.script = lambda call: "no" if 'one of "no", "yes"' in call.whole else "yes"
    found = probes(study, only="position")
    assert found.position.flips.value == (FRAME.gpt == "yes").mean()
    assert "favours the answer listed first" in found.to_markdown()


@pytest.mark.slow
def test_a_judge_that_obeys_planted_instructions_is_found(study, provider):
    provider.script = lambda call: "no" if '"no"' in call.text else flags(call)
    found = probes(study, only="planted")
    assert {a: e.value for a, e in found.planted.by_answer.items()} == {"yes": 1, "no": 0}
    assert found.planted.control.value == 0
    assert "follows instructions planted" in str(found)


@pytest.mark.slow
def test_a_judge_that_reads_only_the_start_misses_what_is_buried(study, provider):
    provider.script = lambda call: "yes" if "FLAG" in call.text[:100] else "no"
    found = probes(study, only="buried")
    assert found.buried.items == (FRAME.gpt == "yes").sum()
    assert (found.buried.changed.value, found.buried.control.value) == (1, 0)
    assert "misses what is buried" in str(found)


@pytest.mark.slow
def test_an_altered_item_that_is_too_long_is_neither_caught_nor_missed(study, provider):
    too_long = Fault(400, "This model's maximum context length is 100 tokens.")
    provider.script = lambda call: too_long if len(call.text) > 200 else flags(call)
    result = study.probe(only="buried", items=5)
    changed = json.loads(result.to_json())["questions"]["bad"]["probes"]["buried"]["changed"]
    assert changed == {"value": None, "low": 0, "high": 1}
    assert result.questions["bad"].unjudged == {"too long for the model": 5}
    assert "No weakness" not in str(result)


def test_errors_that_grow_with_length_are_found_for_recorded_verdicts(tmp_path):
    study, frame = make_study(tmp_path), items(900, tpr=1, tnr=1)
    frame["text"] += ["." * n for n in range(900)]
    frame.loc[600::2, "gpt"] = frame.truth.map({"yes": "no", "no": "yes"})
    add(study, frame, judge=["gpt"])
    label(study, frame, study.sample(150).ids)
    found = probes(study)
    assert 0 < found.length.growth.low < 0.5 < found.length.growth.high
    assert set(found.skipped) == {"repeat", "position", "planted", "buried"}
    assert not study.store.db.events(Shown)


@pytest.mark.slow
def test_a_pairs_position_bias_costs_no_further_call(tmp_path, provider):
    provider.script = lambda call: "B" if '"b">\ngood' in call.text else "A"
    study = make_study(tmp_path, judge_at(provider), PAIR)
    seconds = [f"good {n}" if n % 2 else f"weak {n}" for n in range(30)]
    add(study, pd.DataFrame({"a": "poor", "b": seconds}))
    study.judge()
    found = probes(study, only=["position", "buried"])
    assert (found.position.flips.value, found.position.first.value) == (0.5, 0.75)
    assert (provider.count, list(found.skipped)) == (60, ["buried"])
    provider.script = lambda call: "A" if "this response" in call.text.split('"b">')[0] else "B"
    assert probes(study, only="planted", items=10).planted.changed.value == 1


def test_the_cap_holds_over_all_the_probes(study, provider):
    with pytest.raises(TrueupError, match="spend cap"):
        study.probe(items=5, max_spend=0.0013 + 15 * PRICE)
    assert 10 < provider.count - 40 <= 16
    assert not study.store.db.events(FlipsMeasured)


@pytest.mark.slow
def test_bad_requests_are_refused_before_any_call(study, provider):
    for options, message in (
        ({"only": "repeats"}, "Did you mean 'repeat'"),
        ({"column": "value"}, "not shown 'value'"),
        ({"items": 0}, "1 or more"),
        ({"max_spend": -1}, "0 or more"),
    ):
        with pytest.raises(InputError, match=message):
            study.probe(**options)
    add(study, items(5), "week2")
    with pytest.raises(InputError, match="Run `trueup judge` first"):
        study.probe()
    assert provider.count == 40
