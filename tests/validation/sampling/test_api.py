import io

import numpy as np
import pandas as pd
import pytest

from trueup import InputError, sample, validate
from trueup.validation.sampling.aims import SampleAim
from trueup.validation.sampling.api import sample_for
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.spec import TableSpec

SIZE = 2_000
COSTS = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}
BY_DECISION = {
    "decision": "old",
    "cell": [{"decision": 0, "truth": 1, "cost": 10}, {"decision": 1, "truth": 0, "cost": 10}],
}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    truth = rng.random(SIZE) < 0.3

    def noisy(column, flips):
        return (column ^ (rng.random(SIZE) < flips)).astype(int)

    old = noisy(truth, 0.2)
    columns = {"truth": truth.astype(int), "judge": noisy(truth, 0.1), "other": noisy(truth, 0.1)}
    columns |= {"old": old, "new": noisy(old, 0.05), "stakes": rng.lognormal(0, 1, SIZE)}
    return pd.DataFrame(columns, index=np.arange(SIZE)[::-1] + 2)


def aim_at(*columns, costs=None, compare=(), **spec):
    return SampleAim(TableSpec(*columns, costs=parse_costs(costs), **spec), compare)


def labelled(frame):
    return frame.assign(human=frame.truth.where(frame.selected))


def ratio(frame, rows, column="inclusion"):
    return frame[column][rows].mean() / frame[column][~rows].mean()


def test_a_copy_with_exactly_n_rows_selected(frame):
    before = frame.copy()
    chosen = sample(frame, 60, judge="judge", evidence=["other"], costs=COSTS)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(chosen[before.columns], before)
    assert sorted(chosen.sample_order[chosen.selected]) == list(range(1, 61))
    assert chosen.sample_round.notna().equals(chosen.selected)
    assert chosen.inclusion.sum() == pytest.approx(60)
    assert chosen.inclusion.min() > 0


def test_repeatable_unless_the_seed_changes(frame):
    first, again, other = (sample(frame, 60, judge="judge", **s) for s in ({}, {}, {"seed": 1}))
    pd.testing.assert_frame_equal(first, again)
    assert (first.selected & other.selected).sum() < 10


def test_each_verdict_gets_its_due_and_the_order_hides_it(frame):
    chosen = sample(frame, 400, judge="judge")
    due = chosen.groupby("judge")[["selected", "inclusion"]].sum()
    assert (due.selected - due.inclusion).abs().max() < 1
    batch = chosen[chosen.selected]
    assert abs(np.corrcoef(batch.sample_order.to_numpy(float), batch.judge)[0, 1]) < 0.15


def test_a_rare_verdict_a_missing_one_and_a_disputed_one_are_likelier(frame):
    rare = frame.stakes > 5
    assert ratio(sample(frame.assign(judge=rare), 50, judge="judge"), rare) > 2
    assert ratio(sample(frame.assign(judge=frame.judge.mask(rare)), 50, judge="judge"), rare) > 1.3
    chosen = sample(frame, 50, judge="judge", evidence=["other"])
    assert ratio(chosen, frame.judge != frame.other) > 1.3


def test_with_no_verdicts_the_sample_is_uniform_and_spread_over_the_evidence(frame):
    for judge in (None, "empty"):
        chosen = sample(frame.assign(empty=None), 100, judge=judge, evidence=["other"])
        assert chosen.inclusion.to_numpy() == pytest.approx(0.05)
        assert abs(chosen.other[chosen.selected].sum() - 0.05 * frame.other.sum()) < 1


def test_stakes_lead_but_free_items_keep_a_chance(frame):
    frame.loc[frame.other == 1, "stakes"] = 0
    frame.loc[frame.other.idxmin(), "stakes"] = 1e12
    chosen = sample(frame, 50, judge="judge", costs=COSTS)
    assert chosen.inclusion[frame.stakes.idxmax()] == 1
    assert ratio(chosen, frame.stakes.between(5, 100)) > 5
    assert chosen.inclusion.min() > 0.1 * 50 / SIZE


def test_a_few_huge_stakes_do_not_starve_the_rate(frame):
    huge = frame.index < 52
    chosen = sample(frame.assign(stakes=np.where(huge, 1e9, 1)), 50, judge="judge", costs=COSTS)
    assert 5 < chosen.inclusion[~huge].sum() < 12


