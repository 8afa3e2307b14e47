"""How well a score is calibrated, and what recalibrating it would do to decisions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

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
    describes,
)
from trueup.report.format import Formatted, count, listed, money, number, percent
from trueup.report.pages.thresholds import (
    basis_text,
    caveats,
    cell,
    chance,
    fraction,
    state,
    thresholds_table,
    unreachable_note,
)
from trueup.validation.calibration.api import Calibration, Recalibration
from trueup.validation.calibration.costs import RAW, TUNED, DecisionCosts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMES = {RAW: "As it is", "isotonic": "Isotonic", "platt": "Platt"}
_WORDS = {"isotonic": "isotonic", "platt": "Platt"}
_COLOURS = {"isotonic": plots.ORANGE, "platt": plots.GREEN}


@describes
def _calibration(result: Calibration) -> Iterator[Block]:
    yield Title(f"Calibration of {result.score}", result.origin)
    yield Lead(_finding(result))
    yield from map(Note, result.notes)
    yield from caveats(result.basis)
    yield Table(
        (),
        [
            ["Calibration error (ECE)", cell(number(result.ece, 3))],
            ["Brier score", cell(number(result.brier, 3))],
            ["Cross-entropy, bits", cell(number(result.cross_entropy, 3))],
        ],
    )
    yield _reliability(result)
    yield _precision_recall(result)
    yield from _recalibration(result)
    for costs in result.decisions:
        yield from _decisions(result, costs)
    yield _bins(result)
    yield basis_text(result.basis)


def _finding(result: Calibration) -> str:
    what = f"probabilities of {state(result.factor, result.positive)}"
    error = number(result.ece, 3)
    text = f"The {what} are off by {error} on average."
    if result.ece.low == 0:
        text += " Sampling noise raises that figure, and the true error may be 0."
    methods = [method for method in result.held_out if method != RAW]

    def shown(change: Callable[[Estimate], bool]) -> str:
        ends = result.decisions
        return listed(_WORDS[m] for m in methods if all(change(e.held_out[m].change) for e in ends))

    lower, higher = shown(lambda e: e.high < 0), shown(lambda e: e.low > 0)
    if lower:
        text += f" Recalibrating ({lower}) would lower the cost of decisions."
    if higher:
        text += f" Recalibrating ({higher}) would raise the cost of decisions."
    if methods and not (lower or higher):
        text += " Recalibration is not shown to lower the cost of decisions."
    return text


def _recalibration(result: Calibration) -> Iterator[Block]:
    yield Heading("Would recalibrating help?")
    if len(maps := result.held_out) == 1:
        yield Text(
            "There are too few labels, or too few of one answer, to recalibrate and test it."
        )
        return

    def row(name: str, figure: Callable[[Recalibration], Estimate]) -> list[str | Mark]:
        return [name, *(cell(number(figure(each), 3)) for each in maps.values())]

    def change(
        figures: list[Estimate], wording: Callable[[Estimate], Formatted]
    ) -> list[str | Mark]:
        return [Mark("change", "muted"), "", *(cell(wording(e), e) for e in figures[1:])]

    def signed(figure: Estimate) -> Formatted:
        return number(figure, 3, signed=True)

    rows = [
        row("ECE", lambda each: each.ece),
        row("Brier", lambda each: each.brier),
        change([each.brier_change for each in maps.values()], signed),
        row("Cross-entropy", lambda each: each.cross_entropy),
        change([each.cross_entropy_change for each in maps.values()], signed),
    ]
    for costs in result.decisions:
        held = [costs.held_out[method] for method in maps]
        rows.append(
            [f"Decision cost{_at(costs)}", *(cell(money(h.cost, result.unit)) for h in held)]
        )
        rows.append(change([h.change for h in held], lambda e: money(e, result.unit, signed=True)))
    labels = count(result.held_out_labels, "label")
    how = f'On the {labels} that {result.split} calls "test"; each method was fitted on the others.'
    if result.split is None:
        how = f"On all {labels}, by 10-fold cross-validation."
    caption = f"{how} Costs are per item. Lower is better in every row."
    yield Table(["", *(_NAMES[method] for method in maps)], rows, caption=caption)
    for costs in result.decisions:
        for method, each in maps.items():
            if lost := costs.held_out[method].unreachable:
                reach = f"gives only {fraction(each.floor)} to {chance(each.ceiling)}"
                yield unreachable_note(f"{_NAMES[method]} recalibration {reach}{_at(costs)}", lost)
    yield _maps(result)


def _decisions(result: Calibration, costs: DecisionCosts) -> Iterator[Block]:
    yield Heading(f"Thresholds{_at(costs)}")
    yield from thresholds_table(costs.thresholds, result.factor, "If the score were calibrated")
    text = f"On these labels the cheapest threshold for the raw score is {chance(costs.cheapest)}."
    if not 0 < costs.cheapest <= 1:
        side = "negative" if costs.cheapest else "positive"
        text = f"On these labels no threshold is cheaper than treating every item as {side}."
    if tuned := costs.held_out.get(TUNED):
        text += (
            f" A threshold chosen this way costs {money(tuned.cost, result.unit)} per item on"
            f" held-out labels: a change of {money(tuned.change, result.unit, signed=True)}."
        )
    yield Text(text)
    yield _cost_curve(result, costs)


def _reliability(result: Calibration) -> Plot:
    def draw(axes: Axes) -> None:
        _square(axes, result, "Score", "Share that is truly positive")
        largest = max(each.share for each in result.bins)
        for each in result.bins:
            axes.plot(
                [each.score] * 2, [each.rate.low, each.rate.high], color=plots.BLUE, alpha=0.4
            )
            size = 3 + 7 * math.sqrt(each.share / largest)
            axes.plot(each.score, each.rate.value, "o", color=plots.BLUE, ms=size, clip_on=False)

    caption = "A calibrated score lies on the diagonal. Larger dots hold more of the items."
    return Plot("Reliability", draw, caption, height=3.4)


def _maps(result: Calibration) -> Plot:
    def draw(axes: Axes) -> None:
        _square(axes, result, "Score", "Recalibrated probability", across=True)
        for method, colour in _COLOURS.items():
            x, y = zip(*result.held_out[method].curve, strict=True)
            axes.plot(x, y, color=colour, label=_NAMES[method])

    caption = "If a curve never crosses a threshold, the action beyond it is never chosen."
    return Plot("The score after recalibration", draw, caption, height=3.4)


def _square(axes: Axes, result: Calibration, x: str, y: str, *, across: bool = False) -> None:
    """Probabilities on both axes, with the diagonal and the decision thresholds."""
    axes.plot([0, 1], [0, 1], color=plots.GREY, linewidth=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x, ylabel=y)
    marks = sorted({round(t.value, 9) for costs in result.decisions for t in costs.thresholds})
    for place, mark in enumerate(marks):
        label = "" if place else "Decision threshold" + "s" * (len(marks) > 1)
        if across:
            axes.axhline(mark, color=plots.INK, linewidth=1, linestyle=(0, (4, 3)), label=label)
        else:
            plots.rule(axes, mark, label)


def _precision_recall(result: Calibration) -> Plot:
    points = result.precision_recall

    def draw(axes: Axes) -> None:
        recall, precision = [p.recall.value for p in points], [p.precision for p in points]
        plots.line(axes, recall, precision, marker="o", markersize=2.5)
        for costs, colour in zip(result.decisions, _COLOURS.values(), strict=False):
            for p in (p for p in points if p.threshold == costs.cheapest):
                label = f"Cheapest threshold{_at(costs)}"
                axes.plot(p.recall.value, p.precision.value, "o", color=colour, label=label)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Recall", ylabel="Precision")
        plots.ticks(axes, x=plots.percent_ticks, y=plots.percent_ticks)

    caption = "Each point flags the items at or above a threshold. The band is the 95% interval."
    return Plot("Precision against recall", draw, caption, height=3.4)


def _cost_curve(result: Calibration, costs: DecisionCosts) -> Plot:
    def draw(axes: Axes) -> None:
        plots.line(axes, [c.threshold for c in costs.curve], [c.cost for c in costs.curve])
        plots.rule(axes, costs.cheapest, "Cheapest on these labels", plots.ORANGE)
        unit = f", {result.unit}" if result.unit else ""
        axes.set(xlim=(-0.02, 1.02), xlabel="Threshold", ylabel=f"Cost per item{unit}")
        plots.ticks(axes, y=plots.money_ticks(result.unit))

    caption = (
        "Items at or above the threshold are treated as positive, and the rest as negative. The "
        "lowest point was chosen on these labels and is too optimistic: quote its held-out cost."
    )
    return Plot("Cost against threshold", draw, caption, height=3)


def _bins(result: Calibration) -> Table:
    rows: list[list[str | Mark]] = [
        [
            f"{chance(each.low)} to {chance(each.high)}",
            f"{each.labels:,}",
            percent(each.share),
            percent(each.score),
            cell(percent(each.rate)),
        ]
        for each in result.bins
    ]
    header = ["Score", "Labels", "Share of items", "Mean score", "Truly positive"]
    return Table(header, rows, "The reliability diagram's bins", detail=True)


def _at(costs: DecisionCosts) -> str:
    return f", at the {costs.end} price" if costs.end else ""
