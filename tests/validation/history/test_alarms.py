import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import trueup
from trueup import InputError
from trueup.validation.history.changes import SIZE, Level, Series, log_bayes_factor
from trueup.validation.table.checks import Checks

COLUMNS = {"judge": "judge", "human": "human", "sampling": "random"}
COSTS = {"cell": [{"truth": 1, "cost": 2, "per": "stakes"}]}


def week(seed, labels, *, rate=0.2, hidden=0.0, stakes=1.0, size=1000):
    """`hidden` is a share of further failures, none of which the judge flags."""
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < rate
    flagged = rng.random(size) < np.where(truth, 0.8, 0.1)
    truth |= ~flagged & (rng.random(size) < hidden)
    frame = pd.DataFrame({"judge": flagged * 1, "human": truth * 1.0, "stakes": stakes})
    return frame.assign(human=frame.human.where(frame.index < labels))


def alarms(*weeks, **options):
    named = {f"w{number}": frame for number, frame in enumerate(weeks, 1)}
    found = trueup.history(named, **COLUMNS, better="lower", **options)
    return found, found.questions["human"].alarms


def levels(values, error=0.06):
    return [Level(value, value, value, error, error, error, 25) for value in values]


def test_the_bayes_factor_is_that_of_a_half_normal_change():
    moved, error, spread = 0.09, 0.04, SIZE * 0.3
    change = integrate.quad(
        lambda size: stats.norm.pdf(moved, size, error) * stats.halfnorm.pdf(size, 0, spread), 0, 2
    )[0]
    expected = np.log(change / stats.norm.pdf(moved, 0, error))
    assert log_bayes_factor(moved, error**2, 0.3**2) == pytest.approx(expected)


@pytest.mark.slow
def test_a_steady_series_seldom_alarms_even_with_misleading_hints():
    rng = np.random.default_rng(0)
    years = [Series(levels(rng.normal(0.2, 0.06, 26))) for _ in range(100)]
    assert np.mean([any(year.changes(0.05, {5: 1, 9: -1})) for year in years]) <= 0.05


def test_a_change_and_its_return_are_each_found_once():
    found = Series(levels([0.2] * 6 + [0.5] * 6 + [0.2] * 6)).changes(0.05, {})
    assert [(each.start, each.since, each.sign) for each in found] == [(0, 6, 1), (6, 12, -1)]


def test_labels_that_several_runs_share_count_once():
    values = levels([0.2] * 10 + [0.32] * 10)
    assert any(Series(values).changes(0.05, {}))
    assert not any(Series(values, np.kron(np.eye(2), np.ones((10, 10)))).changes(0.05, {}))


def test_the_judge_alarms_at_once_and_the_labels_it_asks_for_confirm_it():
    steady = [week(seed, 50) for seed in range(3)]
    found, (alarm,) = alarms(*steady, week(9, 0, rate=0.4))
    assert (alarm.run, alarm.kind, alarm.baseline, alarm.status) == (
        "w4",
        "judge",
        "w1..w3",
        "open",
    )
    assert str(found).startswith("Things may have got worse in w4. The judge says")
    assert 20 < alarm.labels_needed["w4"] < 200
    found, (alarm, *_) = alarms(*steady, week(9, alarm.labels_needed["w4"], rate=0.4))
    assert alarm.status == "confirmed"
    assert str(found).startswith("Things got worse in w4.")


def test_labels_show_a_change_that_the_judge_cannot_see():
    found, (alarm,) = alarms(*(week(seed, 100, hidden=0.3 * (seed > 2)) for seed in range(6)))
    assert (alarm.kind, alarm.figure, alarm.since, alarm.verdict) == (
        "labels",
        "rate",
        "w4",
        "worse",
    )
    assert json.loads(found.to_json())["questions"]["human"]["alarms"][0]["run"] == alarm.run


def test_labels_show_a_change_in_cost_alone():
    weeks = (week(seed, 200, stakes=3.0 if seed > 1 else 1.0) for seed in range(4))
    _, found = alarms(*weeks, costs=COSTS)
    assert {(a.figure, a.since, a.verdict) for a in found} == {("cost_per_1000", "w3", "worse")}
    assert [a.kind for a in found] == ["judge", "labels"]


