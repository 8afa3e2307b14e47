import numpy as np
import pytest
from support.frames import holds, width
from support.provider import Provider
from support.studies import (
    COSTS,
    add,
    edit,
    flags,
    invoke,
    items,
    judge_at,
    label,
    make_study,
    printed,
)

from trueup import InputError

DECIDING = """
[questions.bad.costs]
decision = "agent"
[[questions.bad.costs.cell]]
decision = "no"
truth = "yes"
cost = 100
"""
SECOND = """
[questions.rude]
ask = "Is it rude?"
answers = ["yes", "no"]
positive = "yes"
[[questions.rude.costs.cell]]
truth = "yes"
cost = 7
"""


def said(result):
    return " ".join(str(result).split())


def labelled_run(study, frame, name, labels=150):
    add(study, frame.drop(columns="truth"), name, judge="gpt")
    if labels:
        label(study, frame, study.sample(labels).ids)


@pytest.fixture
def weeks(tmp_path):
    study = make_study(tmp_path, COSTS)
    labelled_run(study, items(1500, rate=0.5, seed=1), "week1")
    labelled_run(study, items(600, rate=0.1, seed=2).assign(text="another"), "week2")
    return study


@pytest.mark.slow
def test_the_last_two_runs_are_compared_with_the_report_s_figures(weeks):
    result = weeks.compare()
    old, new = (weeks.report(run=r, html=None).questions["bad"].result for r in ("week1", "week2"))
    assert result.rate.value == pytest.approx(new.rate.value - old.rate.value)
    expected = new.cost_per_1000.value - old.cost_per_1000.value
    assert result.cost_per_1000.value == pytest.approx(expected)
    assert (result.verdict, result.difference.paired) == ("better", 600)
    assert weeks.compare("week2", "week1").verdict == "worse"


@pytest.mark.slow
def test_the_commands_give_the_python_results(weeks):
    found = printed(weeks.path, "compare", "week1", "week2", "--html", "compare.html")
    assert found["differences"][0]["rate"]["low"] == weeks.compare().rate.low
    assert "week2 is better than week1" in (weeks.path / "compare.html").read_text()
    planned = printed(weeks.path, "plan", "--margin", "0.04", "--run", "week1")
    assert planned["labels_needed"] == weeks.plan(margin=0.04, run="week1").labels_needed > 0


def test_failing_answers_say_which_rate_is_better(weeks):
    edit(weeks, COSTS, "")
    assert weeks.compare().verdict == "lower"
    edit(weeks, 'positive = "yes"', 'positive = "yes"\nfailing = "no"')
    assert weeks.compare().verdict == "worse"


def test_ids_that_trueup_made_up_pair_nothing(tmp_path):
    study = make_study(tmp_path)
    edit(study, 'id = "id"\n', "")
    for name in ("a", "b"):
        add(study, items(100), name, judge="gpt", human="truth", sampling="random")
    assert study.compare().difference.paired == 0


@pytest.mark.slow
def test_several_questions_add_their_costs(tmp_path):
    study = make_study(tmp_path, COSTS + SECOND)
    for name, rate in (("a", 0.4), ("b", 0.1)):
        frame = items(500, rate=rate)
        for question in ("bad", "rude"):
            add(study, frame, name, question=question, judge="gpt")
        ids = study.sample(120).ids
        for question in ("bad", "rude"):
            label(study, frame, ids, question=question)
    result = study.compare()
    parts = [part.cost_per_1000.value for part in result.questions.values()]
    assert result.cost_per_1000.value == pytest.approx(sum(parts)) and len(parts) == 2
    assert result.rate is None and result.verdict == "better" and "rude" in result.to_html()
    plan = study.plan(labels=100)
    assert [(f.question, f.figure) for f in plan.forecasts] == [
        ("bad", "rate"),
        ("rude", "rate"),
        (None, "cost"),
    ]
    total = study.report(html=None).total.cost
    assert plan.cost.curve[0].margin == pytest.approx(width(total) / 2)


@pytest.mark.slow
def test_a_run_of_the_same_items_shares_the_labels(tmp_path):
    study = make_study(tmp_path, DECIDING)
    old = items(2000).assign(agent=lambda f: np.where(f.index % 2, f.truth, "no"))
    new = old.assign(agent=np.where(old.index % 20 == 0, "yes", old.agent))
    labelled_run(study, old, "old", 0)
    labelled_run(study, new.sample(frac=1, random_state=0), "new", 0)
    label(study, old, study.sample(80, run="old", compare=["new"]).ids, run="old")
    assert study.compare().verdict == "better"
    result = study.compare("old", decisions=["new"])
    found = ((old.truth == "yes") & (old.agent != new.agent)).sum()
    assert result.verdict == "better" and holds(result.cost_per_1000, -100 * found / 2)

    labelled_run(study, new.assign(text=new.text + "!"), "reworded", 0)
    with pytest.raises(InputError, match="do not apply to 'reworded': on the item 'i0'"):
        study.compare("old", decisions=["reworded"])


