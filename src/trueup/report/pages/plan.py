"""How many more labels a margin takes."""

from __future__ import annotations

from collections.abc import Iterator
from math import isnan
from typing import TYPE_CHECKING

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
from trueup.report.format import UNKNOWN, count, money, number
from trueup.report.pages.about import wording_of
from trueup.report.pages.judge_sample_plan import verdict_advice
from trueup.validation.plan.results import BETTER_JUDGE, MORE_LABELS, NO_SKIPS, MarginForecast, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHANGES = {
    MORE_LABELS: "with twice the labels",
    BETTER_JUDGE: "with a judge that makes half the mistakes",
    NO_SKIPS: "with the skips resolved",
}


@describes
def _plan(plan: Plan) -> Iterator[Block]:
    size = count(plan.items, "item")
    if not plan.about:
        size += f" · {count(plan.labels, 'label')} so far"
    yield Title("How many more labels", size, detail=True)
    targeted = [each for each in plan.forecasts if each.target is not None]
    yield Lead(" ".join(_finding(plan, each) for each in targeted or plan.forecasts))
    if plan.sampling == "random":
        yield Note("Draw the further labels at random, as the first were, not with `sample`.")
    if plan.checks_per_label:
        yield Text(_checks(plan))
    yield from map(Note, plan.notes)
    yield _table(plan)
    yield from map(Text, verdict_advice(plan.verdicts, plan.items))
    yield from (_plot(plan, each) for each in plan.forecasts if len(each.curve) > 1)
    yield Heading("What would help most", detail=True)
    yield from (Text(advice) for each in plan.forecasts if (advice := _advice(plan, each)))
    yield Text(
        "A margin is half the width of a 95% interval. These are typical margins, from simulations "
        "of the run. The real margin depends on what the new labels say.",
        "muted",
        detail=True,
    )


def _checks(plan: Plan) -> str:
    text = (
        f"Add about {100 * plan.checks_per_label:.0f} second opinions for each 100 further labels"
    )
    if plan.checks_open:
        text += f", and {plan.checks_open:,} for the labels so far"
    if plan.labels_needed:
        text += f": {plan.checks_needed:,} in all"
    return f"{text}. The margins are those after the checks."


def _name(plan: Plan, each: MarginForecast) -> str:
    several = len({other.question for other in plan.forecasts if other.figure != "cost"}) > 1
    if each.figure in ("rate", "mean") and (named := wording_of(plan.about, each.question).figure):
        return named
    name = "mean score" if each.figure == "mean" else each.label
    return f"{name} of {each.question}" if several and each.question else name


def _margin(each: MarginForecast, margin: float, *, exact: bool = False) -> str:
    if isnan(margin):
        return UNKNOWN
    if each.unit is None and not each.of_share:
        return f"±{margin if exact else float(f'{margin:.2g}'):g}"
    if each.unit is None:
        return f"±{100 * margin:g} points" if exact else f"±{number(100 * margin, 1)} points"
    return f"±{money(margin if exact else float(f'{margin:.3g}'), each.unit)}"


def _hours(hours: float | None) -> str:
    if hours is None:
        return ""
    return f"{hours:,.1f} hours" if hours >= 1 else count(max(60 * hours, 1), "minute")


