"""Columns as the model reads them: a small code for each row, and a few numbers for each code."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from trueup.core.errors import InputError
from trueup.core.numbers import number, numbers
from trueup.core.questions import fold
from trueup.validation.engine.reuse import reused
from trueup.validation.table.columns import Floats, Ints, column, factorized
from trueup.validation.table.systems import Systems

BINS = 64  # a score is cut into this many equal parts
CATEGORIES = 40  # rarer categories share one code
SPELLINGS = 2_000  # only the commonest spellings in a column are told apart


@dataclass(frozen=True)
class Feature:
    """One column. Code 0 is an empty cell or a rare category."""

    codes: NDArray[np.uint8] | Ints
    basis: Floats  # codes x terms, centred, and scaled so that a slope of 1 is a large effect


def read_features(frame: pd.DataFrame, names: Iterable[str]) -> tuple[Feature, ...]:
    once = tuple(dict.fromkeys(names))
    return reused(frame, once, lambda: tuple(read_feature(column(frame, name)) for name in once))


def read_feature(values: pd.Series) -> Feature:
    """A scale if every cell is a number, however it was saved; else categories."""
    if pd.api.types.is_numeric_dtype(values):
        return _scale(values.to_numpy(dtype=float, na_value=np.nan))
    codes, spellings = factorized(values)
    if any(map(_is_number, spellings[:10])):  # avoids reading all of a column of words
        with suppress(InputError):
            return _scale(np.append(numbers(pd.Series(spellings)), np.nan)[codes])
    common = _commonest(codes, SPELLINGS)
    table = np.full(len(spellings) + 1, -1)
    folded = np.array([fold(spelling) for spelling in spellings[common]], dtype=object)
    table[common] = pd.factorize(folded, sort=True)[0]
    return categorical(table[codes])


def categorical(codes: Ints) -> Feature:
    """A feature from codes that are negative where the cell is empty."""
    common = _commonest(codes, CATEGORIES)
    table = np.zeros(int(codes.max(initial=0)) + 2, np.uint8)
    table[common] = np.arange(1, len(common) + 1)
    kept = table[np.maximum(codes, -1)]
    shares = np.bincount(kept, minlength=1) / max(len(kept), 1)
    if len(common) == 2:  # a yes or no in words is worth as much as one in digits
        return Feature(kept, _terms(shares, np.arange(2.0)))
    return Feature(kept, (np.eye(len(shares)) - shares)[:, (shares > 0) & (shares < 1)])


def strengths(systems: Systems) -> Feature:
    """A term for each system: 1 where it is the first of the pair, and -1 where the second."""
    each = np.eye(count := len(systems.names))
    basis = (each[:, None] - each).reshape(-1, count)
    return Feature(systems.first * count + systems.second, basis)


def terms(features: Sequence[Feature], rows: Ints) -> Floats:
    """The design matrix of a few rows."""
    return np.hstack([feature.basis[feature.codes[rows]] for feature in features])


def combine(features: Sequence[Feature], slopes: Floats) -> Floats:
    """Every row's terms times `slopes`, by look-up: the whole matrix is never built."""
    total = np.zeros(len(features[0].codes))
    for feature in features:
        count = feature.basis.shape[1]
        total += (feature.basis @ slopes[:count]).take(feature.codes)
        slopes = slopes[count:]
    return total


def survey(size: int, most: int) -> Ints:
    """A fixed, scattered choice of at most `most` positions."""
    if size <= most:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False))


def _is_number(cell: object) -> bool:
    try:
        number(str(cell))
    except InputError:
        return False
    return True


def _commonest(codes: Ints, most: int) -> Ints:
    counts = np.bincount(codes[codes >= 0])
    return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])


def _scale(values: Floats) -> Feature:
    known = np.isfinite(values)
    seen = np.sort(values[known])
    edges = seen[np.append(True, seen[1:] > seen[:-1])[: len(seen)]]
    if len(edges) > BINS:
        edges = np.unique(seen[np.arange(BINS) * len(seen) // BINS])
    codes = (np.searchsorted(edges, values, side="right") * known).astype(np.uint8)
    shares = np.bincount(codes, minlength=1) / max(len(codes), 1)
    return Feature(codes, _terms(shares, edges))


def _terms(shares: Floats, levels: Floats) -> Floats:
    """A scale's rank and normal score, which no outlier or change of unit moves, and its gaps."""
    among = shares[1:] / shares[1:].sum()
    ranks = np.cumsum(among) - among / 2
    curves = [2.0 * np.arange(2)] * (len(levels) == 2)
    curves += [2.4 * ranks, 0.7 * ndtri(ranks)] * (len(levels) > 2)
    columns = [np.append(0, curve - curve @ among) for curve in curves]
    if 0 < shares[0] < 1:
        columns.append((np.arange(len(shares)) == 0) - shares[0])
    return np.reshape(columns, (len(columns), len(shares))).T
