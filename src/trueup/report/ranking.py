"""Judges side by side."""

from collections.abc import Iterator
from math import isnan

from trueup.core.results import Estimate
from trueup.report import plots
from trueup.report.blocks import Block, Lead, Mark, Note, Table, Text, Title, describes
from trueup.report.differences import marked
from trueup.report.words import UNKNOWN, count, listed, money, money_span, percent, points, quoted
from trueup.validation.differences import BETTER, DEPENDS, OPEN, SAME
from trueup.validation.ranking import Ranking, Standing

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
    yield Text(
        "Brackets and bars are 95% intervals, each on its own. The best of many judges is partly "
        "the luckiest: confirm it on fresh labels.",
        "muted",
        detail=True,
    )


def _finding(result: Ranking) -> str:
    first, second = result.judges[:2]
    if not any(judge.versus and judge.versus.labels for judge in result.judges):
        return "The judges cannot be ranked: no label is fair to two of them. Label a new sample."
    lead = f"Ranked by {_MATTERS[result.matters]}, {first.name} comes first"
    rival, versus = (
        (result.baseline, first.versus) if first.versus else (second.name, second.versus)
    )
    assert versus
    if versus.verdict == SAME:
        return f"{lead}, level with {rival}."
    if versus.verdict == DEPENDS:
        return f"{lead}, but against {rival} the winner changes inside the cost range."
    if versus.verdict != OPEN:
        # The baseline may lead its nearest rival clearly, and a less measured one not.
        close = [j.name for j in result.judges if j.versus and j.versus.verdict == OPEN]
        rest = f" Not yet known: {listed(close)}." if close and versus.verdict != BETTER else ""
        return f"{lead}, and is better than {rival}.{rest}"
    needed = versus.labels_needed
    more = f" About {count(needed, 'more label')} would tell." if needed else ""
    return f"{lead}, but whether it is better than {rival} is not yet known.{more}"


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
    rows = [[_name(j), f"{j.labels:,}", percent(j.tpr), percent(j.tnr)] for j in result.judges]
    trial = any(judge.trial for judge in result.judges)
    caption = "A judge on trial has graded only the labelled items." * trial
    return Table(["Best first", "Labels", "TPR", "TNR"], rows, caption=caption)


def _paired(result: Ranking) -> Table:
    cost = result.matters == "cost"
    rows: list[list[str | Mark]] = []
    for judge in result.judges:
        if versus := judge.versus:
            figures = [points(e).replace(" points", "") for e in (versus.tpr, versus.tnr)]
            if cost:
                figures = [_amount(versus.difference, result, signed=True)]
            needed = f"{versus.labels_needed:,} more labels" if versus.labels_needed else ""
            mark = marked(versus.verdict)
            verdict = Mark(mark.text, mark.tone, needed)
            rows.append([judge.name, f"{versus.labels:,}", *figures, verdict])
    names = ["Misjudged per 1,000"] if cost else ["TPR, points", "TNR, points"]
    return Table(
        ["", "Labels", *names, "Verdict"],
        rows,
        f"Difference from {result.baseline}",
        "Paired, on the labels that are fair to both.",
    )


def _value(result: Ranking) -> Table:
    judges = result.judges
    columns = {"": [judge.name for judge in judges]}
    columns["Labels saved"] = [percent(judge.labels_saved) for judge in judges]
    caption = "Labels saved: the share of random labels that the judge spares, for the rate."
    if result.unit is not None:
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
