"""A judge that ran elsewhere is measured from its own log, through the commands."""

import json

import pytest
from support.studies import SETTINGS, cli, make_study

from trueup.data.files import read_table
from trueup.data.meanings import Meanings

HI = [{"role": "user", "content": "Hi"}]


def chat_study(tmp_path):
    return make_study(tmp_path / "study", settings=SETTINGS.replace('["text"]', '["messages"]'))


@pytest.mark.slow
def test_an_inspect_log_and_then_its_labels_from_a_table(save, tmp_path):
    samples = [
        {"id": n, "messages": HI, "scores": {"fact": {"value": value, "explanation": f"Why {n}"}}}
        for n, value in enumerate(["C", "I", None])
    ]
    log = save({"eval": {"task": "quiz", "model": "mock"}, "samples": samples}, "quiz.json")
    study = chat_study(tmp_path)
    refused = cli(study.path, "add", log, "--judge", "scores.fact")
    assert (refused.returncode, "--means C=yes" in refused.stderr) == (2, True)
    assert study.add(log, judge="scores.fact", means={"C": "no", "I": "yes"}).verdicts == 2
    labels = save("id,human\n0,no\n1,no\n2,yes\n")
    assert study.add(labels, run="quiz", human="human").labels == 3
    study.export(export := tmp_path / "export.jsonl", with_test=True)
    columns = read_table(export).fillna("").astype(str).to_dict("list").values()
    assert ["no", "yes", ""] in columns and ["Why 0", "Why 1", ""] in columns


@pytest.mark.slow
def test_langfuse_scores_come_after_their_traces_or_are_validated_alone(save, tmp_path):
    trace = {"timestamp": "1", "bookmarked": False, "public": False, "input": HI}
    scores = [
        {"trace_id": f"t{n}", "name": "toxic", "data_type": "NUMERIC", "source": by, "value": value}
        for n, pair in enumerate([(0.9, 1), (0.7, 0), (0.1, 0), (0.2, 0)])
        for by, value in zip(("EVAL", "ANNOTATION"), pair, strict=True)
    ]
    path, means = save(scores, "scores.json"), ["0.5..1=yes", "0..0.5=no"]
    study = chat_study(tmp_path)
    study.add(save([trace | {"id": f"t{n}"} for n in range(4)], "traces.json"))
    added = study.add(path, run="traces", judge="scores.toxic", means=means)
    assert (added.added, added.verdicts) == (0, 4)
    named = ["--judge", "scores.toxic", "--human", "labels.toxic", "--positive", "yes", "--json"]
    done = cli(tmp_path, "validate", path, *named, *(f"--means={rule}" for rule in means))
    result = json.loads(done.stdout)
    assert (result["rate"]["value"], result["precision"]["value"]) == (0.25, 0.5)


def test_add_names_a_step_that_may_be_a_grader_and_a_setting_leaves_it_out(save, tmp_path):
    steps = [("chat", "Wann?", "Um zwölf."), ("prüfer", "Bewerte: Um zwölf.", "Ungenügend")]
    runs = [
        {"id": name, "name": name, "trace_id": "t", "run_type": "llm", "start_time": n}
        | {"inputs": {"input": given}, "outputs": {"output": made}}
        for n, (name, given, made) in enumerate(steps)
    ]
    study, log = chat_study(tmp_path), save(runs, "runs.json")
    assert "'prüfer'" in study.add(log).notes[0]
    assert "Ungenügend" in str(study.table()["messages"].iloc[0])
    study.remove(run="runs")
    settings = study.path / "trueup.toml"
    given = settings.read_text().replace("[items]", '[items]\nleave_out_steps = ["prüfer"]')
    settings.write_text(given, encoding="utf-8")
    assert not study.add(log).notes
    assert "Ungenügend" not in str(study.table()["messages"].iloc[0])


def test_peoples_ratings_in_a_log_are_averaged(save, tmp_path):
    trace = {"timestamp": "1", "bookmarked": False, "public": False, "input": HI}
    score = {"name": "stars", "dataType": "NUMERIC", "source": "ANNOTATION"}
    traces = [
        trace | {"id": id, "scores": [score | {"id": n, "value": v} for n, v in enumerate(given)]}
        for id, given in [("a", [2, 3]), ("b", [5, 5, 2])]
    ]
    settings = '[items]\nid = "id"\nshow = ["messages"]\n[questions.q]\nask = "?"\nscale = [1, 5]'
    study, log = make_study(tmp_path / "study", settings=settings), save(traces, "log.json")
    study.add(log, human="labels.stars")
    assert [*map(float, study.table(with_test=True)["q.truth"])] == [2.5, 4]
    assert [*map(Meanings(scored=True), read_table(log, ["labels.stars"]).iloc[:, 0])] == [2.5, 4]
