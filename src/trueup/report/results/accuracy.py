"""The two confusion matrices, each in a section of its own."""

from collections.abc import Callable, Iterator
from math import isnan

from trueup.core.questions import fold
from trueup.report.blocks import Block, Heading, Mark, Table, Text, detail
from trueup.report.words import UNKNOWN, count, number, percent, quoted
from trueup.validation.results import Agent, Matrix, Result


def judge(result: Result) -> Iterator[Block]:
    if not any(map(any, result.confusion.labels)) and isnan(result.tpr.value):
        return
    yield Heading("The judge against truth", detail=True)
    yield Text(f"{_sentence('judge', result)} Kappa is {number(result.kappa)}.")
    rows = _figures(result, result)
    rows.append(["Kappa", "Agreement beyond chance: 0 is none, 1 is perfect", number(result.kappa)])
    if result.weighted_kappa:
        meaning = "The same over the whole scale, where near misses count for less"
        rows.append(["Weighted kappa", meaning, number(result.weighted_kappa)])
    answers = set(map(fold, result.answers))
    yield from detail(
        [
            _matrix(
                result.confusion,
                lambda row: f'Judge says "{row}"' if fold(row) in answers else row.capitalize(),
                "Confusion matrix: the judge's verdict against truth",
                "These errors are the judge's. They are corrected for, and are not priced.",
            ),
            Table(["Figure", "Meaning", "The judge"], rows, align="llr"),
        ]
    )


def agent(result: Result) -> Iterator[Block]:
    if (found := result.agent) is None or not result.counts.labels:
        return
    yield Heading("The agent against truth", detail=True)
    if found.tpr:
        yield Text(_sentence("agent", found))
    yield from detail(
        [
            _matrix(
                found.confusion,
                lambda row: f'Agent decided "{row}"',
                "Confusion matrix: the agent's decision against truth",
                f'These errors are the agent\'s, in the column "{found.decision}". They are what '
                "gets priced.",
            ),
            Table(["Figure", "Meaning", "The agent"], _figures(found, result), align="llr"),
        ]
    )


def _sentence(who: str, figures: Result | Agent) -> str:
    named = {"TPR": figures.tpr, "TNR": figures.tnr, "precision": figures.precision}
    tpr, tnr, precision = (f"{name} {percent(e) if e else UNKNOWN}" for name, e in named.items())
    return f"The {who} against truth: {tpr}, {tnr}, {precision}."


def _figures(figures: Result | Agent, result: Result) -> list[list[str]]:
    positive = quoted(result.positive)
    rows = [
        (
            "TPR (recall)",
            f"Of the items that truly are {positive}, the share it finds",
            figures.tpr,
        ),
        ("TNR", "Of the other items, the share it rightly leaves out", figures.tnr),
        (
            "Precision",
            f"Of the items it calls {positive}, the share that truly are",
            figures.precision,
        ),
        ("F1", "TPR and precision in one figure", figures.f1),
        ("Accuracy", "The share of items it gets right", figures.accuracy),
    ]
    return [[name, meaning, percent(figure)] for name, meaning, figure in rows if figure]


def _matrix(matrix: Matrix, name: Callable[[str], str], title: str, caption: str) -> Table:
    rows: list[list[str | Mark]] = []
    for row, items, labels in zip(matrix.rows, matrix.corrected, matrix.labels, strict=True):
        cells = zip(matrix.columns, items, labels, strict=True)
        rows.append([name(row), *(_cell(x, n, fold(row) == fold(truth)) for truth, x, n in cells)])
    caption += " Each cell estimates its items in the whole run, from the labels counted below it."
    return Table(["", *(f'Truth "{truth}"' for truth in matrix.columns)], rows, title, caption)


def _cell(items: float, labels: int, agrees: bool) -> Mark:
    return Mark(number(items, 0), "good" if agrees else "plain", count(labels, "label"))
