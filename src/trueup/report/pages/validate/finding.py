"""The top of a result: the sentence, what qualifies it, and raw against corrected."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isnan

from trueup.core.questions import fold
from trueup.report.blocks import Block, Lead, Mark, Note, Plot, Table
from trueup.report.format import count, money, percent, quoted
from trueup.report.pages.validate.costs import (
    ENDS,
    cost,
    cost_clause,
    has_cost,
    limits_sentence,
    raw_cost,
)
from trueup.report.pages.validate.distribution import distribution
from trueup.report.plots import BLUE, GREEN, GREY, ORANGE, Interval, intervals, percent_ticks
from trueup.validation.validate.results import Result

BRACKETS = "Brackets and bars are 95% intervals."


@dataclass(frozen=True)
class Known:
    """The real figures, where a generated set has them."""

    rate: float
    cost: tuple[float, ...] = ()  # over all the items: one amount, or one at each end of a range


def finding(result: Result, known: Known | None = None) -> Iterator[Block]:
    yield Lead(" ".join(filter(None, (_raw(result), _corrected(result), limits_sentence(result)))))
    yield from map(Note, cautions(result))
    yield replace(_table(result, known, per_1000=False), recap=True)
    yield _rates(result, known)
    if has_cost(result):
        yield distribution(result, known.cost if known else ())
    elif not (isnan(result.tpr.value) and isnan(result.tnr.value)):
        yield _accuracy(result)
    table = _table(result, known, per_1000=True)
    yield replace(table, caption=f"{BRACKETS} {table.caption}".strip(), detail=True)


def cautions(result: Result) -> Iterator[str]:
    """What the reader must know before leaning on the figures."""
    counts = result.counts
    if counts.unjudged:
        yield (
            f"Unjudged: {count(counts.unjudged, 'item')}. The judge's figures leave them out; "
            "the corrected ones include them."
        )
    if counts.unresolved:
        yield (
            f"Unresolved: {count(counts.unresolved, 'item')}, skipped, tied or passed over. The "
            "intervals allow for any answer there, however many others are labelled. Label those "
            "passed over; `trueup review` queues the rest again."
        )
    if counts.not_reached and counts.labels:
        yield (
            f"Not yet labelled: {count(counts.not_reached, 'sampled item')}. The figures hold if "
            "the sample is being worked in its shuffled order."
        )
    if counts.not_sampled and counts.labels:
        yield (
            f"No label speaks for {count(counts.not_sampled, 'item')} outside the sample's reach. "
            "The intervals allow for any answer there; sample again to narrow them."
        )
    if result.sampling == "hand-picked":
        yield "The labels were hand-picked, so no estimate can rest on them. Label a sample."
    yield from result.notes


def _raw(result: Result) -> str:
    positive = quoted(result.positive)
    if isnan(result.raw_rate.value):
        return f"The judge gives no rate of {positive}."
    among = " of the items it judged" if result.counts.unjudged else ""
    fine = "." in percent(result.rate).partition(" ")[0]  # both figures then get their decimals
    raw = percent(result.raw_rate if fine else result.raw_rate.value).partition(" ")[0]
    return f"The judge says {raw}{among} are {positive}."


def _corrected(result: Result) -> str:
    if isnan(result.rate.value):
        figures = "rate and cost are" if result.cost else "rate is"
        cause = (
            "these labels cannot show it"
            if result.counts.labels
            else "that takes a labelled sample"
        )
        return f"The true {figures} not known: {cause}."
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


def _table(result: Result, known: Known | None, *, per_1000: bool) -> Table:
    names = ["Judge alone", "Labels alone", "Corrected", "Known truth"]
    rates = (result.raw_rate, result.labels_rate, result.rate)
    real_rate = percent(known.rate) if known else ""
    columns = {"": names, f"Rate of {quoted(result.positive)}": [*map(percent, rates), real_rate]}
    if result.cost is not None:
        items, truths = result.counts.items, known.cost if known else ()
        for total in (False, True) if per_1000 and items != 1000 else (True,):
            scale = 1 if total else 1000 / max(items, 1)
            truth = " to ".join(dict.fromkeys(money(x * scale, result.unit or "") for x in truths))
            name = f"Cost of all {count(items, 'item')}" if total else "Cost per 1,000 items"
            columns[name] = [raw_cost(result, total=total), "", cost(result, total=total), truth]
    raw, labels, corrected, real = zip(*columns.values(), strict=True)
    rows: list[Sequence[str | Mark]] = [raw, *[labels] * _labels_alone(result)]
    rows += [[Mark(text, "strong") for text in corrected], *[real] * bool(known)]
    return Table(list(columns), rows, caption=ENDS * result.contested)


def _labels_alone(result: Result) -> bool:
    return not isnan(result.labels_rate.value) and result.sampling != "all"


def _rates(result: Result, known: Known | None) -> Plot:
    figures = (
        ("Judge alone", result.raw_rate, ORANGE),
        ("Labels alone", result.labels_rate, GREY),
        ("Corrected", result.rate, BLUE),
    )
    rows = [Interval(name, e, percent(e), colour) for name, e, colour in figures]
    if not _labels_alone(result):
        del rows[1]
    if known:
        rows.append(Interval("Known truth", known.rate, percent(known.rate), GREEN))
    title = f"Rate of {quoted(result.positive)}, raw and corrected"
    return replace(intervals(title, rows, percent_ticks), height=2.5)


def _accuracy(result: Result) -> Plot:
    figures = {"TPR": result.tpr, "TNR": result.tnr, "Precision": result.precision}
    rows = [Interval(name, e, percent(e), ORANGE) for name, e in figures.items()]
    return replace(intervals("The judge against truth", rows, percent_ticks), height=2.5)
