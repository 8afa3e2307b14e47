"""Whose labels a file holds, for `pull` and `add` alike."""

import os
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path

from trueup.core.questions import fold
from trueup.core.records import Label
from trueup.data.fields import loose

_PERSON = r"annotator|rater|labell?er|reviewer|grader|coder|worker|assessor"
_HEADER = re.compile(
    rf"(human )?({_PERSON})[ -]?(id|name|email)?|(evaluator|expert)[ -]?(id|name|email)"
    r"|(annotated|rated|labell?ed|reviewed|graded) by"
)


def named_in(row: Mapping[str, object], other: Collection[str] = ()) -> str | None:
    """The person that a row names. The `other` columns are known to hold something else.

    >>> named_in({"id": 7, "Rater_ID": " Ann"}), named_in({"grader": "yes"}, ["grader"])
    ('ann', None)
    """
    headers = _name_columns(tuple(row), tuple(other))
    values = (row[header] for header in headers if not isinstance(row[header], dict | list))
    return next(filter(None, map(fold, values)), None)


@lru_cache(maxsize=64)
def _name_columns(headers: tuple[str, ...], other: tuple[str, ...]) -> list[str]:
    taken = set(map(loose, other))
    found = [
        name for name in headers if _HEADER.fullmatch(loose(name)) and loose(name) not in taken
    ]
    return sorted(found, key=lambda name: "annotator" not in loose(name))


def file_name(path: Path, folder: Path) -> str:
    """What tells files that name nobody apart: their path from the study's `folder`."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.resolve().as_posix()


def overwrites(label: Label, before: Label) -> bool:
    """Whether anything would be lost if `label` replaced `before`."""
    if before.answer is None:
        return False
    pairs = zip(before.content, label.content, strict=True)
    return fold(before.answer) != fold(label.answer) or any(
        old and old != new for old, new in list(pairs)[1:]
    )
