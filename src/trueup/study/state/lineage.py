"""Which items of a run are also in other runs, with the same id and shown content."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trueup.data.contents import content_hash
from trueup.data.fields import field
from trueup.data.store.batches import Batch
from trueup.data.store.events import BatchMade, FileAdded, Shown
from trueup.data.store.items import Record, Run
from trueup.study.state.memory import (
    cached_across_draws,
    cached_with_items,
    drawing,
    draws_on,
    remembered,
)
from trueup.study.workspace import Workspace
from trueup.validation.table.carried import NOT_CARRIED, Identities, identities, unrelated, wear_of
from trueup.validation.table.columns import Ints


class Contents(NamedTuple):
    """Each item's identities. As indexes they keep their tables for look-ups."""

    keys: Ints
    places: pd.Index  # by the id, if the study has one, and what is shown
    state: pd.Index  # and also by the decision and stakes

    @property
    def identity(self) -> Identities:
        return self.places.to_numpy()


@cached_with_items
def contents(study: Workspace, run: Run) -> Contents:
    return _contents_of(study, item_ids(study, run), study.store.items.records(run))


def _contents_of(study: Workspace, ids: pd.Series, records: Iterable[Record]) -> Contents:
    """`ids` are by item key, in the order of the records."""
    settings = study.settings
    priced = [name for q in settings.questions.values() for name in q.stakes]
    show, has_id = settings.items.show, settings.items.id
    shown, stakes = [], []
    for id, record in zip(ids.tolist(), records, strict=True):
        shown.append(content_hash(record, show) + (id if has_id else ""))
        stakes.append(str([field(record, name) for name in priced]))
    texts = pd.Series(shown, dtype=object), pd.Series(stakes, dtype=object)
    return Contents(
        ids.index.to_numpy(), pd.Index(identities(texts[0])), pd.Index(identities(*texts))
    )


@cached_with_items
def _twins(study: Workspace, run: Run, other: Run) -> Ints:
    return contents(study, other).places.get_indexer(contents(study, run).places)


@cached_across_draws
def twins_in(study: Workspace, run: Run, other: Run) -> Ints:
    """For each of the run's items, its place in `other`, or -1 if it is not there unchanged."""
    if not study.settings.items.carry_labels or answers_differ(study, run, other):
        return np.full(run.items, -1)
    return _twins(study, run, other)


def answers_differ(study: Workspace, run: Run, other: Run) -> bool:
    """Whether items that read the same in both runs clearly are not the same.

    That happens when `show` lacks the agent's output, or holds only a path to it.
    """
    if run.key > other.key:
        run, other = other, run
    return _answers_differ(study, run, other)


@cached_across_draws
def _answers_differ(study: Workspace, run: Run, other: Run) -> bool:
    twin = _twins(study, run, other)
    own, theirs = _answers(study, run), _answers(study, other)
    pairs = ((own[name][twin >= 0], theirs[name][twin[twin >= 0]]) for name in own.keys() & theirs)
    return any(unrelated(*pair) for pair in pairs)


@cached_across_draws
def _answers(study: Workspace, run: Run) -> dict[str, NDArray[np.object_]]:
    """For each judge, and each question's labels: every item's answer."""
    verdicts = study.store.verdicts
    found = {
        judge.fingerprint: dict(verdicts.columns(judge, run, "answer"))
        for judge in verdicts.versions()
    }
    # Reviews and hand-picked labels are often corrections, which are meant to differ.
    fair = {batch.key for batch in study.store.batches.of(run) if batch.sampling != "hand-picked"}
    for each in study.store.labels.current(run):
        if each.batch in fair:
            found.setdefault(each.wording, {})[each.item] = each.label.answer
    keys = contents(study, run).keys.tolist()
    return {name: np.array([*map(own.get, keys)], object) for name, own in found.items() if own}


def families(study: Workspace, runs: Iterable[Run]) -> dict[Run, int]:
    """A number for each run. Items count as unchanged only between runs with the same one."""
    found: dict[Run, int] = {}
    for run in runs:
        other = {number for each, number in found.items() if answers_differ(study, run, each)}
        found[run] = min(set(range(len(other) + 1)) - other)
    return found


def not_carried(study: Workspace, run: Run) -> list[str]:
    """A note for the runs whose labels would carry, if their answers did not differ."""
    names = [other.name for other in candidates(study, run) if answers_differ(study, run, other)]
    return [NOT_CARRIED.format(", ".join(names))] if names else []


@remembered
def source_runs(study: Workspace, run: Run) -> dict[Run, Ints]:
    """The other runs that chose one of this run's items for labelling, with `twins_in` for each."""
    return {other: twins_in(study, run, other) for other in twin_keys(study, run)}


def share_items(study: Workspace, run: Run, other: Run) -> bool:
    """Whether some item is unchanged between two different runs."""
    if run == other or (
        study.settings.items.id and _ids(study, run).isdisjoint(_ids(study, other))
    ):
        return False
    return bool((twins_in(study, run, other) >= 0).any())


