"""What trueup itself says to a judge: the question, and the form of the reply."""

import json
from typing import Any

from trueup.core.questions import Choices, Question
from trueup.prompts import FENCE_RULE

NO_CATEGORY = "none"
_CONFIDENCE = {
    "digit": "the chance that your answer is right, as one digit from 0 (0-10%) to 9 (90-100%)",
    "stated": "the chance that your answer is right, as a number from 0 to 1",
}


def brief(question: Question, probability: str) -> str:
    """The instructions that follow the prompt. They hold whether or not a schema is enforced."""
    keys = ['"reason": the evidence that decides it, in a few sentences']
    keys.append(f'"answer": {question.outcome.instruction}')
    if question.reasons:
        kinds = ", ".join(json.dumps(kind, ensure_ascii=False) for kind in _kinds(question).answers)
        keys.append(f'"category": what best explains your answer, of {kinds}')
    if probability in _CONFIDENCE:
        keys.append(f'"confidence": {_CONFIDENCE[probability]}')
    form = "Reply with one JSON object and nothing else. Its keys, in this order:\n"
    return "\n\n".join([f"Question: {_asked(question)}", FENCE_RULE, form + "\n".join(keys)])


def fields(question: Question, probability: str) -> dict[str, Any]:
    """The schema of each key. The reason comes first, so that the answer can follow from it."""
    schema = {"reason": {"type": "string"}, "answer": question.outcome.schema}
    if question.reasons:
        schema["category"] = _kinds(question).schema
    if probability == "digit":
        schema["confidence"] = Choices(tuple("0123456789")).schema
    elif probability == "stated":
        schema["confidence"] = {"type": "number"}
    return schema


def scored(question: Question) -> dict[str, Any]:
    """The keys for a local model, which is asked each one's description in turn."""
    schema = {"answer": Choices(question.outcome.steps).schema | {"description": _asked(question)}}
    if question.reasons:
        asked = f"{question.ask} Which of these best explains the answer?"
        schema["category"] = _kinds(question).schema | {"description": asked}
    return schema


def reply(question: Question, probability: str, answer: str, reason: str, kind: str | None) -> str:
    """An example's label, as the reply that the judge should have given."""
    given = question.outcome.as_json(answer)
    said = {"reason": reason, "answer": given, "category": kind or NO_CATEGORY}
    # A label holds no confidence, and an invented one would anchor the judge's own.
    keys = [key for key in fields(question, probability) if key in said]
    return json.dumps({key: said[key] for key in keys}, ensure_ascii=False)


def _asked(question: Question) -> str:
    sides = zip(question.sides, question.pair, strict=True)
    return " ".join([question.ask, *(f'"{answer}" stands for {name}.' for answer, name in sides)])


def _kinds(question: Question) -> Choices:
    return Choices(tuple(dict.fromkeys([*question.reasons, NO_CATEGORY])))
