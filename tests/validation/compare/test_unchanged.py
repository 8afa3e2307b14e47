"""Two versions of a run, on frames."""

import numpy as np
import pandas as pd
import pytest

import trueup
from trueup import InputError
from trueup.validation.table.carried import Round, apart, joined
from trueup.validation.table.rounds import Rounds

OPTIONS = {"judge": "judge", "human": "human", "show": ["output"]}


def versions(size=500, changed=100, seed=0):
    rng = np.random.default_rng(seed)
    truth = (rng.random(size) < 0.3) * 1
    judge = np.where(rng.random(size) < 0.8, truth, 1 - truth)
    old = pd.DataFrame({"id": range(size), "output": "a", "judge": judge, "truth": truth})
    new = old.copy()
    new.loc[: changed - 1, ["output", "judge", "truth"]] = "b", 0, 0
    return old, new


def labelled(frame):
    return frame.assign(human=frame.truth.where(frame.selected))


def first_sample(frame, n=100):
    return labelled(trueup.sample(frame, n, judge="judge"))


@pytest.mark.parametrize("n", [1, 2, 31, 60, 1000])
@pytest.mark.parametrize("before", [0, 100])
def test_n_labels_are_drawn_in_all_and_only_where_the_runs_differ(n, before):
    old, new = versions()
    old = first_sample(old) if before else old
    had = old.selected.to_numpy() if before else np.zeros(500, bool)
    both = trueup.sample(new, n, against=old, **OPTIONS)
    fresh = [f.get("selected", had) & f.human.isna() for f in both]
    assert sum(each.sum() for each in fresh) == min(n, 200 - had[:100].sum())
    assert not any(each[100:].any() for each in fresh)
    assert both.new.human.notna().sum() == had[100:].sum()


def test_with_every_changed_item_labelled_the_difference_is_exact():
    old, new = versions(changed=30)
    old, new = map(labelled, trueup.sample(new, 60, against=first_sample(old), **OPTIONS))
    found = trueup.compare(old, new, **OPTIONS)
    assert found.rate.value == pytest.approx(new.truth.mean() - old.truth.mean(), abs=1e-6)


def test_added_and_dropped_ids_count_in_their_own_run():
    old, new = (each.assign(human=each.truth) for each in versions())
    old, new = old[50:], new[:420].sample(frac=1, random_state=0)
    found = trueup.compare(old, new, **OPTIONS)
    assert found.difference.unchanged == 320
    assert found.rate.value == pytest.approx(new.truth.mean() - old.truth.mean())


def test_not_applicable_items_leave_both_rates():
    old, new = (each.assign(human=each.truth.astype(object)) for each in versions())
    new.loc[:49, "human"] = "not applicable"
    found = trueup.compare(old, new, **OPTIONS)
    assert found.rate.value == pytest.approx(new.truth[50:].mean() - old.truth.mean())


def test_a_score_s_difference_is_on_its_scale():
    old, new = (each.assign(truth=1 + 3 * each.truth, judge=each.judge + 2) for each in versions())
    options = OPTIONS | {"scale": (0, 4)}
    old, new = map(labelled, trueup.sample(new, 200, against=old, **options))
    found = trueup.compare(old, new, **options)
    assert found.difference.mean.value == pytest.approx(new.truth.mean() - old.truth.mean())


def test_validate_carries_labels_and_imported_ones_too():
    old, new = versions(changed=20)
    old["human"] = old.truth.where(old.id % 5 == 0)
    found = trueup.validate(new, carry=old, sampling="random", **OPTIONS)
    assert (found.counts.carried, found.counts.not_sampled) == (96, 20)
    assert found.rate.low < new.truth.mean() < found.rate.high < 0.5


@pytest.mark.parametrize("seen", [True, False])
def test_fixing_the_labelled_failures_proves_nothing_about_the_rest(seen):
    old = first_sample(versions()[0])
    new = old[["id", "output", "judge", "truth"]].copy()
    new.loc[old.human == 1, ["output", "judge", "truth"]] = "fixed", 0, 0
    found = trueup.validate(new, carry=old, seen=seen, **OPTIONS)
    assert found.counts.seen_before_run == found.counts.carried == (old.human == 0).sum()
    assert found.rate.high > new.truth.mean()


@pytest.mark.slow
def test_a_label_s_weight_is_one_on_average_whichever_round_draws_it():
    """Half of round 1 is seen and carried, and round 2 is only for the first 40 items."""
    rng, weights = np.random.default_rng(0), []
    for _ in range(1500):
        drawn = rng.permutation(100)[:30]
        (first,) = apart(Rounds.none(100).add(np.full(100, 0.3), drawn))
        first = first._held_out(np.arange(30) % 2 == 0, np.zeros(100, bool), 0.0)
        left = np.setdiff1d(np.arange(40), drawn)
        chances = (np.arange(100) < 40) * 10 / len(left)
        rounds = joined(100, [first, Round.against(chances, rng.permutation(left)[:10])])
        weights.append(rounds.weigh(rounds.number > 0)[0])
    means = np.mean(weights, axis=0)
    assert [means[:40].mean(), means[40:].mean()] == pytest.approx([1, 1], abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"show": []}, "name the columns that annotators see"),
        ({"show": ["outptu"]}, "no column 'outptu'"),
        ({"show": ["judge"]}, "Name only the columns"),
        ({"human": None}, "name the labels' column"),
        ({"against": None}, "Give the earlier one as `against`"),
        ({"against": "v1"}, "expected a pandas DataFrame"),
    ],
)
def test_bad_input_is_refused(options, message):
    old, new = versions()
    with pytest.raises(InputError, match=message):
        trueup.sample(new, 10, **({"against": old} | OPTIONS | options))
