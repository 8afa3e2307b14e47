"""From a public function's keywords, or the command line's options, to an analysis's options."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any, TypeVar

T = TypeVar("T")


def accepted(function: Callable[..., object], given: Mapping[str, Any]) -> dict[str, Any]:
    """The values whose names are parameters of the function or class."""
    names = signature(function).parameters
    return {name: value for name, value in given.items() if name in names}


def build(kind: Callable[..., T], given: Mapping[str, Any], /, **changes: Any) -> T:
    """Call `kind` with the values that are named like its parameters. Functions pass `locals()`.

    >>> from fractions import Fraction
    >>> build(Fraction, {"numerator": 1, "seed": 0}, denominator=3)
    Fraction(1, 3)
    """
    return kind(**accepted(kind, given) | changes)
