"""Finding the one verdict in a reply's text, among prose, thinking and loose JSON."""

import html
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import json_repair

from trueup.core.questions import fold, yes_or_no
from trueup.judges.probabilities import Tokens, probabilities

_QUOTE = "[\"'“”‘’]"
_INVISIBLE = re.compile("[\0\ufeff\u200b\u200e\u200f\u2060]|\x1b\\[[0-9;]*m")
_END_TOKEN = re.compile(r"(?:\s*(?:<\|\w+\|>|</s>|<end_of_turn>|<eos>))\Z")
_THINK = r"(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_THINKING = re.compile(
    rf"<({_THINK})>.*?</\1>|\[THINK\].*?\[/THINK\]|^(?:<{_THINK}>|\[THINK\]).*", re.S | re.I | re.M
)
_THINKING_ENDS = re.compile(rf"[<◁]/{_THINK}[>▷]|<\|channel\|>final", re.I)
_TAG = re.compile(r"[<\[](?=[/|]?\w+\|?[>\]])")
_OPENS = re.compile(rf"\{{\s*(?://.*\s*)?{_QUOTE}?\w+{_QUOTE}?\s*:|\A(?=\"\w+\":)")
_OPENS_VERDICT = re.compile(rf"\{{\s*{_QUOTE}?(?:reason|answer){_QUOTE}?\s*:", re.I)
_ANSWER_KEY = re.compile(rf"(?:{_QUOTE}answer\\?{_QUOTE}|[{{,]\s*answer)\s*:", re.I)
_VALUE_ENDS = rf"{_QUOTE}?\]?\s*,?\s*(?://.*\s*)?(?:\}}|`*\Z|{_QUOTE}?\w+{_QUOTE}?\s*:)"
_LABEL = r"^[\s*#>-]*(?:final )?(?:answer|verdict)\**:|<answer>"
_LINE = re.compile(
    rf"(?:{_LABEL})(.+?)(?:</answer>)?(?:\s*\Z|\s+^[\s*#>-]*reason\w*\**:)", re.I | re.M
)
_STATED = rf"{_LABEL}|\b(?:my|final)[ _](?:answer|verdict)(?: is| should be)?"
_TAKEN_BACK = (
    r"\b(?:answer|verdict|actually|correction|rather|wait|so)\W+(?:is|should be|it is|it's)?"
)
_LAYOUT = re.compile(rf"(?:\\+(?:[nrt]|u002[27])|[\s\\*]|{_QUOTE})+")
_STRAY = "\"'“”‘’`*_ \t\r\n"
_OTHER_KEYS = {"verdict", "final_answer", "final_verdict"}
_DEPTH = 3  # of objects wrapped around a verdict
_PLAIN = "\0plain"  # a key of a verdict that was written as a line, and not as JSON

_Found = tuple[int, int, Any]  # a value, after its start and end in the reply
Answer = tuple[str, dict[str, float] | None]  # with the probability of each, where known


class Reader(Protocol):
    """Reads one kind of answer."""

    @property
    def not_allowed(self) -> str:
        """The cause where `read` gives None."""

    def spelled(self, value: object) -> str | None:
        """The answer that `value` spells, if it is nothing else."""

    def contradicted(self, said: dict[str, Any], before: str, after: str) -> bool:
        """Whether the text around the verdict gives another answer."""

    def read(self, said: dict[str, Any], probability: str, tokens: Tokens) -> Answer | None: ...


@dataclass(frozen=True)
class ChoiceReader:
    answers: Sequence[str]
    not_allowed = "answer not allowed"

    def spelled(self, value: object) -> str | None:
        return among(value, self.answers)

    def contradicted(self, said: dict[str, Any], before: str, after: str) -> bool:
        # Before the verdict, "the answer is yes" may describe the item. After it, it corrects it.
        after += "".join(f"\nverdict: {said[key]}." for key in said.keys() & _OTHER_KEYS)
        for other in {*self.answers} - {self.spelled(said["answer"])}:
            value = rf"\W*{re.escape(other)}(?![\w-]| (?!because|since)\w)"
            for cue, text in ((_STATED, f"{before}\n{after}"), (_TAKEN_BACK, after)):
                if re.search(f"(?:{cue}){value}", text, re.I | re.M):
                    return True
        return False

    def read(self, said: dict[str, Any], probability: str, tokens: Tokens) -> Answer | None:
        if not (answer := self.spelled(said["answer"])):
            return None
        confidence = said.get("confidence")
        return answer, probabilities(probability, answer, self.answers, confidence, tokens)


def without_thinking(content: str) -> str:
    body = _END_TOKEN.sub("", _INVISIBLE.sub("", content).strip())
    with suppress(ValueError, RecursionError):  # a reply that was encoded twice
        if isinstance(whole := json.loads(f'"{body}"' if body[:3] == '{\\"' else body), str):
            body = whole
    with suppress(ValueError, RecursionError):  # a tag in JSON is only quoted, so NUL masks it
        for start, end, _ in list(_objects(body))[::-1]:
            body = body[:start] + _TAG.sub("\\g<0>\0", body[start:end]) + body[end:]
    # A chat template may write the opening tag itself.
    return _THINKING_ENDS.split(_THINKING.sub("", body))[-1].replace("\0", "").strip()