def test_costs_that_are_all_zero_leave_the_rate_as_the_aim(frame):
    free = sample(frame.assign(stakes=0), 50, judge="judge", costs=COSTS)
    assert free.inclusion.to_numpy() == pytest.approx(sample(frame, 50, judge="judge").inclusion)


def test_a_limit_is_sampled_near_uniformly_among_its_items(frame):
    limit = {"decision": 1, "truth": 0, "limit": 0.01}
    chosen = sample(frame, 100, judge="judge", costs={"decision": "old", "cell": [limit]})
    inside = chosen.inclusion[frame.old == 1]
    assert inside.max() < 1.02 * inside.min()
    assert inside.sum() > 80
    costs = {"decision": "old", "cell": [limit, *COSTS["cell"]]}
    priced = sample(frame, 100, judge="judge", costs=costs)
    assert priced.inclusion[frame.old == 1].min() > 0.5 * inside.min()


def test_a_comparison_is_aimed_where_the_decisions_differ(frame):
    chosen = sample(frame, 60, judge="judge", costs=BY_DECISION, compare=["new"])
    assert chosen.selected[frame.old != frame.new].sum() > 40
    same = sample_for(frame, 60, [aim_at("judge", costs=BY_DECISION, compare=["old"])])
    assert same.selected.sum() == 60
    with pytest.raises(InputError, match="`decision` column"):
        sample_for(frame, 60, [aim_at("judge", costs=COSTS, compare=["new"])])


def test_one_sample_serves_several_questions(frame):
    frame = frame.assign(a=frame.stakes > 6, b=frame.stakes < 0.17)
    chosen = sample_for(frame, 100, [aim_at("a"), aim_at("b")])
    assert min(ratio(chosen, frame.a), ratio(chosen, frame.b)) > 2


def test_a_cheap_question_draws_few_labels_from_a_dear_one(frame):
    cheap = {"cell": [{"truth": 1, "cost": 0.001, "per": "old"}]}
    both = sample_for(frame, 100, [aim_at("judge", costs=COSTS), aim_at("judge", costs=cheap)])
    alone = sample(frame, 100, judge="judge", costs=COSTS)
    assert both.inclusion.to_numpy() == pytest.approx(alone.inclusion, rel=0.001)


def test_a_sample_is_spread_over_clusters(frame):
    frame["deal"] = np.arange(SIZE) % 50
    chosen = sample(frame, 50, judge=None, cluster="deal")
    assert chosen.deal[chosen.selected].nunique() == 50


def test_a_top_up_adds_n_and_keeps_the_first_round(frame):
    first = sample(frame, 50, judge="judge")
    second = sample(labelled(first), 30, judge="other", human="human", costs=COSTS)
    assert second.sample_round.value_counts().to_dict() == {1: 50, 2: 30}
    assert second.inclusion_1.equals(first.inclusion_1)
    assert second.inclusion_2.isna().equals(first.selected)
    assert second.inclusion.equals(second.inclusion_2.fillna(second.inclusion_1))
    assert second.sample_order[first.selected].equals(first.sample_order[first.selected])


@pytest.mark.slow
def test_rounds_under_one_seed_are_independent(frame):
    # Were the random numbers reused, the second round would draw the neighbours of the first.
    frame = pd.DataFrame({"score": np.arange(40)})
    gaps = []
    for seed in range(150):
        twice = sample(frame, 1, judge=None, evidence=["score"], seed=seed)
        twice = sample(twice, 1, judge=None, evidence=["score"], seed=seed)
        gaps.append(np.ptp(twice.score[twice.selected]))
    assert np.mean(gaps) == pytest.approx(41 / 3, rel=0.2)


def test_earlier_labels_aim_the_next_round_unless_the_judge_saw_them(frame):
    frame["judge"] = frame.truth | (frame.stakes > 1.4)  # never misses; often a false alarm
    first = labelled(sample(frame, 200, judge="judge"))
    flagged = frame.judge == 1

    def aim(frame, **options):
        return ratio(sample(frame, 50, judge="judge", **options), flagged, "inclusion_2")

    assert aim(first, human="human") > 2 * aim(first)
    tuned = first.assign(sample_tuned=True, sample_part="dev")
    assert aim(tuned, human="human") == aim(first)
    assert aim(tuned.assign(sample_part="test"), human="human") == aim(first, human="human")


