"""The columns in which a table records its sample. No other code reads or writes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trueup.core.errors import InputError
from trueup.core.numbers import numbers
from trueup.core.records import PART_SHARES, SEEN
from trueup.validation.table.columns import (
    Floats,
    Ints,
    Mask,
    at,
    categories,
    column,
    empty_cells,
    factorized,
    flags,
)
from trueup.validation.table.rounds import Carried, Rounds

MOST_ROUNDS = 1000
_SELECTED, INCLUSION = "selected", "inclusion"
_ROUND, _ORDER, PART, _TUNED = "sample_round", "sample_order", "sample_part", "sample_tuned"
_RUN, CLUSTER = "sample_run", "sample_cluster"  # of a table that pools several runs
_SHARE, _UNSHOWN, _WEAR = "sample_share", "sample_unshown", "sample_wear"
JUDGED, _JUDGED_INCLUSION = "sample_judged", "sample_judged_inclusion"
_SECOND, _SECOND_INCLUSION = "sample_evidence", "sample_evidence_inclusion"
_RESTORE = "the row is in the sample, but this cell does not say how. Restore what `sample` wrote."


def allowed_gap(expected: float) -> float:
    """How far a round's size may be from the sum of its inclusions, if no row is missing."""
    return float(6 * np.sqrt(expected) + 3)


class JudgeSample(NamedTuple):
    """The random part of a run that the judge graded."""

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


