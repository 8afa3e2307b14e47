"""Many runs in order."""

from collections.abc import Iterator
from math import isnan

from trueup.report import plots
from trueup.report.blocks import Block, Lead, Mark, Note, Table, Text, Title, describes
from trueup.report.format import (
    UNKNOWN,
    at_each_price,
    count,
    listed,
)
from trueup.report.pages.about import wording_of
from trueup.report.pages.compare import marked
from trueup.report.pages.styles import Style, Styles
from trueup.report.pages.validate.costs import limits_table
from trueup.validation.compare.paired import COST
from trueup.validation.compare.ranks import Pair, Rank, RankedRuns
from trueup.validation.compare.runs import BETTER, DEPENDS, OPEN, WORSE
from trueup.validation.validate.all_any import BY_CLUSTER

_MOST_PAIRS = 15  # in the terminal. Past that it lists neighbours, and the page has all


@describes
def _ranked(result: RankedRuns) -> Iterator[Block]:
    ranks, styles = result.ranks, Styles(result, result.ranks, wording_of(result.about))
    style = styles[result.on]
    yield Title(f"{len(ranks)} runs, ranked", f"{style.heading}: {result.better} is better")
    yield Lead(_finding(result))
    yield from map(Note, [*_cautions(result), *result.notes])
    yield _places(result, style)
    yield from _plots(result, style)
    yield from styles.further_tables([(rank.name, rank) for rank in ranks])
    if limits := [(f"{rank.name}: {x.name}", x) for rank in ranks for x in rank.limits]:
        yield limits_table(limits, "the bounds hold together with the places")
    yield from _pairs(result, style)
    if any(pair.verdict == OPEN for pair in result.pairs) and any(
        rank.labels + rank.unresolved < rank.items for rank in ranks
    ):
        command = "`trueup sample N --run '*'`" if result.about else "`trueup.sample(..., by=)`"
        how = f"{command} gives most labels to runs that are close."
        if result.on in BY_CLUSTER:
            how = "label more of each close run, drawn with --whole-clusters."
        yield Text(f"To settle more pairs: {how}")


def _broken(rank: Rank) -> bool:
    return any(limit.status == "broken" for limit in rank.limits)


def _finding(result: RankedRuns) -> str:
    first = [rank for rank in result.ranks if rank.low == 1]
    if all(map(_broken, result.ranks)):
        return "No run is acceptable: each breaks a limit."
    if not any(rank.labels for rank in result.ranks):
        return "The runs cannot be ranked yet: none has a label."
    names = listed((rank.name for rank in first), "or") if len(first) <= 5 else ""
    lead = f"The best is {names or f'one of {len(first)} runs'}."
    if len(first) == len(result.ranks):
        lead = "Any of the runs could be the best."
    settled = sum(pair.verdict in (BETTER, WORSE) for pair in result.pairs)
    return f"{lead} The order is settled for {settled:,} of {count(len(result.pairs), 'pair')}."


def _cautions(result: RankedRuns) -> Iterator[str]:
    ranks = result.ranks
    if unknown := [rank.name for rank in ranks if isnan(rank.place.value)]:
        yield f"No labels support a figure for {listed(unknown)}. That widens every range."
    if broken := [rank.name for rank in ranks if _broken(rank)]:
        yield f"A limit is broken by {listed(broken)}. A better figure does not make up for that."
    unshown = (r for r in ranks if not _broken(r) and any(x.status != "met" for x in r.limits))
    if names := listed(rank.name for rank in unshown):
        yield f"A run is ahead of another only once its limits are met. Not yet shown: {names}."
    if skipped := [f"{rank.unresolved:,} in {rank.name}" for rank in ranks if rank.unresolved]:
        yield f"Skips and ties: {listed(skipped)}. The places allow for any answer there."
    if depends := sum(pair.verdict == DEPENDS for pair in result.pairs):
        yield f"The order of {count(depends, 'pair')} depends on the price. Narrow its range."


def _range(rank: Rank) -> str:
    return str(rank.low) if rank.low == rank.high else f"{rank.low}-{rank.high}"


def _own(rank: Rank, style: Style) -> str:
    if isnan(rank.place.value):
        return UNKNOWN
    if style.name == COST:
        return at_each_price([style.text(end) for end in rank.cost_per_1000_ends or ()])
    return style.cell(rank)


def _places(result: RankedRuns, style: Style) -> Table:
    rows = [
        [rank.name, _range(rank), _own(rank, style), f"{rank.labels:,} of {rank.items:,}"]
        for rank in result.ranks
    ]
    caption = (
        "1 is best. All the ranges of places hold together 95% of the time"
        f"{', at any price in the range' * result.contested}. Brackets are 95% intervals."
    )
    return Table(["", "Place", style.heading, "Labels"], rows, caption=caption)


def _plots(result: RankedRuns, style: Style) -> Iterator[Block]:
    def colour(rank: Rank) -> str:
        return plots.RED if _broken(rank) else plots.GREEN if rank.low == 1 else plots.BLUE

    places = [plots.Interval(r.name, r.place, colour=colour(r)) for r in result.ranks]
    yield plots.intervals(
        "Possible places",
        places,
        lambda x: f"{x:g}" if x >= 1 and x == round(x) else "",
        caption="Green runs could be the best.",
    )
    rows = [
        plots.Interval(rank.name, figure, colour=colour(rank), span=isnan(figure.value))
        for rank in result.ranks
        if not isnan(rank.place.value) and (figure := style.estimate(rank))
    ]
    if rows:
        yield plots.intervals(style.heading, rows, style.ticks)


def _pairs(result: RankedRuns, style: Style) -> Iterator[Block]:
    places = {rank.name: place for place, rank in enumerate(result.ranks)}
    unknown = {rank.name for rank in result.ranks if isnan(rank.place.value)}

    def row(pair: Pair) -> list[str | Mark]:
        known = unknown.isdisjoint([pair.name, pair.baseline])
        gap = style.cell(pair, signed=True) if known else UNKNOWN
        return [pair.name, pair.baseline, gap, marked(pair.verdict)]

    header = ["Run", "Against", "Difference", "Result"]
    caption = (
        "The results hold together. Each interval holds on its own, so one can exclude 0 while "
        "its result is not yet known."
    )
    long = len(result.pairs) > _MOST_PAIRS
    yield Table(header, [*map(row, result.pairs)], "Every pair", caption, "llr", detail=long)
    if long:
        near = [row(p) for p in result.pairs if places[p.baseline] == places[p.name] + 1]
        caption += " --html and --json have every pair."
        yield Table(header, near, "Neighbours", caption, "llr", recap=True)
