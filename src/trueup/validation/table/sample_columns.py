"""The columns in which a user's frame, or an export, records its sample."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trueup.core.errors import InputError, naming
from trueup.core.numbers import numbers
from trueup.core.records import PART_SHARES, SEEN
from trueup.validation.table.columns import (
    Floats,
    Ints,
    Mask,
    at,
    categories,
    column,
    factorized,
    flags,
)
from trueup.validation.table.rounds import Carried, Rounds
from trueup.validation.table.sample import JudgeSample, Sample
from trueup.validation.table.weights import Tuning

MOST_ROUNDS = 1000
_SELECTED, INCLUSION = "selected", "inclusion"
_ROUND, _ORDER, PART, _TUNED = "sample_round", "sample_order", "sample_part", "sample_tuned"
_RUN, CLUSTER = "sample_run", "sample_cluster"  # of a table that pools several runs
_SHARE, _UNSHOWN, _WEAR = "sample_share", "sample_unshown", "sample_wear"
EARLY = "sample_early"
JUDGED, _JUDGED_INCLUSION = "sample_judged", "sample_judged_inclusion"
_RESTORE = "the row is in the sample, but this cell does not say how. Restore what `sample` wrote."


def allowed_gap(expected: float) -> float:
    """How far a round's size may be from the sum of its inclusions, if no row is missing."""
    return float(6 * np.sqrt(expected) + 3)


