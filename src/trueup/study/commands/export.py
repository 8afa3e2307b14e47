"""`export`: one row an item, with its columns, verdicts, labels and inclusion."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from trueup.core.questions import Question
from trueup.core.records import SKIPPED, WITHHELD
from trueup.data import images
from trueup.data.fields import NO_TEXT, loose
from trueup.data.spreadsheets import Parts
from trueup.data.store.items import Page, Run
from trueup.data.store.verdicts import Version
from trueup.data.values import Record
from trueup.data.withheld import ImportedVerdict
from trueup.results.progress import Exported
from trueup.study.outputs import write_rows
from trueup.study.state.judge_samples import judge_sample, progress
from trueup.study.state.judges import find_judge, judges_on
from trueup.study.state.label_weights import common_rounds, labelled_early
from trueup.study.state.labels import by_item
from trueup.study.state.leakage.seen import labelled_test_items, mark_shown, must_mark_shown
from trueup.study.state.opinions import table_checks
from trueup.study.state.question_data import QuestionData, RunRecord, read_question_data
from trueup.study.state.question_table import cell
from trueup.study.workspace import StrPath, Workspace
from trueup.validation.table.sample_columns import PART, SampleColumns


def export(
    study: Workspace,
    file: StrPath,
    *,
    run: str | None = None,
    question: str | None = None,
    with_test: bool = False,
) -> Exported:
    """Write the run's `table` as CSV, TSV, JSON, JSONL, Parquet or xlsx."""
    chosen = study.pool(run)
    with study.store.db.writing():  # so that a file that cannot be written leaves no record
        rows = _rows(study, chosen, question, with_test)
        write_rows(rows.parts(), file, ids=["id"])
    return Exported(str(file), chosen.name, chosen.items, len(rows.withheld))


def table(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    with_test: bool = False,
) -> pd.DataFrame:
    """One row an item. Labelled test items' verdicts are withheld unless `with_test` is true.

    What it shows is recorded, so that those labels neither measure a later judge nor stand for
    other items in a later version. A read-only study cannot record that, so it withholds them all.
    """
    chosen = study.pool(run)
    with study.store.db.writing():
        return _rows(study, chosen, question, with_test).frame()


def _rows(study: Workspace, run: Run, question: str | None, with_test: bool) -> "_Table | _Tables":
    records = read_question_data(study, run, study.questions())
    defaults = [find_judge(record).name for record in records]  # the same for all pooled runs
    if not records[0].members:
        return _Table(records, defaults, question, with_test)
    runs = zip(*(record.members for record in records), strict=True)
    return _Tables([_Table(own, defaults, question, with_test, pooled=True) for own in runs])


class _Tables:
    """The tables of pooled runs, one below the other."""

    def __init__(self, tables: Sequence["_Table"]) -> None:
        self.tables, self.withheld = tables, {key for each in tables for key in each.withheld}

    def parts(self) -> Parts:
        parts = [each.parts() for each in self.tables]
        names = list(dict.fromkeys(name for part in parts for name in part.names))

        def columns() -> Iterator[list[Any]]:
            for part in parts:
                for page in part.columns():
                    own = dict(zip(part.names, page, strict=True))
                    yield [own.get(name, [None] * len(page[0])) for name in names]

        numeric = list(dict.fromkeys(name for part in parts for name in part.numeric))
        return Parts(names, sum(len(each.keys) for each in self.tables), columns, numeric)

    def frame(self) -> pd.DataFrame:
        return pd.concat([each.frame() for each in self.tables], ignore_index=True)


class _Judge(NamedTuple):
    prefix: str  # of its columns
    version: Version
    hidden: set[int]
    reasons: bool  # whether its question has categories of reasons


