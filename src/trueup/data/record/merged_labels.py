"""The labels of all changes, each edit after the version that it replaces."""

from dataclasses import dataclass

from trueup.data.record.changes import Change
from trueup.data.record.lines import Line
from trueup.data.record.merged_batches import MergedBatches
from trueup.data.record.merged_items import MergedItem

_CONTENT = ("annotator", "answer", "category", "ambiguous", "review", "reason_hash")


@dataclass
class MergedLabel:
    line: Line
    key: int
    item: MergedItem
    batch: int | None
    changes: set[str]  # those that hold it


class MergedLabels:
    def __init__(self, batches: MergedBatches) -> None:
        self.batches, self.items = batches, batches.items
        self.labels: dict[str, MergedLabel] = {}
        self.same: dict[str, MergedLabel] = {}  # also under the uids of its duplicates
        self.clock: dict[str, int] = {}  # for every uid, how many labels there were after it
        self.conflicts: set[tuple[str, str, str]] = set()
        self._versions: dict[tuple[str, str], MergedLabel] = {}
        self._votes: dict[tuple[str, str, str], MergedLabel] = {}
        for change in self.items.changes:
            for line in change.lines("labels"):
                self._read(line, change)
                self.clock.setdefault(line["label"], len(self.labels))

    def label(self, uid: str, change: Change) -> MergedLabel | None:
        return None if self.items.removals.apply(uid, change) else self.same.get(uid)

    def _read(self, line: Line, change: Change) -> None:
        uid, item = line["label"], self.items.item(line["item"], change)
        batch = self.batches.batch(line["batch"] or "", change)
        if not item or self.items.removals.apply(uid, change) or (line["batch"] and not batch):
            return
        if uid in self.same:
            self.same[uid].changes.add(change.name)
            return
        line = self._apart(line, change)
        before = self._versions.get(version := (line["source"], line["wording"]))
        if before and "" < line["at"] < before.line["at"]:
            return
        if before and all(line[name] == before.line[name] for name in _CONTENT):
            before.changes.add(change.name)
            self.same[uid] = before
            return
        key = batch.key if batch else None
        label = MergedLabel(line, len(self.labels) + 1, item, key, {change.name})
        self.labels[uid] = self.same[uid] = self._versions[version] = label
        self._votes[_voter(line)] = label

    def _apart(self, line: Line, change: Change) -> Line:
        """Two clones' answers under one name, with no time to order them, count as two people's."""
        other = self._votes.get(voter := _voter(line))
        if not other or line["at"] or not other.changes.isdisjoint(change.known):
            return line
        answers = {line["answer"], other.line["answer"]}
        if voter not in self.conflicts and (len(answers) == 1 or None in answers):
            return line
        self.conflicts.add(voter)
        apart = {"annotator": f"{line['annotator']} (2)", "source": f"{line['source']} (2)"}
        return self._apart(line | apart, change)


def _voter(line: Line) -> tuple[str, str, str]:
    return line["item"], f"{line['wording']} {line['batch'] is None}", line["annotator"]
