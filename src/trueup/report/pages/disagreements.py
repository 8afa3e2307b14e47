"""The judge's mistakes, for the one who tunes it."""

from collections.abc import Iterator
from dataclasses import dataclass

from trueup.core.results import Rendered
from trueup.report.blocks import Block, Heading, Lead, Text, Title, describes
from trueup.report.format import count
from trueup.report.pages.mistakes import Mistake, mistakes


@dataclass(frozen=True)
class Disagreed:
    judge: str
    fingerprint: str
    unit: str
    compared: int  # labels that have a verdict beside them
    mistakes: tuple[Mistake, ...]  # costliest first


@dataclass(frozen=True)
class Disagreements(Rendered):
    run: str
    with_test: bool
    questions: dict[str, Disagreed]


@describes
def _disagreements(found: Disagreements) -> Iterator[Block]:
    yield Title("Where judge and truth differ", f"run {found.run}", detail=True)
    among = "" if found.with_test else "train or dev "
    for question, each in found.questions.items():
        if len(found.questions) > 1:
            yield Heading(question)
        if not each.compared:
            yield Lead(f"No {among}label has a verdict beside it yet. See `trueup status`.")
            continue
        yield Lead(
            f"The judge {each.judge} ({each.fingerprint[:8]}) makes "
            f"{count(len(each.mistakes), 'mistake')} on {count(each.compared, f'{among}label')}."
        )
        yield from mistakes(each.mistakes, each.unit)
    if any(each.mistakes for each in found.questions.values()):
        yield Text(
            "Where the judge is wrong, edit its prompt and run `trueup judge --labelled`. "
            "Where the label is, run `trueup review ID`.",
            "muted",
        )
