"""Which labels count toward a run's figures, and each one's probability of being chosen.

Labels that were imported as `random` or `by-verdict` are a round, like those that `sample` draws.
An item belongs to the first round that holds it. Later rounds cover the remaining items.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import inf
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.data.store.batches import SAMPLED, Batch
from trueup.data.store.items import Run
from trueup.labeling import Truth
from trueup.study.state import lineage, queues
from trueup.study.state.carried_rounds import OwnRound, SharedRounds, drawn_against, shared_rounds
from trueup.study.state.judges import find_judge
from trueup.study.state.labels import declared
from trueup.study.state.memory import cached_across_draws, draws_on, remembered
from trueup.study.state.question_data import QuestionData, RunRecord, dealt, question_data
from trueup.study.state.repeats import INPUT
from trueup.study.workspace import Workspace
from trueup.validation.table.carried import Round, apart, joined
from trueup.validation.table.columns import Floats, Ints, Mask, read_clusters
from trueup.validation.table.random_check import check_random
from trueup.validation.table.rounds import Rounds

AT_RANDOM = ("random", "by-verdict")
# The engine lets similar items stand in for those of an unlabelled round below this inclusion.
_REPLACEABLE = 0.5


@dataclass(frozen=True)
class UsableLabels:
    sampling: str | None  # None where `rounds` say it, or where there are no labels
    rounds: Rounds | None  # over the run's items
    truths: dict[int, Truth]  # those that count
    batches: dict[int, int]  # the batch that each chosen item's label came in
    outsiders: set[int]  # items to leave out of the population
    unused: int  # labelled items that do not count
    carried: set[int]  # the items whose label counts, and was drawn on another run


class _Group(NamedTuple):
    """The batches that form one round. "other" ones were imported for another question."""

    kind: Literal["drawn", "imported", "other"]
    batches: list[Batch]
    members: list[int]


def usable_labels(record: QuestionData, judge: str, as_of: Run | None = None) -> UsableLabels:
    """The drawn and imported rounds or, without any, a set that was chosen by truth.

    `judge` is the fingerprint of the judge whose verdicts the labels will correct.
    `as_of` is a later version that the run is compared with.
    """
    items = record.items
    origins = {s.item: s.batch for s in reversed(record.labels) if s.batch and not s.label.task}

    def usable(
        sampling: str | None, rounds: Rounds | None, batches: dict[int, int]
    ) -> UsableLabels:
        truths = {item: record.truths[item] for item in batches if item in record.truths}
        left_out = items.outsiders - truths.keys() if sampling == "by-truth" else items.outsiders
        unused = len(record.truths) - len(truths)
        rounds = rounds if rounds and rounds.inclusion else None
        carried = truths.keys() & set(items.keys[~np.isnan(rounds.wear)] if rounds else ())
        return UsableLabels(sampling, rounds, truths, batches, left_out, unused, carried)

    def imported(*samplings: str) -> dict[int, int]:
        chosen = {item: b for item, b in record.declared.items() if b.sampling in samplings}
        return {item: origins.get(item, batch.key) for item, batch in chosen.items()}

    random = imported(*AT_RANDOM)
    shared = with_carried(record, as_of)
    by_truth = imported("by-truth") and not random and not _progress(record)[0]
    if shared and shared.counted and not by_truth:
        return usable(None, shared.rounds, shared.counted)
    if reached := _progress(record)[0]:
        rounds, groups = _own(record)
        kind = np.array(["", *(group.kind for group in groups)])[rounds.number]
        drawn = {i: reached[i] for i in items.keys[kind == "drawn"].tolist() if i in reached}
        if drawn:
            counted = {item: random[item] for item in items.keys[kind == "imported"].tolist()}
            return usable(None, rounds, drawn | counted)
    if random:
        latest = list(
            {record.declared[item].key: record.declared[item] for item in random}.values()
        )
        judges = _chosen_by(latest)
        if {batch.items for batch in latest} == {record.run.items} and judges <= {judge}:
            return usable("by-verdict" if judges else "random", None, random)
        selected = items.keys.isin(random)
        inclusion = _shares(items, latest, judges, selected, ~items.keys.isin(items.outsiders))
        rounds = Rounds(selected.astype(np.intp), selected.astype(float), [inclusion])
        return usable(None, rounds, random)
    if balanced := imported("by-truth"):
        return usable("by-truth", None, balanced)
    return usable(None, common_rounds([record]), {})


def common_rounds(records: Sequence[QuestionData]) -> Rounds | None:
    """The rounds that serve all these questions: only the drawn ones, if theirs differ."""
    items = records[0].items
    shared = [] if items.members else [with_carried(each) for each in records]
    if found := [each.rounds for each in shared if each]:
        if len(found) < len(records) or not all(_same(found[0], other) for other in found):
            return None
        # The question whose labels were shown most is safe for the others too.
        return min(found, key=lambda r: r.carried.unshown.sum() if r.carried else 0)
    if not items.rounds:
        return None
    first, *others = (_own(each)[0] for each in records)
    if not all(_same(first, other) for other in others):
        first, _ = _number(records[0], [_Group("drawn", [b], b.members) for b in items.rounds])
    return first


def labelled_early(record: QuestionData) -> set[int]:
    """The items with a label that does not count, such as one given before the item was drawn."""
    return (
        record.truths.keys() - usable_labels(record, find_judge(record).fingerprint).truths.keys()
    )


@remembered
def already_drawn(study: Workspace, run: Run) -> Mask:
    """The items that every question has in a round, here or in another run."""
    twins = {other: lineage.twins_in(study, run, other) for other in lineage.candidates(study, run)}
    twins[run], questions = np.arange(run.items), study.questions()
    found = np.zeros((len(questions), run.items), bool)
    for taken, question in zip(found, questions, strict=True):
        for other, twin in twins.items():
            drawn = np.zeros(other.items + 1, bool)  # the last is for items with no twin
            for each in _rounds_of(study, question, other, True):
                drawn[each.round.rows] = True
            taken |= drawn[twin]
    return np.asarray(found.all(axis=0))


def rounds_to_extend(record: QuestionData) -> Rounds:
    """The question's rounds, less the items that any question still needs a chance at."""
    taken = already_drawn(record.study, record.run)
    shared = with_carried(record, upcoming=True)
    found = shared.rounds if shared else _own(record, upcoming=True)[0]
    if (taken == (found.number > 0)).all():
        return found
    kept = joined(len(taken), (each.only(taken) for each in apart(found)))
    return kept if found.carried else replace(kept, carried=None)


