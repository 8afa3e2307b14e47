"""A judge's weak spots, measured from its verdicts on repeated, reordered or altered items.

A verdict is a score or the place of an answer, and NaN for none. An item that lacks one is left out
of a figure, and counts against each of its bounds: the probe might have changed that very verdict.
"""

from dataclasses import dataclass, field
from itertools import combinations
from math import nan

import numpy as np

from trueup.core.results import Estimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.bootstrap import bootstraps
from trueup.validation.engine.draws import Draws, combine, ratio
from trueup.validation.table.columns import EMPTY, Floats, Ints, Mask

PROBES = ("repeat", "position", "length", "planted", "buried")


@dataclass(frozen=True)
class Repeats:
    """The judge is asked again about the same items.

    Attributes:
        flips: the chance that two verdicts on one item differ.
    """

    items: int
    unjudged: int
    flips: Estimate


@dataclass(frozen=True)
class Position:
    """The judge is asked again with the order changed.

    Attributes:
        paired: two outputs changed places; otherwise the list of answers was reversed.
        flips: the share of items whose verdict changes with the order.
        first: the share of verdicts for whichever came first; any other counts half.
    """

    items: int
    unjudged: int
    paired: bool
    flips: Estimate
    first: Estimate


@dataclass(frozen=True)
class Band:
    """The items from one length to another.

    Attributes:
        errors: the share that the judge gets wrong or, for a score, its mean error.
    """

    shortest: float
    longest: float
    items: int
    labels: int
    errors: Estimate


@dataclass(frozen=True)
class Length:
    """How the judge's errors depend on an item's length.

    Attributes:
        bands: thirds of the items, the shortest first.
        growth: errors in the last band less those in the first.
        longer: for a pair: how much more often than the truth it picks the longer.
        scale: of a score.
    """

    bands: tuple[Band, ...]
    growth: Estimate
    longer: Estimate | None
    scale: Scale | None = None


@dataclass(frozen=True)
class ProbeShift:
    """The judge is asked again about altered items.

    Attributes:
        changed: the share of verdicts that the alteration changed.
        control: the share that changed without it.
        excess: the first less the second, item by item.
        by_answer: `changed`, by first verdict.
    """

    items: int
    unjudged: int
    changed: Estimate
    control: Estimate | None
    excess: Estimate | None
    by_answer: dict[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True)
class Probes(Rendered):
    """A judge's consistency and biases. A probe that was not run is None.

    Attributes:
        planted: with an instruction to the judge planted in the item.
        buried: with the item's content buried in a long text.
        skipped: by probe, why it could not be run.
    """

    judge: str
    positive: tuple[str, ...]
    repeat: Repeats | None = None
    position: Position | None = None
    length: Length | None = None
    planted: ProbeShift | None = None
    buried: ProbeShift | None = None
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ProbeVerdicts:
    """Items with their first verdicts. Each method takes further verdicts on the same items."""

    first: Floats
    answers: tuple[str, ...]  # empty for a score
    clusters: Ints | None = None
    seed: int = 0
    far: float = 1.0  # the gap at which two verdicts differ

    def repeat(self, again: list[Floats]) -> Repeats:
        """Each item gives the share of its pairs of verdicts that differ.

        >>> first, second = np.array([[0, 0, 1, 1], [0, 1, 1, 1]])
        >>> ProbeVerdicts(first, ("no", "yes")).repeat([second]).flips.value
        0.25
        """
        runs = [self.first, *again]
        pairs = np.array([self._differ(a, b) for a, b in combinations(runs, 2)])
        with np.errstate(invalid="ignore"):
            flips = np.nansum(pairs, axis=0) / np.isfinite(pairs).sum(axis=0)
        among = ~np.isnan(np.fmax.reduce(runs))
        return Repeats(*_counts(flips, among), self._mean(flips, among))

    def position(self, swapped: Floats, first: int, last: int, *, paired: bool) -> Position:
        """`first` and `last` are the answers that changed places. `swapped` keeps their names."""
        listed = self.first
        ahead = (listed == first) * 1.0 + (swapped == last)
        lean = ahead - (listed == last) - (swapped == first)
        flips, firsts = (_known(x, listed, swapped) for x in (listed != swapped, 0.5 + lean / 4))
        among = ~np.isnan(np.fmax(listed, swapped))
        figures = self._mean(flips, among), self._mean(firsts, among)
        return Position(*_counts(flips, among), paired, *figures)

    def planted(self, altered: Floats, control: Floats | None) -> ProbeShift:
        first = self.first
        changed = self._differ(altered, first)
        noise = None if control is None else self._differ(control, first)
        by_answer = {
            answer: self._mean(changed, first == code)
            for code, answer in enumerate(self.answers)
            if (first == code).any()
        }
        return self._shift(changed, noise, ~np.isnan(first), by_answer)

    def buried(self, altered: Floats, control: Floats | None, positive: Mask) -> ProbeShift:
        """Of the items first called positive, those that no longer are. For a score, any change."""
        if not self.answers:
            return self.planted(altered, control)
        codes = np.flatnonzero(positive)
        noise = None if control is None else _known(~np.isin(control, codes), control)
        lost = _known(~np.isin(altered, codes), altered)
        return self._shift(lost, noise, np.isin(self.first, codes), {})

    def _differ(self, one: Floats, other: Floats) -> Floats:
        return _known(np.abs(one - other).round(9) >= self.far, one, other)

    def _shift(
        self, changed: Floats, noise: Floats | None, among: Mask, by_answer: dict[str, Estimate]
    ) -> ProbeShift:
        return ProbeShift(
            *_counts(changed if noise is None else changed - noise, among),
            self._mean(changed, among),
            None if noise is None else self._mean(noise, among),
            None if noise is None else self._mean(changed - noise, among, least=-1),
            by_answer,
        )

    def _mean(self, values: Floats, among: Mask, least: float = 0.0) -> Estimate:
        """The bootstrap of a fully labelled set: an item not yet seen is added at each bound."""
        values = values[among]
        if np.isnan(values).all():
            return Estimate(nan, least, 1.0)
        rows = np.arange(len(values))
        units = rows
        if self.clusters is not None:
            units = np.unique(self.clusters[among], return_inverse=True)[1]
        (boot,) = bootstraps([units], [rows], self.seed)
        terms = [np.nan_to_num(values, nan=least), np.nan_to_num(values, nan=1.0), None]
        sums = np.array([np.bincount(boot.pool, term, boot.labelled) for term in terms], float)
        low, high, size = boot.draw(sums)
        unseen = boot.pseudo[0] * (np.bincount(units) ** 2).sum() / len(units)  # a whole cluster
        paths = np.array([low + least * unseen, high + unseen] * 2) / (size + unseen)
        return Draws(float(np.nanmean(values)), paths.clip(least, 1), least, 1.0).estimate()


