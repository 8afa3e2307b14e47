"""Gates: a figure against its threshold, judged on the interval's bound."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import ceil, nan
from typing import Literal

import numpy as np

from trueup.core.errors import InputError, suggest
from trueup.core.results import Estimate, FigureEstimate
from trueup.core.scales import Scale
from trueup.validation.compare.fields import Corrected
from trueup.validation.compare.paired import COST, FIRST_LABELS, ComparedRun, Contrast
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws, combine, share
from trueup.validation.engine.labels_needed import (
    TAIL,
    chance_to_settle,
    labels_to_settle,
    side_of,
    skip_room,
)
from trueup.validation.gates.repeated_checks import Looks
from trueup.validation.validate import all_any

Status = Literal["pass", "fail", "inconclusive"]
Needed = dict[str, int] | None  # further labels, by run

DRAWS = 10_000  # enough to reach the smallest tail
# Each batch spends some of the risk, so one that falls just short is costly. A top-up is at least
# this part of the labels, and a limit's count, which is the bare minimum, gets this part more.
_SPARE = 0.15
_UNCOVERED = "No label covers some of the items that differ, and they could tip it."


@dataclass(frozen=True)
class AuditedChange:
    """A change between two runs that have labels: by the judge's word, and corrected."""

    baseline: str
    run: str
    judge: Estimate
    corrected: Estimate


@dataclass(frozen=True)
class JudgeChange:
    """What a gate on the judge's own change rests on.

    Attributes:
        paired: the run's items whose input the baseline has too.
        left_out: the items of both runs whose input the other lacks, where most are paired.
        flipped, flipped_back: the ids that moved toward the threshold, and away. Largest first,
            and then "withheld" for each labelled test item.
        record: the judge on the latest audited runs.
    """

    paired: int
    left_out: int
    flipped: tuple[str, ...]
    flipped_back: tuple[str, ...]
    record: tuple[AuditedChange, ...] = ()


@dataclass(frozen=True)
class Gate:
    """One threshold, and how the run stands against it. Until it is measured, it is no pass.

    Attributes:
        question: None for a cost summed over the questions.
        key: as in trueup.toml, or "limit".
        name: of a limit's cell, or of a figure under `figures`.
        baseline, unit: the run compared with, and a cost's unit.
        estimate: each end is a one-sided bound, wrong with chance `tail`; None if not measured. For
            `max_broken`, the cases known to be broken and those that might be.
        labels_needed: the further labels that an inconclusive gate needs, by run.
        reason: why it is inconclusive, where labels alone are not the answer.
        chance: of an inconclusive gate: that a label on every item would settle it.
        scale: of a gate on a mean.
        described: the label, unit and scale of a figure under `figures`.
        change: of a gate on the judge's own change.
    """

    question: str | None
    key: str
    threshold: float
    name: str = ""
    baseline: str | None = None
    unit: str | None = None
    status: Status = "inconclusive"
    estimate: Estimate | None = None
    tail: float | None = None
    labels_needed: dict[str, int] = field(default_factory=dict)
    reason: str = ""
    scale: Scale | None = None
    described: FigureEstimate | None = field(default=None, repr=False)
    chance: float = field(default=1.0, repr=False)
    change: JudgeChange | None = None

    @property
    def uncorrected(self) -> bool:
        return self.key.startswith("max_judge")

    @property
    def at_most(self) -> bool:
        return not self.key.startswith("min")

    @property
    def on(self) -> str:
        """The figure's name."""
        name = self.name or self.key.replace("_judge", "").partition("_")[2].partition("_")[0]
        if name in ("rise", "fall"):  # the question's main figure
            return "mean" if self.scale else "rate"
        return COST if name == "cost" else name