@dataclass(frozen=True, eq=False)
class SampleColumns:
    frame: pd.DataFrame

    NAMES: ClassVar = (
        *(_SELECTED, INCLUSION, _ROUND, _ORDER, PART, _TUNED),
        *(_RUN, CLUSTER, _UNSHOWN, _WEAR, EARLY, JUDGED, _JUDGED_INCLUSION),
    )
    PATTERN: ClassVar = re.compile("|".join([*NAMES, rf"(?:{INCLUSION}|{_SHARE})_\d+"]))

    @property
    def several_rounds(self) -> bool:
        return f"{INCLUSION}_2" in self.frame.columns

    def read(self, answered: Mask) -> Sample:
        """The sample that the columns record. `answered` marks the rows with a label."""
        frame = self.frame
        if len(runs := self.runs()) < 2:
            return Sample(self._tuning(answered), self._rounds(answered), self._judge_sample())
        names, samples = [n for n in frame.columns if self.PATTERN.fullmatch(str(n))], {}
        for name, rows in runs.items():
            own = frame[names].iloc[rows].dropna(axis="columns", how="all")  # other runs fill those
            with naming(f"run {name!r}"):
                samples[name] = SampleColumns(own).read(answered[rows])
        return Sample.stack(samples, list(runs.values()))

    def _tuning(self, answered: Mask) -> Tuning:
        tuned = self._flags(_TUNED) & answered
        if PART not in self.frame.columns and not tuned.any():
            return Tuning(tuned, tuned, tuned)
        parts = categories(self.frame, PART)
        if (bad := tuned & ~parts.rows([SEEN, *PART_SHARES])).any():
            raise InputError(f"{at(self.frame, PART, bad)}: write train, dev, test or {SEEN}.")
        return Tuning(tuned, parts.rows(["test"]), parts.rows([SEEN]))

    def runs(self) -> dict[str, Ints]:
        """The rows of each pooled run. Empty if the table is not a pool."""
        if _RUN not in self.frame.columns:
            return {}
        codes, names = factorized(column(self.frame, _RUN))
        if (empty := codes < 0).any():
            raise InputError(f"{at(self.frame, _RUN, empty)}: empty. Give every item a run.")
        return {str(name): np.flatnonzero(codes == code) for code, name in enumerate(names)}

    @property
    def has_carried(self) -> bool:
        return not np.isnan(self._optional(_WEAR)).all()

    def recurring(self) -> str | None:
        """The column that clusters a pool's items, if an id recurs."""
        recurs = CLUSTER in self.frame.columns and not column(self.frame, CLUSTER).is_unique
        return CLUSTER if recurs else None

    def selected(self) -> Mask:
        return self._flags(_SELECTED)

    def _judge_sample(self) -> JudgeSample | None:
        if _JUDGED_INCLUSION not in self.frame.columns:
            return None
        selected, inclusion = self._flags(JUDGED), self._chances(_JUDGED_INCLUSION)
        if inclusion.any() and not (selected.any() and inclusion.all()):
            raise InputError(
                f"the columns {JUDGED!r} and {_JUDGED_INCLUSION!r} do not describe a judge's "
                "sample. If they are your own, rename them; else keep them as exported."
            )
        return JudgeSample(selected, inclusion) if inclusion.any() else None

    def with_judge_sample(self, sample: JudgeSample) -> pd.DataFrame:
        return self.frame.assign(**{JUDGED: sample.selected, _JUDGED_INCLUSION: sample.inclusion})

    def _rounds(self, answered: Mask) -> Rounds | None:
        """The recorded rounds, or None if the table was never sampled."""
        frame = self.frame
        if INCLUSION not in frame.columns or not (inclusion := self._chances(INCLUSION)).any():
            return None
        selected = self.selected() if _SELECTED in frame.columns else answered
        number: Ints = selected.astype(np.intp)
        if _ROUND in frame.columns:
            given = np.where(selected, numbers(column(frame, _ROUND)), 0)
            if (bad := selected & ~((given >= 1) & (given <= MOST_ROUNDS))).any():
                raise InputError(f"{at(frame, _ROUND, bad)}: {_RESTORE}")
            number = given.astype(np.intp)
        last = max(int(number.max()), 1)
        several = last > 1 or self.several_rounds
        names = [f"{INCLUSION}_{r}" for r in range(1, last + 1)] if several else [INCLUSION]
        for name in names:
            if name not in frame.columns:
                raise InputError(f"the sample has several rounds, but no column {name!r}. Keep it.")
        chances = [self._chances(name) for name in names] if several else [inclusion]
        carried = self._carried(last, selected)
        for r, (name, chance) in enumerate(zip(names, chances, strict=True), 1):
            own = number == r
            if (bad := own & (chance == 0)).any():
                raise InputError(f"{at(frame, name, bad)}: {_RESTORE}")
            expected, drawn = chance.sum(), int(own.sum())
            if carried and (carried.unshown[own] < 1).any():
                continue  # the items that changed since may have been chosen for their labels
            # If no row is left over, the last round had no choice.
            cut = r == last and selected.all() and expected < drawn - 0.5 and not carried
            if answered.any() and (cut or abs(drawn - expected) > allowed_gap(expected)):
                raise InputError(
                    f"column {name!r} adds up to a sample of {expected:,.0f}, but {drawn:,} rows "
                    "are in it. Pass the whole table as `sample` wrote it: every row, labelled or "
                    "not, and the `selected` column."
                )
        order = None
        if _ORDER in frame.columns:
            order = numbers(column(frame, _ORDER))
            if (bad := selected & np.isnan(order)).any():
                raise InputError(f"{at(frame, _ORDER, bad)}: {_RESTORE}")
        return Rounds(number, order, chances, carried, self._flags(EARLY))

    def _carried(self, rounds: int, selected: Mask) -> Carried | None:
        frame, names = self.frame, [_UNSHOWN, *(f"{_SHARE}_{r + 1}" for r in range(rounds))]
        if not any(name in frame.columns for name in (*names, _WEAR)):
            return None
        for name in names:
            if name not in frame.columns:
                raise InputError(f"the sample serves two versions, but lacks {name!r}. Keep it.")
        unshown, *shares = map(self._optional, names)
        if (bad := selected & ~((unshown >= 0) & (unshown <= 1))).any():
            raise InputError(f"{at(frame, _UNSHOWN, bad)}: {_RESTORE}")
        shares = [np.fmax(share, 0) for share in shares]
        return Carried(shares, np.where(selected, unshown, 1), self._optional(_WEAR))

    def _optional(self, name: str) -> Floats:
        frame = self.frame
        return numbers(column(frame, name)) if name in frame else np.full(len(frame), np.nan)

    def to_extend(self, answered: Mask) -> Sample:
        """The sample that a new round follows. A user's column of the same name is not replaced."""
        sample = self.read(answered)
        fix = "If the column is your own, rename it; else keep every column that `sample` wrote."
        if not sample.selected.any() and sample.rounds:
            raise InputError(f"the table has a column 'inclusion', but no row is `selected`. {fix}")
        if not sample.rounds and self.selected().any():
            raise InputError(f"the table has a column 'selected', but no `inclusion`. {fix}")
        return sample

    def with_rounds(self, rounds: Rounds) -> pd.DataFrame:
        if not rounds.inclusion:
            return self.frame
        chances = [np.where(each > 0, each, np.nan) for each in rounds.inclusion]
        number = rounds.number.astype(np.int32)
        order = np.where(number > 0, 1 if rounds.order is None else rounds.order, 0)
        by_round: dict[str, Floats] = {
            f"{INCLUSION}_{r}": each for r, each in enumerate(chances, 1)
        }
        if carried := rounds.carried:
            by_round |= {f"{_SHARE}_{r}": each for r, each in enumerate(carried.share, 1)}
            by_round[_UNSHOWN] = np.where(number > 0, carried.unshown, np.nan)
            by_round[_WEAR] = carried.wear
        columns: dict[str, Any] = {
            _SELECTED: number > 0,
            INCLUSION: rounds.latest_inclusion,
            _ROUND: pd.arrays.IntegerArray(number, number == 0),
            _ORDER: pd.arrays.IntegerArray(order.astype(np.int32), number == 0),
            **by_round,
        }
        if rounds.early is not None and rounds.early.any():
            columns[EARLY] = rounds.early
        frame = self.frame.assign(**{n: columns.pop(n) for n in list(columns) if n in self.frame})
        # Added together: pandas is slow to add over 100 columns one by one, and warns of it.
        new = pd.DataFrame(columns, frame.index)
        new.attrs, new.columns.name = frame.attrs, frame.columns.name
        return pd.concat([frame, new], axis="columns")

    def with_runs(self, names: "pd.Categorical[str]") -> pd.DataFrame:
        return self.frame.assign(**{_RUN: names})

    def with_clusters(self, names: NDArray[Any]) -> pd.DataFrame:
        return self.frame.assign(**{CLUSTER: names})

    def with_inclusion(self, chances: Floats) -> pd.DataFrame:
        return self.frame.assign(**{INCLUSION: chances})

    def _flags(self, name: str) -> Mask:
        frame = self.frame
        return flags(frame, name) if name in frame.columns else np.zeros(len(frame), bool)

    def _chances(self, name: str) -> Floats:
        chances = numbers(column(self.frame, name))
        if (bad := (chances < 0) | (chances > 1 + 1e-9)).any():
            where = at(self.frame, name, bad)
            raise InputError(f"{where}: an inclusion is a probability, from 0 to 1.")
        return np.fmax(chances, 0)
