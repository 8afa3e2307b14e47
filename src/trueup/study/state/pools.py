"""One question's tables on several runs, joined into one table."""

from collections.abc import Mapping

import pandas as pd

from trueup.core.errors import naming
from trueup.study.state.earlier_runs import SAME_ID
from trueup.study.state.repeats import INPUT, cluster_repeats
from trueup.validation.engine.model import EARLIER_RUNS
from trueup.validation.engine.question import read
from trueup.validation.table.columns import EMPTY, listed
from trueup.validation.table.pools import stack
from trueup.validation.table.sample import Sample
from trueup.validation.table.spec import LabelledTable
from trueup.validation.table.weights import IMPORTED, refuse_by_truth


def pooled_table(
    tables: Mapping[str, LabelledTable], dependent: set[str], *, own_ids: bool
) -> LabelledTable:
    """`dependent` names the runs on which the judge was tuned, or is on trial.

    Without `own_ids` the ids are row numbers, and equal ones in two runs mean nothing.
    """
    specs = [table.spec for table in tables.values()]
    first = specs[0]
    # A pool learns from all its labels at once, so its runs do not also assist each other.
    named = dict.fromkeys(name for spec in specs for name in spec.evidence)
    evidence = [name for name in named if not name.endswith((f".{EARLIER_RUNS}", f".{SAME_ID}"))]
    # A column that is evidence in only some runs may depend on the labels in the others.
    partial = [name for name in evidence if any(name not in spec.evidence for spec in specs)]
    earlier = f"{first.judge} that saw no label" if dependent else None
    frames, samples, inputs = {}, {}, []
    for run, table in tables.items():
        frame, spec, samples[run] = table.frame, table.spec, _as_rounds(run, table)
        added = {f"{name} as evidence": frame[name] for name in partial if name in spec.evidence}
        if earlier and (source := spec.earlier if run in dependent else spec.judge):
            added[earlier] = frame[source]
        if not own_ids:
            frame = frame.set_axis(f"{run}/" + frame.index)
        ids = frame.index.to_series()
        repeats = frame.get(INPUT)
        inputs.append(ids if repeats is None else _named(repeats, table.frame.index, ids))
        frames[run] = frame.assign(**added)
    frame = stack(frames)
    pooled = LabelledTable(frame, first, Sample.stack(samples)).with_spec(
        evidence=[f"{name} as evidence" if name in partial else name for name in evidence],
        sampled_evidence=list(dict.fromkeys(name for s in specs for name in s.sampled_evidence)),
        sampling=None,
        cluster=None if first.cluster == INPUT else first.cluster,
        earlier=earlier if earlier in frame else None,
        trials=max((spec.trials for spec in specs), key=lambda own: len(listed(own or None))),
        trial=any(spec.trial for spec in specs),
    )
    return pooled if pooled.spec.cluster else cluster_repeats(pooled, pd.concat(inputs))


def _named(inputs: pd.Series, old_ids: pd.Index, ids: pd.Series) -> pd.Series:
    """An input that the log did not name is named by its item's id."""
    return ids.where(inputs.to_numpy() == old_ids, inputs.to_numpy())


def _as_rounds(run: str, table: LabelledTable) -> Sample:
    """The sample, with imported labels recorded as a round, since runs may differ in `sampling`."""
    sampling = table.spec.sampling
    refuse_by_truth(run, sampling)
    if sampling not in IMPORTED:
        return table.sample
    with naming(f"run {run!r}"):
        reading = read(table)  # refuses labels that are declared random, and clearly are not
    answers = reading.untuned_judge or reading.answers
    strata = answers.strata if sampling == "by-verdict" else None
    return table.sample.with_imported(answers.truth != EMPTY, strata)
