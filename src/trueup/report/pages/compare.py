"""Runs or decision columns side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isclose, isnan
from shlex import quote
from typing import TYPE_CHECKING

import numpy as np

from trueup.core.results import ABSENT, Estimate
from trueup.report import plots
from trueup.report.blocks import (
    Block,
    Heading,
    Lead,
    Mark,
    Note,
    Plot,
    Table,
    Text,
    Title,
    Tone,
    describes,
    nested,
)
from trueup.report.format import (
    UNKNOWN,
    at_each_price,
    count,
    listed,
    money,
    number,
    price,
    short_name,
    short_names,
)
from trueup.report.pages.about import wording_of
from trueup.report.pages.styles import Style, Styles
from trueup.report.pages.validate.costs import limits_table
from trueup.validation.compare.break_even import BreakEven
from trueup.validation.compare.paired import COST
from trueup.validation.compare.runs import (
    BETTER,
    DEPENDS,
    NEITHER,
    OPEN,
    SAME,
    WORSE,
    Comparison,
    Difference,
    Side,
)
from trueup.validation.engine.labels_needed import roughly
from trueup.validation.validate.all_any import needs_whole_clusters

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TONES: dict[str, Tone] = {BETTER: "good", WORSE: "bad", NEITHER: "bad", OPEN: "warn"}
_BEST_AND_WORST = ("at best", "at worst")
_COLOURS = {BETTER: plots.GREEN, WORSE: plots.RED}


@describes
def _comparison(result: Comparison) -> Iterator[Block]:
    baseline, *others = (side.name for side in result.sides)
    kind = "Runs" if result.of == "runs" else "Decision columns on the same items"
    yield Title(f"{listed(others)} against {baseline}", kind, detail=True)
    if result.on:
        yield from _findings(result)
    yield from map(Note, [*_cautions(result), *result.notes])
    if result.on:
        yield from _figures(result)
    else:
        yield from _further(result)
    for name, part in result.questions.items():
        about = result.about
        part = replace(
            part, about=about and replace(about, questions={name: wording_of(about, name)})
        )
        yield Heading(name)
        yield from nested([*_findings(part), *_figures(part)])
    yield Text(_method(result), "muted", detail=True)


def _styles(result: Comparison) -> Styles:
    styles = Styles(result, result.sides, wording_of(result.about))
    if result.of == "decisions":
        styles["rate"] = replace(styles["rate"], label="wrong decisions")
    return styles


def _findings(result: Comparison) -> Iterator[Block]:
    for each in result.differences:
        finding, advice = (
            f"{_verdict(result, each)} {_size(result, each)}".strip(),
            _next(result, each),
        )
        if len(result.differences) > 1:
            yield Text(f"{finding} {advice}".strip())
        else:
            yield Lead(finding)
            if advice:
                yield Text(advice)
        yield from (Text(_break_even(even, result.unit or "")) for even in each.break_even)


def _verdict(result: Comparison, each: Difference) -> str:
    name, baseline = each.name, each.baseline
    broken = [
        f"{side.name} breaks the limit on {listed(names)}"
        for side in result.sides
        if side.name in (name, baseline)
        and (names := [limit.name for limit in side.limits if limit.status == "broken"])
    ]
    on = str(result.on)
    figure = on if on in ("rate", "mean") else _styles(result)[on].label
    better = {"cost": "costs less", "rate": "has the lower rate"}.get(
        on, f"has the higher {figure}"
    )
    sentence = {
        BETTER: f"{name} is better than {baseline}.",
        WORSE: f"{name} is worse than {baseline}.",
        OPEN: f"It is not yet known which of {name} and {baseline} {better}.",
        DEPENDS: f"{name} against {baseline}: which is cheaper depends on the price.",
        SAME: f"{name} and {baseline} give the same result on every item.",
        NEITHER: f"Neither {name} nor {baseline} is acceptable.",
    }.get(each.verdict, f"{name} has a {each.verdict} {figure} than {baseline}.")
    return (
        f"{sentence} {listed(broken)}, and a lower cost does not make up for that."
        if broken
        else sentence
    )


def _size(result: Comparison, each: Difference) -> str:
    style = _styles(result)[str(result.on)]
    ends = _deciding(result, each)
    if each.uncovered and isnan(ends[0].value):
        span = style.bounds(style.estimate(each)) + (" per 1,000 items" if ends[1:] else "")
        return f"Whatever the unlabelled items hold, the difference is {span}."
    if each.verdict == SAME or any(isnan(end.value) for end in ends):
        return ""
    if not ends[1:]:
        return f"{style.heading}: {style.text(ends[0], signed=True)}."
    amounts = [style.text(end, signed=True) for end in _distinct((ends[0], ends[1]))]
    if len(amounts) == 1:
        anywhere = ", at any price in the range" if result.contested else ""
        return f"Difference in cost: {amounts[0]} per 1,000 items{anywhere}."
    return (
        f"Difference in cost per 1,000 items: {amounts[0]} at the prices that are best for "
        f"{each.name}, and {amounts[1]} at those that are worst."
    )


def _deciding(result: Comparison, each: Difference) -> tuple[Estimate, ...]:
    """The difference that the verdict rests on or, of a cost, that at best and at worst."""
    if result.on == "cost" and each.cost_per_1000_ends:
        return each.cost_per_1000_ends
    return (each.estimate(str(result.on)) or ABSENT,)


def _distinct(ends: tuple[Estimate, Estimate]) -> tuple[Estimate, ...]:
    """Ends whose values read the same are one figure, with an interval that covers both."""
    first, second = ends
    if not isclose(first.value, second.value) and money(first).value != money(second).value:
        return ends
    return (Estimate(first.value, min(first.low, second.low), max(first.high, second.high)),)


def _next(result: Comparison, each: Difference) -> str:
    if each.verdict != OPEN:
        return ""
    sides = {side.name: side for side in result.sides if side.name in (each.name, each.baseline)}
    if each.unchanged and (more := sum((each.labels_needed or {}).values())):
        command = f"trueup sample {more} --run {quote(each.name)} --against {quote(each.baseline)}"
        how = f"`{command}`" if result.about else f"`trueup.sample(new, {more}, against=old, ...)`"
        if each.uncovered:
            return f"Label a sample of the items that differ: {how}."
        return f"About {count(more, 'more label')} where they differ may settle it: {how}."
    if each.unchanged and not any(side.unresolved for side in sides.values()):
        return "They are too close to tell apart, even with a label on every item that differs."
    if not each.unchanged and (
        unlabelled := [name for name, side in sides.items() if not side.labels]
    ):
        return (
            f"Label a sample of {listed(unlabelled) if result.of == 'runs' else 'the items'} first."
        )
    left = {name: side.items - side.labels - side.unresolved for name, side in sides.items()}
    if each.labels_needed and any(n < left[name] for name, n in each.labels_needed.items()):
        parts = [
            count(roughly(n), "more label") + (f" of {name}" if result.of == "runs" else "")
            for name, n in each.labels_needed.items()
            if n
        ]
        ways = {sides[name].sampling for name in each.labels_needed} - {"inclusion", "all"}
        how = f", chosen as the others were ({listed(sorted(ways))})," if ways else ""
        if needs_whole_clusters(result.on):
            how = ", drawn with --whole-clusters,"
        aim = " `sample --compare` picks the items where they differ, and may need fewer."
        aim *= result.of == "decisions" and result.on == "cost" and not ways
        return f"About {listed(parts)}{how} should settle it, if this estimate is right.{aim}"
    if result.of == "runs" and (outside := [s for s in sides.values() if s.not_sampled]):
        where = listed([f"{count(side.not_sampled, 'item')} of {side.name}" for side in outside])
        return f"No sample covers {where}. Label a sample of those first."
    if each.labels_needed:
        return "Labelling every remaining item may settle it. Fewer labels are unlikely to."
    if any(isnan(end.value) for end in _deciding(result, each)):
        return "No labelled item is one on which they differ. Label some of those."
    if any(side.unresolved for side in sides.values()):
        return "More labels alone would not settle it. Resolve the skips and ties first."
    if result.on == "cost" and result.contested:
        return "At one end of the price range they are too close to tell apart. Narrow the range."
    return "They are too close to tell apart, even with a label on every item."


def _break_even(even: BreakEven, unit: str) -> str:
    at = f"{number(even.price, 3)} × {even.per}" if even.per else money(even.price, unit)
    held = [f"{name} at {value:,g}" for name, value in even.others.items()]
    return (
        f"Break-even for {even.cell}{f', with {listed(held)}' if held else ''}: {at}. "
        f"{even.below} costs less below that, and {even.above} above."
    )


def _cautions(result: Comparison) -> Iterator[str]:
    if worn := [f"{s.worn_out:,} of {s.carried:,} in {s.name}" for s in result.sides if s.worn_out]:
        yield (
            f"Some carried labels are worn out ({listed(worn)}): too many versions were judged on "
            "them. They now count only for their own items. Label a new sample."
        )
    skipped = {side.name: side.unresolved for side in result.sides if side.unresolved}
    if skipped:
        own = [f"{n:,} in {name}" for name, n in skipped.items()]
        where = listed(own) if result.of == "runs" else f"{max(skipped.values()):,}"
        yield f"Skips and ties: {where}. The intervals allow for any answer there."


def _figures(result: Comparison) -> Iterator[Block]:
    styles, found = _styles(result), result.differences
    shown = [styles[name] for name in ("points", "rate", "mean", COST) if found[0].estimate(name)]
    yield _sides(result, styles, shown)
    if len(found) > 1 or len(shown) > 1:
        columns = [_column(style, found, True) for style in shown]
        rows = zip(
            (e.name for e in found), *columns, (marked(e.verdict) for e in found), strict=True
        )
        header = ["", *(style.heading for style in shown), "Result"]
        yield Table(header, list(rows), f"Difference from {found[0].baseline}")
    yield from _further(result)
    if limits := [(f"{side.name}: {x.name}", x) for side in result.sides for x in side.limits]:
        yield limits_table(limits)
    for style in (*shown, *(s for s in styles.further if s.name == result.on)):
        yield from _cost_plots(result) if style is styles.cost else _plot(result, style)
    judged = [side for side in result.sides if side.estimate(styles.judge[0].name)]
    cells = [[side.name, *(style.cell(side) for style in styles.judge)] for side in judged]
    header = ["", *(style.heading for style in styles.judge)]
    yield Table(header, cells, "The judge against truth, on each run", detail=True)


def _further(result: Comparison) -> Iterator[Block]:
    styles, found = _styles(result), result.differences or result.together
    yield from styles.further_tables([(side.name, side) for side in result.sides])
    title = f"Further figures: difference from {result.sides[0].name}"
    rows = [(each.name, each) for each in found if each.figures]
    yield from styles.further_tables(rows, title, signed=True)


def marked(verdict: str) -> Mark:
    return Mark(verdict, _TONES.get(verdict, "plain"))


def _sides(result: Comparison, styles: Styles, shown: list[Style]) -> Table:
    sides = result.sides
    columns = {"": [side.name for side in sides]}
    columns["Labels"] = [f"{side.labels:,} of {side.items:,}" for side in sides]
    if carried := any(side.carried for side in sides):
        columns["Carried"] = [f"{side.carried:,}" for side in sides]
    if sides[0].estimate((raw := styles.raw).name):
        columns["Judge alone"] = [raw.text(raw.estimate(side).value) for side in sides]
    columns |= {style.heading: _column(style, sides) for style in shown}
    caption = "Each run is corrected with its own labels." if result.of == "runs" else ""
    if carried:
        caption = "A carried label was given in another run, on the same id and shown content."
    if any(each.unchanged for each in result.differences):
        caption += (
            " The difference is measured only on the items that changed, so it is more precise"
            " than subtracting these rows, and need not match that."
        )
    return Table(list(columns), list(zip(*columns.values(), strict=True)), caption=caption)


def _column(style: Style, rows: Sequence[Side | Difference], signed: bool = False) -> list[str]:
    if style.name == COST:
        return [_ends(row.cost_per_1000_ends, style, signed) for row in rows]
    return [style.cell(row, signed=signed) for row in rows]


def _plot(result: Comparison, style: Style) -> Iterator[Block]:
    gaps = [(each, style.estimate(each)) for each in result.differences]
    rows = [
        plots.Interval(e.name, gap, style.text(gap, signed=True), _colour(result, e, style.name))
        for e, gap in gaps
        if not isnan(gap.value)
    ]
    if rows and any((gap.low, gap.high) != (0, 0) for _, gap in gaps):
        title, ticks = f"{style.heading}: difference", style.ticks
        if style.unit == "share":
            title, ticks = f"{title}, in points", lambda x: style.ticks(x).removesuffix("%")
        yield plots.intervals(title, rows, ticks, rules=[(0.0, result.sides[0].name)])


def _cost_plots(result: Comparison) -> Iterator[Block]:
    found, unit = result.differences, result.unit or ""
    costs = [
        plots.Interval(
            f"{name}, {word}" if len(ends) > 1 else each.name,
            end,
            money(end, unit, signed=True).value,
            _colour(result, each, "cost"),
        )
        for each, name in zip(found, short_names([e.name for e in found], 14), strict=True)
        if each.cost_per_1000_ends
        for ends in [_distinct(each.cost_per_1000_ends)]
        for word, end in zip(_BEST_AND_WORST, ends, strict=False)
        if not isnan(end.value)
    ]
    if costs:
        title = f"Cost per 1,000 items: difference, in {unit}"
        yield plots.intervals(
            title, costs, plots.money_ticks(unit), rules=[(0.0, found[0].baseline)]
        )
    yield from (_crossing(each, even, unit) for each in found for even in each.break_even)


def _crossing(each: Difference, even: BreakEven, unit: str) -> Plot:
    def draw(axes: Axes) -> None:
        prices = np.linspace(even.range[0], even.range[-1], len(even.curve)).tolist()
        plots.line(axes, prices, even.curve)
        axes.axhline(0, color=plots.INK, linewidth=1)
        plots.rule(axes, even.price.value, "Break-even")
        axes.set_xlabel(short_name(even.cell + (f", × {even.per}" if even.per else ""), 50))
        plots.ticks(axes, y=plots.money_ticks(unit))

    low, high = (f"{end:g}" if even.per else price(end, unit) for end in even.range)
    caption = f"Per 1,000 items, from {low} to {high}. Below the line, {each.name} costs less."
    return Plot(f"{each.name} minus {each.baseline}, across the price range", draw, caption)


def _colour(result: Comparison, each: Difference, figure: str) -> str:
    return _COLOURS.get(each.verdict, plots.BLUE) if result.on == figure else plots.BLUE


def _ends(ends: tuple[Estimate, Estimate] | None, style: Style, signed: bool) -> str:
    """One amount with its interval or, where the price changes it, the amount at each end."""
    assert ends
    first, *others = _distinct(ends)
    if isnan(first.value):
        return UNKNOWN
    if not others:
        return style.text(first, signed=signed)
    amounts = [style.text(end, signed=signed).value for end in ends]
    return at_each_price(amounts, _BEST_AND_WORST) if signed else at_each_price(amounts)


def _method(result: Comparison) -> str:
    brackets = "Brackets and bars are 95% intervals."
    if result.of == "decisions":
        return f"{brackets} Only items on which the decisions differ count toward a difference."
    shown = result.differences or next(iter(result.questions.values())).differences
    if same := [f"{count(e.unchanged, 'item')} of {e.name}" for e in shown if e.unchanged]:
        return (
            f"{brackets} Unchanged from {shown[0].baseline}: {listed(same)}. These cancel in a "
            "difference, except where a decision or stake changed."
        )
    pairs = [f"{count(each.paired, 'item')} of {each.name}" for each in shown if each.paired]
    if not pairs:
        return f"{brackets} The runs share no id, so they are treated as independent."
    return f"{brackets} Paired with {shown[0].baseline} by id or cluster: {listed(pairs)}."
