"""promptfoo results, as JSON or JSONL. An item is one test under one prompt and provider."""

from collections import Counter
from collections.abc import Iterator

from trueup.data.fields import field
from trueup.data.logs.calls import call
from trueup.data.transcripts import text
from trueup.data.values import Record, Row

_ERROR = "2"  # the `failureReason` of a test that could not be run


def fits(entry: Record) -> bool:
    graded = entry.keys() & {"gradingResult", "testIdx", "namedScores"}
    return bool(graded) and entry.keys() >= {"success", "prompt"}


def read(results: Iterator[Row]) -> Iterator[Row]:
    for number, result in results:
        scores = _scores(result.get("gradingResult") or {})
        output = field(result, "response.output")
        sent, said = call(field(result, "prompt.raw"), output)
        failed = text(result.get("failureReason")) == _ERROR or (output is None and not scores)
        graded = not failed and all(score["value"] is not None for score in scores.values())
        test, column = result.get("testIdx"), result.get("promptIdx")
        yield (
            number,
            {
                # The result's own id is random, where this one pairs two evals of one config.
                "id": f"test{text(test)}-prompt{text(column)}"
                if test is not None
                else f"result{number}",
                "test": test,
                "description": field(result, "testCase.description"),
                "provider": field(result, "provider.label") or field(result, "provider.id"),
                "prompt": field(result, "prompt.label"),
                "vars": result.get("vars") or field(result, "testCase.vars"),
                "input": field(result, "prompt.raw"),
                "output": output,
                "messages": sent + said,
                "success": result["success"] if graded else None,
                "score": result.get("score") if graded else None,
                "scores": scores,
                "metadata": result.get("metadata"),
                "error": result.get("error") if failed else None,
            },
        )


def _scores(grading: Record) -> Record:
    """Each assertion by its metric, or else its type. `success` blends them all."""
    scores = {}
    seen: Counter[str] = Counter()
    for part in _assertions(grading):
        name = part["assertion"].get("metric") or part["assertion"]["type"]
        seen[name] += 1
        broken = field(part, "metadata.graderError")  # which promptfoo records as a fail
        scores[name if seen[name] == 1 else f"{name}-{seen[name]}"] = {
            "value": None if broken else part.get("pass"),
            "score": None if broken else part.get("score"),
            "reason": part.get("reason"),
            "rubric": part["assertion"].get("value"),
        }
    return scores


def _assertions(grading: Record) -> list[Record]:
    found: list[Record] = []
    nested: list[Record] = []
    for part in grading.get("componentResults") or ():
        # A set's members are listed inside it, and again after it.
        match = next((at for at, m in enumerate(nested) if _same(m, part)), None)
        if match is not None:
            del nested[match]
        elif part.get("componentResults") and not _is_assertion(part):
            nested = _assertions(part)
            found += nested
        elif part.get("assertion"):
            found.append(part)
    return found or ([grading] if grading.get("assertion") else [])


def _is_assertion(part: Record) -> bool:
    return field(part, "assertion.type") not in (None, "assert-set")


def _same(first: Record, second: Record) -> bool:
    return all(first.get(key) == second.get(key) for key in ("assertion", "pass", "reason"))
