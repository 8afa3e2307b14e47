"""Verdicts and labels that come along with a file's items."""

from collections.abc import Sequence
from pathlib import Path

from trueup.core.errors import InputError, suggest
from trueup.core.questions import NOT_APPLICABLE, Question, digest, fold
from trueup.core.records import SAMPLINGS, SKIPPED, UNSETTLED, UNSTATED, Label, Verdict
from trueup.data.fields import field
from trueup.data.meanings import HINT, Meanings, MeaningsLike
from trueup.data.store.items import Record, Run
from trueup.data.store.labels import StoredLabel
from trueup.data.store.verdicts import Version
from trueup.study.state import parts
from trueup.study.state.batches import declared
from trueup.study.state.judges import seat
from trueup.study.workspace import Workspace


class Brought:
    """Collects them row by row. Use it inside one transaction with the items."""

    def __init__(
        self,
        study: Workspace,
        path: Path,
        question: str | None,
        judges: str | Sequence[str],
        reason: str | None,
        humans: str | Sequence[str],
        sampling: str | None,
        means: MeaningsLike,
    ) -> None:
        self.means = Meanings(means)
        self.study, self.path, self.reason, self.sampling = study, path, reason, sampling
        self.judges = [judges] if isinstance(judges, str) else list(judges)
        self.humans = [humans] if isinstance(humans, str) else list(humans)
        self.columns = [*self.judges, *self.humans, *([reason] if reason else [])]
        self._verdicts: dict[str, dict[int, Verdict]] = {name: {} for name in self.judges}
        # A log keeps each score's reason beside it.
        self._reasons = {name: reason or f"{name}.reason" * ("." in name) for name in self.judges}
        self._labels: list[tuple[int, str, str | None]] = []
        self._new_verdicts = 0
        if sampling is not None and sampling not in SAMPLINGS:
            raise InputError(f"There is no sampling {sampling!r}. {suggest(sampling, SAMPLINGS)}")
        if sampling and not self.humans:
            raise InputError("--sampling says how labels were chosen: name them with --human COL.")
        if reason and len(self.judges) != 1:
            raise InputError("--reason gives the reasons of one judge: name it with --judge COL.")
        if self.columns:
            self.question: Question = study.question(question)
            self._check_columns()

    def _check_columns(self) -> None:
        items = self.study.settings.items
        for column in self.columns:
            if column in items.show or (column in self.humans and column in items.evidence):
                raise InputError(
                    f"{column!r} would give the answer away: "
                    "take it out of `show` and `evidence` in trueup.toml."
                )
        for column in set(self.judges) & set(
            self.study.settings.questions[self.question.name].lineup
        ):
            raise InputError(f"trueup.toml already has a judge named {column!r}: rename one.")

    def _answer(self, number: int, column: str, value: object) -> str:
        if (answer := self.question.match(value)) is None:
            raise InputError(
                f"{self.path}, row {number}: {column!r} holds {value!r:.80}, which is not an "
                f"answer to {self.question.name!r}. {suggest(value, self.question.answers)} {HINT}"
            )
        return answer

    def read(self, item: int, number: int, record: Record) -> None:
        for column in self.judges:
            verdict = Verdict(None, cause="no verdict in the file")
            if fold(value := self.means(field(record, column))) is not None:
                why = field(record, source) if (source := self._reasons[column]) else None
                verdict = Verdict(self._answer(number, column, value), str(why or ""))
            self._verdicts[column][item] = verdict
        for column in self.humans:
            folded = fold(value := self.means(field(record, column)))
            if folded in (SKIPPED, UNSETTLED):
                self._labels.append((item, column, None))
            elif folded is not None:
                answer = folded if folded == NOT_APPLICABLE else self._answer(number, column, value)
                self._labels.append((item, column, answer))

    def _version(self, column: str) -> Version:
        fingerprint = digest("recorded", column, self.question.wording)
        register = self.study.store.verdicts.register
        return register(fingerprint, self.question, column, None, {"column": column})

    def store_verdicts(self, run: Run) -> None:
        store = self.study.store
        for column, verdicts in self._verdicts.items():
            judge = self._version(column)
            known = store.verdicts.get(judge, run, verdicts)
            for item, verdict in verdicts.items():
                old = known[item].answer if item in known else None
                self._new_verdicts += old is None and verdict.answer is not None
                if old and verdict.answer and fold(old) != fold(verdict.answer):
                    raise InputError(
                        f"{self.path}: {column!r} says {verdict.answer!r} for the id "
                        f"{store.items.get([item])[item].id!r}, and said {old!r} before. "
                        "A changed judge is a new one: give its column another name."
                    )
            store.verdicts.add(judge, run, verdicts.items())
            verdicts.clear()

    def finish(self, run: Run) -> tuple[int, int]:
        """Store the labels; gives the counts of new verdicts and of new or edited labels."""
        if not self._labels:
            return self._new_verdicts, 0
        members = list(dict.fromkeys(item for item, _, _ in self._labels))
        if self.sampling is None and len(members) < run.items:
            raise InputError(f"{self.path}: {UNSTATED}")
        batch = self._batch(run, self.sampling or "random", members)
        parts.deal(self.study, members, test=self.sampling != "hand-picked")
        name, wording = self.question.name, self.question.wording
        stored = (
            StoredLabel(item, wording, batch, Label("", name, who, answer, f"file:{item}:{who}"))
            for item, who, answer in self._labels
        )
        return self._new_verdicts, sum(self.study.store.labels.add(stored))

    def _batch(self, run: Run, sampling: str, members: list[int]) -> int:
        """Record how the labels were chosen, unless that is already on record."""
        known = declared(self.study, self.question, run)
        earlier = [known.get(item) for item in members]
        if all(b and (b.sampling, b.items) == (sampling, run.items) for b in earlier):
            return max(batch.key for batch in earlier if batch)
        chosen_by = ""
        if sampling == "by-verdict":
            judge = seat(self.study, self.question, run, next(iter(self.judges), None))
            if judge.tally.tried < run.items:
                raise InputError(
                    "Labels chosen by verdict need that judge's verdict on every item of the run. "
                    "Bring them along with --judge COL, or run `trueup judge` first."
                )
            chosen_by = judge.fingerprint
        return self.study.store.batches.add(
            run, sampling, members, {self.question.wording: chosen_by}
        )
