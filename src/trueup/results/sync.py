"""What `sync` returns."""

from dataclasses import dataclass

from trueup.core.results import Rendered


@dataclass(frozen=True)
class Synced(Rendered):
    """The result of `sync`.

    Attributes:
        written: new lines in record/, by kind.
        changes: from other clones.
        merged: rows that those added to the store, by kind; negative if removed.
        text_lines: new in record/text/.
        rewritten: changes that record/ had lost, or that `restore` brought.
        to_add: commands that would give this clone the items' text.
    """

    written: dict[str, int]
    changes: int
    merged: dict[str, int]
    text_lines: int
    rewritten: int
    to_add: tuple[str, ...]
    notes: tuple[str, ...]
