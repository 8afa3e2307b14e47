"""What annotators may answer and what they read, the same on a page and in a sheet."""

from collections.abc import Iterable

from trueup.core.questions import NOT_APPLICABLE, Question, fold
from trueup.labeling.pairs import SIDES, BlindPair

SKIP = "skip"

# Databases, XML and spreadsheets each refuse some of these, and nobody could see them anyway.
_UNSEEN: dict[int, int | None] = {
    **{code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"},
    **dict.fromkeys([*range(0xD800, 0xE000), 0xFFFE, 0xFFFF], 0xFFFD),
}


def visible(text: str) -> str:
    r"""Text with a symbol in place of each control character.

    >>> visible("a\x00b\r\nc")
    'a␀b\nc'
    """
    return text.replace("\r\n", "\n").translate(_UNSEEN)


def offered(question: Question) -> dict[str, str | None]:
    """Each choice and the answer that it records. The question's own answers take precedence."""
    others = {NOT_APPLICABLE: NOT_APPLICABLE, SKIP: None}
    choices: dict[str, str | None] = {answer: answer for answer in question.answers}
    if isinstance(question, BlindPair):
        choices = dict(zip(SIDES, question.in_order(question.sides), strict=True))
        choices |= {question.tie: question.tie} if question.tie else {}
    return choices | {name: answer for name, answer in others.items() if not pick(name, choices)}


def pick(given: object, choices: Iterable[str]) -> str | None:
    """The choice that `given` spells, if any."""
    folded = fold(given)
    return next((choice for choice in choices if fold(visible(choice)) == folded), None)


def choice_for(given: object, question: Question) -> str | None:
    """The offered choice, or the score, that `given` spells."""
    score = None if question.answers else question.match(given)
    return pick(given, offered(question)) or score


def rubric(question: Question) -> str:
    """The question's `ask` and, for a pair, which answer stands for which column."""
    sides = zip(question.sides, question.pair, strict=True)
    if isinstance(question, BlindPair):
        sides = zip(SIDES, [f"Response {side}" for side in SIDES], strict=True)
    lines = [question.ask.strip(), *(f'"{answer}" chooses {column}.' for answer, column in sides)]
    return visible("\n".join(lines))
