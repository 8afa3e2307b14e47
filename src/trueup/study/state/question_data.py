"""What the store holds about a run, and about one question on it. Each part is read once.

A record does not see later writes, so a command that writes reads a new one afterwards.
The record of a pool joins those of its runs, which are its `members`.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question, fold
from trueup.core.records import Label, Verdict
from trueup.data.fields import field, names
from trueup.data.logs.repeats import repeated_input
from trueup.data.store.batches import SAMPLED, Batch
from trueup.data.store.items import Item, Record, Run
from trueup.data.store.labels import StoredLabel
from trueup.data.store.verdicts import Tally, Version
from trueup.labeling import Truth, settle
from trueup.study.state.labels import by_item, declared, labels, versions, wordings
from trueup.study.state.lineage import item_ids, twin_keys
from trueup.study.state.memory import cached_across_draws, cached_with_items, remembered
from trueup.study.state.without_text import as_in_every_clone, inputs_as_in_every_clone
from trueup.study.workspace import Pool, Workspace, runs_in


class RunRecord:
    """What all questions share: a run's items, batches and train/dev/test parts."""

    def __init__(self, study: Workspace, run: Run) -> None:
        self.study, self.run, self.store = study, run, study.store
        self._columns = _read_columns(study, run)
        self.members = [run_record(study, r) for r in run.runs] if isinstance(run, Pool) else []

    @cached_property
    def ids(self) -> pd.Series:
        """Each item's id, by item key, in the order added."""
        if self.members:
            return pd.Series(pd.concat([member.ids for member in self.members]))
        return item_ids(self.study, self.run)

    @cached_property
    def keys(self) -> pd.Index:
        return self.ids.index

    @cached_property
    def batches(self) -> list[Batch]:
        return [batch for run in runs_in(self.run) for batch in self.store.batches.of(run)]

    @property
    def rounds(self) -> list[Batch]:
        """The batches that `sample` drew, oldest first. Each serves every question."""
        return [batch for batch in self.batches if batch.sampling == SAMPLED]

    @cached_property
    def parts(self) -> dict[int, str]:
        """An item whose label was carried has the part that it was given in the other run."""
        assigned, runs = dealt(self.study), runs_in(self.run)
        twins = (keys for run in runs for keys in twin_keys(self.study, run).values())
        carried = [
            (own, assigned[key]) for keys in twins for key, own in keys.items() if key in assigned
        ]
        return dict(reversed(carried)) | assigned

    @cached_property
    def outsiders(self) -> set[int]:
        """Items of a set chosen by its true answers. They are not part of the population."""
        return {
            item
            for question in self.study.questions()
            for item, batch in declared(self.batches, wordings(self.study, question)).items()
            if batch.sampling == "by-truth"
        }

    def columns(self, wanted: Iterable[str]) -> pd.DataFrame:
        """The named columns, by item key. Only these are held in memory."""
        wanted = list(wanted)
        if self.members:
            return pd.concat([member.columns(wanted) for member in self.members])
        values: dict[str, list[object]] = {n: [] for n in wanted if n not in self._columns}
        for record in self._records() if values else ():
            for name, found in values.items():
                found.append(field(record, name))
        for name, found in values.items():
            if all(value is None for value in found) and not self._is_evidence_elsewhere(name):
                hint = suggest(name, set(names(next(self._records()))) - {name})
                raise InputError(
                    f"No item of the run {self.run.name!r} has a value for {name!r}. {hint}"
                )
            self._columns[name] = as_in_every_clone(self.study, name, pd.Series(found, self.keys))
        return pd.DataFrame({name: self._columns[name] for name in wanted}, self.keys)

    def _is_evidence_elsewhere(self, name: str) -> bool:
        """Then the name is not mistyped: this run has yet to be scored."""
        runs = self.store.items.runs() if name in self.study.settings.items.evidence else []
        items = (item for run in runs for item in self.store.items.stream(run))
        return any(field(item.record, name) is not None for item in items)

    @cached_property
    def inputs(self) -> pd.Series:
        """The name of each item's input, where its log gives one. Repeats share a name."""
        if self.members:
            return pd.Series(pd.concat([member.inputs for member in self.members]))
        named = any(repeated_input(item.record) for item in self._ends_of_files())
        found = list(map(repeated_input, self._records())) if named else None
        return inputs_as_in_every_clone(self.study, pd.Series(found, self.keys, dtype="str"))

    def _records(self) -> Iterator[Record]:
        """Without those that were added since the run was read."""
        return self.store.items.records(self.run)

    def _ends_of_files(self) -> Iterator[Item]:
        """The first and last item of each added file, which show what kind of file it was."""
        end = len(self.keys)
        while end:
            (last,) = self.store.items.get([self.keys[end - 1]]).values()
            end = last.file
            yield from (last, *self.store.items.get([self.keys[end]]).values())


