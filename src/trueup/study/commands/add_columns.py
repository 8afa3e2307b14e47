"""Verdicts and labels in the columns of an added file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from trueup.core.errors import InputError, suggest
from trueup.core.questions import NOT_APPLICABLE, Question, digest, fold
from trueup.core.records import SAMPLINGS, SKIPPED, UNSETTLED, UNSTATED, Label, Verdict
from trueup.data.fields import field, loose
from trueup.data.logs.label_studio import VOTES
from trueup.data.meanings import HINT, Meanings, MeaningsLike
from trueup.data.store.items import Record, Run
from trueup.data.store.labels import StoredLabel
from trueup.data.store.verdicts import Version
from trueup.data.transcripts import text
from trueup.labeling import settle
from trueup.labeling.annotators import file_name, named_in, overwrites
from trueup.study.state.labels import deal
from trueup.study.workspace import StrPath, Workspace

_NO_VERDICT = Verdict(None, cause="no verdict in the file")
_verdict = lru_cache(64)(Verdict)  # without reasons, a file holds only a few different ones


class AddedColumns:
    """Collects them row by row. Use it inside one transaction with the items."""

    def __init__(
        self,
        study: Workspace,
        path: StrPath,
        question: str | None,
        judges: str | Sequence[str],
        reason: str | None,
        humans: str | Sequence[str],
        sampling: str | None,
        means: MeaningsLike,
    ) -> None:
        self.study, self.path, self.reason, self.sampling = study, path, reason, sampling
        self.judges = [judges] if isinstance(judges, str) else list(judges)
        self.humans = [humans] if isinstance(humans, str) else list(humans)
        self.columns = [*self.judges, *self.humans, *([reason] if reason else [])]
        self._verdicts: dict[str, dict[int, Verdict]] = {name: {} for name in self.judges}
        # A log keeps each score's reason beside it.
        self._reasons = {name: reason or f"{name}.reason" * ("." in name) for name in self.judges}
        # Each answer and its row, by item, column and the person whom the row names, if any.
        self._labels: dict[tuple[int, str, str | None], tuple[str | None, int]] = {}
        self._new_verdicts = 0
        if sampling is not None and sampling not in SAMPLINGS:
            raise InputError(f"There is no sampling {sampling!r}. {suggest(sampling, SAMPLINGS)}")
        if sampling and not self.humans:
            raise InputError("--sampling says how labels were chosen: name them with --human COL.")
        if reason and len(self.judges) != 1:
            raise InputError("--reason gives the reasons of one judge: name it with --judge COL.")
        if self.columns:
            self.question: Question = study.question(question)
            self.means = Meanings(means, scored=self.question.scale is not None)
            self._check_columns()
            self._used = self._used_columns()

    def _check_columns(self) -> None:
        items = self.study.settings.items
        for column in self.columns:
            if column in items.show or (column in self.humans and column in items.evidence):
                raise InputError(
                    f"{column!r} would reveal the answer: "
                    "take it out of `show` and `evidence` in trueup.toml."
                )
        for column in set(self.judges) & set(
            self.study.settings.questions[self.question.name].lineup
        ):
            raise InputError(f"trueup.toml already has a judge named {column!r}: rename one.")

    def _used_columns(self) -> list[str]:
        """The top-level columns that the study reads, which all rows of an item must agree on."""
        settings = self.study.settings
        items = settings.items
        names = [items.id, items.cluster, *items.show, *items.evidence]
        names += [name for q in settings.questions.values() for name in q.stakes]
        return [loose(part) for name in names if name for part in (name, name.partition(".")[0])]

    def _person(self, record: Record) -> str | None:
        """Whose label the row holds. With several label columns, each column is a person."""
        if len(self.humans) != 1:
            return None
        name = named_in(record, [*self.columns, *self._used])
        # A column such as `reviewer` may hold that person's answers, not a name.
        return None if name and not name.isdigit() and self.question.match(name) else name

    def ignored(self, stored: Record, record: Record) -> list[str]:
        """The columns in which a row may differ from its item as already stored.

        A file of verdicts or labels may add columns that the study does not read, such as notes.
        A row that names its annotator may also differ in them.
        """
        if not self.columns:
            return []
        held = () if self._person(record) else map(loose, stored)
        compared = {*self._used, *held}
        votes = (column + VOTES for column in self.humans)
        return [*self.columns, *votes, *(name for name in record if loose(name) not in compared)]

    def _answer(self, number: int, column: str, value: object) -> str:
        if (answer := self.question.match(value)) is None:
            raise InputError(
                f"{self.path}, row {number}: {column!r} holds {value!r:.80}, which is not an "
                f"answer to {self.question.name!r}. {self.question.hint(value)} {HINT}"
            )
        return answer

    def read(self, item: int, number: int, record: Record) -> None:
        for column in self.judges:
            verdict = _NO_VERDICT
            if fold(value := self.means(field(record, column))) is not None:
                why = field(record, source) if (source := self._reasons[column]) else None
                verdict = _verdict(self._answer(number, column, value), str(why or ""))
            first = self._verdicts[column].setdefault(item, verdict)
            if first.answer is None:
                self._verdicts[column][item] = verdict
            elif verdict.answer not in (None, first.answer):
                raise InputError(
                    f"{self.path}, row {number}: {column!r} says {verdict.answer!r}, but an "
                    f"earlier row with the same id says {first.answer!r}. Delete one of the rows, "
                    "or give it another id."
                )
        for column in self.humans:
            folded = fold(value := self._labelled(record, column))
            if folded is None:
                continue
            answer = None
            if folded not in (SKIPPED, UNSETTLED):
                answer = folded if folded == NOT_APPLICABLE else self._answer(number, column, value)
            person = self._person(record)
            earlier, row = self._labels.setdefault((item, column, person), (answer, number))
            if earlier != answer:
                fix = "name each row's author in a column called `annotator`"
                raise InputError(
                    f"{self.path}, row {number}: {column!r} says {answer or SKIPPED!r}, but row "
                    f"{row} says {earlier or SKIPPED!r} for the same id. Delete one of them"
                    + (f": both name {person!r}." if person else f", or {fix}.")
                )

    def _labelled(self, record: Record, column: str) -> object:
        """The column's value. Several people's answers are settled as the question's labels are."""
        value = field(record, column)
        votes = value.get("votes") if isinstance(value, dict) else record.get(column + VOTES)
        if not isinstance(votes, list):
            return self.means(value)
        answers = (self.question.match(meant) or text(meant) for meant in map(self.means, votes))
        given = (Label("", "", str(n), answer, str(n)) for n, answer in enumerate(answers))
        return settle(given, self.question.outcome).answer or UNSETTLED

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
        deal(self.study, members, test=self.sampling != "hand-picked")
        wording = self.question.wording
        stored = (StoredLabel(item, wording, batch, label) for item, label in self._sourced(run))
        return self._new_verdicts, sum(map(len, self.study.store.labels.add(stored)))

    def _sourced(self, run: Run) -> Iterator[tuple[int, Label]]:
        """Each item and label. A label that corrects a stored one takes its source.

        A source ends with the person's name or, if the row gives none, with the file.
        """
        file = file_name(Path(self.path), self.study.path)
        known = {
            (each.item, each.label.annotator): each.label
            for each in self.study.store.labels.current(run, [self.question.wording])
            if not each.label.task
        }
        named_later = self._named_later(known)
        for (item, column, person), (answer, number) in self._labels.items():
            who, origin = person or column, f"file:{item}:{column}"
            before = known.get((item, who))
            if before and before.source.partition("\n")[0] != origin:
                who = f"{who} ({column})"  # another label column is another person's label
                before = known.get((item, who))
            if before is None and person is not None and person == named_later:
                before = known.get((item, column))
            source = before.source if before else f"{origin}\n{person or file}"
            label = Label("", self.question.name, who, answer, source)
            # Format 1 did not record the file, so any file may correct its labels.
            first_file = source.partition("\n")[2] or file
            if before and not person and first_file != file and overwrites(label, before):
                raise InputError(
                    f"{self.path}, row {number}: {first_file} labelled this item differently, and "
                    "neither file names its annotator. If this is another person's, name them in "
                    "a column called `annotator`. If it is a correction, save it as "
                    f"{first_file} (from the study's folder) and add that."
                )
            yield item, label

    def _named_later(self, known: dict[tuple[int, str], Label]) -> str | None:
        """The person, if any, whose rows repeat unnamed labels unchanged, and so gave them."""
        same = defaultdict(list)
        for (item, column, person), (answer, _) in self._labels.items():
            if person and (item, column) in known:
                same[person].append(known[item, column].answer == answer)
        people = (person for person, matches in same.items() if all(matches))
        return max(people, key=lambda person: len(same[person]), default=None)

    def _batch(self, run: Run, sampling: str, members: list[int]) -> int:
        """Record how the labels were chosen, unless that is already recorded."""
        # Both load pandas, which adding items and verdicts does not need.
        from trueup.study.state.judges import find_judge
        from trueup.study.state.question_data import QuestionData

        record = QuestionData(self.study, self.question, run)
        earlier = [record.declared.get(item) for item in members]
        if all(b and (b.sampling, b.items) == (sampling, run.items) for b in earlier):
            return max(batch.key for batch in earlier if batch)
        chosen_by = ""
        if sampling == "by-verdict":
            judge = find_judge(record, next(iter(self.judges), None))
            if judge.tally.tried < run.items:
                raise InputError(
                    "Labels chosen by verdict need that judge's verdict on every item of the run. "
                    "Add them with --judge COL, or run `trueup judge` first."
                )
            chosen_by = judge.fingerprint
        return self.study.store.batches.add(
            run, sampling, members, {self.question.wording: chosen_by}
        )
