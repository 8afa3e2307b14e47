"""The probability of each answer: from logprobs, or from the judge's stated confidence."""

import math
import re
from collections.abc import Mapping, Sequence

# Each token of a reply, with the logprobs of it and of its likeliest alternatives.
Tokens = Sequence[tuple[str, Mapping[str, float]]]
_DIGITS = tuple("0123456789")


def probabilities(
    method: str, answer: str, answers: Sequence[str], confidence: object, tokens: Tokens
) -> dict[str, float] | None:
    """None where the reply does not support a figure."""
    if method == "logprobs":
        return chances("answer", answers, tokens, given=answer)
    if method == "digit" and str(confidence) in _DIGITS:
        digits = chances("confidence", _DIGITS, tokens) or {str(confidence): 1.0}
        right = sum((int(digit) + 0.5) / 10 * chance for digit, chance in digits.items())
    elif method == "stated" and re.fullmatch(r"0?\.\d+|0|1(\.0+)?", str(confidence)):
        right = float(str(confidence))
    else:
        return None
    return {a: right if a == answer else (1 - right) / (len(answers) - 1) for a in answers}


def chances(
    key: str, values: Sequence[str], tokens: Tokens, given: str = ""
) -> dict[str, float] | None:
    """The chance of each of `values` at the place where the reply gives `key`.

    Values may begin alike ("partly right", "partly wrong"), so this follows the tokens that were
    written until one value is left. An alternative token's chance is split evenly among the
    values that it could begin. `given` is the value that was read from the reply.
    """
    reply = "".join(token for token, _ in tokens)
    places = list(re.finditer(rf'"{key}"\s*:\s*"', reply))
    if not places or not reply[places[-1].end() :].lstrip().casefold().startswith(given.casefold()):
        return None
    start, position = places[-1].end(), 0
    closed = {value: value.casefold() + '"' for value in values}
    mass = dict.fromkeys(values, 0.0)
    written, reach = "", 1.0
    for token, alternatives in tokens:
        lead, position = token[: max(0, start - position)], position + len(token)
        if position <= start:
            continue

        def begun(alternative: str, lead: str = lead, written: str = written) -> list[str]:
            rest = (written + alternative[len(lead) :]).casefold().lstrip()
            if not rest or not alternative.startswith(lead):
                return []
            return [v for v, end in closed.items() if end.startswith(rest) or rest.startswith(end)]

        for alternative, logprob in alternatives.items():
            found = begun(alternative)
            if alternative != token or len(found) == 1:  # or else the next token divides it
                for value in found:
                    mass[value] += reach * math.exp(min(logprob, 0)) / len(found)
        if len(begun(token)) < 2:
            break
        written, reach = written + token[len(lead) :], reach * math.exp(min(alternatives[token], 0))
    else:
        return None
    # Values that are not listed share what is left, each no likelier than the last listed.
    known = sum(mass.values())
    listed = len(alternatives) > 1  # some servers give the written token's logprob alone
    if not known > (0.8 if listed else 0):
        return None
    unseen = [value for value in values if not mass[value]]
    for value in unseen:
        left = max(0, 1 - known) / len(unseen)
        mass[value] = min(left, reach * math.exp(min(0, *alternatives.values())))
    total = sum(mass.values())
    return {value: chance / total for value, chance in mass.items()}
