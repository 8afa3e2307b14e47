"""Which items are repeats of one input, and so not independent of each other."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from trueup.core.questions import digest
from trueup.data.fields import NO_TEXT, snake
from trueup.data.values import text

# These match a column's name in snake case, with any or no mark between its words.
_NUMBER = r"[\W_]*(id|idx|index|number|num|no|nr|n|#)\W*"
_COUNTER = re.compile(
    r"(trial|epoch|repeat|repetition|replica(te|tion)?|rep|rollout|attempt|(re)?try|rerun)"
    rf"({_NUMBER})?"
)
# These have other uses too, so they count only beside a column that is surely the input.
_LOOSE_COUNTER = re.compile(
    rf"(run|seed|iteration|round|sample)({_NUMBER})?|(generation|completion|response){_NUMBER}"
)
_INPUTS = (
    *("sample", "task", "example", "instance", "problem", "question", "prompt", "test", "case"),
    *(r"test[\W_]*case", "scenario", "input", "query", "item", "doc", "q"),
)
_INPUT_IDS = [re.compile(rf"{name}({_NUMBER}|[\W_]*(key|uuid))") for name in _INPUTS]
_INPUT = re.compile(rf"({'|'.join(_INPUTS)})([\W_]*(name|text))?")
_INPUT_TEXT = re.compile(r"(problem|question|input|query|test[\W_]*case)([\W_]*text)?")
_INSPECT = frozenset(("sample", "epoch", "task", "scores"))
_PROMPTFOO = frozenset(("test", "provider", "vars", "success", "scores"))
_LANGSMITH = frozenset(("example", "timestamp", "messages", "scores"))
_DEEPEVAL = frozenset(("input", "actualOutput", "messages", "scores"))
# Every record with a repeated input has a column of one of these names, in snake case.
REPEAT_MARKS = re.compile(f"{_COUNTER.pattern}|{_LOOSE_COUNTER.pattern}|vars|example|actualoutput")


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
    ids, others = _input_columns(tuple(columns))
    for column in ids:
        if record[column] is not None:
            return text(record[column])
    values = [text(record[column]) for column in others]  # together, since `task` may be a category
    return digest(values) if any(values) else None


@lru_cache(maxsize=256)
def _input_columns(columns: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """If a column counts repeats: those with the input's id, best first, and the others."""
    names = {snake(column): column for column in columns}

    def like(pattern: re.Pattern[str]) -> list[str]:
        return [column for name, column in sorted(names.items()) if pattern.fullmatch(name)]

    ids = [column for pattern in _INPUT_IDS for column in like(pattern)]
    if like(_COUNTER):
        return [*([names["sample"]] if "sample" in names else []), *ids], like(_INPUT)
    if counters := like(_LOOSE_COUNTER):
        return [column for column in ids if column not in counters], like(_INPUT_TEXT)
    return [], []
