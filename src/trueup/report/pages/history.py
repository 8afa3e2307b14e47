"""Runs and judge versions over time."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from math import isnan
from typing import TYPE_CHECKING

from trueup.core.results import ABSENT, Estimate, QuestionWording
from trueup.core.scales import Scale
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
from trueup.report.format import (
    count,
    listed,
    money_or_span,
    percent,
    points,
    quoted,
    score,
    short_names,
)
from trueup.report.pages.about import rate_name, wording_of
from trueup.report.pages.alarms import alarms_table, opening
from trueup.report.pages.validate.costs import SPAN
from trueup.report.pages.validate.scores import JUDGE_HEADER, judge_cells, mean_heading, mean_name
from trueup.validation.compare.drift import Shift
from trueup.validation.engine.score_accuracy import FIGURES as JUDGE_FIGURES
from trueup.validation.history.results import Entry, History, QuestionHistory
from trueup.validation.validate.results import UNKNOWN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 6
_RECENT = 4  # runs
_ROWS_SHARE_RUNS = "Rows share runs, so a gap between two rows is no test of a change."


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
        figures = _sentence(each, wording) + _cost_sentence(each)
        if len(each.by_run()) > 1:
            yield from opening(each, wording, in_study=found.about is not None)
            yield Text(figures)
        else:
            yield Lead(figures)
        yield from _notes(each, {a.run for a in each.alarms if a.kind == "judge"})
        yield from alarms_table(each)
        if each.scale:
            yield from _scores(each, each.scale, found.window, mean_heading(wording))
            continue
        yield from _rolling(each, found.window, rate_name(each.positive, wording))
        yield from _plots(each, rate_name(each.positive, wording))
        yield from _tables(each, rate_name(each.positive, wording))
    yield Text(
        "Each run is corrected with labels on its own items. Brackets are 95% intervals.", "muted"
    )


def _sentence(found: QuestionHistory, wording: QuestionWording) -> str:
    *earlier, last = found.by_run()
    if scale := found.scale:
        means = [(e.run, e.mean) for e in (*earlier, last) if e.mean and not isnan(e.mean.value)]
        if not means or means[-1][0] != last.run:
            return f"The {mean_name(wording)} is not known for {last.run}."
        parts = (f"{score(mean, scale)} on {run}" for run, mean in means[:-3:-1])
        return f"Corrected, the {mean_name(wording)} is {', after '.join(parts)}."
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
    costs = [(e.run, e.cost_per_1000) for e in found.by_run() if e.cost_per_1000]
    parts = [f"{money_or_span(cost, found.unit or '')} on {run}" for run, cost in costs[:-3:-1]]
    return f" Per 1,000 items, the agent's mistakes cost {', after '.join(parts)}." if parts else ""


def _drift(shift: Shift, scale: Scale | None) -> str:
    if scale is None:
        name, change = shift.figure.upper(), points(shift.change)
        before, now = percent(shift.before), percent(shift.now)
    else:
        name, change = shift.figure.replace("_", " "), score(shift.change, scale, signed=True)
        before, now = score(shift.before, scale), score(shift.now, scale)
    return f"{name} went from {before} on {shift.since} to {now}, {change}"


def _notes(found: QuestionHistory, alarmed: set[str]) -> Iterator[Block]:
    """What has changed. The summary covers only the latest runs."""
    entries, scale = found.entries, found.scale
    figure = "mean" if scale else "rate"
    recent = list(dict.fromkeys(entry.run for entry in entries))[-_RECENT:]
    for entry in entries:
        old = entry.run not in recent
        if drifted := [shift for shift in entry.drift if shift.moved]:
            changes = (_drift(shift, scale) for shift in drifted)
            worse = any(abs(s.now) > abs(s.before) if scale else s.now < s.before for s in drifted)
            text = f"The judge {entry.version} has drifted on {entry.run}: {listed(changes)}."
            yield Note(text, "bad" if worse else "warn", detail=old)
        if (mix := entry.mix) and mix.moved and entry.run not in alarmed:
            fix = f"Label some to confirm it: `trueup sample 100 --run {shlex.quote(entry.run)}`."
            way = "up" if mix.change.value > 0 else "down"
            yield Note(
                f'The judge {entry.version} says "{mix.figure}" on {percent(mix.now)} of '
                f"{entry.run}, {way} from {percent(mix.before)} on {mix.since}. "
                + (f"The corrected {figure} uses this run's own labels." if entry.labels else fix),
                "plain" if entry.labels else "warn",
                detail=old,
            )
    for run, note in dict.fromkeys((entry.run, entry.note) for entry in entries if entry.note):
        yield Note(f"{run}: {note}")
    if unlabelled := dict.fromkeys(
        entry.run for entry in entries if not (entry.labels or entry.note)
    ):
        yield Note(
            f"There are no labels for {listed(unlabelled)}, so only the judge's uncorrected "
            f"{figure} is shown. A judge's accuracy on one run may not hold on another."
        )


def _scores(found: QuestionHistory, scale: Scale, size: int | None, name: str) -> Iterator[Block]:
    """The tables and plots of a score."""
    entries, main, windows = found.entries, found.by_run(), found.windows
    runs, ticks = [entry.run for entry in main], plots.plain_ticks
    rows = [[w.runs, f"{w.labels:,}", score(w.mean or ABSENT, scale)] for w in windows]
    title = f"Rolling figures, {count(size or 0, 'run')} at a time"
    yield Table(["Runs", "Labels", name], rows, title, _ROWS_SHARE_RUNS)
    yield from map(
        Note, dict.fromkeys(f"Some windows have no figures: {w.note}" for w in windows if w.note)
    )
    yield from _plot(
        f"{name}, rolling", runs, {"": {w.run: w.mean for w in windows if w.mean}}, ticks
    )
    means = {
        "Corrected": {e.run: e.mean for e in main if e.mean},
        "Judge says": {e.run: Estimate(*[e.raw_mean.value] * 3) for e in main if e.raw_mean},
    }
    yield from _plot(name, runs, means, ticks)
    for figure in JUDGE_FIGURES:
        yield from _plot(
            f"The judge's {figure.replace('_', ' ')}", runs, _by_version(entries, figure), ticks
        )
    rows = [
        [
            e.run,
            f"{e.items:,}",
            f"{e.labels:,}",
            score((e.raw_mean or ABSENT).value, scale),
            score(e.mean or ABSENT, scale),
        ]
        for e in main
    ]
    yield Table(["Run", "Items", "Labels", "Judge says", name], rows, "Corrected figures")
    rows = [[e.run, e.version, *judge_cells(e, scale)] for e in entries]
    yield Table(["Run", "Judge", *JUDGE_HEADER], rows, "The judge against truth", align="ll")


def _rolling(found: QuestionHistory, size: int | None, rate: str) -> Iterator[Block]:
    windows, unit = found.windows, found.unit or ""
    if not windows:
        return
    priced = any(each.cost_per_1000 for each in windows)
    yield Table(
        ["Runs", "Labels", rate, *["Cost per 1,000"] * priced],
        [
            [w.runs, f"{w.labels:,}", _share(w.rate), *[_cost(w.cost_per_1000, unit)] * priced]
            for w in windows
        ],
        f"Rolling figures, {count(size or 0, 'run')} at a time",
        _ROWS_SHARE_RUNS,
    )
    for note in dict.fromkeys(each.note for each in windows if each.note):
        yield Note(f"Some windows have no figures: {note}")
    runs = [each.run for each in windows]
    yield from _plot(
        f"{rate}, rolling", runs, {"": {w.run: w.rate for w in windows}}, plots.percent_ticks
    )
    costs = {"": {w.run: w.cost_per_1000 for w in windows if w.cost_per_1000}}
    title = f"Cost per 1,000 items, {unit}, rolling"
    yield from _plot(title, runs, costs, plots.money_ticks(unit), spans=True)


def _cost(figure: Estimate | None, unit: str) -> str | Mark:
    return _share(UNKNOWN) if figure is None else money_or_span(figure, unit)


def _tables(found: QuestionHistory, rate: str) -> Iterator[Block]:
    """Two, so that each fits a terminal."""
    entries, unit = found.entries, found.unit or ""
    priced = any(entry.cost_per_1000 for entry in entries)
    probed = any(entry.consistency for entry in entries)
    dated = any(entry.added for entry in entries)

    yield Table(
        ["Run", *["Added"] * dated, "Items", "Labels", rate, *["Cost per 1,000"] * priced],
        [
            [
                *(e.run, *[e.added[:10]] * dated, f"{e.items:,}", _labels(e), _share(e.rate)),
                *[_cost(e.cost_per_1000, unit)] * priced,
            ]
            for e in found.by_run()
        ],
        "Corrected figures",
        SPAN * any(e.cost_per_1000 is not None and isnan(e.cost_per_1000.value) for e in entries),
        align="l" + "l" * dated,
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
        "" if probed or not dated else "`trueup probe` adds each judge's consistency.",
        align="ll",
    )


def _labels(entry: Entry) -> str:
    return f"{entry.labels:,}" + f" ({entry.carried:,} carried)" * bool(entry.carried)


def _share(figure: Estimate) -> str | Mark:
    return Mark("not known", "muted") if isnan(figure.value) else percent(figure)


def _accuracy(entry: Entry, figure: str) -> str | Mark:
    drifted = any(shift.moved for shift in entry.drift if shift.figure == figure)
    found = getattr(entry, figure)
    return Mark(percent(found), "bad", "drifted") if drifted else _share(found)


def _plots(found: QuestionHistory, rate: str) -> Iterator[Block]:
    entries, main = found.entries, found.by_run()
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
    for title, name in (("TPR", "tpr"), ("TNR", "tnr"), ("consistency", "consistency")):
        yield from _plot(
            f"The judge's {title}", runs, _by_version(entries, name), plots.percent_ticks
        )


def _by_version(entries: Sequence[Entry], name: str) -> dict[str, dict[str, Estimate]]:
    """A figure by run, for the latest versions: as many as there are colours."""
    shown = list(dict.fromkeys(e.version for e in entries if e.judged))[-len(plots.COLOURS) :]
    return {
        version: {e.run: f for e in entries if e.version == version and (f := getattr(e, name))}
        for version in shown
    }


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