@dataclass(frozen=True, eq=False)
class SampleColumns:
    frame: pd.DataFrame

    NAMES: ClassVar = (
        *(_SELECTED, INCLUSION, _ROUND, _ORDER, PART, _TUNED),
        *(_RUN, CLUSTER, _UNSHOWN, _WEAR, JUDGED, _JUDGED_INCLUSION, _SECOND, _SECOND_INCLUSION),
    )
    PATTERN: ClassVar = re.compile("|".join([*NAMES, rf"(?:{INCLUSION}|{_SHARE})_\d+"]))

    @property
    def several_rounds(self) -> bool:
        return f"{INCLUSION}_2" in self.frame.columns

    def runs(self) -> dict[str, Ints]:
        """The rows of each pooled run. Empty if the table is not a pool."""
        if _RUN not in self.frame.columns:
            return {}
        codes, names = factorized(column(self.frame, _RUN))
        if (empty := codes < 0).any():
            raise InputError(f"{at(self.frame, _RUN, empty)}: empty. Give every item a run.")
        return {str(name): np.flatnonzero(codes == code) for code, name in enumerate(names)}

    def of_run(self, rows: Ints) -> pd.DataFrame:
        """One run's sample columns, without those that only other runs fill."""
        names = [name for name in self.frame.columns if self.PATTERN.fullmatch(str(name))]
        return self.frame[names].iloc[rows].dropna(axis="columns", how="all")

    def recurring(self) -> str | None:
        """The column that clusters a pool's items, if an id recurs."""
        recurs = CLUSTER in self.frame.columns and not column(self.frame, CLUSTER).is_unique
        return CLUSTER if recurs else None

    def selected(self) -> Mask:
        return self._flags(_SELECTED)

    def judge_sample(self) -> JudgeSample | None:
        if _JUDGED_INCLUSION not in self.frame.columns:
            return None
        selected, inclusion = self._flags(JUDGED).copy(), self._chances(_JUDGED_INCLUSION)
        runs = tuple(self.runs().values())
        if not inclusion.any():
            return None
        for rows in runs or [slice(None)]:
            if not inclusion[rows].any():  # a pooled run that was graded whole
                selected[rows] = inclusion[rows] = True
            elif not (selected[rows].any() and inclusion[rows].all()):
                raise InputError(
                    f"the columns {JUDGED!r} and {_JUDGED_INCLUSION!r} do not describe a judge's "
                    "sample. If they are your own, rename them; else keep them as exported."
                )
        return JudgeSample(selected, inclusion, runs)

    def evidence_sample(self) -> JudgeSample | None:
        """The smaller part that further judges graded. It lies within the judge's own."""
        if _SECOND_INCLUSION not in self.frame.columns:
            return None
        return JudgeSample(self._flags(_SECOND), self._chances(_SECOND_INCLUSION))

    def with_evidence_sample(self, sample: JudgeSample) -> pd.DataFrame:
        return self.frame.assign(**{_SECOND: sample.selected, _SECOND_INCLUSION: sample.inclusion})

    def with_judge_sample(self, sample: JudgeSample) -> pd.DataFrame:
        return self.frame.assign(**{JUDGED: sample.selected, _JUDGED_INCLUSION: sample.inclusion})

    def without_judge_sample(self) -> pd.DataFrame:
        return self.frame.drop(columns=[JUDGED, _JUDGED_INCLUSION])

    def in_part(self, name: str) -> Mask:
        if PART not in self.frame.columns:
            return np.zeros(len(self.frame), bool)
        return categories(self.frame, PART).rows([name])

    def parts(self, answered: Mask) -> tuple[Mask, Mask, Mask]:
        """The labels of batches that the judge was tuned on, the test part, and the seen items.

        The judge may do too well on an item that its author saw before the batch was drawn, but
        that verdict does not depend on the draw. So the item is left out of the judge's accuracy,
        and keeps its weight.
        """
        tuned = self._flags(_TUNED) & answered
        if PART not in self.frame.columns and not tuned.any():
            return tuned, tuned, tuned
        parts = categories(self.frame, PART)
        seen = parts.rows([SEEN])
        if (bad := tuned & ~seen & ~parts.rows(PART_SHARES)).any():
            raise InputError(f"{at(self.frame, PART, bad)}: write train, dev, test or {SEEN}.")
        return tuned & ~seen, parts.rows(["test"]), seen

    def rounds(self, answered: Mask) -> Rounds | None:
        """The recorded rounds, or None if the table was never sampled."""
        frame = self.frame
        if len(self.runs()) > 1:
            raise InputError("the table pools several runs. Sample each run, and then pool them.")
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
        return Rounds(number, order, chances, carried)

    def wear(self) -> Floats:
        """For each label that was carried from another run, how worn it is. NaN in other rows."""
        return self._optional(_WEAR)

    def seen_before_run(self) -> Mask:
        """The labels that were seen before this version was made, or that are worn out."""
        return np.asarray(self._optional(_UNSHOWN) == 0)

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
        return Carried(shares, np.where(selected, unshown, 1), self.wear())

    def _optional(self, name: str) -> Floats:
        frame = self.frame
        return numbers(column(frame, name)) if name in frame else np.full(len(frame), np.nan)

    def rounds_to_extend(self, answered: Mask) -> Rounds:
        """The rounds that a new one follows. A user's column of the same name is not replaced."""
        rounds = self.rounds(answered)
        fix = "If the column is your own, rename it; else keep every column that `sample` wrote."
        if rounds is not None and not rounds.number.any():
            raise InputError(f"the table has a column 'inclusion', but no row is `selected`. {fix}")
        if rounds is None and self.selected().any():
            raise InputError(f"the table has a column 'selected', but no `inclusion`. {fix}")
        return rounds or Rounds.none(len(self.frame))

    def last_round(self) -> tuple[Ints, Floats]:
        """Its rows in the order to label them, and every row's inclusion (NaN if not eligible)."""
        rounds = self.rounds(np.zeros(len(self.frame), bool))
        assert rounds is not None and rounds.order is not None
        rows, chances = np.flatnonzero(rounds.number == len(rounds.inclusion)), rounds.inclusion[-1]
        return rows[np.argsort(rounds.order[rows])], np.where(chances > 0, chances, np.nan)

    def with_rounds(self, rounds: Rounds) -> pd.DataFrame:
        if not rounds.inclusion:
            return self.frame
        chances = [np.where(each > 0, each, np.nan) for each in rounds.inclusion]
        number, latest = rounds.number.astype(np.int32), chances[-1].copy()
        order = np.where(number > 0, 1 if rounds.order is None else rounds.order, 0)
        for r, each in enumerate(chances, 1):
            np.copyto(latest, each, where=number == r)
        by_round: dict[str, Floats] = {
            f"{INCLUSION}_{r}": each for r, each in enumerate(chances, 1)
        }
        if carried := rounds.carried:
            by_round |= {f"{_SHARE}_{r}": each for r, each in enumerate(carried.share, 1)}
            by_round[_UNSHOWN] = np.where(number > 0, carried.unshown, np.nan)
            by_round[_WEAR] = carried.wear
        columns: dict[str, Any] = {
            _SELECTED: number > 0,
            INCLUSION: latest,
            _ROUND: pd.arrays.IntegerArray(number, number == 0),
            _ORDER: pd.arrays.IntegerArray(order.astype(np.int32), number == 0),
            **by_round,
        }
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

    def with_parts(self, part: pd.Series, tuned: Mask) -> pd.DataFrame:
        return self.frame.assign(sample_part=part, sample_tuned=tuned)

    def without_tuned(self) -> pd.DataFrame:
        return self.frame.drop(columns=_TUNED)

    def with_seen_in(self, other: "SampleColumns") -> pd.DataFrame:
        """The table, with the labels that `other`'s judge was tuned on marked as seen too."""
        part = self.frame[PART].mask(other.in_part(SEEN), SEEN)
        for own in (self, other):
            part = part.mask(own._flags(_TUNED) & own.frame[PART].isin(["train", "dev"]), "dev")
        return self.with_parts(part, self._flags(_TUNED) | other._flags(_TUNED))

    def _flags(self, name: str) -> Mask:
        frame = self.frame
        return flags(frame, name) if name in frame.columns else np.zeros(len(frame), bool)

    def _chances(self, name: str) -> Floats:
        chances = numbers(column(self.frame, name))
        if (bad := (chances < 0) | (chances > 1 + 1e-9)).any():
            where = at(self.frame, name, bad)
            raise InputError(f"{where}: an inclusion is a probability, from 0 to 1.")
        return np.fmax(chances, 0)
