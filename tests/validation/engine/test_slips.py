"""Second opinions: the term that checks add, the room for unseen slips, and each label's chance."""

import numpy as np
import pandas as pd
import pytest

import trueup
from trueup.validation.sampling.checks import check_chances
from trueup.validation.table.checks import Checks, slip_rate
from trueup.validation.table.spec import LabelledTable, TableSpec

DEAR = {"decision": 0, "truth": 1, "cost": 20_000}
COSTS = {"decision": "agent", "cell": [DEAR, {"decision": 1, "truth": 0, "cost": 200}]}
RANDOM = {"judge": "judge", "human": "human", "sampling": "random"}


def run(slips=0.03, rate=0.1, size=4000, labels=400, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < rate
    judge, agent, first = (truth ^ (rng.random(size) < p) for p in (0.08, 0.08, slips))
    frame = pd.DataFrame({"truth": truth, "judge": judge, "agent": agent, "first": first}) * 1
    return frame.assign(human=frame["first"].where(rng.permutation(size) < labels))


def with_checks(frame, chance, seed=0, rate=0.03, finished=True, human="human"):
    """As an export has them. A check finds `truth`."""
    chance = np.where(frame[human].notna(), chance, np.nan)
    drawn = np.random.default_rng([seed, 1]).random(len(frame)) < chance
    first, done = frame[human].to_numpy(object), drawn & finished
    checks = Checks(first, chance, drawn, done, np.full(len(frame), rate))
    return frame.assign(**{human: frame[human].mask(done, frame.truth)}, **checks.columns(human))


def settled(frame):
    return frame.assign(human=frame.truth.where(frame.human.notna()))


def doubtful(frame):
    return np.where(frame.human != frame.judge, 0.5, 0.2)


def chances(frame, **options):
    return check_chances(LabelledTable(frame, TableSpec.of(RANDOM | options)))


def width(estimate):
    return estimate.high - estimate.low


def test_a_check_stands_for_the_labels_that_its_draw_passed_over():
    frame = pd.DataFrame({"judge": 0, "human": [0] * 79 + [1] * 21})
    done = np.isin(range(100), [0, 1, 2, 80, 81, 82, 83])
    checks = Checks(np.where(frame.index < 79, 0, 1), np.full(100, 0.25), done, done, done * 0.0)
    checks.first[0] = 1  # settled as 0, as one in five of the 22 first answers of 1 then is
    checks = checks._replace(slip_rate=np.full(100, 0.03))
    result = trueup.validate(frame.assign(**checks.columns("human")), judge="judge", human="human")
    assert result.rate.value == pytest.approx(0.176) == result.labels_rate.value
    assert result.tnr.value == 1 and result.confusion.corrected[0] == pytest.approx((82.4, 17.6))
    found = result.second_opinions
    assert (found.checked, found.changed, found.unchecked, found.needed) == (7, 1, 93, 0)


def test_checking_every_label_gives_the_figures_of_settled_labels():
    frame, options = run(), {"costs": COSTS, "by": "agent", **RANDOM}
    found, plain = (trueup.validate(f, **options) for f in (with_checks(frame, 1), settled(frame)))
    for name in ("rate", "tpr", "tnr", "cost", "segments"):
        assert getattr(found, name) == getattr(plain, name)
    assert plain.second_opinions is None and found.second_opinions.unchecked_cost == 0


def test_before_checks_the_value_stays_and_the_interval_reaches_the_settled_figure():
    frame = run(labels=2000, rate=0.05)
    plain, found = (trueup.validate(frame, costs=COSTS, slips=s, **RANDOM) for s in (None, 0.03))
    real = trueup.validate(settled(frame), costs=COSTS, **RANDOM)
    for name in ("rate", "cost", "tpr", "labels_rate"):
        own, narrow, value = (getattr(each, name) for each in (found, plain, real))
        assert own.value == narrow.value and own.low <= narrow.low and own.high >= narrow.high
        assert own.low < value.value < own.high and not narrow.low < value.value < narrow.high
    assert found.second_opinions.unchecked_cost == pytest.approx(1)
    assert found.second_opinions.needed == 240
    text = " ".join(str(found).split())
    assert "100% of the cost" in text and "3% wrong answers there (assumed)" in text


def test_slips_in_the_two_directions_cancel_at_an_even_rate():
    plain, found = (trueup.validate(run(0, 0.5), slips=s, **RANDOM).rate for s in (0, 0.03))
    assert width(plain) <= width(found) < 1.05 * width(plain)


def test_a_check_that_is_waiting_counts_as_unchecked():
    frame = run(labels=2000)
    waiting = with_checks(frame, doubtful(frame), finished=False)
    found = trueup.validate(waiting, costs=COSTS, **RANDOM)
    plain = trueup.validate(frame, costs=COSTS, slips=0.03, **RANDOM)
    assert found.cost.value == plain.cost.value
    assert width(found.cost) == pytest.approx(width(plain.cost), rel=0.1)
    assert found.second_opinions.needed == (waiting["human.check"] == "waiting").sum()


def test_a_tie_leaves_room_for_all_the_labels_that_its_check_stands_for():
    frame = with_checks(run(0), 0.1).astype({"human": object})
    row = frame.index[(frame["human.check"] == "done") & (frame.human == 0)][0]
    before = trueup.validate(frame, **RANDOM).rate
    frame.loc[row, "human"] = "unsettled"
    assert trueup.validate(frame, **RANDOM).rate.high > before.high + 10 / 400


def test_slips_do_not_break_a_limit_and_checks_can():
    limit = {"decision": "agent", "cell": [{"decision": 0, "truth": 1, "limit": 0.015}]}
    frame = run(labels=2000)

    def found(frame, **more):
        return trueup.validate(frame, costs=limit, **RANDOM, **more).limits[0]

    assert found(frame).status == "broken" and found(frame, slips=0.03).status == "not yet shown"
    real = found(settled(frame)).rate.value
    assert found(with_checks(frame, doubtful(frame))).rate.value == pytest.approx(real, abs=0.01)
    frame = run(0, rate=0.5, labels=2000)
    assert found(with_checks(frame, np.where(frame.human == 1, 1, 0.1))).status == "broken"


def scores(frame):
    rng = np.random.default_rng(0)
    truth = rng.choice([3, 4], len(frame))
    first = np.where(rng.random(len(frame)) < 0.2, 0, truth)
    return frame.assign(truth=truth, judge=truth - frame.judge, human=first + 0 * frame.human)


def tasks(frame):
    return frame.assign(task=frame.index // 4, human=frame["first"])


def decided(frame):
    options = {"score": "p", "human": "human", "sampling": "random"}
    return trueup.calibrate(frame.assign(p=0.05 + 0.5 * frame.judge), **options).brier


def two_questions(frame):
    frame = frame.assign(again=frame.judge, other=frame.agent.where(frame.human.notna()))
    return trueup.validate(
        frame, judge=["again", "judge"], human=["other", "human"], sampling="random"
    )


def validated(name, **options):
    return lambda frame: getattr(trueup.validate(frame, **RANDOM | options), name)


FIGURES = {
    "rate": (None, validated("rate")),
    "cost": (None, validated("cost", costs=COSTS)),
    "tpr": (None, validated("tpr")),
    "tpr on trial": (None, validated("tpr", trial=True)),
    "segment": (None, lambda f: validated("segments", by="agent")(f)[0].rate),
    "mean": (scores, validated("mean", scale=(0, 4))),
    "mean of answers": (scores, validated("mean", positive=4)),
    "mean error": (scores, validated("mean_error", scale=(0, 4))),
    "any": (tasks, lambda f: validated("per_cluster", cluster="task")(f).any),
    "any question": (None, lambda f: two_questions(f).per_item.any),
    "brier": (None, decided),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FIGURES)
def test_checks_of_some_labels_remove_the_bias_of_every_figure(name):
    made, figure = FIGURES[name]
    frame = run(0.06, size=6000, labels=3000)
    frame = made(frame) if made else frame
    real, raw = figure(settled(frame)).value, figure(frame).value
    found = [figure(with_checks(frame, doubtful(frame), seed)) for seed in range(8)]
    assert abs(np.mean([each.value for each in found]) - real) < 0.2 * abs(raw - real)
    assert all(each.low < real < each.high for each in found)


@pytest.mark.slow
def test_the_interval_has_the_variance_of_both_phases():
    frame = run(0.2, rate=0.5, size=20_000, labels=20_000)
    found = trueup.validate(with_checks(frame, 0.2), **RANDOM).rate
    variance = (0.25 + (1 / 0.2 - 1) * 0.2) / 20_000
    assert width(found) == pytest.approx(3.92 * variance**0.5, rel=0.12)


def test_slips_that_no_check_found_may_hide_where_the_judge_agrees():
    frame = run(0, labels=2000)
    few, all_ = (with_checks(frame, np.where(frame.human != frame.judge, 1, p)) for p in (0.02, 1))
    few, all_ = (trueup.validate(each, **RANDOM).tpr for each in (few, all_))
    assert few.value == all_.value and few.low < all_.low - 0.015


def test_a_mistake_that_the_judge_confirms_is_not_taken_for_a_slip():
    frame = run(0)
    frame = with_checks(frame, np.where(frame.human != frame.judge, 1, 0.03))
    plain, found = (trueup.validate(frame, costs=COSTS, slips=s, **RANDOM) for s in (0, None))
    assert found.error_rate.low > 0.6 * plain.error_rate.low


def test_checks_follow_their_labels_into_a_file_a_pool_and_a_later_version(tmp_path):
    frame = run().assign(id=range(4000), text=range(4000))
    frame = trueup.sample(frame.drop(columns="human"), 400, judge="judge")
    frame = with_checks(frame.assign(human=frame["first"].where(frame.selected)), 0.3)
    options = {"judge": "judge", "human": "human"}
    whole = trueup.validate(frame, **options)
    frame.to_csv(tmp_path / "run.csv", index=False)
    read = pd.read_csv(tmp_path / "run.csv", float_precision="round_trip")
    assert trueup.validate(read, **options).rate == whole.rate
    later = frame[["id", "text", "judge"]]
    carried = trueup.validate(later, carry=frame, show=["text"], **options)
    assert carried.second_opinions == whole.second_opinions
    assert carried.rate.value == pytest.approx(whole.rate.value)
    pool = trueup.pool([frame, frame.assign(id=frame.id + 4000)])
    assert trueup.validate(pool, **options).rate.value == pytest.approx(whole.rate.value, abs=0.004)
    assert trueup.validate(frame, slips=0, **options).second_opinions is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="human.first"), "lacks 'human.first'"),
        (lambda f: f.assign(**{"human.check_chance": 2}), "'human.check_chance', row 0"),
        (lambda f: f.assign(**{"human.check": "maybe"}), "'human.check', row 0"),
    ],
)
def test_damaged_columns_are_refused(change, message):
    with pytest.raises(trueup.InputError, match=message):
        trueup.validate(change(with_checks(run(), 0.5)), **RANDOM)


