"""How many items, or clusters, have all or any of their parts positive."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import nan

from trueup.report.blocks import Block, Table, Text
from trueup.report.format import count, percent, quoted
from trueup.report.plots import Interval, intervals, percent_ticks
from trueup.validation.validate.results import AllAny, Result, Results


def of_question(result: Result) -> Iterator[Block]:
    if (found := result.per_cluster) and not result.trials:
        yield from _section(found, "item", f"Positive: {quoted(result.positive)}. ")


def of_questions(results: Mapping[str, Result], total: Results) -> Iterator[Block]:
    # The table of questions, just above, names their positive answers.
    if total.per_item:
        yield from _section(total.per_item, "question")
    if total.per_cluster:
        yield from _section(total.per_cluster, "answer")
    for name, result in results.items():  # the page has these in each question's own section
        for block in of_question(result):
            if isinstance(block, Table):
                yield replace(block, title=f"{block.title}: {name}", recap=True)
            elif isinstance(block, Text) and total.per_cluster is None:
                yield replace(block, recap=True)


def _section(found: AllAny, part: str, positive: str = "") -> Iterator[Block]:
    unit = "item" if found.cluster is None else "cluster"
    units = f"{unit}s" if found.cluster is None else f"clusters ({found.cluster})"
    if found.all is None or found.any is None:
        yield Text(f"No share of {units} with every {part} positive. {found.note}", "muted")
        return
    rows = [
        (f"Every {part} positive", found.raw_all, found.all, found.unresolved_all),
        (f"At least one {part} positive", found.raw_any, found.any, found.unresolved_any),
    ]
    caption = f"{positive}From labels on {found.labelled:,} of {count(found.units, unit)}."
    header = [f"Share of {unit}s", "Judge says", "Corrected"]
    cells = [
        [name, percent(nan if raw is None else raw), percent(share)] for name, raw, share, _ in rows
    ]
    if found.unresolved_all or found.unresolved_any:
        header.append("Unresolved")
        cells = [[*own, f"{row[-1]:,}"] for own, row in zip(cells, rows, strict=True)]
        caption += (
            f" An unresolved {unit} lacks an answer that could decide it, so each bound gives it "
            "the worst answer. Label what is left, or run `trueup review`."
        )
    yield Table(header, cells, f"Whole {units}" if found.cluster else "", caption)
    bars = [
        Interval(f"{n} positive", e, percent(e))
        for n, e in (("All", found.all), ("Any", found.any))
    ]
    yield intervals(f"Corrected share of {units}", bars, percent_ticks)
