"""Many runs in order."""

from collections.abc import Iterator, Sequence
from math import isnan
from shlex import quote

from trueup.report import plots
from trueup.report.blocks import Block, Fold, Lead, Mark, Note, Table, Text, Title, describes
from trueup.report.format import (
    UNKNOWN,
    at_each_price,
    count,
    listed,
)
from trueup.report.pages.about import wording_of
from trueup.report.pages.compare import marked
from trueup.report.pages.ratings import MEANING
from trueup.report.pages.styles import Style, Styles
from trueup.report.pages.validate.costs import limits_table
from trueup.validation.compare.paired import COST
from trueup.validation.compare.ranks import Pair, Rank, RankedRuns
from trueup.validation.compare.runs import BETTER, DEPENDS, OPEN, WORSE
from trueup.validation.validate.all_any import needs_whole_clusters

_MOST_PAIRS = 15  # in the terminal. Past that it lists neighbours, and the page has all
_NEEDS = "A round of the labels that a pair needs is likely to settle it, if its estimate is right."
_ALONE = (
    "* A comparison of just these two, as in `compare` or a report, can say otherwise. A ranking "
    "needs more evidence, because it tests many pairs at once. It also learns from other pairs."
)
RATING, WIN_RATE = Style("rating", "rating", "rating"), Style("win_rate", "win rate", "share")
_FEW_SKIPS = 0.03  # a smaller share of the labels is not what keeps a pair open
_FIRST = 100  # labels, where there are none to forecast from


@describes
def _ranked(result: RankedRuns) -> Iterator[Block]:
    ranks, styles = result.ranks, Styles(result, result.ranks, wording_of(result.about))
    style = styles.get(result.on, RATING)
    title = f"{count(len(ranks), _kind(result))}, ranked"
    yield Title(title, f"{style.heading}: {result.better} is better")
    yield Lead(finding(result))
    if advice := next_step(result):
        yield Text(advice)
    yield from map(Note, [*_cautions(result), *result.notes])
    yield _places(result, style)
    yield from _plots(result, style)
    yield from styles.further_tables([(rank.name, rank) for rank in ranks])
    if limits := [(f"{rank.name}: {x.name}", x) for rank in ranks for x in rank.limits]:
        yield limits_table(limits, "the bounds hold together with the places")
    yield from _pairs(result, style)


def _kind(result: RankedRuns) -> str:
    return "system" if result.on == RATING.name else "run"


def next_step(result: RankedRuns) -> str:
    """Empty if no pair is open."""
    if not (pairs := [pair for pair in result.pairs if pair.verdict == OPEN]):
        return ""
    if more := result.labels_needed:
        settled = sum(0 < (pair.labels_needed or 0) <= more for pair in pairs)
        which = f"{settled:,} of the {len(pairs):,} open pairs" if pairs[1:] else "the open pair"
        return f"About {count(more, 'more label')} would settle {which}: {_draw(result, more)}."
    if any(rank.not_sampled or not (rank.labels or rank.unresolved) for rank in result.ranks):
        return f"Label a sample first: {_draw(result, _FIRST)}."
    if any(rank.unresolved > _FEW_SKIPS * rank.labels for rank in result.ranks):
        return "More labels alone are unlikely to settle an open pair. Resolve the skips first."
    if any(limit.status == "not yet shown" for rank in result.ranks for limit in rank.limits):
        return f"To show that the limits are met, label more: {_draw(result, _FIRST)}."
    return "More labels of these items are unlikely to settle an open pair. Add more items."


def _draw(result: RankedRuns, labels: int) -> str:
    if needs_whole_clusters(result.on):
        return "share them among the close runs, drawn with --whole-clusters"
    rated = result.on == RATING.name
    if not (about := result.about):
        return f"`trueup.sample(frame, {labels}, {'systems' if rated else 'by'}=...)`"
    return f"`trueup sample {labels} --run {quote(about.runs[0] if rated else '*')}`"


def _broken(rank: Rank) -> bool:
    return any(limit.status == "broken" for limit in rank.limits)


def finding(result: RankedRuns) -> str:
    kind, first = _kind(result), [rank for rank in result.ranks if rank.low == 1]
    if all(map(_broken, result.ranks)):
        return "No run is acceptable: each breaks a limit."
    if not any(rank.labels for rank in result.ranks):
        return f"The {kind}s cannot be ranked yet: none has a label."
    names = listed((rank.name for rank in first), "or") if len(first) <= 5 else ""
    lead = f"The best is {names or f'one of {len(first)} {kind}s'}."
    if len(first) == len(result.ranks):
        lead = f"Any of the {kind}s could be the best."
    settled = sum(pair.verdict in (BETTER, WORSE) for pair in result.pairs)
    return f"{lead} The order is settled for {settled:,} of {count(len(result.pairs), 'pair')}."


