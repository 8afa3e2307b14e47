"""Several judges of a score, side by side on the same labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isnan

import numpy as np

from trueup.core.errors import InputError
from trueup.core.results import Estimate, Rendered
from trueup.core.scales import Scale, not_for_scores
from trueup.validation.compare.judges import (
    RankedJudge,
    Ranking,
    any_on_trial,
    fair,
    on_common_labels,
    rank,
    samples_with_seen,
    unjudged,
    unseen,
)
from trueup.validation.compare.runs import DIRECTIONS, OPEN, verdict
from trueup.validation.engine.analysis import Analysis, analyse_table
from trueup.validation.engine.draws import combine
from trueup.validation.engine.labels_needed import LabelSource, labels_by_source, labels_left
from trueup.validation.engine.score_accuracy import error_difference


@dataclass(frozen=True)
class ScoreVersus:
    """A judge minus the baseline, on the labels that are fair to both.

    Attributes:
        verdict: better, worse, same or not yet known.
        labels_needed: further ones; None if settled, or if no number would do.
        difference: in mean error.
    """

    verdict: str
    labels: int
    labels_needed: int | None
    difference: Estimate


@dataclass(frozen=True)
class ScoreStanding:
    """One judge, on the labels that are fair to every judge.

    Attributes:
        trial: it graded only labelled items.
        unjudged: of the items or, on trial, of the labelled ones.
        bias: its score minus the true one, on average.
        mean_error: the same without the sign.
        correlation: Pearson's, with the true score.
        labels_saved: the share of random labels that it saves, for the mean.
        spend_per_1000: in USD.
        shown: labels that its author had seen, and that never count for it.
        versus: None for the baseline.
    """

    name: str
    model: str | None
    fingerprint: str | None
    trial: bool
    unjudged: int
    labels: int
    bias: Estimate
    mean_error: Estimate
    correlation: Estimate
    labels_saved: Estimate
    spend_per_1000: float | None
    shown: int
    versus: ScoreVersus | None


@dataclass(frozen=True)
class ScoreRanking(Rendered):
    """The judges of a score on `scale`. Each is compared with the one named `baseline`.

    Attributes:
        judges: the smallest mean error first.
    """

    baseline: str
    scale: Scale
    judges: tuple[ScoreStanding, ...]
    notes: tuple[str, ...] = ()


def rank_judges(
    judges: Sequence[RankedJudge], *, matters: str | None = None, seed: int = 0
) -> Ranking | ScoreRanking:
    """Judges of any question. The first is the baseline, and their frames have the same rows."""
    if not judges or (scale := judges[0].table.spec.scale) is None:
        return rank(judges, matters=matters, seed=seed)
    if matters:
        raise not_for_scores("`matters` (--matters)", "Its judges are ranked by mean error.")
    if len({each.name for each in judges}) < max(len(judges), 2):
        raise InputError("a comparison needs two or more judges, each named once.")
    owns = [analyse_table(each.table, seed=seed) for each in judges]
    frames = samples_with_seen(owns)
    trial = any_on_trial(owns)
    standings = [
        _standing(
            each,
            own,
            on_common_labels(each, own, frames, trial, seed),
            None if own is owns[0] else _versus(judges[0], each, own, seed),
        )
        for each, own in zip(judges, owns, strict=True)
    ]
    standings.sort(key=lambda each: inf if isnan(error := each.mean_error.value) else error)
    return ScoreRanking(judges[0].name, Scale.of(scale), tuple(standings))


def _standing(
    judge: RankedJudge, own: Analysis, shared: Analysis, versus: ScoreVersus | None
) -> ScoreStanding:
    answers, trial, rows = own.answers, own.reading.trial, own.design.rows
    figures = shared.judge_figures(None)
    return ScoreStanding(
        name=judge.name,
        model=judge.model,
        fingerprint=judge.fingerprint,
        trial=trial,
        unjudged=unjudged(own),
        labels=fair(shared),
        bias=figures["bias"].estimate(),
        mean_error=figures["mean_error"].estimate(),
        correlation=figures["correlation"].estimate(),
        labels_saved=combine(lambda r: np.maximum(r, 0) ** 2, [figures["correlation"]]).estimate(),
        spend_per_1000=judge.spend_per_1000,
        shown=0 if own.shown is None else int(own.shown[rows[answers.truth[rows] >= 0]].sum()),
        versus=versus,
    )


def _versus(baseline: RankedJudge, rival: RankedJudge, own: Analysis, seed: int) -> ScoreVersus:
    base = analyse_table(unseen(baseline.table, [rival.table.sample]), seed=seed)
    assert base.answers.scores and own.answers.scores
    scores, theirs = base.answers.scores, own.answers.scores.verdict
    among = base.measuring(None) & ~np.isnan(theirs)
    sparse = any_on_trial([base, own])
    difference = error_difference(base.judged, scores, theirs, among, sparse)
    labels = int(np.count_nonzero((among & ~np.isnan(scores.truth))[base.judged.design.rows]))
    found, sources = verdict([difference], DIRECTIONS["lower"]), [LabelSource(labels, base.items)]
    needed = labels_by_source(difference, sources) or labels_left(difference, sources)
    return ScoreVersus(
        found, labels, needed[0] if needed and found == OPEN else None, difference.estimate()
    )
