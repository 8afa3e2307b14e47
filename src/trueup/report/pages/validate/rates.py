"""The main figures as a table and as plots: the judge's own against the corrected ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan

from trueup.core.results import QuestionWording
from trueup.report.blocks import Block, Heading, Mark, Plot, Table
from trueup.report.format import at_each_price, count, money, percent
from trueup.report.pages.about import rate_name
from trueup.report.pages.validate.accuracy import without_judge
from trueup.report.pages.validate.costs import cost, has_cost, raw_cost
from trueup.report.pages.validate.distribution import distribution
from trueup.report.plots import BLUE, GREEN, GREY, ORANGE, RED, Interval, intervals, percent_ticks
from trueup.results.report import Known
from trueup.validation.validate.results import Result

_HEIGHT = 2.5  # inches, so that plots side by side are level
_ROWS = (
    "Judge alone: the verdicts, taken as true. Labels alone: the labelled sample, without the "
    "judge. Corrected: both together; this is the figure to use."
)


def rates(result: Result, wording: QuestionWording, known: Known | None) -> Iterator[Block]:
    """The first plot is of the figure that the opening sentence gives."""
    name, errors = rate_name(result.positive, wording), result.error_rate
    separate = errors is not None and errors != result.rate and not isnan(errors.value)
    yield replace(rates_table(result, name, known, per_1000=False), recap=True)
    yield _agent(result) if separate else _rates(result, name, known)
    if has_cost(result):
        yield distribution(result, known.cost if known else ())
    elif not (isnan(result.tpr.value) and isnan(result.tnr.value)):
        yield _judge(result)
    judged = not without_judge(result)
    yield Heading(f"{name}, before and after correction" if judged else name, detail=True)
    yield replace(rates_table(result, name, known), caption=_ROWS if judged else "", detail=True)
    if separate:
        yield replace(_rates(result, name, known), detail=True)


def rates_table(
    result: Result, name: str, known: Known | None = None, *, per_1000: bool = True
) -> Table:
    names = ["Judge alone", "Labels alone", "Corrected", "Known truth"]
    figures = (result.raw_rate, result.labels_rate, result.rate)
    columns = {"": names, name: [*map(percent, figures), percent(known.rate) if known else ""]}
    if result.cost is not None:
        items, truths = result.counts.items, known.cost if known else ()
        for total in (False, True) if per_1000 and items != 1000 else (True,):
            scale = 1 if total else 1000 / max(items, 1)
            truth = at_each_price([money(x * scale, result.unit or "") for x in truths])
            title = f"Cost of all {count(items, 'item')}" if total else "Cost per 1,000 items"
            columns[title] = [raw_cost(result, total=total), "", cost(result, total=total), truth]
    raw, labels, corrected, real = zip(*columns.values(), strict=True)
    rows: list[Sequence[str | Mark]] = [raw, labels] if _labels_alone(result) else [raw]
    if without_judge(result):
        rows, corrected = [], ("From the labels", *corrected[1:])
    rows.append([Mark(text, "strong") for text in corrected])
    if known:
        rows.append(real)
    return Table(list(columns), rows)


def _labels_alone(result: Result) -> bool:
    return not isnan(result.labels_rate.value) and result.sampling != "all"


def _agent(result: Result) -> Plot:
    errors, items = result.error_rate, max(result.counts.items, 1)
    assert errors
    rows = [Interval("Agent is wrong", errors, percent(errors), RED)]
    if len(result.cells) > 1:
        for cell in result.cells:
            share = cell.items.times(1 / items)
            rows.append(Interval(cell.name, share, percent(share), GREY))
    caption = "Shares of all items. Grey bars are the cells of the cost matrix." if rows[1:] else ""
    plot = intervals("How often the agent is wrong", rows, percent_ticks, caption=caption)
    return replace(plot, height=max(plot.height, _HEIGHT))


def _rates(result: Result, name: str, known: Known | None) -> Plot:
    figures = (
        ("Judge alone", result.raw_rate, ORANGE),
        ("Labels alone", result.labels_rate, GREY),
        ("Corrected", result.rate, BLUE),
    )
    rows = [Interval(row, e, percent(e), colour) for row, e, colour in figures]
    if without_judge(result):
        rows = [replace(rows[-1], name="From the labels")]
    elif not _labels_alone(result):
        del rows[1]
    if known:
        rows.append(Interval("Known truth", known.rate, percent(known.rate), GREEN))
    return replace(intervals(name, rows, percent_ticks), height=_HEIGHT)


def _judge(result: Result) -> Plot:
    figures = {"TPR": result.tpr, "TNR": result.tnr, "Precision": result.precision}
    rows = [Interval(name, e, percent(e), ORANGE) for name, e in figures.items()]
    return replace(intervals("The judge against truth", rows, percent_ticks), height=_HEIGHT)
