"""Judges side by side."""

from collections.abc import Iterator
from dataclasses import replace

from trueup.core.results import Estimate
from trueup.report import plots
from trueup.report.blocks import Block, Lead, Mark, Note, Table, Text, Title, describes
from trueup.report.format import (
    UNKNOWN,
    count,
    listed,
    money,
    money_or_span,
    percent,
    points,
)
from trueup.report.pages.compare import marked
from trueup.report.pages.styles import Style, Styles
from trueup.report.pages.terms import terms_for
from trueup.validation.compare.judge_results import Ranking, Versus
from trueup.validation.compare.runs import BETTER, DEPENDS, OPEN, SAME, WORSE
from trueup.validation.engine.labels_needed import roughly

_MATTERS = {
    "both": "the mean of TPR and TNR",
    "missed": "missed positives (TPR)",
    "false-alarms": "false alarms (TNR)",
    "cost": "the cost that wrong verdicts miss or add",
    "mean_error": "mean error",
}
_SAVED = {
    "rate": "",
    "mean": " It follows the correlation, since a bias is corrected for.",
}
_CAVEAT = (
    "Brackets and bars are 95% intervals, each for one figure. With many judges, the first "
    "may be first by chance: confirm it on new labels."
)
_OPPOSITE = {BETTER: WORSE, WORSE: BETTER}


@describes
def _ranking(result: Ranking) -> Iterator[Block]:
    styles = Styles(result, ())
    about = terms_for(result).counted(result.positive)
    yield Title("Judges side by side", about, detail=True)
    yield Lead(_finding(result))
    yield from map(Note, [*_cautions(result), *result.notes])
    yield _accuracy(result, styles.judge)
    yield _paired(result, styles)
    yield _value(result, styles.main.name)
    for style in styles.judge:
        rows = [
            plots.Interval(j.name, style.estimate(j), style.cell(j), plots.ORANGE)
            for j in result.judges
        ]
        yield plots.intervals(style.heading, rows, style.ticks)
    yield from _own(result)
    yield Text(_CAVEAT, "muted", detail=True)


def _finding(result: Ranking) -> str:
    first, second = result.judges[:2]
    if not (first.labels and second.labels):
        return "The judges cannot be ranked: no label can measure two of them. Label a new sample."
    lead = f"Ranked by {_MATTERS[result.matters]}, {first.name} comes first"
    versus = first.versus or second.versus
    assert versus
    other, verdict = result.baseline, versus.verdict
    if first.versus is None:
        other, verdict = second.name, _OPPOSITE.get(verdict, verdict)
    needed = versus.labels_needed
    more = f" About {count(roughly(needed), 'more label')} may settle it." if needed else ""
    return {
        BETTER: f"{lead}, and is better than {other}.",
        WORSE: f"{lead}, but is worse than {other} on all the labels that can measure both.",
        SAME: f"{lead}, equal to {other}.",
        DEPENDS: f"{lead}, but whether it is better than {other} depends on the price.",
        OPEN: f"{lead}, but whether it is better than {other} is not yet known.{more}",
    }[verdict]


def _cautions(result: Ranking) -> Iterator[str]:
    if tuned := [f"{judge.shown:,} for {judge.name}" for judge in result.judges if judge.shown]:
        yield f"Labels seen in tuning are left out of a judge's accuracy: {listed(tuned)}."
    if gaps := [f"{j.unjudged:,} by {j.name}" for j in result.judges if j.unjudged]:
        yield (
            f"Unjudged: {listed(gaps)}. A judge's figures leave those items out, and they may be "
            "the hard ones."
        )


def _accuracy(result: Ranking, styles: list[Style]) -> Table:
    rows: list[list[str | Mark]] = [
        [
            Mark(j.name, aside="on trial" if j.trial else ""),
            f"{j.labels:,}",
            *(s.cell(j) for s in styles),
        ]
        for j in result.judges
    ]
    header = ["Best first", "Labels", *(style.heading for style in styles)]
    caption = "On the labels that no judge's author saw in tuning."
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
    if result.positive and any(
        (j.own_labels, j.own_tpr) != (j.labels, j.tpr) for j in result.judges
    ):
        rows = [
            [j.name, f"{j.own_labels:,}", percent(j.own_tpr), percent(j.own_tnr)]
            for j in result.judges
        ]
        title = "Each judge on all the labels that can measure it, as in its own report"
        yield Table(["", "Labels", "TPR", "TNR"], rows, title, detail=True)


def _paired(result: Ranking, styles: Styles) -> Table:
    """Of verdicts, it is reversed where the baseline comes first, to match the opening sentence."""
    leads = result.judges[0].versus is None and result.matters != "mean_error"

    def cells(versus: Versus) -> dict[str, str]:
        tpr, tnr, gap = (
            e.times(-1) if leads else e for e in (versus.tpr, versus.tnr, versus.difference)
        )
        if result.matters == "cost":
            return {"Misjudged per 1,000": _amount(gap, result, signed=True)}
        if style := styles.get(result.matters):
            return {style.heading: style.text(gap, signed=True)}
        return {"TPR, points": points(tpr, unit=""), "TNR, points": points(tnr, unit="")}

    rows: list[list[str | Mark]] = []
    for judge in result.judges:
        if (versus := judge.versus) is None:
            continue
        figures = cells(versus)
        found = _OPPOSITE.get(versus.verdict, versus.verdict) if leads else versus.verdict
        name = f"{result.baseline} - {judge.name}" if leads else f"{judge.name} - {result.baseline}"
        needed = f"about {roughly(versus.labels_needed):,} more" if versus.labels_needed else ""
        verdict = replace(marked(found), aside=needed)
        rows.append([name, f"{versus.labels:,}", *figures.values(), verdict])
    caption = "On the labels that can measure both. The result is about the first of the two."
    return Table(["", "Labels", *figures, "Result"], rows, "Paired differences", caption)


def _value(result: Ranking, main: str) -> Table:
    judges = result.judges
    columns = {"": [judge.name for judge in judges]}
    columns["Labels saved"] = [percent(judge.labels_saved) for judge in judges]
    caption = f"Labels saved: how many fewer labels the {main} needs with this judge.{_SAVED[main]}"
    if result.unit is not None and result.matters != "cost":
        columns["Misjudged per 1,000"] = [_amount(j.misjudged_per_1000, result) for j in judges]
        caption += " Misjudged: the cost that its wrong verdicts miss or add."
    if any(judge.spend_per_1000 is not None for judge in judges):
        spends = (judge.spend_per_1000 for judge in judges)
        columns["Spend per 1,000"] = [UNKNOWN if x is None else money(x) for x in spends]
    rows = list(zip(*columns.values(), strict=True))
    return Table(list(columns), rows, "What each judge saves and costs", caption)


def _amount(figure: Estimate | None, result: Ranking, *, signed: bool = False) -> str:
    unit = result.unit or ""
    if figure is None or not any(judge.labels for judge in result.judges):
        return UNKNOWN
    return money_or_span(figure, unit, signed=signed)