def with_carried(
    record: QuestionData, as_of: Run | None = None, *, upcoming: bool = False
) -> SharedRounds | None:
    """The run's rounds with those of its other versions, if any apply."""
    study = record.study
    return _with_carried(study, record.question, record.run, as_of, upcoming and _imports(study))


@remembered
def _with_carried(
    study: Workspace, question: Question, run: Run, as_of: Run | None, upcoming: bool
) -> SharedRounds | None:
    own = partial(_rounds_of, study, question, upcoming=upcoming)
    return shared_rounds(question_data(study, question, run), own, as_of)


@remembered
def _imports(study: Workspace) -> bool:
    """Without imported labels, an upcoming draw changes no round."""
    return any(b.sampling in AT_RANDOM for own in lineage.batches(study).values() for b in own)


def _rounds_of(study: Workspace, question: Question, run: Run, upcoming: bool) -> list[OwnRound]:
    return _own_rounds(study, question, run, upcoming and _imports(study), draws_on(study)[run])


@cached_across_draws
def _own_rounds(
    study: Workspace, question: Question, run: Run, upcoming: bool, _draws: int
) -> list[OwnRound]:
    record, assigned = question_data(study, question, run), dealt(study)
    items, (reached, finished), found = record.items, _progress(record), []
    origins = {s.item: s.batch for s in reversed(record.own_labels) if s.batch and not s.label.task}
    rounds, groups = _own(record, upcoming)
    for each, (kind, batches, _) in zip(apart(rounds), groups, strict=True):
        if batches[0].key in drawn_against(study):
            each = replace(Round.against(_stored(items, batches[0]), each.rows), order=each.order)
        else:  # items that were added to the run later had no chance
            size = max(batch.items for batch in batches)
            each = replace(each, share=each.share * (np.arange(run.items) < size))
        keys = items.keys[each.rows].tolist()
        known = reached if kind == "drawn" else {}
        if kind == "imported":
            known = {key: origins.get(key, record.declared[key].key) for key in keys}
        counted = {
            int(r): known[key] for r, key in zip(each.rows, keys, strict=True) if key in known
        }
        parts = [assigned[key] for key in keys]
        done = kind == "imported" or batches[0].key in finished
        found.append(OwnRound(run, each, batches, counted, parts, kind == "imported", done))
    return found


