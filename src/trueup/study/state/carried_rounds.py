"""A run's rounds together with those of every run that holds the same items."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from trueup.data.store.batches import Batch
from trueup.data.store.events import SampledAgainst
from trueup.data.store.items import Run
from trueup.study.state import lineage
from trueup.study.state.leakage.seen import shown_batches
from trueup.study.state.memory import remembered
from trueup.study.state.question_data import QuestionData
from trueup.study.workspace import Workspace
from trueup.validation.table.carried import History, Round, joined
from trueup.validation.table.rounds import Rounds


class OwnRound(NamedTuple):
    """A round as the run that it was drawn on has it."""

    run: Run
    round: Round
    batches: Sequence[Batch]
    counted: dict[int, int]  # by row: the batch of each label that counts
    parts: Sequence[str]  # train, dev or test, for each of the round's rows
    imported: bool
    finished: bool

    @property
    def made(self) -> int:
        return self.batches[0].made


class SharedRounds(NamedTuple):
    rounds: Rounds
    counted: dict[int, int]  # by item key: the batch of each label that counts
    sources: list[OwnRound]  # one for each of `rounds`


@remembered
def drawn_against(study: Workspace) -> dict[int, list[str]]:
    """By batch, the two runs that it compares."""
    events = study.store.db.events(SampledAgainst)
    return {batch: event.runs for event in events for batch in event.batches}


def shared_rounds(
    record: QuestionData, own: Callable[[Run], list[OwnRound]], as_of: Run | None = None
) -> SharedRounds | None:
    """None if the run's own rounds say it all.

    Labels that were shown before the run was added speak only for themselves. For a difference,
    so do those shown before the later run, `as_of`.
    """
    study, run = record.study, record.run
    source_runs, against = lineage.source_runs(study, run), drawn_against(study)
    target = as_of or run
    if not (source_runs or target != run or any(b.key in against for b in record.items.rounds)):
        return None
    runs, added = {r.name: r for r in study.store.items.runs()}, lineage.added_at(study)
    sources = list(_in_order([own(each) for each in (run, *source_runs)]))
    rounds, special, first = [], False, min((each.made for each in sources), default=0)
    shown = cache(partial(shown_batches, record, truths=True))

    def history(source: OwnRound, later: Run) -> History | None:
        if later == source.run or added[later] <= source.made:
            return None
        return _history(study, source, later, shown(added[later]))

    def was_seen(source: OwnRound, later: Run) -> bool:
        past = history(source, later)
        return bool(past and (source.round.carried_to(None, past).unshown < 1).any())

    for place, source in enumerate(sources):
        each = source.round.carried_to(source_runs.get(source.run), history(source, target))
        partners = [runs[name] for name in against.get(source.batches[0].key, ()) if name in runs]
        brought = source.run != run and len(each.rows)
        special = special or bool(partners or brought) or was_seen(source, target)
        # A later version chose this round's items. If it was made from this run's earlier
        # labels, the two rounds are not independent, so they must not be averaged.
        latest = max([source.run, *partners], key=lambda r: r.key)
        if added[latest] > added[target] and not each.share.all():
            if added[latest] > first and any(was_seen(s, latest) for s in sources[:place]):
                each = each.last_resort()
        elif len(partners) == 1 and added[target] <= source.made:
            each = each.last_resort()  # the other run was removed, and may have been such a version
        rounds.append(each)
    if not special:
        return None
    keys = record.items.keys.to_numpy()
    counted, used, taken = {}, [], np.zeros(run.items, bool)
    for source, each in zip(sources, rounds, strict=True):
        rows = each.rows[~taken[each.rows]]
        theirs = rows if source.run == run else source_runs[source.run][rows]
        for key, row in zip(keys[rows].tolist(), theirs.tolist(), strict=True):
            if row in source.counted:
                counted[key] = source.counted[row]
        taken[rows] = True
        if len(rows):
            used.append(source)
    return SharedRounds(joined(run.items, rounds), counted, used)


def _in_order(runs: Sequence[Sequence[OwnRound]]) -> Iterator[OwnRound]:
    """By time, keeping each run's order. An import goes before any round that lacks labels."""
    waiting = min((r.made for own in runs for r in own if not r.finished), default=np.inf)
    timed: list[tuple[float, OwnRound]] = []
    for own in runs:
        times = [min(r.made, waiting - 0.5) if r.imported else r.made for r in own]
        timed += zip(np.maximum.accumulate(times), own, strict=True)
    return (each for _, each in sorted(timed, key=lambda pair: (pair[0], pair[1].run.key)))


def _history(study: Workspace, source: OwnRound, target: Run, shown: dict[int, bool]) -> History:
    """From the round's draw to a later run, before which batches were `shown`."""
    wear = lineage.wear(study, source.run, source.made, target)
    tests = [shown[batch.key] for batch in source.batches if batch.key in shown]
    seen = np.array([bool(tests) and (any(tests) or part != "test") for part in source.parts])
    changed = lineage.twins_in(study, source.run, target) < 0
    return History(seen, changed, wear)
