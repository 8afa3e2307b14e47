"""Ratings from votes between pairs, on frames."""

from dataclasses import astuple
from math import isnan, log10

import numpy as np
import pandas as pd
import pytest
from support.theory import Population, assert_matches
from support.votes import COLUMNS, STRENGTHS, elo, votes

import trueup
from trueup import InputError


def ranked(frame, labels=None, **options):
    if labels is not None:
        frame = frame.assign(human=frame.truth.where(np.arange(len(frame)) < labels))
        options["sampling"] = "random"
    return trueup.compare(frame, rank=True, **COLUMNS | options)


def named(found):
    return {rank.name: rank for rank in found.ranks}


def games(*counts):
    rows = [(a, b, answer) for a, b, answer, count in counts for _ in range(count)]
    frame = pd.DataFrame(rows, columns=["left", "right", "truth"])
    return frame.assign(judge=frame.truth, human=frame.truth)


def test_two_systems_differ_by_the_log_odds_with_a_tie_as_half_a_win():
    found = ranked(games(("x", "y", "A", 500), ("y", "x", "tie", 200), ("x", "y", "B", 100)))
    x, y = found.ranks
    assert (x.name, x.win_rate.value, y.win_rate.value) == ("x", 0.75, 0.25)
    assert x.rating.value - y.rating.value == pytest.approx(400 * log10(3), abs=0.1)
    assert x.rating.value + y.rating.value == pytest.approx(2000)
    gap, rate = found.pairs[0].rating, x.win_rate
    assert gap.low == pytest.approx(400 * log10(rate.low / (1 - rate.low)), abs=1)


@pytest.mark.slow
@pytest.mark.parametrize("most_direct", [10, 0])
def test_intervals_match_theory(monkeypatch, most_direct):
    monkeypatch.setattr("trueup.validation.engine.ratings.MOST_DIRECT", most_direct)
    signs = np.array([[1, -1, 0], [0, 1, -1], [-1, 0, 1]])
    people = Population(
        pair={0: 0.5, 1: 0.3, 2: 0.2},
        judge=lambda row: {1: (first := (0.7, 0.6, 0.2)[row["pair"]]), 0: 1 - first},
        truth=lambda row: {row["judge"]: 0.7, 0.5: 0.2, 1 - row["judge"]: 0.1},
    )

    def rating(contrast):
        def figure(E):
            sizes, wins = ([E(f"(pair == {i}) * {x}") for i in range(3)] for x in ("1", "truth"))
            theta = np.zeros(3)
            for _ in range(200):
                theta += 2 * signs.T @ (wins - sizes / (1 + np.exp(-signs @ theta)))
            return contrast @ theta * 400 / np.log(10)

        return people.theory(figure, frame)

    frame = people.labelled()
    words = {1: "A", 0.5: "tie", 0: "B"}
    table = pd.DataFrame({"judge": frame.judge.map(words), "human": frame.truth.map(words)})
    table = table.assign(left=frame.pair, right=(frame.pair + 1) % 3)
    found = ranked(table, sampling="random")
    for rank in found.ranks:
        own = rank.rating
        centred = type(own)(own.value - 1000, own.low - 1000, own.high - 1000)
        assert_matches(centred, rating(np.eye(3)[int(rank.name)]))
    for pair in found.pairs:
        assert_matches(
            pair.rating, rating(np.eye(3)[int(pair.name)] - np.eye(3)[int(pair.baseline)])
        )

    def wins(E):
        return E("(pair == 0) * truth + (pair == 2) * (1 - truth)") / E("pair != 1")

    assert_matches(named(found)["0"].win_rate, people.theory(wins, frame))


@pytest.mark.slow
def test_few_labels_cover_the_ratings_although_the_judge_has_a_favourite():
    covered = [
        rank.rating.low <= elo()[rank.name] <= rank.rating.high
        for seed in range(60)
        for rank in ranked(votes(600, seed=seed), 60).ranks
    ]
    assert 0.92 <= np.mean(covered) < 1


def test_votes_that_do_not_apply_count_as_if_left_out():
    frame = votes(4000)
    void = (np.arange(4000) % 3 == 0) | (
        ((frame.left == "dee") | (frame.right == "dee")) & (frame.index % 3 == 1)
    )
    marked = ranked(frame.assign(human=frame.truth.mask(void, "not applicable")))
    for own, other in zip(
        marked.ranks, ranked(frame[~void].eval("human = truth")).ranks, strict=True
    ):
        assert own.win_rate.value == pytest.approx(other.win_rate.value)
        assert astuple(own.rating) == pytest.approx(astuple(other.rating), abs=4)


