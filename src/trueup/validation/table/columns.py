"""A frame's columns as arrays. Text is folded once for each distinct value, not for each row."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trueup.core.errors import InputError, suggest
from trueup.core.questions import NOT_APPLICABLE, fold, yes_or_no
from trueup.core.records import WITHHELD

if TYPE_CHECKING:
    from trueup.validation.table.scores import Scores
    from trueup.validation.table.systems import Systems

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
_Name = TypeVar("_Name")

EMPTY, UNRESOLVED = -1, -2  # the codes that are no answer
MOST_ANSWERS = 100
MOST_VALUES = 100_000
IF_SCORES = " If they are scores, give their range with `scale` (--scale)."


def column_name(name: _Name) -> _Name | str:
    """A frame's columns may be numbered. We know each by its number as text."""
    return str(name) if isinstance(name, Real) and not isinstance(name, bool) else name


def with_named_columns(frame: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a pandas DataFrame, not {type(frame).__name__}.")
    if isinstance(frame.columns, pd.MultiIndex):
        raise InputError("the columns have several levels of names. Give each column one name.")
    return frame if frame.columns.inferred_type == "string" else frame.rename(columns=column_name)


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    if not isinstance(name, Hashable):
        raise InputError(f"give one column's name here, not a {type(name).__name__}.")
    if (name := column_name(name)) not in frame.columns:
        raise InputError(f"there is no column {name!r}. {suggest(name, frame.columns)}")
    found = frame[name]
    if not isinstance(found, pd.Series):
        raise InputError(f"two columns are named {name!r}. Rename one.")
    return found


def factorized(values: pd.Series) -> tuple[Ints, pd.Index]:
    """A code for each row, negative if it is empty, and the distinct values."""
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError):
        raise InputError(
            f"column {values.name!r} holds lists or records. Give one value in each cell."
        ) from None
    return codes, pd.Index(distinct)


def at(frame: pd.DataFrame, name: str, rows: Mask) -> str:
    """How an error names the first of `rows`."""
    return f"column {name!r}, row {frame.index[int(rows.argmax())]}"


def listed(given: object) -> list[Any]:
    """One value, several or none, as a list."""
    if given is None:
        return []
    if isinstance(given, set | frozenset):
        return sorted(given, key=str)
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdecimal()


def spelling(value: object) -> str:
    """A value as results show it: as typed, but `1` for `1.0`."""
    text = " ".join(str(value).split())
    return str(fold(text)) if is_number(text) else text


@dataclass(frozen=True)
class Categories:
    """A column of a few distinct values."""

    codes: Ints  # for each row, a place in `names`, or EMPTY
    names: dict[str, str]  # folded -> as first spelled

    def rows(self, values: Iterable[object]) -> Mask:
        wanted = set(map(fold, values))
        return np.array([*(name in wanted for name in self.names), False])[self.codes]

    def recode(self, places: dict[str, int]) -> Ints:
        return np.array([*(places[name] for name in self.names), EMPTY], np.intp)[self.codes]

    def respelled(self, known: dict[str, str]) -> "Categories":
        """With each other spelling of yes or no changed to the first in `known` that means it."""
        if any(is_number(key) and yes_or_no(key) is None for key in (*known, *self.names)):
            return self  # on a scale, 1 does not mean yes
        meaning = {yes_or_no(key): key for key in reversed(known) if yes_or_no(key) is not None}
        keys = {k: k if k in known else meaning.get(yes_or_no(k), k) for k in self.names}
        names = {key: self.names.get(key) or known[key] for key in keys.values()}
        places = {key: place for place, key in enumerate(names)}
        return Categories(self.recode({old: places[new] for old, new in keys.items()}), names)

    def first(self, rows: Mask) -> str:
        """The value in the first of `rows`."""
        return list(self.names.values())[int(self.codes[rows.argmax()])]


def categories(frame: pd.DataFrame, name: str, most: int = MOST_VALUES) -> Categories:
    """Fold a column. A categorical one keeps the values that no row holds."""
    values = column(frame, name)
    codes: Ints
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, distinct = values.cat.codes.to_numpy(), values.cat.categories
    else:
        codes, distinct = factorized(values)
    folded = [fold(value) for value in distinct[: MOST_VALUES + 1].tolist()]
    names: dict[str, str] = {}
    for key, value in zip(folded, distinct[: len(folded)].tolist(), strict=True):
        if key is not None and key not in names:
            names[key] = spelling(value)
    if len(names) > most or len(distinct) > MOST_VALUES:
        raise InputError(
            f"column {name!r} has over {most:,} distinct values. "
            "Name a column of categories, or group its values first."
            + (IF_SCORES if most == MOST_ANSWERS else "")
        )
    places: dict[str | None, int] = {key: place for place, key in enumerate(names)}
    lookup = np.array([*(places.get(key, EMPTY) for key in folded), EMPTY], np.intp)
    return Categories(lookup[codes], names)


