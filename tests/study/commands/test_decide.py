import json

import numpy as np
import pandas as pd
import pytest
from support.studies import (
    COSTS,
    SETTINGS,
    add,
    invoke,
    items,
    label,
    make_study,
    printed,
    store_verdicts,
)

from trueup import InputError
from trueup.core.records import Verdict
from trueup.data.store.events import Shown
from trueup.study.commands.calibrate import calibrate_source
from trueup.study.commands.decide import decide_source
from trueup.study.sources import FileSource


def judged(study, beliefs):
    """Store the main judge's verdicts, from each id's probability of each answer."""
    verdicts = {id: Verdict(max(p, key=p.get), probabilities=p) for id, p in beliefs.items()}
    store_verdicts(study, verdicts)


@pytest.fixture
def frame():
    made = items(500)
    return made.assign(p=np.where(made.gpt == "yes", 0.75, 0.125), own=np.linspace(0, 1, 500))


@pytest.fixture
def study(tmp_path, frame):
    made = make_study(tmp_path / "study", 'model = "openai/one"\n' + COSTS)
    add(made, frame)
    judged(made, {id: {"yes": p, "no": 1 - p} for id, p in zip(frame.id, frame.p, strict=True)})
    label(made, frame, made.sample(150).ids)
    return made


@pytest.mark.slow
def test_the_judges_and_the_agents_probabilities(study, frame):
    truth = frame.truth == "yes"
    for column, result in (("p", study.calibrate()), ("own", study.calibrate(score="own"))):
        assert result.brier.low < ((frame[column] - truth) ** 2).mean() < result.brier.high
        assert (result.basis.sampling, result.basis.labels) == ("inclusion", 150)
    assert result.ece.low > 0.1 and "one error" in result.notes[0]
    assert study.calibrate(review_cost=20).unit == "USD"
    assert not study.store.db.events(Shown)


def test_items_worth_a_review(study, frame):
    result = study.decide(review_cost=20, out="review.csv")
    written = pd.read_csv(study.path / "review.csv")
    worth = frame.p * 0.5 * frame.value > 20
    assert written.id[written.action == "review"].tolist() == frame.id[worth].tolist()
    true = np.where(worth, 20, 0.5 * frame.value * (frame.truth == "yes")).mean()
    assert result.scores.policy.cost.low < true < result.scores.policy.cost.high

    assert [event.test for event in study.store.db.events(Shown)] == [False]
    table = study.table().set_index("id")
    assert result.misses and "test" not in set(table.sample_part[[m.item for m in result.misses]])
    assert table["bad.truth"][[review.item for review in result.reviews]].isna().all()


@pytest.mark.slow
def test_a_tuned_judge_is_measured_without_the_labels_shown(study, frame):
    study.disagreements()
    settings = study.path / "trueup.toml"
    settings.write_text(settings.read_text().replace("openai/one", "openai/two"))
    judged(study, {id: {"yes": 0.4, "no": 0.6} for id in frame.id})
    basis = study.calibrate().basis
    assert basis.shown > 40 and basis.shown + basis.labels == 150
    assert study.calibrate(score="own").basis.labels == 150


def test_a_judge_without_probabilities(tmp_path, frame):
    study = make_study(tmp_path, COSTS)
    add(study, frame, judge="gpt")
    with pytest.raises(InputError, match="Give labels to weigh it"):
        study.decide(review_cost=20)
    label(study, frame, study.sample(100).ids)
    with pytest.raises(InputError, match='probability = "stated"'):
        study.calibrate()
    sent = study.decide(review_cost=20).table.action.eq("review").to_numpy()
    assert sent[frame.gpt == "yes"].mean() > 2 * sent[frame.gpt == "no"].mean()


def test_each_answer_has_its_own_cost(tmp_path):
    settings = SETTINGS.replace('["yes", "no"]', '["yes", "Partly", "no"]')
    more = '[[questions.bad.costs.cell]]\ntruth = "partly"\ncost = 10\n'
    study = make_study(tmp_path, 'model = "openai/one"\n' + COSTS + more, settings)
    add(study, items(2))
    judged(
        study,
        {"i0": {"yes": 0, "Partly": 0.9, "no": 0.1}, "i1": {"yes": 0, "Partly": 0.1, "no": 0.9}},
    )
    assert study.decide(review_cost=5).table.action.to_dict() == {"i0": "review", "i1": "accept"}


@pytest.mark.slow
def test_the_commands_on_a_study(study):
    done = invoke(study.path, "decide", "--review-cost", 20, "--json", "--html", "decide.html")
    assert json.loads(done.stdout)["escalations"] == study.decide(review_cost=20).escalations
    assert "<svg" in (study.path / "decide.html").read_text()
    refused = invoke(study.path, "calibrate", "--sampling", "random")
    assert refused.returncode == 2 and "--sampling is for a FILE" in refused.stderr


