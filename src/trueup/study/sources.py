"""Where a command gets its table: from a study, or from any file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from trueup.core.combinations import Refused
from trueup.core.costs import Costs
from trueup.core.errors import InputError, naming
from trueup.core.options import build
from trueup.core.questions import fold
from trueup.data.files import read_costs, read_rows, read_table
from trueup.data.logs.repeats import REPEAT_MARKS, repeated_input
from trueup.data.meanings import Meanings, MeaningsLike
from trueup.data.text import StrPath
from trueup.study.outputs import write_rows
from trueup.study.state.question_data import QuestionData
from trueup.study.state.question_table import QuestionTable, question_tables
from trueup.study.state.repeats import cluster_alike, cluster_repeats
from trueup.study.workspace import Workspace
from trueup.validation.decisions import matrix_from_costs
from trueup.validation.decisions.matrix import CostMatrix, read_matrix
from trueup.validation.decisions.problem import BeliefSpec, ByFactor
from trueup.validation.table.checks import column_names
from trueup.validation.table.columns import listed
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable, TableSpec

_OPTIONAL = f"{SampleColumns.PATTERN.pattern}|{REPEAT_MARKS.pattern}"


@dataclass(frozen=True)
class BeliefTable:
    """What `calibrate` and `decide` work on."""

    table: LabelledTable
    beliefs: BeliefSpec
    question: QuestionTable | None = None  # None for a file
    judged: bool = False  # the beliefs are those of a study's judge, not the agent's

    @property
    def has_costs(self) -> bool:
        return self.table.spec.costs is not None or self.beliefs.matrix is not None

    @property
    def origin(self) -> str:
        if (own := self.question) is None:
            return ""
        whose = f"judge {own.judge.name}" if self.judged else "the agent's beliefs"
        return f"{own.record.run.name}, {own.question.name}, {whose}"


@dataclass(frozen=True)
class FileSource:
    """A table or an agent's log. The fields are the options of `trueup validate`."""

    file: StrPath
    judge: str | None = None
    human: ByFactor = None
    evidence: Sequence[str] = ()
    costs: StrPath | None = None
    positive: object = None
    answers: Sequence[object] | None = None
    sampling: str | None = None
    cluster: str | None = None
    slips: float | None = None
    means: MeaningsLike = ()
    encoding: str | None = None
    scale: Sequence[float] | None = None
    points: str | None = None
    sum_points: bool = False
    trials: Sequence[int] | None = None
    systems: Sequence[str] = ()

    def table(
        self,
        columns: Iterable[str | None] = (),
        *,
        verdicts: Iterable[str | None] = (),
        decisions: Sequence[str] = (),
        with_id: bool = False,
    ) -> LabelledTable:
        """`verdicts` are further columns that `means` applies to, and `columns` any others.

        Two or more `decisions` replace the costs' own decision column.
        """
        costs = None if self.costs is None else read_costs(self.costs, encoding=self.encoding)
        spec, verdicts = self._spec(costs), list(verdicts)
        own = _without_decision(spec.columns(), spec) if len(decisions) > 1 else spec.columns()
        return self._read(spec, [*own, *decisions, *verdicts, *columns], verdicts, with_id)

    def with_beliefs(self, beliefs: BeliefSpec, columns: Iterable[str | None] = ()) -> BeliefTable:
        costs, matrix = _either_costs(self.costs, self.encoding)
        truths = self.human if isinstance(self.human, Mapping) else None
        spec, beliefs = self._spec(costs), replace(beliefs, matrix=matrix, truths=truths)
        wanted = [*_belief_columns(spec, beliefs), *columns]
        return BeliefTable(self._read(spec, wanted, (truths or {}).values()), beliefs)

    def naming(self) -> AbstractContextManager[object]:
        """Errors raised inside name the file."""
        return naming(self.file)

    def destination(self, out: StrPath | None) -> StrPath | None:
        if out is not None and Path(out).resolve() == Path(self.file).resolve():
            raise InputError(
                f"{out} holds the items, and --out would replace them. Name another file."
            )
        return out

    def _spec(self, costs: Costs | None) -> TableSpec:
        human = None if isinstance(self.human, Mapping) else self.human
        return build(TableSpec, vars(self), human=human, costs=costs)

    def _read(
        self,
        spec: TableSpec,
        columns: Iterable[str | None],
        answers: Iterable[str | None],
        with_id: bool = False,
    ) -> LabelledTable:
        means = Meanings(self.means, scored=spec.scale is not None)
        checks = column_names(spec.human) if spec.human else []
        optional = re.compile("|".join([_OPTIONAL, *map(re.escape, checks)]) + "|id" * with_id)
        wanted = dict.fromkeys(filter(None, columns))
        frame = read_table(self.file, wanted, optional=optional, encoding=self.encoding)
        first = frame.columns.intersection(checks[:1])
        for name in dict.fromkeys(filter(None, [spec.judge, spec.human, *first, *answers])):
            if means or frame[name].dtype == object:
                frame[name] = frame[name].astype(object).map(means)
        table = LabelledTable(frame, spec)
        if spec.points or not any(REPEAT_MARKS.fullmatch(name) for name in frame.columns):
            return table
        rows = read_rows(self.file, encoding=self.encoding, columns=[*wanted])
        inputs = pd.Series([repeated_input(record) for _, record in rows], dtype="str")
        return cluster_repeats(table, inputs)


