"""What `audit` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from trueup.core.results import FigureEstimate, Rendered

if TYPE_CHECKING:
    from trueup.results.check import Check
    from trueup.results.report import Report
    from trueup.validation.compare.runs import Comparison

Stop = Literal["settled", "out of reach", "max_labels", "waiting"]


@dataclass(frozen=True)
class Audit(Rendered):
    """The result of `audit`.

    Attributes:
        goal: "gates", "better", "margin" or "labels".
        stopped: "settled", "out of reach", "max_labels", or "waiting" for a sheet.
        verdict: that of `check` for gates, and one of `compare` for "better". Else None.
        labels: the answers that this audit has taken, in all its calls, with second opinions.
        labels_needed: further ones, if they are likely to settle it.
        minutes: that those would take.
        figures: those that the goal is about, by their names in a sentence. For "better" they are
            differences, whose intervals allow for looking many times. `check` has those of gates.
        against: the other run.
        unit: of the costs.
        check, comparison, report: those commands' results at the end.
        next: the command to run next.
        exit_code: that of `check` for gates; else 3 if the goal was missed.
    """

    run: str
    goal: str
    stopped: Stop
    verdict: str | None = None
    labels: int = 0
    labels_needed: int | None = None
    minutes: float | None = None
    figures: dict[str, FigureEstimate] = field(default_factory=dict)
    against: str | None = None
    unit: str | None = None
    check: Check | None = None
    comparison: Comparison | None = field(default=None, repr=False)
    report: Report | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    next: str = ""
    exit_code: int = 0
