"""One question on one run, read and checked: all that the engine needs but its random weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from trueup.core.combinations import Refused
from trueup.core.errors import InputError
from trueup.core.questions import fold
from trueup.validation.engine.rogan_gladen import Borrowed
from trueup.validation.table.agent_errors import wrong_if
from trueup.validation.table.columns import (
    EMPTY,
    Answers,
    Floats,
    Ints,
    Mask,
    at,
    column,
    empty_cells,
    listed,
    read_clusters,
    refuse_withheld,
)
from trueup.validation.table.costs import ItemCosts, read_prices
from trueup.validation.table.points import Points, read_points
from trueup.validation.table.random_check import check_random_among
from trueup.validation.table.sample import Sample
from trueup.validation.table.sample_columns import CLUSTER
from trueup.validation.table.spec import LabelledTable
from trueup.validation.table.trials import Trials, read_trials
from trueup.validation.table.versions import without_carried
from trueup.validation.table.weights import Design
from trueup.validation.table.whole_clusters import units_of


class SampledEvidence(NamedTuple):
    """Columns that are known only on a random sample and on the labelled items."""

    names: Sequence[str]
    expansion: Floats


@dataclass(frozen=True)
class Reading:
    frame: pd.DataFrame
    judge: str
    human: str | None
    answers: Answers
    untuned_judge: Answers | None  # the same, with the verdicts of a judge that saw no label
    evidence: list[str]
    prices: ItemCosts | None
    design: Design
    cluster: str | None
    clusters: Ints | None
    trial: bool  # only the sampled items were judged
    borrow: Borrowed | None
    # If the judge graded a random sample: how many of the run's items each one stands for.
    expansion: Floats | None = None
    sampled: SampledEvidence | None = None
    known_sample: Sample | None = None
    failing: Sequence[str] = ()
    points: Points | None = None
    trials: Trials | None = None

    @cached_property
    def wrong(self) -> Mask | None:
        """As `wrong_if`. None if nothing says which items the agent got wrong."""
        wrong = wrong_if(self.answers, self.failing, self.prices)
        if wrong is not None and self.failing and self.points and (self.points.given < 0).any():
            # A criterion with negative points names what the agent should not do.
            wrong = (wrong != (self.points.given < 0)) & self.answers.applies[:, None]
        return wrong

    @classmethod
    def of(
        cls, frame: pd.DataFrame, answers: Answers, design: Design, clusters: Ints | None
    ) -> "Reading":
        """Of a table that trueup made, whose columns are all evidence."""
        names = list(frame.columns)
        return cls(frame, "", None, answers, None, names, None, design, None, clusters, False, None)

    @property
    def independent_judge(self) -> Answers | None:
        """With verdicts that depend neither on the labels nor on which items were labelled."""
        return self.untuned_judge if self.trial or self.design.held_out else self.answers

    @property
    def sample(self) -> Sample:
        """That of the table. A reading that was made without one has only its design."""
        return self.known_sample or Sample.of(len(self.frame))


def read(table: LabelledTable, *, by: str | None = None, borrow: Borrowed | None = None) -> Reading:
    """`by` is a column of segments, on which random labels must look random too."""
    table = table if borrow is None else without_carried(table)
    frame, spec = table.frame, table.spec
    judge, human, matrix = spec.judge, spec.human, spec.costs
    sampling, trial = spec.sampling, spec.trial
    if judge is None:
        raise InputError("name the column of verdicts, with `judge` (--judge).")
    found, before = table.answers(), table.untuned_answers()
    names = [*spec.evidence, *([matrix.decision] if matrix and matrix.decision else [])]
    # The sign of a criterion's points says much about whether it is met.
    names += [name for name in listed(spec.points) if name not in names]
    for name in spec.evidence:
        if name == human:
            raise InputError(f"{name!r} holds the labels, so it cannot be evidence too. Drop it.")
        refuse_withheld(frame, name)
    prices = read_prices(frame, matrix, found) if matrix else None
    clusters = read_clusters(frame, spec.cluster)
    if borrow is not None:
        _check_borrowed(borrow, found)
        sampling = "hand-picked"  # the run's own labels play no part
    sample = table.sample
    design = sample.design(found.truth, sampling, (before or found).strata)
    if borrow is not None and len(design.rows):
        raise InputError("this run has sampled labels of its own, so drop `borrow` (--borrow).")
    if found.systems and (borrow or design.scheme == "by-truth"):
        raise Refused.SYSTEMS_WITH_KNOWN_ACCURACY.error()
    judged = sample.judged
    expansion = judged.weights(design.rows) if judged else None
    inside, within = np.ones(len(frame), bool), design
    if judged:  # a column need be known only in the judge's sample
        inside, within = judged.selected, replace(design, typical=design.typical * judged.inclusion)
    if design.scheme != "by-verdict":
        trial = trial or known_if_sampled((found.verdict == EMPTY) & inside, within)
    if trial and before is None and design.scheme == "by-verdict":
        raise InputError("labels chosen by verdict need a verdict on every item. Judge the rest.")
    known = [*([] if trial else [judge]), *names, *(matrix.columns if matrix else ())]
    known += [*listed(by), *listed(spec.earlier)]
    if judged:  # verdicts are filled in for every labelled item, and for few of the others
        known = judged.known_outside(frame, known)
    for among in design.declared_random():
        check_random_among(frame, found.truth != EMPTY, among, known, clusters)
    # The model would learn from such a column, and then find it empty on the items to predict.
    names = [n for n in names if not known_if_sampled(empty_cells(frame, n) & inside, within)]
    second = sample.evidence if spec.sampled_evidence else None
    units, points = None, None
    if clusters is not None and (spec.trials or spec.points is not None):
        units = units_of(design, clusters)
        if spec.points is not None:
            points = read_points(frame, spec.points, units, spec.sum_points)
    return Reading(
        frame,
        judge,
        human,
        found,
        before,
        names,
        prices,
        design,
        spec.cluster,
        clusters,
        trial,
        borrow,
        expansion,
        second and SampledEvidence(spec.sampled_evidence, second.weights()),
        sample,
        spec.failing,
        points=points,
        trials=read_trials(spec.trials, units),
    )


def shared_units(readings: Sequence[Reading], pair: str | Literal[True] | None) -> list[Ints]:
    """For each run, the unit that each item is resampled with, numbered in common."""
    first, frames = readings[0], [reading.frame for reading in readings]
    clusters = {reading.cluster for reading in readings}
    if clusters == {None, CLUSTER}:  # only some are pools in which an id recurs
        return _units_by_id(readings, pair)
    if len(clusters) > 1:
        raise InputError("figures taken together need the same `cluster`. Name one for all.")
    alike = pair is True and all(frame.index.equals(first.frame.index) for frame in frames)
    if alike and first.cluster:  # the same ids may be grouped otherwise in another run
        own = column(first.frame, first.cluster)
        alike = all(column(frame, first.cluster).equals(own) for frame in frames)
    if alike or all(frame is first.frame for frame in frames):
        units = np.arange(len(first.frame)) if first.clusters is None else first.clusters
        return [units] * len(frames)
    ends = np.cumsum([len(frame) for frame in frames])
    if (name := first.cluster or pair) is None:
        return list(np.split(np.arange(ends[-1]), ends[:-1]))
    ids = [frame.index.to_series() if name is True else column(frame, name) for frame in frames]
    for frame, own in zip(frames, ids, strict=True):
        if name is True and not own.is_unique:
            raise InputError("an id is repeated in a frame's index. Give each item its own.")
        if (empty := own.isna().to_numpy()).any():
            raise InputError(f"{at(frame, str(own.name), empty)}: empty. Give every item an id.")
    return list(np.split(pd.factorize(pd.concat([own.astype(str) for own in ids]))[0], ends[:-1]))


def _units_by_id(readings: Sequence[Reading], pair: str | Literal[True] | None) -> list[Ints]:
    ids = []
    for place, reading in enumerate(readings):
        frame, name = reading.frame, CLUSTER if CLUSTER in reading.frame.columns else pair
        if name is None:
            ids.append(pd.Series([f"\0{place} {row}" for row in range(len(frame))]))
        else:
            ids.append(frame.index.to_series() if name is True else column(frame, name))
    ends = np.cumsum([len(own) for own in ids])
    return list(np.split(pd.factorize(pd.concat([own.astype(str) for own in ids]))[0], ends[:-1]))


def known_if_sampled(empty: Mask, design: Design) -> bool:
    """Whether a column is filled in because items were sampled: then it is not evidence."""
    if design.runs:
        return any(known_if_sampled(empty[run.rows], run.design) for run in design.runs)
    if not empty.any() or design.scheme in ("all", "by-truth"):
        return False
    found = np.count_nonzero(empty[design.rows])
    if found == len(design.rows):
        return False
    known_elsewhere = np.count_nonzero(~empty) - (len(design.rows) - found)
    typical = design.typical[empty]
    expected = (1 / typical[typical > 0]).sum()  # at most the labels that chance would put there
    return bool(known_elsewhere <= design.not_reached or found < expected - 4 * np.sqrt(expected))


def _check_borrowed(borrow: Borrowed, answers: Answers) -> None:
    if answers.scores:
        raise Refused.SCORE_WITH_KNOWN_ACCURACY.error("`borrow` (--borrow)")
    if set(map(fold, borrow.positive)) != set(map(fold, answers.positives)):
        raise InputError("the borrowed result counts other answers as positive. Use the same ones.")
