"""One budget over several runs."""

import numpy as np
import pandas as pd
import pytest
from support.studies import items

import trueup
from trueup.validation.sampling.shares import shared_clocks
from trueup.validation.sampling.systematic import draw, inclusions

OPTIONS = {"judge": "gpt", "positive": "yes", "by": "system"}


def systems(rates, size=2000):
    own = (
        items(size, rate=r, tpr=0.85, seed=s).assign(system=f"s{s}") for s, r in enumerate(rates)
    )
    return pd.concat(own)


def filled(frame):
    return frame.assign(human=frame.truth.where(frame.selected))


def test_clocks_leave_every_inclusion_exact():
    rng, repeats = np.random.default_rng(0), 4000
    chances = inclusions(np.array([1, 5, 2, 40, 9, 1, 1, 7, 3, 3, 8, 4.0]), 5)
    drawn = [draw(chances, rng, rng.standard_exponential(12)) for _ in range(repeats)]
    assert {len(set(each)) for each in drawn} == {5}
    found = np.bincount(np.concatenate(drawn)) / repeats
    assert (abs(found - chances) <= 4 * np.sqrt(chances * (1 - chances) / repeats)).all()


def test_clocks_are_shared_by_input_and_new_each_round():
    inputs = {"a": pd.Index(["x", "y", "y"]), "b": pd.Index(["y", "z", "x"])}
    a, b = shared_clocks(inputs, [0, 0], 0)
    assert (a.iloc[0], a.iloc[1]) == (b["x"], b["y"]) and a.is_unique
    assert not set(a) & set(shared_clocks(inputs, [1, 0], 0)[0])


def test_the_first_round_is_even_exact_and_favours_the_same_inputs():
    frame = systems([0.3, 0.3, 0.3]).sample(frac=1, random_state=0)
    drawn = trueup.sample(frame, 301, **OPTIONS)
    assert drawn[frame.columns].equals(frame)
    chosen = drawn[drawn.selected]
    assert sorted(chosen.system.value_counts()) == [100, 100, 101]
    assert sorted(drawn.groupby("system").inclusion.sum().round(6)) == [100, 100, 101]
    first, second = (set(chosen.id[chosen.system == name]) for name in ("s0", "s1"))
    assert len(first & second) > 25  # about 6 by chance


def test_later_rounds_go_to_the_close_pair():
    first = filled(trueup.sample(systems([0.2, 0.26, 0.9]), 240, **OPTIONS))
    second = trueup.sample(first, 300, human="human", **OPTIONS)
    counts = second.system[second.sample_round.eq(2).fillna(False)].value_counts()
    assert counts.sum() == 300 and 0 < counts["s2"] < 20 and counts[["s0", "s1"]].min() > 80


def test_a_small_run_passes_its_share_on_and_a_small_budget_leaves_runs_out():
    frame = pd.concat([systems([0.3], 10).assign(system="small"), systems([0.3, 0.4], 100)])
    drawn = trueup.sample(frame, 70, **OPTIONS)
    assert drawn.groupby("system").selected.sum().to_dict() == {"s0": 30, "s1": 30, "small": 10}
    few = trueup.sample(frame, 2, **OPTIONS)
    assert few.selected.dtype == bool and trueup.sample(few, 4, **OPTIONS).selected.sum() == 6
    with pytest.raises(trueup.InputError, match="every item is in the sample"):
        trueup.sample(trueup.sample(frame, 999, **OPTIONS), 1, **OPTIONS)
