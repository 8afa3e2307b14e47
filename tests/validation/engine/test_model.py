import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from trueup import InputError
from trueup.validation.engine import model

SIZE = 3_000
ROWS = np.arange(300)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    score = rng.normal(size=SIZE).round(2)
    segment = rng.choice(["north", "south", "east"], SIZE)
    chance = expit(2 * score + 2.5 * (segment == "south") - 1)
    human = rng.random(SIZE) < chance
    judge = human ^ (rng.random(SIZE) < 0.2)
    columns = {"score": score, "segment": segment, "chance": chance, "human": human}
    return pd.DataFrame(columns | {"judge": judge, "coin": rng.random(SIZE) < 0.5})


def features(frame, *evidence, judge="judge"):
    return model.encode(frame, evidence, frame[judge].to_numpy(int), frame[judge].to_numpy())


def predicted(frame, *evidence, judge="judge", rows=ROWS, **options):
    truths = frame.human.to_numpy()[rows]
    return model.predict(features(frame, *evidence, judge=judge), rows, truths, **options)


def brier(frame, chances):
    return ((frame.human - chances) ** 2)[len(ROWS) :].mean()


def test_without_evidence_each_verdict_gets_its_share_of_positives(frame):
    shares = frame.judge.map(frame.iloc[ROWS].groupby("judge").human.mean())
    assert predicted(frame)[300:] == pytest.approx(shares[300:], abs=0.005)


def test_an_inverted_judge_predicts_as_well_as_the_judge(frame):
    inverted = frame.assign(judge=~frame.judge)
    assert predicted(inverted, "score") == pytest.approx(predicted(frame, "score"))


def test_evidence_comes_near_the_true_chance_even_with_a_useless_judge(frame):
    chances = predicted(frame, "score", "segment", judge="coin")
    assert brier(frame, chances) < 1.06 * brier(frame, frame.chance)


def test_useless_evidence_costs_little(frame):
    rng = np.random.default_rng(1)
    noise = {f"x{k}": rng.normal(size=SIZE) for k in range(6)}
    noise["id"] = [f"item {k}" for k in range(SIZE)]
    noise["group"] = [f"g{k}" for k in rng.integers(100, size=SIZE)]
    chances = predicted(frame.assign(**noise), *noise)
    assert brier(frame, chances) < 1.05 * brier(frame, predicted(frame))


def test_the_evidence_is_turned_toward_the_truth_with_no_label(frame):
    leaning = model.leaning(features(frame.assign(score=-frame.score), "score", "segment"))
    assert np.corrcoef(leaning, frame.chance)[0, 1] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 4])
def test_a_labelled_row_is_predicted_as_if_its_cluster_had_no_label(frame, size):
    rows = np.arange(80)
    clusters = rows // size
    held = predicted(frame, "score", "segment", rows=rows, clusters=clusters if size > 1 else None)
    refits = [predicted(frame, "score", "segment", rows=rows[clusters != c]) for c in clusters]
    exact = np.array([refit[row] for row, refit in enumerate(refits)])
    inside = predicted(pd.concat([frame, frame]), "score", "segment", rows=rows)[SIZE + rows]
    assert np.abs(held[rows] - exact).mean() < 0.1 * np.abs(inside - exact).mean()


def test_labels_shared_within_a_cluster_do_not_leak():
    rng = np.random.default_rng(2)
    group = np.arange(SIZE) % 30
    frame = pd.DataFrame({"group": [f"g{k}" for k in group], "judge": rng.random(SIZE) < 0.5})
    frame["human"] = group % 2 == 0
    errors = [
        ((frame.human - predicted(frame, "group", clusters=clusters))[ROWS] ** 2).mean()
        for clusters in (None, group[ROWS])
    ]
    assert errors[0] < 0.1 < 0.2 < errors[1]


def test_several_indicators_at_once_match_each_alone(frame):
    truths = frame[["human", "coin"]].to_numpy()[ROWS]
    both = model.predict(features(frame, "score"), ROWS, truths)
    assert both.shape == (SIZE, 2)
    assert both[:, 0] == pytest.approx(predicted(frame, "score"))


@pytest.mark.parametrize(("truths", "chance"), [([], 0.5), ([0, 0, 0], 0), ([1, 1], 1)])
def test_no_labels_or_unanimous_ones_give_a_constant(frame, truths, chance):
    chances = model.predict(features(frame, "score"), np.arange(len(truths)), np.array(truths))
    assert (chances == chance).all()


def test_spelling_and_units_do_not_matter(frame):
    saved = frame.assign(
        score=[f"{100 * value:.1f}".replace(".", ",") for value in frame.score],
        segment=frame.segment.mask(frame.coin, " " + frame.segment.str.upper()),
        coin=frame.coin.map({True: "TRUE", False: "false"}),
    )
    evidence = ("score", "segment", "coin")
    assert predicted(saved, *evidence) == pytest.approx(predicted(frame, *evidence))


def test_an_empty_cell_is_evidence_too(frame):
    gaps = frame.assign(score=frame.score.mask(frame.human))
    assert brier(frame, predicted(gaps, "score", judge="coin")) < 0.05


@pytest.mark.parametrize(
    "odd",
    [
        np.full(SIZE, np.nan),
        np.ones(SIZE),
        [None] * SIZE,
        np.resize([np.inf, -np.inf, 1e308, 0], SIZE),
        pd.array(np.resize([1, None, 3], SIZE), dtype="Int64"),
        pd.Categorical(np.resize(["a", "b", None], SIZE), categories=["b", "a", "unused"]),
        pd.date_range("2026-01-01", periods=SIZE, freq="h"),
        np.resize(np.array([1, "two", 3.5, None, ""], dtype=object), SIZE),
    ],
)
def test_odd_columns_do_no_harm(frame, odd):
    chances = predicted(frame.assign(odd=odd), "odd")
    assert brier(frame, chances) < 1.04 * brier(frame, predicted(frame))


def test_bad_evidence_is_named(frame):
    with pytest.raises(InputError, match="Did you mean 'score'"):
        features(frame, "scor")
    with pytest.raises(InputError, match="'tags' holds lists"):
        features(frame.assign(tags=[["a"]] * SIZE), "tags")
