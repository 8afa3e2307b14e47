"""The two confusion matrices, each in a section of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import isnan

from trueup.core.questions import fold
from trueup.report.blocks import Block, Heading, Mark, Table, Text, Tone, detail
from trueup.report.format import count, number, percent, quoted
from trueup.validation.validate.results import Agent, ConfusionMatrix, Result


def recap(result: Result) -> Iterator[Block]:
    yield replace(accuracy_table(result), recap=True)


def without_judge(result: Result) -> bool:
    """Whether there are labels, and no verdict at all."""
    return bool(result.counts.labels) and result.counts.unjudged == result.counts.items


def accuracy_table(result: Result) -> Table:
    """Both sections' figures in one short table."""
    header, rows = (
        ["", "Judge against truth"],
        [[name, figure] for name, _, figure in _judges(result) if name != "F1"],
    )
    if own := _figures(result.agent, result) if result.agent else []:
        header.append("Agent against truth")
        figures = {name: figure for name, _, figure in own}
        rows = [[*row, figures.get(row[0], "")] for row in rows]
    if without_judge(result):
        header, rows = ["", "Agent against truth"], [[name, figure] for name, _, figure in own]
    return Table(header, rows if result.counts.labels or _measured(result) else [])


def judge(result: Result) -> Iterator[Block]:
    if not _measured(result):
        return
    answers = set(map(fold, result.answers))
    matrix = _matrix(
        result.confusion,
        lambda row: f'Judge says "{row}"' if fold(row) in answers else row.capitalize(),
        "Confusion matrix: the judge's verdict against truth",
    )
    yield from detail(
        [
            Heading("The judge against truth"),
            Text(
                "These are the judge's errors, not the agent's. The corrected figures allow for "
                "them, and they have no price."
            ),
            matrix,
            Table(["Figure", "Meaning", "The judge"], _judges(result), align="llr"),
        ]
    )


def agent(result: Result) -> Iterator[Block]:
    if (found := result.agent) is None or not result.counts.labels:
        return
    matrix = _matrix(
        found.confusion,
        lambda row: f'Agent decided "{row}"',
        "Confusion matrix: the agent's decision against truth",
    )
    whose = f"These are the agent's errors (column {quoted([found.decision])}), not the judge's."
    yield from detail(
        [
            Heading("The agent against truth"),
            Text(f"{whose} The cost comes from them."),
            matrix,
            Table(["Figure", "Meaning", "The agent"], _figures(found, result), align="llr"),
        ]
    )


def _measured(result: Result) -> bool:
    labelled = bool(result.counts.labels) and not without_judge(result)
    return labelled or not isnan(result.tpr.value)


def _judges(result: Result) -> list[tuple[str, str, str]]:
    rows = _figures(result, result)
    rows.append(("Kappa", "Agreement beyond chance: 0 is none, 1 is perfect", number(result.kappa)))
    if result.weighted_kappa:
        meaning = "The same over the whole scale, where a small difference counts for less"
        rows.append(("Weighted kappa", meaning, number(result.weighted_kappa)))
    return rows


def _figures(of: Result | Agent, result: Result) -> list[tuple[str, str, str]]:
    true, said = quoted(result.positive), quoted(of.positive)
    rows = [
        ("TPR (recall)", f"Of the items that truly are {true}, the share it finds", of.tpr),
        ("TNR", "Of the other items, the share it gets right", of.tnr),
        ("Precision", f"When it says {said}, how often that is right", of.precision),
        ("F1", "TPR and precision in one figure", of.f1),
        ("Accuracy", f"How often it is right about whether an item is {true}", of.accuracy),
    ]
    return [(name, meaning, percent(figure)) for name, meaning, figure in rows if figure]


def _matrix(matrix: ConfusionMatrix, name: Callable[[str], str], title: str) -> Table:
    rows: list[list[str | Mark]] = []
    for row, items, labels in zip(matrix.rows, matrix.corrected, matrix.labels, strict=True):
        cells = zip(matrix.columns, items, labels, strict=True)
        rows.append([name(row), *(_cell(x, n, fold(row) == fold(truth)) for truth, x, n in cells)])
    header = ["", *(f'Truth "{truth}"' for truth in matrix.columns)]
    estimated = any(not isnan(items) for row in matrix.corrected for items in row)
    caption = "Each cell: the estimated items in the whole run, and its labels." * estimated
    return Table(header, rows if any(map(any, matrix.labels)) else [], title, caption, grid=True)


def _cell(items: float, labels: int, agrees: bool) -> Mark:
    tone: Tone = "good" if agrees else "plain"
    if isnan(items):
        return Mark(count(labels, "label"), tone if labels else "muted")
    return Mark(number(items, 0), tone, count(labels, "label"))
