"""The order of runs whose names are dates or numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

from trueup.core.errors import InputError

_MONTHS = (
    *("jan(uary)?", "feb(ruary)?", "mar(ch)?", "apr(il)?", "may", "june?", "july?", "aug(ust)?"),
    *("sep(t|tember)?", "oct(ober)?", "nov(ember)?", "dec(ember)?"),
)
_MONTH = re.compile("|".join(_MONTHS))
# They belong to a date, but do not say which one it is.
_FILLER = re.compile(r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|st|nd|rd|th|[ap]m")
# 1.2.10 is no date, and 1.10 follows 1.9.
_VERSION = re.compile(r"(?!\d\d\.\d\d\.\d\d$)\d+(\.\d+)+\.\d\d?|[1-9]\d*\.[1-9]0")
_LAYOUTS = (("Ymd", "dmY", "mdY"), ("dmy", "mdy"), ("Ym", "mY"), ("my",), ("md", "dm"), ("m",))
_DIGITS = {"Y": r"(19|20)\d\d", "y": r"\d\d", "m": r"\d\d?", "d": r"\d\d?"}
_NO_YEAR = 2000  # it has February 29


def in_order(names: Sequence[str]) -> list[str]:
    """By date or number. Other names stay as they are given.

    >>> in_order(["week of Jan 5", "week of Dec 29"]), in_order(["v1.10", "v1.9"])
    (['week of Dec 29', 'week of Jan 5'], ['v1.9', 'v1.10'])
    """
    if not (versions := any(map(_VERSION.fullmatch, names))):
        for key in (float, _iso):
            with suppress(ValueError):
                return sorted(names, key=key)
    words = {tuple(part for part in _parts(name) if not _is_field(part)) for name in names}
    if len(words) > 1:
        return list(names)
    for layouts in () if versions else _LAYOUTS:
        if len(orders := {_by_date(names, layout, any(words)) for layout in layouts} - {()}) > 1:
            raise InputError(
                f"its dates, such as {names[0]!r}, have one order if the day comes first and "
                "another if the month does. Write them as 2026-03-16."
            )
        if orders:
            return list(orders.pop())
    return sorted(names, key=_numbers)


def _iso(name: str) -> datetime:
    at = datetime.fromisoformat(name)
    return at.replace(tzinfo=at.tzinfo or UTC)


def _parts(name: str) -> list[str]:
    parts = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    return [part for part in parts if not _FILLER.fullmatch(part)]


def _is_field(part: str) -> bool:
    return part.isdecimal() or bool(_MONTH.fullmatch(part))


def _numbers(name: str) -> list[int]:
    """As in "week 9", "v1.10" and "step 1,000". A year counts first, as in "Q4 2025"."""
    name = re.sub(r"(?<=\d),(?=\d{3}\b)", "", name)
    return [*map(int, re.findall(r"(?:\b20|(?<='))\d\d$", name) + re.findall(r"\d+", name))]


def _by_date(names: Sequence[str], layout: str, worded: bool) -> tuple[str, ...]:
    """Empty unless every name begins with a date in this layout."""
    try:
        dates = {name: _date(name, layout, worded) for name in names}
    except ValueError:
        return ()
    found = sorted(names, key=dates.__getitem__)
    gaps: list[float] = [(dates[later][0] - dates[name][0]).days for name, later in pairwise(found)]
    if "y" in layout and max(gaps, default=0) > (1000 if "d" in layout else 100):
        return ()  # "Mar 9 - 15" and "Mar 23" have no year
    if "y" in layout.lower():
        return tuple(found)
    # Without a year, January may follow December. The file's order says so, or the longest gap.
    starts = [found[start:] + found[:start] for start in range(len(found))]
    given = [own for own in (list(names), list(names)[::-1]) if own in starts and len(own) > 3]
    gaps.insert(0, 1.5 * (366 - sum(gaps)))
    return tuple(given[0] if given else starts[gaps.index(max(gaps))])


def _date(name: str, layout: str, worded: bool) -> tuple[datetime, list[int]]:
    """The date that the name begins with, and its further numbers, such as the time."""
    fields = list(filter(_is_field, _parts(name)))
    given = dict(zip(layout, fields[: len(layout)], strict=True))
    rest = [int(part) for part in fields[len(layout) :] if part.isdecimal()]
    if not all(map(str.isdecimal, fields)):
        named = [bool(re.fullmatch(month, given["m"])) for month in _MONTHS]
        given["m"] = str(named.index(True) + 1)
    elif "Y" not in layout and (len(layout) < 3 or "." in name) and (worded or rest):
        raise ValueError("a version, such as v1.10")
    elif layout == "my":
        raise ValueError("03/12 is taken to have no year")
    if not all(re.fullmatch(_DIGITS[kind], part) for kind, part in given.items()):
        raise ValueError("another layout")
    if rest and (half := re.search(r"\d\s*([ap])m\b", name.casefold())):
        rest[0] = rest[0] % 12 + 12 * (half[1] == "p")
    year = int(given.get("Y") or _NO_YEAR + int(given.get("y", 0)))
    return datetime(year, int(given["m"]), int(given.get("d", 1))), rest
