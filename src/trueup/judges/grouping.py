"""Sorting notes or mistakes into a few named kinds.

The writer names the kinds from a sample. Then each case is put in one kind by a call of its own,
so that every count is trueup's and none is the model's.
"""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trueup.core.errors import Unfinished
from trueup.core.questions import Question, fold
from trueup.core.records import RESERVED
from trueup.data.transcripts import Turn
from trueup.judges.judge import Judge
from trueup.judges.run.runner import grade
from trueup.judges.wording import NO_CATEGORY
from trueup.judges.writer import Writer, shortened
from trueup.prompts import fence, plain
from trueup.prompts.rewriting import EditablePrompt

OTHER = "other"
TAKEN = frozenset({None, OTHER, NO_CATEGORY, *RESERVED})  # no kind can have these names
_MOST_KINDS = 8
_NAME, _DESCRIPTION = 40, 200  # characters
_CASE, _ALL_CASES = 2000, 60_000  # characters that the writer reads
_TASK = f"""\
You are given {{what}}. Find the kinds of failure that recur: at most {_MOST_KINDS}, which do not \
overlap. Give each a "name" of two to four plain words, and a "description" of one sentence."""
_FIELDS = {"name": {"type": "string"}, "description": {"type": "string"}}
_KIND = {
    "type": "object",
    "properties": _FIELDS,
    "required": list(_FIELDS),
    "additionalProperties": False,
}


class Sorted(NamedTuple):
    descriptions: dict[str, str]  # by name
    kinds: dict[str, str | None]  # by case: a name, OTHER, or None if the model gave no answer


def group(
    writer: Writer, question: Question, what: str, cases: Mapping[str, Sequence[Turn]]
) -> Sorted:
    """`what` tells the writer what the cases are."""
    descriptions = name_kinds(writer, question, what, list(cases.values()))
    return Sorted(descriptions, sort_cases(writer, descriptions, cases))


def sort_cases(
    writer: Writer, descriptions: Mapping[str, str], cases: Mapping[str, Sequence[Turn]]
) -> dict[str, str | None]:
    answers = (*descriptions, OTHER)
    listed = [f"- {name}: {text}" for name, text in descriptions.items()]
    guidance = "\n".join(["The kinds:", *listed, f"- {OTHER}: none of these, or no failure."])
    judge = Judge(
        Question("[writer]", "Which kind of failure does this case show?", answers, ()),
        writer.model,
        EditablePrompt("", (), "").prompt(guidance),
        ("case",),
        writer.api_base,
        writer.api_key_env,
        writer.options,
        probability="none",
    )
    items = [(name, {"case": plain(shortened([*turns], _CASE))}) for name, turns in cases.items()]
    said = dict(grade(judge, items, cache=writer.cache, max_spend=writer.meter))
    return {name: said[name].answer for name in cases}


def name_kinds(
    writer: Writer, question: Question, what: str, cases: Sequence[Sequence[Turn]]
) -> dict[str, str]:
    message = [f"Each item was asked: {question.ask}"]
    if question.reasons:
        message.append(f"Use these names where they fit: {', '.join(question.reasons)}")
    room = _ALL_CASES
    for number, turns in enumerate(random.Random(0).sample(cases, len(cases)), 1):
        text = f"Case {number}.\n{fence(shortened([*turns], _CASE))}"
        if (room := room - len(text)) < 0:
            break
        message.append(text)
    schema = {"type": "array", "items": _KIND}
    given, cause = writer.write(_TASK.format(what=what), "\n\n".join(message), "kinds", schema)
    found: dict[str, str] = {}
    taken = set(TAKEN)
    for kind in given if isinstance(given, list) else ():
        if isinstance(kind, dict) and fold(name := _line(kind.get("name"), _NAME)) not in taken:
            taken.add(fold(name))
            found[name] = _line(kind.get("description"), _DESCRIPTION)
    if not found:
        raise Unfinished(
            f"{writer.model} named no kind ({cause or 'nothing usable in its reply'}). "
            "Try a stronger model with --model."
        )
    return dict(list(found.items())[:_MOST_KINDS])


def _line(value: object, most: int) -> str:
    """A model's text as one line of printable characters."""
    text = "".join(c if c.isprintable() else " " for c in value) if isinstance(value, str) else ""
    return " ".join(text.split())[:most].strip()
