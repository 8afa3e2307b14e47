"""A figure's margin against the number of labels, from simulations with the real engine.

The margin is room + √(traffic + scarcity): the room that skips leave, the variance of the traffic
itself, and that which falls as labels are added.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from trueup.validation.engine.analysis import Analysis, analyse
from trueup.validation.engine.bootstrap import bootstraps
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import noise, skip_room
from trueup.validation.plan.simulation import World
from trueup.validation.sampling.aims import Needs, needs_of
from trueup.validation.sampling.api import draw_spread
from trueup.validation.sampling.clusters import draw_clusters, for_trials
from trueup.validation.sampling.systematic import compromise
from trueup.validation.table.columns import EMPTY, Floats, Ints
from trueup.validation.table.rounds import Rounds
from trueup.validation.table.sample import Sample
from trueup.validation.table.weights import Design

MOST_ITEMS = 10_000  # a larger run is simulated on a random part of it
SIMULATIONS = 24
DRAWS = 400  # their noise is small beside that between simulations
POWERS = np.array([0, 0.5, 1])  # scarcity falls as 1/labels, and so much faster at first
PILOT = 150  # with this many labels, their own noise counts for as much as the simulations'
Key = tuple[str | None, str]  # a question, or None for all; and a figure's name, or "cost"
_STREAM = 0x91A2  # the user's own data may have been drawn with the same seed


def figures(
    analyses: Mapping[str, Analysis], rates: Mapping[str, Draws]
) -> Iterator[tuple[Key, Draws]]:
    """The `targets`, and an item's cost at the high end, summed over questions of one unit."""
    costs: dict[str, dict[str, Draws]] = {}
    for name, analysis in analyses.items():
        for target in analysis.targets:
            rated = target == analysis.outcome.main
            yield (name, target), rates[name] if rated else analysis.draws(target)
        if analysis.unit is not None:
            # Labels chosen by truth cannot price single items.
            cost = rates[name].unsupported() if analysis.known_accuracy else analysis.cost(1)
            costs.setdefault(analysis.unit, {})[name] = cost * (1 / analysis.items)
    for own in costs.values():
        first, *rest = own.values()
        yield (None if rest else next(iter(own)), "cost"), sum(rest, first)


@dataclass(frozen=True)
class Curve:
    items: int
    room: float
    traffic: float
    fit: Floats  # the scarcity's parts, one for each of POWERS
    fitted: tuple[float, float]  # the labels between which it was fitted
    residue: float = 0.0  # the scarcity that stays: an unseen error on one costly item
    scale: float = 1.0
    have: int = 0  # labels that further ones add to
    surplus: float = 0.0  # by how much their scarcity passes the simulations'
    outside: float = 0.0  # the share of the items that they do not cover

    def scarcity(self, labels: ArrayLike) -> Floats:
        n = np.asarray(labels, float)
        unlabelled = np.maximum(1 - n / self.items, 0)
        if self.outside:  # those items rest on the further labels alone, until they catch up
            more = np.maximum(n - self.have, 1)
            effective = 1 / ((1 - self.outside) ** 2 / self.have + self.outside**2 / more)
            n = np.where(more < self.outside * n, effective, n)
        fresh = self.scale * (np.clip(n, *self.fitted)[..., None] ** -POWERS @ self.fit) / n
        # Rounds are averaged by their shares of the labels, so a pilot's noise falls as its square.
        extra = self.surplus * (self.have / n) ** 2 / max(1 - self.have / self.items, 1e-9)
        return np.asarray(np.maximum(fresh + extra, 0) * unlabelled)

    def margin(self, labels: ArrayLike) -> Floats:
        return np.asarray(self.room + np.sqrt(self.traffic + self.residue + self.scarcity(labels)))

    def labels(self, margin: float) -> int | None:
        """The fewest labels in all that give this margin."""
        counts = np.unique(np.geomspace(max(self.have, 1), self.items, 4000).round())
        short = np.flatnonzero(~(self.margin(counts) <= margin))
        first = short[-1] + 1 if len(short) else 0
        return int(counts[first]) if first < len(counts) else None

    def after(self, pilot: Draws, labels: int, outside: float) -> "Curve":
        """Pass through the present interval, where the pilot covers every item."""
        curve = replace(self, have=labels, outside=outside)
        expected = float(self.scarcity(labels))
        if outside or not pilot.supported:
            return curve
        traffic, scarcity = noise(pilot)
        if labels >= self.items or not expected > 0:
            return replace(curve, room=skip_room(pilot), traffic=traffic, residue=scarcity, scale=0)
        weight, observed = labels / (labels + PILOT), traffic + scarcity
        scale = float(np.clip(scarcity / (expected + self.residue), 0.1, 10) ** weight)
        traffic = self.traffic + weight * (traffic - self.traffic)
        return replace(
            curve,
            room=skip_room(pilot),
            traffic=traffic,
            scale=scale,
            surplus=observed - traffic - self.residue - scale * expected,
        )

    def like(self, measured: "Curve", simulated: "Curve") -> "Curve":
        """This simulation, corrected as `measured` corrects `simulated`."""
        own, theirs = (float(each.scarcity(measured.have or 1)) for each in (self, simulated))
        surplus = measured.surplus * own / theirs if theirs > 0 else 0.0
        residue = min(self.residue, measured.residue) if theirs > 0 else measured.residue
        return replace(measured, fit=self.fit, fitted=self.fitted, residue=residue, surplus=surplus)


