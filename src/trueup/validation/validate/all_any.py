"""The share of units whose parts are all positive, and of those with any positive part.

A unit is an item, whose parts are its questions, or a cluster, whose parts are its items. Units are
the rows of a new table with a verdict and a truth, which the engine corrects like any other.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd

from trueup.core.questions import NOT_APPLICABLE
from trueup.validation.engine import trials
from trueup.validation.engine.analysis import Analysis, analyse, analyse_readings
from trueup.validation.engine.bootstrap import Bootstrap
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.figures import Figure
from trueup.validation.engine.labels_needed import TAIL
from trueup.validation.engine.question import Reading
from trueup.validation.engine.slips import Slips
from trueup.validation.table.columns import EMPTY, UNRESOLVED, Answers, Ints
from trueup.validation.table.sample import JudgeSample
from trueup.validation.table.weights import Design
from trueup.validation.table.whole_clusters import cluster_design, drawn_whole, recurring, units_of
from trueup.validation.validate.results import AllAny

_NO, _YES, _NEITHER, _UNKNOWN = range(4)  # what a part is; the first three are a unit's answers
_NO_SAMPLE = "It needs labels that were drawn at random: run `trueup sample N`."
_APART = "The questions were labelled on different items. `trueup sample N` draws items for all."
_NOT_WHOLE = (
    "It needs clusters that were sampled whole, with all their items labelled: "
    "run `trueup sample N --whole-clusters` (`whole_clusters=True` in Python)."
)


BY_CLUSTER = ("all_per_cluster", "any_per_cluster")
# For each of the figures, what a run needs to have it.
NEEDS = dict.fromkeys(BY_CLUSTER, _NOT_WHOLE) | dict.fromkeys(
    ("all_per_item", "any_per_item"),
    "It needs two or more questions, labelled on the same random items: run `trueup sample N`.",
)


def needs_whole_clusters(name: str | None) -> bool:
    return name in BY_CLUSTER or bool(trials.NAME.fullmatch(name or ""))


def figures(analyses: Sequence[Analysis], joint: bool) -> dict[str, Figure]:
    """The shares that these questions' labels support, for comparisons, history and gates.

    `joint`: with the analyses' own bootstrap weights, so that they line up with another run's.
    """
    rated = [each for each in analyses if "rate" in each.figures]
    readings, boot = [each.reading for each in rated], (rated or analyses)[0].bootstrap
    found = {}
    parts = {"item": "question", "cluster": "answer" if analyses[1:] else "item"}
    for unit, estimate in (("item", per_item), ("cluster", per_cluster)):
        # One question's clusters are its own figure, and none of several questions together.
        # Where they are trials, pass@k and pass^k take their place.
        if len(rated) >= min(len(analyses), 2) and (analyses[1:] or not analyses[0].tasks):
            shares = estimate(readings, boot.seed, boot if joint else None)
            for kind, draws in shares.draws.items() if shares else ():
                some = "every" if kind == "all" else "any"
                label = f"share of {unit}s with {some} {parts[unit]} positive"
                found[f"{kind}_per_{unit}"] = _fixed(f"{kind}_per_{unit}", label, draws)
    return found


def _fixed(name: str, label: str, draws: Draws) -> Figure:
    return Figure(name, "truth", "share", lambda run, rows: draws, label)


def per_item(
    readings: Sequence[Reading], seed: int, joint: Bootstrap | None = None
) -> AllAny | None:
    """Over the questions of each item. None with fewer than two."""
    if len(readings) < 2:
        return None
    base = _base(readings)
    size = len(base.frame)
    if note := _why_not(readings, base):
        return AllAny(None, size, note=note)
    design = replace(base.design, held_out=None)
    return _estimate(readings, np.arange(size), design, base.clusters, seed, joint)


def per_cluster(
    readings: Sequence[Reading], seed: int, joint: Bootstrap | None = None
) -> AllAny | None:
    """Over the items of each cluster, and all these questions.

    None if no cluster has two items, or if none was drawn whole.
    """
    if not readings or (base := _base(readings)).clusters is None:
        return None
    units = units_of(base.design, base.clusters)
    if (size := int(units.max()) + 1) == len(units):
        return None
    design = None if any(map(_has_no_sample, readings)) else cluster_design(base.design, units)
    if design is None or _why_not(readings, base):
        asked = design is not None or drawn_whole(base.design, units)
        return AllAny(base.cluster, size, note=_NOT_WHOLE) if asked else None
    found = _estimate(readings, units, design, recurring(units, base.clusters), seed, joint)
    return replace(found, cluster=base.cluster)


def _base(readings: Sequence[Reading]) -> Reading:
    """The question whose design serves for all: the other questions only add their answers.

    That is the one that people have got least far with, unless another's labels were seen before
    this version was made: only its weights allow for that.
    """

    def rank(reading: Reading) -> tuple[int, int]:
        return -int(reading.sample.seen_before_run.sum()), len(reading.design.rows)

    return min(readings, key=rank)


def _has_no_sample(reading: Reading) -> bool:
    return reading.design.scheme == "by-truth" or not len(reading.design.rows)


def _why_not(readings: Sequence[Reading], base: Reading) -> str:
    if any(map(_has_no_sample, readings)):
        return _NO_SAMPLE
    if not all(each.frame.index.equals(base.frame.index) for each in readings):
        return _APART
    asked = np.all([each.answers.truth[base.design.rows] != EMPTY for each in readings], axis=0)
    return _APART if asked.mean() < 0.5 else ""


def _estimate(
    readings: Sequence[Reading],
    units: Ints,
    design: Design,
    clusters: Ints | None,
    seed: int,
    joint: Bootstrap | None,
) -> AllAny:
    size = len(design.typical)

    def tally(parts: Ints) -> Ints:
        """Kinds x units: how many of the unit's parts are of each kind."""
        return np.bincount((parts * size + units).ravel(), minlength=4 * size).reshape(4, size)

    truths = np.array([_kinds(each.answers, each.answers.truth) for each in readings])
    judged = _judge_sample(readings, size, design)
    expansion = judged.weights(design.rows) if judged else None
    guesses = np.array([_untuned(each, judged) for each in readings])
    truth, guess = tally(truths), tally(guesses)
    said = tally(np.array([_kinds(each.answers, each.answers.verdict) for each in readings]))
    frame = pd.DataFrame({"negative": guess[_NO], "positive": guess[_YES]})
    reached = np.isin(np.arange(size), design.rows)

    joint = joint and joint.grouped(units)

    def with_slips(found: Draws, decisive: int, boot: Bootstrap) -> Draws:
        """A part's slip turns its unit only if no other part is decisive."""
        weight = np.zeros(size)
        weight[design.rows] = design.weights
        weight *= _combined(truth, decisive, UNRESOLVED) != _NEITHER
        rows = np.flatnonzero(weight[units])
        for reading, kinds in zip(readings, truths[:, rows], strict=True):
            if reading.sample.checks and len(rows):
                answers, own = reading.answers, units[rows]
                slips = Slips.of(reading.sample.checks, answers).take(rows)
                turns = (truth[decisive, own] == (kinds == decisive)) & (kinds != _NEITHER)
                now = np.where(kinds == _UNKNOWN, nan, kinds == _YES)
                stakes, first = weight[own] / weight.sum() * turns, answers.positive[slips.first]
                found += slips.added(stakes, now, first, answers.side[rows], own, boot)
        return found.clipped()

    def corrected(truth: Ints, decisive: int) -> Draws:
        answers = Answers(
            names=("no", "yes", NOT_APPLICABLE),
            positive=np.arange(3) == _YES,
            ordered=False,
            verdict=_combined(guess, decisive, EMPTY),
            truth=np.where(reached, _combined(truth, decisive, UNRESOLVED), EMPTY),
        )
        if _NEITHER not in answers.verdict and _NEITHER not in answers.truth:
            answers = replace(answers, names=answers.names[:2], positive=answers.positive[:2])
        reading = replace(Reading.of(frame, answers, design, clusters), expansion=expansion)
        run = analyse(reading, joint) if joint else analyse_readings([reading], seed=seed)[0]
        return with_slips(run.rate(), decisive, run.bootstrap)

    def figure(decisive: int) -> tuple[Draws, float, int]:
        found = corrected(truth, decisive)
        unresolved = int((_combined(truth, decisive, UNRESOLVED)[reached] < 0).sum())
        if unresolved and not np.isnan(found.value):
            # Only a unit with no decisive part can be unresolved, so those are unlike the rest.
            # The bounds allow for any answer. For the value, verdicts fill in the missing parts.
            filled = corrected(tally(np.where(truths == _UNKNOWN, guesses, truths)), decisive)
            found = replace(found, value=float(np.clip(filled.value, *found.bounds(TAIL))))
        raw = _combined(said, decisive, EMPTY)
        weights = ((said[_UNKNOWN] == 0) & (raw != _NEITHER)) * (judged.weights() if judged else 1)
        if not weights.any() or any(e.trial or (e.sample.judged and not judged) for e in readings):
            return found, nan, unresolved
        return found, float(np.average(raw, weights=weights)), unresolved

    (every, raw_all, open_all), (some, raw_any, open_any) = figure(_NO), figure(_YES)
    found = every.estimate(), some.estimate(), raw_all, raw_any, open_all, open_any
    return AllAny(None, size, len(design.rows), *found, draws={"all": every, "any": some})