class QuestionData:
    """One question's verdicts and labels on a run."""

    def __init__(self, study: Workspace, question: Question, run: Run) -> None:
        self.items = run_record(study, run)
        self.study, self.store, self.run = study, study.store, self.items.run
        self.question, self.settings = question, study.settings.questions[question.name]
        self._tallies, self._verdicts = _read_verdicts(study, question, run)
        self.members = [question_data(study, question, each.run) for each in self.items.members]

    @cached_property
    def wordings(self) -> set[str]:
        return wordings(self.study, self.question)

    @cached_property
    def own_labels(self) -> list[StoredLabel]:
        """Those that were given on this run."""
        return [s for run in runs_in(self.run) for s in labels(self.study, self.question, run)]

    @cached_property
    def labels(self) -> list[StoredLabel]:
        """With those given on the same item in another run, unless it has an answer here.

        A review counts in every run.
        """
        if self.members:
            return [label for member in self.members for label in member.labels]
        found, reviews = list(self.own_labels), []
        for run, keys in twin_keys(self.study, self.run).items():
            answered = {each.item for each in found if each.label.answer and each.batch}
            for each in _lent(self.study, self.question, run):
                if (own := keys.get(each.item)) is not None and each.batch is None:
                    reviews.append(each._replace(item=own))
                elif own is not None and own not in answered:
                    found.append(each._replace(item=own))
        return found + reviews

    @cached_property
    def truths(self) -> dict[int, Truth]:
        """By item key, for every item that a person has answered or skipped."""
        settled = _settler(self.study, self.question)
        return {item: settled(tuple(given)) for item, given in by_item(self.labels).items()}

    @cached_property
    def own_truths(self) -> dict[int, Truth]:
        """Without the items whose labels all came from other runs."""
        own = {each.item for each in self.own_labels}
        return {item: truth for item, truth in self.truths.items() if item in own}

    @cached_property
    def declared(self) -> dict[int, Batch]:
        """For each item with an imported label, the latest batch that says how it was chosen."""
        return declared(self.items.batches, self.wordings)

    @cached_property
    def versions(self) -> list[Version]:
        return versions(self.study, self.question)

    def tally(self, judge: Version | None) -> Tally:
        if tallies := [member.tally(judge) for member in self.members]:
            causes = sum((Counter(each.unjudged) for each in tallies), Counter[str]())
            return Tally(sum(each.judged for each in tallies), dict(causes))
        if judge not in self._tallies:
            self._tallies[judge] = self.store.verdicts.tally(judge, self.run)
        return self._tallies[judge]

    def verdicts(self, judge: Version | None) -> pd.DataFrame:
        """`verdict` and `probability` (of a positive answer) by item key, empty if unjudged."""
        if judge not in self._verdicts:
            self._verdicts[judge] = self._verdicts_of(judge).reindex(self.items.keys)
        return self._verdicts[judge]

    def verdict_columns(self, judge: Version | None, *names: str) -> list[tuple[Any, ...]]:
        """(item, the named fields of its Verdict) for each item that the judge tried."""
        read, runs = self.store.verdicts.columns, runs_in(self.run)
        return [row for run in runs for row in read(judge, run, *names)] if judge else []

    def verdicts_on(self, judge: Version | None, items: Collection[int]) -> dict[int, Verdict]:
        get, runs = self.store.verdicts.get, runs_in(self.run)
        return {k: v for run in runs for k, v in get(judge, run, items).items()} if judge else {}

    def _verdicts_of(self, judge: Version | None) -> pd.DataFrame:
        rows, question = self.verdict_columns(judge, "answer", "probabilities"), self.question
        positive = set(map(fold, question.positive))
        spelled, is_positive = cache(question.match), cache(lambda answer: fold(answer) in positive)

        def probability(stored: str | None) -> float:
            if stored is None:
                return np.nan
            shares: dict[str, float] = json.loads(stored)
            return min(1.0, sum(share for answer, share in shares.items() if is_positive(answer)))

        said = [spelled(row[1]) for row in rows]
        columns = {
            "verdict": np.array(said, float)
            if question.scale
            else pd.Categorical(said, question.answers),
            "probability": np.array([probability(row[2]) for row in rows], float),
        }
        return pd.DataFrame(columns, index=np.array([row[0] for row in rows], np.int64))


@remembered
def dealt(study: Workspace) -> dict[int, str]:
    """The part of every item that was chosen in its own run, by key."""
    return study.store.batches.parts()


@remembered
def question_data(study: Workspace, question: Question, run: Run) -> QuestionData:
    """Shared by all who ask for it until the store changes, such as a run's other versions."""
    return QuestionData(study, question, run)


@remembered
def run_record(study: Workspace, run: Run) -> RunRecord:
    return RunRecord(study, run)


@cached_with_items
def _read_columns(study: Workspace, run: Run) -> dict[str, pd.Series]:
    """Those that have been read so far."""
    return {}


@cached_across_draws
def _read_verdicts(
    study: Workspace, question: Question, run: Run
) -> tuple[dict[Version | None, Tally], dict[Version | None, pd.DataFrame]]:
    """Those that have been read so far, by judge."""
    return {}, {}


@cached_across_draws
def _settler(study: Workspace, question: Question) -> Callable[[tuple[Label, ...]], Truth]:
    """A carried label is settled once for all the runs that have it."""
    return cache(partial(settle, outcome=question.outcome))


@cached_across_draws
def _lent(study: Workspace, question: Question, run: Run) -> list[StoredLabel]:
    return question_data(study, question, run).own_labels


def read_question_data(
    study: Workspace, run: Run, questions: Sequence[Question]
) -> list[QuestionData]:
    """A record for each question. They share one read of the run's items."""
    return [question_data(study, question, run) for question in questions]
