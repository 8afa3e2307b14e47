"""Which items of a run are also in other runs, with the same id and shown content."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, wraps
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trueup.data.contents import content_hash
from trueup.data.fields import field
from trueup.data.store.items import Run
from trueup.study.workspace import Workspace
from trueup.validation.table.carried import Identities, identities, twins, unrelated, wear_of
from trueup.validation.table.columns import Ints

P = ParamSpec("P")
T = TypeVar("T")
_STATE = """SELECT total_changes(), (SELECT max(id) FROM events), data_version
    FROM pragma_data_version"""


def remembered(
    read: Callable[Concatenate[Workspace, P], T],
) -> Callable[Concatenate[Workspace, P], T]:
    """Keep a result until the store or the settings change. Every version needs every other."""

    @wraps(read)
    def cached(study: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> T:
        state = study.store.db.rows(_STATE), study.settings
        if vars(study).get("_remembered", (None,))[0] != state:
            vars(study)["_remembered"] = state, {}
        found, key = vars(study)["_remembered"][1], (read, args, *kwargs.items())
        if key not in found:
            found[key] = read(study, *args, **kwargs)
        result: T = found[key]
        return result

    return cached


class Contents(NamedTuple):
    keys: Ints
    identity: Identities  # the id, if the study has one, and what is shown
    state: Identities  # and also the decision and stakes


@contextmanager
def items_unchanged(study: Workspace) -> Iterator[None]:
    """For a transaction that writes often, but no item: each run is then hashed only once."""
    vars(study)["_contents"] = cache(partial(_read_contents, study))
    try:
        yield
    finally:
        del vars(study)["_contents"]


@remembered
def contents(study: Workspace, run: Run) -> Contents:
    kept: Callable[[Run], Contents] | None = vars(study).get("_contents")
    return kept(run) if kept else _read_contents(study, run)


def _read_contents(study: Workspace, run: Run) -> Contents:
    settings = study.settings
    priced = [name for q in settings.questions.values() if q.costs for name in q.costs.columns]
    keys, shown, stakes = [], [], []
    for _, item in zip(range(run.items), study.store.items.stream(run), strict=False):
        keys.append(item.key)
        shown.append(content_hash(item.record, settings.items.show))
        shown[-1] += item.id if settings.items.id else ""
        stakes.append(str([field(item.record, name) for name in priced]))
    texts = pd.Series(shown, dtype=object), pd.Series(stakes, dtype=object)
    return Contents(np.array(keys), identities(texts[0]), identities(*texts))


@remembered
def twins_in(study: Workspace, run: Run, other: Run) -> Ints:
    """For each of the run's items, its place in `other`, or -1 if it is not there unchanged."""
    if not study.settings.items.carry_labels or answers_differ(study, run, other):
        return np.full(run.items, -1)
    return twins(contents(study, run).identity, contents(study, other).identity)


def answers_differ(study: Workspace, run: Run, other: Run) -> bool:
    """Whether items that read the same in both runs clearly are not the same.

    That happens when `show` lacks the agent's output, and verdicts or labels came with the files.
    """
    if run.key > other.key:
        run, other = other, run
    return _answers_differ(study, run, other)


@remembered
def _answers_differ(study: Workspace, run: Run, other: Run) -> bool:
    twin = twins(contents(study, run).identity, contents(study, other).identity)
    own, theirs = _answers(study, run), _answers(study, other)
    pairs = ((own[name][twin >= 0], theirs[name][twin[twin >= 0]]) for name in own.keys() & theirs)
    return any(unrelated(*pair) for pair in pairs)


@remembered
def _answers(study: Workspace, run: Run) -> dict[str, NDArray[np.object_]]:
    """For each judge that came with a file, and each question's labels: every item's answer."""
    verdicts = study.store.verdicts
    found = {
        judge.fingerprint: dict(verdicts.columns(judge, run, "answer"))
        for judge in verdicts.versions()
        if judge.model is None
    }
    # Reviews and hand-picked labels are often corrections, which are meant to differ.
    fair = {batch.key for batch in study.store.batches.of(run) if batch.sampling != "hand-picked"}
    for each in study.store.labels.current(run):
        if each.batch in fair:
            found.setdefault(each.wording, {})[each.item] = each.label.answer
    keys = contents(study, run).keys.tolist()
    return {name: np.array([*map(own.get, keys)], object) for name, own in found.items() if own}


