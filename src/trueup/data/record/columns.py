"""What record/ holds of an item: a hash of what it shows, and the columns that figures need."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from trueup.core.errors import InputError
from trueup.core.numbers import number
from trueup.core.questions import digest, fold, yes_or_no
from trueup.data.contents import content_hash, show_key
from trueup.data.fields import NO_TEXT, field, loose
from trueup.data.logs.repeats import repeated_input

_HASHED = re.compile(r"#[0-9a-f]{16}")
_LONGEST = 40  # a longer name of a cluster may be a copy of the text


def hashed(value: object) -> str:
    """What stands for a text in record/. It also decides a cluster's train/dev/test part."""
    name = str(value)
    return name if _HASHED.fullmatch(name) else "#" + digest("part", name)


def input_name(name: str | None) -> str | None:
    """The name of a repeated input may be its text."""
    return None if name is None else hashed(name)


@dataclass(frozen=True)
class Columns:
    """The columns that the settings name."""

    show: tuple[str, ...]
    needed: tuple[str, ...]  # cost and evidence columns
    cluster: str | None
    public: tuple[str, ...]  # the folded values that the settings name themselves

    @cached_property
    def key(self) -> str:
        """Changes whenever record/ would hold something else of an item."""
        public = self.public if self.shown else ()
        return digest(self.show, sorted(self.needed), self.cluster, public)[:8]

    @cached_property
    def names(self) -> list[str]:
        return sorted(set(filter(None, (*self.needed, self.cluster))))

    @cached_property
    def shown(self) -> set[str]:
        """The `names` that are shown, lie inside a shown column, or hold one."""
        shown = [f"{loose(name)}." for name in self.show]
        paths = {name: f"{loose(name)}." for name in self.names}
        return {
            name
            for name, path in paths.items()
            if any(path.startswith(other) or other.startswith(path) for other in shown)
        }

    def value(self, name: str, value: Any) -> Any:
        """The value as record/ holds it. Shown text becomes a hash, which groups items alike."""
        if value is None or isinstance(value, int | float):
            return value
        text, only_cluster = str(value), name not in self.needed
        if name not in self.shown and not (only_cluster and len(text) > _LONGEST):
            return value
        if _HASHED.fullmatch(text) or fold(text) is None:
            return value
        if not only_cluster and (fold(text) in self.public or _is_plain(text[:400])):
            return value
        return hashed(text if name == self.cluster else fold(text))

    def summary(self, record: Mapping[str, Any]) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "content": content_hash(record, self.show),
            "columns": {name: self.value(name, field(record, name)) for name in self.names},
        }
        if name := input_name(repeated_input(record)):
            summary["input"] = name
        return summary


@lru_cache(maxsize=4096)
def _is_plain(text: str) -> bool:
    """A number, or yes or no."""
    with suppress(InputError):
        # Without its marks, a number such as 1,200 can be read in only one way.
        return yes_or_no(text) is not None or number(re.sub(r"[.,]", "", text)) is not None
    return False


def without_text(
    summary: Mapping[str, Any], show: tuple[str, ...], earlier: dict[str, Any] | None = None
) -> dict[str, Any]:
    """An item's record in a clone that lacks its text. It adds to an `earlier` one."""
    record = earlier or {NO_TEXT: {"content": {}, "input": summary.get("input")}}
    record[NO_TEXT]["content"][show_key(show)] = summary["content"]
    record.update(summary["columns"])
    return record
