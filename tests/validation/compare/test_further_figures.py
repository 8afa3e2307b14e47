"""Figures that have no field: each answer's share, all-or-any shares, and any that is added."""

import numpy as np
import pandas as pd
import pytest

import trueup
from trueup import InputError

TONES = {"judge": "judge", "human": "human", "positive": "rude"}
TASKS = {"judge": "judge", "human": "human", "cluster": "task"}


def tones(seed, curt, size=600):
    rng = np.random.default_rng(seed)
    truth = rng.choice(["rude", "curt", "kind"], size, p=[0.2, curt, 0.8 - curt])
    judge = np.where(rng.random(size) < 0.9, truth, "kind")
    return pd.DataFrame({"id": range(size), "text": f"v{seed}", "judge": judge, "human": truth})


def tasks(rng, met, count=400):
    """Three requirements a task, each met with this chance."""
    truth = rng.random(3 * count) < met
    judge = truth ^ (rng.random(3 * count) < 0.08)
    return pd.DataFrame({"task": np.arange(3 * count) // 3, "judge": judge * 1, "human": truth * 1})


def sampled(frame, seed, labels=240):
    drawn = trueup.sample(
        frame.drop(columns="human"),
        labels,
        judge="judge",
        cluster="task",
        whole_clusters=True,
        seed=seed,
    )
    return drawn.assign(human=frame.human.where(drawn.selected))


def test_a_verdict_and_a_ranking_can_rest_on_an_answers_share():
    runs = {"a": tones(0, 0.1), "b": tones(1, 0.4), "c": tones(2, 0.25)}
    assert trueup.compare(runs["a"], runs["b"], better="lower", **TONES).verdict == "not yet known"
    found = trueup.compare(runs["a"], runs["b"], on="share:curt", **TONES)
    truths = [(runs[name].human == "curt").mean() for name in "ab"]
    assert (found.on, found.verdict) == ("share:curt", "higher")
    assert found.difference.figures["share:curt"].value == pytest.approx(truths[1] - truths[0])
    assert 'higher share of "curt"' in str(found) and "<svg" in found.to_html()
    ranked = trueup.compare(runs, rank=True, on="share:curt", better="lower", **TONES)
    assert [(r.name, r.low, r.high) for r in ranked.ranks] == [
        ("a", 1, 1),
        ("c", 2, 2),
        ("b", 3, 3),
    ]
    assert 'Share of "curt": lower is better' in str(ranked)
    with pytest.raises(InputError, match="Did you mean 'share:curt'"):
        trueup.compare(runs, on="share:kurt", **TONES)


def test_unchanged_items_cancel_in_an_answers_share():
    old = tones(0, 0.3)
    new = old.copy()
    new.loc[:29, ["text", "judge", "human"]] = "changed", "kind", "kind"
    found = trueup.compare(old, new, show="text", **TONES).difference.figures["share:curt"]
    assert found.value == pytest.approx(-(old.human[:30] == "curt").sum() / 600)
    assert found.high - found.low < 0.03  # two independent runs would give 0.1


def test_all_or_any_shares_are_those_of_each_runs_own_report():
    rng = np.random.default_rng(0)
    runs = [sampled(tasks(rng, met), seed) for seed, met in enumerate((0.7, 0.9))]
    found = trueup.compare(*runs, on="all_per_cluster", better="higher", **TASKS)
    entries = trueup.history(runs, **TASKS).questions["human"].entries
    for frame, side, entry in zip(runs, found.sides, entries, strict=True):
        own = trueup.validate(frame, **TASKS).per_cluster
        for row in (side, entry):
            for name, share in (("all_per_cluster", own.all), ("any_per_cluster", own.any)):
                figure = row.figures[name]
                assert (figure.value, figure.low, figure.high) == tuple(vars(share).values())
    assert found.verdict == "better"


def test_a_difference_in_all_is_paired_by_cluster_as_theory_says():
    rng = np.random.default_rng(1)
    old = tasks(rng, 0.8, 1500)
    new = old.assign(human=np.where(rng.random(len(old)) < 0.15, 1 - old.human, old.human))
    gaps = new.groupby("task").human.min() - old.groupby("task").human.min()
    found = trueup.compare(old, new, **TASKS).difference.figures["all_per_cluster"]
    assert found.value == pytest.approx(gaps.mean())
    assert found.high - found.low == pytest.approx(2 * 1.96 * gaps.sem(), rel=0.1)


@pytest.mark.slow
def test_a_difference_in_all_covers_the_truth_from_sampled_clusters():
    found = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        runs = [sampled(tasks(rng, met), 2 * seed + n) for n, met in enumerate((0.7, 0.8))]
        found.append(trueup.compare(*runs, **TASKS).difference.figures["all_per_cluster"])
    assert sum(each.low <= 0.8**3 - 0.7**3 <= each.high for each in found) >= 54
    half = np.mean([each.high - each.low for each in found]) / 2
    assert 1.7 < half / np.std([each.value for each in found]) < 2.8


def test_clusters_that_were_not_drawn_whole_give_no_share_to_compare_on():
    frame = tasks(np.random.default_rng(0), 0.7)
    drawn = trueup.sample(frame.drop(columns="human"), 100, judge="judge")
    drawn["human"] = frame.human.where(drawn.selected)
    assert not trueup.compare(frame, drawn, **TASKS).difference.figures
    with pytest.raises(InputError, match="'b' has no figure.*--whole-clusters"):
        trueup.compare(frame, drawn, on="all_per_cluster", **TASKS)
