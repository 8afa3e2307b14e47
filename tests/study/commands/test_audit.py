import numpy as np
import pandas as pd
import pytest
from support.provider import Provider
from support.studies import (
    COSTS,
    SETTINGS,
    add,
    edit,
    flags,
    invoke,
    items,
    judge_at,
    label,
    make_study,
)

from trueup import InputError, Study
from trueup.validation.gates import repeated_checks

pytestmark = pytest.mark.slow
RATE = 'rate of "yes"'


def made(folder, more="", n=1000, judge="gpt", **options):
    study, frame = make_study(folder, more, **options), items(n)
    add(study, frame, **({"judge": judge} if judge else {}))
    return study, frame


def version(frame, rate, seed=1):
    new = items(len(frame), rate=rate, seed=seed)
    return new.assign(text=new.text + " v2")


class Oracle:
    def __init__(self, *frames, fail_at=None):
        self.truth = pd.concat(frames).set_index("text").truth.to_dict()
        self.calls, self.fail_at = 0, fail_at

    def __call__(self, item):
        assert list(item) == ["text"]
        if self.calls == self.fail_at:
            raise KeyboardInterrupt
        self.calls += 1
        return self.truth[item["text"]]


@pytest.mark.parametrize("judge", ["gpt", None])
def test_it_stops_soon_after_the_margin_is_reached(tmp_path, judge):
    study, frame = made(tmp_path, judge=judge)
    done = study.audit(margin=0.08, labeller=(oracle := Oracle(frame)))
    rate = study.report().questions["bad"].result.rate
    assert done.stopped == "settled" and done.labels == oracle.calls
    without_spare = (rate.high - rate.low) / 2 * (done.labels / (done.labels - 30)) ** 0.5
    assert 0.07 < without_spare <= 0.08
    assert (done.figures[RATE].low, done.figures[RATE].high) == (rate.low, rate.high)
    assert study.status().step.command == "report" and (tmp_path / "report.html").exists()
    assert "labeller function Oracle" in done.notes[1] and "failing =" in done.notes[0]
    assert study.audit(margin=0.08, labeller=oracle).labels == done.labels == oracle.calls


def test_max_labels_counts_second_opinions_and_earlier_calls(tmp_path):
    study, frame = made(tmp_path, second_opinions=True)
    with pytest.raises(KeyboardInterrupt):
        study.audit(max_labels=90, labeller=Oracle(frame, fail_at=25))
    assert study.status().next == "trueup audit --run week1 --max-labels 90"
    done = study.audit(max_labels=90, labeller=(oracle := Oracle(frame)))
    assert (done.labels, oracle.calls) == (90, 65)
    assert 60 < study.status().questions[0].labels < 90


@pytest.mark.parametrize(("limit", "verdict"), [(0.42, "pass"), (0.2, "fail")])
def test_check_gives_the_audits_verdict(tmp_path, limit, verdict):
    study, frame = made(tmp_path, f"[check]\nmax_rate = {limit}\n")
    done = study.audit(labeller=Oracle(frame))
    checked = Study(tmp_path).check()
    assert done.verdict == checked.status == verdict and done.labels < 300
    assert done.check.gates[0].estimate == checked.gates[0].estimate
    assert 0.003 < checked.gates[0].tail < 0.005


def test_a_new_file_is_checked_against_the_run_before(tmp_path):
    study, frame = made(tmp_path, "[check]\nmax_rate_rise = 0.03\n")
    (new := version(frame, 0.55)).to_csv(tmp_path / "v2.csv", index=False)
    study.add(tmp_path / "v2.csv", judge="gpt")
    done = study.audit(tmp_path / "v2.csv", labeller=Oracle(frame, new))
    assert (done.verdict, done.against, done.exit_code) == ("fail", "week1", 1)
    assert study.check(baseline="week1").status == "fail"


def test_it_finds_the_better_run_and_gives_up_on_equal_ones(tmp_path):
    study, frame = made(tmp_path, n=400)
    edit(study, 'positive = "yes"', 'positive = "yes"\nfailing = "yes"')
    add(study, new := version(frame, 0.08), "v2", judge="gpt")
    done = study.audit(against="week1", labeller=Oracle(frame, new))
    assert done.verdict == study.compare().verdict == "better"
    add(study, same := frame.assign(text=frame.text + " v3"), "v3", judge="gpt")
    done = study.audit(against="week1", labeller=Oracle(frame, same))
    assert (done.stopped, done.verdict) == ("out of reach", "not yet known") and done.labels < 400