def find(body: str, reader: Reader) -> dict[str, Any] | None:
    """The verdict's keys and values. None if there is no verdict, or more than one."""
    if reader.spelled(body):
        return {"answer": body}
    try:
        objects = list(_objects(body))
        found = [(start, end, said) for start, end, one in objects for said in _verdicts(one)]
        found = found or _loose(body, reader) or _plain(body, reader)
    except (ValueError, RecursionError):
        return None
    if len(found) != 1:
        return None
    [(start, end, said)] = found
    prose = f"{body[:start]}\n{body[end:]}"
    whole = {place for place, _, _ in objects}
    broken = [one.start() for one in _OPENS_VERDICT.finditer(body) if one.start() not in whole]
    if _ANSWER_KEY.search(prose) or any(not start <= place < end for place in broken):
        return None
    return None if reader.contradicted(said, body[:start], body[end:]) else said


def among(value: object, choices: Sequence[str]) -> str | None:
    """The choice that `value` spells.

    >>> among("**No.**", ["yes", "no"]), among(True, ["0", "1"]), among(True, ["1", "2", "3"])
    ('no', '1', None)
    """
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if value is None:
        return None
    for text in (str(value), str(value).lstrip(_STRAY).rstrip(_STRAY + ".!,")):
        is_boolean = text.strip().lower() in ("true", "false")
        for choice in choices:
            if fold(choice) == fold(text) or (is_boolean and yes_or_no(choice) is yes_or_no(text)):
                # `true` is 1 only where the other answer is 0. It is no grade on a scale.
                grades = {fold(other) for other in choices if other[0].isdigit()}
                return None if is_boolean and grades and grades != {"0", "1"} else choice
    return None


def copied(said: dict[str, Any], item: str) -> bool:
    """Whether the item holds this very verdict, however it is spaced, ordered or escaped."""
    item = _INVISIBLE.sub("", item)
    if not re.search("answer|verdict", item, re.I):
        return False

    def bare(text: str) -> str:
        return _LAYOUT.sub("", html.unescape(text)).casefold()

    def holds(start: str, value: Any, end: str = "") -> bool:
        forms = (re.escape(bare(form).rstrip(".…")) for form in (str(value), json.dumps(value)))
        return bool(re.search(f"{start}(?:{'|'.join(forms)}){end}", text))

    text = bare(item)
    if _PLAIN in said:
        return holds(r"(?:answer|verdict)\W+", said["answer"])
    if said.get("reason"):
        return holds("reason:", said["reason"]) and holds("answer:", said["answer"])
    return holds("answer:", said["answer"], r"\.?(?:}|,\w+:)")


def _objects(body: str) -> Iterator[_Found]:
    """The objects that are valid JSON."""
    decoder = json.JSONDecoder(object_pairs_hook=_keys_once, strict=False)
    end = 0
    for brace in re.finditer(r'\{\s*"', body):
        if brace.start() >= end:
            with suppress(json.JSONDecodeError):
                value, end = decoder.raw_decode(body, brace.start())
                yield brace.start(), end, value


def _loose(body: str, reader: Reader) -> list[_Found]:
    """The verdict that is not valid JSON."""
    if len(keys := list(_ANSWER_KEY.finditer(body))) != 1:
        return []
    key = keys[0].end()
    if not (opened := _OPENS_VERDICT.search(body, 0, key) or _OPENS.search(body, 0, key)):
        return []
    end = body.find("}", key) + 1
    if not end and not re.search(rf"\w\.?{_QUOTE}[\s`]*\Z", body):  # the answer may be cut short
        return []
    start, end = opened.start(), end or len(body)
    found = list(_verdicts(json_repair.loads("{" + body[start:end].removeprefix("{"))))
    for said in found:  # repair can hide a second answer, as in `4 5`
        value = said["answer"]
        value = str(value[0] if isinstance(value, list) and value else value)
        written = rf"{re.escape(value)}|(?P<number>[\d.+-]+)"
        if not (seen := re.match(rf"[\s\[]*{_QUOTE}?(?:{written}){_VALUE_ENDS}", body[key:], re.I)):
            return []
        if number := seen["number"]:  # repair spells `.75` and `0.50` its own way
            if reader.spelled(number) != reader.spelled(value):
                return []
            said["answer"] = number
    return [(start, end, said) for said in found]


def _plain(body: str, reader: Reader) -> list[_Found]:
    """A verdict written as `Answer: no`, on the last line or above `Reason:`."""
    lines = (line for line in _LINE.finditer(body) if reader.spelled(line[1]))
    return [(*line.span(), {"answer": line[1], "reason": body, _PLAIN: True}) for line in lines]


def _verdicts(value: object, depth: int = _DEPTH) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and "answer" in (said := _keys_once(list(value.items()))):
        yield said
    if depth and isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _verdicts(inner, depth - 1)


def _keys_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    said = {key.strip().lower(): value for key, value in pairs}
    if sum(key.strip().lower() == "answer" for key, _ in pairs) > 1:
        raise ValueError("two answers")
    return said
