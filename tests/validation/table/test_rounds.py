"""Imported random and by-verdict labels are a round like any other."""

import numpy as np
import pandas as pd
import pytest

import trueup
from trueup.validation.table.rounds import Rounds
from trueup.validation.table.sample_columns import SampleColumns

ASKED = {"judge": "judge", "human": "human"}


def imported(rng, sampling, size=3000, share=0.2):
    truth = rng.random(size) < 0.2
    judge = truth ^ (rng.random(size) < 0.1)
    chance = share if sampling == "random" else np.where(judge, 2 * share, 0.6 * share)
    human = np.where(rng.random(size) < chance, truth, np.nan)
    return pd.DataFrame({"judge": judge * 1, "truth": truth * 1.0, "human": human})


def topped_up(frame, n, sampling, stated_in_sample, seed=0):
    drawn = trueup.sample(
        frame, n, sampling=sampling if stated_in_sample else None, seed=seed, **ASKED
    )
    drawn["human"] = drawn.human.mask(drawn.selected, drawn.truth)
    return trueup.validate(drawn, sampling=None if stated_in_sample else sampling, **ASKED)


@pytest.mark.parametrize("sampling", ["random", "by-verdict"])
@pytest.mark.parametrize("stated_in_sample", [True, False])
def test_a_top_up_adds_to_them(sampling, stated_in_sample):
    frame = imported(np.random.default_rng(0), sampling)
    before = trueup.validate(frame, sampling=sampling, **ASKED)
    after = topped_up(frame, 5, sampling, stated_in_sample)
    assert after.counts.unused == 0
    added = after.counts.labels - before.counts.labels
    assert added == 5 if stated_in_sample else 0 <= added <= 5
    assert after.rate.value == pytest.approx(before.rate.value, abs=0.005)
    assert after.rate.high - after.rate.low < 1.1 * (before.rate.high - before.rate.low)


@pytest.mark.parametrize("stated_in_sample", [True, False])
def test_labels_wrongly_called_random_are_refused_in_a_top_up(stated_in_sample):
    frame = imported(np.random.default_rng(0), "by-verdict")
    with pytest.raises(trueup.InputError, match="declared random"):
        topped_up(frame, 5, "random", stated_in_sample)


@pytest.mark.slow
@pytest.mark.parametrize("stated_in_sample", [True, False])
def test_the_rate_is_unbiased_and_covered_after_a_top_up(stated_in_sample):
    rng = np.random.default_rng(1)
    rates = [
        topped_up(
            imported(rng, "by-verdict", 1000, 0.1), 60, "by-verdict", stated_in_sample, n
        ).rate
        for n in range(80)
    ]
    assert np.mean([rate.value for rate in rates]) == pytest.approx(0.2, abs=0.008)
    assert np.mean([rate.low <= 0.2 <= rate.high for rate in rates]) >= 0.9


@pytest.mark.filterwarnings("error")
def test_many_rounds_are_written_without_a_warning():
    frame, rounds = pd.DataFrame({"selected": False, "own": range(120)}), Rounds.none(120)
    frame.attrs["source"] = "mine"
    for row in range(110):
        rounds = rounds.add((rounds.number == 0) / (120 - row), np.array([row]))
    written = SampleColumns(frame).with_rounds(rounds)
    assert list(written)[:3] == ["selected", "own", "inclusion"]
    assert (written.selected.sum(), written.attrs) == (110, frame.attrs)
    assert written.inclusion_110[109] == written.inclusion[109] == 1 / 11
