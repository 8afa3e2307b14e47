"""Catch a mistyped column name before judges and annotators are shown empty items."""

from collections.abc import Collection, Iterable

from trueup.core.errors import InputError, suggest
from trueup.data.contents import has_text
from trueup.data.fields import field, names
from trueup.data.store.items import Record, Run
from trueup.study.workspace import StrPath, Workspace

SHOW = "`show` in trueup.toml"


class Sought:
    """Columns that at least one row must fill. Otherwise the name is probably mistyped."""

    def __init__(self, place: StrPath, columns: Collection[str], origin: str) -> None:
        self.place, self.origin = place, origin
        self.missing = list(columns)
        self.example: Record | None = None

    def look(self, record: Record) -> None:
        if self.missing:
            self.missing = [name for name in self.missing if field(record, name) is None]
            self.example = self.example or record

    def check(self, records: Iterable[Record] = ()) -> None:
        for record in records:
            self.look(record)
            if not self.missing:
                return
        if self.missing and self.example is not None:
            raise InputError(
                f"{self.place}: no row has a value for {self.missing[0]!r}, which {self.origin} "
                f"names. {suggest(self.missing[0], set(names(self.example)) - {self.missing[0]})}"
            )


def require_shown(study: Workspace, run: Run) -> None:
    """`show` may have been edited since `add` checked it."""
    records = filter(has_text, (item.record for item in study.store.items.stream(run)))
    Sought(f"The run {run.name!r}", study.settings.items.show, SHOW).check(records)
