"""The store's rows, from all changes. They depend on the changes alone, not on who merges."""

import json
from collections import defaultdict
from collections.abc import Sequence, Set
from functools import partial
from typing import Any

from trueup.core.records import NO_REASON, PART_SHARES
from trueup.data.record.changes import Change
from trueup.data.record.export import with_item
from trueup.data.record.merged_batches import MergedBatches
from trueup.data.record.merged_items import MergedItems
from trueup.data.record.merged_labels import MergedLabels
from trueup.data.record.private import Private
from trueup.data.record.removals import Removals
from trueup.data.store import Store
from trueup.data.store.events import (
    LAST_LABEL,
    BatchMade,
    FileAdded,
    JudgeMade,
    Shown,
    Unordered,
    translated,
)
from trueup.data.store.items import encode
from trueup.data.store.sharing import TABLES

# Labels that another clone showed at an unknown time count as shown before these events.
_AFFECTED = (JudgeMade.kind, FileAdded.kind, BatchMade.kind)


class Merge:
    def __init__(self, changes: Sequence[Change], unwritten: Set[str] = frozenset()) -> None:
        """`unwritten` names the changes that are not yet in record/."""
        self.changes, self.unwritten = changes, unwritten
        self.events = [(change, line) for change in changes for line in change.lines("events")]
        self.removals = Removals(changes, self.events)
        self.items = MergedItems(changes, self.events, self.removals)
        self.batches = MergedBatches(self.items)
        self.labels = MergedLabels(self.batches)
        self.rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in TABLES}
        self.clock: dict[str, int] = {}

    @property
    def notes(self) -> list[str]:
        """What the merge had to decide."""
        notes = [*self.removals.notes, *self.items.notes, *self.batches.notes]
        if count := len(self.labels.conflicts):
            notes.append(
                f"Two clones gave different labels under one annotator's name ({count:,} in all). "
                'Both count, the later under the name with "(2)". Settle ties with `trueup review`.'
            )
        return notes

    def write(self, store: Store, private: Private) -> None:
        self.private = private
        self._events()
        self._items()
        self._verdicts(self._judges())
        self._batches()
        self._parts()
        self._queues()
        self._labels()
        items = self.items.items
        texts = {old: items[uid].key for uid, old in private.texts.items() if uid in items}
        lacking = [item for uid, item in items.items() if uid not in private.texts]
        going = private.texts.keys() - items.keys() - private.erased
        store.kept.keep_records({uid: private.texts[uid] for uid in going})
        store.sharing.replace(self.rows, texts, {i.key: encode(i.record) for i in lacking})
        shared = ((i.key, private.records.get(i.uid)) for i in lacking)
        store.items.restore([(key, encode(record)) for key, record in shared if record])
        back = store.kept.items() & items.keys()
        store.kept.restore_records({uid: items[uid].key for uid in back - private.texts.keys()})
        store.kept.drop_records(back)
        store.kept.set_values(private.unused())

    def _add(self, table: str, uid: str, row: tuple[Any, ...], recorded: str = "yes") -> None:
        self.rows[table].append(row)
        self.rows["uids"].append((table, row[0], uid, recorded))

    def _reference(self, change: Change, table: str, uid: str) -> int | str | None:
        if table == LAST_LABEL:
            return self.labels.clock.get(uid, 0)
        if table == "runs":
            return run.name if (run := self.items.run(uid, change)) else None
        if table == "items":
            return item.key if (item := self.items.item(uid, change)) else None
        found = (self.batches.batch if table == "batches" else self.labels.label)(uid, change)
        return found.key if found else None

    def _events(self) -> None:
        rows = self.rows["events"]
        for clock, event in enumerate(self.private.migrations, 1):
            rows.append((clock, event.kind, json.dumps(event.detail), event.at))
        # For each event: the changes that hold it, and its place in each.
        places: dict[int, list[tuple[Change, int]]] = defaultdict(list)
        judges: dict[str, int] = {}
        void = self.removals.void_events
        for place, (change, line) in enumerate(self.events):
            uid, kind = line["event"], line["kind"]
            if kind == JudgeMade.kind and line["detail"]["fingerprint"] in judges:
                self.clock[uid] = judges[line["detail"]["fingerprint"]]
            detail = translated(kind, line["detail"], partial(self._reference, change))
            if detail is None or uid in void:
                continue
            detail |= self.private.get((None, "event", uid), {})
            if uid not in self.clock:
                self.clock[uid] = len(rows) + 1
                self._add("events", uid, (len(rows) + 1, kind, json.dumps(detail), line["at"]))
            if kind == JudgeMade.kind:
                judges[detail["fingerprint"]] = self.clock[uid]
            places[self.clock[uid]].append((change, place))
        shown = [row[0] for row in rows if row[1] == Shown.kind]
        for clock, _, _, at in [row for row in rows if row[1] in _AFFECTED]:
            later = (each for each in shown if each > clock)
            if unordered := [e for e in later if not _follows(places[e], places[clock])]:
                said = json.dumps(Unordered(clock, unordered).detail)
                rows.append((len(rows) + 1, Unordered.kind, said, at))

    def _items(self) -> None:
        for run in self.items.runs.values():
            self._add("runs", run.uid, (run.key, run.name, len(run.items), run.added))
        for uid, item in self.items.items.items():
            self._add("items", uid, (item.key, item.run.key, item.id, item.file), item.columns)

    def _judges(self) -> dict[str, int]:
        keys: dict[str, int] = {}
        for line in (line for change in self.changes for line in change.lines("judges")):
            if (uid := line["fingerprint"]) not in keys:
                keys[uid] = len(keys) + 1
                definition = self.private.get((None, "judge", uid), json.dumps(line["definition"]))
                named = (line[name] for name in ("question", "wording", "name", "model"))
                self._add(
                    "judges", uid, (keys[uid], uid, *named, definition, self.clock[line["made"]])
                )
        return keys

    def _verdicts(self, judges: dict[str, int]) -> None:
        """The first verdict stands. It replaces only a failed try."""
        rows: dict[tuple[str, str], tuple[Any, ...]] = {}
        removals, reasons = self.removals, self.private
        for change in self.changes:
            for line in change.lines("verdicts"):
                judge, uid, answer, get = line["judge"], line["item"], line["answer"], line.get
                item, before = self.items.item(uid, change), rows.get((judge, uid))
                if item is None or (before and before[3] is not None):
                    continue
                if removals.by and any(
                    removals.apply(f"{judge}/{of}", change) for of in (uid, item.run.uid)
                ):
                    continue
                reason = reasons.get((uid, judge, answer), NO_REASON) if get("has_reason") else ""
                rows[judge, uid] = (
                    *(judges[judge], item.run.key, item.key, answer, get("probabilities")),
                    *(get("category"), get("cause"), get("price"), get("paid"), reason, True),
                )
        self.rows["verdicts"] = list(rows.values())

    def _batches(self) -> None:
        for uid, batch in self.batches.batches.items():
            judges, made = json.dumps(batch.line["judges"]), self.clock[batch.line["made"]]
            row = (batch.key, batch.run.key, batch.sampling, batch.size, judges, made)
            self._add("batches", uid, (*row, batch.inclusions))
            self.rows["members"] += [(batch.key, i.key, n) for n, i in enumerate(batch.members)]

    def _parts(self) -> None:
        """Where two clones differ, the item may have been shown, so it cannot be a test item."""
        parts: dict[int, str] = {}
        for change in self.changes:
            for line in change.lines("parts"):
                if item := self.items.item(line["item"], change):
                    both: list[str] = [parts.get(item.key, "test"), line["part"]]
                    parts[item.key] = min(both, key=list(PART_SHARES).index)
        for row in parts.items():
            self._add("parts", "", row)

    def _queues(self) -> None:
        queues: dict[str, tuple[Any, ...]] = {}
        tasks: dict[str, tuple[str, str, int, int]] = {}
        for change in self.changes:
            for line in change.lines("queues"):
                run = self.items.run(line["run"], change)
                batch = line["batch"] and self.batches.batch(line["batch"], change)
                if run and (batch or not line["batch"]):
                    row = (line["queue"], run.key, batch and batch.key, line["title"])
                    queues.setdefault(line["queue"], (*row, json.dumps(line["questions"])))
            for line in change.lines("tasks"):
                key, item = line["task"], self.items.item(line["item"], change)
                if item and line["queue"] in queues:
                    annotators = max(line["annotators"], tasks[key][3] if key in tasks else 0)
                    tasks[key] = (key, line["queue"], item.key, annotators)
        for key in dict.fromkeys(queues).keys() - {task[1] for task in tasks.values()}:
            del queues[key]
        for row in queues.values():
            self._add("queues", "", row)
        for task in tasks.values():
            self._add("tasks", "", task, str(task[3]))

    def _labels(self) -> None:
        for uid, label in self.labels.labels.items():
            line, item = label.line, label.item.key
            reason = line["reason_hash"]
            row = (
                *(label.key, item, line["wording"], label.batch, line["task"], line["question"]),
                *(line["annotator"], line["answer"], with_item(line["source"], item)),
                reason and self.private.get((label.item.uid, reason), NO_REASON),
                *(line[name] for name in ("category", "ambiguous", "seconds", "at", "review")),
            )
            self._add("labels", uid, row, "" if label.changes <= self.unwritten else "yes")


def _follows(later: list[tuple[Change, int]], earlier: list[tuple[Change, int]]) -> bool:
    """Whether, in every clone that recorded the later event, the earlier one was there before."""
    return all(
        any(
            other.name in change.known and (other is not change or at < place)
            for other, at in earlier
        )
        for change, place in later
    )
