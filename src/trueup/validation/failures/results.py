"""The figures of `failures`."""

from dataclasses import dataclass

from trueup.core.results import Estimate


@dataclass(frozen=True)
class Kind:
    """One kind of failure.

    Attributes:
        labels: of this kind.
        rate: of all items, corrected.
        cost_per_1000: None if it has no price.
        share: of the cost, at the high prices, or else of the failures.
    """

    name: str
    labels: int
    rate: Estimate
    cost_per_1000: Estimate | None
    share: Estimate


@dataclass(frozen=True)
class SegmentGap:
    """The items with one `value` in a `column`, against all other items.

    Attributes:
        here, elsewhere: the corrected error rate or, for a score, the mean. In `judge_worse`, the
            judge's error rate or mean error.
        raw_here, raw_elsewhere: what the judge says.
        labels_needed: further labels on the run that would settle a suspect; None if too many.
    """

    column: str
    value: str
    items: int
    labels: int
    here: Estimate
    elsewhere: Estimate
    raw_here: float
    raw_elsewhere: float
    labels_needed: int | None = None

    @property
    def name(self) -> str:
        return f"{self.column} = {self.value}"


@dataclass(frozen=True)
class Worsened:
    """A kind or a segment that the labels show to be worse than in the baseline.

    Attributes:
        on: "cost_per_1000", "rate" (of failures) or "mean".
        difference: `now` minus `before`.
    """

    name: str
    on: str
    before: Estimate
    now: Estimate
    difference: Estimate
