"""Runs and judge versions over time."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import isnan, nan
from typing import TYPE_CHECKING

import numpy as np

from trueup.core.results import Estimate, QuestionWording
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
    percent,
    quoted,
    short_names,
)
from trueup.report.pages.about import wording_of
from trueup.report.pages.alarms import alarms_table, opening
from trueup.report.pages.styles import Style, Styles
from trueup.report.pages.validate.costs import SPAN
from trueup.validation.compare.drift import Shift
from trueup.validation.compare.fields import Corrected
from trueup.validation.compare.paired import COST
from trueup.validation.history.results import Entry, History, QuestionHistory, Row
from trueup.validation.validate.results import UNKNOWN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Columns = dict[str, Sequence[str | Mark]]
_MOST_PLOTS = 8  # of further figures; the tables have them all
_MOST_TICKS = 6
_CROWDED = 60  # runs
_SAYS = "Judge says"
_NEW_JUDGE = "A dotted line marks a new version of the judge, whose figures start again."
_RECENT = 4  # runs
_ROWS_SHARE_RUNS = "Rows share runs, so a gap between two rows is no test of a change."


@describes
def _history(found: History) -> Iterator[Block]:
    yield Title("Runs and judges" + ("" if found.of_systems else " over time"), detail=True)
    if found.of_systems:
        yield Lead("These runs are systems side by side, not one system over time.")
        yield Text("To order them: `trueup compare --rank`. For a timeline: add `--run '*'`.")
    for name, each in found.questions.items():
        if len(found.questions) > 1:
            yield Heading(name)
        if not each.entries:
            yield Lead("That judge has graded no run yet.")
            continue
        wording = wording_of(found.about, name)
        styles = Styles(each, each.entries, wording)
        if found.of_systems:
            yield from _tables(each, styles)
            continue
        figures = _sentence(each, styles.main, wording) + _cost_sentence(each, styles.cost)
        if len(each.by_run()) > 1:
            yield from opening(each, styles, in_study=found.about is not None)
            yield Text(figures)
        else:
            yield Lead(figures)
        yield from _notes(each, styles)
        yield from alarms_table(each, styles)
        yield from _rolling(each, found.window or 0, styles)
        yield from _plots(each, styles)
        yield from _tables(each, styles)
    if rows := [(each.run, each) for each in found.together]:
        styles = Styles(next(iter(found.questions.values())), found.together)
        yield Heading("All questions")
        yield from styles.further_tables(rows, "")
        yield from () if found.of_systems else _lines(styles.further, rows)
    yield Text(
        "Each run is corrected with labels on its own items. Brackets are 95% intervals.", "muted"
    )


def _sentence(found: QuestionHistory, main: Style, wording: QuestionWording) -> str:
    runs = found.by_run()
    known = [(e.run, main.cell(e)) for e in runs if not isnan(main.estimate(e).value)]
    unnamed = "" if wording.figure or main.name == "points" else quoted(found.positive)
    if not known or known[-1][0] != runs[-1].run:
        name = f"share of items that are {unnamed}" if unnamed else main.label
        return f"The {name} is not known for {runs[-1].run}."
    (run, figure), *earlier = known[:-3:-1]
    after = "".join(f", after {before} on {then}" for then, before in earlier)
    if unnamed:
        return f"Corrected, {figure} are {unnamed} on {run}{after}."
    return f"Corrected, the {main.label} is {figure} on {run}{after}."


def _cost_sentence(found: QuestionHistory, cost: Style) -> str:
    parts = [f"{cost.cell(e)} on {e.run}" for e in found.by_run() if e.cost_per_1000][:-3:-1]
    return f" Per 1,000 items, the agent's mistakes cost {', after '.join(parts)}." if parts else ""


def _drift(shift: Shift, style: Style) -> str:
    before, now = style.text(shift.before), style.text(shift.now)
    change = style.text(shift.change, signed=True)
    return f"{style.label} went from {before} on {shift.since} to {now}, {change}"


def _worse(shift: Shift, style: Style) -> bool:
    """A share counts the judge's right verdicts, and any other figure measures its errors."""
    return shift.now < shift.before if style.unit == "share" else abs(shift.now) > abs(shift.before)


