"""The figures for each segment, and for other rates."""

from collections.abc import Callable, Iterator, Sequence
from math import isnan

from trueup.core.results import ABSENT, Estimate
from trueup.report.blocks import Block, Fold, Heading, Plot, Table
from trueup.report.format import capitalised, count, formatted, percent, score
from trueup.report.pages import ratings
from trueup.report.pages.styles import Style
from trueup.report.pages.validate.costs import SPAN, amount, has_cost
from trueup.report.pages.validate.scores import JUDGE_HEADER, judge_cells, range_of
from trueup.report.plots import Interval, Ticks, intervals, money_ticks, percent_ticks, plain_ticks
from trueup.validation.validate.results import Result, Segment

_MOST_SEGMENTS = 20  # that are shown; the rest are folded
_Columns = dict[str, Callable[[Segment], str]]


def segments(result: Result, name: str, mean_name: str = "Mean answer") -> Iterator[Block]:
    """`name` is that of the rate, if there is one."""
    if not result.segments:
        return
    if result.points:
        style = Style.of("points", result.points)
        yield Heading(f"{style.heading}, by {result.by}", detail=True)
        if any(s.points and not isnan(s.points.value) for s in result.segments):
            yield _plot(result, "points", f"{style.heading}, corrected", style.ticks, known=True)
        earned: _Columns = {
            "Judge's points": lambda s: style.text((s.raw_points or ABSENT).value),
            "Corrected points": lambda s: style.text(s.points or ABSENT),
        }
        yield from _tables(result, earned, "Each task counts only its criteria in the segment.")
    judge: _Columns
    if result.rate is not ABSENT:
        yield Heading(f"By {result.by}", detail=True)
        if not isnan(result.rate.value):
            yield _plot(result, "rate", f"{name}, corrected", percent_ticks)
            if has_cost(result):
                ticks = money_ticks(result.unit or "")
                yield _plot(result, "cost_per_1000", "Cost per 1,000 items", ticks)
        columns: _Columns = {
            "Judge says": lambda s: percent(s.raw_rate.value),
            "Corrected": lambda s: percent(s.rate),
        }
        if result.cost:
            columns["Cost per 1,000"] = lambda s: amount(s.cost_per_1000, result)
        yield from _tables(result, columns, SPAN if result.contested else "")
        if result.error_rate and result.error_rate != result.rate:
            yield from _tables(
                result, {"Agent is wrong": lambda s: percent(s.error_rate or ABSENT)}
            )
        judge = {"Judge's TPR": lambda s: percent(s.tpr), "Judge's TNR": lambda s: percent(s.tnr)}
        yield _judge(result, [*judge], lambda s: [cell(s) for cell in judge.values()])
    if result.mean:
        scale = range_of(result)
        yield Heading(f"{mean_name}, by {result.by}", detail=True)
        if any(s.mean and not isnan(s.mean.value) for s in result.segments):
            yield _plot(result, "mean", f"{mean_name}, corrected", plain_ticks, known=True)
        columns = {
            "Judge's mean": lambda s: score((s.raw_mean or ABSENT).value, scale),
            "Corrected mean": lambda s: score(s.mean or ABSENT, scale),
        }
        yield from _tables(result, columns)
        if result.bias:
            yield _judge(result, JUDGE_HEADER, lambda s: judge_cells(s, scale))
    by_segment = [(each.name, each.figures) for each in result.segments]
    yield from ratings.tables(by_segment, f"Ratings, by {result.by}")
    if further := {n: f for n, f in result.figures.items() if not ratings.is_rated(n)}:
        yield Heading(f"Further figures, by {result.by}", detail=True)
        yield from _tables(
            result, {capitalised(f.label): _further(key) for key, f in further.items()}
        )


def what_if(result: Result) -> Iterator[Block]:
    mixes = [mix for mix in result.what_if if not isnan(mix.raw_rate.value)]
    if not mixes:
        return
    columns = {
        "If the rate were": [percent(mix.prevalence) for mix in mixes],
        "Judge would say": [percent(mix.raw_rate) for mix in mixes],
        "Judge's precision": [percent(mix.precision) for mix in mixes],
        "Agent's precision": [percent(m.agent_precision) for m in mixes if m.agent_precision],
        "Cost per 1,000 items": [amount(m.cost_per_1000, result) for m in mixes if m.cost_per_1000],
    }
    columns = {name: cells for name, cells in columns.items() if cells}
    caption = "This assumes that the judge's and the agent's TPR and TNR stay the same."
    caption += f" {SPAN}" * result.contested
    yield Heading("What if the rate were different?", detail=True)
    yield Table(list(columns), list(zip(*columns.values(), strict=True)), caption=caption)


def _further(name: str) -> Callable[[Segment], str]:
    return lambda segment: formatted(segment.figures[name])


def _tables(result: Result, columns: _Columns, caption: str = "") -> Iterator[Block]:
    def table(found: Sequence[Segment], caption: str) -> Table:
        rows = [
            [s.name, f"{s.items:,}", f"{s.labels:,}", *(cell(s) for cell in columns.values())]
            for s in found
        ]
        return Table([result.by or "", "Items", "Labels", *columns], rows, caption=caption)

    first, rest = result.segments[:_MOST_SEGMENTS], result.segments[_MOST_SEGMENTS:]
    more = f"The {len(first)} largest of {len(result.segments):,} segments." if rest else ""
    yield table(first, f"{more} {caption}".strip())
    if rest:
        yield Fold(count(len(rest), "more segment"), [table(rest, caption)], detail=True)


def _judge(result: Result, header: Sequence[str], cells: Callable[[Segment], list[str]]) -> Fold:
    rows = [[s.name, f"{s.labels:,}", *cells(s)] for s in result.segments]
    table = Table([result.by or "", "Labels", *header], rows)
    return Fold("The judge against truth in each segment", [table], detail=True)


def _plot(result: Result, figure: str, title: str, ticks: Ticks, *, known: bool = False) -> Plot:
    """`known`: only the segments that have a value."""
    whole: Estimate = getattr(result, figure)
    span = result.contested and isnan(whole.value)
    rows = [
        Interval(segment.name, own, span=span)
        for segment in result.segments[:_MOST_SEGMENTS]
        if not isnan((own := getattr(segment, figure)).value) or not known
    ]
    rules = [] if isnan(whole.value) else [(whole.value, "")]
    caption = "" if figure == "cost_per_1000" else "The dashed line is the figure for all items."
    return intervals(title, rows, ticks, rules=rules, caption=caption)
