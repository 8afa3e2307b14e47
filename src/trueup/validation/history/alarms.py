"""Two kinds of alarm: the judge's own rate moved, and labels show a change in the truth."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from trueup.core.run_names import range_name
from trueup.validation.compare.drift import smallest_shift
from trueup.validation.compare.runs import DIRECTIONS
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.labels_needed import POWER, roughly
from trueup.validation.history.changes import ChangePoint, Level, Series, log_bayes_factor
from trueup.validation.history.results import Alarm, Entry
from trueup.validation.table.columns import Floats

LABELS_ALARM = 0.05  # the chance of ever a false alarm, over a question's rate and cost together
JUDGE_ALARM = 0.001  # the chance of a false alarm on a run: about 5% in a year of weeks
CONFIRMED = 0.05  # the chance that labels ever confirm a judge's alarm when the truth is steady
RULED_OUT = 0.005  # the tail at which labels contradict the change that the judge suggests
_z = NormalDist().inv_cdf


class _Main(NamedTuple):
    """A question's main figure: its name, that of the judge's own, and its possible values."""

    name: str
    raw: str
    least: float
    span: float
    spread: float  # one label's variance, over that of a yes or no with the same mean

    @classmethod
    def of(cls, analysis: Analysis) -> "_Main":
        outcome = analysis.outcome
        share = analysis.figures[outcome.main].unit == "share"
        spread = 1 if share else outcome.span**2 / 4
        return cls(outcome.main, outcome.raw, analysis.rate().least, outcome.span, spread)

    def fraction(self, value: float) -> float:
        return (value - self.least) / self.span


class _Key(NamedTuple):
    figure: str
    end: int = 0  # of its price range
    mistakes: bool = False  # it counts the agent's, so lower is better


@dataclass(frozen=True)
class Observed:
    """What the alarms keep of one run."""

    entry: Entry
    ids: pd.Index  # of its labelled items; empty where ids mean nothing in other runs
    main: _Main | None = None  # None if the run could not be read
    raw: Level | None = None  # None unless the judge graded the whole run
    levels: dict[_Key, Level] = field(default_factory=dict)

    @classmethod
    def of(cls, entry: Entry, analysis: Analysis, whole: bool, ids: pd.Index) -> "Observed":
        main, labels = _Main.of(analysis), analysis.labels
        raw, found = analysis.draws(main.raw), {_Key(main.name): analysis.rate()}
        for name, figure in analysis.figures.items():
            if figure.alarms and entry.estimate(name):
                key = _Key(name, 0, figure.of == "agent")
                found[key] = analysis.draws(name)
                if figure.at_high_prices:
                    found[key._replace(end=1)] = figure.at_high_prices.draws(analysis, None)
        return cls(
            entry,
            ids[analysis.design.rows] if len(ids) else ids,
            main,
            Level.of(raw, entry.judged) if whole and raw.supported and entry.judged else None,
            {key: Level.of(own, labels) for key, own in found.items() if own.supported and labels},
        )


def alarms(runs: Sequence[Observed], better: str | None) -> tuple[Alarm, ...]:
    """`runs` are oldest first. `better` says which rate or mean is better, if that is known."""
    if (main := next((run.main for run in runs if run.main), None)) is None:
        return ()
    moves, first = list(_judge_moves(runs, main)), _Key(main.name)
    keys = dict.fromkeys(key for run in runs for key in run.levels)
    risk, shared = LABELS_ALARM / max(len(keys), 1), _shared(runs)
    series = {key: _Labelled(runs, key, shared) for key in {first: None, **keys}}
    found: dict[tuple[int, str], Alarm] = {}
    main_changes = []
    for key, own in series.items():
        # A higher rate may mean a higher cost or a lower one.
        hints = {own.place(move.since): move.sign * (key == first) for move, _, _ in moves}
        words = DIRECTIONS[better if key == first else "lower" if key.mistakes else None]
        for change in own.changes(risk, hints):
            before = own.mean(change.start, change.since)
            now = own.mean(change.since, change.shown + 1)
            change = own.in_all_runs(change)
            alarm = _alarm(runs, change, "labels", key.figure, before, now, words)
            found.setdefault((change.shown, key.figure), alarm)
            if key == first:
                main_changes.append(change)
    stops = [move.since for move, _, _ in moves[1:]] + [len(runs)]
    for (move, before, now), stop in zip(moves, stops, strict=False):
        alarm = _alarm(runs, move, "judge", main.raw, before, now, DIRECTIONS[better])
        if not any(
            c.sign == move.sign and c.shown >= move.since and move.start < c.since < stop
            for c in main_changes
        ):
            alarm = _tested(alarm, runs, series[first], move, stop, main)
        found[move.shown, ""] = alarm
    return tuple(found[key] for key in sorted(found))


class _Labelled(Series):
    """One figure, over the runs whose labels support it."""

    def __init__(self, runs: Sequence[Observed], key: _Key, shared: Floats) -> None:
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
    runs: Sequence[Observed], main: _Main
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
            least = smallest_shift(main.fraction(before)) * main.span
            if moved > np.maximum(_z(1 - JUDGE_ALARM / 2) * np.sqrt(variance), least):
                yield ChangePoint(earlier[0][0], place, place, sign), before, now
                earlier.clear()
        earlier.append((place, run.raw))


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
    main: _Main,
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
    middle = main.fraction((alarm.before + alarm.now) / 2)
    guess = middle * (1 - middle) * main.spread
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
