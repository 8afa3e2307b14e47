"""The annotator's page in Label Studio: its config, and the data that fills it."""

import re
from collections.abc import Container
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from trueup.core.questions import Question, digest
from trueup.labeling.choices import SKIP, offered, rubric, visible
from trueup.labeling.layout import laid_out
from trueup.labeling.queues import Queue, Task

KEY = "task_key"
MARKER = "trueup-"
AMBIGUOUS = "ambiguous"
# Label Studio reads `$50` in a config as a variable. This invisible character keeps it text.
JOINER = "\u2060"

_DIGITS = "1234567890"
_LETTERS = "qwetasdfgzxcvbyiopjkln"  # those that the editor leaves free
_SMALL = "margin: 0 8px; font-size: 14px; font-weight: 400; opacity: 0.8"
_HINT = "Press the key beside an answer, then Ctrl+Enter. After typing a reason, click Submit."
# Keeps line breaks, hides what is meant for audio and regions, and fits in three questions.
_STYLE = """
[class*="dialoguetext"] { white-space: pre-wrap; overflow-wrap: anywhere }
[class*="dialoguename"] { color: var(--color-neutral-content-subtle) !important; font-size: 13px }
.turns [data-testid^="phrase:"] { background: rgb(from var(--highlight-color) r g b / 0.12) }
[class*="time--"], [class*="selectAllBtn"], [class*="wrapper_header--"] { display: none !important }
.lsf-sidepanels { padding: 0 !important }
.lsf-sidepanels__wrapper { display: none !important }
.page { display: flex; gap: 16px; align-items: flex-start }
.turns { flex: 3; min-width: 0 }
.questions { flex: 2; min-width: 0; position: sticky; top: 8px }
.questions { max-height: calc(100vh - 130px); overflow-y: auto }
.question { margin-bottom: 12px; padding-bottom: 12px; border-bottom: 1px solid #8884 }
.question .lsf-choices { margin: 2px 8px }
.question .lsf-choices .lsf-choice { margin-right: 8px }
.question textarea ~ * { display: none }
.ask { font-weight: 600; white-space: pre-wrap }
"""


class Fields(NamedTuple):
    """What a question's parts are called in the config and in exports."""

    ask: str
    answer: str
    category: str
    ambiguous: str
    reason: str


def fields(question: Question) -> Fields:
    plain = re.fullmatch(r"\w+", question.name, re.ASCII)
    name = question.name if plain else digest(question.name)
    return Fields(*(f"{part}_{name}" for part in Fields._fields))


def marker(queue: Queue) -> str:
    """The word by which a queue's project is found again, however it has been renamed."""
    return MARKER + digest(queue.key)


def task_data(queue: Queue, task: Task) -> dict[str, Any]:
    """All that Label Studio learns of an item. Annotators can read every key of it."""
    turns = [{"role": visible(who), "content": visible(laid_out(said))} for who, said in task.turns]
    asks = {fields(question).ask: rubric(question) for question in queue.questions}
    return {KEY: task.key, "transcript": turns, **asks}


def config(queue: Queue) -> str:
    """The transcript on the left and the questions on the right, in tags that render no HTML."""
    page = Element("View", className=f"page {marker(queue)}")
    SubElement(page, "Style").text = _STYLE
    turns = SubElement(page, "View", className="turns")
    keys = {"nameKey": "role", "textKey": "content"}
    SubElement(turns, "Paragraphs", keys, name="transcript", value="$transcript", layout="dialogue")
    side = SubElement(page, "View", className="questions")
    for question in queue.questions:
        side.append(_question(question, alone=len(queue.questions) == 1))
    SubElement(side, "Header", value=_HINT, style=_SMALL)
    _deal_hotkeys(page)
    indent(page)
    return tostring(page, encoding="unicode")


def _question(question: Question, *, alone: bool) -> Element:
    named = fields(question)
    block = Element("View", className="question")
    ask = SubElement(block, "View", className="ask")
    SubElement(ask, "Text", name=named.ask, value=f"${named.ask}")
    # The Skip button skips every question, so each of several needs a skip of its own.
    answers = [choice for choice, answer in offered(question).items() if answer or not alone]
    needed = f"Answer every question, or {SKIP} it."
    block.append(_choices(named.answer, answers, required="true", requiredMessage=needed))
    if question.reasons:
        SubElement(block, "Header", value="Category, if one fits", style=_SMALL)
        block.append(_choices(named.category, list(question.reasons), choice="single"))
    block.append(_choices(named.ambiguous, [AMBIGUOUS], choice="multiple"))
    box = {"rows": "2", "placeholder": "Why? (optional)", "maxSubmissions": "1", "editable": "true"}
    SubElement(block, "TextArea", box, name=named.reason, toName="transcript")
    return block


def _choices(name: str, values: list[str], **options: str) -> Element:
    options = {"choice": "single-radio", "showInline": "true", **options}
    group = Element("Choices", {"name": name, "toName": "transcript", **options})
    for value in values:
        SubElement(group, "Choice", value=visible(value).replace("$", f"${JOINER}"))
    return group


def _deal_hotkeys(page: Element) -> None:
    """Answers get keys first. Scales such as 1-5 or A-B get their own keys, never other digits."""
    groups = page.findall(".//Choices[@required]")
    free = list(_DIGITS + _LETTERS)

    def deal(choice: Element, keys: Container[str]) -> None:
        key = next((key for key in free if key in keys), None)
        if key and "hotkey" not in choice.attrib:
            choice.set("hotkey", key)
            free.remove(key)

    for group in groups:
        if group[0].attrib["value"].lower() in free:
            for choice in group:
                deal(choice, [choice.attrib["value"].lower()])
    for group in groups:
        numbered = any(choice.attrib["value"].isdigit() for choice in group)
        for choice in group:
            deal(choice, _LETTERS if numbered else free)
    for choice in page.iter("Choice"):
        deal(choice, _LETTERS)
