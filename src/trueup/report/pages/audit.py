"""An audit's answer, and its line of progress."""

from collections.abc import Iterator
from math import isnan

from trueup.core.results import FigureEstimate
from trueup.report.blocks import Block, Code, Lead, Note, Table, Text, Title, describes
from trueup.report.format import UNKNOWN, capitalised, count
from trueup.report.pages import section
from trueup.report.pages.styles import Style
from trueup.results.audit import Audit

_VERDICTS = {
    "pass": "The run {run} passes.",
    "fail": "The run {run} fails.",
    "inconclusive": "It is not known whether the run {run} passes.",
    "not yet known": "It is not known how {run} differs from {against}.",
    "same": "The runs {run} and {against} cannot differ.",
    "neither": "Both {run} and {against} break a limit.",
    "depends on the cost": "Which of {run} and {against} is better depends on the price.",
}


@describes
def _audit(audit: Audit) -> Iterator[Block]:
    yield Title("trueup audit", audit.run)
    yield Lead(_sentence(audit))
    if audit.check:
        yield from (b for b in section(audit.check) if isinstance(b, Table | Note))
    elif audit.figures and (audit.about is None or audit.about.labels):
        yield Table([], [[capitalised(name), text] for name, text in _figures(audit)])
    yield from map(Note, audit.notes)
    if audit.stopped != "settled" and audit.labels_needed:
        yield Text(f"{capitalised(_left(audit))}.")
    yield Text("The report is in report.html. Next:" if audit.report else "Next:")
    yield Code(audit.next)


def _sentence(audit: Audit) -> str:
    labels = count(audit.labels, "label")
    if audit.stopped == "waiting":
        return f"The audit of {audit.run} needs more labels."
    if audit.verdict:
        said = _VERDICTS.get(audit.verdict, "The run {run} is {verdict} than {against}.")
        answer = said.format(
            run=audit.check.run if audit.check else audit.run,
            against=audit.against,
            verdict=audit.verdict,
        )
    elif audit.goal == "margin" and audit.stopped != "settled":
        answer = f"The margin is not reached on {audit.run}."
    else:
        answer = f"The run {audit.run} is measured."
    why = {
        "settled": f"That took {labels}.",
        "max_labels": f"The audit stopped at its limit of {labels}.",
        "out of reach": f"After {labels}, more are unlikely to settle it.",
    }
    early = audit.stopped == "out of reach" and not audit.labels
    return (
        f"{answer} {'It is out of reach, so no label was taken.' if early else why[audit.stopped]}"
    )


def progress(audit: Audit) -> str:
    """One line for each look."""
    figures = "; ".join(f"{name} {text}" for name, text in _figures(audit)) or "no figure yet"
    left = f". {capitalised(_left(audit))}" if audit.labels_needed else ""
    return f"{count(audit.labels, 'new label')}: {figures}{left}."


def _left(audit: Audit) -> str:
    time = f", or {count(max(round(audit.minutes), 1), 'minute')}," if audit.minutes else ""
    guess = audit.goal == "margin" and all(isnan(each.value) for each in audit.figures.values())
    about = "at a first guess," if guess else "about"
    return f"{about} {count(audit.labels_needed or 0, 'label')}{time} to go"


def _figures(audit: Audit) -> list[tuple[str, str]]:
    if audit.check:
        table = next(block for block in section(audit.check) if isinstance(block, Table))
        return [(row[0].text, row[2].text) for row in table.marks]
    return [(name, _text(figure, audit)) for name, figure in audit.figures.items()]


def _text(figure: FigureEstimate, audit: Audit) -> str:
    style, signed = Style.of("", figure, audit.unit or ""), audit.goal == "better"
    if not isnan(figure.value):
        return style.text(figure, signed=signed)
    return UNKNOWN if isnan(figure.low) else style.bounds(figure, signed=signed)
