"""A question with a `scale`, through a whole study."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from support.provider import Provider, Reply
from support.studies import add, edit, invoke, judge_at, label, make_study, printed

from trueup import InputError

SETTINGS = """
[items]
id = "id"
show = ["text"]

[questions.useful]
ask = "How useful is it?"
scale = [0, 4]
"""
BAD = '\n[questions.bad]\nask = "Is it bad?"\nanswers = ["yes", "no"]\npositive = "yes"\n'


def items(mean=2.0, n=400, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(mean, 0.8, n).clip(0, 4).round(1)
    good, poor = ((truth + 0.5 + rng.normal(0, s, n)).clip(0, 4).round() for s in (0.4, 1.5))
    frame = pd.DataFrame(
        {"id": [f"i{i}" for i in range(n)], "truth": truth, "good": good, "poor": poor}
    )
    return frame.assign(text=[f"{seed} {i}" for i in range(n)], kind=np.resize(["a", "b"], n))


def add_week(study, name, frame, labels=80):
    add(study, frame, name, judge=["good", "poor"])
    label(study, frame, study.sample(labels).ids)


@pytest.fixture(scope="module")
def weeks(tmp_path_factory):
    """The mean falls from 2.4 to 1.6 in the third week."""
    study = make_study(tmp_path_factory.mktemp("scores"), settings=SETTINGS)
    for week, mean in enumerate((2.4, 2.4, 1.6), 1):
        add_week(study, f"w{week}", items(mean, seed=week))
    return study


def holds(figure, value):
    return figure["low"] <= value <= figure["high"]


@pytest.mark.slow
def test_the_report_gives_the_mean_of_a_run_a_segment_and_a_pool(weeks):
    result = printed(weeks.path, "report", "--by", "kind")["questions"]["useful"]["result"]
    assert holds(result["mean"], 1.6) and holds(result["bias"], 0.5) and result["rate"] is None
    assert all(holds(segment["mean"], 1.6) for segment in result["segments"])
    pooled = weeks.report(run="w1..w2", html=None).questions["useful"].result
    truth = np.mean([items(2.4, seed=week).truth for week in (1, 2)])
    assert pooled.mean.low < truth < pooled.mean.high and pooled.counts.labels == 160


def test_runs_and_judges_are_compared(weeks):
    found = weeks.compare("w2", "w3")
    assert (found.verdict, found.on, found.rate) == ("worse", "mean", None)
    assert found.mean.low < -0.8 < found.mean.high
    best, other = weeks.compare(judges=True).judges
    assert (best.name, other.versus.verdict) == ("good", "worse")
    gap = other.mean_error.value - best.mean_error.value
    assert other.versus.difference.value == pytest.approx(gap)


def test_history_raises_an_alarm_on_the_mean(weeks):
    alarms = weeks.history(window=2).questions["useful"].alarms
    assert {(a.run, a.figure, a.verdict) for a in alarms} == {
        ("w3", "raw_mean", "worse"),
        ("w3", "mean", "worse"),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "report --by kind",
        "compare w1 w2 w3",
        "compare --rank",
        "history --window 2",
        "plan --margin 0.1",
        "disagreements",
        "status",
    ],
)
def test_no_page_shows_a_percentage_or_speaks_of_a_rate(weeks, command):
    paged = [] if command == "status" else ["--html", "page.html"]
    ended = invoke(weeks.path, *command.split(), *paged)
    assert ended.returncode == 0, ended.stderr
    page = (weeks.path / "page.html").read_text() if paged else ""
    text = ended.stdout + re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", page, flags=re.S)
    assert not re.findall(r".{0,40}(?:(?<!95)%|TPR|\brates?\b|\bnan\b|\d points).{0,40}", text)


def test_gates_on_the_mean_and_on_its_fall(weeks, tmp_path):
    gates = '[check]\nbaseline = "w1"\nmin_mean = 1\nmax_mean = 1.2\n'
    gates += "max_mean_fall = 0.3\nmax_mean_rise = 0\n"
    study = make_study(weeks.path, gates, SETTINGS)
    try:
        found, text = study.check(), invoke(study.path, "check").stdout
    finally:
        make_study(weeks.path, settings=SETTINGS)
    assert {gate.key: gate.status for gate in found.gates} == {
        "min_mean": "pass",
        "max_mean": "fail",
        "max_mean_rise": "pass",
        "max_mean_fall": "fail",
    }
    assert "at most 1.2" in text and "%" not in text


def test_answers_that_are_numbers_can_be_gated_and_compared_on_their_mean(tmp_path):
    answers = "answers = [0, 1, 2, 3, 4]\npositive = [3, 4]"
    gates = '[check]\nbaseline = "w1"\nmin_mean = 1\nmax_mean_fall = 0.2\n'
    study = make_study(tmp_path, gates, SETTINGS.replace("scale = [0, 4]", answers))
    for week, mean in ((1, 2.4), (2, 1.6)):
        add_week(study, f"w{week}", items(mean, seed=week).round())
    assert [gate.status for gate in study.check().gates] == ["pass", "fail"]
    found = study.compare()
    assert found.on == "rate" and found.mean.low < -0.8 < found.mean.high


def test_unchanged_items_cancel_in_a_difference_of_means(tmp_path):
    study, old = make_study(tmp_path, settings=SETTINGS), items(n=600)
    changed = old.index < 60
    new = old.assign(text=old.text + np.where(changed, "!", ""), truth=old.truth.mask(changed, 4))
    add_week(study, "old", old)
    add(study, new, "new", judge=["good", "poor"])
    study.sample(80, against="old")
    for name, frame in (("old", old), ("new", new)):
        table = study.table(run=name, with_test=True)
        label(study, frame, table.id[table.selected & table["useful.truth"].isna()], run=name)
    found = study.compare("old", "new")
    assert found.difference.unchanged == 540 and found.verdict == "better"
    assert found.mean.low < (new.truth - old.truth).mean() < found.mean.high < 0.35


def test_scores_in_sheets_are_averaged_over_annotators(tmp_path):
    study = make_study(tmp_path, settings=SETTINGS)
    add(study, items(n=20), judge="good")
    ids = study.sample(3).ids
    study.push(sheet=tmp_path / "blank.csv")
    blank = pd.read_csv(tmp_path / "blank.csv", dtype=str)
    assert "a number from 0 to 4" in blank.rubric[0]
    for name, scores in (("ann", ["2,5", "0", "n/a"]), ("bo", ["3.5", "0", "not applicable"])):
        blank.assign(useful=scores, annotator=name).to_csv(
            tmp_path / "done.csv", index=False, sep=";"
        )
        study.pull(tmp_path / "done.csv")
    table = study.table(with_test=True).set_index("id")
    assert sorted(table["useful.truth"][list(ids)]) == ["0", "3", "not applicable"]
    assert study.report(html=None).questions["useful"].agreement.items == 3
    assert printed(tmp_path, "annotators")["questions"]["useful"]
    blank.assign(useful="5", annotator="cy").to_csv(tmp_path / "done.csv", index=False)
    with pytest.raises(InputError, match="row 2: '5' is not a score.*one number from 0 to 4"):
        study.pull(tmp_path / "done.csv")


def test_an_export_gives_the_reports_mean_again(weeks):
    assert invoke(weeks.path, "export", "out.csv", "--run", "w1", "--with-test").returncode == 0
    columns = ["--judge", "useful.verdict", "--human", "useful.truth"]
    options = ["--scale", 0, 4, "--evidence", "useful.poor.verdict"]
    again = printed(weeks.path, "validate", "out.csv", *columns, *options)
    report = weeks.report(run="w1", html=None).questions["useful"].result
    assert again["mean"]["value"] == pytest.approx(report.mean.value)


@pytest.mark.slow
def test_a_judge_is_asked_for_a_number_and_its_replies_are_cached(tmp_path):
    replies = [Reply("3", chances={"3": 0.75, "4": 0.25}), Reply(2.5), Reply(5), Reply(True)]
    with Provider(lambda call: replies[int(re.search(r"\b0 (\d)", call.text)[1])]) as provider:
        study = make_study(tmp_path, judge_at(provider), SETTINGS)
        add(study, items(n=4))
        study.judge()
        table, calls = study.table(with_test=True), provider.count
        add(study, items(n=2), "again")
        study.judge()
    assert "one number from 0 to 4" in provider.calls[0].whole
    assert table["useful.verdict"].astype(float).tolist()[:2] == [3.25, 2.5]
    assert table["useful.unjudged"].tolist()[2:] == ["not one number from 0 to 4"] * 2
    assert provider.count == calls


@pytest.mark.slow
def test_a_score_and_a_question_with_answers_share_a_study(tmp_path):
    study = make_study(tmp_path, BAD + "[check]\nmin_mean = 1\nmax_rate = 0.9\n", SETTINGS)
    frame = items().assign(said=lambda f: np.where(f.good < 2, "yes", "no"))
    add(study, frame, judge="good", question="useful")
    add(study, frame, judge="said", question="bad")
    ids = study.sample(60).ids
    label(study, frame, ids, question="useful")
    label(study, frame, ids, question="bad", column="said")
    assert re.search(r"the mean of useful is \d\.\d\d .* and bad is", study.report().to_markdown())
    assert {(g.question, g.key) for g in study.check().gates} == {
        ("useful", "min_mean"),
        ("bad", "max_rate"),
    }
    assert [each.figure for each in study.plan().forecasts] == ["mean", "rate"]
    with pytest.raises(InputError, match="different scales"):
        study.plan(margin=0.05)


@pytest.mark.parametrize(
    "command",
    [
        "calibrate",
        "decide",
        "plan --tpr 0.9",
        "report --prevalence 0.1",
        "report --borrow w1",
        "compare --decision good --decision poor",
        "compare --judges --matters missed",
    ],
)
def test_a_command_that_needs_answers_says_so(weeks, command):
    ended = invoke(weeks.path, *command.split())
    assert ended.returncode == 2 and "has no meaning for a score" in " ".join(ended.stderr.split())


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("positive = 4", "`positive` has no meaning for a score"),
        ('probability = "digit"', "has no meaning for a score"),
        ("[check]\nmin_tpr = 0.8", "`min_tpr` has no meaning for 'useful', which is a score"),
        ("[check]\nmin_mean = 80", "runs from 0 to 4"),
        (BAD + "[questions.bad.check]\nmin_mean = 1", "'bad', which has no mean"),
    ],
)
def test_a_setting_that_does_not_fit_says_so(tmp_path, more, message):
    with pytest.raises(InputError, match=message):
        study = make_study(tmp_path, more, SETTINGS)
        add(study, items(n=5))
        study.check()


def test_labels_on_another_scale_are_set_aside(tmp_path):
    study = make_study(tmp_path, settings=SETTINGS)
    add_week(study, "w1", items(n=30), 10)
    edit(study, "[0, 4]", "[0, 10]")
    assert json.loads(study.status().to_json())["questions"][0]["set_aside"] == 10


@pytest.mark.slow
def test_a_panel_averages_and_examples_are_scores(tmp_path):
    def script(call):
        return Reply(1 if call.body["temperature"] else 2)

    with Provider(script) as provider:
        more = 'examples = 2\npanels = { both = ["main", "hot"] }\n'
        more += "[questions.useful.judges.hot]\noptions = { temperature = 1 }\n"
        study = make_study(tmp_path, judge_at(provider) + more, SETTINGS)
        add(study, items(n=40), human="truth")
        study.judge()
    assert set(study.table(with_test=True)["useful.both.verdict"]) == {"1.5"}
    assert len(re.findall(r'"answer": \d', provider.calls[0].whole)) == 2


def test_a_clone_gets_the_same_mean(tmp_path):
    study = make_study(tmp_path / "one", settings=SETTINGS)
    add_week(study, "w1", items(n=60), 20)
    study.sync()
    clone = make_study(tmp_path / "two", settings=SETTINGS)
    shutil.copytree(study.path / "record", clone.path / "record")
    clone.sync()
    one, two = (each.report(html=None).questions["useful"].result for each in (study, clone))
    assert one.mean == two.mean and two.counts.labels == 20
