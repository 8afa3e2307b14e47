"""A gate on the judge's own change from the baseline. It needs no new label."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import pairwise
from math import nan
from shlex import quote

import numpy as np

from trueup.core.records import WITHHELD
from trueup.core.results import Estimate
from trueup.validation.compare.paired import COST, ComparedRun, Contrast
from trueup.validation.compare.uncorrected import JudgeContrast, skill
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.labels_needed import TAIL, roughly
from trueup.validation.gates.repeated_checks import LAST
from trueup.validation.gates.thresholds import AuditedChange, Gate, JudgeChange, lacking


def on_judge_change(gate: Gate, contrast: JudgeContrast, hidden: Container[str] = ()) -> Gate:
    """No label can be added to it, so its one look has all the risk.

    It fails where the change is more than chance, and its estimate is past the margin.
    The `hidden` ids are not named, since a flip gives away an item's verdicts.
    """
    runs = [contrast.baseline, contrast.other]
    if reason := lacking(gate.on, runs):
        return replace(gate, reason=reason)
    targets, sign = contrast.targets(gate.on, LAST), 1 if gate.key.endswith("rise") else -1
    best, worst = (contrast.draws(targets[end]) * sign for end in (0, -1))
    if not (best.supported and worst.supported):
        return replace(gate, reason="The judge has a verdict for no item that counts.")
    low, high = best.bounds(LAST)[0], worst.bounds(LAST)[1]
    moved = sign * contrast.changes(targets[-1])
    moved = moved.iloc[np.argsort(-moved.abs().to_numpy(), kind="stable")]
    old, new = contrast.rows

    def named(ids: Sequence[object]) -> tuple[str, ...]:
        shown = [id for id in map(str, ids) if id not in hidden]
        return *shown, *[WITHHELD] * (len(ids) - len(shown))

    gate = replace(
        gate,
        estimate=Estimate(nan if len(targets) > 1 else worst.value, low, high),
        tail=LAST,
        change=JudgeChange(
            contrast.paired,
            int((~old).sum() + (~new).sum()),
            named(list(moved.index[moved > 0])),
            named(list(moved.index[moved < 0])),
        ),
    )
    if high <= gate.threshold:
        # An agent that crashes logs nothing, so a missing input may be at its worst.
        missing = contrast.missing
        if high + missing / len(old) * (worst.most - high) <= gate.threshold:
            return replace(gate, status="pass")
        reason = (
            f"The run lacks {missing:,} of the baseline's inputs, which could tip it. "
            "Add an item for each, also where the agent crashed, or use a baseline without them."
        )
        return replace(gate, reason=reason)
    # The median of the lower paths has every unjudged item at its best.
    if low > 0 and min(best.value, float(np.median(best.low))) > gate.threshold:
        return replace(gate, status="fail")
    centre = float(np.median(worst.high))
    sampled = [run.name for run in runs if any(a.reading.sample.judged for a in run.analyses)]
    if sampled:
        commands = (f"`trueup judge --run {quote(name)}`" for name in sampled)
        fix = f"The judge graded only a sample: run {' and '.join(commands)}."
    elif centre < gate.threshold:
        inputs = new.sum() * (1.5 * (high - centre) / (gate.threshold - centre)) ** 2
        fix = f"Run both versions on about {roughly(int(inputs)):,} inputs, or widen the margin."
    elif centre - np.median(worst.low) > (high - centre) / 2:
        fix = "Unjudged items could tip it: run `trueup judge` again."
    else:
        fix = "Run both versions on more inputs, or read those that flipped."
    return replace(gate, reason=f"The judge's change may be on either side of the margin. {fix}")


def better_than_chance(audits: Sequence[Analysis]) -> bool:
    """Whether the labels of these runs, which were analysed together, show it on average."""
    found = [own * each.labels for each in audits if (own := skill(each)).supported]
    return bool(found) and sum(found[1:], found[0]).bounds(TAIL)[0] > 0


def record(name: str, audits: Sequence[ComparedRun]) -> tuple[AuditedChange, ...]:
    """Each audited run against the one before it. The judge must have graded them whole."""
    runs = [run for run in audits if (run.unit if name == COST else name in run.figures)]
    return tuple(
        AuditedChange(
            old.name,
            new.name,
            *(kind(old, new).estimate(name) for kind in (JudgeContrast, Contrast)),
        )
        for old, new in pairwise(runs)
    )
