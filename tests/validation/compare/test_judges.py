import numpy as np
import pandas as pd
import pytest
from support.frames import counted, holds, simulated, width

import trueup
from trueup import InputError

COSTS = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}


@pytest.fixture
def frame():
    """`keen` misses nothing and raises 160 false alarms; `shy` misses the 60 cheapest of 200."""
    groups = (140, 1, 1, 1, 50), (60, 1, 1, 0, 1), (160, 0, 1, 0, 10), (640, 0, 0, 0, 10)
    return counted("human keen shy stakes", *groups)


def rank(frame, judges=("keen", "shy"), **options):
    return trueup.compare(frame, judges=judges, human="human", **options)


def versus(ranking):
    return next(judge.versus for judge in ranking.judges if judge.versus)


@pytest.mark.parametrize(
    ("matters", "first", "difference"),
    [
        ("missed", "keen", -0.3),
        ("false-alarms", "shy", 0.2),
        ("cost", "shy", 60 - 1600),
        (None, "keen", -0.05),
    ],
)
def test_the_ranking_follows_what_matters(frame, matters, first, difference):
    ranking = rank(frame, matters=matters, costs=COSTS)
    assert ranking.judges[0].name == first and f"{first} comes first" in " ".join(
        str(ranking).split()
    )
    assert versus(ranking).difference.value == pytest.approx(difference)
    assert versus(ranking).verdict == ("better" if first == "shy" else "worse")


def test_each_judge_has_the_figures_of_validate(frame):
    for judge in rank(frame, costs=COSTS).judges:
        alone = trueup.validate(frame, judge=judge.name, human="human", costs=COSTS)
        assert (judge.tpr, judge.tnr) == (alone.tpr, alone.tnr)
        assert judge.labels_saved.value == pytest.approx(frame.human.corr(frame[judge.name]) ** 2)
        assert judge.misjudged_per_1000.value == pytest.approx(
            {"keen": 1600, "shy": 60}[judge.name]
        )


def test_pairing_tells_apart_judges_whose_own_intervals_overlap():
    frame = counted("human a b", (300, 1, 1, 1), (20, 1, 0, 1), (280, 1, 0, 0), (400, 0, 0, 0))
    ranking = rank(frame, ["a", "b"], matters="missed")
    b, a = ranking.judges
    assert b.tpr.low < a.tpr.high and b.versus.verdict == "better"
    assert width(b.versus.tpr) == pytest.approx(3.92 * np.sqrt(20) / 600, rel=0.2)


def test_a_trial_judge_is_measured_with_the_labels_weights():
    frame = simulated(6000, 0.1, 0.05, labels=0).drop(columns="human")
    frame = trueup.sample(frame, 600, judge="judge")
    frame["human"] = frame.truth.where(frame.selected)
    frame["new"] = frame.human
    ranking = rank(frame, ["judge", "new"], matters="false-alarms")
    new = ranking.judges[0]
    assert (new.name, new.trial, new.unjudged) == ("new", True, 0) and "on trial" in str(ranking)
    # Flagged items are sampled far more often, so plain counts would overstate the gain.
    assert holds(new.versus.tnr, 0.05) and not holds(
        new.versus.tnr, frame.judge[frame.human == 0].mean()
    )


def test_agreeing_on_every_label_does_not_make_a_trial_judge_the_same():
    frame = simulated(labels=100)
    twins = rank(frame.assign(twin=frame.judge), ["judge", "twin"], sampling="random")
    tried = frame.assign(twin=frame.judge.where(frame.human.notna()))
    trial = versus(rank(tried, ["judge", "twin"], sampling="random"))
    assert versus(twins).verdict == "same"
    assert trial.verdict == "not yet known" and trial.tpr.low < -0.03 and trial.tpr.high > 0.03


def test_an_unjudged_item_is_neither_right_nor_wrong(frame):
    frame.loc[frame.stakes == 1, "shy"] = np.nan
    ranking = rank(frame, matters="missed")
    assert (versus(ranking).tpr.value, versus(ranking).labels) == (0, 940)
    assert "Unjudged: 60 by shy" in str(ranking)


def test_a_balanced_set_ranks_by_accuracy_but_not_by_cost(frame):
    assert versus(rank(frame, sampling="by-truth")).tpr.value == pytest.approx(-0.3)
    with pytest.raises(InputError, match="not chosen by truth"):
        rank(frame, sampling="by-truth", costs=COSTS, matters="cost")


def test_without_labels_nothing_comes_first(frame):
    ranking = rank(frame.assign(human=None), costs=COSTS)
    assert "cannot be ranked" in str(ranking) and "<svg" in ranking.to_html()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"matters": "mised"}, "missed"),
        ({"matters": "cost"}, "give `costs`"),
        ({"judges": ["keen"]}, "two or more judges"),
        ({"judges": ["keen", "shi"]}, "no column 'shi'"),
        ({"better": "lower"}, "is for runs"),
    ],
)
def test_bad_requests_are_explained(frame, options, message):
    with pytest.raises(InputError, match=message):
        rank(frame, **options)


@pytest.mark.slow
@pytest.mark.parametrize("size", [5, 25])
def test_a_trial_on_clusters_is_covered_and_still_tells_something(size):
    rng, held, widths = np.random.default_rng(size), [], []
    for seed in range(60):
        # A cluster's items share their truth and both verdicts. The new judge mends 40% of misses.
        truth, luck, mended = rng.random((3, 2000 // size)).repeat(size, axis=1)
        truth = truth < 0.5
        old = np.where(truth, luck < 0.7, luck < 0.1)
        frame = pd.DataFrame({"old": old, "group": np.arange(2000) // size})
        frame = trueup.sample(frame, 200, judge="old", cluster="group", seed=seed)
        for name, values in (("human", truth), ("new", old | (truth & (mended < 0.4)))):
            frame[name] = pd.Series(values, dtype=float).where(frame.selected)
        gain = versus(rank(frame, ("old", "new"), cluster="group", matters="missed")).tpr
        held.append(holds(gain, 0.3 * 0.4))
        widths.append(width(gain))
    assert np.mean(held) >= 0.92 and np.median(widths) < 0.35
