"""What `history` returns."""

from dataclasses import dataclass, field
from typing import Literal

from trueup.core.results import Estimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.compare.drift import Shift
from trueup.validation.validate.results import UNKNOWN


@dataclass(frozen=True, kw_only=True)
class Means:
    """A score has these figures in place of rates, TPR and TNR."""

    raw_mean: Estimate | None = None  # these two are for a score, or answers that are numbers
    mean: Estimate | None = None
    bias: Estimate | None = None  # these three are the judge's, for a score
    mean_error: Estimate | None = None
    correlation: Estimate | None = None


@dataclass(frozen=True)
class Entry(Means):
    """One run under one version of a judge.

    Of its `items`, `judged` have a verdict and `labels` a label that counts. `raw_rate` is what the
    judge says; `rate` and `cost_per_1000` are corrected. `mix` is the verdict that moved most.
    """

    run: str
    added: str  # empty outside a study
    items: int
    judge: str
    fingerprint: str  # empty if no judge has graded the run, or outside a study
    judged: int
    default: bool  # the version that `trueup report` uses for this run today
    labels: int = 0
    carried: int = field(default=0, kw_only=True)  # of `labels`: given in another run
    raw_rate: Estimate = UNKNOWN
    rate: Estimate = UNKNOWN
    cost_per_1000: Estimate | None = None
    tpr: Estimate = UNKNOWN
    tnr: Estimate = UNKNOWN
    consistency: Estimate | None = None  # how often a repeat gives the same verdict
    drift: tuple[Shift, ...] = ()  # of TPR and TNR, or of a score's bias and mean error
    mix: Shift | None = None
    note: str = ""  # why a figure could not be made

    @property
    def version(self) -> str:
        named = self.fingerprint or self.judged
        return f"{self.judge} {self.fingerprint[:8]}".strip() if named else "no judge"


@dataclass(frozen=True)
class Window(Means):
    """The latest runs up to `run`, pooled. The figures are those of `Entry`."""

    run: str
    runs: str  # such as w2..w5
    items: int
    labels: int = 0
    carried: int = field(default=0, kw_only=True)
    raw_rate: Estimate = UNKNOWN
    rate: Estimate = UNKNOWN
    cost_per_1000: Estimate | None = None
    tpr: Estimate = UNKNOWN
    tnr: Estimate = UNKNOWN
    note: str = ""


@dataclass(frozen=True)
class Alarm:
    """A change, as it stood on `run`, where it was first seen."""

    run: str
    kind: Literal["judge", "labels"]  # the judge's own rate moved, or labels show a true change
    figure: str  # raw_rate, rate, raw_mean, mean or cost_per_1000
    since: str  # the likeliest first run of the new level
    baseline: str  # the runs of the earlier level, such as w1..w5
    before: float  # the figure's mean over `baseline`
    now: float  # and from `since` to `run`. Both are rough: `compare` gives an interval
    verdict: str  # worse or better; where neither is known, higher or lower
    status: Literal["confirmed", "not confirmed", "open"]  # by labels
    labels_needed: dict[str, int] | None = None  # to confirm an open one, by run


@dataclass(frozen=True)
class QuestionHistory:
    positive: tuple[str, ...]
    unit: str | None
    entries: tuple[Entry, ...]  # oldest first
    alarms: tuple[Alarm, ...] = ()  # oldest first
    windows: tuple[Window, ...] = ()  # one for each run, if a window was asked for
    scale: Scale | None = None  # of a score

    def by_run(self) -> list[Entry]:
        """For each run, the entry that `trueup report` would give, or else the latest version's."""
        found: dict[str, Entry] = {}
        for entry in self.entries:
            if entry.run not in found or not found[entry.run].default:
                found[entry.run] = entry
        return list(found.values())


@dataclass(frozen=True)
class History(Rendered):
    questions: dict[str, QuestionHistory]
    window: int | None = None  # the number of runs in each rolling figure
