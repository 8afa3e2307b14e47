"""Each version of each judge, and its verdicts."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from trueup.core.questions import Question
from trueup.core.records import Verdict
from trueup.data.store.database import Database
from trueup.data.store.events import JudgeMade
from trueup.data.store.items import Run

_NULL = float("nan")  # SQLite stores it as NULL, and Python binds it much sooner than None


class Version(NamedTuple):
    """A judge as it stood when it first graded."""

    key: int
    fingerprint: str
    question: str
    wording: str
    name: str
    model: str | None  # None for verdicts that came with a file
    made: int  # on the study's clock


class Tally(NamedTuple):
    judged: int
    unjudged: dict[str, int]  # tried without a verdict, by cause

    @property
    def tried(self) -> int:
        return self.judged + sum(self.unjudged.values())


class Verdicts:
    def __init__(self, db: Database) -> None:
        self.db = db

    def versions(self) -> list[Version]:
        """Oldest first."""
        sql = f"SELECT {', '.join(Version._fields)} FROM judges ORDER BY key"
        return [Version(*row) for row in self.db.rows(sql)]

    def version(self, fingerprint: str) -> Version | None:
        return next((v for v in self.versions() if v.fingerprint == fingerprint), None)

    def register(
        self,
        fingerprint: str,
        question: Question,
        name: str,
        model: str | None,
        definition: Mapping[str, Any],
    ) -> Version:
        with self.db.writing():
            if known := self.version(fingerprint):
                return known
            made = self.db.record(JudgeMade(fingerprint))
            row = (fingerprint, question.name, question.wording, name, model)
            sql = "INSERT INTO judges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
            return Version(self.db.run(sql, *row, json.dumps(definition), made), *row, made)

    def definition(self, judge: Version) -> dict[str, Any]:
        sql = "SELECT definition FROM judges WHERE key = ?"
        return dict(json.loads(self.db.value(sql, judge.key)))

    def define(self, judge: Version, definition: Mapping[str, Any]) -> None:
        sql = "UPDATE judges SET definition = ? WHERE key = ?"
        self.db.run(sql, json.dumps(definition), judge.key)

    def add(self, judge: Version, run: Run, verdicts: Iterable[tuple[int, Verdict]]) -> None:
        """A verdict replaces only a failed try, and keeps count of what that cost."""
        self.db.run_many(
            """INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)
            ON CONFLICT DO UPDATE SET answer = excluded.answer, reason = excluded.reason,
                probabilities = excluded.probabilities, category = excluded.category,
                cause = excluded.cause, price = excluded.price,
                recorded = recorded AND cause IS excluded.cause AND NOT ifnull(excluded.paid, 0),
                paid = coalesce(paid, 0) + excluded.paid
            WHERE answer IS NULL""",
            (
                (
                    *(judge.key, run.key, item, v.answer),
                    json.dumps(dict(v.probabilities)) if v.probabilities else _NULL,
                    *(v.category or _NULL, v.cause or _NULL, price, 0 if v.cached else price),
                    v.reason,
                )
                for item, v in verdicts
                for price in [_NULL if v.price is None else v.price]
            ),
        )

    def tally(self, judge: Version | None, run: Run) -> Tally:
        if judge is None:
            return Tally(0, {})
        mine = "FROM verdicts WHERE judge = ? AND run = ?"
        with self.db.reading():
            tried = self.db.value(f"SELECT count(*) {mine}", judge.key, run.key)
            sql = f"SELECT cause, count(*) {mine} AND answer IS NULL GROUP BY cause"
            causes = dict(self.db.rows(sql, judge.key, run.key))
        return Tally(tried - sum(causes.values()), causes)

    def unjudged(self, judge: Version, run: Run) -> list[int]:
        """The items that were tried without a verdict."""
        sql = "SELECT item FROM verdicts WHERE judge = ? AND run = ? AND answer IS NULL"
        return [item for (item,) in self.db.rows(sql, judge.key, run.key)]

    def spend(self, judge: Version, run: Run) -> tuple[float | None, float | None]:
        """In USD, what was paid and the mean price of a verdict; None where it is not known."""
        sql = """SELECT CASE WHEN count(price) THEN total(paid) END, avg(price)
            FROM verdicts WHERE judge = ? AND run = ?"""
        paid, price = self.db.rows(sql, judge.key, run.key)[0]
        return paid, price

    def columns(self, judge: Version, run: Run, *names: str) -> list[tuple[Any, ...]]:
        """(item, the named fields of its Verdict) for each item tried; probabilities as JSON."""
        sql = f"SELECT item, {', '.join(names)} FROM verdicts WHERE judge = ? AND run = ?"
        return self.db.rows(sql, judge.key, run.key)

    def get(self, judge: Version, run: Run, items: Iterable[int]) -> dict[int, Verdict]:
        rows = self.db.rows(
            """SELECT item, answer, reason, probabilities, category, cause, price FROM verdicts
            WHERE judge = ? AND run = ? AND item IN (SELECT value FROM json_each(?))""",
            *(judge.key, run.key, json.dumps([int(item) for item in items])),
        )
        return {
            item: Verdict(answer, reason, probabilities and json.loads(probabilities), *rest)
            for item, answer, reason, probabilities, *rest in rows
        }
