"""Figures and lists as people read them.

Rounding follows the interval's width. More digits are shown wherever rounding would give a false 0
or 100%, or make two different figures look the same.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations, takewhile
from typing import Self

from trueup.core.results import Estimate, FigureEstimate, Unit
from trueup.core.scales import Scale
from trueup.report.renderers.controls import visible

UNKNOWN = "not known"
_SIGNS = {"USD": "$", "$": "$", "EUR": "€", "€": "€", "GBP": "£", "£": "£"}
_NOISE = 1e-9  # what is smaller than this comes from floating point


class Formatted(str):
    """A figure as text, whose value and interval can also be used apart.

    >>> text = percent(Estimate(0.171, 0.138, 0.212))
    >>> text, text.value, text.interval
    ('17% (14-21%)', '17%', '(14-21%)')
    """

    value: str
    interval: str  # in brackets; empty where there is none

    def __new__(cls, value: str, interval: str = "") -> Self:
        made = super().__new__(cls, f"{value} {interval}".rstrip())
        made.value, made.interval = value, interval
        return made


def percent(share: float | Estimate, *, apart: Iterable[float] = ()) -> Formatted:
    """A share. It never rounds onto one of `apart`, such as a threshold, unless it equals it.

    >>> percent(Estimate(0.171, 0.138, 0.212)), percent(0.0004), percent(0.0104, apart=[0.01])
    ('17% (14-21%)', '0.04%', '1.04%')
    """
    return _shares(share, apart, "%", signed=False)


def points(
    difference: float | Estimate, *, apart: Iterable[float] = (), unit: str = "points"
) -> Formatted:
    """A difference between two shares.

    >>> points(Estimate(0.021, -0.004, 0.043))
    '+2.1 points (-0.4 to +4.3)'
    """
    return _in_unit(_shares(difference, apart, "", signed=True), unit)


def money(
    amount: float | Estimate,
    unit: str = "USD",
    *,
    signed: bool = False,
    exact: bool = False,
    apart: Iterable[float] = (),
) -> Formatted:
    """An amount. A plain number, or an `exact` Estimate's value, keeps every whole unit.

    >>> money(Estimate(209_214.7, 150_318, 289_770)), money(1_001_000), money(1.72, "hours")
    ('$209,000 ($150,000-290,000)', '$1,001,000', '1.72 hours')
    """
    texts = _amounts(amount, exact, apart, signed)
    return _in_unit(_joined(_figures(amount), texts, _sign(unit), ""), unit)


def money_span(amount: Estimate, unit: str, *, signed: bool = False) -> str:
    """Bounds that cover a price range as well as an interval, and so have no single value.

    >>> money_span(Estimate(float("nan"), 150_318, 289_770), "USD")
    'between $150,000 and $290,000'
    """
    _, low, high = (_prefixed(text, _sign(unit)) for text in _amounts(amount, False, (), signed))
    match math.isfinite(amount.low), math.isfinite(amount.high):
        case True, True:
            return _with_unit(low if low == high else f"between {low} and {high}", unit)
        case True, False:
            return _with_unit(f"at least {low}", unit)
        case False, True:
            return _with_unit(f"at most {high}", unit)
    return UNKNOWN


def money_or_span(amount: Estimate, unit: str, *, signed: bool = False) -> str:
    """An amount with its interval or, where a price is a range, its bounds."""
    return (money_span if math.isnan(amount.value) else money)(amount, unit, signed=signed)


def at_each_price(
    amounts: Sequence[str], names: Sequence[str] = ("low price", "high price")
) -> str:
    r"""An amount at the two ends of a price range, on a line each. Equal amounts are given once.

    >>> at_each_price(["$5", "$9"]), at_each_price(["$5", "$5"])
    ('low price: $5\nhigh price: $9', '$5')
    """
    if len(set(amounts)) < 2:
        return amounts[0] if amounts else ""
    return "\n".join(f"{name}: {amount}" for name, amount in zip(names, amounts, strict=True))


def price(amount: float, unit: str) -> str:
    """An amount that someone typed, to its last digit.

    >>> price(1200.5, "USD"), price(0.125, "hours")
    ('$1,200.50', '0.125 hours')
    """
    return _with_unit(_sign(unit) + _cents(f"{amount:,.6f}"), unit)


def number(
    figure: float | Estimate, places: int = 2, *, signed: bool = False, apart: Iterable[float] = ()
) -> Formatted:
    """A plain figure, such as kappa.

    >>> number(Estimate(0.614, 0.48, 0.731)), number(1234.4, 0)
    ('0.61 (0.48-0.73)', '1,234')
    """
    figures = _figures(figure)
    if math.isnan(figures[0]):
        return Formatted(UNKNOWN)
    texts = _digits(figures, [places] * len(figures), [0.0, *apart], signed)
    return _joined(figures, texts, "", "")


def score(
    figure: float | Estimate, scale: Scale, *, signed: bool = False, apart: Iterable[float] = ()
) -> Formatted:
    """A mean score, or a difference of two, with the digits that its scale calls for.

    >>> score(Estimate(2.714, 2.5, 2.93), Scale(0, 4)), score(71.44, Scale(0, 100))
    ('2.71 (2.50-2.93)', '71.4')
    """
    places = max(_places(scale.span * 0.999, 3), 0)
    return number(figure, places, signed=signed, apart=[*apart, *(() if signed else scale)])


def formatted(figure: FigureEstimate, *, signed: bool = False) -> Formatted:
    """Any figure but a cost, by its unit. `signed` is for a difference.

    >>> formatted(FigureEstimate(0.171, 0.138, 0.212, "rate", "share"))
    '17% (14-21%)'
    """
    return in_unit(figure, figure.unit, figure.scale, signed=signed)


def in_unit(
    figure: float | Estimate,
    unit: Unit,
    scale: Scale | None,
    *,
    signed: bool,
    apart: Iterable[float] = (),
) -> Formatted:
    if unit == "share":
        return (points if signed else percent)(figure, apart=apart)
    if unit == "score" and scale:
        return score(figure, scale, signed=signed, apart=apart)
    return (rating if unit == "rating" else number)(figure, signed=signed, apart=apart)


def rating(
    figure: float | Estimate, *, signed: bool = False, apart: Iterable[float] = ()
) -> Formatted:
    """The engine follows a bound for 4,000 points. One that went so far is no bound.

    >>> rating(Estimate(1255.2, 1133, 5255.2))
    '1,255 (1,133 or more)'
    """
    if isinstance(figure, Estimate):
        low = figure.low if figure.value - figure.low < 3999 else -math.inf
        high = figure.high if figure.high - figure.value < 3999 else math.inf
        figure = Estimate(figure.value, low, high)
    return number(figure, 0, signed=signed, apart=apart)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def score_span(difference: Estimate, scale: Scale) -> str:
    """A difference of which only the bounds are known."""
    return " to ".join(score(end, scale, signed=True) for end in (difference.low, difference.high))


def far_off(far: float) -> str:
    return (
        f"A score counts as a mistake if it is {far:g} or more from the truth, a quarter of the "
        "scale. The furthest come first."
    )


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
    line = _one_line(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"


def short_name(name: str, most: int) -> str:
    """A name or id of at most `most` characters. It keeps its end, where names tend to differ.

    >>> short_name("support-agent-2026-week-41", 16)
    'suppo…26-week-41'
    """
    return _without_middle(_one_line(name), most // 3, most)


def short_names(names: Sequence[str], most: int) -> list[str]:
    """Names that are shown together. They stay different, even if that takes more than `most`.

    >>> short_names(["support-agent-v1-on-all-tickets", "support-agent-v2-on-all-tickets"], 12)
    ['…gent-v1-on…', '…gent-v2-on…']
    """
    lines = [_one_line(name) for name in names]
    same = sum(1 for _ in takewhile(lambda at: len(set(at)) == 1, zip(*lines, strict=False)))
    start = max(same - most // 2, 0)
    heads = (most // 3, 0) if most >= 16 else (0,)  # a very short start tells nothing
    ways = [[_without_middle(line, head, most) for line in lines] for head in heads]
    ways.append([clipped(f"…{line[start:]}" if start else line, most) for line in lines])
    return next((way for way in ways if len(set(way)) == len(set(lines))), lines)


def _one_line(text: str) -> str:
    return " ".join(visible(text).split())


def _without_middle(line: str, head: int, most: int) -> str:
    return line if len(line) <= most else f"{line[:head]}…{line[head + 1 - most :]}"


def _amounts(
    amount: float | Estimate, exact: bool, apart: Iterable[float], signed: bool
) -> list[str]:
    figures = _figures(amount)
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
    return [_cents(text) for text in _digits(figures, places, [0.0, *apart], signed)]


def _shares(
    share: float | Estimate, apart: Iterable[float], after: str, *, signed: bool
) -> Formatted:
    figures = [100 * x for x in _figures(share)]
    if isinstance(share, Estimate):
        if math.isnan(share.value) and share.low <= 0 and share.high >= 1:
            return Formatted(UNKNOWN)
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
    def rounds_onto_another(x: float, p: int) -> bool:
        return any(abs(x - o) > _NOISE and round(x, p) == round(o, p) for o in others)

    def kept_apart(x: float, p: int) -> int:
        while rounds_onto_another(x, p):
            p += 1
        return p

    def out_of_order() -> bool:
        rounded = map(round, figures, map(kept_apart, figures, places))
        pairs = combinations(zip(figures, rounded, strict=True), 2)
        return any(_order(x, y) != _order(a, b) for (x, a), (y, b) in pairs)

    while out_of_order() and min(places) < 9:
        places = [max(p, min(places) + 1) for p in places]
    return [
        f"{round(x, p):{'+' if signed else ''},.{max(p, 0)}f}" if x else "0"
        for x, p in zip(figures, map(kept_apart, figures, places), strict=True)
    ]


def _sign(unit: str) -> str:
    return _SIGNS.get(unit.upper(), "")


def _in_unit(text: Formatted, unit: str) -> Formatted:
    return text if text.value == UNKNOWN else Formatted(_with_unit(text.value, unit), text.interval)


def _with_unit(text: str, unit: str) -> str:
    """A unit that has no sign goes after the figure."""
    return text if unit.upper() in _SIGNS else f"{text} {unit}".rstrip()


def _order(x: float, y: float) -> int:
    return (x - y > _NOISE) - (y - x > _NOISE)


def _cents(text: str) -> str:
    """Amounts have no decimals, or at least two."""
    whole, _, fraction = text.partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}" if fraction.strip("0") else whole


def _prefixed(text: str, before: str) -> str:
    """A currency sign goes after a plus or minus."""
    digits = text.lstrip("+-")
    return text.removesuffix(digits) + before + digits


def _joined(figures: list[float], texts: list[str], before: str, after: str) -> Formatted:
    value = _prefixed(texts[0], before) + after if math.isfinite(figures[0]) else UNKNOWN
    if len(figures) == 1 or figures[0] == figures[1] == figures[2]:
        return Formatted(value)
    low, high = (_prefixed(text, before) for text in texts[1:])
    match math.isfinite(figures[1]), math.isfinite(figures[2]):
        case True, True if low[0] in "+-" or high[0] in "+-":
            return Formatted(value, f"({low} to {high}{after})")
        case True, True:
            return Formatted(value, f"({low}-{texts[2]}{after})")
        case True, False:
            return Formatted(value, f"({low}{after} or more)")
        case False, True:
            return Formatted(value, f"({high}{after} or less)")
    return Formatted(value)
