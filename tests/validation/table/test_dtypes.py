"""However a frame stores its columns, every function gives the same result or a clear error."""

import contextlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import trueup
from trueup.validation.plan import curves

_RNG = np.random.default_rng(0)
_TRUTH = _RNG.random(120) < 0.4
PLAIN = pd.DataFrame(
    {name: _TRUTH ^ (_RNG.random(120) < 0.2) for name in ("judge", "other", "agent", "vip")}
).assign(
    human=pd.Series(_TRUTH, dtype=object).where(_RNG.random(120) < 0.6),
    p=(0.3 * _TRUTH + 0.7 * _RNG.random(120)).round(2),
    size=_RNG.integers(1, 9, 120),
    part=_RNG.choice(["a", "b"], 120),
    group=np.arange(120) // 2,
)


def calls(name=str):
    """Each function, with the columns that it reads. `name` gives a column's name in the frame."""
    judge, other, agent, vip, human, p, size, part, group = map(name, PLAIN)
    cell = {"decision": 0, "truth": 1, "cost": 2, "per": str(size), "where": {str(vip): True}}
    labels = {"human": human, "sampling": "random", "cluster": group}
    asked = {"judge": judge, "evidence": [other, p], **labels}
    priced = {"costs": {"decision": str(agent), "cell": [cell]}, **asked}
    actions = {"keep": [0, 5], "check": [1, 0]}
    return {
        "validate": lambda f: trueup.validate(f, by=part, **priced).cost,
        "sample": lambda f: list(trueup.sample(f, 9, compare=[other], **priced).selected),
        "plan": lambda f: trueup.plan(f, margin=0.1, **priced).labels_needed,
        "runs": lambda f: trueup.compare(f, by=part, pair=size, **priced).cost_per_1000,
        "decisions": lambda f: trueup.compare(f, decisions=[other], **priced).cost_per_1000,
        "judges": lambda f: trueup.compare(f, judges=[judge, other], **labels).judges[0].tpr,
        "calibrate": lambda f: trueup.calibrate(f, score=p, id=size, **labels).brier,
        "policy": lambda f: (
            trueup.score_policy(f, costs=actions, score=p, forbid={"check": vip}, **labels).actions
        ),
        "probe": lambda f: (
            trueup.probe(f, judge=judge, repeat=[other], length=[size], **labels).length.bands
        ),
        "calibration": lambda f: trueup.calibration(f[p], f[human], sampling="random").brier,
        "decide": lambda f: list(trueup.decide(f[p], actions, f[[vip]].set_axis(["keep"], axis=1))),
    }


@pytest.fixture(autouse=True)
def short_plans(monkeypatch):
    monkeypatch.setattr(curves, "SIMULATIONS", 2)


@pytest.mark.slow
@pytest.mark.parametrize("function", calls())
def test_storage_and_numbered_columns_change_nothing(function):
    call = calls()[function]
    expected = call(PLAIN)
    for backend in ("pyarrow", "numpy_nullable"):
        assert call(PLAIN.convert_dtypes(dtype_backend=backend)) == expected
    numbered = PLAIN.set_axis(range(PLAIN.shape[1]), axis=1)
    assert calls(PLAIN.columns.get_loc)[function](numbered) == expected


@pytest.mark.slow
@pytest.mark.parametrize("function", calls())
@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.list_(pa.int64()))])
def test_lists_in_any_column_give_a_result_or_a_clear_error(function, dtype):
    lists, refused = pd.Series([[n % 2, 1] for n in range(120)], dtype=dtype), []
    # These two are slow to give a result, and read few columns.
    few = {"calibrate": ["human", "p", "size", "group"], "calibration": ["human", "p"]}
    for name in few.get(function, PLAIN):
        refused.append(name)
        with contextlib.suppress(trueup.InputError):
            calls()[function](PLAIN.assign(**{name: lists}))
            refused.pop()
    assert {"judge", "p"} & set(refused)


def test_a_sample_keeps_the_frames_own_column_names():
    assert trueup.sample(pd.DataFrame({0: [1, 0] * 9}), 3, judge=0).columns[0] == 0