def not_carried(study: Workspace, run: Run) -> list[str]:
    """A note for the runs whose labels would carry, if their answers did not differ."""
    names = [other.name for other in _candidates(study, run) if answers_differ(study, run, other)]
    return [
        f"No label is carried from {', '.join(names)}: items that show the same content there "
        "have clearly different verdicts or labels. Check that `show` in trueup.toml names the "
        "agent's output. If the judge has changed, add its verdicts under another name."
    ] * bool(names)


@remembered
def lenders(study: Workspace, run: Run) -> dict[Run, Ints]:
    """The other runs that chose one of this run's items for labelling, with `twins_in` for each."""
    found = {}
    for other in _candidates(study, run):
        twin, chosen = twins_in(study, run, other), list(_chosen(study)[other])
        if np.isin(contents(study, other).keys[twin[twin >= 0]], chosen).any():
            found[other] = twin
    return found


def share_items(study: Workspace, run: Run, other: Run) -> bool:
    """Whether some item is unchanged between two different runs."""
    if run == other or (
        study.settings.items.id and _ids(study, run).isdisjoint(_ids(study, other))
    ):
        return False
    return bool((twins_in(study, run, other) >= 0).any())


@remembered
def _ids(study: Workspace, run: Run) -> set[str]:
    return set(study.store.items.ids(run).values())


def _candidates(study: Workspace, run: Run) -> list[Run]:
    """The runs that chose one of this run's ids. The others need not be read."""
    others = [each for each in study.store.items.runs() if each.key != run.key]
    if not others or not study.settings.items.carry_labels:
        return []
    ids, chosen = _ids(study, run), _chosen(study)
    found = [each for each in others if each in chosen]
    return [
        r for r in found if not (study.settings.items.id and ids.isdisjoint(chosen[r].values()))
    ]


@remembered
def twin_keys(study: Workspace, run: Run) -> dict[Run, dict[int, int]]:
    """For each lender: the key here of each item that it chose."""
    found = {}
    for other, twin in lenders(study, run).items():
        own, theirs = contents(study, run).keys[twin >= 0], contents(study, other).keys
        theirs = theirs[twin[twin >= 0]]
        wanted = np.isin(theirs, list(_chosen(study)[other]))
        found[other] = dict(zip(theirs[wanted].tolist(), own[wanted].tolist(), strict=True))
    return found


@remembered
def _chosen(study: Workspace) -> dict[Run, dict[int, str]]:
    """The id of each item that is in a batch, by run and key."""
    found = {}
    for run in study.store.items.runs():
        if members := {key for batch in study.store.batches.of(run) for key in batch.members}:
            ids = study.store.items.ids(run)
            found[run] = {key: ids[key] for key in members}
    return found


@remembered
def added_at(study: Workspace) -> dict[Run, int]:
    """For each run, the clock when it last got items."""
    events, found = study.store.db.events, {}
    files = {e.detail["run"]: e.clock for e in events("added") if e.detail["items"]}
    steps = sorted([*events("shown"), *events("batch")])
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
    return sum(_wear_by(study, each) for each in versions if run in lenders(study, each))


@remembered
def _wear_by(study: Workspace, run: Run) -> float:
    """How much the run wore the labels that it was judged on: by how far it is from any before."""
    own, earlier = contents(study, run).state, (r for r in lenders(study, run) if r.key < run.key)
    runs = {*earlier, *[r for r in study.store.items.runs() if r.key < run.key][-1:]}
    alike = [np.isin(own, contents(study, other).state).mean() for other in runs]
    return wear_of(1 - max(alike, default=0))
