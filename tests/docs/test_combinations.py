"""Each row of the manual's table is shown to hold, and each refusal in the code has a row."""

import re
from math import isnan

import numpy as np
import pandas as pd
import pytest
from support import ROOT
from support.every_result import weekly_study

import trueup
from trueup.core.combinations import Refused

TABLE = (ROOT / "docs/combinations.md").read_text()
ROWS = dict(re.findall(r"^\| (.*?) \| (.*?) \|", TABLE, re.MULTILINE)[1:])
COLUMNS = {"judge": "judge", "human": "human"}
RATE = {**COLUMNS, "positive": 2, "sampling": "random"}
SCORE = {**COLUMNS, "scale": (0, 2), "sampling": "random"}
BY_TRUTH = RATE | {"sampling": "by-truth"}
SHOWN = {}  # a row's first cell, and the function that shows what it says


def shows(row):
    return lambda function: SHOWN.setdefault(getattr(row, "value", [row])[0], function)


def graded(labels=90, size=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=size)
    judge = np.where(rng.random(size) < 0.8, truth, rng.integers(3, size=size))
    human = np.where(rng.permutation(size) < labels, truth, np.nan)
    rows = np.arange(size)
    return pd.DataFrame(
        {"judge": judge, "human": human, "truth": truth, "task": rows // 3, "text": rows}
    )


@shows(Refused.SCORE_WITH_ANSWERS)
def _(folder):
    trueup.validate(graded(), **SCORE, positive=2)


@shows(Refused.SCORE_WITH_KNOWN_ACCURACY)
def _(folder):
    trueup.validate(graded(0), **SCORE, borrow=trueup.validate(graded(), **RATE))


def voted(*answers):
    frame = graded().assign(a="one", b="other")
    return frame.assign(**{c: frame[c].map(dict(enumerate(answers))) for c in COLUMNS})


@shows(Refused.SYSTEMS_WITH_KNOWN_ACCURACY)
def _(folder):
    trueup.validate(voted("A", "B", "tie"), **COLUMNS, systems=["a", "b"], sampling="by-truth")


@shows(Refused.SCORE_WITH_RATE_OPTION)
def _(folder):
    trueup.validate(graded(), **SCORE, prevalence=0.1)


@shows(Refused.SCORE_WITH_PROBABILITY)
def _(folder):
    question = '[questions.q]\nask = "How good?"\nscale = [0, 2]\nprobability = "stated"'
    (folder / "trueup.toml").write_text(f'[items]\nshow = ["text"]\n{question}')
    trueup.Study(folder)


@shows(Refused.POOL_WITH_BY_TRUTH)
def _(folder):
    trueup.validate(trueup.pool({"a": graded(), "b": graded(seed=1)}), **BY_TRUTH)


@shows(Refused.KNOWN_ACCURACY_WITH_STAKES)
def _(folder):
    trueup.validate(graded(), **BY_TRUTH, costs={"cell": [{"truth": 2, "cost": 1, "per": "task"}]})


@shows("By-truth labels or `--borrow` with many answers")
def _(folder):
    result = trueup.validate(graded(), **BY_TRUTH)
    assert not isnan(result.rate.value) and result.mean is None and not result.figures


@shows("By-truth labels with second opinions")
def _(folder):
    plain, found = (trueup.validate(graded(), **BY_TRUTH, slips=slips) for slips in (None, 0.1))
    assert found.rate == plain.rate and found.second_opinions is None


@shows("A pool with an unlabelled run")
def _(folder):
    rate = trueup.validate(trueup.pool({"a": graded(), "b": graded(0)}), **RATE).rate
    assert rate.high - rate.low > 0.5


@shows("A pool in `cases`")
def _(folder):
    with pytest.raises(trueup.InputError, match="takes one"):
        weekly_study(folder).cases(run="week1..week2")


@shows("All or any of a cluster that was not sampled whole")
def _(folder):
    assert trueup.validate(graded(30), **RATE, cluster="task").per_cluster is None


@shows("All, any or pass^k, between versions")
def _(folder):
    drawn = {"judge": "judge", "positive": 2, "cluster": "task"}
    old = trueup.sample(graded(0).drop(columns="human"), 150, **drawn, whole_clusters=True)
    old["human"] = old["truth"].where(old["selected"])
    found = trueup.compare(old, old.copy(), human="human", **drawn, show=["text"]).difference
    every = found.figures["all_per_cluster"]
    assert found.rate.low == found.rate.high == 0 and every.low < 0 < every.high
    found = trueup.compare(old, old.copy(), human="human", **drawn, show=["text"], trials=[2])
    assert found.difference.figures["pass^2"].high > 0


@shows(Refused.POINTS_WITH_TRIALS)
def _(folder):
    trueup.validate(graded(), **RATE, cluster="task", points="text", trials=[2])


@shows(Refused.WHOLE_CLUSTERS_AGAINST)
def _(folder):
    trueup.sample(graded(), 30, **RATE, cluster="task", whole_clusters=True, against=graded())


@shows("By-truth labels or `--borrow` with `points` or `trials`")
def _(folder):
    for given in ({"points": "text"}, {"trials": [2]}):
        result = trueup.validate(graded(), **BY_TRUTH, cluster="task", **given)
        assert result.rate.value > 0 and not (result.points or result.pass_all)
        assert "neither points nor pass^k" in str(result.notes)


def test_the_manual_has_every_refusal_and_no_row_that_is_not_shown():
    assert ROWS.keys() == SHOWN.keys()
    assert all(ROWS[each.value[0]].startswith("Refused") for each in Refused)


@pytest.mark.parametrize("row", SHOWN)
def test_a_row_holds(row, tmp_path):
    if refused := next((each for each in Refused if each.value[0] == row), None):
        with pytest.raises(trueup.InputError, match=re.escape(refused.value[2].rstrip("."))):
            SHOWN[row](tmp_path)
    else:
        SHOWN[row](tmp_path)