def _own(record: QuestionData, upcoming: bool = False) -> tuple[Rounds, list[_Group]]:
    return _number(record, _groups(record, _progress(record)[1]), upcoming=upcoming)


def _same(a: Rounds, b: Rounds) -> bool:
    return np.array_equal(a.number, b.number) and np.array_equal(a.inclusion, b.inclusion)


def _progress(record: QuestionData) -> tuple[dict[int, int], set[int]]:
    """The batch of each drawn item that annotators have reached, and the finished batches.

    A label that an item had before it was drawn counts only once annotators reach its place.
    """
    reached: dict[int, int] = {}
    finished: set[int] = set()
    if not record.items.rounds:
        return reached, finished
    unqueued = queues.unqueued(record)
    waiting = {task.item for task in queues.open_tasks(record, checks=False)}
    for batch in record.items.rounds:
        own = {each.item for each in record.own_labels if each.batch == batch.key}
        end = max((place for place, item in enumerate(batch.members, 1) if item in own), default=0)
        if not unqueued.get(batch.key) and not waiting.intersection(batch.members) - own:
            finished.add(batch.key)
            end = len(batch.members)
        reached |= dict.fromkeys(batch.members[:end], batch.key)
    return reached, finished


def _groups(record: QuestionData, finished: set[int]) -> list[_Group]:
    """The question's rounds in order. Imports with no draw between them form one round.

    An import does not depend on the draws, so it may go before any round that still lacks labels.
    There, all its labels count at once.
    """
    batches = record.items.batches
    imports = [batch for batch in batches if batch.sampling in AT_RANDOM]
    own = {batch.key for batch in imports if record.wordings.intersection(batch.judges)}
    others = {wording for batch in imports if batch.key not in own for wording in batch.judges}
    random = {
        kind: {item for each in found for item, b in each.items() if b.sampling in AT_RANDOM}
        for kind, found in (
            ("imported", [record.declared]),
            ("other", [declared(batches, {wording}) for wording in others]),
        )
    }
    used = [*imports, *record.items.rounds]
    lacking = min({batch.key for batch in used} - own - finished, default=inf)
    used.sort(key=lambda b: (min(b.key, lacking - 0.5) if b.key in own else b.key, b.key))
    groups: list[_Group] = []
    for (drawn, mine), run in groupby(used, lambda b: (b.sampling == SAMPLED, b.key in own)):
        if drawn:
            groups += [_Group("drawn", [batch], batch.members) for batch in run]
        else:
            kind: Literal["imported", "other"] = "imported" if mine else "other"
            same = list(run)
            members = {item for batch in same for item in batch.members} & random[kind]
            groups.append(_Group(kind, same, sorted(members)))
    return groups


