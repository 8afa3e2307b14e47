"""Rebuilding the store from the record/ that is checked out, and the work that it lacks."""

import gc
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from trueup.data.record import changes
from trueup.data.record.branches import KEPT, NEW, RECORDED, SEEN, WAITING, Changes
from trueup.data.record.export import Export
from trueup.data.record.merge import Merge
from trueup.data.record.private import Private, TextFiles
from trueup.data.store.events import Event
from trueup.data.store.sharing import Files
from trueup.report.format import count
from trueup.study.state import erasure
from trueup.study.state.without_text import record_columns
from trueup.study.workspace import Workspace

_STANDING, _UNTOLD = "notes", "notes to tell"


@contextmanager
def exchanging(study: Workspace) -> Iterator["Exchange"]:
    """One transaction. It changes the store's keys, so the caller must be `renumbering`."""
    # A merge makes millions of objects that all stay. Searching them for garbage is slow.
    collecting = gc.isenabled()
    gc.disable()
    try:
        with study.store.db.writing():
            yield Exchange(study)
    finally:
        if collecting:
            gc.enable()


class Exchange:
    def __init__(self, study: Workspace) -> None:
        self.study, self.store, self.folder = study, study.store, study.path / changes.FOLDER
        self.changes, self.texts = Changes(study.store), TextFiles(self.folder)
        self._merged = self.changes.shown

    def export(self, *, describe_again: bool = False) -> dict[str, dict[int, str]]:
        """Make a change of the store's new work. Gives every row's uid, by table and key.

        `describe_again` adds the items whose columns in the settings have changed.
        """
        export = Export(self.store, record_columns(self.study), describe_again=describe_again)
        if lines := export.lines():
            self.changes.add(lines)
        self._uids = export.uids
        return export.uids

    def add(self, event: Event) -> None:
        """After `export`: an event that refers to rows by uid, and that the next merge applies."""
        at = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        line = {"event": secrets.token_hex(8), "kind": event.kind, "at": at}
        self.changes.add({"events": [line | {"detail": event.detail}]})

    def follow(self, found: dict[str, Files], *, restore: bool = False) -> None:
        """After `export`: show the changes that were `found` in record/."""
        self.changes.follow(self.folder, found, restore=restore)
        sharing = self.store.sharing
        if self._merged - self.changes.shown and sharing.clone():
            sharing.name_clone()  # so that two branches draw with different random numbers
        sharing.set_local(changes.FOLLOWED, " ".join(sorted(changes.names_in(self.folder))))

    def merge(self) -> bool:
        """After `export`: rebuild the store, if anything is new. Gives whether it was."""
        store, held, shown = self.store, self.changes, self.changes.shown
        held.save()
        if not store.sharing.set_local("text", self.texts.version) and shown == self._merged:
            return False
        merge = Merge(held.in_order(shown), held.named(NEW))
        for change in held.in_order(held.files.keys() - shown) if merge.removals.erased else ():
            for line in change.lines("items"):
                merge.removals.notice(line)
        erased = merge.removals.erased - merge.items.items.keys()
        keys = {key for key, uid in self._uids["items"].items() if uid in erased}
        if (kept := erased & store.kept.items() if erased else set()) or keys:
            tell(self.study, erasure.begin(self.study, keys, kept, self.texts))
        merge.write(store, Private(store, self._uids, self.texts.lines(), erased))
        self._merged, notes = shown, merge.notes
        if hidden := len(held.named(KEPT, WAITING)):
            notes.append(
                f"This study has {count(hidden, 'change')} that record/ lacks, as after a switch "
                "of branch. That work is kept, and not shown. To bring it into this record/: "
                "`trueup sync --restore`."
            )
        # Every merge decides the same again, but the user is told only once.
        told = store.sharing.local(_STANDING).splitlines()
        store.sharing.set_local(_STANDING, "\n".join(notes))
        tell(self.study, [note for note in notes if note not in told])
        return True

    def write(self, found: set[str]) -> tuple[dict[str, int], int]:
        """Outside the transaction: write what record/ lacks.

        Gives the number of new lines of each kind, and that of the changes written again.
        """
        held, lines = self.changes, Counter[str]()
        if held.named(NEW):
            held.mark(held.named(SEEN), NEW)
        for kind, number in held.new_lines():
            lines[kind] += number
        lost, wanted = held.named(RECORDED) - found, held.named(RECORDED, NEW)
        lacking = (change for change in held.in_order(wanted - found))
        changes.write_folder(self.folder, lacking, without=found - wanted)
        with self.store.db.writing():
            held.mark(wanted, RECORDED)
            held.save()
            self.store.sharing.recorded_all(shared=bool(wanted))
            self.store.sharing.set_local(changes.FOLLOWED, " ".join(sorted(wanted)))
        del lines["settings"]
        return dict(lines), len(lost)


def tell(study: Workspace, notes: list[str]) -> None:
    """Keep notes for the next `sync`, since other commands merge too."""
    sharing = study.store.sharing
    sharing.set_local(_UNTOLD, "\n".join([*sharing.local(_UNTOLD).splitlines(), *notes]))


def untold(study: Workspace) -> list[str]:
    notes = study.store.sharing.local(_UNTOLD).splitlines()
    study.store.sharing.set_local(_UNTOLD, "")
    return list(dict.fromkeys(notes))
