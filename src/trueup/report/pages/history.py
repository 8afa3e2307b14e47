"""Runs and judge versions over time."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isnan
from typing import TYPE_CHECKING

from trueup.core.results import Estimate, QuestionWording, Rendered
from trueup.report import plots
from trueup.report.blocks import (
    Block,
    Heading,
    Lead,
    Mark,
    Note,
    Plot,
    Table,
    Text,
    Title,
    describes,
)
from trueup.report.format import listed, money_or_span, percent, points, quoted, short_names
from trueup.report.pages.about import rate_name, wording_of
from trueup.report.pages.validate.costs import SPAN
from trueup.validation.compare.drift import Shift
from trueup.validation.validate.results import UNKNOWN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 6
_RECENT = 4  # runs


@dataclass(frozen=True)
class Entry:
    """One run under one version of a judge."""

    run: str
    added: str
    items: int
    judge: str
    fingerprint: str  # empty if no judge has graded the run
    judged: int
    default: bool  # the version that `trueup report` uses for this run today
    labels: int = 0
    raw_rate: Estimate = UNKNOWN
    rate: Estimate = UNKNOWN
    cost_per_1000: Estimate | None = None
    tpr: Estimate = UNKNOWN
    tnr: Estimate = UNKNOWN
    consistency: Estimate | None = None  # how often a repeat gives the same verdict
    drift: tuple[Shift, ...] = ()  # of TPR and TNR
    mix: Shift | None = None
    note: str = ""  # why a figure could not be made

    @property
    def version(self) -> str:
        return f"{self.judge} {self.fingerprint[:8]}" if self.fingerprint else "no judge"


@dataclass(frozen=True)
class QuestionHistory:
    positive: tuple[str, ...]
    unit: str | None
    entries: tuple[Entry, ...]  # oldest first


@dataclass(frozen=True)
class History(Rendered):
    questions: dict[str, QuestionHistory]


@describes
def _history(found: History) -> Iterator[Block]:
    yield Title("Runs and judges over time", detail=True)
    for name, each in found.questions.items():
        if len(found.questions) > 1:
            yield Heading(name)
        if not each.entries:
            yield Lead("That judge has graded no run yet.")
            continue
        wording = wording_of(found.about, name)
        yield Lead(_sentence(each, wording) + _cost_sentence(each))
        yield from _notes(each.entries)
        yield from _plots(each, rate_name(each.positive, wording))
        yield from _tables(each, rate_name(each.positive, wording))
    yield Text("Each run is corrected with its own labels. Brackets are 95% intervals.", "muted")


def _sentence(found: QuestionHistory, wording: QuestionWording) -> str:
    *earlier, last = _by_run(found.entries)
    positive = quoted(found.positive)
    if isnan(last.rate.value):
        name = wording.figure or f"share of items that are {positive}"
        return f"The {name} is not known for {last.run}."
    before = next((each for each in reversed(earlier) if not isnan(each.rate.value)), None)
    after = f", after {percent(before.rate)} on {before.run}" if before else ""
    if wording.figure:
        return f"Corrected, the {wording.figure} is {percent(last.rate)} on {last.run}{after}."
    return f"Corrected, {percent(last.rate)} are {positive} on {last.run}{after}."


def _cost_sentence(found: QuestionHistory) -> str:
    costs = [(e.run, e.cost_per_1000) for e in _by_run(found.entries) if e.cost_per_1000]
    parts = [f"{money_or_span(cost, found.unit or '')} on {run}" for run, cost in costs[:-3:-1]]
    return f" Per 1,000 items, the agent's mistakes cost {', after '.join(parts)}." if parts else ""


def _notes(entries: Sequence[Entry]) -> Iterator[Block]:
    """What has changed. The summary covers only the latest runs."""
    recent = list(dict.fromkeys(entry.run for entry in entries))[-_RECENT:]
    for entry in entries:
        old = entry.run not in recent
        if drifted := [shift for shift in entry.drift if shift.moved]:
            changes = (
                f"{s.figure.upper()} went from {percent(s.before)} on {s.since} to "
                f"{percent(s.now)}, {points(s.change)}"
                for s in drifted
            )
            worse = any(shift.change.value < 0 for shift in drifted)
            text = f"The judge {entry.version} has drifted on {entry.run}: {listed(changes)}."
            yield Note(text, "bad" if worse else "warn", detail=old)
        if (mix := entry.mix) and mix.moved:
            fix = f"Label some to confirm it: `trueup sample 100 --run {shlex.quote(entry.run)}`."
            way = "up" if mix.change.value > 0 else "down"
            yield Note(
                f'The judge {entry.version} says "{mix.figure}" on {percent(mix.now)} of '
                f"{entry.run}, {way} from {percent(mix.before)} on {mix.since}. "
                + ("The corrected rate uses this run's own labels." if entry.labels else fix),
                "plain" if entry.labels else "warn",
                detail=old,
            )
    for run, note in dict.fromkeys((entry.run, entry.note) for entry in entries if entry.note):
        yield Note(f"{run}: {note}")
    if unlabelled := dict.fromkeys(
        entry.run for entry in entries if not (entry.labels or entry.note)
    ):
        yield Note(
            f"There are no labels for {listed(unlabelled)}, so only the judge's uncorrected rate "
            "is shown. A judge's accuracy on one run may not hold on another."
        )


def _tables(found: QuestionHistory, rate: str) -> Iterator[Block]:
    """Two, so that each fits a terminal."""
    entries, unit = found.entries, found.unit or ""
    priced = any(entry.cost_per_1000 for entry in entries)
    probed = any(entry.consistency for entry in entries)

    def cost(figure: Estimate | None) -> str | Mark:
        if figure is None:
            return _share(UNKNOWN)
        return money_or_span(figure, unit)

    yield Table(
        ["Run", "Added", "Items", "Labels", rate, *["Cost per 1,000"] * priced],
        [
            [
                *(e.run, e.added[:10], f"{e.items:,}", f"{e.labels:,}", _share(e.rate)),
                *[cost(e.cost_per_1000)] * priced,
            ]
            for e in _by_run(entries)
        ],
        "Corrected figures",
        SPAN * any(e.cost_per_1000 is not None and isnan(e.cost_per_1000.value) for e in entries),
        align="ll",
    )
    yield Table(
        ["Run", "Judge", "Judge says", "TPR", "TNR", *["Consistency"] * probed],
        [
            [
                *(e.run, e.version, percent(e.raw_rate.value), _accuracy(e, "tpr")),
                _accuracy(e, "tnr"),
                *[_share(e.consistency) if e.consistency else ""] * probed,
            ]
            for e in entries
        ],
        "The judge against truth",
        "" if probed else "`trueup probe` adds each judge's consistency.",
        align="ll",
    )


def _by_run(entries: Sequence[Entry]) -> list[Entry]:
    """For each run, the entry that `trueup report` would give, or else the latest version's."""
    found: dict[str, Entry] = {}
    for entry in entries:
        if entry.run not in found or not found[entry.run].default:
            found[entry.run] = entry
    return list(found.values())


