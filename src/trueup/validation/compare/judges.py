"""Several judges for one question, side by side on the same labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf, isnan, nan
from typing import Any, NamedTuple

import numpy as np

from trueup.core.combinations import Refused
from trueup.core.errors import InputError, suggest
from trueup.core.results import ABSENT, Estimate
from trueup.validation.compare.judge_results import Ranking, Standing, Versus
from trueup.validation.compare.judge_scores import JudgeScores
from trueup.validation.compare.runs import BETTER, DIRECTIONS, OPEN, WORSE, verdict
from trueup.validation.engine.analysis import Analysis, analyse_table
from trueup.validation.engine.draws import CostDraws, Draws, combine
from trueup.validation.engine.labels_needed import (
    TAIL,
    LabelSource,
    labels_by_source,
    labels_left,
)
from trueup.validation.engine.score_accuracy import error_difference
from trueup.validation.table.columns import EMPTY, Floats
from trueup.validation.table.sample import Sample
from trueup.validation.table.spec import LabelledTable

# The figures whose mean ranks the judges, and which way is better.
MATTERS = {
    "both": (("tpr", "tnr"), "higher"),
    "missed": (("tpr",), "higher"),
    "false-alarms": (("tnr",), "higher"),
    "cost": ((), "lower"),
    "mean_error": (("mean_error",), "lower"),
}
_RIVAL = "\0rival"
_UNSEEN = 3.0  # n labels that show no error leave a margin of 3/n: the rule of three


@dataclass(frozen=True)
class RankedJudge:
    """A judge, with the table on which `validate` would measure it."""

    name: str
    table: LabelledTable
    model: str | None = None
    fingerprint: str | None = None
    spend_per_1000: float | None = None


class _Paired(NamedTuple):
    """A judge minus the baseline."""

    figures: Mapping[str, Draws]
    labels: int
    items: float
    costs: Callable[[], CostDraws] | None = None


def rank(
    judges: Sequence[RankedJudge], *, matters: str | None = None, seed: int = 0, tail: float = TAIL
) -> Ranking:
    """The first judge is the baseline. The judges' frames have the same rows.

    `tail` is the chance that "better" may have of being wrong, and so may "worse".
    """
    if len({each.name for each in judges}) < max(len(judges), 2):
        raise InputError("a comparison needs two or more judges, each named once.")
    owns = [analyse_table(each.table, seed=seed) for each in judges]
    baseline, first = judges[0], owns[0]
    matters, rated = _matters(first, matters), "rate" in first.figures
    unit = None if first.known_accuracy else first.unit
    if matters == "cost" and unit is None:
        raise InputError(
            "to rank judges by cost, give `costs` with a priced cell, and labels that were not "
            "chosen by truth. Or else rank them by missed or false-alarms."
        )
    samples = samples_with_seen(owns)
    trial = any_on_trial(owns)
    standings: list[tuple[float, Standing]] = []
    saved: list[Draws] = []
    for each, own in zip(judges, owns, strict=True):
        shared = on_common_labels(each, own, samples, trial, seed)
        loss, standing = _standing(each, own, shared, unit, matters)
        saved.append(_saved(shared))
        if each is not baseline:
            if rated:
                gaps = standing, standings[0][1]
                paired = _paired(baseline, each, any_on_trial([first, own]), gaps, seed)
            else:
                paired = _paired_errors(baseline, each, own, seed)
            further = combine(partial(_further_saved, first), saved[-1:], saved[:1], least=-inf)
            versus = _versus(paired, matters, further.estimate(), tail)
            standing = replace(standing, versus=versus)
        standings.append((loss, standing))
    return Ranking(
        matters=matters,
        baseline=baseline.name,
        positive=first.outcome.positives,
        unit=unit,
        judges=tuple(each for _, each in sorted(standings, key=lambda pair: pair[0])),
        scale=first.outcome.scale,
    )


def _matters(analysis: Analysis, given: str | None) -> str:
    if "mean_error" in analysis.figures:
        if given not in (None, "mean_error"):
            raise Refused.SCORE_WITH_RATE_OPTION.error("`matters` (--matters)")
        return "mean_error"
    choices = [name for name in MATTERS if name != "mean_error"]
    if given and given not in choices:
        raise InputError(f"matters is {given!r}. {suggest(given, choices)}")
    return given or "both"


def any_on_trial(analyses: Sequence[Analysis]) -> bool:
    """Whether only the labelled items have every judge's verdict, as when their samples differ."""
    samples = (each.reading.sample.judged for each in analyses)
    return any(a.reading.trial for a in analyses) or len({s and s.size for s in samples}) > 1


