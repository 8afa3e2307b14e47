from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

from trueup.validation.engine.analysis import analyse_table
from trueup.validation.plan.simulation import Assumed, World
from trueup.validation.table.spec import LabelledTable, TableSpec


@pytest.mark.parametrize("other", ["no", "maybe", "skipped", "not applicable"])
def test_the_simulated_rate_is_the_one_that_validate_gives(other):
    rng = np.random.default_rng(0)
    judge = pd.Series(rng.choice(["yes", "no"], 500))
    human = judge.mask(rng.random(500) < 0.2, other).where(judge.index < 80)
    spec = TableSpec("judge", "human", positive="yes", sampling="random")
    analysis = analyse_table(LabelledTable(pd.DataFrame({"judge": judge, "human": human}), spec))
    found, whole = World("", analysis, Assumed(), np.arange(500)).rate(analysis), analysis.rate()
    assert astuple(found.estimate()) == pytest.approx(astuple(whole.estimate()), abs=1e-5)
    assert found.floor() == pytest.approx(whole.floor(), abs=1e-5)
