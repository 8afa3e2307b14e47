"""A column of many numbers or dates as a few ranges."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.numbers import numbers
from trueup.validation.table.columns import EMPTY, Categories, Floats, factorized

BINS = 5
MOST_UNBINNED = 20  # distinct values
_DATES = ("ISO8601", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y")
_DAY = 86_400


def binned(values: pd.Series) -> Categories | None:
    """In order, with about as many rows in each, and named by their least and greatest value.

    None for a column of words, or of few values.

    >>> list(binned(pd.Series([0] * 50 + list(range(1, 51)))).names.values())
    ['0', '1 to 10', '11 to 30', '31 to 50']
    """
    codes, distinct = factorized(values)
    if len(distinct) <= MOST_UNBINNED or (read := _read(pd.Series(distinct))) is None:
        return None
    amounts, write = np.append(read[0], np.nan)[codes], read[1]
    seen = np.sort(amounts[known := np.isfinite(amounts)])
    if not len(seen) or seen[0] == seen[-1]:
        return None
    tops = seen[np.arange(1, BINS + 1) * len(seen) // BINS - 1]
    tops = np.unique(np.append(np.minimum(tops, seen[seen < seen[-1]][-1]), seen[-1]))
    if (seen == seen[-1]).mean() < 1 / BINS and len(tops) > 2:  # too few for a bin of their own
        tops = np.delete(tops, -2)
    lows = seen[np.append(0, np.searchsorted(seen, tops[:-1], side="right"))]
    ends = np.unique([lows, tops]).tolist()
    digits = next((n for n in range(3, 17) if len({write(x, n) for x in ends}) == len(ends)), 17)
    names = [
        " to ".join(dict.fromkeys(write(x, digits) for x in pair))
        for pair in zip(lows.tolist(), tops.tolist(), strict=True)
    ]
    return Categories(np.where(known, np.searchsorted(tops, amounts), EMPTY), {n: n for n in names})


def _read(cells: pd.Series) -> tuple[Floats, Callable[[float, int], str]] | None:
    """As numbers, with the way to write one to so many digits."""
    if not pd.api.types.is_datetime64_any_dtype(cells):
        try:
            numbers(cells[:20])  # avoids reading all of a column of words
            return numbers(cells), _number
        except InputError:
            cells = cells.astype("str").str.strip()
            cells = cells.mask(cells == "")

    def parsed(form: str, some: pd.Series) -> bool:
        found = pd.to_datetime(some, format=form, utc=True, errors="coerce")
        return bool(found.notna().equals(some.notna()))

    forms = [form for form in _DATES if parsed(form, cells[:20]) and parsed(form, cells)]
    if not forms or (forms[1:] and forms[0] != _DATES[0]):  # 1/2/2027 can be read two ways
        return None
    times = pd.to_datetime(cells, format=forms[0], utc=True).dt.tz_localize(None)
    seconds = (times.to_numpy("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    daily = np.nanmax(seconds) - np.nanmin(seconds) >= BINS * _DAY
    step, end = (_DAY, len("2027-01-31")) if daily else (1, None)
    return seconds // step * step, lambda x, _: str(np.datetime64(int(x), "s"))[:end]


def _number(x: float, digits: int) -> str:
    return f"{x:,.0f}" if x.is_integer() or abs(x) >= 10**digits else f"{x:,.{digits}g}"
