"""A judge's score: reading it from a reply, and its expected value from logprobs."""

import math
import re
from dataclasses import dataclass
from typing import Any

from trueup.core.scales import Scale, spell
from trueup.judges.probabilities import Tokens
from trueup.judges.verdict_text import Answer

_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
_MARKS = r"[\s\"'“”‘’`*\\\[\]]*"
_STATED = re.compile(
    rf"\b(?:answer|verdict|score)\W*(?::|is\b|should be\b){_MARKS}({_NUMBER})", re.I
)
_ENOUGH = 0.8  # of a token's probability must be on numbers in the range
_BEGUN = re.compile(r"([+-]?)(\d*)(?:\.(\d*))?")
_MOST_DIGITS = 12


@dataclass(frozen=True)
class ScoreReader:
    """The `verdict_text.Reader` of scores."""

    scale: Scale

    @property
    def not_allowed(self) -> str:
        return f"not one number from {self.scale}"

    def spelled(self, value: object) -> str | None:
        text = str(value[0] if isinstance(value, list) and len(value) == 1 else value)
        found = re.fullmatch(rf"{_MARKS}({_NUMBER})\.?{_MARKS}\.?", text)
        return spell(float(found[1])) if found else None

    def contradicted(self, said: dict[str, Any], before: str, after: str) -> bool:
        stated = map(self.scale.read, _STATED.findall(f"{before}\n{after}"))
        return bool({*stated} - {self.scale.read(self.spelled(said["answer"])), None})

    def read(self, said: dict[str, Any], probability: str, tokens: Tokens) -> Answer | None:
        if (score := self.scale.read(self.spelled(said["answer"]))) is None:
            return None
        return spell(expected(score, self.scale, tokens if probability == "logprobs" else ())), None


def expected(score: float, scale: Scale, tokens: Tokens) -> float:
    """The mean of the scores that the judge might have written, or else the one that it wrote.

    A rival token is only the start of a number. It counts as the nearest score that it can begin:
    beside 1.0, `0` is 0.9, and beside 95, `1` is 100.

    >>> tokens = [('{"answer":', {}), (" 3", {" 3": math.log(0.75), " 4": math.log(0.25)})]
    >>> expected(3, Scale(0, 4), [*tokens, ("}", {})])
    3.25
    """
    reply = "".join(token for token, _ in tokens)
    places = list(re.finditer(rf'"answer"\s*:\s*"?({_NUMBER})', reply))
    if not places or scale.read(places[-1][1]) != score:
        return score
    (start, end), position = places[-1].span(1), 0
    runs = (run for _, listed in tokens for other in listed for run in re.findall(r"\d+", other))
    widest = max(map(len, runs), default=1)
    # Rivals are taken to be as precise as the written score; on a short scale, to its tenths.
    decimals = len(places[-1][1].partition(".")[2])
    if scale.span < 2:
        decimals = max(decimals, math.ceil(1 - math.log10(scale.span)))
    mean, reach = 0.0, 1.0  # of the scores that part from the written one; the chance of none yet
    for token, alternatives in tokens:
        first, position = position, position + len(token)
        if position <= start or first >= end:
            continue
        lead, before = reply[first:start].lstrip(), reply[start:first]
        own = math.exp(min(alternatives[token], 0))
        others = []
        for other, logprob in alternatives.items():
            if other != token and other.lstrip().startswith(lead):
                begun = before + (other if before else other.lstrip()[len(lead) :].lstrip())
                value = _nearest(score, scale, _ranges(begun, 10**-decimals, widest))
                if value is not None:
                    others.append((value, math.exp(min(logprob, 0))))
        if (known := own + sum(chance for _, chance in others)) < _ENOUGH:
            return score
        mean += reach * sum(value * chance for value, chance in others) / known
        reach *= own / known
    return float(f"{mean + reach * score:.6g}")


def _ranges(begun: str, step: float, widest: int) -> list[tuple[float, float]]:
    """Where a number that starts as `begun` can lie. `widest` is the most digits in a token.

    Digits come one or three to a token, so those can also begin a number that is wider.

    >>> _ranges("20", 0.5, 2), _ranges("2}", 0.5, 2), _ranges("1", 1, 2)[:2]
    ([(20.0, 20.5)], [(2.0, 2.0)], [(1.0, 1.0), (100.0, 199.0)])
    """
    if begun == "-":
        return [(-math.inf, -step)]
    found = _BEGUN.match(begun)
    if not found or not (found[2] or found[3] is not None):
        return []
    sign, whole, fraction = found.groups()
    least = float(f"0{whole}.{fraction or 0}")
    if found.end() < len(begun) or (fraction and widest > 1):
        ranges = [(least, least)]
    elif fraction is not None:
        ranges = [(least, max(least, least + 10 ** -len(fraction) - step))]
    else:
        goes_on = least and (widest == 1 or len(whole) in (1, 3))
        more = [0, *range(max(1, widest + 1 - len(whole)), _MOST_DIGITS if goes_on else 0)]
        ranges = [(least * 10**n, (least + 1) * 10**n - step) for n in more]
    return [(-high, -low) for low, high in ranges] if sign == "-" else ranges


def _nearest(score: float, scale: Scale, ranges: list[tuple[float, float]]) -> float | None:
    nearest = (scale.read(min(max(score, low), high)) for low, high in ranges)
    return min((n for n in nearest if n is not None), key=lambda n: abs(n - score), default=None)
