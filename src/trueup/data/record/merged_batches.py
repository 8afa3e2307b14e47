"""The batches of all changes, with each inclusion at its item's new position."""

import zlib
from array import array
from base64 import b64decode
from collections.abc import Iterable
from dataclasses import dataclass
from math import nan

from trueup.core.errors import InputError
from trueup.core.questions import digest
from trueup.data.record.changes import Change
from trueup.data.record.lines import Line
from trueup.data.record.merged_items import MergedItem, MergedItems, MergedRun
from trueup.data.store.batches import SAMPLED

_UNCOUNTED = "hand-picked"


@dataclass
class MergedBatch:
    line: Line
    key: int
    run: MergedRun
    sampling: str
    size: int
    members: list[MergedItem]
    inclusions: bytes
    changes: set[str]  # those that hold it


class MergedBatches:
    def __init__(self, items: MergedItems) -> None:
        self.items, self.removals = items, items.removals
        self.batches: dict[str, MergedBatch] = {}
        self.notes: list[str] = []
        for change in items.changes:
            for line in change.lines("batches"):
                self._read(line, change)

    def batch(self, uid: str, change: Change) -> MergedBatch | None:
        batch = self.batches.get(uid)
        alive = batch and self.items.run(batch.run.uid, change)
        return batch if alive and not self.removals.apply(uid, change) else None

    def _read(self, line: Line, change: Change) -> None:
        uid, run = line["batch"], self.items.run(line["run"], change)
        members = [item for each in line["members"] if (item := self.items.item(each, change))]
        if run is None or not members or self.removals.apply(uid, change):
            return
        if uid in self.batches:
            self.batches[uid].changes.add(change.name)
            return
        uids = self.items.as_known_to(change, run.uid)[: line["size"]]
        if digest(uids) != line["population"]:
            raise InputError(
                f"record/{change.name}/batches.jsonl: the batch {uid} was drawn from other items "
                "than record/ lists. The study was not changed."
            )
        population = [self.items.item(each, change) for each in uids]
        positions = [item.position for item in population if item]
        size, packed = max(positions) + 1, b64decode(line["inclusions"])
        if stored := array("d", zlib.decompress(packed)):
            packed = zlib.compress(_placed(zip(population, stored, strict=True), size), 1)
        batch = MergedBatch(
            line, len(self.batches) + 1, run, line["sampling"], size, members, packed, {change.name}
        )
        if cause := self._problem(batch, change, len(positions)):
            batch.sampling = _UNCOUNTED
            self.notes.append(
                f"In the run {run.name!r}, {len(members):,} items {cause[0]}. Their labels are "
                f"kept, but count as hand-picked, so that the estimate stays valid. {cause[1]}"
            )
        self.batches[uid] = batch

    def _problem(self, batch: MergedBatch, change: Change, known: int) -> tuple[str, str] | None:
        """Why the batch is not the random sample that it was in its own clone, and what to do."""
        if batch.sampling == SAMPLED:
            rivals = (
                other
                for other in self.batches.values()
                if other.run is batch.run
                and other.sampling == SAMPLED
                and other.changes.isdisjoint(change.known)
            )
            if any(other.line["clone"] == batch.line["clone"] for other in rivals):
                return (
                    "were drawn with the same random numbers as another copy's sample",
                    "A later `trueup sample` uses any of these labels that it draws again.",
                )
        elif batch.sampling in ("random", "by-verdict"):
            fix = "If they are a random sample of the whole run, add their file again."
            if known < batch.size:
                return "were chosen without the items that another clone added", fix
            judges = (f"{judge}/{batch.run.uid}" for judge in batch.line["judges"].values())
            if any(self.removals.apply(uid, change) for uid in judges):
                return "were chosen by verdicts that another clone removed", fix
        return None


def _placed(inclusions: Iterable[tuple[MergedItem | None, float]], size: int) -> bytes:
    """Items that the author did not have had no chance to be drawn."""
    placed = array("d", [nan]) * size
    for item, inclusion in inclusions:
        if item:
            placed[item.position] = inclusion
    return placed.tobytes()