def test_items_added_later_catch_up(frame):
    grown = pd.concat([sample(frame[:1500], 90, judge="judge"), frame[1500:]])
    chosen = sample(grown, 30, judge="judge")
    new = chosen.inclusion_1.isna()
    assert chosen.selected.dtype == bool
    assert (chosen.selected.sum(), new.sum()) == (120, 500)
    assert ratio(chosen, new, "inclusion_2") == pytest.approx(4, rel=0.05)


@pytest.mark.slow
def test_two_aimed_rounds_weigh_to_the_true_total(frame):
    frame, totals = frame[:300], []
    for seed in range(200):
        options = {"judge": "judge", "costs": COSTS, "seed": seed}
        both = sample(labelled(sample(frame, 30, **options)), 30, human="human", **options)
        weights = 0.5 / both.inclusion + 0.5 * (both.inclusion_2.isna())
        totals.append((weights * both.truth * both.stakes)[both.selected].sum())
    error = np.mean(totals) - (frame.truth * frame.stakes).sum()
    assert abs(error) < 3 * np.std(totals) / np.sqrt(len(totals))


def test_a_top_up_is_the_same_after_a_trip_through_text(frame):
    first = labelled(sample(frame, 50, judge="judge"))
    saved = pd.read_csv(io.StringIO(first.to_csv(index=False)), dtype=str)
    one, other = (sample(f, 20, judge="judge", human="human", costs=COSTS) for f in (first, saved))
    assert one.selected.tolist() == other.selected.tolist()


@pytest.mark.parametrize("kept", [["inclusion"], ["inclusion", "selected"]])
def test_a_frame_with_only_inclusion_is_one_round(frame, kept):
    first = labelled(sample(frame, 50, judge="judge"))
    second = sample(first[["judge", "human", *kept]], 20, judge="judge", human="human")
    assert second.sample_round.value_counts().to_dict() == {1: 50, 2: 20}
    assert second.inclusion_1.equals(first.inclusion_1)
    second["human"] = frame.truth.where(second.selected)
    rate = validate(second, judge="judge", human="human").rate
    assert rate.low < frame.truth.mean() < rate.high < rate.low + 0.25


def test_asking_for_more_than_is_left_takes_the_rest(frame):
    everything = sample(sample(frame[:30], 20, judge="judge"), 10**12, judge="judge")
    assert everything.selected.all()
    assert everything.inclusion_2.dropna().tolist() == [1] * 10
    with pytest.raises(InputError, match="already"):
        sample(everything, 1, judge="judge")


def test_answers_in_words_and_on_a_scale(frame):
    words = frame.assign(judge=frame.judge.map({0: "Pass", 1: " FAIL"}))
    chosen = sample(words, 50, judge="judge", positive="fail")
    assert chosen.inclusion.equals(sample(frame, 50, judge="judge").inclusion)
    scale = frame.assign(judge=frame.judge + frame.other + frame.old + 1)
    due = sample(scale, 80, judge="judge", positive=[3, 4]).groupby("judge").sum()
    assert (due.selected - due.inclusion).abs().max() < 2


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"n": 0}, "whole number, 1 or more"),
        (None, {"n": 2.5}, "whole number"),
        (None, {"seed": -1}, "the seed"),
        (None, {"judge": "jugde"}, "Did you mean 'judge'"),
        (lambda f: f[:0], {}, "no rows"),
        (lambda f: f.to_dict(), {}, "DataFrame"),
        (lambda f: f.assign(stakes=-1), {"costs": COSTS}, "row 2001"),
        (lambda f: f.assign(selected=True), {}, "rename it"),
        (lambda f: f.assign(inclusion=0.5), {}, "rename it"),
        (lambda f: sample(f, 5, judge=None).assign(selected=False), {}, "keep every column"),
        (lambda f: sample(f, 5, judge=None).assign(inclusion=7), {}, "a probability"),
    ],
)
def test_bad_input_is_refused(frame, change, options, message):
    with pytest.raises(InputError, match=message):
        sample(change(frame) if change else frame, **{"n": 5, "judge": "judge", **options})
