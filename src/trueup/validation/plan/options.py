"""What a plan is asked for and what it may assume, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite
from numbers import Integral, Real

from trueup.core.errors import InputError
from trueup.validation.plan.simulation import Assumed
from trueup.validation.table.columns import listed


@dataclass(frozen=True)
class PlanOptions:
    """The keywords of `trueup.plan` and `Study.plan`."""

    margin: float | None = None
    cost_margin: float | None = None
    labels: Sequence[int] = ()
    seconds: float | None = None
    tpr: float | None = None
    tnr: float | None = None
    skips: float = 0.0
    budget: float | None = None
    label_price: float | None = None
    aim: str = "both"
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", listed(self.labels))
        _check("tpr", self.tpr, 1, "Write 90% as 0.9.")
        _check("tnr", self.tnr, 1, "Write 90% as 0.9.")
        _check("skips", self.skips or None, 1 - 1e-9, "Write 90% as 0.9.")
        _check("margin", self.margin, inf, "Write ±2 points as 0.02.")
        _check("cost_margin", self.cost_margin, inf, "Give an amount above 0.")
        _check("budget", self.budget, inf, "Give an amount in USD, above 0.")
        _check("label_price", self.label_price, inf, "Give what one label costs, in USD.")
        if (self.budget is None) != (self.label_price is None):
            raise InputError("give `budget` (--budget) and `label_price` (--label-price) together.")
        _check("seconds", self.seconds, inf, "Give the time that one label takes.")
        for count in self.labels:
            if not isinstance(count, Integral) or count < 1:
                raise InputError(f"labels is {count!r}. Give a whole number, 1 or more.")

    def hours(self, labels: int | None) -> float | None:
        return None if labels is None or self.seconds is None else labels * self.seconds / 3600

    @property
    def assumed(self) -> Assumed:
        return Assumed(self.tpr, self.tnr, self.skips)


def _check(name: str, value: object, most: float, fix: str) -> None:
    if value is None:
        return
    if not (isinstance(value, Real) and isfinite(value) and 0 < float(value) <= most):
        raise InputError(f"{name} is {value!r}. {fix}")
