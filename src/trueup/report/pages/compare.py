"""Runs or decision columns side by side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import isclose, isnan
from shlex import quote
from typing import TYPE_CHECKING

import numpy as np

from trueup.core.results import Estimate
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
    money_span,
    number,
    percent,
    points,
    price,
    score,
    score_span,
    short_name,
    short_names,
)
from trueup.report.pages.about import rate_name, wording_of
from trueup.report.pages.validate.costs import limits_table
from trueup.report.pages.validate.scores import JUDGE_HEADER, judge_cells, mean_heading
from trueup.validation.compare.break_even import BreakEven
from trueup.validation.compare.runs import (
    BETTER,
    DEPENDS,
    NEITHER,
    OPEN,
    SAME,
    WORSE,
    Comparison,
    Difference,
)
from trueup.validation.engine.labels_needed import roughly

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
    for name, part in result.questions.items():
        about = result.about
        part = replace(
            part, about=about and replace(about, questions={name: wording_of(about, name)})
        )
        yield Heading(name)
        yield from nested([*_findings(part), *_figures(part)])
    yield Text(_method(result), "muted", detail=True)


def _findings(result: Comparison) -> Iterator[Block]:
    for each in result.differences:
        finding, advice = (
            f"{_verdict(result, each)} {_size(result, each)}".strip(),
            _next(result, each),
        )
        if len(result.differences) > 1:
            yield Text(f"{finding} {advice}".strip())
        else:
            yield from [Lead(finding), *[Text(advice)] * bool(advice)]
        yield from (Text(_break_even(even, result.unit or "")) for even in each.break_even)


def _verdict(result: Comparison, each: Difference) -> str:
    name, baseline = each.name, each.baseline
    broken = [
        f"{side.name} breaks the limit on {listed(names)}"
        for side in result.sides
        if side.name in (name, baseline)
        and (names := [limit.name for limit in side.limits if limit.status == "broken"])
    ]
    better = {"cost": "costs less", "mean": "has the higher mean"}.get(
        str(result.on), "has the lower rate"
    )
    sentence = {
        BETTER: f"{name} is better than {baseline}.",
        WORSE: f"{name} is worse than {baseline}.",
        OPEN: f"It is not yet known which of {name} and {baseline} {better}.",
        DEPENDS: f"{name} against {baseline}: which is cheaper depends on the price.",
        SAME: f"{name} and {baseline} give the same result on every item.",
        NEITHER: f"Neither {name} nor {baseline} is acceptable.",
    }.get(each.verdict, f"{name} has a {each.verdict} {result.on} than {baseline}.")
    return (
        f"{sentence} {listed(broken)}, and a lower cost does not make up for that."
        if broken
        else sentence
    )


def points_span(figure: Estimate) -> str:
    """A difference of which only the bounds are known."""
    return f"{100 * figure.low:+.1f} to {100 * figure.high:+.1f} points"


def _size(result: Comparison, each: Difference) -> str:
    if result.on == "mean" and each.mean and result.scale:
        if each.uncovered and isnan(each.mean.value):
            span = score_span(each.mean, result.scale)
            return f"Whatever the unlabelled items hold, the difference is {span}."
        known = not isnan(each.mean.value) and each.verdict != SAME
        return f"{_mean(result)}: {score(each.mean, result.scale, signed=True)}." * known
    figure = each.rate if result.on == "rate" else each.cost_per_1000
    ends = each.cost_per_1000_ends if result.on == "cost" else None
    if each.uncovered and figure and isnan((ends[0] if ends else figure).value):
        cost = (
            f"{money_span(figure, result.unit or '', signed=True)} per 1,000 items" if ends else ""
        )
        return (
            f"Whatever the unlabelled items hold, the difference is {cost or points_span(figure)}."
        )
    if result.on == "rate":
        if not each.rate or isnan(each.rate.value) or each.verdict == SAME:
            return ""
        return f"{_rate(result)}: {points(each.rate)}."
    assert each.cost_per_1000_ends
    amounts = [_amount(end, result, signed=True) for end in _distinct(each.cost_per_1000_ends)]
    if UNKNOWN in amounts or each.verdict == SAME:
        return ""
    if len(amounts) == 1:
        anywhere = ", at any price in the range" * result.contested
        return f"Difference in cost: {amounts[0]} per 1,000 items{anywhere}."
    return (
        f"Difference in cost per 1,000 items: {amounts[0]} at the prices that are best for "
        f"{each.name}, and {amounts[1]} at those that are worst."
    )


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
            count(roughly(n), "more label") + f" of {name}" * (result.of == "runs")
            for name, n in each.labels_needed.items()
            if n
        ]
        ways = {sides[name].sampling for name in each.labels_needed} - {"inclusion", "all"}
        how = f", chosen as the others were ({listed(sorted(ways))})," if ways else ""
        aim = " `sample --compare` picks the items where they differ, and may need fewer."
        aim *= result.of == "decisions" and result.on == "cost" and not ways
        return f"About {listed(parts)}{how} should settle it, if this estimate is right.{aim}"
    if result.of == "runs" and (outside := [s for s in sides.values() if s.not_sampled]):
        where = listed([f"{count(side.not_sampled, 'item')} of {side.name}" for side in outside])
        return f"No sample covers {where}. Label a sample of those first."
    if each.labels_needed:
        return "Labelling every remaining item may settle it. Fewer labels are unlikely to."
    ends = each.cost_per_1000_ends if result.on == "cost" else [each.rate or each.mean]
    if any(end is None or isnan(end.value) for end in ends or ()):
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
    yield _sides(result)
    if len(result.differences) > 1 or ((result.unit or result.scale) and result.sides[0].rate):
        yield _differences(result)
    if limits := [(f"{side.name}: {x.name}", x) for side in result.sides for x in side.limits]:
        yield limits_table(limits)
    yield from _plots(result)


def marked(verdict: str) -> Mark:
    return Mark(verdict, _TONES.get(verdict, "plain"))


def _sides(result: Comparison) -> Table:
    sides = result.sides
    columns = {"": [side.name for side in sides]}
    columns["Labels"] = [f"{side.labels:,} of {side.items:,}" for side in sides]
    if carried := any(side.carried for side in sides):
        columns["Carried"] = [f"{side.carried:,}" for side in sides]
    if sides[0].raw_rate:
        columns["Judge alone"] = [percent(s.raw_rate.value) for s in sides if s.raw_rate]
    if sides[0].rate:
        columns[_rate(result)] = [percent(side.rate) for side in sides if side.rate]
    if scale := result.scale:
        if result.on == "mean":
            columns["Judge alone"] = [score(s.raw_mean.value, scale) for s in sides if s.raw_mean]
        columns[_mean(result)] = [score(side.mean, scale) for side in sides if side.mean]
    if result.unit is not None:
        columns["Cost per 1,000"] = [_ends(side.cost_per_1000_ends, result) for side in sides]
    caption = "Each run is corrected with its own labels." * (result.of == "runs")
    if carried:
        caption = "A carried label was given in another run, on the same id and shown content."
    if any(each.unchanged for each in result.differences):
        caption += (
            " The difference is measured only on the items that changed, so it is more precise"
            " than subtracting these rows, and need not match that."
        )
    return Table(list(columns), list(zip(*columns.values(), strict=True)), caption=caption)


def _differences(result: Comparison) -> Table:
    found = result.differences
    columns: dict[str, list[str | Mark]] = {"": [each.name for each in found]}
    if found[0].rate:
        columns[_rate(result)] = [points(each.rate) for each in found if each.rate]
    if scale := result.scale:
        columns[_mean(result)] = [score(e.mean, scale, signed=True) for e in found if e.mean]
    if result.unit is not None:
        columns["Cost per 1,000"] = [_ends(e.cost_per_1000_ends, result, True) for e in found]
    columns["Result"] = [marked(each.verdict) for each in found]
    rows = list(zip(*columns.values(), strict=True))
    return Table(list(columns), rows, f"Difference from {found[0].baseline}")


def _plots(result: Comparison) -> Iterator[Block]:
    found, unit = result.differences, result.unit or ""
    zero = [(0.0, found[0].baseline)]
    rates = [
        plots.Interval(e.name, e.rate, points(e.rate), _colour(result, e, "rate"))
        for e in found
        if e.rate and not isnan(e.rate.value)
    ]
    if any(e.rate and (e.rate.low, e.rate.high) != (0, 0) for e in found) and rates:
        title = f"{_rate(result)}: difference, in points"
        yield plots.intervals(title, rates, lambda x: f"{round(100 * x, 6) + 0:g}", rules=zero)
    yield from _mean_plots(result)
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
        yield plots.intervals(title, costs, plots.money_ticks(unit), rules=zero)
    yield from (_crossing(each, even, unit) for each in found for even in each.break_even)
    measured = [(side.name, side.tpr, side.tnr) for side in result.sides]
    if rows := [[name, percent(tpr), percent(tnr)] for name, tpr, tnr in measured if tpr and tnr]:
        yield Table(["", "TPR", "TNR"], rows, "The judge against truth, on each run", detail=True)


def _mean_plots(result: Comparison) -> Iterator[Block]:
    if (scale := result.scale) is None:
        return
    means = [
        plots.Interval(
            e.name, e.mean, score(e.mean, scale, signed=True), _colour(result, e, "mean")
        )
        for e in result.differences
        if e.mean and not isnan(e.mean.value)
    ]
    if means:
        zero = [(0.0, result.sides[0].name)]
        yield plots.intervals(f"{_mean(result)}: difference", means, plots.plain_ticks, rules=zero)
    rows = [[side.name, *judge_cells(side, scale)] for side in result.sides if side.bias]
    yield Table(["", *JUDGE_HEADER], rows, "The judge against truth, on each run", detail=True)


def _mean(result: Comparison) -> str:
    return mean_heading(wording_of(result.about)) if result.on == "mean" else "Mean answer"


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


def _rate(result: Comparison) -> str:
    if result.of == "decisions":
        return "Wrong decisions"
    return rate_name(result.positive, wording_of(result.about))


def _amount(figure: Estimate, result: Comparison, *, signed: bool = False) -> str:
    return UNKNOWN if isnan(figure.value) else money(figure, result.unit or "", signed=signed)


def _ends(ends: tuple[Estimate, Estimate] | None, result: Comparison, signed: bool = False) -> str:
    """One amount with its interval or, where the price changes it, the amount at each end."""
    assert ends
    first, *others = _distinct(ends)
    if not others or isnan(first.value):
        return _amount(first, result, signed=signed)
    amounts = [money(end, result.unit or "", signed=signed).value for end in ends]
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