def _share(figure: Estimate) -> str | Mark:
    return Mark("not known", "muted") if isnan(figure.value) else percent(figure)


def _accuracy(entry: Entry, figure: str) -> str | Mark:
    drifted = any(shift.moved for shift in entry.drift if shift.figure == figure)
    found = getattr(entry, figure)
    return Mark(percent(found), "bad", "drifted") if drifted else _share(found)


def _plots(found: QuestionHistory, rate: str) -> Iterator[Block]:
    entries, main = found.entries, _by_run(found.entries)
    runs = [entry.run for entry in main]
    rates = {
        "Corrected": {e.run: e.rate for e in main},
        "Judge says": {e.run: Estimate(*[e.raw_rate.value] * 3) for e in main},
    }
    yield from _plot(rate, runs, rates, plots.percent_ticks)
    unit = found.unit or ""
    costs = {"": {e.run: e.cost_per_1000 for e in main if e.cost_per_1000}}
    yield from _plot(
        f"Cost per 1,000 items, {unit}", runs, costs, plots.money_ticks(unit), spans=True
    )
    # The latest versions, as many as there are colours.
    shown = list(dict.fromkeys(e.version for e in entries if e.fingerprint))[-len(plots.COLOURS) :]
    for title, name in (("TPR", "tpr"), ("TNR", "tnr"), ("consistency", "consistency")):
        lines = {
            version: {e.run: f for e in entries if e.version == version and (f := getattr(e, name))}
            for version in shown
        }
        yield from _plot(f"The judge's {title}", runs, lines, plots.percent_ticks)


def _plot(
    title: str,
    runs: Sequence[str],
    lines: dict[str, dict[str, Estimate]],
    format_tick: plots.Ticks,
    spans: bool = False,
) -> Iterator[Plot]:
    """Each line's figures by run. One with no value leaves a gap, unless it is one of `spans`."""
    known = [
        {run: e for run, e in line.items() if spans or not isnan(e.value)}
        for line in lines.values()
    ]
    ranged = any(isnan(e.value) for line in known for e in line.values())

    def draw(axes: Axes) -> None:
        for place, (name, line) in enumerate(zip(lines, known, strict=True)):
            if not line:
                continue
            colour, offset = plots.COLOURS[place], 0.07 * (place - (len(lines) - 1) / 2)
            x = [number + offset for number in range(len(runs))]
            figures = [line.get(run, Estimate(*[UNKNOWN.value] * 3)) for run in runs]
            lows, highs = [e.low for e in figures], [e.high for e in figures]
            if ranged:
                plots.hatched(axes.bar, x, lows, highs, colour)
                axes.use_sticky_edges = False
            else:
                axes.vlines(x, lows, highs, color=colour, linewidth=4, alpha=0.35)
            axes.plot(x, [e.value for e in figures], "o-", color=colour, label=name, markersize=5)
        marks = range(len(runs) - 1, -1, -((len(runs) - 1) // _MOST_TICKS + 1))
        axes.set_xticks(marks, short_names([runs[mark] for mark in marks], 46 // len(marks)))
        axes.set_xlim(-0.5, len(runs) - 0.5)
        axes.grid(False, axis="x")
        plots.ticks(axes, y=format_tick)

    if any(known):
        yield Plot(title, draw, plots.HATCHED * ranged)
