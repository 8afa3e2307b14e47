"""What the mistakes cost, and the limits on those that have no price."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import isnan

from trueup.core.questions import NOT_APPLICABLE, fold
from trueup.core.results import Estimate
from trueup.report.blocks import Block, Heading, Mark, Table, Tone, detail
from trueup.report.format import (
    UNKNOWN,
    at_each_price,
    count,
    listed,
    money,
    money_span,
    number,
    percent,
    price,
    quoted,
)
from trueup.validation.engine.limits import Limit
from trueup.validation.validate.results import CellCost, Result, Results

SPAN = 'A price is a range, so "between" covers both that range and the 95% interval.'
_ENDS = ("low", "high")
_TONES: dict[str, Tone] = {"met": "good", "broken": "bad", "not yet shown": "warn"}


def amount(figure: Estimate | None, result: Result | Results) -> str:
    """Any cost of this result. Where a price is a range, it has bounds and no single value."""
    if figure is None:
        return ""
    unit = result.unit or ""
    if not isnan(figure.value):
        return money(figure, unit, exact=_all_labelled(result))
    return money_span(figure, unit) if result.contested and has_cost(result) else UNKNOWN


def cost(result: Result | Results, *, total: bool = False) -> str:
    """The corrected cost with its interval or, where a price is a range, its value at each end."""
    ends = result.cost_ends if total else result.cost_per_1000_ends
    if result.contested and ends and has_cost(result):
        return _at_each_price(ends, result)
    return amount(result.cost if total else result.cost_per_1000, result)


def raw_cost(result: Result, *, total: bool) -> str:
    if result.raw_cost_ends is None or isnan(result.raw_cost_ends[0].value):
        return UNKNOWN
    scale = 1 if total else 1000 / result.counts.items
    ends = [end.times(scale) for end in result.raw_cost_ends]
    return _at_each_price(ends, result) if result.contested else amount(ends[0], result)


def has_cost(result: Result | Results) -> bool:
    return result.cost_ends is not None and not any(isnan(end.value) for end in result.cost_ends)


def cost_clause(result: Result | Results) -> str | None:
    """The cost as the opening sentence gives it, or None if it is not known."""
    if not has_cost(result):
        return None
    if not result.contested:
        return f"{cost(result)} per 1,000 items"
    low, high = (amount(end, result) for end in result.cost_per_1000_ends or ())
    if low == high:
        return f"{low} per 1,000 items, at any price in the range"
    return f"{low} per 1,000 items at the low price, and {high} at the high price"


def costs(result: Result) -> Iterator[Block]:
    if not result.cells and not result.limits:
        return
    yield Heading("What the agent's mistakes cost", detail=True)
    if has_cost(result):
        yield from detail([*ends_table(result), *[_by_cell(result)] * (len(result.cells) > 1)])
    yield from detail([_matrix(result), _sources(result)])


def ends_table(result: Result | Results) -> Iterator[Block]:
    """The cost at each end of a price range, each with its own interval."""
    if not (result.contested and result.cost_ends and result.cost_per_1000_ends):
        return
    ends = zip(_ENDS, result.cost_per_1000_ends, result.cost_ends, strict=True)
    yield Table(
        ["Price", "Per 1,000 items", "All items"],
        [[f"{end.capitalize()} price", amount(a, result), amount(b, result)] for end, a, b in ends],
        "The cost at each end of the price range",
        "More labels narrow the intervals in brackets. The gap between the rows closes only when "
        "you agree on one price.",
    )


def limits(result: Result) -> Iterator[Block]:
    if result.limits:
        yield Heading("Limits", detail=True)
        yield limits_table([(limit.name, limit) for limit in result.limits])


def limits_table(
    named: Sequence[tuple[str, Limit]], bounds: str = "each bound is one-sided, at 95%"
) -> Table:
    rows: list[list[str | Mark]] = [
        [
            name,
            _typed(limit.limit),
            percent(limit.rate, apart=[limit.limit]),
            _status(limit),
        ]
        for name, limit in named
    ]
    caption = f"Shares of all items; {bounds}. A limit holds whatever the cost."
    return Table(["Forbidden mistake", "Limit", "Rate", "Status"], rows, "", caption, "lrrl")


def limits_sentence(*results: Result) -> str:
    found = [limit for result in results for limit in result.limits]
    for status, words in (("broken", "broken"), ("not yet shown", "not yet shown to be met")):
        if n := sum(limit.status == status for limit in found):
            return f"{'A limit is' if n == 1 else f'{n} limits are'} {words}."
    return ""


def _all_labelled(result: Result | Results) -> bool:
    parts = result.questions.values() if isinstance(result, Results) else [result]
    return all(part.sampling == "all" for part in parts)


def _at_each_price(ends: Sequence[Estimate], result: Result | Results) -> str:
    exact = _all_labelled(result)
    return at_each_price([money(end, result.unit or "", exact=exact).value for end in ends])


def _by_cell(result: Result) -> Table:
    rows = [
        [
            cell.name,
            number(cell.items, 0),
            amount(cell.cost_per_1000, result),
            amount(cell.cost, result),
        ]
        for cell in result.cells
    ]
    header = ["Mistake", "Items", "Per 1,000 items", f"All {count(result.counts.items, 'item')}"]
    return Table(header, rows, "Where the cost comes from", SPAN if result.contested else "")


def _matrix(result: Result) -> Table:
    truths = [answer for answer in result.answers if answer != NOT_APPLICABLE]
    cells: list[CellCost | Limit] = [*result.cells, *result.limits]
    # A decision may be priced though no item has it.
    seen = result.agent.confusion.rows if result.agent else ()
    spelled = {fold(d): d for d in (*seen, *(d for cell in cells for d in cell.decision), *seen)}
    rows: list[list[str | Mark]] = [
        [
            f'Agent decided "{decision}"' if decision else "Any output",
            *(_entry(result, _at(cells, decision, truth)) for truth in truths),
        ]
        for decision in [*spelled.values()] or [""]
    ]
    header = ["", *(f'Truth "{truth}"' for truth in truths)]
    caption = "The price of one item. A cell that is not listed costs nothing."
    return Table(header, rows, "The cost matrix", caption, grid=True)


def _at(cells: list[CellCost | Limit], decision: str, truth: str) -> list[CellCost | Limit]:
    return [
        cell
        for cell in cells
        if fold(truth) in map(fold, cell.truth)
        and (not cell.decision or fold(decision) in map(fold, cell.decision))
    ]


def _entry(result: Result, cells: list[CellCost | Limit]) -> Mark:
    if not cells:
        return Mark(money(0, result.unit or ""), "muted", "not listed")
    text = "\n".join(_price(cell, result) for cell in cells)
    asides = [_terms(cells[0], result) if len(cells) == 1 else "see the next table"]
    asides += ["nothing on other items"] * any(cell.where for cell in cells)
    return Mark(text, "strong", "; ".join(filter(None, asides)))


def _sources(result: Result) -> Table:
    cells: list[CellCost | Limit] = [*result.cells, *result.limits]
    absent = Mark("not stated", "muted")
    rows: list[list[str | Mark]] = [
        [
            cell.name,
            Mark(_price(cell, result), aside=_terms(cell, result)),
            cell.absorbed_by or absent,
            cell.source or absent,
        ]
        for cell in cells
    ]
    header = ["Mistake", "Price", "Who pays", "Source"]
    return Table(header, rows, "Where the prices come from", align="llll")


def _price(cell: CellCost | Limit, result: Result) -> str:
    """The price as it was written, to its last digit, and the items it applies to."""
    if isinstance(cell, Limit):
        text = "Forbidden"
    elif cell.per:
        text = at_each_price([f"{x:,.10g} × {cell.per}" for x in cell.price], _ENDS)
    else:
        text = at_each_price([price(x, result.unit or "") for x in cell.price], _ENDS)
    conditions = [f"{name} is {quoted(values)}" for name, values in cell.where.items()]
    return f"{text} where {listed(conditions)}" if conditions else text


def _terms(cell: CellCost | Limit, result: Result) -> str:
    if isinstance(cell, Limit):
        return f"limit: {_typed(cell.limit)} of all items"
    then = price(cell.caught_cost, result.unit or "")
    return f"{_typed(cell.caught)} are caught first, at {then}" if cell.caught else ""


def _typed(share: float) -> str:
    return f"{100 * share:.10g}%"


def _status(limit: Limit) -> Mark:
    more = f"about {count(limit.labels_needed, 'more label')}" if limit.labels_needed else ""
    return Mark(limit.status, _TONES[limit.status], more)
