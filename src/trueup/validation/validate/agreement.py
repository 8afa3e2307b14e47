"""How well annotators agree with each other, and the judge with them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trueup.core.errors import InputError, suggest
from trueup.core.numbers import numbers
from trueup.core.questions import NOT_APPLICABLE, Question, fold
from trueup.core.results import LEVEL, Estimate, Rendered

Floats = NDArray[np.float64]
_DRAWS = 2000
_LEVELS = 61  # whole scores stay exact on most scales


@dataclass(frozen=True)
class Agreement(Rendered):
    """Agreement on the items that two or more annotators answered.

    Attributes:
        raw: the chance that two annotators of an item give the same answer.
        alpha: Krippendorff's.
        kappa_kind: "Cohen" for two annotators, else "Fleiss".
        ordered: kappa and alpha weigh a disagreement by its squared distance on the scale.
        judge_kappa: the judge against one annotator at a time, on the same items, ties included.
            Unlike its kappa against the settled truth, this can be compared with `kappa`.
    """

    items: int
    annotators: int
    raw: Estimate
    kappa: Estimate
    alpha: Estimate
    kappa_kind: str
    ordered: bool
    judge_kappa: Estimate | None = None


def agreement(
    labels: pd.DataFrame, *, order: Sequence[object] | None = None, seed: int = 0
) -> Agreement | None:
    """Raw agreement, kappa and Krippendorff's alpha, or None if no item has two answers.

    `labels` has the columns item, annotator and answer, oldest first; an annotator's latest
    answer stands. Optional columns: `inclusion` (items weigh its inverse), `cluster` and
    `verdict` (the judge's answer).
    `order` lists the answers of a scale. Both coefficients are 1 − D_observed / D_chance.

    >>> labels = pd.DataFrame({"item": [1, 1, 2, 2, 3, 3, 4, 4], "annotator": [*"abababab"]})
    >>> result = agreement(labels.assign(answer=[*"yyyynnyn"]))
    >>> result.raw.value, result.kappa.value
    (0.75, 0.5)
    """
    shared = _shared(labels)
    if shared.empty:
        return None
    item, items = pd.factorize(shared["item"])
    annotator, annotators = pd.factorize(shared["annotator"])
    answer, distance = coded(shared["answer"], order)
    cohen = len(annotators) == 2

    # Cohen's chance term keeps the two annotators apart; Fleiss's pools everyone.
    counts = np.zeros((len(items), 2, len(distance)))
    np.add.at(counts, (item, annotator * cohen, answer), 1)
    first = shared.drop_duplicates("item")
    weights = _weights(first)
    parts = weights[:, None] * _parts(counts, distance, cohen)
    sizes = counts.sum(axis=(1, 2))
    distinct = 1 - (weights**2 @ sizes) / (weights @ sizes) ** 2  # (n − 1) / n at equal weights

    def figures(totals: Floats) -> Floats:
        size, same, apart, paired_apart = totals[..., :4].T
        a, b, pooled = np.split(totals[..., 4:], 3, axis=-1)
        with np.errstate(invalid="ignore", divide="ignore"):
            kappa = 1 - apart / size / _chance(a, b, distance)
            alpha = 1 - paired_apart / pooled.sum(-1) * distinct / _chance(pooled, pooled, distance)
        return np.array([same / size, kappa, alpha])

    rng = np.random.default_rng(seed)
    group = pd.factorize(first.get("cluster", first["item"]), use_na_sentinel=False)[0]
    rows, repeats = np.unique(pd.DataFrame(parts).groupby(group).sum(), axis=0, return_counts=True)
    draws = rng.gamma(repeats, size=(_DRAWS, len(rows))) @ rows

    # In half the draws, one item not yet seen: the widest split, or unity on the rarest answer.
    unseen = np.zeros((2, *counts.shape[1:]))
    x, y = np.unravel_index(distance.argmax(), distance.shape)
    rare = counts.sum(axis=(0, 1)).argmin()
    for side, slot, code in [(0, 0, x), (0, int(cohen), y), (1, 0, rare), (1, int(cohen), rare)]:
        unseen[side, slot, code] += 1
    typical = weights @ weights / weights.sum()
    extra = typical * rng.exponential(size=(_DRAWS, 1)) * (np.arange(_DRAWS) % 2)[:, None]
    lows, highs = (figures(draws + extra * row) for row in _parts(unseen, distance, cohen))
    raw, kappa, alpha = map(_estimate, figures(parts.sum(axis=0)), lows, highs)
    kind = "Cohen" if cohen else "Fleiss"
    judge = _judge_kappa(shared, order, seed) if "verdict" in shared else None
    return Agreement(len(items), len(annotators), raw, kappa, alpha, kind, order is not None, judge)


def in_order(labels: pd.DataFrame, question: Question) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The labels, with each score rounded to a level, and the order of their answers."""

    def level(value: object) -> object:
        score = question.match(value)
        return value if score is None else str(question.outcome.level(score, _LEVELS))

    if question.answers:
        return labels, question.ordered_answers
    rounded = labels.assign(**{name: labels[name].map(level) for name in ("answer", "verdict")})
    return rounded, tuple(map(str, range(_LEVELS)))


def _judge_kappa(
    shared: pd.DataFrame, order: Sequence[object] | None, seed: int
) -> Estimate | None:
    """Cohen's kappa over pairs of a verdict and one answer. An item's pairs share its weight."""
    answers = shared.groupby("item")["answer"].transform("size").to_numpy()
    pairs = pd.DataFrame(
        {
            "cluster": shared.get("cluster", shared["item"]).array,
            "weight": _weights(shared) / answers,
            "answer": shared["verdict"].array,
            "other": shared["answer"].array,
        }
    )
    found = pair_agreement(pairs, order, seed)
    return found.kappa if found else None


def pair_agreement(
    pairs: pd.DataFrame, order: Sequence[object] | None, seed: int
) -> Agreement | None:
    """Between the columns `answer` and `other`, where each row has a `weight` and a `cluster`."""
    rows = pairs[["cluster"]].assign(
        item=np.arange(len(pairs)), inclusion=pairs["weight"].min() / pairs["weight"]
    )
    sides = [rows.assign(annotator=name, answer=pairs[name].array) for name in ("answer", "other")]
    return agreement(pd.concat(sides, ignore_index=True), order=order, seed=seed)


def _shared(labels: pd.DataFrame) -> pd.DataFrame:
    """Each annotator's latest answer, on the items that have at least two."""
    for name in ("item", "annotator", "answer"):
        if name not in labels:
            raise InputError(f"the labels have no column {name!r}. {suggest(name, labels)}")
    labels = labels.assign(answer=labels["answer"].map(fold))
    labels = labels[labels["answer"].notna() & (labels["answer"] != "skipped")]
    if (nameless := labels[["item", "annotator"]].isna().any(axis=1)).any():
        raise InputError(f"row {nameless.idxmax()}: a label needs its item and its annotator")
    labels = labels.drop_duplicates(["item", "annotator"], keep="last")
    return labels[labels.duplicated("item", keep=False)]


def coded(answers: pd.Series, order: Sequence[object] | None) -> tuple[NDArray[np.intp], Floats]:
    """Each answer's code, and the distance from 0 to 1 between any two codes."""
    if order is None:
        codes, known = pd.factorize(answers)
        return codes, 1 - np.eye(max(len(known), 2))
    scale = [*map(fold, order), *{NOT_APPLICABLE}.intersection(answers)]
    codes = pd.Index(scale).get_indexer(pd.Index(answers))
    if (codes < 0).any():
        row, answer = next(iter(answers[codes < 0].items()))
        raise InputError(f"row {row}: {answer!r} is not on the scale. {suggest(answer, order)}")
    steps = np.linspace(0, 1, len(order))
    distance = 1 - np.eye(len(scale))  # "not applicable" is as far from any step as can be
    distance[: len(order), : len(order)] = np.subtract.outer(steps, steps) ** 2
    return codes, distance


def _weights(items: pd.DataFrame) -> Floats:
    if "inclusion" not in items:
        return np.ones(len(items))
    inclusion = numbers(items["inclusion"])
    if (bad := ~((inclusion > 0) & (inclusion <= 1))).any():
        row = items.index[bad][0]
        raise InputError(f"row {row}: a labelled item needs an inclusion above 0 and at most 1")
    return 1 / inclusion


def _parts(counts: Floats, distance: Floats, cohen: bool) -> Floats:
    """What each item adds to the totals that every figure is made from."""
    pooled = counts.sum(axis=1)
    size = pooled.sum(axis=1)
    pairs = size * (size - 1)
    same = (pooled * (pooled - 1)).sum(axis=1) / pairs
    apart = (pooled @ distance * pooled).sum(axis=1) / pairs
    margins = (counts[:, 0], counts[:, 1]) if cohen else (pooled / size[:, None],) * 2
    return np.column_stack([np.ones(len(size)), same, apart, apart * size, *margins, pooled])


def _chance(a: Floats, b: Floats, distance: Floats) -> Floats:
    """The mean distance between answers drawn blindly from two sets of counts."""
    return np.asarray((a @ distance * b).sum(-1) / a.sum(-1) / b.sum(-1))


def _estimate(value: float, lows: Floats, highs: Floats) -> Estimate:
    if np.isnan(value):  # only one answer was ever given, so chance explains it all
        return Estimate(np.nan, 0.0, 1.0)
    tail = (1 - LEVEL) / 2
    low, high = np.quantile(lows, tail), np.quantile(highs, 1 - tail)
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))
