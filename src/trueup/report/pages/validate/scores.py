"""A score's result: its corrected mean, and the judge against truth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from typing import TYPE_CHECKING

from trueup.core.results import ABSENT, Estimate, QuestionWording
from trueup.core.scales import Scale
from trueup.report.blocks import Block, Heading, Mark, Plot, Table
from trueup.report.format import capitalised, number, score
from trueup.report.plots import BLUE, GREY, INK, ORANGE, Interval, intervals, plain_ticks
from trueup.validation.validate.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HEIGHT = 2.5


def mean_name(wording: QuestionWording) -> str:
    return wording.figure or "mean score"


def mean_heading(wording: QuestionWording) -> str:
    return capitalised(mean_name(wording))


def means(result: Result, name: str) -> Iterator[Block]:
    """The mean before and after correction, as a table and a plot."""
    if not (result.mean and result.raw_mean and result.labels_mean):
        return
    figures = [("Judge alone", result.raw_mean, ORANGE), ("Corrected", result.mean, BLUE)]
    if result.sampling != "all" and not isnan(result.labels_mean.value):
        figures.insert(1, ("Labels alone", result.labels_mean, GREY))
    scale = range_of(result)
    cells = [
        [row, Mark(score(e, scale), "strong" if c == BLUE else "plain")] for row, e, c in figures
    ]
    yield Table(["", f"{name}, from {scale}"], cells)  # type: ignore[arg-type]
    if rows := [
        Interval(row, e, score(e, scale), c) for row, e, c in figures if not isnan(e.value)
    ]:
        yield replace(intervals(name, rows, plain_ticks), height=_HEIGHT)


def range_of(result: Result) -> Scale:
    mean = result.draws["mean"]
    return Scale(mean.least, mean.most)


def judge_sentence(result: Result) -> str:
    """Empty if no label measures the judge."""
    bias, error, correlation = _figures(result)
    if isnan(error.value):
        return ""
    scale = range_of(result)
    leans = f"The judge's bias is {score(bias, scale, signed=True)}"
    if bias.low > 0:
        leans = f"The judge scores too high, by {score(bias, scale)} on average"
    elif bias.high < 0:
        leans = f"The judge scores too low, by {score(bias.times(-1), scale)} on average"
    follows = (
        ""
        if isnan(correlation.value)
        else f", and its correlation with the truth is {number(correlation)}"
    )
    return f"{leans}. On one item it is off by {score(error, scale)} on average{follows}."


JUDGE_HEADER = ("Bias", "Mean error", "Correlation")
_MEANINGS = (
    "Its score minus the true one, on average. The corrected mean removes it",
    "How far its score is from the true one on one item, on average",
    "How well it follows the true score: 0 is not at all, 1 is perfectly",
)


def judge_cells(of: object, scale: Scale) -> list[str]:
    """Under JUDGE_HEADER."""
    bias, error, correlation = _figures(of)
    return [score(bias, scale, signed=True), score(error, scale), number(correlation)]


def _figures(of: object) -> list[Estimate]:
    return [getattr(of, name) or ABSENT for name in ("bias", "mean_error", "correlation")]


def finding(result: Result, name: str) -> str:
    mean, raw, scale = result.mean or ABSENT, result.raw_mean or ABSENT, range_of(result)
    among = " on the items it judged" if result.counts.unjudged else ""
    says = "" if isnan(raw.value) else f" The judge alone says {score(raw.value, scale)}{among}."
    if isnan(mean.value):
        cause = "these labels cannot show it" if result.counts.labels else "label a sample first"
        return f"The true {name}, from {scale}, is not known: {cause}.{says}"
    return f"Corrected, the {name} is {score(mean, scale)}, on a scale of {scale}.{says}"


def judge(result: Result) -> Iterator[Block]:
    if not result.pairs:
        return
    cells = judge_cells(result, range_of(result))
    rows = [
        Interval(*row, ORANGE) for row in zip(JUDGE_HEADER, _figures(result), cells, strict=True)
    ]
    yield Heading("The judge against truth", detail=True)
    header = ["Figure", "Meaning", "The judge"]
    yield Table(
        header, [*zip(JUDGE_HEADER, _MEANINGS, cells, strict=True)], align="llr", detail=True
    )
    yield intervals("The judge's errors, in score units", rows[:2], plain_ticks, rules=[(0, "")])
    if not isnan(_figures(result)[2].value):
        yield intervals(
            "The judge's correlation with the truth",
            rows[2:],
            plain_ticks,
            rules=[(0, ""), (1, "")],
        )


def scatter(result: Result) -> Plot:
    scale = range_of(result)

    def draw(axes: Axes) -> None:
        # Rounded, so that the plot stays small and shows no single item's exact scores.
        step = scale.span / 24
        counts = Counter(
            tuple(scale.low + step * round((x - scale.low) / step) for x in pair)
            for pair in result.pairs
        )
        unit = min(22, 260 / max(counts.values()))
        said, true = zip(*counts, strict=True)
        axes.plot(scale, scale, color=INK, linewidth=1, linestyle=(0, (4, 3)))
        axes.scatter(
            said, true, [unit * n for n in counts.values()], ORANGE, alpha=0.6, linewidths=0
        )
        axes.set(xlabel="The judge's score", ylabel="True score")
        axes.margins(0.08)

    caption = "A larger dot holds more labels. On the dashed line, the judge is right."
    return Plot("The judge against truth, on the labels", draw, caption, height=_HEIGHT)
