"""What has been spent."""

from dataclasses import dataclass

from trueup.core.errors import InputError


@dataclass
class Meter:
    """In USD. Jobs that share a meter share its cap."""

    cap: float | None = None
    most: float = 0.0  # with each call whose price is not known at its worst
    paid: float | None = 0.0  # since the last reading; None once a reply had no price

    def __post_init__(self) -> None:
        if self.cap is not None and not self.cap >= 0:
            raise InputError(f"--max-spend is {self.cap}: give an amount in USD, 0 or more.")

    def read(self) -> float | None:
        """What was paid since the last reading."""
        paid, self.paid = self.paid, 0.0
        return paid
