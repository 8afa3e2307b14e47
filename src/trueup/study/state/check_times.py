"""The times at which a run's labels could have been checked, read from its batches."""

from dataclasses import replace

from trueup.data.store.batches import SAMPLED
from trueup.study.state.audit_events import begun, taken_back
from trueup.study.state.carried_rounds import SharedRounds
from trueup.study.state.label_weights import AT_RANDOM, with_carried
from trueup.study.state.lineage import added_at
from trueup.study.state.question_data import QuestionData
from trueup.validation.gates.repeated_checks import Audited, Looks

# Labels of the second design replace those of the first.
_DESIGNS = (("by-truth",), (*AT_RANDOM, SAMPLED))


def looks(record: QuestionData, carried: bool = True) -> Looks:
    """Each finished batch is a time at which a gate could have been checked.

    Without `carried`, the figure does not rest on labels from other runs.
    """
    if record.members:
        parts = [looks(member, carried) for member in record.members]
        return replace(Looks.together(parts), waiting=sum(part.waiting for part in parts))
    shared = with_carried(record) if carried else None
    if shared and any(source.run != record.run for source in shared.sources):
        found = _with_other_runs(record, shared)
    else:
        found = _of_own_batches(record)
    audit = next((each for each in begun(record.study, record.run) if each.most), None)
    audited = Audited(audit.clock, audit.had, audit.most, len(record.own_truths)) if audit else None
    return replace(found, audited=audited, waiting=found.waiting * _under_way(record, shared))


def _under_way(record: QuestionData, shared: SharedRounds | None) -> bool:
    """A round whose last tasks an audit took back is finished."""
    sources = [source.run for source in shared.sources if not source.finished] if shared else []
    return not all(taken_back(record.study, run) for run in sources or [record.run])


def _of_own_batches(record: QuestionData) -> Looks:
    history = record.store.labels.history(record.run, record.wordings)
    batches = [
        batch
        for batch in record.items.batches
        if batch.sampling == SAMPLED or record.wordings.intersection(batch.judges)
    ]
    designs: list[list[int]] = []
    made: list[int] = []
    waiting, since = 0, 1.0
    for samplings in _DESIGNS:
        own = [batch for batch in batches if batch.sampling in samplings]
        members = {item for batch in own for item in batch.members}
        arrived = dict.fromkeys(each.item for each in history if each.item in members)
        place = {item: count for count, item in enumerate(arrived, 1)}
        done = [batch for batch in own if place.keys() >= set(batch.members)]
        ends = {max(place[item] for item in batch.members): batch.made for batch in done}
        designs.append(sorted(ends))
        made += sorted(ends.values())
        if place and len(place) not in ends:
            begun = {each.batch for each in record.labels}
            lacking = {item for batch in own if batch.key in begun for item in batch.members}
            waiting, since = len(lacking - place.keys()), len(place) / max(ends, default=len(place))
    found = Looks.at(*designs)
    past = tuple(look._replace(made=at) for look, at in zip(found.past, made, strict=True))
    return replace(found, past=past, waiting=waiting, since=since)


def _with_other_runs(record: QuestionData, shared: SharedRounds) -> Looks:
    """All the labels that the run had when it was added are its first look."""
    added, keys = added_at(record.study)[record.run], record.items.keys
    labelled = keys.isin(shared.counted.keys() & record.truths.keys())
    ends: dict[int, int] = {}
    waiting = finished = 0
    for number, source in sorted(enumerate(shared.sources, 1), key=lambda pair: pair[1].made):
        own = labelled[shared.rounds.number == number]
        if own.any() and (own.all() or source.finished):
            finished += int(own.sum())
            ends[max(source.made, added)] = finished
        elif own.any():
            waiting += int((~own).sum())
    found = Looks.at(list(ends.values()))
    past = tuple(look._replace(made=at) for look, at in zip(found.past, ends, strict=True))
    since = int(labelled.sum()) / finished if finished else 1.0
    return replace(found, past=past, waiting=waiting, since=since)