def _cautions(result: RankedRuns) -> Iterator[str]:
    ranks = result.ranks
    if unknown := [rank.name for rank in ranks if isnan(rank.place.value) and not rank.rating]:
        yield f"No labels support a figure for {listed(unknown)}. That widens every range."
    if broken := [rank.name for rank in ranks if _broken(rank)]:
        yield f"A limit is broken by {listed(broken)}. A better figure does not make up for that."
    unshown = (r for r in ranks if not _broken(r) and any(x.status != "met" for x in r.limits))
    if names := listed(rank.name for rank in unshown):
        yield f"A run is ahead of another only once its limits are met. Not yet shown: {names}."
    if skipped := [f"{rank.unresolved:,} in {rank.name}" for rank in ranks if rank.unresolved]:
        what = "Unresolved labels" if result.on == RATING.name else "Skips and ties"
        yield f"{what}: {listed(skipped)}. The places allow for any answer there."
    if depends := sum(pair.verdict == DEPENDS for pair in result.pairs):
        yield f"The order of {count(depends, 'pair')} depends on the price. Narrow its range."


def _range(rank: Rank) -> str:
    return str(rank.low) if rank.low == rank.high else f"{rank.low}-{rank.high}"


def _own(rank: Rank, style: Style) -> str:
    if isnan(rank.place.value) and style is not WIN_RATE:
        return UNKNOWN
    if style.name == COST:
        return at_each_price([style.text(end) for end in rank.cost_per_1000_ends or ()])
    return style.cell(rank)


def _places(result: RankedRuns, style: Style) -> Table:
    shown = [style, WIN_RATE] if style is RATING else [style]
    rows = [
        [r.name, _range(r), *(_own(r, each) for each in shown), f"{r.labels:,} of {r.items:,}"]
        for r in result.ranks
    ]
    caption = (
        "1 is best. All the ranges of places hold together 95% of the time"
        f"{', at any price in the range' * result.contested}. Brackets are 95% intervals."
    )
    if style is RATING:
        caption += f" {MEANING}"
    return Table(["", "Place", *(each.heading for each in shown), "Labels"], rows, caption=caption)


def _plots(result: RankedRuns, style: Style) -> Iterator[Block]:
    def colour(rank: Rank) -> str:
        return plots.RED if _broken(rank) else plots.GREEN if rank.low == 1 else plots.BLUE

    places = [plots.Interval(r.name, r.place, colour=colour(r)) for r in result.ranks]
    yield plots.intervals(
        "Possible places",
        places,
        lambda x: f"{x:g}" if x >= 1 and x == round(x) else "",
        caption=f"Green {_kind(result)}s could be the best.",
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

    def differs(pair: Pair) -> bool:
        """From what a comparison of just these two says."""
        gap = style.estimate(pair)
        return pair.verdict in (BETTER, WORSE) if gap.low <= 0 <= gap.high else pair.verdict == OPEN

    def row(pair: Pair) -> list[str | Mark]:
        known = style is RATING or unknown.isdisjoint([pair.name, pair.baseline])
        gap = style.cell(pair, signed=True) if known else UNKNOWN
        text = f"needs {count(pair.labels_needed, 'label')}" if pair.labels_needed else pair.verdict
        verdict = Mark(text + " *" * differs(pair), marked(pair.verdict).tone)
        return [pair.name, pair.baseline, gap, verdict]

    def table(pairs: Sequence[Pair], title: str, **shown: bool) -> Table:
        header = [_kind(result).title(), "Against", "Difference", "Result"]
        caption = ["The results hold together, and each interval on its own."]
        if result.labels_needed:
            caption.append(_NEEDS)
        if any(map(differs, pairs)):
            caption.append(_ALONE)
        if len(pairs) < len(result.pairs):
            caption.append("--html and --json have every pair.")
        return Table(header, [*map(row, pairs)], title, " ".join(caption), "llrl", **shown)

    if len(result.pairs) <= _MOST_PAIRS:
        yield table(result.pairs, "Every pair")
        return
    yield table([p for p in result.pairs if places[p.baseline] == places[p.name] + 1], "Neighbours")
    yield Fold(f"All {len(result.pairs):,} pairs", [table(result.pairs, "Every pair")], detail=True)