@dataclass(frozen=True)
class StudySource:
    """A run of a study. `costs` replace the question's, and `human` names further factors."""

    study: Workspace
    run: str | None = None
    question: str | None = None
    judge: str | None = None
    human: ByFactor = None
    costs: object = None
    encoding: str | None = None  # of a costs file

    def with_beliefs(self, beliefs: BeliefSpec, columns: Iterable[str | None] = ()) -> BeliefTable:
        """Without `score` or `belief`, the beliefs are the judge's probabilities, if it has any."""
        study, human = self.study, self.human or {}
        if isinstance(human, str) or "" in human:
            raise InputError("a study has its own labels. Drop `human` (--human), or name a FILE.")
        run = study.pool(self.run)
        record = QuestionData(study, study.question(self.question), run)
        if not record.question.answers:
            raise Refused.SCORE_WITH_PROBABILITY.error("The chance of an answer")
        costs, matrix = _either_costs(self.costs, self.encoding)
        beliefs = replace(beliefs, matrix=matrix, truths=human)
        wanted = _belief_columns(TableSpec(costs=costs, answers=record.question.answers), beliefs)
        named = filter(None, [*wanted, *columns])
        (own,) = question_tables([record], self.judge, named)
        frame, spec, sample = own.table.frame, own.table.spec, own.table.sample
        beliefs = replace(beliefs, truths={**human, "": str(spec.human)})
        if judged := not (beliefs.score or beliefs.belief):
            if not own.judge.tally.judged:
                raise InputError(
                    "The run has no verdicts yet. Run `trueup judge`, or name a column that holds "
                    "the agent's probabilities with --score."
                )
            if frame[probability := f"{own.question.name}.probability"].notna().any():
                beliefs = replace(beliefs, score=probability)
        else:  # tuning a judge does not affect the agent's beliefs
            sample = replace(
                sample, tuning=sample.tuning._replace(tuned=np.zeros(sample.size, bool))
            )
        # The verdicts of a tuned judge, or of one on trial, depend on the labels.
        evidence = [*spec.evidence, *listed(spec.judge if own.independent else spec.earlier)]
        spec = replace(spec, human=None, evidence=evidence, costs=costs, earlier=None, trial=False)
        return BeliefTable(LabelledTable(frame, spec, sample), beliefs, own, judged)

    def naming(self) -> AbstractContextManager[object]:
        return nullcontext()

    def destination(self, out: StrPath | None) -> StrPath | None:
        return out and self.study.path / out


Source = FileSource | StudySource


def named_tables(
    source: FileSource,
    files: Sequence[StrPath],
    columns: Sequence[str | None],
    judges: Sequence[str],
    decisions: Sequence[str],
) -> dict[str, LabelledTable]:
    """Files to compare, each read with the options of `source`, under their shortest names."""
    stems = [Path(file).stem for file in files]
    names = stems if len(set(stems)) == len(stems) else list(map(str, files))
    if len(set(names)) < len(names):
        raise InputError("A file is named twice. Name each once.")
    sources = (replace(source, file=file) for file in files)
    tables = [s.table(columns, verdicts=judges, decisions=decisions, with_id=True) for s in sources]
    return dict(zip(names, cluster_alike(tables), strict=True))


def _without_decision(columns: list[str], spec: TableSpec) -> list[str]:
    decision = spec.costs.decision if spec.costs else None
    return [name for name in columns if name != decision or name in spec.evidence]


def _belief_columns(spec: TableSpec, beliefs: BeliefSpec) -> list[str]:
    """Without a review, trueup makes the decisions, so the table need not hold any."""
    columns = beliefs.columns(spec)
    return _without_decision(columns, spec) if beliefs.review_cost is None else columns


def _either_costs(costs: object, encoding: str | None) -> tuple[Costs | None, CostMatrix | None]:
    """The costs of mistakes or, from a table with a column `action`, those of each action."""
    found: Costs | CostMatrix | None
    if not isinstance(costs, str | PathLike):
        found = matrix_from_costs.read_costs(costs)
    elif Path(costs).suffix.lower() != ".toml" and "action" in map(
        fold, (table := read_table(costs, encoding=encoding)).columns
    ):
        with naming(costs):
            found = read_matrix(table)
    else:
        found = read_costs(costs, encoding=encoding)
    return (None, found) if isinstance(found, CostMatrix) else (found, None)


def write_items(rows: pd.DataFrame, out: StrPath) -> None:
    """One row an item, named by its id or else by its row in the file."""
    name = "row" if rows.index.name == "row" else "id"
    write_rows(rows.rename_axis(name).reset_index(), out, ids=[name])