def described(gate: Gate, run: ComparedRun) -> Gate:
    """A gate under `figures`, checked against the run's own."""
    names = [name for name, f in run.figures.items() if Corrected.is_further(f)]
    if gate.uncorrected:  # it needs each item's part
        names = [name for name, f in run.figures.items() if f.table]
    if gate.name in names:
        found = run.described(gate.name)
    elif run.analyses[0].known_accuracy:  # other labels may give it
        return replace(gate, described=FigureEstimate(nan, nan, nan, gate.name, "number"))
    elif gate.uncorrected:
        raise InputError(
            f"`{gate.key}` takes a figure that is a mean over items, and {gate.name!r} is none. "
            + suggest(gate.name, names)
        )
    elif gate.name in all_any.NEEDS:
        found = FigureEstimate(nan, nan, nan, gate.name, "share")
    else:
        raise InputError(
            f"`figures` under [check] names {gate.name!r}, which is not among the further figures "
            f"of {gate.question or 'the questions together'}. "
            + suggest(gate.name, dict.fromkeys([*names, *all_any.NEEDS]))
        )
    if found.unit == "share" and not 0 <= gate.threshold <= 1:
        raise InputError(
            f"`{gate.key}` of {gate.name!r} is {gate.threshold:g}, but it is a share. "
            "Write 5% as 0.05."
        )
    return replace(gate, described=found, unit=run.unit if found.unit == "money" else None)


def on_run(gate: Gate, run: ComparedRun, looks: Looks) -> Gate:
    """A gate on one of a run's figures."""
    if looks.tail >= TAIL - 1e-9:  # the report's own interval; a smaller tail needs more draws
        run = run.alone
    if reason := lacking(gate.on, [run]):
        return replace(gate, reason=reason)
    if gate.on == COST:
        cost = run.costs()
        ends = [cost.low, cost.high]
    elif gate.on in ("tpr", "tnr"):
        ends = [_accuracy(run.analyses[0], gate.on)]
    else:
        ends = [run.draws(gate.on)]

    def needed(tail: float) -> Needed:
        end = _deciding(gate, ends[0])
        more = labels_to_settle(ends[end], run.labels, gate.threshold, tail, run.items)
        return None if more is None else {run.name: more}

    return _measured(gate, ends[0], ends[-1], looks, [run], needed)


def on_change(gate: Gate, contrast: Contrast, looks: Looks) -> Gate:
    """A gate on how far a figure has risen or fallen since the baseline."""
    runs = [contrast.baseline, contrast.other]
    if reason := lacking(gate.on, runs):
        return replace(gate, reason=reason)
    targets, sign = contrast.targets(gate.on, looks.tail), 1 if gate.key.endswith("rise") else -1
    best, worst = (contrast.draws(targets[end]) * sign for end in (0, -1))
    target = targets[_deciding(gate, best)]

    def needed(tail: float) -> Needed:
        return contrast.labels_needed(target, sign * gate.threshold, tail)

    gate = _measured(gate, best, worst, looks, runs, needed)
    if not contrast.cancels(target) or gate.estimate is None:
        return gate
    gate = replace(gate, estimate=contrast.shown(gate.estimate, target))
    if gate.status != "inconclusive":
        return gate
    left = contrast.left(target)
    if contrast.uncovered(target) and (first := needed(looks.tail)):
        gate = replace(gate, labels_needed=first, reason=_UNCOVERED, chance=1.0)
    elif not any(left.values()) and not skip_room(worst):
        reason = "Every item that differs has a label, so only more items can settle it."
        gate = replace(gate, reason=reason)
    more = {name: min(count, left[name]) for name, count in gate.labels_needed.items()}
    return replace(gate, labels_needed={name: count for name, count in more.items() if count})


def on_limits(question: str, run: ComparedRun, looks: Looks) -> Iterator[Gate]:
    """A gate for each forbidden mistake."""
    analysis = run.analyses[0]
    statuses: dict[str, Status] = {"met": "pass", "broken": "fail"}
    for place, limit in enumerate(analysis.limits(looks.tail)):

        def needed(tail: float, place: int = place) -> Needed:
            then = analysis.limits(tail)[place]
            more = then.labels_needed if then.status == "not yet shown" else 0
            if more is None or more > (left := run.items - run.labels):
                return None
            return {run.name: min(more + ceil(_SPARE * (run.labels + more)), left)}

        gate = Gate(question, "limit", limit.limit, limit.name, estimate=limit.rate)
        gate = replace(gate, status=statuses.get(limit.status, "inconclusive"), tail=looks.tail)
        yield gate if limit.status in statuses else _planned(gate, looks, [run], needed)


def lacking(name: str, runs: list[ComparedRun]) -> str:
    """Why some run's labels cannot give the figure, if so."""
    if name == COST or all(name in run.figures for run in runs):
        return ""
    what = "a mean" if name == "mean" else "this figure"
    return all_any.NEEDS.get(name, f"TPR and TNR do not give {what}. Label a sample of the run.")