def _notes(found: QuestionHistory, styles: Styles) -> Iterator[Block]:
    """What has changed. The summary covers only the latest runs."""
    entries, figure = found.entries, styles.main.name
    alarmed = {alarm.run for alarm in found.alarms if alarm.figure == styles.raw.name}
    recent = list(dict.fromkeys(entry.run for entry in entries))[-_RECENT:]
    for entry in entries:
        old = entry.run not in recent
        if drifted := [shift for shift in entry.drift if shift.moved]:
            changes = (_drift(shift, styles[shift.figure]) for shift in drifted)
            worse = any(_worse(shift, styles[shift.figure]) for shift in drifted)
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
    for entry in (e for e in found.by_run() if e.labels and e.not_sampled):
        command = f"trueup sample {min(entry.labels, entry.not_sampled)}"
        yield Note(
            f"No sample covers {count(entry.not_sampled, 'item')} of {entry.run}, which can hide a "
            f"change. Label some: `{command} --run {shlex.quote(entry.run)}`.",
            detail=entry.run not in recent,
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


def _rolling(found: QuestionHistory, size: int, styles: Styles) -> Iterator[Block]:
    windows = found.windows
    columns: _Columns = {
        "Runs": [w.runs for w in windows],
        "Labels": [f"{w.labels:,}" for w in windows],
    }
    title = f"Rolling figures, {count(size, 'run')} at a time"
    yield _table(columns | _corrected(windows, styles), title, _ROWS_SHARE_RUNS)
    yield from styles.further_tables([(w.runs, w) for w in windows], "")
    for note in dict.fromkeys(each.note for each in windows if each.note):
        yield Note(f"Some windows have no figures: {note}")
    yield from _lines([styles.main, styles.cost], [(w.run, w) for w in windows], ", rolling")


def _tables(found: QuestionHistory, styles: Styles) -> Iterator[Block]:
    """Two, so that each fits a terminal."""
    entries, main, raw = found.entries, found.by_run(), styles.raw
    probed = any(entry.consistency for entry in entries)
    dated = any(entry.added for entry in entries)
    runs: _Columns = {"Run": [e.run for e in main]}
    if dated:
        runs["Added"] = [e.added[:10] for e in main]
    runs |= {"Items": [f"{e.items:,}" for e in main], "Labels": [*map(_labels, main)]}
    judges: _Columns = {"Run": [e.run for e in entries], "Judge": [e.version for e in entries]}
    roomier, rows = (runs, main) if len(styles.judge) > 2 else (judges, entries)
    roomier["Judge says"] = [raw.text(raw.estimate(e).value) for e in rows]
    judges |= {style.heading: [_cell(e, style) for e in entries] for style in styles.judge}
    if probed:
        judges["Consistency"] = [percent(e.consistency) if e.consistency else "" for e in entries]

    ranged = any(e.cost_per_1000 and isnan(e.cost_per_1000.value) for e in entries)
    caption, align = SPAN if ranged else "", "ll" if dated else "l"
    yield _table(runs | _corrected(main, styles), "Corrected figures", caption, align)
    yield from styles.further_tables([(e.run, e) for e in main])
    caption = "" if probed or not dated else "`trueup probe` adds each judge's consistency."
    yield _table(judges, "The judge against truth", caption, "ll")


def _table(columns: _Columns, title: str, caption: str, align: str = "") -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)), title, caption, align)


def _corrected(rows: Sequence[Row], styles: Styles) -> _Columns:
    shown = [styles.main, styles.cost] if any(row.cost_per_1000 for row in rows) else [styles.main]
    return {style.heading: [_cell(row, style) for row in rows] for style in shown}


def _labels(entry: Entry) -> str:
    return f"{entry.labels:,}" + (f" ({entry.carried:,} carried)" if entry.carried else "")


def _cell(row: Row, style: Style) -> str | Mark:
    if isinstance(row, Entry) and any(s.moved and s.figure == style.name for s in row.drift):
        return Mark(style.cell(row), "bad", "drifted")
    figure = row.estimate(style.name)
    known = figure and (style.unit == "money" or not isnan(figure.value))
    return style.cell(row) if known else Mark("not known", "muted")


def _plots(found: QuestionHistory, styles: Styles) -> Iterator[Block]:
    entries, rows = found.entries, [(entry.run, entry) for entry in found.by_run()]
    main, runs = styles.main, [run for run, _ in rows]
    lines = {
        "Corrected": {run: main.estimate(e) for run, e in rows},
        _SAYS: {run: Estimate(*[styles.raw.estimate(e).value] * 3) for run, e in rows},
    }
    judged = [(place, e.version) for place, (_, e) in enumerate(rows) if e.judged]
    breaks = [place for (_, old), (place, new) in pairwise(judged) if new != old]
    yield from _plot(main.heading, runs, lines, main.ticks, breaks=breaks)
    yield from _lines([styles.cost, *styles.further[:_MOST_PLOTS]], rows)
    for style in (*styles.judge, Style("consistency", "consistency", "share")):
        title = f"The judge's {style.label}"
        yield from _plot(title, runs, _by_version(entries, style.name), style.ticks)


def _lines(
    styles: Sequence[Style], rows: Sequence[tuple[str, Corrected]], aside: str = ""
) -> Iterator[Plot]:
    """A plot of each figure, by run."""
    for style in styles:
        line = {run: figure for run, row in rows if (figure := row.estimate(style.name))}
        priced = style.name == COST
        title = f"Cost per 1,000 items, {style.currency}" if priced else style.heading
        yield from _plot(title + aside, [run for run, _ in rows], {"": line}, style.ticks, priced)


def _by_version(entries: Sequence[Entry], name: str) -> dict[str, dict[str, Estimate]]:
    """A figure by run, for the latest versions: as many as there are colours."""
    shown = list(dict.fromkeys(e.version for e in entries if e.judged))[-len(plots.COLOURS) :]
    return {
        version: {e.run: f for e in entries if e.version == version and (f := e.estimate(name))}
        for version in shown
    }


def _plot(
    title: str,
    runs: Sequence[str],
    lines: dict[str, dict[str, Estimate]],
    format_tick: plots.Ticks,
    spans: bool = False,
    breaks: Sequence[int] = (),
) -> Iterator[Plot]:
    """Each line's figures by run. One with no value leaves a gap, unless it is one of `spans`.

    `breaks` are the places of the runs on which a new version of the judge begins.
    """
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
            gaps = [*breaks] if name == _SAYS else []
            points = (np.insert(each, gaps, nan) for each in (x, [e.value for e in figures]))
            size = 5 if len(runs) < _CROWDED else 2
            axes.plot(*points, "o-", color=colour, label=name, markersize=size)
        for place in breaks:
            axes.axvline(place - 0.5, color="grey", linestyle=":", linewidth=1)
        marks = range(len(runs) - 1, -1, -((len(runs) - 1) // _MOST_TICKS + 1))
        axes.set_xticks(marks, short_names([runs[mark] for mark in marks], 46 // len(marks)))
        axes.set_xlim(-0.5, len(runs) - 0.5)
        axes.grid(False, axis="x")
        plots.ticks(axes, y=format_tick)

    if any(known):
        yield Plot(title, draw, plots.HATCHED if ranged else _NEW_JUDGE if breaks else "")
