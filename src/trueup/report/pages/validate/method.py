"""How the figures were made."""

from collections.abc import Iterator, Sequence
from math import isfinite

from trueup.report.blocks import Block, Heading, Table, Text, detail
from trueup.report.format import count, quoted
from trueup.validation.validate.results import Result


def method(result: Result, facts: Sequence[tuple[str, str]] = ()) -> Iterator[Block]:
    """`facts` are further rows, which a study knows and a table does not."""
    counts = result.counts
    numbers = (
        (
            "Not applicable",
            counts.not_applicable,
            "labels; such items are outside the rate and cost nothing",
        ),
        ("Unresolved", counts.unresolved, "skips or ties, given the worst answer for each bound"),
        ("Not yet reached", counts.not_reached, "sampled items that await a label"),
        ("Outside the sample", counts.not_sampled, "items that no label speaks for"),
        ("Seen while tuning", counts.shown, "labels, which are no part of the judge's accuracy"),
        ("Not used", counts.unused, "labels that were hand-picked or lie outside the sample"),
    )
    clusters = f", in {count(counts.clusters, 'cluster')}" if counts.clusters else ""
    rounds = f", in {counts.rounds} rounds" if counts.rounds > 1 else ""
    rows = [
        ("Answers", f"{quoted(result.answers, 'and')}; the rate counts {quoted(result.positive)}"),
        ("Items", f"{counts.items:,}{clusters}; {counts.unjudged:,} unjudged"),
        ("Labels", f"{counts.labels:,}{rounds}"),
        *((name, f"{n:,} ({meaning})") for name, n, meaning in numbers if n),
        *facts,
    ]
    yield Heading("How the figures were made", detail=True)
    if counts.labels:
        yield Text(_basis(result))
    yield from detail([Text(result.method), Table((), rows)])


def _basis(result: Result) -> str:
    size = result.effective_sample_size
    basis = f"From {count(result.counts.labels, 'label')}"
    if isfinite(size) and size >= 1 and result.sampling != "all":
        return f"{basis}, worth {size:,.0f} random ones for the rate (effective sample size)."
    return f"{basis}."