def _accuracy(analysis: Analysis, figure: str) -> Draws:
    """TPR or TNR, with each unjudged item wrong in the lower bound and right in the upper."""
    found, answers = analysis.draws(figure), analysis.answers
    rows = np.flatnonzero(answers.verdict < 0)
    if analysis.reading.trial or not len(rows):
        return found
    kind = answers.positive if figure == "tpr" else answers.negative
    if analysis.known_accuracy:  # such labels do not tell which kind the unjudged items are
        whole = analysis.total(kind)
        unjudged = combine(lambda total: len(rows) / total, [], [whole])
    else:
        judged = np.flatnonzero(answers.verdict >= 0)
        unjudged = share(analysis.total(kind, rows), analysis.total(kind, judged))
    most = np.repeat(np.fmin(unjudged.paths[1::2], 1), 2, axis=0)
    paths = found.paths * (1 - most)
    paths[1::2] += most[1::2]
    return replace(found, paths=paths)


def _deciding(gate: Gate, best: Draws) -> int:
    """The end of a cost range that must be settled: the worst to pass, the best to fail."""
    return 0 if best.value > gate.threshold else -1


def _measured(
    gate: Gate,
    low: Draws,
    high: Draws,
    looks: Looks,
    runs: list[ComparedRun],
    needed: Callable[[float], Needed],
) -> Gate:
    """`low` and `high` are the figure at the ends of any cost range."""
    tail, threshold = looks.tail, gate.threshold
    if not (low.supported and high.supported):
        scarce = [run for run in runs if not run.labels] or runs
        return replace(gate, labels_needed=_doubled(scarce), reason="No label supports it yet.")
    bottom, top = low.bounds(tail)[0], high.bounds(tail)[1]
    value = nan if gate.on == COST and runs[-1].contested else low.value
    gate = replace(gate, estimate=Estimate(value, bottom, top), tail=tail)
    if top <= threshold if gate.at_most else bottom >= threshold:
        return replace(gate, status="pass")
    if bottom > threshold if gate.at_most else top < threshold:
        return replace(gate, status="fail")
    if side_of(low, threshold, tail) < 0 < side_of(high, threshold, tail):
        reason = "It passes at one end of a cost range and fails at the other: agree on the price."
        return replace(gate, reason=reason)
    deciding = (low, high)[_deciding(gate, low)]
    gate = replace(gate, chance=chance_to_settle(deciding, threshold, tail))
    bottom, top = deciding.floor(0.5)  # what would stay open with every item labelled
    if bottom < threshold < top and skip_room(deciding) > 0:
        reason = (
            "Skips, ties, unjudged items or items added after sampling leave it open. "
            "`trueup status` names the next step."
        )
        gate = replace(gate, reason=reason)
    return _planned(gate, looks, runs, needed)


def _planned(
    gate: Gate, looks: Looks, runs: list[ComparedRun], needed: Callable[[float], Needed]
) -> Gate:
    """Add the labels that should settle it at the next look, whose tail depends on their number."""
    growth, more = 2.0, None
    for _ in range(3):
        if (found := needed(looks.tail_after(growth))) is None:
            break
        least = {r.name: min(ceil(_SPARE * r.labels), r.items - r.labels) for r in runs}
        more = {name: max(n, least[name]) for name, n in found.items() if n}
        more = more or {runs[-1].name: looks.waiting or least[runs[-1].name]}
        # Rounded, so that the tails are few and can be remembered.
        grown = max(1 + more.get(run.name, 0) / max(run.labels, 1) for run in runs)
        growth = max(round(grown, 1), 1.1)
    if more and all(more.values()):
        return replace(gate, labels_needed=more)
    if gate.reason:
        return gate
    if not (more := _doubled(runs)):
        return replace(gate, reason="Every item has a label, so only more items can settle it.")
    reason = "It is near its threshold, so no count is sure to settle it. Double the labels."
    return replace(gate, labels_needed=more, reason=reason)


def _doubled(runs: list[ComparedRun]) -> dict[str, int]:
    """The next step where there is no plan."""
    more = {run.name: min(max(run.labels, FIRST_LABELS), run.items - run.labels) for run in runs}
    return {name: n for name, n in more.items() if n > 0}
