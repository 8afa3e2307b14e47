"""A table, and what its columns mean. Every analysis starts from one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from trueup.core.combinations import Refused
from trueup.core.costs import Costs
from trueup.core.errors import InputError
from trueup.core.options import build
from trueup.core.scales import Scale
from trueup.validation.table.answers import read_answers
from trueup.validation.table.checks import checks_of
from trueup.validation.table.columns import (
    EMPTY,
    Answers,
    Ints,
    Mask,
    column_name,
    listed,
    with_named_columns,
)
from trueup.validation.table.costs import parse_costs, truths
from trueup.validation.table.random_check import check_random_among
from trueup.validation.table.sample import Sample
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.scores import read_scores
from trueup.validation.table.systems import read_sides, read_systems
from trueup.validation.table.trials import TrialsLike, checked_trials
from trueup.validation.table.weights import IMPORTED, check_sampling


@dataclass(frozen=True)
class TableSpec:
    """One question's columns and settings. The fields are the keywords of `trueup.validate`."""

    judge: str | None = None
    human: str | None = None
    evidence: Sequence[str] = ()
    costs: Costs | None = None
    positive: object = None
    answers: Sequence[object] | None = None
    sampling: str | None = None
    cluster: str | None = None
    earlier: str | None = None
    trial: bool = False
    scale: Sequence[float] | None = None
    points: str | None = None
    sum_points: bool = False
    trials: TrialsLike = None
    systems: Sequence[str] = ()
    sides: Sequence[str] = ()  # not a keyword: the answer that chooses each of `systems`
    slips: float | None = None
    # Not a keyword: evidence that is known only on `Sample.evidence` and the labels.
    sampled_evidence: Sequence[str] = ()
    failing: Sequence[str] = ()  # not a keyword: the true answers that mean the agent erred

    def __post_init__(self) -> None:
        object.__setattr__(self, "evidence", tuple(map(column_name, listed(self.evidence))))
        for field in ("judge", "human", "cluster", "earlier", "points"):
            object.__setattr__(self, field, column_name(getattr(self, field)))
        object.__setattr__(self, "trials", checked_trials(self.trials))
        if self.points is not None and self.trials:
            raise Refused.POINTS_WITH_TRIALS.error()
        if self.points is not None and self.cluster is None:
            raise InputError(
                "`points` needs each criterion's task. Name its column with `cluster`."
            )
        if self.sum_points and self.points is None:
            raise InputError("`sum_points` (--sum-points) needs `points`. Name their column.")
        object.__setattr__(self, "systems", tuple(map(column_name, listed(self.systems))))
        if self.systems and not len(self.systems) == len(set(self.systems)) == 2:
            raise InputError("`systems` (--systems) takes two columns, one for each side.")
        if self.scale is not None:
            object.__setattr__(self, "scale", Scale.of(self.scale))
            for field in ("positive", "answers", "costs", "systems"):
                if listed(getattr(self, field)):
                    raise Refused.SCORE_WITH_ANSWERS.error(f"`{field}`")
            if self.sampling == "by-truth":
                raise Refused.SCORE_WITH_KNOWN_ACCURACY.error("by-truth sampling")

    @classmethod
    def of(cls, given: Mapping[str, Any], **changes: Any) -> Self:
        """From a public function's keywords."""
        return build(cls, given, costs=parse_costs(given.get("costs")), **changes)

    def columns(self) -> list[str]:
        """The columns that a table must have. Those of `SampleColumns` are optional."""
        named = [self.judge, self.human, *self.evidence, self.cluster, self.earlier]
        return list(dict.fromkeys(filter(None, [*named, *self.systems, *self.stakes])))

    @property
    def stakes(self) -> list[str]:
        """The columns that say how much an item's truth counts."""
        return [*(self.costs.columns if self.costs else ()), *listed(self.points)]


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """One row an item, labelled or not."""

    frame: pd.DataFrame
    spec: TableSpec
    known_sample: Sample | None = None  # None for a user's frame, whose columns record it

    def __post_init__(self) -> None:
        object.__setattr__(self, "frame", with_named_columns(self.frame))
        assert not self.known_sample or self.known_sample.size == len(self.frame), "use `take`"
        if self.spec.cluster is None and (cluster := SampleColumns(self.frame).recurring()):
            object.__setattr__(self, "spec", replace(self.spec, cluster=cluster))

    @cached_property
    def sample(self) -> Sample:
        """Which items were chosen, and with what chance."""
        known = self.known_sample  # which needs no answers, and those may not be readable yet
        return self.read_sample(np.zeros(0, bool) if known else self.answers().truth != EMPTY)

    def read_sample(self, answered: Mask) -> Sample:
        """For a caller that reads the labels itself. `answered` marks the rows with one."""
        found = self.known_sample or SampleColumns(self.frame).read(answered)
        checks = found.checks or checks_of(self.frame, self.spec.human, self.spec.slips)
        return found if checks is found.checks else replace(found, checks=checks)

    def with_sample(self, **changes: Any) -> Self:
        return replace(self, known_sample=replace(self.sample, **changes))

    def with_frame(self, frame: pd.DataFrame) -> Self:
        """With other columns for the same rows."""
        return replace(self, frame=frame)

    def take(self, rows: Ints) -> Self:
        sample = self.known_sample and self.known_sample.take(rows)
        return replace(self, frame=self.frame.iloc[rows], known_sample=sample)

    def by_labels_alone(self) -> Self:
        """Without the judge's sample, if it has one: only the labelled items' verdicts count."""
        if (judged := self.sample.judged) is None:
            return self
        evidence = judged.known_outside(self.frame, self.spec.evidence)
        return self.with_sample(judged=None).with_spec(evidence=evidence, earlier=None, trial=True)

    def with_spec(self, **changes: object) -> Self:
        return replace(self, spec=replace(self.spec, **changes))  # type: ignore[arg-type]

    def answers(self) -> Answers:
        """The verdicts and labels. Without a judge, every item is unjudged."""
        return self._answers

    def untuned_answers(self) -> Answers | None:
        """The same answers and labels, with the verdicts of the judge that saw no label."""
        if (judge := self.spec.earlier) is None:
            return None
        own = self.answers()
        named = {} if own.scores else {"positive": own.positives, "answers": own.names}
        return self.with_spec(judge=judge, costs=None, **named).answers()

    def with_imported(self, so_far: Sample, clusters: Ints | None = None) -> Sample:
        """With one more round, if `sampling` says that the other labels were drawn at random."""
        spec, sampling = self.spec, self.spec.sampling
        check_sampling(sampling)
        if sampling not in IMPORTED:
            return so_far
        answers = self.answers()
        labelled = answers.truth != EMPTY
        if sampling == "by-verdict":
            return so_far.with_imported(labelled, answers.strata)
        names = filter(None, [spec.judge, *spec.evidence])
        check_random_among(self.frame, labelled, ~so_far.selected, names, clusters)
        return so_far.with_imported(labelled)

    @cached_property
    def _answers(self) -> Answers:
        spec = self.spec
        if spec.scale is not None:
            scale = Scale.of(spec.scale)
            return read_scores(self.frame, judge=spec.judge, human=spec.human, scale=scale)
        sides = spec.sides
        if spec.systems and not sides:
            votes = [*filter(None, [spec.judge, spec.human])]
            sides = read_sides(self.frame, spec.systems, votes, listed(spec.answers))
        found = read_answers(
            self.frame,
            judge=spec.judge,
            human=spec.human,
            positive=listed(spec.positive) or sides[:1],
            answers=spec.answers,
            priced=truths(spec.costs),
        )
        if not spec.systems:
            return found
        return replace(found, systems=read_systems(self.frame, spec.systems, sides, found.names))