def unjudged(analysis: Analysis) -> int:
    """Of the items that the judge was to grade."""
    empty, sample = analysis.answers.verdict == EMPTY, analysis.reading.sample
    if analysis.reading.trial:
        return int(empty[analysis.design.rows].sum())
    return int((empty[own.selected] if (own := sample.judged) else empty).sum())


def fair(analysis: Analysis) -> int:
    """How many labels can measure this judge."""
    return JudgeScores(analysis, [analysis.answers], analysis.reading.trial).labels


def samples_with_seen(analyses: Sequence[Analysis]) -> list[Sample]:
    """Those of the judges whose authors saw some labels, which then measure no judge.

    A judge whose author saw every label is left unranked, so that the others keep theirs.
    """
    found = []
    for each in analyses:
        tuned, _, seen = each.reading.sample.tuning
        if (tuned & (each.answers.truth != EMPTY) | seen).any() and fair(each):
            found.append(each.reading.sample)
    return found


def on_common_labels(
    judge: RankedJudge, own: Analysis, samples: Sequence[Sample], trial: bool, seed: int
) -> Analysis:
    """The judge on the labels that no author saw. If one is on trial, all are measured like it."""
    table, spec = unseen(judge.table, samples), judge.table.spec
    if trial and not (own.reading.trial or own.known_accuracy):
        table = table.with_spec(trial=True, earlier=spec.earlier or spec.judge)
    elif table is judge.table:
        return own
    return analyse_table(table, seed=seed)


def _standing(
    judge: RankedJudge, own: Analysis, common: Analysis, unit: str | None, matters: str
) -> tuple[float, Standing]:
    """With the loss that ranks it: under a range of costs, the greater."""
    scores = JudgeScores(common, [common.answers], common.reading.trial)
    costs = scores.costs() if unit is not None else None
    figures = {name: common.draws(name) for name in common.outcome.judge}
    loss = (costs.high if costs and matters == "cost" else _ranking(figures, matters)).value
    loss *= -1 if MATTERS[matters][1] == "higher" else 1
    alone: dict[str, Any] = {"tpr": ABSENT, "tnr": ABSENT} | own.estimates(("tpr", "tnr"))
    return inf if isnan(loss) else loss, Standing(
        name=judge.name,
        model=judge.model,
        fingerprint=judge.fingerprint,
        trial=own.reading.trial,
        unjudged=unjudged(own),
        labels=scores.labels,
        misjudged_per_1000=_at_least_0(costs.span()) if costs else None,
        labels_saved=_saved(common).estimate(),
        spend_per_1000=judge.spend_per_1000,
        shown=0 if own.shown is None else int(own.shown[own.labelled].sum()),
        own_labels=fair(own),
        own_tpr=alone["tpr"],
        own_tnr=alone["tnr"],
        **(alone | common.estimates(figures)),
    )


def _ranking(figures: Mapping[str, Draws], matters: str) -> Draws:
    first, *rest = (figures[name] for name in MATTERS[matters][0])
    return sum(rest, first) * (1 / (1 + len(rest)))


def _at_least_0(figure: Estimate) -> Estimate:
    return replace(figure, low=max(figure.low, 0.0))


def _saved(analysis: Analysis) -> Draws:
    """φ², the share of the truth's variance that the verdict explains."""
    if "correlation" in analysis.figures:
        return combine(lambda r: np.maximum(r, 0) ** 2, [analysis.draws("correlation")])
    p = analysis.rate().value

    def explained(tpr: Floats, tnr: Floats) -> Floats:
        flagged = p * tpr + (1 - p) * (1 - tnr)
        spread = np.maximum(flagged * (1 - flagged), 1e-300)
        return np.asarray(np.maximum(tpr + tnr - 1, 0) ** 2 * p * (1 - p) / spread)

    return combine(explained, [analysis.draws("tpr"), analysis.draws("tnr")])


def _further_saved(run: Analysis, own: Floats, baseline: Floats) -> Floats:
    """Of the run's labels. With n, the squared margin is z² σ²(1 − φ²)/n + (c/n)².

    The last term is for an error not yet seen, so even a perfect judge needs labels.
    """
    n, variance = max(run.labels, 1), run.outcome.variance(run) if run.rate().supported else nan
    new, old = (1.96**2 * variance * (1 - each) for each in (own, baseline))
    squared = old / n + (_UNSEEN / n) ** 2
    return np.asarray(1 - (new + np.sqrt(new**2 + 4 * squared * _UNSEEN**2)) / (2 * squared * n))


