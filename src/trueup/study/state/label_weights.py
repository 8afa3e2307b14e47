"""Which of a run's labels may correct it, and each one's chance of having been chosen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trueup.core.questions import Question
from trueup.data.store.batches import Batch
from trueup.data.store.items import Run
from trueup.labeling import Truth, settle
from trueup.study.state import queues
from trueup.study.state.batches import declared, outsiders, rounds
from trueup.study.state.labels import by_item, labels
from trueup.study.workspace import Workspace


@dataclass(frozen=True)
class UsableLabels:
    sampling: str | None  # None where `columns` say it, or where there are no labels
    columns: pd.DataFrame  # inclusion and what goes with it, by item key
    truths: dict[int, Truth]  # those that count
    batches: dict[int, int]  # the batch that each chosen item's label came in
    outsiders: set[int]  # items to leave out of the population
    unused: int  # labelled items that do not count


def round_columns(study: Workspace, run: Run, keys: pd.Index) -> pd.DataFrame:
    """The rounds drawn so far, as `trueup.sample` leaves them in a frame."""
    columns = pd.DataFrame(index=keys)
    if not (drawn := rounds(study, run)):
        return columns
    inclusion, number, order = np.full((3, len(keys)), np.nan)
    for index, batch in enumerate(drawn, 1):
        stored = np.full(len(keys), np.nan)
        stored[: batch.items] = study.store.batches.inclusions(batch)
        columns[f"inclusion_{index}"] = stored
        inclusion = np.where(np.isnan(stored), inclusion, stored)
        rows = keys.get_indexer(pd.Index(batch.members))
        number[rows], order[rows] = index, np.arange(1, len(rows) + 1)
    selected = ~np.isnan(number)
    return columns.assign(
        selected=selected, inclusion=inclusion, sample_round=number, sample_order=order
    )


def read_design(
    study: Workspace, question: Question, run: Run, judge: str, keys: pd.Index
) -> UsableLabels:
    """Labels from trueup's own sample come first, then random ones, then a balanced set."""
    stored = labels(study, question, run)
    settled = {item: settle(given) for item, given in by_item(stored).items()}
    brought = declared(study, question, run)
    outside = outsiders(study, run)

    def design(
        sampling: str | None, columns: pd.DataFrame, batches: dict[int, int]
    ) -> UsableLabels:
        truths = {item: settled[item] for item in batches if item in settled}
        left_out = outside - truths.keys() if sampling == "by-truth" else outside
        return UsableLabels(
            sampling, columns, truths, batches, left_out, len(settled) - len(truths)
        )

    def chosen(*samplings: str) -> dict[int, Batch]:
        return {item: batch for item, batch in brought.items() if batch.sampling in samplings}

    def origin(items: dict[int, Batch]) -> dict[int, int]:
        first = {
            each.item: each.batch for each in reversed(stored) if each.batch and not each.label.task
        }
        return {item: first[item] for item in items}

    # A label that an item had before it was sampled counts only once annotators reach its place.
    unasked = queues.unasked(study, question, run)
    waiting = {task.item for task in queues.waiting(study, question, run)}
    sampled: dict[int, int] = {}
    for batch in rounds(study, run):
        own = {each.item for each in stored if each.batch == batch.key}
        last = max((place for place, item in enumerate(batch.members) if item in own), default=-1)
        done = not unasked.get(batch.key) and not waiting.intersection(batch.members) - own
        sampled |= dict.fromkeys(batch.members if done else batch.members[: last + 1], batch.key)
    if sampled:
        return design(None, round_columns(study, run, keys), sampled)
    if random := chosen("random", "by-verdict"):
        return design(*_stratified(study, run, judge, keys, random), origin(random))
    if balanced := chosen("by-truth"):
        return design("by-truth", pd.DataFrame(index=keys), origin(balanced))
    return design(None, round_columns(study, run, keys), {})


def _stratified(
    study: Workspace, run: Run, judge: str, keys: pd.Index, chosen: dict[int, Batch]
) -> tuple[str | None, pd.DataFrame]:
    """Random labels are random only among the items, and the verdicts, that there were then."""
    batches = {batch.key: batch for batch in chosen.values()}.values()
    sizes = sorted({batch.items for batch in batches})
    judges = {fingerprint for batch in batches for fingerprint in batch.judges.values()} - {""}
    if sizes == [run.items] and judges <= {judge}:
        return "by-verdict" if judges else "random", pd.DataFrame(index=keys)
    strata = pd.DataFrame({"age": np.searchsorted(sizes, np.arange(len(keys)), "right")}, keys)
    for version in filter(None, map(study.store.verdicts.version, judges)):
        strata[version.fingerprint] = pd.Series(
            dict(study.store.verdicts.columns(version, run, "answer"))
        )
    selected = pd.Series(keys.isin(chosen), keys)
    inclusion = selected.groupby([strata[name] for name in strata], dropna=False).transform("mean")
    return None, pd.DataFrame({"selected": selected, "inclusion": inclusion.where(inclusion > 0)})
