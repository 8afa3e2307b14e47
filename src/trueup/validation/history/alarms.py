"""Two kinds of alarm: the judge's own rate moved, and labels show a change in the truth."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from trueup.core.run_names import range_name
from trueup.core.scales import Scale
from trueup.validation.compare.drift import smallest_shift
from trueup.validation.compare.runs import DIRECTIONS
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import CostDraws
from trueup.validation.engine.labels_needed import POWER, roughly
from trueup.validation.history.changes import ChangePoint, Level, Series, log_bayes_factor
from trueup.validation.history.results import Alarm, Entry
from trueup.validation.table.columns import Floats

LABELS_ALARM = 0.05  # the chance of ever a false alarm, over a question's rate and cost together
JUDGE_ALARM = 0.001  # the chance of a false alarm on a run: about 5% in a year of weeks
CONFIRMED = 0.05  # the chance that labels ever confirm a judge's alarm when the truth is steady
RULED_OUT = 0.005  # the tail at which labels contradict the change that the judge suggests
RATE, COST = "rate", "cost_per_1000"
_z = NormalDist().inv_cdf


@dataclass(frozen=True)
class Observed:
    """What the alarms keep of one run."""

    entry: Entry
    raw: Level | None  # None unless the judge graded the whole run
    levels: dict[tuple[str, int], Level]  # by figure, and by end of its price range
    ids: pd.Index  # of its labelled items; empty where ids mean nothing in other runs

    @classmethod
    def of(
        cls, entry: Entry, analysis: Analysis, cost: CostDraws | None, whole: bool, ids: pd.Index
    ) -> "Observed":
        raw, figures = analysis.draws(analysis.outcome.raw), {(RATE, 0): analysis.rate()}
        if cost and analysis.prices:
            figures |= {(COST, end): (cost.low, cost.high)[end] for end in analysis.prices.ends}
        labels = analysis.labels
        return cls(
            entry,
            Level.of(raw, entry.judged) if whole and raw.supported and entry.judged else None,
            {
                key: Level.of(each, labels)
                for key, each in figures.items()
                if each.supported and labels
            },
            ids[analysis.design.rows] if len(ids) else ids,
        )


def alarms(
    runs: Sequence[Observed], better: str | None, scale: Scale | None = None
) -> tuple[Alarm, ...]:
    """`runs` are oldest first. `better` says which rate is better, if that is known.

    With a `scale`, the mean score takes the rate's place.
    """
    moves = list(_judge_moves(runs, scale))
    figures = dict.fromkeys(key for run in runs for key in run.levels)
    risk, shared = LABELS_ALARM / max(len(figures), 1), _shared(runs)
    series = {key: _Labelled(runs, key, shared) for key in {(RATE, 0): None, **figures}}
    found: dict[tuple[int, str], Alarm] = {}
    rate_changes = []
    for (figure, _), own in series.items():
        # A higher rate may mean a higher cost or a lower one.
        hints = {own.place(move.since): move.sign * (figure == RATE) for move, _, _ in moves}
        for change in own.changes(risk, hints):
            before, now = (
                own.mean(change.start, change.since),
                own.mean(change.since, change.shown + 1),
            )
            change = own.in_all_runs(change)
            words = DIRECTIONS[better if figure == RATE else "lower"]
            alarm = _alarm(runs, change, "labels", figure, before, now, words)
            found.setdefault((change.shown, figure), alarm)
            rate_changes += [change] * (figure == RATE)
    stops = [move.since for move, _, _ in moves[1:]] + [len(runs)]
    for (move, before, now), stop in zip(moves, stops, strict=False):
        alarm = _alarm(runs, move, "judge", "raw_rate", before, now, DIRECTIONS[better])
        if not any(
            c.sign == move.sign and c.shown >= move.since and move.start < c.since < stop
            for c in rate_changes
        ):
            alarm = _tested(alarm, runs, series[RATE, 0], move, stop, scale)
        found[move.shown, ""] = alarm
    ordered = (found[key] for key in sorted(found))
    return tuple(replace(a, figure=a.figure.replace(RATE, "mean")) if scale else a for a in ordered)


class _Labelled(Series):
    """One figure, over the runs whose labels support it."""

    def __init__(self, runs: Sequence[Observed], key: tuple[str, int], shared: Floats) -> None:
        self.runs = [place for place, run in enumerate(runs) if key in run.levels]
        levels = [runs[place].levels[key] for place in self.runs]
        super().__init__(levels, shared[np.ix_(self.runs, self.runs)] if levels else None)

    def place(self, run: int) -> int:
        """Of the first labelled run from this one on."""
        return bisect_left(self.runs, run)

    def in_all_runs(self, change: ChangePoint) -> ChangePoint:
        start, since, shown = (self.runs[place] for place in change[:3])
        return ChangePoint(start, since, shown, change.sign)


def _shared(runs: Sequence[Observed]) -> Floats:
    """The most that two runs' errors are correlated by labels on the same ids, as carried ones."""
    sizes = np.array([len(run.ids) for run in runs], int)
    if not sizes.any():
        return np.eye(len(runs))
    codes = pd.factorize(np.concatenate([run.ids.astype(str) for run in runs]))[0]
    places = np.repeat(np.arange(len(runs)), sizes)
    held = csr_array((sizes[places] ** -0.5, (places, codes)), (len(runs), codes.max() + 1))
    return np.asarray(np.maximum(np.minimum((held @ held.T).toarray(), 1), np.eye(len(runs))))


