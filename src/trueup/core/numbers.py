"""Numbers as people type them: `$1,200`, `1.200,50 €`, `0,5`, `12%`, `(300)`."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from trueup.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

# Thousands in one country and decimals in the next.
TWO_WAYS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"

_ASCII = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans("−’", "-'")
_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
_CODES = "USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SGD|HKD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|KRW"
_CURRENCY = re.compile(rf"[A-Z]{{0,2}}\$|[€£¥₹₩₽₪₺]|{_CODES}|kr\.?|zł")
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_AMOUNT = re.compile(
    rf"(?P<sign>[+-]?) ?(?P<before>{_CURRENCY.pattern})? ?(?P<late_sign>[+-]?) ?"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)(?P<power>[eE][+-]?[0-9]+)?"
    rf" ?(?P<after>%|{_CURRENCY.pattern})?"
)
_DIGITS = {  # by decimal mark; groups are of three digits, or of two as in India
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{other}' ])"
        rf"(?:(?:[0-9]{{3}}(?P=group))*|(?:[0-9]{{2}}(?P=group))*)[0-9]{{3}})"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?"
    )
    for mark, other in (".,", ",.")
}


class _Amount(NamedTuple):
    readings: dict[str, float]  # by the decimal mark that each assumes
    currency: str | None = None

    def value(self, text: str, marks: set[str]) -> float:
        """The one reading, given the decimal marks that the rest of its column uses."""
        if len(set(self.readings.values())) == 1:
            return next(iter(self.readings.values()))
        if len(marks) == 1:
            return self.readings[next(iter(marks))]
        small, large = sorted(self.readings.values(), key=abs)
        raise InputError(
            f"{text!r} could mean {large:g} or {small:g}. Write {large:g} or {small:.6f}."
        )


def _read(text: str) -> _Amount:
    typed = " ".join(text.translate(_ASCII).split())
    if typed.casefold() in ("true", "false"):
        return _Amount(dict.fromkeys(_DIGITS, float(typed.casefold() == "true")))
    if typed.startswith("(") and typed.endswith(")"):  # a negative amount, as accountants write it
        typed = "-" + typed[1:-1]
    parts = _AMOUNT.fullmatch(typed) if len(typed) < 400 else None
    readings = {}
    if parts and not (parts["sign"] and parts["late_sign"]):
        for mark, pattern in _DIGITS.items():
            digits = pattern.fullmatch(parts["digits"])
            if digits and (digits["whole"] or digits["fraction"]):
                whole = re.sub(r"\D", "", digits["whole"])
                plain = f"{whole}.{digits['fraction'] or 0}{parts['power'] or ''}"
                value = float(parts["sign"] + parts["late_sign"] + plain)
                readings[mark] = value / 100 if parts["after"] == "%" else value
    if not parts or not readings or not all(map(math.isfinite, readings.values())):
        raise InputError(f"{text[:80]!r} is not a number. Write one such as 1200.50.")
    currency = parts["before"] or (parts["after"] if parts["after"] != "%" else None)
    currency = _SIGNS.get(currency or "", currency)
    if len(readings) == 2 and "," in typed and currency in ("$", "£", "¥", "₹"):
        del readings[","]  # $1,200 is never a dollar and twenty cents
    return _Amount(readings, currency)


def number(text: str) -> float:
    """One amount. One that can be read two ways, such as `1,200`, is an error.

    >>> number("$1,200"), number("1.200,50 €"), number("0,5"), number("12%")
    (1200.0, 1200.5, 0.5, 0.12)
    """
    return _read(text).value(text, set())


def numbers(column: pd.Series) -> NDArray[np.float64]:
    """A column's amounts, NaN where empty. An error names the column and the row's index label.

    The other cells decide one that can be read two ways: `1,200` beside `3,50` is 1.2.
    """
    import numpy as np
    import pandas as pd

    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    values = np.full(len(column), np.nan)
    if column.dtype == object:  # a cell that is already a number needs no parsing
        exact = (float, np.floating, Decimal)
        ready = np.array([isinstance(cell, exact) for cell in column], dtype=bool)
        values[ready] = column[ready].to_numpy(dtype=float)
        column = column.mask(ready)
    cells = column.astype("str").str.strip().fillna("")
    plain = (cells.str.fullmatch(_PLAIN) & ~cells.str.fullmatch(TWO_WAYS)).to_numpy(dtype=bool)
    values[plain] = cells[plain].astype("float64[pyarrow]").to_numpy(dtype=float)
    marks = {"."} if cells[plain].str.contains(".", regex=False).any() else set()
    rest = ~plain & (cells != "").to_numpy(dtype=bool)
    values[rest] = _typed(cells[rest], marks)
    return values


def _typed(cells: pd.Series, marks: set[str]) -> NDArray[np.float64]:
    import numpy as np

    codes, texts = cells.factorize()
    amounts: dict[str, _Amount] = {}
    currency, values = None, []
    try:
        for text in map(str, texts):
            amount = amounts[text] = _read(text)
            currency = currency or amount.currency
            if amount.currency not in (None, currency):
                raise InputError(f"{text!r} follows amounts in {currency}. Use one currency.")
            if len(amount.readings) == 1:
                marks = marks | amount.readings.keys()
        for text, amount in amounts.items():
            values.append(amount.value(text, marks))
    except InputError as error:
        row = cells.index[int((cells == text).argmax())]
        raise InputError(f"column {cells.name!r}, row {row}: {error}") from None
    return np.take(np.array(values, dtype=float), codes)