@pytest.mark.parametrize("slips", [3, -0.1, True, "3%", float("nan")])
def test_a_slip_rate_is_a_share(slips):
    with pytest.raises(trueup.InputError, match="Write 3% as 0.03"):
        trueup.validate(run(), slips=slips, **RANDOM)


def test_every_label_has_a_chance_and_a_dear_mistake_the_highest():
    frame = run(labels=1000)
    found, labelled = chances(frame, costs=COSTS, slips=0.03), frame.human.notna()
    assert np.isnan(found[~labelled]).all() and found[labelled].min() >= 0.04
    dear = (frame.human == 1) & (frame.agent == 0) & (frame.judge == 0)
    assert found[dear].min() > 10 * found[labelled].min() and found[labelled].mean() < 0.12
    assert np.isnan(chances(frame)).all()


def test_chances_rise_once_slips_are_found_and_are_lower_for_reliable_people():
    frame = run()
    first = chances(frame, slips=0.03)
    again = chances(with_checks(frame, first))
    assert np.nanmin(again - first) >= 0 and 0.2 < np.nanmean(again) < 0.3
    assert np.array_equal(chances(with_checks(frame, again)), again, equal_nan=True)
    assert np.nanmean(chances(frame, slips=slip_rate([0] * 100, [0.1] * 100))) < 0.07


def test_a_plan_counts_the_checks_in_its_time():
    options = {"margin": 0.015, "seconds": 60, **RANDOM}
    plain, found = (trueup.plan(run(0), slips=slips, **options) for slips in (None, 0.03))
    assert found.labels_needed == plain.labels_needed and plain.checks_needed == 0
    assert found.checks_needed == pytest.approx(0.12 * (400 + found.labels_needed), abs=1)
    assert found.hours == pytest.approx(1.12 * plain.hours)
