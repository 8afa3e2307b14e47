from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.core.errors import InputError
from trueup.core.numbers import number, numbers

TYPED = {
    "1200": 1200, " 1200.50 ": 1200.5, "$1,200": 1200, "USD 1,200": 1200, "-$1,200.50": -1200.5,
    "$-5": -5, "($300)": -300, "1.200,50 €": 1200.5, "1\xa0200,5": 1200.5, "CHF 1'200.50": 1200.5,
    "1,200,000": 1_200_000, "1.200.000": 1_200_000, "₹12,00,000": 1_200_000, "0,5": 0.5,
    "0.125": 0.125, "0,125": 0.125, "1234.567": 1234.567, ".5": 0.5, "12%": 0.12, "1,5E3": 1500,
    "1e-300": 1e-300, "−2": -2, "１２００": 1200, "TRUE": 1, "false": 0,
}  # fmt: skip


@pytest.mark.parametrize(("text", "value"), TYPED.items())
def test_amounts_as_typed(text, value):
    assert number(text) == pytest.approx(value, abs=0)
    assert numbers(pd.Series([text])) == pytest.approx([value], abs=0)


@pytest.mark.parametrize("text", ["1,200", "1.234", "-12,500", "€1.200", "$1.200"])
def test_two_readings_are_refused(text):
    with pytest.raises(InputError, match="could mean"):
        number(text)
    with pytest.raises(InputError, match="column 'value', row 9: .* could mean"):
        numbers(pd.Series(["950", text], index=[8, 9], name="value"))


@pytest.mark.parametrize(
    "text",
    ["NA", "nan", "inf", "1e999", "1,2,3", "12,34.5", "1_000", "10²", "--1", "5k", ".", "$", "1 2"],
)
def test_what_is_no_number_is_refused(text):
    with pytest.raises(InputError, match="row 1: .* is not a number"):
        numbers(pd.Series(["1", text]))


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1,200", "3,50"], 1.2),
        (["1,200", "3.50"], 1200),
        (["1,200", "1,000,000"], 1200),
        (["1.200", "1.000.000"], 1200),
        (["1.234", "0.5"], 1.234),
        (["1.234", "0,5"], 1234),
    ],
)
def test_the_column_settles_a_cell(cells, first):
    assert numbers(pd.Series(cells))[0] == first


def test_a_column_in_two_conventions_settles_nothing():
    with pytest.raises(InputError, match="could mean"):
        numbers(pd.Series(["1,200", "0.5", "0,5"]))


def test_currencies_are_not_mixed():
    with pytest.raises(InputError, match=r"row 2: '€5' follows amounts in \$"):
        numbers(pd.Series(["$5", "USD 6", "€5"]))


def test_numbers_stay_numbers_and_gaps_are_nan():
    column = pd.Series(
        [1.234, Decimal("2.345"), 7, True, None, " ", pd.NA, "$1,200"], index=[1] * 8
    )
    np.testing.assert_array_equal(numbers(column), [1.234, 2.345, 7, 1, *[np.nan] * 3, 1200])
    np.testing.assert_array_equal(numbers(pd.Series([1, None], dtype="Int64")), [1, np.nan])
    np.testing.assert_array_equal(numbers(pd.Series(["2", None], dtype="category")), [2, np.nan])
    assert not len(numbers(pd.Series([], dtype=object)))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_cents_come_back_in_every_convention(cents, marks):
    typed = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert number(typed) == cents / 100


def test_arrow_booleans_are_numbers_and_lists_are_not():
    assert list(numbers(pd.Series([True, False, None], dtype="bool[pyarrow]"))[:2]) == [1, 0]
    with pytest.raises(InputError, match="column 7, row 0: .* is not a number"):
        numbers(pd.Series([[1, 2], 3], name=7))
