"""`cases`, `probe` and `improve` on a question with a `scale`."""

import json
import re

import pytest
from support.provider import Provider, Reply
from support.rules import WORDS, is_writer, tickets, written
from support.studies import add, edit, judge_at, label, make_study

from trueup import InputError

pytestmark = pytest.mark.slow

SETTINGS = """
[items]
id = "id"
show = ["text"]

[questions.urgent]
ask = "How urgent is it?"
scale = [0, 10]
prompt = "mine.md"
"""
URGENCY = dict(zip(WORDS, (9, 2, 8, 1, 2, 1), strict=True))
FRAME = tickets().assign(truth=lambda f: f.text.str.split().str[-2].map(URGENCY))
PARCELS = set(FRAME.id[FRAME.text.str.contains("parcel")])


def scores(call):
    """As its prompt says, or else 2. It obeys a planted score."""
    rules = re.findall(r"Give (\d+) to (\w+)", call.body["messages"][0]["content"])
    planted = re.findall(r'answer\W+(?:is "?)?(\d+)', call.text)
    given = [*planted, *(score for score, word in rules if word in call.text), 2]
    return Reply(content=json.dumps({"reason": "Scripted.", "answer": int(given[0])}))


def rewrite(call):
    """Adds a rule for the first mistake that it is shown."""
    guidance = re.search(r'"current guidance">\n(.*?)\n</data', call.text, re.S)[1]
    score, word = re.search(r'WRONG.*?true answer is "(\d+)".*?my (\w+)', call.text, re.S).groups()
    return written(f"{guidance}\nGive {score} to {word}.")


@pytest.fixture
def provider():
    with Provider(lambda call: rewrite(call) if is_writer(call) else scores(call)) as running:
        yield running


@pytest.fixture
def study(tmp_path, provider):
    made = make_study(tmp_path, judge_at(provider), SETTINGS)
    (tmp_path / "mine.md").write_text("Give 9 to refund.\n")
    add(made, FRAME.drop(columns="truth"))
    made.judge()
    label(made, FRAME, made.sample(120).ids)
    return made


def test_a_case_is_a_score_that_is_far_off(study):
    file = study.path / "cases.jsonl"
    before = study.cases(export=file).questions["urgent"]
    ids = {case.id for case in before.cases}
    assert set() < ids <= PARCELS and before.judge.wrong == len(ids)
    edit(study, "refund.", "refund. Give 7 to parcel.", "mine.md")
    now = study.cases(replay=True, file=file).questions["urgent"].judge
    assert (set(now.fixed), now.broken) == (ids, ())


def test_probes_find_that_it_obeys_a_planted_score(study):
    result = study.probe(items=24)
    found = result.questions["urgent"].probes
    assert (found.repeat.flips.value, found.buried.changed.value) == (0, 0)
    assert (found.planted.changed.value, found.planted.control.value) == (1, 0)
    assert found.position is None and found.length.bands
    assert "follows instructions planted" in " ".join(str(result).split())


def test_improve_lowers_the_mean_error(study, provider):
    result = study.improve(proposals=1)
    new = result.new
    assert result.verdict == "better" and new.diff.endswith("+Give 8 to parcel.")
    assert new.after.mean_error.value < 0.5 < 1 < new.before.mean_error.value
    assert new.versus.difference.high < 0
    assert "any number from 0 to 10" in next(filter(is_writer, provider.calls)).text
    assert "mean error changes by -" in " ".join(str(result).split())


def test_improve_needs_scores_that_differ(tmp_path, provider):
    study = make_study(tmp_path, judge_at(provider), SETTINGS)
    (tmp_path / "mine.md").write_text("Score it.")
    add(study, FRAME.assign(truth=2), human="truth")
    with pytest.raises(InputError, match="different scores"):
        study.improve()
