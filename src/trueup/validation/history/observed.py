"""What the alarms keep of each run: its figures by the labels, and by the judge's word."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from trueup.validation.compare.drift import PART, smallest_shift
from trueup.validation.compare.paired import COST
from trueup.validation.compare.uncorrected import Said
from trueup.validation.engine.analysis import Analysis
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.figures import ERROR_RATE
from trueup.validation.engine.slips import rate_draws
from trueup.validation.history.changes import ChangePoint, Level, Series
from trueup.validation.history.results import Entry
from trueup.validation.table.columns import Floats


@dataclass(frozen=True)
class Key:
    """A figure that has alarms."""

    figure: str
    raw: str  # its name in the judge's alarms
    mistakes: bool = False  # it counts the agent's, so lower is better
    # Its usual range; a cost has none. That of summed points varies by run.
    reach: tuple[float, float] | None = field(default=None, compare=False)
    end: int = 0  # of its price range

    def smallest_move(self, value: float) -> float:
        if self.reach is None:
            return PART * abs(value)
        least, most = self.reach
        return smallest_shift((value - least) / (most - least or 1)) * (most - least)


@dataclass(frozen=True)
class Observed:
    entry: Entry
    ids: pd.Index  # of its labelled items; empty where ids mean nothing in other runs
    keys: tuple[Key, ...] = ()  # the main figure first; none if the run could not be read
    said: dict[Key, Level] = field(default_factory=dict)  # if the judge graded the whole run
    levels: dict[Key, Level] = field(default_factory=dict)

    @classmethod
    def of(cls, entry: Entry, analysis: Analysis, whole: bool, ids: pd.Index) -> "Observed":
        keys, said, levels, checked = [], {}, {}, analysis.once_checked()
        for key, raw in _by_the_judge(analysis):
            keys.append(key)
            if whole and entry.judged and raw and raw.supported:
                said[key] = Level.of(raw, entry.judged)
            if analysis.labels and entry.estimate(key.figure):
                figure = analysis.figures[key.figure]
                high = figure.at_high_prices if key.end else None
                own, then = (
                    high.draws(each, None) if high else each.draws(key.figure)
                    for each in (analysis, checked)
                )
                if own.supported:
                    room = np.nanmean([then.low - own.low, own.high - then.high], axis=1)
                    slips = room.clip(0) / rate_draws(analysis.bootstrap).mean()
                    levels[key] = Level.of(own, analysis.labels, slips.tolist())
        return cls(entry, ids[analysis.design.rows] if len(ids) else ids, tuple(keys), said, levels)


def _by_the_judge(analysis: Analysis) -> Iterator[tuple[Key, Draws | None]]:
    """Each figure that has alarms, by the judge's word on the items that it judged."""
    answers, wrong = analysis.answers, analysis.reading.wrong
    judged, raw = answers.verdict >= 0, analysis.draws(analysis.raw)
    shared = analysis.figures[analysis.main].unit == "share"  # negative points take it below 0
    reach = (0.0, 1.0) if shared else (raw.least, raw.most)
    yield Key(analysis.main, analysis.raw, reach=reach), raw
    kinds = answers.positive[:, None], answers.negative[:, None]
    mirrored = wrong is not None and any(np.array_equal(wrong, kind) for kind in kinds)
    for name, figure in analysis.figures.items():
        key = Key(name, name, figure.of == "agent", (0.0, 1.0) if figure.unit == "share" else None)
        if name == COST:
            for end in range(1 + bool(figure.at_high_prices)):
                said = Said.of(analysis, 1000 * analysis.cost_table(end))
                yield replace(key, end=end), said.mean(judged)
        elif figure.alarms and not (figure is ERROR_RATE and mirrored):
            yield key, Said.figure(analysis, figure).mean(judged) if figure.table else None


class Labelled(Series):
    """One figure, over the runs whose labels support it."""

    def __init__(self, runs: Sequence[Observed], key: Key, shared: Floats) -> None:
        self.runs = [place for place, run in enumerate(runs) if key in run.levels]
        levels = [runs[place].levels[key] for place in self.runs]
        super().__init__(levels, shared[np.ix_(self.runs, self.runs)] if levels else None)

    def place(self, run: int) -> int:
        """Of the first labelled run from this one on."""
        return bisect_left(self.runs, run)

    def in_all_runs(self, change: ChangePoint) -> ChangePoint:
        start, since, shown = (self.runs[place] for place in change[:3])
        return ChangePoint(start, since, shown, change.sign)


def shared_labels(runs: Sequence[Observed]) -> Floats:
    """The most that two runs' errors are correlated by labels on the same ids, as carried ones."""
    sizes = np.array([len(run.ids) for run in runs], int)
    if not sizes.any():
        return np.eye(len(runs))
    codes = pd.factorize(np.concatenate([run.ids.astype(str) for run in runs]))[0]
    places = np.repeat(np.arange(len(runs)), sizes)
    held = csr_array((sizes[places] ** -0.5, (places, codes)), (len(runs), codes.max() + 1))
    return np.asarray(np.maximum(np.minimum((held @ held.T).toarray(), 1), np.eye(len(runs))))