class _Table:
    """Short columns are held for the whole run. Items and reasons are read a page at a time."""

    def __init__(
        self,
        records: Sequence[QuestionData],
        defaults: Sequence[str],
        question: str | None,
        with_test: bool,
        pooled: bool = False,
    ) -> None:
        """`defaults` names, for each question, the judge whose columns have the short names."""
        study, run = records[0].study, records[0].run
        wanted = [record for record in records if record.question in study.questions(question)]
        self.study, self.run, self.keys = study, run, records[0].items.keys
        self.withheld: set[int] = set()
        self.judges: list[_Judge] = []
        self.imported: list[tuple[Question, Version, set[int]]] = []
        self.names: list[str] = []  # of trueup's own columns, in order
        self.short: dict[str, pd.Series] = {}
        self.sampled: dict[str, int] = {}  # by a judge's prefix, the size of its finished sample
        if pooled:
            self._add(_pool_columns(records[0].items))
        for record, default in zip(records, defaults, strict=True):
            hidden = set() if with_test and record in wanted else labelled_test_items(record)
            if unrecorded := record in wanted and not _show(record, with_test):
                hidden = set(record.truths)
                self.withheld |= hidden
            self.imported += [(record.question, version, hidden) for version in _imported(record)]
            if record in wanted:
                self._add_verdicts(record, default, hidden)
                self._add(_label_columns(record, unrecorded), f"{record.question.name}.")
                if not unrecorded and (checks := table_checks(record, record.truths)):
                    columns = checks.columns(f"{record.question.name}.truth")
                    self._add(dict(pd.DataFrame(columns, self.keys)))
        self._add_judge_samples([f"{record.question.name}." for record in wanted], pooled)
        if rounds := common_rounds(wanted):
            early = self.keys.isin([key for each in wanted for key in labelled_early(each)])
            rounds = replace(rounds, early=early & (rounds.number > 0))
            self._add(dict(SampleColumns(pd.DataFrame(index=self.keys)).with_rounds(rounds)))
        self._add({PART: pd.Series(records[0].items.parts, dtype="str")})

    def _add(self, columns: Mapping[Any, pd.Series], prefix: str = "") -> None:
        self.names += [prefix + name for name in columns]
        self.short |= {prefix + name: each.reindex(self.keys) for name, each in columns.items()}

    def _add_verdicts(self, record: QuestionData, default: str, hidden: set[int]) -> None:
        question, masked = record.question, self.keys.isin(hidden)
        for judge in judges_on(record).values():
            if judge.version is None:
                continue
            prefix = f"{question.name}." + f"{judge.name}." * (judge.name != default)
            found = record.verdicts(judge.version)
            verdict = found["verdict"].astype("str").mask(masked, WITHHELD)
            self._add(
                {"verdict": verdict, "probability": found["probability"].mask(masked)}, prefix
            )
            self.judges.append(_Judge(prefix, judge.version, hidden, bool(question.reasons)))
            self.names += self._reasons(self.judges[-1], self.keys[:1].tolist())
            self.withheld |= hidden
            if (sampled := progress(record, judge.version, record.truths)) and sampled.finished:
                self.sampled[prefix] = sampled.finished

    def _add_judge_samples(self, defaults: Sequence[str], pooled: bool) -> None:
        """Which items `judge --sample` drew, and each item's chance of that.

        A sample that all the default judges share has no prefix, so `trueup validate` weighs by it.
        """
        sizes, shared = self.sampled, {self.sampled.get(prefix) for prefix in defaults}
        if len(shared) == 1 and (size := shared.pop()):
            sizes = {"": size} | {
                prefix: own for prefix, own in sizes.items() if own != size or pooled
            }
        empty = SampleColumns(pd.DataFrame(index=self.keys))
        for prefix, size in sizes.items():
            drawn = judge_sample(self.study, self.run, size)
            self._add(dict(empty.with_judge_sample(drawn)), prefix)

    def _reasons(self, judge: _Judge, keys: Sequence[int]) -> dict[str, list[Any]]:
        """The judge's columns of text, for the items of a page."""
        rows = self.study.store.items.reasons(self.run, judge.version.key, keys)
        for key in judge.hidden.intersection(keys):
            rows[keys.index(key)] = (None,) * 3
        names = ("verdict_reason", "verdict_category", "unjudged")
        return {
            judge.prefix + name: list(values)
            for name, values in zip(names, zip(*rows, strict=True), strict=True)
            if judge.reasons or name != "verdict_category"
        }

    def _item_names(self) -> dict[str, str]:
        """Each column that any item has, and its name in the table."""
        names: Record = {}
        for record in self.study.store.items.records(self.run):
            if not names.keys() >= record.keys():
                names |= dict.fromkeys(record)
        names.pop(NO_TEXT, None)
        names.pop(images.KEY, None)
        if self.study.settings.items.id == "id":
            names.pop("id", None)
        return {name: f"item.{name}" if name in ("id", *self.names) else name for name in names}

    def _pages(self, names: dict[str, str]) -> Iterator[dict[str, list[Any]]]:
        """All but the short columns."""
        for page in self.study.store.items.pages(self.run):
            records = self._records(page)
            columns: dict[str, list[Any]] = {"id": list(page.ids)}
            columns |= {new: [each.get(old) for each in records] for old, new in names.items()}
            for judge in self.judges:
                columns |= self._reasons(judge, page.keys)
            yield columns

    def _records(self, page: Page) -> list[Record]:
        """The items' own columns, which must not show a verdict that is withheld."""
        records = dict(zip(page.keys, page.records, strict=True))
        verdicts, kept = self.study.store.verdicts, set(map(loose, self.study.settings.items.show))
        for question, version, hidden in self.imported:
            column = verdicts.definition(version)["column"]
            for key, verdict in verdicts.get(version, self.run, hidden & records.keys()).items():
                imported = ImportedVerdict(column, verdict.reason, question.answers)
                records[key] = imported.hidden_in(records[key], kept)
        return list(records.values())

    def parts(self) -> Parts:
        items = self._item_names()
        names = ["id", *items.values(), *self.names]

        def columns() -> Iterator[list[Any]]:
            end = 0
            for page in self._pages(items):
                start, end = end, end + len(page["id"])
                yield [page[n] if n in page else self.short[n].iloc[start:end] for n in names]

        numeric = [name for name, each in self.short.items() if each.dtype == float]
        return Parts(names, len(self.keys), columns, numeric)

    def frame(self) -> pd.DataFrame:
        items = self._item_names()
        held: dict[str, list[Any]] = defaultdict(list)
        for page in self._pages(items):
            for name, values in page.items():
                held[name] += values
        columns = self.short | {
            name: pd.Series(values, self.keys, object if name in items.values() else "str")
            for name, values in held.items()
        }
        names = ["id", *items.values(), *self.names]
        return pd.DataFrame({name: columns[name] for name in names}).reset_index(drop=True)


