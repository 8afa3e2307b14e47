"""Several runs as one table. Each keeps its own sample, and one model serves them all."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, naming
from trueup.core.run_names import select_runs
from trueup.core.run_order import in_order
from trueup.validation.table.columns import at, column, factorized, with_named_columns
from trueup.validation.table.sample_columns import SampleColumns

Frames = pd.DataFrame | Mapping[str, pd.DataFrame] | Sequence[pd.DataFrame]


def pool(
    frames: Frames, runs: str = "*", *, runs_by: str | None = None, id: str | None = None
) -> pd.DataFrame:
    """One frame for several runs, to give to `validate`, `compare`, `plan` or `calibrate`.

    Each run keeps the weights of its own sample, which a plain `pd.concat` would mix up.

    Args:
        frames: A mapping of names to frames, a list of frames, or one frame with `runs_by`.
        runs: Which of them to take, such as "w1..w5" or "sys-*".
        runs_by: The column that names each row's run. Dates and numbers order the runs.
        id: The column of ids: by default "id", if all have it. An id that recurs is a cluster.

    >>> weeks = {name: pd.DataFrame({"judge": [0, 1]}) for name in ("w1", "w2", "w3")}
    >>> pool(weeks, "w2..w3").sample_run.tolist()
    ['w2', 'w2', 'w3', 'w3']
    """
    named = named_runs(frames, runs_by)
    named = {name: named[name] for name in select_runs(runs, list(named))}
    id, frame = id_column(named, id), stack(named)
    # Clusters that were sampled whole hold the ids, and so take their place.
    if id is None or all(SampleColumns(each).recurring() for each in named.values()):
        return frame
    ids = pd.concat([column(each, id) for each in named.values()])
    if (empty := ids.isna().to_numpy()).any():
        raise InputError(f"{at(frame, id, empty)}: empty. Give every item an id.")
    return SampleColumns(frame).with_clusters(ids.astype("str").to_numpy())


def id_column(runs: Mapping[str, pd.DataFrame], id: str | None) -> str | None:
    """The column that names an item in all the runs. Without one, a label could count twice."""
    if id is not None:
        return id
    if all("id" in frame.columns for frame in runs.values()):
        return "id"
    for name, frame in runs.items():
        if len(runs) > 1 and SampleColumns(frame).has_carried:
            raise InputError(
                f"the run {name!r} has carried labels, which must not count twice. Name the column "
                "of ids with `id`. If the items have none, name one that identifies their input."
            )
    return None


def named_runs(frames: Frames, runs_by: str | None) -> dict[str, pd.DataFrame]:
    """Each run's frame, in the order given. Dates and numbers in `runs_by` set the order."""
    if isinstance(frames, pd.DataFrame):
        if runs_by is None:
            raise InputError("name the column that holds each row's run, with `runs_by`.")
        frame = with_named_columns(frames)
        codes, names = factorized(column(frame, runs_by))
        if (empty := codes < 0).any():
            raise InputError(f"{at(frame, runs_by, empty)}: empty. Give every item a run.")
        found = {str(name): frame[codes == code] for code, name in enumerate(names)}
        with naming(f"column {runs_by!r}"):
            found = {name: found[name] for name in in_order(list(found))}
    elif runs_by is not None:
        raise InputError("`runs_by` splits one frame. Drop it, or give one frame.")
    else:
        pairs = frames.items() if isinstance(frames, Mapping) else enumerate(frames, 1)
        found = {str(name): with_named_columns(frame) for name, frame in pairs}
    if not found:
        raise InputError("there is no run. Give at least one, with its rows.")
    for name, frame in found.items():
        if frame.index.empty:
            raise InputError(f"the run {name!r} has no rows.")
        if len(SampleColumns(frame).runs()) > 1:
            raise InputError(f"{name!r} is already several runs. Give each run's own frame.")
    return found


def stack(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The runs' rows in order. If an index value recurs, the index becomes "run/value"."""
    frame = pd.concat(frames.values())
    runs = np.repeat(np.arange(len(frames)), [len(each) for each in frames.values()])
    names = pd.Categorical.from_codes(runs, pd.Index(list(frames)))
    for name in frame.columns.unique():  # keep the values that a column knows and no row holds
        kinds = [column(each, name).dtype for each in frames.values() if name in each.columns]
        known = [kind.categories for kind in kinds if isinstance(kind, pd.CategoricalDtype)]
        if len(known) == len(kinds):
            every = dict.fromkeys(value for values in known for value in values)
            frame[name] = pd.Categorical(frame[name], pd.Index(list(every)))
    if not frame.index.is_unique:
        labels = [f"{run}/{value}" for run, value in zip(names, frame.index, strict=True)]
        frame = frame.set_axis(pd.Index(labels, name=frame.index.name))
    return SampleColumns(frame).with_runs(names)
