"""What a file's own verdicts and labels mean in a question's answers: `C=yes`, `0.5..1=no`."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from statistics import fmean

from trueup.core.errors import InputError
from trueup.core.numbers import number
from trueup.core.questions import fold

MeaningsLike = Mapping[object, object] | Iterable[str]

HINT = "Or say what it means, as in --means C=yes, or --means 0.5..1=yes for a range of scores."

_ROUNDING = 1e-6  # of a range: a computed score can pass an end by this much
_RANGE = re.compile(r"(-?\d*\.?\d+)\.\.(-?\d*\.?\d+)")


class Meanings:
    """Values and ranges, each with its answer. A range holds both its ends; the first to fit wins.

    >>> means = Meanings(["C=yes", "0.5..1=yes", "0..0.5=no"])
    >>> means(" c"), means(0.5), means("0,25"), means("I"), means(None)
    ('yes', 'yes', 'no', 'I', None)
    """

    def __init__(self, given: MeaningsLike = (), *, scored: bool = False) -> None:
        self._scored = scored  # the answers are numbers on a scale
        self._values: dict[str | None, str] = {}
        self._ranges: list[tuple[float, float, str]] = []
        given = [given] if isinstance(given, str) else given
        pairs = given.items() if isinstance(given, Mapping) else map(_pair, given)
        for value, answer in ((str(v).strip(), str(a).strip()) for v, a in pairs):
            if not fold(value) or not fold(answer):
                raise InputError("--means takes VALUE=ANSWER, as in C=yes or 0.5..1=yes.")
            if ends := _RANGE.fullmatch(value):
                low, high = sorted(map(float, ends.groups()))
                self._ranges.append((low, high, answer))
            elif fold(self._values.setdefault(fold(value), answer)) != fold(answer):
                raise InputError(f"--means gives {value!r} two answers. Keep one.")

    def __bool__(self) -> bool:
        return bool(self._values or self._ranges)

    def __call__(self, value: object) -> object:
        """The answer that `value` means, or else `value` itself."""
        if isinstance(value, dict) and "value" in value:
            votes = value.get("votes")
            if self._scored and votes and all(isinstance(vote, int | float) for vote in votes):
                return fmean(votes)
            value = self._logged(value["value"], value.get("score"))
        if not self or (folded := fold(value)) is None:
            return value
        if folded in self._values:
            return self._values[folded]
        if self._ranges:
            with suppress(InputError):
                score = round(value if isinstance(value, float) else number(folded), 12)
                for room in (0, _ROUNDING):
                    for low, high, answer in self._ranges:
                        if low - room * (high - low) <= score <= high + room * (high - low):
                            return answer
        return value

    def _logged(self, value: object, score: object) -> object:
        """A log's `scores.NAME` may have a pass flag or a word, and the score behind it."""
        if value is None or score is None or not (self._ranges or self._scored):
            return value
        return value if isinstance(value, str) and fold(value) in self._values else score


def _pair(rule: str) -> tuple[str, str]:
    value, _, answer = rule.partition("=")
    return value, answer
