"""The annotator's page in Label Studio: its config, and the data that fills it."""

import math
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from importlib.resources import files
from textwrap import shorten
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from trueup.core.questions import Question, digest
from trueup.core.scales import Scale
from trueup.data.images import Attachment
from trueup.labeling.bundles import PLACE
from trueup.labeling.choices import offered, rubric, visible
from trueup.labeling.layout import Style, shown_turns
from trueup.labeling.queues import Queue, Task

KEY = "task_key"
MARKER = "trueup-"
AMBIGUOUS = "ambiguous"
# Label Studio reads `$50` in a config as a variable. This invisible character keeps it text.
JOINER = "\u2060"

_DIGITS = "1234567890"
_LETTERS = "qwetasdfgzxcvbyiopjkln"  # those that the editor leaves free
_SMALL = "margin: 0; font-size: 13px; font-weight: 400; opacity: 0.8"
_HINT = "Press the key beside an answer, then Ctrl+Enter. After typing a reason, click Submit."
_SCORE_HINT = "Press a score's key, or type it in its box and press Enter. Then press Ctrl+Enter."
_MOST_KEYS = 11  # whole scores, as on a scale of 0 to 10
_PART = 500  # characters of a criterion beside its answers; the transcript has all of it
_STRAY = "stray_key"
_CONFIRM = "You typed outside a score's box. Check the scores, then tick this."
_BLANK = {"heading": "", "text": ""}
_MONOSPACED = {"start": 0}
_MARKS: dict[Style, list[Mapping[str, object]]] = {
    "other": [],
    "user": [_BLANK],
    "assistant": [_BLANK, _BLANK],
    "folded": [_BLANK | _MONOSPACED],
}


class Fields(NamedTuple):
    """What a question's parts are called in the config and in exports."""

    ask: str
    answer: str
    category: str
    ambiguous: str
    reason: str
    score: str
    whole: str  # a score that was chosen by its key


def fields(question: Question) -> Fields:
    plain = re.fullmatch(r"\w+", question.name, re.ASCII)
    name = question.name if plain else digest(question.name)
    return Fields(*(f"{part}_{name}" for part in Fields._fields))


def marker(queue: Queue) -> str:
    """The word that identifies a queue's project, even after it is renamed.

    Queues whose keys are the same after a dot share a project.
    """
    return MARKER + digest(queue.key.rpartition(".")[2])


def task_data(queue: Queue, task: Task) -> dict[str, Any]:
    """All that Label Studio is told about an item. Annotators can read every key of it."""
    turns = [{"role": visible(turn.role), "content": visible(turn.content)} for turn in task.turns]
    asks = {fields(question).ask: rubric(question) for question in queue.questions}
    named = list(_attachments(task))
    images = [{"name": name, "uri": each.image.uri} for name, each in named if each.image]
    missing = "\n".join(f"{name}: {each.cause}" for name, each in named if each.cause)
    notes = {"Images": f"{len(images)}, below the transcript" * bool(images), "Not shown": missing}
    screen = [*({"heading": k, "text": v} for k, v in notes.items() if v), *_rows(task)]
    data = {KEY: task.key, "transcript": turns, **asks, "screen": screen, "images": images}
    if not task.parts:
        return data
    cut = (text[:_PART] + ("…" if text[_PART:] else "") for text in task.parts)
    texts = (f"Item {number}: {text}" for number, text in enumerate(cut, 1))
    return data | {"parts": [{"text": visible(text) if task.parts[1:] else ""} for text in texts]}


def _attachments(task: Task) -> Iterator[tuple[str, Attachment]]:
    """Each with the words that place it in the transcript."""
    for number, turn in enumerate(task.turns, 1):
        count = len(turn.attachments)
        for place, each in enumerate(turn.attachments, 1):
            yield f"Turn {number}" + f", {place} of {count}" * (count > 1), each


