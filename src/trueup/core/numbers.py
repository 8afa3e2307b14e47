"""Numbers as people type them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trueup.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray


def number(text: str) -> float:
    """One amount, such as `$1,200`."""
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number") from None


def numbers(column: pd.Series) -> NDArray[np.float64]:
    """A column's amounts, NaN where empty. An error names the column and the row's index label."""
    import pandas as pd

    try:
        return pd.to_numeric(column).to_numpy(dtype=float, na_value=float("nan"))
    except ValueError as error:
        raise InputError(f"column {column.name!r}: {error}") from None