def test_a_system_that_wins_every_vote_is_first():
    found = ranked(games(("x", "y", "A", 40), ("z", "x", "B", 40), ("y", "z", "A", 40)))
    assert [(r.name, r.low, r.high) for r in found.ranks] == [("x", 1, 1), ("y", 2, 2), ("z", 3, 3)]
    assert 300 < found.pairs[0].rating.low < 600  # 40 of 40 allows a win rate of 93%


def test_systems_that_no_comparison_connects_are_not_ordered():
    other = votes(300, {"y": 1.5, "z": 0})
    found = ranked(pd.concat([votes(), other], ignore_index=True).eval("human = truth"))
    y, ada = named(found)["y"], named(found)["ada"]
    assert isnan(y.rating.value) and y.win_rate.low > 0.7
    assert (y.low, y.high, ada.low, ada.high) == (1, 5, 1, 3)
    assert "comparisons do not connect" in found.notes[0] and "y, z" in found.notes[0]
    assert "Add pairs" in str(found) and "inf" not in found.to_json().lower()


def test_a_system_with_no_label_is_not_rated_on_the_judges_word():
    frame = votes()
    frame["plays"] = (frame.left == "dee") | (frame.right == "dee")
    frame = trueup.sample(frame, 200, judge="judge", systems=COLUMNS["systems"])
    frame["human"] = frame.truth.mask(frame.plays, "skipped").where(frame.selected)
    found = ranked(frame)
    dee = named(found)["dee"]
    assert isnan(dee.rating.value) and (dee.low, dee.high) == (1, 4)
    assert "labelled comparisons do not connect" in found.notes[0]
    assert "cannot be ranked yet" in str(ranked(votes(), 0))


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (["model_a", "model_b", "tie (both bad)"], {}),
        ([1, 2, "draw"], {}),
        (["left", "right", "same"], {}),
        (["A", "B", "tie"], {"answers": ["B", "tie", "A"], "positive": "B"}),
        (["new", "control", "tie"], {"answers": ["new", "control", "tie"]}),
    ],
)
def test_answers_choose_their_side_in_any_spelling_and_order(words, options):
    frame = votes(400).eval("human = truth")
    spelled = frame.replace(dict(zip(["A", "B", "tie"], map(str, words), strict=True)))
    assert [r.rating.value for r in ranked(spelled, **options).ranks] == pytest.approx(
        [r.rating.value for r in ranked(frame).ranks]
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"A": "0", "B": "1"}, {}, "not clear which of the answers"),
        ({"bob": None}, {}, "empty. Name the system"),
        (dict.fromkeys(STRENGTHS, "one"), {}, "between 2 and 100 systems"),
        ({}, {"systems": "left"}, "two columns"),
        ({}, {"systems": ["left", "rigth"]}, "right"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(InputError, match=message):
        ranked(votes(100).replace(change), 50, **options)


def test_later_rounds_go_to_the_close_pair():
    frame = votes(6000, {"a": 3, "b": 0.1, "c": 0, "d": -3}).assign(human=None)
    shares = []
    for _ in range(2):
        frame = trueup.sample(frame, 300, **COLUMNS)
        new = frame[frame.selected & frame.human.isna()]
        shares.append((new.left.isin(["b", "c"]) & new.right.isin(["b", "c"])).mean())
        frame["human"] = frame.truth.where(frame.selected)
    assert shares[1] > 1.8 * max(shares[0], 1 / 6)


def test_segments_and_the_ranking_give_the_same_figures():
    frame = votes().assign(half=lambda f: f.index % 2)
    frame["human"] = frame.truth.where(frame.index < 400)
    result = trueup.validate(frame, by="half", sampling="random", **COLUMNS)
    for name, rank in named(ranked(frame, sampling="random")).items():
        own = result.figures[f"rating:{name}"]
        assert (own.value, own.low) == (rank.rating.value, rank.rating.low)
        for half in (each.figures[f"rating:{name}"] for each in result.segments):
            assert half.high - half.low > own.high - own.low and half.low < own.value < half.high


@pytest.mark.slow
def test_the_labels_that_a_ranking_asks_for_settle_about_that_many_pairs():
    promised = settled = 0
    for seed in range(8):
        frame = votes(8000, {f"s{i}": 0.3 * i for i in range(5)}, seed).assign(human=None)
        frame = trueup.sample(frame, 200, **COLUMNS)
        before = ranked(frame := frame.assign(human=frame.truth.where(frame.selected)))
        frame = trueup.sample(frame, before.labels_needed, **COLUMNS)
        after = ranked(frame.assign(human=frame.truth.where(frame.selected)))
        promised += sum(0 < (p.labels_needed or 0) <= before.labels_needed for p in before.pairs)
        for sign, found in ((1, after), (-1, before)):
            settled += sign * sum(pair.verdict == "better" for pair in found.pairs)
    # The forecast is for an 80% chance on each pair, and pairs that it leaves out may settle too.
    assert promised <= settled <= 2 * promised
