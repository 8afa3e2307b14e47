"""The random part of a run that `judge --sample` had a judge grade.

Only its size is stored. Its items follow from the run's ids and stakes, so if those change, it is
a sample of the run as it is now, which the judge may have yet to finish.
"""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import pandas as pd

from trueup.data.store.items import Run
from trueup.data.store.verdicts import Version
from trueup.study.state.judges import JudgeOnRun, judges_on
from trueup.study.state.known_values import with_known_values
from trueup.study.state.leakage import is_trial
from trueup.study.state.lineage import remembered
from trueup.study.state.record import QuestionRecord, RunRecord
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.sampling.judge_sample import draw_judge_sample, sizes_by_stakes
from trueup.validation.table.columns import Floats
from trueup.validation.table.sample_columns import JudgeSample
from trueup.validation.table.spec import LabelledTable, TableSpec

EVENT = "judge-sample"
# Another judge's sample is used for its evidence only from this size, and this many items a label.
# A smaller one would add more noise than its verdicts take away.
LEAST, PER_LABEL = 1000, 10


class Progress(NamedTuple):
    """How far a judge is with the samples that it was asked to grade."""

    asked: int  # the size of the largest
    finished: int | None  # of the largest that it has graded, with every item that has a label

    @property
    def command(self) -> str:
        return f"judge --sample {self.asked}"


def record_sample(study: Workspace, run: Run, fingerprint: str, size: int) -> None:
    if size not in sizes_asked(study, run, fingerprint):
        study.store.db.record(EVENT, run=run.name, judge=fingerprint, size=size)


def sizes_asked(study: Workspace, run: Run, fingerprint: str | None = None) -> list[int]:
    """Of that judge, or of any. The largest comes first."""
    names = {each.name for each in runs_in(run)}
    details = (event.detail for event in study.store.db.events(EVENT))
    own = (
        each for each in details if each["run"] in names and fingerprint in (None, each["judge"])
    )
    return sorted({each["size"] for each in own}, reverse=True)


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
    return draw_judge_sample(*item_sizes(study, run), size)


def to_grade(record: QuestionRecord, size: int) -> list[int]:
    """The sample, and the items that have a label or are to get one, wherever they were drawn."""
    drawn = [item for batch in record.items.rounds for item in batch.members]
    return sorted({*_members(record, size), *record.truths, *drawn})


def _members(record: QuestionRecord, size: int) -> list[int]:
    return list(record.items.keys[judge_sample(record.study, record.run, size).selected].tolist())


def tried(record: QuestionRecord, version: Version | None) -> set[int]:
    return {row[0] for row in record.verdict_columns(version, "cause")}


def progress(
    record: QuestionRecord, version: Version | None, labelled: Collection[int]
) -> Progress | None:
    """None unless the judge was asked for a sample, and has not graded all of the run."""
    if record.members:
        return None
    asked = sizes_asked(record.study, record.run, version.fingerprint) if version else []
    if not asked or record.tally(version).tried >= record.run.items:
        return None
    done = tried(record, version)
    finished = (size for size in asked if done.issuperset([*_members(record, size), *labelled]))
    return Progress(asked[0], next(finished, None))


class SamplesInUse:
    """The sample that one analysis rests on, and which judges' verdicts it can therefore use."""

    def __init__(
        self, record: QuestionRecord, judge: JudgeOnRun, labelled: Collection[int], weighted: bool
    ) -> None:
        self.record, self.labelled = record, labelled
        self.progress = cache(lambda version: progress(record, version, labelled))
        self.size = self._size(judge) if weighted else None
        self.used = judge_sample(record.study, record.run, self.size) if self.size else None

    def _size(self, judge: JudgeOnRun) -> int | None:
        """The judge's own sample, or a smaller one that another judge has graded too."""
        own = self.progress(judge.version)
        if not (own.finished if own else judge.tally.tried >= self.record.run.items):
            return None
        least = max(LEAST, PER_LABEL * len(self.labelled))
        others = filter(None, (self.progress(j.version) for j in judges_on(self.record).values()))
        sizes = [each.finished for each in others if (each.finished or 0) >= least]
        return min(filter(None, [*sizes, own and own.finished]), default=None)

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
