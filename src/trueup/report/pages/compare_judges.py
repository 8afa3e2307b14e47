"""Judges side by side."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan

from trueup.core.results import Estimate
from trueup.report import plots
from trueup.report.blocks import Block, Lead, Mark, Note, Table, Text, Title, describes
from trueup.report.format import UNKNOWN, count, listed, money, money_span, percent, points, quoted
from trueup.report.pages.compare import marked
from trueup.validation.compare.judges import Ranking, Standing, Versus
from trueup.validation.compare.runs import BETTER, DEPENDS, OPEN, SAME, WORSE
from trueup.validation.engine.labels_needed import roughly

_MATTERS = {
    "both": "the mean of TPR and TNR",
    "missed": "missed positives (TPR)",
    "false-alarms": "false alarms (TNR)",
    "cost": "the cost that verdicts hide or invent",
}


@describes
def _ranking(result: Ranking) -> Iterator[Block]:
    yield Title("Judges side by side", f"Positive: {quoted(result.positive)}", detail=True)
    yield Lead(_finding(result))
    yield from map(Note, [*_cautions(result), *result.notes])
    yield _accuracy(result)
    yield _paired(result)
    yield _value(result)
    for name in ("tpr", "tnr"):
        figures = [(judge.name, getattr(judge, name)) for judge in result.judges]
        rows = [plots.Interval(who, e, percent(e), plots.ORANGE) for who, e in figures]
        yield plots.intervals(name.upper(), rows, plots.percent_ticks)
    yield from _own(result)
    yield Text(
        "Brackets and bars are 95% intervals, each on its own. The best of many judges is partly "
        "the luckiest: confirm it on fresh labels.",
        "muted",
        detail=True,
    )


def _finding(result: Ranking) -> str:
    first, second = result.judges[:2]
    if not (first.labels and second.labels):
        return "The judges cannot be ranked: no label is fair to two of them. Label a new sample."
    lead = f"Ranked by {_MATTERS[result.matters]}, {first.name} comes first"
    rival, versus = result.baseline, first.versus
    if versus is None:
        assert second.versus
        rival, versus = second.name, _reversed(second.versus)
    needed = versus.labels_needed
    more = f" About {count(roughly(needed), 'more label')} would tell." if needed else ""
    return {
        BETTER: f"{lead}, and is better than {rival}.",
        WORSE: f"{lead}, but is worse than {rival} on all the labels that are fair to the two.",
        SAME: f"{lead}, level with {rival}.",
        DEPENDS: f"{lead}, but against {rival} the winner changes inside the cost range.",
        OPEN: f"{lead}, but whether it is better than {rival} is not yet known.{more}",
    }[versus.verdict]


def _reversed(versus: Versus) -> Versus:
    """The baseline minus the judge."""
    tpr, tnr, difference = (
        Estimate(-e.value, -e.high, -e.low) for e in (versus.tpr, versus.tnr, versus.difference)
    )
    verdict = {BETTER: WORSE, WORSE: BETTER}.get(versus.verdict, versus.verdict)
    return replace(versus, verdict=verdict, tpr=tpr, tnr=tnr, difference=difference)


def _cautions(result: Ranking) -> Iterator[str]:
    if tuned := [f"{judge.shown:,} for {judge.name}" for judge in result.judges if judge.shown]:
        yield f"Labels seen before a judge was made never count for it: {listed(tuned)}."
    if gaps := [f"{j.unjudged:,} by {j.name}" for j in result.judges if j.unjudged]:
        yield (
            f"Unjudged: {listed(gaps)}. A judge's figures leave those items out, and they may be "
            "the hard ones."
        )


def _name(judge: Standing) -> Mark:
    return Mark(judge.name, aside="on trial" if judge.trial else "")


def _accuracy(result: Ranking) -> Table:
    rows: list[list[str | Mark]] = [
        [_name(j), f"{j.labels:,}", percent(j.tpr), percent(j.tnr)] for j in result.judges
    ]
    header, caption = ["Best first", "Labels", "TPR", "TNR"], "On the labels that are fair to all."
    if result.matters == "cost":
        header.append("Misjudged per 1,000")
        rows = [
            [*row, _amount(j.misjudged_per_1000, result)]
            for row, j in zip(rows, result.judges, strict=True)
        ]
    if any(judge.trial for judge in result.judges):
        caption += " A judge on trial has graded only the labelled items."
    return Table(header, rows, caption=caption)


def _own(result: Ranking) -> Iterator[Block]:
    if any((j.own_labels, j.own_tpr) != (j.labels, j.tpr) for j in result.judges):
        rows = [
            [j.name, f"{j.own_labels:,}", percent(j.own_tpr), percent(j.own_tnr)]
            for j in result.judges
        ]
        title = "Each on all the labels that are fair to it, as its report gives them"
        yield Table(["", "Labels", "TPR", "TNR"], rows, title, detail=True)


def _paired(result: Ranking) -> Table:
    """Turned round where the baseline comes first, so that it reads as the finding does."""
    cost, leads = result.matters == "cost", result.judges[0].versus is None
    rows: list[list[str | Mark]] = []
    for judge in result.judges:
        if judge.versus is None:
            continue
        versus = _reversed(judge.versus) if leads else judge.versus
        figures = [points(e).replace(" points", "") for e in (versus.tpr, versus.tnr)]
        if cost:
            figures = [_amount(versus.difference, result, signed=True)]
        name = f"{result.baseline} - {judge.name}" if leads else f"{judge.name} - {result.baseline}"
        needed = f"about {roughly(versus.labels_needed):,} more" if versus.labels_needed else ""
        verdict = replace(marked(versus.verdict), aside=needed)
        rows.append([name, f"{versus.labels:,}", *figures, verdict])
    names = ["Misjudged per 1,000"] if cost else ["TPR, points", "TNR, points"]
    caption = "On the labels that are fair to both. The verdict is on the first of the two."
    return Table(["", "Labels", *names, "Verdict"], rows, "Paired differences", caption)


def _value(result: Ranking) -> Table:
    judges = result.judges
    columns = {"": [judge.name for judge in judges]}
    columns["Labels saved"] = [percent(judge.labels_saved) for judge in judges]
    caption = "Labels saved: the share of random labels that the judge spares, for the rate."
    if result.unit is not None and result.matters != "cost":
        columns["Misjudged per 1,000"] = [_amount(j.misjudged_per_1000, result) for j in judges]
        caption += " Misjudged: the cost that its verdicts hide or invent."
    if any(judge.spend_per_1000 is not None for judge in judges):
        spends = (judge.spend_per_1000 for judge in judges)
        columns["Spend per 1,000"] = [UNKNOWN if x is None else money(x) for x in spends]
    rows = list(zip(*columns.values(), strict=True))
    return Table(list(columns), rows, "What each is worth", caption)


def _amount(figure: Estimate | None, result: Ranking, *, signed: bool = False) -> str:
    unit = result.unit or ""
    if figure is None or not any(judge.labels for judge in result.judges):
        return UNKNOWN
    return money_span(figure, unit) if isnan(figure.value) else money(figure, unit, signed=signed)
