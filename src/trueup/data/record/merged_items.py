"""The runs and items of all changes, less what was removed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from trueup.data.record.changes import Change
from trueup.data.record.columns import without_text
from trueup.data.record.lines import Line
from trueup.data.record.removals import Removals
from trueup.data.store import Store
from trueup.data.store.events import RunRenamed


def _suffixed(name: str, uid: str) -> str:
    return f"{name}-{uid[:4]}"


def keep_names(store: Store) -> None:
    """A run that got a suffix in a merge keeps it, also once its first name is free again."""
    uids = store.sharing.uids("runs")
    for run in store.items.runs():
        if run.key in uids and run.name.endswith(_suffixed("", uids[run.key])):
            store.db.record(RunRenamed(run.name, run.name))


@dataclass
class MergedRun:
    uid: str
    name: str
    added: str
    time: str  # when it was added, but never before a run that its author had
    key: int = 0
    clashes: int = 0  # items whose id another clone gave to a different item
    items: list["MergedItem"] = field(default_factory=list)


@dataclass(slots=True)
class MergedItem:
    uid: str
    run: MergedRun
    id: str
    key: int
    position: int  # in its run
    file: int
    record: dict[str, Any]  # without text
    columns: str  # the keys of the settings under which record/ has it


class MergedItems:
    def __init__(
        self, changes: Sequence[Change], events: Sequence[tuple[Change, Line]], removals: Removals
    ) -> None:
        self.changes, self.removals = changes, removals
        self.notes: list[str] = []
        self.runs: dict[str, MergedRun] = {}
        self.items: dict[str, MergedItem] = {}
        self._listed: dict[tuple[Change, str], list[str]] = defaultdict(list)
        self._read_runs()
        ids: dict[tuple[str, str], tuple[str, str]] = {}
        for change in changes:
            self._read_items(change, ids)
        # Between them, two clones may have removed all of a run's items.
        self.runs = {uid: run for uid, run in self.runs.items() if run.items}
        self._name_runs(events)
        self.notes += [
            f"Different items were added with the same id to the run {run.name!r}. Both are "
            f"kept, and the later one's id has a suffix ({run.clashes:,} in all)."
            for run in self.runs.values()
            if run.clashes
        ]

    def run(self, uid: str, change: Change) -> MergedRun | None:
        return None if self.removals.apply(uid, change) else self.runs.get(uid)

    def item(self, uid: str, change: Change) -> MergedItem | None:
        item, removals = self.items.get(uid), self.removals
        if item and removals.by:
            gone = removals.apply(uid, change) or removals.apply(item.run.uid, change)
            return None if gone else item
        return item

    def as_known_to(self, view: Change, run: str) -> list[str]:
        """The uids of the run's items, in the order in which that change's author had them."""

        def listed() -> Iterator[str]:
            apply = self.removals.apply
            for change in self.changes:
                if change.name in view.known and not apply(run, change, view):
                    own = self._listed.get((change, run), ())
                    yield from (uid for uid in own if not apply(uid, change, view))

        return list(dict.fromkeys(listed()))

    def _read_runs(self) -> None:
        latest: dict[str, str] = {}
        for change in self.changes:
            time = max((latest.get(name, "") for name in change.known), default="")
            for line in change.lines("runs"):
                time, uid = max(time, line["added"]), line["run"]
                if not self.removals.apply(uid, change):
                    self.runs.setdefault(uid, MergedRun(uid, line["name"], line["added"], time))
            latest[change.name] = time
        self.runs = dict(sorted(self.runs.items(), key=lambda pair: pair[1].time))
        for key, run in enumerate(self.runs.values(), 1):
            run.key = key

    def _name_runs(self, events: Sequence[tuple[Change, Line]]) -> None:
        for change, event in events:
            if event["kind"] == RunRenamed.kind and (
                run := self.run(event["detail"]["run"], change)
            ):
                run.name = event["detail"]["new"]
        names: set[str] = set()
        for run in self.runs.values():
            if (name := run.name) in names:
                run.name = _suffixed(name, run.uid)
                self.notes.append(
                    f"Different runs were given the name {name!r}. The later run is now "
                    f"{run.name!r}. Give it a better name with `trueup rename`."
                )
            names.add(run.name)

    def _read_items(self, change: Change, ids: dict[tuple[str, str], tuple[str, str]]) -> None:
        """`ids` gives the change and the uid that hold each run's id, also if since removed."""
        files: dict[tuple[str, int], int] = {}
        for settings in change.lines("settings"):
            show, columns = tuple(settings["show"]), settings["columns"]
            for line in change.lines("items"):
                uid, id, run = line["item"], line["id"], self.run(line["run"], change)
                self._listed[change, line["run"]].append(uid)
                self.removals.notice(line)
                holder, held_by = ids.get((line["run"], id), (change.name, uid))
                # Its author may have known the holder as removed, and that was then undone.
                taken = holder not in change.known or held_by in self.items
                if not (clash := held_by != uid and taken):
                    ids[line["run"], id] = change.name, uid
                if run is None or self.removals.apply(uid, change):
                    continue
                if item := self.items.get(uid):
                    item.record = without_text(line, show, item.record)
                    item.columns += f" {columns}"
                    continue
                if clash:
                    id = _suffixed(id, uid)
                    run.clashes += 1
                key, position = len(self.items) + 1, len(run.items)
                file = files.setdefault((run.uid, line["file"]), position)
                record = without_text(line, show)
                self.items[uid] = MergedItem(uid, run, id, key, position, file, record, columns)
                run.items.append(self.items[uid])