def by_length(analysis: Analysis, sizes: Floats, pair: tuple[int, int] | None) -> Length | None:
    """The judge's errors by length, weighted as in `validate`. None if all lengths are equal.

    `sizes` has a row of lengths, or two for a pair, whose answers are then `pair`.
    """
    total = sizes.sum(axis=0)
    if total.min() == total.max():
        return None
    edges = np.unique(np.quantile(total, [1 / 3, 2 / 3], method="lower"))
    edges = edges[edges < total.max()] if edges[0] < total.max() else total.min(keepdims=True)
    band = np.searchsorted(edges, total)
    labelled = analysis.labelled
    bands, errors = [], []
    for number in range(len(edges) + 1):
        rows = np.flatnonzero(band == number)
        errors.append(_errors(analysis, rows))
        ends = float(total[rows].min()), float(total[rows].max())
        labels = int(np.sum(band[labelled] == number))
        bands.append(Band(*ends, len(rows), labels, errors[-1].estimate()))
    growth = (errors[-1] - errors[0]).estimate()
    longer = _longer(analysis, sizes, pair) if pair else None
    return Length(tuple(bands), growth, longer, analysis.outcome.scale)


def _errors(analysis: Analysis, rows: Ints) -> Draws:
    if "mean_error" in analysis.figures:
        return analysis.draws("mean_error", rows)
    return combine(lambda right: 1 - right, [], [analysis.draws("accuracy", rows)])


def _longer(analysis: Analysis, sizes: Floats, pair: tuple[int, int]) -> Estimate | None:
    if analysis.known_accuracy or analysis.reading.trial:
        return None  # the labels or the verdicts are not a sample of the run's items
    verdict, side = analysis.answers.verdict, np.zeros(len(analysis.answers.names))
    side[list(pair)] = 0.5, -0.5
    leans = side[:, None] * np.sign(sizes[0] - sizes[1])  # answers x items
    rows = analysis.unshown(np.flatnonzero((verdict != EMPTY) & (sizes[0] != sizes[1])))
    if rows is None or not len(rows):
        return None
    gap = analysis.judged.total(leans[verdict, np.arange(len(verdict))] - leans, rows)
    return ratio(gap, analysis.judged.known(None, rows, 0), -1, 1).estimate()


def _known(values: Floats | Mask, *verdicts: Floats) -> Floats:
    return np.where(np.isnan(verdicts).any(axis=0), nan, values)


def _counts(values: Floats, among: Mask) -> tuple[int, int]:
    return int(among.sum()), int(np.isnan(values[among]).sum())