def _pool_columns(items: RunRecord) -> dict[str, pd.Series]:
    """The run's name, and the columns by which `trueup validate` reads the file as a pool."""
    run = pd.Series(items.run.name, items.keys, "str")
    ids = items.ids if items.study.settings.items.id else run + "/" + items.ids
    frame = SampleColumns(run.to_frame("run")).with_runs(pd.Categorical(run))
    frame = SampleColumns(frame).with_clusters(items.inputs.fillna(ids).to_numpy())
    return {str(name): values for name, values in frame.astype("str").items()}


def _show(record: QuestionData, with_test: bool) -> bool:
    """Record that every label is shown. False if that cannot be recorded, so that none may be."""
    if with_test:
        must_mark_shown(record, test=True)
    return with_test or mark_shown(record, truths=True)


def _imported(record: QuestionData) -> list[Version]:
    """The question's judges whose verdicts came in a column of the items, under any wording."""
    verdicts, question = record.store.verdicts, record.question
    return [
        version
        for version in verdicts.versions()
        if (version.question == question.name or version.wording == question.wording)
        and "column" in verdicts.definition(version)
    ]


def _label_columns(record: QuestionData, withheld: bool) -> dict[str, pd.Series]:
    settled, given = record.truths, by_item(record.labels)
    sampling = dict.fromkeys(settled.keys() - record.own_truths, "carried")
    sampling |= {item: batch.sampling for item, batch in record.declared.items()}
    for batch in record.items.rounds:
        sampling |= {item: batch.sampling for item in batch.members if item in settled}
    texts: dict[str, Mapping[int, str | None]] = {
        "truth": {item: cell(truth) for item, truth in settled.items()},
        "truth_reason": {item: truth.reason for item, truth in settled.items()},
        "truth_category": {item: truth.category for item, truth in settled.items()},
        "ambiguous": {item: "yes" for item, truth in settled.items() if truth.ambiguous},
        "labels": {
            item: "; ".join(f"{label.annotator}: {label.answer or SKIPPED}" for label in each)
            for item, each in given.items()
        },
        "sampling": sampling,
    }
    if withheld:
        texts = {name: {} for name in texts}
        texts |= {"truth": dict.fromkeys(settled, WITHHELD), "sampling": sampling}
    if not record.question.reasons:
        del texts["truth_category"]
    if not texts["ambiguous"]:
        del texts["ambiguous"]
    return {name: pd.Series(values, dtype="str") for name, values in texts.items()}