def test_a_goal_out_of_reach_is_said_before_any_label(tmp_path):
    study, frame = made(tmp_path, "[check]\nmax_rate = 0.29\n", n=300)
    done = study.audit(margin=0.01, labeller=(oracle := Oracle(frame)))
    assert (done.stopped, oracle.calls, done.exit_code) == ("out of reach", 0, 3)
    offered = float(done.notes[0].split("--margin ")[1].split()[0])
    said = []
    with pytest.raises(KeyboardInterrupt):
        study.audit(labeller=Oracle(frame, fail_at=0), say=said.append)
    assert "may be out of reach" in said[0]
    assert study.audit(margin=offered, labeller=oracle).stopped == "settled"


def test_a_cost_margin(tmp_path):
    study, frame = made(tmp_path, COSTS)
    done = study.audit(cost_margin=9000, labeller=Oracle(frame))
    cost = done.report.questions["bad"].result.cost
    assert done.stopped == "settled" and 7000 < (cost.high - cost.low) / 2 <= 9000


def test_several_questions_take_a_dict(tmp_path):
    more = '[questions.stars]\nask = "How good?"\nscale = [0, 4]\n'
    study = make_study(tmp_path, more, SETTINGS, second_opinions=True)
    add(study, frame := items(300), judge="gpt", question="bad")
    oracle = Oracle(frame)
    with pytest.raises(InputError, match="must return a dict"):
        study.audit(max_labels=60, labeller=oracle)
    done = study.audit(max_labels=60, labeller=lambda item: {"bad": oracle(item), "stars": 3})
    assert list(done.figures) == [f"{RATE} (bad)", "mean (stars)"] and oracle.calls == 61


def test_items_added_after_the_sample_come_first(tmp_path):
    study, frame = made(tmp_path, n=400)
    label(study, frame, study.sample(100).ids)
    add(study, late := items(400, first=400, seed=3), "late", run="week1", judge="gpt")
    assert study.status().step.command == "sample" and study.status().questions[0].uncovered == 400
    study.audit(max_labels=40, labeller=(oracle := Oracle(frame, late)))
    labelled = study.table().dropna(subset="bad.truth").id
    assert oracle.calls == 40 and labelled.isin(late.id).sum() >= 28


def test_a_margin_takes_spare_labels_unless_the_budget_ends_first(tmp_path):
    study, frame = made(tmp_path / "whole")
    done = study.audit(margin=0.08, labeller=(oracle := Oracle(frame)))
    study, _ = made(tmp_path / "short")
    short = study.audit(margin=0.08, labeller=oracle, max_labels=done.labels - 15)
    figure = short.figures[RATE]
    assert (short.stopped, short.labels, short.exit_code) == ("settled", done.labels - 15, 0)
    assert (figure.high - figure.low) / 2 <= 0.08


def test_each_call_with_a_sheet_is_one_round(tmp_path):
    frame = items(600)
    frame.assign(text=frame.text + " is what the agent said to its user").drop(
        columns="truth"
    ).to_csv(tmp_path / "log.csv", index=False)
    command = ["audit", "log.csv", "--ask", "Is it bad?", "--margin", "0.09", "--sheet", "s.csv"]
    for _ in range(8):
        ended = invoke(tmp_path, *command)
        assert ended.returncode == 0, ended.stderr
        if "is measured" in ended.stdout:
            break
        sheet = pd.read_csv(tmp_path / "s.csv", dtype=str)
        ids = sheet.text.str.extract(r"\b(i\d+)")[0]
        answers = frame.set_index("id").truth[ids].to_numpy()
        sheet.assign(outcome=answers, annotator="ann").to_csv(tmp_path / "s.csv", index=False)
    rate = Study(tmp_path).report().questions["outcome"].result.rate
    assert "is measured" in ended.stdout and (rate.high - rate.low) / 2 <= 0.09


