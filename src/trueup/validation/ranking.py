"""Several judges for one question, side by side on the same labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, isnan
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, suggest
from trueup.core.records import SEEN
from trueup.core.results import Estimate, Rendered
from trueup.validation.analysis import Analysis, analyse
from trueup.validation.differences import DIRECTIONS, OPEN, verdict
from trueup.validation.draws import Draws, combine, span
from trueup.validation.inputs import EMPTY, Floats, read_answers
from trueup.validation.ranking_scores import Scores
from trueup.validation.settling import labels_to_settle

MATTERS = ("both", "missed", "false-alarms", "cost")
_RIVAL = "\0rival"


@dataclass(frozen=True)
class Entrant:
    """A judge, with the frame and options under which `validate` would measure it."""

    name: str
    frame: pd.DataFrame
    options: Mapping[str, Any]
    model: str | None = None
    fingerprint: str | None = None
    spend_per_1000: float | None = None


@dataclass(frozen=True)
class Versus:
    """A judge minus the baseline, on the labels that are fair to both."""

    verdict: str
    labels: int
    labels_needed: int | None  # further ones; None if settled, or if no number would do
    tpr: Estimate
    tnr: Estimate
    difference: Estimate  # in what matters


@dataclass(frozen=True)
class Standing:
    """One judge, on every label that is fair to it."""

    name: str
    model: str | None
    fingerprint: str | None
    trial: bool  # it graded only labelled items
    unjudged: int  # of the items or, on trial, of the labelled ones
    labels: int
    shown: int  # further labels that its maker had seen, and that count for nothing here
    tpr: Estimate
    tnr: Estimate
    misjudged_per_1000: Estimate | None  # the cost that its verdicts hide or invent
    labels_saved: Estimate  # the share of random labels that it spares, for the rate
    spend_per_1000: float | None  # in USD
    versus: Versus | None = None  # None for the baseline


@dataclass(frozen=True)
class Ranking(Rendered):
    matters: str
    baseline: str
    positive: tuple[str, ...]
    unit: str | None
    judges: tuple[Standing, ...]  # best first
    notes: tuple[str, ...] = ()


def rank(entrants: Sequence[Entrant], *, matters: str | None = None, seed: int = 0) -> Ranking:
    """Order judges by their paired difference from the first. Their frames have the same rows."""
    matters = matters or "both"
    if matters not in MATTERS:
        raise InputError(f"matters is {matters!r}. {suggest(matters, MATTERS)}")
    if len({each.name for each in entrants}) < max(len(entrants), 2):
        raise InputError("a comparison needs two or more judges, each named once.")
    baseline, *rivals = entrants
    first = analyse(baseline.frame, **baseline.options, seed=seed)
    unit = first.prices.costs.unit if first.prices and first.prices.priced else None
    unit = None if first.apart else unit
    if matters == "cost" and unit is None:
        raise InputError(
            "to rank judges by cost, give `costs` with a priced cell, and labels that were not "
            "chosen by truth. Or else rank them by missed or false-alarms."
        )
    standings = [(0.0, _standing(baseline, first, unit))]
    for rival in rivals:
        own = analyse(rival.frame, **rival.options, seed=seed)
        scores = _paired(baseline, rival, first.reading.trial or own.reading.trial, seed)
        loss, versus = _versus(scores, matters)
        standings.append((loss, replace(_standing(rival, own, unit), versus=versus)))
    return Ranking(
        matters=matters,
        baseline=baseline.name,
        positive=first.answers.positives,
        unit=unit,
        judges=tuple(each for _, each in sorted(standings, key=lambda pair: pair[0])),
    )


def _standing(entrant: Entrant, analysis: Analysis, unit: str | None) -> Standing:
    answers, trial, rows = analysis.answers, analysis.reading.trial, analysis.design.rows
    scores = Scores(analysis, [answers], trial)
    settled = rows[answers.truth[rows] >= 0]
    return Standing(
        name=entrant.name,
        model=entrant.model,
        fingerprint=entrant.fingerprint,
        trial=trial,
        unjudged=int(((answers.verdict[rows] if trial else answers.verdict) == EMPTY).sum()),
        labels=scores.labels,
        shown=0 if analysis.shown is None else int(analysis.shown[settled].sum()),
        tpr=analysis.tpr().estimate(),
        tnr=analysis.tnr().estimate(),
        misjudged_per_1000=None if unit is None else _at_least_0(span(scores.cost_ends())),
        labels_saved=_saved(analysis).estimate(),
        spend_per_1000=entrant.spend_per_1000,
    )


def _at_least_0(figure: Estimate) -> Estimate:
    return replace(figure, low=max(figure.low, 0.0))


def _saved(analysis: Analysis) -> Draws:
    """φ², the share of the truth's variance that the verdict explains."""
    p = analysis.rate().value

    def explained(tpr: Floats, tnr: Floats) -> Floats:
        flagged = p * tpr + (1 - p) * (1 - tnr)
        spread = np.maximum(flagged * (1 - flagged), 1e-300)
        return np.asarray(np.maximum(tpr + tnr - 1, 0) ** 2 * p * (1 - p) / spread)

    return combine(explained, [analysis.tpr(), analysis.tnr()])


def _paired(baseline: Entrant, rival: Entrant, sparse: bool, seed: int) -> Scores:
    frame = baseline.frame.assign(
        **{_RIVAL: rival.frame[rival.options["judge"]]}, **_seen(baseline.frame, rival.frame)
    )
    evidence = [*baseline.options["evidence"], *[_RIVAL] * (not sparse)]
    options = {**baseline.options, "evidence": evidence}
    # Either judge may give an answer that the other never does.
    both = (read_answers(e.frame, **_reading(e.options)).names for e in (baseline, rival))
    options["answers"] = options["answers"] or list(dict.fromkeys(n for own in both for n in own))
    analysis = analyse(frame, **options, seed=seed)
    theirs = read_answers(frame, **_reading({**options, "judge": _RIVAL}))
    return Scores(analysis, [theirs, analysis.answers], sparse)


def _reading(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: options[key] for key in ("judge", "human", "positive", "answers")}


def _seen(one: pd.DataFrame, other: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns that say which labels were seen, for what either judge's maker saw."""
    if one is other:
        return {}
    tuned = one["sample_tuned"] | other["sample_tuned"]
    part = one["sample_part"].mask(other["sample_part"] == SEEN, SEEN)
    for own in (one, other):
        part = part.mask(own["sample_tuned"] & own["sample_part"].isin(["train", "dev"]), "dev")
    return {"sample_tuned": tuned, "sample_part": part}


def _versus(scores: Scores, matters: str) -> tuple[float, Versus]:
    """With how much worse the judge is at worst, which ranks it."""
    tpr, tnr = scores.hits(1), scores.hits(0)
    if matters == "cost":
        ends, better = scores.cost_ends(), "lower"
    else:
        gain = {"missed": tpr, "false-alarms": tnr, "both": (tpr + tnr) * 0.5}[matters]
        ends, better = (gain, gain), "higher"
    found = verdict(ends, DIRECTIONS[better])
    items = inf if scores.analysis.apart else scores.analysis.items
    counts = [labels_to_settle(end, scores.labels, items=items) for end in ends]
    needed = max(filter(None, counts), default=None) if None not in counts else None
    loss = ends[1].value * (1 if better == "lower" else -1)
    versus = Versus(
        verdict=found,
        labels=scores.labels,
        labels_needed=needed if found == OPEN else None,
        tpr=tpr.estimate(),
        tnr=tnr.estimate(),
        difference=span(ends),
    )
    return inf if isnan(loss) else loss, versus