def _judge_moves(
    runs: Sequence[Observed], scale: Scale | None
) -> Iterator[tuple[ChangePoint, float, float]]:
    """Each run against the same judge's runs since its last move, with the two rates."""
    steady: dict[str, list[tuple[int, Level]]] = {}
    for place, run in enumerate(runs):
        if run.raw is None:
            continue
        earlier = steady.setdefault(run.entry.fingerprint, [])
        if count := len(earlier):
            series = Series([*(level for _, level in earlier), run.raw])
            before, now = series.mean(0, count), run.raw.value
            sign = 1 if now > before else -1
            moved, variance = series.gap(0, count, count + 1, sign)
            least = smallest_shift(_share(before, scale)) * (scale.span if scale else 1)
            if moved > np.maximum(_z(1 - JUDGE_ALARM / 2) * np.sqrt(variance), least):
                yield ChangePoint(earlier[0][0], place, place, sign), before, now
                earlier.clear()
        earlier.append((place, run.raw))


def _share(figure: float, scale: Scale | None) -> float:
    return (figure - scale.low) / scale.span if scale else figure


def _alarm(
    runs: Sequence[Observed],
    change: ChangePoint,
    kind: Literal["judge", "labels"],
    figure: str,
    before: float,
    now: float,
    words: tuple[str, str],
) -> Alarm:
    names = [run.entry.run for run in runs]
    baseline = range_name(names[change.start : change.since])
    shown, since, verdict = names[change.shown], names[change.since], words[change.sign > 0]
    return Alarm(shown, kind, figure, since, baseline, before, now, verdict, "confirmed")


def _tested(
    alarm: Alarm,
    runs: Sequence[Observed],
    rates: _Labelled,
    move: ChangePoint,
    stop: int,
    scale: Scale | None,
) -> Alarm:
    """A judge's alarm with what the labels say of it, or with the labels that would confirm it."""
    # If the judge is as accurate as before, the truth moved by more than its rate (Rogan-Gladen).
    known = [run.entry for run in runs[move.start : move.since]]
    skills = [s for e in known if np.isfinite(s := e.tpr.value + e.tnr.value - 1)]
    expected = abs(alarm.now - alarm.before) / (np.clip(np.mean(skills), 0.5, 1) if skills else 1)
    start, since, end = (rates.place(run) for run in (move.start, move.since, stop))
    if start < since < end:
        # The run and the sign are given, so this takes fewer labels than a search over all runs.
        moved, variance = rates.gap(start, since, np.arange(since, end) + 1, move.sign)
        factors = log_bayes_factor(moved, variance, rates.label_variance(start, since))
        if factors.max() >= -np.log(CONFIRMED):
            return alarm
        against, variance = rates.gap(start, since, end, -move.sign)
        if expected + against > _z(1 - RULED_OUT) * np.sqrt(variance) and -against < expected / 2:
            return replace(alarm, status="not confirmed")
    middle = _share((alarm.before + alarm.now) / 2, scale)
    guess = middle * (1 - middle) * (scale.span**2 / 4 if scale else 1)  # a score varies less
    one_label = float(rates.label_variance(start, end)) if start < end else guess

    # New labels go to the last run of each level, and first to the level that has fewer.
    last = [runs[move.since - 1].entry, runs[stop - 1].entry]
    have = np.array([rates.weight(start, since), rates.weight(since, end)])
    most = have + [entry.items - entry.labels for entry in last]
    totals = np.clip(np.geomspace(1, most.max() + 1, 400).round()[:, None], have, most)
    variance = one_label * (1 / np.maximum(totals, 1e-9)).sum(axis=1)
    factor = log_bayes_factor(expected - _z(POWER) * np.sqrt(variance), variance, one_label)
    enough = (factor >= -np.log(CONFIRMED)) & (totals > have).any(axis=1)
    if not enough.any():
        return replace(alarm, status="open")
    more = zip(last, totals[enough.argmax()] - have, strict=True)
    needed = {e.run: min(roughly(int(n)), e.items - e.labels) for e, n in more if n}
    return replace(alarm, status="open", labels_needed=needed)
