import numpy as np
import pandas as pd
import pytest

from trueup.validation.table.bins import binned

DAYS = pd.Series(pd.date_range("2026-01-01", periods=100))


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (pd.Series(range(1000, 1100)), "1,000 to 1,019"),
        (pd.Series([f"${n:,}.00" for n in range(1000, 1100)]), "1,000 to 1,019"),
        (pd.Series(1 + np.arange(100) / 1e5), "1 to 1.00019"),
        (DAYS, "2026-01-01 to 2026-01-20"),
        (DAYS.dt.strftime("%Y-%m-%dT10:00:00+01:00"), "2026-01-01 to 2026-01-20"),
        (DAYS.dt.strftime("%d/%m/%Y"), "2026-01-01 to 2026-01-20"),
        (DAYS.dt.strftime("%m/%d/%Y"), "2026-01-01 to 2026-01-20"),
    ],
)
def test_numbers_and_dates_as_people_write_them(cells, first):
    found = binned(pd.concat([cells, cells[:1].mask([True])], ignore_index=True))
    assert next(iter(found.names)) == first
    assert found.codes.tolist() == [*np.repeat(range(5), 20), -1]


def test_a_date_that_stands_for_none_is_in_the_first_bin():
    cells = pd.Series(["0001-01-01", *DAYS[1:].astype(str)])
    assert next(iter(binned(cells).names)) == "0001-01-01 to 2026-01-20"


def test_words_and_a_few_numbers_are_not_binned():
    assert binned(pd.Series([f"week {n}" for n in range(50)])) is None
    assert binned(pd.Series(list(range(20)) * 5)) is None


def test_a_value_that_most_rows_have_gets_a_bin_of_its_own():
    assert list(binned(pd.Series([*range(30), *[99] * 200])).names) == ["0 to 29", "99"]
