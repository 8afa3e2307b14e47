"""Whether a judge behaves on one run as it did on an earlier one."""

from dataclasses import dataclass

import numpy as np

from trueup.core.results import Estimate
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import side_of
from trueup.validation.engine.rogan_gladen import unlinked

ACCURACY_ALARM = 0.05  # the chance of a false alarm on a run, over TPR and TNR together
_TESTED = 2  # of the judge's figures: the first two
MIX_ALARM = 0.01  # the chance of a false alarm on a run, over all the answers
# In a large run any shift is more than chance. One matters from 2 points or, for a rare answer,
# from a fifth of its share.
_POINTS, PART = 0.02, 0.2


@dataclass(frozen=True)
class Shift:
    """How a figure has changed since an earlier run.

    Attributes:
        figure: tpr, tnr, bias, mean_error, or the verdict whose share it is.
        since: the earlier run.
        before, now: the figure on that run, and on this one.
        change: at the level of the test, so that it leaves out 0 wherever `moved` is true.
        moved: the change is more than chance would explain.
    """

    figure: str
    since: str
    before: float
    now: float
    change: Estimate
    moved: bool


@dataclass(frozen=True)
class Behaviour:
    """What is kept of a run to compare later ones with."""

    run: str
    accuracy: dict[str, Draws]  # TPR and TNR, or a score's bias and mean error, where measured
    mix: dict[str, Draws]  # each verdict's share; empty unless the whole run was graded

    @classmethod
    def of(cls, run: str, analysis: Analysis, whole: bool) -> "Behaviour":
        answers, mix = analysis.answers, {}
        tested = analysis.outcome.judge[:_TESTED] if analysis.labels else ()
        figures = {name: analysis.draws(name) for name in tested}
        verdicts = ["unjudged", *(answers.names if "rate" in analysis.figures else ())]
        for code, name in enumerate(verdicts, -1) if whole else ():
            rows = analysis.within(np.flatnonzero(answers.verdict == code))
            mix[name] = analysis.totals.known(None, rows) * (1 / max(analysis.items, 1))
        return cls(run, {name: each for name, each in figures.items() if each.supported}, mix)


def accuracy_shifts(earlier: list[Behaviour], now: Behaviour) -> tuple[Shift, ...]:
    """TPR and TNR, each against the first run that measured it."""
    return tuple(
        _shift(name, first.run, first.accuracy[name], draws, ACCURACY_ALARM / (2 * _TESTED))
        for name, draws in now.accuracy.items()
        if (first := next((each for each in earlier if name in each.accuracy), None))
    )


def mix_shift(earlier: list[Behaviour], now: Behaviour) -> Shift | None:
    """The verdict whose share has moved most since the judge last had labels, or first graded."""
    graded = [each for each in earlier if each.mix]
    if not (graded and now.mix):
        return None
    then = next((each for each in reversed(graded) if each.accuracy), graded[0])
    names = [name for name, draws in now.mix.items() if name in then.mix]
    shifts = []
    for name in names:
        before = then.mix[name]
        least = smallest_shift(before.value)
        tail = MIX_ALARM / (2 * len(names))
        shifts.append(_shift(name, then.run, before, now.mix[name], tail, least))
    # Of two answers, which move alike, the one that grew.
    return max(shifts, key=lambda s: (s.moved, round(abs(s.change.value), 9), s.change.value))


def smallest_shift(share: float) -> float:
    return min(_POINTS, PART * min(share, 1 - share))


def _shift(
    name: str, since: str, before: Draws, now: Draws, tail: float, least: float = 0.0
) -> Shift:
    change = now - unlinked(before, now.paths.shape[1])
    moved = bool(side_of(change, 0, tail)) and abs(change.value) >= least
    estimate = Estimate(change.value, *change.bounds(tail))
    return Shift(name, since, before.value, now.value, estimate, moved)
