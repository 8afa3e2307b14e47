"""`disagreements --group`: notes or mistakes, sorted by a model into kinds."""

import json

from trueup.data.transcripts import Turn
from trueup.judges.grouping import OTHER, group
from trueup.judges.writer import Writer
from trueup.results.disagreements import Disagreed, FailureKind, FailureKinds
from trueup.study.state.question_data import QuestionData

_WHAT = {
    "notes": "people's notes on an agent's outputs",
    "mistakes": "items on which an LLM judge's answer differs from a person's",
}


def failure_kinds(record: QuestionData, found: Disagreed, writer: Writer) -> FailureKinds | None:
    """Of the judge's mistakes or, if none is listed, of the notes. None if there are neither."""
    of, cases = ("mistakes", _mistakes(found)) if found.mistakes else ("notes", _notes(found))
    if not cases:
        return None
    descriptions, placed = group(writer, record.question, _WHAT[of], cases)

    def ids(name: str | None) -> tuple[str, ...]:
        return tuple(id for id, kind in placed.items() if kind == name)

    kinds = [FailureKind(n, text, len(ids(n)), ids(n)) for n, text in descriptions.items()]
    kinds = sorted((kind for kind in kinds if kind.count), key=lambda kind: -kind.count)
    names = json.dumps([kind.name for kind in kinds], ensure_ascii=False)
    toml = f"# under [questions.{record.question.name}]\nreasons = {names}"
    toml = toml if kinds and record.question.answers else ""  # a score takes no `reasons`
    spend = writer.meter.read()
    return FailureKinds(of, writer.model, tuple(kinds), ids(OTHER), ids(None), toml, spend)


def _mistakes(found: Disagreed) -> dict[str, list[Turn]]:
    return {
        each.id: [
            *each.turns,
            Turn("judge", f"{each.verdict}. {each.verdict_reason}".strip()),
            Turn("person", f"{each.truth}. {each.truth_reason}".strip()),
        ]
        for each in found.mistakes
    }


def _notes(found: Disagreed) -> dict[str, list[Turn]]:
    return {
        each.id: [Turn("answer", each.truth), *(Turn("note", text) for text in each.texts)]
        for each in found.notes
    }
