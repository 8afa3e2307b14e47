"""What `history` returns."""

from dataclasses import dataclass
from typing import Literal

from trueup.core.results import Estimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.compare.drift import Shift
from trueup.validation.compare.fields import Corrected, Measured
from trueup.validation.validate.results import UNKNOWN


@dataclass(frozen=True, kw_only=True)
class Row(Measured):
    """The figures of a run or window. One that is not known is None, or has a NaN value.

    Attributes:
        labels: the items that have a label that counts.
        carried: of `labels`: given in another run.
        not_sampled: items that no sample covers, such as those added after it was drawn.
        note: why a figure could not be made, as when an old run lacks a column.
    """

    labels: int = 0
    carried: int = 0
    not_sampled: int = 0
    raw_rate: Estimate = UNKNOWN
    rate: Estimate = UNKNOWN
    tpr: Estimate = UNKNOWN
    tnr: Estimate = UNKNOWN
    note: str = ""


@dataclass(frozen=True)
class Entry(Row):
    """One run under one version of a judge.

    Attributes:
        added: when; empty outside a study.
        fingerprint: empty if no judge has graded the run, or outside a study.
        judged: the items that have a verdict.
        default: the version that `trueup report` uses for this run today.
        consistency: how often a repeat gives the same verdict.
        drift: of TPR and TNR, or of a score's bias and mean error.
        mix: the verdict whose share moved most.
    """

    run: str
    added: str
    items: int
    judge: str
    fingerprint: str
    judged: int
    default: bool
    consistency: Estimate | None = None
    drift: tuple[Shift, ...] = ()
    mix: Shift | None = None

    @property
    def version(self) -> str:
        named = self.fingerprint or self.judged
        return f"{self.judge} {self.fingerprint[:8]}".strip() if named else "no judge"


@dataclass(frozen=True)
class Window(Row):
    """The latest runs up to `run`, pooled.

    Attributes:
        runs: such as w2..w5.
    """

    run: str
    runs: str
    items: int


@dataclass(frozen=True)
class Together(Corrected):
    """One run's `figures` that are about all the questions."""

    run: str


@dataclass(frozen=True)
class Alarm:
    """A change, as it stood on `run`, where it was first seen.

    Attributes:
        kind: "judge" if the figure moved by the judge's word, "labels" if labels show a change.
        figure: its name: raw_rate, rate, raw_mean, mean, error_rate or cost_per_1000.
        since: the likeliest first run of the new level.
        baseline: the runs of the earlier level, such as w1..w5.
        before: the figure's mean over `baseline`.
        now: its mean from `since` to `run`. Both are rough: `compare` gives an interval.
        verdict: worse or better; where neither is known, higher or lower.
        status: whether labels confirm it. One that only a single comparison shows is open.
        labels_needed: to confirm an open one, by run.
    """

    run: str
    kind: Literal["judge", "labels"]
    figure: str
    since: str
    baseline: str
    before: float
    now: float
    verdict: str
    status: Literal["confirmed", "not confirmed", "open"]
    labels_needed: dict[str, int] | None = None


@dataclass(frozen=True)
class QuestionHistory:
    """One question over the runs.

    Attributes:
        positive: the answers that count toward the rate.
        unit: of the costs.
        entries: an `Entry` for each run and version of a judge, oldest first.
        alarms: oldest first.
        windows: one for each run, if a window was asked for.
        scale: of a score.
    """

    positive: tuple[str, ...]
    unit: str | None
    entries: tuple[Entry, ...]
    alarms: tuple[Alarm, ...] = ()
    windows: tuple[Window, ...] = ()
    scale: Scale | None = None

    def by_run(self) -> list[Entry]:
        """For each run, the entry that `trueup report` would give, or else the latest version's."""
        found: dict[str, Entry] = {}
        for entry in self.entries:
            if entry.run not in found or not found[entry.run].default:
                found[entry.run] = entry
        return list(found.values())


@dataclass(frozen=True)
class History(Rendered):
    """The result of `history`. Each value of `questions` is a `QuestionHistory`.

    Attributes:
        window: the number of runs in each rolling figure.
        together: with several questions, the all-or-any shares of each run that has them.
        of_systems: the runs are systems side by side, so their order says nothing.
    """

    questions: dict[str, QuestionHistory]
    window: int | None = None
    together: tuple[Together, ...] = ()
    of_systems: bool = False
