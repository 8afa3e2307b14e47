"""The figures over tasks: rubric points, and pass@k and pass^k."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple
from math import isnan
from typing import TYPE_CHECKING

from trueup.core.results import Estimate
from trueup.report import plots
from trueup.report.blocks import Block, Plot, Table, Text
from trueup.report.format import count
from trueup.report.pages import ratings
from trueup.report.pages.styles import Style
from trueup.report.pages.terms import terms_for
from trueup.validation.validate.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOT_WHOLE = (
    "Correcting them needs tasks with every trial labelled: run `trueup sample N --whole-clusters` "
    "(`whole_clusters=True` in Python)."
)


def sentence(result: Result) -> str:
    """What opens the summary, if anything."""
    if (points := result.points) and result.raw_points:
        style, raw = Style.of("points", points), result.raw_points.value
        if isnan(points.value):
            says = f"By the judge alone, the {points.label} is {style.text(raw)}."
            return "" if isnan(raw) else says
        says = "" if isnan(raw) else f"; the judge alone says {style.text(raw)}"
        return f"Corrected, the {points.label} is {style.text(points)}{says}."
    k = max(result.pass_all, default=1)
    if k == 1 or isnan(result.pass_all[k].value):
        return ratings.sentence(result.figures)
    some, every = terms_for(result).over_trials(k)
    low, high = every.text(_rounded(result.pass_all[k])), some.text(_rounded(result.pass_any[k]))
    return f"Corrected, {every.label} is {low} and {some.label} is {high}."


def sections(result: Result, title: str = "") -> Iterator[Block]:
    yield from _points(result, title)
    yield from _trials(result, title)


def _points(result: Result, title: str) -> Iterator[Block]:
    if not (points := result.points) or not (raw := result.raw_points):
        return
    style, summed = Style.of("points", points), points.unit != "share"
    earns = terms_for(result).earns(result.positive, summed)
    divided = "" if summed else ", over the positive points on offer"
    caption = f"Each item earns {earns}. This is the mean over tasks of their points{divided}."
    row = [style.heading, style.text(raw.value), style.text(points)]
    yield Table(["", "Judge says", "Corrected"], [row], title, caption)
    bars = [
        plots.Interval(name, figure, style.text(figure), colour)
        for name, figure, colour in (
            ("Judge alone", raw, plots.ORANGE),
            ("Corrected", points, plots.BLUE),
        )
        if not isnan(figure.value)
    ]
    if bars:
        yield plots.intervals(style.heading, bars, style.ticks)


def _rounded(figure: Estimate | float) -> Estimate | float:
    """With many trials a share comes so near to 100% that it would get ten decimals."""
    if isinstance(figure, Estimate):
        return Estimate(*(round(each, 4) for each in astuple(figure)))
    return round(figure, 4)


def _trials(result: Result, title: str) -> Iterator[Block]:
    if (counts := result.trials) is None:
        return
    ks, styles = list(result.pass_all), terms_for(result).over_trials("k")
    curves = [
        *zip(
            styles,
            (result.pass_any, result.pass_all),
            (counts.raw_any, counts.raw_all),
            strict=True,
        )
    ]
    known = [k for k in ks if k > 1 and not isnan(result.pass_all[k].value)] or ks == [1]
    header, rows = ["k", "Tasks"], [[str(k), f"{counts.tasks[k]:,}"] for k in ks]
    for style, corrected, raw in curves:
        name = style.label.removeprefix("the ")
        for heading, figures, shown in (
            (f"{name}: judge", raw, not all(map(isnan, raw.values()))),
            (f"{name}: corrected", corrected, known),
        ):
            if shown:
                header.append(heading)
                rows = [
                    [*row, style.text(_rounded(figures[k]))]
                    for row, k in zip(rows, ks, strict=True)
                ]
    caption = terms_for(result).trials_mean(result.positive)
    if len(set(counts.tasks.values())) > 1:
        caption += " Each k leaves out the tasks with fewer trials."
    if not header[2:]:
        yield Text(f"No figures over trials yet. {_NOT_WHOLE}", "muted")
        return
    whole = f"From {count(counts.labelled[ks[0]], 'task')} with every trial labelled."
    yield Table(header, rows, title or "Over trials", f"{caption} {whole if known else _NOT_WHOLE}")

    def draw(axes: Axes) -> None:
        for (style, corrected, raw), colour in zip(curves, (plots.BLUE, plots.PURPLE), strict=True):
            own: dict[int, Estimate] = {k: e for k, e in corrected.items() if not isnan(e.value)}
            if known:
                plots.line(axes, [*own], [*own.values()], style.label, colour, marker="o")
            if not all(map(isnan, raw.values())):
                label = f"{style.label}, judge alone"
                axes.plot(ks, [*raw.values()], ".--", color=colour, linewidth=1, label=label)
        if ks[-1] > 16:
            axes.set_xscale("log")
        axes.set_xticks(
            shown := [k for k in ks if ks[-1] <= 16 or k.bit_count() == 1], map(str, shown)
        )
        axes.minorticks_off()
        axes.set_xlabel("k, the number of trials")
        plots.ticks(axes, y=styles[0].ticks)

    if ks[1:]:
        yield Plot(
            "Against the number of trials", draw, "Bands are 95% intervals." if known else ""
        )
