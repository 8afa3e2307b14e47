"""Many runs in order."""

from collections.abc import Iterator
from math import isnan

from trueup.core.results import Estimate
from trueup.report import plots
from trueup.report.blocks import Block, Lead, Mark, Note, Table, Text, Title, describes
from trueup.report.format import (
    UNKNOWN,
    at_each_price,
    count,
    listed,
    money,
    money_or_span,
    percent,
    points,
    score,
)
from trueup.report.pages.about import rate_name, wording_of
from trueup.report.pages.compare import marked
from trueup.report.pages.validate.costs import limits_table
from trueup.report.pages.validate.scores import mean_heading
from trueup.validation.compare.ranks import Pair, Rank, RankedRuns
from trueup.validation.compare.runs import BETTER, DEPENDS, OPEN, WORSE

_MOST_PAIRS = 15  # in the terminal. Past that it lists neighbours, and the page has all


@describes
def _ranked(result: RankedRuns) -> Iterator[Block]:
    ranks, figure = result.ranks, _figure(result)
    yield Title(f"{len(ranks)} runs, ranked", f"{figure}: {result.better} is better")
    yield Lead(_finding(result))
    yield from map(Note, [*_cautions(result), *result.notes])
    yield _places(result)
    yield from _plots(result)
    if limits := [(f"{rank.name}: {x.name}", x) for rank in ranks for x in rank.limits]:
        yield limits_table(limits, "the bounds hold together with the places")
    yield from _pairs(result)
    if any(pair.verdict == OPEN for pair in result.pairs) and any(
        rank.labels + rank.unresolved < rank.items for rank in ranks
    ):
        command = "`trueup sample N --run '*'`" if result.about else "`trueup.sample(..., by=)`"
        yield Text(f"To settle more pairs: {command} gives most labels to runs that are close.")


def _figure(result: RankedRuns) -> str:
    if result.on == "cost":
        return "Cost per 1,000"
    if result.on == "mean":
        return mean_heading(wording_of(result.about))
    return rate_name(result.positive, wording_of(result.about))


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


def _own(result: RankedRuns, rank: Rank) -> str:
    if isnan(rank.place.value):
        return UNKNOWN
    if result.scale and rank.mean:
        return score(rank.mean, result.scale)
    if result.on == "rate":
        return percent(rank.rate) if rank.rate else UNKNOWN
    return at_each_price([money(end, result.unit or "") for end in rank.cost_per_1000_ends or ()])


def _places(result: RankedRuns) -> Table:
    rows = [
        [rank.name, _range(rank), _own(result, rank), f"{rank.labels:,} of {rank.items:,}"]
        for rank in result.ranks
    ]
    caption = (
        "1 is best. All the ranges of places hold together 95% of the time"
        f"{', at any price in the range' * result.contested}. Brackets are 95% intervals."
    )
    return Table(["", "Place", _figure(result), "Labels"], rows, caption=caption)


def _plots(result: RankedRuns) -> Iterator[Block]:
    def colour(rank: Rank) -> str:
        return plots.RED if _broken(rank) else plots.GREEN if rank.low == 1 else plots.BLUE

    places = [plots.Interval(r.name, r.place, colour=colour(r)) for r in result.ranks]
    yield plots.intervals(
        "Possible places",
        places,
        lambda x: f"{x:g}" if x >= 1 and x == round(x) else "",
        caption="Green runs could be the best.",
    )
    field = "cost_per_1000" if result.on == "cost" else result.on
    rows = [
        plots.Interval(rank.name, figure, colour=colour(rank), span=isnan(figure.value))
        for rank in result.ranks
        if not isnan(rank.place.value) and (figure := getattr(rank, field))
    ]
    if rows:
        ticks = {"rate": plots.percent_ticks, "mean": plots.plain_ticks}.get(field)
        yield plots.intervals(_figure(result), rows, ticks or plots.money_ticks(result.unit or ""))


def _pairs(result: RankedRuns) -> Iterator[Block]:
    places = {rank.name: place for place, rank in enumerate(result.ranks)}
    unknown = {rank.name for rank in result.ranks if isnan(rank.place.value)}

    def row(pair: Pair) -> list[str | Mark]:
        known = unknown.isdisjoint([pair.name, pair.baseline])
        gap = _gap(result, pair.rate or pair.mean or pair.cost_per_1000) if known else UNKNOWN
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


def _gap(result: RankedRuns, gap: Estimate | None) -> str:
    assert gap is not None
    if result.scale:
        return score(gap, result.scale, signed=True)
    if result.on == "rate":
        return points(gap)
    return money_or_span(gap, result.unit or "", signed=True)
