"""The fields that comparisons, ranks and history share. A figure with no field is in `figures`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from trueup.core.results import Estimate, FigureEstimate
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.figures import Figure


@dataclass(frozen=True, kw_only=True)
class Corrected:
    """A figure that the question does not have is None.

    Attributes:
        rate: a run's positives, or a decision column's mistakes.
        mean: for a score, or answers that are numbers.
        cost_per_1000: under a range it has no value, and spans both ends.
        figures: by name, the corrected figures that have no field of their own.
    """

    rate: Estimate | None = None
    mean: Estimate | None = None
    cost_per_1000: Estimate | None = None
    figures: dict[str, FigureEstimate] = field(default_factory=dict)

    @property
    def points(self) -> Estimate | None:
        return self.figures.get("points")

    def estimate(self, name: str) -> Estimate | None:
        """Any figure, by its name."""
        return self.figures.get(name) or getattr(self, name, None)

    @classmethod
    def holds(cls, figure: Figure) -> bool:
        return figure.of != "judge" or figure.name in cls.__dataclass_fields__

    @classmethod
    def is_further(cls, figure: Figure) -> bool:
        return figure.of != "judge" and figure.name not in cls.__dataclass_fields__

    @classmethod
    def filled(cls, found: Mapping[Figure, Estimate], analysis: Analysis) -> dict[str, Any]:
        """These estimates, as keywords of the class."""
        own = cls.__dataclass_fields__
        further = {f.name: f.described(e, analysis) for f, e in found.items() if f.name not in own}
        return {f.name: e for f, e in found.items() if f.name in own} | {"figures": further}


@dataclass(frozen=True, kw_only=True)
class Measured(Corrected):
    """The corrected figures, and the judge's.

    Attributes:
        raw_rate, raw_mean, raw_points: what the judge says.
        tpr, tnr: the judge against truth.
        bias, mean_error, correlation: the same for a score.
    """

    raw_rate: Estimate | None = None
    tpr: Estimate | None = None
    tnr: Estimate | None = None
    raw_mean: Estimate | None = None
    raw_points: Estimate | None = None
    bias: Estimate | None = None
    mean_error: Estimate | None = None
    correlation: Estimate | None = None
