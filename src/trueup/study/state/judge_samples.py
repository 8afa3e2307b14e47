"""The random part of a run that `judge --sample` had a judge grade.

Only its size and salt are stored. Its items follow from the run's ids and stakes, so if those
change, it is a sample of the run as it is now, which the judge may have yet to finish.
"""

from collections.abc import Collection, Iterable
from functools import cache
from math import inf
from typing import NamedTuple

import pandas as pd

from trueup.data.store.events import JudgeSampleAsked, RowsRemoved
from trueup.data.store.items import Run
from trueup.data.store.verdicts import Version
from trueup.study.state.judges import JudgeOnRun, judges_on
from trueup.study.state.known_values import with_known_values
from trueup.study.state.leakage.seen import is_trial
from trueup.study.state.lineage import added_at
from trueup.study.state.memory import remembered
from trueup.study.state.question_data import QuestionData, RunRecord
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.sampling.judge_sample import draw_judge_sample, sizes_by_stakes
from trueup.validation.table.columns import Floats
from trueup.validation.table.sample import JudgeSample
from trueup.validation.table.spec import LabelledTable, TableSpec


class Progress(NamedTuple):
    """How far a judge is with the samples that it was asked to grade."""

    asked: int  # the size of the largest
    finished: int | None  # of the largest that it has graded, with every item that has a label
    command: str  # that finishes the largest


def record_sample(study: Workspace, run: Run, fingerprint: str, size: int) -> None:
    if size not in sizes_asked(study, run, fingerprint):
        salt = _salt(study, run)
        study.store.db.record(JudgeSampleAsked(run.name, fingerprint, size, salt))


def _events(study: Workspace, run: Run) -> list[JudgeSampleAsked]:
    names = {each.name for each in runs_in(run)}
    return [event for event in study.store.db.events(JudgeSampleAsked) if event.run in names]


def _salt(study: Workspace, run: Run) -> str:
    """Runs share their sample's ids, so that they pair, unless a sample was drawn between them.

    An agent may have been fixed on the items of that sample, which then do not stand for the rest.
    """
    if own := _events(study, run):
        return own[0].salt
    events, added = study.store.db.events, added_at(study)
    last = max((e.clock for e in events(JudgeSampleAsked) if e.clock < added[run]), default=0)
    first = min((each for each in added if added[each] > last), key=added.__getitem__)
    return f"{first.name} {len(events(RowsRemoved))}"  # a removed run's name may be used again


def sampled_before(study: Workspace, run: Run, later: Run) -> bool:
    """Whether the run had a sample when `later` was added."""
    return any(event.clock < added_at(study)[later] for event in _events(study, run))


def sizes_asked(study: Workspace, run: Run, fingerprint: str) -> list[int]:
    """The largest comes first."""
    return sorted({e.size for e in _events(study, run) if e.judge == fingerprint}, reverse=True)


@remembered
def item_sizes(study: Workspace, run: Run) -> tuple[pd.Series, Floats]:
    """The run's ids by key, and how much a sample favours each. One sample serves all questions."""
    items, tables = RunRecord(study, run), []
    for question in study.questions():
        if costs := study.settings.questions[question.name].costs:
            frame = with_known_values(study, run, items.columns(costs.columns), costs)
            spec = TableSpec(costs=costs, positive=question.positive, answers=question.answers)
            tables.append(LabelledTable(frame.set_axis(pd.Index(items.ids, name="id")), spec))
    return items.ids, sizes_by_stakes(tables, run.items)


@remembered
def judge_sample(study: Workspace, run: Run, size: int) -> JudgeSample:
    return draw_judge_sample(*item_sizes(study, run), size, _salt(study, run))


def to_grade(record: QuestionData, size: int) -> list[int]:
    """The sample, and the items that have a label or are to get one, wherever they were drawn."""
    drawn = [item for batch in record.items.rounds for item in batch.members]
    return sorted({*_members(record, size), *record.truths, *drawn})


