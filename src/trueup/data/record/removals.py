"""Which rows the changes remove."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from trueup.core.questions import digest
from trueup.data.record.changes import Change
from trueup.data.record.lines import Line
from trueup.data.store.events import ItemErased, RemovalUndone, RowsRemoved


def erased_id(id: str) -> str:
    """Knows an id again, without holding it: it may itself be personal."""
    return digest("erased", id)


@dataclass
class _Removal:
    made: set[str] = field(default_factory=set)  # the changes that hold it
    undone: set[str] = field(default_factory=set)  # those that take it back

    def holds_for(self, view: Change | None) -> bool:
        if view is None:
            return not self.undone
        return not view.known.isdisjoint(self.made) and view.known.isdisjoint(self.undone)


class Removals:
    """A removal applies to every change whose author did not know of it.

    So an old clone cannot bring a row back, but a user can add it again on purpose. Unless it is an
    erasure, it is undone by labels that it would take and that its author did not know of.
    """

    def __init__(self, changes: Sequence[Change], events: Sequence[tuple[Change, Line]]) -> None:
        self.by: dict[str, list[_Removal]] = defaultdict(list)
        self.erased: set[str] = set()  # rows that must leave no text
        self.notes: list[str] = []
        self._erasures: dict[str, list[tuple[ItemErased, _Removal]]] = defaultdict(list)
        self._all: dict[str, _Removal] = defaultdict(_Removal)
        self._removed: dict[str, RowsRemoved] = {}
        for change, line in events:
            uid, kind, detail = line["event"], line["kind"], line["detail"]
            if kind == RemovalUndone.kind:
                self._all[detail["removal"]].undone.add(change.name)
            elif kind == ItemErased.kind and "run" not in detail:
                erased = ItemErased(**detail)
                known_by = str(erased.id) if erased.any_content else erased.content
                self._erasures[known_by].append((erased, self._all[uid]))
                self._all[uid].made.add(change.name)
            elif kind == RowsRemoved.kind:
                self._removed[uid] = RowsRemoved(**detail)
                self._all[uid].made.add(change.name)
        for uid, removed in self._removed.items():
            for row in removed.uids:
                self.by[row].append(self._all[uid])
            self.erased.update(removed.uids if removed.erase else ())
            if removed.options and (unseen := _unseen_labels(removed, self._all[uid], changes)):
                self._all[uid].undone.update(unseen)
                self.notes.append(
                    f"`trueup remove {removed.command}` is undone, because it would take labels "
                    f"that its author had not seen ({len(set().union(*unseen.values())):,} in "
                    "all). To remove those too, run it again."
                )

    @property
    def void_events(self) -> set[str]:
        undone = (each for uid, each in self._removed.items() if self._all[uid].undone)
        return {event for each in undone for event in each.leaks}

    @property
    def undoable(self) -> dict[str, RowsRemoved]:
        """By uid, oldest first."""
        removed = self._removed.items()
        return {uid: each for uid, each in removed if not (each.erase or self._all[uid].undone)}

    def notice(self, item: Line) -> None:
        """An erased item also goes from a run that another clone added meanwhile."""
        for known_by in (id := erased_id(item["id"]), item["content"]) if self._erasures else ():
            for erased, removal in self._erasures.get(known_by, ()):
                if erased.id in (None, id):
                    self.by[item["item"]].append(removal)
                    self.erased.add(item["item"])

    def apply(self, uid: str, change: Change, view: Change | None = None) -> bool:
        """Whether the change's mention of the row is void: now, or for the author of `view`."""
        return uid in self.by and any(
            change.known.isdisjoint(each.made) and each.holds_for(view) for each in self.by[uid]
        )


def _unseen_labels(
    removed: RowsRemoved, removal: _Removal, changes: Sequence[Change]
) -> dict[str, set[str]]:
    """By change, the uids of the answers that a removal would take and its author never saw."""
    known = set().union(*(change.known for change in changes if change.name in removal.made))
    parallel = [c for c in changes if c.name not in known and c.known.isdisjoint(removal.made)]
    if not (labels := [(c.name, line) for c in parallel for line in c.lines("labels")]):
        return {}
    gone, found = set(removed.uids), defaultdict(set)
    gone.update([line["item"] for c in changes for line in c.lines("items") if line["run"] in gone])
    seen = {line["label"] for c in changes if c.name in known for line in c.lines("labels")}
    for name, line in labels:
        taken = line["item"] in gone or line["batch"] in gone
        if taken and line["answer"] is not None and line["label"] not in seen:
            found[name].add(line["label"])
    return found
