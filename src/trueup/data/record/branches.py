"""Which of the store's changes are shown: those in record/, and work that is not yet recorded."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from trueup.data.git import git
from trueup.data.record.changes import Change, in_order, line_counts, packed
from trueup.data.record.lines import Line
from trueup.data.record.moved_work import moved
from trueup.data.store import Store
from trueup.data.store.events import KINDS, ItemErased, RowsRemoved
from trueup.data.store.sharing import Files

# The states of a change. These are shown:
RECORDED = "recorded"
NEW = "new"  # the next `sync` writes it
SEEN = "seen"  # what the user saw on other branches; it is written along with any new work
# These are not:
KEPT = "kept"  # it is in another branch's record/
WAITING = "waiting"  # new work that needs another branch, and is NEW again there
MOVED = "moved"  # new work of which this branch got a whole copy


class Changes:
    """All that the store holds, each with its state."""

    def __init__(self, store: Store) -> None:
        self.sharing = store.sharing
        self.files = {name: self.sharing.files(name) for name in self.sharing.names()}
        self.states = dict.fromkeys(self.files, RECORDED) | self.sharing.states()

    def named(self, *states: str) -> set[str]:
        return {name for name, state in self.states.items() if state in states}

    @property
    def shown(self) -> set[str]:
        return self.named(RECORDED, NEW, SEEN)

    def in_order(self, names: Collection[str]) -> list[Change]:
        return [change for change in in_order(self.files) if change.name in names]

    def mark(self, names: Iterable[str], state: str) -> None:
        self.states.update(dict.fromkeys(names, state))

    def add(self, lines: Mapping[str, Sequence[Line]]) -> None:
        """New work, by someone who knew all that is shown."""
        self.mark(self.named(SEEN), NEW)
        self._add(lines, self.shown, NEW)

    def _add(self, lines: Mapping[str, Sequence[Line]], known: Iterable[str], state: str) -> str:
        name, self.files[name] = packed(lines, {each: self.files[each] for each in known})
        self.states[name] = state
        return name

    def save(self) -> None:
        unusual = {name: state for name, state in self.states.items() if state != RECORDED}
        self.sharing.hold(self.files, unusual)

    def new_lines(self) -> Iterator[tuple[str, int]]:
        """The kind and the number of lines of each file that the next `sync` writes."""
        return (pair for name in self.named(NEW) for pair in line_counts(self.files[name]))

    def follow(self, folder: Path, found: Mapping[str, Files], *, restore: bool) -> None:
        """Show what was `found` in the folder, and keep the rest. `restore` shows that too."""
        self.files |= found
        changes = {change.name: change for change in in_order(self.files)}
        recorded = self._checked_out(folder, set(found), changes)
        if restore:
            recorded = _with_earlier(recorded | self.named(RECORDED, KEPT, WAITING), changes)
        # Git leaves a change that was not committed in place, also on a branch that cannot read it.
        new = (self.named(NEW) | (found.keys() - self.named(WAITING, MOVED))) - recorded
        if recorded == self.named(RECORDED) and new == self.named(NEW):
            return
        self.mark(self.named(RECORDED) - recorded, KEPT)
        self.mark(recorded, RECORDED)
        for name in self.named(SEEN):
            del self.files[name], self.states[name]
        unrecorded = new | self.named(WAITING, MOVED)
        fitting = {name for name in unrecorded if changes[name].known <= recorded | unrecorded}
        self.mark(_with_earlier(fitting & (new | self.named(WAITING)), changes) - recorded, NEW)
        self._move([change for name, change in changes.items() if name in new - fitting])
        self._carry()

    def _checked_out(self, folder: Path, found: set[str], changes: dict[str, Change]) -> set[str]:
        """Without those that belong to another branch, and with those that were lost."""
        needed = _with_earlier(found, changes)
        if found and needed == found:
            return found
        if (committed := _committed(folder)) is None:
            return needed or self.named(RECORDED)
        whole = _with_earlier(committed.intersection(needed or changes), changes)
        return whole | {name for name in found if changes[name].known <= whole | found}

    def _move(self, work: list[Change]) -> None:
        """Copy to this branch what it can use of new work that was done on another."""
        copies: dict[str, str] = {}
        self.mark((change.name for change in work), MOVED)
        for change in work:
            known = {copies.get(name, name) for name in change.known} & self.shown
            others = self.in_order(change.known - known - copies.keys() - {change.name})
            lines, whole = moved(change, {name: self.files[name] for name in known}, others)
            if lines:
                copies[change.name] = self._add(lines, known, NEW)
            if not whole:
                self.states[change.name] = WAITING

    def _carry(self) -> None:
        """An erasure holds on every branch, and so does what the user has seen."""
        if not (hidden := self.in_order(self.files.keys() - self.shown)):
            return
        shown = self.in_order(self.shown)
        here = {line["event"] for change in shown for line in change.lines("events")}
        events = {
            line["event"]: line
            for change in hidden
            for line in change.lines("events")
            if line["event"] not in here and (KINDS[line["kind"]].everywhere or _erases(line))
        }
        if events:
            state = NEW if any(map(_erases, events.values())) else SEEN
            self._add({"events": list(events.values())}, self.named(RECORDED), state)


def _erases(event: Line) -> bool:
    removes = event["kind"] == RowsRemoved.kind and event["detail"]["erase"]
    return bool(removes or event["kind"] == ItemErased.kind)


def _with_earlier(names: Iterable[str], changes: Mapping[str, Change]) -> set[str]:
    return set().union(*(changes[name].known for name in names))


def _committed(folder: Path) -> set[str] | None:
    """The names in the folder at git's HEAD, or None if there is no git or no commit."""
    listed = git(folder.parent, "ls-tree", "--name-only", "HEAD", f"{folder.name}/")
    return None if listed is None else {line.rpartition("/")[2] for line in listed.split("\n")}
