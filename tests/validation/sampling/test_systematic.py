import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.validation.sampling.systematic import draw, inclusions, line_up


@pytest.mark.slow
@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([0, 1e-6, 1, 1, 2, 1e9]) | st.floats(0.01, 100), min_size=1),
    st.integers(1, 12),
)
def test_exactly_n_distinct_items_in_proportion_to_need(need, n):
    need = np.array(need, float)
    chances = inclusions(need, n)
    drawn = draw(chances, np.random.default_rng(n))
    assert len(set(drawn)) == len(drawn) == min(n, np.count_nonzero(need))
    assert chances.sum() == pytest.approx(len(drawn))
    assert set(np.flatnonzero(chances == 1)) <= set(drawn) <= set(np.flatnonzero(need))
    free = (chances > 0) & (chances < 1)
    if free.any():
        scales = chances[free] / need[free]
        assert scales == pytest.approx(scales[0])
        assert (need[chances == 1] * scales[0] > 0.999).all()


@pytest.mark.slow
def test_each_item_is_drawn_as_often_as_its_inclusion_says():
    chances = np.array([0.7, 0.6, 1, 0.05, 0.9, 0.95, 0.3, 0.5, 0.25, 0.75, 1])
    rng, repeats = np.random.default_rng(0), 8_000
    counts = np.bincount(np.concatenate([draw(chances, rng) for _ in range(repeats)]))
    assert (
        np.abs(counts / repeats - chances) <= 3.5 * np.sqrt(chances * (1 - chances) / repeats)
    ).all()


def test_a_pattern_in_step_with_the_draws_adds_no_noise():
    truth = np.arange(400) % 10 < 5
    rng = np.random.default_rng(0)
    means = [truth[draw(np.full(400, 0.1), rng)].mean() for _ in range(1_000)]
    assert np.var(means) == pytest.approx(0.25 / 40, rel=0.15)


def test_keys_sort_in_turn_and_ties_are_shuffled():
    rng = np.random.default_rng(0)
    first, second = rng.integers(3, size=(2, 500))
    order = line_up([first, second], 500, rng)
    assert (np.diff((first * 3 + second)[order]) >= 0).all()
    assert (order != line_up([first, second], 500, rng)).mean() > 0.9


def test_more_keys_than_bits_keep_the_first_in_order():
    rng = np.random.default_rng(0)
    keys = rng.integers(200, size=(30, 500))
    assert (np.diff(keys[0][line_up(keys, 500, rng)]) >= 0).all()
