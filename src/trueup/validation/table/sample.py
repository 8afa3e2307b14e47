"""Which of a table's items were chosen, and with what chance.

A sample has phases, each drawn within the one before: the items that the judge graded, those that
further judges graded, the rounds that people label, and the labels that get a second opinion.
Frames and studies supply these facts.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, naming
from trueup.validation.table.carried import History, Identities, apart, joined
from trueup.validation.table.checks import Checks
from trueup.validation.table.columns import Floats, Ints, Mask, empty_cells
from trueup.validation.table.rounds import Rounds
from trueup.validation.table.weights import (
    Design,
    PooledRun,
    Tuning,
    check_sampling,
    pooled_design,
    refuse_by_truth,
    run_design,
)


class JudgeSample(NamedTuple):
    """The random part of a run that a judge graded."""

    selected: Mask
    inclusion: Floats  # of every item
    runs: tuple[Ints, ...] = ()  # the rows of each pooled run

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.selected))

    def weights(self, labelled: Ints | None = None) -> Floats:
        """How many of the run's items each one stands for. They add up to each run's size.

        A labelled item outside the sample stands for none, but its label keeps its own weight.
        The engine divides one by the other, so such an item gets a tiny weight in place of 0.
        """
        weights = self.selected / self.inclusion
        if labelled is not None:
            weights[labelled] = np.maximum(weights[labelled], 1e-12)
        for rows in self.runs or [slice(None)]:
            weights[rows] /= weights[rows].mean()
        return np.asarray(weights)

    def known_outside(self, frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
        """The columns with no gap outside the sample. Others may be filled because of a label."""
        return [name for name in names if not empty_cells(frame, name)[~self.selected].any()]


class RunSample(NamedTuple):
    name: str
    rows: Ints  # in the pool
    rounds: Rounds | None  # over those rows


@dataclass(frozen=True, eq=False)
class Sample:
    """Every array has a value for each of the table's rows."""

    tuning: Tuning
    rounds: Rounds | None = None  # None if no label was drawn, and for a pool
    judged: JudgeSample | None = None  # None if the judge was to grade every item
    evidence: JudgeSample | None = None  # the smaller part that further judges graded
    identity: Identities | None = None  # equal in two versions if the item is unchanged
    runs: tuple[RunSample, ...] = ()  # of a pool
    unrelated: bool = False  # labels were to be carried to it, but the two runs' answers differ
    checks: Checks | None = None  # None if every label is taken as settled

    @classmethod
    def of(cls, size: int, rounds: Rounds | None = None) -> "Sample":
        """Of a run on whose labels no judge was tuned."""
        return cls(Tuning(*np.zeros((3, size), bool)), rounds)

    @classmethod
    def stack(cls, runs: Mapping[str, "Sample"], rows: Sequence[Ints] = ()) -> "Sample":
        """A pool, in which each run keeps its own rounds. By default its `rows` are in order."""
        samples = list(runs.values())
        ends = np.cumsum([each.size for each in samples])
        rows = rows or np.split(np.arange(ends[-1]), ends[:-1])
        if len(samples) == 1:
            return samples[0]

        def phase(parts: list[JudgeSample | None]) -> JudgeSample:
            whole = (JudgeSample(np.ones(len(own), bool), np.ones(len(own))) for own in rows)
            found = [(part or every)[:2] for part, every in zip(parts, whole, strict=True)]
            selected, inclusion = (_placed(each, rows) for each in zip(*found, strict=True))
            return JudgeSample(selected, inclusion, tuple(rows))

        tunings = zip(*(each.tuning for each in samples), strict=True)
        pool = cls(
            Tuning(*(_placed(each, rows) for each in tunings)),
            runs=tuple(map(RunSample, runs, rows, (each.rounds for each in samples))),
        )
        # A run that skips a phase keeps all the items of the phase before.
        if any(each.judged for each in samples):
            pool = replace(pool, judged=phase([each.judged for each in samples]))
        if any(each.evidence for each in samples):
            pool = replace(pool, evidence=phase([each.evidence or each.judged for each in samples]))
        if any(each.checks for each in samples):
            checks = zip(
                *(each.checks or Checks.none(each.size, 0) for each in samples), strict=True
            )
            pool = replace(pool, checks=Checks(*(_placed(each, rows) for each in checks)))
        return pool

    def take(self, rows: Ints) -> "Sample":
        """Of one run, without its other rows."""
        judged, evidence = (
            each and JudgeSample(each.selected[rows], each.inclusion[rows])
            for each in (self.judged, self.evidence)
        )
        return Sample(
            self.tuning.take(rows),
            self._own_rounds and self._own_rounds.take(rows),
            judged,
            evidence,
            None if self.identity is None else self.identity[rows],
            checks=self.checks and self.checks.take(rows),
        )

    def held_out(self, history: Sequence[History | None]) -> "Sample":
        """As a later version may use it. `history` has, for each round, what happened since."""
        before = apart(self.drawn)
        after = [each.carried_to(None, past) for each, past in zip(before, history, strict=True)]
        if all(np.array_equal(a.unshown, b.unshown) for a, b in zip(before, after, strict=True)):
            return self
        return replace(self, rounds=joined(self.size, after))

    def carried_to(self, new: "Sample", twin: Ints, history: Sequence[History | None]) -> "Sample":
        """`new` with these rounds too. `twin` gives each of its items a row here, or -1.

        A round with no `history` was drawn after both versions were made, and does not carry.
        """
        pairs = zip(apart(self.drawn), history, strict=True)
        brought = [each.carried_to(twin, past) for each, past in pairs if past]
        if not any(len(each.rows) for each in brought):
            return new
        return replace(new, rounds=joined(new.size, [*apart(new.drawn), *brought]))

    def with_imported(self, labelled: Mask, strata: Ints | None = None) -> "Sample":
        """With a round for the labels that were drawn elsewhere, at random within `strata`."""
        rounds = self.drawn.add_imported(labelled, strata)
        return replace(self, rounds=rounds if rounds.inclusion else None)

    def design(self, truth: Ints, sampling: str | None, verdict: Ints | None = None) -> Design:
        """Each label's weight. `truth` and `verdict` are codes; only by-verdict needs `verdict`.

        In a pool each run is a stratum with its own design.
        """
        check_sampling(sampling)
        if not self.runs:
            return run_design(self.rounds, self.tuning, truth, sampling, verdict)
        parts = []
        for name, rows, rounds in self.runs:
            with naming(f"run {name!r}"):
                verdicts = None if verdict is None else verdict[rows]
                own = run_design(rounds, self.tuning.take(rows), truth[rows], sampling, verdicts)
            refuse_by_truth(name, own.scheme)
            parts.append(PooledRun(name, rows, own))
        return pooled_design(parts)

    @property
    def size(self) -> int:
        return len(self.tuning.seen)

    @property
    def drawn(self) -> Rounds:
        """The rounds of one run, which a further round adds to."""
        return self._own_rounds or Rounds.none(self.size)

    @property
    def selected(self) -> Mask:
        return self.drawn.number > 0

    @property
    def inclusion(self) -> Floats:
        """Each item's, in the round that drew it or else in the last. NaN if it had none."""
        return self._by_item("latest_inclusion")

    @property
    def wear(self) -> Floats:
        """For each label that was carried from another run, how worn it is. NaN in other rows."""
        return self._by_item("wear")

    @property
    def seen_before_run(self) -> Mask:
        """The labels that were seen before this version was made, or that are worn out."""
        return np.asarray(self._by_item("unshown") == 0)

    @property
    def _own_rounds(self) -> Rounds | None:
        if self.runs:
            raise InputError("the table pools several runs. Sample each run, and then pool them.")
        return self.rounds

    def _by_item(self, name: str) -> Floats:
        found = np.full(self.size, np.nan)
        for _, rows, rounds in self.runs or [("", slice(None), self.rounds)]:
            if rounds:
                found[rows] = getattr(rounds, name)
        return found


def _placed(parts: Sequence[Any], rows: Sequence[Ints]) -> Any:
    """The runs' values, each at its row of the pool."""
    values = np.concatenate(parts)
    found = np.empty_like(values)
    found[np.concatenate(rows)] = values
    return found