def _rows(task: Task) -> Iterator[Mapping[str, object]]:
    """The transcript as the page shows it.

    Paragraphs is the one tag that shows a list as plain text, and it gives a row no class. So
    form.css finds a row's style by what it can select: the play button of a row that has a `start`,
    and the empty rows that follow. It hides both.
    """
    for turn in shown_turns(task.turns):
        row = {"heading": visible(turn.heading), "text": visible(turn.content)}
        yield row | _MONOSPACED if turn.monospaced else row
        yield from _MARKS[turn.style]


def config(queue: Queue) -> str:
    """The transcript on the left and the questions on the right, in tags that render no HTML."""
    page = Element("View", className=f"page {marker(queue)}")
    SubElement(page, "Style").text = (files(__package__) / "form.css").read_text("utf-8")
    turns = SubElement(page, "View", className="turns")
    keys = {"nameKey": "heading", "textKey": "text"}
    SubElement(turns, "Paragraphs", keys, name="transcript", value="$screen", layout="dialogue")
    # Below the transcript, because the page opens scrolled to its first turn.
    # A project that is shared gets further tasks, which may have images.
    if "." in queue.key or any(each.image for task in queue.tasks for each in task.attachments):
        turns.append(_images())
    side = SubElement(page, "View", className="questions")
    if any(task.group for task in queue.tasks):
        _for_each_part(side, queue.questions)
    else:
        _for_one(side, queue.questions)
        _assign_hotkeys(page)
    indent(page)
    return tostring(page, encoding="unicode")


def _for_one(side: Element, questions: Sequence[Question]) -> None:
    for number, question in enumerate(questions, 1):
        side.append(_question(question, number if len(questions) > 1 else None))
    scored = not all(question.answers for question in questions)
    SubElement(side, "Header", value=_SCORE_HINT if scored else _HINT, style=_SMALL)
    if scored:
        side.insert(0, _stray_keys(side))


def _for_each_part(side: Element, questions: Sequence[Question]) -> None:
    """The questions again for each task of a bundle. A lone question's words stand once, first."""
    side.set("className", "questions parts")
    each = SubElement(side, "Repeater", on="$parts", indexFlag="{{n}}")
    text = SubElement(each, "View", className="part")
    SubElement(text, "Text", name="part", value="$parts[{{n}}].text")
    for number, question in enumerate(questions, 1):
        each.append(block := _question(question, number))
        if not questions[1:]:
            side.insert(0, block[0])
            del block[0]
    for element in each.iter():
        for key in {"name", "whenTagName"} & element.attrib.keys():
            element.attrib[key] += PLACE + "{{n}}"
        if "requiredMessage" in element.attrib:
            element.set("requiredMessage", "An item has no answer. Answer or skip each one.")
        # Label Studio would number the choices itself, and the key 3 might then give a score of 2.
        if element.tag == "Choice":
            element.set("hotkey", "ctrl+alt+shift+f19")


def _images() -> Element:
    """All of a task's images at once. An Image with a list would show them one page at a time."""
    block = Element("View", className="images")
    each = SubElement(block, "Repeater", on="$images", indexFlag="{{n}}")
    SubElement(each, "Header", value="$images[{{n}}].name", style=_SMALL)
    # A tall image keeps the column's width, so that it can be read by scrolling.
    options = {"maxHeight": "8000px", "smoothing": "true", "selectionControl": "false"}
    SubElement(each, "Image", options, name="image_{{n}}", value="$images[{{n}}].uri")
    return block


def _question(question: Question, number: int | None) -> Element:
    """One question's controls. It has a `number` if it is one of several."""
    named = fields(question)
    block = Element("View", className="question")
    ask = SubElement(block, "View", className="ask")
    SubElement(ask, "Text", name=named.ask, value=f"${named.ask}")
    # The Skip button skips every question, so each of several needs a skip of its own.
    answers = [choice for choice, answer in offered(question).items() if answer or number]
    which = f"Question {number}" if number else "The question"
    missing = f'{which} has no answer: "{shorten(rubric(question), 120, placeholder="…")}"'
    required = {"required": "true", "requiredMessage": _text(missing)}
    if scale := question.scale:
        block.append(_score(named, scale, required))
        block.append(_choices(named.answer, answers, choice="single"))
    else:
        block.append(_choices(named.answer, answers, **required))
    if question.reasons:
        row = SubElement(block, "View", className="row")
        SubElement(row, "Header", value="Category, if one fits:", style=_SMALL)
        row.append(_choices(named.category, list(question.reasons), choice="single"))
    row = SubElement(block, "View", className="row")
    row.append(_choices(named.ambiguous, [AMBIGUOUS], choice="multiple"))
    box = {"rows": "2", "placeholder": "Why? (optional)", "maxSubmissions": "1", "editable": "true"}
    SubElement(row, "TextArea", box, name=named.reason, toName="transcript")
    return block


