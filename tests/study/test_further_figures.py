"""A figure in the engine's table, and the all-or-any shares, reach every command on runs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.studies import SETTINGS, add, edit, invoke, items, label, make_study

from trueup import InputError
from trueup.validation.engine.figures import share_of
from trueup.validation.engine.outcomes import Outcome

CLUSTERED = SETTINGS.replace("[items]", '[items]\ncluster = "task"')
SECOND = '[questions.long]\nask = "Is it long?"\nanswers = ["yes", "no"]\npositive = "yes"\n'


def two_weeks(folder, more, settings=SETTINGS, **options):
    study = make_study(folder, more, settings)
    for n, rate in enumerate((0.2, 0.6)):
        frame = items(600, rate=rate, seed=n, first=600 * n)
        frame["task"] = [f"t{n}-{i // 2}" for i in range(600)]
        add(study, frame.drop(columns="truth"), f"w{n}", judge="gpt")
        label(study, frame, study.sample(200, **options).ids)
    return study


def test_a_figure_added_to_the_table_appears_everywhere(tmp_path, monkeypatch):
    fine = replace(share_of("fine", "share that is fine", lambda a: a.negative), alarms=True)
    usual = Outcome.figures
    monkeypatch.setattr(Outcome, "figures", lambda *given: [*usual(*given), fine])
    study = two_weeks(
        tmp_path, '[check]\nbaseline = "w0"\nfigures.fine = {min = 0.1, max_fall = 0.1}'
    )
    compared, history, check = study.compare(), study.history(window=2), study.check()
    ranked = study.compare(rank=True, on="fine", better="higher")
    assert compared.difference.figures["fine"].value == pytest.approx(-compared.rate.value)
    assert [rank.name for rank in ranked.ranks] == ["w0", "w1"]
    own = history.questions["bad"]
    for row in (*own.entries, *own.windows):
        assert row.figures["fine"].value == pytest.approx(1 - row.rate.value)
    assert ("fine", "lower") in [(alarm.figure, alarm.verdict) for alarm in own.alarms]
    assert [(g.key, g.status) for g in check.gates] == [("min", "pass"), ("max_fall", "fail")]
    for result in (compared, ranked, history, check):
        assert "Share that is fine" in str(result)


def test_a_gate_on_whole_clusters(tmp_path):
    study = two_weeks(
        tmp_path, "[check.figures]\nall_per_cluster.max = 0.6", CLUSTERED, whole_clusters=True
    )
    (gate,) = study.check().gates
    assert gate.status == "pass"
    assert gate.estimate == study.report(html=None).questions["bad"].result.per_cluster.all
    edit(study, "0.6", f"{gate.estimate.value + 0.03:.2f}")
    found = study.check()
    assert found.exit_code == 3 and found.next[0].endswith("--run w1 --whole-clusters")


@pytest.mark.parametrize(
    ("bounds", "code", "message"),
    [
        ("all_per_cluster.min = 0", 3, "sampled whole"),
        ("all_per_clustr.min = 0", 2, "Did you mean 'all_per_cluster'"),
        ("all_per_cluster.min = 50", 2, "Write 5% as 0.05"),
        ("all_per_cluster.most = 0.5", 2, "unknown key 'most'"),
        ("all_per_cluster.max_fall = 0.1", 2, "needs a run to compare with"),
    ],
)
def test_a_gate_that_cannot_be_measured_never_passes(tmp_path, bounds, code, message):
    two_weeks(tmp_path, "", CLUSTERED)
    (tmp_path / "trueup.toml").write_text(f"{CLUSTERED}[check.figures]\n{bounds}")
    ended = invoke(tmp_path, "check")
    assert ended.returncode == code and message in " ".join((ended.stdout + ended.stderr).split())


def test_all_of_several_questions(tmp_path):
    gate = '[check]\nbaseline = "w0"\nfigures.all_per_item.max_rise = 0.05'
    study, truths = make_study(tmp_path, SECOND + gate), []
    for n, rate in enumerate((0.3, 0.7)):
        bad, long = (items(300, rate=rate, seed=2 * n + q, first=300 * n) for q in (0, 1))
        frame = bad.assign(long_gpt=long.gpt, long_truth=long.truth)
        study.add(frame, run=f"w{n}", question="bad", judge="gpt", human="truth")
        study.add(frame, run=f"w{n}", question="long", judge="long_gpt", human="long_truth")
        truths.append(((bad.truth == "yes") & (long.truth == "yes")).mean())
    rise = pytest.approx(truths[1] - truths[0])
    compared, history, (gate,) = study.compare(), study.history(), study.check().gates
    assert compared.together[0].figures["all_per_item"].value == rise
    assert [e.figures["all_per_item"].value for e in history.together] == pytest.approx(truths)
    assert (gate.status, gate.estimate.value) == ("fail", rise)
    assert study.compare(on="all_per_item", better="lower").verdict == "worse"
    assert study.compare(rank=True, on="any_per_item", better="higher").ranks[0].name == "w1"
    for result in (compared, history):
        assert "Share of items with every question positive" in result.to_html()
    with pytest.raises(InputError, match="no figure 'rate'"):
        study.compare(on="rate")


def test_in_a_large_ranking_unchanged_items_cancel_between_close_runs(tmp_path):
    """r1 differs from r0 on 10 items. The others share only a fifth of their items."""
    frames = []
    for n in range(11):
        frame = items(200, seed=n).assign(run=f"r{n}")
        frame["text"] += f" {n}"
        if n:
            same = np.arange(200) < (190 if n == 1 else 40)
            frame.loc[same, ["text", "gpt", "truth"]] = frames[0]
        frames.append(frame)
    study = make_study(tmp_path)
    study.add(pd.concat(frames), runs_by="run", judge="gpt", human="truth")
    rates = {frame.run[0]: (frame.truth == "yes").mean() for frame in frames}
    pairs = study.compare(rank=True, better="lower").pairs
    for pair in pairs:
        assert pair.rate.value == pytest.approx(rates[pair.name] - rates[pair.baseline], abs=1e-9)
    (close,) = (pair.rate for pair in pairs if {pair.name, pair.baseline} == {"r0", "r1"})
    alone = study.compare("r0", "r1").rate
    assert close.high - close.low == pytest.approx(alone.high - alone.low, rel=0.15)
