"""Figures and lists as people read them.

Rounding follows the interval's width, and gives way wherever it would show a false 0 or 100%, or
make two different figures look alike.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

from trueup.core.results import Estimate
from trueup.report.renderers.controls import visible

UNKNOWN = "not known"
_SIGNS = {"USD": "$", "$": "$", "EUR": "€", "€": "€", "GBP": "£", "£": "£"}
_NOISE = 1e-9  # what is smaller than this comes from floating point


def percent(share: float | Estimate, *, apart: Iterable[float] = ()) -> str:
    """A share. It never rounds onto one of `apart`, such as a threshold, unless it equals it.

    >>> percent(Estimate(0.171, 0.138, 0.212)), percent(0.0004), percent(0.0104, apart=[0.01])
    ('17% (14-21%)', '0.04%', '1.04%')
    """
    return _shares(share, apart, "%", signed=False)


def points(difference: float | Estimate, *, apart: Iterable[float] = ()) -> str:
    """A difference between two shares.

    >>> points(Estimate(0.021, -0.004, 0.043))
    '+2.1 points (-0.4 to +4.3)'
    """
    value, bracket, ends = _shares(difference, apart, "", signed=True).partition(" (")
    return f"{value}{'' if value == UNKNOWN else ' points'}{bracket}{ends}"


def money(
    amount: float | Estimate,
    unit: str = "USD",
    *,
    signed: bool = False,
    exact: bool = False,
    apart: Iterable[float] = (),
) -> str:
    """An amount. A plain number, or an `exact` Estimate's value, keeps every whole unit.

    >>> money(Estimate(209_214.7, 150_318, 289_770)), money(1_001_000), money(1.72, "hours")
    ('$209,000 ($150,000-290,000)', '$1,001,000', '1.72 hours')
    """
    figures, others = _figures(amount), [0.0, *apart]
    places = [max(0, _places(x, 3)) for x in figures]
    if isinstance(amount, Estimate) and (width := amount.high - amount.low) > _NOISE:
        ends = [max(_places(width, 2), _places(x, 2)) for x in figures[1:]]
        thousands = min(_places(width, 3), -3)  # so that $1,001,000 is not cut to a million
        rough = max(
            _places(width, 2),
            _places(figures[0], 2 if 10 <= abs(figures[0]) < 100 else 3),
            thousands,
        )
        places = [places[0] if exact else rough, *ends]
    sign = _SIGNS.get(unit.upper(), "")
    texts = [_cents(text) for text in _digits(figures, places, others, signed)]
    value, bracket, interval = _joined(figures, texts, sign, "").partition(" (")
    return f"{value if value == UNKNOWN else _with_unit(value, unit)}{bracket}{interval}"


def money_span(amount: Estimate, unit: str) -> str:
    """An interval that has no single value, as under a contested range.

    >>> money_span(Estimate(float("nan"), 150_318, 289_770), "USD")
    '$150,000-290,000'
    """
    ends = money(replace(amount, value=math.nan), unit).removeprefix(UNKNOWN).strip(" ()")
    return _with_unit(ends, unit) if ends else UNKNOWN


def price(amount: float, unit: str) -> str:
    """An amount that someone typed, to its last digit.

    >>> price(1200.5, "USD"), price(0.125, "hours")
    ('$1,200.50', '0.125 hours')
    """
    return _with_unit(_SIGNS.get(unit.upper(), "") + _cents(f"{amount:,.6f}"), unit)


def number(
    figure: float | Estimate, places: int = 2, *, signed: bool = False, apart: Iterable[float] = ()
) -> str:
    """A plain figure, such as kappa.

    >>> number(Estimate(0.614, 0.48, 0.731)), number(1234.4, 0)
    ('0.61 (0.48-0.73)', '1,234')
    """
    figures = _figures(figure)
    if math.isnan(figures[0]):
        return UNKNOWN
    texts = _digits(figures, [places] * len(figures), [0.0, *apart], signed)
    return _joined(figures, texts, "", "")


def count(n: float, noun: str, plural: str = "") -> str:
    """
    >>> count(1, "label"), count(1490, "item")
    ('1 label', '1,490 items')
    """
    return f"{n:,.0f} {noun if round(n) == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], joint: str = "and") -> str:
    """
    >>> listed("abc"), listed("ab", "or")
    ('a, b and c', 'a or b')
    """
    *first, last = list(names) or [""]
    return f"{', '.join(first)} {joint} {last}" if first else last


def quoted(answers: Iterable[str], joint: str = "or") -> str:
    """
    >>> print(quoted(["4", "5"]))
    "4" or "5"
    """
    return listed((f'"{answer}"' for answer in answers), joint)


def clipped(text: str, most: int) -> str:
    """One line of at most `most` characters."""
    line = " ".join(visible(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _shares(share: float | Estimate, apart: Iterable[float], after: str, *, signed: bool) -> str:
    figures = [100 * x for x in _figures(share)]
    if isinstance(share, Estimate):
        if math.isnan(share.value) and share.low <= 0 and share.high >= 1:
            return UNKNOWN
        narrow, small = share.high - share.low < 0.05, abs(share.value) < 0.095
    else:
        narrow, small = abs(share) > 0.99, True
    places = [int(narrow or (small and abs(x) < 9.5)) for x in figures]
    others = [0.0, 100.0, *(100 * x for x in apart)]
    texts = _digits(figures, places, others, signed)
    if len(texts) == 1:
        texts = [texts[0].removesuffix(".0")]
    return _joined(figures, texts, "", after)


def _figures(figure: float | Estimate) -> list[float]:
    given = [figure.value, figure.low, figure.high] if isinstance(figure, Estimate) else [figure]
    return [0.0 if abs(x) < _NOISE else float(x) for x in given]


def _places(x: float, digits: int) -> int:
    """The decimal places, negative for tens and up, that show `digits` digits of `x`."""
    return digits - 1 - math.floor(math.log10(abs(x))) if x and math.isfinite(x) else -15


def _digits(
    figures: list[float], places: list[int], others: list[float], signed: bool
) -> list[str]:
    def blurs(x: float, p: int) -> bool:
        return any(abs(x - o) > _NOISE and round(x, p) == round(o, p) for o in others)

    def muddled() -> bool:
        pairs = combinations(zip(figures, map(round, figures, places), strict=True), 2)
        return any(_order(x, y) != _order(a, b) for (x, a), (y, b) in pairs)

    while muddled() and min(places) < 9:
        places = [max(p, min(places) + 1) for p in places]
    texts = []
    for x, p in zip(figures, places, strict=True):
        while blurs(x, p):
            p += 1
        texts.append(f"{round(x, p):{'+' if signed else ''},.{max(p, 0)}f}" if x else "0")
    return texts


def _with_unit(text: str, unit: str) -> str:
    """A unit that has no sign goes after the figure."""
    return text if unit.upper() in _SIGNS else f"{text} {unit}".rstrip()


def _order(x: float, y: float) -> int:
    return (x - y > _NOISE) - (y - x > _NOISE)


def _cents(text: str) -> str:
    """Amounts have no decimals, or at least two."""
    whole, _, fraction = text.partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}" if fraction.strip("0") else whole


def _joined(figures: list[float], texts: list[str], before: str, after: str) -> str:
    def dressed(text: str) -> str:
        digits = text.lstrip("+-")
        return text.removesuffix(digits) + before + digits

    value = dressed(texts[0]) + after if math.isfinite(figures[0]) else UNKNOWN
    if len(figures) == 1 or figures[0] == figures[1] == figures[2]:
        return value
    (low, high), (low_text, high_text) = figures[1:], texts[1:]
    if math.isfinite(low) and math.isfinite(high):
        if low_text[0] in "+-" or high_text[0] in "+-":
            return f"{value} ({dressed(low_text)} to {dressed(high_text)}{after})"
        return f"{value} ({dressed(low_text)}-{high_text}{after})"
    if math.isfinite(low):
        return f"{value} ({dressed(low_text)}{after} or more)"
    return f"{value} ({dressed(high_text)}{after} or less)" if math.isfinite(high) else value