def _score(named: Fields, scale: Scale, required: Mapping[str, str]) -> Element:
    """A key for each whole score of a short scale, and a box for any score.

    The box holds text, because the Number tag rewrites what is being typed: 0.03 becomes 3.
    A hidden control is not required. So "not applicable" hides both, and a whole score hides the
    box, though form.css keeps that in view.
    """
    row = Element("View", _unless(named.answer), className="row score")
    SubElement(row, "Header", value=f"Score, from {scale}:", style=_SMALL)
    wholes = range(math.ceil(scale.low), math.floor(scale.high) + 1)
    if 1 < len(wholes) <= _MOST_KEYS:
        row.append(_choices(named.whole, list(map(str, wholes)), choice="single"))
    box = SubElement(row, "View", _unless(named.whole) if len(row) > 1 else {}, className="box")
    options = {"rows": "1", "placeholder": "Any score", "maxSubmissions": "1", "editable": "true"}
    SubElement(box, "TextArea", {**options, **required}, name=named.score, toName="transcript")
    return row


def _unless(choices: str) -> dict[str, str]:
    return {"visibleWhen": "choice-unselected", "whenTagName": choices}


def _stray_keys(questions: Element) -> Element:
    """A check that catches 2.5 or 10 typed outside the box, where keys would choose 5 or 0.

    Each key that occurs only in such a number makes an unseen choice, which asks for a tick.
    """
    values = (choice.attrib["value"] for choice in questions.iter("Choice"))
    keys = [".", ",", "-", *["0"] * ("10" in values)]
    block = Element("View")
    unseen = _choices(_STRAY, keys)
    for choice, key in zip(unseen, keys, strict=True):
        choice.set("hotkey", key)
    SubElement(block, "View", style="display: none").append(unseen)
    shown = {"visibleWhen": "choice-selected", "whenTagName": _STRAY, "className": "stray"}
    tick = _choices(
        "checked", [_CONFIRM], choice="single", required="true", requiredMessage=_CONFIRM
    )
    SubElement(block, "View", shown).append(tick)
    return block


def _text(value: str) -> str:
    return visible(value).replace("$", f"${JOINER}")


def _choices(name: str, values: list[str], **options: str) -> Element:
    options = {"choice": "single-radio", "showInline": "true", **options}
    group = Element("Choices", {"name": name, "toName": "transcript", **options})
    for value in values:
        SubElement(group, "Choice", value=_text(value))
    return group


def _assign_hotkeys(page: Element) -> None:
    """Answers get keys first. Scales such as 1-5 or A-B get their own keys, never other digits."""
    answers = page.findall(".//View[@className='question']//Choices")
    groups = [g for g in answers if "required" in g.attrib or g.attrib["name"].startswith("whole_")]
    taken = {choice.get("hotkey") for choice in page.iter("Choice")}
    free = [key for key in _DIGITS + _LETTERS if key not in taken]

    def assign(choice: Element, keys: Container[str]) -> None:
        key = next((key for key in free if key in keys), None)
        if key and "hotkey" not in choice.attrib:
            choice.set("hotkey", key)
            free.remove(key)

    for group in groups:
        if group is groups[0] or group[0].attrib["value"].lower() in free:
            for choice in group:
                assign(choice, [choice.attrib["value"].lower()])
    for group in groups:
        numbered = any(choice.attrib["value"].isdigit() for choice in group)
        for choice in group:
            assign(choice, _LETTERS if numbered else free)
    for choice in page.iter("Choice"):
        assign(choice, _LETTERS)
