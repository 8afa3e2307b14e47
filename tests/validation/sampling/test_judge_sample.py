"""The judge's sample, and labels drawn within it, against their stated chances."""

import numpy as np
import pandas as pd
import pytest

from trueup.validation.sampling.judge_sample import chances_within, draw_judge_sample
from trueup.validation.sampling.systematic import draw
from trueup.validation.table.rounds import Rounds

SIZES = np.repeat([0.5, 3.0], [800, 200])


def ids(turn):
    return pd.Series(np.arange(1000) + 1000 * turn).astype(str)


def test_a_larger_sample_holds_a_smaller_one_whatever_the_order_of_the_items():
    small, large = (draw_judge_sample(ids(0), SIZES, n) for n in (100, 400))
    assert (small.size, large.size) == (100, 400) and large.selected[small.selected].all()
    backward = draw_judge_sample(ids(0)[::-1], SIZES[::-1], 100)
    assert (backward.selected[::-1] == small.selected).all()


@pytest.mark.slow
def test_the_weights_of_two_rounds_in_a_small_sample_add_up_to_each_kind_of_item():
    need, totals = np.tile([1.0, 4.0], 500), []
    kinds = 2 * (SIZES > 1) + (need > 1)
    for turn in range(600):
        rng, rounds = np.random.default_rng(turn), Rounds.none(1000)
        sample = draw_judge_sample(ids(turn), SIZES, 200)
        for n in (60, 40):
            rows, within, inclusion = chances_within(sample, rounds, [(1, need)], n)
            rounds = rounds.add(inclusion, rows[draw(within, rng)])
        totals.append(np.bincount(kinds, rounds.weigh(rounds.number > 0)[0]))
    assert np.mean(totals, axis=0) == pytest.approx(np.bincount(kinds), rel=0.02)