FRAME = items(600)
TRUTH = FRAME.set_index("id").truth
JUDGES = """prompt = "first.md"
[questions.bad.judges.keen]
prompt = "keen.md"
[questions.bad.panels]
all = ["main", "keen"]
"""


@pytest.fixture
def judged(tmp_path):
    """A prompt that says MEMORISE is right about the ids in `study.known`, and no others."""
    known = set()

    def answer(call):
        id = next(word for word in call.text.split() if word in TRUTH)
        if "MEMORISE" in call.whole and id in known:
            return TRUTH[id]
        return "yes" if "KEEN" in call.whole and int(id[1:]) % 3 else flags(call)

    with Provider(answer) as provider:
        (tmp_path / "first.md").write_text("Look closely.")
        (tmp_path / "keen.md").write_text("Be KEEN.")
        study = make_study(tmp_path, judge_at(provider) + JUDGES)
        add(study, FRAME.drop(columns=["truth", "gpt"]))
        study.judge(judge="main")
        label(study, FRAME, study.sample(200).ids)
        study.known = known
        yield study


@pytest.mark.slow
def test_judges_panels_and_trials_stand_side_by_side(judged):
    with pytest.raises(InputError, match="judge --labelled"):
        judged.compare(judges=True)
    judged.judge(labelled=True)
    ranking = judged.compare(judges=True, matters="false-alarms")
    by_name = {judge.name: judge for judge in ranking.judges}
    assert ranking.baseline == "main" and ranking.judges[-1].name == "keen"
    assert {name: judge.trial for name, judge in by_name.items()} == {
        "main": False,
        "keen": True,
        "all": True,
    }
    assert by_name["keen"].versus.verdict == "worse" and holds(by_name["keen"].versus.tnr, -0.6)
    assert by_name["all"].spend_per_1000 > by_name["main"].spend_per_1000 > 0
    found = printed(judged.path, "compare", "--judges", "--judge", "keen", "--matters", "missed")
    assert [judge["name"] for judge in found["judges"]] == ["keen", "main"]


@pytest.mark.slow
@pytest.mark.parametrize("trial", [False, True])
def test_a_judge_gains_nothing_from_the_labels_that_its_maker_saw(judged, trial):
    judged.disagreements()
    ids = judged.store.items.ids(judged.run())
    judged.known |= {ids[key] for key, p in judged.store.batches.parts().items() if p != "test"}
    edit(judged, "Look closely.", "MEMORISE them.", "first.md")
    judged.judge(judge="main", labelled=trial)
    ranking = judged.compare(judges=True)
    assert "Left out, with no verdict on this run: keen, all" in said(ranking)
    edited, first = sorted(ranking.judges, key=lambda judge: judge.name)
    assert first.name.startswith("main@") and (first.own_labels, first.shown) == (200, 0)
    assert edited.shown == len(judged.known) and edited.labels == 200 - edited.shown
    assert first.labels == edited.labels and first.tpr.value == pytest.approx(
        edited.tpr.value, abs=0.03
    )
    swapped = judged.compare(judges=[first.name, "main"])
    for versus in (first.versus, *(j.versus for j in swapped.judges if j.versus)):
        assert (versus.labels, versus.tpr.value, versus.tnr.value) == (edited.labels, 0, 0)


@pytest.mark.slow
def test_judges_made_after_the_test_part_was_shown_cannot_be_ranked(judged):
    judged.disagreements(with_test=True)
    judged.known |= set(TRUTH.index)
    edit(judged, "Look closely.", "MEMORISE them.", "first.md")
    judged.judge(judge="main", labelled=True)
    assert "no label can measure two of them" in said(judged.compare(judges=True))


@pytest.mark.slow
def test_files_need_no_study(tmp_path):
    for name, rate in (("old", 0.5), ("new", 0.1)):
        frame = items(300, rate=rate).rename(columns={"id": "ID"})
        frame.to_csv(tmp_path / f"{name}.csv", index=False, sep=";")
    columns = "--judge", "gpt", "--human", "truth", "--positive", "yes"
    found = printed(tmp_path, "compare", "old.csv", "new.csv", *columns, "--better", "lower")
    (difference,) = found["differences"]
    assert [difference[key] for key in ("name", "verdict", "paired")] == ["new", "better", 300]
    planned = printed(tmp_path, "plan", "old.csv", "--judge", "gpt", "--positive", "yes")
    assert planned["items"] == 300 and planned["labels"] == 0
    ended = invoke(tmp_path, "compare", "old.csv", "new.csv")
    assert ended.returncode == 2 and "--judge and --human" in ended.stderr


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["week1"], {}, "no run before 'week1'"),
        (["week1", "week1"], {}, "with itself"),
        (["week1", "wek2"], {}, "no run 'wek2'"),
        (["week1", "week2"], {"judges": True}, "one thing at a time"),
        ([], {"judges": True}, "Fewer than two judges"),
        ([], {"decisions": ["nope"]}, "has a value for 'nope'"),
    ],
)
def test_bad_requests_are_explained(tmp_path, names, options, message):
    study = make_study(tmp_path)
    for name in ("week1", "week2"):
        labelled_run(study, items(20), name, 0)
    with pytest.raises(InputError, match=message):
        study.compare(*names, **options)