@cached_with_items
def item_ids(study: Workspace, run: Run) -> pd.Series:
    """By item key, in the order added."""
    return pd.Series(study.store.items.ids(run), dtype="str").rename_axis("item")


@cached_with_items
def _ids(study: Workspace, run: Run) -> set[str]:
    return set(item_ids(study, run).tolist())


@remembered
def candidates(study: Workspace, run: Run) -> list[Run]:
    """The runs that chose an item like one of this run's. The others need not be read."""
    settings = study.settings.items
    if not settings.carry_labels:
        return []
    chosen = [(other, keys) for other, keys in _chosen(study).items() if other.key != run.key]
    if chosen and settings.id:
        ids = _ids(study, run)
        chosen = [each for each in chosen if not ids.isdisjoint(_chosen_ids(study, *each))]
    if not chosen or drawing(study):  # a draw on many runs reads them all anyway
        return [other for other, _ in chosen]
    theirs = [_chosen_identities(study, *each) for each in chosen]
    here = contents(study, run).places.get_indexer(pd.Index(np.concatenate(theirs))) >= 0
    owners = np.repeat(np.arange(len(chosen)), [len(each) for each in theirs])
    return [chosen[place][0] for place in np.unique(owners[here])]


@remembered
def twin_keys(study: Workspace, run: Run) -> dict[Run, dict[int, int]]:
    """For each source run: the key here of each item that it chose."""
    chosen = _chosen(study) if (others := candidates(study, run)) else {}
    found = {other: _twin_keys(study, run, other, chosen[other]) for other in others}
    return {other: keys for other, keys in found.items() if keys}


@cached_across_draws
def _twin_keys(study: Workspace, run: Run, other: Run, chosen: frozenset[int]) -> dict[int, int]:
    twin, theirs = twins_in(study, run, other), contents(study, other).keys
    wanted = np.zeros(other.items + 1, bool)  # the last is for items with no twin
    wanted[np.searchsorted(theirs, list(chosen))] = True
    rows = np.flatnonzero(wanted[twin])
    own = contents(study, run).keys[rows]
    return dict(zip(theirs[twin[rows]].tolist(), own.tolist(), strict=True))


@remembered
def batches(study: Workspace) -> dict[Run, list[Batch]]:
    """Of every run, oldest first."""
    return {run: _batches(study, run, draws_on(study)[run]) for run in study.store.items.runs()}


@cached_across_draws
def _batches(study: Workspace, run: Run, _draws: int) -> list[Batch]:
    return study.store.batches.of(run)


@remembered
def _chosen(study: Workspace) -> dict[Run, frozenset[int]]:
    """The keys of each run's items that are in a batch."""
    found = batches(study).items()
    return {run: _members(study, run, draws_on(study)[run]) for run, own in found if own}


@cached_across_draws
def _members(study: Workspace, run: Run, _draws: int) -> frozenset[int]:
    return frozenset(key for batch in batches(study)[run] for key in batch.members)


@cached_across_draws
def _chosen_ids(study: Workspace, run: Run, keys: frozenset[int]) -> list[str]:
    return list(item_ids(study, run)[list(keys)])


@cached_across_draws
def _chosen_identities(study: Workspace, run: Run, keys: frozenset[int]) -> Identities:
    """Repeats are numbered among these alone. A run that holds any of them holds the first."""
    items = study.store.items.get(keys)
    ids = item_ids(study, run)[list(items)]
    return _contents_of(study, ids, (item.record for item in items.values())).identity


@cached_across_draws
def added_at(study: Workspace) -> dict[Run, int]:
    """For each run, the clock when it last got items."""
    events, found = study.store.db.events, {}
    files = {e.run: e.clock for e in events(FileAdded) if e.items}
    steps = events(Shown, BatchMade)
    for run in study.store.items.runs():
        if run.name not in files:  # stored by an earlier release, which kept only the second
            own = [batch.made for batch in study.store.batches.of(run)]
            before = max((e.clock for e in steps if e.at <= run.added), default=0)
            files[run.name] = min([before + 1, *own])
        found[run] = files[run.name]
    return found


@remembered
def wear(study: Workspace, run: Run, made: int, target: Run) -> float:
    """Of the run's round that was `made` then: by the versions between it and `target`."""
    between = (each for each, clock in added_at(study).items() if clock > made)
    versions = (each for each in between if run.key < each.key < target.key)
    return sum(_wear_by(study, each) for each in versions if run in source_runs(study, each))


@remembered
def _wear_by(study: Workspace, run: Run) -> float:
    """How much the run wore the labels that it was judged on: by how far it is from any before."""
    earlier = (r for r in source_runs(study, run) if r.key < run.key)
    runs = {*earlier, *[r for r in batches(study) if r.key < run.key][-1:]}
    return wear_of(1 - max((_alike(study, run, other) for other in runs), default=0))


@cached_across_draws
def _alike(study: Workspace, run: Run, other: Run) -> float:
    """The share of the run's items that `other` has too, with the same decision and stakes."""
    own, theirs = contents(study, run).state, contents(study, other).state
    return float(np.mean(theirs.get_indexer(own) >= 0))
