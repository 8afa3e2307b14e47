"""Rubric points: each item is one criterion of a task, and earns its points if it is positive."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.numbers import numbers
from trueup.validation.table.columns import Floats, Ints, at, column

MOST_POINTS = 1e15


@dataclass(frozen=True)
class Points:
    """With y from 0 to 1, the mean over tasks is Σ weight·y / Σ part."""

    given: Floats
    tasks: Ints
    summed: bool  # a task's points are not divided by the positive points on offer
    weight: Floats
    part: Floats  # the part of its task that each item is; 0 in a task that is left out

    @classmethod
    def of(cls, given: Floats, tasks: Ints, summed: bool, rows: Ints | None = None) -> "Points":
        """As if the rubrics had only the criteria in `rows`. A task with nothing to divide by is
        left out."""
        pick = slice(None) if rows is None else rows
        own, task = given[pick], pd.factorize(tasks[pick])[0]
        offered = 1.0 if summed else np.bincount(task, np.maximum(own, 0))[task]
        weight, part = np.zeros((2, len(given)))
        weight[pick] = own / np.where(offered > 0, offered, np.inf)
        part[pick] = (offered > 0) / np.bincount(task)[task]
        return cls(given, tasks, summed, weight, part)

    def within(self, rows: Ints | None) -> "Points":
        return self if rows is None else self.of(self.given, self.tasks, self.summed, rows)

    def take(self, rows: Ints) -> "Points":
        """Some items, each worth what it is in the whole run."""
        names = "given", "tasks", "weight", "part"
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @property
    def stakes(self) -> Floats:
        """What each item's truth adds to the figure, times the number of items."""
        return self.weight / float(self.part.mean())

    @property
    def left_out(self) -> int:
        return len(np.unique(self.tasks[self.part == 0]))


def read_points(frame: pd.DataFrame, name: str, tasks: Ints, summed: bool) -> Points:
    given = numbers(column(frame, name))
    if (bad := ~(np.abs(given) <= MOST_POINTS)).any():
        cause = "empty" if np.isnan(given[bad.argmax()]) else f"beyond ±{MOST_POINTS:g}"
        raise InputError(f"{at(frame, name, bad)}: {cause}. Give every criterion its points, or 0.")
    found = Points.of(given, tasks, summed)
    if not found.part.any():
        raise InputError(
            f"column {name!r} has no positive points to divide by. To add the points up without "
            "dividing, set `sum_points` (--sum-points)."
        )
    return found
