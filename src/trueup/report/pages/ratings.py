"""The ratings and win rates among a result's figures."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf, isnan

from trueup.core.results import FigureEstimate
from trueup.report.blocks import Table
from trueup.report.format import UNKNOWN, formatted
from trueup.validation.engine.ratings import RATING, WIN_RATE

Figures = Mapping[str, FigureEstimate]
MEANING = (
    "Ratings average 1,000, and a lead of 100 means winning 64% of the time. A tie is half a win. "
    "A win rate depends on the opponents, which a rating allows for."
)


def is_rated(name: str) -> bool:
    return name.startswith((RATING, WIN_RATE))


def best_first(figures: Figures) -> list[str]:
    found = {n.removeprefix(RATING): f.value for n, f in figures.items() if n.startswith(RATING)}
    return sorted(found, key=lambda name: inf if isnan(found[name]) else -found[name])


def sentence(figures: Figures) -> str:
    if not (names := best_first(figures)) or isnan((top := figures[RATING + names[0]]).value):
        return ""
    return f"Of {len(names)} systems, {names[0]} has the highest rating so far: {formatted(top)}."


def tables(
    rows: Sequence[tuple[str, Figures]], title: str = "Ratings", *, signed: bool = False
) -> Iterator[Table]:
    """A line for each system in each of `rows`, which are runs or segments. One has no name."""
    if not (systems := best_first({n: f for _, own in rows for n, f in own.items()})):
        return
    named = any(name for name, _ in rows)
    cells = [
        [system, *([name] if named else [])]
        + [formatted(own[kind + system], signed=signed) for kind in (RATING, WIN_RATE)]
        for system in systems
        for name, own in rows
        if RATING + system in own
    ]
    caption = ["" if signed else MEANING]
    if len({len(best_first(own)) for _, own in rows} | {len(systems)}) > 1:
        caption.append("The systems differ between rows, and so does what is average.")
    if any(UNKNOWN in line for line in cells):
        caption.append("There is no rating where labelled comparisons do not connect the systems.")
    if not named:
        caption.append("For the places that are settled, run `compare --rank`.")
    header = ["System", *([""] if named else []), "Rating", "Win rate"]
    yield Table(header, cells, title, " ".join(caption).strip(), "llr" if named else "")
