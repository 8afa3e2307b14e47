"""JSON broken into lines that a person can read. Only white space between its parts changes."""

import re

from trueup.data.transcripts import text
from trueup.data.values import embedded

_WIDTH = 88
_JSON = re.compile(r"([\w.:-]+\(|)([\[{].*[\]}])(\)?)")  # alone, or as a tool call's arguments


def laid_out(content: str) -> str:
    """A turn with its one long line of JSON, if it is that, spread over several."""
    if len(content) > _WIDTH and (parts := _JSON.fullmatch(content)):
        value = embedded(parts[2])
        # Parsing would respell 1.10 or NaN, and annotators must see what the agent saw.
        if "".join(text(value).split()) == "".join(parts[2].split()):
            return parts[1] + _lines(value, "") + parts[3]
    return content


def _lines(value: object, margin: str) -> str:
    flat = text([value])[1:-1] if margin else text(value)
    if not isinstance(value, dict | list) or len(margin + flat) <= _WIDTH:
        return flat
    children = value.values() if isinstance(value, dict) else value
    if margin and not any(isinstance(child, dict | list) for child in children):
        return flat  # a line for each number would bury the conversation
    inner = margin + "    "
    if isinstance(value, dict):
        parts = [f"{_lines(key, inner)}: {_lines(child, inner)}" for key, child in value.items()]
    else:
        parts = [_lines(child, inner) for child in value]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{margin}{flat[-1]}"
