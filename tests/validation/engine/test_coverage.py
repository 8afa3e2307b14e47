"""The quick form of benchmarks/messy.py: few labels, for which theory gives no answer."""

import pytest
from messy import CASES, REAL, TARGET, simulate
from scipy.stats import binom

REPEATS = 100


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_intervals_hold(name, request):
    if name in REAL:
        request.getfixturevalue("shared")
    table = simulate(name, REPEATS)
    assert table.coverage.mean() >= TARGET, table
    # One figure alone is noisier. This is 89%, which a 95% interval misses under once in 100.
    assert table.coverage.min() >= binom.ppf(0.01, REPEATS, 0.95) / REPEATS, table
    assert table.stated.iloc[0] == 1 or "near chance" in name
