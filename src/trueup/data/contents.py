"""The hash of what an item shows. It is also known for an item whose text is in another clone."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from hashlib import sha256
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

from trueup.core.errors import InputError
from trueup.data import images
from trueup.data.fields import NO_TEXT, field
from trueup.data.transcripts import Turn, turns
from trueup.data.values import embedded


def has_text(record: Mapping[str, Any]) -> bool:
    """False for an item that came from record/, until its data file is added."""
    return NO_TEXT not in record


def turns_or_note(record: Mapping[str, Any], show: Sequence[str]) -> list[Turn]:
    """For a page that lists items beside its figures. Never give this to a judge or annotator."""
    note = "The text is not in this clone. Add the run's data file with `trueup add FILE`."
    return turns(record, show) if has_text(record) else [Turn("note", note)]


@lru_cache
def show_key(show: tuple[str, ...]) -> str:
    return json.dumps(show)


def content_hash(record: Mapping[str, Any], show: Sequence[str]) -> str:
    """Equal for items that judges and annotators see as the same, whatever their ids.

    >>> from trueup.core.questions import digest
    >>> item = {"id": 1, "title": "CFO", "chat": [{"role": "user", "content": "Héllo"}]}
    >>> content_hash(item, ["title", "chat"]) == digest(turns(item, ["title", "chat"]))
    True
    """
    if not has_text(record):
        if known := record[NO_TEXT]["content"].get(show_key(tuple(show))):
            return str(known)
        raise InputError(
            "`show` in trueup.toml has changed, and this clone lacks the items' text. Run "
            "`trueup sync` in a clone that has it, or add the data file with `trueup add FILE`."
        )
    # As `digest` would write the turns, in a third of the time.
    said = ", ".join([f"[{quoted(role)}, {quoted(text)}]" for role, text in _turns(record, show)])
    return sha256(f"[[{said}]]".encode()).hexdigest()[:16]


def _turns(record: Mapping[str, Any], show: Sequence[str]) -> Sequence[tuple[str, str]]:
    """Most items show plain text, which cannot be a transcript and needs no parsing."""
    plain = {
        name: value
        for name in show
        if isinstance(value := record.get(name), str)
        and value[:1].isalnum()
        and value[:5] != "data:"
    }
    if len(plain) == len(show) and images.KEY not in record:
        return list(plain.items())
    said = turns(record, show, binary_as_text=True)  # as good to hash, and quicker
    return [(turn.role, turn.annotated(lambda each: f"\0{each.identity}")) for turn in said]


def shown_columns(record: Mapping[str, Any], show: Sequence[str]) -> dict[str, Any]:
    """A copy of the shown columns that stands alone: each image's path or URL is its data URI."""
    copied = images.copied(record)

    def whole(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: whole(each) for key, each in value.items()}
        if isinstance(value, list):
            return [whole(each) for each in value]
        return copied.get(value.strip(), value) if copied and isinstance(value, str) else value

    def column(name: str) -> Any:
        if copied and any(turn.attachments for turn in turns(record, [name])):
            return whole(embedded(field(record, name)))
        return deepcopy(field(record, name))

    return {name: column(name) for name in show}
