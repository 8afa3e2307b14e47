"""Evidence as the model and the sampler read it: a small code for each row of each column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trueup.core.errors import InputError, suggest
from trueup.core.numbers import numbers
from trueup.core.questions import fold

BINS = 64  # a score is read as its rank among this many
CATEGORIES = 40  # rarer categories share one code
SPELLINGS = 10_000  # only the commonest spellings in a column are looked at
SURVEY = 50_000  # rows that are enough to learn a column's shape


@dataclass(frozen=True)
class Feature:
    """One column. Code 0 is an empty cell or a rare category."""

    codes: NDArray[np.uint8]
    shares: NDArray[np.float64]  # of the rows, for each code
    ordered: bool  # codes from 1 up are a scale: a score, or one of two answers


@dataclass(frozen=True)
class Features:
    """All that is known of every row before it has a label."""

    verdict: Feature
    says: NDArray[np.int8]  # 1 for a positive verdict, -1 for another, 0 if unjudged
    evidence: tuple[Feature, ...]


def encode(
    frame: pd.DataFrame,
    evidence: Sequence[str],
    verdicts: NDArray[np.integer],
    flagged: NDArray[np.bool_],
) -> Features:
    """Read the evidence. `verdicts` are codes, negative if unjudged; `flagged` marks positives."""
    for name in evidence:
        if name not in frame.columns:
            raise InputError(f"there is no evidence column {name!r}. {suggest(name, frame)}")
    columns = (_column(frame[name]) for name in dict.fromkeys(evidence))
    return Features(
        verdict=_categories(verdicts),
        says=(2 * flagged.astype(np.int8) - 1) * (verdicts >= 0),
        evidence=tuple(column for column in columns if column.shares.max() < 1),
    )


def survey(size: int) -> NDArray[np.intp]:
    """A fixed, scattered choice of rows, or all of them if they are few."""
    if size <= SURVEY:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).integers(size, size=SURVEY))


def _column(column: pd.Series) -> Feature:
    if pd.api.types.is_numeric_dtype(column):
        return _scale(column.to_numpy(dtype=float, na_value=np.nan))
    try:
        codes, spellings = pd.factorize(column)
    except TypeError:
        raise InputError(
            f"evidence column {column.name!r} holds lists or records: name one field in them"
        ) from None
    try:
        return _scale(np.append(numbers(pd.Series(spellings)), np.nan)[codes])
    except InputError:
        counts = np.bincount(codes + 1)[1:]
        common = np.argsort(-counts, kind="stable")[:SPELLINGS]
        answers = np.full(len(spellings) + 1, -1)
        answers[common] = pd.factorize(pd.Series(map(fold, spellings[common])), sort=True)[0]
        return _categories(answers[codes])


def _scale(values: NDArray[np.float64]) -> Feature:
    seen = values[survey(len(values))]
    seen = np.sort(seen[~np.isnan(seen)])
    edges = np.unique(seen)
    if len(edges) > BINS:
        edges = np.unique(seen[np.arange(BINS) * len(seen) // BINS])
    codes = np.searchsorted(edges[1:], values, side="right").astype(np.uint8) + 1
    codes[np.isnan(values)] = 0
    return Feature(codes, _shares(codes), ordered=True)


def _categories(codes: NDArray[np.integer]) -> Feature:
    shifted = np.maximum(codes, -1).astype(np.intp) + 1
    counts = np.bincount(shifted, minlength=1)
    counts[0] = 0
    common = np.sort(np.argsort(-counts, kind="stable")[:CATEGORIES])
    common = common[counts[common] > 0]
    table = np.zeros(len(counts), np.uint8)
    table[common] = np.arange(1, len(common) + 1)
    kept = table[shifted]
    return Feature(kept, _shares(kept), ordered=len(common) == 2)


def _shares(codes: NDArray[np.uint8]) -> NDArray[np.float64]:
    return np.bincount(codes, minlength=1) / max(len(codes), 1)
