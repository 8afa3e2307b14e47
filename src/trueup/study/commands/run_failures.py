"""One question's failures on one run: their kinds, and the items to quote."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import fold
from trueup.core.records import SKIPPED
from trueup.data.transcripts import Turn
from trueup.judges.grouping import OTHER, name_kinds, sort_cases
from trueup.judges.writer import Writer
from trueup.report.format import count
from trueup.results.disagreements import Example
from trueup.study.state.examples import error_name, quoted_item
from trueup.study.state.kept_kinds import KeptKinds
from trueup.study.state.question_table import QuestionTable
from trueup.validation.engine.analysis import Analysis, analyse
from trueup.validation.engine.question import read
from trueup.validation.failures.kinds import Kinds
from trueup.validation.failures.segments import Loss
from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.table.spec import LabelledTable
from trueup.validation.validate.reasons import with_reasons

_WHAT = "items on which an agent failed, with the true answer and people's notes"
_MOST_UNSORTED = 0.1  # of the labelled failures; they count as skipped


class RunFailures:
    """`cutoff` is the loss from which an item counts as a failure: by default the run's own."""

    def __init__(self, own: QuestionTable, analysis: Analysis, cutoff: float | None = None) -> None:
        self.own, self.analysis = own, analysis
        self.loss, self.notes = Loss.of_agent(analysis, own.record.settings.better), list[str]()
        self.kept = KeptKinds(own.record.study, own.question.name)
        self.cutoff = self.loss.least_failure() if cutoff is None else cutoff
        # A check that overturned a failure stands for unchecked ones, so that too needs its kind.
        losses = np.array([self.loss.true, self.loss.first])
        self.failing, self.failed_first = losses >= self.cutoff - 1e-9

    @cached_property
    def in_test(self) -> Mask:
        parts = self.own.record.items.parts
        return np.asarray(self.own.keys.isin([key for key in parts if parts[key] == "test"]))

    @cached_property
    def open_labels(self) -> Mask:
        """The items whose label may be shown."""
        return np.asarray(~np.isnan(self.loss.true) & ~self.in_test)

    @cached_property
    def outcomes(self) -> Floats:
        """How bad each item is, by its label if that may be shown, and else by its verdict."""
        return np.where(self.open_labels, self.loss.true, self.loss.said)

    @cached_property
    def decisions(self) -> np.ndarray:
        decision = self.analysis.prices and self.analysis.prices.decision
        if not decision:
            return np.zeros(len(self.failing))
        return np.asarray(np.array(list(decision.names))[decision.codes])

    @cached_property
    def quotable(self) -> Ints:
        """The failures in train and dev, the costliest or the worst first."""
        rows = np.flatnonzero(self.failing & ~self.in_test)
        return rows[np.lexsort((-self.loss.true[rows], -self._costs[rows]))]

    @property
    def kinds(self) -> Kinds | None:
        """None where the labels cannot say which items fail."""
        return self._kinds[0]

    @property
    def source(self) -> str:
        return self._kinds[1]

    def sort(self, writer: Writer) -> None:
        """A model names kinds from train and dev, unless some are kept. It sorts every failure."""
        cases, kept, question = self._cases, self.kept, self.own.question
        if not kept.descriptions:
            if not len(self.quotable):
                raise InputError("No train or dev label shows a failure, so there is none to sort.")
            kept.keep(name_kinds(writer, question, _WHAT, [cases[str(r)] for r in self.quotable]))
        known = kept.kinds_of(cases)
        left = {name: case for name, case in cases.items() if name not in known}
        kept.store(left, sort_cases(writer, kept.descriptions, left))

    def examples(self, rows: Ints) -> list[Example]:
        """Without a test item's label, or its kind."""
        own, record, answers = self.own, self.own.record, self.analysis.answers
        keys = own.keys[rows].tolist()
        items, verdicts = record.store.items.get(keys), record.verdicts_on(own.judge.version, keys)
        kinds = self.kinds
        named = {name: kinds.holds(name, rows) for name in kinds.masks} if kinds else {}
        costs, found = own.table.spec.costs, []
        flags = set(map(fold, (costs and costs.positive) or answers.positives))
        sided = bool(costs and costs.decision and flags.intersection(self.decisions))
        for at, (row, key) in enumerate(zip(rows, keys, strict=True)):
            verdict, truth = (
                verdicts.get(key),
                record.truths[key] if self.open_labels[row] else None,
            )
            labelled: dict[str, Any] = {}
            if truth:
                truly = bool(answers.positive[answers.truth[row]])
                labelled = {
                    "at_stake": float(self._costs[row]) or None,
                    "kind": next((name for name, held in named.items() if held[at]), ""),
                    "error": error_name(self.decisions[row] in flags, truly) if sided else "",
                }
            found.append(
                Example(
                    **quoted_item(own, items[key]) | labelled,
                    verdict=str(own.question.match(verdict.answer) or "") if verdict else "",
                    verdict_reason=verdict.reason if verdict else "",
                    truth=str(truth.answer) if truth else "",
                    truth_reason=truth.reason if truth else "",
                )
            )
        return found

    @cached_property
    def _costs(self) -> Floats:
        """Of each labelled item, at the high prices."""
        run, truth = self.analysis, self.analysis.answers.truth
        if not run.priced:
            return np.zeros(len(truth))
        return np.asarray(run.cost_table(1)[truth.clip(0), np.arange(len(truth))] * (truth >= 0))

    @cached_property
    def _cases(self) -> dict[str, list[Turn]]:
        """What a model reads of each labelled failure, by row."""
        rows, record, found = np.flatnonzero(self.failing | self.failed_first), self.own.record, {}
        items = record.store.items.get(keys := self.own.keys[rows].tolist())
        for row, key in zip(rows, keys, strict=True):
            item, truth = quoted_item(self.own, items[key]), record.truths[key]
            said = (
                ("decision", item.get("decision")),
                ("answer", truth.answer if self.failing[row] else truth.first),
                ("note", truth.reason if self.failing[row] else ""),
            )
            found[str(row)] = [*item["turns"], *(Turn(role, text) for role, text in said if text)]
        return found

    @cached_property
    def _kinds(self) -> tuple[Kinds | None, str]:
        own, run, table = self.own, self.analysis, self.own.table
        if run.known_accuracy or not run.rate().supported or not self.failing.any():
            return None, "answers"
        if (table := self.loss.with_failures(table, self.cutoff)) is not own.table:
            run = analyse(read(table), run.bootstrap)
        if (kinds := self._sorted()) is not None:
            table = with_reasons(table, None, *map(kinds.where, (self.failing, self.failed_first)))
            return Kinds.by_reason(run, table, [*self.kept.descriptions, OTHER]), "model"
        if any(own.record.truths[key].category for key in own.keys[self.failing]):
            return Kinds.by_reason(run, with_categories(own), own.question.reasons), "annotators"
        return Kinds.by_cell(run), "costs" if run.prices else "answers"

    def _sorted(self) -> pd.Series | None:
        """Each labelled failure's model-made kind, or "skipped". None if too many lack one."""
        if not self.kept.descriptions:
            return None
        known, cells = self.kept.kinds_of(self._cases), np.full(len(self.failing), None)
        if left := len(self._cases) - len(known):
            self.notes.append(
                f"Not yet sorted into {self.kept.name}: {count(left, 'labelled failure')}. "
                "Run `trueup failures --group`."
            )
        cells[self.failing | self.failed_first] = [known.get(name, SKIPPED) for name in self._cases]
        return pd.Series(cells) if left <= _MOST_UNSORTED * len(self._cases) else None


def with_categories(own: QuestionTable) -> LabelledTable:
    """With the categories that the judge and the annotators chose."""
    said = dict(own.record.verdict_columns(own.judge.version, "category"))
    truths = own.usable.truths.items()
    given = {item: truth.category for item, truth in truths}
    first = given | {item: t.first_category for item, t in truths if t.first != t.answer}
    columns = (pd.Series(each, dtype="str").reindex(own.keys) for each in (said, given, first))
    return with_reasons(own.table, *columns)
