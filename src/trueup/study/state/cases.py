"""Cases: the hard labelled items, from the study or from an exported file."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, naming, suggest
from trueup.core.numbers import numbers
from trueup.core.questions import NOT_APPLICABLE, Question, fold
from trueup.core.records import Verdict
from trueup.core.shapes import Many, Shape, Text
from trueup.data.contents import content_hash, has_text, shown_columns, turns_or_note
from trueup.data.documents import documents
from trueup.data.fields import field
from trueup.data.store.items import Item, Record, Run
from trueup.data.store.verdicts import Version
from trueup.data.text import StrPath
from trueup.data.transcripts import Turn
from trueup.labeling import Truth
from trueup.study.outputs import write_rows
from trueup.study.state.judges import find_judge
from trueup.study.state.labels import wordings
from trueup.study.state.lineage import share_items, twin_keys
from trueup.study.state.question_data import QuestionData
from trueup.study.workspace import Workspace
from trueup.validation.table.agent_errors import agent_errors

# A verdict is unsure below this probability, if it is also in the judge's least sure fifth: some
# judges are never sure.
_SURE, _FIFTH = 0.7, 0.2
_TYPICAL = 5000  # verdicts that show how sure a judge tends to be
Why = Literal["judge wrong", "agent wrong", "annotators split", "ambiguous", "low confidence"]


class SavedCase(Shape):
    """A case, as one line of a file holds it."""

    question: str
    id: Text
    run: Text
    why: Many[Why]
    truth: Text
    truth_reason: str = ""
    verdict: Text | None = None  # this and the next: as at the time of the export
    agent_right: bool | None = None
    item: dict[str, Any]  # the columns that judges see
    wording: str
    test: bool = False


class CaseBook:
    """One question's labelled items in all runs. It omits the test part, unless `test` is set."""

    def __init__(self, study: Workspace, question: Question, *, test: bool = False) -> None:
        self.study, self.question, self.test = study, question, test
        self.settings = study.settings.questions[question.name]
        self.show, self.runs = study.settings.items.show, study.store.items.runs()
        self.records = {run: QuestionData(study, question, run) for run in self.runs}
        self._named = {run.name: run for run in self.runs}

    def turns(self, record: Record) -> list[Turn]:
        return turns_or_note(record, self.show)

    def content(self, record: Record) -> str:
        """Equal for items that read the same, and so have the same truth."""
        return content_hash(record, self.show)

    def is_open(self, run: Run, key: int) -> bool:
        return self.test or self.records[run].items.parts.get(key) != "test"

    def truth(self, run: Run, key: int) -> Truth | None:
        """By a label that was given in this run, or carried to it."""
        found = self.records[run].truths.get(key)
        settled = found and found.answer not in (None, NOT_APPLICABLE) and self.is_open(run, key)
        return found if settled else None

    def carries(self, origin: str, run: Run) -> bool:
        """Whether a label from the run named `origin` holds for the same content in `run`."""
        if (other := self._named.get(origin)) is None:
            return self.study.settings.items.carry_labels
        return other == run or share_items(self.study, run, other)

    def agent_right(
        self, records: Sequence[Record], answers: Sequence[str | None]
    ) -> list[bool | None]:
        """For each item and true answer; None without an answer, or a way to tell."""
        given = self.settings
        known = [place for place, answer in enumerate(answers) if answer]
        right: list[bool | None] = [None] * len(records)
        if given.failing:
            points = [field(records[place], given.points) if given.points else 1 for place in known]
            for place, negative in zip(known, numbers(pd.Series(points)) < 0, strict=True):
                right[place] = (fold(answers[place]) in map(fold, given.failing)) == bool(negative)
        elif given.costs and known:
            columns = {
                name: [field(records[place], name) for place in known]
                for name in given.costs.columns
            }
            frame = pd.DataFrame(columns, index=known)
            said = [str(answers[place]) for place in known]
            for place, wrong in zip(
                known, agent_errors(frame, said, self.question, given.costs), strict=True
            ):
                right[place] = not wrong
        return right

    @cached_property
    def cases(self) -> list[SavedCase]:
        """Verdicts and labels are never deleted, so fixing a mistake does not lose its case."""
        found: dict[tuple[str, ...], SavedCase] = {}
        for run in self.runs:
            for case in self._labelled(run):
                key: tuple[str, ...] = (case.id, self.content(case.item))
                if key in found and not self.carries(found[key].run, run):
                    key += (case.run,)
                if (earlier := found.get(key)) and earlier.truth == case.truth:
                    why = tuple(dict.fromkeys([*earlier.why, *case.why]))
                    case = earlier.model_copy(update={"why": why})
                found[key] = case
        return [case for case in found.values() if case.why]

    def _labelled(self, run: Run) -> Iterator[SavedCase]:
        """With carried labels too: the mistake may be in another run than the one labelled."""
        store, record, differ = self.study.store, self.records[run], self.question.differ
        settled = {key: truth for key in record.truths if (truth := self.truth(run, key))}
        if not settled:
            return
        origins = {key: origin for origin, key in self._carried(run).items()}
        own = find_judge(record).name
        judges = [each for each in record.versions if each.name == own]
        said = [store.verdicts.get(judge, run, settled) for judge in judges]
        unsure = {
            key for pair in zip(judges, said, strict=True) for key in self._unsure(run, *pair)
        }
        items = [item for _, item in sorted(store.items.get(settled).items())]
        right = self.agent_right([i.record for i in items], [settled[i.key].answer for i in items])
        for item, agent_right in zip(items, right, strict=True):
            truth = settled[item.key]
            verdicts = [v for each in said if (v := each.get(item.key)) and v.answer]
            why: dict[Why, bool] = {
                "judge wrong": any(differ(v.answer, truth.answer) for v in verdicts),
                "agent wrong": agent_right is False,
                "annotators split": truth.split,
                "ambiguous": truth.ambiguous,
                "low confidence": item.key in unsure,
            }
            origin, id = origins.get(item.key, (run.name, item.id))
            yield SavedCase(
                question=self.question.name,
                id=id,
                run=origin,
                why=tuple(name for name, holds in why.items() if holds),
                truth=str(truth.answer),
                truth_reason=truth.reason,
                item=self._shown(item.record),
                wording=self.question.wording,
                test=record.items.parts[item.key] == "test",
            )

    def _carried(self, run: Run) -> dict[tuple[str, str], int]:
        """The key of each item whose label came from another run, by that run and its id there."""
        own = self.records[run].own_truths
        return {
            (other.name, self.records[other].items.ids[theirs]): key
            for other, keys in twin_keys(self.study, run).items()
            for theirs, key in keys.items()
            if key not in own and theirs in self.records[other].own_truths
        }

    def _shown(self, record: Record) -> Record:
        return shown_columns(record, self.show) if has_text(record) else record

    def _unsure(self, run: Run, judge: Version, said: dict[int, Verdict]) -> list[int]:
        chances = {key: max(v.probabilities.values()) for key, v in said.items() if v.probabilities}
        if not chances:
            return []
        stored = self.study.store.verdicts.columns(judge, run, "probabilities")
        usual = [max(json.loads(p).values()) for p in [p for _, p in stored if p][:_TYPICAL]]
        low = np.quantile(usual, _FIFTH)
        return [key for key, chance in chances.items() if chance < _SURE and chance <= low]

    def items_in(self, run: Run, cases: Sequence[SavedCase]) -> list[Item | None]:
        """For each case, the item that its label was carried to, or else the one with its id."""
        stored, carried = self.study.store.items, self._carried(run)
        by_key, by_id = stored.get(carried.values()), stored.find(run, {case.id for case in cases})
        keys = (carried.get((case.run, case.id), -1) for case in cases)
        items = (by_key.get(k) or by_id.get(case.id) for k, case in zip(keys, cases, strict=True))
        return [item if item and self.is_open(run, item.key) else None for item in items]

    def unchanged(self, run: Run, case: SavedCase, item: Item) -> bool:
        """Whether the case's label holds for this item of the run."""
        return self.content(item.record) == self.content(case.item) and self.carries(case.run, run)

    def verdicts(self, judge: Version, run: Run, items: Sequence[Item | None]) -> list[Verdict]:
        said = self.study.store.verdicts.get(judge, run, [item.key for item in items if item])
        return [(item and said.get(item.key)) or Verdict(None) for item in items]

    def read(self, file: StrPath) -> list[SavedCase]:
        """The question's cases in a file. Where the study has a newer label, that one is used."""
        same, asked = wordings(self.study, self.question), self.study.settings.questions
        cases = []
        with naming(file):
            for line, given in documents(Path(file)):
                case = SavedCase.parse(given, f"line {line}")
                if case.question not in asked:
                    hint = suggest(case.question, asked)
                    raise InputError(f"line {line}: there is no question {case.question!r}. {hint}")
                if case.question == self.question.name and (self.test or not case.test):
                    cases.append(self._checked(case, line, same))
        for run in self.runs:
            for place, item in enumerate(self.items_in(run, cases)):
                truth, case = item and self.truth(run, item.key), cases[place]
                if item and truth and self.unchanged(run, case, item):
                    now = {"truth": truth.answer, "truth_reason": truth.reason}
                    cases[place] = case.model_copy(update=now)
        return cases

    def _checked(self, case: SavedCase, line: int, same: set[str]) -> SavedCase:
        if case.wording not in same:
            raise InputError(
                f"line {line}: the question {case.question!r} has been reworded since, so this "
                "label may not hold. Run `trueup keep-labels`, or export the cases again."
            )
        if lacking := [name for name in self.show if name not in case.item]:
            raise InputError(
                f"line {line}: the item has no {lacking[0]!r}. Export the cases again."
            )
        for answer in filter(None, (case.truth, case.verdict)):
            if self.question.match(answer) is None:
                hint = self.question.hint(answer)
                raise InputError(f"line {line}: {answer!r} is not an answer. {hint}")
        return case


def write(cases: Sequence[SavedCase], file: StrPath) -> None:
    """One case a line, in an order that keeps a diff small."""
    if Path(file).suffix.lower() != ".jsonl":
        raise InputError(f"{file}: cases are written as JSONL. Name a .jsonl file.")
    ordered = sorted(cases, key=lambda case: (case.question, case.id, case.run))
    rows = [case.model_dump(mode="json") for case in ordered]
    write_rows(pd.DataFrame(rows, columns=list(SavedCase.model_fields), dtype=object), file)
