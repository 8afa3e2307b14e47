"""Which items are repeats of one input, and so not independent of each other."""

import re
from collections.abc import Mapping
from typing import Any

from trueup.core.questions import digest
from trueup.data.fields import NO_TEXT
from trueup.data.transcripts import text

_COUNTERS = ("trial", "epoch", "repeat", "repetition", "rollout")
_NUMBERED = frozenset(
    name + end for name in _COUNTERS for end in ("", "_id", "_idx", "_index", "_number", "_num")
)
_INPUTS = (
    *("sample", "sample_id", "task_id", "example_id", "instance_id"),
    *("problem_id", "question_id", "prompt_id", "test_id", "case_id"),
)
_INSPECT = frozenset(("sample", "epoch", "task", "scores"))
_PROMPTFOO = frozenset(("test", "provider", "vars", "success", "scores"))
_LANGSMITH = frozenset(("example", "timestamp", "messages", "scores"))
_DEEPEVAL = frozenset(("input", "actualOutput", "messages", "scores"))
# Every record with a repeated input has a column of one of these names, in snake case.
REPEAT_MARKS = re.compile("|".join(sorted({*_NUMBERED, "vars", "example", "actualoutput"})))


def repeated_input(record: Mapping[str, Any]) -> str | None:
    """A name that all repeats of this item's input share, or None if the log does not say.

    It is worked out from the stored columns, so it needs no column of its own. An input that was
    run only once has a name too: a run has repeats only if two of its items share one.

    >>> repeated_input({"task_id": 7, "trial": 2}), repeated_input({"task_id": 7})
    ('7', None)
    """
    if NO_TEXT in record:
        name: str | None = record[NO_TEXT]["input"]
        return name
    columns = record.keys()
    if columns >= _INSPECT:
        return f"{text(record['task'])}/{text(record['sample'])}"
    if columns >= _PROMPTFOO:  # each repeat has a new test number, but the same variables
        given = record["vars"] if isinstance(record["vars"], dict) else {}
        own = {k: v for k, v in given.items() if not k.startswith("_") and k != "sessionId"}
        return digest(sorted(own.items()) or record.get("input"))
    if columns >= _LANGSMITH:
        return text(record["example"]) or None
    if columns >= _DEEPEVAL and record["input"] is not None:
        return digest(record["input"], record.get("context"), record.get("retrievalContext"))
    if _NUMBERED.isdisjoint(columns):
        return None
    return next((text(record[name]) for name in _INPUTS if record.get(name) is not None), None)
