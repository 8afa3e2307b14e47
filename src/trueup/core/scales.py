"""The range of a numeric score, and the one rule by which text is read as a score."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import NamedTuple, Self
from unicodedata import normalize

from trueup.core.errors import InputError

_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_ROUNDING = 1e-6  # of the range: an average of scores can pass an end by this much
_LARGEST = 1e12


class Scale(NamedTuple):
    """A score is any number from `low` to `high`."""

    low: float
    high: float

    @classmethod
    def of(cls, given: object) -> Self:
        ends = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
        numbers = [float(e) for e in ends if isinstance(e, Real) and not isinstance(e, bool)]
        if (
            len(numbers) != 2
            or len(ends) != 2
            or not -_LARGEST < numbers[0] < numbers[1] < _LARGEST
        ):
            raise InputError(
                f"`scale` is {given!r}. Give the lowest score and then the highest, such as [0, 4]."
            )
        return cls(*numbers)

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def limits(self) -> tuple[float, float]:
        """The ends, with room for rounding."""
        return self.low - _ROUNDING * self.span, self.high + _ROUNDING * self.span

    @property
    def far(self) -> float:
        """Two scores disagree if they are at least this far apart."""
        return self.span / 4

    def gap(self, one: object, other: object) -> float | None:
        """How far apart two scores are, if both are scores."""
        a, b = self.read(one), self.read(other)
        return None if a is None or b is None else round(abs(a - b), 9)

    def __str__(self) -> str:
        return f"{spell(self.low)} to {spell(self.high)}"

    def read(self, value: object) -> float | None:
        """The score, or None for anything but one plain number in the range.

        >>> [Scale(0, 4).read(x) for x in (3, " 2,5 ", 5, True, "50%", "3 or 4")]
        [3.0, 2.5, None, None, None, None]
        """
        text = normalize("NFKC", str(value)).strip().replace("−", "-")
        if not _NUMBER.fullmatch(text):
            return None
        least, most = self.limits
        if _THOUSANDS.fullmatch(text) and least <= float(text.replace(",", "")) <= most:
            return None  # the comma may mark thousands or decimals
        score = float(text.replace(",", "."))
        return float(min(max(score, self.low), self.high)) if least <= score <= most else None


def spell(score: float) -> str:
    """A score as it is stored.

    >>> spell(3.0), spell(8 / 3), spell(-0.0)
    ('3', '2.666666667', '0')
    """
    return f"{score + 0.0:.10g}"


def numeric_answers(answers: Iterable[str]) -> list[float] | None:
    """The answers as numbers, if they have a mean. That of 0 and 1 is only the rate again."""
    numbers = [Scale(-_LARGEST, _LARGEST).read(answer) for answer in answers]
    found = [number for number in numbers if number is not None]
    return (
        found
        if len(found) == len(numbers) and len(set(found)) > 1 and set(found) != {0, 1}
        else None
    )
