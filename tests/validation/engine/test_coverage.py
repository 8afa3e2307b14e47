"""The quick form of benchmarks/messy.py."""

import pytest
from messy import CASES, REAL, TARGET, simulate
from scipy.stats import binom

REPEATS = 40


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_intervals_hold(name, request):
    if name in REAL:
        request.getfixturevalue("shared")
    table = simulate(name, REPEATS)
    # So few repeats can only catch a figure whose coverage is clearly short of the target.
    assert table.coverage.min() >= binom.ppf(0.01, REPEATS, TARGET) / REPEATS, table
    assert table.stated.iloc[0] == 1 or "near chance" in name
