"""The lines that record/ lacks of the store.

A row's uid is a hash of its content, so two clones that did the same thing give it the same one.
"""

import json
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from hashlib import sha256
from typing import Any

from trueup.core.questions import digest
from trueup.core.records import NO_REASON
from trueup.data.contents import has_text
from trueup.data.record.columns import Columns
from trueup.data.record.lines import Line
from trueup.data.store import Store
from trueup.data.store.events import KINDS, LAST_LABEL, translated, without_reasons
from trueup.data.store.items import Run, encode
from trueup.data.store.sharing import Row

# A prompt may quote items, and an address or an option may hold a secret.
_DEFINITION = ("column", "show", "examples")
_LABEL = ("wording", "question", "annotator", "answer", "category", "ambiguous", "review")
_LABEL_ORIGIN = ("task", "seconds", "at")
_FILE_SOURCE = re.compile(r"(?<=^file:)\w+(?=:)")  # the item, in an imported label's source


class Export:
    def __init__(self, store: Store, columns: Columns, *, describe_again: bool = False) -> None:
        """`describe_again` includes the items whose columns the settings have changed."""
        self._described = columns.key if describe_again else ""
        self.store, self.sharing, self.columns = store, store.sharing, columns
        tables = ("runs", "items", "batches", "labels", "events")
        self.uids = {table: self.sharing.uids(table) for table in tables}

    def lines(self) -> dict[str, list[Line]]:
        """By kind. It is empty if record/ has everything."""
        runs = self.store.items.runs()
        items = [line for run in runs for line in self.items(run)]
        recorded = self.sharing.recorded("runs")
        batches, labels = list(self._batches(runs)), list(self._labels())
        events = list(self._events(runs))
        for batch in batches:
            batch["made"] = self.uids["events"][batch["made"]]
        found: dict[str, list[Line]] = {
            "settings": [{"columns": self.columns.key, "show": self.columns.show}] * bool(items),
            "runs": [
                {"run": self.uids["runs"][run.key], "name": run.name, "added": run.added}
                for run in runs
                if run.key not in recorded
            ],
            "items": items,
            "judges": list(self._judges()),
            "verdicts": list(self._verdicts()),
            "batches": batches,
            "parts": list(self._parts()),
            "queues": list(self._queues()),
            "tasks": list(self._tasks()),
            "labels": labels,
            "events": events,
        }
        return {kind: lines for kind, lines in found.items() if lines}

    def items(self, run: Run) -> list[Line]:
        """The run's items that record/ lacks. It gives them uids."""
        wanted = {
            key
            for key in self.store.items.ids(run).keys() - self.store.items.without_text(run)
            if key not in self._recorded_items or self._described not in self._recorded_items[key]
        }
        found = [
            (item.key, {"id": item.id, "file": item.file, **self.columns.summary(item.record)})
            for item in (self.store.items.stream(run) if wanted else ())
            if item.key in wanted and has_text(item.record)
        ]
        described = [encode([line["id"], line["content"], line["columns"]]) for _, line in found]
        if run.key not in self.uids["runs"]:
            # Other items under the same name are another run: runs are never pooled silently.
            first = [
                own for own, (_, line) in zip(described, found, strict=True) if not line["file"]
            ]
            self._new("runs", run.key, digest(run.name, first))
        uids, uid = self.uids["items"], self.uids["runs"][run.key]
        for own, (key, _) in zip(described, found, strict=True):
            uids.setdefault(key, sha256(f"{uid}{own}".encode()).hexdigest()[:16])
        return [{"item": uids[key], "run": uid, **line} for key, line in found]

    def identify(self, run: Run) -> None:
        """Fix the uids of a run and its items, before a change to what they are made from."""
        self.items(run)
        for table in ("runs", "items"):
            self.sharing.identify(table, self.uids[table])

    @cached_property
    def _recorded_items(self) -> dict[int, str]:
        return self.sharing.recorded("items")

    @cached_property
    def _taken(self) -> dict[str, set[str]]:
        return {table: set(self.uids[table].values()) for table in ("runs", "batches", "events")}

    def _new(self, table: str, key: int, uid: str) -> str:
        """Equal rows of one store stay separate."""
        while uid in self._taken[table]:
            uid = digest(uid)
        self._taken[table].add(uid)
        self.uids[table][key] = uid
        return uid

    def _unrecorded(self, table: str, key: str = "key") -> Iterator[Row]:
        recorded = self.sharing.recorded(table)
        return (row for row in self.sharing.rows(table) if row[key] not in recorded)

    def _judges(self) -> Iterator[Line]:
        for row in self._unrecorded("judges"):
            definition = json.loads(row.pop("definition"))
            del row["key"]
            yield row | {
                "made": self.uids["events"][row["made"]],
                "definition": {key: definition[key] for key in _DEFINITION if key in definition},
            }

    def _verdicts(self) -> Iterator[Line]:
        judges = {each.key: each.fingerprint for each in self.store.verdicts.versions()}
        names, items = ("probabilities", "category", "cause", "price", "paid"), self.uids["items"]
        for judge, item, answer, *rest, reason in self.sharing.unrecorded_verdicts():
            line = {"judge": judges[judge], "item": items[item], "answer": answer}
            line |= {name: v for name, v in zip(names, rest, strict=True) if v is not None}
            yield line | {"has_reason": True} if reason else line

    def _batches(self, runs: Collection[Run]) -> Iterator[Line]:
        members, items = defaultdict(list), self.uids["items"]
        for row in sorted(self.sharing.rows("members"), key=lambda row: row["place"]):
            members[row["batch"]].append(items[row["item"]])
        for row in self._unrecorded("batches"):
            run = next(run for run in runs if run.key == row["run"])
            keys = list(self.store.items.ids(run))[: row["items"]]
            line = {
                "run": self.uids["runs"][run.key],
                "sampling": row["sampling"],
                "judges": json.loads(row["judges"]),
                "members": members[row["key"]],
                "size": row["items"],
                "population": digest([items[key] for key in keys]),
                "inclusions": b64encode(row["inclusions"]).decode(),
            }
            uid = self._new("batches", row["key"], digest(line))
            yield {"batch": uid, "made": row["made"], "clone": self.sharing.clone(), **line}

    def _parts(self) -> Iterator[Line]:
        for row in self._unrecorded("parts", "item"):
            yield {"item": self.uids["items"][row["item"]], "part": row["part"]}

    def _queues(self) -> Iterator[Line]:
        for row in self._unrecorded("queues"):
            yield {
                "queue": row["key"],
                "run": self.uids["runs"][row["run"]],
                "batch": self.uids["batches"].get(row["batch"]),
                "title": row["title"],
                "questions": json.loads(row["questions"]),
            }

    def _tasks(self) -> Iterator[Line]:
        recorded = self.sharing.recorded("tasks")
        for row in self.sharing.rows("tasks"):
            if recorded.get(row["key"]) != str(row["annotators"]):
                item = self.uids["items"][row["item"]]
                yield {"task": row.pop("key"), **row, "item": item}

    def _labels(self) -> Iterator[Line]:
        """Each label's uid depends on the version before it, so an undone edit is a new one."""
        uids = self.uids["labels"]
        before: dict[tuple[str, str], str] = {}
        for row in self.sharing.rows("labels"):
            key, version = row["key"], (row["source"], row["wording"])
            if key not in uids:
                item = self.uids["items"][row["item"]]
                source = with_item(row["source"], item)
                line = {name: row[name] for name in (*_LABEL, *_LABEL_ORIGIN)} | {
                    "item": item,
                    "batch": self.uids["batches"].get(row["batch"]),
                    "source": source,
                    "reason_hash": reason_hash(item, row["reason"]),
                }
                uids[key] = digest(line, before.get(version))
                yield {"label": uids[key], **line}
            before[version] = uids[key]

    def _events(self, runs: Collection[Run]) -> Iterator[Line]:
        names = {run.name: self.uids["runs"][run.key] for run in runs}
        uids: dict[str, dict[Any, str]] = {**self.uids, "runs": names}

        def uid(table: str, key: Any) -> str | None:
            if table == LAST_LABEL:
                earlier = (label for label in uids["labels"] if label <= (key or 0))
                return uids["labels"].get(max(earlier, default=0))
            return uids[table].get(key)

        for row in self._unrecorded("events", "id"):
            own = translated(kind := row["kind"], json.loads(row["detail"]), uid)
            if KINDS[kind].local or own is None:
                continue
            line = {"kind": kind, "at": row["at"], "detail": without_reasons(kind, own, NO_REASON)}
            yield {"event": self._new("events", row["id"], digest(line)), **line}


def with_item(source: str, item: object) -> str:
    """A label's source, with another name for its item.

    >>> with_item("file:7:ann", "9c1e"), with_item("direct:tx7:ann", "9c1e")
    ('file:9c1e:ann', 'direct:tx7:ann')
    """
    return _FILE_SOURCE.sub(str(item), source)


def reason_hash(item: str, reason: str) -> str:
    """Finds a label's reason again in the clones that have it."""
    return reason and digest(item, reason)