def some_rows(analysis: Analysis, seed: int) -> Ints:
    """The run's items or, if they are many, a random part of its clusters."""
    clusters = analysis.reading.clusters
    rows = analysis.within(np.arange(len(analysis.reading.frame)))
    assert rows is not None
    if (weights := analysis.reading.expansion) is not None:
        # Only the judge's sample has verdicts. Drawn by weight, its items are like the run's.
        rng, size = np.random.default_rng([seed, _STREAM]), min(len(rows), MOST_ITEMS)
        return np.sort(rng.choice(len(weights), size, p=weights / weights.sum()))
    if len(rows) <= MOST_ITEMS:
        return rows
    unit = rows if clusters is None else clusters[rows]
    place = np.random.default_rng([seed, _STREAM]).random(int(unit.max()) + 1)[unit]
    return np.asarray(rows[place <= np.partition(place, MOST_ITEMS - 1)[MOST_ITEMS - 1]])


def simulate(
    worlds: Sequence[World],
    clusters: Ints | None,
    items: int,
    *,
    aims: Sequence[tuple[World, bool]],
    improved: float,
    seed: int,
) -> dict[Key, Curve]:
    """Sample, label and validate at many sizes, and smooth the margins that result.

    `aims` are the questions that the samples serve, each with or without its costs. With none, the
    samples are drawn at random.
    """
    size = len(worlds[0].verdict)
    # A part of a run cannot show what labelling most of the whole would do.
    most = max(min(0.6 * size * max(size / items, 0.3), 3000), 1)
    counts = np.geomspace(min(25, most / 3), most, SIMULATIONS).clip(1).round().astype(int)
    seen: dict[Key, list[tuple[float, ...]]] = {}
    needs, readings = None, [world.analysis.reading for world in worlds]
    whole = for_trials((each.trials for each in readings), clusters, readings[0].sample)
    for turn, count in enumerate(counts):
        rng = np.random.default_rng([seed, _STREAM, turn + 1])
        drawn = {world.name: world.draw(rng, improved) for world in worlds}
        if aims and (improved or needs is None):  # they depend on the verdicts only
            needs = needs_of(world.aim(drawn[world.name], priced) for world, priced in aims)
        design = _sampled(needs, size, int(count), clusters, rng, whole)
        units = np.arange(size) if clusters is None else clusters
        weights = bootstraps([units] * len(worlds), [design.rows] * len(worlds), turn, DRAWS)
        analyses = {
            world.name: analyse(world.reading(drawn[world.name], design, clusters), own)
            for world, own in zip(worlds, weights, strict=True)
        }
        for key, draws in figures(analyses, {w.name: w.rate(analyses[w.name]) for w in worlds}):
            found = [(count, skip_room(draws), *noise(draws))] if draws.supported else []
            seen.setdefault(key, []).extend(found)
    return {key: _smooth(points, size, items) for key, points in seen.items()}


def _sampled(
    needs: Needs | None,
    size: int,
    count: int,
    clusters: Ints | None,
    rng: np.random.Generator,
    whole: bool,
) -> Design:
    """A first sample, as `sample` draws it or, with no `needs`, at random."""
    if needs is None:
        return Sample.of(size).design(np.where(rng.permutation(size) < count, 0, EMPTY), "random")
    chances = compromise(needs.figures, count)
    if whole and clusters is not None:
        chances, rows = draw_clusters(clusters, chances, needs.guesses[0], rng)
    else:
        rows = draw_spread(needs, chances, np.arange(size), clusters, rng)
    rounds = Rounds.none(size).add(chances, rows)
    truth = np.where(rounds.number > 0, 0, EMPTY)
    return Sample.of(size, rounds).design(truth, None)


def _smooth(points: Sequence[tuple[float, ...]], size: int, items: int) -> Curve:
    if not points:
        return Curve(items, nan, nan, 0 * POWERS, (1, 1))
    counts, room, traffic, scarcity = np.array(points, float).T
    late = counts >= np.median(counts)  # a few labels say little about what many would leave
    curve = Curve(
        items,
        float(room[late].mean()),
        float(np.median(traffic[late])) * size / items,
        0 * POWERS,
        (1, 1),
    )
    usable = (scarcity > 0) & (counts < size)
    if not usable.any():
        return curve
    counts, logs = counts[usable], np.log(counts[usable])
    # First the typical scarcity at each size, and then the nearest curve that only ever falls.
    trend = np.polyfit(logs, np.log(scarcity[usable]), min(3, len(np.unique(counts)) // 5))
    falling = counts[:, None] ** -POWERS * (1 / counts - 1 / size)[:, None]
    terms = (
        np.column_stack([np.ones(len(counts)), falling]) / np.exp(np.polyval(trend, logs))[:, None]
    )
    unit = terms.max(axis=0)
    residue, *fit = nnls(terms / unit, np.ones(len(counts)))[0] / unit
    return replace(
        curve, fit=np.array(fit), fitted=(counts[0], counts[-1]), residue=residue * size / items
    )