def _paired(
    baseline: RankedJudge,
    rival: RankedJudge,
    sparse: bool,
    standings: tuple[Standing, Standing],
    seed: int,
) -> _Paired:
    """The intervals are those of the paired difference, and the values those that a reader gets
    by subtracting the two judges' figures."""
    table, spec = unseen(baseline.table, [rival.table.sample]), baseline.table.spec
    frame = table.frame.assign(**{_RIVAL: rival.table.frame[rival.table.spec.judge]})
    # Either judge may give an answer that the other never does.
    both = (name for each in (baseline, rival) for name in each.table.answers().names)
    table = table.with_frame(frame).with_spec(
        evidence=[*spec.evidence] if sparse else [*spec.evidence, _RIVAL],
        answers=spec.answers or list(dict.fromkeys(both)),
    )
    analysis = analyse_table(table, seed=seed)
    verdicts = [table.with_spec(judge=_RIVAL).answers(), analysis.answers]
    scores, (own, base) = JudgeScores(analysis, verdicts, sparse), standings
    tpr = _subtracted(scores.hits(1), own.tpr, base.tpr)
    tnr = _subtracted(scores.hits(0), own.tnr, base.tnr)

    def costs() -> CostDraws:
        found = scores.costs()
        if found.low is not found.high:  # a range
            return found
        return CostDraws.of(
            [_subtracted(found.low, own.misjudged_per_1000, base.misjudged_per_1000)]
        )

    items = inf if analysis.known_accuracy else analysis.items
    return _Paired({"tpr": tpr, "tnr": tnr}, scores.labels, items, costs)


def _paired_errors(baseline: RankedJudge, rival: RankedJudge, own: Analysis, seed: int) -> _Paired:
    base = analyse_table(unseen(baseline.table, [rival.table.sample]), seed=seed)
    scores, theirs = base.answers.scores, own.answers.scores
    assert scores and theirs
    among, sparse = base.measuring(None) & ~np.isnan(theirs.verdict), any_on_trial([base, own])
    difference = error_difference(base.judged, scores, theirs.verdict, among, sparse)
    labels = int(np.count_nonzero((among & ~np.isnan(scores.truth))[base.judged.design.rows]))
    return _Paired({"mean_error": difference}, labels, base.items)


def unseen(table: LabelledTable, others: Sequence[Sample]) -> LabelledTable:
    """`table`, with the labels that any of these judges' authors saw marked as seen."""
    for other in others:
        table = table.with_sample(tuning=table.sample.tuning.union(other.tuning))
    return table


def _versus(paired: _Paired, matters: str, saved: Estimate, tail: float) -> Versus:
    if paired.costs and matters == "cost":
        figure = paired.costs()
    else:
        figure = CostDraws.of([_ranking(paired.figures, matters)])
    ends = figure.widest or (figure.low,)
    found = verdict(ends, DIRECTIONS[MATTERS[matters][1]])
    if found in (BETTER, WORSE) and not all(_excludes_0(end, tail) for end in ends):
        found = OPEN
    sources = [LabelSource(paired.labels, paired.items)]
    counts = [labels_by_source(end, sources) or labels_left(end, sources) for end in ends]
    needed = (max(count[0] for count in counts if count) or None) if all(counts) else None
    gaps = {name: draws.estimate() for name, draws in paired.figures.items()}
    return Versus(
        verdict=found,
        labels=paired.labels,
        labels_needed=needed if found == OPEN else None,
        tpr=gaps.get("tpr", ABSENT),
        tnr=gaps.get("tnr", ABSENT),
        difference=figure.span(),
        labels_saved=saved,
    )


def _excludes_0(figure: Draws, tail: float) -> bool:
    """False too where the tail is smaller than the draws can show."""
    low, high = figure.bounds(tail)
    return tail * (len(figure.low) + 1) >= 1 and (low > 0 or high < 0)


def _subtracted(paired: Draws, own: Estimate | None, base: Estimate | None) -> Draws:
    value = own.value - base.value if own and base else paired.value
    if isnan(value) or not paired.supported or paired.bounds(TAIL) == (0, 0):
        return paired
    return replace(paired, value=value)
