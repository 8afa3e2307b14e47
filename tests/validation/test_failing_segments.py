"""The search for segments, by simulation. benchmarks/failures.py has more repeats."""

import numpy as np
import pandas as pd
import pytest
from failures import findings, run_of
from scipy.stats import binom

from trueup.validation.failures.segments import Candidates, Tally

COLUMNS = [f"c{n}" for n in range(8)]


@pytest.mark.slow
def test_a_worse_segment_is_found_and_a_biased_judge_finds_little():
    found = false = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        found += ("c0", "v0") in findings(run_of(rng, 8, 5, rate=0.5), COLUMNS, seed)
        false += bool(findings(run_of(rng, 8, 5, alarms=0.4), COLUMNS, seed))
    assert found >= 32 and false <= binom.ppf(0.95, 40, 0.05)


def test_a_small_segments_chance_is_the_binomial_tail_and_a_cluster_counts_once():
    rows = np.arange(100_000)
    found = Candidates.of(pd.DataFrame({"small": rows < 20}))
    failed, place = ((rows < 8) | (rows >= 90_008)) * 1.0, found.names.index(("small", "True"))
    alone = Tally.of(found, failed, np.ones(len(rows)), None)
    assert alone.chances[place] == pytest.approx(binom.sf(7, 20, 0.1), rel=0.01)
    in_fours = Tally.of(found, failed, np.ones(len(rows)), rows // 4)
    assert in_fours.chances[place] == pytest.approx(binom.sf(1, 5, 0.1), rel=0.01)
