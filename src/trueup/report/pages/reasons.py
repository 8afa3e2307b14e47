"""Reason categories."""

from collections.abc import Iterator

from trueup.report.blocks import Block, Table, Text, describes
from trueup.report.format import money, percent, quoted
from trueup.validation.validate.reasons import Reasons


@describes
def _reasons(found: Reasons) -> Iterator[Block]:
    positive = quoted(found.positive)
    yield Text(
        f"Judge and truth have the same reason, or both none, on {percent(found.agreement)} of the "
        f"items, and on {percent(found.agreement_when_positive)} of those where both say "
        f"{positive}."
    )
    header = ["Reason", "Labels", "Judge says", "Corrected"]
    rows = [[r.name, f"{r.labels:,}", percent(r.raw_rate), percent(r.rate)] for r in found.reasons]
    for row, reason in zip(rows, found.reasons, strict=True):
        if reason.cost_per_1000 and found.unit:
            row.append(money(reason.cost_per_1000, found.unit))
    yield Table(
        [*header, "Cost per 1,000"] if found.unit else header,
        rows,
        caption=f"The share of all items that are {positive} for each reason.",
    )
