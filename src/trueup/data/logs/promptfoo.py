"""promptfoo results, as JSON or JSONL. An item is one test under one prompt and provider."""

import re
from collections.abc import Iterator

from trueup.data.fields import field
from trueup.data.logs.calls import call
from trueup.data.logs.scores import by_name
from trueup.data.values import Record, Row, text

_ERROR = "2"  # the `failureReason` of a test that could not be run
# Older versions record a grader's failure as a plain fail, and only the reason tells them apart.
_UNREAD = re.compile(
    r"No output( from .*)?$|Could not (extract|parse) (a )?JSON|Could not perform remote grading|"
    r"[\w-]+ produced malformed response|(Failed|Unable) to parse (the )?(\w+ )?(JSON|response)|"
    r"(Custom function threw error|(Python|Ruby) code execution failed|Webhook error)\b|"
    r"(Invalid|Error parsing) (\w+ )?(JSON|response)( format)?: |No embedding"
)
_NO_REPLY = re.compile(
    r"([\w.-]+ ){0,2}(API|HTTP|network|connection|provider|server|request|grader|grading)"
    r"( \w+){0,2} error( \w+){0,2}: |[\w.]*error( (calling|running|from|code)\b[^:]{0,40})?: |"
    r"Rate limit(ed| exceeded)|Request (failed|timed out)|fetch failed|.{0,30}API key is not set|"
    r"[45]\d\d (Too Many|Unauthorized|Forbidden|Internal Server|Bad |Service Unav)",
    re.IGNORECASE,
)


def fits(entry: Record) -> bool:
    graded = entry.keys() & {"gradingResult", "testIdx", "namedScores"}
    return bool(graded) and entry.keys() >= {"success", "prompt"}


def read(results: Iterator[Row]) -> Iterator[Row]:
    for number, result in results:
        scores = _scores(result.get("gradingResult") or {}, field(result, "testCase.assert") or [])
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


def _scores(grading: Record, declared: list[Record]) -> Record:
    """Each assertion by its metric, or else its type. `success` blends them all."""
    return by_name(
        (part["assertion"].get("metric") or part["assertion"]["type"], _verdict(part))
        for part in _assertions(grading, declared)
    )


def _verdict(part: Record) -> Record:
    broken = _grader_failed(part)
    return {
        "value": None if broken else part.get("pass"),
        "score": None if broken else part.get("score"),
        "reason": part.get("reason"),
        "rubric": part["assertion"].get("value"),
    }


def _grader_failed(part: Record) -> bool:
    reason = text(part.get("reason")).strip()
    if field(part, "metadata.graderError") or _UNREAD.match(reason):
        return True
    # A grader that did reply may itself begin its reason with "Error:".
    replied = field(part, "tokensUsed.completion") or field(part, "tokensUsed.cached")
    return not replied and not part.get("pass") and bool(_NO_REPLY.match(reason))


def _assertions(grading: Record, declared: list[Record]) -> list[Record]:
    """Each assertion's result. A script's does not name its assertion, so it is found by place."""
    parts: list[Record] = []
    nested: list[Record] = []
    for part in grading.get("componentResults") or ():
        # A set's members are listed inside it, and again after it.
        match = next((at for at, member in enumerate(nested) if _same(member, part)), None)
        if match is None:
            parts.append(part)
            nested = [*(part.get("componentResults") or ())]
        else:
            del nested[match]
    found = []
    for at, part in enumerate(parts):
        members = part.get("componentResults")
        unnamed: Record = {"type": "assert-set" if members else "assertion"}
        assertion = part.get("assertion") or (
            declared[at] if len(declared) == len(parts) else unnamed
        )
        if assertion["type"] == "assert-set":
            found += _assertions(part, assertion.get("assert") or []) if members else []
        else:
            found.append(part | {"assertion": assertion})
            found += [member for member in members or () if member.get("assertion")]
    return found or ([grading] if grading.get("assertion") else [])


def _same(first: Record, second: Record) -> bool:
    return all(first.get(key) == second.get(key) for key in ("assertion", "pass", "reason"))
