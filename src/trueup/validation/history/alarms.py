"""Two kinds of alarm: a figure moved by the judge's word, and labels show a change in the truth."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan, log
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from trueup.core.run_names import range_name
from trueup.validation.compare.runs import DIRECTIONS, Difference
from trueup.validation.engine.labels_needed import POWER, TAIL, roughly
from trueup.validation.history.changes import (
    HALF_BY,
    ChangePoint,
    Level,
    Series,
    log_bayes_factor,
    log_factor_near,
    prior,
)
from trueup.validation.history.observed import Key, Labelled, Observed, shared_labels
from trueup.validation.history.results import Alarm

LABELS_ALARM = 0.05  # the chance of ever a false alarm, over all of a question's figures
JUDGE_ALARM = 0.001  # the same on one run: about 5% in a year of weeks
CONFIRMED = 0.05  # the chance that labels ever confirm a judge's alarm when the truth is steady
RULED_OUT = 0.005  # the tail at which labels contradict the change that the judge suggests
_z = NormalDist().inv_cdf


class _Move(NamedTuple):
    change: ChangePoint  # places among all the runs
    before: float
    now: float


def alarms(
    runs: Sequence[Observed], better: str | None, compared: Difference | None = None
) -> tuple[Alarm, ...]:
    """`runs` are oldest first. `better` says which rate or mean is better, if that is known.

    A change that `compared` shows between two of the runs has at least an open alarm.
    """
    keys = list(dict.fromkeys(key for run in runs for key in run.keys))
    moves = {key: _judge_moves(runs, key, JUDGE_ALARM / len(keys)) for key in keys}
    shared, found = shared_labels(runs), dict[tuple[str, str, str], Alarm]()
    for key in keys:
        own = Labelled(runs, key, shared)
        # A higher rate may mean a higher cost or a lower one.
        hints = {own.place(each.change.since): 0 for other in moves.values() for each in other}
        hints |= {own.place(each.change.since): each.change.sign for each in moves[key]}
        words = DIRECTIONS["lower" if key.mistakes else better]
        figure = _Figure(runs, key, own, words, hints, LABELS_ALARM / len(keys))
        for alarm in figure.alarms(moves[key], compared):
            # Of the two ends of a price range, the one that says more.
            place = alarm.run, alarm.kind, alarm.figure
            if place not in found or alarm.status == "confirmed" != found[place].status:
                found[place] = alarm
    order = {run.entry.run: place for place, run in enumerate(runs)}
    return tuple(sorted(found.values(), key=lambda alarm: (order[alarm.run], alarm.kind)))


def _judge_moves(runs: Sequence[Observed], key: Key, risk: float) -> list[_Move]:
    """Each run against the same judge's runs since its last move.

    A move is taken back once its runs together no longer differ from those before.
    """

    def move(old: list[int], new: list[int]) -> _Move | None:
        before, now = (Level.pooled(levels[each]) for each in (old, new))
        sign = 1 if now.value > before.value else -1
        moved, variance = Series([before, now]).gap(0, 1, 2, sign)
        least = next(own for own in runs[old[-1]].said if own == key).smallest_move(before.value)
        if moved <= max(_z(1 - risk / 2) * float(variance) ** 0.5, least):
            return None
        return _Move(ChangePoint(old[0], new[0], new[0], sign), before.value, now.value)

    levels = np.array([run.said.get(key, [0.0] * len(Level._fields)) for run in runs])
    stretches: dict[str, list[list[int]]] = defaultdict(list)
    found: dict[int, _Move] = {}
    for place in (place for place, run in enumerate(runs) if key in run.said):
        if not (own := stretches[runs[place].entry.fingerprint]):
            own.append([place])
        elif moved := move(own[-1], [place]):
            found[place] = moved
            own.append([place])
        else:
            own[-1].append(place)
            if own[1:] and not move(*own[-2:]):
                del found[own[-1][0]]
                own[-2:] = [own[-2] + own[-1]]
    return list(found.values())


class _Figure(NamedTuple):
    """The alarms on one figure."""

    runs: Sequence[Observed]
    key: Key
    labelled: Labelled
    words: tuple[str, str]  # for a fall and for a rise
    hints: dict[int, int]
    risk: float

    def alarms(self, moves: Sequence[_Move], compared: Difference | None) -> Iterator[Alarm]:
        own = self.labelled
        shown = [self._by_labels(change) for change in own.changes(self.risk, self.hints)]
        yield from (self._alarm(each, "labels") for each in shown)
        told = [each.change for each in shown]
        stops = [each.change.since for each in moves[1:]] + [len(self.runs)]
        for move, stop in zip(moves, stops, strict=False):
            alarm, change = self._alarm(move, "judge"), move.change
            if not any(
                c.sign == change.sign and c.shown >= change.since and change.start < c.since < stop
                for c, _, _ in shown
            ):
                alarm = self._tested(alarm, change, stop)
            if alarm.status != "not confirmed":
                told.append(change)
            yield alarm
        if suspected := self._compared(compared, told) or self._likeliest(told):
            yield self._open(suspected, [each.change.since for each in shown])

    def _open(self, move: _Move, changes: Sequence[int]) -> Alarm:
        """With the labels that would let the test over all runs show it. `changes` are its own."""
        own, (change, before, now) = self.labelled, move
        first = max((since for since in changes if since < change.since), default=0)
        start, since = own.place(first), np.array([own.place(change.since)])
        risk = self.risk * prior(start, since, self.hints, change.sign)[0]
        needed = self._needed(
            change._replace(start=first), change.shown + 1, abs(now - before), risk
        )
        return replace(self._alarm(move, "labels"), status="open", labels_needed=needed)

    def _by_labels(self, change: ChangePoint) -> _Move:
        own, (start, since, shown, _) = self.labelled, change
        return _Move(own.in_all_runs(change), own.mean(start, since), own.mean(since, shown + 1))

    def _compared(self, compared: Difference | None, told: Sequence[ChangePoint]) -> _Move | None:
        """Pairing and unchanged items can show a change that each run's own figure does not."""
        found = compared and compared.estimate(self.key.figure)
        names = [self.runs[place].entry.run for place in self.labelled.runs]
        if not (compared and found and found.low * found.high > 0):
            return None
        if not {compared.baseline, compared.name} <= {*names}:
            return None
        old, new, sign = *map(names.index, (compared.baseline, compared.name)), np.sign(found.low)
        change, before, now = self._by_labels(ChangePoint(old, new, new, int(sign)))
        if any(c.sign == sign and c.start < change.since <= c.shown for c in told):
            return None
        if (now - before) * sign <= 0:
            now = before + ((found.low + found.high) / 2 if isnan(found.value) else found.value)
        return _Move(change, before, now)

    def _likeliest(self, told: Sequence[ChangePoint]) -> _Move | None:
        """A change in the latest runs that one comparison of before and after would show."""
        own = self.labelled
        start = own.place(max((change.since for change in told), default=0))
        since = np.arange(max(start + 1, own.size - HALF_BY), own.size)
        if not len(since):
            return None
        gaps = (own.gap(start, since, own.size, sign) for sign in (-1, 1))
        scores = np.array([moved / np.sqrt(variance) for moved, variance in gaps])
        if scores.max() <= _z(1 - TAIL):
            return None
        row, best = divmod(int(scores.argmax()), len(since))
        return self._by_labels(ChangePoint(start, int(since[best]), own.size - 1, 2 * row - 1))

    def _alarm(self, move: _Move, kind: Literal["judge", "labels"]) -> Alarm:
        names, (change, before, now) = [run.entry.run for run in self.runs], move
        figure = self.key.raw if kind == "judge" else self.key.figure
        baseline, verdict = (
            range_name(names[change.start : change.since]),
            self.words[change.sign > 0],
        )
        shown, since = names[change.shown], names[change.since]
        return Alarm(shown, kind, figure, since, baseline, before, now, verdict, "confirmed")

    def _tested(self, alarm: Alarm, move: ChangePoint, stop: int) -> Alarm:
        """A judge's alarm with what the labels say of it, or with those that would confirm it."""
        # With the judge as accurate as before, the truth moved more than its word (Rogan-Gladen).
        known = [run.entry for run in self.runs[move.start : move.since]]
        skills = [s for e in known if np.isfinite(s := e.tpr.value + e.tnr.value - 1)]
        size = abs(alarm.now - alarm.before) / (np.clip(np.mean(skills), 0.5, 1) if skills else 1)
        own = self.labelled
        start, since, end = (own.place(run) for run in (move.start, move.since, stop))
        if self.key.reach is None and start < since and alarm.before > 0:
            # Or only the stakes changed, and with them the true cost in proportion.
            size = min(size, abs(own.mean(start, since) * (alarm.now / alarm.before - 1)) or size)
        if start < since < end:
            # The run, sign and size are given, so this takes fewer labels than a search does.
            moved, variance = own.gap(start, since, np.arange(since, end) + 1, move.sign)
            if log_factor_near(moved, variance, size).max() >= -log(CONFIRMED):
                return alarm
            against, variance = own.gap(start, since, end, -move.sign)
            if size + against > _z(1 - RULED_OUT) * np.sqrt(variance) and -against < size / 2:
                return replace(alarm, status="not confirmed")
        needed = self._needed(move, stop, size, CONFIRMED, sized=True)
        return replace(alarm, status="open", labels_needed=needed)

    def _needed(
        self, change: ChangePoint, stop: int, size: float, risk: float, sized: bool = False
    ) -> dict[str, int] | None:
        """The labels that would confirm a change of this size. They go to each level's last run.

        The test is `sized` if it is told the size.
        """
        own, last = self.labelled, [self.runs[change.since - 1], self.runs[stop - 1]]
        start, since, end = (own.place(run) for run in (change.start, change.since, stop))
        stretches = (start, since), (since, end)
        have = np.array([own.weight(*each) for each in stretches])
        most = have + [run.entry.items - run.entry.labels for run in last]
        totals = np.clip(np.geomspace(1, most.max() + 1, 400).round()[:, None], have, most)
        variance, noise = np.full(len(totals), 1e-300), []
        sides = (1, 0) if change.sign > 0 else (0, 1)
        for each, side, run, labels in zip(stretches, sides, last, totals.T + 1e-9, strict=True):
            if weight := own.weight(*each):
                spread, rest = own.errors(side, *each)
                variance += (spread * np.sqrt(weight / labels) + rest * weight / labels) ** 2
                noise.append(float(own.label_variance(*each)))
            else:  # a label is guessed to vary as a verdict does
                noise.append(run.said[self.key].variance if self.key in run.said else 0.0)
                variance += noise[-1] / labels
        moved = size - _z(POWER) * np.sqrt(variance)
        factor = (
            log_factor_near(moved, variance, size)
            if sized
            else log_bayes_factor(moved, variance, noise[0])
        )
        if not (enough := (factor >= -log(risk)) & (totals > have).any(axis=1)).any():
            return None
        more = zip((run.entry for run in last), totals[enough.argmax()] - have, strict=True)
        return {e.run: min(roughly(int(n)), e.items - e.labels) for e, n in more if n}
