"""The times at which a run's labels could have been checked, read from its batches."""

from dataclasses import replace

from trueup.data.store.batches import SAMPLED
from trueup.study.state.label_weights import AT_RANDOM
from trueup.study.state.record import QuestionRecord
from trueup.validation.gates.repeated_checks import Looks

# Labels of the second design replace those of the first.
_DESIGNS = (("by-truth",), (*AT_RANDOM, SAMPLED))


def looks(record: QuestionRecord) -> Looks:
    """Each finished batch is a time at which a gate could have been checked."""
    if record.members:
        parts = [looks(member) for member in record.members]
        return replace(Looks.together(parts), waiting=sum(part.waiting for part in parts))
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
