"""A transcript as annotators read it: numbered turns, with JSON and code on separate lines."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from trueup.core.questions import Question
from trueup.data.fields import field
from trueup.data.transcripts import CALL, RESULT, Turn, messages, text, tool_name, turns
from trueup.data.values import embedded
from trueup.labeling.pairs import SIDES, BlindPair

Style = Literal["other", "user", "assistant", "folded"]

_WIDTH = 72  # monospaced characters that fit beside the questions on a small screen
_LONG_CHARACTERS, _LONG_LINES = 600, 8  # a system prompt longer than either is folded
_OPENING = re.compile(r"(?:.*\n){1,3}|.*\s|")  # what is shown of it: up to three whole lines
# Each provider has its own names for the same roles.
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "chatbot", "gpt", "chatgpt", "bard"), "assistant"),
}
_STYLES: dict[str, Style] = {"user": "user", "assistant": "assistant"}
_JSON = re.compile(r"([\w.:-]+\(|)([\[{].*[\]}])(\)?)")  # alone, or as a tool call's arguments
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_ESCAPES = {"n": "\n", "t": "\t", "r": "", '"': '"', "\\": "\\"}
# A line that starts a code block or JSON, is a table row, is indented, or is a statement.
_CODE = re.compile(
    r'^ {0,3}(```|~~~|\|.*\||:?-{3,}:? *\||[\[{] *(["{\[]|$))|^(\t| {4})[ \t]*+[^-*\d\s]'
    r"|\S\t\S"
    r"|^(def \w+\(|import [\w.]+$|from [\w.]+ import |SELECT\b|#!/|Traceback \()|(\);|\) ?\{)$",
    re.MULTILINE,
)


class ShownTurn(NamedTuple):
    heading: str
    content: str
    style: Style
    monospaced: bool


def blind_turns(record: Mapping[str, Any], show: Sequence[str], question: Question) -> list[Turn]:
    """An item's turns, with no name that tells which system made them. A pair's sides come last."""
    pair = question.in_order(question.pair) if isinstance(question, BlindPair) else ()
    shared = [column for column in show if column not in pair]
    found = [turn.renamed(_usual(turn.role, shared)) for turn in turns(record, shared)]
    for side, column in zip(SIDES, pair, strict=False):
        # A side that is a transcript keeps its roles. One that is plain text has none.
        chat, name = messages(field(record, column)), f"Response {side}"
        own = turns(record, [column])
        found += [t.renamed(f"{name}: {_usual(t.role, ())}" if chat else name) for t in own]
    return found


def _usual(role: str, columns: Sequence[str]) -> str:
    column, colon, name = role.rpartition(": ")
    return role if role in columns else column + colon + _ROLES.get(name.lower(), name)


def shown_turns(turns: Sequence[Turn]) -> Iterator[ShownTurn]:
    """Each turn with its number. A tool result also names the call that it answers."""
    calls: dict[int, Turn] = {}  # those with no result yet, by number
    for number, turn in enumerate(turns, 1):
        role = turn.role.rpartition(": ")[2].lower()  # a column's name may come first
        heading, style = f"{number}. {turn.role}", _STYLES.get(role, "other")
        if role == CALL:
            if number > 1 and turns[number - 2].role != turn.role:
                # A new step: only an id can now pair a result with an earlier call.
                calls = {n: call for n, call in calls.items() if call.call}
            calls[number] = turn
        elif role == RESULT and (call := _answered(turn, calls)):
            heading += f" of {tool_name(calls.pop(call))[:60]} (turn {call})"
        content = laid_out(turn.content)
        code = role in (CALL, RESULT) or bool(_CODE.search(content))
        if role == "system" and _is_long(content):
            cut = len(_OPENING.findall(content[:240])[0])
            rest = f"▸ Click to read the rest ({len(content[cut:].split()):,} words)"
            yield ShownTurn(heading, content[:cut], style, code)
            yield ShownTurn(rest, content[cut:], "folded", code)
        else:
            yield ShownTurn(heading, content, style, code)


def _answered(result: Turn, calls: dict[int, Turn]) -> int | None:
    """The call with the result's id or tool name. Without these, results come in order."""
    if result.call:
        for number, call in calls.items():
            if result.call in (call.call, tool_name(call)):
                return number
    return next((n for n, call in calls.items() if not (result.call and call.call)), None)


def _is_long(content: str) -> bool:
    return len(content) > _LONG_CHARACTERS or content.count("\n") >= _LONG_LINES


def laid_out(content: str) -> str:
    """If the turn is one line of JSON, that JSON over several lines, with real line breaks."""
    if not (parts := _JSON.fullmatch(content)):
        return content
    if not isinstance(value := embedded(parts[2]), dict | list):
        return content
    # Parsing would change 1.10 or NaN, and annotators must see what the agent saw.
    exact = "".join(text(value).split()) == "".join(parts[2].split())
    lines = _lines(value, "") if exact and len(content) > _WIDTH else parts[2]
    return parts[1] + _STRING.sub(_with_line_breaks, lines) + parts[3]


def _with_line_breaks(string: re.Match[str]) -> str:
    """A JSON string of several lines, such as code, as those lines. Any other is unchanged."""
    inner = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), string[0][1:-1])
    return f'"""\n{inner}"""' if "\n" in inner else string[0]


def _lines(value: object, margin: str) -> str:
    flat = text([value])[1:-1] if margin else text(value)
    if not isinstance(value, dict | list) or len(margin + flat) <= _WIDTH:
        return flat
    children = value.values() if isinstance(value, dict) else value
    if margin and not any(isinstance(child, dict | list) for child in children):
        return flat  # a line for each number would make the transcript too long to read
    inner = margin + "    "
    if isinstance(value, dict):
        parts = [f"{_lines(key, inner)}: {_lines(child, inner)}" for key, child in value.items()]
    else:
        parts = [_lines(child, inner) for child in value]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{margin}{flat[-1]}"