def _kinds(answers: Answers, codes: Ints) -> Ints:
    kinds = np.where(answers.positive, _YES, np.where(answers.negative, _NO, _NEITHER))
    return np.where(codes >= 0, kinds[np.maximum(codes, 0)], _UNKNOWN)


def _judge_sample(readings: Sequence[Reading], units: int, design: Design) -> JudgeSample | None:
    """The smallest of the questions', if every judge graded it and the labelled items.

    It was drawn item by item, so it holds few clusters whole.
    """
    own = [(each.sample.judged, each.design.rows) for each in readings if each.sample.judged]
    if not own or units < len(readings[0].frame):
        return None
    smallest = min((sample for sample, _ in own), key=lambda sample: sample.size)
    needed = np.append(np.flatnonzero(smallest.selected), design.rows)
    graded = all((s.selected[needed] | np.isin(needed, rows)).all() for s, rows in own)
    return smallest if graded else None


def _untuned(reading: Reading, judged: JudgeSample | None) -> Ints:
    """The verdicts that may predict the truth: none that depend on the labels or the sample."""
    answers = None if reading.sample.judged and not judged else reading.independent_judge
    return _kinds(answers, answers.verdict) if answers else np.full(len(reading.frame), _UNKNOWN)


def _combined(tally: Ints, decisive: int, unknown: int) -> Ints:
    """Each unit's answer. One `decisive` part settles it: a negative one for "all", a positive one
    for "any". Parts that are not applicable are left out."""
    other = _YES + _NO - decisive
    cases = [tally[decisive] > 0, tally[_UNKNOWN] > 0, tally[other] > 0]
    return np.select(cases, [decisive, unknown, other], _NEITHER)
