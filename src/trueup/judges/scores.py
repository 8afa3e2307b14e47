"""A judge's score: reading it from a reply, and its expected value from logprobs."""

import math
import re
from collections.abc import Mapping

from trueup.core.scales import Scale, spell
from trueup.judges.probabilities import Tokens

_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
_MARKS = r"[\s\"'“”‘’`*\\\[\]]*"
_GIVEN = re.compile(rf"answer{_MARKS}:{_MARKS}({_NUMBER}){_MARKS}(?:\}}|,{_MARKS}[a-z}}]|\Z)", re.I)
_STATED = re.compile(
    rf"\b(?:answer|verdict|score)\W*(?::|is\b|should be\b){_MARKS}({_NUMBER})", re.I
)
_ENOUGH = 0.8  # of a token's probability must be on numbers in the range
_MOST_STEPS = 10


def steps(scale: Scale) -> tuple[str, ...]:
    """The scores that a local model chooses among.

    >>> steps(Scale(1, 4)), steps(Scale(0, 100))[:3]
    (('1', '2', '3', '4'), ('0', '10', '20'))
    """
    whole = float(scale.span).is_integer() and 2 <= scale.span <= _MOST_STEPS
    count = int(scale.span) if whole else _MOST_STEPS
    return tuple(spell(scale.low + scale.span * step / count) for step in range(count + 1))


def bare(body: str) -> str | None:
    """The number, if the reply is nothing else."""
    found = re.fullmatch(rf"{_MARKS}({_NUMBER})\.?{_MARKS}", body)
    return found[1] if found else None


def read(value: object, body: str, scale: Scale) -> float | None:
    """The answer `value` as a score. The text must agree: JSON repair can hide a second number."""
    score = scale.read(value[0] if isinstance(value, list) and len(value) == 1 else value)
    written = [bare(body), *_GIVEN.findall(body)]
    return score if score in map(scale.read, written) else None


def contradicted(value: object, prose: str, scale: Scale) -> bool:
    """Whether the text around the verdict states another score."""
    return bool({*map(scale.read, _STATED.findall(prose))} - {scale.read(value), None})


def expected(score: float, scale: Scale, tokens: Tokens) -> float:
    """The mean of the scores that the judge might have written, or else the one that it wrote.

    >>> tokens = [('{"answer":', {}), (" 3", {" 3": math.log(0.75), " 4": math.log(0.25)})]
    >>> expected(3, Scale(0, 4), [*tokens, ("}", {})])
    3.25
    """
    reply = "".join(token for token, _ in tokens)
    places = list(re.finditer(rf'"answer"\s*:\s*"?({_NUMBER})', reply))
    if not places or scale.read(places[-1][1]) != score:
        return score
    (start, end), position = places[-1].span(1), 0
    mean, reach = 0.0, 1.0  # of the scores that part from the written one; the chance of none yet
    for token, alternatives in tokens:
        first, position = position, position + len(token)
        if position <= start or first >= end:
            continue
        lead, before, after = reply[first:start], reply[start:first], reply[position:end]
        own = math.exp(min(alternatives[token], 0))
        others = _others(token, alternatives, lead, before, after, scale)
        if (known := own + sum(chance for _, chance in others)) < _ENOUGH:
            return score
        mean += reach * sum(value * chance for value, chance in others) / known
        reach *= own / known
    return float(f"{mean + reach * score:.6g}")


def _others(
    token: str, alternatives: Mapping[str, float], lead: str, before: str, after: str, scale: Scale
) -> list[tuple[float, float]]:
    """Each score that another token would have given in this one's place, and its chance.

    Some models write a digit at a time, so the written digits `after` it are kept where they fit.
    """
    found = []
    by_digit = not any(re.search(r"\d\d", other) for other in alternatives)
    for other, logprob in alternatives.items():
        if other == token or not other.lstrip().startswith(lead.lstrip()):
            continue
        begun = before + (other if before else other.lstrip()[len(lead.lstrip()) :].lstrip())
        if not (number := re.match(r"[+-]?\d+(?:\.\d*)?", begun)):
            continue
        goes_on = number.end() == len(begun)
        ends = [after[:size] for size in range(len(after), -1, -1)] if goes_on else [""]
        value = next((v for e in ends if (v := scale.read(number[0] + e)) is not None), None)
        # Beside a written 9, a 1 may be the start of 10.
        longer = scale.read(number[0] + "0") not in (None, scale.read(number[0]))
        if value is not None and not (by_digit and goes_on and longer and not after):
            found.append((value, math.exp(min(logprob, 0))))
    return found