def test_two_factors_and_a_forbidden_action_on_a_table(tmp_path):
    (tmp_path / "costs.csv").write_text(
        "action,lead,stuck,cost\n"
        "answer,hot,0,0\nanswer,cold,0,0\nanswer,hot,1,20\nanswer,cold,1,4\n"
        "notify,hot,0,3\nnotify,cold,0,3\nnotify,hot,1,0\nnotify,cold,1,0\n"
    )
    (tmp_path / "items.csv").write_text(
        "id,p,p_hot,p_cold,stuck,lead,legal\n"
        "a,0.2,1,0,0,hot,0\nb,0.2,0,1,1,cold,0\nc,0.9,0,1,1,cold,0\nd,0.1,0,1,0,cold,1\n"
    )
    given = "items.csv --costs costs.csv --score p --belief lead=p_{} --forbid answer=legal "
    given += "--human stuck --human lead=lead --id id"
    policy = printed(tmp_path, "decide", *given.split(), "--out", "actions.csv")
    actions = pd.read_csv(tmp_path / "actions.csv").set_index("id").action.to_dict()
    assert actions == {"a": "notify", "b": "answer", "c": "notify", "d": "notify"}
    assert policy["scores"]["policy"]["cost"]["value"] == pytest.approx((3 + 4 + 0 + 3) / 4)
    brier = printed(tmp_path, "calibrate", *given.split())["brier"]["value"]
    assert brier == pytest.approx((0.2**2 + 0.8**2 + 0.1**2 + 0.1**2) / 4)


@pytest.mark.slow
def test_the_commands_on_a_table(shared, tmp_path):
    data = shared / "data"
    given = [
        data / "sales_escalation.csv",
        "--costs",
        data / "sales_escalation_costs.csv",
        "--json",
    ]
    given += ["--belief", "readiness=p_{}", "--human", "human"]
    given += ["--human", "readiness=human_readiness"]
    given += ["--forbid", "answer=no_direct_answer", "--score", "score_written"]
    mix = ["--by", "split", "--mix", "test=100%", "--id", "id", "--out", "actions.csv"]
    policy = json.loads(invoke(tmp_path, "decide", *given, *mix).stdout)
    assert policy["scores"]["policy"]["cost"]["value"] == pytest.approx(1.72)
    assert pd.read_csv(tmp_path / "actions.csv").id[0] == "a01-first-001"
    done = invoke(tmp_path, "calibrate", *given, "--split", "split", "--html", "page.html")
    result = json.loads(done.stdout)
    assert result["ece"]["value"] == pytest.approx(0.142)
    tested = result["decisions"][0]["held_out"]["raw"]["cost"]["value"]
    assert policy["what_if"][0]["policy"]["cost"]["value"] == pytest.approx(tested)
    assert (tmp_path / "page.html").read_text().count("<svg") == 4


@pytest.mark.parametrize(
    ("name", "costs"),
    [
        ("wide.csv", "Action;No;Yes;Source\nno;0;10;Sales\nyes;3,0;0;Support\n"),
        ("long.csv", "action,state,cost\nno,no,0\nno,yes,$10\nyes,no,$3\nyes,yes,0\n"),
        (
            "wide.json",
            '[{"action": "no", "no": 0, "yes": 10}, {"action": "yes", "no": 3, "yes": 0}]',
        ),
        ("cells.csv", "decision_column,decision,truth,cost\nsays,no,yes,10\n,yes,no,3\n"),
        (
            "cells.json",
            '{"decision": "says", "cell": [{"decision": "no", "truth": "yes", "cost": 10},'
            ' {"decision": "yes", "truth": "no", "cost": 3}]}',
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, name, costs):
    (tmp_path / name).write_text(costs)
    file = tmp_path / "items.csv"
    file.write_text("Chance;Label\n20%;No\n\n0,3;NO\n0,1;Yes\n90%;yes\n")
    source = FileSource(file, costs=tmp_path / name, human="label", positive="yes")
    result = decide_source(source, {"score": "chance"})
    assert result.table.action.str.lower().tolist() == ["no", "yes", "no", "yes"]
    assert result.scores.policy.cost.value == pytest.approx(13 / 4)
    assert calibrate_source(source, {"score": "chance"}).decisions[0].cost.value == pytest.approx(
        13 / 4
    )


def test_errors_name_the_file(tmp_path):
    file, costs = tmp_path / "items.csv", tmp_path / "costs.csv"
    file.write_text("p\n0.2\n7\n")
    costs.write_text("action,0,1\nanswer,0,10\nnotify,3,\n")
    with pytest.raises(InputError, match="costs.csv: .*'notify' has no cost in state '1'"):
        decide_source(FileSource(file, costs=costs), {"score": "p"})
    with pytest.raises(InputError, match="items.csv: column 'p', row 3: 7 is not a probability"):
        decide_source(FileSource(file), {"score": "p", "review_cost": 0.1})
    with pytest.raises(InputError, match="would replace them"):
        decide_source(FileSource(file), {"score": "p", "review_cost": 0.1, "out": file})
