"""Judges of a score, side by side."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan

from trueup.report import plots
from trueup.report.blocks import Block, Lead, Mark, Note, Table, Text, Title, describes
from trueup.report.format import UNKNOWN, money, percent, score
from trueup.report.pages.compare import marked
from trueup.report.pages.compare_judges import CAVEAT, cautions, finding, judge_name
from trueup.report.pages.validate.scores import JUDGE_HEADER, judge_cells
from trueup.validation.compare.score_judges import ScoreRanking
from trueup.validation.engine.labels_needed import roughly


@describes
def _ranking(result: ScoreRanking) -> Iterator[Block]:
    judges, scale = result.judges, result.scale
    yield Title("Judges side by side", f"Scores from {scale}", detail=True)
    yield Lead(finding(result, "mean error"))
    yield from map(Note, [*cautions(result), *result.notes])
    rows: list[list[str | Mark]] = [
        [judge_name(j), f"{j.labels:,}", *judge_cells(j, scale)] for j in judges
    ]
    caption = "On the labels that no judge's author saw in tuning."
    yield Table(["Best first", "Labels", *JUDGE_HEADER], rows, caption=caption)
    yield _paired(result)
    yield _value(result)
    for place, name in enumerate(("bias", "mean_error", "correlation")):
        bars = [
            plots.Interval(j.name, e, judge_cells(j, scale)[place], plots.ORANGE)
            for j in judges
            if not isnan((e := getattr(j, name)).value)
        ]
        if bars:
            yield plots.intervals(JUDGE_HEADER[place], bars, plots.plain_ticks)
    yield Text(CAVEAT, "muted", detail=True)


def _paired(result: ScoreRanking) -> Table:
    rows: list[list[str | Mark]] = []
    for judge in result.judges:
        if versus := judge.versus:
            needed = f"about {roughly(versus.labels_needed):,} more" if versus.labels_needed else ""
            difference = score(versus.difference, result.scale, signed=True)
            verdict = replace(marked(versus.verdict), aside=needed)
            rows.append(
                [f"{judge.name} - {result.baseline}", f"{versus.labels:,}", difference, verdict]
            )
    caption = "On the labels that can measure both. The result is about the first of the two."
    return Table(["", "Labels", "Mean error", "Result"], rows, "Paired differences", caption)


def _value(result: ScoreRanking) -> Table:
    header, rows = ["", "Labels saved"], [[j.name, percent(j.labels_saved)] for j in result.judges]
    if any(judge.spend_per_1000 is not None for judge in result.judges):
        header.append("Spend per 1,000")
        for row, judge in zip(rows, result.judges, strict=True):
            row.append(UNKNOWN if judge.spend_per_1000 is None else money(judge.spend_per_1000))
    caption = (
        "Labels saved: how many fewer labels the mean needs with this judge. It follows the "
        "correlation, since a bias is corrected for."
    )
    return Table(header, rows, "What each judge saves and costs", caption)
