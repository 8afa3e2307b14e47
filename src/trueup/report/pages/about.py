"""What every page of a study says of its source, and what it calls a question's rate."""

from collections.abc import Sequence
from dataclasses import replace

from trueup.core.results import About, QuestionWording
from trueup.report.blocks import Block, Lead, Note, Tiles, Title
from trueup.report.format import count, listed, quoted

_MOST_RUNS = 8  # that are named one by one


def with_about(blocks: Sequence[Block], about: About) -> list[Block]:
    """The title names the study, questions, runs and date. Simulated labels get a note."""
    title, *rest = blocks
    if not isinstance(title, Title):
        title, rest = Title(about.study, detail=True), list(blocks)
    lines = [
        f"Question {name}: {question.ask}"
        for name, question in about.questions.items()
        if question.ask != title.text
    ]
    lines.append(source_line(about))
    if about.simulated:
        after_lead = int(bool(rest) and isinstance(rest[0], Lead | Tiles))
        rest.insert(after_lead, Note(_simulated(about)))
    return [replace(title, about=lines), *rest]


def source_line(about: About) -> str:
    return " · ".join([f"Study {about.study}", *_runs(about.runs), about.date, _labels(about)])


def wording_of(about: About | None, question: str | None = None) -> QuestionWording:
    """That of the named question, or else of the only one. It is empty outside a study."""
    found = [
        w for name, w in (about.questions if about else {}).items() if question in (None, name)
    ]
    return found[0] if len(found) == 1 else QuestionWording()


def rate_name(positive: Sequence[str], wording: QuestionWording) -> str:
    """What a heading calls the rate.

    >>> print(rate_name(["yes"], QuestionWording()))
    Rate of "yes"
    >>> print(rate_name(["yes"], QuestionWording(figure="over-refusal rate")))
    Over-refusal rate
    """
    name = wording.figure or f"rate of {quoted(positive)}"
    return name[0].upper() + name[1:]


def _runs(runs: Sequence[str]) -> list[str]:
    if len(runs) > _MOST_RUNS:
        return [f"{len(runs):,} runs, from {runs[0]} to {runs[-1]}"]
    return [f"{'runs' if runs[1:] else 'run'} {listed(runs)}"] if runs else []


def _labels(about: About) -> str:
    if not about.labels:
        return "no labels"
    simulated = {0: "none", about.labels: "all"}.get(about.simulated, f"{about.simulated:,}")
    return f"{count(about.labels, 'label')}, {simulated} simulated"


def _simulated(about: About) -> str:
    if about.simulated == about.labels:
        return "The labels are simulated: no person made them."
    verb = "is" if about.simulated == 1 else "are"
    return f"{about.simulated:,} of the {about.labels:,} labels {verb} simulated."
