"""Finding the one verdict in a reply's text, among prose, thinking and loose JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import json_repair

from trueup.core.questions import fold
from trueup.core.scales import Scale
from trueup.judges import scores

_QUOTE = "[\"'“”‘’]"
_INVISIBLE = re.compile("[\0\ufeff\u200b\u2060]")
_THINK = r"(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_THINKING = re.compile(rf"<({_THINK})>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)", re.S | re.I)
_THINKING_ENDS = re.compile(rf"</{_THINK}>|<\|channel\|>final", re.I)
_OPENS = re.compile(rf"\{{\s*{_QUOTE}?(?:reason|answer|category|confidence){_QUOTE}?\s*:", re.I)
_ANSWER_KEY = re.compile(rf"(?:{_QUOTE}answer\\?{_QUOTE}|[{{,]\s*answer)\s*:", re.I)
_LAYOUT = re.compile(rf"(?:\\+[nrt]|[\s\\]|{_QUOTE})+")
_STRAY = "\"'“”‘’`*_ \t\r\n"
_DEPTH = 3  # of objects wrapped around a verdict


def without_thinking(content: str) -> str:
    body = _INVISIBLE.sub("", content).strip()
    with suppress(ValueError, RecursionError):
        # In whole JSON a tag is only quoted. A string is a reply that was encoded twice.
        return whole if isinstance(whole := json.loads(body, strict=False), str) else body
    body = _THINKING.sub("", body)
    # A chat template may write the opening tag itself.
    return _THINKING_ENDS.split(body)[-1].strip()


def find(body: str, answers: Sequence[str], scale: Scale | None = None) -> dict[str, Any] | None:
    """The verdict's keys and values. None if there is no verdict, or more than one."""
    if among(body, answers):
        return {"answer": body}
    if scale and (number := scores.bare(body)):
        return {"answer": number}
    try:
        found, prose = _strict(body)
        keys, opened = len(_ANSWER_KEY.findall(prose)), _OPENS.search(prose)
        if opened and keys == 1 and not found:
            found, prose = _loose(body)
        elif opened or keys:
            return None
    except (ValueError, RecursionError):
        return None
    if len(found) != 1 or (scale and scores.contradicted(found[0]["answer"], prose, scale)):
        return None
    others = [answer for answer in answers if answer != among(found[0]["answer"], answers)]
    stated = r"\b(?:answer|verdict)\W*(?::|is\b|should be\b)[\s\"'*`:]*{}(?![\w-])"
    if any(re.search(stated.format(re.escape(other)), prose, re.I) for other in others):
        return None
    return found[0]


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
        for choice in choices:
            if fold(choice) == fold(text):
                # `true` is 1 only where the other answer is 0. It is no grade on a scale.
                as_grade = text.strip().lower() in ("true", "false") and choice[0].isdigit()
                grades = {fold(other) for other in choices if other[0].isdigit()}
                return None if as_grade and grades != {"0", "1"} else choice
    return None


def copied(said: dict[str, Any], item: str) -> bool:
    """Whether the item holds this very verdict, however it is spaced, ordered or escaped."""
    if not re.search("answer", item, re.I):
        return False

    def bare(text: str) -> str:
        return _LAYOUT.sub("", text).casefold()

    def holds(key: str, end: str) -> bool:
        forms = (re.escape(bare(form)) for form in (str(said[key]), json.dumps(said[key])))
        return bool(re.search(f"{key}:(?:{'|'.join(forms)}){end}", text))

    text = bare(item)
    if said.get("reason"):
        return holds("reason", "") and holds("answer", "")
    return holds("answer", "(?:}|,(?:reason|category|confidence):)")


def _strict(body: str) -> tuple[list[dict[str, Any]], str]:
    """The verdicts that are valid JSON, and the text outside all valid objects."""
    decoder = json.JSONDecoder(object_pairs_hook=_keys_once, strict=False)
    found: list[dict[str, Any]] = []
    prose, end = "", 0
    for brace in re.finditer(r'\{\s*"', body):
        if brace.start() >= end:
            with suppress(json.JSONDecodeError):
                value, after = decoder.raw_decode(body, brace.start())
                found += _verdicts(value)
                prose, end = prose + body[end : brace.start()], after
    return found, prose + body[end:]


def _loose(body: str) -> tuple[list[dict[str, Any]], str]:
    """The verdict that is not valid JSON, and the text around it."""
    opened, key = _OPENS.search(body), _ANSWER_KEY.search(body)
    if not (opened and key) or key.start() < opened.start():
        return [], body
    end = body.find("}", key.end()) + 1
    if not end and not re.search(rf"\w{_QUOTE}[\s`]*\Z", body):  # the answer may be cut short
        return [], body
    end = end or len(body)
    value = json_repair.loads(body[opened.start() : end])
    return list(_verdicts(value)), body[: opened.start()] + body[end:]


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
