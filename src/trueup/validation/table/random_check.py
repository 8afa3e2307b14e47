"""Refusing labels that are declared random and plainly are not."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import scipy

from trueup.core.errors import InputError
from trueup.validation.table.columns import Ints, Mask, column, factorized

FALSE_ALARM = 1e-6  # the chance of refusing labels that really are random
GROUPS = 50


def check_random(
    frame: pd.DataFrame, rows: Ints, names: Iterable[str], clusters: Ints | None
) -> None:
    """Compare the labelled rows with all rows, on each of these columns."""
    # Whole clusters may have been drawn, so only clusters count as independent draws.
    draws = len(rows) if clusters is None else len(np.unique(clusters[rows]))
    found = [
        (name, *group) for name in dict.fromkeys(names) for group in _groups(frame, name, rows)
    ]
    for name, what, overall, labelled in found:
        hits = labelled * draws
        above = scipy.special.betainc(hits, draws - hits + 1, overall) if hits else 1.0
        below = scipy.special.betainc(draws - hits, hits + 1, 1 - overall) if labelled < 1 else 1.0
        if min(above, below) < FALSE_ALARM / (2 * len(found)):
            raise InputError(
                f"the labels are declared random, but {name!r} is {what} in {labelled:.0%} of the "
                f"labelled rows and {overall:.0%} of all rows, which chance cannot explain. "
                "Say how they were chosen (by-verdict, by-truth or hand-picked), "
                "or draw new ones with `sample`."
            )


def check_random_among(
    frame: pd.DataFrame, labelled: Mask, among: Mask, names: Iterable[str], clusters: Ints | None
) -> None:
    """The same for labels that are declared a random sample of only some rows."""
    if len(rows := np.flatnonzero(labelled[among])):
        part = frame if among.all() else frame[among]
        check_random(part, rows, names, None if clusters is None else clusters[among])


def _groups(frame: pd.DataFrame, name: str, rows: Ints) -> Iterator[tuple[str, float, float]]:
    """Groups of rows, each with its share of all rows and of the labelled ones."""
    values = column(frame, name)
    codes, distinct = factorized(values)
    if len(distinct) <= GROUPS:
        overall = np.bincount(codes + 1, minlength=len(distinct) + 1) / len(codes)
        labelled = np.bincount(codes[rows] + 1, minlength=len(overall)) / len(rows)
        names = ["empty", *(repr(str(value)) for value in distinct)]
        yield from zip(names, overall, labelled, strict=True)
    elif pd.api.types.is_numeric_dtype(values):
        amounts = values.to_numpy(dtype=float, na_value=np.nan)
        for cut in np.nanquantile(amounts, [0.1, 0.5, 0.9], method="lower"):
            over: Mask = amounts > cut
            yield f"over {cut:g}", float(over.mean()), float(over[rows].mean())