def _finding(plan: Plan, each: MarginForecast) -> str:
    name = _name(plan, each)
    now = _margin(each, (each.now.high - each.now.low) / 2) if each.now else ""
    if each.target is None:
        step = min(each.curve, key=lambda point: abs(point.more - max(plan.labels, 200)))
        if not step.more:
            return f"The {name} has a margin of {now or UNKNOWN}, and every item has a label."
        start = f"is {now}, and would fall" if now else "would fall"
        labels = count(step.more, "more label" if plan.labels else "label")
        return f"The margin of the {name} {start} to {_margin(each, step.margin)} with {labels}."
    target = _margin(each, each.target, exact=True)
    if each.labels_needed == 0:
        return f"The {name} is already within {target}: its margin is {now}."
    if each.labels_needed is None:
        floor = f"even with every item labelled it would be {_margin(each, each.floor)}"
        skips = each.floor - each.skip_floor < each.target
        fix = "Resolve the skips first" if skips else "That needs more items"
        return f"No number of labels brings the {name} to {target}: {floor}. {fix}."
    labels = count(each.labels_needed, "more label" if plan.labels else "label")
    time = f" ({_hours(each.hours)})" if each.hours else ""
    if each.floor > each.target:
        floor = _margin(each, each.floor)
        return f"Labelling every item ({labels}) may bring the {name} to {target}. Expect {floor}."
    since = f"from {now} " if now else ""
    return f"About {labels}{time} would bring the {name} {since}to {target}."


def _table(plan: Plan) -> Table:
    points = [{point.more: point for point in each.curve} for each in plan.forecasts]
    needed = {each.labels_needed for each in plan.forecasts}
    rows: list[list[str | Mark]] = []
    for more, point in points[0].items():
        cells = [f"{more:,}" if more else "now", f"{point.labels:,}"]
        cells += [
            _margin(each, own[more].margin) if more in own else ""
            for each, own in zip(plan.forecasts, points, strict=True)
        ]
        if plan.seconds_per_label:
            cells.append(_hours(point.hours) if more else "")
        rows.append([Mark(cell, "strong" if more in needed else "plain") for cell in cells])
    names = (_name(plan, each) for each in plan.forecasts)
    header = ["More labels", "Total labels", *(name[0].upper() + name[1:] for name in names)]
    caption = "No label was timed. Give --seconds to see the hours."
    if plan.seconds_per_label:
        header, caption = [*header, "Time"], f"At {plan.seconds_per_label:,.3g} seconds a label."
    return Table(header, rows, caption=caption, align="r")


def _advice(plan: Plan, each: MarginForecast) -> str:
    if each.helps_most is None:
        return ""
    start = each.levers_from
    capped = {MORE_LABELS: "with every item labelled"} if 2 * start.labels > plan.items else {}
    ways = ", ".join(
        f"{_margin(each, x)} {(_CHANGES | capped)[name]}" for name, x in each.levers.items()
    )
    words = [
        f"For the {_name(plan, each)}, {each.helps_most} would help most.",
        f"From {_margin(each, start.margin)} at {count(start.labels, 'label')}: {ways}.",
    ]
    if each.labels_needed and (fewer := each.labels_needed_with_better_judge):
        words.append(f"With such a judge the target would take {count(fewer, 'more label')}.")
    skips = f", of which skips cause {_margin(each, each.skip_floor)}" if each.skip_floor else ""
    return " ".join([*words, f"With every item labelled: {_margin(each, each.floor)}{skips}."])


def _plot(plan: Plan, each: MarginForecast) -> Plot:
    def draw(axes: Axes) -> None:
        labels = [point.labels for point in each.curve]
        better = [point.margin_with_better_judge for point in each.curve]
        axes.plot(labels, [p.margin for p in each.curve], "o-", color=plots.BLUE, markersize=4)
        axes.lines[0].set_label("This judge")
        if not all(map(isnan, better)):
            axes.plot(labels, better, color=plots.GREEN, label="Half its mistakes")
        axes.axhline(each.floor, color=plots.GREY, linewidth=1, label="Every item labelled")
        if each.target is not None:
            axes.axhline(each.target, color=plots.INK, linewidth=1, linestyle="--", label="Target")
        axes.set_ylim(bottom=0)
        axes.set_xlabel("Total labels")
        plain = plots.plain_ticks if each.unit is None else plots.money_ticks(each.unit)
        plots.ticks(axes, y=plots.percent_ticks if each.of_share else plain)

    unit = f", in {each.unit}" if each.unit else ""
    return Plot(f"Margin of the {_name(plan, each)}{unit}", draw, height=3)
