from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trueup
from trueup import InputError
from trueup.validation.decisions.matrix import read_matrix
from trueup.validation.decisions.rule import cheapest
from trueup.validation.decisions.thresholds import ranges, thresholds

COSTS = pd.DataFrame([[0, 10], [3, 0]], index=["answer", "notify"], columns=["fine", "stuck"])
quick = settings(derandomize=True, deadline=None, max_examples=150)


def rows_of(width, top):
    return st.lists(st.integers(0, top), min_size=width, max_size=width)


@pytest.mark.slow
@quick
@given(rows_of(3, 5).filter(any), st.lists(rows_of(3, 4), min_size=4, max_size=4), rows_of(4, 1))
def test_agrees_with_exact_arithmetic(odds, costs, forbidden):
    forbidden[-1] = 0
    belief = [Fraction(odd, sum(odds)) for odd in odds]
    exact = {a: np.dot(costs[a], belief) for a in range(4) if not forbidden[a]}
    for scale in (1e-12, 0.1, 1e9):
        chosen = trueup.decide([belief], np.multiply(costs, scale), [forbidden])
        assert chosen.tolist() == [min(exact, key=exact.get)]


def test_frames_are_matched_by_name():
    beliefs = pd.DataFrame({" Stuck": [0.1, 0.9, 0.1], "FINE": [0.9, 0.1, 0.9]}, index=[*"abc"])
    forbidden = pd.DataFrame({"Answer": [True, False, False]}, index=[*"cba"])
    chosen = trueup.decide(beliefs, COSTS, forbidden)
    assert chosen.to_dict() == {"a": "answer", "b": "notify", "c": "notify"}


def test_every_form_of_the_sales_matrix_gives_the_published_actions(shared):
    frame = pd.read_csv(shared / "data/sales_escalation.csv")
    cells = pd.read_csv(shared / "data/sales_escalation_costs.csv")
    readiness = frame[["p_cold", "p_hot", "p_warm"]].rename(columns=lambda name: name[2:])
    factors = {"needs_human": frame.score_written, "readiness": readiness}
    forbidden = pd.DataFrame({"answer": frame.no_direct_answer})
    published = frame.action_cost_aware.tolist()
    assert trueup.decide(factors, cells, forbidden).tolist() == published

    wide = cells.pivot(index="action", columns=["needs_human", "readiness"], values="cost")
    wide = wide.loc[cells.action.unique()]
    assert trueup.decide(factors, wide, forbidden).tolist() == published
    assert trueup.decide(factors, wide > 0, forbidden).tolist() == frame.action_uniform.tolist()

    need = frame[["score_written"]].to_numpy()
    ready = frame[["p_hot", "p_warm", "p_cold"]].to_numpy()
    mask = np.outer(frame.no_direct_answer, [1, 0, 0, 0, 0])
    joint = np.hstack([ready * (1 - need), ready * need])
    costs = cells.cost.to_numpy().reshape(5, 6)
    for beliefs in (joint, {"need": np.hstack([1 - need, need]), "ready": ready}):
        assert wide.index[trueup.decide(beliefs, costs, mask)].tolist() == published


@pytest.mark.parametrize(
    ("beliefs", "costs", "forbidden", "message"),
    [
        ([[0.5, 0.5], [1, 0]], COSTS, [[0, 0], [1, 1]], "row 1: every action is forbidden"),
        ([[0.5, 0.4]], COSTS, None, "row 0: the probabilities add up to 0.9"),
        ([[50, 50]], COSTS, None, "50 is not a probability"),
        ([[np.nan, 1]], COSTS, None, "a cell is empty"),
        ([0.3, 0.7], COSTS, None, "rows and columns"),
        ([[0.2, 0.3, 0.5]], [[0, 1], [1, 0]], None, "3 states but the costs 2"),
        (pd.DataFrame({"ok": [1], "stuck": [0]}), COSTS, None, "Use the same names"),
        (pd.Series([0.3]), COSTS, None, "Use the same names"),
        ([[1, 0]], [[0, np.nan], [1, 0]], None, "no cost in state 1"),
        ([[1, 0]], [[0, 1], [1]], None, "rows of equal length"),
        ([[1, 0]], COSTS, [[0]], "items × actions"),
        ([[1, 0]], COSTS, [[0, 0.5]], "true or false"),
        ([[1, 0]], COSTS, pd.DataFrame({"anser": [1]}), "Did you mean 'answer'"),
        ([[1, 0]], COSTS.set_axis(["a", "A "]), None, "listed twice"),
    ],
)
def test_bad_input(beliefs, costs, forbidden, message):
    with pytest.raises(InputError, match=message):
        trueup.decide(beliefs, costs, forbidden)


def test_costs_as_a_mapping():
    by_state = {"answer": {"stuck": 10, "fine": 0}, "notify": {"fine": 3, "stuck": 0}}
    beliefs = pd.DataFrame({"fine": [0.9, 0.7], "stuck": [0.1, 0.3]})
    assert trueup.decide(beliefs, by_state).tolist() == ["answer", "notify"]
    assert trueup.decide([[0.7, 0.3]], {"answer": [0, 10], "notify": [3, 0]})[0] == "notify"


def test_no_items():
    assert len(trueup.decide(np.empty((0, 2)), COSTS)) == 0


@quick
@given(st.lists(rows_of(2, 6), min_size=1, max_size=5), st.floats(0.001, 0.999), st.booleans())
def test_ranges_hold_the_action_that_is_chosen(costs, belief, forbid):
    start, end = np.array([[np.inf, np.inf]] * forbid + costs, dtype=float).T[:, None]
    low, high = ranges(start, end)
    assert np.nansum(high - low) == pytest.approx(1)
    for action in np.flatnonzero((low + 1e-6 < belief) & (belief < high - 1e-6)):
        assert cheapest((1 - belief) * start + belief * end) == action


def test_sales_thresholds(shared):
    matrix = read_matrix(pd.read_csv(shared / "data/sales_escalation_costs.csv"))
    found = [(t.given[12:], t.below, t.above, t.value) for t in thresholds(matrix, "needs_human")]
    assert found == [
        ("hot", "answer", "escalate_notify", pytest.approx(3 / 13)),
        ("warm", "answer", "hold", pytest.approx(1 / 7)),
        ("warm", "hold", "escalate_notify", pytest.approx(1 / 3)),
        ("cold", "hold", "escalate_notify", pytest.approx(1 / 2)),
    ]
