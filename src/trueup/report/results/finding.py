"""The top of a result: the sentence, what qualifies it, and raw against corrected."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isnan

from trueup.core.questions import fold
from trueup.report.blocks import Block, Lead, Mark, Note, Plot, Table, Text
from trueup.report.plots import BLUE, GREEN, GREY, ORANGE, Interval, intervals, percent_ticks
from trueup.report.results.costs import cost, cost_clause, distribution, limits_sentence, raw_cost
from trueup.report.words import count, money, percent, quoted
from trueup.validation.results import Result


@dataclass(frozen=True)
class Known:
    """The real figures, where a generated set has them."""

    rate: float
    cost: tuple[float, ...] = ()  # over all the items: one amount, or one at each end of a range


def finding(result: Result, known: Known | None = None) -> Iterator[Block]:
    yield Lead(" ".join(filter(None, (_raw(result), _corrected(result), limits_sentence(result)))))
    yield from map(Note, cautions(result))
    yield _table(result, known)
    yield _rates(result, known)
    if result.cost_draws:
        yield distribution(result, known.cost if known else ())
    elif not (isnan(result.tpr.value) and isnan(result.tnr.value)):
        yield _accuracy(result)
    if result.counts.labels:
        yield Text("Brackets and bars are 95% intervals.", "muted", detail=True)


def cautions(result: Result) -> Iterator[str]:
    """What the reader must know before leaning on the figures."""
    counts = result.counts
    if 0 < counts.unjudged < counts.items:
        share = percent(counts.unjudged / counts.items)
        yield (
            f"Unjudged: {count(counts.unjudged, 'item')} ({share}), left out of the judge's "
            "figures but not of the corrected ones."
        )
    if counts.unresolved:
        yield (
            f"Unresolved: {count(counts.unresolved, 'skip or tie', 'skips or ties')}. The "
            "intervals allow for any answer there. More labels cannot narrow that; a review can."
        )
    if counts.not_sampled and counts.labels:
        yield (
            f"No label speaks for {count(counts.not_sampled, 'item')} outside the sample's reach. "
            "The intervals allow for any answer there; sample again to narrow them."
        )
    yield from result.notes


def _raw(result: Result) -> str:
    positive = quoted(result.positive)
    if isnan(result.raw_rate.value):
        return f"The judge gives no rate of {positive}."
    among = " of the items it judged" if result.counts.unjudged else ""
    raw = percent(result.raw_rate.value)
    return f"The judge says {raw}{among} are {positive}."


def _corrected(result: Result) -> str:
    if isnan(result.rate.value):
        figures = "rate and cost are" if result.cost else "rate is"
        cause = (
            "the labels cannot correct that" if result.counts.labels else "no label corrects that"
        )
        return f"The true {figures} not known: {cause} yet."
    source = "Corrected with borrowed accuracy" if result.sampling == "borrowed" else "Corrected"
    rate = f"{source}: {percent(result.rate)}"
    if result.cost is None:
        return f"{rate}."
    if (amount := cost_clause(result)) is None:
        return f"{rate}. The cost is not known."
    # "Costing" would mislead unless the items in the rate are the very ones that are priced.
    if result.agent is None and all(_same(cell.truth, result.positive) for cell in result.cells):
        return f"{rate}, costing {amount}."
    return f"{rate}. The agent's mistakes cost {amount}."


def _same(truths: tuple[str, ...], positive: tuple[str, ...]) -> bool:
    return set(map(fold, truths)) <= set(map(fold, positive))


def _table(result: Result, known: Known | None) -> Table:
    header = ["", f"Rate of {quoted(result.positive)}"]
    rows: list[list[str | Mark]] = [
        ["Judge alone", percent(result.raw_rate)],
        ["Labels alone", percent(result.labels_rate)],
        [Mark("Corrected", "strong"), Mark(percent(result.rate), "strong")],
    ]
    if known:
        rows.append(["Known truth", percent(known.rate)])
    if result.cost is not None:
        header.append(f"Cost of all {count(result.counts.items, 'item')}")
        truth = dict.fromkeys(money(x, result.unit or "") for x in known.cost) if known else ()
        corrected = Mark(cost(result, total=True), "strong")
        cells: list[str | Mark] = [raw_cost(result), "", corrected, " to ".join(truth)]
        for row, cell in zip(rows, cells, strict=False):
            row.append(cell)
    if isnan(result.labels_rate.value) or result.sampling == "all":
        del rows[1]
    return Table(header, rows)


def _rates(result: Result, known: Known | None) -> Plot:
    figures = (
        ("Judge alone", result.raw_rate, ORANGE),
        ("Labels alone", result.labels_rate, GREY),
        ("Corrected", result.rate, BLUE),
    )
    rows = [Interval(name, e, percent(e), colour) for name, e, colour in figures]
    if isnan(result.labels_rate.value) or result.sampling == "all":
        del rows[1]
    if known:
        rows.append(Interval("Known truth", known.rate, percent(known.rate), GREEN))
    title = f"Rate of {quoted(result.positive)}, raw and corrected"
    return replace(intervals(title, rows, percent_ticks), height=2.5)


def _accuracy(result: Result) -> Plot:
    figures = {"TPR": result.tpr, "TNR": result.tnr, "Precision": result.precision}
    rows = [Interval(name, e, percent(e), ORANGE) for name, e in figures.items()]
    return replace(intervals("The judge against truth", rows, percent_ticks), height=2.5)