def _number(
    record: QuestionData, groups: Sequence[_Group], *, upcoming: bool = False
) -> tuple[Rounds, list[_Group]]:
    """The rounds that hold an item, and their groups. `upcoming`: a draw will follow them.

    A draw leaves out the items imported for another question. For this question they are a round
    that nobody will label, which is marked by the order 0.
    """
    items, size = record.items, len(record.items.keys)
    inside = ~items.keys.isin(items.outsiders)
    number, order, inclusions, used = np.zeros(size, np.intp), np.zeros(size), [], []
    for place, group in enumerate(groups):
        rows = items.keys.get_indexer(pd.Index(np.array(group.members, np.int64)))
        left = number == 0
        chosen = left & np.isin(np.arange(size), rows)
        if group.kind == "drawn":
            inclusion = _stored(items, group.batches[0]) * left
            order[rows[left[rows]]] = np.flatnonzero(left[rows]) + 1
            if (chosen == left).all():  # an import took all the others
                inclusion = chosen.astype(float)
        elif group.kind == "imported":
            chosen &= inside
            latest = (record.declared[item] for item in group.members)
            judges = _chosen_by([*group.batches, *latest])
            if not judges and not _is_random(record, group.batches, chosen, left & inside):
                continue
            inclusion = _shares(items, group.batches, judges, chosen, left & inside)
            order[chosen] = 1
        else:
            draw = next((later for later in groups[place:] if later.kind == "drawn"), None)
            chosen &= inside & (_stored(items, draw.batches[0]) == 0 if draw else upcoming)
            judges = _chosen_by(group.batches)
            inclusion = _shares(items, group.batches, judges, chosen, left & inside)
            inclusion[inclusion >= _REPLACEABLE] = 0
            chosen &= inclusion > 0
        if chosen.any():
            inclusions.append(inclusion)
            used.append(group)
            number[chosen] = len(used)
    return Rounds(number, order, inclusions), used


def _stored(items: RunRecord, batch: Batch) -> Floats:
    inclusion = np.zeros(len(items.keys))
    inclusion[: batch.items] = np.nan_to_num(items.store.batches.inclusions(batch))
    return inclusion


def _chosen_by(batches: Sequence[Batch]) -> set[str]:
    """The fingerprints of the judges by whose verdicts these batches were chosen."""
    return {fingerprint for batch in batches for fingerprint in batch.judges.values()} - {""}


def _ages(items: RunRecord, batches: Sequence[Batch]) -> Ints:
    """For each item, how many of the batches' run sizes it came after."""
    sizes = sorted({batch.items for batch in batches})
    return np.searchsorted(sizes, np.arange(len(items.keys)), "right")


def _shares(
    items: RunRecord, batches: Sequence[Batch], judges: set[str], chosen: Mask, among: Mask
) -> Floats:
    """Each item's inclusion. Imports are random only among the items and verdicts of their time."""
    strata = pd.DataFrame({"among": among, "age": _ages(items, batches)}, items.keys)
    verdicts = items.store.verdicts
    for version in filter(None, map(verdicts.version, judges)):
        strata[version.fingerprint] = pd.Series(
            dict(verdicts.columns(version, items.run, "answer"))
        )
    groups = pd.Series(chosen, items.keys).groupby([strata[n] for n in strata], dropna=False)
    return np.asarray(groups.transform("mean").to_numpy(float) * among)


def _is_random(record: QuestionData, batches: Sequence[Batch], chosen: Mask, among: Mask) -> bool:
    """False for labels that were declared random and clearly are not. A drawn sample omits them."""
    settings, costs = record.study.settings.items, record.settings.costs
    known = [*settings.evidence, *(costs.columns if costs else ())]
    frame = record.items.columns([*known, *filter(None, [settings.cluster])])
    if (judge := find_judge(record)).tally.tried >= record.run.items:
        known.append(f"{record.question.name}.verdict")
        frame[known[-1]] = record.verdicts(judge.version)["verdict"]
    cluster = settings.cluster
    if cluster is None and record.items.inputs.notna().any():
        frame[cluster := INPUT] = record.items.inputs.fillna(record.items.ids)
    ages = _ages(record.items, batches)
    try:
        for rows in (among & (ages == age) for age in np.unique(ages[chosen])):
            clusters = read_clusters(frame[rows], cluster)
            check_random(frame[rows], np.flatnonzero(chosen[rows]), known, clusters)
    except InputError:
        return False
    return True