def flags(frame: pd.DataFrame, name: str) -> Mask:
    """A true/false column, however a file spelled it. Empty is false."""
    values = column(frame, name)
    if values.dtype == bool:
        return values.to_numpy()
    found = categories(frame, name)
    if (odd := found.rows(found.names.keys() - {"0", "1"})).any():
        raise InputError(f"{at(frame, name, odd)}: write true or false.")
    return found.rows(["1"])


def holds(values: pd.Series, text: str) -> Mask:
    """The rows that are exactly this text."""
    if values.dtype.kind in "biufmM":  # numbers, flags and times
        return np.zeros(len(values), bool)
    codes, distinct = factorized(values)
    return np.append(np.asarray(distinct.astype(object) == text), False)[codes]


def refuse_withheld(frame: pd.DataFrame, name: str) -> None:
    """An export hides the verdicts of test items, and a hidden verdict is not an answer."""
    values = column(frame, name)
    if (rows := holds(values, WITHHELD)).any():
        raise InputError(
            f"{at(frame, name, rows)}: the verdict is withheld. Export again with --with-test."
        )


def read_clusters(frame: pd.DataFrame, cluster: str | None) -> Ints | None:
    """Each row's cluster, numbered from 0. Ids are taken as typed."""
    if cluster is None:
        return None
    codes, _ = factorized(column(frame, cluster))
    if (codes < 0).any():
        raise InputError(f"{at(frame, cluster, codes < 0)}: empty. Give every item a cluster.")
    return codes


@dataclass(frozen=True)
class Answers:
    """One question's answers, with each row's verdict and truth as a place among them."""

    names: tuple[str, ...]
    positive: Mask  # for each answer
    ordered: bool  # the answers are numbers, or were listed by the user
    verdict: Ints  # or EMPTY: unjudged
    truth: Ints  # or EMPTY: no label; or UNRESOLVED
    scores: "Scores | None" = None  # of a score; then the codes only say which rows have one
    systems: "Systems | None" = None  # of a pair question that rates them

    @property
    def worth(self) -> Floats:
        """What each answer adds to the main figure: 1 if it is positive, or a score's end."""
        return self.scores.amounts(self.positive) if self.scores else self.positive.astype(float)

    def read(self, cell: object) -> tuple[int, float] | None:
        """An answer's code and, for a score, its fraction. None if no row has such an answer."""
        key = str(fold(cell))
        if self.scores and key != NOT_APPLICABLE:
            return self.scores.read(cell)
        same = (p for k, p in self.places.items() if yes_or_no(k) is yes_or_no(key) is not None)
        place = self.places.get(key, next(same, None))
        return None if place is None else (place, 0.0)

    @property
    def strata(self) -> Ints:
        """A code for each distinct verdict, or EMPTY."""
        return self.verdict if self.scores is None else pd.factorize(self.scores.verdict)[0]

    def values(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each row's verdict and truth, as another table would have them, or missing."""
        if self.scores:
            return self.scores.verdict, self.scores.truth
        names = np.array([*self.places, None, None])  # the last two are for EMPTY and UNRESOLVED
        return names[self.verdict], names[self.truth]

    @cached_property
    def places(self) -> dict[str, int]:
        return {str(fold(name)): place for place, name in enumerate(self.names)}

    @cached_property
    def negative(self) -> Mask:
        """For each answer. "Not applicable" is neither positive nor negative."""
        return np.where(self.positive, False, [name != NOT_APPLICABLE for name in self.places])

    @property
    def applies(self) -> Mask:
        """For each answer: it is positive or negative."""
        return self.positive | self.negative

    @property
    def positives(self) -> tuple[str, ...]:
        return tuple(compress(self.names, self.positive))

    @property
    def negatives(self) -> tuple[str, ...]:
        return tuple(compress(self.names, self.negative))

    @cached_property
    def side(self) -> Ints:
        """Each row's verdict as 0 (negative), 1 (positive) or 2 (neither)."""
        sides = np.where(self.positive, 1, np.where(self.negative, 0, 2))
        return np.append(sides, 2).astype(np.int8)[self.verdict]


def empty_cells(frame: pd.DataFrame, name: str) -> Mask:
    values = column(frame, name)
    return values.isna().to_numpy() | holds(values, "")
