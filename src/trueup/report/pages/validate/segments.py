"""The figures for each segment, and for other rates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan

from trueup.report.blocks import Block, Fold, Heading, Table
from trueup.report.format import count, percent
from trueup.report.pages.validate.costs import SPAN, amount, has_cost
from trueup.report.plots import Interval, intervals, money_ticks, percent_ticks
from trueup.validation.validate.results import Result, Segment

_MOST_SEGMENTS = 20  # that are shown; the rest are folded


def segments(result: Result, rate_name: str) -> Iterator[Block]:
    if not result.segments:
        return
    ranked = sorted(result.segments, key=lambda segment: -segment.items)
    first, rest = ranked[:_MOST_SEGMENTS], ranked[_MOST_SEGMENTS:]
    yield Heading(f"By {result.by}", detail=True)
    yield from _plots(result, first, rate_name)
    table = _table(result, first)
    more = f"The {len(first)} largest of {len(ranked):,} segments." if rest else ""
    yield replace(table, caption=f"{more} {table.caption}".strip())
    if rest:
        yield Fold(count(len(rest), "more segment"), [_table(result, rest)], detail=True)
    rows = [[s.name, f"{s.labels:,}", percent(s.tpr), percent(s.tnr)] for s in ranked]
    accuracy = Table([result.by or "", "Labels", "Judge's TPR", "Judge's TNR"], rows)
    yield Fold("The judge against truth in each segment", [accuracy], detail=True)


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


def _table(result: Result, found: Sequence[Segment]) -> Table:
    header = [result.by or "", "Items", "Labels", "Judge says", "Corrected"]
    rows = [
        [s.name, f"{s.items:,}", f"{s.labels:,}", percent(s.raw_rate.value), percent(s.rate)]
        for s in found
    ]
    if result.cost:
        header.append("Cost per 1,000")
        for row, segment in zip(rows, found, strict=True):
            row.append(amount(segment.cost_per_1000, result))
    return Table(header, rows, caption=SPAN if result.contested else "")


def _plots(result: Result, found: Sequence[Segment], rate_name: str) -> Iterator[Block]:
    if isnan(result.rate.value):
        return
    yield intervals(
        f"{rate_name}, corrected",
        [Interval(segment.name, segment.rate) for segment in found],
        percent_ticks,
        rules=[(result.rate.value, "")],
        caption="The dashed line is the figure for all items.",
    )
    if (whole := result.cost_per_1000) and has_cost(result):
        yield intervals(
            "Cost per 1,000 items",
            [Interval(s.name, e, span=result.contested) for s in found if (e := s.cost_per_1000)],
            money_ticks(result.unit or ""),
            rules=[] if isnan(whole.value) else [(whole.value, "")],
        )