def test_the_judges_word_on_cost_needs_no_label():
    page, (alarm,) = alarms(week(0, 25), week(1, 25), week(2, 0, stakes=7.0), costs=COSTS)
    assert (alarm.kind, alarm.figure, alarm.status) == ("judge", "cost_per_1000", "open")
    assert alarm.now == pytest.approx(7 * alarm.before, rel=0.2)
    assert str(page).startswith("Things may have got worse in w3. By the judge's word, the cost")
    more = week(2, alarm.labels_needed["w3"], stakes=7.0)
    assert alarms(week(0, 25), week(1, 25), more, costs=COSTS)[1][0].status == "confirmed"


@pytest.mark.slow
def test_a_deciding_agents_errors_raise_an_alarm_at_a_steady_rate():
    def deciding(seed, errors):
        frame, rng = week(seed, 1000), np.random.default_rng([seed, 1])
        says = (frame.human == 1) ^ (rng.random(1000) < errors)
        return frame.assign(says=says * 1, human=frame.human.where(frame.index < 25))

    cells = [{"decision": d, "truth": 1 - d, "cost": 1} for d in (0, 1)]
    weeks = (deciding(seed, 0.1 if seed < 5 else 0.3) for seed in range(11))
    page, found = alarms(*weeks, costs={"decision": "says", "cell": cells})
    first = next(a for a in found if a.figure == "error_rate")
    assert (first.run, first.kind, first.verdict, first.status) == (
        "w6",
        "judge",
        "worse",
        "confirmed",
    )
    assert str(page).startswith("Things got worse in w6.") and "agent's error rate" in str(page)
    assert "raw_rate" not in {a.figure for a in found}


def test_what_one_comparison_shows_may_have_happened():
    before = week(0, 150)
    page, (alarm,) = alarms(before, after := week(1, 150, hidden=0.17))
    assert trueup.compare(before, after, **COLUMNS, better="lower").verdict == "worse"
    assert (alarm.kind, alarm.since, alarm.status) == ("labels", "w2", "open")
    assert str(page).startswith("Things may have got worse in w2.")
    more = [150 + alarm.labels_needed.get(run, 0) for run in ("w1", "w2")]
    _, (alarm,) = alarms(week(0, more[0]), week(1, more[1], hidden=0.17))
    assert alarm.status == "confirmed"


def test_a_small_move_that_does_not_last_is_taken_back():
    def flagged(*counts):
        return [pd.DataFrame({"judge": np.arange(1000) < n, "human": None}) for n in counts]

    assert [a.since for a in alarms(*flagged(200, 200, 200, 260))[1]] == ["w4"]
    assert [a.since for a in alarms(*flagged(200, 200, 200, 260, 255))[1]] == ["w4"]
    assert alarms(*flagged(200, 200, 200, 260, 210, 200))[1] == ()
    assert [a.since for a in alarms(*flagged(200, 200, 400, 200))[1]] == ["w3", "w4"]


def test_skips_raise_no_alarm():
    weeks = [week(seed, 1000).astype({"human": object}) for seed in range(4)]
    for frame in weeks[2:]:  # most failures are skipped
        frame.loc[(frame.human == 1) & (frame.index < 800), "human"] = "skipped"
    assert alarms(*weeks)[1] == ()


@pytest.mark.parametrize(("hidden", "confirmed"), [(0, False), (0.06, True)])
def test_the_slips_of_many_unchecked_runs_do_not_average_out(hidden, confirmed):
    weeks = [week(seed, 500, rate=0.04, hidden=hidden * (seed > 9)) for seed in range(20)]
    for frame in weeks[10:]:
        frame.loc[::33, "human"] = 1 - frame.human
    checks = (Checks.none(1000, 0.03 * (n > 9)).columns("human") for n in range(20))
    found = alarms(*(frame.assign(**own) for frame, own in zip(weeks, checks, strict=True)))[1]
    assert any(alarm.status == "confirmed" for alarm in found) == confirmed


def test_windows_of_one_frame_are_its_pooled_runs():
    frame = pd.concat([week(seed, 30).assign(week=f"w{seed}") for seed in (1, 2, 3)])
    found = trueup.history(frame, runs_by="week", window=2, **COLUMNS)
    pooled = trueup.validate(trueup.pool(frame, "w2..w3", runs_by="week"), **COLUMNS)
    assert found.questions["human"].windows[-1].rate == pooled.rate
    assert "windows.rate" in set(found.to_frame().figure)
    assert list(trueup.pool(frame[::-1], runs_by="week").sample_run.unique()) == ["w1", "w2", "w3"]
    with pytest.raises(InputError, match="run 'w1'.*how"):
        trueup.history(frame, runs_by="week", judge="judge", human="human")