def _members(record: QuestionData, size: int) -> list[int]:
    study, run = record.study, record.run
    return list(item_sizes(study, run)[0].index[judge_sample(study, run, size).selected].tolist())


def tried(record: QuestionData, version: Version | None) -> set[int]:
    return {row[0] for row in record.verdict_columns(version, "cause")}


def progress(
    record: QuestionData, version: Version | None, labelled: Collection[int]
) -> Progress | None:
    """None unless the judge was asked for a sample, and has not graded all of the run."""
    asked = sizes_asked(record.study, record.run, version.fingerprint) if version else []
    if not (version and asked) or record.tally(version).tried >= record.run.items:
        return None
    command = sample_command(record, version.name, asked[0])
    if record.members:  # the least of its runs that are not graded whole
        partly = (m for m in record.members if m.tally(version).tried < m.run.items)
        each = [progress(m, version, m.items.keys.intersection(list(labelled))) for m in partly]
        return Progress(asked[0], min((own and own.finished) or 0 for own in each) or None, command)
    done = tried(record, version)
    finished = (size for size in asked if done.issuperset([*_members(record, size), *labelled]))
    return Progress(asked[0], next(finished, None), command)


def sample_size(record: QuestionData, name: str) -> int | None:
    """For a new version of a judge: the sample of its earlier ones, or else of any other judge."""
    past = {version.fingerprint for version in record.versions if version.name == name}
    asked = _events(record.study, record.run)
    own = [each for each in asked if each.judge in past]
    return max((each.size for each in own or asked), default=None)


def sample_command(record: QuestionData, name: str, size: int) -> str:
    """It names one of several judges, since an expensive one may have a smaller sample."""
    several = len(record.settings.lineup) > 1 and name in judges_on(record)
    return f"judge{f' --judge {name}' * several} --sample {size}"


class SamplesInUse:
    """The samples that one analysis rests on, and which judges' verdicts it can therefore use."""

    def __init__(
        self, record: QuestionData, judge: JudgeOnRun, labelled: Collection[int], labels_alone: bool
    ) -> None:
        """With `labels_alone`, no sample is used, and a judge that graded one is on trial."""
        self.record, self.labelled = record, labelled
        self.progress = cache(lambda version: progress(record, version, labelled))
        own = self.progress(judge.version)
        self.size = own.finished if own and not labels_alone else None
        self.used = judge_sample(record.study, record.run, self.size) if self.size else None
        self._complete = bool(self.size) or (
            not labels_alone and judge.tally.tried >= record.run.items
        )

    def smaller(self, judges: Iterable[JudgeOnRun]) -> tuple[JudgeSample | None, list[JudgeOnRun]]:
        """The largest smaller sample that any of these judges has finished, and those that have.

        One with fewer items than there are labels would add more noise than it takes away.
        """
        found = ((judge, self.progress(judge.version)) for judge in judges if self._complete)
        sizes = [(judge, own.finished or 0) for judge, own in found if own]
        useful = (n for _, n in sizes if len(self.labelled) < n < (self.size or inf))
        if not (size := max(useful, default=None)):
            return None, []
        sample = judge_sample(self.record.study, self.record.run, size)
        return sample, [judge for judge, own in sizes if own == size]

    def on_trial(self, version: Version) -> bool:
        """Whether its verdicts can be used only on the labelled items."""
        if (own := self.progress(version)) is None:
            return is_trial(self.record.study, version, self.record.run)
        return not (self.size and (own.finished or 0) >= self.size)

    def verdicts(self, version: Version | None) -> pd.DataFrame:
        """Without those that would be counted unweighted, though they favour high stakes."""
        found = self.record.verdicts(version)
        if version is None or self.progress(version) is None or not self.on_trial(version):
            return found
        every_label = tried(self.record, version).issuperset(self.labelled)
        return found.loc[list(self.labelled) if every_label else []].reindex(found.index)