@pytest.mark.parametrize("growth", [3, 50])
def test_looking_after_every_label_keeps_the_risk(growth):
    rng, first = np.random.default_rng(0), 100
    counts = np.arange(1, first * growth + 1)
    looks = repeated_checks.Looks(audited=repeated_checks.Audited(0, first, first * growth, first))
    scores = rng.standard_normal((6000, len(counts)), np.float32).cumsum(axis=1) / np.sqrt(counts)
    passed = repeated_checks.ndtr(-scores[:, first - 1 :].max(axis=1)) < looks.tail
    assert 0.03 < passed.mean() < 0.05


def test_it_asks_before_it_pays_and_judges_only_what_the_goal_needs(tmp_path):
    with Provider(flags) as provider:
        study = make_study(tmp_path, judge_at(provider))
        add(study, frame := items(2500))
        ended = invoke(tmp_path, "audit", "--margin", 0.1, "--sheet", "s.csv")
        assert ended.returncode == 2 and "costs about $" in ended.stderr and "--yes" in ended.stderr
        with pytest.raises(InputError, match="max-spend"):
            study.audit(margin=0.1, labeller=Oracle(frame), max_spend=0.001)
        assert provider.count == 0
        assert study.audit(margin=0.1, labeller=Oracle(frame), max_spend=1).stopped == "settled"
    assert 100 < provider.count < 2000


def test_a_sheet_holds_no_more_tasks_than_max_labels(tmp_path):
    study, _ = made(tmp_path)
    study.sample(80)
    study.audit(max_labels=30, sheet=tmp_path / "s.csv")
    assert len(pd.read_csv(tmp_path / "s.csv")) == 30


def test_far_from_the_goal_a_sheet_is_of_bounded_size_and_mixes_in_the_checks(tmp_path):
    study, frame = made(tmp_path, n=8000, second_opinions=True)
    file, truth, sheets = tmp_path / "s.csv", frame.set_index("id").truth, []
    for name in ("ann", "bob"):
        study.audit(margin=0.014, sheet=file)
        sheet = pd.read_csv(file)
        sheets.append(ids := sheet.text.str.extract(r"\b(i\d+)")[0])
        sheet.assign(bad=truth[ids].to_numpy(), annotator=name).to_csv(file, index=False)
    checks = sheets[1].isin(sheets[0])
    assert len(sheets[0]) == (~checks).sum() == 500 and checks.any()


def test_check_gives_the_verdict_of_an_audit_that_ends_within_a_round(tmp_path):
    study, frame = made(tmp_path, "[check]\nmax_rate = 0.46\n")
    study.sample(200)
    study.audit(max_labels=80, sheet=(file := tmp_path / "s.csv"))
    sheet = pd.read_csv(file)
    answers = frame.set_index("id").truth[sheet.text.str.extract(r"\b(i\d+)")[0]].to_numpy()
    sheet.assign(bad=answers, annotator="ann").to_csv(file, index=False)
    study.pull(file)
    assert study.check().status == "inconclusive"  # a round that is half done has little risk
    done = study.audit(max_labels=80, sheet=file)
    assert (done.verdict, done.exit_code, study.check().status) == ("pass", 0, "pass")


def test_a_pool_is_sampled_in_all_its_runs(tmp_path):
    study, frames = make_study(tmp_path), [items(300, seed=n, first=1000 * n) for n in range(3)]
    frames.append(items(300, rate=0.7, first=9000))
    for number, frame in enumerate(frames):
        add(study, frame, f"w{number}", judge="gpt")
    label(study, frames[2], study.sample(100, run="w2").ids, run="w2")
    assert study.audit(against="w0..w2", labeller=Oracle(*frames)).verdict == "higher"


def test_a_run_labelled_whole_wins_only_with_room_for_the_earlier_looks(tmp_path):
    study, old = make_study(tmp_path), items(100).assign(truth=["yes"] * 30 + ["no"] * 70)
    truth = ["no"] * 10 + ["yes"] * 44 + ["no"] * 46  # 10 fixed and 24 broken: 2.4 standard errors
    add(study, old)
    add(study, new := old.assign(text=old.text + " v2", truth=truth), "v2")
    done = study.audit(against="week1", max_labels=200, labeller=Oracle(old, new))
    assert (done.labels, done.verdict, study.compare().verdict) == (200, "not yet known", "higher")
