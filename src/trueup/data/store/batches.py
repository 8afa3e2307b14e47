"""Batches of items chosen for labelling, and the queues that take them to people."""

import json
import zlib
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from trueup.core.questions import Question
from trueup.core.scales import Scale
from trueup.data.store.database import Database
from trueup.data.store.events import BatchMade
from trueup.data.store.items import Run

SAMPLED = "sample"  # the sampling of a batch that trueup drew itself


class Batch(NamedTuple):
    key: int
    sampling: str
    items: int  # the run's size at the time: later items had no chance to be chosen
    judges: dict[str, str]  # by wording, the fingerprint of the verdicts that it was chosen by
    made: int
    members: list[int]  # item keys, in shuffled order


class StoredTask(NamedTuple):
    key: str
    item: int
    annotators: int


class StoredQueue(NamedTuple):
    key: str
    batch: int | None  # None for a review
    title: str
    questions: tuple[Question, ...]  # as they were worded then
    tasks: list[StoredTask]


class Batches:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(
        self,
        run: Run,
        sampling: str,
        members: Sequence[int],
        judges: Mapping[str, str],
        inclusions: Iterable[float] = (),
        made: int | None = None,
    ) -> int:
        """`inclusions` has one for each of the run's items, NaN where it was not eligible.

        `made` is the event of another batch, if the two were drawn together.
        """
        packed = zlib.compress(array("d", inclusions).tobytes(), 1)
        with self.db.writing():
            made = made or self.db.record(BatchMade(run.name, sampling))
            key = self.db.run(
                "INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                *(run.key, sampling, run.items, json.dumps(dict(judges)), made, packed),
            )
            rows = [(key, item, place) for place, item in enumerate(members)]
            self.db.run_many("INSERT INTO members VALUES (?, ?, ?)", rows)
        return key

    def of(self, run: Run) -> list[Batch]:
        """Oldest first."""
        sql = "SELECT key, sampling, items, judges, made FROM batches WHERE run = ? ORDER BY key"
        members = "SELECT item FROM members WHERE batch = ? ORDER BY place"
        return [
            Batch(key, how, size, json.loads(by), made, [i for (i,) in self.db.rows(members, key)])
            for key, how, size, by, made in self.db.rows(sql, run.key)
        ]

    def inclusions(self, batch: Batch) -> "array[float]":
        packed = self.db.value("SELECT inclusions FROM batches WHERE key = ?", batch.key)
        return array("d", zlib.decompress(packed))

    def deal(self, parts: Mapping[int, str]) -> None:
        """An item keeps the first part that it is assigned."""
        self.db.run_many("INSERT OR IGNORE INTO parts VALUES (?, ?)", parts.items())

    def parts(self) -> dict[int, str]:
        return dict(self.db.rows("SELECT item, part FROM parts"))

    def add_queue(self, run: Run, queue: StoredQueue) -> None:
        questions = json.dumps([_stored(question) for question in queue.questions])
        with self.db.writing():
            self.db.run(
                "INSERT INTO queues VALUES (?, ?, ?, ?, ?)",
                *(queue.key, run.key, queue.batch, queue.title, questions),
            )
            rows = [(task.key, queue.key, task.item, task.annotators) for task in queue.tasks]
            self.db.run_many("INSERT INTO tasks VALUES (?, ?, ?, ?)", rows)

    def want_annotators(self, tasks: Iterable[str], count: int) -> None:
        sql = "UPDATE tasks SET annotators = ? WHERE key = ?"
        self.db.run_many(sql, [(count, task) for task in tasks])

    def queues(self, run: Run, wordings: Collection[str] | None = None) -> list[StoredQueue]:
        """Oldest first. With `wordings`, only those that ask one of them."""
        sql = "SELECT key, batch, title, questions FROM queues WHERE run = ? ORDER BY rowid"
        tasks = "SELECT key, item, annotators FROM tasks WHERE queue = ? ORDER BY rowid"
        found = []
        for key, batch, title, questions in self.db.rows(sql, run.key):
            asked = tuple(map(_question, json.loads(questions)))
            if wordings is None or any(question.wording in wordings for question in asked):
                own = [StoredTask(*row) for row in self.db.rows(tasks, key)]
                found.append(StoredQueue(key, batch, title, asked, own))
        return found


def _stored(question: Question) -> dict[str, object]:
    return {key: value for key, value in asdict(question).items() if value is not None}


def _question(stored: dict[str, Any]) -> Question:
    name, ask, scale = str(stored.pop("name")), str(stored.pop("ask")), stored.pop("scale", None)
    lists = {key: tuple(value) for key, value in stored.items()}
    return Question(name, ask, **lists, scale=scale and Scale.of(scale))
